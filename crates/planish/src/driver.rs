//! From text to text, or to an object.

use crate::{Error, Options, emission, history, pipeline, targets};
use planish_format::{ReadOptions, SourceMap};
use planish_ir::{Context, Function, Module};
use planish_pass::{Environment, Instrumentation, PassFilter, Printer};
use planish_target::Target;

/// The product of a run, and what was seen on the way.
pub struct Output<T> {
    product: T,
    run: Run,
}

impl<T> Output<T> {
    /// The text or the object.
    pub fn product(&self) -> &T {
        &self.product
    }

    /// The tables that `time_passes` and `stats` ask for. Empty without them.
    pub fn report(&self) -> String {
        self.run.env.instrumentation.report(self.run.map.instructions())
    }

    /// A self-contained HTML page that shows the function named by `history_of` after each pass that changed it.
    /// `None` if no such function was seen.
    pub fn history_page(&self) -> Option<String> {
        let watcher = &self.run.env.instrumentation;
        history::page(watcher.record_function.as_deref()?, &watcher.history())
    }
}

/// Verifies the module in `source`, runs `options.passes` if there are any, and prints the result.
///
/// Functions are worked on in parallel, on the current `rayon` pool. The result does not depend on its size.
pub fn optimize(source: impl AsRef<[u8]>, options: &Options) -> Result<Output<String>, Error> {
    Run::start(source.as_ref(), ReadOptions::EVERYTHING, options)?
        .print_after(options.passes.as_deref().unwrap_or(""), options)
}

/// As [`optimize`], but without `options.passes` it runs the pipeline that [`compile`] would.
pub fn optimize_at_level(source: impl AsRef<[u8]>, options: &Options) -> Result<Output<String>, Error> {
    let run = Run::start(source.as_ref(), ReadOptions::EVERYTHING, options)?;
    let passes = run.pipeline_text(options);
    run.print_after(&passes, options)
}

/// Verifies and optimizes the module in `source`, and makes a position-independent ELF object of it.
///
/// Without `options.passes`, a module whose data layout has Julia's address spaces goes through `julia<level=N>`,
/// and any other through `default<ON>`.
pub fn compile(source: impl AsRef<[u8]>, options: &Options) -> Result<Output<Vec<u8>>, Error> {
    let shown = &options.diagnostics;
    let keep_names = options.code.stop.is_some()
        || shown.print_changed
        || shown.history_of.is_some()
        || shown.print_before.len() + shown.print_after.len() > 0;
    let mut run =
        Run::start(source.as_ref(), ReadOptions { keep_names, defer_bodies: true, ..ReadOptions::CODE_ONLY }, options)?;
    let product = run.emit(options)?;
    Ok(Output { product, run })
}

struct Run {
    module: Module,
    map: SourceMap,
    env: Environment,
}

impl Run {
    fn start(source: &[u8], reading: ReadOptions, options: &Options) -> Result<Self, Error> {
        let watcher = instrumentation(options);
        let read = watcher.timed("read and verify", || planish_format::read_bytes(source, reading));
        let (mut module, map) = read.map_err(Error::in_input)?;
        if let Some(triple) = &options.triple {
            module.cx.triple = triple.clone();
        }
        let triple = if module.cx.triple.is_empty() { &planish_target::host_triple() } else { &module.cx.triple };
        let target = Target::new(triple, options.cpu.as_deref()).map_err(Error::in_options)?;
        let costs = targets::costs(target.arch);
        let mut env = Environment::new(target, costs, watcher);
        (env.vector_width, env.vector_interleave, env.libmvec) =
            (options.vector_width, options.vector_interleave, options.libmvec);
        Ok(Self { module, map, env })
    }

    fn pipeline_text(&self, options: &Options) -> String {
        match &options.passes {
            Some(passes) => passes.clone(),
            None if self.module.cx.layout.has_julia_address_spaces() => {
                format!("julia<level={}>", options.level.speed())
            }
            None => format!("default<{:?}>", options.level),
        }
    }

    /// Points an error that names a function at the function's definition.
    fn locate(&self, error: planish_ir::Error) -> Error {
        let function = error.function().and_then(|name| self.module.cx.find_global(name));
        let offset = function.and_then(|id| self.map.offset_of(id));
        Error::in_input(error.at(offset.unwrap_or(0)))
    }

    fn print_after(mut self, passes: &str, options: &Options) -> Result<Output<String>, Error> {
        let pipeline = pipeline::build(passes, options).map_err(Error::in_options)?;
        pipeline.run(&mut self.module, &self.env).map_err(|error| self.locate(error))?;
        let product = self.env.instrumentation.timed("print", || planish_format::print_module(&self.module));
        Ok(Output { product, run: self })
    }

    fn emit(&mut self, options: &Options) -> Result<Vec<u8>, Error> {
        let backend = targets::backend(&self.env.target, &self.module.cx.layout).map_err(|error| self.locate(error))?;
        let emitter = emission::Emitter::new(backend, options).map_err(Error::in_options)?;
        let passes = emitter.with_ir_passes(self.pipeline_text(options));
        let pipeline = pipeline::build(&passes, options).map_err(Error::in_options)?;
        emitter.emit(&mut self.module, &self.env, &pipeline).map_err(|error| self.locate(error))
    }
}

struct TextPrinter;

impl Printer for TextPrinter {
    fn function(&self, function: &Function, cx: &Context) -> String {
        planish_format::print_function(function, cx)
    }

    fn module(&self, module: &Module) -> String {
        planish_format::print_module(module)
    }
}

fn instrumentation(options: &Options) -> Instrumentation {
    let (shown, mut watcher) = (options.diagnostics.clone(), Instrumentation::default());
    watcher.printer = Some(Box::new(TextPrinter));
    watcher.print_before = PassFilter(shown.print_before);
    watcher.print_after = PassFilter(shown.print_after);
    watcher.print_changed = shown.print_changed;
    watcher.print_functions = shown.print_functions;
    watcher.record_function = shown.history_of;
    watcher.remarks = PassFilter(shown.remarks);
    watcher.missed_remarks = PassFilter(shown.missed_remarks);
    watcher.verify_each = shown.verify_each;
    watcher.time_passes = shown.time_passes;
    watcher.stats = shown.stats;
    watcher.bisect_limit = shown.bisect_limit;
    watcher
}

//! From text to text, or to an object.

use crate::handles::Stamp;
use crate::plugins::Installed;
use crate::{Error, Library, Options, Runtime, emission, history, pipeline, targets};
use planish_format::{ReadOptions, SourceMap};
use planish_ir::{AttrSlot, Context, Function, Module};
use planish_pass::{Environment, Instrumentation, ModulePipeline, PassFilter, Printer};
use planish_target::{Arch, Target};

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
        self.run
            .env
            .instrumentation
            .report(self.run.map.as_ref().map_or(self.run.instructions, SourceMap::instructions))
    }

    /// A self-contained HTML page that shows the function named by `history_of` after each pass that changed it.
    /// `None` if no such function was seen.
    pub fn history_page(&self) -> Option<String> {
        let watcher = &self.run.env.instrumentation;
        history::page(watcher.record_function.as_deref()?, &watcher.history())
    }
}

impl<T> std::fmt::Debug for Output<T> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Output").finish_non_exhaustive()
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
    print_at_level(Run::start(source.as_ref(), ReadOptions::EVERYTHING, options)?, options)
}

pub(crate) fn print_at_level(run: Run, options: &Options) -> Result<Output<String>, Error> {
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
    emit(
        Run::start(source.as_ref(), ReadOptions { keep_names, defer_bodies: true, ..ReadOptions::CODE_ONLY }, options)?,
        options,
    )
}

pub(crate) fn emit(mut run: Run, options: &Options) -> Result<Output<Vec<u8>>, Error> {
    let product = run.emit(options)?;
    Ok(Output { product, run })
}

pub(crate) struct Run {
    module: Module,
    stamp: Stamp,
    runtime: Option<Runtime>,
    /// `None` for a module that was built.
    map: Option<SourceMap>,
    /// Of a module that was built.
    instructions: usize,
    env: Environment,
}

impl Run {
    fn start(source: &[u8], reading: ReadOptions, options: &Options) -> Result<Self, Error> {
        let watcher = instrumentation(options);
        let read = watcher.timed("read and verify", || planish_format::read_bytes(source, reading));
        let (module, map) = read.map_err(Error::in_input)?;
        let run = Self::new(crate::Module::around(module, Stamp::fresh()), watcher, options)?;
        Ok(Self { map: Some(map), ..run })
    }

    pub fn of_module(mut module: crate::Module, options: &Options) -> Result<Self, Error> {
        let built = module.ir.get_mut();
        built.cx.adopt_staged();
        // C signatures were classified for the module's own target.
        let differs = |triple: &&String| Arch::of_triple(triple) != crate::module::arch_of(&built.cx);
        if let Some(triple) = options.triple.as_ref().filter(differs) {
            return Err(Error::in_options(planish_ir::Error::new(format!("the module is not for `{triple:.80}`"))));
        }
        let instructions = built.functions().map(|body| body.all_insts().count()).sum();
        Ok(Self { instructions, ..Self::new(module, instrumentation(options), options)? })
    }

    fn new(given: crate::Module, watcher: Instrumentation, options: &Options) -> Result<Self, Error> {
        let (mut module, stamp, runtime) = (given.ir.into_inner(), given.facts.stamp, given.facts.runtime);
        if let Some(triple) = &options.triple {
            module.cx.triple = triple.clone();
        }
        let triple = if module.cx.triple.is_empty() { &planish_target::host_triple() } else { &module.cx.triple };
        let target = Target::new(triple, options.cpu.as_deref()).map_err(Error::in_options)?;
        let costs = targets::costs(target.arch);
        let mut env = Environment::new(target, costs, watcher);
        (env.vector_width, env.vector_interleave, env.libmvec) =
            (options.vector_width, options.vector_interleave, options.libmvec);
        runtime.iter().for_each(|runtime| runtime.lowered().select(&env));
        withhold_library(&mut module, &options.tuning.library);
        Installed { plugins: &options.plugins, module: stamp, runtime: None }.prepare(&mut module, &mut env);
        Ok(Self { module, stamp, runtime, map: None, instructions: 0, env })
    }

    fn pipeline(&self, passes: &str, options: &Options) -> Result<ModulePipeline, Error> {
        let own = Installed { plugins: &options.plugins, module: self.stamp, runtime: self.runtime.as_ref() };
        let verified = options.diagnostics.verify_output && !passes.trim().is_empty();
        let passes = format!("{passes}{}", if verified { ",verify" } else { "" });
        pipeline::build(&passes, options, own).map_err(Error::in_options)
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
        let Some(map) = &self.map else { return Error::in_input(error) };
        let function = error.function().and_then(|name| self.module.cx.find_global(name));
        let offset = function.and_then(|id| map.offset_of(id));
        Error::in_input(error.at(offset.unwrap_or(0)))
    }

    fn print_after(mut self, passes: &str, options: &Options) -> Result<Output<String>, Error> {
        let pipeline = self.pipeline(passes, options)?;
        pipeline.run(&mut self.module, &self.env).map_err(|error| self.locate(error))?;
        let product = self.env.instrumentation.timed("print", || planish_format::print_module(&self.module));
        Ok(Output { product, run: self })
    }

    fn emit(&mut self, options: &Options) -> Result<Vec<u8>, Error> {
        let backend = targets::backend(&self.env.target, &self.module.cx.layout).map_err(|error| self.locate(error))?;
        let emitter = emission::Emitter::new(backend, options).map_err(Error::in_options)?;
        let passes = emitter.with_ir_passes(self.pipeline_text(options));
        let pipeline = self.pipeline(&passes, options)?;
        emitter.emit(&mut self.module, &self.env, &pipeline).map_err(|error| self.locate(error))
    }
}

/// Gives every definition the attributes of clang's `-fno-builtin`.
fn withhold_library(module: &mut Module, library: &Library) {
    let keys: Vec<String> = match library {
        Library::Complete => return,
        Library::Without(names) => names.iter().map(|name| format!("no-builtin-{name}")).collect(),
        Library::Freestanding => vec!["no-builtins".into()],
    };
    let cx = &mut module.cx;
    let is_defined = |id: &planish_ir::GlobalId| cx.global(*id).is_function() && !cx.global(*id).is_declaration();
    for id in cx.global_ids().iter().copied().filter(is_defined).collect::<Vec<_>>() {
        cx.global_mut(id).attrs = cx.edit_attrs(cx.global(id).attrs, AttrSlot::Function, |set| {
            keys.iter().for_each(|key| set.set_string(key, ""))
        });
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

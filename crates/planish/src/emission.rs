//! From optimized IR to an object.

use crate::Options;
use planish_codegen::{Allocator, Boundary, CodeGenerator, Product, Schedule};
use planish_ir::{Context, GlobalKind, Linkage, Module, Result, TlsModel};
use planish_pass::{Environment, ModulePipeline};
use std::sync::{Arc, OnceLock};

/// Which register allocator runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegisterAllocator {
    /// The optimizing one.
    Greedy,
    /// The one that `-O0` uses.
    Fast,
}

/// The choices that only the back end sees.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CodeOptions {
    /// The default depends on the level.
    pub register_allocator: Option<RegisterAllocator>,
    /// Gives each function its own section.
    pub function_sections: bool,
    /// Gives each variable its own section.
    pub data_sections: bool,
    /// The form of the output.
    pub file_type: FileType,
    /// Where the code must be able to run.
    pub relocation_model: RelocationModel,
    /// Leaves out the built-in optimizer, and the optional stages before this point.
    pub start: Option<StageBoundary>,
    /// Ends here. The output is then the text of the IR or machine IR.
    pub stop: Option<StageBoundary>,
    /// Hears of each function that is done.
    pub progress: Option<Progress>,
}

/// A callback for a progress bar.
#[derive(Clone)]
pub struct Progress(Arc<dyn Fn(usize) + Send + Sync>);

impl Progress {
    /// `report` is called on any thread when a function's code is done, with how many functions there are. Unused ones
    /// count too, and may never be reported.
    pub fn new(report: impl Fn(usize) + Send + Sync + 'static) -> Self {
        Self(Arc::new(report))
    }
}

impl std::fmt::Debug for Progress {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Progress").finish_non_exhaustive()
    }
}

/// What [`compile`](crate::compile) writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileType {
    /// A relocatable ELF object.
    #[default]
    Object,
    /// Text for the GNU assembler.
    Assembly,
}

/// How code reaches globals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RelocationModel {
    /// For any executable or shared library.
    #[default]
    Pic,
    /// For an executable, whose definitions nothing can replace.
    Static,
}

/// A point between the stages of the back end. A stage is spelled `NAME`, or `NAME,N` for its `N`th run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StageBoundary {
    /// Just before the stage.
    Before(String),
    /// Just after the stage.
    After(String),
}

/// The back end, set up for one module.
pub(crate) struct Emitter<'a> {
    schedule: Box<dyn Schedule>,
    options: &'a Options,
}

impl<'a> Emitter<'a> {
    pub fn new(backend: &'static dyn CodeGenerator, options: &'a Options) -> Result<Self> {
        let code = &options.code;
        let allocator = code.register_allocator.map(|allocator| match allocator {
            RegisterAllocator::Greedy => Allocator::Greedy,
            RegisterAllocator::Fast => Allocator::Fast,
        });
        let [start, stop] = [&code.start, &code.stop].map(|boundary| {
            let (StageBoundary::Before(stage) | StageBoundary::After(stage)) = boundary.as_ref()?;
            Some(Boundary { stage: stage.clone(), is_after: matches!(boundary, Some(StageBoundary::After(_))) })
        });
        let schedule =
            backend.schedule(&planish_codegen::Options { level: options.level.speed(), allocator, start, stop })?;
        Ok(Self { schedule, options })
    }

    /// Adds to the optimizer's pipeline the IR passes that belong to the back end.
    pub fn with_ir_passes(&self, optimizer: String) -> String {
        let is_wanted = self.options.passes.is_some() || self.options.code.start.is_none();
        let optimizer = Some(optimizer).filter(|passes| is_wanted && !passes.trim().is_empty());
        Vec::from_iter(optimizer.into_iter().chain(self.schedule.reduces_loops().then(|| "loop-reduce".into())))
            .join(",")
    }

    pub fn emit(&self, module: &mut Module, env: &Environment, pipeline: &ModulePipeline) -> Result<Vec<u8>> {
        let code = &self.options.code;
        if code.relocation_model == RelocationModel::Static {
            bind_definitions(&mut module.cx);
        }
        if self.schedule.stops_in_ir() {
            pipeline.run(module, env)?;
            return Ok(planish_format::print_module(module).into());
        }
        let total = OnceLock::new();
        let products = pipeline.run_and_consume(module, env, |function, cx, analyses| {
            let is_emitted = cx.global(function.id()).linkage != Linkage::AvailableExternally;
            let product = is_emitted.then(|| self.schedule.compile(function, cx, analyses)).transpose();
            code.progress.iter().for_each(|progress| progress.0(*total.get_or_init(|| count_definitions(cx))));
            product
        })?;
        let (mut functions, mut text) = (Vec::new(), String::new());
        for product in products.into_iter().flatten() {
            match product {
                Product::Code(function) => functions.push(*function),
                Product::Text(function) => text += &function,
            }
        }
        if code.stop.is_some() {
            return Ok(text.into());
        }
        let sections =
            planish_object::Options { function_sections: code.function_sections, data_sections: code.data_sections };
        let write = || planish_object::write_elf(&module.cx, env.target.arch, &functions, sections);
        let object = env.instrumentation.timed("write object", write)?;
        match code.file_type {
            FileType::Object => Ok(object),
            FileType::Assembly => planish_assembly::write(&object).map(String::into_bytes),
        }
    }
}

fn count_definitions(cx: &Context) -> usize {
    cx.global_ids()
        .iter()
        .filter(|&&id| matches!(cx.global(id).kind, GlobalKind::Function { defined: true, .. }))
        .count()
}

/// An executable's own definitions win over all others, so code reaches them directly, and its thread-locals lie at
/// offsets that the linker or the loader knows.
fn bind_definitions(cx: &mut Context) {
    for id in cx.global_ids().to_vec() {
        let global = cx.global_mut(id);
        let is_here = !global.is_declaration() && global.linkage != Linkage::AvailableExternally;
        global.dso_local |= is_here && !matches!(global.kind, GlobalKind::IFunc(_));
        let is_fixed = is_here || global.tls == Some(TlsModel::LocalExec);
        global.tls = global.tls.map(|_| if is_fixed { TlsModel::LocalExec } else { TlsModel::InitialExec });
    }
}

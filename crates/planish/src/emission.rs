//! From optimized IR to an object.

use crate::{Level, Options, targets};
use planish_codegen::Allocator;
use planish_ir::{Linkage, Module, Result};
use planish_pass::{Environment, ModulePipeline};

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
}

impl CodeOptions {
    pub(crate) fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Adds to the optimizer's pipeline the IR passes that belong to the back end.
    pub(crate) fn with_ir_passes(&self, optimizer: String, level: Level) -> String {
        let mut passes = vec![optimizer];
        passes.retain(|passes| !passes.trim().is_empty());
        passes.extend((level != Level::O0).then(|| "loop-reduce".into()));
        passes.join(",")
    }
}

pub(crate) fn emit(
    module: &mut Module,
    env: &Environment,
    pipeline: &ModulePipeline,
    options: &Options,
) -> Result<Vec<u8>> {
    let (backend, code) = (targets::backend(&env.target, &module.cx.layout)?, &options.code);
    let allocator = code.register_allocator.map(|allocator| match allocator {
        RegisterAllocator::Greedy => Allocator::Greedy,
        RegisterAllocator::Fast => Allocator::Fast,
    });
    let codegen = planish_codegen::Options { level: options.level.speed(), allocator, ..Default::default() };
    let functions = pipeline.run_and_consume(module, env, |function, cx, analyses| {
        if cx.global(function.id()).linkage == Linkage::AvailableExternally {
            return Ok(None);
        }
        backend.compile(function, cx, analyses, &codegen).map(Some)
    })?;
    let functions: Vec<_> = functions.into_iter().flatten().collect();
    let object =
        planish_object::Options { function_sections: code.function_sections, data_sections: code.data_sections };
    env.instrumentation
        .timed("write object", || planish_object::write_elf(&module.cx, env.target.arch, &functions, object))
}

//! Every pass, by name.

use planish_ir::{Context, Error, Function, Module};
use planish_pass::{Analyses, Environment, FunctionPass, ModulePass, PassInfo};
use planish_rewrite::loops::LoopPass;
use std::fmt::Write;

static VERIFY_MODULE: &[PassInfo<dyn ModulePass>] =
    &[PassInfo::<dyn ModulePass>::new("verify", "checks that the IR is well formed", |_| {
        Ok(Box::new(|module: &mut Module, _: &Environment| planish_ir::verify_module(module)))
    })
    .required()];

static VERIFY_FUNCTION: &[PassInfo<dyn FunctionPass>] =
    &[PassInfo::<dyn FunctionPass>::new("verify", "checks that the IR is well formed", |_| {
        Ok(Box::new(|f: &mut Function, cx: &Context, _: &mut Analyses| planish_ir::verify_function(f, cx)))
    })
    .required()];

pub(crate) fn module_passes() -> impl Iterator<Item = &'static PassInfo<dyn ModulePass>> {
    [
        VERIFY_MODULE,
        planish_scalar::MODULE_PASSES,
        planish_loops::MODULE_PASSES,
        planish_vectorize::MODULE_PASSES,
        planish_ipo::MODULE_PASSES,
        planish_julia::MODULE_PASSES,
    ]
    .into_iter()
    .flatten()
}

pub(crate) fn function_passes() -> impl Iterator<Item = &'static PassInfo<dyn FunctionPass>> {
    [
        VERIFY_FUNCTION,
        planish_scalar::FUNCTION_PASSES,
        planish_loops::FUNCTION_PASSES,
        planish_vectorize::FUNCTION_PASSES,
        planish_vectorize::STRAIGHT_LINE_PASSES,
        planish_ipo::FUNCTION_PASSES,
        planish_julia::FUNCTION_PASSES,
    ]
    .into_iter()
    .flatten()
}

pub(crate) fn loop_passes() -> impl Iterator<Item = &'static PassInfo<dyn LoopPass>> {
    [planish_loops::LOOP_PASSES, planish_julia::LOOP_PASSES].into_iter().flatten()
}

/// The name and description of each pass, under the heading of its kind.
fn catalogue() -> Vec<(&'static str, Vec<(&'static str, &'static str)>)> {
    fn rows<P: ?Sized + 'static>(
        passes: impl Iterator<Item = &'static PassInfo<P>>,
    ) -> Vec<(&'static str, &'static str)> {
        let mut rows: Vec<_> = passes.map(|pass| (pass.name, pass.about)).collect();
        rows.sort_unstable();
        rows
    }
    let pipelines =
        vec![("default", "LLVM's pipeline, as `default<O2>`"), ("julia", "Julia's pipeline, as `julia<level=2>`")];
    vec![
        ("Pipelines", pipelines),
        ("Module passes", rows(module_passes())),
        ("CGSCC passes", rows(planish_ipo::SCC_PASSES.iter())),
        ("Function passes", rows(function_passes())),
        ("Loop passes", rows(loop_passes())),
    ]
}

pub(crate) fn is_built_in(name: &str) -> bool {
    ["module", "cgscc", "function", "loop", "loop-mssa", "require", "print"].contains(&name)
        || crate::schedules::MARKERS.contains(&name)
        || catalogue().iter().flat_map(|kind| &kind.1).any(|row| row.0 == name)
}

/// A list of all the passes, for people to read.
pub fn describe_passes() -> String {
    let mut text = String::new();
    for (heading, rows) in catalogue() {
        let _ = writeln!(text, "{heading}:");
        rows.iter().for_each(|(name, about)| _ = writeln!(text, "  {name:28} {about}"));
    }
    text
}

/// The error for a name that is no pass of the kind that may stand `place`.
pub(crate) fn misplaced(name: &str, place: &str) -> Error {
    let catalogue = catalogue();
    if let Some((heading, _)) = catalogue.iter().find(|kind| kind.1.iter().any(|row| row.0 == name)) {
        return Error::new(format!("`{name}` is among the {}, and cannot stand {place}", heading.to_lowercase()));
    }
    let names = catalogue.iter().flat_map(|kind| &kind.1).map(|row| row.0);
    let nearest = names.min_by_key(|known| strsim::osa_distance(&known.to_lowercase(), &name.to_lowercase()));
    Error::new(format!("unknown pass `{name:.80}`; the nearest name is `{}`", nearest.unwrap_or_default()))
}

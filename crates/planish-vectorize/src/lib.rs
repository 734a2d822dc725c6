//! The vectorizers. Internal to planish.

mod library;
mod load_elimination;
mod loops;
mod straight;
mod warning;

pub use straight::PASSES as STRAIGHT_LINE_PASSES;

use planish_pass::{FunctionPass, ModulePass, PassInfo};

pub static FUNCTION_PASSES: &[PassInfo<dyn FunctionPass>] = &[
    PassInfo::new("loop-vectorize", "runs several iterations of a loop at once, in vectors", |params| {
        Ok(Box::new(loops::Vectorize {
            interleaves_unasked: !params.flag("interleave-forced-only", false),
            vectorizes_unasked: !params.flag("vectorize-forced-only", false),
        }))
    }),
    PassInfo::new("loop-load-elim", "carries a stored value to the next iteration's load in a register", |_| {
        Ok(Box::new(load_elimination::run))
    }),
    PassInfo::new("inject-tli-mappings", "marks the calls that the vector library has variants of", |_| {
        Ok(Box::new(library::inject))
    }),
    PassInfo::new("transform-warning", "warns of loop transforms that were asked for and not done", |_| {
        Ok(Box::new(warning::run))
    }),
];

pub static MODULE_PASSES: &[PassInfo<dyn ModulePass>] = &[];

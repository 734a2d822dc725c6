//! The vectorizers. Internal to planish.

mod straight;

pub use straight::PASSES as STRAIGHT_LINE_PASSES;

use planish_pass::{FunctionPass, ModulePass, PassInfo};

pub static FUNCTION_PASSES: &[PassInfo<dyn FunctionPass>] = &[];

pub static MODULE_PASSES: &[PassInfo<dyn ModulePass>] = &[];

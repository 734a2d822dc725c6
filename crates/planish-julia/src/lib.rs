//! Julia's passes. Internal to planish.

use planish_pass::{FunctionPass, ModulePass, PassInfo};

pub static FUNCTION_PASSES: &[PassInfo<dyn FunctionPass>] = &[];

pub static MODULE_PASSES: &[PassInfo<dyn ModulePass>] = &[];

pub static LOOP_PASSES: &[PassInfo<dyn planish_rewrite::loops::LoopPass>] = &[];

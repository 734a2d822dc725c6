//! Loop transforms. Internal to planish.

use planish_pass::{FunctionPass, ModulePass, PassInfo};
use planish_rewrite::loops::LoopPass;

pub static LOOP_PASSES: &[PassInfo<dyn LoopPass>] = &[];

pub static FUNCTION_PASSES: &[PassInfo<dyn FunctionPass>] = &[];

pub static MODULE_PASSES: &[PassInfo<dyn ModulePass>] = &[];

//! Vectorizing code without loops.

use planish_pass::{FunctionPass, PassInfo};

pub static PASSES: &[PassInfo<dyn FunctionPass>] = &[];

//! Vectorizing code without loops.

mod combine;
mod emit;
mod gain;
mod operands;
mod reductions;
mod seeds;
mod tree;

pub(crate) use seeds::gain_in_loop;
pub(crate) use tree::Tree;

use planish_pass::{FunctionPass, PassInfo};

pub static PASSES: &[PassInfo<dyn FunctionPass>] = &[
    PassInfo::new("slp-vectorizer", "does like operations on neighbouring values at once, in vectors", |_| {
        Ok(Box::new(seeds::run))
    }),
    PassInfo::new("vector-combine", "moves operations between lanes and whole vectors, where that is cheaper", |_| {
        Ok(Box::new(combine::run))
    }),
];

//! Rewrites of values that many passes need: folding, simplifying, cloning, merging and SSA repair.

mod clone;
mod dead;
mod fold;
mod merge;
mod promote;
mod reinterpret;
mod rules;
mod simplify;
mod ssa;

pub use clone::CloneMap;
pub use dead::{
    erase_if_dead, erase_with_dead_operands, fold_terminator, invoke_to_call, is_removable, make_unreachable,
    propagate_constants, replace_and_erase,
};
pub use fold::{
    constant_address, float_constant, float_value, fold, fold_intrinsic, fold_load, fold_operands, read_constant,
};
pub use merge::{drop_position_facts, merge_into};
pub use promote::{is_promotable, promote_allocas};
pub use reinterpret::{can_extract, can_reinterpret, extract_bytes, reinterpret, repeat_byte};
pub use rules::{Rule, attempt};
pub use simplify::{Effort, Simplifier, simplifier_rules, simplify, simplify_operation};
pub use ssa::SsaUpdater;

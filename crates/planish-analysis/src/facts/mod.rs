//! What is true of values and of memory. Every search here has a cap, and past it the answer is "unknown".

mod alias;
mod bits;
mod captures;
mod conditions;
mod globals;
mod library;
mod memory_ssa;
mod patterns;
mod pointers;
mod poison;
mod range;
mod tags;

pub use alias::{AliasResult, Aliases, Location};
pub use bits::{KnownBits, is_non_negative, is_non_zero, is_power_of_two, known_bits, sign_bits};
pub use captures::{PointerUse, classify_use, is_captured};
pub use conditions::{Comparison, edge_condition, implied_on_entry, implies, visit_implied};
pub use globals::{GlobalEffects, GlobalFacts};
pub use library::{LibFunc, is_deallocation, is_removable_allocation, library_call};
pub use memory_ssa::{MemorySsa, MemoryState};
pub use patterns::Patterns;
pub use pointers::*;
pub use poison::{can_create_poison, is_well_defined, poison_implies, propagates_poison, undefined_if_poison};
pub use range::{Range, declared_range, deep_range_of, range_of, range_of_operation};
pub use tags::{Tags, common_tbaa};

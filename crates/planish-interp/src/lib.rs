//! The reference interpreter: runs IR with LLVM's semantics, tracks poison and reports undefined behaviour.
//! Internal to planish.
//!
//! It shares no arithmetic with the optimizer. Where LLVM allows several results, as for `undef` or a frozen poison,
//! it picks one. Integers have at most 256 bits. Calls to declarations reach a mock of Julia's runtime, whose
//! collector runs at every safepoint.

mod collector;
mod floats;
mod integers;
mod intrinsics;
mod machine;
mod memory;
mod operations;
mod runtime;
mod value;

pub use machine::Machine;
pub use value::{Stop, Val};

//! The part of the back end that knows no target. Internal to planish.

mod backend;
mod cfg;
mod cleanup;
mod driver;
pub mod frame;
mod hoist;
mod layout;
pub mod legalize;
pub mod listing;
pub mod mir;
mod print;
mod regalloc;
pub mod schedule;
pub mod select;

pub use backend::{Backend, Machine};
pub use driver::*;
pub use regalloc::Allocator;

//! The part of the back end that knows no target. Internal to planish.

mod backend;
mod driver;
pub mod legalize;
pub mod mir;

pub use backend::{Backend, Machine};
pub use driver::{Allocator, Options, compile_function};

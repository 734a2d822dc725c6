//! The part of the back end that knows no target. Internal to planish.

mod backend;
pub mod legalize;
pub mod mir;

pub use backend::{Backend, Machine};

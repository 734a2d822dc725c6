//! What passes want to know about a function or a module. Internal to planish.

pub mod control;
pub mod facts;

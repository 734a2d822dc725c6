//! What transforms share. Internal to planish.

pub mod loops;
pub mod values;

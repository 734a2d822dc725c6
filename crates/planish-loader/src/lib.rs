//! Loads the objects that planish writes into the running process. Internal to planish.
#![allow(unsafe_code, reason = "this crate maps code and hands it to the unwinder")]

mod image;
mod layout;
mod library;
mod memory;

pub use image::{Export, Image, check_host};
pub use library::Library;

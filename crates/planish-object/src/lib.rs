//! Turns machine code and a module's globals into an ELF object. Internal to planish.

pub mod code;
mod data;
mod debug;
mod exceptions;
mod sections;
mod symbols;
mod text;
mod unwind;
mod writer;

pub use data::MAX_DATA_BYTES;
pub use writer::{Options, write_elf};

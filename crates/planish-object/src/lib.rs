//! Turns machine code and a module's globals into an ELF object. Internal to planish.

pub mod code;

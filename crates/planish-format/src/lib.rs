//! LLVM's text format, read and written. Internal to planish.

mod print;
mod read;
mod spelling;

pub use print::{print_function, print_module};
pub use read::{MAX_NESTING, MAX_TYPE_BYTES, ReadOptions, SourceMap, read_module};

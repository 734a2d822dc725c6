//! LLVM's text format, read and written. Internal to planish.

mod print;
mod read;
mod spelling;

pub use print::{print_function, print_module};
pub use read::{MAX_NESTING, MAX_TYPE_BYTES, ReadOptions, SourceMap, read_module};

/// Reads a module from the contents of a file.
pub fn read_bytes(source: &[u8], options: ReadOptions) -> planish_ir::Result<(planish_ir::Module, SourceMap)> {
    let not_text = |error: std::str::Utf8Error| {
        planish_ir::Error::new("expected LLVM's text format, in UTF-8").at(error.valid_up_to())
    };
    read_module(str::from_utf8(source).map_err(not_text)?, options)
}

//! LLVM's text format, read and written, and its bitcode, read. Internal to planish.

mod bitcode;
mod limits;
mod print;
mod read;
mod spelling;
mod upgrade;

pub use bitcode::is_bitcode;
pub use limits::{MAX_NESTING, MAX_TYPE_BYTES};
pub use print::{print_function, print_module};
pub use read::{ReadOptions, SourceMap, read_module};

/// Reads a module from the contents of a file, which are bitcode or text. Only errors in text have an offset.
pub fn read_bytes(source: &[u8], options: ReadOptions) -> planish_ir::Result<(planish_ir::Module, SourceMap)> {
    if is_bitcode(source) {
        return bitcode::read_module(source, options);
    }
    let not_text = |error: std::str::Utf8Error| {
        planish_ir::Error::new("expected LLVM's bitcode, or its text format in UTF-8").at(error.valid_up_to())
    };
    read_module(str::from_utf8(source).map_err(not_text)?, options)
}

//! From text to a syntax tree.

mod ast;
mod blocks;
mod lexer;
mod operators;
mod parser;
mod primary;
mod strings;

pub use ast::*;
pub use operators::{Precedence, precedence};

use crate::diagnostic::Result;

/// The statements of a file.
pub fn parse(text: &str, file: u8) -> Result<Vec<Expr>> {
    parser::Parser::new(&lexer::tokens(text, file)?, 0).file()
}

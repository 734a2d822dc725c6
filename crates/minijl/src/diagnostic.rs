//! Why a program is refused, and where.

/// A place in the user's file, which is file 0, or in one of the library's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub file: u8,
    pub offset: u32,
}

impl Position {
    pub fn is_in_library(self) -> bool {
        self.file != 0
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic { at: self, message: message.into() }
    }

    /// For valid Julia that is outside the subset.
    pub fn unsupported(self, what: impl std::fmt::Display) -> Diagnostic {
        self.error(format!("minijl does not support {what}"))
    }
}

#[derive(Debug)]
pub struct Diagnostic {
    pub at: Position,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Diagnostic>;

pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

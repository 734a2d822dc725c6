//! The one error type: why an input was refused.

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an input was refused. Boxed, so that results stay small on the path where nothing fails.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{}", .0.function.as_ref().map_or(String::new(), |name| format!("in function @{name}: ")), .0.message)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    function: Option<String>,
    offset: Option<usize>,
}

impl Error {
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), function: None, offset: None }))
    }

    /// Valid IR that planish cannot compile.
    #[cold]
    pub fn unsupported(construct: impl std::fmt::Display) -> Self {
        Self::new(format!("{construct} is not supported"))
    }

    /// Names the function at fault, unless one is named already.
    pub fn in_function(mut self, name: &[u8]) -> Self {
        self.0.function.get_or_insert_with(|| String::from_utf8_lossy(name).into_owned());
        self
    }

    /// Gives the byte offset of the fault in the source, unless one is given already.
    pub fn at(mut self, offset: usize) -> Self {
        self.0.offset.get_or_insert(offset);
        self
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn function(&self) -> Option<&str> {
        self.0.function.as_deref()
    }

    pub fn offset(&self) -> Option<usize> {
        self.0.offset
    }
}

//! Why a run failed.

/// Why planish refused its input or its options.
#[derive(Clone, Debug)]
pub struct Error {
    cause: planish_ir::Error,
    in_options: bool,
}

impl Error {
    /// An error of your own, for a pass to end the run with.
    pub fn new(message: impl Into<String>) -> Self {
        Self::in_input(planish_ir::Error::new(message))
    }

    pub(crate) fn into_cause(self) -> planish_ir::Error {
        self.cause
    }

    pub(crate) fn in_input(cause: planish_ir::Error) -> Self {
        Self { cause, in_options: false }
    }

    pub(crate) fn in_options(cause: planish_ir::Error) -> Self {
        Self { cause, in_options: true }
    }

    /// Whether the options are at fault, such as an unknown pass or CPU, and not the input.
    pub fn is_in_options(&self) -> bool {
        self.in_options
    }

    /// The byte offset of the fault in the source text, if it has a place there.
    pub fn offset(&self) -> Option<usize> {
        self.cause.offset()
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.cause.fmt(out)
    }
}

impl std::error::Error for Error {}

//! How errors are shown.

use annotate_snippets::{Level, Renderer, Snippet};
use std::path::Path;

const MAX_MESSAGE: usize = 600;

fn tidy(text: &str) -> String {
    text.replace(|c: char| c.is_control() || c == '\u{feff}', " ")
}

/// What to tell the user, and the exit status.
pub struct Failure {
    pub message: String,
    pub status: u8,
}

impl Failure {
    pub fn new(message: impl std::fmt::Display) -> Self {
        Self { message: format!("error: {message}"), status: 1 }
    }

    pub fn of_file(path: &Path, error: std::io::Error) -> Self {
        Self::new(format_args!("{}: {error}", path.display()))
    }

    pub fn of_run(path: &Path, source: &[u8], error: &planish::Error) -> Self {
        match error.offset() {
            _ if error.is_in_options() => Self { status: 2, ..Self::new(error) },
            Some(offset) if !planish_format::is_bitcode(source) => {
                Self::located(path, &String::from_utf8_lossy(source), offset, &error.to_string())
            }
            _ => Self::new(format_args!("{}: {:.MAX_MESSAGE$}", path.display(), tidy(&error.to_string()))),
        }
    }

    /// Shows `path:line:column`, and a bounded excerpt of that line.
    pub fn located(path: &Path, source: &str, offset: usize, message: &str) -> Self {
        const CONTEXT: usize = 60;
        let (before, after) = source.split_at(source.floor_char_boundary(offset));
        let (line, before) = (before.matches('\n').count() + 1, before.rsplit('\n').next().unwrap_or_default());
        let column = before.chars().count() + 1;
        let before = tidy(&before[before.floor_char_boundary(before.len().saturating_sub(CONTEXT))..]);
        let after = tidy(&format!("{:.CONTEXT$}", after.lines().next().unwrap_or_default()));
        let (excerpt, width) = (format!("{before}{after} "), after.find([' ', ',', '(']).unwrap_or(after.len()));
        let mark = Level::Error.span(before.len()..excerpt.ceil_char_boundary(before.len() + width.max(1)));
        let title = format!("{}:{line}:{column}: {:.MAX_MESSAGE$}", path.display(), tidy(message));
        let report = Level::Error.title(&title).snippet(Snippet::source(&excerpt).line_start(line).annotation(mark));
        Self { message: Renderer::plain().render(report).to_string(), status: 1 }
    }
}

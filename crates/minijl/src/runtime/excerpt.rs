//! Shows a place in a file, for the errors of the compiler and those of a running program.

/// `file:line:column`, and a bounded part of that line with a mark under it.
pub fn render(file: &str, text: &str, offset: usize) -> String {
    const CONTEXT: usize = 70;
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    let (line, column) = line_and_column(before);
    let tidy = |c: char| if c.is_control() || c == '\u{feff}' { ' ' } else { c };
    let start = before.rsplit('\n').next().unwrap_or_default();
    let start: String = start.chars().skip(column.saturating_sub(CONTEXT)).map(tidy).collect();
    let end: String = after.lines().next().unwrap_or_default().chars().take(CONTEXT).map(tidy).collect();
    let (margin, indent) = (" ".repeat(line.to_string().len()), " ".repeat(start.chars().count()));
    format!("{margin}--> {file}:{line}:{column}\n{line} | {start}{end}\n{margin} | {indent}^")
}

fn line_and_column(before: &str) -> (usize, usize) {
    (before.matches('\n').count() + 1, before.chars().rev().take_while(|&c| c != '\n').count() + 1)
}

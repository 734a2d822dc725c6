//! The page of `-dump-html`: one function after each pass that changed it.

use std::collections::HashSet;
use std::fmt::Write;

const TEMPLATE: &str = include_str!("history.html");

/// `steps` holds each pass's name and the function's text after it.
pub(crate) fn page(function: &str, steps: &[(String, String)]) -> Option<String> {
    let (mut columns, mut earlier) = (String::new(), HashSet::new());
    for (index, (pass, text)) in steps.iter().enumerate() {
        let open = if index == 0 || index + 1 == steps.len() { " open" } else { "" };
        let _ = write!(columns, "<details{open}><summary>{}</summary><pre>", escape(pass));
        let lines: Vec<&str> = text.lines().map(without_metadata).collect();
        for line in &lines {
            let is_new = index > 0 && !line.is_empty() && !earlier.contains(line);
            let _ = write!(columns, "<div{}>{}\n</div>", if is_new { " class=new" } else { "" }, escape(line));
        }
        columns += "</pre></details>\n";
        earlier = lines.into_iter().collect();
    }
    let (head, tail) = TEMPLATE.split_once("COLUMNS")?;
    (!steps.is_empty()).then(|| head.replace("FUNCTION", &escape(function)) + &columns + tail)
}

/// Attachments are numbered afresh in each dump, so they would make every line look new.
fn without_metadata(line: &str) -> &str {
    line.split(", !").next().unwrap_or(line)
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

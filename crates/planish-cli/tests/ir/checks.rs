//! Matches output against a test's `; CHECK` lines.

/// The span of the first match of `pattern` within one line of `text`. `{{...}}` matches anything.
fn find(text: &str, pattern: &str) -> Option<(usize, usize)> {
    let pieces: Vec<&str> =
        pattern.split("{{").map(|piece| piece.split_once("}}").map_or(piece, |parts| parts.1)).collect();
    let mut line_start = 0;
    for line in text.split_inclusive('\n') {
        let end = pieces.iter().try_fold(0, |at, piece| line[at..].find(piece).map(|found| at + found + piece.len()));
        if let Some(end) = end {
            return Some((line_start + line.find(pieces[0])?, line_start + end));
        }
        line_start += line.len();
    }
    None
}

fn squeeze(text: &str) -> String {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

pub fn check(test: &str, output: &str) -> Result<(), String> {
    let (test, squeezed) = (squeeze(test), squeeze(output));
    let checks: Vec<(&str, &str)> =
        test.lines().filter_map(|line| line.strip_prefix("; CHECK")?.split_once(": ")).collect();
    if checks.is_empty() {
        return Err("the test has no CHECK lines".into());
    }
    let fail = |kind: &str, pattern: &str| Err(format!("failed: CHECK{kind}: {pattern}\n\n{output}"));
    let (mut rest, mut forbidden) = (squeezed.as_str(), Vec::new());
    for (index, &(kind, pattern)) in checks.iter().chain(&[("-END", "")]).enumerate() {
        // A match may not run past the next label.
        let next_label = checks.iter().skip(index).find(|check| check.0 == "-LABEL").filter(|_| kind != "-LABEL");
        let scope = &rest[..next_label.and_then(|label| find(rest, label.1)).map_or(rest.len(), |span| span.0)];
        let found = match kind {
            "-NOT" => {
                forbidden.push(pattern);
                continue;
            }
            "-END" => Some((rest.len(), rest.len())),
            "" | "-LABEL" => find(scope, pattern),
            "-SAME" => find(scope.lines().next().unwrap_or_default(), pattern),
            "-NEXT" => scope.split_once('\n').and_then(|(this, below)| {
                let skipped = this.len() + 1 + (below.len() - below.trim_start().len());
                find(below.trim_start().lines().next()?, pattern).map(|span| (skipped + span.0, skipped + span.1))
            }),
            _ => return Err(format!("unknown directive CHECK{kind}")),
        };
        let Some((start, end)) = found else { return fail(kind, pattern) };
        if let Some(pattern) = forbidden.drain(..).find(|pattern| find(&rest[..start], pattern).is_some()) {
            return fail("-NOT", pattern);
        }
        rest = &rest[end..];
    }
    Ok(())
}

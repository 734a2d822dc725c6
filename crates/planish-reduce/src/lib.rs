//! Shrinks a module while a test of it still fails. Internal to planish.
//!
//! Each kind of edit numbers the places where it applies. Ever shorter runs of them are tried together, and a run is
//! kept if the module is still valid and still fails. This repeats until no edit helps.

mod edits;

use edits::EDITS;
use planish_format::{ReadOptions, print_module, read_module};
use planish_ir::{Result, verify_module};

/// `fails` is given the text of valid modules only, and must hold for `source`. `progress` sees each smaller text.
pub fn reduce(source: &str, mut fails: impl FnMut(&str) -> bool, mut progress: impl FnMut(&str)) -> Result<String> {
    const MAX_ROUNDS: usize = 20;
    read_module(source, ReadOptions::EVERYTHING)?;
    let mut best = source.to_string();
    for _ in 0..MAX_ROUNDS {
        let before = best.len();
        for edit in EDITS {
            let mut count = apply(&best, edit, 0..0)?.0;
            let mut length = count;
            while length > 0 {
                // From the end, since an edit there keeps the numbers of the places before it.
                let mut end = count;
                while end > 0 {
                    let start = end.saturating_sub(length);
                    if let (_, Some(smaller)) = apply(&best, edit, start..end)?
                        && smaller != best
                        && fails(&smaller)
                    {
                        progress(&smaller);
                        best = smaller;
                    }
                    end = start;
                }
                count = apply(&best, edit, 0..0)?.0;
                length = (length / 2).min(count);
            }
        }
        if best.len() >= before {
            break;
        }
    }
    Ok(best)
}

/// The number of places, and the text with the `chosen` ones edited, if that is valid.
fn apply(text: &str, edit: &edits::Edit, chosen: std::ops::Range<usize>) -> Result<(usize, Option<String>)> {
    let ((mut module, _), mut count) = (read_module(text, ReadOptions::EVERYTHING)?, 0);
    edit(&mut module, &mut || (chosen.contains(&count), count += 1).0);
    let printed = (!chosen.is_empty() && verify_module(&module).is_ok()).then(|| print_module(&module));
    Ok((count, printed.filter(|text| read_module(text, ReadOptions::CODE_ONLY).is_ok())))
}

#[cfg(test)]
mod tests {
    #[test]
    fn keeps_only_what_the_failure_needs() {
        let source = "@unused = global i32 1
            define i32 @other() {\n ret i32 7\n }
            define i32 @f(i32 %x, i1 %c) {
              %a = add nsw i32 %x, 1
              br i1 %c, label %then, label %done
            then:
              %b = udiv i32 %a, %x
              %d = call i32 @other()
              br label %done
            done:
              %r = phi i32 [ %a, %0 ], [ %b, %then ]
              ret i32 %r
            }";
        let reduced = super::reduce(source, |text| text.contains("udiv"), |_| {}).unwrap();
        assert_eq!(reduced.trim(), "define i32 @f(i32 %x, i1 %c) {\n  %b = udiv i32 0, 0\n  ret i32 0\n}");
    }
}

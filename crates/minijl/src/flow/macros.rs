//! The macros that minijl knows.

use super::unparse::unparse;
use super::{Constant, Lowering, Operand};
use crate::diagnostic::{Position, Result};
use crate::program::Inlining;
use crate::syntax::{Expr, Kind, Literal};

fn text(text: &str, at: Position) -> Expr {
    Kind::Literal(Literal::String(text.into())).at(at)
}

impl Lowering<'_> {
    pub(super) fn expand(&mut self, name: &str, args: &[Expr], is_wanted: bool, at: Position) -> Result<Operand> {
        match (name, args) {
            ("inbounds", [inner]) => {
                let outer = std::mem::replace(&mut self.draft().inbounds, true);
                self.lower(inner, is_wanted).inspect(|_| self.draft().inbounds = outer)
            }
            ("boundscheck", [check]) => self.lower(
                &Kind::If(Expr::library_call("_checks_bounds", Vec::new(), at).into(), check.clone().into(), None)
                    .at(at),
                false,
            ),
            ("simd", [.., Expr { kind: Kind::For(iterations, body), .. }]) => {
                self.for_loop(iterations, body, true).map(|()| Constant::NOTHING.into())
            }
            ("simd", _) => Err(at.error("`@simd` takes a `for` loop")),
            (_, [inner]) if name == "fastmath" || Inlining::of_macro(name).is_some() => self.lower(inner, is_wanted),
            ("view", [Expr { kind: Kind::Index(collection, indices), .. }]) => {
                let collection = self.value(collection)?;
                let indices = self.indices(&collection, indices)?;
                Ok(self.call([vec![self.library("view"), collection], indices].concat(), at))
            }
            ("elapsed", [work]) => {
                let start = self.call_library("time_ns", [], at);
                self.effect(work).map(|()| self.call_library("_seconds_since", [start], at))
            }
            ("assert", [test, message @ ..]) => {
                let shown = || {
                    unparse(test).map_or_else(
                        || Expr::library_call("_refuse", vec![text("printing this condition", at)], at),
                        |shown| text(&shown, at),
                    )
                };
                let failure =
                    Expr::library_call("_assertion_failed", vec![message.first().cloned().unwrap_or_else(shown)], at);
                self.lower(&Kind::Or(test.clone().into(), failure.into()).at(at), false)
            }
            ("show", _) => args.iter().try_fold(Constant::NOTHING.into(), |_, arg| {
                let shown = unparse(arg).ok_or_else(|| arg.at.unsupported("`@show` of this kind of expression"))?;
                self.value(&Expr::library_call("_show_named", vec![text(&shown, at), arg.clone()], at))
            }),
            ("printf" | "sprintf", _) => {
                let is_format = |arg: &Expr| matches!(arg.kind, Kind::Literal(Literal::String(_)));
                let (stream, rest) = args.split_at(
                    args.iter().take(2).position(is_format).ok_or_else(|| at.error("expected a literal format"))?,
                );
                let parts = [stream.to_vec(), formatted_parts(&rest[0], &rest[1..])?].concat();
                self.value(&Expr::library_call(if name == "printf" { "print" } else { "string" }, parts, at))
            }
            _ => Err(at.unsupported(format_args!("the macro `@{name:.40}`"))),
        }
    }
}

/// The strings that a format makes of its arguments.
fn formatted_parts(format: &Expr, args: &[Expr]) -> Result<Vec<Expr>> {
    let Expr { kind: Kind::Literal(Literal::String(whole)), at } = format else {
        unreachable!("the format is a literal")
    };
    let (at, mut rest, mut parts, mut args) = (*at, &**whole, Vec::new(), args.iter().cloned());
    let miscount = || at.error("the format and the arguments differ in number");
    while let Some((plain, after)) = rest.split_once('%') {
        parts.push(text(plain, at));
        let flags = after.trim_start_matches(['-', '+', ' ', '0', '#']);
        let (width, precision) = flags.split_at(flags.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
        let tail = precision
            .strip_prefix('.')
            .map_or(precision, |digits| digits.trim_start_matches(|c: char| c.is_ascii_digit()));
        let (options, mut chars) = (&after[..after.len() - tail.len()], tail.trim_start_matches('l').chars());
        let mut call = |function, first: Vec<Expr>| {
            Ok(Expr::library_call(function, [first, vec![args.next().ok_or_else(miscount)?]].concat(), at))
        };
        parts.push(match chars.next() {
            Some('%') => text("%", at),
            Some(kind @ ('d' | 'i' | 'x' | 'X' | 'o')) => {
                call("_printf_integer", vec![text(&format!("%{options}l{kind}"), at)])?
            }
            Some(kind @ ('f' | 'e' | 'E' | 'g' | 'G')) => {
                let padding = if options.starts_with('-') { "-" } else { "" };
                let width = Kind::Literal(Literal::Int(format!("{padding}{width}").parse().unwrap_or(0))).at(at);
                call("_printf_float", vec![text(&format!("%{options}{kind}"), at), width])?
            }
            Some('s' | 'c') if tail == precision => {
                call("_padded", vec![Kind::Literal(Literal::Int(options.parse().unwrap_or(0))).at(at)])?
            }
            _ => return Err(at.unsupported(format_args!("the format `%{options}{tail:.1}`"))),
        });
        rest = chars.as_str();
    }
    parts.push(text(rest, at));
    args.next().map_or(Ok(parts), |_| Err(miscount()))
}

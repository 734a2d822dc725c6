//! Simple expressions as Julia prints them, for `@assert` and `@show`.

use crate::syntax::{Expr, Kind, Literal, Precedence, precedence};

/// `None` for an expression that is not simple.
pub(super) fn unparse(expr: &Expr) -> Option<String> {
    let list = |items: &[Expr]| Some(items.iter().map(unparse).collect::<Option<Vec<_>>>()?.join(", "));
    Some(match &expr.kind {
        Kind::Name(name) => name.to_string(),
        Kind::Literal(Literal::Int(value)) => value.to_string(),
        Kind::Literal(Literal::Bool(value)) => value.to_string(),
        Kind::Literal(Literal::Float(value)) => crate::runtime::format_float(*value),
        Kind::Literal(Literal::Char(c)) if c.is_alphanumeric() => format!("'{c}'"),
        Kind::Literal(Literal::String(text)) if !text.contains(|c: char| c.is_control() || "$\"\\".contains(c)) => {
            format!("\"{text}\"")
        }
        Kind::Literal(Literal::Symbol(name)) => format!(":{name}"),
        Kind::Field(object, name) if matches!(object.kind, Kind::Name(_) | Kind::Field(..)) => {
            format!("{}.{name}", unparse(object)?)
        }
        Kind::Index(object, indices) if matches!(object.kind, Kind::Name(_) | Kind::Field(..)) => {
            format!("{}[{}]", unparse(object)?, list(indices)?)
        }
        Kind::Apply(head, params) => format!("{}{{{}}}", unparse(head)?, list(params)?),
        Kind::Tuple(items) if items.len() > 1 => format!("({})", list(items)?),
        Kind::And(left, right) => {
            format!("{} && {}", operand(left, Precedence::And)?, operand(right, Precedence::And)?)
        }
        Kind::Or(left, right) => format!("{} || {}", operand(left, Precedence::Or)?, operand(right, Precedence::Or)?),
        Kind::Chain(first, links) => {
            links.iter().try_fold(operand(first, Precedence::Comparison)?, |text, (operator, next)| {
                Some(format!("{text} {} {}", unparse(operator)?, operand(next, Precedence::Comparison)?))
            })?
        }
        Kind::Call(call) if call.keywords.is_empty() => match (&call.callee.kind, &call.args[..]) {
            (Kind::Library(name), items) if &**name == "_vector" => format!("[{}]", list(items)?),
            (Kind::Name(name), [left, right]) if let Some(level) = level_of(expr) => {
                let is_folded =
                    ["+", "*"].contains(&&**name) && left.operands_of(name).is_some_and(|inner| inner.len() == 2);
                let (left, space) = (
                    if is_folded { unparse(left) } else { operand(left, level) }?,
                    if &**name == ":" { "" } else { " " },
                );
                format!("{left}{space}{name}{space}{}", operand(right, level)?)
            }
            (Kind::Name(name), [inner]) if ["!", "-"].contains(&&**name) => match inner.kind {
                Kind::Name(_) => format!("{name}{}", unparse(inner)?),
                _ => format!("{name}({})", unparse(inner)?),
            },
            (Kind::Name(name), args) => format!("{name}({})", list(args)?),
            _ => return None,
        },
        _ => return None,
    })
}

fn level_of(expr: &Expr) -> Option<Precedence> {
    match &expr.kind {
        Kind::And(..) => Some(Precedence::And),
        Kind::Or(..) => Some(Precedence::Or),
        Kind::Chain(..) => Some(Precedence::Comparison),
        _ if expr.operands_of("^").is_some() => Some(Precedence::Unary),
        Kind::Call(call) if call.args.len() == 2 => precedence(call.callee.as_name()?),
        _ => None,
    }
}

fn operand(expr: &Expr, around: Precedence) -> Option<String> {
    unparse(expr)
        .map(|text| if level_of(expr).is_some_and(|level| level <= around) { format!("({text})") } else { text })
}

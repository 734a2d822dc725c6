//! Julia's operators, and how tightly they bind.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Or,
    And,
    Comparison,
    Pipe,
    Range,
    Sum,
    Product,
    Shift,
    Unary,
}

impl Precedence {
    pub fn tighter(self) -> Self {
        use Precedence::*;
        [And, Comparison, Pipe, Range, Sum, Product, Shift, Unary, Unary][self as usize]
    }
}

/// Longer spellings come before their prefixes.
pub const SPELLINGS: &[&str] = &[
    ">>>=", "===", "!==", ">>>", "<<=", ">>=", "...", "==", "!=", "<=", ">=", "<:", ">:", "<<", ">>", "&&", "||", "|>",
    "->", "=>", "::", "//", "+=", "-=", "*=", "/=", "%=", "^=", "&=", "|=", "÷=", "⊻=", "+", "-", "*", "/", "%", "^",
    "&", "|", "÷", "⊻", "<", ">", "≤", "≥", "≠", "≡", "≢", "∈", "∉", "≈", "∘", "√", "\\", "=", "!", "~", "?", ":", ".",
    ",", ";", "(", ")", "[", "]", "{", "}", "$",
];

pub fn precedence(operator: &str) -> Option<Precedence> {
    Some(match operator {
        "||" => Precedence::Or,
        "&&" => Precedence::And,
        "==" | "!=" | "===" | "!==" | "<" | "<=" | ">" | ">=" | "<:" | ">:" | "≤" | "≥" | "≠" | "≡" | "≢" | "∈"
        | "∉" | "≈" | "in" | "isa" => Precedence::Comparison,
        "|>" => Precedence::Pipe,
        ":" => Precedence::Range,
        "+" | "-" | "|" | "⊻" => Precedence::Sum,
        "*" | "/" | "%" | "&" | "÷" | "∘" | "\\" | "//" => Precedence::Product,
        "<<" | ">>" | ">>>" => Precedence::Shift,
        _ => return None,
    })
}

pub fn is_prefix(operator: &str) -> bool {
    ["+", "-", "!", "~", "√"].contains(&operator)
}

/// Whether the operator is also the name of a function.
pub fn is_function(operator: &str) -> bool {
    precedence(operator).is_some_and(|level| level > Precedence::And)
        || is_prefix(operator)
        || ["^", "=>"].contains(&operator)
}

/// The operator that `+=` and its like apply.
pub fn updated_by(operator: &str) -> Option<&str> {
    operator.strip_suffix('=').filter(|applied| is_function(applied) && precedence(operator).is_none())
}

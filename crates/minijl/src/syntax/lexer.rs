//! Splits text into tokens.

use super::{Literal, Name, operators};
use crate::diagnostic::{Position, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Literal(Literal),
    /// A name or a keyword.
    Word(Name),
    Macro(Name),
    Operator(&'static str),
    /// An operator after a dot.
    Dotted(&'static str),
    /// The parts of a string with interpolations, each ended by `End`.
    Interpolation(Vec<Vec<Lexeme>>),
    Newline,
    End,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Lexeme {
    pub token: Token,
    pub at: Position,
    pub follows_space: bool,
}

pub(super) struct Lexer<'a> {
    pub rest: &'a str,
    length: usize,
    file: u8,
    /// How many interpolations are open.
    pub depth: u32,
}

pub fn tokens(text: &str, file: u8) -> Result<Vec<Lexeme>> {
    Lexer { rest: text, length: text.len(), file, depth: 0 }.until_closed(false)
}

pub(super) fn starts_word(c: char) -> bool {
    c.is_alphabetic() || "_∇∂∞∑∏".contains(c)
}

impl<'a> Lexer<'a> {
    pub fn here(&self) -> Position {
        Position { file: self.file, offset: (self.length - self.rest.len()) as u32 }
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).inspect(|rest| self.rest = rest).is_some()
    }

    pub fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        taken
    }

    pub fn take_while(&mut self, accept: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !accept(c)).unwrap_or(self.rest.len()))
    }

    /// Reads to the end of the text, or else through the parenthesis that closes the first one.
    pub fn until_closed(&mut self, in_string: bool) -> Result<Vec<Lexeme>> {
        let (mut lexemes, mut open): (Vec<Lexeme>, _) = (Vec::new(), 0);
        loop {
            let follows_space = self.skip_space()?;
            let follows_value = lexemes.last().filter(|_| !follows_space).is_some_and(|last| {
                matches!(last.token, Token::Word(_) | Token::Literal(_) | Token::Operator(")" | "]" | "}"))
            });
            let (at, token) = (self.here(), self.token(follows_value)?);
            open += i32::from(token == Token::Operator("(")) - i32::from(token == Token::Operator(")"));
            let is_last = token == Token::End;
            lexemes.push(Lexeme { token, at, follows_space });
            if is_last {
                return Ok(lexemes);
            } else if in_string && open == 0 {
                lexemes.push(Lexeme { token: Token::End, at, follows_space });
                return Ok(lexemes);
            }
        }
    }

    fn skip_space(&mut self) -> Result<bool> {
        let before = self.rest.len();
        loop {
            self.take_while(|c| (c.is_whitespace() && c != '\n' && c != '\r') || c == '\u{feff}');
            let start = self.here();
            if self.eat("#=") {
                let mut open = 1;
                while open > 0 {
                    match self.rest.chars().next() {
                        None => return Err(start.error("this comment never ends")),
                        _ if self.eat("=#") => open -= 1,
                        _ if self.eat("#=") => open += 1,
                        Some(c) => _ = self.take(c.len_utf8()),
                    }
                }
            } else if self.eat("#") {
                self.take_while(|c| c != '\n' && c != '\r');
            } else {
                return Ok(self.rest.len() != before);
            }
        }
    }

    fn token(&mut self, follows_value: bool) -> Result<Token> {
        let (at, mut chars) = (self.here(), self.rest.chars());
        let Some(first) = chars.next() else { return Ok(Token::End) };
        let spelling = |text: &str| operators::SPELLINGS.iter().copied().find(|known| text.starts_with(known));
        match first {
            '\n' | '\r' => Ok((self.take(1), Token::Newline).1),
            '0'..='9' => self.number().map(Token::Literal),
            '.' if !follows_value && chars.next().is_some_and(|c| c.is_ascii_digit()) => {
                self.number().map(Token::Literal)
            }
            '"' => self.string(),
            '\'' if follows_value => Err(at.unsupported("the adjoint operator")),
            '\'' => self.character(),
            '`' => Err(at.unsupported("command literals")),
            '@' => Ok((self.take(1), Token::Macro(if self.eat(".") { "." } else { self.word() }.into())).1),
            _ if starts_word(first) => match self.word() {
                word if self.rest.starts_with('"') => Err(at.unsupported(format_args!("`{word:.40}\"...\"` literals"))),
                "true" => Ok(Token::Literal(Literal::Bool(true))),
                "false" => Ok(Token::Literal(Literal::Bool(false))),
                word => Ok(Token::Word(word.into())),
            },
            _ => {
                let takes_dot = |operator: &&str| {
                    *operator != ":"
                        && (operators::is_function(operator)
                            || operator.ends_with('=')
                            || ["&&", "||"].contains(operator))
                };
                if let Some(operator) = self.rest.strip_prefix('.').and_then(spelling).filter(takes_dot) {
                    self.take(1 + operator.len());
                    return Ok(Token::Dotted(operator));
                }
                let operator =
                    spelling(self.rest).ok_or_else(|| at.unsupported(format_args!("the character {first:?}")))?;
                self.take(operator.len());
                Ok(Token::Operator(operator))
            }
        }
    }

    pub fn word(&mut self) -> &'a str {
        let continues = |(index, c): &(usize, char)| {
            let is_bang = *c == '!' && !self.rest[*index..].starts_with("!=");
            starts_word(*c) || c.is_numeric() || is_bang || matches!(c, '\u{300}'..='\u{36f}' | '′')
        };
        self.take(self.rest.char_indices().find(|entry| !continues(entry)).map_or(self.rest.len(), |entry| entry.0))
    }

    fn digits(&mut self, radix: u32) -> String {
        let digits = self.rest.split(|c: char| !c.is_digit(radix) && c != '_').next().unwrap_or_default();
        self.take(digits.trim_end_matches('_').len()).replace('_', "")
    }

    fn number(&mut self) -> Result<Literal> {
        let at = self.here();
        let too_wide = || at.unsupported("integers of more than 64 bits");
        for (prefix, radix) in [("0x", 16u32), ("0o", 8), ("0b", 2)] {
            if self.eat(prefix) {
                let digits = self.digits(radix);
                if digits.is_empty() {
                    return Err(at.error("this number has no digits"));
                }
                let value = u64::from_str_radix(&digits, radix).map_err(|_| too_wide())?;
                let by_length = (digits.len() as u32 - 1) * radix.ilog2() + 1;
                let bits = by_length.max(64 - value.leading_zeros()).max(8).next_power_of_two();
                return if bits > 64 { Err(too_wide()) } else { Ok(Literal::Unsigned(bits as u8, value)) };
            }
        }
        let mut text = self.digits(10);
        if !self.rest.starts_with("..") && self.eat(".") {
            text = format!("{text}.{}", self.digits(10));
        }
        let has_exponent = |marks: &[char]| {
            let after = self.rest.strip_prefix(marks).map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
            after.is_some_and(|digits| digits.starts_with(|c: char| c.is_ascii_digit()))
        };
        if has_exponent(&['f']) {
            return Err(at.unsupported("`Float32`"));
        } else if has_exponent(&['e', 'E']) {
            text += self.take(2);
            text += &self.digits(10);
        }
        match text.contains(['.', 'e', 'E']) {
            true => text
                .parse()
                .ok()
                .filter(|value: &f64| value.is_finite())
                .map(Literal::Float)
                .ok_or_else(|| at.error("this number is too large")),
            false => text.parse().map(Literal::Int).map_err(|_| too_wide()),
        }
    }
}

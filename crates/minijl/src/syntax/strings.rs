//! String and character literals.

use super::Literal;
use super::lexer::{Lexeme, Lexer, Token, starts_word};
use crate::diagnostic::Result;

const MAX_NESTED_STRINGS: u32 = 50;

/// A string as it is written. Only what is written as a line's start is indentation.
enum Piece {
    Text(String),
    Indentation(String),
    Code(Vec<Lexeme>),
}

impl Lexer<'_> {
    pub(super) fn character(&mut self) -> Result<Token> {
        let at = self.here();
        self.take(1);
        match self.escaped_char()? {
            Some(c) if self.eat("'") => Ok(Token::Literal(Literal::Char(c))),
            _ => Err(at.error("a character literal holds exactly one character")),
        }
    }

    fn plain_char(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|c| _ = self.take(c.len_utf8()))
    }

    fn escaped_char(&mut self) -> Result<Option<char>> {
        let at = self.here();
        if !self.eat("\\") {
            return Ok(self.plain_char());
        }
        let (radix, most, limit) = match () {
            _ if self.eat("x") => (16, 2, 0x7f),
            _ if self.eat("u") => (16, 4, u32::MAX),
            _ if self.eat("U") => (16, 8, u32::MAX),
            _ if self.rest.starts_with(|c: char| c.is_digit(8)) => (8, 3, 0x7f),
            _ => {
                let index = self.plain_char().and_then(|c| "ntrabfve\\\"'$`".find(c));
                let index = index.ok_or_else(|| at.error("invalid escape sequence"))?;
                return Ok(Some(b"\n\t\r\x07\x08\x0c\x0b\x1b\\\"'$`"[index].into()));
            }
        };
        let digits = self.take(self.rest.chars().take(most).take_while(|c| c.is_digit(radix)).count());
        let code = u32::from_str_radix(digits, radix).map_err(|_| at.error("invalid escape sequence"))?;
        char::from_u32(code).filter(|_| code <= limit).map(Some).ok_or_else(|| at.unsupported("text that is not UTF-8"))
    }

    fn eat_newline(&mut self) -> bool {
        self.eat("\r\n") || self.eat("\n") || self.eat("\r")
    }

    pub(super) fn string(&mut self) -> Result<Token> {
        let at = self.here();
        let quotes = if self.rest.starts_with("\"\"\"") { self.take(3) } else { self.take(1) };
        let (is_triple, is_blank) = (quotes.len() == 3, |c| c == ' ' || c == '\t');
        let (mut pieces, mut common) = (Vec::new(), usize::MAX);
        while !self.eat(quotes) {
            let is_first = self.here().offset == at.offset + 3;
            if self.eat_newline() {
                pieces.extend((!is_triple || !is_first).then(|| Piece::Text("\n".into())));
                let indentation = self.take_while(is_blank);
                if !self.rest.starts_with(['\n', '\r']) {
                    common = common.min(indentation.len());
                }
                pieces.push(Piece::Indentation(indentation.into()));
            } else if self.eat("\\\r\n") || self.eat("\\\n") {
                self.take_while(is_blank);
            } else if self.eat("$") {
                pieces.push(Piece::Code(self.interpolated()?));
            } else {
                let c = self.escaped_char()?.ok_or_else(|| at.error("this string never ends"))?;
                match pieces.last_mut() {
                    Some(Piece::Text(text)) => text.push(c),
                    _ => pieces.push(Piece::Text(c.into())),
                }
            }
        }
        let (mut parts, mut text) = (Vec::new(), String::new());
        let literal = |text: &str| Token::Literal(Literal::String(text.into()));
        let alone = |token| [token, Token::End].map(|token| Lexeme { token, at, follows_space: false }).to_vec();
        for piece in pieces {
            match piece {
                Piece::Text(more) => text += &more,
                Piece::Indentation(more) => text += more.get(if is_triple { common } else { 0 }..).unwrap_or_default(),
                Piece::Code(code) => {
                    parts.extend((!text.is_empty()).then(|| alone(literal(&std::mem::take(&mut text)))));
                    parts.push(code);
                }
            }
        }
        if parts.is_empty() {
            return Ok(literal(&text));
        }
        parts.extend((!text.is_empty()).then(|| alone(literal(&text))));
        Ok(Token::Interpolation(parts))
    }

    fn interpolated(&mut self) -> Result<Vec<Lexeme>> {
        let at = self.here();
        if self.rest.starts_with(starts_word) {
            let tokens = [Token::Word(self.word().into()), Token::End];
            return Ok(tokens.map(|token| Lexeme { token, at, follows_space: false }).to_vec());
        } else if !self.rest.starts_with('(') {
            return Err(at.error("expected a name or `(` after `$`; write `\\$` for a dollar sign"));
        } else if self.depth == MAX_NESTED_STRINGS {
            return Err(at.error(format!("strings nest at most {MAX_NESTED_STRINGS} deep")));
        }
        self.depth += 1;
        let code = self.until_closed(true);
        self.depth -= 1;
        code
    }
}

//! Splits text into tokens, one at a time.

use crate::spelling::is_name_byte;
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    /// A name and a colon. The text of this and of the kinds with a sigil is the name alone, with any quotes.
    Label,
    Local,
    Global,
    Comdat,
    /// `!name` or `!12`
    Metadata,
    /// `#12` or `#dbg_value`
    Hash,
    Int,
    Float,
    /// With its quotes.
    String,
    Mark(u8),
    End,
    Invalid,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
    /// The text's value, if it is all digits and not too many.
    pub number: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name<'a> {
    Number(u64),
    Text(Cow<'a, [u8]>),
}

impl<'a> Token<'a> {
    #[inline]
    pub fn name(&self) -> Name<'a> {
        self.number.map_or_else(|| Name::Text(self.bytes()), Name::Number)
    }

    /// The text without quotes and escapes.
    pub fn bytes(&self) -> Cow<'a, [u8]> {
        let text = self.text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(self.text);
        if !text.contains('\\') {
            return text.as_bytes().into();
        }
        let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text.as_bytes());
        let digit = |byte: &u8| char::from(*byte).to_digit(16);
        loop {
            let (byte, used) = match rest {
                [] => return bytes.into(),
                [b'\\', b'\\', ..] => (b'\\', 2),
                [b'\\', high, low, ..] => {
                    digit(high).zip(digit(low)).map_or((b'\\', 1), |(h, l)| ((h * 16 + l) as u8, 3))
                }
                [byte, ..] => (*byte, 1),
            };
            bytes.push(byte);
            rest = &rest[used..];
        }
    }
}

/// The number of at most nine digits that `text` starts with, and the rest, which must not go on with a name.
#[inline]
pub(super) fn split_number(text: &[u8]) -> Option<(u32, &[u8])> {
    let mut value = 0;
    for (length, &byte) in text.first_chunk::<10>()?.iter().enumerate() {
        if !byte.is_ascii_digit() {
            return (length > 0 && !IS_NAME_BYTE[usize::from(byte)]).then(|| (value, &text[length..]));
        }
        value = u32::wrapping_mul(value, 10).wrapping_add(u32::from(byte - b'0'));
    }
    None
}

/// Where the line that goes through `from` ends.
#[inline]
pub(super) fn line_end(source: &str, from: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &source.as_bytes()[from..]).map_or(source.len(), |length| from + length)
}

static IS_NAME_BYTE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = is_name_byte(byte as u8);
        byte += 1;
    }
    table
};

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    /// The source up to the end of what is being read.
    pub source: &'a str,
    /// Just past `token`.
    pub position: usize,
    pub token: Token<'a>,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str, position: usize) -> Self {
        let mut lexer = Self { source, position, token: Token { kind: Kind::End, text: "", start: 0, number: None } };
        lexer.advance();
        lexer
    }

    #[inline]
    fn byte(&self, at: usize) -> u8 {
        self.source.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline]
    fn name_end(&self, mut at: usize) -> usize {
        // One bounds check serves a whole chunk.
        while let Some(chunk) = self.source.as_bytes().get(at..).and_then(<[u8]>::first_chunk::<16>) {
            match chunk.iter().position(|&byte| !IS_NAME_BYTE[usize::from(byte)]) {
                Some(length) => return at + length,
                None => at += chunk.len(),
            }
        }
        while IS_NAME_BYTE[usize::from(self.byte(at))] {
            at += 1;
        }
        at
    }

    /// The end of the name at `from`, and its value if it is a number.
    #[inline(always)]
    fn name_or_number(&self, from: usize) -> (usize, Option<u64>) {
        let (mut at, mut value) = (from, 0u64);
        while let digit @ b'0'..=b'9' = self.byte(at) {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            at += 1;
        }
        let end = if IS_NAME_BYTE[usize::from(self.byte(at))] { self.name_end(at) } else { at };
        (end, (end == at && (1..=19).contains(&(at - from))).then_some(value))
    }

    fn string_end(&self, quote: usize) -> Option<usize> {
        self.source[quote + 1..].find('"').map(|length| quote + length + 2)
    }

    /// The name whose `%` is at `start`, and its end.
    #[inline(always)]
    pub fn local_at(&self, start: usize) -> Option<(Token<'a>, usize)> {
        let (mut end, number) = self.name_or_number(start + 1);
        if end == start + 1 {
            end = (self.byte(end) == b'"').then(|| self.string_end(end))??;
        }
        Some((Token { kind: Kind::Local, text: &self.source[start + 1..end], start, number }, end))
    }

    /// A lexer for what follows the line that ends at `end`.
    #[inline]
    pub fn at_next_line(&self, end: usize) -> Self {
        if self.source.as_bytes()[end..].starts_with(b"\n  %")
            && let Some((token, position)) = self.local_at(end + 3)
        {
            return Self { source: self.source, position, token };
        }
        Self::new(self.source, end)
    }

    /// The text from the current token on. Reading the commonest phrases straight from it saves splitting them.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.source.as_bytes()[self.token.start..]
    }

    /// Goes on at `rest`, which is the end of what `rest` gave.
    #[inline]
    pub fn resume(&mut self, rest: &[u8]) {
        self.position = self.source.len() - rest.len();
        self.advance();
    }

    #[inline]
    pub fn advance(&mut self) {
        let start = self.position + usize::from(self.byte(self.position) == b' ');
        match self.byte(start) {
            mark @ (b',' | b'=' | b'(' | b')') => {
                self.token = Token { kind: Kind::Mark(mark), text: "", start, number: None };
                self.position = start + 1;
            }
            _ => self.read_token(start),
        }
    }

    fn read_token(&mut self, mut start: usize) {
        let first = loop {
            match self.byte(start) {
                b' ' | b'\n' | b'\t' | b'\r' => start += 1,
                b';' => start = line_end(self.source, start),
                byte => break byte,
            }
        };
        let (mut from, mut number) = (start, None);
        let (mut kind, mut end) = match first {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' => (Kind::Word, self.name_end(start + 1)),
            b',' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'*' | b'|' => {
                self.token = Token { kind: Kind::Mark(first), text: "", start, number };
                self.position = start + 1;
                return;
            }
            b'%' | b'@' | b'$' | b'!' | b'#' => {
                from += 1;
                let mut end;
                (end, number) = self.name_or_number(from);
                if end == from && self.byte(from) == b'"' && first != b'!' {
                    end = self.string_end(from).unwrap_or(from);
                }
                let kind = match first {
                    _ if end == from => Kind::Mark(first),
                    b'%' => Kind::Local,
                    b'@' => Kind::Global,
                    b'$' => Kind::Comdat,
                    b'!' => Kind::Metadata,
                    _ => Kind::Hash,
                };
                (kind, end)
            }
            b'0'..=b'9' | b'-' | b'+' => {
                let end;
                (end, number) = self.name_or_number(start);
                if number.is_some() { (Kind::Int, end) } else { self.other_number(start) }
            }
            b'"' => self.string_end(start).map_or((Kind::Invalid, start + 1), |end| (Kind::String, end)),
            _ if start >= self.source.len() => (Kind::End, start),
            _ => (Kind::Invalid, self.source.ceil_char_boundary(start + 1)),
        };
        let text = &self.source[from..end];
        if self.byte(end) == b':' && matches!(kind, Kind::Word | Kind::Int | Kind::Float | Kind::String) {
            (kind, end) = (Kind::Label, end + 1);
        }
        self.token = Token { kind, text, start, number };
        self.position = end;
    }

    /// A negative or long integer, or anything else that starts like a number. The parser checks floats.
    fn other_number(&self, start: usize) -> (Kind, usize) {
        let mut end = self.name_end(start + 1);
        if self.byte(end) == b'+' && matches!(self.byte(end - 1), b'e' | b'E') {
            end = self.name_end(end + 1);
        }
        let text = &self.source[start..end];
        let digits = text.strip_prefix('-').unwrap_or(text);
        let is_int = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        (if is_int { Kind::Int } else { Kind::Float }, end)
    }

    pub fn peek(&self) -> Token<'a> {
        Lexer::new(self.source, self.position).token
    }
}

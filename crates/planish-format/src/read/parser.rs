//! The parser's state, and the small steps that all its parts take.

use super::lexer::{Kind, Lexer, Name, Token};
use super::outline::Span;
use super::repeats::Shapes;
use crate::MAX_NESTING;
use planish_ir::{
    Align, AttrList, AttrListId, AttrSet, AttrSetId, ComdatKind, Context, Error, GlobalId, MdId, Result, Type, Word,
};
use rustc_hash::FxHashMap;
use std::sync::OnceLock;

/// The module's names.
#[derive(Default)]
pub(super) struct Symbols<'a> {
    pub source: &'a str,
    /// Read when first needed, since they may be defined in any order.
    pub types: FxHashMap<Name<'a>, (Span, OnceLock<Type>)>,
    pub comdats: FxHashMap<Box<[u8]>, ComdatKind>,
    pub attribute_groups: FxHashMap<u64, (AttrSet, AttrSetId)>,
    pub globals: FxHashMap<Name<'a>, GlobalId>,
    /// The nodes that are numbered from zero without a gap, as LLVM numbers them.
    pub dense_metadata: Vec<MdId>,
    pub sparse_metadata: FxHashMap<u64, MdId>,
    /// For each function, the labels that a `blockaddress` names. The `n`th becomes block `n`.
    pub taken_labels: FxHashMap<GlobalId, Vec<Token<'a>>>,
    pub taken_blocks: FxHashMap<(GlobalId, Name<'a>), usize>,
}

impl Symbols<'_> {
    #[inline]
    pub fn numbered_node(&self, number: impl Into<u64>) -> Option<MdId> {
        let number = number.into();
        self.dense_metadata.get(number as usize).or_else(|| self.sparse_metadata.get(&number)).copied()
    }
}

/// Spares the context's locks, and lasts across definitions.
#[derive(Default)]
pub(super) struct Memo<'a> {
    pub words: FxHashMap<&'a str, Word>,
    pub attr_sets: FxHashMap<&'a str, AttrSetId>,
    pub shapes: Shapes,
    pub attr_lists: FxHashMap<AttrList, AttrListId>,
    /// The newest version of LLVM whose spelling was seen.
    pub dialect: u8,
}

pub(super) struct Parser<'a, 'c> {
    pub lexer: Lexer<'a>,
    pub cx: &'c Context,
    pub symbols: &'c Symbols<'a>,
    pub memo: &'c mut Memo<'a>,
    pub depth: u32,
}

impl<'a, 'c> Parser<'a, 'c> {
    pub fn new(cx: &'c Context, symbols: &'c Symbols<'a>, memo: &'c mut Memo<'a>, span: &Span) -> Self {
        Self { lexer: Lexer::new(&symbols.source[..span.end], span.start), cx, symbols, memo, depth: 0 }
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        self.lexer.token.kind
    }

    #[inline]
    pub fn start(&self) -> usize {
        self.lexer.token.start
    }

    /// The current token if it is a word, else the empty string.
    #[inline]
    pub fn word(&self) -> &'a str {
        if self.kind() == Kind::Word { self.lexer.token.text } else { "" }
    }

    #[inline]
    pub fn next(&mut self) -> Token<'a> {
        let token = self.lexer.token;
        self.lexer.advance();
        token
    }

    #[inline]
    pub fn at(&self, mark: u8) -> bool {
        self.kind() == Kind::Mark(mark)
    }

    #[inline]
    pub fn eat(&mut self, mark: u8) -> bool {
        self.at(mark) && (self.lexer.advance(), true).1
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.word() == word && (self.lexer.advance(), true).1
    }

    /// Takes the current word if `recognize` knows it.
    #[inline]
    pub fn eat_with<T>(&mut self, recognize: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let found = (self.kind() == Kind::Word).then(|| recognize(self.lexer.token.text))??;
        self.lexer.advance();
        Some(found)
    }

    #[inline]
    pub fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(format_args!("`{}`", char::from(mark)))) }
    }

    #[inline]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(format_args!("`{word}`"))) }
    }

    #[inline]
    pub fn expect_kind(&mut self, kind: Kind, what: &str) -> Result<Token<'a>> {
        if self.kind() == kind { Ok(self.next()) } else { Err(self.expected(what)) }
    }

    pub fn expect_with<T>(&mut self, what: &str, recognize: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.eat_with(recognize).ok_or_else(|| self.expected(what))
    }

    pub fn expect_end(&mut self) -> Result<()> {
        self.expect_kind(Kind::End, "the end of the definition").map(drop)
    }

    #[cold]
    pub fn expected(&self, what: impl std::fmt::Display) -> Error {
        if self.kind() == Kind::End {
            let last = self.lexer.source.trim_end();
            return Error::new(format!("expected {what} after this"))
                .at(last.floor_char_boundary(last.len().max(1) - 1));
        }
        self.error(format!("expected {what}, found `{:.40}`", &self.lexer.source[self.start()..self.lexer.position]))
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.start())
    }

    #[inline]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let token = self.lexer.token;
        let value = token.number.or_else(|| token.text.parse().ok()).filter(|_| token.kind == Kind::Int);
        let value = value.and_then(|value| value.try_into().ok()).ok_or_else(|| self.expected("a number in range"))?;
        self.lexer.advance();
        Ok(value)
    }

    #[inline]
    pub fn alignment(&mut self) -> Result<Align> {
        let (start, bytes) = (self.start(), self.number::<u64>()?);
        if bytes.is_power_of_two() && bytes <= Align::MAX.bytes() {
            return Ok(Align::of(bytes));
        }
        Err(Error::new("an alignment must be a power of two, at most 2^32").at(start))
    }

    pub fn string(&mut self) -> Result<Box<[u8]>> {
        Ok(self.expect_kind(Kind::String, "a string")?.bytes().into())
    }

    pub fn text(&mut self) -> Result<String> {
        let start = self.start();
        String::from_utf8(self.string()?.into()).map_err(|_| Error::new("this string must be UTF-8").at(start))
    }

    #[inline]
    pub fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(b'(')?;
        let value = inside(self)?;
        self.expect(b')').map(|()| value)
    }

    /// Reads items that commas separate, and then the mark that closes them.
    #[inline]
    pub fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut more = !self.at(close);
        while more {
            item(self)?;
            more = self.eat(b',');
        }
        self.expect(close)
    }

    /// Every recursion of the parser passes through here.
    #[inline]
    pub fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            return Err(self.error(format!("this nests more than {MAX_NESTING} deep, or holds itself")));
        }
        self.depth += 1;
        let result = inside(self);
        self.depth -= 1;
        result
    }

    #[inline]
    pub fn intern_word(&mut self, text: &'a str) -> Word {
        *self.memo.words.entry(text).or_insert_with(|| self.cx.word(text))
    }

    #[inline]
    pub fn saw_dialect(&mut self, version: u8) {
        self.memo.dialect = self.memo.dialect.max(version);
    }
}

#[cold]
pub(super) fn undefined(what: &str, token: Token) -> Error {
    Error::new(format!("undefined {what} `{:.80}`", token.text)).at(token.start)
}

#[cold]
pub(super) fn redefined(token: Token) -> Error {
    Error::new(format!("`{:.80}` is defined twice", token.text)).at(token.start)
}

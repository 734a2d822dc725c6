//! Finds where each top-level definition lies, without reading it, so that they can be read in any order.

use super::lexer::{Kind, Lexer, Name, Token, line_end};
use planish_ir::{Error, Result};
use std::ops::Range;

pub(super) type Span = Range<usize>;

#[derive(Default)]
pub(super) struct Outline<'a> {
    /// `target`, `source_filename` and `module asm`.
    pub settings: Vec<Span>,
    pub types: Vec<(Token<'a>, Span)>,
    pub comdats: Vec<Span>,
    pub attribute_groups: Vec<Span>,
    pub globals: Vec<Span>,
    pub metadata: Vec<(u64, Span)>,
    pub named_metadata: Vec<Span>,
    /// The function and the label of each `blockaddress`.
    pub block_addresses: Vec<(Name<'a>, Token<'a>)>,
}

impl<'a> Outline<'a> {
    pub fn of(source: &'a str, start: usize) -> Result<Self> {
        let mut outline = Self::default();
        let mut lexer = Lexer::new(source, start);
        while lexer.token.kind != Kind::End {
            let first = lexer.token;
            if !starts_definition(&lexer) {
                return Err(Error::new("expected a top-level definition of LLVM IR").at(first.start));
            }
            if first.kind == Kind::Word && first.text == "define" {
                skip_function(&mut lexer)?;
            } else {
                skip_lines(&mut lexer);
            }
            let span = first.start..lexer.token.start;
            match (first.kind, first.text, first.number) {
                (Kind::Metadata, _, Some(number)) => outline.metadata.push((number, span)),
                (Kind::Metadata, ..) => outline.named_metadata.push(span),
                (Kind::Local, ..) => outline.types.push((first, span)),
                (Kind::Comdat, ..) => outline.comdats.push(span),
                (Kind::Global, ..) | (_, "define" | "declare", _) => outline.globals.push(span),
                (_, "attributes", _) => outline.attribute_groups.push(span),
                _ => outline.settings.push(span),
            }
        }
        if memchr::memmem::find(source.as_bytes(), b"blockaddress").is_some() {
            outline.find_block_addresses(Lexer::new(source, start));
        }
        Ok(outline)
    }

    fn find_block_addresses(&mut self, mut lexer: Lexer<'a>) {
        while lexer.token.kind != Kind::End {
            let found = lexer.token.kind == Kind::Word && lexer.token.text == "blockaddress";
            lexer.advance();
            if found {
                let [_, function, _, label] = [(); 4].map(|()| (lexer.token, lexer.advance()).0);
                self.block_addresses.push((function.name(), label));
            }
        }
    }
}

fn starts_definition(lexer: &Lexer) -> bool {
    match lexer.token.kind {
        Kind::Word => {
            matches!(lexer.token.text, "define" | "declare" | "attributes" | "target" | "source_filename" | "module")
        }
        Kind::Local | Kind::Global | Kind::Comdat | Kind::Metadata => {
            lexer.source[lexer.position..].starts_with(" =") || lexer.peek().kind == Kind::Mark(b'=')
        }
        _ => false,
    }
}

/// Goes to the next line that starts a definition.
fn skip_lines(lexer: &mut Lexer) {
    loop {
        lexer.position = line_end(lexer.source, lexer.position);
        lexer.advance();
        if lexer.token.kind == Kind::End || starts_definition(lexer) {
            return;
        }
    }
}

fn skip_function(lexer: &mut Lexer) -> Result<()> {
    let (start, mut named, mut parentheses) = (lexer.token.start, false, 0i64);
    while !(named && parentheses == 0 && lexer.token.kind == Kind::Mark(b'{')) {
        match lexer.token.kind {
            Kind::Global => named = true,
            Kind::Mark(b'(') => parentheses += 1,
            Kind::Mark(b')') => parentheses -= 1,
            Kind::End => return Err(Error::new("the function has no body").at(start)),
            _ => {}
        }
        lexer.advance();
    }
    let end = closing_brace(lexer.source, lexer.position);
    lexer.position = end.ok_or_else(|| Error::new("the function's body never ends").at(start))?;
    lexer.advance();
    Ok(())
}

/// The position past the brace that closes the one before `at`.
fn closing_brace(source: &str, mut at: usize) -> Option<usize> {
    let (bytes, mut depth) = (source.as_bytes(), 1u64);
    while depth > 0 {
        let next = at + memchr::memchr3(b'{', b'}', b'"', &bytes[at..])?;
        // Only a comment on the same line can hide it.
        let line = memchr::memrchr(b'\n', &bytes[at..next]).map_or(at, |offset| at + offset);
        at = memchr::memchr(b';', &bytes[line..next]).map_or(next, |offset| line + offset) + 1;
        match bytes[at - 1] {
            b'{' => depth += 1,
            b'}' => depth -= 1,
            b'"' => at += source[at..].find('"')? + 1,
            _ => at = line_end(source, at),
        }
    }
    Some(at)
}

//! Reads metadata.

use super::lexer::{Kind, split_number};
use super::outline::Span;
use super::parser::{Parser, Symbols, undefined};
use planish_ir::{Attachment, Error, Field, Location, MdId, Metadata, Result, Word};

impl Symbols<'_> {
    /// Reads a whole definition of a `DILocation` just as LLVM prints it. Most nodes are these.
    pub fn printed_location(&self, span: &Span) -> Option<Metadata> {
        let mut rest = &self.source.as_bytes()[span.start..];
        let mut field =
            |prefix: &[u8]| split_number(rest.strip_prefix(prefix)?).map(|(number, after)| (number, rest = after).0);
        let (_, line, column) = (field(b"!")?, field(b" = !DILocation(line: ")?, field(b", column: ").unwrap_or(0));
        let scope = self.numbered_node(field(b", scope: !")?)?;
        let inlined_at = field(b", inlinedAt: !").map_or(Some(None), |number| self.numbered_node(number).map(Some))?;
        let location = Location { line, column, scope, inlined_at, implicit: false };
        (rest.starts_with(b")\n") && self.source.len() - rest.len() + 2 == span.end)
            .then_some(Metadata::Location { distinct: false, location })
    }
}

impl Parser<'_, '_> {
    /// `!kind !node`
    #[inline]
    pub fn attachment(&mut self) -> Result<Attachment> {
        let kind = match self.lexer.token {
            token if token.kind != Kind::Metadata || token.number.is_some() => {
                return Err(self.expected("a kind of metadata"));
            }
            token => match token.text {
                "dbg" => Word::DBG,
                "tbaa" => Word::TBAA,
                "noalias" => Word::NOALIAS,
                "alias.scope" => Word::ALIAS_SCOPE,
                text => self.intern_word(text),
            },
        };
        self.next();
        Ok((kind, self.node()?))
    }

    /// A reference to a node, or a node in place.
    #[inline]
    pub fn node(&mut self) -> Result<MdId> {
        if let (Kind::Metadata, Some(number)) = (self.kind(), self.lexer.token.number) {
            let token = self.next();
            return self.symbols.numbered_node(number).ok_or_else(|| undefined("metadata", token));
        }
        let node = self.nested(|parser| parser.node_body(false))?;
        Ok(self.cx.intern_md(node))
    }

    /// A node, a string or a constant.
    pub fn metadata_operand(&mut self) -> Result<MdId> {
        if self.at(b'!') && self.lexer.peek().kind == Kind::String {
            self.next();
            return Ok(self.cx.intern_md(Metadata::String(self.string()?)));
        }
        if self.at(b'!') || self.kind() == Kind::Metadata {
            return self.node();
        }
        Ok(self.cx.md_value(self.typed_constant()?))
    }

    pub fn node_body(&mut self, distinct: bool) -> Result<Metadata> {
        if self.eat(b'!') {
            self.expect(b'{')?;
            let mut items = Vec::new();
            self.list(b'}', |parser| {
                items.push(if parser.eat_word("null") { None } else { Some(parser.metadata_operand()?) });
                Ok(())
            })?;
            return Ok(Metadata::Tuple { distinct, items: items.into() });
        }
        let name = self.lexer.token;
        if name.kind != Kind::Metadata || !(name.text.starts_with("DI") || name.text == "GenericDINode") {
            return Err(self.expected("a metadata node"));
        }
        self.next();
        self.expect(b'(')?;
        if name.text == "DILocation" {
            return Ok(Metadata::Location { distinct, location: self.location(name.start)? });
        }
        let mut fields = smallvec::SmallVec::<[_; 16]>::new();
        self.list(b')', |parser| {
            let label =
                (parser.kind() == Kind::Label).then(|| parser.next()).map(|label| parser.intern_word(label.text));
            parser.field().map(|field| fields.push((label, field)))
        })?;
        Ok(Metadata::Debug { distinct, name: self.intern_word(name.text), fields: fields.into_iter().collect() })
    }

    fn location(&mut self, start: usize) -> Result<Location> {
        let (mut line, mut column, mut scope, mut inlined_at, mut implicit) = (0, 0, None, None, false);
        self.list(b')', |parser| {
            let label = parser.expect_kind(Kind::Label, "a field")?;
            match label.text {
                "line" => line = parser.number()?,
                "column" => column = parser.number()?,
                "scope" => scope = Some(parser.node()?),
                "inlinedAt" if parser.eat_word("null") => {}
                "inlinedAt" => inlined_at = Some(parser.node()?),
                "isImplicitCode" => implicit = parser.expect_with("`true` or `false`", |word| word.parse().ok())?,
                // Hints for stepping, which line tables can do without.
                "atomGroup" | "atomRank" => drop(parser.number::<u64>()?),
                _ => return Err(undefined("field", label)),
            }
            Ok(())
        })?;
        let scope = scope.ok_or_else(|| Error::new("a location needs a scope").at(start))?;
        Ok(Location { line, column, scope, inlined_at, implicit })
    }

    fn field(&mut self) -> Result<Field> {
        let token = self.lexer.token;
        let is_spelled = |word: &str| word.starts_with(char::is_uppercase) || matches!(word, "null" | "true" | "false");
        match token.kind {
            Kind::String => Ok(Field::String(self.string()?)),
            Kind::Int if token.number.is_some() => Ok(Field::Unsigned(self.number()?)),
            Kind::Int | Kind::Word if token.kind == Kind::Int || is_spelled(token.text) => {
                let mut end = self.lexer.position;
                self.next();
                while self.eat(b'|') {
                    end = self.lexer.position;
                    if !matches!(self.next().kind, Kind::Word | Kind::Int) {
                        return Err(self.expected("a flag"));
                    }
                }
                Ok(Field::Text(self.intern_word(&self.symbols.source[token.start..end])))
            }
            _ => Ok(Field::Node(self.metadata_operand()?)),
        }
    }
}

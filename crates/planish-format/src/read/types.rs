//! Reads types. A typed pointer becomes an opaque one.

use super::lexer::{Kind, Lexer, Name, Token, split_number};
use super::parser::{Parser, undefined};
use crate::limits;
use planish_ir::{Error, MAX_ADDRESS_SPACE, MAX_INT_BITS, Result, StructType, Type, TypeKind};
use smallvec::SmallVec;

fn simple_type(word: &str) -> Option<Type> {
    Some(match word {
        "i64" => Type::I64,
        "i32" => Type::I32,
        "i8" => Type::I8,
        "i1" => Type::I1,
        "void" => Type::VOID,
        "double" => Type::DOUBLE,
        "float" => Type::FLOAT,
        "half" => Type::HALF,
        "bfloat" => Type::BFLOAT,
        "x86_fp80" => Type::X86_FP80,
        "fp128" => Type::FP128,
        "ppc_fp128" => Type::PPC_FP128,
        "label" => Type::LABEL,
        "metadata" => Type::METADATA,
        "token" => Type::TOKEN,
        _ => Type::int(word.strip_prefix('i')?.parse().ok().filter(|bits| (1..=MAX_INT_BITS).contains(bits))?),
    })
}

impl<'a> Parser<'a, '_> {
    /// Any type but `void`, `label` and function types.
    #[inline]
    pub fn value_type(&mut self) -> Result<Type> {
        let (start, ty) = (self.start(), self.any_type()?);
        match ty.kind() {
            TypeKind::Void | TypeKind::Function | TypeKind::Label => {
                Err(Error::new(format!("a value cannot have type {}", self.cx.type_name(ty))).at(start))
            }
            _ => Ok(ty),
        }
    }

    #[inline]
    pub fn any_type(&mut self) -> Result<Type> {
        // What follows these shows that no suffix does.
        let (ty, rest) = match self.lexer.rest() {
            [b'p', b't', b'r', rest @ ..] => match rest.strip_prefix(b" addrspace(").and_then(split_number) {
                Some((space @ ..=MAX_ADDRESS_SPACE, [b')', rest @ ..])) => (Type::ptr(space), rest),
                _ => (Type::PTR, rest),
            },
            [b'i', b'6', b'4', rest @ ..] => (Type::I64, rest),
            [b'i', b'3', b'2', rest @ ..] => (Type::I32, rest),
            [b'i', b'8', rest @ ..] => (Type::I8, rest),
            [b'i', b'1', rest @ ..] => (Type::I1, rest),
            _ => return self.any_type_by_tokens(),
        };
        if !matches!(rest, [b',', ..] | [b' ', b'%' | b'@' | b'0'..=b'9' | b'n' | b't' | b'}', ..]) {
            return self.any_type_by_tokens();
        }
        self.lexer.resume(rest);
        Ok(ty)
    }

    fn any_type_by_tokens(&mut self) -> Result<Type> {
        let ty = if self.eat_word("ptr") {
            Type::ptr(self.address_space()?.unwrap_or(0))
        } else if let Some(ty) = self.eat_with(simple_type) {
            ty
        } else {
            self.nested(Self::compound_type)?
        };
        if matches!(self.kind(), Kind::Mark(b'*' | b'(')) || self.word() == "addrspace" {
            self.suffixes(ty)
        } else {
            Ok(ty)
        }
    }

    #[inline]
    pub fn address_space(&mut self) -> Result<Option<u32>> {
        if self.eat_word("addrspace") { Ok(Some(self.parenthesized(Self::number::<u16>)?.into())) } else { Ok(None) }
    }

    fn suffixes(&mut self, mut ty: Type) -> Result<Type> {
        loop {
            if self.at(b'(') {
                ty = self.nested(|parser| parser.signature(ty))?;
            } else if self.at(b'*') || self.word() == "addrspace" {
                ty = Type::ptr(self.address_space()?.unwrap_or(0));
                self.expect(b'*')?;
            } else {
                return Ok(ty);
            }
        }
    }

    fn signature(&mut self, result: Type) -> Result<Type> {
        self.check_result_type(result)?;
        self.expect(b'(')?;
        let (mut params, mut variadic) = (SmallVec::<[Type; 8]>::new(), false);
        self.list(b')', |parser| {
            if variadic {
                return Err(parser.expected("`)`"));
            }
            variadic = parser.eat_word("...");
            if !variadic {
                params.push(parser.value_type()?);
            }
            Ok(())
        })?;
        Ok(self.cx.function_type(result, &params, variadic))
    }

    pub fn check_result_type(&self, result: Type) -> Result<()> {
        limits::check_result(result).map(drop).map_err(|error| error.at(self.start()))
    }

    fn compound_type(&mut self) -> Result<Type> {
        let token = self.lexer.token;
        let ty = match token.kind {
            Kind::Local => return self.named_type(),
            Kind::Mark(b'{') => self.struct_type(None)?,
            Kind::Mark(b'<') if self.lexer.peek().kind == Kind::Mark(b'{') => self.struct_type(None)?,
            Kind::Mark(open @ (b'[' | b'<')) => {
                self.next();
                if self.word() == "vscale" {
                    return Err(Error::unsupported("a scalable vector").at(token.start));
                }
                let count: u64 = self.number()?;
                self.expect_word("x")?;
                let element = self.member_type()?;
                self.expect(if open == b'[' { b']' } else { b'>' })?;
                if open == b'[' {
                    self.cx.array_type(element, count)
                } else {
                    limits::vector_type(element, count).map_err(|error| error.at(token.start))?
                }
            }
            Kind::Word if token.text.strip_prefix('i').is_some_and(|rest| rest.starts_with(char::is_numeric)) => {
                return Err(self.error(format!("an integer type has 1 to {MAX_INT_BITS} bits")));
            }
            _ => return Err(self.expected("a type")),
        };
        limits::check_type(self.cx, ty).map_err(|error| error.at(token.start))
    }

    fn member_type(&mut self) -> Result<Type> {
        let start = self.start();
        limits::check_member(self.value_type()?).map_err(|error| error.at(start))
    }

    fn struct_type(&mut self, name: Option<Box<[u8]>>) -> Result<Type> {
        let (packed, mut fields) = (self.eat(b'<'), Vec::new());
        self.expect(b'{')?;
        self.list(b'}', |parser| {
            let field = if name.is_some() { parser.skip_typed_pointer()? } else { None };
            fields.push(field.map_or_else(|| parser.member_type(), Ok)?);
            Ok(())
        })?;
        if packed {
            self.expect(b'>')?;
        }
        Ok(self.cx.struct_type_from(StructType { name, fields: fields.into(), packed, opaque: false }))
    }

    /// A named struct may point to itself, so what a field points to is not read.
    fn skip_typed_pointer(&mut self) -> Result<Option<Type>> {
        let (mut ahead, mut depth, mut last) = (self.lexer.clone(), 0u64, [self.lexer.token; 5]);
        loop {
            match ahead.token.kind {
                Kind::Mark(b'{' | b'[' | b'<' | b'(') => depth += 1,
                Kind::Mark(b',' | b'}' | b']' | b'>' | b')') if depth == 0 => break,
                Kind::Mark(b'}' | b']' | b'>' | b')') => depth -= 1,
                Kind::End => break,
                _ => {}
            }
            last.rotate_left(1);
            last[4] = ahead.token;
            ahead.advance();
        }
        if last[4].kind != Kind::Mark(b'*') {
            return Ok(None);
        }
        self.lexer = Lexer::new(ahead.source, last[if last[0].text == "addrspace" { 0 } else { 4 }].start);
        self.suffixes(Type::I8).map(Some)
    }

    fn named_type(&mut self) -> Result<Type> {
        let token = self.next();
        if self.at(b'*') || self.word() == "addrspace" {
            return Ok(Type::I8);
        }
        self.resolve_named_type(token)
    }

    pub fn resolve_named_type(&mut self, token: Token<'a>) -> Result<Type> {
        let name = token.name();
        let (span, known) = self.symbols.types.get(&name).ok_or_else(|| undefined("type", token))?;
        if let Some(&ty) = known.get() {
            return Ok(ty);
        }
        let name = Some(match name {
            Name::Number(number) => number.to_string().into_bytes().into(),
            Name::Text(text) => text.into(),
        });
        let mut parser = Parser { depth: self.depth, ..Parser::new(self.cx, self.symbols, self.memo, span) };
        parser.next();
        parser.expect(b'=')?;
        parser.expect_word("type")?;
        let ty = if parser.eat_word("opaque") {
            parser.cx.struct_type_from(StructType { name, opaque: true, ..StructType::default() })
        } else if parser.at(b'{') || parser.lexer.peek().kind == Kind::Mark(b'{') {
            parser.struct_type(name)?
        } else {
            parser.any_type()?
        };
        parser.expect_end()?;
        let ty = limits::check_type(parser.cx, ty).map_err(|error| error.at(span.start))?;
        Ok(*known.get_or_init(|| ty))
    }
}

//! What starts with a keyword.

use super::lexer::Token;
use super::parser::{Context, Parser};
use super::{Expr, Kind, Name, Try, operators};
use crate::diagnostic::{Position, Result};

const CLOSERS: [&str; 5] = ["end", "else", "elseif", "catch", "finally"];
const OPENERS: [&str; 19] = [
    "begin", "if", "while", "for", "let", "try", "function", "struct", "return", "break", "continue", "const",
    "global", "local", "using", "import", "do", "module", "macro",
];

pub(super) fn is_keyword(word: &str) -> bool {
    CLOSERS.contains(&word) || OPENERS.contains(&word)
}

impl Parser<'_> {
    pub fn file(mut self) -> Result<Vec<Expr>> {
        let statements = self.statements()?;
        if self.peek().token == Token::End { Ok(statements) } else { Err(self.expected("a statement")) }
    }

    fn is_at_closer(&mut self) -> bool {
        self.peek().token == Token::End || CLOSERS.iter().any(|closer| self.sees(closer))
    }

    fn is_at_separator(&mut self) -> bool {
        self.peek().token == Token::Newline || self.sees(";")
    }

    fn statements(&mut self) -> Result<Vec<Expr>> {
        let mut statements = Vec::new();
        while !self.is_at_closer() {
            if self.is_at_separator() {
                self.advance();
                continue;
            }
            statements.push(self.statement()?);
            if !self.is_at_separator() && !self.is_at_closer() {
                return Err(self.expected("the end of the statement"));
            }
        }
        Ok(statements)
    }

    fn body(&mut self) -> Result<Expr> {
        let at = self.peek().at;
        Ok(Kind::Block(self.statements()?).at(at))
    }

    fn close(&mut self, opener: Position) -> Result<()> {
        if self.peek().token == Token::End { Err(opener.error("this has no `end`")) } else { self.expect("end") }
    }

    pub fn body_to_end(&mut self, opener: Position) -> Result<Expr> {
        let body = self.body()?;
        self.close(opener).map(|()| body)
    }

    /// The expression that starts with `word`.
    pub fn after_word(&mut self, word: &Name, at: Position) -> Result<Expr> {
        let rest = |this: &mut Self| {
            if this.context.ignores_newlines { this.expression() } else { this.statement() }.map(Box::new)
        };
        let kind = match &**word {
            "break" => Kind::Break,
            "continue" => Kind::Continue,
            "return" if self.ends_expression() => Kind::Return(None),
            "return" => Kind::Return(Some(rest(self)?)),
            "const" => Kind::Const(rest(self)?),
            "global" => Kind::Global(rest(self)?),
            "local" => Kind::Local(rest(self)?),
            "using" | "import" => self.import()?,
            "module" | "baremodule" | "macro" | "quote" | "export" => {
                return Err(at.unsupported(format_args!("`{word}`")));
            }
            "primitive" if self.sees("type") => return Err(at.unsupported("`primitive type`")),
            "mutable" if self.eat("struct") => self.within(Context::default(), |this| this.structure(true, at))?,
            "abstract" if self.eat("type") => self.within(Context::default(), |this| {
                let header = this.expression()?;
                this.body_to_end(at).map(|_| Kind::Abstract(header.into()))
            })?,
            _ if is_keyword(word) => self.within(Context::default(), |this| this.block(word, at))?,
            _ => Kind::Name(word.clone()),
        };
        Ok(kind.at(at))
    }

    fn block(&mut self, keyword: &str, at: Position) -> Result<Kind> {
        Ok(match keyword {
            "begin" => self.body_to_end(at)?.kind,
            "if" => self.branches(at)?,
            "while" => Kind::While(self.expression()?.into(), self.body_to_end(at)?.into()),
            "for" => Kind::For(self.iterations()?, self.body_to_end(at)?.into()),
            "struct" => self.structure(false, at)?,
            "try" => self.attempt(at)?,
            "let" => {
                let mut bindings = Vec::new();
                while !self.is_at_separator() && (bindings.is_empty() || self.eat(",")) {
                    self.skip_newlines();
                    bindings.push(self.expression()?);
                }
                Kind::Let(bindings, self.body_to_end(at)?.into())
            }
            "function" => {
                let is_anonymous = self.sees("(");
                let (signature, body) = (self.binary(operators::Precedence::Unary)?, self.body_to_end(at)?.into());
                match signature.kind {
                    Kind::Tuple(params) => Kind::Lambda(params, body),
                    _ if is_anonymous && signature.as_signature().is_none() => Kind::Lambda(vec![signature], body),
                    _ => Kind::Function(signature.into(), body),
                }
            }
            _ => return Err(at.error(format!("`{keyword}` cannot stand here"))),
        })
    }

    fn branches(&mut self, at: Position) -> Result<Kind> {
        self.deepen()?;
        let (condition, then, next) = (self.expression()?, self.body()?, self.peek().at);
        let otherwise = match () {
            _ if self.eat("elseif") => Some(self.branches(at)?.at(next)),
            _ if self.eat("else") => Some(self.body_to_end(at)?),
            _ => self.close(at).map(|()| None)?,
        };
        Ok(Kind::If(condition.into(), then.into(), otherwise.map(Box::new)))
    }

    fn attempt(&mut self, at: Position) -> Result<Kind> {
        let mut parts = Try { body: self.body()?, variable: None, handler: None, otherwise: None, finally: None };
        if self.eat("catch") {
            if let Token::Word(name) = &self.peek().token
                && !is_keyword(name)
            {
                parts.variable = Some((self.advance(), name.clone()).1);
            }
            parts.handler = Some(self.body()?);
            parts.otherwise = self.eat("else").then(|| self.body()).transpose()?;
        }
        parts.finally = self.eat("finally").then(|| self.body()).transpose()?;
        if parts.handler.is_none() && parts.finally.is_none() {
            return Err(at.error("a `try` needs `catch` or `finally`"));
        }
        self.close(at).map(|()| Kind::Try(parts.into()))
    }

    fn structure(&mut self, mutable: bool, at: Position) -> Result<Kind> {
        let (header, members) = (self.expression()?.into(), self.statements()?);
        self.close(at).map(|()| Kind::Struct { mutable, header, members })
    }

    /// `import Base: a, b`, `import Base.a, Base.b` or `using Printf`.
    fn import(&mut self) -> Result<Kind> {
        let (mut names, mut is_listing) = (Vec::new(), false);
        loop {
            self.skip_newlines();
            let at = self.peek().at;
            if !is_listing {
                match &self.advance().token {
                    Token::Word(module) if ["Base", "Printf"].contains(&&**module) => is_listing = self.eat(":"),
                    Token::Word(module) => return Err(at.unsupported(format_args!("the package `{module:.40}`"))),
                    _ => return Err(at.unsupported("modules")),
                }
            }
            if is_listing || self.eat(".") || matches!(self.peek().token, Token::Dotted(_)) {
                let has_parentheses = (self.eat(":"), self.eat("(")).1;
                match &self.peek().token {
                    Token::Word(name) => names.push(name.clone()),
                    Token::Operator(name) | Token::Dotted(name) => names.push((*name).into()),
                    Token::Macro(_) => {}
                    _ => return Err(self.expected("a name")),
                }
                self.advance();
                has_parentheses.then(|| self.expect(")")).transpose()?;
            }
            if !self.eat(",") {
                return Ok(Kind::Import(names));
            }
        }
    }
}

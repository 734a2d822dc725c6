//! The parser's state, and expressions with operators.

use super::lexer::{Lexeme, Token};
use super::operators::{self, Precedence};
use super::{Call, Expr, Kind, Literal};
use crate::diagnostic::{Diagnostic, Position, Result};

/// Later stages recurse on the tree.
const MAX_DEPTH: u32 = 2000;

/// What the surroundings change about the grammar.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    pub ignores_newlines: bool,
    /// In `[a -b]` and `@m a -b` there are two expressions.
    pub spaces_separate: bool,
    /// Between `?` and `:`.
    pub awaits_colon: bool,
    /// `begin` and `end` are values.
    pub in_index: bool,
}

pub(super) struct Parser<'a> {
    lexemes: &'a [Lexeme],
    next: usize,
    pub context: Context,
    pub depth: u32,
}

pub(super) fn operation(operator: &str, dotted: bool, args: Vec<Expr>, at: Position) -> Expr {
    let call = Box::new(Call { callee: Expr::name(operator, at), args, keywords: Vec::new() });
    if dotted { Kind::Broadcast(call) } else { Kind::Call(call) }.at(at)
}

impl<'a> Parser<'a> {
    pub fn new(lexemes: &'a [Lexeme], depth: u32) -> Self {
        Self { lexemes, next: 0, context: Context::default(), depth }
    }

    pub fn peek(&mut self) -> &'a Lexeme {
        if self.context.ignores_newlines {
            self.skip_newlines();
        }
        &self.lexemes[self.next]
    }

    pub fn peek_second(&mut self) -> &'a Lexeme {
        let first = self.peek();
        self.lexemes.get(self.next + 1).unwrap_or(first)
    }

    pub fn advance(&mut self) -> &'a Lexeme {
        let lexeme = self.peek();
        self.next += usize::from(lexeme.token != Token::End);
        lexeme
    }

    pub fn skip_newlines(&mut self) {
        while self.lexemes[self.next].token == Token::Newline {
            self.next += 1;
        }
    }

    /// Whether the next token is this operator or word.
    pub fn sees(&mut self, text: &str) -> bool {
        match &self.peek().token {
            Token::Operator(operator) => *operator == text,
            Token::Word(word) => **word == *text,
            _ => false,
        }
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.sees(text).then(|| self.advance()).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expected(&mut self, what: &str) -> Diagnostic {
        let Lexeme { token, at, .. } = self.peek();
        let found = match token {
            Token::Word(word) => format!("`{word:.40}`"),
            Token::Macro(name) => format!("`@{name:.40}`"),
            Token::Operator(operator) | Token::Dotted(operator) => format!("`{operator}`"),
            Token::Literal(_) | Token::Interpolation(_) => "a literal".into(),
            Token::Newline => "the end of the line".into(),
            Token::End => "the end of the text".into(),
        };
        at.error(format!("expected {what}, and found {found}"))
    }

    pub fn within<T>(&mut self, context: Context, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (outer, depth) = (std::mem::replace(&mut self.context, context), self.depth);
        self.deepen()?;
        let result = parse(self);
        (self.context, self.depth) = (outer, depth);
        result
    }

    pub fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        match self.depth > MAX_DEPTH {
            true => Err(self.peek().at.error("this expression nests too deep")),
            false => Ok(()),
        }
    }

    /// Parses the right side of an operator, which may be on the next line.
    fn operand(&mut self, parse: impl FnOnce(&mut Self) -> Result<Expr>) -> Result<Expr> {
        self.skip_newlines();
        self.within(self.context, parse)
    }

    /// An expression in which commas make a tuple.
    pub fn statement(&mut self) -> Result<Expr> {
        let mut target = self.pair()?;
        if self.sees(",") {
            let (at, mut items) = (target.at, vec![target]);
            while self.eat(",") && !self.sees("=") {
                items.push(self.operand(Self::pair)?);
            }
            target = Kind::Tuple(items).at(at);
        }
        self.assignment_to(target, Self::statement)
    }

    pub fn expression(&mut self) -> Result<Expr> {
        let target = self.pair()?;
        self.assignment_to(target, Self::expression)
    }

    fn assignment_to(&mut self, target: Expr, parse: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let Some((operator, dotted)) = self.peek_operator() else { return Ok(target) };
        let (applied, at) = (operators::updated_by(operator), target.at);
        if operator != "=" && applied.is_none() {
            return Ok(target);
        }
        self.advance();
        let value = self.operand(parse)?;
        Ok(match (applied, dotted) {
            (_, true) => broadcast_assignment(target, applied, value),
            (Some(applied), _) => Kind::Update(applied.into(), target.into(), value.into()).at(at),
            _ if target.as_signature().is_some() => Kind::Function(target.into(), value.into()).at(at),
            _ => Kind::Assign(target.into(), value.into()).at(at),
        })
    }

    /// The next operator, and whether it has a dot.
    pub fn peek_operator(&mut self) -> Option<(&'static str, bool)> {
        match &self.peek().token {
            Token::Operator(operator) => Some((operator, false)),
            Token::Dotted(operator) => Some((operator, true)),
            Token::Word(word) => ["in", "isa"].into_iter().find(|known| **word == **known).map(|known| (known, false)),
            _ => None,
        }
    }

    pub fn pair(&mut self) -> Result<Expr> {
        let (first, at) = (self.conditional()?, self.peek().at);
        if self.eat("...") {
            return Ok(Kind::Splat(first.into()).at(at));
        }
        Ok(if self.eat("=>") { operation("=>", false, vec![first, self.operand(Self::pair)?], at) } else { first })
    }

    fn conditional(&mut self) -> Result<Expr> {
        let (condition, at) = (self.binary(Precedence::Or)?, self.peek().at);
        if !self.eat("?") {
            return Ok(condition);
        }
        let then =
            self.within(Context { awaits_colon: true, ..self.context }, |this| this.operand(Self::expression))?;
        self.expect(":")?;
        let otherwise = self.operand(Self::expression)?;
        Ok(Kind::If(condition.into(), then.into(), Some(otherwise.into())).at(at))
    }

    /// Takes the next operator if it is an infix one of this level.
    fn infix(&mut self, level: Precedence) -> Option<(&'static str, bool, Position)> {
        let (operator, dotted) = self.peek_operator().filter(|next| operators::precedence(next.0) == Some(level))?;
        let (lexeme, is_attached) = (self.peek(), !self.peek_second().follows_space);
        let starts_next = self.context.spaces_separate && is_attached && ["+", "-", ":"].contains(&operator);
        let is_elsewhere = lexeme.follows_space && (starts_next || (self.context.awaits_colon && operator == ":"));
        (!is_elsewhere).then(|| (operator, dotted, self.advance().at))
    }

    pub fn binary(&mut self, level: Precedence) -> Result<Expr> {
        if level == Precedence::Unary {
            return self.unary();
        }
        let (mut left, depth) = (self.binary(level.tighter())?, self.depth);
        while let Some((operator, dotted, at)) = self.infix(level) {
            self.deepen()?;
            let next = if level <= Precedence::And { level } else { level.tighter() };
            let right = self.operand(|this| this.binary(next))?;
            left = match level {
                Precedence::Or | Precedence::And if dotted => return Err(at.unsupported(format_args!("`.{operator}`"))),
                Precedence::Or => Kind::Or(left.into(), right.into()).at(at),
                Precedence::And => Kind::And(left.into(), right.into()).at(at),
                Precedence::Comparison if !dotted => self.chain(left, (Expr::name(operator, at), right))?,
                Precedence::Range if self.infix(level).is_some() => {
                    operation(":", false, vec![left, right, self.binary(next)?], at)
                }
                _ => operation(operator, dotted, vec![left, right], at),
            };
        }
        self.depth = depth;
        Ok(left)
    }

    fn chain(&mut self, first: Expr, link: (Expr, Expr)) -> Result<Expr> {
        let (at, mut links) = (link.0.at, vec![link]);
        while let Some((operator, dotted, at)) = self.infix(Precedence::Comparison) {
            if dotted {
                return Err(at.unsupported("a chain of comparisons with a dot"));
            }
            links.push((Expr::name(operator, at), self.operand(|this| this.binary(Precedence::Pipe))?));
        }
        Ok(match <[_; 1]>::try_from(links) {
            Ok([(operator, second)]) => Expr::call(operator, vec![first, second]),
            Err(links) => Kind::Chain(first.into(), links).at(at),
        })
    }

    fn unary(&mut self) -> Result<Expr> {
        let (at, second) = (self.peek().at, self.peek_second());
        let is_a_value = matches!(second.token, Token::Operator("," | ")" | "]" | ";") | Token::Newline | Token::End);
        match self.peek_operator() {
            Some((operator, dotted)) if operators::is_prefix(operator) && !is_a_value && !self.calls_operator() => {
                self.advance();
                let operand = self.operand(Self::unary)?;
                Ok(match (operator, &operand.kind) {
                    ("-", Kind::Literal(Literal::Int(value))) => Kind::Literal(Literal::Int(-value)).at(at),
                    ("-", Kind::Literal(Literal::Float(value))) => Kind::Literal(Literal::Float(-value)).at(at),
                    _ => operation(operator, dotted, vec![operand], at),
                })
            }
            Some(("<:", _)) if !self.calls_operator() => {
                Ok((self.advance(), Kind::Below(self.operand(Self::unary)?.into())).1.at(at))
            }
            _ => self.juxtaposition(),
        }
    }

    /// Whether the operator is followed by a list of arguments, as in `-(a, b)` or `-(a::T) = ...`.
    fn calls_operator(&mut self) -> bool {
        let (second, mut open) = (self.peek_second(), 0);
        if second.token != Token::Operator("(") || second.follows_space {
            return false;
        }
        for (index, lexeme) in self.lexemes.iter().enumerate().skip(self.next + 1) {
            match lexeme.token {
                Token::Operator("(" | "[" | "{") => open += 1,
                Token::Operator(")") if open == 1 => {
                    return matches!(&self.lexemes[index + 1].token, Token::Word(word) if &**word == "where");
                }
                Token::Operator(")" | "]" | "}") => open -= 1,
                Token::Operator("," | "...") if open == 1 => return true,
                _ => {}
            }
        }
        false
    }

    /// `2x` and `(a + b)c` are products.
    fn juxtaposition(&mut self) -> Result<Expr> {
        let (left, next) = (self.power()?, self.peek());
        let multiplies = match (&self.lexemes[self.next - 1].token, &next.token) {
            (_, Token::Word(word)) if super::blocks::is_keyword(word) => false,
            (Token::Literal(Literal::Int(_) | Literal::Float(_)), Token::Word(_) | Token::Operator("(" | "√")) => {
                true
            }
            (Token::Operator(")"), Token::Word(_)) => true,
            _ => false,
        };
        match multiplies && !next.follows_space {
            true => Ok(operation("*", false, vec![left, self.operand(Self::unary)?], next.at)),
            false => Ok(left),
        }
    }

    fn power(&mut self) -> Result<Expr> {
        let (base, at) = (self.declaration()?, self.peek().at);
        let Some(("^", dotted)) = self.peek_operator() else { return Ok(base) };
        self.advance();
        Ok(operation("^", dotted, vec![base, self.operand(Self::unary)?], at))
    }

    /// `x::T`, `x where T` and `x -> body`.
    pub fn declaration(&mut self) -> Result<Expr> {
        let at = self.peek().at;
        let mut expr = if self.eat("::") { Kind::Typed(None, self.postfix()?.into()).at(at) } else { self.postfix()? };
        if self.eat("::") {
            expr = Kind::Typed(Some(expr.into()), self.postfix()?.into()).at(at);
        }
        let depth = self.depth;
        while self.eat("where") {
            self.deepen()?;
            let variables = if self.eat("{") { self.list("}")?.items } else { vec![self.type_variable()?] };
            expr = Kind::Where(expr.into(), variables).at(at);
        }
        self.depth = depth;
        if !self.eat("->") {
            return Ok(expr);
        }
        let params = if let Kind::Tuple(params) = expr.kind { params } else { vec![expr] };
        Ok(Kind::Lambda(params, self.operand(Self::expression)?.into()).at(at))
    }

    fn type_variable(&mut self) -> Result<Expr> {
        let (name, at) = (self.postfix()?, self.peek().at);
        Ok(if self.eat("<:") { operation("<:", false, vec![name, self.postfix()?], at) } else { name })
    }
}

/// `a .= b` fills `a`, and `a[i] .= b` a view of it.
fn broadcast_assignment(target: Expr, applied: Option<&str>, value: Expr) -> Expr {
    let at = target.at;
    let destination = match target.kind {
        Kind::Index(..) => Kind::Macro("view".into(), vec![target]).at(at),
        _ => target,
    };
    match applied {
        Some(applied) => {
            Expr::library_call("_broadcast_update!", vec![Expr::name(applied, at), destination, value], at)
        }
        None => Expr::library_call("_broadcast_assign!", vec![destination, value], at),
    }
}

//! Atoms, brackets, and what follows a value directly.

use super::blocks::is_keyword;
use super::lexer::Token;
use super::parser::{Context, Parser};
use super::{Call, Clause, Expr, Iteration, Kind, Literal, Name, operators};
use crate::diagnostic::{Position, Result};

/// What stands between two brackets.
#[derive(Default)]
pub(super) struct List {
    pub items: Vec<Expr>,
    /// What follows the first semicolon, if there is one.
    pub rest: Option<Vec<Expr>>,
    pub has_comma: bool,
}

enum Brackets {
    Items(Vec<Expr>),
    Rows(Vec<Vec<Expr>>),
}

impl Parser<'_> {
    pub fn postfix(&mut self) -> Result<Expr> {
        let starts_with_keyword = matches!(&self.peek().token, Token::Word(word) if is_keyword(word));
        let (mut expr, depth) = (self.atom()?, self.depth);
        if starts_with_keyword || matches!(expr.kind, Kind::Literal(Literal::Int(_) | Literal::Float(_))) {
            return Ok(expr);
        }
        while let (Token::Operator(operator @ ("(" | "[" | "{" | ".")), false) =
            (&self.peek().token, self.peek().follows_space)
        {
            self.deepen()?;
            let (at, _) = (expr.at, self.advance());
            expr = match *operator {
                "(" => Kind::Call(self.arguments(expr)?).at(at),
                "{" => Kind::Apply(expr.into(), self.list("}")?.items).at(at),
                "[" => match self.brackets(true)? {
                    Brackets::Items(items) if !is_comprehension(&items) => Kind::Index(expr.into(), items).at(at),
                    brackets => array(Some(expr), brackets, at),
                },
                _ if self.eat("(") => Kind::Broadcast(self.arguments(expr)?).at(at),
                _ => self.member_of(expr)?,
            };
        }
        self.depth = depth;
        Ok(expr)
    }

    fn member_of(&mut self, owner: Expr) -> Result<Expr> {
        let at = self.peek().at;
        let is_base = owner.as_name().is_some_and(|name| ["Base", "Core"].contains(&&**name));
        let name = match &self.peek().token {
            Token::Word(name) => (self.advance(), name.clone()).1,
            Token::Macro(_) if is_base => return self.atom(),
            Token::Operator(":") if is_base => (self.advance(), self.quoted()?).1,
            _ => return Err(self.expected("the name of a field")),
        };
        Ok(if is_base { Kind::Library(name) } else { Kind::Field(owner.into(), name) }.at(at))
    }

    /// What follows the colon of `:name`, `:+` or `:(==)`.
    fn quoted(&mut self) -> Result<Name> {
        let (at, has_parentheses) = (self.peek().at, self.eat("("));
        let name = match &self.advance().token {
            Token::Word(name) => Some(name.clone()),
            Token::Operator(operator) if operators::is_function(operator) => Some((*operator).into()),
            _ => None,
        };
        name.filter(|_| !has_parentheses || self.eat(")")).ok_or_else(|| at.unsupported("quoted expressions"))
    }

    fn arguments(&mut self, callee: Expr) -> Result<Box<Call>> {
        let List { items: mut args, rest, .. } = self.list(")")?;
        let at = self.peek().at;
        if self.eat("do") {
            let lambda = self.within(Context::default(), |this| {
                let mut params = Vec::new();
                while this.peek().token != Token::Newline && !this.sees(";") && (params.is_empty() || this.eat(",")) {
                    params.push(this.declaration()?);
                }
                Ok(Kind::Lambda(params, this.body_to_end(at)?.into()).at(at))
            });
            args.insert(0, lambda?);
        }
        Ok(Box::new(Call { callee, args, keywords: rest.unwrap_or_default() }))
    }

    fn atom(&mut self) -> Result<Expr> {
        let (lexeme, second) = (self.peek(), self.peek_second());
        let at = lexeme.at;
        let is_expression = match lexeme.token {
            Token::Operator(operator) => operators::is_function(operator) || ["(", "["].contains(&operator),
            Token::Word(ref word) => {
                self.context.in_index || !["end", "else", "elseif", "catch", "finally", "do"].contains(&&**word)
            }
            Token::Dotted(_) | Token::Newline | Token::End => false,
            _ => true,
        };
        if !is_expression {
            return Err(self.expected("an expression"));
        }
        self.advance();
        Ok(match &lexeme.token {
            Token::Literal(literal) => Kind::Literal(literal.clone()).at(at),
            Token::Interpolation(parts) => {
                let parts = parts.iter().map(|part| {
                    let mut parser = Parser::new(part, self.depth);
                    parser.context.in_index = self.context.in_index;
                    parser.atom()
                });
                Expr::library_call("string", parts.collect::<Result<_>>()?, at)
            }
            Token::Word(word) if self.context.in_index && ["begin", "end"].contains(&&**word) => Expr::name(word, at),
            Token::Word(word) => self.within(self.context, |this| this.after_word(word, at))?,
            Token::Macro(name) => Kind::Macro(name.clone(), self.macro_arguments()?).at(at),
            Token::Operator("(") => self.parenthesized(at)?,
            Token::Operator("[") => array(None, self.brackets(self.context.in_index)?, at),
            Token::Operator(":")
                if !second.follows_space && !matches!(second.token, Token::Operator("," | "]" | ")")) =>
            {
                Kind::Literal(Literal::Symbol(self.quoted()?)).at(at)
            }
            Token::Operator(operator) => Expr::name(operator, at),
            _ => unreachable!("no expression starts so"),
        })
    }

    fn macro_arguments(&mut self) -> Result<Vec<Expr>> {
        if !self.peek().follows_space && self.eat("(") {
            return Ok(self.list(")")?.items);
        }
        let in_brackets = self.context.ignores_newlines;
        self.within(Context { spaces_separate: true, ignores_newlines: false, ..self.context }, |this| {
            let mut args = Vec::new();
            while !this.ends_expression() && (args.is_empty() || !this.sees("for") || !in_brackets) {
                args.push(if in_brackets { this.expression()? } else { this.statement()? });
            }
            Ok(args)
        })
    }

    pub fn ends_expression(&mut self) -> bool {
        matches!(self.peek().token, Token::Newline | Token::End | Token::Operator(";" | "," | ")" | "]" | "}"))
            || ["end", "else", "elseif"].iter().any(|word| self.sees(word))
            || (self.context.awaits_colon && self.sees(":") && self.peek_second().follows_space)
    }

    fn parenthesized(&mut self, at: Position) -> Result<Expr> {
        let List { mut items, rest, has_comma } = self.list(")")?;
        let is_splat = matches!(items.first(), Some(Expr { kind: Kind::Splat(_), .. }));
        Ok(match rest {
            Some(_) if items.is_empty() || has_comma => return Err(at.unsupported("a semicolon in a tuple")),
            Some(rest) => Kind::Block(items.into_iter().chain(rest).collect()).at(at),
            None if items.len() == 1 && !has_comma && !is_splat => match items.remove(0) {
                // This keeps `f((a = 1))` from passing a keyword, and `((a, b)) -> c` from taking two arguments.
                assignment @ Expr { kind: Kind::Assign(..), .. } => Kind::Block(vec![assignment]).at(at),
                inner => inner,
            },
            None => Kind::Tuple(items).at(at),
        })
    }

    pub fn list(&mut self, closer: &str) -> Result<List> {
        let context = Context { ignores_newlines: true, in_index: self.context.in_index, ..Context::default() };
        self.within(context, |this| {
            let mut list = List::default();
            while !this.eat(closer) {
                if this.eat(";") {
                    list.rest.get_or_insert_default();
                    continue;
                }
                let item = this.item()?;
                list.rest.as_mut().unwrap_or(&mut list.items).push(item);
                if this.eat(",") {
                    list.has_comma = true;
                } else if !this.sees(closer) && !this.sees(";") {
                    return Err(this.expected(&format!("`,` or `{closer}`")));
                }
            }
            Ok(list)
        })
    }

    /// An expression, or a generator.
    fn item(&mut self) -> Result<Expr> {
        let item = self.expression()?;
        self.generator_of(item)
    }

    fn generator_of(&mut self, item: Expr) -> Result<Expr> {
        self.within(Context { ignores_newlines: true, spaces_separate: false, ..self.context }, |this| {
            let (at, mut clauses) = (item.at, Vec::new());
            while this.eat("for") {
                this.deepen()?;
                let iterations = this.iterations()?;
                clauses.push(Clause { iterations, filter: this.eat("if").then(|| this.pair()).transpose()? });
            }
            Ok(if clauses.is_empty() { item } else { Kind::Generator(item.into(), clauses).at(at) })
        })
    }

    pub fn iterations(&mut self) -> Result<Vec<Iteration>> {
        let mut iterations = Vec::new();
        while iterations.is_empty() || self.eat(",") {
            self.deepen()?;
            self.skip_newlines();
            let target = self.declaration()?;
            if !(self.eat("in") || self.eat("=") || self.eat("∈")) {
                return Err(self.expected("`in`"));
            }
            iterations.push(Iteration { target, source: self.pair()? });
        }
        Ok(iterations)
    }

    fn brackets(&mut self, in_index: bool) -> Result<Brackets> {
        self.within(Context { spaces_separate: true, in_index, ..Context::default() }, |this| {
            this.skip_newlines();
            if this.eat("]") {
                return Ok(Brackets::Items(Vec::new()));
            }
            let first = this.expression()?;
            let mut is_new_row = this.peek().token == Token::Newline;
            this.skip_newlines();
            if this.sees("for") || this.sees(",") || this.sees("]") {
                let first = this.generator_of(first)?;
                this.skip_newlines();
                if !this.eat(",") && !this.sees("]") {
                    return Err(this.expected("`,` or `]`"));
                }
                return Ok(Brackets::Items([first].into_iter().chain(this.list("]")?.items).collect()));
            }
            let mut rows = vec![vec![first]];
            while !this.eat("]") {
                if this.sees(";") && this.peek_second().token == Token::Operator(";") {
                    return Err(this.peek().at.unsupported("`;;` in an array"));
                } else if this.sees(";") || this.peek().token == Token::Newline {
                    is_new_row = (this.advance(), true).1;
                    continue;
                }
                rows.extend(std::mem::take(&mut is_new_row).then(Vec::new));
                rows.last_mut().expect("there is a first row").push(this.expression()?);
            }
            Ok(Brackets::Rows(rows))
        })
    }
}

fn is_comprehension(items: &[Expr]) -> bool {
    matches!(items, [Expr { kind: Kind::Generator(..), .. }])
}

/// The call that builds an array literal.
fn array(element: Option<Expr>, brackets: Brackets, at: Position) -> Expr {
    let (function, args) = match brackets {
        Brackets::Items(items) => (if is_comprehension(&items) { "collect" } else { "_vector" }, items),
        Brackets::Rows(rows) if rows.iter().all(|row| row.len() == 1) => ("vcat", rows.concat()),
        Brackets::Rows(rows) => {
            let lengths = rows.iter().map(|row| Kind::Literal(Literal::Int(row.len() as i64)).at(at)).collect();
            ("_matrix", [vec![Kind::Tuple(lengths).at(at)], rows.concat()].concat())
        }
    };
    let built = Expr::library_call(function, args, at);
    match (element, built.kind) {
        (None, kind) => kind.at(at),
        (Some(element), Kind::Call(call)) if function == "collect" => {
            Expr::library_call(function, [vec![element], call.args].concat(), at)
        }
        (Some(element), kind) => Expr::library_call("collect", vec![element, kind.at(at)], at),
    }
}

//! The syntax tree. Operators are calls, as they are in Julia.

use crate::diagnostic::Position;
use std::rc::Rc;

pub type Name = Rc<str>;

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Kind,
    pub at: Position,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Int(i64),
    /// The width in bits, which the number of digits gives, and the value.
    Unsigned(u8, u64),
    Float(f64),
    Bool(bool),
    Char(char),
    String(Name),
    Symbol(Name),
}

#[derive(Clone, Debug)]
pub enum Kind {
    Literal(Literal),
    Name(Name),
    /// A name of the library's, whatever the program calls so.
    Library(Name),
    Call(Box<Call>),
    /// `f.(x)` or `x .+ y`
    Broadcast(Box<Call>),
    Index(Box<Expr>, Vec<Expr>),
    Field(Box<Expr>, Name),
    /// `Vector{Int}`
    Apply(Box<Expr>, Vec<Expr>),
    Tuple(Vec<Expr>),
    /// `(f(x) for x in xs if c)`
    Generator(Box<Expr>, Vec<Clause>),
    Splat(Box<Expr>),
    /// `x::T`, or `::T`
    Typed(Option<Box<Expr>>, Box<Expr>),
    /// `<:T`
    Below(Box<Expr>),
    Where(Box<Expr>, Vec<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    /// `target op= value`
    Update(Name, Box<Expr>, Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    /// `a < b <= c`
    Chain(Box<Expr>, Vec<(Expr, Expr)>),
    If(Box<Expr>, Box<Expr>, Option<Box<Expr>>),
    Block(Vec<Expr>),
    While(Box<Expr>, Box<Expr>),
    For(Vec<Iteration>, Box<Expr>),
    Let(Vec<Expr>, Box<Expr>),
    Try(Box<Try>),
    Return(Option<Box<Expr>>),
    Break,
    Continue,
    /// A signature and a body. `function f end` has an empty block.
    Function(Box<Expr>, Box<Expr>),
    Lambda(Vec<Expr>, Box<Expr>),
    Struct {
        mutable: bool,
        header: Box<Expr>,
        members: Vec<Expr>,
    },
    Abstract(Box<Expr>),
    Const(Box<Expr>),
    Global(Box<Expr>),
    Local(Box<Expr>),
    Macro(Name, Vec<Expr>),
    /// The names that `import Base: ...` lets the program extend.
    Import(Vec<Name>),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Expr,
    pub args: Vec<Expr>,
    /// What follows the semicolon. Assignments among `args` are keywords too, except in a definition.
    pub keywords: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Iteration {
    pub target: Expr,
    pub source: Expr,
}

/// One `for` of a generator.
#[derive(Clone, Debug)]
pub struct Clause {
    pub iterations: Vec<Iteration>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Try {
    pub body: Expr,
    pub variable: Option<Name>,
    pub handler: Option<Expr>,
    pub otherwise: Option<Expr>,
    pub finally: Option<Expr>,
}

impl Kind {
    pub fn at(self, at: Position) -> Expr {
        Expr { kind: self, at }
    }
}

impl Expr {
    pub fn name(name: &str, at: Position) -> Self {
        Kind::Name(name.into()).at(at)
    }

    pub fn call(callee: Self, args: Vec<Self>) -> Self {
        let at = callee.at;
        Kind::Call(Box::new(Call { callee, args, keywords: Vec::new() })).at(at)
    }

    pub fn library_call(name: &str, args: Vec<Self>, at: Position) -> Self {
        Self::call(Kind::Library(name.into()).at(at), args)
    }

    pub fn as_name(&self) -> Option<&Name> {
        if let Kind::Name(name) = &self.kind { Some(name) } else { None }
    }

    /// The arguments, if this calls the operator.
    pub fn operands_of(&self, operator: &str) -> Option<&[Self]> {
        let Kind::Call(call) = &self.kind else { return None };
        (**call.callee.as_name()? == *operator).then_some(&call.args)
    }

    /// The call in `f(x)::T where T`, if this has that form.
    pub fn as_signature(&self) -> Option<&Call> {
        match &self.kind {
            Kind::Call(call) => Some(call),
            Kind::Where(inner, _) | Kind::Typed(Some(inner), _) => inner.as_signature(),
            _ => None,
        }
    }

    /// The subexpressions that are evaluated in the same scope.
    pub fn children_in_scope(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Call(call) | Kind::Broadcast(call) => {
                let values = call.args.iter().chain(&call.keywords).map(Self::without_keyword);
                values.chain([&call.callee]).collect()
            }
            Kind::Tuple(items) => items.iter().map(Self::without_keyword).collect(),
            Kind::Index(first, rest) | Kind::Apply(first, rest) => rest.iter().chain([&**first]).collect(),
            Kind::Block(items) | Kind::Macro(_, items) => items.iter().collect(),
            Kind::Field(inner, _)
            | Kind::Splat(inner)
            | Kind::Typed(Some(inner), _)
            | Kind::Return(Some(inner))
            | Kind::While(inner, _)
            | Kind::Const(inner)
            | Kind::Global(inner)
            | Kind::Local(inner) => vec![inner],
            Kind::Assign(a, b) | Kind::Update(_, a, b) | Kind::And(a, b) | Kind::Or(a, b) => vec![a, b],
            Kind::Chain(first, rest) => rest.iter().map(|link| &link.1).chain([&**first]).collect(),
            Kind::If(condition, then, otherwise) => {
                [&**condition, then].into_iter().chain(otherwise.as_deref()).collect()
            }
            Kind::For(iterations, _) => vec![&iterations[0].source],
            _ => Vec::new(),
        }
    }

    fn without_keyword(&self) -> &Self {
        if let Kind::Assign(_, value) = &self.kind { value } else { self }
    }
}

impl Call {
    /// Whether this is `new(...)` or `new{T}(...)`.
    pub fn calls_new(&self) -> bool {
        let head = if let Kind::Apply(head, _) = &self.callee.kind { head } else { &self.callee };
        head.as_name().is_some_and(|name| &**name == "new")
    }
}

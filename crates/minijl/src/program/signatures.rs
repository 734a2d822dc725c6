//! Reads the head of a method's definition.

use super::type_expressions::bounded_name;
use super::{Program, Signature};
use crate::diagnostic::{Position, Result};
use crate::syntax::{Expr, Kind, Name};
use crate::types::{Nature, Type};

#[derive(Clone, Copy, Default)]
pub struct Parameter<'a> {
    /// A name, or a tuple to destructure into.
    pub target: Option<&'a Expr>,
    pub annotation: Option<&'a Expr>,
    pub default: Option<&'a Expr>,
    pub is_rest: bool,
}

impl<'a> Parameter<'a> {
    fn of(expr: &'a Expr) -> Result<Self> {
        Ok(match &expr.kind {
            Kind::Name(_) | Kind::Tuple(_) => Self { target: Some(expr), ..Self::default() },
            Kind::Assign(inner, default) | Kind::Function(inner, default) => {
                Self { default: Some(default), ..Self::of(inner)? }
            }
            Kind::Splat(inner) => Self { is_rest: true, ..Self::of(inner)? },
            Kind::Typed(inner, annotation) => {
                Self { annotation: Some(annotation), ..inner.as_deref().map_or(Ok(Self::default()), Self::of)? }
            }
            Kind::Block(inner) if inner.len() == 1 => Self::of(&inner[0])?,
            _ => return Err(expr.at.error("expected a parameter")),
        })
    }
}

#[derive(Default)]
pub struct Header<'a> {
    pub at: Position,
    /// `None` for a function without a name.
    pub callee: Option<&'a Expr>,
    pub params: Vec<Parameter<'a>>,
    pub keywords: Vec<Parameter<'a>>,
    pub variables: Vec<&'a Expr>,
    pub result: Option<&'a Expr>,
}

impl<'a> Header<'a> {
    pub fn anonymous(params: &'a [Expr], at: Position) -> Result<Self> {
        Ok(Self { at, params: params.iter().map(Parameter::of).collect::<Result<_>>()?, ..Self::default() })
    }

    pub fn of(signature: &'a Expr) -> Result<Self> {
        match &signature.kind {
            Kind::Call(call) => {
                let keywords = Self::anonymous(&call.keywords, signature.at)?.params;
                Ok(Self { callee: Some(&call.callee), keywords, ..Self::anonymous(&call.args, signature.at)? })
            }
            Kind::Typed(Some(inner), result) => Ok(Self { result: Some(result), ..Self::of(inner)? }),
            Kind::Where(inner, variables) => {
                let inner = Self::of(inner)?;
                Ok(Self { variables: variables.iter().chain(inner.variables).collect(), ..inner })
            }
            _ => Err(signature.at.error("expected a function's name and parameters")),
        }
    }

    pub fn variable_names(&self) -> Result<Vec<&'a Name>> {
        self.variables.iter().map(|variable| Ok(bounded_name(variable)?.0)).collect()
    }

    /// The name that a callable object has in its method: the `p` of `(p::Polynomial)(x)`.
    pub fn own_name(&self) -> Option<&'a Expr> {
        if let Kind::Typed(name, _) = &self.callee?.kind { name.as_deref() } else { None }
    }
}

impl Program {
    /// `closure` is the type of the function, if it is a local one.
    pub fn signature(&mut self, header: &Header, closure: Option<Type>) -> Result<Signature> {
        let (variables, bounds) = self.type_variables(header.variables.iter().copied())?;
        let function = match (closure, header.callee) {
            (None, Some(callee)) => self.pattern_of_callee(callee, &variables)?,
            _ => closure.expect("a function without a name is a closure"),
        };
        let mut signature = Signature { patterns: vec![function], required: 1, bounds, ..Signature::default() };
        for param in &header.params {
            let pattern =
                param.annotation.map_or(Ok(Type::ANY), |annotation| self.type_expression(annotation, &variables))?;
            let is_required = !param.is_rest && param.default.is_none();
            if signature.rest.is_some() || (is_required && signature.required < signature.patterns.len()) {
                return Err(header.at.error("required parameters come first, then optional ones, and `...` last"));
            }
            signature.required += usize::from(is_required);
            if param.is_rest { signature.rest = Some(pattern) } else { signature.patterns.push(pattern) }
        }
        for keyword in &header.keywords {
            let name = keyword.target.and_then(Expr::as_name).filter(|_| !keyword.is_rest);
            signature
                .keywords
                .push(name.ok_or_else(|| header.at.unsupported("collecting keywords with `...`"))?.clone());
        }
        Ok(signature)
    }

    fn pattern_of_callee(&mut self, callee: &Expr, variables: &[(Name, Type)]) -> Result<Type> {
        match &callee.kind {
            Kind::Typed(_, pattern) => self.type_expression(pattern, variables),
            Kind::Apply(..) => self.type_expression(callee, variables).map(|ty| self.types.type_of_type(ty)),
            _ => match self.constant_named(callee)?.ty() {
                function if self.builtins.contains_key(&function) => {
                    Err(callee.at.unsupported("adding methods to this function"))
                }
                function
                    if self.types.nature(function) == Nature::Function
                        || self.types.as_type_value(function).is_some() =>
                {
                    Ok(function)
                }
                _ => Err(callee.at.error("this already has a value, so it cannot name a function")),
            },
        }
    }
}

//! Evaluates the types in signatures and declarations.

use super::{Binding, Program};
use crate::diagnostic::Result;
use crate::flow::Constant;
use crate::syntax::{Expr, Kind, Literal, Name};
use crate::types::{Form, Type};

/// The names of type variables, and what they stand for.
type Variables = Vec<(Name, Type)>;

/// `T` or `T <: Bound`
pub(super) fn bounded_name(variable: &Expr) -> Result<(&Name, Option<&Expr>)> {
    let (name, bound) = variable.operands_of("<:").map_or((variable, None), |sides| (&sides[0], sides.get(1)));
    Ok((
        name.as_name().ok_or_else(|| variable.at.unsupported("a type variable other than `T` or `T <: Bound`"))?,
        bound,
    ))
}

/// The `T` of `Tuple{Vararg{T}}`.
fn repeated_item<'a>(head: &Expr, params: &'a [Expr]) -> Option<&'a Expr> {
    let [Expr { kind: Kind::Apply(inner, items), .. }] = params else { return None };
    let [item] = &items[..] else { return None };
    (&**head.as_name()? == "Tuple" && &**inner.as_name()? == "Vararg").then_some(item)
}

impl Program {
    /// The variables, and their bounds.
    pub(super) fn type_variables<'a>(
        &mut self,
        declared: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<(Variables, Vec<Type>)> {
        let (mut variables, mut bounds) = (Vec::new(), Vec::new());
        for (index, variable) in (0..).zip(declared) {
            let (name, bound) = bounded_name(variable)?;
            bounds.push(bound.map_or(Ok(Type::ANY), |bound| self.type_expression(bound, &variables))?);
            variables.push((name.clone(), self.types.intern(Form::Variable(index))));
        }
        Ok((variables, bounds))
    }

    pub(super) fn constant_named(&self, expr: &Expr) -> Result<Constant> {
        let (name, binding) = match &expr.kind {
            Kind::Name(name) => (name, self.lookup(name, expr.at).cloned()),
            Kind::Library(name) => (name, Some(self.in_library(name, expr.at)?)),
            _ => return Err(expr.at.unsupported("computing a type or a function here")),
        };
        match binding {
            Some(Binding::Constant(constant)) => Ok(constant),
            Some(Binding::Variable(_)) => {
                Err(expr.at.unsupported(format_args!("the variable `{name}` as a type or a function's name")))
            }
            None => {
                Err(expr.at.error(format!("`{name:.80}` is not defined, or is a type that minijl does not support")))
            }
        }
    }

    pub fn type_expression(&mut self, expr: &Expr, variables: &[(Name, Type)]) -> Result<Type> {
        let ty = self.type_parameter(expr, variables)?;
        match self.types.form(ty) {
            Form::Number(_) => Err(expr.at.error("expected a type, and found a number")),
            _ => Ok(self.types.upper_bound(ty)),
        }
    }

    fn type_parameter(&mut self, expr: &Expr, variables: &[(Name, Type)]) -> Result<Type> {
        match &expr.kind {
            Kind::Name(name) if let Some(variable) = variables.iter().rfind(|variable| variable.0 == *name) => {
                Ok(variable.1)
            }
            &Kind::Literal(Literal::Int(value)) => Ok(self.types.intern(Form::Number(value))),
            Kind::Below(bound) => {
                self.type_expression(bound, variables).map(|bound| self.types.intern(Form::Below(bound)))
            }
            Kind::Apply(head, params) if let Some(item) = repeated_item(head, params) => {
                let params = [self.types.intern(Form::Below(Type::ANY)), self.type_expression(item, variables)?];
                Ok(self.types.named(Type::NTUPLE.as_built_in(), &params))
            }
            Kind::Apply(head, params) => {
                let head = self.type_expression(head, variables)?;
                let params =
                    params.iter().map(|param| self.type_parameter(param, variables)).collect::<Result<Vec<_>>>()?;
                let ty = self.types.apply(head, &params).map_err(|what| expr.at.unsupported(what))?;
                match self.types.respects_bounds(ty) {
                    true => Ok(ty),
                    false => {
                        Err(expr.at.error(format!("a parameter of `{}` is outside its bound", self.types.show(ty))))
                    }
                }
            }
            Kind::Where(inner, declared) => {
                let mut variables = variables.to_vec();
                for variable in declared {
                    let (name, bound) = bounded_name(variable)?;
                    let bound = bound.map_or(Ok(Type::ANY), |bound| self.type_expression(bound, &variables))?;
                    variables.push((name.clone(), self.types.intern(Form::Below(bound))));
                }
                self.type_expression(inner, &variables)
            }
            _ if let Some([value]) = expr.operands_of("typeof") => Ok(self.constant_named(value)?.ty()),
            _ => match self.constant_named(expr)? {
                Constant::Bits(Type::INT, value) => Ok(self.types.intern(Form::Number(value as i64))),
                constant => self.types.as_type_value(constant.ty()).ok_or_else(|| expr.at.error("this is not a type")),
            },
        }
    }
}

//! Assignments, declarations and `let`.

use super::control::Destination;
use super::{Constant, Lowering, Operand};
use crate::diagnostic::{Position, Result};
use crate::syntax::{Expr, Kind, Name};

impl Lowering<'_> {
    pub(super) fn assignment(&mut self, target: &Expr, source: &Expr, is_wanted: bool) -> Result<Operand> {
        let is_plain = |item: &Expr| !matches!(item.kind, Kind::Splat(_) | Kind::Assign(..));
        if let (Kind::Tuple(targets), Kind::Tuple(sources)) = (&target.kind, &source.kind)
            && targets.len() == sources.len()
            && targets.iter().chain(sources).all(is_plain)
        {
            let values = self.values(sources)?;
            targets.iter().zip(&values).try_for_each(|(target, value)| self.assign(target, value.clone()))?;
            return Ok(if is_wanted {
                self.call([vec![self.library("tuple")], values].concat(), source.at)
            } else {
                Constant::NOTHING.into()
            });
        }
        let value = self.value(source)?;
        self.assign(target, value.clone()).map(|()| value)
    }

    pub(super) fn assign(&mut self, target: &Expr, value: Operand) -> Result<()> {
        let at = target.at;
        match &target.kind {
            Kind::Name(name) if &**name == "_" => {}
            Kind::Name(name) => self.write(name, value, at)?,
            Kind::Typed(Some(inner), _) => {
                self.annotate(target)?;
                self.assign(inner, value)?;
            }
            Kind::Index(collection, indices) => {
                let collection = self.value(collection)?;
                let indices = self.indices(&collection, indices)?;
                self.call([vec![self.library("setindex!"), collection, value], indices].concat(), at);
            }
            Kind::Field(object, name) => {
                let object = self.value(object)?;
                self.set_field(object, name, value, at);
            }
            Kind::Tuple(targets) => self.destructure(targets, value, at)?,
            Kind::Splat(_) => return Err(at.unsupported("`...` before the last target of an assignment")),
            _ => return Err(at.error("this cannot be assigned to")),
        }
        Ok(())
    }

    fn destructure(&mut self, targets: &[Expr], whole: Operand, at: Position) -> Result<()> {
        let (targets, rest) = match targets {
            [first @ .., Expr { kind: Kind::Splat(rest), .. }] => (first, Some(&**rest)),
            _ => (targets, None),
        };
        let count = targets.len() as i64;
        let parts = self.call_library("_destructurable", [whole.clone(), Constant::int(count).into()], at);
        let part = |index| self.call_library("getindex", [parts.clone(), Constant::int(index).into()], at);
        let mut values: Vec<Operand> = (1..=count).map(part).collect();
        if rest.is_some() {
            let taken = self.call([vec![self.library("tuple")], values.clone()].concat(), at);
            values.push(self.call_library("_after", [whole, taken], at));
        }
        targets.iter().chain(rest).zip(values).try_for_each(|(target, value)| self.assign(target, value))
    }

    fn set_field(&mut self, object: Operand, name: &Name, value: Operand, at: Position) {
        let name = Operand::from(Constant::symbol(name));
        let ty = self.call_library("_declared_type", [object.clone(), name.clone()], at);
        let value = self.call_library("convert", [ty, value], at);
        self.call_library("setfield!", [object, name, value], at);
    }

    /// `target op= source`, which evaluates the parts of the target once.
    pub(super) fn update(&mut self, operator: &Name, target: &Expr, source: &Expr) -> Result<Operand> {
        let at = target.at;
        let combine = |this: &mut Self, old: Operand| {
            let args = vec![this.read(operator, at)?, old, this.value(source)?];
            Ok(this.call(args, at))
        };
        match &target.kind {
            Kind::Index(collection, indices) => {
                let collection = self.value(collection)?;
                let indices = self.indices(&collection, indices)?;
                let old = self.call([vec![self.library("getindex"), collection.clone()], indices.clone()].concat(), at);
                let new = combine(self, old)?;
                self.call([vec![self.library("setindex!"), collection, new.clone()], indices].concat(), at);
                Ok(new)
            }
            Kind::Field(object, name) => {
                let object = self.value(object)?;
                let old = self.call_library("getfield", [object.clone(), Constant::symbol(name).into()], at);
                combine(self, old).inspect(|new| self.set_field(object, name, new.clone(), at))
            }
            _ => {
                let old = self.value(target)?;
                let new = combine(self, old)?;
                self.assign(target, new.clone()).map(|()| new)
            }
        }
    }

    /// Notes the type in `x::T`, to which every later assignment converts.
    fn annotate(&mut self, target: &Expr) -> Result<()> {
        let Kind::Typed(Some(inner), annotation) = &target.kind else { return Ok(()) };
        let name = inner.as_name().ok_or_else(|| inner.at.error("only a variable can be given a type"))?;
        if let Some(Some(id)) = self.find(name) {
            self.variables[id].declared_type = Some((**annotation).clone());
        } else {
            let id = self.program.variable(name, inner.at)?;
            self.program.globals[id.0].declared = Some(self.program.type_expression(annotation, &[])?);
        }
        Ok(())
    }

    /// What follows `local` or `global`. The scope already has the names.
    pub(super) fn declaration(&mut self, declared: &Expr) -> Result<Operand> {
        match &declared.kind {
            Kind::Assign(..) | Kind::Update(..) => return self.value(declared),
            Kind::Tuple(items) => items.iter().try_for_each(|item| self.annotate(item))?,
            Kind::Name(_) | Kind::Typed(..) => self.annotate(declared)?,
            _ => return Err(declared.at.unsupported("declaring anything but variables `local` or `global`")),
        }
        Ok(Constant::NOTHING.into())
    }

    pub(super) fn let_block(&mut self, bindings: &[Expr], body: &Expr, destination: Destination) -> Result<()> {
        self.in_scope(|this| {
            for binding in bindings {
                let value = if let Kind::Assign(_, source) = &binding.kind { Some(this.value(source)?) } else { None };
                this.declare_targets(binding);
                match (&binding.kind, value) {
                    (Kind::Assign(target, _), Some(value)) => this.assign(target, value)?,
                    _ => _ = this.declaration(binding)?,
                }
            }
            this.scoped(body, destination)
        })
    }
}

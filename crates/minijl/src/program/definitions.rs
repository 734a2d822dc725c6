//! The top level of a file. Names and types come first, so that a body can use what is defined after it.

use super::{Binding, Header, Inlining, Program, World};
use crate::diagnostic::{Position, Result};
use crate::flow::{self, Constant, Definition};
use crate::syntax::{Expr, Kind, Name};
use crate::types::{Form, Type};
use rustc_hash::FxHashMap;

pub(super) enum Item {
    Method { signature: Expr, body: Expr, inlining: Inlining, constructs: Option<Type>, specializes: bool },
    Statement(Expr),
}

#[derive(Default)]
struct Outline {
    items: Vec<Item>,
    /// For each type and function of the file, how many items come before it.
    declared_after: FxHashMap<Type, usize>,
}

impl Program {
    pub(super) fn define_all(&mut self, statements: Vec<Expr>) -> Result<()> {
        let mut outline = Outline::default();
        statements.into_iter().try_for_each(|statement| self.outline(statement, Inlining::BySize, &mut outline))?;
        let (mut world, mut last_run, mut has_run_in_world): (World, _, _) = (0, None, false);
        for (index, item) in outline.items.iter().enumerate() {
            match item {
                Item::Statement(statement) => {
                    let method = flow::lower_statement(self, statement, world)?;
                    self.statements.push(method);
                    (last_run, has_run_in_world) = (Some(index).filter(|_| !statement.at.is_in_library()), true);
                }
                &Item::Method { ref signature, ref body, inlining, constructs, specializes } => {
                    let header = Header::of(signature)?;
                    let signature = self.signature(&header, None)?;
                    // No earlier statement can have reached a method that names a later type or function.
                    let is_new = |_, form: &Form| {
                        let is_of =
                            |ty: Type| matches!(form, Form::Named(family, _) if self.types.family(ty) == Some(*family));
                        outline.declared_after.iter().any(|(&ty, &place)| Some(place) > last_run && is_of(ty))
                    };
                    let shadows = last_run.is_some()
                        && !signature.patterns.iter().any(|&pattern| self.types.mentions(pattern, &is_new));
                    world += World::from(shadows && std::mem::take(&mut has_run_in_world));
                    let world = if shadows { world } else { 0 };
                    flow::lower_method(
                        self,
                        Definition { header, signature, body, inlining, specializes, world },
                        constructs,
                    )?;
                }
            }
        }
        Ok(())
    }

    fn outline(&mut self, statement: Expr, inlining: Inlining, outline: &mut Outline) -> Result<()> {
        let (at, place) = (statement.at, outline.items.len());
        match statement.kind {
            Kind::Literal(_) => {}
            Kind::Block(statements) => {
                statements.into_iter().try_for_each(|inner| self.outline(inner, inlining, outline))?
            }
            Kind::Macro(name, mut args)
                if let (Some(inlining), [Expr { kind: Kind::Function(..), .. }]) =
                    (Inlining::of_macro(&name), &args[..]) =>
            {
                self.outline(args.remove(0), inlining, outline)?
            }
            Kind::Import(names) => {
                for name in names {
                    self.bind(&name, self.in_library(&name, at)?, at);
                }
            }
            Kind::Abstract(header) => _ = outline.declared_after.insert(self.define_abstract(&header)?, place),
            Kind::Struct { mutable, header, members } => {
                _ = outline
                    .declared_after
                    .insert(self.define_struct(mutable, &header, members, &mut outline.items)?, place)
            }
            Kind::Function(signature, body) => {
                let name = signature.as_signature().map_or(&*signature, |call| &call.callee).as_name();
                let is_type = |name| matches!(self.lookup(name, at), Some(Binding::Constant(known)) if self.types.as_type_value(known.ty()).is_some());
                if let Some(name) = name.filter(|name| self.own(name, at).is_none() && !is_type(name)) {
                    outline.declared_after.insert(self.declare_function(name, at.is_in_library()), place);
                }
                if signature.as_name().is_none() {
                    outline.items.push(Item::Method {
                        signature: *signature,
                        body: *body,
                        inlining,
                        constructs: None,
                        specializes: true,
                    });
                }
            }
            Kind::Const(assignment) => outline.items.extend(self.define_constant(*assignment)?.map(Item::Statement)),
            _ => {
                for (name, at) in flow::assigned_names(&statement) {
                    self.variable(&name, at)?;
                }
                outline.items.push(Item::Statement(statement));
            }
        }
        Ok(())
    }

    fn check_unused(&self, name: &Name, at: Position) -> Result<()> {
        self.own(name, at).map_or(Ok(()), |_| Err(at.unsupported(format_args!("defining `{name}` a second time"))))
    }

    pub(super) fn bind_constant(&mut self, name: &Name, value: Constant, at: Position) -> Result<()> {
        self.check_unused(name, at).map(|()| self.bind(name, Binding::Constant(value), at))
    }

    /// Gives the statement that computes the constant, unless the compiler knows its value.
    fn define_constant(&mut self, assignment: Expr) -> Result<Option<Expr>> {
        let Kind::Assign(target, value) = &assignment.kind else {
            return Err(assignment.at.error("expected an assignment after `const`"));
        };
        let known = match &value.kind {
            Kind::Literal(literal) => Some(Constant::from(literal)),
            Kind::Name(name) if let Some(Binding::Constant(constant)) = self.lookup(name, value.at) => {
                Some(constant.clone())
            }
            Kind::Apply(..) => {
                self.type_expression(value, &[]).ok().map(|ty| Constant::Singleton(self.types.type_of_type(ty)))
            }
            // The library's singletons, such as `undef`.
            Kind::Call(call) if value.at.is_in_library() => {
                Some(Constant::Singleton(self.type_expression(&call.callee, &[])?))
            }
            _ => None,
        };
        if let Some((name, value)) = target.as_name().zip(known) {
            return self.bind_constant(name, value, target.at).map(|()| None);
        }
        for (name, at) in flow::assigned_names(&assignment) {
            self.check_unused(&name, at)?;
            let id = self.variable(&name, at)?;
            self.globals[id.0].is_constant = true;
        }
        let at = assignment.at;
        Ok(Some(Kind::Const(assignment.into()).at(at)))
    }
}

impl Inlining {
    pub fn of_macro(name: &str) -> Option<Self> {
        match name {
            "inline" | "propagate_inbounds" => Some(Self::Always),
            "noinline" => Some(Self::Never),
            _ => None,
        }
    }
}

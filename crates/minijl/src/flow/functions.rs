//! Methods, closures and top-level statements.

use super::{Constant, Draft, Exit, Lowering, Op, Operand, Slot};
use crate::diagnostic::{Position, Result};
use crate::program::{Header, Inlining, Method, MethodId, Parameter, Program, Signature, World};
use crate::syntax::{Expr, Kind, Name};
use crate::types::{Declaration, Nature, Type};

pub struct Definition<'a> {
    pub header: Header<'a>,
    pub signature: Signature,
    pub body: &'a Expr,
    pub inlining: Inlining,
    pub specializes: bool,
    pub world: World,
}

pub fn lower_method(program: &mut Program, definition: Definition, constructs: Option<Type>) -> Result<MethodId> {
    let mut lowering = Lowering { program, variables: Vec::new(), open: Vec::new(), finished: Vec::new(), constructs };
    lowering.function(definition)?;
    let mut last = None;
    for (mut draft, method) in std::mem::take(&mut lowering.finished) {
        lowering.box_shared_variables(&mut draft);
        last = Some(lowering.program.add_method(Method { body: draft.body, ..method }));
    }
    Ok(last.expect("the outermost function is finished last"))
}

pub fn lower_statement(program: &mut Program, body: &Expr, world: World) -> Result<MethodId> {
    let (header, signature) = (Header { at: body.at, ..Header::default() }, Signature::default());
    lower_method(
        program,
        Definition { header, signature, body, inlining: Inlining::Never, specializes: true, world },
        None,
    )
}

fn name_of(callee: &Expr) -> Name {
    match &callee.kind {
        Kind::Name(name) | Kind::Library(name) => name.clone(),
        Kind::Apply(inner, _) | Kind::Typed(_, inner) => name_of(inner),
        _ => "call".into(),
    }
}

impl Lowering<'_> {
    fn function(&mut self, definition: Definition) -> Result<()> {
        let Definition { header, signature, body, inlining, specializes, world } = definition;
        let is_top_level = signature.patterns.is_empty();
        self.open.push(Draft { is_top_level, result_type: header.result.cloned(), ..Draft::default() });
        self.block();
        let result = match is_top_level {
            true => self
                .effect(if let Kind::Const(assignment) = &body.kind { assignment } else { body })
                .map(|()| Constant::NOTHING.into())?,
            false => self.in_scope(|this| {
                this.receive(&header)?;
                this.declare_locals(body);
                this.value(body).and_then(|value| this.as_result(value, header.at))
            })?,
        };
        self.leave(Exit::Return(result));
        let (getfield, mut draft) = (self.library("getfield"), self.open.pop().expect("it was opened"));
        for (index, id) in (1..).zip(draft.captures.clone()) {
            let slot = draft.slots.iter().find(|entry| entry.0 == id).expect("it was captured").1;
            let closure = draft.add(Op::Load(0), header.at);
            let field = draft
                .add(Op::call(vec![getfield.clone(), Operand::Temp(closure), Constant::int(index).into()]), header.at);
            let store = draft.add(Op::Store(slot, Operand::Temp(field)), header.at);
            draft.body.blocks[0].statements.splice(0..0, [closure, field, store]);
        }
        let name = header.callee.map_or_else(|| if is_top_level { "toplevel" } else { "closure" }.into(), name_of);
        self.finished.push((
            draft,
            Method { name, at: header.at, signature, body: Default::default(), world, inlining, specializes },
        ));
        Ok(())
    }

    pub(super) fn as_result(&mut self, value: Operand, at: Position) -> Result<Operand> {
        let Some(annotation) = self.draft().result_type.clone() else { return Ok(value) };
        let ty = self.value(&annotation)?;
        Ok(self.convert(ty, value, at))
    }

    /// Makes variables of the slots that a call fills, and fills those that it may leave out.
    fn receive(&mut self, header: &Header) -> Result<()> {
        let (own, variables) =
            (Parameter { target: header.own_name(), ..Parameter::default() }, header.variable_names()?);
        let params: Vec<&Parameter> = [&own].into_iter().chain(&header.params).chain(&header.keywords).collect();
        for param in &params {
            self.draft().slot(param.target.and_then(Expr::as_name).map_or("_", |name| name));
        }
        for name in variables.iter() {
            self.draft().slot(name);
        }
        (params.len()..).zip(variables).for_each(|(slot, name)| self.declare_parameter(name, slot, header.at));
        for (slot, param) in params.into_iter().enumerate() {
            let is_keyword = slot > header.params.len();
            if is_keyword || param.default.is_some() {
                self.fill_if_absent(slot, param, header.at)?;
            }
            if let Some(annotation) = param.annotation.filter(|_| is_keyword) {
                let args = [self.emit(Op::Load(slot), header.at), self.value(annotation)?];
                self.call_library("typeassert", args, annotation.at);
            }
            match param.target {
                Some(Expr { kind: Kind::Name(name), at }) => self.declare_parameter(name, slot, *at),
                Some(target) => {
                    self.declare_targets(target);
                    let value = self.emit(Op::Load(slot), target.at);
                    self.assign(target, value)?;
                }
                None => {}
            }
        }
        Ok(())
    }

    fn fill_if_absent(&mut self, slot: Slot, param: &Parameter, at: Position) -> Result<()> {
        let (was_passed, absent, done) = (self.emit(Op::WasPassed(slot), at), self.block(), self.block());
        self.end(Exit::Branch(was_passed, done, absent), absent);
        let name = Constant::symbol(&self.draft().body.slots[slot]);
        let value = match param.default {
            Some(default) => self.value(default)?,
            None => self.call_library("_missing_keyword", [name.into()], at),
        };
        self.emit(Op::Store(slot, value), at);
        self.fall_into(done);
        Ok(())
    }

    /// A closure is a record of the variables that it captures, with one method.
    pub(super) fn closure(&mut self, header: Header, body: &Expr) -> Result<Operand> {
        let (at, name) = (header.at, header.callee.map_or("#closure".into(), name_of));
        // The fields are known only once the body is lowered, so the method belongs to an abstract parent.
        let parent = self.program.types.declare(Declaration::new(&name, Nature::Abstract, Type::FUNCTION));
        let signature = self.program.signature(&header, Some(parent))?;
        self.function(Definition { header, signature, body, inlining: Inlining::BySize, specializes: true, world: 0 })?;
        let captures = self.finished.last().expect("it was just finished").0.captures.clone();
        let types = &mut self.program.types;
        let family = types
            .declare_record(Declaration::new(&name, Nature::Closure, parent), &vec![Name::from(""); captures.len()]);
        let ty = types.named(family, &[]);
        let mut args = vec![self.library("_record"), self.type_value(ty)];
        for id in captures {
            let slot = self.slot_of(id);
            args.push(self.emit(Op::Load(slot), at));
        }
        Ok(self.call(args, at))
    }

    pub(super) fn local_function(&mut self, signature: &Expr, body: &Expr) -> Result<Operand> {
        let (header, at) = (Header::of(signature)?, signature.at);
        let Some((name, Some(Some(id)))) = header.callee.and_then(Expr::as_name).map(|name| (name, self.find(name)))
        else {
            return Err(at.unsupported("defining a global method inside another statement"));
        };
        if std::mem::replace(&mut self.variables[id].is_function, true) {
            return Err(at.unsupported("a local function with several methods"));
        }
        let closure = self.closure(header, body)?;
        self.write(name, closure.clone(), at).map(|()| closure)
    }
}

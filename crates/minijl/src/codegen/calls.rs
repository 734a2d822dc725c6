//! Functions for instances, and calls of them.

use super::frames::{Lines, Surroundings};
use super::values::Held;
use super::{Emitter, Result, Unit};
use crate::inference::{Fault, InstanceId};
use crate::runtime::layout::STACK_LIMIT_IN_TASK;
use planish::{Attribute, Comparison, Conversion, Signature, Symbol, Type as Ir, Value};

impl Unit<'_> {
    /// Several scalars are returned as a struct.
    fn result_type(&mut self, id: InstanceId) -> Result<Ir> {
        match self.scalars(&self.inference[id].result.types.clone())[..] {
            [] => Ok(Ir::VOID),
            [only] => Ok(only),
            ref several => self.module.struct_type(several),
        }
    }

    pub(super) fn function(&mut self, id: InstanceId) -> Symbol {
        if let Some(&known) = self.functions.get(&id) {
            return known;
        }
        let declared = self.declare(id);
        let symbol = self.or_note(declared);
        self.pending.push(id);
        *self.functions.entry(id).or_insert(symbol)
    }

    /// A function of the library also takes the place in the user's code that it works for, to report errors at.
    fn declare(&mut self, id: InstanceId) -> Result<Symbol> {
        let mut params: Vec<Ir> =
            self.inference[id].call.args.clone().iter().flat_map(|types| self.scalars(types)).collect();
        params.extend(self.is_in_library(id).then_some(Ir::I64));
        let name = format!("julia_{}_{}", self.inference.program.method(self.inference[id].method).name, id.0);
        let symbol = self.module.declare_function(&name, &Signature::managed(&params, self.result_type(id)?))?;
        if self.inference[id].result.types.is_empty() {
            self.module.mark(symbol, Attribute::NoReturn)?;
        }
        Ok(symbol)
    }

    pub(super) fn define(&mut self, id: InstanceId, lines: &Lines) -> Result<()> {
        let (symbol, result, method) =
            (self.functions[&id], self.result_type(id)?, self.inference.program.method(self.inference[id].method));
        let b = self.module.define(symbol)?;
        let mut emitter = Emitter { site: b.int(Ir::I64, 0), unit: self, b: &b };
        emitter.locate(lines, method.at);
        let (mut params, mut args) = ((0..).map(|index| b.param(index)), Vec::new());
        for types in emitter.unit.inference[id].call.args.clone() {
            let count = emitter.unit.scalars(&types).len();
            args.push(emitter.held(&types, params.by_ref().take(count).collect()));
        }
        if method.at.is_in_library() {
            emitter.site = params.next().expect("the indices do not end");
        }
        b.safepoint();
        if emitter.unit.decisions.recursive.contains(&id) {
            emitter.check_stack();
        }
        if let Some(value) =
            emitter.run_body(id, &args, Surroundings { lines, is_inbounds: false, is_inside_inbounds: false })
        {
            let parts = emitter.parts_for(&value, &emitter.unit.inference[id].result.types.clone());
            b.ret(if parts.len() > 1 { Some(b.aggregate(result, &parts)) } else { parts.first().copied() });
        }
        b.finish()?;
        self.module.mark(symbol, Attribute::Internal)
    }
}

impl Emitter<'_, '_> {
    fn check_stack(&mut self) {
        let field = self.b.element(Ir::I8, self.b.task(), self.int(STACK_LIMIT_IN_TASK));
        let limit = self.b.load(Ir::I64, field, Some(self.unit.module.alias_class("stack limit")));
        let here = self.b.convert(Conversion::PointerToInt, self.b.stack_slot(Ir::I8), Ir::I64);
        self.require(self.b.compare(Comparison::UGt, here, limit), Fault::StackOverflow, "");
    }

    pub(super) fn invoke(&mut self, id: InstanceId, args: &[Held], around: Surroundings) -> Option<Held> {
        let (params, results) =
            (self.unit.inference[id].call.args.clone(), self.unit.inference[id].result.types.clone());
        if self.unit.decisions.inlines(id) {
            // A builtin that hands its work to the library is not the function that gets called.
            let function =
                if params[0].includes(&args[0].types) { args[0].clone() } else { self.held(&params[0], Vec::new()) };
            let (site, args) = (self.site, [&[function], &args[1..]].concat());
            let value = self.run_body(id, &args, Surroundings { is_inside_inbounds: around.is_inbounds, ..around });
            self.site = site;
            return value;
        }
        let mut parts: Vec<Value> =
            args.iter().zip(&params).flat_map(|(arg, types)| self.parts_for(arg, types)).collect();
        parts.extend(self.unit.is_in_library(id).then_some(self.site));
        let result = self.b.call(self.unit.function(id), &parts);
        let parts = match self.unit.scalars(&results).len() as u32 {
            _ if results.is_empty() => return (self.b.unreachable(), None).1,
            1 => vec![result],
            count => (0..count).map(|index| self.b.member(result, index)).collect(),
        };
        Some(self.held(&results, parts))
    }
}

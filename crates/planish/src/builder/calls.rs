//! Calls, and both ends of a signature: values are taken apart and put together as it says.

use super::{Builder, Step};
use crate::c_abi::Passing;
use crate::handles::{Checked, require};
use crate::signature::Lowered;
use crate::{CType, Signature, Symbol, Value};
use planish_ir as ir;
use planish_ir::{Align, CastOp, Intrinsic};

impl Builder<'_> {
    /// Calls a function. If it gives nothing, the value cannot be used.
    #[track_caller]
    pub fn call(&self, function: Symbol, args: &[Value]) -> Value {
        self.call_variadic(function, args, &[])
    }

    /// Calls a function declared with [`Signature::c_variadic`]. The `extra` arguments are promoted as C promotes them.
    #[track_caller]
    pub fn call_variadic(&self, function: Symbol, args: &[Value], extra: &[(CType, Value)]) -> Value {
        self.compute(|step| {
            let (cx, id) = (step.b.cx, function.resolve(step.notes.module, step.b.cx)?);
            require!(cx.global(id).is_function(), "@{} is not a function", cx.global(id).display_name());
            let signature = step.signature_of(id, &extra.iter().map(|(ty, _)| ty.promoted()).collect::<Vec<_>>())?;
            let takes_more = signature.is_c && cx.signature(signature.ty).variadic;
            require!(takes_more || extra.is_empty(), "@{} is not variadic", cx.global(id).display_name());
            let mut args = step.arguments(&signature, args, extra.len())?;
            for (ty, value) in extra {
                let value = step.value_of_type(*value, ty.lower(cx)?)?;
                let extension = if ty.is_signed() { CastOp::SExt } else { CastOp::ZExt };
                let op = if *ty == CType::F32 { CastOp::FpExt } else { extension };
                args.push(step.b.cast(op, value, ty.promoted().lower(cx)?));
            }
            let callee = step.b.f.global(cx, id);
            step.call(&signature, callee, args)
        })
    }

    /// Calls the function at an address, which must have this signature.
    #[track_caller]
    pub fn call_indirect(&self, signature: &Signature, address: Value, args: &[Value]) -> Value {
        self.compute(|step| {
            let signature = signature.lower(step.b.cx, step.notes.module)?;
            step.call(&signature, step.value_of_type(address, ir::Type::PTR)?, step.arguments(&signature, args, 0)?)
        })
    }

    /// Calls a function by name, and declares it if need be. This is how a pass calls what the module does not mention.
    #[track_caller]
    pub fn call_named(&self, name: &str, signature: &Signature, args: &[Value]) -> Value {
        self.compute(|step| {
            crate::module::check_name(name)?;
            let (cx, signature) = (step.b.cx, signature.lower(step.b.cx, step.notes.module)?);
            let id = cx.declare(name, || ir::Global::function(name, signature.ty, signature.attrs));
            require!(cx.global(id).ty == signature.ty, "@{name} is already declared, with another type");
            let callee = step.b.f.global(cx, id);
            step.call(&signature, callee, step.arguments(&signature, args, 0)?)
        })
    }
}

impl Step<'_> {
    pub(super) fn signature_of(&self, id: ir::GlobalId, extra: &[CType]) -> Checked<Lowered> {
        let signatures = self.facts.map(|facts| facts.signatures.borrow());
        match signatures.as_ref().and_then(|signatures| signatures.get(&id)) {
            Some(signature) => signature.lower_call(self.b.cx, self.notes.module, extra),
            None => Ok(Lowered::as_spelled(self.b.cx, self.b.cx.global(id))),
        }
    }

    fn arguments(&self, signature: &Lowered, args: &[Value], extra: usize) -> Checked<Vec<ir::Value>> {
        let wanted = signature.params.len() - extra;
        require!(args.len() == wanted, "a call has {} arguments for {wanted} parameters", args.len());
        args.iter().zip(&signature.params).map(|(&arg, param)| self.value_of_type(arg, param.0)).collect()
    }

    /// Room for a struct, and for the whole registers in which it travels.
    pub(super) fn scratch(&mut self, ty: ir::Type) -> ir::Value {
        let words = self.b.cx.array_type(ir::Type::I64, self.b.cx.size_of(ty).div_ceil(8));
        self.b.entry_alloca(words, Align::of(8))
    }

    fn copy_in_memory(&mut self, value: ir::Value) -> Checked<ir::Value> {
        let slot = self.scratch(self.b.f.ty(value));
        self.store(value, slot, None).map(|()| slot)
    }

    fn take_apart(&mut self, value: ir::Value, pieces: &[ir::Type]) -> Checked<Vec<ir::Value>> {
        let (ty, slot) = (self.b.f.ty(value), self.scratch(self.b.f.ty(value)));
        // Padding that was never written would make a whole piece undefined.
        let words = self.b.cx.array_type(ir::Type::I64, self.b.cx.size_of(ty).div_ceil(8));
        let zeros = self.b.zero(words);
        self.b.store(zeros, slot, Align::of(8));
        self.store_scalars(value, slot);
        let load = |(offset, &piece)| {
            let address = self.b.offset(slot, offset);
            self.b.load(piece, address, Align::of(8))
        };
        Ok((0..).step_by(8).zip(pieces).map(load).collect())
    }

    /// Unlike a store of the whole, this leaves the padding as it is.
    fn store_scalars(&mut self, value: ir::Value, address: ir::Value) {
        let (cx, ty) = (self.b.cx, self.b.f.ty(value));
        if !ty.is_aggregate() {
            let whole_bytes = if ty == ir::Type::I1 { self.b.cast(CastOp::ZExt, value, ir::Type::I8) } else { value };
            self.b.store(whole_bytes, address, cx.align_of(ty));
        }
        for index in 0..cx.member_count(ty) {
            let member = self.b.extract_value(value, &[index as u32]);
            let address = self.b.offset(address, cx.member(ty, index).1 as i64);
            self.store_scalars(member, address);
        }
    }

    fn put_together(&mut self, ty: ir::Type, pieces: &[ir::Value]) -> ir::Value {
        let slot = self.scratch(ty);
        for (offset, &piece) in (0..).step_by(8).zip(pieces) {
            let address = self.b.offset(slot, offset);
            self.b.store(piece, address, Align::of(8));
        }
        self.b.load(ty, slot, Align::of(8))
    }

    fn call(&mut self, signature: &Lowered, callee: ir::Value, args: Vec<ir::Value>) -> Checked<ir::Value> {
        let (result, returned) = &signature.result;
        let mut spelled = if signature.managed { vec![self.frames()?] } else { Vec::new() };
        let room = matches!(returned, Passing::ByAddress).then(|| self.scratch(*result));
        spelled.extend(room);
        for (arg, (_, passing)) in args.into_iter().zip(&signature.params) {
            match passing {
                Passing::Direct(_) => spelled.push(arg),
                Passing::Pieces(pieces) => spelled.extend(self.take_apart(arg, pieces)?),
                Passing::OnStack | Passing::ByAddress => spelled.push(self.copy_in_memory(arg)?),
            }
        }
        let call = self.b.call_indirect(signature.ty, signature.attrs, callee, &spelled);
        match (returned, room) {
            (_, Some(room)) => self.load(*result, room, None),
            (Passing::Pieces(pieces), _) if pieces.len() == 1 => Ok(self.put_together(*result, &[call])),
            (Passing::Pieces(_), _) => {
                let pieces = [0, 1].map(|index| self.b.extract_value(call, &[index]));
                Ok(self.put_together(*result, &pieces))
            }
            _ => Ok(call),
        }
    }

    pub(super) fn receive_params(&mut self, signature: Lowered) {
        let mut spelled = self.b.f.args();
        let mut next = || spelled.next().expect("the function has its signature's parameters");
        self.notes.frames = signature.managed.then(&mut next);
        if matches!(signature.result.1, Passing::ByAddress) {
            next();
        }
        for &(ty, ref passing) in &signature.params {
            let param = match passing {
                Passing::Direct(_) => next(),
                Passing::Pieces(pieces) => self.put_together(ty, &pieces.iter().map(|_| next()).collect::<Vec<_>>()),
                Passing::OnStack | Passing::ByAddress => self.b.load(ty, next(), self.b.cx.align_of(ty)),
            };
            self.notes.params.push(param);
        }
        if signature.is_c && self.b.cx.signature(signature.ty).variadic {
            let list = self.scratch(self.b.cx.array_type(ir::Type::I64, 4));
            self.b.intrinsic(Intrinsic::VaStart, ir::Type::VOID, &[list]);
            self.notes.variadic_list = Some(list);
        }
        self.notes.signature = Some(signature);
    }

    /// The operand of the `ret` that returns `value`.
    pub(super) fn give_result(&mut self, value: Option<Value>) -> Checked<Option<ir::Value>> {
        let signature = self.notes.signature.as_ref().expect("only a definition returns");
        let ((ty, passing), spelled) = (signature.result.clone(), self.b.cx.signature(signature.ty).result);
        let Some(value) = value else {
            require!(ty == ir::Type::VOID, "the function must return {}", self.b.cx.type_name(ty));
            return Ok(None);
        };
        let value = self.value_of_type(value, ty)?;
        Ok(match passing {
            Passing::Direct(_) => Some(value),
            Passing::Pieces(pieces) => Some(match self.take_apart(value, &pieces)?[..] {
                [first, second] => {
                    let empty = self.b.f.poison(spelled);
                    let half = self.b.insert_value(empty, first, &[0]);
                    self.b.insert_value(half, second, &[1])
                }
                ref only => only[0],
            }),
            Passing::OnStack | Passing::ByAddress => self.store(value, self.b.f.arg(0), None).map(|()| None)?,
        })
    }
}

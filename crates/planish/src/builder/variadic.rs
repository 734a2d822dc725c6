//! C's `va_arg`. Each argument is in the registers that the prologue saved, or else on the stack.

use super::{Builder, Step};
use crate::c_abi::{Classifier, Passing};
use crate::module::arch_of;
use crate::{CType, Value};
use planish_ir as ir;
use planish_ir::{Align, BinOp, CastOp, Flags, IntPred, Type};
use planish_target::Arch;

impl Builder<'_> {
    /// The next variadic argument of a function declared with [`Signature::c_variadic`](crate::Signature::c_variadic).
    #[track_caller]
    pub fn next_variadic(&self, ty: &CType) -> Value {
        self.compute(|step| {
            let (cx, list) = (step.b.cx, step.notes.variadic_list.ok_or("the function is not variadic")?);
            let (promoted, passing) = Classifier::new(cx)?.classify(&ty.promoted())?;
            let address = match arch_of(cx) {
                Arch::X86_64 => step.next_of_system_v(list, promoted, passing),
                _ => step.next_of_aapcs(list, promoted, passing),
            };
            let value = step.load(promoted, address, None)?;
            Ok(step.b.cast(if promoted.is_float() { CastOp::FpTrunc } else { CastOp::Trunc }, value, ty.lower(cx)?))
        })
    }
}

/// A field of a `va_list`.
#[derive(Clone, Copy)]
struct Field {
    address: ir::Value,
    value: ir::Value,
}

impl Step<'_> {
    fn field(&mut self, list: ir::Value, offset: i64, ty: Type) -> Field {
        let address = self.b.offset(list, offset);
        Field { address, value: self.b.load(ty, address, self.b.cx.align_of(ty)) }
    }

    fn past(&mut self, base: ir::Value, bytes: ir::Value) -> ir::Value {
        self.b.gep(Type::I8, Flags::NONE, base, &[bytes])
    }

    fn past_constant(&mut self, base: ir::Value, bytes: u64) -> ir::Value {
        let bytes = self.b.int(Type::I64, bytes as i64);
        self.past(base, bytes)
    }

    fn update(&mut self, field: Field, condition: ir::Value, if_true: ir::Value, if_false: ir::Value) {
        let value = self.b.select(condition, if_true, if_false);
        self.b.store(value, field.address, self.b.cx.align_of(self.b.f.ty(value)));
    }

    /// Gathers the argument into a slot: from `saved`, a piece at each address, if it `fits` the registers.
    fn gather(&mut self, ty: Type, piece: Type, saved: &[ir::Value], fits: ir::Value, stack: Field) -> ir::Value {
        let (slot, step, align) = (self.scratch(ty), self.b.cx.size_of(piece), self.b.cx.align_of(piece));
        for (index, &in_register) in (0..).zip(saved) {
            let on_stack = self.past_constant(stack.value, index * step);
            let source = self.b.select(fits, in_register, on_stack);
            let (value, target) = (self.b.load(piece, source, align), self.past_constant(slot, index * step));
            self.b.store(value, target, align);
        }
        let next = self.past_constant(stack.value, self.b.cx.size_of(ty).next_multiple_of(8));
        self.update(stack, fits, stack.value, next);
        slot
    }

    /// The list is `{i32 integer offset, i32 vector offset, ptr stack, ptr saved registers}`.
    fn next_of_system_v(&mut self, list: ir::Value, ty: Type, passing: Passing) -> ir::Value {
        let stack = self.field(list, 8, Type::PTR);
        let pieces = match passing {
            Passing::Direct(_) => vec![ty],
            Passing::Pieces(pieces) => pieces,
            Passing::OnStack | Passing::ByAddress => {
                let next = self.past_constant(stack.value, self.b.cx.size_of(ty).next_multiple_of(8));
                self.b.store(next, stack.address, Align::of(8));
                return stack.value;
            }
        };
        const STEPS: [i64; 2] = [8, 16];
        const ENDS: [i64; 2] = [48, 176];
        let (offsets, area) = ([0, 4].map(|at| self.field(list, at, Type::I32)), self.field(list, 16, Type::PTR));
        let (mut next, mut saved) = (offsets.map(|field| field.value), Vec::new());
        for class in pieces.iter().map(|piece| usize::from(piece.has_floats())) {
            saved.push(self.past(area.value, next[class]));
            next[class] = self.b.binary_imm(BinOp::Add, next[class], STEPS[class]);
        }
        let [integers, vectors] = [0, 1].map(|class| self.b.icmp_imm(IntPred::Ule, next[class], ENDS[class]));
        let fits = self.b.binary(BinOp::And, integers, vectors);
        (0..2).for_each(|class| self.update(offsets[class], fits, next[class], offsets[class].value));
        let piece = if pieces.len() == 1 && !ty.is_aggregate() { ty } else { Type::I64 };
        self.gather(ty, piece, &saved, fits, stack)
    }

    /// The list is `{ptr stack, ptr integers' end, ptr vectors' end, i32 integer offset, i32 vector offset}`, and the
    /// offsets count up to zero.
    fn next_of_aapcs(&mut self, list: ir::Value, ty: Type, passing: Passing) -> ir::Value {
        let (piece, count) = match passing {
            Passing::Direct(_) => (ty, 1),
            Passing::Pieces(pieces) => self.b.cx.as_array(pieces[0]).unwrap_or((pieces[0], 1)),
            Passing::OnStack | Passing::ByAddress => {
                let holder = self.next_of_aapcs(list, Type::PTR, Passing::Direct(None));
                return self.b.load(Type::PTR, holder, Align::of(8));
            }
        };
        let (end, offset, step) = if piece.is_float() { (16, 28, 16) } else { (8, 24, 8) };
        let (stack, end) = (self.field(list, 0, Type::PTR), self.field(list, end, Type::PTR));
        let offset = self.field(list, offset, Type::I32);
        let (first, next) =
            (self.past(end.value, offset.value), self.b.binary_imm(BinOp::Add, offset.value, (count * step) as i64));
        let saved: Vec<_> = (0..count).map(|index| self.past_constant(first, index * step)).collect();
        // Once an argument misses the registers, so do all later ones of its class.
        let (fits, none_left) = (self.b.icmp_imm(IntPred::Sle, next, 0), self.b.zero(Type::I32));
        self.update(offset, fits, next, none_left);
        self.gather(ty, piece, &saved, fits, stack)
    }
}

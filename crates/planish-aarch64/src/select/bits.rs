//! Shifts, bit fields, and the intrinsics that count and reorder bits.

use super::Selector;
use super::emit::word;
use crate::isa::A;
use crate::regs::ZR;
use planish_codegen::mir::Reg;
use planish_codegen::select::{MAX_DEPTH, Select, SelectCalls, bytes};
use planish_ir::{BinOp, CastOp, Intrinsic, Op, Value, low_mask};

/// How many bits a mask has, if they are the lowest.
fn low_ones(mask: u64) -> Option<u8> {
    (mask != 0 && mask & mask.wrapping_add(1) == 0).then_some(mask.count_ones() as u8)
}

impl Selector<'_> {
    /// `width` bits of `value` from `start` on, extended to `size` bytes.
    pub(super) fn field_of(&mut self, value: Reg, size: u8, start: u8, width: u8, signed: bool) -> Reg {
        self.int_from(if signed { A::Sbfx } else { A::Ubfx }.sized(size).variant(width).immediate(start), &[value])
    }

    /// `value` as another that is shifted by a constant.
    fn shifted_by(&self, value: Value, op: BinOp) -> Option<(Value, u8)> {
        let (f, bits) = (self.f, self.f.ty(value).scalar_bits().into());
        let is_shift = f.op(value) == Op::Binary(op) && self.is_worth_folding(value);
        let amount = is_shift.then(|| f.as_unsigned(f.operand(value, 1))).flatten().filter(|&amount| amount < bits)?;
        Some((f.operand(value, 0), amount as u8))
    }

    /// `value` as the extension of the low bits of another: how many, and whether they are signed.
    fn as_low_bits(&self, value: Value) -> Option<(Value, u8, bool)> {
        let f = self.f;
        match (f.op(value), f.operands(value)) {
            _ if !self.is_worth_folding(value) => None,
            (Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)), &[source]) => {
                Some((source, f.ty(source).scalar_bits() as u8, op == CastOp::SExt))
            }
            (Op::Binary(BinOp::And), &[source, mask]) => Some((source, low_ones(f.as_unsigned(mask)?)?, false)),
            _ => None,
        }
    }

    /// `(x >> start) & mask`, and `(x << start) & mask`, in one instruction.
    pub(super) fn masked_field(&mut self, value: Value, mask: Value) -> Option<Reg> {
        let (f, mask) = (self.f, self.f.as_unsigned(mask)?);
        if let Some((source, start)) = self.shifted_by(value, BinOp::Shl) {
            let (width, source) = (low_ones(mask >> start)?, self.reg(source));
            return Some(self.int_from(A::Ubfiz.sized(word(f.ty(value))).variant(width).immediate(start), &[source]));
        }
        let is_cut = f.op(value) == Op::Cast(CastOp::Trunc) && f.has_one_use(value) && self.is_near(value);
        let shifted = if is_cut { f.operand(value, 0) } else { value };
        let ((source, start), width) = (self.shifted_by(shifted, BinOp::LShr)?, low_ones(mask)?);
        let (ty, source) = (f.ty(shifted), self.reg(source));
        Some(self.field_of(source, word(ty), start, width.min(ty.scalar_bits() as u8 - start), false))
    }

    /// `kept | field`, where `kept` is a value with just the bits of that field cleared.
    pub(super) fn inserted_field(&mut self, kept: Value, field: Value) -> Option<Reg> {
        let (ty, (whole, mask)) = (self.f.ty(kept), self.sole(kept, BinOp::And)?);
        let (low_bits, start) = self.shifted_by(field, BinOp::Shl).unwrap_or((field, 0));
        let (source, width, false) = self.as_low_bits(low_bits)? else { return None };
        let cleared = !self.f.as_unsigned(mask)? & low_mask(ty.scalar_bits());
        (u128::from(low_mask(width.into())) << start == cleared.into()).then(|| {
            let inputs = [self.reg(whole), self.reg(source)];
            self.int_from(A::Bfi.sized(word(ty)).variant(width).immediate(start), &inputs)
        })
    }

    /// The register of a shift count, without the casts and masks that the instruction makes needless.
    fn shift_count(&mut self, mut amount: Value, size: u8) -> Reg {
        for _ in 0..MAX_DEPTH {
            let low_bits = self.as_low_bits(amount).filter(|low_bits| u32::from(low_bits.1) >= (8 * size).ilog2());
            let Some((source, ..)) = low_bits else { break };
            amount = source;
        }
        self.reg(amount)
    }

    pub(super) fn shift(&mut self, inst: Value, op: BinOp) -> Reg {
        let ((value, amount), ty) = (self.f.pair(inst), self.f.ty(inst));
        let (size, bits, signed) = (word(ty), ty.scalar_bits() as u8, op == BinOp::AShr);
        let Some(known) = self.f.as_unsigned(amount).map(|known| (known % u64::from(bits)) as u8) else {
            let value = if op == BinOp::Shl { self.reg(value) } else { self.extend(value, size, signed) };
            let (op, count) = (
                if op == BinOp::Shl { A::Lsl } else { [A::Lsr, A::Asr][usize::from(signed)] },
                self.shift_count(amount, size),
            );
            return self.int_from(op.sized(size), &[value, count]);
        };
        let into_field = |signed: bool, start: u8, width: u8| {
            if signed { A::Sbfiz } else { A::Ubfiz }.sized(size).variant(width.min(bits - start)).immediate(start)
        };
        let (form, source) = match (op, self.shifted_by(value, BinOp::Shl)) {
            (BinOp::Shl, _) => match self.as_low_bits(value) {
                Some((source, width, signed)) => (into_field(signed, known, width), source),
                None => (A::LslImm.sized(size).immediate(known), value),
            },
            (_, Some((source, up))) if up > known => (into_field(signed, up - known, bits - up), source),
            (_, raised) => {
                let (source, up) = raised.unwrap_or((value, 0));
                let source = self.reg(source);
                return self.field_of(source, size, known - up, bits - known, signed);
            }
        };
        let source = self.reg(source);
        self.int_from(form, &[source])
    }

    pub(super) fn funnel_shift(&mut self, leftward: bool, high: Value, low: Value, amount: Value) -> Reg {
        let (size, mut inputs) = (bytes(self.f.ty(high)), [self.reg(high), self.reg(low)]);
        let bits = u64::from(size) * 8;
        let Some(known) = self.f.as_unsigned(amount).map(|known| known % bits) else {
            let count = self.shift_count(amount, size);
            if high != low {
                return self.shift_both(leftward, size, inputs, count);
            }
            inputs[1] = if leftward { self.alu(A::Sub, size, ZR, count) } else { count };
            return self.int_from(A::Ror.sized(size), &inputs);
        };
        if leftward && known == 0 {
            inputs[1] = inputs[0];
        }
        self.int_from(
            A::Extr.sized(size).immediate(if leftward { (bits - known) % bits } else { known } as u8),
            &inputs,
        )
    }

    /// The other word moves in two steps, since a shift by the whole width would leave it as it is.
    fn shift_both(&mut self, leftward: bool, size: u8, [high, low]: [Reg; 2], count: Reg) -> Reg {
        let (own, other, [forward, step, backward]) =
            if leftward { (high, low, [A::Lsl, A::LsrImm, A::Lsr]) } else { (low, high, [A::Lsr, A::LslImm, A::Lsl]) };
        let (stepped, rest) =
            (self.int_from(step.sized(size).immediate(1), &[other]), self.alu(A::Orn, size, ZR, count));
        let (own, other) =
            (self.int_from(forward.sized(size), &[own, count]), self.int_from(backward.sized(size), &[stepped, rest]));
        self.alu(A::Orr, size, own, other)
    }

    pub(super) fn bit_intrinsic(&mut self, intrinsic: Intrinsic, value: Value) -> Reg {
        let (size, value) = (bytes(self.f.ty(value)), self.reg(value));
        let steps: &[A] = match (intrinsic, size) {
            (Intrinsic::Ctlz, _) => &[A::Clz],
            (Intrinsic::Cttz, _) => &[A::Rbit, A::Clz],
            (Intrinsic::BitReverse, _) => &[A::Rbit],
            (Intrinsic::BSwap, 2) => &[A::Rev16],
            (Intrinsic::BSwap, 4) => &[A::RevW],
            (Intrinsic::BSwap, _) => &[A::RevX],
            _ => {
                // Only NEON counts ones. It reads eight bytes, so a spill must keep them all.
                let bits = self.vector_reg(8);
                self.compute(bits, A::FmovFromInt.sized(size), &[value]);
                let counts = self.float_from(A::Cnt.sized(8).variant(1), &[bits]);
                let total = self.float_from(A::Addv.sized(8).variant(1), &[counts]);
                return self.int_from(A::FmovToInt.sized(4), &[total]);
            }
        };
        steps.iter().fold(value, |value, op| self.int_from(op.sized(size.max(4)), &[value]))
    }
}

//! Scalar integer arithmetic.
//!
//! The bits of a register above its value's type hold anything, so narrow operations run at 32 bits. An `i1` is a
//! byte that is zero or one.

use super::Selector;
use super::emit::Source;
use crate::opcodes::X;
use crate::regs::{Cond, RCX};
use planish_codegen::legalize::joined_parts;
use planish_codegen::mir::Reg;
use planish_codegen::select::{Mem, Select, SelectCalls, bytes, def, read, tied};
use planish_ir::{BinOp, CastOp, Flags, IntPred, Op, Type, Value};
use planish_target::Feature;
use smallvec::SmallVec;

pub fn alu_opcode(op: BinOp) -> Option<X> {
    Some(match op {
        BinOp::Add => X::Add,
        BinOp::Sub => X::Sub,
        BinOp::And => X::And,
        BinOp::Or => X::Or,
        BinOp::Xor => X::Xor,
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn integer_cast(&mut self, inst: Value, op: CastOp) -> Reg {
        let (value, size) = (self.f.operand(inst, 0), bytes(self.f.ty(inst)).max(4));
        let is_compare =
            matches!(self.f.op(value), Op::ICmp(_) | Op::FCmp(_)) && !self.is_wanted(value) && self.is_near(value);
        match op {
            CastOp::Trunc if self.f.flags(inst).has(Flags::NUW) => self.reg(value),
            CastOp::Trunc => {
                let value = self.reg(value);
                self.alu(X::And, 4, value, Source::Imm(1))
            }
            _ if is_compare => {
                let bit = self.zero_or_one(value);
                if op == CastOp::SExt { self.in_place(X::Neg, size, bit) } else { bit }
            }
            // An `i32` that stands for its own extension must really be extended, whatever its register holds.
            _ => self.extend(value, if op == CastOp::ZExt { 8 } else { size }, op == CastOp::SExt),
        }
    }

    pub(super) fn integer_binary(&mut self, inst: Value, op: BinOp) -> Option<Reg> {
        let (f, ty) = (self.f, self.f.ty(inst));
        if ty == Type::I128 {
            match op {
                BinOp::Mul => self.full_product(inst),
                _ => {
                    let results = self.carry_chain(op == BinOp::Add, f.pair(inst));
                    self.define_parts(inst, |_, index| results[index]);
                }
            }
            return None;
        }
        let size = bytes(ty).max(4);
        let Some(opcode) = alu_opcode(op) else {
            return match op {
                BinOp::Mul => Some(self.multiply(inst, size)),
                _ if op.is_shift() => Some(self.shift(inst, op)),
                _ => self.divide(inst, op),
            };
        };
        let (left, right) = if op == BinOp::Sub { f.pair(inst) } else { self.best_order(f.pair(inst), size) };
        let special = match op {
            BinOp::Add | BinOp::Sub if let Some(test) = self.as_carry(right) => {
                Some(self.with_carry(op, size, left, test))
            }
            BinOp::Add if let Some(test) = self.as_carry(left) => Some(self.with_carry(op, size, right, test)),
            _ if self.is_addition(inst) => self.add_by_lea(size, left, right),
            BinOp::Sub if f.is_zero(left) => Some(self.apply_in_place(X::Neg, size, right)),
            BinOp::Xor if f.is_all_ones(right) && ty != Type::I1 => Some(self.apply_in_place(X::Not, size, left)),
            BinOp::And if ty != Type::I1 => self.special_and(size, left, right),
            _ => None,
        };
        special.or_else(|| {
            let (right, left) = (self.source_or_immediate(right, size), self.reg(left));
            Some(self.alu(if self.is_addition(inst) { X::Add } else { opcode }, size, left, right))
        })
    }

    /// The compare that `value` is the extension of, if the carry flag alone gives its outcome.
    fn as_carry(&self, value: Value) -> Option<Value> {
        let f = self.f;
        let test = (f.op(value) == Op::Cast(CastOp::ZExt) && f.has_one_use(value)).then(|| f.operand(value, 0))?;
        let is_below = f.op(test) == Op::ICmp(IntPred::Ult) && f.block_of(test) == Some(self.block);
        (is_below && !f.is_constant(f.operand(test, 0))).then_some(test)
    }

    fn with_carry(&mut self, op: BinOp, size: u8, value: Value, test: Value) -> Reg {
        let (value, condition) = (self.reg(value), self.condition(test));
        debug_assert_eq!(condition, Cond::BELOW);
        self.alu(if op == BinOp::Add { X::Adc } else { X::Sbb }, size, value, Source::Imm(0))
    }

    fn apply_in_place(&mut self, op: X, size: u8, value: Value) -> Reg {
        let value = self.reg(value);
        self.in_place(op, size, value)
    }

    /// A value that only the current instruction needs, as another shifted left by at most three.
    fn as_scaled(&self, value: Value) -> Option<(Value, u8)> {
        let (inner, amount) = self.sole(value, BinOp::Shl)?;
        Some((inner, self.f.as_unsigned(amount).filter(|&amount| amount <= 3)? as u8))
    }

    /// A sum that one `lea` does in place of two or three instructions.
    fn add_by_lea(&mut self, size: u8, left: Value, right: Value) -> Option<Reg> {
        let (mut terms, mut offset) = ((Some(left), right), 0);
        if let Some(known) = self.immediate(right) {
            let inner = self.sole(left, BinOp::Add).filter(|&(a, b)| !self.f.is_constant(a) && !self.f.is_constant(b));
            (terms, offset) = (inner.map_or((None, left), |(a, b)| (Some(a), b)), known);
        }
        if let Some(base) = terms.0.filter(|&base| self.as_scaled(base).is_some()) {
            terms = (Some(terms.1), base);
        }
        let (index, shift) = self.as_scaled(terms.1).unwrap_or((terms.1, 0));
        if shift == 0 && (offset == 0 || terms.0.is_none()) {
            return None;
        }
        let (base, index) = (terms.0.map(|base| self.reg(base)), self.reg(index));
        Some(self.lea(size, Mem::indexed(base, index, shift).plus(offset)))
    }

    /// How many low bits are set in a mask that only the current instruction needs, and the size of the mask.
    fn as_low_mask(&self, mut mask: Value) -> Option<(Value, u8)> {
        let f = self.f;
        if f.op(mask) == Op::Cast(CastOp::ZExt) && f.has_one_use(mask) {
            mask = f.operand(mask, 0);
        }
        let (shifted, start) = match self.sole(mask, BinOp::Add) {
            Some((power, step)) => (f.is_all_ones(step).then_some(power)?, 1),
            None => (self.complement_of(mask)?, -1),
        };
        let (base, count) = self.sole(shifted, BinOp::Shl)?;
        (f.as_signed(base) == Some(start) && bytes(f.ty(mask)) >= 4)
            .then(|| (self.low_byte_of(count), bytes(f.ty(mask))))
    }

    /// A value with the same low eight bits, which may be there with less work.
    fn low_byte_of(&self, value: Value) -> Value {
        let value = self.root(value);
        let is_extension = matches!(self.f.op(value), Op::Cast(CastOp::ZExt | CastOp::SExt)) && !self.is_wanted(value);
        if is_extension && self.f.ty(self.f.operand(value, 0)) != Type::I1 && self.is_near(value) {
            self.root(self.f.operand(value, 0))
        } else {
            value
        }
    }

    fn special_and(&mut self, size: u8, left: Value, right: Value) -> Option<Reg> {
        let f = self.f;
        match f.as_unsigned(right) {
            Some(mask @ (0xff | 0xffff | 0xffff_ffff)) if mask.count_ones() < f.ty(left).scalar_bits() => {
                let (op, kept) = [(X::Movzx8, 1), (X::Movzx16, 2), (X::Mov, 4)][mask.count_ones() as usize / 16];
                let source = self.source(left, kept);
                return Some(self.unary(op, 4, source));
            }
            Some(mask @ ..=0xffff_ffff) => {
                let left = self.reg(left);
                return Some(self.alu(X::And, 4, left, Source::Imm(mask as i32)));
            }
            Some(_) => return None,
            None if !self.has(Feature::Bmi) => return None,
            None => {}
        }
        for (one, other) in [(left, right), (right, left)] {
            if let Some((count, size)) = self.as_low_mask(one).filter(|_| self.has(Feature::Bmi2)) {
                let (value, count, result) = (self.reg(other), self.reg(count), self.int_reg());
                self.emit(X::Bzhi, size, &[def(result), read(value), read(count)]);
                return Some(result);
            }
            let is_one_less = self.sole(one, BinOp::Add).is_some_and(|(x, step)| x == other && f.is_all_ones(step));
            let is_negation = self.sole(one, BinOp::Sub).is_some_and(|(zero, x)| x == other && f.is_zero(zero));
            if is_one_less || is_negation {
                let source = self.reg(other);
                return Some(self.unary(if is_one_less { X::Blsr } else { X::Blsi }, size, source));
            } else if let Some(inverted) = self.complement_of(one) {
                let (inverted, source, result) = (self.reg(inverted), self.source(other, size), self.int_reg());
                self.emit_with(X::Andn, size, &[def(result), read(inverted)], source);
                return Some(result);
            }
        }
        None
    }

    /// The register of a shift count, without a mask that the instruction applies anyway.
    pub(super) fn shift_count(&mut self, amount: Value, size: u8) -> Reg {
        let (f, amount, kept) = (self.f, self.low_byte_of(amount), u64::from(size) * 8 - 1);
        let is_masked = f.op(amount) == Op::Binary(BinOp::And)
            && self.is_near(amount)
            && f.as_unsigned(f.operand(amount, 1)).is_some_and(|mask| mask & kept == kept);
        self.reg(if is_masked { f.operand(amount, 0) } else { amount })
    }

    pub(super) fn by_cl(&mut self, op: X, size: u8, operands: &[Reg], count: Reg) -> Reg {
        let result = self.int_reg();
        self.copy(RCX, count);
        self.emit(op, size, &[tied(result)]).operands.extend(operands.iter().chain(&[RCX]).map(|&reg| read(reg)));
        result
    }

    /// `(x >> down & mask) << up` in two instructions, if `value` is the part in parentheses.
    pub(super) fn field_at(&mut self, mut value: Value, up: u32) -> Option<Reg> {
        let f = self.f;
        if f.op(value) == Op::Cast(CastOp::ZExt) && f.has_one_use(value) {
            value = f.operand(value, 0);
        }
        let (shifted, mask) = self.sole(value, BinOp::And)?;
        let ((whole, down), mask) = (self.sole(shifted, BinOp::LShr)?, f.as_unsigned(mask)?);
        let (down, bits) = (u32::try_from(f.as_unsigned(down)?).ok()?, f.ty(value).scalar_bits());
        if bits < 32 || !(up..bits).contains(&down) || mask >> (bits - down).min(31 - up) != 0 {
            return None;
        }
        let (whole, size) = (self.reg(whole), bytes(f.ty(value)));
        let lowered = if down == up { whole } else { self.alu(X::Shr, size, whole, Source::Imm((down - up) as i32)) };
        Some(self.alu(X::And, 4, lowered, Source::Imm((mask << up) as i32)))
    }

    fn shift(&mut self, inst: Value, op: BinOp) -> Reg {
        let ((value, amount), size) = (self.f.pair(inst), bytes(self.f.ty(inst)).max(4));
        let (legacy, flagless) = match op {
            BinOp::Shl => (X::Shl, X::Shlx),
            BinOp::LShr => (X::Shr, X::Shrx),
            _ => (X::Sar, X::Sarx),
        };
        if let (BinOp::Shl, Some(known @ ..32)) = (op, self.f.as_unsigned(amount))
            && let Some(field) = self.field_at(value, known as u32)
        {
            return field;
        }
        let value = if op == BinOp::Shl { self.reg(value) } else { self.extend(value, size, op == BinOp::AShr) };
        if let Some(known) = self.f.as_unsigned(amount) {
            return self.alu(legacy, size, value, Source::Imm((known % (u64::from(size) * 8)) as i32));
        }
        let count = self.shift_count(amount, size);
        if !self.has(Feature::Bmi2) {
            return self.by_cl(legacy, size, &[value], count);
        }
        let result = self.int_reg();
        self.emit(flagless, size, &[def(result), read(value), read(count)]);
        result
    }

    /// The words of a sum or difference, with the flags as for the whole. Narrow operands are one word.
    pub(super) fn carry_chain(&mut self, adds: bool, (left, right): (Value, Value)) -> SmallVec<[Reg; 2]> {
        let (left, right) = (joined_parts(self.f, &left), joined_parts(self.f, &right));
        let size = bytes(self.f.ty(left[0]));
        let mut operands = SmallVec::<[(Reg, Source); 2]>::new();
        for (&left, &right) in left.iter().zip(right) {
            let (left, right) = if adds { self.best_order((left, right), size) } else { (left, right) };
            operands.push((self.reg(left), self.source_or_immediate(right, size)));
        }
        let (first, later) = if adds { (X::Add, X::Adc) } else { (X::Sub, X::Sbb) };
        let step = |(index, (left, right))| self.alu(if index == 0 { first } else { later }, size, left, right);
        operands.into_iter().enumerate().map(step).collect()
    }

    pub(super) fn count_zeros(&mut self, leading: bool, value: Value, zero_is_poison: bool) -> Reg {
        let size = bytes(self.f.ty(value));
        let (source, bits) = (self.source(value, size), i32::from(size) * 8);
        if self.has(if leading { Feature::Lzcnt } else { Feature::Bmi }) {
            return self.unary(if leading { X::Lzcnt } else { X::Tzcnt }, size, source);
        }
        let if_zero = (!zero_is_poison).then(|| self.int(if leading { 2 * bits - 1 } else { bits }.into()));
        let mut position = self.unary(if leading { X::Bsr } else { X::Bsf }, size, source);
        if let Some(if_zero) = if_zero {
            position = self.cmov(Cond::EQUAL, size, position, if_zero);
        }
        if leading { self.alu(X::Xor, 4, position, Source::Imm(bits - 1)) } else { position }
    }

    pub(super) fn funnel_shift(&mut self, leftward: bool, high: Value, low: Value, amount: Value) -> Reg {
        let size = bytes(self.f.ty(high));
        let (bits, rotates, high, low) = (u64::from(size) * 8, high == low, self.reg(high), self.reg(low));
        let Some(known) = self.f.as_unsigned(amount).map(|known| known % bits) else {
            let count = self.shift_count(amount, size);
            return match (rotates, leftward) {
                (true, _) => self.by_cl(if leftward { X::Rol } else { X::Ror }, size, &[high], count),
                (false, true) => self.by_cl(X::Shld, size, &[high, low], count),
                (false, false) => self.by_cl(X::Shrd, size, &[low, high], count),
            };
        };
        let up = if leftward { known } else { bits - known } as u8;
        if known == 0 {
            if leftward { high } else { low }
        } else if !rotates {
            let result = self.alu(X::ShldImm, size, high, low);
            self.with_immediate(result, up)
        } else if self.has(Feature::Bmi2) && size >= 4 {
            let result = self.unary(X::Rorx, size, high);
            self.with_immediate(result, bits as u8 - up)
        } else {
            self.alu(X::Rol, size, high, Source::Imm(up.into()))
        }
    }
}

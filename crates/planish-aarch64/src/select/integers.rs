//! Scalar sums and logic, with the shifts and extensions that they take in.
//!
//! The bits of a register above its value's type hold anything, so narrow operations run at 32 bits. An `i1` is a
//! whole register that is zero or one.

use super::Selector;
use super::address::MAX_EXTENDED_SHIFT;
use super::emit::{Second, word};
use crate::isa::immediates::{bit_mask, is_addend};
use crate::isa::{A, extension, shift};
use crate::regs::ZR;
use planish_codegen::legalize::joined_parts;
use planish_codegen::mir::Reg;
use planish_codegen::select::{Select, SelectCalls, bytes};
use planish_ir::{BinOp, CastOp, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

impl Selector<'_> {
    /// Whether taking `value` into its user may save computing it, and keeps its operands alive only briefly.
    pub(super) fn is_worth_folding(&self, value: Value) -> bool {
        self.is_near(value) && !self.is_wanted(value)
    }

    pub(super) fn integer_cast(&mut self, inst: Value, op: CastOp) -> Reg {
        let (value, size) = (self.f.operand(inst, 0), word(self.f.ty(inst)));
        match op {
            CastOp::Trunc => {
                let value = self.reg(value);
                self.low_bit(value)
            }
            CastOp::SExt if self.is_worth_folding(value) && self.is_computed_in_flags(value) => {
                let condition = self.condition(value);
                self.int_from(A::Csetm.sized(size).variant(condition.0), &[])
            }
            // An `i32` that stands for its own extension must really be extended, whatever its register holds.
            _ => self.extend(value, if op == CastOp::ZExt { 8 } else { size }, op == CastOp::SExt),
        }
    }

    /// `value` as another that is shifted by a constant, with the kind of shift.
    fn as_shifted(&self, value: Value, may_rotate: bool) -> Option<(Value, u8, u8)> {
        let (f, bits) = (self.f, u64::from(self.f.ty(value).scalar_bits()));
        let (source, kind, amount) = match (f.op(value), f.operands(value)) {
            (Op::Binary(BinOp::Shl), &[source, amount]) => (source, shift::LEFT, amount),
            (Op::Binary(BinOp::LShr), &[source, amount]) if bits >= 32 => (source, shift::RIGHT, amount),
            (Op::Binary(BinOp::AShr), &[source, amount]) if bits >= 32 => (source, shift::ARITHMETIC, amount),
            (Op::Call(_), &[_, high, low, amount]) if may_rotate && high == low => (high, shift::ROTATE, amount),
            _ => return None,
        };
        let amount = f.as_unsigned(amount).filter(|&amount| amount < bits && self.is_worth_folding(value))?;
        let amount = match f.intrinsic(value) {
            Some(Intrinsic::FShl) => (bits - amount) % bits,
            _ if kind != shift::ROTATE => amount,
            intrinsic => (intrinsic == Some(Intrinsic::FShr)).then_some(amount)?,
        };
        Some((source, kind, amount as u8))
    }

    /// `value` as the extension of another's low bytes.
    fn as_extended(&self, value: Value) -> Option<(Value, u8)> {
        let f = self.f;
        let (source, size, signed) = match (f.op(value), f.operands(value)) {
            (Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)), &[source]) if f.ty(source) != Type::I1 => {
                (source, bytes(f.ty(source)), op == CastOp::SExt)
            }
            (Op::Binary(BinOp::And), &[source, mask]) => match f.as_unsigned(mask)? {
                mask @ (0xff | 0xffff | 0xffff_ffff) => (source, mask.count_ones() as u8 / 8, false),
                _ => return None,
            },
            _ => return None,
        };
        // A load extends for nothing.
        let is_free =
            self.alias_of(value).is_some() || (signed && matches!(f.op(source), Op::Load(_)) && f.has_one_use(source));
        (!is_free && self.is_worth_folding(value)).then_some((source, extension(size, signed)))
    }

    /// Whether `left` is the better one to have as the last operand.
    pub(super) fn folds_better(&self, left: Value, right: Value) -> bool {
        let rank = |value: Value| match self.f.is_constant(value) {
            true => 2,
            false => u8::from(self.as_shifted(value, true).is_some() || self.as_extended(value).is_some()),
        };
        rank(left) > rank(right)
    }

    pub(super) fn shifted_operand(&mut self, value: Value, may_rotate: bool) -> Second {
        let (source, kind, amount) = self.as_shifted(value, may_rotate).unwrap_or((value, shift::LEFT, 0));
        Second::Shifted(self.reg(source), kind, amount)
    }

    pub(super) fn arithmetic_operand(&mut self, value: Value) -> Second {
        let (unshifted, amount) = match self.as_shifted(value, false) {
            Some((source, shift::LEFT, amount @ ..=MAX_EXTENDED_SHIFT)) => (source, amount),
            _ => (value, 0),
        };
        match (self.known_int(value), self.as_extended(unshifted)) {
            (Some(known), _) if is_addend(known) => Second::Immediate(known),
            (_, Some((source, extension))) => Second::Extended(self.reg(source), extension, amount),
            _ => self.shifted_operand(value, false),
        }
    }

    pub(super) fn integer_binary(&mut self, inst: Value, op: BinOp) -> Option<Reg> {
        let (f, size) = (self.f, word(self.f.ty(inst)));
        if f.ty(inst) == Type::I128 {
            let results = if op == BinOp::Mul {
                self.full_product(inst)
            } else {
                self.carry_chain(op == BinOp::Add, f.pair(inst))
            };
            self.define_parts(inst, |_, index| results[index]);
            return None;
        }
        let (mut left, mut right) = f.pair(inst);
        if op.is_commutative() && self.folds_better(left, right) {
            (left, right) = (right, left);
        }
        Some(match op {
            BinOp::Add | BinOp::Sub => self.sum(op == BinOp::Sub, size, left, right),
            BinOp::And | BinOp::Or | BinOp::Xor => self.logic(inst, op, left, right),
            BinOp::Mul => self.multiply(size, left, right),
            _ if op.is_shift() => self.shift(inst, op),
            _ => self.divide(op, size, left, right),
        })
    }

    /// The `i1` that `value` is the zero extension of, if that is best left in the flags.
    fn as_counted(&self, value: Value) -> Option<Value> {
        let f = self.f;
        let bit = (f.op(value) == Op::Cast(CastOp::ZExt) && f.has_one_use(value)).then(|| f.operand(value, 0))?;
        (self.is_worth_folding(bit) && self.is_computed_in_flags(bit)).then_some(bit)
    }

    fn sum(&mut self, subtracts: bool, size: u8, left: Value, right: Value) -> Reg {
        for (kept, added) in [(left, right), (right, left)].into_iter().take(if subtracts { 1 } else { 2 }) {
            if let Some(result) = self.multiply_and_add(subtracts, size, kept, added) {
                return result;
            } else if let Some(bit) = self.as_counted(added).filter(|_| !subtracts) {
                let (kept, condition) = (self.reg(kept), self.condition(bit));
                return self.int_from(A::Csinc.sized(size).variant(condition.inverse().0), &[kept, kept]);
            }
        }
        let (left, right) = match self.known_int(left) {
            Some(0) if subtracts => (ZR, self.shifted_operand(right, false)),
            _ => (self.reg(left), self.arithmetic_operand(right)),
        };
        self.alu(if subtracts { A::Sub } else { A::Add }, size, left, right)
    }

    fn logic(&mut self, inst: Value, op: BinOp, left: Value, right: Value) -> Reg {
        let (f, ty, size) = (self.f, self.f.ty(inst), word(self.f.ty(inst)));
        let (plain, inverting) = match op {
            BinOp::And => (A::And, A::Bic),
            BinOp::Or => (A::Orr, A::Orn),
            _ => (A::Eor, A::Eon),
        };
        let special = match op {
            BinOp::Xor if ty == Type::I1 => {
                (f.is_all_ones(right) && self.is_worth_folding(left) && self.is_computed_in_flags(left)).then(|| {
                    let condition = self.condition(left);
                    self.set(condition.inverse())
                })
            }
            _ if ty == Type::I1 => self.chain_into_register(inst),
            BinOp::Xor if f.is_all_ones(right) => {
                let inverted = self.shifted_operand(left, true);
                Some(self.alu(A::Orn, size, ZR, inverted))
            }
            BinOp::And => self.masked_field(left, right),
            BinOp::Or => self.inserted_field(left, right).or_else(|| self.inserted_field(right, left)),
            _ => None,
        };
        if let Some(result) = special {
            return result;
        } else if let Some(mask) = f.as_unsigned(right) {
            // Above a narrow type, ones do as well as zeros, except where the result counts as zero-extended.
            let extended = f.as_signed(right).filter(|_| op != BinOp::And && ty != Type::I1);
            let fitting =
                [Some(mask as i64), extended].into_iter().flatten().find(|&mask| bit_mask(mask, size).is_some());
            let (left, right) = (self.reg(left), fitting.map_or_else(|| self.reg(right).into(), Second::Immediate));
            return self.alu(plain, size, left, right);
        }
        let complement = |value| self.complement_of(value).filter(|_| ty != Type::I1 || op == BinOp::And);
        let (op, left, right) = match (complement(right), complement(left)) {
            (Some(inverted), _) => (inverting, left, inverted),
            (_, Some(inverted)) => (inverting, right, inverted),
            _ => (plain, left, right),
        };
        let (left, right) = (self.reg(left), self.shifted_operand(right, true));
        self.alu(op, size, left, right)
    }

    /// The words of a sum or difference, with the flags as for the whole. Narrow operands are one word.
    pub(super) fn carry_chain(&mut self, adds: bool, (left, right): (Value, Value)) -> SmallVec<[Reg; 2]> {
        let (left, right) = (joined_parts(self.f, &left), joined_parts(self.f, &right));
        let (size, known) = (bytes(self.f.ty(left[0])), self.known_int(right[0]).filter(|&known| is_addend(known)));
        let lowest = (self.reg(left[0]), known.map_or_else(|| self.reg(right[0]).into(), Second::Immediate));
        let higher: SmallVec<[[Reg; 2]; 2]> = left
            .iter()
            .zip(right)
            .skip(1)
            .map(|(&left, &right)| [self.reg_or_zero(left), self.reg_or_zero(right)])
            .collect();
        let (first, later) = if adds { (A::Adds, A::Adcs) } else { (A::Subs, A::Sbcs) };
        let lowest = self.alu(first, size, lowest.0, lowest.1);
        std::iter::once(lowest).chain(higher.iter().map(|words| self.int_from(later.sized(size), words))).collect()
    }
}

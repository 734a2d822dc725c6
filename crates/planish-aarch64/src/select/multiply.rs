//! Multiplication, division and the overflow checks.

use super::Selector;
use super::emit::Second;
use crate::isa::{A, extension, shift};
use crate::regs::{Cond, ZR};
use planish_codegen::mir::Reg;
use planish_codegen::select::{Select, SelectCalls, bytes};
use planish_ir::{BinOp, CastOp, Flags, Intrinsic, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

/// The condition that holds after an overflow check's instructions if it overflowed.
pub fn overflow_condition(intrinsic: Intrinsic) -> Option<Cond> {
    use Intrinsic::*;
    match intrinsic {
        UAddOverflow => Some(Cond::HS),
        USubOverflow => Some(Cond::LO),
        SAddOverflow | SSubOverflow => Some(Cond::VS),
        SMulOverflow | UMulOverflow => Some(Cond::NE),
        _ => None,
    }
}

/// A product with a constant that one sum with a shift gives: the instruction, whether it starts from zero, and the shift.
fn by_one_sum(factor: i64) -> Option<(A, bool, u8)> {
    let power = |value: i64| (value > 0 && value < 1 << 31 && value.count_ones() == 1).then(|| value.ilog2() as u8);
    let forms = [
        (A::Add, true, factor),
        (A::Sub, true, factor.wrapping_neg()),
        (A::Add, false, factor.wrapping_sub(1)),
        (A::Sub, false, 1i64.wrapping_sub(factor)),
    ];
    forms.into_iter().find_map(|(op, from_zero, step)| Some((op, from_zero, power(step)?)))
}

impl Selector<'_> {
    pub(super) fn times(&mut self, size: u8, value: Reg, factor: i64) -> Reg {
        if let Some((op, from_zero, amount)) = by_one_sum(factor) {
            return self.alu(op, size, if from_zero { ZR } else { value }, Second::Shifted(value, shift::LEFT, amount));
        }
        let factor = self.int(factor);
        self.int_from(A::Mul.sized(size), &[value, factor])
    }

    /// The 32-bit values whose extensions two `i64` are, and whether they are signed.
    fn narrow_factors(&self, left: Value, right: Value) -> Option<([Value; 2], bool)> {
        let f = self.f;
        let narrow = |value: Value, signed: bool| match (f.op(value), f.as_signed(value)) {
            (_, Some(known)) => {
                if signed { i32::try_from(known).is_ok() } else { u32::try_from(known).is_ok() }.then_some(value)
            }
            (Op::Cast(op), _) if op == if signed { CastOp::SExt } else { CastOp::ZExt } && self.is_near(value) => {
                Some(f.operand(value, 0)).filter(|&source| f.ty(source) == Type::I32)
            }
            _ => None,
        };
        let signs = [true, false].into_iter().filter(|_| f.ty(left) == Type::I64);
        signs.into_iter().find_map(|signed| Some(([narrow(left, signed)?, narrow(right, signed)?], signed)))
    }

    /// `ops` are for whole, signed narrow and unsigned narrow factors.
    fn product(&mut self, ops: [A; 3], size: u8, (left, right): (Value, Value), addend: Option<Value>) -> Reg {
        let (factors, op) = match self.narrow_factors(left, right) {
            Some((factors, signed)) => (factors, if signed { ops[1] } else { ops[2] }),
            None => ([left, right], ops[0]),
        };
        let mut inputs: SmallVec<[Reg; 3]> = factors.iter().map(|&factor| self.reg(factor)).collect();
        inputs.extend(addend.map(|addend| self.reg_or_zero(addend)));
        self.int_from(op.sized(size), &inputs)
    }

    pub(super) fn multiply(&mut self, size: u8, left: Value, right: Value) -> Reg {
        match self.known_int(right).filter(|&factor| by_one_sum(factor).is_some()) {
            Some(factor) => {
                let left = self.reg(left);
                self.times(size, left, factor)
            }
            None => self.product([A::Mul, A::Smull, A::Umull], size, (left, right), None),
        }
    }

    /// Adds `term` to `kept`, or subtracts it, if it is a product that nothing else needs.
    pub(super) fn multiply_and_add(&mut self, subtracts: bool, size: u8, kept: Value, term: Value) -> Option<Reg> {
        let factors =
            self.sole(term, BinOp::Mul).filter(|factors| self.known_int(factors.1).and_then(by_one_sum).is_none())?;
        let ops = if subtracts { [A::Msub, A::Smsubl, A::Umsubl] } else { [A::Madd, A::Smaddl, A::Umaddl] };
        Some(self.product(ops, size, factors, Some(kept)))
    }

    pub(super) fn full_product(&mut self, inst: Value) -> SmallVec<[Reg; 2]> {
        let (left, right) = self.f.pair(inst);
        let (factors, high) =
            ([self.reg(left), self.reg(right)], if self.f.flags(inst).has(Flags::NSW) { A::Smulh } else { A::Umulh });
        [A::Mul, high].into_iter().map(|op| self.int_from(op.sized(8), &factors)).collect()
    }

    /// Leaves "not equal" in the flags if the product overflowed.
    fn checked_product(&mut self, signed: bool, (left, right): (Value, Value)) -> Reg {
        let factors = [self.reg(left), self.reg(right)];
        if bytes(self.f.ty(left)) == 4 {
            let product = self.int_from(if signed { A::Smull } else { A::Umull }.sized(8), &factors);
            self.set_flags(A::Cmp, 8, product, Second::Extended(product, extension(4, signed), 0));
            return product;
        }
        let [low, high] =
            [A::Mul, if signed { A::Smulh } else { A::Umulh }].map(|op| self.int_from(op.sized(8), &factors));
        self.set_flags(
            A::Cmp,
            8,
            high,
            if signed { Second::Shifted(low, shift::ARITHMETIC, 63) } else { Second::Immediate(0) },
        );
        low
    }

    pub(super) fn overflow_check(&mut self, call: Value, intrinsic: Intrinsic, condition: Cond) {
        use Intrinsic::*;
        let operands = (self.f.operand(call, 1), self.f.operand(call, 2));
        let results = match intrinsic {
            SMulOverflow | UMulOverflow => smallvec![self.checked_product(intrinsic == SMulOverflow, operands)],
            _ => self.carry_chain(matches!(intrinsic, SAddOverflow | UAddOverflow), operands),
        };
        self.define_parts(call, |this, index| results.get(index).copied().unwrap_or_else(|| this.set(condition)));
    }

    pub(super) fn divide(&mut self, op: BinOp, size: u8, left: Value, right: Value) -> Reg {
        let (left, right, signed) = (self.reg(left), self.reg(right), matches!(op, BinOp::SDiv | BinOp::SRem));
        let quotient = self.int_from(if signed { A::Sdiv } else { A::Udiv }.sized(size), &[left, right]);
        if matches!(op, BinOp::SDiv | BinOp::UDiv) {
            quotient
        } else {
            self.int_from(A::Msub.sized(size), &[quotient, right, left])
        }
    }
}

//! Integer arithmetic: `i1`, overflow checks, saturation, minima and maxima. All of it works on vectors too.

use super::Expander;
use planish_ir::{BinOp, CastOp, IntPred, Intrinsic, Op, Type, Value};

/// A wider product would take too much code, which grows with the square of the width.
const MAX_UNROLLED_PRODUCT: u32 = 1024;

impl Expander<'_> {
    #[inline]
    pub(super) fn integer_arithmetic(&mut self, inst: Value, op: BinOp) -> Option<Value> {
        let ((left, right), ty) = (self.f.pair(inst), self.f.ty(inst));
        match op {
            BinOp::Mul if ty.scalar_bits() > MAX_UNROLLED_PRODUCT => self.long_multiplication(inst),
            _ if ty.scalar() != Type::I1 => op.is_division().then(|| self.division(inst, op))?,
            BinOp::And | BinOp::Or | BinOp::Xor => None,
            BinOp::Add | BinOp::Sub => Some(self.binary(BinOp::Xor, left, right)),
            BinOp::Mul => Some(self.binary(BinOp::And, left, right)),
            BinOp::URem | BinOp::SRem => Some(self.zero(ty)),
            // The only shift that is defined is by zero, and the only division by one.
            _ => Some(left),
        }
    }

    /// Multiplies by one word of the second operand at a time.
    fn long_multiplication(&mut self, inst: Value) -> Option<Value> {
        let ((left, right), ty) = (self.f.pair(inst), self.f.ty(inst));
        if self.f.op(right) == Op::Cast(CastOp::ZExt) && self.bits_of(self.f.operand(right, 0)) <= 64 {
            return None;
        }
        let (zero, [before, body, after]) = (self.zero(ty), self.open_loop(inst));
        let [sum, factor, words] = [zero, left, right].map(|start| self.phi(body, ty, &[(before, start)]));
        let word = self.cast(CastOp::Trunc, words, Type::I64);
        let word = self.cast(CastOp::ZExt, word, ty);
        let row = self.binary(BinOp::Mul, factor, word);
        let next =
            [self.binary(BinOp::Add, sum, row), self.shift(BinOp::Shl, factor, 64), self.shift(BinOp::LShr, words, 64)];
        let done = self.icmp_imm(IntPred::Eq, next[2], 0);
        self.branch(done, after, body);
        [sum, factor, words].into_iter().zip(next).for_each(|(phi, next)| self.f.add_incoming(phi, body, next));
        Some(next[0])
    }

    pub(super) fn pick(&mut self, pred: IntPred, left: Value, right: Value) -> Value {
        let takes_left = self.icmp(pred, left, right);
        self.select(takes_left, left, right)
    }

    /// The wrapped result of an operation, and whether it overflowed.
    pub(super) fn checked(&mut self, intrinsic: Intrinsic, left: Value, right: Value) -> (Value, Value) {
        let bits = self.bits_of(left);
        match intrinsic {
            Intrinsic::UAddOverflow => {
                let sum = self.binary(BinOp::Add, left, right);
                (sum, self.icmp(IntPred::Ult, sum, left))
            }
            Intrinsic::USubOverflow => (self.binary(BinOp::Sub, left, right), self.icmp(IntPred::Ult, left, right)),
            Intrinsic::SAddOverflow | Intrinsic::SSubOverflow => {
                let adds = intrinsic == Intrinsic::SAddOverflow;
                let result = self.binary(if adds { BinOp::Add } else { BinOp::Sub }, left, right);
                let fell = self.icmp(IntPred::Slt, result, left);
                let should_fall = self.icmp_imm(if adds { IntPred::Slt } else { IntPred::Sgt }, right, 0);
                (result, self.binary(BinOp::Xor, fell, should_fall))
            }
            _ if bits > planish_ir::MAX_INT_BITS / 2 => self.checked_by_division(intrinsic, left, right),
            _ => {
                let (signed, wide) = (intrinsic == Intrinsic::SMulOverflow, (2 * bits).max(32));
                let (left, right) = (self.resize_to(left, wide, signed), self.resize_to(right, wide, signed));
                let product = self.binary(BinOp::Mul, left, right);
                let result = self.resize_to(product, bits, false);
                let kept = self.resize_to(result, wide, signed);
                (result, self.icmp(IntPred::Ne, kept, product))
            }
        }
    }

    /// For integers too wide to double.
    fn checked_by_division(&mut self, intrinsic: Intrinsic, left: Value, right: Value) -> (Value, Value) {
        let (ty, product) = (self.f.ty(left), self.binary(BinOp::Mul, left, right));
        let (mut limit, mut sides) = (self.int(ty, -1), [left, right]);
        if intrinsic == Intrinsic::SMulOverflow {
            let (signs, largest) = (self.binary(BinOp::Xor, left, right), self.bit_range(ty, 0, ty.scalar_bits() - 1));
            let negative = self.shift(BinOp::LShr, signs, ty.scalar_bits() - 1);
            (limit, sides) = (self.binary(BinOp::Add, largest, negative), sides.map(|side| self.magnitude(side)));
        }
        let one = self.int(ty, 1);
        let divisor = self.pick(IntPred::Ugt, sides[0], one);
        let room = self.binary(BinOp::UDiv, limit, divisor);
        (product, self.icmp(IntPred::Ugt, sides[1], room))
    }

    pub(super) fn magnitude(&mut self, value: Value) -> Value {
        let sign = self.shift(BinOp::AShr, value, self.bits_of(value) - 1);
        self.negate_if(sign, value)
    }

    /// `sign` is zero or all ones.
    pub(super) fn negate_if(&mut self, sign: Value, value: Value) -> Value {
        let flipped = self.binary(BinOp::Xor, value, sign);
        self.binary(BinOp::Sub, flipped, sign)
    }

    /// The smallest or the largest signed number, whichever has the sign of `value`.
    pub(super) fn signed_limit(&mut self, value: Value) -> Value {
        let (ty, last) = (self.f.ty(value), self.bits_of(value) - 1);
        let (sign, largest) = (self.shift(BinOp::AShr, value, last), self.bit_range(ty, 0, last));
        self.binary(BinOp::Xor, sign, largest)
    }

    pub(super) fn saturating(&mut self, intrinsic: Intrinsic, left: Value, right: Value) -> Value {
        let ty = self.f.ty(left);
        let checked = match intrinsic {
            Intrinsic::UAddSat if ty.is_vector() => {
                let room = self.not(right);
                let kept = self.apply(Intrinsic::UMin, &[left, room]);
                return self.binary(BinOp::Add, kept, right);
            }
            Intrinsic::USubSat if ty.is_vector() => {
                let larger = self.apply(Intrinsic::UMax, &[left, right]);
                return self.binary(BinOp::Sub, larger, right);
            }
            Intrinsic::UAddSat => Intrinsic::UAddOverflow,
            Intrinsic::USubSat => Intrinsic::USubOverflow,
            Intrinsic::SAddSat => Intrinsic::SAddOverflow,
            _ => Intrinsic::SSubOverflow,
        };
        let limit = match checked {
            Intrinsic::UAddOverflow => self.int(ty, -1),
            Intrinsic::USubOverflow => self.zero(ty),
            // An overflow goes the way of the first operand's sign.
            _ => self.signed_limit(left),
        };
        let pair = self.cx.struct_type(&[ty, ty.with_scalar(Type::I1)]);
        let outcome = self.intrinsic(checked, pair, &[left, right]);
        let (result, overflowed) = (self.extract_value(outcome, &[0]), self.extract_value(outcome, &[1]));
        self.select(overflowed, limit, result)
    }

    pub(super) fn three_way(&mut self, greater: IntPred, ty: Type, left: Value, right: Value) -> Value {
        let [above, below] = [greater, greater.swapped()].map(|pred| {
            let holds = self.icmp(pred, left, right);
            self.cast(CastOp::ZExt, holds, ty)
        });
        self.binary(BinOp::Sub, above, below)
    }
}

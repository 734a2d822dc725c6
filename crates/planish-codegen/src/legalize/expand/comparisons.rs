//! Short `memcmp`s as loads, and tests of divisibility as one multiplication.

use super::Expander;
use super::division::inverse;
use planish_analysis::facts::{LibFunc, library_call};
use planish_ir::{Align, BinOp, CastOp, IntPred, Intrinsic, Op, Type, Value, low_mask};

const MAX_EQUALITY_BYTES: u64 = 32;

impl Expander<'_> {
    pub(super) fn compare_memory(&mut self, call: Value) -> Option<Value> {
        let (f, ty) = (&*self.f, self.f.ty(call));
        let &[left, right, size] = f.call_args(call) else { return None };
        let size = f.as_unsigned(size).filter(|size| (1..=MAX_EQUALITY_BYTES).contains(size))?;
        let function =
            library_call(f, self.cx, call).filter(|function| matches!(function, LibFunc::MemCmp | LibFunc::BCmp))?;
        let tests_equality =
            |user| matches!(f.op(user), Op::ICmp(pred) if pred.is_equality()) && f.is_zero(f.operand(user, 1));
        let step = 1 << size.min(8).ilog2();
        let word = Type::int(step as u32 * 8);
        let words_at = |this: &mut Self, offset: u64| {
            [left, right].map(|base| {
                let address = this.offset(base, offset as i64);
                this.load(word, address, Align::ONE)
            })
        };
        if function == LibFunc::BCmp || f.users(call).all(tests_equality) {
            // The last word may overlap the one before it.
            let differences = (0..size).step_by(step as usize).fold(None, |any, offset| {
                let [left, right] = words_at(self, offset.min(size - step));
                let difference = self.binary(BinOp::Xor, left, right);
                Some(any.map_or(difference, |any| self.binary(BinOp::Or, any, difference)))
            })?;
            let differ = self.icmp_imm(IntPred::Ne, differences, 0);
            return Some(self.cast(CastOp::ZExt, differ, ty));
        }
        (size == step).then(|| {
            let [left, right] =
                words_at(self, 0).map(|word| if size == 1 { word } else { self.apply(Intrinsic::BSwap, &[word]) });
            self.three_way(IntPred::Ugt, ty, left, right)
        })
    }

    /// Multiplying by the inverse of the divisor's odd part maps its multiples, and only them, to small numbers.
    pub(super) fn test_divisibility(&mut self, compare: Value, pred: IntPred) -> Option<Value> {
        let (f, (remainder, zero)) = (&*self.f, self.f.pair(compare));
        let (ty, bits) = (f.ty(remainder), self.bits_of(remainder));
        let Op::Binary(op @ (BinOp::URem | BinOp::SRem)) = f.op(remainder) else { return None };
        let (value, divisor) = f.pair(remainder);
        let divisor = if op == BinOp::URem { f.as_unsigned(divisor)? } else { f.as_signed(divisor)?.unsigned_abs() };
        if !f.is_zero(zero)
            || !f.has_one_use(remainder)
            || divisor.count_ones() < 2
            || !matches!(ty, Type::I32 | Type::I64)
        {
            return None;
        }
        let twos = divisor.trailing_zeros();
        let (mut mapped, mut limit) =
            (self.binary_imm(BinOp::Mul, value, inverse(divisor >> twos) as i64), low_mask(bits) / divisor);
        if op == BinOp::SRem {
            // The quotients lie evenly around zero, so move them up to start there.
            let largest = low_mask(bits - 1) / divisor;
            (mapped, limit) = (self.binary_imm(BinOp::Add, mapped, (largest << twos) as i64), 2 * largest);
        }
        if twos != 0 {
            let amount = self.int(ty, twos.into());
            mapped = self.apply(Intrinsic::FShr, &[mapped, mapped, amount]);
        }
        Some(self.icmp_imm(if pred == IntPred::Eq { IntPred::Ule } else { IntPred::Ugt }, mapped, limit as i64))
    }
}

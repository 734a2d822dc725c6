//! Counting, reversing and rotating bits, at any width and in vectors.

use super::Expander;
use crate::legalize::is_legal_scalar;
use planish_ir::{BinOp, IntPred, Intrinsic, Value};

impl Expander<'_> {
    fn count(&mut self, intrinsic: Intrinsic, value: Value, zero_is_poison: bool) -> Value {
        let flag = self.b.f.bool(self.b.cx, zero_is_poison);
        self.apply(intrinsic, &[value, flag][..if intrinsic == Intrinsic::CtPop { 1 } else { 2 }])
    }

    /// The low and the high piece of a wide integer. The low one has a power of two of bits.
    fn halves(&mut self, value: Value) -> (Value, Value) {
        let bits = self.bits_of(value);
        let low_bits = bits.next_power_of_two() / 2;
        let high = self.shift(BinOp::LShr, value, low_bits);
        (self.resize_to(value, low_bits, false), self.resize_to(high, bits - low_bits, false))
    }

    pub(super) fn count_bits(&mut self, intrinsic: Intrinsic, value: Value) -> Value {
        let (ty, bits) = (self.f.ty(value), self.bits_of(value));
        if bits > 64 {
            let (low, high) = self.halves(value);
            let (first, second) = if intrinsic == Intrinsic::Ctlz { (high, low) } else { (low, high) };
            let [in_first, in_second] = [(first, true), (second, false)].map(|(piece, zero_is_poison)| {
                let count = self.count(intrinsic, piece, zero_is_poison);
                self.resize_to(count, 64, false)
            });
            let total = if intrinsic == Intrinsic::CtPop {
                self.binary(BinOp::Add, in_first, in_second)
            } else {
                let (skipped, found) = (self.bits_of(first), self.icmp_imm(IntPred::Ne, first, 0));
                let past_first = self.binary_imm(BinOp::Add, in_second, skipped.into());
                self.select(found, in_first, past_first)
            };
            return self.resize_to(total, bits, false);
        }
        if !ty.is_vector() && bits != 32 && bits != 64 {
            let wide_bits = bits.next_power_of_two().max(32);
            let mut wide = self.resize_to(value, wide_bits, false);
            if intrinsic == Intrinsic::Cttz {
                wide = self.binary_imm(BinOp::Or, wide, (1u64 << bits) as i64);
            }
            let mut count = self.count(intrinsic, wide, intrinsic == Intrinsic::Cttz);
            if intrinsic == Intrinsic::Ctlz {
                count = self.binary_imm(BinOp::Sub, count, (wide_bits - bits).into());
            }
            return self.resize_to(count, bits, false);
        }
        let spread = match intrinsic {
            Intrinsic::CtPop => return self.sum_bits(value),
            Intrinsic::Ctlz => (0..bits.ilog2()).fold(value, |spread, step| {
                let shifted = self.shift(BinOp::LShr, spread, 1 << step);
                self.binary(BinOp::Or, spread, shifted)
            }),
            _ => {
                let negated = self.neg(value);
                self.binary(BinOp::Or, value, negated)
            }
        };
        let zeros = self.not(spread);
        self.count(Intrinsic::CtPop, zeros, false)
    }

    /// The low half of each field of `2 * width` bits, and its high half moved down.
    fn field_halves(&mut self, value: Value, width: u32) -> (Value, Value) {
        let pattern = (u64::MAX / ((1 << width) + 1)) as i64;
        let high = self.shift(BinOp::LShr, value, width);
        (self.binary_imm(BinOp::And, value, pattern), self.binary_imm(BinOp::And, high, pattern))
    }

    fn sum_bits(&mut self, value: Value) -> Value {
        let (bits, mut sums) = (self.bits_of(value), value);
        for width in [1, 2, 4] {
            let (low, high) = self.field_halves(sums, width);
            sums = self.binary(BinOp::Add, low, high);
        }
        if self.f.ty(value).is_vector() {
            for step in 3..bits.ilog2() {
                let moved = self.shift(BinOp::Shl, sums, 1 << step);
                sums = self.binary(BinOp::Add, sums, moved);
            }
        } else {
            sums = self.binary_imm(BinOp::Mul, sums, 0x0101_0101_0101_0101);
        }
        self.shift(BinOp::LShr, sums, bits - 8)
    }

    /// `bswap` or `bitreverse`.
    pub(super) fn reverse(&mut self, intrinsic: Intrinsic, value: Value) -> Value {
        let (ty, bits) = (self.f.ty(value), self.bits_of(value));
        let one = |this: &mut Self, piece: Value| match this.bits_of(piece) {
            8 if intrinsic == Intrinsic::BSwap => piece,
            _ => this.apply(intrinsic, &[piece]),
        };
        if bits > 64 {
            let (low, high) = self.halves(value);
            let high_bits = self.bits_of(high);
            // A byte swap needs an even number of bytes, which the high piece has if the whole does.
            let [low, high] = [low, high].map(|piece| one(self, piece));
            let [low, high] = [low, high].map(|piece| self.resize_to(piece, bits, false));
            let raised = self.shift(BinOp::Shl, low, high_bits);
            return self.binary(BinOp::Or, raised, high);
        } else if bits == 1 {
            return value;
        } else if !is_legal_scalar(ty.scalar()) {
            let wide_bits = bits.next_power_of_two().max(32);
            let wide = self.resize_to(value, wide_bits, false);
            let reversed = one(self, wide);
            let lowered = self.shift(BinOp::LShr, reversed, wide_bits - bits);
            return self.resize_to(lowered, bits, false);
        } else if intrinsic == Intrinsic::BSwap {
            let size = bits / 8;
            let count = size * ty.lanes().max(1);
            let bytes = self.bitcast(value, planish_ir::Type::I8.with_lanes(count));
            let swapped = self.shuffle(bytes, bytes, &(0..count).map(|byte| byte ^ (size - 1)).collect::<Vec<_>>());
            return self.bitcast(swapped, ty);
        }
        let swapped = if bits == 8 { value } else { self.apply(Intrinsic::BSwap, &[value]) };
        [4, 2, 1].into_iter().fold(swapped, |value, width| {
            let (low, high) = self.field_halves(value, width);
            let raised = self.shift(BinOp::Shl, low, width);
            self.binary(BinOp::Or, raised, high)
        })
    }

    pub(super) fn funnel_shift(&mut self, leftward: bool, high: Value, low: Value, amount: Value) -> Value {
        let (ty, bits) = (self.f.ty(high), self.bits_of(high));
        let known = self.f.as_constant(amount).and_then(|constant| self.cx.bits_of_constant(constant));
        let (raised, lowered) = match known.map(|amount| (amount % u128::from(bits)) as u32) {
            _ if bits == 1 || known.is_some_and(|amount| amount % u128::from(bits) == 0) => {
                return if leftward { high } else { low };
            }
            Some(amount) => {
                let up = if leftward { amount } else { bits - amount };
                (self.shift(BinOp::Shl, high, up), self.shift(BinOp::LShr, low, bits - up))
            }
            None => {
                // The other side moves in two steps, since a shift by the whole width is poison.
                let last = self.int(ty, i64::from(bits) - 1);
                let amount = match bits.is_power_of_two() {
                    true => self.binary(BinOp::And, amount, last),
                    false => self.binary_imm(BinOp::URem, amount, bits.into()),
                };
                let rest = self.binary(BinOp::Sub, last, amount);
                let (high, low) =
                    (self.shift(BinOp::Shl, high, (!leftward).into()), self.shift(BinOp::LShr, low, leftward.into()));
                let (up, down) = if leftward { (amount, rest) } else { (rest, amount) };
                (self.binary(BinOp::Shl, high, up), self.binary(BinOp::LShr, low, down))
            }
        };
        self.binary(BinOp::Or, raised, lowered)
    }
}

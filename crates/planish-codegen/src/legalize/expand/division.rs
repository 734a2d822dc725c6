//! Division by constants, and of integers that are not of a legal width.

use super::Expander;
use crate::legalize::is_legal_scalar;
use planish_ir::{BinOp, CastOp, Flags, IntPred, Place, Type, Value};

/// A multiplier and shift such that `x / divisor == x * multiplier >> (bits + shift)` for every `x` below
/// `2^precision`. The multiplier may need `bits + 1` bits. The divisor is not a power of two.
fn reciprocal(divisor: u64, bits: u32, precision: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let (mut quotient, mut remainder) = ((1u128 << bits) / divisor, (1u128 << bits) % divisor);
    // Rounding the multiplier up is harmless while the error, times the largest `x`, stays below one unit.
    let mut shift = 0;
    while divisor - remainder > 1 << (bits + shift - precision) {
        (quotient, remainder) = (2 * quotient + 2 * remainder / divisor, 2 * remainder % divisor);
        shift += 1;
    }
    (quotient + 1, shift)
}

/// The number that an odd one multiplies to one, modulo 2^64. Each Newton step doubles the bits that are right.
pub(super) fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))))
}

impl Expander<'_> {
    pub(super) fn division(&mut self, inst: Value, op: BinOp) -> Option<Value> {
        let ((left, right), ty) = (self.f.pair(inst), self.f.ty(inst));
        let (bits, signed) = (ty.scalar_bits(), matches!(op, BinOp::SDiv | BinOp::SRem));
        let wants_quotient = matches!(op, BinOp::UDiv | BinOp::SDiv);
        let is_narrow = !ty.is_vector() && bits < 32;
        if is_narrow || (!is_legal_scalar(ty.scalar()) && bits < 128) {
            let wide = bits.next_power_of_two().max(32);
            let (left, right) = (self.resize_to(left, wide, signed), self.resize_to(right, wide, signed));
            let result = self.binary(op, left, right);
            return Some(self.resize_to(result, bits, false));
        }
        let quotient = if bits == 128 {
            let name = [["__umodti3", "__udivti3"], ["__modti3", "__divti3"]][usize::from(signed)];
            return Some(self.call_named(name[usize::from(wants_quotient)], ty, &[left, right]));
        } else if bits > 128 {
            self.long_division(inst, signed)
        } else if !self.optimize || self.f.is_zero(right) {
            return None;
        } else if self.f.flags(inst).has(Flags::EXACT) {
            let divisor = if signed { self.f.as_signed(right)? as u64 } else { self.f.as_unsigned(right)? };
            let twos = divisor.trailing_zeros();
            let odd = if signed { (divisor as i64 >> twos) as u64 } else { divisor >> twos };
            let halved = self.shift(if signed { BinOp::AShr } else { BinOp::LShr }, left, twos);
            if odd == 1 { halved } else { self.binary_imm(BinOp::Mul, halved, inverse(odd) as i64) }
        } else if signed {
            self.signed_quotient(left, self.f.as_signed(right)?)
        } else {
            let divisor = self.f.as_unsigned(right)?;
            if divisor.is_power_of_two() && !wants_quotient {
                return Some(self.binary_imm(BinOp::And, left, (divisor - 1) as i64));
            }
            self.unsigned_quotient(left, divisor)
        };
        if wants_quotient {
            return Some(quotient);
        }
        let covered = self.binary(BinOp::Mul, quotient, right);
        Some(self.binary(BinOp::Sub, left, covered))
    }

    /// `value * multiplier >> (bits + shift)`, computed at twice the width.
    fn high_product(&mut self, value: Value, multiplier: u64, shift: u32, signed: bool) -> Value {
        let (ty, op) = (self.f.ty(value), if signed { BinOp::AShr } else { BinOp::LShr });
        let (bits, multiplier) = (ty.scalar_bits(), self.int(ty, multiplier as i64));
        let [left, right] = [value, multiplier].map(|side| self.resize_to(side, 2 * bits, signed));
        let product = self.binary(BinOp::Mul, left, right);
        let at_once = if bits == 32 && !ty.is_vector() { shift } else { 0 };
        let high = self.shift(if at_once == 0 { BinOp::LShr } else { op }, product, bits + at_once);
        let high = self.cast(CastOp::Trunc, high, ty);
        self.shift(op, high, shift - at_once)
    }

    fn unsigned_quotient(&mut self, value: Value, divisor: u64) -> Value {
        let (ty, bits, twos) = (self.f.ty(value), self.bits_of(value), divisor.trailing_zeros());
        if divisor.is_power_of_two() {
            return self.shift(BinOp::LShr, value, twos);
        } else if divisor >> (bits - 1) != 0 {
            let fits = self.icmp_imm(IntPred::Uge, value, divisor as i64);
            return self.cast(CastOp::ZExt, fits, ty);
        }
        let known_zeros = match self.f.op(value) {
            planish_ir::Op::Cast(CastOp::ZExt) => bits - self.bits_of(self.f.operand(value, 0)),
            _ => 0,
        };
        let (multiplier, shift) = reciprocal(divisor, bits, bits - known_zeros);
        if multiplier >> bits == 0 {
            return self.high_product(value, multiplier as u64, shift, false);
        } else if twos != 0 {
            let (multiplier, shift) = reciprocal(divisor >> twos, bits, bits - twos);
            let halved = self.shift(BinOp::LShr, value, twos);
            return self.high_product(halved, multiplier as u64, shift, false);
        }
        // The multiplier's top bit adds `value` once more; averaging keeps that sum from overflowing.
        let high = self.high_product(value, multiplier as u64, 0, false);
        let difference = self.binary(BinOp::Sub, value, high);
        let half = self.shift(BinOp::LShr, difference, 1);
        let average = self.binary(BinOp::Add, half, high);
        self.shift(BinOp::LShr, average, shift - 1)
    }

    fn signed_quotient(&mut self, value: Value, divisor: i64) -> Value {
        let (bits, magnitude) = (self.bits_of(value), divisor.unsigned_abs());
        let quotient = if magnitude == 1 {
            value
        } else if magnitude.is_power_of_two() {
            let twos = magnitude.trailing_zeros();
            let sign = self.shift(BinOp::AShr, value, if twos == 1 { 0 } else { bits - 1 });
            let bias = self.shift(BinOp::LShr, sign, bits - twos);
            let biased = self.binary(BinOp::Add, value, bias);
            self.shift(BinOp::AShr, biased, twos)
        } else {
            let (multiplier, shift) = reciprocal(magnitude, bits, bits - 1);
            let floor = if multiplier >> (bits - 1) == 0 {
                self.high_product(value, multiplier as u64, shift, true)
            } else {
                let high = self.high_product(value, multiplier as u64, 0, true);
                let corrected = self.binary(BinOp::Add, high, value);
                self.shift(BinOp::AShr, corrected, shift)
            };
            let negative = self.shift(BinOp::LShr, value, bits - 1);
            self.binary(BinOp::Add, floor, negative)
        };
        if divisor < 0 { self.neg(quotient) } else { quotient }
    }

    /// Finds the quotient one bit at a time.
    fn long_division(&mut self, inst: Value, signed: bool) -> Value {
        let ((left, right), ty) = (self.f.pair(inst), self.f.ty(inst));
        let bits = ty.scalar_bits();
        let [dividend, divisor] = [left, right].map(|side| if signed { self.magnitude(side) } else { side });
        let (zero, steps) = (self.zero(ty), self.int(Type::I32, bits.into()));
        let [before, body, after] = self.open_loop(inst);
        let left_to_do = self.phi(body, Type::I32, &[(before, steps)]);
        let (digits, remainder) = (self.phi(body, ty, &[(before, dividend)]), self.phi(body, ty, &[(before, zero)]));
        let (doubled, top) = (self.shift(BinOp::Shl, remainder, 1), self.shift(BinOp::LShr, digits, bits - 1));
        let partial = self.binary(BinOp::Or, doubled, top);
        let fits = self.icmp(IntPred::Uge, partial, divisor);
        let reduced = self.binary(BinOp::Sub, partial, divisor);
        let next_remainder = self.select(fits, reduced, partial);
        let (moved, digit) = (self.shift(BinOp::Shl, digits, 1), self.cast(CastOp::ZExt, fits, ty));
        let (quotient, next_count) =
            (self.binary(BinOp::Or, moved, digit), self.binary_imm(BinOp::Add, left_to_do, -1));
        let done = self.icmp_imm(IntPred::Eq, next_count, 0);
        self.branch(done, after, body);
        for (phi, next) in [(left_to_do, next_count), (digits, quotient), (remainder, next_remainder)] {
            self.f.add_incoming(phi, body, next);
        }
        self.place = Place::Before(inst);
        if !signed {
            return quotient;
        }
        let signs = self.binary(BinOp::Xor, left, right);
        let sign = self.shift(BinOp::AShr, signs, bits - 1);
        self.negate_if(sign, quotient)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn reciprocals_divide_every_byte() {
        for divisor in (3..128u64).filter(|divisor| !divisor.is_power_of_two()) {
            let (multiplier, shift) = super::reciprocal(divisor, 8, 8);
            assert!((0..256).all(|x| (x * multiplier) >> (8 + shift) == x / u128::from(divisor)), "{divisor}");
        }
    }

    #[test]
    fn an_inverse_multiplies_to_one() {
        for odd in [1, 3, 7, 0x1234_5677, u64::MAX] {
            assert_eq!(super::inverse(odd).wrapping_mul(odd), 1);
        }
    }
}

//! The bits of an integer that are the same on every run.

use super::{Patterns, Range, declared_range, is_non_null, known_alignment, range_of};
use planish_ir::{BinOp, CastOp, Context, Flags, Function, Intrinsic, Op, Value, low_mask, sign_extend};

const DEPTH: u32 = 4;

/// Holds for every lane, unless the value is poison. Nothing is known of integers wider than 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    pub bits: u32,
    pub zeros: u64,
    pub ones: u64,
}

impl KnownBits {
    #[inline]
    pub fn unknown(bits: u32) -> Self {
        Self { bits, zeros: 0, ones: 0 }
    }

    #[inline]
    pub fn constant(bits: u32, value: u64) -> Self {
        Self { bits, zeros: !value & low_mask(bits), ones: value }
    }

    /// The bits that all the values of a range share.
    pub fn of_range(range: Range) -> Self {
        let same = !u64::MAX.checked_shr((range.umin ^ range.umax).leading_zeros()).unwrap_or(0) & low_mask(range.bits);
        Self { bits: range.bits, zeros: !range.umin & same, ones: range.umin & same }
    }

    #[inline]
    pub fn single(self) -> Option<u64> {
        (self.zeros ^ self.ones == low_mask(self.bits)).then_some(self.ones)
    }

    /// The bits that may be one, for widths up to 64.
    #[inline]
    pub fn possible(self) -> u64 {
        !self.zeros & low_mask(self.bits)
    }

    #[inline]
    pub fn is_non_negative(self) -> bool {
        self.bits <= 64 && self.zeros >> (self.bits - 1) & 1 != 0
    }

    #[inline]
    pub fn is_negative(self) -> bool {
        self.bits <= 64 && self.ones >> (self.bits - 1) & 1 != 0
    }

    #[inline]
    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    #[inline]
    pub fn leading_zeros(self) -> u32 {
        if self.bits > 64 { 0 } else { (self.zeros << (64 - self.bits)).leading_ones() }
    }

    #[inline]
    fn common(self, other: Self) -> Self {
        Self { bits: self.bits, zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    fn inverted(self) -> Self {
        Self { bits: self.bits, zeros: self.ones, ones: self.zeros }
    }

    /// Zeros below bit `low`, and from bit `high` up.
    fn zero_outside(bits: u32, low: u32, high: u32) -> Self {
        Self { bits, zeros: (low_mask(low) | !low_mask(high)) & low_mask(bits), ones: 0 }
    }

    /// A bit of a sum is known where both inputs are, and the smallest and largest sums carry alike.
    fn sum(self, other: Self, carry: u64) -> Self {
        let largest = (!self.zeros).wrapping_add(!other.zeros).wrapping_add(carry);
        let smallest = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & !(largest ^ smallest);
        Self { bits: self.bits, zeros: !smallest & known, ones: smallest & known }
    }

    pub fn binary(self, op: BinOp, flags: Flags, other: Self) -> Self {
        let (bits, mask) = (self.bits, low_mask(self.bits));
        let with = |zeros: u64, ones: u64| Self { bits, zeros: zeros & mask, ones: ones & mask };
        let (width, other_width) = (bits - self.leading_zeros(), bits - other.leading_zeros());
        let shift = other.single().filter(|&shift| shift < bits.into()).map(|shift| shift as u32);
        let mut known = match (op, shift) {
            (BinOp::And, _) => with(self.zeros | other.zeros, self.ones & other.ones),
            (BinOp::Or, _) => with(self.zeros & other.zeros, self.ones | other.ones),
            (BinOp::Xor, _) => with(
                self.zeros & other.zeros | self.ones & other.ones,
                self.zeros & other.ones | self.ones & other.zeros,
            ),
            (BinOp::Add, _) => self.sum(other, 0),
            (BinOp::Sub, _) => self.sum(other.inverted(), 1),
            (BinOp::Mul, _) => {
                Self::zero_outside(bits, self.trailing_zeros() + other.trailing_zeros(), width + other_width)
            }
            (BinOp::Shl, Some(shift)) => with(self.zeros << shift | low_mask(shift), self.ones << shift),
            (BinOp::Shl, None) => {
                Self::zero_outside(bits, self.trailing_zeros(), width + other.possible().min(64) as u32)
            }
            (BinOp::LShr, Some(shift)) => with(self.zeros >> shift | !(mask >> shift), self.ones >> shift),
            (BinOp::AShr, Some(shift)) => {
                with((sign_extend(self.zeros, bits) >> shift) as u64, (sign_extend(self.ones, bits) >> shift) as u64)
            }
            (BinOp::LShr, None) => Self::zero_outside(bits, 0, width),
            (BinOp::AShr, None) if self.is_non_negative() => Self::zero_outside(bits, 0, width),
            (BinOp::UDiv, _) => Self::zero_outside(bits, 0, width.saturating_sub(other.ones.max(1).ilog2())),
            (BinOp::URem, _) => Self::zero_outside(bits, 0, width.min(other_width)),
            (BinOp::SRem, _) if self.is_non_negative() => Self::zero_outside(bits, 0, width),
            _ => Self::unknown(bits),
        };
        let keeps_sign = op == BinOp::Shl || (matches!(op, BinOp::Add | BinOp::Mul) && other.is_non_negative());
        if flags.has(Flags::NSW) && keeps_sign && self.is_non_negative() && !known.is_negative() {
            known.zeros |= 1 << (bits - 1);
        }
        known
    }
}

/// For an integer or a vector of them.
#[inline]
pub fn known_bits(f: &Function, cx: &Context, value: Value) -> KnownBits {
    let bits = f.ty(value).scalar_bits();
    if bits > 64 { KnownBits::unknown(bits) } else { bits_within(f, cx, value, DEPTH) }
}

#[inline]
fn bits_within(f: &Function, cx: &Context, value: Value, depth: u32) -> KnownBits {
    let bits = f.ty(value).scalar_bits();
    match f.op(value) {
        Op::Int(constant) => KnownBits::constant(bits, constant),
        _ if depth == 0 => KnownBits::unknown(bits),
        _ => bits_of_operation(f, cx, value, depth - 1),
    }
}

fn bits_of_operation(f: &Function, cx: &Context, value: Value, depth: u32) -> KnownBits {
    let bits = f.ty(value).scalar_bits();
    let (mask, unknown) = (low_mask(bits), KnownBits::unknown(bits));
    let of = |index: usize| bits_within(f, cx, f.operand(value, index), depth);
    let declared = || declared_range(f, cx, value).map_or(unknown, KnownBits::of_range);
    match f.op(value) {
        Op::Binary(op) => {
            let right = of(1);
            let hopeless = right == unknown && matches!(op, BinOp::Add | BinOp::Sub | BinOp::Xor);
            if hopeless { unknown } else { of(0).binary(op, f.flags(value), right) }
        }
        Op::Cast(CastOp::Trunc) if f.ty(f.operand(value, 0)).scalar_bits() > 64 => unknown,
        Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)) => {
            let source = of(0);
            let (zeros, ones) = match op {
                CastOp::SExt => {
                    (sign_extend(source.zeros, source.bits) as u64, sign_extend(source.ones, source.bits) as u64)
                }
                _ => {
                    let kept = source.bits - u32::from(f.flags(value).has(Flags::NNEG) && !source.is_negative());
                    (source.zeros | !low_mask(kept), source.ones)
                }
            };
            KnownBits { bits, zeros: zeros & mask, ones: ones & mask }
        }
        Op::Cast(CastOp::PtrToInt) if f.ty(value).is_int() => {
            KnownBits::zero_outside(bits, known_alignment(f, cx, f.operand(value, 0)).log2().into(), bits)
        }
        Op::Select => Some(of(2)).filter(|&arm| arm != unknown).map_or(unknown, |arm| arm.common(of(1))),
        Op::Phi if depth > 0 && f.operands(value).len() <= 4 => bits_of_phi(f, cx, value),
        Op::Call(_) => match f.intrinsic(value) {
            Some(Intrinsic::CtPop | Intrinsic::Ctlz | Intrinsic::Cttz) => {
                range_of(f, cx, value).map_or(unknown, KnownBits::of_range)
            }
            Some(Intrinsic::UMin | Intrinsic::UMax | Intrinsic::SMin | Intrinsic::SMax | Intrinsic::Abs) => {
                let by_range = range_of(f, cx, value).map_or(unknown, KnownBits::of_range);
                if by_range == unknown && f.as_min_max(value).is_some() { of(1).common(of(2)) } else { by_range }
            }
            _ => declared(),
        },
        Op::Load(_) | Op::Arg(_) | Op::Invoke(_) => declared(),
        _ => unknown,
    }
}

/// What all the inputs share. A counter keeps its low zeros, and its sign if it cannot wrap.
fn bits_of_phi(f: &Function, cx: &Context, phi: Value) -> KnownBits {
    let bits = f.ty(phi).scalar_bits();
    let mut known = KnownBits { bits, zeros: low_mask(bits), ones: low_mask(bits) };
    for &input in f.operands(phi) {
        known = known.common(match f.as_binary_imm(input, BinOp::Add) {
            Some((counter, step)) if counter == phi => {
                let rises = f.flags(input).has(Flags::NSW) && sign_extend(step, bits) >= 0;
                KnownBits::zero_outside(
                    bits,
                    step.trailing_zeros().min(known.trailing_zeros()),
                    bits - u32::from(rises),
                )
            }
            _ => bits_within(f, cx, input, 1),
        });
        if known.zeros | known.ones == 0 {
            return known;
        }
    }
    if f.operands(phi).iter().any(|&input| f.as_binary_imm(input, BinOp::Add).is_some_and(|parts| parts.0 == phi)) {
        known.zeros &= low_mask(known.trailing_zeros()) | 1 << (bits - 1);
    }
    if known.zeros & known.ones == 0 { known } else { KnownBits::unknown(bits) }
}

/// How many of the top bits of an integer are sure to equal its sign bit: at least one.
pub fn sign_bits(f: &Function, cx: &Context, value: Value) -> u32 {
    let bits = f.ty(value).scalar_bits();
    let Some(range) = range_of(f, cx, value) else {
        return f.as_cast(value, CastOp::SExt).map_or(1, |source| bits - f.ty(source).scalar_bits() + 1);
    };
    (range.smin ^ range.smin >> 63 | range.smax ^ range.smax >> 63).leading_zeros() + bits - 64
}

/// For an integer or a vector of them.
pub fn is_non_negative(f: &Function, cx: &Context, value: Value) -> bool {
    range_of(f, cx, value).map_or_else(|| f.as_cast(value, CastOp::ZExt).is_some(), Range::is_non_negative)
}

/// For an integer or a pointer.
pub fn is_non_zero(f: &Function, cx: &Context, value: Value) -> bool {
    if f.ty(value).is_ptr() {
        return is_non_null(f, cx, value);
    }
    range_of(f, cx, value).is_some_and(|range| !range.contains(0) || known_bits(f, cx, value).ones != 0)
        || is_power_of_two(f, value)
}

/// Whether exactly one bit is set, unless the value is poison.
pub fn is_power_of_two(f: &Function, value: Value) -> bool {
    let value = f.as_cast(value, CastOp::ZExt).unwrap_or(value);
    let is_constant_power = |value: Value| f.as_unsigned(value).is_some_and(u64::is_power_of_two);
    match f.op(value) {
        Op::Binary(BinOp::Shl) => f.as_unsigned(f.operand(value, 0)) == Some(1),
        Op::Select => is_constant_power(f.operand(value, 1)) && is_constant_power(f.operand(value, 2)),
        _ => is_constant_power(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_and_products_hold_every_result() {
        let all: Vec<_> = (0..256u64).map(|n| KnownBits { bits: 4, zeros: n / 16, ones: n % 16 }).collect();
        let fits = |known: KnownBits, value: u64| value & known.zeros == 0 && value & known.ones == known.ones;
        for (&left, &right) in all.iter().flat_map(|left| all.iter().map(move |right| (left, right))) {
            for (x, y) in (0..256).map(|n| (n / 16, n % 16)).filter(|&(x, y)| fits(left, x) && fits(right, y)) {
                let results = [(BinOp::Add, x + y), (BinOp::Sub, 16 + x - y), (BinOp::Mul, x * y), (BinOp::Xor, x ^ y)];
                for (op, result) in results {
                    assert!(fits(left.binary(op, Flags::NONE, right), result & 15), "{left:?} {op:?} {right:?}");
                }
            }
        }
    }
}

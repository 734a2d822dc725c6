//! The values that an integer of at most 64 bits may take, as one unsigned and one signed interval.

use super::Patterns;
use planish_ir::{
    AttrSlot, BinOp, CastOp, Context, Flags, Function, IntPred, Intrinsic, Op, Value, Word, low_mask, sign_extend,
};

/// Never empty. Both intervals include their ends, and a value lies in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub bits: u32,
    pub umin: u64,
    pub umax: u64,
    pub smin: i64,
    pub smax: i64,
}

impl Range {
    #[inline]
    pub fn full(bits: u32) -> Self {
        let smax = (low_mask(bits) >> 1) as i64;
        Self { bits, umin: 0, umax: low_mask(bits), smin: !smax, smax }
    }

    #[inline]
    pub fn constant(bits: u32, value: u64) -> Self {
        let signed = sign_extend(value, bits);
        Self { bits, umin: value, umax: value, smin: signed, smax: signed }
    }

    /// From `first` up to and including `last`, wrapping around if need be.
    #[inline]
    pub fn wrapping(bits: u32, first: u64, last: u64) -> Self {
        let (first, last) = (first & low_mask(bits), last & low_mask(bits));
        let mut range = Self::full(bits);
        if first <= last {
            (range.umin, range.umax) = (first, last);
        }
        if sign_extend(first, bits) <= sign_extend(last, bits) {
            (range.smin, range.smax) = (sign_extend(first, bits), sign_extend(last, bits));
        }
        range
    }

    /// What remains of the integers from `low` to `high` when they wrap to `bits`.
    #[inline]
    fn wrapped(bits: u32, low: i128, high: i128) -> Self {
        let fits = high.checked_sub(low).is_some_and(|span| (0..=i128::from(low_mask(bits))).contains(&span));
        if fits { Self::wrapping(bits, low as u64, high as u64) } else { Self::full(bits) }
    }

    pub fn is_full(self) -> bool {
        self == Self::full(self.bits)
    }

    #[inline]
    pub fn single(self) -> Option<u64> {
        (self.umin == self.umax).then_some(self.umin)
    }

    #[inline]
    pub fn contains(self, value: u64) -> bool {
        (self.umin..=self.umax).contains(&value) && (self.smin..=self.smax).contains(&sign_extend(value, self.bits))
    }

    #[inline]
    pub fn is_non_negative(self) -> bool {
        self.smin >= 0
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        let (umin, umax) = (self.umin.min(other.umin), self.umax.max(other.umax));
        Self { bits: self.bits, umin, umax, smin: self.smin.min(other.smin), smax: self.smax.max(other.smax) }
    }

    /// `None` if no value is in both.
    pub fn intersect(self, other: Self) -> Option<Self> {
        let (bits, mask) = (self.bits, low_mask(self.bits));
        let (umin, umax) = (self.umin.max(other.umin), self.umax.min(other.umax));
        let (smin, smax) = (self.smin.max(other.smin), self.smax.min(other.smax));
        // Within the non-negative half, and within the negative one, the two orders agree.
        let half = |low: u64, high: u64| {
            let (low, high) = (low.max(umin), high.min(umax));
            (low <= high).then(|| Self {
                bits,
                umin: low,
                umax: high,
                smin: sign_extend(low, bits),
                smax: sign_extend(high, bits),
            })
        };
        let positive = if smax >= 0 { half(smin.max(0) as u64, smax as u64) } else { None };
        let negative = if smin < 0 { half(smin as u64 & mask, smax.min(-1) as u64 & mask) } else { None };
        match (positive, negative) {
            (Some(positive), Some(negative)) => Some(positive.union(negative)),
            _ => positive.or(negative),
        }
    }

    /// As `intersect`, for two facts about one value. If they conflict it is poison, and either will do.
    #[inline]
    pub fn refine(self, other: Self) -> Self {
        self.intersect(other).unwrap_or(self)
    }

    /// The part of this range whose values can stand in `pred` to some value of `other`.
    pub fn satisfying(self, pred: IntPred, other: Self) -> Option<Self> {
        let mut limit = self;
        match pred {
            IntPred::Eq => limit = other,
            IntPred::Ne => {
                let Some(value) = other.single() else { return Some(self) };
                if self.single() == Some(value) {
                    return None;
                }
                limit.umin += u64::from(self.umin == value);
                limit.umax -= u64::from(self.umax == value);
                limit.smin += i64::from(self.smin == other.smin);
                limit.smax -= i64::from(self.smax == other.smin);
            }
            IntPred::Ult => limit.umax = other.umax.checked_sub(1)?,
            IntPred::Ule => limit.umax = other.umax,
            IntPred::Ugt => limit.umin = other.umin.checked_add(1)?,
            IntPred::Uge => limit.umin = other.umin,
            IntPred::Slt => limit.smax = other.smax.checked_sub(1)?,
            IntPred::Sle => limit.smax = other.smax,
            IntPred::Sgt => limit.smin = other.smin.checked_add(1)?,
            IntPred::Sge => limit.smin = other.smin,
        }
        self.intersect(limit)
    }

    /// The outcome of the comparison, if it is the same for all values.
    #[inline]
    pub fn compare(self, pred: IntPred, other: Self) -> Option<bool> {
        let decide = |always: bool, never: bool| (always || never).then_some(always);
        match pred {
            IntPred::Eq | IntPred::Ne => {
                let apart = self.umax < other.umin
                    || other.umax < self.umin
                    || self.smax < other.smin
                    || other.smax < self.smin;
                decide(self.single().is_some() && self.single() == other.single(), apart)
                    .map(|equal| equal == (pred == IntPred::Eq))
            }
            IntPred::Ult => decide(self.umax < other.umin, self.umin >= other.umax),
            IntPred::Ule => decide(self.umax <= other.umin, self.umin > other.umax),
            IntPred::Ugt => decide(self.umin > other.umax, self.umax <= other.umin),
            IntPred::Uge => decide(self.umin >= other.umax, self.umax < other.umin),
            IntPred::Slt => decide(self.smax < other.smin, self.smin >= other.smax),
            IntPred::Sle => decide(self.smax <= other.smin, self.smin > other.smax),
            IntPred::Sgt => decide(self.smin > other.smax, self.smax <= other.smin),
            IntPred::Sge => decide(self.smin >= other.smax, self.smax < other.smin),
        }
    }

    fn unsigned(self) -> (i128, i128) {
        (self.umin.into(), self.umax.into())
    }

    fn signed(self) -> (i128, i128) {
        (self.smin.into(), self.smax.into())
    }

    /// The bounds of an add, subtract, multiply or left shift on unbounded integers.
    #[inline]
    fn exact(self, op: BinOp, other: Self, signed: bool) -> Option<(i128, i128)> {
        let ((a, b), (c, d)) =
            if signed { (self.signed(), other.signed()) } else { (self.unsigned(), other.unsigned()) };
        let product = |c: i128, d: i128| {
            let corners = [a.checked_mul(c)?, a.checked_mul(d)?, b.checked_mul(c)?, b.checked_mul(d)?];
            Some((*corners.iter().min()?, *corners.iter().max()?))
        };
        match op {
            BinOp::Add => Some((a + c, b + d)),
            BinOp::Sub => Some((a - d, b - c)),
            BinOp::Mul => product(c, d),
            BinOp::Shl if other.umax < self.bits.into() => product(1 << other.umin, 1 << other.umax),
            _ => None,
        }
    }

    /// Which of `nuw` and `nsw` are sure to hold for the operation.
    pub fn no_wrap_flags(self, op: BinOp, other: Self) -> Flags {
        let full = Self::full(self.bits);
        let within = |signed: bool, (min, max): (i128, i128)| {
            self.exact(op, other, signed).is_some_and(|(low, high)| min <= low && high <= max)
        };
        Flags::NUW.when(within(false, full.unsigned())) | Flags::NSW.when(within(true, full.signed()))
    }

    pub fn binary(self, op: BinOp, flags: Flags, other: Self) -> Self {
        let (bits, full) = (self.bits, Self::full(self.bits));
        let between = |low: u64, high: u64| Self::wrapping(bits, low, high);
        let filled = |value: u64| u64::MAX.checked_shr(value.leading_zeros()).unwrap_or(0);
        let shifts = || (other.umin.min(u64::from(bits) - 1), other.umax.min(u64::from(bits) - 1));
        match op {
            BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl => {
                if !flags.has_any(Flags::NUW | Flags::NSW) && self == full {
                    return full;
                }
                let side = |signed: bool, no_wrap: Flags, (min, max): (i128, i128)| match self.exact(op, other, signed)
                {
                    Some((low, high)) if flags.has(no_wrap) => Self::wrapped(bits, low.max(min), high.min(max)),
                    Some((low, high)) => Self::wrapped(bits, low, high),
                    None => full,
                };
                side(false, Flags::NUW, full.unsigned()).refine(side(true, Flags::NSW, full.signed()))
            }
            BinOp::And => between(0, self.umax.min(other.umax)),
            BinOp::Or => between(self.umin.max(other.umin), filled(self.umax | other.umax)),
            BinOp::Xor if other.single() == Some(full.umax) => {
                let (umin, umax) = (full.umax - self.umax, full.umax - self.umin);
                Self { bits, umin, umax, smin: !self.smax, smax: !self.smin }
            }
            BinOp::Xor => between(0, filled(self.umax | other.umax)),
            BinOp::LShr => between(self.umin >> shifts().1, self.umax >> shifts().0),
            BinOp::AShr => {
                let (least, most) = shifts();
                let low = (self.smin >> least).min(self.smin >> most);
                between(low as u64, (self.smax >> least).max(self.smax >> most) as u64)
            }
            BinOp::UDiv => between(self.umin / other.umax.max(1), self.umax / other.umin.max(1)),
            BinOp::URem => between(0, self.umax.min(other.umax.saturating_sub(1))),
            BinOp::SDiv if other.smin > 0 => {
                let low = (self.smin / other.smin).min(self.smin / other.smax);
                between(low as u64, (self.smax / other.smin).max(self.smax / other.smax) as u64)
            }
            BinOp::SRem => {
                let limit = other.smin.unsigned_abs().max(other.smax.unsigned_abs()).saturating_sub(1) as i64;
                between(self.smin.clamp(-limit, 0) as u64, self.smax.clamp(0, limit) as u64)
            }
            _ => full,
        }
    }

    /// The range after a `trunc`, `zext` or `sext` to at most 64 bits.
    pub fn resize(self, bits: u32, signed: bool) -> Self {
        let by_unsigned = Self::wrapped(bits, self.umin.into(), self.umax.into());
        let by_signed = Self::wrapped(bits, self.smin.into(), self.smax.into());
        match signed {
            _ if bits <= self.bits => by_unsigned.refine(by_signed),
            true => by_signed,
            false => by_unsigned,
        }
    }

    /// The range of the minimum or maximum that `Patterns::as_min_max` describes by `pred`.
    fn min_max(self, pred: IntPred, other: Self) -> Self {
        let (low, high) = match pred {
            IntPred::Ult => (self.umin.min(other.umin), self.umax.min(other.umax)),
            IntPred::Ugt => (self.umin.max(other.umin), self.umax.max(other.umax)),
            IntPred::Slt => (self.smin.min(other.smin) as u64, self.smax.min(other.smax) as u64),
            _ => (self.smin.max(other.smin) as u64, self.smax.max(other.smax) as u64),
        };
        Self::wrapping(self.bits, low, high).refine(self.union(other))
    }
}

/// What `!range` or a `range` attribute promises of an integer of at most 64 bits.
pub fn declared_range(f: &Function, cx: &Context, value: Value) -> Option<Range> {
    let bits = f.ty(value).scalar_bits();
    let half_open = |first: u64, end: u64| Range::wrapping(bits, first, end.wrapping_sub(1));
    if let Some(node) = f.attachment(value, Word::RANGE) {
        let mut pairs = cx.md_items(node).chunks_exact(2);
        let pair = |ends: &[Option<_>]| Some(half_open(cx.md_as_int(ends[0]?)?, cx.md_as_int(ends[1]?)?));
        let first = pair(pairs.next()?)?;
        return pairs.try_fold(first, |all, ends| Some(all.union(pair(ends)?)));
    }
    let (_, first, end) = match f.op(value) {
        Op::Arg(index) => f.own_attrs(cx, AttrSlot::Param(index as usize)).range,
        Op::Call(_) | Op::Invoke(_) => f.call_attrs(cx, value, AttrSlot::Result).iter().find_map(|set| set.range),
        _ => None,
    }?;
    Some(half_open(first as u64, end as u64))
}

/// The range of an integer of at most 64 bits a lane, given `of` for its operands. A phi's is full.
#[inline]
pub fn range_of_operation(f: &Function, cx: &Context, value: Value, mut of: impl FnMut(Value) -> Range) -> Range {
    let bits = f.ty(value).scalar_bits();
    let full = Range::full(bits);
    match f.op(value) {
        Op::Int(constant) => Range::constant(bits, constant),
        Op::Binary(op) => {
            let (left, right) = f.pair(value);
            of(left).binary(op, f.flags(value), of(right))
        }
        Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)) => {
            let source = f.operand(value, 0);
            if f.ty(source).scalar_bits() > 64 {
                return full;
            }
            let mut range = of(source);
            if f.flags(value).has(Flags::NNEG) {
                range = range.refine(Range::wrapping(range.bits, 0, low_mask(range.bits) >> 1));
            }
            range.resize(bits, op == CastOp::SExt)
        }
        Op::Select => {
            let (condition, arms) = (f.operand(value, 0), [f.operand(value, 1), f.operand(value, 2)]);
            let mut ranges = arms.map(&mut of);
            if let Some((pred, tested, limit)) = f.as_icmp_imm(condition) {
                for (index, pred) in [pred, pred.inverse()].into_iter().enumerate().filter(|at| arms[at.0] == tested) {
                    ranges[index] = ranges[index].satisfying(pred, Range::constant(bits, limit)).unwrap_or(full);
                }
            }
            ranges[0].union(ranges[1])
        }
        Op::Call(_) => match (f.as_min_max(value), f.intrinsic(value)) {
            (Some((pred, left, right)), _) => of(left).min_max(pred, of(right)),
            (_, Some(Intrinsic::CtPop)) => Range::wrapping(bits, 0, bits.into()),
            (_, Some(count @ (Intrinsic::Ctlz | Intrinsic::Cttz))) => {
                let source = of(f.operand(value, 1));
                let most = bits - u32::from(source.umin > 0 || !f.is_zero(f.operand(value, 2)));
                let least = if count == Intrinsic::Ctlz { source.umax.leading_zeros() + bits - 64 } else { 0 };
                Range::wrapping(bits, least.min(most).into(), most.into())
            }
            (_, Some(Intrinsic::Abs)) => {
                let source = of(f.operand(value, 1));
                let limit = if f.is_zero(f.operand(value, 2)) { full.umax } else { full.smax as u64 };
                Range::wrapping(bits, 0, source.smin.unsigned_abs().max(source.smax.unsigned_abs()).min(limit))
            }
            (_, Some(Intrinsic::USubSat)) => Range::wrapping(bits, 0, of(f.operand(value, 1)).umax),
            (_, Some(Intrinsic::SCmp | Intrinsic::UCmp)) => Range::wrapping(bits, u64::MAX, 1),
            _ => declared_range(f, cx, value).unwrap_or(full),
        },
        Op::Load(_) | Op::Arg(_) | Op::Invoke(_) => declared_range(f, cx, value).unwrap_or(full),
        _ => full,
    }
}

/// The range of an integer, or of every lane, wherever it is used. `None` for other types and past 64 bits.
#[inline]
pub fn range_of(f: &Function, cx: &Context, value: Value) -> Option<Range> {
    range_to_depth(f, cx, value, 3)
}

/// As `range_of`, but follows longer arithmetic, for the rare question whose answer can remove a check.
pub fn deep_range_of(f: &Function, cx: &Context, value: Value) -> Option<Range> {
    range_to_depth(f, cx, value, 7)
}

#[inline]
fn range_to_depth(f: &Function, cx: &Context, value: Value, depth: u32) -> Option<Range> {
    let ty = f.ty(value);
    (ty.has_ints() && ty.scalar_bits() <= 64).then(|| range_within(f, cx, value, depth))
}

#[inline]
fn range_within(f: &Function, cx: &Context, value: Value, depth: u32) -> Range {
    match f.op(value) {
        Op::Int(constant) => Range::constant(f.ty(value).scalar_bits(), constant),
        Op::Phi if depth > 0 && f.operands(value).len() <= 4 => range_of_phi(f, cx, value),
        _ => range_by_operands(f, cx, value, depth),
    }
}

fn range_by_operands(f: &Function, cx: &Context, value: Value, depth: u32) -> Range {
    range_of_operation(f, cx, value, |operand| match depth {
        0 if !f.is_constant(operand) => Range::full(f.ty(operand).scalar_bits()),
        _ => range_within(f, cx, operand, depth.saturating_sub(1)),
    })
}

/// A phi of a few values, or a counter that moves one way without wrapping.
fn range_of_phi(f: &Function, cx: &Context, phi: Value) -> Range {
    let full = Range::full(f.ty(phi).scalar_bits());
    let (mut starts, mut open) = (None::<Range>, [false; 4]);
    for &input in f.operands(phi) {
        if let Some((_, step)) = f.as_binary_imm(input, BinOp::Add).filter(|parts| parts.0 == phi) {
            let (flags, down) = (f.flags(input), sign_extend(step, full.bits) < 0);
            let (nuw, nsw) = (flags.has(Flags::NUW), flags.has(Flags::NSW));
            open = [open[0] || !nuw, true, open[2] || !nsw || down, open[3] || !nsw || !down];
        } else {
            let range = range_within(f, cx, input, 0);
            if range == full {
                return full;
            }
            starts = Some(starts.map_or(range, |known| known.union(range)));
        }
    }
    let Some(mut range) = starts else { return full };
    range.umin = if open[0] { full.umin } else { range.umin };
    range.umax = if open[1] { full.umax } else { range.umax };
    range.smin = if open[2] { full.smin } else { range.smin };
    range.smax = if open[3] { full.smax } else { range.smax };
    full.refine(range)
}

#[cfg(test)]
mod tests {
    use super::*;

    const BITS: u32 = 3;

    fn all_ranges() -> Vec<Range> {
        let arcs = (0..8).flat_map(|first| (0..8).map(move |last| Range::wrapping(BITS, first, last)));
        arcs.flat_map(|arc| [arc, arc.refine(Range::wrapping(BITS, 6, 2))]).collect()
    }

    fn evaluate(op: BinOp, flags: Flags, x: u64, y: u64) -> Option<u64> {
        let (a, b) = (sign_extend(x, BITS), sign_extend(y, BITS));
        let (unsigned, signed) = match op {
            _ if (op.is_shift() && y >= BITS.into()) || (op.is_division() && y == 0) => return None,
            BinOp::Add => ((x + y) as i64, a + b),
            BinOp::Sub => (x as i64 - y as i64, a - b),
            BinOp::Mul => ((x * y) as i64, a * b),
            BinOp::Shl => ((x << y) as i64, a << y),
            BinOp::And => return Some(x & y),
            BinOp::Or => return Some(x | y),
            BinOp::Xor => return Some(x ^ y),
            BinOp::LShr => return Some(x >> y),
            BinOp::AShr => return Some((a >> y) as u64 & 7),
            BinOp::UDiv => return Some(x / y),
            BinOp::URem => return Some(x % y),
            BinOp::SDiv => return Some((a / b) as u64 & 7),
            _ => return Some((a % b) as u64 & 7),
        };
        let wraps = (flags.has(Flags::NUW) && !(0..8).contains(&unsigned))
            || (flags.has(Flags::NSW) && !(-4..4).contains(&signed));
        (!wraps).then_some(unsigned as u64 & 7)
    }

    #[test]
    fn holds_every_result_and_outcome() {
        let ranges = all_ranges();
        for (&left, &right) in ranges.iter().flat_map(|left| ranges.iter().map(move |right| (left, right))) {
            let pairs = || (0..64).map(|n| (n / 8, n % 8)).filter(|&(x, y)| left.contains(x) && right.contains(y));
            for &op in BinOp::ALL.iter().filter(|op| !op.is_float()) {
                for flags in [Flags::NONE, Flags::NUW, Flags::NSW] {
                    let (range, proven) = (left.binary(op, flags, right), left.no_wrap_flags(op, right).has(flags));
                    for (x, y) in pairs() {
                        let result = evaluate(op, flags, x, y);
                        assert!(result.is_none_or(|result| range.contains(result)), "{left:?} {op:?} {right:?}");
                        assert!(result.is_some() || !proven || flags == Flags::NONE, "{left:?} {op:?} {right:?}");
                    }
                }
            }
            for &pred in IntPred::ALL {
                for (x, y) in pairs() {
                    let order =
                        if pred.is_signed() { sign_extend(x, BITS).cmp(&sign_extend(y, BITS)) } else { x.cmp(&y) };
                    assert!(left.compare(pred, right).is_none_or(|outcome| outcome == pred.accepts(order)));
                    assert!(!pred.accepts(order) || left.satisfying(pred, right).is_some_and(|part| part.contains(x)));
                }
            }
        }
    }
}

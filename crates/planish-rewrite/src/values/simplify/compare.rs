//! Comparisons and selects.

use super::Simplifier;
use planish_analysis::facts::{
    Patterns, Range, base_and_offset, implies, is_non_negative, is_non_null, is_power_of_two, is_well_defined,
    known_bits, object_size, range_of,
};
use planish_ir::{BinOp::*, Flags, FloatPred, IntPred, IntPred::*, Intrinsic, Op, Type, Value};
use std::cmp::Ordering::{Equal, Greater, Less};

crate::rules!(
    fn icmp(s: Simplifier, pred: IntPred, x: Value, y: Value) {
        /// x == x, and the same by choosing x for undef
        #[example = "(icmp.sle x x)"]
        fn compare_self() {
            s.number_if(x == y || s.is_undef_or_poison(y), pred.accepts(Equal).into())
        }
        /// (a != false) = (a == true) = a
        #[example = "(icmp.ne a 0)"]
        fn compare_condition() {
            (pred.is_equality() && s.ty(x) == s.ty && s.as_unsigned(y)? == u64::from(pred == Eq)).then_some(x)
        }
        /// (zext a != 0) = a
        #[example = "(icmp.ne (zext:i4 a) 0)"]
        fn compare_extended_condition() {
            s.as_extension(x).map(|parts| parts.0).filter(|&source| s.ty(source) == s.ty && pred == Ne && s.is_zero(y))
        }
        /// A pointer that cannot be null is not
        #[example = "(icmp.eq (alloca) null)"]
        fn compare_non_null() {
            s.number_if(
                pred.is_equality() && s.ty(x).is_ptr() && s.is_zero(y) && is_non_null(s, s.cx, x),
                (pred == Ne).into(),
            )
        }
        /// p + c == p + d only if c == d; places inside different objects differ
        #[example = "(icmp.eq (gep p 1) (gep p 2))"]
        fn compare_offsets() {
            if !pred.is_equality() || !s.ty(x).is_ptr() || s.is_zero(y) {
                return None;
            }
            let (left, right) = (base_and_offset(s, s.cx, x), base_and_offset(s, s.cx, y));
            let inside =
                |(base, offset): (Value, i64)| object_size(s, s.cx, base).is_some_and(|size| (offset as u64) < size);
            let is_slot = |base: Value| matches!(s.op(base), Op::Alloca(..));
            let apart = (is_slot(left.0) || is_slot(right.0)) && inside(left) && inside(right);
            s.number_if(left.0 == right.0 || apart, ((left == right) == (pred == Eq)).into())
        }
        /// The ranges of the operands decide
        #[example = "(icmp.ult (lshr x 2) 4)"]
        fn compare_ranges() {
            let Some(limit) = s.as_unsigned(y) else {
                s.thorough()?;
                let right = range_of(s, s.cx, y).filter(|range| !range.is_full())?;
                return s.truth(range_of(s, s.cx, x)?.compare(pred, right)?);
            };
            let bits = s.ty(x).scalar_bits();
            let left = s.thorough().and_then(|()| range_of(s, s.cx, x)).unwrap_or(Range::full(bits));
            s.truth(left.compare(pred, Range::constant(bits, limit))?)
        }
        /// x != c if a known bit of x differs from c's
        #[example = "(icmp.eq (shl x 1) 3)"]
        fn compare_known_bits() {
            s.thorough().filter(|()| pred.is_equality() && matches!(s.op(x), Op::Binary(_) | Op::Select))?;
            let (limit, known) = (s.as_unsigned(y)?, known_bits(s, s.cx, x));
            let differs = limit & known.zeros != 0 || !limit & known.ones != 0 || (limit == 0 && is_power_of_two(s, x));
            s.number_if(differs, (pred == Ne).into())
        }
        /// x & y <=u x; x %u y <u y; min(x, y) <= x; x +nsw 1 >s x, and the like
        #[example = "(icmp.sgt (add.nsw x 1) x)"]
        fn compare_with_own_operand() {
            let outcome = against_operand(s, pred, x, y).or_else(|| against_operand(s, pred.swapped(), y, x))?;
            s.truth(outcome)
        }
    }

    fn fcmp(s: Simplifier, pred: FloatPred, x: Value, y: Value) {
        /// The predicate accepts every outcome that is possible, or none
        #[example = "(fcmp.olt f f)"]
        fn float_compare_outcomes() {
            let (equal, less, unordered) = (1, 4, 8);
            let is_number = |value: Value| {
                matches!(s.op(value), Op::Cast(planish_ir::CastOp::SiToFp | planish_ir::CastOp::UiToFp))
                    || s.float(value).is_some_and(|value| !value.is_nan())
            };
            let mut possible = if x == y { equal | unordered } else { 15 };
            if s.flags.has(Flags::NNAN) || (is_number(x) && is_number(y)) {
                possible &= !unordered;
            }
            match s.float(y) {
                Some(limit) if limit.is_nan() => possible = unordered,
                Some(limit) if limit <= 0.0 && is_never_below_zero(s, x, 4) => possible &= !less,
                _ => {}
            }
            let accepted = pred as u8 & possible;
            s.number_if(accepted == 0 || accepted == possible, (accepted != 0).into())
        }
    }

    fn select(s: Simplifier, condition: Value, x: Value, y: Value) {
        /// true ? x : y = x; false ? x : y = y
        #[example = "(select 1 x y)"]
        fn select_constant() {
            if s.is_undef_or_poison(condition) {
                Some(y)
            } else {
                s.as_unsigned(condition).map(|truth| if truth != 0 { x } else { y })
            }
        }
        /// a ? x : x = x
        #[example = "(select a x x)"]
        fn select_same() {
            (x == y).then_some(x)
        }
        /// a ? x : poison = x, and the same for undef if x is not poison
        #[example = "(select a x poison)"]
        fn select_undefined() {
            let yields = |arm: Value, other: Value| match s.op(arm) {
                Op::Poison => Some(other),
                Op::Undef => is_well_defined(s, s.cx, other).then_some(other),
                _ => None,
            };
            yields(x, y).or_else(|| yields(y, x))
        }
        /// a ? true : false = a, where either arm may be a itself
        #[example = "(select a 1 (and a a))"]
        fn select_is_condition() {
            let same =
                s.ty(condition) == s.ty && (s.is_all_ones(x) || x == condition) && (s.is_zero(y) || y == condition);
            same.then_some(condition)
        }
        /// x == y ? x : y = y, for integers
        #[example = "(select (icmp.eq x y) x y)"]
        fn select_equal_arms() {
            let (pred, left, right) = s.as_icmp(condition).filter(|parts| parts.0.is_equality() && s.ty.has_ints())?;
            ((left, right) == (x, y) || (left, right) == (y, x)).then_some(if pred == Eq { y } else { x })
        }
        /// a && b = a if a implies b, and false if it implies not b; dually for ||
        #[example = "(select (icmp.ult x 3) (icmp.ugt x 5) 0)"]
        fn select_implied() {
            s.thorough().filter(|()| s.ty == Type::I1)?;
            let (truth, other) = if s.is_zero(y) { (true, x) } else { (false, s.is_all_ones(x).then_some(y)?) };
            if implies(s, condition, truth, other)? == truth { Some(condition) } else { s.truth(!truth) }
        }
    }
);

/// The outcome of `x pred y`, where `x` is computed from `y`.
#[inline]
fn against_operand(s: &Simplifier, pred: IntPred, x: Value, y: Value) -> Option<bool> {
    let (signed, order, strict) = match s.op(x) {
        Op::Binary(op) => {
            let ((left, right), flags) = (s.pair(x), s.flags(x));
            match op {
                _ if (left != y && right != y) || s.is_constant(y) => return None,
                And => (false, Less, false),
                Or => (false, Greater, false),
                URem => (false, Less, right == y),
                UDiv | LShr if left == y => (false, Less, false),
                Add | Xor if pred.is_equality() && s.as_unsigned(right).is_some_and(|step| step != 0) => {
                    (false, Less, true)
                }
                Add if pred.is_signed() && flags.has(Flags::NSW) => match s.as_signed(right) {
                    Some(step) => (true, step.cmp(&0), true),
                    None => (
                        true,
                        is_non_negative(s, s.cx, if left == y { right } else { left }).then_some(Greater)?,
                        false,
                    ),
                },
                Add if flags.has(Flags::NUW) => (false, Greater, s.as_unsigned(right).is_some_and(|step| step != 0)),
                Sub if flags.has(Flags::NUW) && left == y => (false, Less, false),
                _ => return None,
            }
        }
        Op::Call(_) => {
            let (kind, ..) = s.as_min_max(x).filter(|parts| parts.1 == y || parts.2 == y)?;
            (kind.is_signed(), if kind.accepts(Less) { Less } else { Greater }, false)
        }
        _ => return None,
    };
    let decided =
        (pred.is_equality() || pred.is_signed() == signed) && (strict || pred.accepts(order) == pred.accepts(Equal));
    decided.then(|| pred.accepts(order))
}

/// Whether a float is zero of either sign, positive or NaN.
fn is_never_below_zero(s: &Simplifier, value: Value, depth: u32) -> bool {
    let all =
        |operands: &[Value]| depth > 0 && operands.iter().all(|&operand| is_never_below_zero(s, operand, depth - 1));
    let operands = s.operands(value);
    match s.op(value) {
        Op::Binary(FMul) => operands[0] == operands[1] || all(operands),
        Op::Binary(FAdd) | Op::Cast(planish_ir::CastOp::FpExt | planish_ir::CastOp::FpTrunc) => all(operands),
        Op::Cast(op) => op == planish_ir::CastOp::UiToFp,
        Op::Select => all(&operands[1..]),
        Op::Call(_) => match s.intrinsic(value) {
            Some(Intrinsic::FAbs | Intrinsic::Sqrt | Intrinsic::Exp) => true,
            Some(Intrinsic::Fma | Intrinsic::FMulAdd) => operands[1] == operands[2] && all(&operands[3..]),
            _ => false,
        },
        _ => s.float(value).is_some_and(|value| value >= 0.0),
    }
}

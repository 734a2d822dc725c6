//! Comparisons of integers and pointers.

use super::Combiner;
use super::build::need;
use planish_analysis::facts::{Comparison, Patterns, Range, null_is_invalid};
use planish_ir::{BinOp::*, CastOp, Flags, IntPred, IntPred::*, Intrinsic, Op, Type, Value, low_mask, sign_extend};
use std::cmp::Ordering::{Greater, Less};

pub(super) fn visit(c: &mut Combiner, pred: IntPred, x: Value, y: Value) -> Option<Value> {
    any_compare(c, pred, x, y).or_else(|| match c.as_unsigned(y) {
        Some(limit) if pred.is_equality() => equal_to_constant(c, pred, x, limit),
        Some(limit) => ordered_to_constant(c, pred, x, limit, c.ty(x).scalar_bits()),
        None if c.ty(x).has_ptrs() => pointers(c, pred, x, y),
        None => variables(c, pred, x, y),
    })
}

/// The flag under which an operation keeps the order that `pred` tests.
fn no_wrap(pred: IntPred) -> Flags {
    if pred.is_signed() { Flags::NSW } else { Flags::NUW.when(!pred.is_equality()) }
}

fn as_number(pred: IntPred, value: u64, bits: u32) -> i128 {
    if pred.is_signed() { sign_extend(value, bits).into() } else { value.into() }
}

/// `z pred limit` for a strict `pred`, where `limit` may lie outside the type.
fn compare_with_number(c: &mut Combiner, pred: IntPred, z: Value, limit: i128) -> Option<Value> {
    let full = Range::full(c.ty(z).scalar_bits());
    let (min, max) = if pred.is_signed() { (full.smin.into(), full.smax.into()) } else { (0, full.umax.into()) };
    let is_less = matches!(pred, Slt | Ult);
    Some(if (min..=max).contains(&limit) {
        c.cmp(pred, z, limit as u64)
    } else {
        c.number(c.ty, (is_less == (limit > max)).into())
    })
}

/// As `Comparison::implies`, and also: `n - 1 < n`, given that `n` exceeds something or that `n - 1` is below something.
fn decided_by(c: &Combiner, known: Comparison, asked: Comparison) -> Option<bool> {
    known.implies(c, asked).or_else(|| {
        let (less, more) = match known.pred {
            Slt | Ult => (known.left, known.right),
            Sgt | Ugt => (known.right, known.left),
            _ => return None,
        };
        let split = |value: Value| c.as_binary_imm(value, Add).unwrap_or((value, 0));
        let follows = |lower: Value, upper: Value| {
            let ((base, below), (other, above)) = (split(lower), split(upper));
            base == other
                && above.wrapping_sub(below) & low_mask(c.ty(base).scalar_bits()) == 1
                && (lower == less || upper == more)
        };
        let order = if follows(asked.left, asked.right) {
            Less
        } else {
            follows(asked.right, asked.left).then_some(Greater)?
        };
        (asked.pred.is_equality() || asked.pred.is_signed() == known.pred.is_signed())
            .then(|| asked.pred.accepts(order))
    })
}

planish_rewrite::rules!(
    fn any_compare(c: Combiner, pred: IntPred, x: Value, y: Value) {
        /// c < x is x > c
        #[example = "(icmp.slt 3 x)"]
        fn compare_constant_to_right() {
            need(c.is_constant(x) && !c.is_constant(y))?;
            c.update(Op::ICmp(pred.swapped()), &[y, x])
        }
        /// a != b is a ^ b, and a == b its complement
        #[example = "(icmp.eq a b)"]
        fn compare_conditions() {
            let differ = need(pred.is_equality() && c.ty(x) == c.ty).map(|()| c.bin(Xor, x, y))?;
            Some(if pred == Ne { differ } else { c.not(differ) })
        }
        /// (a ? z : w) < y is a or !a, if a decides the comparison in each arm. This is how a range is found empty
        #[example = "(icmp.slt (select (icmp.sle x y) y (add x -1)) x)"]
        fn compare_guarded_arms() {
            let split = |pred: IntPred, select: Value, other: Value| {
                let (a, z, w) = c.as_select(select).filter(|parts| c.ty(parts.0) == c.ty)?;
                let decide = |arm: Value, truth: bool| {
                    decided_by(c, Comparison::of(c, a, truth)?, Comparison { pred, left: arm, right: other })
                };
                Some((a, decide(z, true)?, decide(w, false)?))
            };
            let (a, if_true, if_false) = split(pred, x, y).or_else(|| split(pred.swapped(), y, x))?;
            Some(c.choose(a, u64::from(if_true), u64::from(if_false)))
        }
        /// ext z < ext w is z < w
        #[example = "(icmp.slt (zext:i8 x) (zext:i8 y))"]
        fn compare_extensions() {
            let (z, signed) = c.as_extension(x)?;
            let signed = signed || (c.flags(x).has(Flags::NNEG) && c.as_cast(y, CastOp::SExt).is_some());
            let w = super::casts::narrowed(c, y, c.ty(z), signed)?;
            Some(c.cmp(if pred.is_signed() && !signed { pred.other_signedness() } else { pred }, z, w))
        }
    }

    fn equal_to_constant(c: Combiner, pred: IntPred, x: Value, limit: u64) {
        /// z + c == d is z == d - c, and the same for other operations that can be undone
        #[example = "(icmp.eq (add x 3) 5)"]
        fn equal_undo_operation() {
            let Op::Binary(op @ (Add | Xor | Sub)) = c.op(x) else { return None };
            let (z, w) = c.pair(x);
            let (z, wanted) = match (op, c.as_unsigned(z), c.as_unsigned(w)) {
                // A loop's counter is tested after its step, so that the old value can die.
                (Add, _, Some(step)) if c.has_one_use(x) || !c.is_phi(z) => (z, limit.wrapping_sub(step)),
                (Xor, _, Some(flipped)) => (z, limit ^ flipped),
                (Sub, Some(total), _) => (w, total.wrapping_sub(limit)),
                _ => return None,
            };
            Some(c.cmp(pred, z, wanted))
        }
        /// z - w == 0 and z ^ w == 0 are z == w
        #[example = "(icmp.eq (sub x y) 0)"]
        fn equal_difference() {
            let (z, w) = c.as_binary(x, Sub).or_else(|| c.as_binary(x, Xor)).filter(|_| limit == 0)?;
            Some(c.cmp(pred, z, w))
        }
        /// A shift, product or exact quotient that loses nothing is zero only if its input is
        #[example = "(icmp.eq (shl.nsw x 1) 0)"]
        fn equal_scaled_to_zero() {
            let Op::Binary(op) = c.op(x) else { return None };
            let scales = op.is_shift()
                || matches!(op, SDiv | UDiv)
                || (op == Mul && c.as_unsigned(c.operand(x, 1)).is_some_and(|factor| factor != 0));
            need(limit == 0 && scales && c.flags(x).has_any(Flags::NUW | Flags::NSW | Flags::EXACT))?;
            Some(c.cmp(pred, c.operand(x, 0), 0))
        }
        /// z >>exact c == d is z == d << c; z << c == d is z == d >> c, if the shift does not wrap
        #[example = "(icmp.eq (ashr.exact x 1) 2)"]
        fn equal_shifted() {
            let (Op::Binary(op @ (Shl | LShr | AShr)), bits) = (c.op(x), c.ty(x).scalar_bits()) else { return None };
            let (z, shift) = c.as_binary_imm(x, op).filter(|parts| parts.1 < bits.into() && c.has_one_use(x))?;
            let is_signed = op == AShr || (op == Shl && !c.flags(x).has(Flags::NUW));
            let down = |number: u64| {
                if is_signed { (sign_extend(number, bits) >> shift) as u64 & low_mask(bits) } else { number >> shift }
            };
            let (wide, narrow) =
                if op == Shl { (limit, down(limit)) } else { (limit << shift & low_mask(bits), limit) };
            need(c.flags(x) != Flags::NONE && down(wide) == narrow && narrow << shift & low_mask(bits) == wide)?;
            Some(c.cmp(pred, z, if op == Shl { narrow } else { wide }))
        }
        /// z >> c == 0 is z <u 2^c; z /u c == 0 is z <u c
        #[example = "(icmp.eq (lshr x 2) 0)"]
        fn equal_quotient_to_zero() {
            let shifted = || {
                c.as_binary_imm(x, LShr)
                    .or_else(|| c.as_binary_imm(x, AShr))
                    .filter(|parts| parts.1 < c.ty(x).scalar_bits().into())
            };
            let (z, divisor) = need(limit == 0 && c.has_one_use(x))
                .and_then(|()| c.as_binary_imm(x, UDiv).or_else(|| shifted().map(|(z, shift)| (z, 1 << shift))))?;
            Some(c.cmp(if pred == Eq { Ult } else { Uge }, z, divisor))
        }
        /// (z & bit) == bit is (z & bit) != 0
        #[example = "(icmp.eq (and x 2) 2)"]
        fn equal_own_bit() {
            c.as_binary_imm(x, And).filter(|parts| parts.1 == limit && limit.is_power_of_two())?;
            Some(c.cmp(pred.inverse(), x, 0))
        }
        /// (z & sign) != 0 is z < 0
        #[example = "(icmp.ne (and x 8) 0)"]
        fn equal_sign_bit() {
            let (z, _) =
                c.as_binary_imm(x, And).filter(|parts| limit == 0 && parts.1 == 1 << (c.ty(x).scalar_bits() - 1))?;
            Some(c.cmp(if pred == Ne { Slt } else { Sge }, z, 0))
        }
        /// ((z >> c) & d) == e is (z & (d << c)) == (e << c)
        #[example = "(icmp.eq (and (lshr x 1) 3) 2)"]
        fn equal_field() {
            let (shifted, mask) = c.as_binary_imm(c.sole(x)?, And).filter(|parts| limit & !parts.1 == 0)?;
            let (z, shift) = c
                .as_binary_imm(c.sole(shifted)?, LShr)
                .filter(|parts| parts.1 < 64 && mask <= low_mask(c.ty(x).scalar_bits()) >> parts.1)?;
            let field = c.bin(And, z, mask << shift);
            Some(c.cmp(pred, field, limit << shift))
        }
        /// z %s 2^n == 0 is (z & (2^n - 1)) == 0
        #[example = "(icmp.eq (srem x 4) 0)"]
        fn equal_remainder_to_zero() {
            let (z, divisor) =
                c.as_binary_imm(c.sole(x)?, SRem).filter(|parts| limit == 0 && parts.1.is_power_of_two())?;
            let low = c.bin(And, z, divisor - 1);
            Some(c.cmp(pred, low, 0))
        }
        /// A count, magnitude or permutation of z's bits is zero only if z is
        #[example = "(icmp.eq (ctpop x) 0)"]
        fn equal_call_to_zero() {
            need(
                limit == 0
                    && matches!(
                        c.intrinsic(x)?,
                        Intrinsic::CtPop | Intrinsic::Abs | Intrinsic::BSwap | Intrinsic::BitReverse
                    ),
            )?;
            Some(c.cmp(pred, c.operand(x, 1), 0))
        }
        /// ptrtoint p == 0 is p == null
        #[example = "(icmp.eq (ptrtoint:i64 p) 0)"]
        fn equal_address_to_zero() {
            let p = c
                .as_cast(x, CastOp::PtrToInt)
                .filter(|&p| limit == 0 && c.cx.bits_of(c.ty(p)) == c.cx.bits_of(c.ty(x)))?;
            let null = c.f.zero(c.cx, c.ty(p));
            Some(c.cmp(pred, p, null))
        }
        /// max(z, c) == c is z <= c; with another constant beyond c, it is z that is compared
        #[example = "(icmp.eq (smax x 0) 0)"]
        fn equal_min_max() {
            let (kind, z, bound) = c.as_min_max(x).filter(|parts| c.as_unsigned(parts.2).is_some())?;
            let is_bound = c.as_unsigned(bound) == Some(limit);
            need(
                is_bound
                    || c.range(x)?.contains(limit)
                        && Range::constant(c.ty(x).scalar_bits(), limit).compare(kind, c.range(bound)?)?,
            )?;
            Some(c.cmp(
                if !is_bound {
                    pred
                } else if pred == Ne {
                    kind
                } else {
                    kind.inverse()
                },
                z,
                limit,
            ))
        }
    }

    fn ordered_to_constant(c: Combiner, pred: IntPred, x: Value, limit: u64, bits: u32) {
        /// x <= c is x < c + 1; x >= c is x > c - 1
        #[example = "(icmp.sle x 3)"]
        fn make_strict() {
            let (strict, step) = match pred {
                Ule => (Ult, 1),
                Sle => (Slt, 1),
                Uge => (Ugt, -1),
                Sge => (Sgt, -1),
                _ => return None,
            };
            compare_with_number(c, strict, x, as_number(pred, limit, bits) + step)
        }
        /// A test that one value passes, or only one fails, is an equality
        #[example = "(icmp.ult x 1)"]
        fn order_to_equality() {
            let (range, bound) = (c.range(x)?, Range::constant(bits, limit));
            // Tests of the sign are as cheap, and say more to other rules.
            need(!pred.is_signed() || limit.wrapping_add(u64::from(pred == Sgt)) & low_mask(bits) != 0)?;
            let single = |pred: IntPred| range.satisfying(pred, bound)?.single();
            let (pred, value) =
                single(pred).map(|value| (Eq, value)).or_else(|| Some((Ne, single(pred.inverse())?)))?;
            Some(c.cmp(pred, x, value))
        }
        /// x <u sign is x >= 0
        #[example = "(icmp.ult x 8)"]
        fn order_at_sign_bit() {
            need(!pred.is_signed() && limit.wrapping_add(u64::from(pred == Ugt)) == 1 << (bits - 1))?;
            Some(if pred == Ult { c.cmp(Sgt, x, u64::MAX) } else { c.cmp(Slt, x, 0) })
        }
        /// z + c < d is z < d - c, if the sum does not wrap
        #[example = "(icmp.slt (add.nsw x 2) 5)"]
        fn order_of_sum() {
            let (z, step) = c.as_binary_imm(x, Add).filter(|parts| c.has_one_use(x) || !c.is_phi(parts.0))?;
            need(c.flags(x).has(no_wrap(pred)))?;
            compare_with_number(c, pred, z, as_number(pred, limit, bits) - as_number(pred, step, bits))
        }
        /// A test of z + c whose run of values starts or ends where an order does is a test of z
        #[example = "(icmp.ult (add x 3) 3)"]
        fn order_of_wrapping_sum() {
            c.as_binary_imm(c.sole(x)?, Add)?;
            let (z, first, count) = Comparison::of(c, c.inst, true)?.as_arc(c)?;
            let (end, sign) = (first.wrapping_add(count as u64) & low_mask(bits), 1 << (bits - 1));
            need((1..=low_mask(bits).into()).contains(&count))?;
            let (pred, bound) =
                [(first == 0, Ult, end), (first == sign, Slt, end), (end == 0, Uge, first), (end == sign, Sge, first)]
                    .into_iter()
                    .find(|row| row.0)
                    .map(|row| (row.1, row.2))?;
            Some(c.cmp(pred, z, bound))
        }
        /// z -nsw w < 0 is z < w
        #[example = "(icmp.slt (sub.nsw x y) 0)"]
        fn order_of_difference() {
            let (z, w) = c.as_binary(c.sole(x)?, Sub).filter(|_| pred.is_signed() && c.flags(x).has(Flags::NSW))?;
            let pred = match (pred, sign_extend(limit, bits)) {
                (_, 0) => pred,
                (Slt, 1) => Sle,
                (Sgt, -1) => Sge,
                _ => return None,
            };
            Some(c.cmp(pred, z, w))
        }
        /// z * c < d is z < d / c, rounded up, if c > 0 and the product does not wrap
        #[example = "(icmp.slt (shl.nsw x 1) 5)"]
        fn order_of_product() {
            let shifted =
                || c.as_binary_imm(x, Shl).filter(|parts| parts.1 < bits.into()).map(|(z, shift)| (z, 1i128 << shift));
            let (z, factor) =
                c.as_binary_imm(x, Mul).map(|(z, factor)| (z, as_number(pred, factor, bits))).or_else(shifted)?;
            need(factor > 0 && c.flags(x).has(no_wrap(pred)))?;
            let rounding = if matches!(pred, Slt | Ult) { factor - 1 } else { 0 };
            compare_with_number(c, pred, z, (as_number(pred, limit, bits) + rounding).div_euclid(factor))
        }
        /// z >> c < d is z < d << c; the same for z /u c
        #[example = "(icmp.ugt (lshr x 1) 2)"]
        fn order_of_quotient() {
            let shifted = c
                .as_binary_imm(c.sole(x)?, if pred.is_signed() { AShr } else { LShr })
                .filter(|parts| parts.1 < bits.into());
            let (z, divisor) = shifted
                .map(|(z, shift)| (z, 1 << shift))
                .or_else(|| c.as_binary_imm(x, UDiv).filter(|_| !pred.is_signed()))?;
            let rounding = if matches!(pred, Slt | Ult) { 0 } else { i128::from(divisor) - 1 };
            compare_with_number(
                c,
                pred,
                z,
                as_number(pred, limit, bits).checked_mul(divisor.into())?.checked_add(rounding)?,
            )
        }
        /// ~z < c is z > ~c
        #[example = "(icmp.slt (xor x -1) 3)"]
        fn order_of_complement() {
            Some(c.cmp(pred.swapped(), c.as_not(x)?, !limit))
        }
        /// max(z, c) < d is z < d, when c < d; the same wherever the constant arm cannot decide
        #[example = "(icmp.slt (smax x 0) 3)"]
        fn order_of_min_max() {
            let (kind, z, bound) = c.as_min_max(x).filter(|parts| parts.0.is_signed() == pred.is_signed())?;
            let passes = Range::constant(bits, c.as_unsigned(bound)?).compare(pred, Range::constant(bits, limit))?;
            (passes != (kind == pred)).then(|| c.cmp(pred, z, limit))
        }
    }

    fn variables(c: Combiner, pred: IntPred, x: Value, y: Value) {
        /// z + v < w + v is z < w, if neither sum wraps or the test is for equality
        #[example = "(icmp.slt (add.nsw x z) (add.nsw y z))"]
        fn compare_common_term() {
            let Op::Binary(op @ (Add | Sub | Xor)) = c.op(x) else { return None };
            let ((z, v), (w, other)) = (c.pair(x), c.as_binary(y, op)?);
            need(v == other && (c.flags(x) & c.flags(y)).has(no_wrap(pred)) && (c.has_one_use(x) || !c.is_phi(z)))?;
            if op == Xor && !pred.is_equality() { None } else { Some(c.cmp(pred, z, w)) }
        }
        /// y + z < y is z < 0, under the same conditions
        #[example = "(icmp.eq (add y z) y)"]
        fn compare_own_sum() {
            let split =
                |sum: Value, term: Value| c.other_operand(sum, Add, term).filter(|_| c.flags(sum).has(no_wrap(pred)));
            let (pred, z) = split(x, y).map(|z| (pred, z)).or_else(|| Some((pred.swapped(), split(y, x)?)))?;
            Some(c.cmp(pred, z, 0))
        }
        /// y + c <u y is y >u ~c, and the same for a signed sum that wraps
        #[example = "(icmp.slt (add x 1) x)"]
        fn compare_wrapped_sum() {
            let split =
                |sum: Value, term: Value| c.as_binary_imm(sum, Add).filter(|parts| parts.0 == term && parts.1 != 0);
            let (pred, (z, step)) =
                split(x, y).map(|parts| (pred, parts)).or_else(|| Some((pred.swapped(), split(y, x)?)))?;
            let full = Range::full(c.ty(z).scalar_bits());
            let (beyond, max) = if pred.is_signed() { (Sgt, full.smax as u64) } else { (Ugt, full.umax) };
            (!pred.is_equality())
                .then(|| c.cmp(if pred.accepts(Less) { beyond } else { beyond.inverse() }, z, max.wrapping_sub(step)))
        }
        /// z +nsw 1 <= y is z < y; z +nsw -1 < y is z <= y
        #[example = "(icmp.sle (add.nsw x 1) y)"]
        fn compare_off_by_one() {
            let split = |pred: IntPred, sum: Value, other: Value| {
                let (z, _) = c
                    .as_binary_imm(sum, Add)
                    .filter(|parts| c.flags(sum).has(Flags::NSW) && (c.has_one_use(sum) || !c.is_phi(parts.0)))?;
                let pred = match (pred, c.as_signed(c.operand(sum, 1))?) {
                    (Sle, 1) => Slt,
                    (Sgt, 1) => Sge,
                    (Slt, -1) => Sle,
                    (Sge, -1) => Sgt,
                    _ => return None,
                };
                Some((pred, z, other))
            };
            let (pred, z, other) = split(pred, x, y).or_else(|| split(pred.swapped(), y, x))?;
            Some(c.cmp(pred, z, other))
        }
        /// z << c < w << c is z < w, if neither shift wraps
        #[example = "(icmp.ult (shl.nuw x 1) (shl.nuw y 1))"]
        fn compare_common_scale() {
            let ((z, shift), (w, other)) = (c.as_binary(x, Shl)?, c.as_binary(y, Shl)?);
            let flags = c.flags(x) & c.flags(y);
            (shift == other && (flags.has(Flags::NSW) || (flags.has(Flags::NUW) && !pred.is_signed())))
                .then(|| c.cmp(pred, z, w))
        }
        /// ~z < ~w is z > w
        #[example = "(icmp.ult (xor x -1) (xor y -1))"]
        fn compare_complements() {
            Some(c.cmp(pred.swapped(), c.as_not(x)?, c.as_not(y)?))
        }
        /// ptrtoint p < ptrtoint q is p < q
        #[example = "(icmp.eq (ptrtoint:i64 p) (ptrtoint:i64 q))"]
        fn compare_addresses() {
            let (p, q) = (c.as_cast(x, CastOp::PtrToInt)?, c.as_cast(y, CastOp::PtrToInt)?);
            (c.ty(p) == c.ty(q) && c.cx.bits_of(c.ty(p)) == c.cx.bits_of(c.ty(x))).then(|| c.cmp(pred, p, q))
        }
    }

    fn pointers(c: Combiner, pred: IntPred, x: Value, y: Value) {
        /// An offset in bounds of p is null only if p is
        #[example = "(icmp.eq (gep.inbounds p (zext:i64 a)) null)"]
        fn compare_offset_to_null() {
            need(
                pred.is_equality()
                    && c.is_zero(y)
                    && matches!(c.op(x), Op::Gep(_))
                    && c.flags(x).has(Flags::INBOUNDS)
                    && null_is_invalid(c, c.cx, c.ty(x)),
            )?;
            Some(c.cmp(pred, c.operand(x, 0), y))
        }
        /// p + i < p + j is i <s j, if both are in bounds
        #[example = "(icmp.ult (gep.inbounds p (zext:i64 a)) (gep.inbounds p (zext:i64 b)))"]
        fn compare_indices() {
            let split = |pointer: Value| match (c.op(pointer), c.operands(pointer)) {
                (Op::Gep(element), &[base, index])
                    if c.flags(pointer).has(Flags::INBOUNDS)
                        && c.ty(index) == Type::I64
                        && c.cx.size_of(element) > 0 =>
                {
                    Some((base, element, index))
                }
                _ => None,
            };
            let pred = need(!pred.is_signed() && c.ty == Type::I1).map(|()| pred.other_signedness())?;
            match (split(x), split(y)) {
                (Some(left), Some(right)) if (left.0, left.1) == (right.0, right.1) => {
                    Some(c.cmp(pred, left.2, right.2))
                }
                (Some(left), _) if left.0 == y => Some(c.cmp(pred, left.2, 0)),
                (_, Some(right)) if right.0 == x => Some(c.cmp(pred.swapped(), right.2, 0)),
                _ => None,
            }
        }
        /// inttoptr z == null is z == 0
        #[example = "(icmp.eq (inttoptr:ptr (zext:i64 x)) null)"]
        fn compare_made_pointer() {
            let z = c
                .as_cast(x, CastOp::IntToPtr)
                .filter(|&z| c.is_zero(y) && c.cx.bits_of(c.ty(z)) == c.cx.bits_of(c.ty(x)))?;
            Some(c.cmp(pred, z, 0))
        }
    }
);

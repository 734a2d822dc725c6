//! Integer sums, products, quotients and shifts.

use super::Combiner;
use super::build::need;
use planish_analysis::facts::{LinearAddress, Patterns, Range, is_power_of_two};
use planish_ir::{BinOp, BinOp::*, CastOp, Flags, Op, Type, Value, low_mask};

const NUW: Flags = Flags::NUW;
const NSW: Flags = Flags::NSW;

planish_rewrite::rules!(
    fn any_binary(c: Combiner, op: BinOp, x: Value, y: Value) {
        /// c op x = x op c, where op commutes
        #[example = "(mul 3 x)"]
        fn constant_to_right() {
            need(c.is_constant(x) && !c.is_constant(y) && op.is_commutative())?;
            c.update(Op::Binary(op), &[y, x])
        }
        /// On one bit, + and - are ^, and * is &
        #[example = "(add a b)"]
        fn one_bit_arithmetic() {
            need(c.ty.scalar() == Type::I1 && matches!(op, Add | Sub | Mul))?;
            Some(c.bin(if op == Mul { And } else { Xor }, x, y))
        }
        /// (z op c) op d = z op (c op d), where op associates
        #[example = "(add.nsw (add.nsw x 2) 3)"]
        fn gather_constants() {
            need(c.is_constant(y) && op.is_commutative() && !op.is_float())?;
            let (z, inner) = c.as_binary(x, op).filter(|parts| c.is_constant(parts.1))?;
            let merged =
                planish_rewrite::values::fold_operands(c.f, c.cx, Op::Binary(op), c.ty, Flags::NONE, &[inner, y])?;
            let exact =
                c.range(inner).zip(c.range(y)).map_or(Flags::NONE, |(left, right)| left.no_wrap_flags(op, right));
            Some(c.bin_with(op, c.flags & c.flags(x) & exact, z, merged))
        }
    }

    fn add(c: Combiner, x: Value, y: Value) {
        /// (c - z) + d = (c + d) - z
        #[example = "(add (sub 3 x) 2)"]
        fn add_to_reversed() {
            let (d, (first, z)) = (c.as_unsigned(y)?, c.as_binary(x, Sub)?);
            Some(c.bin(Sub, c.as_unsigned(first)?.wrapping_add(d), z))
        }
        /// ~z + c = (c - 1) - z
        #[example = "(add (xor x -1) 3)"]
        fn add_to_complement() {
            Some(c.bin(Sub, c.as_unsigned(y)?.wrapping_sub(1), c.as_not(x)?))
        }
        /// (z | c) + d = z + (c + d), if the bits are disjoint
        #[example = "(add (or.disjoint x 1) 3)"]
        fn add_to_disjoint() {
            let (d, (z, first)) =
                (c.as_unsigned(y)?, c.as_binary_imm(x, Or).filter(|_| c.flags(x).has(Flags::DISJOINT))?);
            Some(c.bin(Add, z, first.wrapping_add(d)))
        }
        /// sext (z +nsw c) + d = sext z + (c + d), and the same for zext and nuw
        #[example = "(add (sext:i8 (add.nsw x -1)) 1)"]
        fn add_to_extended_sum() {
            let (d, (sum, signed)) = (c.as_unsigned(y)?, c.as_extension(x)?);
            let (z, first) = c.as_binary(sum, Add).filter(|_| c.flags(sum).has(if signed { NSW } else { NUW }))?;
            let total =
                if signed { c.as_signed(first)? as u64 } else { c.as_unsigned(first)? }.wrapping_add(d) & c.mask();
            need(total == 0 || (c.has_one_use(x) && c.has_one_use(sum)))?;
            let wide = c.resize(z, c.ty, signed);
            Some(c.bin(Add, wide, total))
        }
        /// x + x = x << 1
        #[example = "(add.nsw x x)"]
        fn add_self() {
            (x == y && c.bits() <= 64).then(|| c.bin_with(Shl, c.flags, x, 1))
        }
        /// x + -z = x - z
        #[example = "(add x (sub 0 y))"]
        fn add_negation() {
            let (kept, z) = c.as_neg(y).map(|z| (x, z)).or(c.as_neg(x).map(|z| (y, z)))?;
            Some(c.bin(Sub, kept, z))
        }
        /// (z - w) + (w - v) = z - v
        #[example = "(add (sub x y) (sub y z))"]
        fn add_differences() {
            let (left, right) = (c.as_binary(x, Sub)?, c.as_binary(y, Sub)?);
            if left.1 == right.0 {
                Some(c.bin(Sub, left.0, right.1))
            } else {
                (left.0 == right.1).then(|| c.bin(Sub, right.0, left.1))
            }
        }
        /// z * c + z * d = z * (c + d)
        #[example = "(add (mul x 3) x)"]
        fn add_multiples() {
            sum_of_multiples(c, x, y, 1)
        }
        /// (z + c) + y = (z + y) + c
        #[example = "(add (add x 3) y)"]
        fn add_constant_last() {
            need(!c.is_constant(y))?;
            let split = |sum: Value, other: Value| Some((sum, c.as_binary_imm(c.sole(sum)?, Add)?, other));
            let (sum, (z, constant), other) = split(x, y).or_else(|| split(y, x))?;
            // A promise not to wrap is worth more, and a sum that feeds a phi is a counter's step.
            need(!(c.flags | c.flags(sum)).has(NSW) && !c.is_phi(other) && c.block(sum) == c.block(c.inst))?;
            let rest = c.bin(Add, z, other);
            Some(c.bin(Add, rest, constant))
        }
    }

    fn sub(c: Combiner, x: Value, y: Value) {
        /// z / 2^k, less one where that rounded up, is z >> k: Julia's `fld` and `mod`
        #[example = "(sub (sdiv x 4) (zext:i4 (and (icmp.slt x 0) (icmp.ne (shl (sdiv x 4) 2) x))))"]
        fn floored_division() {
            let (z, divisor) =
                c.as_binary_imm(x, SDiv).filter(|parts| parts.1.is_power_of_two() && c.signed(parts.1) > 1)?;
            let (first, second) = c.as_binary(c.as_cast(y, planish_ir::CastOp::ZExt)?, And)?;
            let shift = u64::from(divisor.trailing_zeros());
            let is_negative = |test: Value| {
                let has_sign = |signed: Value| signed == z || c.as_binary_imm(signed, Xor) == Some((z, divisor));
                c.as_icmp_imm(test).is_some_and(|(pred, signed, zero)| {
                    pred == planish_ir::IntPred::Slt && zero == 0 && has_sign(signed)
                })
            };
            let is_multiple = |value: Value| {
                c.as_binary_imm(value, Shl).is_some_and(|(quotient, amount)| {
                    amount == shift && c.as_binary_imm(quotient, SDiv) == Some((z, divisor))
                })
            };
            let is_inexact = |test: Value| {
                c.as_icmp(test).is_some_and(|(pred, a, b)| {
                    pred == planish_ir::IntPred::Ne && ((a == z && is_multiple(b)) || (b == z && is_multiple(a)))
                })
            };
            need((is_negative(first) && is_inexact(second)) || (is_negative(second) && is_inexact(first)))?;
            Some(c.bin(AShr, z, shift))
        }
        /// x - c = x + -c
        #[example = "(sub.nsw x 3)"]
        fn sub_constant() {
            let negated = c.as_unsigned(y)?.wrapping_neg() & c.mask();
            Some(c.bin_with(Add, c.flags & NSW.when(negated != 1 << (c.bits() - 1)), x, negated))
        }
        /// -1 - y = ~y
        #[example = "(sub -1 y)"]
        fn sub_from_all_ones() {
            c.is_all_ones(x).then(|| c.not(y))
        }
        /// x - -z = x + z
        #[example = "(sub x (sub 0 y))"]
        fn sub_negation() {
            Some(c.bin(Add, x, c.as_neg(y)?))
        }
        /// c - (z + d) = (c - d) - z
        #[example = "(sub 3 (add x 5))"]
        fn sub_sum_from_constant() {
            let (first, (z, d)) = (c.as_unsigned(x)?, c.as_binary_imm(y, Add)?);
            Some(c.bin(Sub, first.wrapping_sub(d), z))
        }
        /// c - (d - z) = z + (c - d), where ~z is -1 - z
        #[example = "(sub 3 (sub 5 x))"]
        fn sub_reversed_from_constant() {
            let first = c.as_unsigned(x)?;
            let (d, z) = c
                .as_not(y)
                .map(|z| (u64::MAX, z))
                .or_else(|| c.as_binary(y, Sub).and_then(|(d, z)| Some((c.as_unsigned(d)?, z))))?;
            Some(c.bin(Add, z, first.wrapping_sub(d)))
        }
        /// -(z - w) = w - z
        #[example = "(sub 0 (sub x y))"]
        fn negate_difference() {
            let (z, w) = c.as_binary(c.sole(y).filter(|_| c.is_zero(x))?, Sub)?;
            Some(c.bin(Sub, w, z))
        }
        /// -(zext a) = sext a, and the reverse
        #[example = "(sub 0 (zext:i4 a))"]
        fn negate_condition() {
            let (a, signed) = c.as_extension(y).filter(|parts| c.is_zero(x) && c.ty(parts.0).scalar() == Type::I1)?;
            Some(c.resize(a, c.ty, !signed))
        }
        /// (z + v) - (w + v) = z - w; x - (x + w) = -w
        #[example = "(sub (add x z) (add y z))"]
        fn sub_common_term() {
            let (first, second) = c.as_binary(y, Add)?;
            if first == x || second == x {
                let zero = c.f.zero(c.cx, c.ty);
                return Some(c.bin(Sub, zero, if first == x { second } else { first }));
            }
            let (z, w) = c
                .other_operand(x, Add, second)
                .map(|z| (z, first))
                .or(c.other_operand(x, Add, first).map(|z| (z, second)))?;
            Some(c.bin(Sub, z, w))
        }
        /// (z + c) - (w + d) = (z - w) + (c - d)
        #[example = "(sub (add x 3) (add y 1))"]
        fn sub_constant_last() {
            let split = |sum: Value| {
                c.sole(sum)
                    .filter(|&sum| !c.flags(sum).has(NSW))
                    .and_then(|sum| c.as_binary_imm(sum, Add))
                    .unwrap_or((sum, 0))
            };
            let ((z, first), (w, second)) = (split(x), split(y));
            need((z != x || w != y) && !c.flags.has(NSW))?;
            let difference = c.bin(Sub, z, w);
            Some(c.bin(Add, difference, first.wrapping_sub(second)))
        }
        /// z * c - z * d = z * (c - d)
        #[example = "(sub (shl x 2) x)"]
        fn sub_multiples() {
            sum_of_multiples(c, x, y, u64::MAX)
        }
        /// x - (x & z) = x & ~z
        #[example = "(sub x (and x 3))"]
        fn sub_own_bits() {
            let (_, mask) = c.as_binary_imm(y, And).filter(|parts| parts.0 == x)?;
            Some(c.bin(And, x, !mask))
        }
        /// (p + i) - p = i, as integers
        #[example = "(sub (ptrtoint:i64 (gep p (sext:i64 x))) (ptrtoint:i64 p))"]
        fn sub_addresses() {
            let (left, right) = (c.as_cast(x, CastOp::PtrToInt)?, c.as_cast(y, CastOp::PtrToInt)?);
            need(c.ty == Type::I64 && c.cx.bits_of(c.ty(left)) == 64)?;
            let gap = LinearAddress::of(c, c.cx, left)
                .minus(&LinearAddress::of(c, c.cx, right))
                .filter(|gap| gap.terms.len() <= 1)?;
            let scaled = match gap.terms.first() {
                Some(&(index, scale)) => {
                    let index = c.resize(index, c.ty, true);
                    c.bin(Mul, index, scale as u64)
                }
                None => c.number(c.ty, 0),
            };
            Some(c.bin(Add, scaled, gap.offset as u64))
        }
    }

    fn mul(c: Combiner, x: Value, y: Value) {
        /// x * 2^n = x << n
        #[example = "(mul.nsw x 4)"]
        fn mul_power_of_two() {
            let shift = c.as_unsigned(y).filter(|factor| factor.is_power_of_two())?.ilog2();
            Some(c.bin_with(Shl, c.flags - NSW.when(shift == c.bits() - 1), x, u64::from(shift)))
        }
        /// x * -1 = -x
        #[example = "(mul.nsw x -1)"]
        fn mul_minus_one() {
            c.is_all_ones(y).then(|| c.bin_with(Sub, c.flags & NSW, 0, x))
        }
        /// (z << c) * d = z * (d << c); -z * d = z * -d
        #[example = "(mul (shl x 1) 3)"]
        fn mul_scaled() {
            let (d, (z, scale)) =
                (c.as_unsigned(y)?, c.as_neg(x).map(|z| (z, u64::MAX)).or_else(|| as_multiple(c, x))?);
            Some(c.bin(Mul, z, scale.wrapping_mul(d)))
        }
        /// (z + c) * d = z * d + c * d
        #[example = "(mul (add x 1) 3)"]
        fn mul_sum() {
            distribute(c, Mul, x, c.as_unsigned(y)?, c.as_unsigned(y)?)
        }
        /// x * (1 << z) = x << z
        #[example = "(mul x (shl 1 y))"]
        fn mul_by_shifted_one() {
            let split = |power: Value, other: Value| {
                c.as_binary(power, Shl).filter(|parts| c.as_unsigned(parts.0) == Some(1)).map(|parts| (other, parts.1))
            };
            let (other, shift) = split(y, x).or_else(|| split(x, y))?;
            Some(c.bin(Shl, other, shift))
        }
        /// zext a * y = a ? y : 0
        #[example = "(mul (zext:i4 a) y)"]
        fn mul_by_condition() {
            let split = |flag: Value, other: Value| {
                Some((c.as_cast(flag, CastOp::ZExt).filter(|&a| c.ty(a).scalar() == Type::I1)?, other))
            };
            let (a, other) = split(x, y).or_else(|| split(y, x))?;
            Some(c.choose(a, other, 0))
        }
    }

    fn divide(c: Combiner, op: BinOp, x: Value, y: Value) {
        /// x /u 2^n = x >>u n, and an exact x /s 2^n = x >>s n
        #[example = "(sdiv.exact x 4)"]
        fn divide_power_of_two() {
            let shift = c.as_unsigned(y).filter(|divisor| divisor.is_power_of_two())?.ilog2();
            need(op == UDiv || (op == SDiv && c.flags.has(Flags::EXACT) && shift < c.bits() - 1))?;
            Some(c.bin_with(if op == UDiv { LShr } else { AShr }, c.flags, x, u64::from(shift)))
        }
        /// x %u 2^n = x & (2^n - 1)
        #[example = "(urem x (shl 1 y))"]
        fn remainder_power_of_two() {
            need(op == URem && c.bits() <= 64 && is_power_of_two(c, y))?;
            let mask = c.bin(Add, y, u64::MAX);
            Some(c.bin(And, x, mask))
        }
        /// x /u (1 << z) = x >>u z
        #[example = "(udiv x (shl 1 y))"]
        fn divide_by_shifted_one() {
            let (_, shift) = c.as_binary(y, Shl).filter(|parts| op == UDiv && c.as_unsigned(parts.0) == Some(1))?;
            Some(c.bin(LShr, x, shift))
        }
        /// x /s -1 = -x
        #[example = "(sdiv x -1)"]
        fn divide_minus_one() {
            (op == SDiv && c.is_all_ones(y)).then(|| c.bin_with(Sub, NSW, 0, x))
        }
        /// Signed division of non-negative numbers is unsigned
        #[example = "(srem (lshr x 1) 3)"]
        fn divide_non_negative() {
            need(matches!(op, SDiv | SRem) && c.non_negative(y) && c.non_negative(x))?;
            c.update(Op::Binary(if op == SDiv { UDiv } else { URem }), &[x, y])
        }
        /// (z / c) / d = z / (c * d)
        #[example = "(udiv (udiv x 3) 5)"]
        fn divide_twice() {
            let (d, (z, first)) = (c.as_unsigned(y)?, c.as_binary_imm(x, op).filter(|_| matches!(op, UDiv | SDiv))?);
            let product = first.checked_mul(d).filter(|&product| product <= c.mask() >> u32::from(op == SDiv))?;
            Some(c.bin(op, z, product))
        }
        /// (z * c) / d = z * (c / d), if d divides c and the product does not wrap
        #[example = "(sdiv (mul.nsw x 6) 3)"]
        fn divide_multiple() {
            let (d, (z, scale)) = (c.as_unsigned(y)?, as_multiple(c, x).filter(|_| matches!(op, UDiv | SDiv))?);
            let exact = if op == SDiv { NSW } else { NUW };
            need(c.flags(x).has(exact) && c.signed(d) > 0 && c.signed(scale) > 0 && scale % d == 0)?;
            Some(c.bin_with(Mul, exact, z, scale / d))
        }
        /// zext z /u zext w = zext (z /u w)
        #[example = "(urem (zext:i8 x) (zext:i8 y))"]
        fn divide_narrow() {
            let z = c.as_cast(x, CastOp::ZExt).filter(|&z| matches!(op, UDiv | URem) && c.may_resize(c.ty, c.ty(z)))?;
            let w = super::casts::narrowed(c, y, c.ty(z), false)?;
            let narrow = c.bin_with(op, c.flags, z, w);
            Some(c.resize(narrow, c.ty, false))
        }
    }

    fn shift(c: Combiner, op: BinOp, x: Value, y: Value) {
        /// (z << c) << d = z << (c + d), and the same for right shifts
        #[example = "(ashr (ashr x 2) 3)"]
        fn shift_twice() {
            let (d, (z, first)) = (c.as_unsigned(y)?, c.as_binary_imm(x, op)?);
            match first.saturating_add(d) {
                total if total < c.bits().into() => Some(c.bin_with(op, c.flags & c.flags(x), z, total)),
                _ if op == AShr => Some(c.bin(AShr, z, u64::from(c.bits()) - 1)),
                _ => Some(c.number(c.ty, 0)),
            }
        }
        /// A shift that undoes part of one that lost no bits is one shift
        #[example = "(ashr (shl.nsw x 2) 1)"]
        fn shift_back_exactly() {
            let (d, Op::Binary(inner)) = (c.as_unsigned(y)?, c.op(x)) else { return None };
            let lossless = match (inner, op) {
                (Shl, LShr) => NUW,
                (Shl, AShr) => NSW,
                (LShr | AShr, Shl) => Flags::EXACT,
                _ => return None,
            };
            let (z, first) = c.as_binary_imm(x, inner).filter(|_| c.flags(x).has(lossless))?;
            Some(if first >= d { c.bin_with(inner, lossless, z, first - d) } else { c.bin(op, z, d - first) })
        }
        /// (z << c) >>u d, and (z >> c) << d, are one shift and a mask
        #[example = "(shl (lshr x 2) 1)"]
        fn shift_back() {
            let (d, inner) = (
                c.as_unsigned(y)?,
                match (op, c.op(x)) {
                    (LShr, _) => Shl,
                    (Shl, Op::Binary(inner @ (LShr | AShr))) => inner,
                    _ => return None,
                },
            );
            let (z, first) = c.as_binary_imm(x, inner).filter(|parts| parts.1 == d || c.has_one_use(x))?;
            let moved = if first >= d { c.bin(inner, z, first - d) } else { c.bin(op, z, d - first) };
            Some(c.bin(And, moved, if op == Shl { c.mask() << d } else { c.mask() >> d }))
        }
        /// (z * c) << d = z * (c << d)
        #[example = "(shl (mul x 3) 1)"]
        fn shift_product() {
            let (d, (z, factor)) = (c.as_unsigned(y)?, c.as_binary_imm(x, Mul).filter(|_| op == Shl)?);
            Some(c.bin(Mul, z, factor << d))
        }
        /// (z + c) << d = (z << d) + (c << d)
        #[example = "(shl (add x -1) 2)"]
        fn shift_sum() {
            let d = c.as_unsigned(y).filter(|_| op == Shl)?;
            distribute(c, Shl, x, d, 1 << d)
        }
        /// (z & c) shift d = (z shift d) & (c shift d), when that brings two shifts together
        #[example = "(lshr (and (lshr x 1) 6) 1)"]
        fn shift_masked_shift() {
            let (d, (z, mask)) = (c.as_unsigned(y)?, c.as_binary_imm(c.sole(x)?, And)?);
            need(
                matches!(c.op(z), Op::Binary(inner) if inner.is_shift())
                    && c.has_one_use(z)
                    && c.is_constant(c.operand(z, 1)),
            )?;
            let (moved, mask) = (c.bin(op, z, d), c.bin(op, mask, d));
            Some(c.bin(And, moved, mask))
        }
        /// (zext z << c) >>s c = sext z, where c is the width gained
        #[example = "(ashr (shl (zext:i8 x) 4) 4)"]
        fn shift_to_sign_extend() {
            let (wide, gained) =
                c.as_binary_imm(x, Shl).filter(|parts| op == AShr && c.as_unsigned(y) == Some(parts.1))?;
            let (z, _) =
                c.as_extension(wide).filter(|parts| u64::from(c.bits() - c.ty(parts.0).scalar_bits()) == gained)?;
            Some(c.resize(z, c.ty, true))
        }
        /// (z >>s c) >>u (width - 1) = z >>u (width - 1)
        #[example = "(lshr (ashr x 1) 3)"]
        fn shift_out_sign() {
            need(op == LShr && c.as_unsigned(y)? == u64::from(c.bits()) - 1)?;
            Some(c.bin(LShr, c.as_binary(x, AShr)?.0, y))
        }
        /// x >>s y = x >>u y, if x >= 0
        #[example = "(ashr (and x 7) y)"]
        fn shift_non_negative() {
            need(op == AShr && c.non_negative(x))?;
            c.update(Op::Binary(LShr), &[x, y])
        }
        /// (z & c) >> d ignores the low d bits of c, and (z & c) << d the high ones
        #[example = "(lshr (and x 12) 2)"]
        fn shift_drops_mask() {
            let d = c.as_unsigned(y)?;
            let kept = if op == Shl { c.mask() >> d } else { c.mask() & !low_mask(d as u32) };
            let plainer = super::logic::ignoring_other_bits(c, x, kept)?;
            Some(c.bin(op, plainer, y))
        }
    }
);

/// A product or left shift by a constant, as its variable and its factor.
fn as_multiple(c: &Combiner, value: Value) -> Option<(Value, u64)> {
    c.as_binary_imm(value, Mul).or_else(|| {
        c.as_binary_imm(value, Shl).and_then(|(z, shift)| Some((z, 1u64.checked_shl(shift.try_into().ok()?)?)))
    })
}

fn sum_of_multiples(c: &mut Combiner, x: Value, y: Value, sign: u64) -> Option<Value> {
    let ((z, first), (w, second)) = (as_multiple(c, x).unwrap_or((x, 1)), as_multiple(c, y).unwrap_or((y, 1)));
    need(z == w && c.bits() <= 64 && [x, y].iter().all(|&term| term == z || c.has_one_use(term)))?;
    Some(c.bin(Mul, z, first.wrapping_add(second.wrapping_mul(sign))))
}

/// `(z + c) op amount`, where `op` multiplies by `factor`.
fn distribute(c: &mut Combiner, op: BinOp, sum: Value, amount: u64, factor: u64) -> Option<Value> {
    let (z, constant) = c.as_binary_imm(c.sole(sum)?, Add)?;
    let of = |number: u64| Range::constant(c.bits(), number);
    let flags = c.flags & c.flags(sum);
    let exact = if flags.has(NSW) {
        c.range(z)?.no_wrap_flags(op, of(amount)) & of(constant).no_wrap_flags(op, of(amount)) & NSW
    } else {
        Flags::NONE
    };
    // Losing `nsw` would cost loop passes more than the constant gains.
    need(exact.has(NSW) || !flags.has(NSW))?;
    let scaled = c.bin_with(op, exact | flags & NUW, z, amount);
    Some(c.bin_with(Add, exact | flags & NUW, scaled, constant.wrapping_mul(factor)))
}

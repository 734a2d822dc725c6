//! And, or and exclusive or, on bits and on conditions.

use super::Combiner;
use super::build::need;
use planish_analysis::facts::{Comparison, Patterns, poison_implies};
use planish_ir::{
    BinOp, BinOp::*, CastOp, Flags, FloatPred, IntPred, IntPred::*, Intrinsic, Op, Type, Value, low_mask,
};

pub(super) fn visit(c: &mut Combiner, op: BinOp, x: Value, y: Value) -> Option<Value> {
    match c.as_unsigned(y) {
        Some(ones) if op == Xor && ones == c.mask() => not(c, x),
        Some(mask) => with_constant(c, op, x, mask),
        None if c.ty.scalar() == Type::I1 && op != Xor => {
            conditions(c, op == And, x, y, true).or_else(|| variables(c, op, x, y))
        }
        None => variables(c, op, x, y),
    }
}

fn dual(op: BinOp) -> BinOp {
    if op == And { Or } else { And }
}

planish_rewrite::rules!(
    fn not(c: Combiner, x: Value) {
        /// !(z < w) = z >= w
        #[example = "(xor (icmp.slt x y) 1)"]
        fn not_compare() {
            let op = match c.op(x) {
                Op::ICmp(pred) => Op::ICmp(pred.inverse()),
                Op::FCmp(pred) => Op::FCmp(pred.inverse()),
                _ => return None,
            };
            need(c.has_one_use(x))?;
            c.f.set_op(x, op);
            Some(x)
        }
        /// ~(z & w) = ~z | ~w, and the dual, if both are free to invert
        #[example = "(xor (and (icmp.slt x y) (icmp.eq x z)) 1)"]
        fn not_logic() {
            let Op::Binary(op @ (And | Or)) = c.op(c.sole(x)?) else { return None };
            let (z, w) = Some(c.pair(x))
                .filter(|&(z, w)| c.is_free_to_invert(z) && c.is_free_to_invert(w) && !c.is_constant(w))?;
            let (z, w) = (c.not(z), c.not(w));
            Some(c.bin(dual(op), z, w))
        }
        /// ~(z + c) = ~c - z; ~(c - z) = z + ~c
        #[example = "(xor (add x 3) -1)"]
        fn not_sum() {
            if let Some((z, constant)) = c.as_binary_imm(x, Add) {
                return Some(c.bin(Sub, !constant, z));
            }
            let (constant, z) = c.as_binary(x, Sub)?;
            Some(c.bin(Add, z, !c.as_unsigned(constant)?))
        }
    }

    fn with_constant(c: Combiner, op: BinOp, x: Value, mask: u64) {
        /// z & c looks only at c's bits of z, and z | c only at the others
        #[example = "(and (or x 8) 3)"]
        fn mask_ignores_bits() {
            let plainer = ignoring_other_bits(
                c,
                x,
                match op {
                    And => mask,
                    Or => !mask & c.mask(),
                    _ => return None,
                },
            )?;
            Some(c.bin(op, plainer, mask))
        }
        /// zext z & c = zext (z & c), for a condition or a sole use
        #[example = "(and (zext:i8 x) 5)"]
        fn mask_extended() {
            let z = c
                .as_cast(x, CastOp::ZExt)
                .filter(|&z| c.has_one_use(x) && !matches!(c.op(z), Op::Cast(CastOp::Trunc)))?;
            need((op == And || mask <= low_mask(c.ty(z).scalar_bits())) && c.may_resize(c.ty, c.ty(z)))?;
            let narrow = c.bin(op, z, mask);
            Some(c.resize(narrow, c.ty, false))
        }
        /// (z >>s c) & d = (z >>u c) & d, if d has none of the copied sign bits
        #[example = "(and (ashr x 2) 1)"]
        fn mask_signed_shift() {
            let (z, shift) = c
                .as_binary_imm(c.sole(x)?, AShr)
                .filter(|parts| op == And && parts.1 < 64 && mask <= c.mask() >> parts.1)?;
            let shifted = c.bin(LShr, z, shift);
            Some(c.bin(And, shifted, mask))
        }
        /// sext z & c = zext z & c, if c has none of the copied sign bits
        #[example = "(and (sext:i8 x) 15)"]
        fn mask_sign_extended() {
            let z = c.as_cast(x, CastOp::SExt).filter(|&z| op == And && mask <= low_mask(c.ty(z).scalar_bits()))?;
            let wide = c.resize(z, c.ty, false);
            Some(c.bin(And, wide, mask))
        }
    }

    fn variables(c: Combiner, op: BinOp, x: Value, y: Value) {
        /// ~z & ~w = ~(z | w), and the dual; ~z ^ ~w = z ^ w
        #[example = "(and (xor x -1) (xor y -1))"]
        fn de_morgan() {
            let (z, w) = (c.as_not(c.sole(x)?)?, c.as_not(c.sole(y)?)?);
            if op == Xor {
                return Some(c.bin(Xor, z, w));
            }
            need(!c.is_free_to_invert(z) && !c.is_free_to_invert(w))?;
            let inner = c.bin(dual(op), z, w);
            Some(c.not(inner))
        }
        /// ext z op ext w = ext (z op w)
        #[example = "(or (zext:i4 a) (zext:i4 b))"]
        fn logic_of_extensions() {
            let ((z, signed), (w, other)) = (c.as_extension(x)?, c.as_extension(y)?);
            need(signed == other && c.ty(z) == c.ty(w) && (c.has_one_use(x) || c.has_one_use(y)))?;
            let narrow = c.bin(op, z, w);
            Some(c.resize(narrow, c.ty, signed))
        }
        /// (z & v) op (w & v) = (z op w) & v, and the same for shifts by v
        #[example = "(or (and x z) (and y z))"]
        fn factor_logic() {
            let Op::Binary(inner @ (And | Or | Shl | LShr | AShr)) = c.op(x) else { return None };
            let ((z, v), (w, other)) = (c.pair(x), c.as_binary(y, inner).filter(|_| inner != Or || op == And)?);
            let (z, w, v) =
                if v == other { (z, w, v) } else { (z == w && !inner.is_shift()).then_some((v, other, z))? };
            need((c.has_one_use(x) && c.has_one_use(y)) || (c.is_constant(z) && c.is_constant(w)))?;
            let merged = c.bin(op, z, w);
            Some(c.bin(inner, merged, v))
        }
        /// sext a & y = a ? y : 0
        #[example = "(and (sext:i4 a) y)"]
        fn mask_by_condition() {
            let split = |flag: Value, other: Value| {
                Some((c.as_cast(flag, CastOp::SExt).filter(|&a| op == And && c.ty(a).scalar() == Type::I1)?, other))
            };
            let (a, other) = split(x, y).or_else(|| split(y, x))?;
            Some(c.choose(a, other, 0))
        }
        /// (z + s) ^ s = abs z, where s is z's sign in every bit
        #[example = "(xor (add x (ashr x 3)) (ashr x 3))"]
        fn magnitude_by_sign() {
            let split = |sum: Value, sign: Value| {
                let (z, _) =
                    c.as_binary_imm(sign, AShr).filter(|parts| op == Xor && parts.1 == u64::from(c.bits()) - 1)?;
                (c.other_operand(sum, Add, sign)? == z).then_some(z)
            };
            let z = split(x, y).or_else(|| split(y, x))?;
            let is_poison = c.f.bool(c.cx, false);
            Some(c.call(Intrinsic::Abs, &[z, is_poison]))
        }
        /// (z & v) | (w & ~v) = ((z ^ w) & v) ^ w, which needs no complement
        #[example = "(or (and x (freeze z)) (and y (xor (freeze z) -1)))"]
        fn merge_under_mask() {
            let complemented = |masked: Value| {
                let (w, v) = c.as_binary(c.sole(masked)?, And)?;
                c.sole(v).and_then(|v| c.as_not(v)).map(|v| (w, v)).or_else(|| Some((v, c.as_not(c.sole(w)?)?)))
            };
            let split = |plain: Value, other: Value| {
                complemented(other).and_then(|(w, v)| Some((c.other_operand(c.sole(plain)?, And, v)?, w, v)))
            };
            let (z, w, v) = need(op != And && c.bits() > 1).and_then(|()| split(x, y).or_else(|| split(y, x)))?;
            let w = c.make(Op::Freeze, c.ty, Flags::NONE, &[w]);
            let differing = c.bin(Xor, z, w);
            let masked = c.bin(And, differing, v);
            Some(c.bin(Xor, masked, w))
        }
        /// Shifts and masks that put the bytes of one value in reverse order are a byte swap
        #[example = "@byte_swap"]
        fn byte_swap() {
            need(op == Or && matches!(c.ty, Type::I16 | Type::I32 | Type::I64) && ends_chain(c))?;
            let bytes = byte_sources(c, c.inst, 0)?;
            let (count, (source, _)) = (c.bits() as usize / 8, bytes[0]?);
            need(
                c.ty(source) == c.ty
                    && (0..count).all(|index| bytes[index] == Some((source, (count - 1 - index) as u8))),
            )?;
            Some(c.call(Intrinsic::BSwap, &[source]))
        }
        /// (z << n) | (w >>u (width - n)) is a funnel shift, and with z = w and masked amounts a rotation
        #[example = "(or (shl x (and y 3)) (lshr x (and (sub 0 y) 3)))"]
        fn funnel_shift() {
            let ((z, left), (w, right)) = c
                .as_binary(x, Shl)
                .zip(c.as_binary(y, LShr))
                .or_else(|| c.as_binary(y, Shl).zip(c.as_binary(x, LShr)))?;
            need(op != And && c.bits() <= 64 && (c.has_one_use(x) || c.has_one_use(y)))?;
            if let Some((first, second)) = c.as_unsigned(left).zip(c.as_unsigned(right)) {
                return (first.checked_add(second) == Some(c.bits().into()))
                    .then(|| c.call(Intrinsic::FShl, &[z, w, left]));
            }
            need(op == Or && z == w && c.bits().is_power_of_two())?;
            let (intrinsic, amount) = opposite_amount(c, left, right)
                .map(|n| (Intrinsic::FShl, n))
                .or_else(|| Some((Intrinsic::FShr, opposite_amount(c, right, left)?)))?;
            let amount = c.resize(amount, c.ty, false);
            Some(c.call(intrinsic, &[z, z, amount]))
        }
        /// Neighbouring bytes that are loaded one by one and put together are one load
        #[example = "(or (zext:i16 (load:i8 p)) (shl (zext:i16 (load:i8 (gep p 1))) 8))"]
        fn merge_byte_loads() {
            need(op == Or && matches!(c.ty, Type::I16 | Type::I32 | Type::I64) && ends_chain(c))?;
            super::memory::merge_loads(c, &byte_sources(c, c.inst, 0)?)
        }
        /// (z op c) op (w op d) = (z op w) op (c op d)
        #[example = "(or (or x 1) (or y 4))"]
        fn logic_constants_last() {
            let ((z, first), (w, second)) = (c.as_binary_imm(c.sole(x)?, op)?, c.as_binary_imm(c.sole(y)?, op)?);
            let (rest, constant) = (c.bin(op, z, w), c.bin(op, first, second));
            Some(c.bin(op, rest, constant))
        }
    }

    fn conditions(c: Combiner, is_and: bool, x: Value, y: Value, both_run: bool) {
        /// Two comparisons of the same operands are one
        #[example = "(or (icmp.slt x y) (icmp.eq x y))"]
        fn merge_predicates() {
            let ((first, z, w), (second, v, u)) = (c.as_icmp(x)?, c.as_icmp(y)?);
            let second = if (z, w) == (v, u) { second } else { ((z, w) == (u, v)).then(|| second.swapped())? };
            let signed = first.is_signed() || second.is_signed();
            need(!signed || !(first.is_unsigned() || second.is_unsigned()))?;
            let outcomes = |pred: IntPred| {
                [std::cmp::Ordering::Less, std::cmp::Ordering::Equal, std::cmp::Ordering::Greater]
                    .map(|order| pred.accepts(order))
            };
            let wanted = [0, 1, 2].map(|at| {
                if is_and {
                    outcomes(first)[at] && outcomes(second)[at]
                } else {
                    outcomes(first)[at] || outcomes(second)[at]
                }
            });
            let merged = IntPred::ALL
                .iter()
                .find(|pred| (pred.is_equality() || pred.is_signed() == signed) && outcomes(**pred) == wanted)?;
            Some(c.cmp(*merged, z, w))
        }
        /// Two float comparisons of the same operands are one
        #[example = "(or (fcmp.olt f g) (fcmp.oeq f g))"]
        fn merge_float_predicates() {
            let (Op::FCmp(first), Op::FCmp(second)) = (c.op(x), c.op(y)) else { return None };
            let (z, w) = Some(c.pair(x)).filter(|&pair| pair == c.pair(y))?;
            let merged = if is_and { first as usize & second as usize } else { first as usize | second as usize };
            Some(c.make(Op::FCmp(FloatPred::ALL[merged]), c.ty, c.flags(x) & c.flags(y), &[z, w]))
        }
        /// Two tests of z against constants are one, if the values that pass form one run
        #[example = "(and (icmp.sgt x 1) (icmp.slt x 5))"]
        fn merge_ranges() {
            let arc = |test: Value| Comparison::of(c, test, !is_and)?.as_arc(c);
            let ((z, first, count), (other, second, more)) = (arc(x)?, arc(y)?);
            need(z == other && (c.has_one_use(x) || c.has_one_use(y)))?;
            let mask = low_mask(c.ty(z).scalar_bits());
            let join = |first: u64, count: u128, second: u64, more: u128| {
                let gap = u128::from(second.wrapping_sub(first) & mask);
                (gap <= count).then(|| (first, count.max(gap + more)))
            };
            let (start, length) = join(first, count, second, more).or_else(|| join(second, more, first, count))?;
            if length > mask.into() {
                return Some(c.number(c.ty, (!is_and).into()));
            }
            let offset = c.bin(Add, z, start.wrapping_neg());
            Some(c.cmp(if is_and { Uge } else { Ult }, offset, length as u64))
        }
        /// z == c || z == d, where c and d differ in one bit, is one masked test
        #[example = "(or (icmp.eq x 1) (icmp.eq x 5))"]
        fn merge_near_constants() {
            let ((pred, z, first), (same, other, second)) = (c.as_icmp_imm(c.sole(x)?)?, c.as_icmp_imm(c.sole(y)?)?);
            need(
                pred == same
                    && pred == if is_and { Ne } else { Eq }
                    && z == other
                    && (first ^ second).is_power_of_two(),
            )?;
            let masked = c.bin(And, z, !(first ^ second));
            Some(c.cmp(pred, masked, first & second))
        }
        /// (z & c) == 0 && (z & d) == 0 is (z & (c | d)) == 0, and the same for other patterns of bits
        #[example = "(and (icmp.eq (and x 1) 0) (icmp.ne (and x 4) 0))"]
        fn merge_bit_tests() {
            let test = |value: Value| {
                let (pred, masked, wanted) = c.as_icmp_imm(c.sole(value)?).filter(|parts| parts.0.is_equality())?;
                let (z, mask) = c.as_binary_imm(masked, And).filter(|parts| wanted & !parts.1 == 0)?;
                if (pred == Eq) == is_and {
                    Some((z, mask, wanted))
                } else {
                    mask.is_power_of_two().then_some((z, mask, wanted ^ mask))
                }
            };
            let ((z, first, wanted), (other, second, also)) = (test(x)?, test(y)?);
            need(z == other && (wanted ^ also) & first & second == 0)?;
            let masked = c.bin(And, z, first | second);
            Some(c.cmp(if is_and { Eq } else { Ne }, masked, wanted | also))
        }
        /// z == 0 && w == 0 is (z | w) == 0; z < 0 || w < 0 is (z | w) < 0
        #[example = "(and (icmp.eq x 0) (icmp.eq y 0))"]
        fn merge_zero_tests() {
            let ((pred, z, limit), (same, w, other)) = (c.as_icmp_imm(c.sole(x)?)?, c.as_icmp_imm(c.sole(y)?)?);
            let all_ones = low_mask(c.ty(z).scalar_bits());
            need(both_run && pred == same && limit == other && c.ty(z) == c.ty(w))?;
            need(if is_and { [(Eq, 0), (Sgt, all_ones)] } else { [(Ne, 0), (Slt, 0)] }.contains(&(pred, limit)))?;
            let either = c.bin(Or, z, w);
            Some(c.cmp(pred, either, limit))
        }
        /// z >= 0 && z < n is z <u n, if n >= 0
        #[example = "(and (icmp.sgt x -1) (icmp.slt x (lshr y 1)))"]
        fn merge_bounds_check() {
            let split = |sign: Value, bound: Value| {
                let (sign, bound) = (Comparison::of(c, sign, is_and)?, Comparison::of(c, bound, is_and)?);
                need((sign.pred == Sgt && c.is_all_ones(sign.right)) || (sign.pred == Sge && c.is_zero(sign.right)))?;
                let (pred, n) = if bound.left == sign.left {
                    (bound.pred, bound.right)
                } else {
                    (bound.right == sign.left).then_some((bound.pred.swapped(), bound.left))?
                };
                (matches!(pred, Slt | Sle) && c.non_negative(n) && (both_run || poison_implies(c, c.cx, n, x)))
                    .then_some((pred.other_signedness(), sign.left, n))
            };
            let (pred, z, n) = split(x, y).or_else(|| split(y, x))?;
            Some(c.cmp(if is_and { pred } else { pred.inverse() }, z, n))
        }
    }
);

/// A plainer value that agrees with `value` in the bits of `wanted`.
pub(super) fn ignoring_other_bits(c: &Combiner, value: Value, wanted: u64) -> Option<Value> {
    let Op::Binary(op @ (And | Or | Xor | Add)) = c.op(value) else { return None };
    let (z, w) = c.pair(value);
    let reach = if op == Add { u64::MAX.checked_shr(wanted.leading_zeros()).unwrap_or(0) } else { wanted };
    let is_neutral = |operand: Value| {
        let known = c.known(operand);
        reach & !if op == And { known.ones } else { known.zeros } == 0
    };
    if is_neutral(w) { Some(z) } else { (!c.is_constant(w) && is_neutral(z)).then_some(w) }
}

/// The `n` for which one shift amount is `n` and the other `-n`, both modulo the width.
fn opposite_amount(c: &Combiner, forward: Value, backward: Value) -> Option<Value> {
    let width = u64::from(c.bits());
    let plain = |amount: Value| {
        let amount = c.as_cast(amount, CastOp::ZExt).unwrap_or(amount);
        c.as_binary_imm(amount, And).filter(|parts| parts.1 == width - 1).map_or(amount, |parts| parts.0)
    };
    let (total, n) = c.as_binary(plain(backward), Sub)?;
    let fits = c.ty(n).scalar_bits() >= width.ilog2() && c.as_unsigned(total)? % width == 0;
    (fits && plain(n) == plain(forward)).then_some(plain(n))
}

fn ends_chain(c: &Combiner) -> bool {
    !c.has_one_use(c.inst) || !c.users(c.inst).all(|user| matches!(c.op(user), Op::Binary(Or)))
}

/// For each byte from the lowest: the value and the byte of it that it copies, or `None` if it is zero.
pub(super) type Bytes = [Option<(Value, u8)>; 8];

fn byte_sources(c: &Combiner, value: Value, depth: u32) -> Option<Bytes> {
    const MAX_DEPTH: u32 = 12;
    let bits = Some(c.ty(value).scalar_bits()).filter(|bits| bits % 8 == 0 && *bits <= 64 && depth < MAX_DEPTH)?;
    let inner = |index: usize| byte_sources(c, c.operand(value, index), depth + 1);
    let constant = || c.as_unsigned(c.operand(value, 1));
    let build = |byte: &dyn Fn(usize) -> Option<(Value, u8)>| {
        std::array::from_fn(|index| byte(index).filter(|_| index < bits as usize / 8))
    };
    Some(match c.op(value) {
        _ if depth > 0 && !c.has_one_use(value) => build(&|index| Some((value, index as u8))),
        Op::Binary(Or) => {
            let (left, right) = (inner(0)?, inner(1)?);
            need((0..8).all(|index| left[index].is_none() || right[index].is_none()))?;
            build(&|index| left[index].or(right[index]))
        }
        Op::Binary(op @ (Shl | LShr)) => {
            let (shift, bytes) = (constant().filter(|shift| shift % 8 == 0)? as usize / 8, inner(0)?);
            build(&|index| *bytes.get(if op == Shl { index.checked_sub(shift)? } else { index + shift })?)
        }
        Op::Binary(And) => {
            let (mask, bytes) = (constant()?.to_le_bytes(), inner(0)?);
            need(mask.iter().all(|&byte| byte == 0 || byte == 0xff))?;
            build(&|index| bytes[index].filter(|_| mask[index] != 0))
        }
        Op::Cast(CastOp::ZExt | CastOp::Trunc) => inner(0).map(|bytes| build(&|index| bytes[index]))?,
        _ => build(&|index| Some((value, index as u8))),
    })
}

//! Selects and freezes.

use super::Combiner;
use super::build::need;
use planish_analysis::facts::{Patterns, can_create_poison, implies, is_well_defined, poison_implies};
use planish_ir::{BinOp::*, Flags, IntPred, IntPred::*, Intrinsic, Op, Type, Value};

pub(super) fn select(c: &mut Combiner, a: Value, x: Value, y: Value) -> Option<Value> {
    let is_lanewise = c.ty(a).lanes() == c.ty.lanes() && c.ty.has_ints();
    any_select(c, a, x, y).or_else(|| match c.as_icmp(a) {
        _ if !is_lanewise => None,
        _ if c.ty.scalar() == Type::I1 => of_conditions(c, a, x, y),
        Some((pred, left, right)) if c.ty(left) == c.ty => {
            on_comparison(c, pred, (left, right), x, y).or_else(|| of_integers(c, a, x, y))
        }
        _ => of_integers(c, a, x, y),
    })
}

planish_rewrite::rules!(
    fn any_select(c: Combiner, a: Value, x: Value, y: Value) {
        /// !a ? x : y = a ? y : x
        #[example = "(select (xor a 1) x y)"]
        fn select_negated() {
            let a = c.as_not(a).filter(|_| c.as_logical_and(c.inst).or(c.as_logical_or(c.inst)).is_none())?;
            crate::cfg::swap_weights(c.f, c.cx, c.inst);
            c.update(Op::Select, &[a, y, x])
        }
        /// In each arm, a select on a condition that a decides is decided
        #[example = "(select a (select a x y) z)"]
        fn select_nested() {
            let decided = |arm: Value, truth: bool| {
                let (b, if_true, if_false) =
                    c.as_select(arm).filter(|parts| c.ty(parts.0) == c.ty(a) && arm != c.inst)?;
                Some(if implies(c, a, truth, b)? { if_true } else { if_false })
            };
            let (index, arm) = decided(x, true).map(|arm| (1, arm)).or_else(|| Some((2, decided(y, false)?)))?;
            c.update_operand(index, arm)
        }
        /// a ? (b ? z : y) : y = (a && b) ? z : y; a ? x : (b ? x : z) = (a || b) ? x : z
        #[example = "(select a (select b z y) y)"]
        fn select_shared_arm() {
            let inner = |arm: Value| {
                c.as_select(c.sole(arm)?).filter(|parts| c.ty(parts.0) == c.ty(a) && c.ty.scalar() != Type::I1)
            };
            let (both, x, y) = match (inner(x).filter(|parts| parts.2 == y), inner(y).filter(|parts| parts.1 == x)) {
                (Some((b, z, _)), _) => (c.choose(a, b, 0), z, y),
                (_, Some((b, _, z))) => (c.choose(a, 1, b), x, z),
                _ => return None,
            };
            Some(c.choose(both, x, y))
        }
        /// a ? z op v : w op v = (a ? z : w) op v, and the same for casts
        #[example = "(select a (add x z) (add y z))"]
        fn select_common_operation() {
            let op = Some(c.op(c.sole(x)?)).filter(|&op| op == c.op(y) && c.has_one_use(y) && !c.ty(a).is_vector())?;
            need(
                matches!(op, Op::Binary(inner) if !inner.is_division())
                    || matches!(op, Op::Cast(_) | Op::FNeg)
                    || (matches!(op, Op::Gep(_)) && c.operands(x).len() == 2),
            )?;
            let (mut operands, others) = (smallvec::SmallVec::<[Value; 2]>::from_slice(c.operands(x)), c.operands(y));
            need(operands.len() == others.len() && !c.ty.is_gc_pointer())?;
            let mut differing = (0..operands.len()).filter(|&index| operands[index] != others[index]);
            let index = differing
                .next()
                .filter(|&index| differing.next().is_none() && c.ty(operands[index]) == c.ty(others[index]))?;
            operands[index] = c.choose(a, operands[index], others[index]);
            Some(c.make(op, c.ty, c.flags(x) & c.flags(y), &operands))
        }
    }

    fn of_conditions(c: Combiner, a: Value, x: Value, y: Value) {
        /// In its own arms, a is known
        #[example = "(select a b a)"]
        fn select_own_condition() {
            let (index, truth) = if x == a { (1, 1) } else { (y == a).then_some((2, 0))? };
            let known = c.number(c.ty, truth);
            c.update_operand(index, known)
        }
        /// a ? false : y = !a && y; a ? x : true = !a || x
        #[example = "(select a 0 b)"]
        fn select_to_logical() {
            need((c.is_zero(x) && !c.is_zero(y)) || (c.is_all_ones(y) && !c.is_all_ones(x)))?;
            let negated = c.not(a);
            Some(c.choose(negated, y, x))
        }
        /// a && b = a & b, if b is poison only when a is
        #[example = "(select (icmp.ult x 5) (icmp.ne (and x 1) 0) 0)"]
        fn logical_to_bitwise() {
            let (op, b) = if c.is_zero(y) { (And, x) } else { (Or, c.is_all_ones(x).then_some(y)?) };
            poison_implies(c, c.cx, b, a).then(|| c.bin(op, a, b))
        }
        /// The rules for & and | of comparisons that are safe when the second may be poison
        #[example = "(select (icmp.sgt x 1) (icmp.ult (add.nsw x 1) 5) 0)"]
        fn logical_comparisons() {
            let (is_and, b) = if c.is_zero(y) { (true, x) } else { (false, c.is_all_ones(x).then_some(y)?) };
            super::logic::conditions(c, is_and, a, b, false)
        }
    }

    fn on_comparison(c: Combiner, pred: IntPred, tested: (Value, Value), x: Value, y: Value) {
        /// z < w ? z : w = min(z, w), where a constant may be off by one
        #[example = "(select (icmp.slt x 1) 0 x)"]
        fn select_min_max() {
            let (z, w) = Some(tested).filter(|_| !pred.is_equality())?;
            let (pred, other) = if x == z { (pred, y) } else { (y == z).then_some((pred.inverse(), x))? };
            let is_neighbour = || {
                let step = if matches!(pred, Slt | Ult | Sge | Uge) { -1 } else { 1 };
                let number = |value: Value| {
                    if pred.is_signed() {
                        c.as_signed(value).map(i128::from)
                    } else {
                        c.as_unsigned(value).map(i128::from)
                    }
                };
                number(w).is_some_and(|limit| number(other) == Some(limit + step))
            };
            (other == w || is_neighbour()).then(|| c.min_max(pred, z, other))
        }
        /// z < c ? c : min(z, d) = max(min(z, d), c), if c <= d; and the mirror image
        #[example = "(select (icmp.slt x -2) -2 (smin x 5))"]
        fn select_clamp() {
            let (kind, ..) = c.as_min_max(y).filter(|parts| parts.1 == tested.0 && parts.0 == pred && x == tested.1)?;
            need(c.range(c.operand(y, 2))?.compare(kind, c.range(x)?) == Some(false))?;
            Some(c.min_max(pred.swapped(), y, x))
        }
        /// z < 0 ? -z : z = abs z
        #[example = "(select (icmp.slt x 0) (sub.nsw 0 x) x)"]
        fn select_magnitude() {
            let (negated, plain) = match (pred, c.as_signed(tested.1)?) {
                (Slt, 0 | 1) => (x, y),
                (Sgt, 0 | -1) => (y, x),
                _ => return None,
            };
            need(plain == tested.0 && c.as_neg(negated) == Some(plain))?;
            let is_poison = c.f.bool(c.cx, c.flags(negated).has(Flags::NSW));
            Some(c.call(Intrinsic::Abs, &[plain, is_poison]))
        }
        /// z >u w ? z - w : 0 is a saturating difference
        #[example = "(select (icmp.ugt x y) (sub x y) 0)"]
        fn select_saturating_difference() {
            let (pred, difference) =
                if c.is_zero(y) { (pred, x) } else { c.is_zero(x).then_some((pred.inverse(), y))? };
            let (z, w) = match pred {
                Ugt | Uge => tested,
                Ult | Ule => (tested.1, tested.0),
                _ => return None,
            };
            (c.as_binary(difference, Sub)? == (z, w)).then(|| c.call(Intrinsic::USubSat, &[z, w]))
        }
        /// z == c ? x : y = y, if y computes x when z is c
        #[example = "(select (icmp.eq x 0) 4 (cttz x 1))"]
        fn select_redundant_test() {
            let (special, general) = match pred {
                Eq => (x, y),
                Ne => (y, x),
                _ => return None,
            };
            let (op, z) = (c.op(general), tested.0);
            need(c.as_unsigned(tested.1).is_some() && c.operands(general).contains(&z) && c.is_inst(general))?;
            let mut operands: smallvec::SmallVec<[Value; 4]> = c.operands(general).into();
            if matches!(c.intrinsic(general), Some(Intrinsic::Ctlz | Intrinsic::Cttz)) {
                need(c.is_zero(tested.1) && c.as_unsigned(special) == Some(c.bits().into()))?;
                let defined = c.f.bool(c.cx, false);
                return Some(c.call(c.intrinsic(general)?, &[z, defined]));
            }
            need(
                matches!(op, Op::Binary(_))
                    && operands
                        .iter()
                        .all(|&operand| operand == z || operand == special || c.as_unsigned(operand).is_some()),
            )?;
            let replaced = operands.clone();
            operands.iter_mut().filter(|operand| **operand == z).for_each(|operand| *operand = tested.1);
            need(
                planish_rewrite::values::simplify_operation(c.f, c.cx, op, c.ty, Flags::NONE, &operands)? == special
                    && !matches!(op, Op::Binary(inner) if inner.is_shift() || inner.is_division()),
            )?;
            Some(c.make(op, c.ty, Flags::NONE, &replaced))
        }
    }

    fn of_integers(c: Combiner, a: Value, x: Value, y: Value) {
        /// a ? 1 : 0 = zext a; a ? -1 : 0 = sext a; and with the arms exchanged, of !a
        #[example = "(select a 0 1)"]
        fn select_to_extension() {
            let (other, inverted) = if c.is_zero(y) { (x, false) } else { c.is_zero(x).then_some((y, true))? };
            let signed = c.as_signed(other).filter(|number| number.unsigned_abs() == 1)? < 0;
            let a = if inverted { c.not(a) } else { a };
            Some(c.resize(a, c.ty, signed))
        }
        /// (b | y > x) ? x : y = b ? x : min(y, x)
        #[example = "(select (or a (icmp.ugt y 5)) 5 y)"]
        fn select_guarded_min_max() {
            let (first, second) = c.as_binary(c.sole(a)?, Or)?;
            let split = |test: Value, b: Value| {
                c.as_icmp(test)
                    .filter(|&(pred, z, w)| !pred.is_equality() && (z, w) == (y, x))
                    .map(|parts| (parts.0, b))
            };
            let (pred, b) = split(second, first).or_else(|| split(first, second))?;
            let bounded = c.min_max(pred.inverse(), y, x);
            Some(c.choose(b, x, bounded))
        }
        /// a ? y + 1 : y = y + zext a
        #[example = "(select a (add y 1) y)"]
        fn select_increment() {
            let steps = |arm: Value, base: Value| {
                c.as_binary_imm(c.sole(arm)?, Add)
                    .filter(|parts| parts.0 == base && (parts.1 == 1 || parts.1 == c.mask()))
                    .map(|parts| (arm, base, parts.1 != 1))
            };
            let (arm, base, down) = steps(x, y).or_else(|| steps(y, x).filter(|_| c.is_free_to_invert(a)))?;
            let a = if arm == x { a } else { c.not(a) };
            let step = c.resize(a, c.ty, down);
            Some(c.bin_with(Add, c.flags(arm), base, step))
        }
    }

    fn freeze(c: Combiner, x: Value) {
        /// freeze (z op c) = freeze z op c, without flags
        #[example = "(freeze (add.nsw (lshr 3 (zext:i4 (freeze a))) 1))"]
        fn freeze_operand() {
            need(
                c.is_inst(x)
                    && c.has_one_use(x)
                    && matches!(c.op(x), Op::Binary(_) | Op::ICmp(_) | Op::Cast(_))
                    && !can_create_poison(c, c.cx, x, true),
            )?;
            need(
                c.operands(x)[1..].iter().all(|&operand| is_well_defined(c, c.cx, operand))
                    && !c.ty(c.operand(x, 0)).is_gc_pointer(),
            )?;
            let z = c.operand(x, 0);
            let frozen = planish_ir::Builder::before(c.f, c.cx, x).freeze(z);
            c.f.set_operand(x, 0, frozen);
            c.f.set_flags(x, c.flags(x) - Flags::POISONING);
            Some(x)
        }
    }
);

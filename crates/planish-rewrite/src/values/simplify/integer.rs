//! Integer arithmetic and logic.

use super::Simplifier;
use planish_analysis::facts::{Patterns, implies, known_bits, range_of};
use planish_ir::{BinOp, BinOp::*, Flags, Op, Type, Value};

crate::rules!(
    fn with_constant(s: Simplifier, op: BinOp, x: Value, y: Value) {
        /// x + 0 = x, and likewise for -, |, ^ and shifts
        #[example = "(add x 0)"]
        fn identity_zero() {
            (s.is_zero(y) && matches!(op, Add | Sub | Or | Xor | Shl | LShr | AShr)).then_some(x)
        }
        /// x * 0 = x & 0 = 0
        #[example = "(mul x 0)"]
        fn absorb_zero() {
            (s.is_zero(y) && matches!(op, Mul | And)).then_some(y)
        }
        /// x & -1 = x; x | -1 = -1
        #[example = "(or x -1)"]
        fn logic_all_ones() {
            (matches!(op, And | Or) && s.is_all_ones(y)).then_some(if op == And { x } else { y })
        }
        /// x * 1 = x / 1 = x
        #[example = "(sdiv x 1)"]
        fn identity_one() {
            (matches!(op, Mul | UDiv | SDiv) && s.as_unsigned(y) == Some(1)).then_some(x)
        }
        /// x % 1 = x %s -1 = 0
        #[example = "(srem x -1)"]
        fn remainder_by_one() {
            s.number_if(
                (matches!(op, URem | SRem) && s.as_unsigned(y) == Some(1)) || (op == SRem && s.is_all_ones(y)),
                0,
            )
        }
        /// x op poison, x / 0 and x << width are poison
        #[example = "(shl x 4)"]
        fn invalid_operand() {
            let too_far = op.is_shift() && s.as_unsigned(y).is_some_and(|shift| shift >= s.ty.scalar_bits().into());
            s.poison_if(too_far || matches!(s.op(y), Op::Poison) || (op.is_division() && s.is_zero(y)))
        }
        /// x op undef = x, by choosing the identity
        #[example = "(and (and x 5) undef)"]
        fn undefined_operand() {
            (matches!(s.op(y), Op::Undef) && !matches!(op, URem | SRem)).then_some(x)
        }
        /// (x ^ c) ^ c = x; (x + c) - c = x; (x - c) + c = x
        #[example = "(xor (xor x 3) 3)"]
        fn undo_constant() {
            let inverse = match op {
                Xor => Xor,
                Add => Sub,
                Sub => Add,
                _ => return None,
            };
            s.as_binary(x, inverse).filter(|inner| inner.1 == y).map(|inner| inner.0)
        }
        /// (x <<nuw c) >>u c = x; (x *nsw c) /s c = x; (x >>exact c) << c = x
        #[example = "(ashr (shl.nsw x 1) 1)"]
        fn undo_constant_scaling() {
            undo_scaling(s, op, x, y)
        }
        /// x & c = x if c has all the bits that x may have, and a constant if x's bits in c are known
        #[example = "(and (lshr x 2) 3)"]
        fn and_known_bits() {
            s.thorough().filter(|()| op == And)?;
            let (mask, known) = (s.as_unsigned(y)?, known_bits(s, s.cx, x));
            if known.possible() & !mask == 0 {
                return Some(x);
            }
            s.number_if(mask & !(known.zeros | known.ones) == 0, (known.ones & mask) as i64)
        }
        /// x | c = x if x has all of c's bits, and c if it has no others
        #[example = "(or (and x 1) 3)"]
        fn or_known_bits() {
            s.thorough().filter(|()| op == Or)?;
            let (mask, known) = (s.as_unsigned(y)?, known_bits(s, s.cx, x));
            if mask & !known.ones == 0 { Some(x) } else { (known.possible() & !mask == 0).then_some(y) }
        }
        /// x %u c = x, and x /u c = 0, when x <u c; x >>u c = 0 when x < 2^c
        #[example = "(urem (and x 3) 5)"]
        fn small_dividend() {
            s.thorough().filter(|()| matches!(op, URem | UDiv | LShr))?;
            let limit = if op == LShr { 1 << s.as_unsigned(y)? } else { s.as_unsigned(y)? };
            range_of(s, s.cx, x).filter(|range| range.umax < limit)?;
            if op == URem { Some(x) } else { s.number_if(true, 0) }
        }
    }

    fn add(s: Simplifier, x: Value, y: Value) {
        /// (z - y) + y = z
        #[example = "(add (sub z y) y)"]
        fn add_undoes_sub() {
            s.as_binary(x, Sub).filter(|inner| inner.1 == y).map(|inner| inner.0)
        }
        /// ~y + y = -1
        #[example = "(add (xor y -1) y)"]
        fn add_complement() {
            s.number_if(s.as_not(x) == Some(y), -1)
        }
    }

    fn sub(s: Simplifier, x: Value, y: Value) {
        /// x - x = 0
        #[example = "(sub x x)"]
        fn sub_self() {
            s.number_if(x == y, 0)
        }
        /// (z + y) - y = z
        #[example = "(sub (add z y) y)"]
        fn sub_undoes_add() {
            s.other_operand(x, Add, y)
        }
        /// x - (x - z) = z
        #[example = "(sub x (sub x z))"]
        fn sub_of_difference() {
            s.as_binary(y, Sub).filter(|inner| inner.0 == x).map(|inner| inner.1)
        }
        /// (z + c) - (z + d) = c - d
        #[example = "(sub (add x 3) (add x 5))"]
        fn sub_common_base() {
            let ((base, d), (other, c)) = (s.as_binary_imm(y, Add)?, s.as_binary_imm(x, Add).unwrap_or((x, 0)));
            s.number_if(base == other, (c.wrapping_sub(d) & s.mask()) as i64)
        }
    }

    fn and_or(s: Simplifier, op: BinOp, x: Value, y: Value) {
        /// x & x = x | x = x
        #[example = "(and x x)"]
        fn logic_self() {
            (x == y).then_some(x)
        }
        /// ~y & y = 0; ~y | y = -1
        #[example = "(or (xor y -1) y)"]
        fn logic_complement() {
            s.number_if(s.as_not(x) == Some(y), if op == And { 0 } else { -1 })
        }
        /// (y & z) & y = y & z
        #[example = "(and (and y z) y)"]
        fn logic_repeated() {
            s.other_operand(x, op, y).map(|_| x)
        }
        /// (y | z) & y = y; (y & z) | y = y
        #[example = "(and (or y z) y)"]
        fn logic_absorption() {
            s.other_operand(x, if op == And { Or } else { And }, y).map(|_| y)
        }
        /// a & b = a if a implies b, and false if it implies not b; dually for |
        #[example = "(and (icmp.ult x 3) (icmp.ult x 5))"]
        fn logic_implied() {
            s.thorough().filter(|()| s.ty == Type::I1)?;
            if implies(s, x, op == And, y)? == (op == And) { Some(x) } else { s.truth(op == Or) }
        }
    }

    fn xor(s: Simplifier, x: Value, y: Value) {
        /// x ^ x = 0
        #[example = "(xor x x)"]
        fn xor_self() {
            s.number_if(x == y, 0)
        }
        /// (z ^ y) ^ y = z
        #[example = "(xor (xor z y) y)"]
        fn xor_cancels() {
            s.other_operand(x, Xor, y)
        }
    }

    fn divide_or_shift(s: Simplifier, op: BinOp, x: Value, y: Value) {
        /// 0 / y = 0 % y = 0 << y = 0; -1 >>s y = -1
        #[example = "(shl 0 y)"]
        fn fixed_left_operand() {
            (s.is_zero(x) || (op == AShr && s.is_all_ones(x))).then_some(x)
        }
        /// x / x = 1; x % x = 0
        #[example = "(udiv x x)"]
        fn divide_self() {
            s.number_if(x == y && op.is_division(), matches!(op, UDiv | SDiv).into())
        }
        /// (x % y) % y = x % y
        #[example = "(urem (urem x y) y)"]
        fn remainder_twice() {
            s.as_binary(x, op).filter(|inner| inner.1 == y && matches!(op, URem | SRem)).map(|_| x)
        }
        /// (x *nuw y) /u y = x, and the like
        #[example = "(udiv (mul.nuw x y) y)"]
        fn undo_variable_scaling() {
            undo_scaling(s, op, x, y)
        }
    }
);

#[inline]
fn undo_scaling(s: &Simplifier, op: BinOp, x: Value, y: Value) -> Option<Value> {
    let Op::Binary(inner) = s.op(x) else { return None };
    let needed = match (op, inner) {
        (LShr, Shl) | (UDiv, Mul) => Flags::NUW,
        (AShr, Shl) | (SDiv, Mul) => Flags::NSW,
        (Shl, LShr | AShr) | (Mul, UDiv | SDiv) => Flags::EXACT,
        _ => return None,
    };
    (s.flags(x).has(needed) && s.operand(x, 1) == y).then(|| s.operand(x, 0))
}

//! Integer arithmetic and logic.

use super::Simplifier;
use planish_analysis::facts::{Patterns, implies, known_bits, range_of};
use planish_ir::{BinOp, BinOp::*, Flags, Op, Type, Value};

crate::rules! {
    fn with_constant(s: Simplifier, op: BinOp, x: Value, y: Value) {
        /// x + 0 = x, and likewise for -, |, ^ and shifts
        identity_zero "(add x 0)" { (s.is_zero(y) && matches!(op, Add | Sub | Or | Xor | Shl | LShr | AShr)).then_some(x) }
        /// x * 0 = x & 0 = 0
        absorb_zero "(mul x 0)" { (s.is_zero(y) && matches!(op, Mul | And)).then_some(y) }
        /// x & -1 = x; x | -1 = -1
        logic_all_ones "(or x -1)" { (matches!(op, And | Or) && s.is_all_ones(y)).then_some(if op == And { x } else { y }) }
        /// x * 1 = x / 1 = x
        identity_one "(sdiv x 1)" { (matches!(op, Mul | UDiv | SDiv) && s.as_unsigned(y) == Some(1)).then_some(x) }
        /// x % 1 = x %s -1 = 0
        remainder_by_one "(srem x -1)" {
            s.number_if((matches!(op, URem | SRem) && s.as_unsigned(y) == Some(1)) || (op == SRem && s.is_all_ones(y)), 0)
        }
        /// x op poison, x / 0 and x << width are poison
        invalid_operand "(shl x 4)" {
            let too_far = op.is_shift() && s.as_unsigned(y).is_some_and(|shift| shift >= s.ty.scalar_bits().into());
            s.poison_if(too_far || matches!(s.op(y), Op::Poison) || (op.is_division() && s.is_zero(y)))
        }
        /// x op undef = x, by choosing the identity
        undefined_operand "(and (and x 5) undef)" { (matches!(s.op(y), Op::Undef) && !matches!(op, URem | SRem)).then_some(x) }
        /// (x ^ c) ^ c = x; (x + c) - c = x; (x - c) + c = x
        undo_constant "(xor (xor x 3) 3)" {
            let inverse = match op { Xor => Xor, Add => Sub, Sub => Add, _ => return None };
            s.as_binary(x, inverse).filter(|inner| inner.1 == y).map(|inner| inner.0)
        }
        /// (x <<nuw c) >>u c = x; (x *nsw c) /s c = x; (x >>exact c) << c = x
        undo_constant_scaling "(ashr (shl.nsw x 1) 1)" { undo_scaling(s, op, x, y) }
        /// x & c = x if c has all the bits that x may have, and a constant if x's bits in c are known
        and_known_bits "(and (lshr x 2) 3)" {
            s.thorough().filter(|()| op == And)?;
            let (mask, known) = (s.as_unsigned(y)?, known_bits(s, s.cx, x));
            if known.possible() & !mask == 0 {
                return Some(x);
            }
            s.number_if(mask & !(known.zeros | known.ones) == 0, (known.ones & mask) as i64)
        }
        /// x | c = x if x has all of c's bits, and c if it has no others
        or_known_bits "(or (and x 1) 3)" {
            s.thorough().filter(|()| op == Or)?;
            let (mask, known) = (s.as_unsigned(y)?, known_bits(s, s.cx, x));
            if mask & !known.ones == 0 { Some(x) } else { (known.possible() & !mask == 0).then_some(y) }
        }
        /// x %u c = x, and x /u c = 0, when x <u c; x >>u c = 0 when x < 2^c
        small_dividend "(urem (and x 3) 5)" {
            s.thorough().filter(|()| matches!(op, URem | UDiv | LShr))?;
            let limit = if op == LShr { 1 << s.as_unsigned(y)? } else { s.as_unsigned(y)? };
            range_of(s, s.cx, x).filter(|range| range.umax < limit)?;
            if op == URem { Some(x) } else { s.number_if(true, 0) }
        }
    }

    fn add(s: Simplifier, x: Value, y: Value) {
        /// (z - y) + y = z
        add_undoes_sub "(add (sub z y) y)" { s.as_binary(x, Sub).filter(|inner| inner.1 == y).map(|inner| inner.0) }
        /// ~y + y = -1
        add_complement "(add (xor y -1) y)" { s.number_if(s.as_not(x) == Some(y), -1) }
    }

    fn sub(s: Simplifier, x: Value, y: Value) {
        /// x - x = 0
        sub_self "(sub x x)" { s.number_if(x == y, 0) }
        /// (z + y) - y = z
        sub_undoes_add "(sub (add z y) y)" { s.other_operand(x, Add, y) }
        /// x - (x - z) = z
        sub_of_difference "(sub x (sub x z))" { s.as_binary(y, Sub).filter(|inner| inner.0 == x).map(|inner| inner.1) }
        /// (z + c) - (z + d) = c - d
        sub_common_base "(sub (add x 3) (add x 5))" {
            let ((base, d), (other, c)) = (s.as_binary_imm(y, Add)?, s.as_binary_imm(x, Add).unwrap_or((x, 0)));
            s.number_if(base == other, (c.wrapping_sub(d) & s.mask()) as i64)
        }
    }

    fn and_or(s: Simplifier, op: BinOp, x: Value, y: Value) {
        /// x & x = x | x = x
        logic_self "(and x x)" { (x == y).then_some(x) }
        /// ~y & y = 0; ~y | y = -1
        logic_complement "(or (xor y -1) y)" { s.number_if(s.as_not(x) == Some(y), if op == And { 0 } else { -1 }) }
        /// (y & z) & y = y & z
        logic_repeated "(and (and y z) y)" { s.other_operand(x, op, y).map(|_| x) }
        /// (y | z) & y = y; (y & z) | y = y
        logic_absorption "(and (or y z) y)" { s.other_operand(x, if op == And { Or } else { And }, y).map(|_| y) }
        /// a & b = a if a implies b, and false if it implies not b; dually for |
        logic_implied "(and (icmp.ult x 3) (icmp.ult x 5))" {
            s.thorough().filter(|()| s.ty == Type::I1)?;
            if implies(s, x, op == And, y)? == (op == And) { Some(x) } else { s.truth(op == Or) }
        }
    }

    fn xor(s: Simplifier, x: Value, y: Value) {
        /// x ^ x = 0
        xor_self "(xor x x)" { s.number_if(x == y, 0) }
        /// (z ^ y) ^ y = z
        xor_cancels "(xor (xor z y) y)" { s.other_operand(x, Xor, y) }
    }

    fn divide_or_shift(s: Simplifier, op: BinOp, x: Value, y: Value) {
        /// 0 / y = 0 % y = 0 << y = 0; -1 >>s y = -1
        fixed_left_operand "(shl 0 y)" { (s.is_zero(x) || (op == AShr && s.is_all_ones(x))).then_some(x) }
        /// x / x = 1; x % x = 0
        divide_self "(udiv x x)" { s.number_if(x == y && op.is_division(), matches!(op, UDiv | SDiv).into()) }
        /// (x % y) % y = x % y
        remainder_twice "(urem (urem x y) y)" { s.as_binary(x, op).filter(|inner| inner.1 == y && matches!(op, URem | SRem)).map(|_| x) }
        /// (x *nuw y) /u y = x, and the like
        undo_variable_scaling "(udiv (mul.nuw x y) y)" { undo_scaling(s, op, x, y) }
    }
}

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

//! Conditions: compares into the flags, and the conditional instructions that read them. A compare is made again next
//! to each instruction that reads it.

use super::Selector;
use super::emit::{Form, Second, word};
use super::multiply::overflow_condition;
use crate::isa::immediates::{bit_mask, is_addend};
use crate::isa::{A, extension};
use crate::legality::VECTOR_BYTES;
use crate::regs::{Cond, ZR};
use planish_codegen::legalize::part_index;
use planish_codegen::mir::{MInst, Props, Reg, RegClass};
use planish_codegen::select::{Select, SelectCalls, bytes, class};
use planish_ir::{BinOp, CastOp, FloatPred, IntPred, Op, Type, Value, low_mask};
use smallvec::SmallVec;

/// How many compares are chained after the first.
const MAX_CHAINED: usize = 3;

/// Drops the compares of a block in SSA form whose outcome is in the flags already.
pub fn drop_repeated_compares(insts: &mut Vec<MInst>) {
    let mut last = None;
    insts.retain(|inst| {
        let is_compare = matches!(
            A::of(inst),
            Some(A::Cmp | A::CmpImm | A::CmnImm | A::CmpExtended | A::Tst | A::TstImm | A::Fcmp | A::FcmpZero)
        );
        let key = is_compare.then(|| (inst.opcode, inst.size, inst.variant, inst.immediate, inst.operands.clone()));
        let repeats = is_compare && key == last;
        if inst.props.has_any(Props::WRITES_FLAGS) {
            last = key;
        }
        !repeats
    });
}

impl Selector<'_> {
    /// The sides of a conjunction (`true`) or disjunction whose second is a compare that can be chained.
    fn as_chain(&self, value: Value) -> Option<(bool, Value, Value)> {
        let f = self.f;
        let (both, left, right) = match (f.op(value), f.operands(value)) {
            _ if f.ty(value) != Type::I1 => return None,
            (Op::Binary(op @ (BinOp::And | BinOp::Or)), &[left, right]) => (op == BinOp::And, left, right),
            (Op::Select, &[left, right, otherwise]) if f.is_zero(otherwise) => (true, left, right),
            (Op::Select, &[left, otherwise, right]) if f.is_all_ones(otherwise) => (false, left, right),
            _ => return None,
        };
        let can_follow = |&(_, _, side): &(bool, Value, Value)| match f.op(side) {
            Op::ICmp(_) => f.ty(f.operand(side, 0)) != Type::I128 && self.is_worth_folding(side),
            Op::FCmp(pred) => Cond::of_float(pred).is_some() && self.is_worth_folding(side),
            _ => false,
        };
        [(both, left, right), (both, right, left)].into_iter().find(can_follow)
    }

    /// Whether an `i1` is best made again where it is needed, and not tested in its register.
    pub(super) fn is_computed_in_flags(&self, bit: Value) -> bool {
        match self.f.op(bit) {
            Op::FCmp(_) | Op::ICmp(_) => self.is_near(bit) || self.is_cheap_compare(bit),
            _ => self.as_chain(bit).is_some() && self.f.has_one_use(bit) && self.is_near(bit),
        }
    }

    /// The overflow check that `bit` is from, if nothing has disturbed its flags.
    pub(super) fn checked_just_before(&self, bit: Value) -> Option<(Value, Cond)> {
        let check = part_index(self.f, self.cx, bit).map(|_| self.f.operand(bit, 0))?;
        let condition = overflow_condition(self.f.intrinsic(check)?)?;
        self.directly_precedes_branch(check).then_some((check, condition))
    }

    /// Sets the flags from an `i1`, and gives the condition that holds if it is true.
    pub(super) fn condition(&mut self, value: Value) -> Cond {
        self.condition_within(value, MAX_CHAINED)
    }

    fn condition_within(&mut self, value: Value, room: usize) -> Cond {
        let (bit, inverts, _) = self.without_negations(value);
        let condition = match self.f.op(bit) {
            Op::FCmp(_) | Op::ICmp(_) if self.is_computed_in_flags(bit) => self.compare(bit),
            _ if room > 0 && self.is_computed_in_flags(bit) => self.chain(bit, room),
            _ if let Some((check, condition)) = self.checked_just_before(bit).filter(|_| room == MAX_CHAINED) => {
                self.want(check);
                condition
            }
            op => {
                let holder = self.reg(if op == Op::Cast(CastOp::Trunc) { self.f.operand(bit, 0) } else { bit });
                self.set_flags(A::Tst, 4, holder, Second::Immediate(1));
                Cond::NE
            }
        };
        condition.inverse_if(inverts)
    }

    pub(super) fn set_flags(&mut self, op: A, size: u8, left: Reg, right: impl Into<Second>) {
        match right.into().form(op, size) {
            (form, Some(right)) => self.effect(form, &[left, right]),
            (form, None) => self.effect(form, &[left]),
        };
    }

    /// A compare's constant, as it is in a register of at least 32 bits.
    fn compared_constant(&self, value: Value, signed: bool) -> Option<i64> {
        let (known, ty) = (self.known_int(value)?, self.f.ty(value));
        Some(if signed || bytes(ty) >= 4 { known } else { known & low_mask(ty.scalar_bits()) as i64 })
    }

    /// The operands of an integer compare, with any constant second, and whether narrow ones are to be sign-extended.
    fn ordered_operands(&self, compare: Value, pred: IntPred) -> (IntPred, Value, Value, bool) {
        let (left, right) = self.f.pair(compare);
        let swaps = self.f.is_constant(left) || (!self.f.is_constant(right) && self.folds_better(left, right));
        if swaps { (pred.swapped(), right, left, pred.is_signed()) } else { (pred, left, right, pred.is_signed()) }
    }

    /// The second compare's operands come first, since making a constant can change the flags.
    fn chain(&mut self, junction: Value, room: usize) -> Cond {
        let (both, first, second) = self.as_chain(junction).expect("the value is a chain");
        let (mut inputs, size) = (SmallVec::<[Reg; 2]>::new(), word(self.f.ty(self.f.operand(second, 0))));
        let (form, condition): (Form, Cond) = match self.f.op(second) {
            Op::FCmp(pred) => {
                inputs.extend(self.f.operands(second).iter().map(|&side| self.reg(side)));
                (A::Fccmp.sized(size), Cond::of_float(pred).expect("the compare can follow another"))
            }
            Op::ICmp(pred) => {
                let (pred, left, right, signed) = self.ordered_operands(second, pred);
                inputs.push(self.extend(left, size, signed));
                let form = match self.compared_constant(right, signed) {
                    Some(known @ 0..32) => A::CcmpImm.sized(size).immediate(known),
                    Some(known @ -31..0) => A::CcmnImm.sized(size).immediate(-known),
                    _ => {
                        inputs.push(self.extend(right, size, signed));
                        A::Ccmp.sized(size)
                    }
                };
                (form, Cond::of(pred))
            }
            _ => unreachable!("the second side is a compare"),
        };
        let undecided = self.condition_within(first, room - 1).inverse_if(!both);
        self.effect(form.variant(undecided.or_set(condition.inverse_if(both))), &inputs);
        condition
    }

    fn compare(&mut self, compare: Value) -> Cond {
        let (f, ty) = (self.f, self.f.ty(self.f.operand(compare, 0)));
        let (pred, left, right, signed) = match f.op(compare) {
            Op::FCmp(pred) => return self.float_compare(pred, f.pair(compare)),
            Op::ICmp(pred) if ty == Type::I128 => return self.wide_compare(pred, f.pair(compare)),
            Op::ICmp(pred) => self.ordered_operands(compare, pred),
            _ => unreachable!("the value is a compare"),
        };
        let (size, known) = (word(ty), self.compared_constant(right, signed));
        if known == Some(0) && pred.is_equality() && self.test_bits(left) {
            return Cond::of(pred);
        }
        let left = self.extend(left, size, signed);
        let right = match known {
            Some(known) if is_addend(known) => Second::Immediate(known),
            _ if bytes(ty) >= 4 => self.arithmetic_operand(right),
            None if ty != Type::I1 && !matches!(f.op(right), Op::Load(_)) => {
                Second::Extended(self.reg(right), extension(bytes(ty), signed), 0)
            }
            _ => self.extend(right, size, signed).into(),
        };
        self.set_flags(A::Cmp, size, left, right);
        Cond::of(pred)
    }

    /// Sets the flags by whether `value` is zero, if `tst` saves an instruction there.
    fn test_bits(&mut self, value: Value) -> bool {
        let (ty, size) = (self.f.ty(value), word(self.f.ty(value)));
        let mask = |right: Value| {
            self.f.as_unsigned(right).map(|mask| mask as i64).filter(|&mask| bit_mask(mask, size).is_some())
        };
        let (left, right) = match self.sole(value, BinOp::And) {
            Some((left, right)) if let Some(mask) = mask(right) => (left, Second::Immediate(mask)),
            Some((left, right)) if bytes(ty) >= 4 => (left, self.shifted_operand(right, true)),
            _ if bytes(ty) < 4 => (value, Second::Immediate(low_mask(ty.scalar_bits()) as i64)),
            _ => return false,
        };
        let left = self.reg(left);
        self.set_flags(A::Tst, size, left, right);
        true
    }

    /// Subtracts with borrows, which decides `<` and `>=` but not equality.
    fn wide_compare(&mut self, mut pred: IntPred, (mut left, mut right): (Value, Value)) -> Cond {
        if matches!(pred, IntPred::Ugt | IntPred::Ule | IntPred::Sgt | IntPred::Sle) {
            (left, right, pred) = (right, left, pred.swapped());
        }
        self.carry_chain(false, (left, right));
        Cond::of(pred)
    }

    fn float_compare(&mut self, pred: FloatPred, (left, right): (Value, Value)) -> Cond {
        let (size, left) = (bytes(self.f.ty(left)), self.reg(left));
        let Some(condition) = Cond::of_float(pred) else {
            // The second compare makes an unordered pair look equal.
            let right = self.reg(right);
            self.effect(A::Fcmp.sized(size), &[left, right]);
            self.effect(A::Fccmp.sized(size).variant(Cond::VC.or_set(Cond::EQ)), &[left, right]);
            return Cond::EQ.inverse_if(pred == FloatPred::One);
        };
        if matches!(self.f.op(right), Op::Zero | Op::Float(0)) {
            self.effect(A::FcmpZero.sized(size), &[left]);
        } else {
            let right = self.reg(right);
            self.effect(A::Fcmp.sized(size), &[left, right]);
        }
        condition
    }

    pub(super) fn set(&mut self, condition: Cond) -> Reg {
        self.int_from(A::Cset.sized(4).variant(condition.0), &[])
    }

    pub(super) fn compare_into_register(&mut self, compare: Value) -> Reg {
        let (f, (left, right)) = (self.f, self.f.pair(compare));
        if f.op(compare) == Op::ICmp(IntPred::Slt)
            && f.is_zero(right)
            && f.ty(left) != Type::I128
            && f.ty(left).is_int()
        {
            let value = self.reg(left);
            return self.field_of(value, word(f.ty(left)), f.ty(left).scalar_bits() as u8 - 1, 1, false);
        }
        let condition = self.compare(compare);
        self.set(condition)
    }

    /// A conjunction or disjunction of `i1`, if it is a chain.
    pub(super) fn chain_into_register(&mut self, junction: Value) -> Option<Reg> {
        self.as_chain(junction)?;
        let condition = self.chain(junction, MAX_CHAINED);
        Some(self.set(condition))
    }

    /// The instruction that computes an arm of a select as it chooses it, and what from.
    fn as_changed_arm(&self, arm: Value) -> Option<(A, Option<Value>)> {
        let f = self.f;
        match (self.known_int(arm), self.sole(arm, BinOp::Add), self.sole(arm, BinOp::Sub)) {
            (Some(1), ..) => Some((A::Csinc, None)),
            (Some(-1), ..) => Some((A::Csinv, None)),
            (_, Some((value, step)), _) if f.as_unsigned(step) == Some(1) => Some((A::Csinc, Some(value))),
            (.., Some((zero, value))) if f.is_zero(zero) => Some((A::Csneg, Some(value))),
            _ => self.complement_of(arm).filter(|_| f.ty(arm) != Type::I1).map(|value| (A::Csinv, Some(value))),
        }
    }

    pub(super) fn select(&mut self, inst: Value) -> Reg {
        let (f, ty, size) = (self.f, self.f.ty(inst), word(self.f.ty(inst)));
        let (test, if_true, if_false) = (f.operand(inst, 0), f.operand(inst, 1), f.operand(inst, 2));
        if class(ty) == RegClass::Vector {
            let (arms, condition) = ([self.reg(if_true), self.reg(if_false)], self.condition(test));
            if size < VECTOR_BYTES {
                return self.float_from(A::Fcsel.sized(size).variant(condition.0), &arms);
            }
            let ones = self.int_from(A::Csetm.sized(4).variant(condition.0), &[]);
            let mask = self.vector_from(A::DupInt.in_lanes(4), &[ones]);
            return self.vector_from(A::Blend.in_lanes(1), &[mask, arms[0], arms[1]]);
        } else if let Some(result) = self.chain_into_register(inst) {
            return result;
        } else if ty == Type::I1 && (f.is_zero(if_false) || f.is_all_ones(if_true)) {
            // The arm that is not chosen may be poison, but is still zero or one.
            let (op, other) = if f.is_zero(if_false) { (A::And, if_true) } else { (A::Orr, if_false) };
            let (test, other) = (self.reg(test), self.reg(other));
            return self.alu(op, 4, test, other);
        }
        let (kept, (op, changed), inverts) = match (self.as_changed_arm(if_false), self.as_changed_arm(if_true)) {
            (Some(change), _) => (if_true, change, false),
            (_, Some(change)) => (if_false, change, true),
            _ => (if_true, (A::Csel, Some(if_false)), false),
        };
        let inputs = [self.reg_or_zero(kept), changed.map_or(ZR, |value| self.reg_or_zero(value))];
        let condition = self.condition(test).inverse_if(inverts);
        self.int_from(op.sized(size).variant(condition.0), &inputs)
    }
}

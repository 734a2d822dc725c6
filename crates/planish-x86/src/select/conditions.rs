//! Conditions: compares into the flags, and the `setcc` and `cmov` that read them. A compare is made again next to
//! each instruction that reads it.

use super::Selector;
use super::emit::Source;
use super::multiply::overflow_condition;
use crate::opcodes::X;
use crate::regs::Cond;
use planish_codegen::legalize::{joined_parts, part_index};
use planish_codegen::mir::{Reg, RegClass};
use planish_codegen::select::{Select, SelectCalls, bytes, class, def, read, tied};
use planish_ir::{BinOp, CastOp, FloatPred, IntPred, Op, Type, Value};

impl Selector<'_> {
    /// Sets the flags from an `i1`, and gives the condition that holds if it is true.
    pub(super) fn condition(&mut self, value: Value) -> Cond {
        let (f, (value, inverts, is_sole)) = (self.f, self.without_negations(value));
        let condition = match f.op(value) {
            // Floats take long to compare, and a wide compare takes several instructions.
            Op::FCmp(_) | Op::ICmp(_) if self.is_near(value) || self.is_cheap_compare(value) => {
                self.compare(value, is_sole && f.has_one_use(value))
            }
            Op::Cast(CastOp::Trunc) => self.test_mask(f.operand(value, 0), 1, is_sole),
            _ => match self.flags_left_by_overflow_check(value) {
                Some(condition) => condition,
                None => self.compare_with_zero(value, IntPred::Ne, is_sole),
            },
        };
        if inverts { condition.inverse() } else { condition }
    }

    /// The condition for the overflow bit of a check whose flags nothing has disturbed.
    fn flags_left_by_overflow_check(&mut self, bit: Value) -> Option<Cond> {
        let f = self.f;
        let check = part_index(f, self.cx, bit).map(|_| f.operand(bit, 0))?;
        let condition = overflow_condition(f.intrinsic(check)?)?;
        self.directly_precedes_branch(check).then(|| {
            self.want(check);
            condition
        })
    }

    /// `is_sole` says that the compare is made only here, so that it may swallow loads.
    pub(super) fn compare(&mut self, compare: Value, is_sole: bool) -> Cond {
        let (f, (mut left, mut right)) = (self.f, self.f.pair(compare));
        let is_sole = is_sole && (compare != self.current || f.has_one_use(compare) || f.is_constant(compare));
        let mut pred = match f.op(compare) {
            Op::ICmp(pred) => pred,
            Op::FCmp(pred) => return self.float_compare(pred, left, right, is_sole),
            _ => unreachable!("the value is a compare"),
        };
        if f.ty(left) == Type::I128 {
            return self.wide_compare(pred, left, right);
        }
        let size = bytes(f.ty(left));
        if f.is_constant(left) {
            (left, right, pred) = (right, left, pred.swapped());
        }
        match (pred, self.immediate(right)) {
            (_, Some(0)) => return self.compare_with_zero(left, pred, is_sole),
            (IntPred::Sgt, Some(-1)) => return self.compare_with_zero(left, IntPred::Sge, is_sole),
            (IntPred::Slt, Some(1)) => return self.compare_with_zero(left, IntPred::Sle, is_sole),
            _ => {}
        }
        if let Some(mem) = is_sole.then(|| self.memory(left, size)).flatten() {
            let right = self.reg_or_immediate(right);
            self.emit_to_memory(X::Cmp, size, mem, right);
        } else {
            let right = if is_sole { self.source_or_immediate(right, size) } else { self.reg_or_immediate(right) };
            let left = self.reg(left);
            self.emit_with(X::Cmp, size, &[read(left)], right);
        }
        Cond::of(pred)
    }

    fn compare_with_zero(&mut self, value: Value, pred: IntPred, is_sole: bool) -> Cond {
        let size = bytes(self.f.ty(value));
        if let Some((left, right)) = self.sole(value, BinOp::And).filter(|_| pred.is_equality()) {
            let is_set = self.test_and(left, right, size, is_sole);
            return if pred == IntPred::Ne { is_set } else { is_set.inverse() };
        }
        if let Some(mem) = is_sole.then(|| self.memory(value, size)).flatten() {
            self.emit_to_memory(X::Cmp, size, mem, Source::Imm(0));
            return Cond::of(pred);
        }
        let value = self.reg(value);
        self.emit(X::Test, size, &[read(value), read(value)]);
        match pred {
            IntPred::Slt => Cond::SIGN,
            IntPred::Sge => Cond::NO_SIGN,
            _ => Cond::of(pred),
        }
    }

    /// Gives the condition that holds if `left & right` is not zero.
    fn test_and(&mut self, left: Value, right: Value, size: u8, is_sole: bool) -> Cond {
        let f = self.f;
        let is_one = |value| f.as_unsigned(value) == Some(1);
        let single_bit =
            |set, mask| self.sole(mask, BinOp::Shl).filter(|pair| is_one(pair.0)).map(|pair| (set, pair.1));
        let bit_test = self.sole(left, BinOp::LShr).filter(|pair| is_one(right) && !f.is_constant(pair.1));
        if let Some((set, position)) = bit_test.or(single_bit(left, right)).or(single_bit(right, left)) {
            let (set, position) = (self.reg(set), self.shift_count(position, size.max(4)));
            self.emit(X::Bt, size.max(4), &[read(set), read(position)]);
            return Cond::BELOW;
        }
        match f.as_unsigned(right) {
            Some(mask) if mask.is_power_of_two() || u32::try_from(mask).is_ok() || self.immediate(right).is_some() => {
                self.test_mask(left, mask, is_sole)
            }
            _ => {
                let (left, right) = (self.reg(left), self.reg(right));
                self.emit(X::Test, size, &[read(left), read(right)]);
                Cond::NOT_EQUAL
            }
        }
    }

    fn test_mask(&mut self, value: Value, mask: u64, is_sole: bool) -> Cond {
        let size = match mask {
            ..=0xff => 1,
            0x100..=0xffff_ffff => 4,
            _ => 8,
        };
        // Reading part of a value is as good as reading all of it, if it is read only once.
        let whole = bytes(self.f.ty(value));
        let load = (is_sole && whole >= size).then(|| self.foldable_load(value, whole)).flatten();
        let source = match load {
            Some(load) => self.address(self.f.operand(load, 0)).into(),
            None => Source::Reg(self.reg(value)),
        };
        if size == 8 && mask.is_power_of_two() {
            self.emit_with(X::BtImm, 8, &[], source).immediate = mask.ilog2().into();
            return Cond::BELOW;
        }
        self.emit_with(X::TestImm, size, &[], source).immediate = mask as i64;
        Cond::NOT_EQUAL
    }

    /// Subtracts with borrows, which decides `<` and `>=` but not equality.
    fn wide_compare(&mut self, mut pred: IntPred, mut left: Value, mut right: Value) -> Cond {
        if matches!(pred, IntPred::Ugt | IntPred::Ule | IntPred::Sgt | IntPred::Sle) {
            (left, right, pred) = (right, left, pred.swapped());
        }
        let words = joined_parts(self.f, &left).iter().zip(joined_parts(self.f, &right));
        let words: Vec<(Reg, Source)> =
            words.map(|(&left, &right)| (self.reg(left), self.reg_or_immediate(right))).collect();
        self.emit_with(X::Cmp, 8, &[read(words[0].0)], words[0].1);
        words[1..].iter().for_each(|&(left, right)| _ = self.alu(X::Sbb, 8, left, right));
        Cond::of(pred)
    }

    fn float_compare(&mut self, mut pred: FloatPred, mut left: Value, mut right: Value, is_sole: bool) -> Cond {
        use FloatPred::*;
        // An unordered pair sets the flags as "below" and "equal" do.
        if matches!(pred, Olt | Ole | Ugt | Uge) {
            (left, right, pred) = (right, left, pred.swapped());
        } else if matches!(pred, Ord | Uno) && self.f.is_zero(right) {
            right = left;
        }
        let size = bytes(self.f.ty(left));
        if self.f.ty(left) == Type::X86_FP80 {
            self.x87_compare(left, right);
        } else {
            let may_fold = left != right && (is_sole || self.f.is_constant(right));
            let (right, left) =
                (if may_fold { self.source(right, size) } else { self.reg(right).into() }, self.reg(left));
            self.emit_with(X::Ucomi, size, &[read(left)], right).variant = size;
        }
        match pred {
            Oeq => Cond::ORDERED_EQUAL,
            Une => Cond::UNORDERED_OR_UNEQUAL,
            Ogt => Cond::ABOVE,
            Oge => Cond::ABOVE_EQUAL,
            Ult => Cond::BELOW,
            Ule => Cond::BELOW_EQUAL,
            One => Cond::NOT_EQUAL,
            Ueq => Cond::EQUAL,
            Uno => Cond::PARITY,
            _ => Cond::NO_PARITY,
        }
    }

    /// A byte that is one if the condition holds.
    pub(super) fn set(&mut self, condition: Cond) -> Reg {
        let (op, pair) = match condition {
            Cond::ORDERED_EQUAL => (X::And, [Cond::EQUAL, Cond::NO_PARITY]),
            Cond::UNORDERED_OR_UNEQUAL => (X::Or, [Cond::NOT_EQUAL, Cond::PARITY]),
            _ => {
                let result = self.int_reg();
                self.emit(X::Set, 1, &[def(result)]).variant = condition.0;
                return result;
            }
        };
        let [first, second] = pair.map(|condition| self.set(condition));
        self.alu(op, 1, first, second)
    }

    /// A whole register that is one if `value` is true. Clearing it first keeps `setcc` from waiting for it.
    pub(super) fn zero_or_one(&mut self, value: Value) -> Reg {
        let (zero, condition) = (self.int(0), self.condition(value));
        if condition.is_compound() {
            let byte = self.set(condition);
            return self.unary(X::Movzx8, 4, byte);
        }
        let result = self.int_reg();
        self.emit(X::Set, 1, &[tied(result), read(zero)]).variant = condition.0;
        result
    }

    pub(super) fn select(&mut self, inst: Value) -> Reg {
        let (f, ty) = (self.f, self.f.ty(inst));
        let (test, if_true, if_false) = (f.operand(inst, 0), f.operand(inst, 1), f.operand(inst, 2));
        if let Some(result) = matches!(ty, Type::FLOAT | Type::DOUBLE).then(|| self.float_select(inst)).flatten() {
            return result;
        } else if ty == Type::I1 && (f.is_zero(if_false) || f.is_all_ones(if_true)) {
            // The arm that is not chosen may be poison, but is still zero or one.
            let (op, other) = if f.is_zero(if_false) { (X::And, if_true) } else { (X::Or, if_false) };
            let (test, other) = (self.reg(test), self.reg(other));
            return self.alu(op, 4, test, other);
        }
        // The register of `otherwise` is overwritten, so it had better be one that dies here.
        let dies = |value| f.is_constant(value) || f.has_one_use(value);
        let inverts = (dies(if_true) && !dies(if_false)) || (f.is_phi(if_true) && f.operands(if_true).contains(&inst));
        let (chosen, otherwise) = if inverts { (if_false, if_true) } else { (if_true, if_false) };
        let (mut chosen, mut otherwise) = (self.reg(chosen), self.reg(otherwise));
        let mut condition = self.condition(test);
        condition = if inverts { condition.inverse() } else { condition };
        if condition == Cond::ORDERED_EQUAL {
            (condition, chosen, otherwise) = (condition.inverse(), otherwise, chosen);
        }
        if condition.is_compound() {
            (otherwise, condition) = (self.move_if(Cond::PARITY, ty, otherwise, chosen), Cond::NOT_EQUAL);
        }
        self.move_if(condition, ty, otherwise, chosen)
    }

    fn move_if(&mut self, condition: Cond, ty: Type, otherwise: Reg, chosen: Reg) -> Reg {
        if class(ty) == RegClass::Int {
            return self.cmov(condition, bytes(ty).max(4), otherwise, chosen);
        }
        let result = self.new_reg(ty);
        self.emit(X::CmovVector, bytes(ty), &[tied(result), read(otherwise), read(chosen)]).variant = condition.0;
        result
    }
}

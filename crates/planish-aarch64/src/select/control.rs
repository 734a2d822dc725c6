//! Terminators.

use super::Selector;
use super::emit::word;
use crate::isa::A;
use planish_codegen::mir::Anchor;
use planish_codegen::select::{Mem, Select, SelectCalls, bytes};
use planish_ir::{Attr, AttrSlot, BinOp, CastOp, IntPred, Intrinsic, Op, Type, Value};

/// What a branch can test without the flags.
enum Test {
    NonZero(Value),
    Bit(Value, u8),
}

impl Selector<'_> {
    pub(super) fn end_block(&mut self, inst: Value) {
        let (f, succs) = (self.f, self.f.succs(self.block));
        if let (Op::Ret, Some(slot)) = (f.op(inst), self.frame.guard) {
            Mem::anchored(Anchor::Slot(slot)).attach_to(self.effect(A::CheckGuard.sized(8), &[]));
        }
        match f.op(inst) {
            Op::Br | Op::CondBr | Op::Switch if succs.iter().all(|&succ| succ == succs[0]) => {
                return self.jump_to_only_successor();
            }
            Op::Switch => return self.jump_through_table(f.operand(inst, 0)),
            Op::CondBr => self.branch(f.operand(inst, 0)),
            Op::IndirectBr => {
                let target = self.reg(f.operand(inst, 0));
                self.effect(A::Br.sized(8), &[target]);
                self.mark_indirect_targets();
            }
            Op::Invoke(_) if matches!(f.op(f.operand(inst, 0)), Op::InlineAsm(_)) => {
                self.refuse("an `invoke` of inline assembly")
            }
            Op::Invoke(_) => {
                let handler = self.handler(f.first_non_phi(succs[1]));
                self.emit_call(inst, A::Invoke).immediate = handler as i64;
            }
            Op::Ret => match self.tail_call_before(inst) {
                Some(call) => {
                    (self.tail_call, self.current, self.loc) = (Some(call), call, f.loc(call));
                    self.emit_call(call, A::TailCall);
                }
                None => self.return_values(inst),
            },
            _ => {
                let never_returns = |call: Value| match f.intrinsic(call) {
                    Some(intrinsic) => intrinsic == Intrinsic::Trap,
                    None => {
                        matches!(f.op(call), Op::Call(_))
                            && f.call_has(self.cx, call, AttrSlot::Function, Attr::NoReturn)
                    }
                };
                self.effect(A::Unreachable.sized(0).immediate(f.prev(inst).is_some_and(never_returns)), &[]);
            }
        }
        self.add_edges();
    }

    /// With whether the `i1` is the opposite of the test.
    fn as_test(&self, bit: Value) -> Option<(Test, bool)> {
        let f = self.f;
        let pred = match f.op(bit) {
            Op::Cast(CastOp::Trunc) => return Some((Test::Bit(f.operand(bit, 0), 0), false)),
            Op::ICmp(pred) if self.is_computed_in_flags(bit) && f.ty(f.operand(bit, 0)) != Type::I128 => pred,
            _ if self.is_computed_in_flags(bit) || self.checked_just_before(bit).is_some() => return None,
            _ => return Some((Test::NonZero(bit), false)),
        };
        let (left, right) = f.pair(bit);
        let (sign, is_narrow) =
            (8 * bytes(f.ty(left)) - 1, bytes(f.ty(left)) < 4 && !self.is_zero_extended(left, true));
        let mask =
            (f.op(left) == Op::Binary(BinOp::And) && self.is_near(left)).then(|| f.as_unsigned(f.operand(left, 1)));
        match (pred, self.known_int(right)?, mask) {
            (IntPred::Eq | IntPred::Ne, 0, Some(Some(mask))) if mask.is_power_of_two() => {
                Some((Test::Bit(f.operand(left, 0), mask.ilog2() as u8), pred == IntPred::Eq))
            }
            (IntPred::Eq | IntPred::Ne, 0, _) if !is_narrow => Some((Test::NonZero(left), pred == IntPred::Eq)),
            (IntPred::Slt, 0, _) => Some((Test::Bit(left, sign), false)),
            (IntPred::Sgt, -1, _) | (IntPred::Sge, 0, _) => Some((Test::Bit(left, sign), true)),
            _ => None,
        }
    }

    fn branch(&mut self, condition: Value) {
        let (bit, inverts, _) = self.without_negations(condition);
        let (form, value) = match self.as_test(bit) {
            Some((Test::NonZero(value), opposite)) => {
                (if inverts == opposite { A::Cbnz } else { A::Cbz }.sized(word(self.f.ty(value))), value)
            }
            Some((Test::Bit(value, position), opposite)) => {
                (if inverts == opposite { A::Tbnz } else { A::Tbz }.sized(0).variant(position), value)
            }
            None => {
                let condition = self.condition(condition);
                self.effect(A::BranchIf.sized(0).variant(condition.0), &[]);
                return;
            }
        };
        let value = self.reg(value);
        self.effect(form, &[value]);
    }

    fn jump_through_table(&mut self, index: Value) {
        let anchor = self.add_table_edges();
        let (index, table, distance) = (self.reg(index), self.address_of(Mem::anchored(anchor)), self.int_reg());
        self.load_with(A::LdrSignedX, 4, distance, Mem::indexed(Some(table), index, 2));
        let target = self.alu(A::Add, 8, table, distance);
        self.effect(A::Br.sized(8), &[target]).address.anchor = anchor;
    }
}

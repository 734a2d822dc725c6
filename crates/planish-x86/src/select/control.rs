//! Terminators.

use super::Selector;

use crate::opcodes::X;
use planish_codegen::mir::Anchor;
use planish_codegen::mir::{Operand, Role};
use planish_codegen::select::{Mem, Select, SelectCalls, read};
use planish_ir::{Intrinsic, Op, Value};

impl Selector<'_> {
    pub(super) fn end_block(&mut self, inst: Value) {
        let (f, succs) = (self.f, self.f.succs(self.block));
        if f.op(inst) == Op::Ret {
            self.check_guard();
        }
        match f.op(inst) {
            Op::Br | Op::CondBr | Op::Switch if succs.iter().all(|&succ| succ == succs[0]) => {
                return self.jump_to_only_successor();
            }
            Op::Switch => return self.jump_through_table(f.operand(inst, 0)),
            Op::CondBr => {
                let condition = self.condition(f.operand(inst, 0));
                self.emit(X::Branch, 0, &[]).variant = condition.0;
            }
            Op::IndirectBr => {
                let target = self.source(f.operand(inst, 0), 8);
                self.emit_with(X::JumpIndirect, 8, &[], target);
                self.mark_indirect_targets();
            }
            Op::Invoke(_) if matches!(f.op(f.operand(inst, 0)), Op::InlineAsm(_)) => {
                self.refuse("an `invoke` of inline assembly")
            }
            Op::Invoke(_) => {
                let handler = self.handler(f.first_non_phi(succs[1]));
                self.emit_call(inst, X::Invoke).immediate = handler as i64;
            }
            Op::Ret => match self.tail_call_before(inst) {
                Some(call) => {
                    (self.tail_call, self.current, self.loc) = (Some(call), call, f.loc(call));
                    self.emit_call(call, X::TailCall);
                }
                None => self.return_values(inst),
            },
            _ => {
                let has_trapped = f.prev(inst).is_some_and(|last| f.intrinsic(last) == Some(Intrinsic::Trap));
                self.emit(X::Unreachable, 0, &[]).immediate = has_trapped.into();
            }
        }
        self.add_edges();
    }

    fn check_guard(&mut self) {
        if let Some(slot) = self.frame.guard {
            let scratch = Operand::new(self.int_reg(), Role::EarlyDef);
            self.emit_with(X::CheckGuard, 8, &[scratch], Mem::anchored(Anchor::Slot(slot)));
        }
    }

    fn jump_through_table(&mut self, index: Value) {
        let anchor = self.add_table_edges();
        let (index, table) = (self.reg(index), self.lea(8, Mem::anchored(anchor)));
        let distance = self.unary(X::Movsx32, 8, Mem::indexed(Some(table), index, 2));
        let target = self.alu(X::Add, 8, distance, table);
        self.emit(X::JumpIndirect, 8, &[read(target)]).address.anchor = anchor;
    }
}

//! Atomic updates and fences. Plain loads and stores order enough for all but sequentially consistent stores.

use super::Selector;
use super::emit::Source;
use crate::opcodes::{X, variant};
use crate::regs::{Cond, RAX, RBX, RCX, RDX, RSP};
use planish_codegen::legalize::joined_parts;
use planish_codegen::mir::Reg;
use planish_codegen::select::{Mem, Select, SelectCalls, bytes, def, read};
use planish_ir::{Ordering, RmwOp, SyncScope, Value};
use smallvec::SmallVec;

impl Selector<'_> {
    fn lock_last(&mut self) {
        self.last().variant |= variant::LOCK;
        self.keep_last();
    }

    pub(super) fn atomic_update(&mut self, inst: Value, op: RmwOp) -> Option<Reg> {
        let ((pointer, value), size) = (self.f.pair(inst), bytes(self.f.ty(inst)));
        let mem = self.address(pointer);
        let opcode = match op {
            RmwOp::Xchg => X::Xchg,
            _ if self.is_wanted(inst) => X::Xadd,
            RmwOp::Add => X::Add,
            RmwOp::Sub => X::Sub,
            RmwOp::And => X::And,
            RmwOp::Or => X::Or,
            _ => X::Xor,
        };
        if !matches!(opcode, X::Xchg | X::Xadd) {
            let value = self.reg_or_immediate(value);
            self.emit_to_memory(opcode, size, mem, value);
            self.lock_last();
            return None;
        }
        let mut value = self.reg(value);
        if op == RmwOp::Sub {
            value = self.in_place(X::Neg, size.max(4), value);
        }
        let old = self.alu(opcode, size, value, mem);
        self.lock_last();
        Some(old)
    }

    pub(super) fn compare_exchange(&mut self, inst: Value) -> Option<Reg> {
        let (f, operands) = (self.f, self.f.operands(inst));
        let (mem, expected) = (self.address(operands[0]), joined_parts(f, &operands[1]));
        let words: SmallVec<[Reg; 4]> =
            expected.iter().chain(joined_parts(f, &operands[2])).map(|&word| self.reg(word)).collect();
        if let [old, new] = words[..] {
            self.copy(RAX, old);
            let exchange = self.emit_to_memory(X::Cmpxchg, bytes(f.ty(expected[0])), mem, new.into());
            exchange.operands.extend([read(RAX), def(RAX)]);
        } else {
            let fixed = [RAX, RDX, RBX, RCX];
            fixed.into_iter().zip(words).for_each(|(fixed, word)| self.copy(fixed, word));
            let exchange = self.emit_with(X::Cmpxchg16b, 8, &[], mem);
            exchange.operands.extend(fixed.map(read).into_iter().chain([def(RAX), def(RDX)]));
        }
        self.lock_last();
        self.define_parts(
            inst,
            |this, index| if index < expected.len() { [RAX, RDX][index] } else { this.set(Cond::EQUAL) },
        );
        None
    }

    pub(super) fn fence(&mut self, ordering: Ordering, scope: SyncScope) -> Option<Reg> {
        if (ordering, scope) == (Ordering::SeqCst, SyncScope::System) {
            // Any locked instruction is a full fence, and a quicker one than `mfence`.
            self.emit_to_memory(X::Or, 4, Mem::at(RSP, 0), Source::Imm(0));
            self.lock_last();
        } else {
            self.emit(X::Barrier, 0, &[]);
        }
        None
    }
}

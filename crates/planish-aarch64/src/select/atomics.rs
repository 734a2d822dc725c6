//! Atomic updates and fences: one instruction with LSE, and else a loop of exclusive accesses.

use super::Selector;
use super::emit::Second;
use crate::isa::{A, ACQUIRES, RELEASES, extension};
use crate::regs::{Cond, ZR, x};
use planish_codegen::legalize::joined_parts;
use planish_codegen::mir::{Operand, Reg, Role};
use planish_codegen::select::{Select, SelectCalls, bytes, def, read};
use planish_ir::{Access, Ordering, RmwOp, SyncScope, Value};
use planish_target::Feature;
use smallvec::{SmallVec, smallvec};

/// The operands of `dmb` for all accesses, and for loads, among the cores that run the program.
pub const INNER_SHAREABLE: u8 = 11;
const INNER_SHAREABLE_LOADS: u8 = 9;

fn variant_for(ordering: Ordering) -> u8 {
    match ordering {
        Ordering::Acquire => ACQUIRES,
        Ordering::Release => RELEASES,
        Ordering::AcqRel | Ordering::SeqCst => ACQUIRES | RELEASES,
        _ => 0,
    }
}

impl Selector<'_> {
    fn has_lse(&self) -> bool {
        self.target.features.has(Feature::Lse)
    }

    fn early_result(&mut self) -> Operand {
        Operand::new(self.int_reg(), Role::EarlyDef)
    }

    pub(super) fn atomic_update(&mut self, inst: Value, op: RmwOp, access: Access) -> Reg {
        let ((pointer, value), size, variant) =
            (self.f.pair(inst), bytes(self.f.ty(inst)), variant_for(access.ordering));
        let (address, mut value, old) = (self.reg(pointer), self.reg(value), self.early_result());
        let (single, in_loop) = match op {
            RmwOp::Xchg => (A::Swp, Some(A::Mov)),
            RmwOp::Add => (A::Ldadd, Some(A::Add)),
            RmwOp::Sub => (A::Ldadd, Some(A::Sub)),
            RmwOp::And => (A::Ldclr, Some(A::And)),
            RmwOp::Or => (A::Ldset, Some(A::Orr)),
            RmwOp::Xor => (A::Ldeor, Some(A::Eor)),
            RmwOp::Max => (A::Ldsmax, None),
            RmwOp::Min => (A::Ldsmin, None),
            RmwOp::UMax => (A::Ldumax, None),
            _ => (A::Ldumin, None),
        };
        if let Some(op) = in_loop.filter(|_| !self.has_lse()) {
            self.emit(
                A::AtomicUpdate.sized(size).variant(variant).immediate(op as u16),
                &[old, read(address), read(value)],
            );
            return old.reg();
        } else if matches!(op, RmwOp::Sub | RmwOp::And) {
            value = self.alu(if op == RmwOp::Sub { A::Sub } else { A::Orn }, size.max(4), ZR, value);
        }
        self.emit(single.sized(size).variant(variant), &[read(value), def(old.reg()), read(address)]);
        old.reg()
    }

    pub(super) fn compare_exchange(&mut self, inst: Value, access: Access, failure: Ordering) -> Option<Reg> {
        let (f, operands, variant) =
            (self.f, self.f.operands(inst), variant_for(access.ordering) | variant_for(failure));
        let (address, size) = (self.reg(operands[0]), bytes(f.ty(joined_parts(f, &operands[1])[0])));
        let expected: SmallVec<[Reg; 2]> =
            joined_parts(f, &operands[1]).iter().map(|&word| self.extend(word, 4, false)).collect();
        let new: SmallVec<[Reg; 2]> = joined_parts(f, &operands[2]).iter().map(|&word| self.reg(word)).collect();
        let old: SmallVec<[Reg; 2]> = match (&expected[..], self.has_lse()) {
            (_, false) => {
                let old: SmallVec<[Operand; 2]> = expected.iter().map(|_| self.early_result()).collect();
                let inputs = std::iter::once(address).chain(expected.iter().chain(&new).copied()).map(read);
                self.emit(A::CompareExchange.sized(size * old.len() as u8).variant(variant), &old)
                    .operands
                    .extend(inputs);
                old.iter().map(|word| word.reg()).collect()
            }
            (&[expected], true) => {
                let old = self.int_from(A::Cas.sized(size).variant(variant), &[expected, new[0], address]);
                self.set_flags(A::Cmp, size.max(4), expected, Second::Extended(old, extension(size, false), 0));
                smallvec![old]
            }
            (_, true) => {
                // The instruction takes pairs of neighbouring registers.
                let fixed = [0, 1, 2, 3].map(x);
                fixed.iter().zip(expected.iter().chain(&new)).for_each(|(&fixed, &word)| self.copy(fixed, word));
                self.effect(A::Caspal.sized(8), &[address])
                    .operands
                    .extend(fixed.map(read).into_iter().chain([0, 1].map(x).map(def)));
                let old = [self.capture(x(0)), self.capture(x(1))];
                self.set_flags(A::Cmp, 8, old[0], expected[0]);
                self.effect(A::Ccmp.sized(8).variant(Cond::EQ.or_set(Cond::NE)), &[old[1], expected[1]]);
                old.into()
            }
        };
        self.define_parts(inst, |this, index| old.get(index).copied().unwrap_or_else(|| this.set(Cond::EQ)));
        None
    }

    pub(super) fn fence(&mut self, ordering: Ordering, scope: SyncScope) -> Option<Reg> {
        let form = match (ordering, scope) {
            (_, SyncScope::SingleThread) => A::Barrier.sized(0),
            (Ordering::Acquire, _) => A::Dmb.sized(0).immediate(INNER_SHAREABLE_LOADS),
            _ => A::Dmb.sized(0).immediate(INNER_SHAREABLE),
        };
        self.effect(form, &[]);
        None
    }
}

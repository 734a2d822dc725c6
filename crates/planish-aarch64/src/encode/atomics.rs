//! Loops of exclusive accesses. They are made only now, since a spill inside one could keep it from ever ending.

use super::{Encoder, WORD};
use crate::isa::{A, ACQUIRES, RELEASES};
use crate::regs::{Cond, SCRATCH, SECOND_SCRATCH as STATUS};
use planish_codegen::mir::{MInst, Reg};

impl Encoder<'_> {
    fn load_exclusive(&mut self, inst: &MInst, old: Reg, address: Reg) {
        self.put(if inst.variant & ACQUIRES != 0 { A::Ldaxr } else { A::Ldxr }, inst.size, &[old, address]);
    }

    fn store_exclusive(&mut self, inst: &MInst, new: Reg, address: Reg) {
        self.put(if inst.variant & RELEASES != 0 { A::Stlxr } else { A::Stxr }, inst.size, &[STATUS, new, address]);
    }

    fn retry_from(&mut self, start: usize) {
        self.put_with(A::Cbnz, WORD as u8, &[STATUS], 0, start as i64 - self.bytes.len() as i64);
    }

    pub(super) fn atomic_update(&mut self, inst: &MInst) {
        let ([old, address, value], start) = ([0, 1, 2].map(|index| inst.reg(index)), self.bytes.len());
        self.load_exclusive(inst, old, address);
        match A::numbered(inst.immediate as usize) {
            A::Mov => self.store_exclusive(inst, value, address),
            op => {
                self.put(op, inst.size, &[SCRATCH, old, value]);
                self.store_exclusive(inst, SCRATCH, address);
            }
        }
        self.retry_from(start);
    }

    pub(super) fn compare_exchange(&mut self, inst: &MInst) {
        let ([old, address, expected, new], start) = ([0, 1, 2, 3].map(|index| inst.reg(index)), self.bytes.len());
        self.load_exclusive(inst, old, address);
        self.put(A::Cmp, inst.size, &[old, expected]);
        self.skip_if(Cond::NE, 3);
        self.store_exclusive(inst, new, address);
        self.retry_from(start);
    }

    /// The two words were read at once only if a store succeeds, so a pair that differs is stored back.
    pub(super) fn compare_exchange_pair(&mut self, inst: &MInst) {
        let [low, high, address, expected_low, expected_high, new_low, new_high] =
            std::array::from_fn(|index| inst.reg(index));
        let start = self.bytes.len();
        self.put(A::Ldaxp, 8, &[low, high, address]);
        self.put(A::Cmp, 8, &[low, expected_low]);
        self.put_with(A::Ccmp, 8, &[high, expected_high], Cond::EQ.or_set(Cond::NE), 0);
        self.skip_if(Cond::NE, 3);
        self.put(A::Stlxp, 8, &[STATUS, new_low, new_high, address]);
        self.skip_if(Cond::EQ, 2);
        self.put(A::Stlxp, 8, &[STATUS, low, high, address]);
        self.retry_from(start);
    }
}

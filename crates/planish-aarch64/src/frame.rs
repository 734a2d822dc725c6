//! The stack frame.
//!
//! From high addresses to low: the saved registers, of which the frame record is the lowest, the slots, what dynamic
//! `alloca`s take, and the outgoing arguments.

use crate::isa::A;
use crate::regs::{BASE_POINTER, CALLEE_SAVED, CALLER_SAVED, FP, LR, SP, is_vector};
use cranelift_entity::{EntityRef, SecondaryMap};
use planish_codegen::frame::{FrameNeeds, PAGE, STACK_ALIGN, ShrinkWrap, check_size};
use planish_codegen::mir::{MBlock, MFunction, MInst, Reg, RegSet, Slot};
use planish_ir::Result;
use smallvec::SmallVec;

#[derive(Default)]
pub struct Frame {
    needs: FrameNeeds,
    /// Eight bytes each, from the lowest address up.
    pub saved: SmallVec<[Reg; 8]>,
    /// How far the prologue moves the stack pointer after it saves them.
    pub adjustment: u32,
    /// The blocks that run before the prologue or without it.
    pub frameless: SecondaryMap<MBlock, bool>,
    offsets: Vec<u32>,
}

impl std::ops::Deref for Frame {
    type Target = FrameNeeds;

    fn deref(&self) -> &FrameNeeds {
        &self.needs
    }
}

impl Frame {
    pub fn new(needs: FrameNeeds) -> Self {
        Self { needs, ..Self::default() }
    }

    /// `None` if the frame is not worth leaving out of some paths.
    pub fn shrink_wrap(&self) -> Option<ShrinkWrap> {
        let is_plain = !self.is_dynamic && !self.is_realigned() && !self.needs_probe_loop();
        (is_plain && !self.is_empty()).then(|| ShrinkWrap {
            callee_saved: CALLEE_SAVED,
            caller_saved: CALLER_SAVED,
            frame_registers: RegSet::of(&[SP, FP, LR]),
            barrier: MInst::new(A::Barrier.opcode(), 0, A::Barrier.row().props, &[]),
            has_fixed_registers: |inst| A::of(inst) == Some(A::Caspal),
        })
    }

    pub fn pushed(&self) -> u32 {
        8 * self.saved.len().next_multiple_of(2) as u32
    }

    pub fn is_empty(&self) -> bool {
        self.saved.is_empty() && self.adjustment == 0
    }

    /// The saved registers in ones and pairs, each with its offset.
    pub fn saves(&self) -> SmallVec<[(&[Reg], i64); 12]> {
        let groups = self.saved.chunk_by(|&a, &b| is_vector(a) == is_vector(b)).flat_map(|class| class.chunks(2));
        groups.scan(0, |next, regs| Some((regs, std::mem::replace(next, *next + 8 * regs.len() as i64)))).collect()
    }

    /// How far below the saved registers the stack pointer may end up.
    pub fn depth(&self) -> u64 {
        u64::from(self.adjustment) + if self.is_realigned() { self.align.bytes() } else { 0 }
    }

    pub fn needs_probe_loop(&self) -> bool {
        self.probes && self.depth() > PAGE.into()
    }

    pub fn slot_address(&self, slot: Slot) -> (Reg, i64) {
        (if self.is_dynamic { BASE_POINTER } else { SP }, self.offsets[slot.index()].into())
    }

    pub fn incoming_address(&self) -> (Reg, i64) {
        if self.has_frame_pointer { (FP, self.pushed().into()) } else { (SP, (self.pushed() + self.adjustment).into()) }
    }

    pub fn lay_out(&mut self, function: &MFunction) -> Result<()> {
        self.needs.outgoing = STACK_ALIGN.round_up(self.outgoing.into()) as u32;
        // Small slots go first, where offsets reach them. Arrays then lie just below the guard.
        let mut order: SmallVec<[Slot; 32]> = function.slots.keys().collect();
        order.sort_unstable_by_key(|&slot| (Some(slot) == self.guard, function.slots[slot].size, slot));
        self.offsets = vec![0; order.len()];
        let mut end = u64::from(self.outgoing);
        for &slot in &order {
            let start = function.slots[slot].align.round_up(end);
            end = start.saturating_add(function.slots[slot].size);
            check_size(end)?;
            self.offsets[slot.index()] = start as u32;
        }
        self.adjustment = STACK_ALIGN.round_up(end) as u32;
        // The unwinder cannot follow the stack pointer through a loop.
        self.needs.has_frame_pointer |= self.needs_probe_loop();

        let mut written = function.written;
        if self.is_dynamic {
            written.insert(BASE_POINTER);
        }
        let record = [(FP, self.has_frame_pointer), (LR, self.has_frame_pointer || self.has_calls)];
        self.saved = record.into_iter().filter_map(|(reg, is_saved)| is_saved.then_some(reg)).collect();
        self.saved.extend(RegSet(CALLEE_SAVED.0 & written.0).iter());
        Ok(())
    }
}

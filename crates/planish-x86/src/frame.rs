//! The stack frame.
//!
//! From high addresses to low: the return address, `rbp` if it is the frame pointer, the other saved registers, the
//! slots, what dynamic `alloca`s take, and the outgoing arguments.

use crate::opcodes::X;
use crate::regs::{BASE_POINTER, CALLEE_SAVED, CALLER_SAVED, RBP, RSP};
use cranelift_entity::{EntityRef, SecondaryMap};
use planish_codegen::frame::{FrameNeeds, PAGE, STACK_ALIGN, ShrinkWrap, check_size};
use planish_codegen::mir::{MBlock, MFunction, MInst, Reg, RegSet, Slot};
use planish_ir::{Align, Result};
use smallvec::SmallVec;

/// The bytes below the stack pointer that signal handlers leave alone.
const RED_ZONE: u64 = 128;

#[derive(Default)]
pub struct Frame {
    needs: FrameNeeds,
    /// In the order pushed, without the frame pointer.
    pub saved: SmallVec<[Reg; 6]>,
    /// How far the prologue moves the stack pointer after its pushes.
    pub adjustment: u32,
    /// The blocks that run before the prologue or without it.
    pub frameless: SecondaryMap<MBlock, bool>,
    offsets: Vec<i32>,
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
        let is_plain = !self.is_dynamic && !self.is_realigned() && self.adjustment < PAGE;
        (is_plain && (!self.saved.is_empty() || (self.adjustment != 0 && !self.has_frame_pointer))).then(|| {
            ShrinkWrap {
                callee_saved: CALLEE_SAVED,
                caller_saved: CALLER_SAVED,
                frame_registers: RegSet::of(&[RSP, RBP]),
                barrier: MInst::new(X::Barrier.opcode(), 0, X::Barrier.row().props, &[]),
                has_fixed_registers: |inst| X::of(inst) == Some(X::Cmpxchg16b),
            }
        })
    }

    /// The bytes that the prologue pushes, with the return address.
    pub fn pushed(&self) -> u32 {
        8 * (1 + u32::from(self.has_frame_pointer) + self.saved.len() as u32)
    }

    pub fn is_empty(&self) -> bool {
        self.pushed() == 8 && self.adjustment == 0
    }

    fn slot_base(&self) -> Reg {
        match (self.is_realigned(), self.is_dynamic) {
            (true, true) => BASE_POINTER,
            (false, _) if self.has_frame_pointer => RBP,
            _ => RSP,
        }
    }

    pub fn slot_address(&self, slot: Slot) -> (Reg, i32) {
        (self.slot_base(), self.offsets[slot.index()])
    }

    pub fn incoming_address(&self) -> (Reg, i32) {
        if self.has_frame_pointer { (RBP, 16) } else { (RSP, (self.pushed() + self.adjustment) as i32) }
    }

    pub fn lay_out(&mut self, function: &MFunction) -> Result<()> {
        let mut written = function.written;
        if self.has_base_pointer() {
            written.insert(BASE_POINTER);
        }
        let is_saved = |&reg: &Reg| written.contains(reg) && !(reg == RBP && self.has_frame_pointer);
        self.saved = CALLEE_SAVED.iter().filter(is_saved).collect();
        self.needs.outgoing = self.align.max(STACK_ALIGN).round_up(self.outgoing.into()) as u32;
        let (pushed, downward) = (u64::from(self.pushed()), self.slot_base() == RBP);

        // Small slots go nearest to the base register, where displacements take one byte.
        let mut order: SmallVec<[Slot; 32]> = function.slots.keys().collect();
        let is_last = |slot: Slot| (Some(slot) == self.guard) != downward;
        // With a guard, the arrays go next to it instead, so that an overflow reaches nothing else first.
        let rank = |size: u64| if downward && self.guard.is_some() { !size } else { size };
        order.sort_unstable_by_key(|&slot| (is_last(slot), rank(function.slots[slot].size), slot));
        self.offsets = vec![0; order.len()];
        let mut end = if downward { pushed } else { self.outgoing.into() };
        let mut needs_alignment = self.has_calls || self.is_dynamic;
        for &slot in &order {
            let data = function.slots[slot];
            let align = data.align.min(self.align.max(STACK_ALIGN));
            needs_alignment |= align >= STACK_ALIGN;
            let start = if downward { align.round_up(end.saturating_add(data.size)) } else { align.round_up(end) };
            end = if downward { start } else { start.saturating_add(data.size) };
            check_size(end)?;
            self.offsets[slot.index()] = if downward { 16 - start as i32 } else { start as i32 };
        }
        let body = if downward { end - pushed + u64::from(self.outgoing) } else { end };
        let total = if needs_alignment { STACK_ALIGN } else { Align::of(8) }.round_up(pushed + body);
        self.adjustment = (total - pushed) as u32;
        let is_leaf = !self.has_calls && !self.is_dynamic && !self.is_realigned();
        if is_leaf && self.may_use_red_zone && u64::from(self.adjustment) <= RED_ZONE {
            if !downward {
                self.offsets.iter_mut().for_each(|offset| *offset -= self.adjustment as i32);
            }
            self.adjustment = 0;
        }
        Ok(())
    }
}

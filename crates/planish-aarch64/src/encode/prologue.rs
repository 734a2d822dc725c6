//! Entering and leaving the frame, with the unwind rules that describe each step.

use super::Encoder;
use crate::isa::immediates::is_addend;
use crate::isa::{A, extension, mode};
use crate::regs::{BASE_POINTER, Cond, FP, SCRATCH, SP, ZR, dwarf_number, is_vector};
use planish_codegen::frame::PAGE;
use planish_codegen::mir::Reg;
use planish_object::code::UnwindRule;

/// A function that probes its stack leaves at most this much untouched before a call.
const MAX_UNPROBED: u64 = 1024;

impl Encoder<'_> {
    fn rule(&mut self, rule: UnwindRule) {
        self.listing.rule(self.bytes.len(), rule);
    }

    fn frame_is_at(&mut self, reg: Reg, offset: i64) {
        self.rule(UnwindRule::Frame(dwarf_number(reg), offset as i32));
    }

    /// Emits the prologue if the block starts with it, and else makes the unwind rules fit the block.
    pub(super) fn enter_block(&mut self) {
        let (frame, preds) = (self.frame, &self.function.blocks[self.listing.block].preds);
        if frame.is_empty() {
            return;
        }
        let needs_frame = !frame.frameless[self.listing.block];
        let arrives_with_frame = preds.first().is_some_and(|&pred| !frame.frameless[pred]);
        if self.in_frame != arrives_with_frame {
            let (base, offset) = if arrives_with_frame { frame.incoming_address() } else { (SP, 0) };
            self.frame_is_at(base, offset);
            self.describe_saves(arrives_with_frame);
        }
        if needs_frame && !arrives_with_frame {
            self.prologue();
        }
        self.in_frame = needs_frame;
    }

    fn describe_saves(&mut self, are_saved: bool) {
        for (&reg, offset) in self.frame.saved.iter().zip((-(self.frame.pushed() as i32)..).step_by(8)) {
            let reg = dwarf_number(reg);
            self.rule(if are_saved { UnwindRule::Saved(reg, offset) } else { UnwindRule::Restored(reg) });
        }
    }

    fn save_or_restore(&mut self, saves: bool, regs: &[Reg], mode: u8, offset: i64) {
        let ops = match (regs.len(), is_vector(regs[0])) {
            (1, false) => [A::Ldr, A::Str],
            (1, true) => [A::LdrFloat, A::StrFloat],
            (_, false) => [A::Ldp, A::Stp],
            (_, true) => [A::LdpFloat, A::StpFloat],
        };
        self.access_at(ops[usize::from(saves)], 8, regs, SP, mode, offset);
    }

    fn prologue(&mut self) {
        let (frame, pushed) = (self.frame, i64::from(self.frame.pushed()));
        for (regs, offset) in frame.saves() {
            if offset == 0 {
                self.save_or_restore(true, regs, mode::PRE_INDEXED, -pushed);
                self.frame_is_at(SP, pushed);
            } else {
                self.save_or_restore(true, regs, mode::OFFSET, offset);
            }
        }
        self.describe_saves(true);
        if frame.has_frame_pointer {
            self.add_constant(FP, SP, 0);
            self.frame_is_at(FP, pushed);
        }
        self.allocate();
        if frame.is_dynamic {
            self.add_constant(BASE_POINTER, SP, 0);
        }
    }

    fn allocate(&mut self) {
        let (frame, adjustment) = (self.frame, i64::from(self.frame.adjustment));
        let bottom = if frame.needs_probe_loop() { SCRATCH } else { SP };
        if frame.is_realigned() {
            self.add_constant(SCRATCH, SP, -adjustment);
            self.put_with(A::AndImm, 8, &[bottom, SCRATCH], 0, -(frame.align.bytes() as i64));
        } else if frame.has_frame_pointer {
            self.add_constant(bottom, SP, -adjustment);
        } else {
            self.move_stack_pointer(-adjustment, i64::from(frame.pushed()) + adjustment);
        }
        if frame.needs_probe_loop() {
            self.probe_down_to(bottom);
        } else if frame.probes && frame.depth() > MAX_UNPROBED {
            self.touch_stack();
        }
    }

    /// In one step, so that one rule can say that the frame's address is now `depth` above the stack pointer.
    fn move_stack_pointer(&mut self, amount: i64, depth: i64) {
        if amount == 0 {
            return;
        } else if is_addend(amount) {
            self.add_constant(SP, SP, amount);
        } else {
            self.constant(SCRATCH, amount);
            self.put_with(A::AddExtended, 8, &[SP, SP, SCRATCH], extension(8, false), 0);
        }
        self.frame_is_at(SP, depth);
    }

    fn touch_stack(&mut self) {
        self.put(A::Ldr, 8, &[ZR, SP]);
    }

    /// Sets the stack pointer to `bottom`, touching every page above that and then the new top.
    pub(super) fn probe_down_to(&mut self, bottom: Reg) {
        self.touch_stack();
        self.add_constant(SP, SP, -i64::from(PAGE));
        self.put_with(A::CmpExtended, 8, &[SP, bottom], extension(8, false), 0);
        self.skip_if(Cond::HI, -3);
        self.add_constant(SP, bottom, 0);
        self.touch_stack();
    }

    /// Takes the frame down, and then has `leave` emit the return or jump.
    pub(super) fn leave_with(&mut self, leave: impl FnOnce(&mut Self)) {
        let (frame, pushed) = (self.frame, i64::from(self.frame.pushed()));
        if !self.in_frame {
            return leave(self);
        }
        if self.listing.next.is_some() {
            self.rule(UnwindRule::RememberState);
        }
        if !frame.has_frame_pointer {
            self.move_stack_pointer(frame.adjustment.into(), pushed);
        } else if frame.is_dynamic || frame.depth() != 0 {
            self.add_constant(SP, FP, 0);
        }
        for (regs, offset) in frame.saves().into_iter().rev() {
            if offset == 0 {
                self.save_or_restore(false, regs, mode::POST_INDEXED, pushed);
                self.frame_is_at(SP, 0);
            } else {
                self.save_or_restore(false, regs, mode::OFFSET, offset);
            }
        }
        self.describe_saves(false);
        leave(self);
        if self.listing.next.is_some() {
            self.rule(UnwindRule::RestoreState);
        }
    }
}

//! Entering and leaving the frame, with the unwind rules that describe each step.

use super::Encoder;
use super::assembler::{Fields, Rm};
use crate::opcodes::X;
use crate::regs::{BASE_POINTER, Cond, R11, RBP, RSP, dwarf_number};
use planish_codegen::frame::PAGE;
use planish_codegen::mir::Reg;
use planish_object::code::UnwindRule;

/// Larger frames are probed by a loop.
const MAX_UNROLLED_PROBES: u32 = 4;
const SP: u8 = RSP.encoding();

impl Encoder<'_> {
    fn rule(&mut self, rule: UnwindRule) {
        self.listing.rule(self.asm.bytes.len(), rule);
    }

    fn frame_is_at(&mut self, reg: Reg, offset: u32) {
        self.rule(UnwindRule::Frame(dwarf_number(reg), offset as i32));
    }

    fn change_stack_pointer(&mut self, op: X, amount: i64) {
        self.asm.emit(op, Fields::with_immediate(8, Rm::Reg(SP), amount));
    }

    fn touch_stack(&mut self) {
        self.asm.emit(X::Or, Fields::with_immediate(4, Rm::at(SP, 0), 0));
    }

    /// Emits the prologue if the block starts with it, and else makes the unwind rules fit the block.
    pub(super) fn enter_block(&mut self) {
        let (frame, preds) = (&self.machine.frame, &self.function.blocks[self.listing.block].preds);
        if frame.is_empty() {
            return;
        }
        let needs_frame = !frame.frameless[self.listing.block];
        let arrives_with_frame = preds.first().is_some_and(|&pred| !frame.frameless[pred]);
        if self.in_frame != arrives_with_frame {
            self.describe_frame(arrives_with_frame);
        }
        if needs_frame && !arrives_with_frame {
            self.prologue();
        }
        self.in_frame = needs_frame;
    }

    /// The saved registers, with their distances below the canonical frame address.
    fn saves(&self) -> impl Iterator<Item = (Reg, u32)> + use<> {
        let frame = &self.machine.frame;
        frame.has_frame_pointer.then_some(RBP).into_iter().chain(frame.saved.clone()).zip((16..).step_by(8))
    }

    fn describe_frame(&mut self, present: bool) {
        let frame = &self.machine.frame;
        match (present, frame.has_frame_pointer) {
            (false, _) => self.frame_is_at(RSP, 8),
            (true, true) => self.frame_is_at(RBP, 16),
            (true, false) => self.frame_is_at(RSP, frame.pushed() + frame.adjustment),
        }
        for (reg, depth) in self.saves() {
            let reg = dwarf_number(reg);
            self.rule(if present { UnwindRule::Saved(reg, -(depth as i32)) } else { UnwindRule::Restored(reg) });
        }
    }

    fn prologue(&mut self) {
        let frame = &self.machine.frame;
        for (reg, depth) in self.saves() {
            self.asm.with_register(false, false, 0x50, reg.encoding());
            if !frame.has_frame_pointer {
                self.frame_is_at(RSP, depth);
            } else if reg == RBP {
                self.frame_is_at(RSP, depth);
                self.rule(UnwindRule::Saved(dwarf_number(RBP), -16));
                self.asm.emit(X::Store, Fields::new(8, SP, Rm::Reg(RBP.encoding())));
                self.frame_is_at(RBP, depth);
            }
        }
        for (reg, depth) in self.saves().skip(frame.has_frame_pointer.into()) {
            self.rule(UnwindRule::Saved(dwarf_number(reg), -(depth as i32)));
        }
        self.allocate();
        if frame.has_base_pointer() {
            self.asm.emit(X::Mov, Fields::new(8, BASE_POINTER.encoding(), Rm::Reg(SP)));
        }
    }

    fn allocate(&mut self) {
        let frame = &self.machine.frame;
        let slack = if frame.is_realigned() { frame.align.bytes() as u32 } else { 0 };
        let mut depth = frame.pushed();
        if frame.probes && (frame.adjustment + slack > MAX_UNROLLED_PROBES * PAGE || slack >= PAGE) {
            let bottom = R11.encoding();
            self.asm.emit(X::Lea, Fields::new(8, bottom, Rm::at(SP, -(frame.adjustment as i32))));
            if slack != 0 {
                self.asm.emit(X::And, Fields::with_immediate(8, Rm::Reg(bottom), -i64::from(slack)));
            }
            if !frame.has_frame_pointer {
                self.frame_is_at(R11, depth + frame.adjustment);
            }
            self.probe_down_to(bottom);
            if !frame.has_frame_pointer {
                self.frame_is_at(RSP, depth + frame.adjustment);
            }
            return;
        }
        let mut left = frame.adjustment;
        while left != 0 {
            let step = if frame.probes { left.min(PAGE) } else { left };
            self.change_stack_pointer(X::Sub, step.into());
            (left, depth) = (left - step, depth + step);
            if !frame.has_frame_pointer {
                self.frame_is_at(RSP, depth);
            }
            if frame.probes && step + slack >= PAGE {
                self.touch_stack();
            }
        }
        if slack != 0 {
            self.change_stack_pointer(X::And, -i64::from(slack));
        }
    }

    /// Sets the stack pointer to `bottom`, touching every page above that and then the new top.
    pub(super) fn probe_down_to(&mut self, bottom: u8) {
        self.asm.put(&[0xeb, 0]);
        let body = self.asm.bytes.len();
        self.touch_stack();
        self.asm.bytes[body - 1] = (self.asm.bytes.len() - body) as u8;
        self.change_stack_pointer(X::Sub, PAGE.into());
        self.asm.emit(X::Cmp, Fields::new(8, SP, Rm::Reg(bottom)));
        let back = body.wrapping_sub(self.asm.bytes.len() + 2);
        self.asm.put(&[0x70 + Cond::ABOVE.0, back as u8]);
        self.asm.emit(X::Mov, Fields::new(8, SP, Rm::Reg(bottom)));
        self.touch_stack();
    }

    /// Takes the frame down, and then has `leave` emit the return or jump.
    pub(super) fn leave_with(&mut self, leave: impl FnOnce(&mut Self)) {
        let frame = &self.machine.frame;
        if !self.in_frame {
            return leave(self);
        }
        if self.listing.next.is_some() {
            self.rule(UnwindRule::RememberState);
        }
        let mut depth = frame.pushed();
        if frame.is_dynamic || frame.is_realigned() {
            self.asm.emit(X::Lea, Fields::new(8, SP, Rm::at(RBP.encoding(), 16 - depth as i32)));
        } else if frame.adjustment != 0 {
            self.change_stack_pointer(X::Add, frame.adjustment.into());
            if !frame.has_frame_pointer {
                self.frame_is_at(RSP, depth);
            }
        }
        for &reg in frame.saved.iter().rev().chain(frame.has_frame_pointer.then_some(&RBP)) {
            self.asm.with_register(false, false, 0x58, reg.encoding());
            depth -= 8;
            if !frame.has_frame_pointer || reg == RBP {
                self.frame_is_at(RSP, depth);
            }
        }
        leave(self);
        if self.listing.next.is_some() {
            self.rule(UnwindRule::RestoreState);
        }
    }
}

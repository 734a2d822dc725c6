//! Finds the fields of a machine instruction, and expands those that stand for several.

use super::Encoder;
use super::assembler::{Fields, Rm, relocation};
use crate::abi::STACK_GUARD;
use crate::opcodes::{self as is, Form, X, variant};
use crate::peephole::flags_are_dead;
use crate::regs::{Cond, R13, RSP};
use planish_codegen::mir::{Anchor, MInst, Opcode, Reg, RegClass, Role};
use planish_ir::{Block, Type};
use planish_object::code::RelocationTarget;

impl Encoder<'_> {
    fn memory(&self, inst: &MInst) -> Rm {
        let (mut base, mut index, address) = (None, None, inst.address);
        for operand in &inst.operands {
            match operand.role() {
                Role::Base => base = Some(operand.reg().encoding()),
                Role::Index => index = Some(operand.reg().encoding()),
                _ => {}
            }
        }
        let relative = |target, kind| Rm::Relative { target, kind, offset: address.offset };
        let (reg, start) = match address.anchor {
            Anchor::None => return Rm::Memory { base, index, shift: address.shift, offset: address.offset },
            Anchor::Slot(slot) => self.machine.frame.slot_address(slot),
            Anchor::IncomingArgs if self.in_frame => self.machine.frame.incoming_address(),
            Anchor::IncomingArgs => (RSP, 8),
            Anchor::Global(id) => return relative(RelocationTarget::Global(id), relocation::PC32),
            Anchor::Literal(id) => return relative(RelocationTarget::Literal(id), relocation::PC32),
            Anchor::JumpTable(id) => return relative(RelocationTarget::JumpTable(id), relocation::PC32),
            Anchor::Got(id) => {
                // The linker may turn these into direct references.
                let kind = match X::of(inst) {
                    Some(X::Mov) if inst.size == 8 => relocation::REX_GOTPCRELX,
                    Some(X::Call | X::Invoke | X::TailCall) => relocation::GOTPCRELX,
                    _ => relocation::GOTPCREL,
                };
                return relative(RelocationTarget::Global(id), kind);
            }
        };
        Rm::Memory { base: Some(reg.encoding()), index, shift: address.shift, offset: start + address.offset }
    }

    /// `rest` is what follows in the block.
    pub(super) fn instruction(&mut self, inst: &MInst, rest: &[MInst]) {
        let Some(op) = X::of(inst) else { return self.shared(inst) };
        let row = op.row();
        let Some((_, memory_position)) = row.form.shape(inst.variant) else { return self.special(op, inst, rest) };
        // Lay the explicit operands out as the form has them. In SSE's three-operand forms the tied pair counts twice.
        let pair_is_two = row.has(is::SSE) && matches!(row.form, Form::Rvm | Form::Vm(_));
        let (mut regs, mut count) = ([0; 8], 0);
        for operand in inst.operands.iter().take(regs.len() - 1) {
            match operand.role() {
                Role::Base | Role::Index => {}
                Role::TiedDef if !pair_is_two => {}
                _ => {
                    count += usize::from(inst.has_address && count == memory_position);
                    (regs[count], count) = (operand.reg().encoding(), count + 1);
                }
            }
        }
        let rm = if inst.has_address { self.memory(inst) } else { Rm::Reg(regs[memory_position]) };
        let mut fields =
            Fields { variant: inst.variant, immediate: inst.immediate, ..Fields::new(inst.size, regs[0], rm) };
        match row.form {
            Form::Alu(_) if op == X::Add && inst.immediate.abs() == 1 && !inst.has_address && flags_are_dead(rest) => {
                return self.asm.emit(if inst.immediate == 1 { X::Inc } else { X::Dec }, fields);
            }
            Form::Mr | Form::Alu(_) if memory_position == 0 => fields.reg = regs[1],
            Form::Rvm => fields.extra = regs[1],
            Form::Rmv => {
                fields.extra = regs[2];
                if matches!(op, X::Gather | X::GatherShort) {
                    self.copy(inst.reg(1), inst.reg(2), inst.size);
                    self.copy(inst.reg(0), inst.reg(3), inst.size);
                }
            }
            Form::Mvr => (fields.extra, fields.reg) = (regs[1], regs[2]),
            Form::Vm(_) => fields.extra = regs[0],
            Form::Rvmr => (fields.extra, fields.immediate) = (regs[1], i64::from(regs[3]) << 4),
            Form::Merge if inst.size < 16 => {
                // Otherwise the instruction would wait for whatever last wrote its destination.
                match rm {
                    Rm::Reg(source) if op != X::FromInt && (self.asm.avx || source == regs[0]) => fields.extra = source,
                    _ => {
                        self.on_itself(X::FXor, 16, regs[0]);
                        fields.extra = regs[0];
                    }
                }
            }
            _ => {}
        }
        if row.has(is::EVEX) && inst.variant & variant::MASKED != 0 {
            fields.mask = regs[count - 1];
        }
        self.asm.emit(op, fields);
    }

    fn on_itself(&mut self, op: X, size: u8, reg: u8) {
        self.asm.emit(op, Fields { extra: reg, ..Fields::new(size, reg, Rm::Reg(reg)) });
    }

    fn copy(&mut self, to: Reg, from: Reg, size: u8) {
        let (op, size) = match to.physical_class() {
            _ if to == from => return,
            RegClass::Int => (X::Mov, size.max(4)),
            RegClass::Vector => (X::FMove, size.max(16)),
            RegClass::Mask => (X::KLoad, 8),
        };
        self.asm.emit(op, Fields::new(size, to.encoding(), Rm::Reg(from.encoding())));
    }

    fn shared(&mut self, inst: &MInst) {
        match inst.opcode {
            Opcode::COPY => self.copy(inst.reg(0), inst.reg(1), inst.size),
            Opcode::SPILL | Opcode::RELOAD => {
                let (ops, lane) = match inst.reg(0).physical_class() {
                    RegClass::Int => ([X::Mov, X::Store], 0),
                    RegClass::Vector => ([X::FLoad, X::FStore], if inst.size == 8 { 8 } else { 4 }),
                    RegClass::Mask => ([X::KLoad, X::KStore], 0),
                };
                let fields = Fields::new(inst.size, inst.reg(0).encoding(), self.memory(inst));
                self.asm.emit(ops[usize::from(inst.opcode == Opcode::SPILL)], Fields { variant: lane, ..fields });
            }
            Opcode::SWAP => {
                let (first, second) = (inst.reg(0).encoding(), inst.reg(1).encoding());
                let (op, size) = match inst.reg(0).physical_class() {
                    RegClass::Int => return self.asm.emit(X::Xchg, Fields::new(8, first, Rm::Reg(second))),
                    RegClass::Vector => (X::FXor, inst.size.max(16)),
                    // The mask instructions with three operands set the length bit.
                    RegClass::Mask => (X::KXor, 32),
                };
                for (to, from) in [(first, second), (second, first), (first, second)] {
                    self.asm.emit(op, Fields { extra: to, ..Fields::new(size, to, Rm::Reg(from)) });
                }
            }
            Opcode::JUMP => self.jump(self.listing.successor(0)),
            _ => debug_assert_eq!(inst.opcode, Opcode::UNDEF),
        }
    }

    fn move_immediate(&mut self, reg: u8, value: i64, rest: &[MInst]) {
        if value == 0 && flags_are_dead(rest) {
            self.asm.emit(X::Xor, Fields::new(4, reg, Rm::Reg(reg)));
        } else if let Ok(value) = u32::try_from(value) {
            self.asm.with_register(false, false, 0xb8, reg);
            self.asm.put(&value.to_le_bytes());
        } else if i32::try_from(value).is_ok() {
            self.asm.emit(X::StoreImm, Fields::with_immediate(8, Rm::Reg(reg), value));
        } else {
            self.asm.with_register(true, false, 0xb8, reg);
            self.asm.put(&value.to_le_bytes());
        }
    }

    /// A call or a jump: `direct` is the opcode with a distance, and `digit` extends the one with an operand.
    fn transfer(&mut self, inst: &MInst, direct: u8, digit: u8) {
        if let (Anchor::Global(id), true) = (inst.address.anchor, inst.variant & variant::DIRECT != 0) {
            self.asm.byte(direct);
            return self.asm.relocate(relocation::PLT32, RelocationTarget::Global(id), -4);
        }
        let rm = if inst.has_address { self.memory(inst) } else { Rm::Reg(inst.reg(0).encoding()) };
        self.asm.legacy_opcode([0, 0, 0xff], false, false, &Fields::new(4, digit, rm));
        self.asm.address(digit, rm, 0, 1);
    }

    /// The distance that ends a call to a function of the C library.
    fn refer_to_library(&mut self, name: &str) {
        let callee = self.cx.declare_function(name, self.cx.function_type(Type::VOID, &[], true));
        self.asm.relocate(relocation::PLT32, RelocationTarget::Global(callee), -4);
    }

    fn load_from_thread_block(&mut self, reg: u8, offset: i32) {
        self.asm.byte(0x64);
        self.asm.emit(X::Mov, Fields::new(8, reg, Rm::Memory { base: None, index: None, shift: 0, offset }));
    }

    fn special(&mut self, op: X, inst: &MInst, rest: &[MInst]) {
        let first = inst.operands.first().map_or(0, |operand| operand.reg().encoding());
        let condition = Cond(inst.variant & variant::CONDITION);
        match (op, inst.address.anchor) {
            (X::MovImm, _) => self.move_immediate(first, inst.immediate, rest),
            (X::Branch, _) => self.branch(condition),
            (X::Call, _) => self.transfer(inst, 0xe8, 2),
            (X::Invoke, _) => {
                let start = self.asm.bytes.len();
                self.transfer(inst, 0xe8, 2);
                self.listing.invoke(start..self.asm.bytes.len(), inst.immediate as usize);
                self.jump(self.listing.successor(0));
            }
            (X::Ret, _) => self.leave_with(|this| this.asm.byte(0xc3)),
            (X::TailCall, _) => self.leave_with(|this| this.transfer(inst, 0xe9, 4)),
            (X::JumpIndirect, _) => self.transfer(inst, 0xe9, 4),
            // The immediate says that a trap comes just before.
            (X::Unreachable, _) if inst.immediate != 0 => {}
            (X::Unreachable, _) => self.asm.emit(X::Ud2, Fields::new(0, 0, Rm::Reg(0))),
            (X::Bswap, _) => self.asm.with_register(inst.size == 8, true, 0xc8, first),
            (X::ZeroVector, _) => self.on_itself(X::FXor, 16, first),
            (X::OnesVector, _) => self.on_itself(X::Pcmpeqd, inst.size, first),
            (X::CmovVector, _) => {
                self.asm.put(&[0x70 + condition.inverse().0, 0]);
                let start = self.asm.bytes.len();
                self.copy(inst.reg(0), inst.reg(2), inst.size);
                self.asm.bytes[start - 1] = (self.asm.bytes.len() - start) as u8;
            }
            (X::X87, _) if inst.has_address => {
                let (digit, rm) = (inst.immediate as u8, self.memory(inst));
                self.asm.legacy_opcode([0, 0, (inst.immediate >> 8) as u8], false, false, &Fields::new(4, digit, rm));
                self.asm.address(digit, rm, 0, 1);
            }
            (X::X87, _) => self.asm.put(&(inst.immediate as u16).to_be_bytes()),
            (X::BlockAddress, Anchor::Global(id)) => {
                let target = RelocationTarget::BlockAddress(id, Block::from_u32(inst.immediate as u32));
                self.asm
                    .emit(X::Lea, Fields::new(8, first, Rm::Relative { target, kind: relocation::PC32, offset: 0 }));
            }
            (X::Context, _) => self.copy(inst.reg(0), R13, 8),
            (X::LoadFs, _) => self.load_from_thread_block(first, inst.immediate as i32),
            (X::CheckGuard, _) => {
                self.load_from_thread_block(first, STACK_GUARD);
                self.asm.emit(X::Sub, Fields::new(8, first, self.memory(inst)));
                self.asm.put(&[0x70 + Cond::EQUAL.0, 5, 0xe8]);
                self.refer_to_library("__stack_chk_fail");
            }
            (X::TlsOffset, Anchor::Global(id)) if inst.immediate == 0 => {
                self.asm.put(&[0x48 | first >> 3, 0xc7, 0xc0 | first & 7]);
                self.asm.relocate(relocation::TPOFF32, RelocationTarget::Global(id), 0);
            }
            (X::TlsOffset, Anchor::Global(id)) => {
                let rm = Rm::Relative { target: RelocationTarget::Global(id), kind: relocation::GOTTPOFF, offset: 0 };
                self.asm.emit(X::Mov, Fields::new(8, first, rm));
            }
            (X::TlsCall, Anchor::Global(id)) => {
                // The linker rewrites exactly these sixteen bytes, so the prefixes that pad them matter.
                self.asm.put(&[0x66, 0x48, 0x8d, 0x3d]);
                self.asm.relocate(relocation::TLSGD, RelocationTarget::Global(id), -4);
                self.asm.put(&[0x66, 0x66, 0x48, 0xe8]);
                self.refer_to_library("__tls_get_addr");
            }
            (X::StackTop, _) => {
                self.asm
                    .emit(X::Lea, Fields::new(8, first, Rm::at(RSP.encoding(), self.machine.frame.outgoing as i32)));
            }
            (X::Probe, _) => self.probe_down_to(first),
            (X::Lfence | X::Mfence | X::Sfence, _) => self.asm.put(&[0x0f, 0xae, op.row().code[2]]),
            (X::Barrier, _) => {}
            _ => self.asm.emit(op, Fields::new(inst.size, 0, Rm::Reg(0))),
        }
    }
}

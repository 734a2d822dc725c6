//! Loads, stores, inline copies and `alloca`.

use super::Selector;
use super::emit::Source;
use super::integers::alu_opcode;
use crate::opcodes::X;
use crate::regs::RSP;
use planish_codegen::frame::STACK_ALIGN;
use planish_codegen::mir::{Anchor, Props, Reg};
use planish_codegen::select::{Mem, Select, SelectCalls, bytes, def, mover, moves, read};
use planish_ir::{Access, Align, AttrSlot, BinOp, CastOp, Op, Type, Value};
use planish_target::Feature;

const MAX_WORD_COPY: u64 = 32;

impl Selector<'_> {
    pub(super) fn store_immediate(&mut self, size: u8, mem: Mem, value: i32) {
        self.emit_with(X::StoreImm, size, &[], mem).immediate = value.into();
    }

    /// Address spaces 256 and up are relative to a segment register.
    fn check_address_space(&mut self, pointer: Value) {
        if let Some(space @ 256..) = self.f.ty(pointer).address_space() {
            self.refuse(format!("an access in address space {space}"));
        }
    }

    pub(super) fn load(&mut self, inst: Value, access: Access) -> Reg {
        self.check_address_space(self.f.operand(inst, 0));
        let (mem, start) = (self.address(self.f.operand(inst, 0)), self.code.len());
        let result = self.load_from(self.f.ty(inst), mem);
        if !access.is_unordered() {
            self.keep_from(start);
        } else if matches!(mem.address.anchor, Anchor::Global(id) if self.never_changes(inst, id))
            && self.code.len() == start + 1
        {
            self.last().props = Props::REMATERIALIZABLE;
        }
        result
    }

    pub(super) fn store(&mut self, inst: Value, access: Access) -> Option<Reg> {
        let (f, (mut value, pointer)) = (self.f, self.f.pair(inst));
        self.check_address_space(pointer);
        let size = bytes(f.ty(value));
        if f.op(value) == Op::Cast(CastOp::BitCast) && bytes(f.ty(f.operand(value, 0))) == size && self.is_near(value) {
            value = f.operand(value, 0);
        }
        if access.is_unordered() && (self.update_in_place(value, pointer) || self.store_lane(value, pointer)) {
            return None;
        }
        let bits = match f.op(value) {
            Op::Float(bits) if size <= 4 => Some(bits as i32),
            Op::Float(bits) if size == 8 => i32::try_from(bits as i64).ok(),
            _ => self.immediate(value),
        };
        let mem = self.address(pointer);
        match bits {
            Some(bits) => self.store_immediate(size, mem, bits),
            None => {
                let reg = self.reg(value);
                self.store_to(f.ty(value), mem, reg);
            }
        }
        None
    }

    /// Selects `*pointer = *pointer op x` as one instruction, if `value` is such.
    fn update_in_place(&mut self, value: Value, pointer: Value) -> bool {
        let (f, size) = (self.f, bytes(self.f.ty(value)));
        let op = match (f.op(value), f.operands(value)) {
            (Op::Binary(op), _) => op,
            (Op::Gep(Type::I8), &[_, offset]) if f.ty(offset) == Type::I64 => BinOp::Add,
            _ => return false,
        };
        let Some(opcode) =
            alu_opcode(op).filter(|_| f.has_one_use(value) && self.is_near(value) && !f.ty(value).is_vector())
        else {
            return false;
        };
        let (left, right) = f.pair(value);
        for (old, other) in [(left, right), (right, left)].into_iter().take(if op.is_commutative() { 2 } else { 1 }) {
            let is_same_place = matches!(f.op(old), Op::Load(_)) && self.peel(f.operand(old, 0)) == self.peel(pointer);
            if is_same_place && self.foldable_load(old, size).is_some() {
                let (mem, other) = (self.address(pointer), self.reg_or_immediate(other));
                self.emit_to_memory(opcode, size, mem, other);
                return true;
            }
        }
        false
    }

    pub(super) fn copy_memory(&mut self, to: Mem, from: Mem, size: u64, may_overlap: bool) {
        // A small local was probably just written field by field, and a load across several stores must wait for them.
        let is_fresh = matches!(from.address.anchor, Anchor::Slot(_)) && size <= MAX_WORD_COPY;
        self.copy_in_moves(to, from, size, if is_fresh { 8 } else { self.target.move_bytes() }, may_overlap);
    }

    pub(super) fn fill_memory(&mut self, to: Mem, byte: Value, size: u64) {
        const SPREAD: u64 = 0x0101_0101_0101_0101;
        let known = self.immediate(byte).map(|byte| u64::from(byte as u8) * SPREAD);
        let (mut word, mut vector) = (None, None);
        let mut spread = |this: &mut Self| {
            *word.get_or_insert_with(|| match known {
                Some(known) => this.int(known as i64),
                None => {
                    let byte = this.extend(byte, 8, false);
                    this.times(8, byte, SPREAD as i64)
                }
            })
        };
        for (offset, size) in moves(size, self.target.move_bytes()) {
            let value = match known {
                Some(known) if size <= 4 || (size == 8 && i32::try_from(known as i64).is_ok()) => {
                    self.store_immediate(size, to.plus(offset), known as i32);
                    continue;
                }
                _ if size <= 8 => spread(self),
                Some(known) => *vector.get_or_insert_with(|| self.splat_constant(known, 8, size)),
                None => *vector.get_or_insert_with(|| {
                    let word = spread(self);
                    let low = self.vector_unary(X::MovToVector, 8, word);
                    match self.has(Feature::Avx2) && size == 32 {
                        true => self.vector_unary(X::Broadcastsd, size, low),
                        false => self.vector_unary_imm(X::Pshufd, 16, low, 0x44),
                    }
                }),
            };
            self.store_to(mover(size), to.plus(offset), value);
        }
    }

    pub(super) fn dynamic_alloca(&mut self, inst: Value, element: Type, align: Align) -> Reg {
        self.frame.is_dynamic = true;
        let (unit, slack) = (STACK_ALIGN.bytes() as i64, align.max(STACK_ALIGN).bytes() - STACK_ALIGN.bytes());
        if slack >= 1 << 30 {
            self.refuse(format!("an `alloca` aligned to {} bytes", align.bytes()));
        }
        let count = self.extend(self.f.operand(inst, 0), 8, false);
        let size = self.times(8, count, self.cx.size_of(element) as i64);
        let padded = self.lea(8, Mem::at(size, (slack as i64 + unit - 1) as i32));
        let (rounded, top) = (self.alu(X::And, 8, padded, Source::Imm(-unit as i32)), self.stack_pointer());
        let bottom = self.alu(X::Sub, 8, top, rounded);
        if self.f.own_attrs(self.cx, AttrSlot::Function).string("probe-stack").is_some() {
            self.emit(X::Probe, 8, &[read(bottom)]);
        } else {
            self.set_stack_pointer(bottom);
        }
        let start = self.int_reg();
        self.emit(X::StackTop, 8, &[def(start)]);
        if slack == 0 {
            return start;
        }
        let raised = self.lea(8, Mem::at(start, slack as i32));
        self.alu(X::And, 8, raised, Source::Imm((align.bytes() as i32).wrapping_neg()))
    }

    pub(super) fn stack_pointer(&mut self) -> Reg {
        let result = self.lea(8, Mem::at(RSP, 0));
        self.keep_last();
        result
    }

    pub(super) fn set_stack_pointer(&mut self, value: Reg) {
        self.frame.is_dynamic = true;
        self.emit_with(X::Mov, 8, &[def(RSP)], value);
        self.keep_last();
    }
}

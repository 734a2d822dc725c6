//! Loads, stores, inline copies and `alloca`.

use super::emit::{Mem, Shape, Source, def, read};
use super::integers::alu_opcode;
use super::{Selector, bytes, class};
use crate::frame::STACK_ALIGN;
use crate::opcodes::X;
use crate::regs::RSP;
use planish_codegen::mir::{Anchor, Props, Reg, RegClass};
use planish_ir::{Access, Align, AttrSlot, BinOp, CastOp, GlobalId, Op, Type, Value, Word};
use planish_target::Feature;
use smallvec::SmallVec;

const MAX_WORD_COPY: u64 = 32;

/// The type that moves `size` bytes, a power of two.
fn mover(size: u8) -> Type {
    if size <= 8 { Type::int(u32::from(size) * 8) } else { Type::FLOAT.with_lanes(u32::from(size) / 4) }
}

/// Covers `size` bytes with the fewest moves, each as its offset and size. The last may overlap the one before.
fn moves(size: u64, widest: u64) -> impl Iterator<Item = (i32, u8)> {
    let step = 1 << size.clamp(1, widest).ilog2();
    let rest = (!size.is_multiple_of(step)).then(|| (size % step).next_power_of_two());
    let whole = (0..size / step).map(move |index| (index * step, step));
    whole.chain(rest.map(|rest| (size - rest, rest))).map(|(offset, size)| (offset as i32, size as u8))
}

impl Selector<'_> {
    /// Integers are zero-extended.
    pub(super) fn load_from(&mut self, ty: Type, mem: Mem) -> Reg {
        match (class(ty), bytes(ty)) {
            (RegClass::Int, 1) => self.unary(X::Movzx8, 4, mem),
            (RegClass::Int, 2) => self.unary(X::Movzx16, 4, mem),
            (RegClass::Int, size) => self.unary(X::Mov, size, mem),
            (_, 2) => {
                let bits = self.load_from(Type::I16, mem);
                self.vector_unary(X::MovToVector, 4, bits)
            }
            _ if ty == Type::X86_FP80 => {
                let low = self.load_from(Type::DOUBLE, mem);
                self.vector_imm(X::Pinsrw, 16, low, mem.plus(8), 4)
            }
            (_, size) => self.float_unary(X::FLoad, Shape { size, lane: if size == 8 { 8 } else { 4 } }, mem),
        }
    }

    pub(super) fn store_to(&mut self, ty: Type, mem: Mem, value: Reg) {
        match (class(ty), bytes(ty)) {
            (RegClass::Int, size) => _ = self.emit_to_memory(X::Store, size, mem, value.into()),
            (_, 2) => {
                let bits = self.unary(X::MovFromVector, 4, value);
                self.store_to(Type::I16, mem, bits);
            }
            _ if ty == Type::X86_FP80 => {
                self.store_to(Type::DOUBLE, mem, value);
                let top = self.unary(X::Pextrw, 16, value);
                self.with_immediate(top, 4);
                self.store_to(Type::I16, mem.plus(8), top);
            }
            (_, size) => {
                self.emit_to_memory(X::FStore, size, mem, value.into()).variant = if size == 8 { 8 } else { 4 }
            }
        }
    }

    pub(super) fn store_immediate(&mut self, size: u8, mem: Mem, value: i32) {
        self.emit_with(X::StoreImm, size, &[], mem).immediate = value.into();
    }

    /// Address spaces 256 and up are relative to a segment register.
    fn check_address_space(&mut self, pointer: Value) {
        if let Some(space @ 256..) = self.f.ty(pointer).address_space() {
            self.refuse(format!("an access in address space {space}"));
        }
    }

    fn never_changes(&self, load: Value, global: GlobalId) -> bool {
        self.f.attachment(load, Word::INVARIANT_LOAD).is_some() || self.cx.global(global).constant_value().is_some()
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

    /// If the two may overlap, everything is read before anything is written.
    pub(super) fn copy_memory(&mut self, to: Mem, from: Mem, size: u64, may_overlap: bool) {
        // A small local was probably just written field by field, and a load across several stores must wait for them.
        let is_fresh = matches!(from.address.anchor, Anchor::Slot(_)) && size <= MAX_WORD_COPY;
        let moves: SmallVec<[_; 8]> = moves(size, if is_fresh { 8 } else { self.target.move_bytes() }).collect();
        for group in moves.chunks(if may_overlap { moves.len().max(1) } else { 2 }) {
            let load = |&(offset, size): &(i32, u8)| self.load_from(mover(size), from.plus(offset));
            let loaded: SmallVec<[Reg; 8]> = group.iter().map(load).collect();
            group
                .iter()
                .zip(loaded)
                .for_each(|(&(offset, size), value)| self.store_to(mover(size), to.plus(offset), value));
        }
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
        self.machine.frame.is_dynamic = true;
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
        self.machine.frame.is_dynamic = true;
        self.emit_with(X::Mov, 8, &[def(RSP)], value);
        self.keep_last();
    }
}

//! Appending machine instructions, in the few shapes that most of them have.

use super::Selector;
use crate::opcodes::{self as is, X, variant};
use crate::regs::Cond;
use planish_codegen::mir::{Address, Anchor, MInst, Operand, Props, Reg, RegClass, Role};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mem {
    pub base: Option<Reg>,
    pub index: Option<Reg>,
    pub address: Address,
}

impl Mem {
    pub fn anchored(anchor: Anchor) -> Self {
        Self { address: Address { anchor, ..Address::default() }, ..Self::default() }
    }

    pub fn at(base: Reg, offset: i32) -> Self {
        Self { base: Some(base), ..Self::default() }.plus(offset)
    }

    pub fn indexed(base: Option<Reg>, index: Reg, shift: u8) -> Self {
        Self { base, index: Some(index), address: Address { shift, ..Address::default() } }
    }

    pub fn plus(mut self, offset: i32) -> Self {
        self.address.offset += offset;
        self
    }
}

/// An instruction's last source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Reg(Reg),
    Mem(Mem),
    Imm(i32),
}

impl From<Reg> for Source {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

impl From<Mem> for Source {
    fn from(mem: Mem) -> Self {
        Self::Mem(mem)
    }
}

#[inline]
pub fn def(reg: Reg) -> Operand {
    Operand::new(reg, Role::Def)
}

#[inline]
pub fn read(reg: Reg) -> Operand {
    Operand::new(reg, Role::Use)
}

#[inline]
pub fn tied(reg: Reg) -> Operand {
    Operand::new(reg, Role::TiedDef)
}

/// The width of a float operation: of a scalar or a whole vector, and of one lane.
#[derive(Clone, Copy)]
pub struct Shape {
    pub size: u8,
    pub lane: u8,
}

impl Shape {
    pub fn of(ty: planish_ir::Type) -> Self {
        Self { size: super::bytes(ty), lane: super::bytes(ty.scalar()) }
    }

    /// For the operations that only come in packed form.
    pub fn packed(self) -> Self {
        Self { size: self.size.max(16), ..self }
    }
}

impl Selector<'_> {
    #[inline]
    pub(super) fn emit(&mut self, op: X, size: u8, operands: &[Operand]) -> &mut MInst {
        self.machine.has_wide_vectors |= size >= 32;
        self.code.push(MInst { loc: self.loc.into(), ..MInst::new(op.opcode(), size, op.row().props, operands) });
        self.last()
    }

    #[inline]
    pub(super) fn last(&mut self) -> &mut MInst {
        self.code.last_mut().expect("an instruction was just emitted")
    }

    /// Emits an instruction with `source` after the other explicit operands.
    #[inline]
    pub(super) fn emit_with(&mut self, op: X, size: u8, operands: &[Operand], source: impl Into<Source>) -> &mut MInst {
        let inst = self.emit(op, size, operands);
        match source.into() {
            Source::Reg(reg) => inst.operands.push(read(reg)),
            Source::Imm(value) => {
                (inst.immediate, inst.variant) = (value.into(), variant::IMMEDIATE);
                inst.props = inst.props.without(Props::COMMUTES);
            }
            Source::Mem(mem) => attach_address(inst, op, mem),
        }
        inst
    }

    /// `op [mem], source`
    pub(super) fn emit_to_memory(&mut self, op: X, size: u8, mem: Mem, source: Source) -> &mut MInst {
        let inst = self.emit_with(op, size, &[], source);
        attach_address(inst, op, mem);
        if let is::Form::Alu(_) | is::Form::Shift(_) = op.row().form {
            inst.variant |= variant::TO_MEMORY;
            inst.props = inst.props.and(if op == X::Cmp { Props::NONE } else { Props::STORES });
        }
        inst
    }

    #[inline]
    pub(super) fn copy(&mut self, to: Reg, from: Reg) {
        let size = self.out.virtual_reg(if to.is_virtual() { to } else { from }).bytes;
        self.copy_bytes(to, from, size);
    }

    #[inline]
    pub(super) fn copy_bytes(&mut self, to: Reg, from: Reg, size: u8) {
        self.machine.has_wide_vectors |= size >= 32;
        self.code.push(MInst { loc: self.loc.into(), ..MInst::copy(to, from, size) });
    }

    /// A virtual register with what a physical integer register holds now.
    pub(super) fn capture(&mut self, physical: Reg) -> Reg {
        let reg = self.int_reg();
        self.copy(reg, physical);
        reg
    }

    #[inline]
    pub(super) fn int_reg(&mut self) -> Reg {
        self.out.new_reg(RegClass::Int, 8)
    }

    #[inline]
    pub(super) fn vector_reg(&mut self, size: u8) -> Reg {
        self.out.new_reg(RegClass::Vector, size.max(4))
    }

    /// `result = op source`, into an integer register.
    #[inline]
    pub(super) fn unary(&mut self, op: X, size: u8, source: impl Into<Source>) -> Reg {
        let result = self.int_reg();
        self.emit_with(op, size, &[def(result)], source);
        result
    }

    /// `result = left op right`, in two-address form.
    #[inline]
    pub(super) fn alu(&mut self, op: X, size: u8, left: Reg, right: impl Into<Source>) -> Reg {
        let result = self.int_reg();
        self.emit_with(op, size, &[tied(result), read(left)], right);
        result
    }

    pub(super) fn in_place(&mut self, op: X, size: u8, value: Reg) -> Reg {
        let result = self.int_reg();
        self.emit(op, size, &[tied(result), read(value)]);
        result
    }

    pub(super) fn cmov(&mut self, condition: Cond, size: u8, otherwise: Reg, chosen: impl Into<Source>) -> Reg {
        let result = self.alu(X::Cmov, size, otherwise, chosen);
        self.last().variant = condition.0;
        result
    }

    pub(super) fn lea(&mut self, size: u8, mem: Mem) -> Reg {
        let result = self.unary(X::Lea, size, mem);
        if mem.base.is_none() && mem.index.is_none() {
            self.last().props = Props::REMATERIALIZABLE;
        }
        result
    }

    pub(super) fn int(&mut self, value: i64) -> Reg {
        let result = self.int_reg();
        let inst = self.emit(X::MovImm, 8, &[def(result)]);
        (inst.immediate, inst.props) = (value, Props::REMATERIALIZABLE);
        result
    }

    /// `result = op source`, into a vector register.
    pub(super) fn vector_unary(&mut self, op: X, size: u8, source: impl Into<Source>) -> Reg {
        let result = self.vector_reg(size);
        self.emit_with(op, size, &[def(result)], source);
        result
    }

    /// `result = left op right`, which takes two addresses without AVX.
    pub(super) fn vector(&mut self, op: X, size: u8, left: Reg, right: impl Into<Source>) -> Reg {
        let result = self.vector_reg(size);
        let first = if self.machine.has_avx() { def(result) } else { tied(result) };
        self.emit_with(op, size, &[first, read(left)], right);
        result
    }

    /// Gives the last instruction an immediate, and passes its result on.
    pub(super) fn with_immediate(&mut self, result: Reg, immediate: u8) -> Reg {
        self.last().immediate = immediate.into();
        result
    }

    pub(super) fn vector_imm(&mut self, op: X, size: u8, left: Reg, right: impl Into<Source>, immediate: u8) -> Reg {
        let result = self.vector(op, size, left, right);
        self.with_immediate(result, immediate)
    }

    pub(super) fn vector_unary_imm(&mut self, op: X, size: u8, source: impl Into<Source>, immediate: u8) -> Reg {
        let result = self.vector_unary(op, size, source);
        self.with_immediate(result, immediate)
    }

    pub(super) fn vector_shift(&mut self, op: X, size: u8, value: Reg, amount: u8) -> Reg {
        self.vector(op, size, value, Source::Imm(amount.into()));
        let inst = self.last();
        inst.variant = 0;
        inst.reg(0)
    }

    pub(super) fn float(&mut self, op: X, shape: Shape, left: Reg, right: impl Into<Source>) -> Reg {
        let result = self.vector(op, shape.size, left, right);
        self.last().variant = shape.lane;
        result
    }

    pub(super) fn float_unary(&mut self, op: X, shape: Shape, source: impl Into<Source>) -> Reg {
        let result = self.vector_unary(op, shape.size, source);
        self.last().variant = shape.lane;
        result
    }

    /// Keeps the last instruction even if its result is unused.
    pub(super) fn keep_last(&mut self) {
        self.keep_from(self.code.len() - 1);
    }

    pub(super) fn keep_from(&mut self, start: usize) {
        self.code[start..].iter_mut().for_each(|inst| inst.props = inst.props.and(Props::SIDE_EFFECTS));
    }
}

#[inline]
pub fn attach_address(inst: &mut MInst, op: X, mem: Mem) {
    if let Some(base) = mem.base {
        inst.operands.push(Operand::new(base, Role::Base));
    }
    if let Some(index) = mem.index {
        inst.operands.push(Operand::new(index, Role::Index));
    }
    let access = match op.row() {
        row if row.has(is::STORE) => Props::STORES,
        row if row.has(is::UPDATE) => Props::LOADS.and(Props::STORES),
        row if row.has(is::NO_ACCESS) => Props::NONE,
        _ => Props::LOADS,
    };
    // A fused multiply-add still has two factors in registers.
    let lost = if op.row().has(is::FUSED) { Props::NONE } else { Props::COMMUTES };
    (inst.has_address, inst.address, inst.props) = (true, mem.address, inst.props.without(lost).and(access));
}

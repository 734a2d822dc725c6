//! Appending machine instructions, in the few shapes that most of them have.

use super::Selector;
use crate::opcodes::{self as is, X, variant};
use crate::regs::Cond;
use planish_codegen::mir::{MInst, Operand, Props, Reg};
use planish_codegen::select::{Mem, bytes, def, read, tied};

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

/// The width of a float operation: of a scalar or a whole vector, and of one lane.
#[derive(Clone, Copy)]
pub struct Shape {
    pub size: u8,
    pub lane: u8,
}

impl Shape {
    pub fn of(ty: planish_ir::Type) -> Self {
        Self { size: bytes(ty), lane: bytes(ty.scalar()) }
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
        self.append(MInst::new(op.opcode(), size, op.row().props, operands))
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
}

#[inline]
pub fn attach_address(inst: &mut MInst, op: X, mem: Mem) {
    mem.attach_to(inst);
    let access = match op.row() {
        row if row.has(is::STORE) => Props::STORES,
        row if row.has(is::UPDATE) => Props::LOADS.and(Props::STORES),
        row if row.has(is::NO_ACCESS) => Props::NONE,
        _ => Props::LOADS,
    };
    // A fused multiply-add still has two factors in registers.
    let lost = if op.row().has(is::FUSED) { Props::NONE } else { Props::COMMUTES };
    inst.props = inst.props.without(lost).and(access);
}

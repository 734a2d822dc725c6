//! Appending this target's instructions.

use super::Selector;
use crate::isa::{A, shift};
use crate::legality::VECTOR_BYTES;
use planish_codegen::mir::{MInst, Operand, Reg};
use planish_codegen::select::{bytes, def, read, tied};
use planish_ir::Type;

/// An instruction without its registers.
#[derive(Clone, Copy)]
pub struct Form {
    op: A,
    size: u8,
    variant: u8,
    immediate: i64,
}

impl A {
    pub(super) fn sized(self, size: u8) -> Form {
        Form { op: self, size, variant: 0, immediate: 0 }
    }

    /// On a whole vector.
    pub(super) fn in_lanes(self, lane: u8) -> Form {
        self.sized(VECTOR_BYTES).variant(lane)
    }
}

impl Form {
    pub fn variant(self, variant: u8) -> Self {
        Self { variant, ..self }
    }

    pub fn immediate(self, immediate: impl Into<i64>) -> Self {
        Self { immediate: immediate.into(), ..self }
    }
}

/// The last operand of an arithmetic or logical instruction.
#[derive(Clone, Copy)]
pub enum Second {
    Immediate(i64),
    /// With a kind of `shift`, and the amount.
    Shifted(Reg, u8, u8),
    /// With an `extension`, and a shift to the left.
    Extended(Reg, u8, u8),
}

impl From<Reg> for Second {
    fn from(reg: Reg) -> Self {
        Self::Shifted(reg, shift::LEFT, 0)
    }
}

impl Second {
    /// `op` is the instruction that takes a shifted register. Gives the one for this operand, and its register.
    pub fn form(self, op: A, size: u8) -> (Form, Option<Reg>) {
        match self {
            Self::Shifted(reg, kind, amount) => (op.sized(size).variant(kind).immediate(amount), Some(reg)),
            Self::Extended(reg, extension, amount) => {
                let op = match op {
                    A::Add => A::AddExtended,
                    A::Sub => A::SubExtended,
                    _ => A::CmpExtended,
                };
                (op.sized(size).variant(extension).immediate(amount), Some(reg))
            }
            Self::Immediate(value) => {
                let signed = |plus: A, minus: A| if value < 0 { (minus, -value) } else { (plus, value) };
                let (op, value) = match op {
                    A::Add => signed(A::AddImm, A::SubImm),
                    A::Sub => signed(A::SubImm, A::AddImm),
                    A::Adds => signed(A::AddsImm, A::SubsImm),
                    A::Subs => signed(A::SubsImm, A::AddsImm),
                    A::Cmp => signed(A::CmpImm, A::CmnImm),
                    A::And => (A::AndImm, value),
                    A::Orr => (A::OrrImm, value),
                    A::Eor => (A::EorImm, value),
                    _ => (A::TstImm, value),
                };
                (op.sized(size).immediate(value), None)
            }
        }
    }
}

/// The size of the registers that an integer is computed in.
#[inline]
pub fn word(ty: Type) -> u8 {
    bytes(ty).max(4)
}

#[inline]
pub fn lane(ty: Type) -> u8 {
    bytes(ty.scalar())
}

impl Selector<'_> {
    #[inline]
    pub(super) fn emit(&mut self, form: Form, operands: &[Operand]) -> &mut MInst {
        let inst = MInst::new(form.op.opcode(), form.size, form.op.row().props, operands);
        self.append(MInst { variant: form.variant, immediate: form.immediate, ..inst })
    }

    /// An instruction without a result.
    #[inline]
    pub(super) fn effect(&mut self, form: Form, inputs: &[Reg]) -> &mut MInst {
        let inst = self.emit(form, &[]);
        inst.operands.extend(inputs.iter().map(|&input| read(input)));
        inst
    }

    #[inline]
    pub(super) fn compute(&mut self, result: Reg, form: Form, inputs: &[Reg]) -> Reg {
        let written = if form.op.is_tied() { tied(result) } else { def(result) };
        self.emit(form, &[written]).operands.extend(inputs.iter().map(|&input| read(input)));
        result
    }

    #[inline]
    pub(super) fn int_from(&mut self, form: Form, inputs: &[Reg]) -> Reg {
        let result = self.int_reg();
        self.compute(result, form, inputs)
    }

    /// The result has the instruction's size.
    pub(super) fn float_from(&mut self, form: Form, inputs: &[Reg]) -> Reg {
        let result = self.vector_reg(form.size);
        self.compute(result, form, inputs)
    }

    pub(super) fn vector_from(&mut self, form: Form, inputs: &[Reg]) -> Reg {
        let result = self.vector_reg(VECTOR_BYTES);
        self.compute(result, form, inputs)
    }

    pub(super) fn alu(&mut self, op: A, size: u8, left: Reg, right: impl Into<Second>) -> Reg {
        match right.into().form(op, size) {
            (form, Some(right)) => self.int_from(form, &[left, right]),
            (form, None) => self.int_from(form, &[left]),
        }
    }
}

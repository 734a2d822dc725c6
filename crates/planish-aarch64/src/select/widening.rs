//! Casts that widen lanes, and the sums and products that do the last step of that themselves. Each step doubles the
//! lanes of the lower or the upper half of a register.

use super::Selector;
use super::emit::{Form, lane};
use crate::isa::A;
use crate::legality::VECTOR_BYTES;
use planish_codegen::mir::Reg;
use planish_codegen::select::{Select, repeated};
use planish_ir::{CastOp, IndexList, Op, Value};

/// What a widening cast reads.
#[derive(Clone, Copy)]
struct Source {
    vector: Value,
    first_lane: u8,
    /// The instruction for each step.
    step: A,
    /// The size of the lanes in the end.
    to: u8,
}

impl Source {
    /// Whether the step from lanes of `size` bytes reads an upper half.
    fn is_upper(self, size: u8) -> bool {
        (self.first_lane * size) & (VECTOR_BYTES / 2) != 0
    }

    /// An instruction that does the last step.
    fn last_step(self, op: A) -> Form {
        on_half(op, self.to / 2, self.is_upper(self.to / 2))
    }
}

fn on_half(op: A, lane: u8, is_upper: bool) -> Form {
    op.sized(if is_upper { VECTOR_BYTES } else { VECTOR_BYTES / 2 }).variant(lane)
}

impl Selector<'_> {
    /// Looks through a shuffle that only moves the lanes to the front.
    fn source_of(&self, cast: Value) -> Source {
        let (f, vector, count) = (self.f, self.f.operand(cast, 0), self.f.ty(cast).lanes());
        let step = match f.op(cast) {
            Op::Cast(CastOp::SExt | CastOp::SiToFp) => A::Sshll,
            Op::Cast(CastOp::ZExt | CastOp::UiToFp) => A::Ushll,
            _ => A::Fcvtl,
        };
        let whole = Source { vector, first_lane: 0, step, to: lane(f.ty(cast)) };
        let Op::Shuffle(mask) = f.op(vector) else { return whole };
        let (mask, lanes) = (&self.cx.indices(mask)[..count as usize], f.ty(vector).lanes());
        let is_run = |(&lane, at): (&u32, u32)| lane == IndexList::POISON_LANE || lane == mask[0] + at;
        if mask[0] == IndexList::POISON_LANE || mask[0] % count != 0 || !mask.iter().zip(0..).all(is_run) {
            return whole;
        }
        Source { vector: f.operand(vector, (mask[0] / lanes) as usize), first_lane: (mask[0] % lanes) as u8, ..whole }
    }

    /// The register that the last step reads.
    fn before_last_step(&mut self, source: Source) -> Reg {
        let (from, vector) = (lane(self.f.ty(source.vector)), self.reg(source.vector));
        (from.ilog2()..source.to.ilog2() - 1).fold(vector, |vector, log| {
            self.vector_from(on_half(source.step, 1 << log, source.is_upper(1 << log)), &[vector])
        })
    }

    pub(super) fn widen(&mut self, cast: Value) -> Reg {
        let source = self.source_of(cast);
        let narrow = self.before_last_step(source);
        self.vector_from(source.last_step(source.step), &[narrow])
    }

    fn as_extension(&self, value: Value) -> Option<Source> {
        let is_cast = matches!(self.f.op(value), Op::Cast(CastOp::ZExt | CastOp::SExt));
        (is_cast && self.is_worth_folding(value)).then(|| self.source_of(value))
    }

    /// The register of `value` in lanes half as wide, if an instruction can read it along with `other`.
    fn narrow_like(&mut self, value: Value, other: Source) -> Option<Reg> {
        let (half, signed) = (other.to / 2, other.step == A::Sshll);
        if let Some(known) = self.f.as_signed(value) {
            let (range, least) = (1i64 << (8 * half), -(i64::from(signed) << (8 * half - 1)));
            return (least..least + range)
                .contains(&known)
                .then(|| self.vector_constant(repeated(known as u64, half, VECTOR_BYTES)));
        }
        let own = self
            .as_extension(value)
            .filter(|own| own.step == other.step && own.is_upper(half) == other.is_upper(half))?;
        Some(self.before_last_step(own))
    }

    /// If `value` is an extension, and the shift to the left is by less than its narrow lanes have.
    pub(super) fn long_shift(&mut self, value: Value, amount: Value) -> Option<Reg> {
        let source = self.as_extension(value)?;
        let amount = self.f.as_unsigned(amount).filter(|&amount| amount < 4 * u64::from(source.to))?;
        let narrow = self.before_last_step(source);
        Some(self.vector_from(source.last_step(source.step).immediate(amount as u8), &[narrow]))
    }

    /// If `right` is an extension.
    pub(super) fn long_sum(&mut self, subtracts: bool, left: Value, right: Value) -> Option<Reg> {
        let source = self.as_extension(right)?;
        let (ops, left) = match self.narrow_like(left, source) {
            Some(narrow) => ([[A::Uaddl, A::Saddl], [A::Usubl, A::Ssubl]], narrow),
            None => ([[A::Uaddw, A::Saddw], [A::Usubw, A::Ssubw]], self.reg(left)),
        };
        let (op, right) =
            (ops[usize::from(subtracts)][usize::from(source.step == A::Sshll)], self.before_last_step(source));
        Some(self.vector_from(source.last_step(op), &[left, right]))
    }

    /// If both factors fit lanes half as wide.
    pub(super) fn long_product(&mut self, left: Value, right: Value, addend: Option<Value>) -> Option<Reg> {
        let source = self.as_extension(left)?;
        let (right, left, signed) =
            (self.narrow_like(right, source)?, self.before_last_step(source), source.step == A::Sshll);
        Some(match addend.map(|addend| self.reg(addend)) {
            Some(addend) => {
                self.vector_from(source.last_step(if signed { A::Smlal } else { A::Umlal }), &[addend, left, right])
            }
            None => self.vector_from(source.last_step(if signed { A::VSmull } else { A::VUmull }), &[left, right]),
        })
    }
}

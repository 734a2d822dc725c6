//! Single lanes, splats, and the bits of masks.

use super::Selector;
use super::emit::lane;
use crate::isa::A;
use crate::legality::VECTOR_BYTES;
use planish_codegen::mir::{Reg, RegClass};
use planish_codegen::select::{Select, SelectCalls, bytes, class};
use planish_ir::{Op, Value};

impl Selector<'_> {
    fn lane_index(&self, inst: Value) -> u8 {
        let index = self.f.operands(inst)[self.f.operands(inst).len() - 1];
        self.f.as_unsigned(index).expect("legalization left only constant indices") as u8
    }

    pub(super) fn integer_lane(&mut self, vector: Value, index: u8) -> Reg {
        let (size, vector) = (lane(self.f.ty(vector)), self.reg(vector));
        self.int_from(if size == 8 { A::UmovX } else { A::UmovW }.in_lanes(size).immediate(index), &[vector])
    }

    /// A vector register that starts with the lane of an `extractelement`.
    pub(super) fn lane_as_scalar(&mut self, extract: Value) -> Reg {
        let (size, index, vector) =
            (bytes(self.f.ty(extract)), self.lane_index(extract), self.reg(self.f.operand(extract, 0)));
        let result = self.vector_reg(size);
        match index {
            0 => self.copy(result, vector),
            _ => _ = self.compute(result, A::DupScalar.in_lanes(size).immediate(index), &[vector]),
        }
        result
    }

    pub(super) fn extract_element(&mut self, inst: Value) -> Reg {
        match class(self.f.ty(inst)) {
            RegClass::Int => self.integer_lane(self.f.operand(inst, 0), self.lane_index(inst)),
            _ => self.lane_as_scalar(inst),
        }
    }

    /// A vector register that holds a scalar, and in which lane, unless it is best taken from an integer register.
    fn in_vector_register(&mut self, scalar: Value) -> Option<(Reg, u8)> {
        if self.f.op(scalar) == Op::ExtractElement && self.is_worth_folding(scalar) {
            return Some((self.reg(self.f.operand(scalar, 0)), self.lane_index(scalar)));
        } else if class(self.f.ty(scalar)) == RegClass::Vector {
            return Some((self.reg(scalar), 0));
        }
        let (mem, size) = (self.memory(scalar)?, bytes(self.f.ty(scalar)));
        let result = self.vector_reg(size);
        Some((self.load_with(A::LdrFloat, size, result, mem), 0))
    }

    pub(super) fn insert_element(&mut self, inst: Value) -> Reg {
        let (f, (vector, scalar), index) = (self.f, self.f.pair(inst), self.lane_index(inst));
        let (size, is_first) = (bytes(f.ty(scalar)), index == 0 && f.is_undef_or_poison(vector));
        match self.in_vector_register(scalar) {
            Some((source, 0)) if is_first => {
                let result = self.vector_reg(VECTOR_BYTES);
                self.copy_bytes(result, source, size.max(4));
                result
            }
            Some((source, from)) => {
                let vector = self.reg(vector);
                self.vector_from(A::InsLane.in_lanes(size).immediate(from << 4 | index), &[vector, source])
            }
            // A move from an integer register clears the rest.
            None if is_first || (index == 0 && size >= 4 && f.is_zero(vector)) => {
                let scalar = self.reg(scalar);
                self.vector_from(A::FmovFromInt.sized(size.max(4)), &[scalar])
            }
            None => {
                let inputs = [self.reg(vector), self.reg_or_zero(scalar)];
                self.vector_from(A::InsInt.in_lanes(size).immediate(index), &inputs)
            }
        }
    }

    /// `is_sole` says that nothing else makes the scalar into a vector, so that its load may be done here.
    pub(super) fn splat(&mut self, scalar: Value, is_sole: bool) -> Reg {
        let size = bytes(self.f.ty(scalar));
        if let Some(load) = is_sole.then(|| self.foldable_load(scalar)).flatten() {
            let mem = self.address(self.f.operand(load, 0));
            let address = mem.base.filter(|_| mem.address.offset == 0).unwrap_or_else(|| self.address_of(mem));
            return self.vector_from(A::Ld1r.in_lanes(size), &[address]);
        }
        let (form, source) = match self.in_vector_register(scalar) {
            Some((source, index)) => (A::DupLane.in_lanes(size).immediate(index), source),
            None => (A::DupInt.in_lanes(size), self.reg(scalar)),
        };
        self.vector_from(form, &[source])
    }

    /// Gives each lane of a mask a bit of its own, and adds them up.
    pub(super) fn mask_bits(&mut self, mask: Value) -> Reg {
        let (mut size, mask) = (lane(self.f.ty(mask)), self.reg(mask));
        let own_bit = |byte: u8| if byte.is_multiple_of(size) { 1 << (byte / size % 8) } else { 0 };
        let own_bits = self.vector_constant((0..VECTOR_BYTES).map(own_bit).collect());
        let mut bits = self.vector_from(A::VAnd.in_lanes(1), &[mask, own_bits]);
        if size == 1 {
            let upper = self.vector_from(A::Ext.in_lanes(1).immediate(8), &[bits, bits]);
            (bits, size) = (self.vector_from(A::Zip1.in_lanes(1), &[bits, upper]), 2);
        }
        let sum = self.vector_from(A::Addv.in_lanes(size.min(4)), &[bits]);
        self.int_from(A::FmovToInt.sized(4), &[sum])
    }
}

//! Constants, addresses of globals and stack slots: values that can be made anywhere.

use super::Selector;
use crate::isa::A;
use crate::isa::immediates::{small_float, steps_for, vector_fill};
use crate::legality::VECTOR_BYTES;
use crate::regs::{LR, ZR, x};
use planish_codegen::mir::{Anchor, Reg, RegClass};
use planish_codegen::select::{Bytes, Mem, Select, SelectCalls, bytes, class, def};
use planish_ir::{Compound, GlobalId, Op, TlsModel, Value};

/// In a loop of more blocks than this, an integer that takes one instruction is not worth a register.
const SMALL_LOOP: usize = 12;

impl Selector<'_> {
    pub(super) fn is_small_in_large_loop(&self, value: Value) -> bool {
        self.loops.innermost(self.block).is_some_and(|id| self.loops.blocks(id).len() > SMALL_LOOP)
            && matches!(self.f.op(value), Op::Int(bits) if !self.f.ty(value).is_vector() && steps_for(bits as i64).len() == 1)
    }

    /// For an operand in which register 31 is not the stack pointer.
    pub(super) fn reg_or_zero(&mut self, value: Value) -> Reg {
        if self.known_int(value) == Some(0) { ZR } else { self.reg(value) }
    }

    pub(super) fn make_constant(&mut self, value: Value) -> Reg {
        let (op, ty) = (self.f.op(value), self.f.ty(value));
        match op {
            Op::Undef | Op::Poison if ty.is_vector() => self.undefined(bytes(ty)),
            _ if !self.f.operands(value).is_empty() && self.f.is_constant(value) => {
                self.instruction(value, op).unwrap_or_else(|| self.int(0))
            }
            _ if class(ty) == RegClass::Vector => {
                let bytes = self.constant_bytes(value);
                self.vector_constant(bytes)
            }
            Op::Int(bits) => self.int(bits as i64),
            Op::Arg(_) => self.int_from(A::Context.sized(8), &[]),
            Op::Global(id, _) => self.global_address(id),
            Op::Alloca(..) => {
                let slot = self.slot(value);
                self.address_of(Mem::anchored(Anchor::Slot(slot)))
            }
            Op::Compound(id) if let &Compound::BlockAddress(function, block) = self.cx.compound(id) => {
                let result = self.int_reg();
                self.anchored(
                    result,
                    A::BlockAddress.sized(8).immediate(block.as_u32()),
                    Mem::anchored(Anchor::Global(function)),
                )
            }
            Op::Zero | Op::Undef | Op::Poison => self.int(0),
            _ => {
                self.refuse(format!("this use of a constant of type {ty:?}"));
                self.int(0)
            }
        }
    }

    fn global_address(&mut self, id: GlobalId) -> Reg {
        let mem = Mem::anchored(Anchor::Global(id));
        match self.cx.global(id).tls {
            None if self.is_addressed_directly(id) => self.address_of(mem),
            None => self.address_of(Mem::anchored(Anchor::Got(id))),
            Some(TlsModel::GeneralDynamic | TlsModel::LocalDynamic) => {
                self.frame.has_calls = true;
                mem.attach_to(self.emit(A::Descriptor.sized(8), &[x(0), x(1), LR].map(def)));
                self.capture(x(0))
            }
            Some(model) => {
                let (op, result) =
                    (if model == TlsModel::LocalExec { A::LocalExec } else { A::InitialExec }, self.int_reg());
                self.anchored(result, op.sized(8), mem)
            }
        }
    }

    /// A float or a vector, of 4, 8 or 16 bytes.
    pub(super) fn vector_constant(&mut self, bytes: Bytes) -> Reg {
        let (size, result) = (bytes.len() as u8, self.vector_reg(bytes.len() as u8));
        let word_at =
            |start: usize| u64::from_le_bytes(std::array::from_fn(|index| bytes[(start + index) % bytes.len()]));
        let word = Some(word_at(0)).filter(|&word| word == word_at(8));
        let form = if let Some(byte) = word.filter(|_| size < VECTOR_BYTES).and_then(|word| small_float(word, size)) {
            A::FmovImm.sized(size).immediate(byte)
        } else if let Some((op, lane, immediate)) = word.and_then(vector_fill) {
            op.in_lanes(lane).immediate(immediate)
        } else if size == 4 {
            A::FloatConstant.sized(4).immediate(word_at(0) as u32)
        } else if size == 8 && steps_for(word_at(0) as i64).len() == 1 {
            A::FloatConstant.sized(8).immediate(word_at(0) as i64)
        } else {
            let literal = self.literal(bytes);
            return self.anchored(result, A::LoadConstant.sized(size), literal);
        };
        self.compute(result, form, &[])
    }
}

//! Constants, addresses of globals and stack slots: values that can be made anywhere.

use super::Selector;
use crate::opcodes::X;
use crate::regs::{CALL_CLOBBERS, RAX};
use planish_codegen::mir::{Anchor, Props, Reg, RegClass};
use planish_codegen::select::{Bytes, Mem, Select, SelectCalls, bytes, class, def, repeated};
use planish_ir::{Compound, GlobalId, Op, TlsModel, Value};
use planish_target::Feature;

/// In a loop of more blocks than this, registers are too scarce to hold small integers.
const SMALL_LOOP: usize = 2;

impl Selector<'_> {
    /// A scalar constant that fits an instruction. Only its type's bits matter.
    #[inline]
    pub(super) fn immediate(&self, value: Value) -> Option<i32> {
        self.known_int(value)?.try_into().ok()
    }

    pub(super) fn is_small_in_large_loop(&self, value: Value) -> bool {
        self.immediate(value).is_some()
            && self.loops.innermost(self.block).is_some_and(|id| self.loops.blocks(id).len() > SMALL_LOOP)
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
            Op::Arg(_) => {
                // The allocator need not know that this reads a register, since nothing changes that one.
                let result = self.int_reg();
                self.emit(X::Context, 8, &[def(result)]).props = Props::REMATERIALIZABLE;
                result
            }
            Op::Global(id, _) => self.global_address(id),
            Op::Alloca(..) => {
                let slot = self.slot(value);
                self.lea(8, Mem::anchored(Anchor::Slot(slot)))
            }
            Op::Compound(id) if let &Compound::BlockAddress(function, block) = self.cx.compound(id) => {
                self.symbol(X::BlockAddress, function, block.as_u32().into())
            }
            Op::Zero | Op::Undef | Op::Poison => self.int(0),
            _ => {
                self.refuse(format!("this use of a constant of type {ty:?}"));
                self.int(0)
            }
        }
    }

    fn symbol(&mut self, op: X, id: GlobalId, immediate: i64) -> Reg {
        let result = self.int_reg();
        let inst = self.emit(op, 8, &[def(result)]);
        (inst.address.anchor, inst.immediate, inst.props) = (Anchor::Global(id), immediate, Props::REMATERIALIZABLE);
        result
    }

    pub(super) fn load_from_thread_block(&mut self, offset: i64) -> Reg {
        let result = self.int_reg();
        let inst = self.emit(X::LoadFs, 8, &[def(result)]);
        (inst.immediate, inst.props) = (offset, Props::LOADS);
        result
    }

    fn global_address(&mut self, id: GlobalId) -> Reg {
        match self.cx.global(id).tls {
            None if self.is_addressed_directly(id) => self.lea(8, Mem::anchored(Anchor::Global(id))),
            None => {
                let result = self.unary(X::Mov, 8, Mem::anchored(Anchor::Got(id)));
                self.last().props = Props::REMATERIALIZABLE;
                result
            }
            Some(TlsModel::GeneralDynamic | TlsModel::LocalDynamic) => {
                self.frame.has_calls = true;
                let inst = self.emit(X::TlsCall, 8, &[def(RAX)]);
                (inst.address.anchor, inst.clobbers) = (Anchor::Global(id), CALL_CLOBBERS);
                self.capture(RAX)
            }
            Some(model) => {
                let offset = self.symbol(X::TlsOffset, id, (model == TlsModel::InitialExec).into());
                let thread = self.load_from_thread_block(0);
                self.lea(8, Mem::indexed(Some(thread), offset, 0))
            }
        }
    }

    /// A vector in memory with `bits` in each lane of `lane` bytes.
    pub(super) fn splat_literal(&mut self, bits: u64, lane: u8, size: u8) -> Mem {
        self.literal(repeated(bits, lane, size))
    }

    /// Whether a float or vector is a constant that should be an instruction's memory operand.
    pub(super) fn is_best_in_memory(&self, value: Value) -> bool {
        matches!(self.f.op(value), Op::Int(1..) | Op::Float(1..) | Op::Compound(_))
            && !self.f.is_all_ones(value)
            && self.hoisting_target().is_none()
    }

    pub(super) fn constant_memory(&mut self, value: Value) -> Mem {
        let bytes = self.constant_bytes(value);
        self.literal(bytes)
    }

    pub(super) fn vector_constant(&mut self, bytes: Bytes) -> Reg {
        let (size, all) = (bytes.len() as u8, |byte: u8| bytes.iter().all(|&other| other == byte));
        let period = [4, 8].into_iter().find(|&period| bytes.chunks(period).all(|chunk| *chunk == bytes[..period]));
        let result = self.vector_reg(size);
        if all(0) || (all(0xff) && (size <= 16 || (size == 32 && self.has(Feature::Avx2)))) {
            // Zeroing 128 bits clears the rest too, and does not make the upper halves dirty.
            self.emit(
                if all(0) { X::ZeroVector } else { X::OnesVector },
                if all(0) { 16 } else { size.max(16) },
                &[def(result)],
            );
        } else if let Some(period) = period.filter(|_| size >= 32) {
            let lane = self.literal(Bytes::from_slice(&bytes[..period]));
            self.emit_with(if period == 4 { X::Broadcastss } else { X::Broadcastsd }, size, &[def(result)], lane);
        } else {
            let whole = self.literal(bytes);
            self.emit_with(X::FLoad, size, &[def(result)], whole).variant = if size == 8 { 8 } else { 4 };
        }
        self.last().props = Props::REMATERIALIZABLE;
        result
    }

    pub(super) fn splat_constant(&mut self, bits: u64, lane: u8, size: u8) -> Reg {
        self.vector_constant(repeated(bits, lane, size))
    }
}

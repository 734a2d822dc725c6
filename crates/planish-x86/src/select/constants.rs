//! Constants, addresses of globals and stack slots: values that can be made anywhere.

use super::emit::{Mem, def, read};
use super::{Selector, bytes, class};
use crate::opcodes::X;
use crate::regs::{CALL_CLOBBERS, RAX};
use planish_codegen::mir::{Anchor, MInst, Opcode, Props, Reg, RegClass, Slot, SlotData};
use planish_ir::{Align, Block, Compound, ConstKind, GlobalId, Op, TlsModel, Type, Value};
use planish_object::code::Literal;
use planish_target::Feature;
use smallvec::SmallVec;

/// In a loop of more blocks than this, registers are too scarce to hold small integers.
const SMALL_LOOP: usize = 2;

pub type Bytes = SmallVec<[u8; 32]>;

/// `size` bytes with the low `lane` bytes of `bits` over and over.
pub fn repeated(bits: u64, lane: u8, size: u8) -> Bytes {
    (0..size).map(|index| (bits >> (index % lane * 8)) as u8).collect()
}

impl Selector<'_> {
    /// A scalar constant that fits an instruction. Only its type's bits matter.
    #[inline]
    pub(super) fn immediate(&self, value: Value) -> Option<i32> {
        let ty = self.f.ty(value);
        match self.f.op(value) {
            _ if class(ty) != RegClass::Int => None,
            Op::Int(bits) if ty == Type::I1 => Some(bits as i32),
            Op::Int(_) => self.f.as_signed(value)?.try_into().ok(),
            Op::Zero | Op::Undef | Op::Poison => Some(0),
            Op::Cast(planish_ir::CastOp::IntToPtr | planish_ir::CastOp::AddrSpaceCast) if self.f.is_constant(value) => {
                self.immediate(self.f.operand(value, 0)).filter(|_| bytes(self.f.ty(self.f.operand(value, 0))) == 8)
            }
            _ => None,
        }
    }

    pub(super) fn new_slot(&mut self, size: u64, align: Align) -> Slot {
        self.machine.frame.align = self.machine.frame.align.max(align);
        self.out.slots.push(SlotData { size, align, is_spill: false })
    }

    pub(super) fn slot(&mut self, alloca: Value) -> Slot {
        if let Some(&slot) = self.slots.get(&alloca) {
            return slot;
        }
        let (Op::Alloca(ty, align), Some(count)) = (self.f.op(alloca), self.f.as_unsigned(self.f.operand(alloca, 0)))
        else {
            unreachable!("only a static alloca has a slot");
        };
        // Whatever is large enough may be copied with vector moves, which should not straddle cache lines.
        let size = self.cx.size_of(ty).saturating_mul(count).max(1);
        let slot = self.new_slot(size, if size >= 16 { align.max(Align::of(16)) } else { align });
        self.slots.insert(alloca, slot);
        slot
    }

    pub(super) fn is_addressed_directly(&self, id: GlobalId) -> bool {
        self.cx.global(id).binds_locally() && self.cx.global(id).tls.is_none()
    }

    /// The block before the current loop, if constants are better made there.
    fn hoisting_target(&self) -> Option<Block> {
        let header = self.loops.header(self.loops.innermost(self.block).filter(|_| self.machine.optimize)?);
        let before = self.tree.idom(header)?;
        (self.frequencies.frequency(before) < self.frequencies.frequency(self.block)).then_some(before)
    }

    /// A register with a value that can be made anywhere.
    pub(super) fn constant(&mut self, value: Value) -> Reg {
        // Calls clobber most registers, and their arguments must be moved into place anyway.
        let is_for_call = self.f.op(self.current).call_info().is_some() && self.f.intrinsic(self.current).is_none();
        let is_trivial = self.f.is_undef_or_poison(value)
            || !self.f.is_constant(value)
            || (self.immediate(value).is_some()
                && self.loops.innermost(self.block).is_some_and(|id| self.loops.blocks(id).len() > SMALL_LOOP));
        let Some(block) = self.hoisting_target().filter(|_| !is_for_call && !is_trivial) else {
            return self.materialize(value);
        };
        if let Some(&reg) = self.hoisted.get(&(block, value)) {
            return reg;
        }
        let reg = self.reg_at_end(block, value);
        self.hoisted.insert((block, value), reg);
        reg
    }

    pub(super) fn materialize(&mut self, value: Value) -> Reg {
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

    pub(super) fn undefined(&mut self, size: u8) -> Reg {
        let result = self.vector_reg(size);
        self.code.push(MInst::new(Opcode::UNDEF, 0, Props::NONE, &[def(result)]));
        result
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
                self.machine.frame.has_calls = true;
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

    /// The bytes of a float or vector constant, at least four. Undefined lanes are zero.
    pub(super) fn constant_bytes(&self, value: Value) -> Bytes {
        let (ty, constant) = (self.f.ty(value), self.f.as_constant(value).expect("the value is a constant"));
        let (size, lane) = (bytes(ty).max(4), bytes(ty.scalar()));
        if let ConstKind::Int(bits) | ConstKind::Float(bits) = constant.kind {
            return repeated(bits, lane, size);
        }
        let lane_bits = |index: u8| {
            let member = if ty.is_vector() { self.cx.const_member(constant, index.into()) } else { Some(constant) };
            member.and_then(|member| self.cx.bits_of_constant(member)).unwrap_or(0)
        };
        (0..size.div_ceil(lane))
            .flat_map(|index| lane_bits(index).to_le_bytes().into_iter().take(lane.into()))
            .take(size.into())
            .collect()
    }

    pub(super) fn literal(&mut self, bytes: Bytes) -> Mem {
        let literals = &mut self.out.literals;
        let index = self.literals.entry(bytes).or_insert_with_key(|bytes| {
            literals.push(Literal { bytes: bytes.to_vec(), align: Align::of(bytes.len() as u64) });
            literals.len() as u32 - 1
        });
        Mem::anchored(Anchor::Literal(*index))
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
        self.literal(self.constant_bytes(value))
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

    /// Keeps a register alive up to here.
    pub(super) fn consume(&mut self, reg: Reg) {
        self.emit(X::Barrier, 0, &[read(reg)]);
    }
}

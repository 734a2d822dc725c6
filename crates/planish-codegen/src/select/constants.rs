//! Constants, literals and stack slots.

use super::{Mem, Selection, bytes, class, def};
use crate::mir::{Anchor, MInst, Opcode, Props, Reg, RegClass, Slot, SlotData};
use planish_ir::{Align, Block, CastOp, ConstKind, EntityRef, GlobalId, Op, Type, Value, Word};
use planish_object::code::Literal;
use smallvec::SmallVec;

pub type Bytes = SmallVec<[u8; 32]>;

/// `size` bytes with the low `lane` bytes of `bits` over and over.
pub fn repeated(bits: u64, lane: u8, size: u8) -> Bytes {
    (0..size).map(|index| (bits >> (index % lane * 8)) as u8).collect()
}

impl Selection<'_> {
    /// A constant integer or pointer, sign-extended unless it is an `i1`.
    #[inline]
    pub fn known_int(&self, value: Value) -> Option<i64> {
        let ty = self.f.ty(value);
        match self.f.op(value) {
            _ if class(ty) != RegClass::Int => None,
            Op::Int(bits) if ty == Type::I1 => Some(bits as i64),
            Op::Int(_) => self.f.as_signed(value),
            Op::Zero | Op::Undef | Op::Poison => Some(0),
            Op::Cast(CastOp::IntToPtr | CastOp::AddrSpaceCast) if self.f.is_constant(value) => {
                self.known_int(self.f.operand(value, 0)).filter(|_| bytes(self.f.ty(self.f.operand(value, 0))) == 8)
            }
            _ => None,
        }
    }

    /// Whether all that is made just before the block's terminator is plain numbers, which leave the flags alone.
    pub fn closes_with_numbers(&self) -> bool {
        self.closing_constants[self.block.index()].iter().all(|&(constant, _)| {
            matches!(self.f.op(constant), Op::Int(_) | Op::Float(_) | Op::Zero | Op::Undef | Op::Poison)
        })
    }

    pub fn new_slot(&mut self, size: u64, align: Align) -> Slot {
        self.frame.align = self.frame.align.max(align);
        self.out.slots.push(SlotData { size, align, is_spill: false })
    }

    pub fn slot(&mut self, alloca: Value) -> Slot {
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

    pub fn is_addressed_directly(&self, id: GlobalId) -> bool {
        self.cx.global(id).binds_locally() && self.cx.global(id).tls.is_none()
    }

    /// The block before the current loop, if constants are better made there.
    pub fn hoisting_target(&self) -> Option<Block> {
        let header = self.loops.header(self.loops.innermost(self.block).filter(|_| self.optimize)?);
        let before = self.tree.idom(header)?;
        (self.frequencies.frequency(before) < self.frequencies.frequency(self.block)).then_some(before)
    }

    pub fn undefined(&mut self, size: u8) -> Reg {
        let result = self.vector_reg(size);
        self.code.push(MInst::new(Opcode::UNDEF, 0, Props::NONE, &[def(result)]));
        result
    }

    /// The bytes of a float or vector constant, at least four. Undefined lanes are zero.
    pub fn constant_bytes(&self, value: Value) -> Bytes {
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

    pub fn literal(&mut self, bytes: Bytes) -> Mem {
        let literals = &mut self.out.literals;
        let index = self.literals.entry(bytes).or_insert_with_key(|bytes| {
            literals.push(Literal { bytes: bytes.to_vec(), align: Align::of(bytes.len() as u64) });
            literals.len() as u32 - 1
        });
        Mem::anchored(Anchor::Literal(*index))
    }

    pub fn never_changes(&self, load: Value, global: GlobalId) -> bool {
        self.f.attachment(load, Word::INVARIANT_LOAD).is_some() || self.cx.global(global).constant_value().is_some()
    }
}

//! Loads, stores and bit casts of split values. No access touches a byte outside its value.

use super::{Parts, Splitter};
use crate::legalize::parts::{for_each_leaf, is_legal_scalar, leaf_parts, register_lane, register_type, scalar_parts};
use planish_ir::{Access, BinOp, CastOp, Error, Op, Place, Result, Type, Value};
use smallvec::smallvec;

const WORD_PAIR: Type = Type::I64.with_lanes(2);

/// Covers `bytes` with pieces of 16, 8, 4, 2 and 1 bytes, each as its offset and size.
fn pieces(bytes: u32) -> impl Iterator<Item = (u32, u32)> {
    let piece = move |offset: u32| (offset < bytes).then(|| (offset, 1 << (bytes - offset).min(16).ilog2()));
    std::iter::successors(piece(0), move |&(offset, size)| piece(offset + size))
}

/// Where in memory a value is, and how it is accessed.
#[derive(Clone, Copy)]
struct Spot {
    base: Value,
    offset: u64,
    access: Access,
}

impl Spot {
    fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

impl Splitter<'_> {
    fn access(&mut self, spot: Spot) -> (Access, Value) {
        let access = Access { align: spot.access.align.at_offset(spot.offset), ..spot.access };
        (access, self.b.offset(spot.base, spot.offset as i64))
    }

    fn load_at(&mut self, ty: Type, spot: Spot) -> Value {
        let (access, address) = self.access(spot);
        self.b.inst(Op::Load(access), ty, &[address])
    }

    fn store_at(&mut self, value: Value, spot: Spot) {
        let (access, address) = self.access(spot);
        self.b.inst(Op::Store(access), Type::VOID, &[value, address]);
    }

    pub(super) fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
        match self.b.f.op(value) {
            Op::Undef | Op::Poison => self.b.f.undef(ty),
            _ if self.b.f.is_zero(value) => self.b.zero(ty),
            _ => self.b.cast(CastOp::BitCast, value, ty),
        }
    }

    /// The same register, seen as integers of `bytes` each.
    fn viewed_as(&mut self, register: Value, bytes: u32) -> Value {
        let total = self.b.cx.bits_of(self.ty(register)) / 8;
        self.reinterpret(register, Type::int(bytes * 8).with_lanes(total / bytes))
    }

    /// Calls `visit` with the type and place of each part of `ty`, and how many of its bits are in the value.
    fn for_each_part(&mut self, ty: Type, spot: Spot, mut visit: impl FnMut(&mut Self, Type, Spot, u32)) -> Result<()> {
        let (cx, mut fault) = (self.b.cx, None);
        for_each_leaf(cx, ty, 0, &mut |leaf, offset| {
            let ((part, count), mut left) = (leaf_parts(leaf, self.widest), cx.bits_of(leaf));
            if leaf.is_vector() && cx.bits_of(leaf.scalar()) % cx.bits_of(part.scalar()) != 0 {
                return fault = Some(Error::unsupported(format!("{leaf:?} inside a loaded or stored value")));
            }
            for index in 0..count as u64 {
                let bits = left.min(cx.bits_of(part));
                visit(self, part, spot.plus(offset + index * cx.store_size(part)), bits);
                left -= bits;
            }
        });
        fault.map_or(Ok(()), Err)
    }

    pub(super) fn load(&mut self, ty: Type, base: Value, access: Access) -> Result<Parts> {
        let mut parts = Parts::new();
        self.for_each_part(ty, Spot { base, offset: 0, access }, |this, part, spot, bits| {
            parts.push(this.load_part(part, spot, bits.div_ceil(8)));
        })?;
        Ok(parts)
    }

    /// The lanes of a loaded vector, loaded again so that each register has only `step` of them. A widening cast can
    /// then read them straight from memory.
    pub(super) fn reload_in_steps(&mut self, load: Value, step: u32) -> Option<Parts> {
        let (ty, Op::Load(access)) = (self.ty(load), self.b.f.op(load)) else { return None };
        let (lane, place) = (register_lane(ty).filter(|_| access.is_simple() && step < ty.lanes())?, self.b.place);
        let (register, bytes) = (register_type(lane, step, self.widest), lane.scalar_bits() / 8);
        let spot = Spot { base: self.b.f.operand(load, 0), offset: 0, access };
        self.b.place = Place::Before(load);
        let piece = |first: u32| {
            self.load_part(register, spot.plus((first * bytes).into()), step.min(ty.lanes() - first) * bytes)
        };
        let pieces = (0..ty.lanes()).step_by(step as usize).map(piece).collect();
        self.b.place = place;
        Some(pieces)
    }

    fn load_part(&mut self, ty: Type, spot: Spot, bytes: u32) -> Value {
        if u64::from(bytes) == self.b.cx.store_size(ty) {
            return self.load_at(ty, spot);
        }
        let mut whole = if ty.is_vector() { self.b.f.undef(ty) } else { self.b.zero(ty) };
        for (offset, size) in pieces(bytes) {
            let piece =
                self.load_at(if size == 16 { WORD_PAIR } else { Type::int(size * 8) }, spot.plus(offset.into()));
            whole = if size == 16 {
                let whole = self.viewed_as(whole, 8);
                let (first, lanes) = (offset / 8, self.ty(whole).lanes());
                let source = |lane: u32| {
                    if lane >= first { (lane < first + 2).then(|| (piece, lane - first)) } else { Some((whole, lane)) }
                };
                self.gather_lanes(self.ty(whole), &(0..lanes).map(source).collect::<Vec<_>>())
            } else if ty.is_vector() {
                let whole = self.viewed_as(whole, size);
                self.b.insert_lane(whole, piece, offset / size)
            } else {
                let piece = self.resized(piece, ty, false);
                let raised = self.shifted(BinOp::Shl, piece, offset * 8);
                self.simplified(BinOp::Or, whole, raised)
            };
        }
        self.reinterpret(whole, ty)
    }

    pub(super) fn store(&mut self, value: Value, base: Value, access: Access) -> Result<Parts> {
        let mut parts = self.parts(value).into_iter();
        if self.fault.is_none() {
            self.for_each_part(self.ty(value), Spot { base, offset: 0, access }, |this, _, spot, bits| {
                let mut part = [parts.next().expect("the value has its parts")];
                if bits % 8 != 0 {
                    this.extend_parts(&mut part, bits, false);
                }
                if access.volatile || !this.b.f.is_undef_or_poison(part[0]) {
                    this.store_part(part[0], spot, bits.div_ceil(8));
                }
            })?;
        }
        Ok(Parts::new())
    }

    fn store_part(&mut self, part: Value, spot: Spot, bytes: u32) {
        if u64::from(bytes) == self.b.cx.store_size(self.ty(part)) {
            return self.store_at(part, spot);
        }
        for (offset, size) in pieces(bytes) {
            let piece = if size == 16 {
                let words = self.viewed_as(part, 8);
                self.gather_lanes(WORD_PAIR, &[Some((words, offset / 8)), Some((words, offset / 8 + 1))])
            } else if self.ty(part).is_vector() {
                let lanes = self.viewed_as(part, size);
                self.b.extract_lane(lanes, offset / size)
            } else {
                let lowered = self.shifted(BinOp::LShr, part, offset * 8);
                self.resized(lowered, Type::int(size * 8), false)
            };
            self.store_at(piece, spot.plus(offset.into()));
        }
    }

    pub(super) fn bitcast(&mut self, value: Value, ty: Type) -> Result<Parts> {
        let (source, bits, mut parts) = (self.ty(value), self.b.cx.bits_of(ty), self.parts(value));
        let (part, count) = leaf_parts(ty, self.widest);
        let is_plain = |ty: Type| !ty.is_vector() || (register_lane(ty).is_some() && ty.scalar() != Type::I1);
        if self.is_mask(value) && ty.is_int() {
            let gathered = self.mask_bits(value);
            return Ok(smallvec![self.resized(gathered, part, false)]);
        } else if !is_plain(source) || !is_plain(ty) {
            return Err(Error::unsupported(format!("a bitcast from {source:?} to {ty:?}")));
        } else if source == ty || (source.is_vector() && ty.is_vector()) {
            return Ok(parts.into_iter().map(|register| self.reinterpret(register, part)).collect());
        }
        // Everything else goes by way of the integer's parts.
        let (word, words) = scalar_parts(Type::int(bits));
        if source.is_vector() || (source.is_float() && bits > 64) {
            let view = |this: &mut Self, register| match source.is_vector() {
                true => this.viewed_as(register, word.scalar_bits() / 8),
                false => this.reinterpret(register, WORD_PAIR),
            };
            let registers: Parts = parts.into_iter().map(|register| view(self, register)).collect();
            parts = (0..words as u32).map(|index| self.read_lane(&registers, index, word)).collect();
        } else if is_legal_scalar(source) {
            parts[0] = self.reinterpret(parts[0], word);
        }
        if ty.is_vector() || (ty.is_float() && bits > 64) {
            let view =
                if ty.is_vector() { word.with_lanes(self.b.cx.bits_of(part) / word.scalar_bits()) } else { WORD_PAIR };
            let mut registers: Parts = smallvec![self.b.f.undef(view); count];
            (0..).zip(parts).for_each(|(index, word)| self.write_lane(&mut registers, index, word));
            parts = registers;
        }
        Ok(parts.into_iter().map(|piece| self.reinterpret(piece, part)).collect())
    }
}

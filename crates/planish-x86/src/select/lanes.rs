//! Moving scalars into and out of vectors.

use super::Selector;
use super::emit::{Shape, Source};
use super::vectors::{UNPACK_LOW, by_lane};
use crate::opcodes::X;
use planish_codegen::mir::Reg;
use planish_codegen::select::{Select, SelectCalls, bytes, def, read, tied};
use planish_ir::{CastOp, Op, Type, Value};
use planish_target::Feature;
use smallvec::{SmallVec, smallvec};

impl Selector<'_> {
    /// A register whose low 128 bits are the given 128 bits of `vector`.
    pub(super) fn chunk(&mut self, vector: Reg, index: u8) -> Reg {
        let half = if index >= 2 { self.extract(X::Extract256, 64, vector) } else { vector };
        if index % 2 == 1 { self.extract(X::Extract128, 32, half) } else { half }
    }

    pub(super) fn extract(&mut self, op: X, size: u8, vector: Reg) -> Reg {
        let result = self.vector_reg(size / 2);
        self.emit(op, size, &[def(result), read(vector)]).immediate = 1;
        result
    }

    /// A register, or memory from which only the low `size` bytes of a vector may be read.
    pub(super) fn low_source(&mut self, vector: Value, size: u8) -> Source {
        let (f, mut inner) = (self.f, vector);
        while f.has_one_use(inner) && f.op(inner) == Op::Cast(CastOp::BitCast) {
            inner = f.operand(inner, 0);
        }
        let is_one_scalar = f.op(inner) == Op::InsertElement
            && f.has_one_use(inner)
            && f.is_undef_or_poison(f.operand(inner, 0))
            && f.is_zero(f.operand(inner, 2));
        match self.memory(if is_one_scalar { f.operand(inner, 1) } else { vector }, size) {
            Some(mem) => mem.into(),
            None => self.reg(vector).into(),
        }
    }

    fn lane_of(&self, index: Value) -> u8 {
        self.f.as_unsigned(index).expect("legalization leaves constant indices") as u8
    }

    pub(super) fn extract_element(&mut self, inst: Value) -> Reg {
        let ((vector, index), ty) = (self.f.pair(inst), self.f.ty(inst));
        let (lane, offset) = (bytes(ty), self.lane_of(index) * bytes(ty));
        if let Some(mem) = self.memory(vector, lane) {
            return self.load_from(ty, mem.plus(offset.into()));
        }
        let vector = self.reg(vector);
        let (mut chunk, mut index) = (self.chunk(vector, offset / 16), offset % 16 / lane);
        if index != 0 && (ty.has_floats() || (lane >= 4 && !self.has(Feature::Sse41))) {
            let op = if ty.has_floats() && self.has(Feature::Avx) { X::Permilps } else { X::Pshufd };
            (chunk, index) = (self.vector_unary_imm(op, 16, chunk, if lane == 8 { 0xee } else { index }), 0);
        }
        let (op, size, position) = match lane {
            _ if ty.has_floats() => return chunk,
            _ if index == 0 => return self.unary(X::MovFromVector, lane.max(4), chunk),
            1 if self.has(Feature::Sse41) => (X::Pextrb, 16, index),
            1 | 2 => (X::Pextrw, 16, index * lane / 2),
            _ => (X::Pextrd, lane, index),
        };
        let result = self.unary(op, size, chunk);
        self.with_immediate(result, position);
        if op == X::Pextrw && offset % 2 == 1 { self.alu(X::Shr, 4, result, Source::Imm(8)) } else { result }
    }

    /// Stores the first lane of a vector straight from its register, if `value` is that.
    pub(super) fn store_lane(&mut self, value: Value, pointer: Value) -> bool {
        let (f, size) = (self.f, bytes(self.f.ty(value)));
        let applies =
            f.op(value) == Op::ExtractElement && size >= 4 && f.is_zero(f.operand(value, 1)) && self.is_near(value);
        if applies {
            let (mem, vector) = (self.address(pointer), self.reg(f.operand(value, 0)));
            self.store_to(if size == 4 { Type::FLOAT } else { Type::DOUBLE }, mem, vector);
        }
        applies
    }

    /// A vector register with a scalar in its first lane.
    pub(super) fn scalar_in_vector(&mut self, scalar: Value) -> Reg {
        let size = bytes(self.f.ty(scalar));
        if self.f.ty(scalar).has_floats() {
            return self.reg(scalar);
        } else if let Some(mem) = (size >= 4).then(|| self.memory(scalar, size)).flatten() {
            return self.load_from(if size == 4 { Type::FLOAT } else { Type::DOUBLE }, mem);
        }
        let scalar = self.reg(scalar);
        self.vector_unary(X::MovToVector, size.max(4), scalar)
    }

    /// Selects a whole chain of insertions at once, so that each half of a wide register is visited once.
    pub(super) fn insert_element(&mut self, inst: Value) -> Reg {
        let (f, ty, mut base) = (self.f, self.f.ty(inst), inst);
        let mut lanes: SmallVec<[Option<Value>; 16]> = smallvec![None; ty.lanes() as usize];
        while base == inst || (f.op(base) == Op::InsertElement && f.has_one_use(base) && f.block(base) == self.block) {
            lanes[usize::from(self.lane_of(f.operand(base, 2)))].get_or_insert(f.operand(base, 1));
            base = f.operand(base, 0);
        }
        let base = (!f.is_undef_or_poison(base) && lanes.contains(&None)).then(|| self.reg(base));
        let (mut result, size) = (base, bytes(ty));
        for (lanes, index) in lanes.chunks(16 / usize::from(bytes(ty.scalar()))).zip(0..) {
            if lanes.iter().all(Option::is_none) {
                continue;
            }
            let old = base.filter(|_| lanes.contains(&None)).map(|base| self.chunk(base, index));
            let new = self.fill_chunk(ty.scalar(), old, lanes);
            result = Some(match result {
                _ if index == 0 && (size == 16 || result.is_none()) => new,
                Some(whole) if index == 0 && size == 32 => self.vector_imm(X::Blendps, size, whole, new, 0x0f),
                _ => self.vector_imm(
                    if size == 32 { X::Insert128 } else { X::InsertQuarter },
                    size,
                    result.unwrap_or(new),
                    new,
                    index,
                ),
            });
        }
        result.expect("the chain inserts a lane")
    }

    fn fill_chunk(&mut self, ty: Type, old: Option<Reg>, lanes: &[Option<Value>]) -> Reg {
        let mut lane = bytes(ty);
        if old.is_none() && lane != 2 && !self.has(Feature::Sse41) {
            let mut pieces: SmallVec<[_; 16]> =
                lanes.iter().map(|value| value.map(|value| self.scalar_in_vector(value))).collect();
            while pieces.len() > 1 {
                let mut merge = |pair: &[Option<Reg>]| match pair[1] {
                    Some(high) => Some(self.vector(by_lane(lane, UNPACK_LOW), 16, pair[0].unwrap_or(high), high)),
                    None => pair[0],
                };
                (pieces, lane) = (pieces.chunks(2).map(&mut merge).collect(), lane * 2);
            }
            return pieces[0].expect("some lane is inserted");
        }
        let mut vector = old;
        for (value, index) in lanes.iter().zip(0..).filter_map(|(value, index)| Some(((*value)?, index))) {
            vector = Some(match vector {
                None if index == 0 => self.scalar_in_vector(value),
                _ => {
                    let vector = vector.unwrap_or_else(|| self.splat_constant(0, 1, 16));
                    self.insert_lane(vector, value, index)
                }
            });
        }
        vector.expect("some lane is inserted")
    }

    fn insert_lane(&mut self, vector: Reg, value: Value, index: u8) -> Reg {
        let (ty, Shape { lane, .. }) = (self.f.ty(value), Shape::of(self.f.ty(value)));
        let has_insert = lane == 2 || self.has(Feature::Sse41);
        if has_insert && ty != Type::DOUBLE {
            let (op, size, position) = match ty {
                Type::FLOAT => (X::Insertps, 16, index << 4),
                _ => (by_lane(lane, [X::Pinsrb, X::Pinsrw, X::Pinsrd, X::Pinsrd]), lane.max(4), index),
            };
            let (source, result) = (self.source(value, lane), self.vector_reg(16));
            let first = if self.machine.has_avx() { def(result) } else { tied(result) };
            self.emit_with(op, size, &[first, read(vector)], source).immediate = position.into();
            return result;
        } else if ty == Type::DOUBLE && index == 1 {
            let source = self.source(value, lane);
            return self.vector(X::Movhps, 16, vector, source);
        }
        let scalar = self.scalar_in_vector(value);
        match (lane, index) {
            (8, 0) => self.vector(X::Movsd, 16, vector, scalar),
            (4, 0) => self.vector(X::Movss, 16, vector, scalar),
            (8, _) => self.vector(X::Movhps, 16, vector, scalar),
            _ => {
                let moved = self.vector_shift(X::Pslldq, 16, scalar, index * lane);
                let mask =
                    self.vector_constant((0..16).map(|byte| if byte / lane == index { 0xff } else { 0 }).collect());
                self.blend_registers(Shape { size: 16, lane }, mask, moved, vector)
            }
        }
    }
}

//! Vector compares, and what their masks control: blends, masked accesses and gathers.
//!
//! A mask is a vector whose lanes are zero or all ones. With AVX-512 it moves to a mask register where it is used,
//! and a compare that feeds that use writes the mask register directly.

use super::Selector;
use super::emit::{Shape, Source, attach_address};
use super::floats::compare_immediate;
use super::vectors::by_lane;
use crate::legality::has_avx512;
use crate::opcodes::{X, variant};
use planish_codegen::mir::{Operand, Reg, RegClass, Role};
use planish_codegen::select::{Mem, Select, SelectCalls, bytes, def, read, splat_source};
use planish_ir::{BinOp, CastOp, IntPred, Intrinsic, Op, Type, Value};
use planish_target::Feature;

impl Selector<'_> {
    fn has_mask_registers(&self) -> bool {
        has_avx512(self.target.features)
    }

    pub(super) fn vector_compare(&mut self, inst: Value) -> Reg {
        let Shape { size, lane } = Shape::of(self.f.ty(inst));
        if size == 64 {
            let mask = self.compare_into_mask_register(inst);
            return self.vector_unary(
                by_lane(lane, [X::KToLanesb, X::KToLanesw, X::KToLanesd, X::KToLanesq]),
                size,
                mask,
            );
        }
        match self.compare_lanes(inst) {
            (mask, false) => mask,
            (opposite, true) => {
                let ones = self.splat_constant(u64::MAX, 8, size);
                self.vector(X::Pxor, size, opposite, ones)
            }
        }
    }

    fn is_sole_compare(&self, mask: Value) -> bool {
        matches!(self.f.op(mask), Op::ICmp(_) | Op::FCmp(_)) && self.f.has_one_use(mask) && self.is_near(mask)
    }

    /// The mask of a compare, and whether it is the opposite of what was asked for.
    fn compare_lanes(&mut self, compare: Value) -> (Reg, bool) {
        use IntPred::*;
        let (left, right) = self.f.pair(compare);
        let (ty, Shape { size, lane }) = (self.f.ty(left), Shape::of(self.f.ty(left)));
        let pred = match self.f.op(compare) {
            Op::FCmp(pred) => return (self.float_mask(pred, left, right), false),
            Op::ICmp(pred) => pred,
            _ => unreachable!("the value is a compare"),
        };
        if pred.is_equality() {
            let (left, right) = self.best_order((left, right), size);
            let (left, right) = (self.reg(left), self.source(right, size));
            return (self.equal_lanes(size, lane, left, right), pred == Ne);
        } else if pred.is_unsigned() && self.target.has_intrinsic(Intrinsic::UMin, ty) {
            let is_minimum = matches!(pred, Ule | Ugt);
            let family = if is_minimum {
                [X::Pminub, X::Pminuw, X::Pminud, X::Pminuq]
            } else {
                [X::Pmaxub, X::Pmaxuw, X::Pmaxud, X::Pmaxuq]
            };
            let (left, right) = (self.reg(left), self.source(right, size));
            let extreme = self.vector(by_lane(lane, family), size, left, right);
            return (self.equal_lanes(size, lane, extreme, left.into()), matches!(pred, Ugt | Ult));
        }
        let (greater, lesser) = if matches!(pred, Ugt | Sgt | Ule | Sle) { (left, right) } else { (right, left) };
        let by_halves = lane == 8 && !self.has(Feature::Sse42);
        let bias = u64::from(pred.is_unsigned()) << (lane * 8 - 1) | u64::from(by_halves) << 31;
        let [greater, lesser] = [greater, lesser].map(|side| match (self.f.as_unsigned(side), bias) {
            (_, 0) => self.reg(side),
            (Some(known), _) => self.splat_constant(known ^ bias, lane, size),
            _ => {
                let side = self.reg(side);
                self.with_splat(X::Pxor, size, side, bias, lane)
            }
        });
        let family = [X::Pcmpgtb, X::Pcmpgtw, X::Pcmpgtd, if by_halves { X::Pcmpgtd } else { X::Pcmpgtq }];
        let mut mask = self.vector(by_lane(lane, family), size, greater, lesser);
        if by_halves {
            // The low halves decide where the high ones are equal.
            let (equal, low) =
                (self.vector(X::Pcmpeqd, size, greater, lesser), self.vector_unary_imm(X::Pshufd, size, mask, 0xa0));
            let by_low = self.vector(X::Pand, size, equal, low);
            let either = self.vector(X::Por, size, mask, by_low);
            mask = self.vector_unary_imm(X::Pshufd, size, either, 0xf5);
        }
        (mask, matches!(pred, Ule | Sle | Uge | Sge))
    }

    fn equal_lanes(&mut self, size: u8, lane: u8, left: Reg, right: Source) -> Reg {
        if lane < 8 || self.has(Feature::Sse41) {
            return self.vector(by_lane(lane, [X::Pcmpeqb, X::Pcmpeqw, X::Pcmpeqd, X::Pcmpeqq]), size, left, right);
        }
        let halves = self.vector(X::Pcmpeqd, size, left, right);
        let swapped = self.vector_unary_imm(X::Pshufd, size, halves, 0xb1);
        self.vector(X::Pand, size, halves, swapped)
    }

    fn compare_into_mask_register(&mut self, compare: Value) -> Reg {
        let (left, right) = self.f.pair(compare);
        let Shape { size, lane } = Shape::of(self.f.ty(left));
        let (op, test) = match self.f.op(compare) {
            Op::FCmp(pred) => (X::KFCmp, compare_immediate(pred)),
            Op::ICmp(pred) => {
                let family = if pred.is_unsigned() {
                    [X::KCmpub, X::KCmpuw, X::KCmpud, X::KCmpuq]
                } else {
                    [X::KCmpb, X::KCmpw, X::KCmpd, X::KCmpq]
                };
                (by_lane(lane, family), [0, 4, 6, 5, 1, 2, 6, 5, 1, 2][pred as usize])
            }
            _ => unreachable!("the value is a compare"),
        };
        let (left, right, mask) = (self.reg(left), self.source(right, size), self.out.new_reg(RegClass::Mask, 8));
        self.emit_with(op, size, &[def(mask), read(left)], right).variant = lane;
        self.with_immediate(mask, test)
    }

    fn mask_register(&mut self, mask: Value) -> Reg {
        if self.is_sole_compare(mask) {
            return self.compare_into_mask_register(mask);
        }
        let lanes = self.reg(mask);
        self.signs_in_mask_register(Shape::of(self.f.ty(mask)), lanes)
    }

    fn signs_in_mask_register(&mut self, Shape { size, lane }: Shape, lanes: Reg) -> Reg {
        let result = self.out.new_reg(RegClass::Mask, 8);
        self.emit_with(
            by_lane(lane, [X::KFromSignsb, X::KFromSignsw, X::KFromSignsd, X::KFromSignsq]),
            size,
            &[def(result)],
            lanes,
        );
        result
    }

    fn under_mask(&mut self, mask: Reg, how: u8) {
        let inst = self.last();
        inst.operands.push(read(mask));
        inst.variant |= variant::MASKED | how;
    }

    pub(super) fn vector_select(&mut self, inst: Value) -> Reg {
        let (f, shape) = (self.f, Shape::of(self.f.ty(inst)));
        if let Some(extreme) = f.ty(inst).has_floats().then(|| self.float_select(inst)).flatten() {
            return extreme;
        }
        let (mut mask, mut if_true, mut if_false) = (f.operand(inst, 0), f.operand(inst, 1), f.operand(inst, 2));
        if let Some(opposite) = self.complement_of(mask) {
            (mask, if_true, if_false) = (opposite, if_false, if_true);
        }
        if shape.size == 64 || (self.has_mask_registers() && self.is_sole_compare(mask)) {
            let (mask, if_true, if_false) = (self.mask_register(mask), self.reg(if_true), self.reg(if_false));
            return self.blend_by_mask_register(shape, mask, if_true, if_false);
        }
        match if self.is_sole_compare(mask) { self.compare_lanes(mask) } else { (self.reg(mask), false) } {
            (mask, false) => self.blend(shape, mask, if_true, if_false),
            (mask, true) => self.blend(shape, mask, if_false, if_true),
        }
    }

    fn blend_by_mask_register(&mut self, shape: Shape, mask: Reg, if_true: Reg, if_false: Reg) -> Reg {
        let op = by_lane(shape.lane, [X::KBlendb, X::KBlendw, X::KBlendd, X::KBlendq]);
        let result = self.vector(op, shape.size, if_false, if_true);
        self.under_mask(mask, 0);
        result
    }

    pub(super) fn blend(&mut self, shape: Shape, mask: Reg, if_true: Value, if_false: Value) -> Reg {
        if self.f.is_zero(if_true) || self.f.is_zero(if_false) {
            let (op, kept) = if self.f.is_zero(if_false) { (X::FAnd, if_true) } else { (X::FAndn, if_false) };
            let kept = self.source(kept, shape.size);
            return self.float(op, shape, mask, kept);
        }
        let (if_true, if_false) = (self.reg(if_true), self.reg(if_false));
        self.blend_registers(shape, mask, if_true, if_false)
    }

    /// With AVX, only the top bit of each lane of `mask` matters, or of each byte if the lanes are narrow.
    pub(super) fn blend_registers(&mut self, shape: Shape, mask: Reg, if_true: Reg, if_false: Reg) -> Reg {
        if shape.size == 64 {
            let signs = self.signs_in_mask_register(shape, mask);
            return self.blend_by_mask_register(shape, signs, if_true, if_false);
        } else if self.has(Feature::Avx) {
            let op = by_lane(shape.lane, [X::Pblendvb, X::Pblendvb, X::Blendvps, X::Blendvpd]);
            let result = self.vector(op, shape.size, if_false, if_true);
            self.last().operands.push(read(mask));
            return result;
        }
        let (chosen, rest) = (self.float(X::FAnd, shape, if_true, mask), self.float(X::FAndn, shape, mask, if_false));
        self.float(X::FOr, shape, chosen, rest)
    }

    /// An integer with one bit for each lane of a mask.
    pub(super) fn mask_bits(&mut self, mask: Value) -> Reg {
        if bytes(self.f.ty(mask)) == 64 {
            let mask = self.mask_register(mask);
            return self.unary(X::KToInt, 8, mask);
        }
        let (Shape { size, lane }, mut lanes) = (Shape::of(self.f.ty(mask)), self.reg(mask));
        if lane == 2 {
            let high = if size == 32 { self.chunk(lanes, 1) } else { self.splat_constant(0, 1, 16) };
            lanes = self.vector(X::Packsswb, 16, lanes, high);
        }
        let bits = self.unary(if lane < 4 { X::Pmovmskb } else { X::FSigns }, if lane == 2 { 16 } else { size }, lanes);
        self.last().variant = lane;
        bits
    }

    pub(super) fn masked_load(&mut self, args: &[Value]) -> Reg {
        let (mem, default, shape) = (self.address(args[0]), args[3], Shape::of(self.f.ty(args[3])));
        let default = (!self.f.is_undef_or_poison(default) && !self.f.is_zero(default)).then(|| self.reg(default));
        if self.has_mask_registers() {
            let mask = self.mask_register(args[2]);
            let loaded =
                self.vector_unary(by_lane(shape.lane, [X::KLoadb, X::KLoadw, X::KLoadd, X::KLoadq]), shape.size, mem);
            self.under_mask(mask, variant::ZEROING);
            return default.map_or(loaded, |default| self.blend_by_mask_register(shape, mask, loaded, default));
        }
        let mask = self.reg(args[2]);
        let loaded = self.float(X::MaskedLoad, shape, mask, mem);
        default.map_or(loaded, |default| self.blend_registers(shape, mask, loaded, default))
    }

    pub(super) fn masked_store(&mut self, args: &[Value]) {
        let (data, mem, Shape { size, lane }) =
            (self.reg(args[0]), self.address(args[1]), Shape::of(self.f.ty(args[0])));
        if self.has_mask_registers() {
            let mask = self.mask_register(args[3]);
            self.emit_to_memory(
                by_lane(lane, [X::KStoreb, X::KStorew, X::KStored, X::KStoreq]),
                size,
                mem,
                data.into(),
            );
            return self.under_mask(mask, 0);
        }
        let mask = self.reg(args[3]);
        self.emit_with(X::MaskedStore, size, &[read(mask), read(data)], mem).variant = lane;
    }

    /// Splits a vector of addresses into a scalar base and scaled offsets, if it is made of them.
    fn gather_operands(&self, addresses: Value) -> (Option<Value>, Value, u8) {
        let (f, addresses) = (self.f, self.peel(addresses));
        let sum = (f.op(addresses) == Op::Binary(BinOp::Add)).then(|| f.pair(addresses));
        let Some((base, offsets)) = sum.and_then(|(base, offsets)| Some((splat_source(f, self.cx, base)?, offsets)))
        else {
            return (None, addresses, 0);
        };
        let scaled = (f.op(offsets) == Op::Binary(BinOp::Shl)).then(|| f.pair(offsets));
        match scaled.and_then(|(index, shift)| Some((index, f.as_unsigned(shift)?))) {
            Some((index, shift @ ..=3)) => (Some(base), index, shift as u8),
            _ => (Some(base), offsets, 0),
        }
    }

    pub(super) fn gather(&mut self, args: &[Value]) -> Reg {
        let (f, shape, (base, index, shift)) = (self.f, Shape::of(self.f.ty(args[3])), self.gather_operands(args[0]));
        let is_short = f.op(index) == Op::Cast(CastOp::SExt) && f.ty(f.operand(index, 0)).scalar() == Type::I32;
        let (op, size, index) = if is_short {
            (X::GatherShort, shape.size, f.operand(index, 0))
        } else {
            (X::Gather, bytes(f.ty(index)), index)
        };
        let mem = Mem::indexed(base.map(|base| self.reg(base)), self.reg(index), shift);
        // Starting from zero keeps the gather from waiting for whatever its register held.
        let default =
            if f.is_undef_or_poison(args[3]) { self.splat_constant(0, 1, shape.size) } else { self.reg(args[3]) };
        let (mask, result, scratch) = (self.reg(args[2]), self.vector_reg(shape.size), self.vector_reg(shape.size));
        let early = |reg| Operand::new(reg, Role::EarlyDef);
        let inst = self.emit(op, size, &[early(result), early(scratch), read(mask), read(default)]);
        attach_address(inst, op, mem);
        inst.variant = shape.lane;
        result
    }
}

//! The instructions that keep their types, and the parts that go in and come out of them.

use super::{Parts, Splitter};
use crate::legalize::parts::{AbiPart, abi_leaf_parts, for_each_leaf, leaf_parts};
use planish_ir::{Attr, AttrSlot, BinOp, Op, Place, Type, Value};

impl Splitter<'_> {
    pub(super) fn join(&mut self, ty: Type, parts: &[Value]) -> Value {
        self.b.inst(Op::InsertValue(self.b.cx.index_list(&[0])), ty, parts)
    }

    pub(super) fn part(&mut self, whole: Value, index: usize, ty: Type) -> Value {
        self.b.inst(Op::ExtractValue(self.b.cx.index_list(&[index as u32])), ty, &[whole])
    }

    pub(super) fn keep_whole(&mut self, inst: Value) {
        let (cx, op) = (self.b.cx, self.b.f.op(inst));
        let is_pad = matches!(op, Op::LandingPad { .. });
        for index in 0..if is_pad { 0 } else { self.b.f.operands(inst).len() } {
            let operand = self.b.f.operand(inst, index);
            let ty = self.ty(operand);
            let mut parts = if self.is_legal(operand) { self.parts(operand) } else { self.passed(operand) };
            if ty.is_int() && !self.is_legal(operand) {
                let has = |attr| match op {
                    Op::Ret => self.b.f.own_attrs(cx, AttrSlot::Result).has(attr),
                    _ => op.call_info().is_some() && self.b.f.call_has(cx, inst, AttrSlot::Param(index - 1), attr),
                };
                if let (signed, true) | (signed @ true, _) = (has(Attr::SignExt), has(Attr::ZeroExt)) {
                    parts = self.extended(operand, signed);
                }
            }
            let whole = if self.is_legal(operand) { parts[0] } else { self.join(ty, &parts) };
            self.b.f.set_operand(inst, index, whole);
        }
        if !self.is_legal(inst) && self.b.f.is_used(inst) {
            let f = &*self.b.f;
            self.b.place = Place::Before(f.next(inst).unwrap_or_else(|| f.insertion_point(f.succs(f.block(inst))[0])));
            let parts = self.received(inst);
            self.record(inst, &parts);
        }
    }

    /// A scalar of type `ty` that starts with the bits of another.
    fn with_low_bits(&mut self, value: Value, ty: Type) -> Value {
        let [from, to] = [self.ty(value), ty].map(|ty| Type::int(self.b.cx.bits_of(ty)));
        let bits = self.reinterpret(value, from);
        let resized = self.resized(bits, to, false);
        self.reinterpret(resized, ty)
    }

    /// The first `lanes` integers of a register, in one of type `ty`.
    fn resize_lanes(&mut self, register: Value, lanes: u32, ty: Type) -> Value {
        (0..lanes).fold(self.b.f.poison(ty), |result, lane| {
            let value = self.b.extract_lane(register, lane);
            let resized = self.resized(value, ty.scalar(), false);
            self.b.insert_lane(result, resized, lane)
        })
    }

    /// The parts of a value as calls pass them.
    fn passed(&mut self, value: Value) -> Parts {
        let (parts, mut passed, mut next) = (self.standard_parts(value), Parts::new(), 0);
        if self.fault.is_some() {
            return parts;
        }
        for_each_leaf(self.b.cx, self.ty(value), 0, &mut |leaf, _| {
            let ((own, count), wanted) = (leaf_parts(leaf, self.widest), abi_leaf_parts(leaf, self.target).0.ty);
            let parts = &parts[next..next + count];
            next += count;
            if own == wanted {
                passed.extend_from_slice(parts);
            } else if !own.is_vector() {
                passed.push(self.with_low_bits(parts[0], wanted));
            } else if wanted.is_vector() && wanted.scalar() != own.scalar() {
                passed.push(self.resize_lanes(parts[0], leaf.lanes(), wanted));
            } else if wanted.is_vector() {
                passed.extend(self.regroup(parts, leaf.lanes(), wanted));
            } else {
                passed.extend((0..leaf.lanes()).map(|lane| self.read_lane(parts, lane, wanted)));
            }
        });
        passed
    }

    /// The parts of an argument, or of the result of an instruction that keeps its type.
    pub(super) fn received(&mut self, whole: Value) -> Parts {
        let (mut parts, mut next) = (Parts::new(), 0);
        for_each_leaf(self.b.cx, self.ty(whole), 0, &mut |leaf, _| {
            let ((own, own_count), (AbiPart { ty: given, .. }, count)) =
                (leaf_parts(leaf, self.widest), abi_leaf_parts(leaf, self.target));
            let mut pieces: Parts = (next..next + count).map(|index| self.part(whole, index, given)).collect();
            next += count;
            if own != given && !own.is_vector() {
                pieces[0] = self.with_low_bits(pieces[0], own);
            } else if given.is_vector() && given.scalar() != own.scalar() {
                pieces[0] = self.resize_lanes(pieces[0], leaf.lanes(), own);
            } else if own != given && given.is_vector() {
                pieces = self.regroup(&pieces, leaf.lanes(), own);
            } else if own != given {
                let mut registers: Parts = (0..own_count).map(|_| self.b.f.poison(own)).collect();
                (0..).zip(pieces).for_each(|(lane, value)| self.write_lane(&mut registers, lane, value));
                pieces = registers;
            }
            if own.is_vector() && leaf.scalar() == Type::I1 {
                // Only the low bit of each lane is passed.
                for piece in &mut pieces {
                    let bit = self.b.binary_imm(BinOp::And, *piece, 1);
                    *piece = self.b.neg(bit);
                }
            }
            parts.extend(pieces);
        });
        parts
    }
}

//! Float arithmetic, on scalars and vectors alike, and scalar conversions.

use super::Selector;
use super::emit::{Shape, Source};
use crate::opcodes::X;
use planish_codegen::mir::{Reg, RegClass};
use planish_codegen::select::Fused;
use planish_codegen::select::{Select, SelectCalls, bytes, class, def, read, tied};
use planish_ir::{BinOp, CastOp, FloatPred, Intrinsic, Op, Type, Value};
use planish_target::Feature;

/// The immediate of `vcvtps2ph` that rounds as the control register says.
pub const CURRENT_ROUNDING: u8 = 4;

fn sign_bit(shape: Shape) -> u64 {
    1 << (shape.lane * 8 - 1)
}

impl Selector<'_> {
    pub(super) fn float_binary(&mut self, inst: Value, op: BinOp) -> Reg {
        let (ty, operands) = (self.f.ty(inst), self.f.pair(inst));
        if ty == Type::X86_FP80 {
            return self.x87_binary(op, operands);
        } else if let Some(fused) = self.as_fused(inst).filter(|_| self.has(Feature::Fma)) {
            return self.fused(fused);
        }
        let shape = Shape::of(ty);
        let (left, right) = if op.is_commutative() { self.best_order(operands, shape.size) } else { operands };
        let opcode = match op {
            BinOp::FAdd => X::FAdd,
            BinOp::FSub => X::FSub,
            BinOp::FMul => X::FMul,
            _ => X::FDiv,
        };
        if op == BinOp::FMul && self.f.op(right) == Op::Float(sign_bit(shape) >> 1) {
            let doubled = self.reg(left);
            return self.float(X::FAdd, shape, doubled, doubled);
        }
        let (left, right) = (self.reg(left), self.source(right, shape.size));
        self.float(opcode, shape, left, right)
    }

    fn fused(&mut self, Fused { factors, addend, negates_product, negates_addend }: Fused) -> Reg {
        let (f, shape) = (self.f, Shape::of(self.f.ty(addend)));
        let (first, second) = self.best_order(factors, shape.size);
        let signs = 2 * usize::from(negates_product) + usize::from(negates_addend);
        let addend_survives = !f.has_one_use(addend) || !self.is_near(addend);
        let factor_dies = [first, second].into_iter().any(|value| f.has_one_use(value) && self.is_near(value));
        let reads_addend =
            self.foldable_load(addend, shape.size).is_some() && self.foldable_load(second, shape.size).is_none();
        let (op, kept, other, last) = if reads_addend || (addend_survives && !f.is_phi(addend) && factor_dies) {
            ([X::Fmadd213, X::Fmsub213, X::Fnmadd213, X::Fnmsub213][signs], first, second, addend)
        } else {
            ([X::Fmadd231, X::Fmsub231, X::Fnmadd231, X::Fnmsub231][signs], addend, first, second)
        };
        let (kept, other, last) = (self.reg(kept), self.reg(other), self.source(last, shape.size));
        let result = self.vector_reg(shape.size);
        self.emit_with(op, shape.size, &[tied(result), read(kept), read(other)], last).variant = shape.lane;
        result
    }

    /// A bitwise operation with the same bits in each lane.
    fn with_mask(&mut self, op: X, value: Value, mask: impl Fn(u64) -> u64) -> Reg {
        let shape = Shape::of(self.f.ty(value)).packed();
        let (value, mask) = (self.reg(value), self.splat_literal(mask(sign_bit(shape)), shape.lane, shape.size));
        self.float(op, shape, value, mask)
    }

    pub(super) fn float_negate(&mut self, value: Value) -> Reg {
        self.with_mask(X::FXor, value, |sign| sign)
    }

    pub(super) fn float_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Reg {
        let (ty, shape) = (self.f.ty(args[0]), Shape::of(self.f.ty(args[0])));
        let rounding = match intrinsic {
            _ if ty == Type::X86_FP80 => return self.x87_unary(intrinsic, args[0]),
            Intrinsic::FAbs => return self.with_mask(X::FAnd, args[0], |sign| !sign),
            Intrinsic::CopySign => {
                let magnitude = self.with_mask(X::FAnd, args[0], |sign| !sign);
                let sign = self.with_mask(X::FAnd, args[1], |sign| sign);
                return self.float(X::FOr, shape.packed(), magnitude, sign);
            }
            Intrinsic::Sqrt => {
                let value = self.reg(args[0]);
                return self.float_unary(X::FSqrt, shape, value);
            }
            Intrinsic::Fma | Intrinsic::FMulAdd => {
                return self.fused(Fused::new(self.f, (args[0], args[1]), args[2], false, false));
            }
            Intrinsic::RoundEven => 8,
            Intrinsic::Floor => 9,
            Intrinsic::Ceil => 10,
            Intrinsic::Trunc => 11,
            Intrinsic::Rint => 4,
            _ => 12,
        };
        let op = [[X::Roundss, X::Roundsd], [X::Roundps, X::Roundpd]][usize::from(ty.is_vector())]
            [usize::from(shape.lane == 8)];
        let value = self.reg(args[0]);
        self.vector_unary_imm(op, shape.size, value, rounding)
    }

    /// All ones in the lanes where the compare holds.
    pub(super) fn float_mask(&mut self, pred: FloatPred, left: Value, right: Value) -> Reg {
        use FloatPred::*;
        let shape = Shape::of(self.f.ty(left));
        if !self.has(Feature::Avx) && matches!(pred, Ogt | Oge | Ult | Ule) {
            return self.float_mask(pred.swapped(), right, left);
        }
        let (left, right) = (self.reg(left), self.reg(right));
        let mut test = |pred| {
            let result = self.float(X::FCmp, shape, left, right);
            self.with_immediate(result, compare_immediate(pred))
        };
        let (op, pair) = match pred {
            One => (X::FAnd, [Une, Ord]),
            Ueq => (X::FOr, [Oeq, Uno]),
            _ => return test(pred),
        };
        let [first, second] = pair.map(test);
        self.float(op, shape.packed(), first, second)
    }

    /// Selects between floats by a compare of floats of the same type, without the flags.
    pub(super) fn float_select(&mut self, inst: Value) -> Option<Reg> {
        let (f, shape) = (self.f, Shape::of(self.f.ty(inst)));
        let (test, mut if_true, mut if_false) = (f.operand(inst, 0), f.operand(inst, 1), f.operand(inst, 2));
        let mask = match f.op(test) {
            Op::FCmp(mut pred) if f.ty(f.operand(test, 0)) == f.ty(inst) && self.is_near(test) => {
                let (mut left, mut right) = f.pair(test);
                if matches!(pred, FloatPred::Uge | FloatPred::Ule) {
                    (pred, if_true, if_false) = (pred.inverse(), if_false, if_true);
                }
                if (left, right) == (if_false, if_true) {
                    (pred, left, right) = (pred.swapped(), right, left);
                }
                if (left, right) == (if_true, if_false) && matches!(pred, FloatPred::Olt | FloatPred::Ogt) {
                    let (left, right) = (self.reg(left), self.source(right, shape.size));
                    return Some(self.float(
                        if pred == FloatPred::Olt { X::FMin } else { X::FMax },
                        shape,
                        left,
                        right,
                    ));
                } else if f.ty(inst).is_vector() {
                    return None;
                }
                self.float_mask(pred, left, right)
            }
            // The sign of a float is a mask already, for an instruction that looks at nothing else.
            Op::ICmp(planish_ir::IntPred::Slt) if self.has(Feature::Avx) && f.is_zero(f.operand(test, 1)) => {
                let bits = f.operand(test, 0);
                let float = (f.op(bits) == Op::Cast(CastOp::BitCast)).then(|| f.operand(bits, 0));
                let mask = self.reg(float.filter(|&float| f.ty(float) == f.ty(inst))?);
                let (if_true, if_false) = (self.reg(if_true), self.reg(if_false));
                return Some(self.blend_registers(shape.packed(), mask, if_true, if_false));
            }
            _ => return None,
        };
        Some(self.blend(shape.packed(), mask, if_true, if_false))
    }

    pub(super) fn float_cast(&mut self, inst: Value, op: CastOp) -> Reg {
        let (value, ty) = (self.f.operand(inst, 0), self.f.ty(inst));
        let (from, size) = (self.f.ty(value), bytes(self.f.ty(value)));
        match (op, from, ty) {
            (_, Type::X86_FP80, _) | (_, _, Type::X86_FP80) => self.x87_convert(value, ty),
            (_, Type::HALF, _) => {
                let half = self.reg(value);
                self.vector_unary(X::Cvtph2ps, 16, half)
            }
            (_, _, Type::HALF) => {
                let single = self.reg(value);
                self.vector_unary_imm(X::Cvtps2ph, 16, single, CURRENT_ROUNDING)
            }
            (CastOp::FpToSi, ..) => {
                let source = self.source(value, size);
                let result = self.unary(X::ToInt, bytes(ty), source);
                self.last().variant = size;
                result
            }
            _ => {
                let (source, result) = (self.source(value, size), self.new_reg(ty));
                let (opcode, lane) = if op == CastOp::SiToFp { (X::FromInt, bytes(ty)) } else { (X::FConvert, size) };
                self.emit_with(opcode, size, &[def(result)], source).variant = lane;
                result
            }
        }
    }

    /// A `bitcast` between an integer and a float, or from a mask to its bits.
    pub(super) fn move_between_classes(&mut self, value: Value, ty: Type) -> Reg {
        let (from, size) = (self.f.ty(value), bytes(ty));
        if from.is_vector() && ty.is_int() {
            return self.mask_bits(value);
        } else if let Some(mem) = self.memory(value, size) {
            return self.load_from(ty, mem);
        }
        let value = self.reg(value);
        if class(ty) == RegClass::Int {
            self.unary(X::MovFromVector, size.max(4), value)
        } else {
            self.vector_unary(X::MovToVector, size.max(4), Source::Reg(value))
        }
    }
}

/// How `cmpps` and its relatives spell a predicate. Those from 8 up need AVX.
pub fn compare_immediate(pred: FloatPred) -> u8 {
    [11, 0, 14, 13, 1, 2, 12, 7, 3, 8, 6, 5, 9, 10, 4, 15][pred as usize]
}

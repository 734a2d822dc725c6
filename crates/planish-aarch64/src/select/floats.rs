//! Float arithmetic, on scalars and vectors alike, and scalar conversions.

use super::Selector;
use super::emit::{lane, word};
use crate::isa::A;
use crate::legality::VECTOR_BYTES;
use planish_codegen::mir::{Reg, RegClass};
use planish_codegen::select::{Fused, Select, SelectCalls, bytes, class, repeated};
use planish_ir::{BinOp, CastOp, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

impl Selector<'_> {
    /// Takes the instruction for scalars and the one for vectors.
    fn float_operation(&mut self, (scalar, vector): (A, A), operands: &[Value]) -> Reg {
        let (ty, inputs) = (self.f.ty(operands[0]), operands.iter().map(|&operand| self.reg(operand)));
        let inputs: SmallVec<[Reg; 2]> = inputs.collect();
        self.float_from(if ty.is_vector() { vector.in_lanes(lane(ty)) } else { scalar.sized(bytes(ty)) }, &inputs)
    }

    pub(super) fn float_binary(&mut self, inst: Value, op: BinOp) -> Reg {
        if let Some(fused) = self.as_fused(inst) {
            return self.fused(fused);
        }
        let ((left, right), two) = (self.f.pair(inst), 1 << (8 * lane(self.f.ty(inst)) - 2));
        match op {
            BinOp::FMul if self.f.op(right) == Op::Float(two) => {
                self.float_operation((A::Fadd, A::VFadd), &[left, left])
            }
            BinOp::FMul => self.float_operation((A::Fmul, A::VFmul), &[left, right]),
            BinOp::FAdd => self.float_operation((A::Fadd, A::VFadd), &[left, right]),
            BinOp::FSub => self.float_operation((A::Fsub, A::VFsub), &[left, right]),
            _ => self.float_operation((A::Fdiv, A::VFdiv), &[left, right]),
        }
    }

    fn fused(&mut self, Fused { factors, addend, negates_product, negates_addend }: Fused) -> Reg {
        let (ty, [first, second, mut addend]) =
            (self.f.ty(addend), [factors.0, factors.1, addend].map(|value| self.reg(value)));
        if !ty.is_vector() {
            let op = [[A::Fmadd, A::Fnmsub], [A::Fmsub, A::Fnmadd]][usize::from(negates_product)]
                [usize::from(negates_addend)];
            return self.float_from(op.sized(bytes(ty)), &[first, second, addend]);
        } else if negates_addend {
            addend = self.vector_from(A::VFneg.in_lanes(lane(ty)), &[addend]);
        }
        self.vector_from(if negates_product { A::Fmls } else { A::Fmla }.in_lanes(lane(ty)), &[addend, first, second])
    }

    pub(super) fn float_negate(&mut self, value: Value) -> Reg {
        match self.sole(value, BinOp::FMul).filter(|_| !self.f.ty(value).is_vector()) {
            Some((left, right)) => self.float_operation((A::Fnmul, A::Fnmul), &[left, right]),
            None => self.float_operation((A::Fneg, A::VFneg), &[value]),
        }
    }

    pub(super) fn float_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Reg {
        let ops = match intrinsic {
            Intrinsic::Fma | Intrinsic::FMulAdd => {
                return self.fused(Fused::new(self.f, (args[0], args[1]), args[2], false, false));
            }
            Intrinsic::CopySign => {
                let (size, lane) = (bytes(self.f.ty(args[0])), lane(self.f.ty(args[0])));
                let signs = self.vector_constant(repeated(1 << (8 * lane - 1), lane, size));
                let inputs = [signs, self.reg(args[1]), self.reg(args[0])];
                return self.float_from(A::Blend.sized(size), &inputs);
            }
            Intrinsic::MinNum => (A::Fminnm, A::VFminnm),
            Intrinsic::MaxNum => (A::Fmaxnm, A::VFmaxnm),
            Intrinsic::FAbs => (A::Fabs, A::VFabs),
            Intrinsic::Sqrt => (A::Fsqrt, A::VFsqrt),
            Intrinsic::Minimum => (A::Fmin, A::VFmin),
            Intrinsic::Maximum => (A::Fmax, A::VFmax),
            Intrinsic::RoundEven => (A::Frintn, A::VFrintn),
            Intrinsic::Round => (A::Frinta, A::VFrinta),
            Intrinsic::Floor => (A::Frintm, A::VFrintm),
            Intrinsic::Ceil => (A::Frintp, A::VFrintp),
            Intrinsic::Trunc => (A::Frintz, A::VFrintz),
            Intrinsic::Rint => (A::Frintx, A::VFrintx),
            _ => (A::Frinti, A::VFrinti),
        };
        self.float_operation(ops, args)
    }

    /// The conversions to integers all saturate.
    pub(super) fn float_to_integer(&mut self, op: A, value: Value, ty: Type) -> Reg {
        let (op, value) = match (op, self.f.intrinsic(value).filter(|_| self.is_worth_folding(value))) {
            (A::Fcvtzs, Some(Intrinsic::Floor)) => (A::Fcvtms, self.f.operand(value, 1)),
            (A::Fcvtzs, Some(Intrinsic::Ceil)) => (A::Fcvtps, self.f.operand(value, 1)),
            (A::Fcvtzs, Some(Intrinsic::Round)) => (A::Fcvtas, self.f.operand(value, 1)),
            _ => (op, value),
        };
        let (from, value) = (bytes(self.f.ty(value)), self.reg(value));
        self.int_from(op.sized(bytes(ty)).variant(from), &[value])
    }

    pub(super) fn float_cast(&mut self, inst: Value, op: CastOp) -> Reg {
        let (value, ty) = (self.f.operand(inst, 0), self.f.ty(inst));
        let (from, to) = (bytes(self.f.ty(value)), bytes(ty));
        let form = match op {
            CastOp::FpToSi => return self.float_to_integer(A::Fcvtzs, value, ty),
            CastOp::FpToUi => return self.float_to_integer(A::Fcvtzu, value, ty),
            CastOp::SiToFp => A::Scvtf.sized(from).variant(to),
            CastOp::UiToFp => A::Ucvtf.sized(from).variant(to),
            _ => A::Fcvt.sized(to).variant(from),
        };
        let (value, result) = (self.reg(value), self.new_reg(ty));
        self.compute(result, form, &[value])
    }

    /// A `bitcast` between an integer and a float, or from a mask to its bits.
    pub(super) fn move_between_classes(&mut self, value: Value, ty: Type) -> Reg {
        if bytes(self.f.ty(value)) == VECTOR_BYTES {
            return self.mask_bits(value);
        } else if let Some(mem) = self.memory(value) {
            return self.load_from(ty, mem);
        } else if class(ty) == RegClass::Vector {
            let value = self.reg(value);
            return self.float_from(A::FmovFromInt.sized(word(ty)), &[value]);
        }
        let value = self.reg(value);
        self.int_from(A::FmovToInt.sized(word(ty)), &[value])
    }
}

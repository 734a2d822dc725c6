//! Integer arithmetic, compares and conversions on whole NEON registers.

use super::Selector;
use super::emit::lane;
use crate::isa::A;
use planish_codegen::mir::Reg;
use planish_codegen::select::{Select, splat_source};
use planish_ir::{BinOp, CastOp, FloatPred, IntPred, Intrinsic, Op, Value, low_mask};
use smallvec::SmallVec;

impl<'a> Selector<'a> {
    pub(super) fn lanewise(&mut self, op: A, lane: u8, operands: &[Value]) -> Reg {
        let inputs: SmallVec<[Reg; 3]> = operands.iter().map(|&operand| self.reg(operand)).collect();
        self.vector_from(op.in_lanes(lane), &inputs)
    }

    fn invert_if(&mut self, inverts: bool, vector: Reg) -> Reg {
        if inverts { self.vector_from(A::VMvn.in_lanes(1), &[vector]) } else { vector }
    }

    pub(super) fn vector_operation(&mut self, inst: Value, op: Op) -> Reg {
        match op {
            Op::Binary(op) => self.vector_binary(inst, op),
            Op::Cast(op) => self.vector_cast(inst, op),
            Op::Select => self.blend(inst),
            _ => {
                let (mask, is_inverted) = self.vector_compare(inst);
                self.invert_if(is_inverted, mask)
            }
        }
    }

    /// `value` as another that is shifted right by a constant, if nothing else needs it, and whether it is signed.
    pub(super) fn as_shifted_lanes(&self, value: Value) -> Option<(Value, u8, bool)> {
        let (shifted, signed) = (self.sole(value, BinOp::AShr), self.f.op(value) == Op::Binary(BinOp::AShr));
        let ((source, amount), bits) = (shifted.or(self.sole(value, BinOp::LShr))?, self.f.ty(value).scalar_bits());
        Some((source, self.f.as_unsigned(amount).filter(|amount| (1..bits.into()).contains(amount))? as u8, signed))
    }

    fn vector_binary(&mut self, inst: Value, op: BinOp) -> Reg {
        let (f, lane, (left, right)) = (self.f, lane(self.f.ty(inst)), self.f.pair(inst));
        if let Some(pairs) = self.as_sum_of_pairs(inst) {
            return self.lanewise(A::Uaddlp, lane / 2, &[pairs]);
        } else if let Some((op, operands)) = self.as_distance(inst) {
            return self.lanewise(op, lane, operands);
        }
        let accumulated =
            (self.is_addition(inst) || op == BinOp::Sub).then(|| self.accumulate(op == BinOp::Sub, left, right));
        if let Some(result) = accumulated.flatten() {
            return result;
        }
        let inverting = if op == BinOp::And { A::VBic } else { A::VOrn };
        match op {
            BinOp::Sub if f.is_zero(left) => self.lanewise(A::VNeg, lane, &[right]),
            BinOp::Sub => self.lanewise(A::VSub, lane, &[left, right]),
            BinOp::Add => self.lanewise(A::VAdd, lane, &[left, right]),
            BinOp::Mul => self.vector_product(left, right),
            BinOp::Xor if f.is_all_ones(right) => self.lanewise(A::VMvn, 1, &[left]),
            BinOp::Xor => self.lanewise(A::VEor, 1, &[left, right]),
            _ if op.is_shift() => self.vector_shift(op, left, right),
            _ if let Some(inverted) = self.complement_of(right) => self.lanewise(inverting, 1, &[left, inverted]),
            _ if let Some(inverted) = self.complement_of(left) => self.lanewise(inverting, 1, &[right, inverted]),
            _ => self.lanewise(if op == BinOp::And { A::VAnd } else { A::VOrr }, 1, &[left, right]),
        }
    }

    /// The vector in each of whose lanes `sum` adds the two halves.
    fn as_sum_of_pairs(&self, sum: Value) -> Option<Value> {
        let (f, half) = (self.f, self.f.ty(sum).scalar_bits() / 2);
        let (left, right) = (f.op(sum) == Op::Binary(BinOp::Add) && half >= 8).then(|| f.pair(sum))?;
        [(left, right), (right, left)].into_iter().find_map(|(low, high)| {
            let ((whole, mask), shifted) = (self.sole(low, BinOp::And)?, self.as_shifted_lanes(high)?);
            (shifted == (whole, half as u8, false) && f.as_unsigned(mask) == Some(low_mask(half))).then_some(whole)
        })
    }

    /// The instruction for a maximum less the minimum of the same operands.
    fn as_distance(&self, difference: Value) -> Option<(A, &'a [Value])> {
        let f = self.f;
        let (larger, smaller) = (f.op(difference) == Op::Binary(BinOp::Sub)).then(|| f.pair(difference))?;
        let op = match (f.intrinsic(larger)?, f.intrinsic(smaller)?) {
            (Intrinsic::UMax, Intrinsic::UMin) => A::Uabd,
            (Intrinsic::SMax, Intrinsic::SMin) => A::Sabd,
            _ => return None,
        };
        (f.call_args(larger) == f.call_args(smaller)).then_some((op, f.call_args(larger)))
    }

    /// A sum or difference in one instruction with the product, shift or extension that it takes in.
    fn accumulate(&mut self, subtracts: bool, left: Value, right: Value) -> Option<Reg> {
        let lane = lane(self.f.ty(left));
        for (kept, term) in [(left, right), (right, left)].into_iter().take(if subtracts { 1 } else { 2 }) {
            // These instructions overwrite what they add to, which a constant would have to be made again for.
            if self.f.is_constant(kept) {
                continue;
            } else if let Some(pairs) =
                self.sole(term, BinOp::Add).and_then(|_| self.as_sum_of_pairs(term)).filter(|_| !subtracts)
            {
                return Some(self.lanewise(A::Uadalp, lane / 2, &[kept, pairs]));
            } else if let Some((first, second)) = self.sole(term, BinOp::Mul) {
                if let Some(result) = (!subtracts).then(|| self.long_product(first, second, Some(kept))).flatten() {
                    return Some(result);
                } else if lane < 8 {
                    return Some(self.lanewise(if subtracts { A::Mls } else { A::Mla }, lane, &[kept, first, second]));
                }
            } else if let Some((source, amount, signed)) = self.as_shifted_lanes(term).filter(|_| !subtracts) {
                let inputs = [self.reg(kept), self.reg(source)];
                return Some(
                    self.vector_from(if signed { A::Ssra } else { A::Usra }.in_lanes(lane).immediate(amount), &inputs),
                );
            }
        }
        self.long_sum(subtracts, left, right).or_else(|| (!subtracts).then(|| self.long_sum(false, right, left))?)
    }

    fn vector_product(&mut self, left: Value, right: Value) -> Reg {
        let lane = lane(self.f.ty(left));
        if let Some(product) = self.long_product(left, right, None) {
            return product;
        } else if lane < 8 {
            return self.lanewise(A::VMul, lane, &[left, right]);
        }
        // NEON has no product of 64-bit lanes.
        let [low, high] = [0, 1].map(|index: u8| {
            let factors = [left, right].map(|factor| match splat_source(self.f, self.cx, factor) {
                Some(scalar) => self.reg(scalar),
                None => self.integer_lane(factor, index),
            });
            self.int_from(A::Mul.sized(8), &factors)
        });
        let partial = self.vector_from(A::FmovFromInt.sized(8), &[low]);
        self.vector_from(A::InsInt.in_lanes(8).immediate(1), &[partial, high])
    }

    fn vector_shift(&mut self, op: BinOp, value: Value, amount: Value) -> Reg {
        if let Some(result) = (op == BinOp::Shl).then(|| self.long_shift(value, amount)).flatten() {
            return result;
        }
        let (ty, value) = (self.f.ty(value), self.reg(value));
        let (by_constant, by_lanes) = match op {
            BinOp::Shl => (A::Shl, A::Ushl),
            BinOp::LShr => (A::Ushr, A::Ushl),
            _ => (A::Sshr, A::Sshl),
        };
        match self.f.as_unsigned(amount).map(|known| (known % u64::from(ty.scalar_bits())) as u8) {
            Some(0) => value,
            Some(known) => self.vector_from(by_constant.in_lanes(lane(ty)).immediate(known), &[value]),
            None => {
                let leftward =
                    if op == BinOp::Shl { self.reg(amount) } else { self.lanewise(A::VNeg, lane(ty), &[amount]) };
                self.vector_from(by_lanes.in_lanes(lane(ty)), &[value, leftward])
            }
        }
    }

    /// The mask of a compare, or else its complement, with `true`.
    fn vector_compare(&mut self, compare: Value) -> (Reg, bool) {
        use IntPred::*;
        let (f, (left, right)) = (self.f, self.f.pair(compare));
        let (lane, pred) = match f.op(compare) {
            Op::ICmp(pred) => (lane(f.ty(left)), pred),
            Op::FCmp(pred) => return self.float_mask(pred, left, right),
            _ => unreachable!("the value is a compare"),
        };
        let (op, operands, is_inverted): (A, &[Value], bool) = match (pred, f.as_signed(right)) {
            (Eq | Ne, Some(0)) if let Some((first, second)) = self.sole(left, BinOp::And) => {
                (A::Cmtst, &[first, second], pred == Eq)
            }
            (Eq, Some(0)) => (A::CmeqZero, &[left], false),
            (Ne, Some(0)) => (A::Cmtst, &[left, left], false),
            (Sgt, Some(0)) => (A::CmgtZero, &[left], false),
            (Slt, Some(0)) => (A::CmltZero, &[left], false),
            (Sge, Some(0)) | (Sgt, Some(-1)) => (A::CmgeZero, &[left], false),
            (Sle, Some(0)) | (Slt, Some(1)) => (A::CmleZero, &[left], false),
            (Eq | Ne, _) => (A::Cmeq, &[left, right], pred == Ne),
            (Sgt | Sge | Ugt | Uge, _) => (greater(pred), &[left, right], false),
            _ => (greater(pred.swapped()), &[right, left], false),
        };
        (self.lanewise(op, lane, operands), is_inverted)
    }

    /// NEON's compares are all ordered, and each unordered one is the complement of one of those.
    fn float_mask(&mut self, pred: FloatPred, left: Value, right: Value) -> (Reg, bool) {
        use FloatPred::*;
        let (lane, is_inverted) = (lane(self.f.ty(left)), pred.accepts(None));
        let mask = match if is_inverted { pred.inverse() } else { pred } {
            Oeq => self.lanewise(A::Fcmeq, lane, &[left, right]),
            Ogt => self.lanewise(A::Fcmgt, lane, &[left, right]),
            Oge => self.lanewise(A::Fcmge, lane, &[left, right]),
            Olt => self.lanewise(A::Fcmgt, lane, &[right, left]),
            Ole => self.lanewise(A::Fcmge, lane, &[right, left]),
            Ord if left == right || self.f.is_zero(right) => self.lanewise(A::Fcmeq, lane, &[left, left]),
            ordered => {
                let above = self.lanewise(if ordered == One { A::Fcmgt } else { A::Fcmge }, lane, &[left, right]);
                let below = self.lanewise(A::Fcmgt, lane, &[right, left]);
                self.vector_from(A::VOrr.in_lanes(1), &[above, below])
            }
        };
        (mask, is_inverted)
    }

    fn blend(&mut self, select: Value) -> Reg {
        let (f, test) = (self.f, self.f.operand(select, 0));
        let (mask, is_inverted) = match f.op(test) {
            Op::ICmp(_) | Op::FCmp(_) if f.has_one_use(test) && f.block_of(test) == Some(self.block) => {
                self.vector_compare(test)
            }
            _ => (self.reg(test), false),
        };
        let [if_set, if_clear] = if is_inverted { [2, 1] } else { [1, 2] }.map(|index| f.operand(select, index));
        let (op, inputs): (A, &[Reg]) = match (f.is_zero(if_set), f.is_zero(if_clear)) {
            (_, true) => (A::VAnd, &[self.reg(if_set), mask]),
            (true, _) => (A::VBic, &[self.reg(if_clear), mask]),
            _ => (A::Blend, &[mask, self.reg(if_set), self.reg(if_clear)]),
        };
        self.vector_from(op.in_lanes(1), inputs)
    }

    fn vector_cast(&mut self, inst: Value, op: CastOp) -> Reg {
        let (value, to) = (self.f.operand(inst, 0), lane(self.f.ty(inst)));
        let from = lane(self.f.ty(value));
        let conversion = match op {
            CastOp::Trunc => return self.narrow(inst),
            CastOp::ZExt | CastOp::SExt | CastOp::FpExt => return self.widen(inst),
            CastOp::FpTrunc => {
                let value = self.reg(value);
                return self.vector_from(A::Fcvtn.sized(8).variant(to), &[value]);
            }
            CastOp::SiToFp => A::VScvtf,
            CastOp::UiToFp => A::VUcvtf,
            CastOp::FpToSi => A::VFcvtzs,
            _ => A::VFcvtzu,
        };
        let value = if from < to { self.widen(inst) } else { self.reg(value) };
        let converted = self.vector_from(conversion.in_lanes(from.max(to)), &[value]);
        if from > to { self.vector_from(A::Uzp1.in_lanes(to), &[converted, converted]) } else { converted }
    }

    /// Takes the low halves of the lanes of two registers, or the high ones if both were just moved down.
    fn narrow(&mut self, inst: Value) -> Reg {
        let (lane, (first, second)) = (lane(self.f.ty(inst)), self.f.pair(inst));
        let lowered = |value| self.as_shifted_lanes(value).filter(|shift| shift.1 == 8 * lane).map(|shift| shift.0);
        match (lowered(first), lowered(second)) {
            (Some(first), Some(second)) => self.lanewise(A::Uzp2, lane, &[first, second]),
            _ => self.lanewise(A::Uzp1, lane, &[first, second]),
        }
    }

    pub(super) fn vector_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Reg {
        use Intrinsic::*;
        let lane = lane(self.f.ty(args[0]));
        let (op, count) = match intrinsic {
            CtPop => {
                let counts = self.lanewise(A::Cnt, 1, &args[..1]);
                return (0..lane.ilog2())
                    .fold(counts, |counts, step| self.vector_from(A::Uaddlp.in_lanes(1 << step), &[counts]));
            }
            BitReverse | Cttz => {
                let mut reversed = self.lanewise(A::VRbit, 1, &args[..1]);
                if lane > 1 {
                    reversed = self
                        .vector_from([A::VRev16, A::VRev32, A::VRev64][usize::from(lane) / 4].in_lanes(1), &[reversed]);
                }
                return if intrinsic == Cttz {
                    self.vector_from(A::VClz.in_lanes(lane), &[reversed])
                } else {
                    reversed
                };
            }
            Abs => (A::VAbs, 1),
            Ctlz => (A::VClz, 1),
            SMax => (A::Smax, 2),
            SMin => (A::Smin, 2),
            UMax => (A::Umax, 2),
            UMin => (A::Umin, 2),
            SAddSat => (A::Sqadd, 2),
            UAddSat => (A::Uqadd, 2),
            SSubSat => (A::Sqsub, 2),
            USubSat => (A::Uqsub, 2),
            _ => return self.reduce(intrinsic, args[0]),
        };
        self.lanewise(op, lane, &args[..count])
    }

    fn reduce(&mut self, intrinsic: Intrinsic, vector: Value) -> Reg {
        let op = match intrinsic {
            Intrinsic::ReduceAdd => A::Addv,
            Intrinsic::ReduceSMax => A::Smaxv,
            Intrinsic::ReduceSMin => A::Sminv,
            Intrinsic::ReduceUMax => A::Umaxv,
            _ => A::Uminv,
        };
        let result = self.lanewise(op, lane(self.f.ty(vector)), &[vector]);
        self.int_from(A::FmovToInt.sized(4), &[result])
    }
}

fn greater(pred: IntPred) -> A {
    match pred {
        IntPred::Sgt => A::Cmgt,
        IntPred::Sge => A::Cmge,
        IntPred::Ugt => A::Cmhi,
        _ => A::Cmhs,
    }
}

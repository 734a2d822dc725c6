//! What operations cost, as reciprocal throughputs on recent Intel and AMD cores.

use crate::legality::{X86Legality, has_avx512};
use planish_codegen::legalize::Legality;
use planish_ir::{BinOp, CastOp, IndexList, IntPred, Intrinsic, Op, Type};
use planish_target::{CostModel, Feature, Features};

pub struct X86Costs;

const CALL: u32 = 10;

fn lane_bits(ty: Type) -> u32 {
    if ty.has_ptrs() { 64 } else { ty.scalar_bits() }
}

fn register_bits(features: Features) -> u32 {
    X86Legality::for_features(features).vector_bytes() * 8
}

/// How many registers hold the type. A mask counts as bytes.
fn registers(features: Features, ty: Type) -> u32 {
    match ty.is_vector() {
        true => (lane_bits(ty).max(8) * ty.lanes()).div_ceil(register_bits(features)),
        false if ty.has_ints() => ty.scalar_bits().div_ceil(64),
        false => 1,
    }
}

fn has_vector_lanes(ty: Type) -> bool {
    !ty.is_vector() || (ty.lanes() > 1 && matches!(lane_bits(ty), 1 | 8 | 16 | 32 | 64))
}

/// Each lane is taken out, worked on and put back.
fn lane_by_lane(ty: Type, each: u32) -> u32 {
    ty.lanes() * (each + 3)
}

fn scalar_operation(features: Features, op: Op, ty: Type, source: Type) -> u32 {
    let words = registers(features, ty).max(registers(features, source));
    let has_float = |test: fn(Type) -> bool| [ty, source].into_iter().any(|ty| ty.has_floats() && test(ty));
    match op {
        Op::Phi | Op::Freeze | Op::ExtractValue(_) | Op::InsertValue(_) | Op::Br | Op::Gep(_) => 0,
        Op::Cast(CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::AddrSpaceCast) => 0,
        Op::Load(_) | Op::Store(_) | Op::Select | Op::FNeg | Op::Cast(CastOp::BitCast) => words,
        Op::Call(_) | Op::Invoke(_) | Op::Binary(BinOp::FRem) => CALL,
        _ if has_float(|ty| ty.scalar_bits() > 64) => CALL,
        _ if has_float(|ty| ty.scalar_bits() == 16) => {
            if features.has(Feature::F16c) {
                4
            } else {
                3 * CALL
            }
        }
        Op::Binary(BinOp::FDiv) => 4,
        Op::Binary(op) if op.is_division() => 8 * words * words,
        Op::Binary(BinOp::Mul) => words * words,
        Op::Cast(CastOp::UiToFp | CastOp::FpToUi) if ty == Type::I64 || source == Type::I64 => 5,
        _ => words,
    }
}

fn vector_cast(features: Features, op: CastOp, ty: Type, source: Type) -> u32 {
    let count = registers(features, ty).max(registers(features, source));
    let steps = lane_bits(ty).max(8).ilog2().abs_diff(lane_bits(source).max(8).ilog2());
    let (integer, float) = if ty.has_floats() { (source, ty) } else { (ty, source) };
    match op {
        CastOp::BitCast => u32::from(lane_bits(ty) == 1 || lane_bits(source) == 1),
        CastOp::PtrToInt | CastOp::IntToPtr | CastOp::AddrSpaceCast => count * steps,
        CastOp::ZExt | CastOp::SExt if lane_bits(source) == 1 => count,
        CastOp::ZExt | CastOp::SExt if features.has(Feature::Sse41) => 2 * count - 1,
        CastOp::ZExt | CastOp::SExt => count * steps + u32::from(op == CastOp::SExt) * count,
        CastOp::Trunc => count + steps.max(1),
        _ if X86Legality::for_features(features).has_vector_cast(op, source, ty) => count + steps * (count - 1),
        CastOp::FpExt | CastOp::FpTrunc => {
            lane_by_lane(ty, scalar_operation(features, Op::Cast(op), ty.scalar(), source.scalar()))
        }
        CastOp::SiToFp | CastOp::UiToFp if (source.scalar(), ty.scalar()) == (Type::I64, Type::DOUBLE) => 6 * count,
        _ if lane_bits(integer) < 32 && lane_bits(float) >= 32 => 3 * count,
        _ if lane_bits(integer) == 32 && lane_bits(float) >= 32 => 6 * count,
        _ => lane_by_lane(ty, scalar_operation(features, Op::Cast(op), ty.scalar(), source.scalar())),
    }
}

impl CostModel for X86Costs {
    fn vector_bits(&self, features: Features) -> u32 {
        register_bits(features)
    }

    fn vector_registers(&self, _: Features) -> u32 {
        crate::regs::VECTOR_ORDER.len() as u32
    }

    /// A shift is costed as one by the same amount in all lanes, and a division as one by a variable.
    fn operation(&self, features: Features, op: Op, ty: Type, source: Type) -> u32 {
        let scalar = scalar_operation(features, op, ty.scalar(), source.scalar());
        if !ty.is_vector() && !source.is_vector() {
            return scalar;
        } else if !has_vector_lanes(ty) || !has_vector_lanes(source) {
            return ty.lanes().max(source.lanes()) * scalar;
        }
        let data = if matches!(op, Op::Store(_) | Op::ICmp(_) | Op::FCmp(_)) { source } else { ty };
        let (bits, count) = (lane_bits(data), registers(features, data));
        let each = match op {
            Op::Phi | Op::Freeze => 0,
            Op::ExtractElement | Op::InsertElement => return if features.has(Feature::Sse41) { 1 } else { 2 },
            Op::Cast(op) => return vector_cast(features, op, ty, source),
            Op::Binary(op) if op.is_division() || op == BinOp::FRem => return lane_by_lane(ty, scalar),
            Op::Binary(_) | Op::FCmp(_) if data.has_floats() && bits == 16 => match features.has(Feature::F16c) {
                true => 8,
                false => return lane_by_lane(data, scalar),
            },
            Op::Binary(BinOp::FDiv) => 5,
            Op::Binary(BinOp::Mul) => match bits {
                8 => 6,
                32 if features.has(Feature::Sse41) => 2,
                64 if has_avx512(features) => 2,
                32 | 64 => 7,
                _ => 1,
            },
            Op::Binary(BinOp::AShr) if bits == 8 || (bits == 64 && !has_avx512(features)) => 3,
            Op::Binary(BinOp::Shl | BinOp::LShr) if bits == 8 => 2,
            Op::ICmp(pred) if bits == 64 && !features.has(Feature::Sse42) => {
                if pred.is_equality() {
                    3
                } else {
                    8
                }
            }
            Op::ICmp(IntPred::Eq | IntPred::Sgt | IntPred::Slt) => 1,
            Op::ICmp(pred) => 2 + u32::from(pred.is_unsigned() && bits == 64),
            Op::Select if !features.has(Feature::Avx) => 3,
            Op::Gep(_) => 2,
            _ => 1,
        };
        count * each
    }

    fn intrinsic(&self, features: Features, intrinsic: Intrinsic, ty: Type) -> u32 {
        use Intrinsic::*;
        let (count, lanes) = (registers(features, ty), ty.lanes().max(1));
        let is_direct = has_vector_lanes(ty) && X86Legality::for_features(features).has_intrinsic(intrinsic, ty);
        let operation = |op| self.operation(features, op, ty, ty);
        match intrinsic {
            Assume | LifetimeStart | LifetimeEnd | NoAliasScopeDecl | Expect | DbgValue | DbgDeclare => 0,
            MaskedGather if is_direct => 2 * lanes + 2,
            MaskedLoad if is_direct => 2 * count,
            MaskedStore if is_direct => count * if has_avx512(features) { 2 } else { 5 },
            MaskedLoad | MaskedStore | MaskedGather | MaskedScatter => lane_by_lane(ty, 3),
            Sqrt if is_direct => 6 * count,
            CopySign if is_direct => 3 * count,
            CtPop if is_direct && ty.is_vector() => 7 * count,
            _ if is_direct => count,
            ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSMax | ReduceSMin | ReduceUMax
            | ReduceUMin | ReduceFAdd | ReduceFMul => count + 2 * (lanes / count).max(1).ilog2(),
            ReduceFMax | ReduceFMin | ReduceFMaximum | ReduceFMinimum => 3 * count + 4 * (lanes / count).max(1).ilog2(),
            SMax | SMin | UMax | UMin | Abs => operation(Op::ICmp(IntPred::Sgt)) + operation(Op::Select),
            FMulAdd => operation(Op::Binary(BinOp::FMul)) + operation(Op::Binary(BinOp::FAdd)),
            FShl | FShr if !ty.is_vector() => count,
            FShl | FShr | BSwap | MinNum | MaxNum | UAddSat | USubSat | FAbs | CopySign | SCmp | UCmp => 3 * count,
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | IsFpClass => 4 * count,
            Minimum | Maximum | MinimumNum | MaximumNum | SAddSat | SSubSat => 6 * count,
            Round if features.has(Feature::Sse41) => 4 * count,
            CtPop | BitReverse | SMulOverflow | UMulOverflow | FpToSiSat | FpToUiSat => 14 * count,
            Ctlz | Cttz => 24 * count,
            _ if ty.is_vector() => lane_by_lane(ty, CALL),
            _ => CALL,
        }
    }

    fn alternates(&self, features: Features, ty: Type) -> bool {
        features.has(Feature::Sse3) && ty.has_floats() && matches!(lane_bits(ty) * ty.lanes(), 64 | 128 | 256)
    }

    fn shuffle(&self, features: Features, source: Type, mask: &[u32]) -> u32 {
        if !has_vector_lanes(source) {
            return mask.len() as u32;
        }
        let bits = lane_bits(source).max(8);
        let (per_register, per_half) = (register_bits(features) / bits, 128 / bits);
        let cost_of_register = |chunk: &[u32]| {
            let used = || chunk.iter().zip(0..).filter(|entry| *entry.0 != IndexList::POISON_LANE);
            let place = |lane: u32| {
                ((lane / source.lanes(), lane % source.lanes() / per_register), lane % source.lanes() % per_register)
            };
            let mut inputs: Vec<_> = used().map(|(&lane, _)| place(lane).0).collect();
            inputs.sort_unstable();
            inputs.dedup();
            let inputs = inputs.len() as u32;
            let crosses = used().any(|(&lane, at)| place(lane).1 / per_half != at / per_half);
            match () {
                _ if used().all(|(&lane, at)| place(lane).1 == at) => inputs.saturating_sub(1),
                _ if used().all(|(lane, _)| Some(lane) == used().next().map(|first| first.0)) => 1,
                _ if bits < 32 && !features.has(Feature::Ssse3) => chunk.len() as u32,
                _ if bits < 32 && crosses => 4 * inputs,
                _ if bits >= 32 && !crosses => inputs,
                _ => 2 * inputs - 1,
            }
        };
        mask.chunks(per_register as usize).map(cost_of_register).sum()
    }
}

//! What operations cost, as reciprocal throughputs on recent Cortex and Neoverse cores.

use crate::legality::{VECTOR_BYTES, has_conversion, has_intrinsic};
use planish_ir::{BinOp, CastOp, FloatPred, IndexList, IntPred, Intrinsic, Op, Type};
use planish_target::{CostModel, Features};

pub struct AArch64Costs;

const CALL: u32 = 10;
const REGISTER_BITS: u32 = 8 * VECTOR_BYTES as u32;
/// A move between a lane and an integer register.
const CROSSING: u32 = 2;

fn lane_bits(ty: Type) -> u32 {
    if ty.has_ptrs() { 64 } else { ty.scalar_bits() }
}

/// How many registers hold the type. A mask counts as bytes.
fn registers(ty: Type) -> u32 {
    match ty.is_vector() {
        true => (lane_bits(ty).max(8) * ty.lanes()).div_ceil(REGISTER_BITS),
        false if ty.has_ints() => ty.scalar_bits().div_ceil(64),
        false => 1,
    }
}

fn has_vector_lanes(ty: Type) -> bool {
    !ty.is_vector() || (ty.lanes() > 1 && matches!(lane_bits(ty), 1 | 8 | 16 | 32 | 64))
}

/// Each lane is taken out, worked on and put back.
fn lane_by_lane(ty: Type, each: u32) -> u32 {
    ty.lanes() * (each + 2 * CROSSING)
}

fn scalar_operation(op: Op, ty: Type, source: Type) -> u32 {
    let words = registers(ty).max(registers(source));
    let has_float = |bits: u32| [ty, source].into_iter().any(|ty| ty.has_floats() && ty.scalar_bits() == bits);
    match op {
        Op::Phi | Op::Freeze | Op::ExtractValue(_) | Op::InsertValue(_) | Op::Br | Op::Gep(_) => 0,
        Op::Cast(CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::AddrSpaceCast) => 0,
        Op::Load(_) | Op::Store(_) | Op::Select | Op::FNeg | Op::Cast(CastOp::BitCast) => words,
        Op::Call(_) | Op::Invoke(_) | Op::Binary(BinOp::FRem) => CALL,
        _ if has_float(128) => CALL,
        Op::Binary(_) | Op::FCmp(_) if has_float(16) => 4,
        Op::Binary(BinOp::FDiv) => 4,
        Op::Binary(op) if op.is_division() => 6 * words * words,
        Op::Binary(BinOp::Mul) => words * words,
        _ => words,
    }
}

fn vector_cast(op: CastOp, ty: Type, source: Type) -> u32 {
    let count = registers(ty).max(registers(source));
    let steps = lane_bits(ty).max(8).ilog2().abs_diff(lane_bits(source).max(8).ilog2());
    // Each step between the narrow and the wide side writes the registers of one width.
    let resize = |widest: u32| (0..steps).map(|step| (widest >> step).max(1)).sum::<u32>();
    let (integer, float) = if ty.has_floats() { (source, ty) } else { (ty, source) };
    match op {
        CastOp::BitCast if lane_bits(ty) == 1 || lane_bits(source) == 1 => 4 * count,
        CastOp::BitCast => 0,
        CastOp::ZExt | CastOp::SExt if lane_bits(source) == 1 => count,
        CastOp::ZExt | CastOp::SExt | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::AddrSpaceCast => resize(count),
        CastOp::Trunc => resize(count / 2),
        CastOp::FpExt | CastOp::FpTrunc if has_conversion(op, source, ty) => {
            count + count / 2 * u32::from(op == CastOp::FpTrunc)
        }
        CastOp::FpExt | CastOp::FpTrunc => lane_by_lane(ty, 1),
        _ if has_conversion(op, source, ty) || (lane_bits(integer) < 32 && lane_bits(float) >= 32) => {
            count + resize(count)
        }
        _ => lane_by_lane(ty, scalar_operation(Op::Cast(op), ty.scalar(), source.scalar())),
    }
}

impl CostModel for AArch64Costs {
    fn vector_bits(&self, _: Features) -> u32 {
        REGISTER_BITS
    }

    fn vector_registers(&self, _: Features) -> u32 {
        crate::regs::VECTOR_ORDER.len() as u32
    }

    fn operation(&self, _: Features, op: Op, ty: Type, source: Type) -> u32 {
        let scalar = scalar_operation(op, ty.scalar(), source.scalar());
        if !ty.is_vector() && !source.is_vector() {
            return scalar;
        } else if !has_vector_lanes(ty) || !has_vector_lanes(source) {
            return ty.lanes().max(source.lanes()) * scalar;
        }
        let data = if matches!(op, Op::Store(_) | Op::ICmp(_) | Op::FCmp(_)) { source } else { ty };
        let each = match op {
            Op::Phi | Op::Freeze => 0,
            Op::ExtractElement | Op::InsertElement => return if ty.has_floats() { 1 } else { CROSSING },
            Op::Cast(op) => return vector_cast(op, ty, source),
            Op::Binary(op) if op.is_division() || op == BinOp::FRem => return lane_by_lane(ty, scalar),
            Op::Binary(_) | Op::FCmp(_) if data.has_floats() && lane_bits(data) == 16 => 9,
            Op::Binary(BinOp::FDiv) => 6,
            Op::Binary(BinOp::Mul) if lane_bits(data) == 64 => 8,
            Op::FCmp(FloatPred::One | FloatPred::Ueq | FloatPred::Ord | FloatPred::Uno) => 3,
            Op::Gep(_) => 2,
            _ => 1,
        };
        registers(data) * each
    }

    fn intrinsic(&self, features: Features, intrinsic: Intrinsic, ty: Type) -> u32 {
        use Intrinsic::*;
        let (count, lanes) = (registers(ty), ty.lanes().max(1));
        let (operation, folds) = (|op| self.operation(features, op, ty, ty), (lanes / count).max(1).ilog2());
        let is_direct = has_vector_lanes(ty) && has_intrinsic(intrinsic, ty);
        match intrinsic {
            Assume | LifetimeStart | LifetimeEnd | NoAliasScopeDecl | Expect | DbgValue | DbgDeclare => 0,
            // Each lane also takes a test and a branch.
            MaskedLoad | MaskedStore | MaskedGather | MaskedScatter => lane_by_lane(ty, 4),
            ReduceAdd | ReduceSMax | ReduceSMin | ReduceUMax | ReduceUMin if lane_bits(ty) < 64 => count + 1 + CROSSING,
            ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSMax | ReduceSMin | ReduceUMax
            | ReduceUMin => count + 2 * folds + CROSSING,
            ReduceFAdd | ReduceFMul | ReduceFMax | ReduceFMin | ReduceFMaximum | ReduceFMinimum => count + 2 * folds,
            Sqrt if is_direct => {
                if ty.is_vector() {
                    8 * count
                } else {
                    5
                }
            }
            CtPop if ty.is_vector() => count * (1 + (lane_bits(ty) / 8).max(1).ilog2()),
            CtPop => count * (2 + 2 * CROSSING),
            Cttz | BitReverse if is_direct => count * (1 + u32::from(intrinsic == Cttz) + u32::from(ty.is_vector())),
            _ if is_direct => count,
            BSwap => count,
            SMax | SMin | UMax | UMin | Abs => operation(Op::ICmp(IntPred::Sgt)) + operation(Op::Select),
            FMulAdd => operation(Op::Binary(BinOp::FMul)) + operation(Op::Binary(BinOp::FAdd)),
            FShl | FShr | FpToSiSat | FpToUiSat | LRound | LLRound if !ty.is_vector() => count,
            FShl | FShr | UAddSat | USubSat | FAbs | CopySign | SCmp | UCmp => 3 * count,
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | IsFpClass | SAddSat | SSubSat => 4 * count,
            MinimumNum | MaximumNum | FpToSiSat | FpToUiSat => 7 * count,
            BitReverse | SMulOverflow | UMulOverflow => 14 * count,
            Ctlz | Cttz => 18 * count,
            _ if ty.is_vector() => lane_by_lane(ty, CALL),
            _ => CALL,
        }
    }

    /// A result register takes one instruction for each register that it reads, or one for two if it zips or unzips them.
    fn shuffle(&self, _: Features, source: Type, mask: &[u32]) -> u32 {
        if !has_vector_lanes(source) {
            return mask.len() as u32;
        }
        let per_register = REGISTER_BITS / lane_bits(source).max(8);
        let cost_of_register = |chunk: &[u32]| {
            let used = || chunk.iter().copied().zip(0u32..).filter(|entry| entry.0 != IndexList::POISON_LANE);
            let place = |lane: u32| {
                ((lane / source.lanes(), lane % source.lanes() / per_register), lane % source.lanes() % per_register)
            };
            let mut inputs: Vec<_> = used().map(|(lane, _)| place(lane).0).collect();
            inputs.sort_unstable();
            inputs.dedup();
            let is_regular = |expected: &dyn Fn(u32) -> u32| {
                let drift = |(lane, at): (u32, u32)| place(lane).1.wrapping_sub(expected(at)) % per_register;
                used().all(|entry| Some(drift(entry)) == used().next().map(drift))
            };
            match inputs.len() as u32 {
                1 if used().all(|(lane, at)| place(lane).1 == at) => 0,
                2 if is_regular(&|at| at) || is_regular(&|at| at / 2) || is_regular(&|at| 2 * at) => 1,
                inputs => inputs + inputs / 3,
            }
        };
        mask.chunks(per_register as usize).map(cost_of_register).sum()
    }
}

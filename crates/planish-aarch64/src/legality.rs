//! What selection can do, and so what the legalizer must leave alone.

use crate::abi;
use crate::select::system_intrinsic;
use planish_codegen::legalize::{AbiPart, Legality};
use planish_codegen::select::Convention;
use planish_ir::{
    AttrSlot, BinOp, Builder, CallConv, CastOp, Context, Error, Function, Intrinsic, Op, Result, RmwOp, Type, Value,
};
use planish_target::{Feature, Features};

pub const VECTOR_BYTES: u8 = 16;
/// The most that `memcpy` and `memset` move before a call is better.
pub const MAX_INLINE_BYTES: u64 = 256;
/// `memmove` holds all of it in registers at once.
const MAX_OVERLAPPING_BYTES: u64 = 128;

#[derive(Clone, Copy)]
pub struct AArch64Legality {
    pub features: Features,
}

/// Refuses the features that forbid what the back end always does.
pub fn check_features(f: &Function, cx: &Context) -> Result<()> {
    let changes = f.own_attrs(cx, AttrSlot::Function).string("target-features").unwrap_or_default();
    let forbids = |change: &&str| {
        matches!(*change, "-neon" | "-fp-armv8" | "+strict-align")
            || change.strip_prefix("+reserve-x").is_some_and(|number| number != "18")
    };
    changes
        .split(',')
        .find(forbids)
        .map_or(Ok(()), |change| Err(Error::unsupported(format!("the target feature `{change:.40}`"))))
}

fn is_native_float(ty: Type) -> bool {
    matches!(ty.scalar(), Type::FLOAT | Type::DOUBLE)
}

/// `ty` is the type of the first argument.
pub fn has_intrinsic(intrinsic: Intrinsic, ty: Type) -> bool {
    use Intrinsic::*;
    let (bits, is_vector) = (ty.scalar_bits(), ty.is_vector());
    match intrinsic {
        FAbs | CopySign | Sqrt | Fma | FMulAdd | MinNum | MaxNum | Minimum | Maximum => is_native_float(ty),
        Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven => is_native_float(ty),
        SMax | SMin | UMax | UMin => is_vector && bits < 64,
        SAddSat | UAddSat | SSubSat | USubSat => is_vector,
        Abs | CtPop | BitReverse => is_vector || bits >= 32,
        Ctlz | Cttz if is_vector => bits < 64,
        BSwap => !is_vector,
        Ctlz | Cttz | SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => {
            !is_vector && bits >= 32
        }
        ReduceAdd | ReduceSMax | ReduceSMin | ReduceUMax | ReduceUMin => {
            bits * ty.lanes() == 128 && matches!(bits, 8 | 16 | 32)
        }
        Trap | DebugTrap | UbsanTrap | StackSave | StackRestore | FrameAddress | ReturnAddress | ReadCycleCounter
        | ThreadPointer | VaStart | VaCopy | EhTypeIdFor | Prefetch => true,
        _ => false,
    }
}

/// For conversions of vectors, and of `half`.
pub fn has_conversion(op: CastOp, from: Type, to: Type) -> bool {
    match (op, from.scalar(), to.scalar()) {
        // By way of `double`, these would round twice.
        (_, Type::I64, Type::FLOAT) => false,
        (_, Type::DOUBLE, Type::HALF) => !to.is_vector(),
        (_, Type::HALF, Type::FLOAT) | (_, Type::FLOAT, Type::HALF) => true,
        (CastOp::SiToFp | CastOp::UiToFp, Type::I32 | Type::I64, float)
        | (CastOp::FpToSi | CastOp::FpToUi, float, Type::I32 | Type::I64) => is_native_float(float),
        _ => is_native_float(from) && is_native_float(to),
    }
}

fn selects_call(f: &Function, cx: &Context, call: Value, intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    let args = f.call_args(call);
    let ty = args.first().map_or(Type::VOID, |&first| f.ty(first));
    let moves_at_most = |limit: u64| f.as_unsigned(args[2]).is_some_and(|size| size <= limit);
    match intrinsic {
        MemCpy | MemCpyInline | MemSet | MemSetInline => moves_at_most(MAX_INLINE_BYTES),
        MemMove => moves_at_most(MAX_OVERLAPPING_BYTES),
        Unknown => system_intrinsic(f, cx, call).is_some(),
        FShl | FShr => matches!(ty, Type::I32 | Type::I64),
        FpToSiSat | FpToUiSat | LRound | LLRound => is_native_float(ty) && matches!(f.ty(call), Type::I32 | Type::I64),
        _ => has_intrinsic(intrinsic, ty),
    }
}

impl Legality for AArch64Legality {
    fn vector_bytes(&self) -> u32 {
        VECTOR_BYTES.into()
    }

    fn vector_registers(&self) -> usize {
        crate::regs::VECTOR_ORDER.len()
    }

    fn argument_vector_bytes(&self) -> u32 {
        VECTOR_BYTES.into()
    }

    fn selects(&self, f: &Function, cx: &Context, inst: Value) -> bool {
        use RmwOp::*;
        let ty = f.ty(inst);
        match f.op(inst) {
            Op::Call(_) => f.intrinsic(inst).is_some_and(|intrinsic| selects_call(f, cx, inst, intrinsic)),
            Op::AtomicRmw(..) if ty.is_vector() || ty.has_floats() || cx.store_size(ty) > 8 => false,
            Op::AtomicRmw(Max | Min | UMax | UMin, _) => self.features.has(Feature::Lse),
            Op::AtomicRmw(op, _) => matches!(op, Xchg | Add | Sub | And | Or | Xor),
            Op::Cast(op) => has_conversion(op, f.ty(f.operand(inst, 0)), ty),
            Op::Binary(op) if op.is_float() => op != BinOp::FRem && is_native_float(ty),
            Op::Binary(op) => !op.is_division(),
            Op::FNeg => is_native_float(ty),
            _ => true,
        }
    }

    fn atomic_bytes(&self) -> u64 {
        16
    }

    fn returns_in_registers(&self, conv: CallConv, parts: &[AbiPart]) -> bool {
        abi::Arguments::result_locations(conv, parts).is_some()
    }

    fn next_variadic_argument(&self, b: &mut Builder, list: Value, ty: Type) -> Result<Value> {
        abi::next_variadic_argument(b, list, ty)
    }

    fn vector_argument(&self, ty: Type) -> (AbiPart, usize) {
        abi::vector_argument(ty)
    }

    fn converts_unsigned(&self) -> bool {
        true
    }

    fn has_ordered_stores(&self) -> bool {
        true
    }

    fn widens_from_memory(&self) -> bool {
        false
    }

    fn reduces(&self, intrinsic: Intrinsic, ty: Type) -> bool {
        has_intrinsic(intrinsic, ty)
    }

    fn has_coherent_caches(&self) -> bool {
        false
    }
}

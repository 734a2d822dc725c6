//! What selection can do, and so what the legalizer must leave alone.

use crate::abi;
use planish_codegen::legalize::{AbiPart, Legality};
use planish_codegen::select::{Convention, splat_source};
use planish_ir::{
    AttrSlot, BinOp, Builder, CallConv, CastOp, Context, Function, Holds, Intrinsic, Op, Result, RmwOp, Type, Value,
};
use planish_target::Feature::*;
use planish_target::Features;

/// How many moves a `memcpy` or `memset` may take before a call is better.
const MAX_INLINE_MOVES: u64 = 8;

#[derive(Clone, Copy)]
pub struct X86Legality {
    pub features: Features,
    /// The function may use 512-bit registers.
    has_zmm: bool,
}

pub fn has_avx512(features: Features) -> bool {
    features.includes(Features::of(&[Avx512f, Avx512bw, Avx512dq, Avx512vl]))
}

impl X86Legality {
    pub fn new(f: &Function, cx: &Context, features: Features) -> Self {
        // A front end says how wide the vectors in a function's signatures are. Without that, any width may occur.
        let needs_zmm = || {
            let width = f.own_attrs(cx, AttrSlot::Function).string("min-legal-vector-width");
            width.and_then(|width| width.parse::<u32>().ok()).is_none_or(|width| width > 256)
        };
        Self { features, has_zmm: features.has(Avx512f) && f.may_hold(Holds::Vector) && needs_zmm() }
    }

    pub fn for_features(features: Features) -> Self {
        Self { features, has_zmm: false }
    }

    /// The widest move that copies memory.
    pub fn move_bytes(&self) -> u64 {
        if self.features.has(Avx2) { 32 } else { 16 }
    }

    pub fn copies_inline(&self, size: u64) -> bool {
        size <= MAX_INLINE_MOVES * self.move_bytes()
    }

    /// `ty` is the type of the first argument, or for a masked access that of the data.
    pub fn has_intrinsic(&self, intrinsic: Intrinsic, ty: Type) -> bool {
        use Intrinsic::*;
        let (features, bits, is_scalar) = (self.features, ty.scalar_bits(), !ty.is_vector());
        let (is_sse_float, is_word) = (matches!(ty.scalar(), Type::FLOAT | Type::DOUBLE), ty.has_ptrs() || bits >= 32);
        match intrinsic {
            FAbs | Sqrt => is_sse_float || ty == Type::X86_FP80,
            CopySign => is_sse_float,
            Fma | FMulAdd => is_sse_float && features.has(planish_target::Feature::Fma),
            Floor | Ceil | Trunc | Rint | NearbyInt | RoundEven => is_sse_float && features.has(Sse41),
            SMax | SMin | UMax | UMin | Abs if is_scalar => intrinsic == Abs && is_word,
            SMax | SMin | UMax | UMin | Abs if bits == 64 => has_avx512(features),
            SMax | SMin => features.has(Sse41) || bits == 16,
            UMax | UMin => features.has(Sse41) || bits == 8,
            Abs => features.has(Ssse3),
            SAddSat | UAddSat | SSubSat | USubSat => !is_scalar && bits <= 16,
            CtPop if is_scalar => is_word && features.has(Popcnt),
            CtPop => features.has(Ssse3) && matches!(bits, 8 | 64),
            Ctlz | Cttz | SMulOverflow | UMulOverflow => is_scalar && is_word,
            BSwap | SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow => is_scalar,
            MaskedLoad | MaskedStore => {
                if is_word {
                    features.has(Avx2)
                } else {
                    has_avx512(features)
                }
            }
            MaskedGather => is_word && features.has(Avx2),
            Trap | DebugTrap | UbsanTrap | StackSave | StackRestore | FrameAddress | ReturnAddress | ThreadPointer
            | ReadCycleCounter | VaStart | VaCopy | EhTypeIdFor | Prefetch => true,
            _ => false,
        }
    }

    pub fn has_vector_cast(&self, op: CastOp, from: Type, to: Type) -> bool {
        let is_sse_float = |ty| matches!(ty, Type::FLOAT | Type::DOUBLE);
        match (op, from.scalar(), to.scalar()) {
            (CastOp::SiToFp, Type::I32, float) | (CastOp::FpToSi, float, Type::I32) => is_sse_float(float),
            (_, Type::I64, Type::DOUBLE) | (_, Type::DOUBLE, Type::I64) => has_avx512(self.features),
            (_, Type::HALF, Type::FLOAT) | (_, Type::FLOAT, Type::HALF) => self.features.has(F16c),
            (_, from, to) => is_sse_float(from) && is_sse_float(to),
        }
    }

    /// For arithmetic on vectors. `uniform` says whether the second operand is the same in all lanes.
    pub fn has_vector_binary(&self, op: BinOp, ty: Type, uniform: bool) -> bool {
        match op {
            _ if op.is_float() => op != BinOp::FRem && ty.scalar_bits() >= 32,
            _ if op.is_shift() => uniform || (ty.scalar_bits() >= 32 && self.features.has(Avx2)),
            _ => !op.is_division(),
        }
    }

    fn selects_call(&self, f: &Function, cx: &Context, call: Value, intrinsic: Intrinsic) -> bool {
        use Intrinsic::*;
        let args = f.call_args(call);
        let ty = args.first().map_or(Type::VOID, |&first| f.ty(first));
        match intrinsic {
            MemCpy | MemCpyInline | MemMove | MemSet | MemSetInline => {
                f.as_unsigned(args[2]).is_some_and(|size| self.copies_inline(size))
            }
            Unknown => crate::select::builtin(f, cx, self.features, call).is_some(),
            FShl | FShr if ty.is_vector() => {
                let is_rotation = args[0] == args[1] && f.as_unsigned(args[2]).is_some();
                is_rotation && ty.scalar_bits() >= 32 && has_avx512(self.features)
            }
            FShl | FShr => ty.is_int() && (ty.scalar_bits() >= 32 || args[0] == args[1]),
            MaskedLoad | MaskedGather | MaskedStore => {
                let ty = if intrinsic == MaskedStore { ty } else { f.ty(call) };
                ty.lanes() > 1
                    && (ty.has_ptrs() || matches!(ty.scalar_bits(), 8 | 16 | 32 | 64))
                    && self.has_intrinsic(intrinsic, ty)
            }
            _ => self.has_intrinsic(intrinsic, ty),
        }
    }
}

impl Legality for X86Legality {
    fn vector_bytes(&self) -> u32 {
        if self.has_zmm && has_avx512(self.features) { 64 } else { self.move_bytes() as u32 }
    }

    fn vector_registers(&self) -> usize {
        crate::regs::VECTOR_ORDER.len()
    }

    fn argument_vector_bytes(&self) -> u32 {
        match self.has_zmm {
            true => 64,
            false if self.features.has(Avx) => 32,
            false => 16,
        }
    }

    fn argument_mask_lanes(&self) -> u32 {
        if self.features.has(Avx512bw) { 64 } else { self.argument_vector_bytes().min(32) }
    }

    fn selects(&self, f: &Function, cx: &Context, inst: Value) -> bool {
        let ty = f.ty(inst);
        match f.op(inst) {
            Op::Call(_) => f.intrinsic(inst).is_some_and(|intrinsic| self.selects_call(f, cx, inst, intrinsic)),
            Op::AtomicRmw(..) if ty.is_vector() || cx.store_size(ty) > 8 => false,
            Op::AtomicRmw(RmwOp::Xchg | RmwOp::Add | RmwOp::Sub, _) => !ty.has_floats(),
            Op::AtomicRmw(op, _) => matches!(op, RmwOp::And | RmwOp::Or | RmwOp::Xor) && !f.is_used(inst),
            Op::Cast(op) => self.has_vector_cast(op, f.ty(f.operand(inst, 0)), ty),
            Op::Binary(op) => {
                let right = f.operand(inst, 1);
                self.has_vector_binary(op, ty, f.as_unsigned(right).is_some() || splat_source(f, cx, right).is_some())
            }
            Op::FNeg => ty.scalar_bits() >= 32,
            _ => true,
        }
    }

    fn atomic_bytes(&self) -> u64 {
        if self.features.has(Cx16) { 16 } else { 8 }
    }

    fn returns_in_registers(&self, conv: CallConv, parts: &[AbiPart]) -> bool {
        abi::Arguments::result_locations(conv, parts).is_some()
    }

    fn next_variadic_argument(&self, b: &mut Builder, list: Value, ty: Type) -> Result<Value> {
        abi::next_variadic_argument(b, list, ty)
    }
}

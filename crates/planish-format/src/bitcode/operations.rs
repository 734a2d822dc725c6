//! The numbers of operations and flags, which instructions and constant expressions share.

use super::stream::{damaged, item};
use planish_ir::{Align, BinOp, CastOp, Error, Flags, FloatPred, IntPred, Op, Result, Type};

/// The number is the logarithm plus one, or zero for none.
#[inline]
pub(super) fn alignment(number: u64) -> Result<Option<Align>> {
    match number.checked_sub(1) {
        Some(log2) if log2 > Align::MAX.log2().into() => Err(damaged("an alignment is too large")),
        log2 => Ok(log2.map(|log2| Align::from_log2(log2 as u8))),
    }
}

/// Operations on floats share the numbers of those on signed integers.
#[inline]
pub(super) fn binary(number: u64, ty: Type) -> Result<Op> {
    use BinOp::*;
    let op = *item(&[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor], number, "operation")?;
    Ok(Op::Binary(match op {
        _ if !ty.has_floats() => op,
        Add => FAdd,
        Sub => FSub,
        Mul => FMul,
        SDiv => FDiv,
        SRem => FRem,
        _ => op,
    }))
}

#[inline]
pub(super) fn cast(number: u64) -> Result<Op> {
    use CastOp::*;
    const CASTS: &[CastOp] = &[
        Trunc,
        ZExt,
        SExt,
        FpToUi,
        FpToSi,
        UiToFp,
        SiToFp,
        FpTrunc,
        FpExt,
        PtrToInt,
        IntToPtr,
        BitCast,
        AddrSpaceCast,
    ];
    if number == CASTS.len() as u64 {
        return Err(Error::unsupported("`ptrtoaddr`"));
    }
    item(CASTS, number, "cast").map(|&op| Op::Cast(op))
}

#[inline]
pub(super) fn comparison(number: u64) -> Result<Op> {
    const FIRST_ON_INTEGERS: u64 = 32;
    match number.checked_sub(FIRST_ON_INTEGERS) {
        Some(index) => item(IntPred::ALL, index, "predicate").map(|&pred| Op::ICmp(pred)),
        None => item(FloatPred::ALL, number, "predicate").map(|&pred| Op::FCmp(pred)),
    }
}

/// What the bits of the flags mean depends on the operation.
#[inline]
pub(super) fn flags(op: Op, bits: u64) -> Flags {
    use BinOp::*;
    if bits == 0 {
        return Flags::NONE;
    }
    let meanings: &[Flags] = match op {
        Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => &[Flags::NUW, Flags::NSW],
        Op::Binary(UDiv | SDiv | LShr | AShr) => &[Flags::EXACT],
        Op::Binary(Or) => &[Flags::DISJOINT],
        Op::Cast(CastOp::ZExt | CastOp::UiToFp) => &[Flags::NNEG],
        Op::ICmp(_) => &[Flags::SAMESIGN],
        Op::Gep(_) if bits & 1 != 0 => &[Flags::INBOUNDS, Flags::NONE, Flags::NUW],
        Op::Gep(_) => &[Flags::NONE, Flags::NUSW, Flags::NUW],
        _ => &[
            Flags::FAST,
            Flags::NNAN,
            Flags::NINF,
            Flags::NSZ,
            Flags::ARCP,
            Flags::CONTRACT,
            Flags::AFN,
            Flags::REASSOC,
        ],
    };
    meanings.iter().enumerate().fold(Flags::NONE, |all, (bit, flag)| all | flag.when(bits >> bit & 1 != 0))
}

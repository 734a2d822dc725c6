//! Floating-point arithmetic, on the bits of any format. `None` is poison.

use crate::value::{mask, signed};
use ethnum::U256;
use planish_ir::{BinOp, Flags, Intrinsic, Type, TypeKind};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status};
use std::cmp::Ordering;

/// Evaluates `$body` with `$format` standing for the format of type `$ty`.
macro_rules! in_format {
    ($ty:expr, $format:ident => $body:expr) => {
        in_format!($ty, $format, $body, Half Half, BFloat BFloat, Float Single, Double Double, X86Fp80 X87DoubleExtended)
    };
    ($ty:expr, $format:ident, $body:expr, $($kind:ident $name:ident),*) => {
        match $ty.kind() {
            $(TypeKind::$kind => { type $format = $name; $body })*
            _ => { type $format = Quad; $body }
        }
    };
}

/// Every format fits this one exactly.
fn widen(ty: Type, bits: U256) -> Quad {
    in_format!(ty, F => F::from_bits(bits.as_u128()).convert(&mut false).value)
}

fn is_nan(ty: Type, bits: U256) -> bool {
    widen(ty, bits).is_nan()
}

/// Whether `nnan` or `ninf` makes poison of an operation that takes or gives this value.
pub(crate) fn breaks(flags: Flags, ty: Type, bits: U256) -> bool {
    (flags.has(Flags::NNAN) && is_nan(ty, bits)) || (flags.has(Flags::NINF) && widen(ty, bits).is_infinite())
}

pub(crate) fn sign_bit(ty: Type) -> U256 {
    U256::ONE << (ty.scalar_bits() - 1)
}

pub(crate) fn binary(op: BinOp, ty: Type, a: U256, b: U256) -> U256 {
    in_format!(ty, F => {
        let (a, b) = (F::from_bits(a.as_u128()), F::from_bits(b.as_u128()));
        let result = match op {
            BinOp::FAdd => a + b,
            BinOp::FSub => a - b,
            BinOp::FMul => a * b,
            BinOp::FDiv => a / b,
            _ => a.c_fmod(b),
        };
        result.value.to_bits().into()
    })
}

pub(crate) fn compare(ty: Type, a: U256, b: U256) -> Option<Ordering> {
    widen(ty, a).partial_cmp(&widen(ty, b))
}

pub(crate) fn resize(from: Type, to: Type, bits: U256) -> U256 {
    in_format!(to, F => FloatConvert::<F>::convert(widen(from, bits), &mut false).value.to_bits().into())
}

/// The integer has at most 128 bits.
pub(crate) fn from_int(bits: u32, is_signed: bool, value: U256, to: Type) -> U256 {
    in_format!(to, F => {
        let float = if is_signed { F::from_i128(signed(value, bits).as_i128()) } else { F::from_u128(value.as_u128()) };
        float.value.to_bits().into()
    })
}

/// The nearest integer towards zero, saturated to at most 128 bits, and whether it fitted.
pub(crate) fn to_int(from: Type, float: U256, bits: u32, is_signed: bool) -> (U256, bool) {
    let whole = widen(from, float).round_to_integral(Round::TowardZero).value;
    let (wide, fits) = (whole.abs().to_u128(128), |fits: bool| fits && !whole.is_nan());
    let size = if wide.status.contains(Status::INVALID_OP) { U256::MAX } else { wide.value.into() };
    let limit = match (is_signed, whole.is_negative()) {
        _ if whole.is_nan() => U256::ZERO,
        (true, negative) => (U256::ONE << (bits - 1)) - U256::from(!negative),
        (false, negative) => {
            if negative {
                U256::ZERO
            } else {
                mask(bits)
            }
        }
    };
    let clamped = size.min(limit);
    (mask(bits) & if whole.is_negative() { clamped.wrapping_neg() } else { clamped }, fits(size <= limit))
}

/// `None` for an intrinsic that is not known on this type.
pub(crate) fn intrinsic(intrinsic: Intrinsic, ty: Type, [a, b, c]: [U256; 3]) -> Option<U256> {
    use Intrinsic::*;
    let rounding = match intrinsic {
        Floor => Some(rustc_apfloat::Round::TowardNegative),
        Ceil => Some(rustc_apfloat::Round::TowardPositive),
        Trunc => Some(rustc_apfloat::Round::TowardZero),
        Round => Some(rustc_apfloat::Round::NearestTiesToAway),
        Rint | NearbyInt | RoundEven => Some(rustc_apfloat::Round::NearestTiesToEven),
        _ => None,
    };
    Some(in_format!(ty, F => {
        let [x, y, z] = [a, b, c].map(|bits| F::from_bits(bits.as_u128()));
        U256::from(match intrinsic {
            _ if let Some(rounding) = rounding => x.round_to_integral(rounding).value.to_bits(),
            FAbs => return Some(a & !sign_bit(ty)),
            CopySign => return Some(a & !sign_bit(ty) | b & sign_bit(ty)),
            Sqrt if ty == Type::DOUBLE => f64::from_bits(a.as_u64()).sqrt().to_bits().into(),
            Sqrt if ty == Type::FLOAT => f32::from_bits(a.as_u32()).sqrt().to_bits().into(),
            Fma | FMulAdd => x.mul_add(y, z).value.to_bits(),
            MinNum => x.min(y).to_bits(),
            MaxNum => x.max(y).to_bits(),
            Minimum => x.minimum(y).to_bits(),
            Maximum => x.maximum(y).to_bits(),
            _ => return None,
        })
    }))
}

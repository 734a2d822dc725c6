//! Floating-point arithmetic on bit patterns, in the default rounding mode.

use super::integer::{mask, signed};
use planish_ir::{BinOp, CastOp, Constant, Context, Intrinsic, Type, TypeKind};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status};
use std::cmp::Ordering;

/// Evaluates `$body` with `$format` as the format of `$ty`, or returns `None`.
macro_rules! in_format {
    ($ty:expr, $format:ident => $body:expr) => {
        in_format!($ty, $format => $body;
            Half Half, BFloat BFloat, Float Single, Double Double, X86Fp80 X87DoubleExtended, Fp128 Quad)
    };
    ($ty:expr, $format:ident => $body:expr; $($kind:ident $concrete:ident),*) => {
        match $ty.kind() {
            $(TypeKind::$kind => {
                type $format = $concrete;
                $body
            })*
            _ => return None,
        }
    };
}

/// Every format widens to this one exactly.
fn widen(ty: Type, bits: u128) -> Option<Quad> {
    Some(in_format!(ty, F => F::from_bits(bits).convert(&mut false).value))
}

fn narrow(ty: Type, value: Quad) -> Option<u128> {
    Some(in_format!(ty, F => FloatConvert::<F>::convert(value, &mut false).value.to_bits()))
}

fn to_host(ty: Type, bits: u128) -> Option<f64> {
    let mut inexact = false;
    let double: Double = widen(ty, bits)?.convert(&mut inexact).value;
    (!inexact).then(|| f64::from_bits(double.to_bits() as u64))
}

fn from_host(ty: Type, value: f64) -> Option<u128> {
    narrow(ty, widen(Type::DOUBLE, value.to_bits().into())?)
}

/// The value of a float constant, or of all its lanes, if a `double` holds it exactly.
pub fn float_value(cx: &Context, constant: Constant) -> Option<f64> {
    match (constant.ty.kind(), cx.bits_of_constant(constant)?) {
        (TypeKind::Double, bits) => Some(f64::from_bits(bits as u64)),
        (TypeKind::Float, bits) => Some(f32::from_bits(bits as u32).into()),
        (_, bits) => to_host(constant.ty, bits),
    }
}

/// `value` in every lane of `ty`, if that holds it exactly.
pub fn float_constant(cx: &Context, ty: Type, value: f64) -> Option<Constant> {
    from_host(ty, value).filter(|&bits| to_host(ty, bits) == Some(value)).map(|bits| cx.const_bits(ty, bits))
}

pub(super) fn binary(op: BinOp, ty: Type, left: u128, right: u128) -> Option<u128> {
    fn apply<F: Float>(op: BinOp, left: F, right: F) -> u128 {
        let result = match op {
            BinOp::FAdd => left + right,
            BinOp::FSub => left - right,
            BinOp::FMul => left * right,
            BinOp::FDiv => left / right,
            _ => left.c_fmod(right),
        };
        result.value.to_bits()
    }
    Some(in_format!(ty, F => apply(op, F::from_bits(left), F::from_bits(right))))
}

pub(super) fn compare(ty: Type, left: u128, right: u128) -> Option<Option<Ordering>> {
    Some(widen(ty, left)?.partial_cmp(&widen(ty, right)?))
}

/// The saturated integer, and whether it was in range.
fn to_integer(value: Quad, bits: u32, is_signed: bool) -> (u128, bool) {
    let (whole, limit) = (value.round_to_integral(Round::TowardZero).value, mask(bits) >> u32::from(is_signed));
    let magnitude = whole.abs().to_u128(128);
    let most = if whole.is_negative() { if is_signed { limit + 1 } else { 0 } } else { limit };
    let (fits, clamped) =
        (!magnitude.status.contains(Status::INVALID_OP) && magnitude.value <= most, magnitude.value.min(most));
    if whole.is_nan() { (0, false) } else { (if whole.is_negative() { clamped.wrapping_neg() } else { clamped }, fits) }
}

/// The inner `None` is poison.
pub(super) fn convert(op: CastOp, from: Type, to: Type, bits: u128) -> Option<Option<u128>> {
    Some(Some(match op {
        CastOp::SiToFp => in_format!(to, F => F::from_i128(signed(bits, from.scalar_bits())).value.to_bits()),
        CastOp::UiToFp => in_format!(to, F => F::from_u128(bits).value.to_bits()),
        CastOp::FpToSi | CastOp::FpToUi => {
            let (value, fits) = to_integer(widen(from, bits)?, to.scalar_bits(), op == CastOp::FpToSi);
            return Some(fits.then_some(value));
        }
        _ => narrow(to, widen(from, bits)?)?,
    }))
}

pub(super) fn intrinsic(intrinsic: Intrinsic, ty: Type, result: Type, args: &[u128]) -> Option<u128> {
    use Intrinsic::*;
    let (x, sign) = (widen(ty, args[0])?, 1u128 << (ty.scalar_bits() - 1));
    let rounded = |mode: rustc_apfloat::Round| narrow(ty, x.round_to_integral(mode).value);
    let of_both = |pick: fn(Quad, Quad) -> Quad| narrow(ty, pick(x, widen(ty, args[1])?));
    // A square root rounds rightly even by way of a `double`.
    let on_host = |function: &dyn Fn(f64) -> f64| {
        let value = Some(function(to_host(ty, args[0])?)).filter(|value| value.is_finite() && ty.scalar_bits() <= 64);
        from_host(ty, value?)
    };
    match intrinsic {
        FAbs => Some(args[0] & !sign),
        CopySign => Some(args[0] & !sign | args[1] & sign),
        Floor => rounded(rustc_apfloat::Round::TowardNegative),
        Ceil => rounded(rustc_apfloat::Round::TowardPositive),
        Trunc => rounded(rustc_apfloat::Round::TowardZero),
        Round => rounded(rustc_apfloat::Round::NearestTiesToAway),
        Rint | NearbyInt | RoundEven => rounded(rustc_apfloat::Round::NearestTiesToEven),
        MinNum => of_both(Quad::min),
        MaxNum => of_both(Quad::max),
        Minimum => of_both(Quad::minimum),
        Maximum => of_both(Quad::maximum),
        Fma => Some(in_format!(ty, F => {
            let [x, y, z] = [0, 1, 2].map(|index| F::from_bits(args[index]));
            x.mul_add(y, z).value.to_bits()
        })),
        // Whether the machine fuses is not known here, so only a result that is the same either way will do.
        FMulAdd => binary(BinOp::FAdd, ty, binary(BinOp::FMul, ty, args[0], args[1])?, args[2])
            .filter(|&unfused| self::intrinsic(Fma, ty, result, args) == Some(unfused)),
        FpToSiSat | FpToUiSat => Some(to_integer(x, result.scalar_bits(), intrinsic == FpToSiSat).0),
        Sqrt => on_host(&f64::sqrt),
        Pow => {
            let exponent =
                to_host(ty, args[1]).filter(|exponent| exponent.fract() == 0.0 && exponent.abs() < 1024.0)?;
            (to_host(ty, args[0])? == 2.0).then(|| on_host(&|base| base.powi(exponent as i32)))?
        }
        _ => None,
    }
}

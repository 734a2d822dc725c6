//! Float operations: through `float` for the 16-bit types, through bits, and through library calls.

use super::Expander;
use planish_ir::{BinOp, CastOp, Flags, FloatPred, IntPred, Intrinsic, Type, Value};
use smallvec::SmallVec;

/// The bits below a float's exponent.
pub(super) fn fraction_bits(ty: Type) -> u32 {
    match ty.scalar() {
        Type::HALF => 10,
        Type::BFLOAT => 7,
        Type::FLOAT => 23,
        Type::DOUBLE => 52,
        Type::X86_FP80 => 64,
        _ => 112,
    }
}

pub(super) fn exponent_bias(ty: Type) -> u32 {
    (1 << (ty.scalar_bits() - fraction_bits(ty) - 2)) - 1
}

/// How libgcc's names spell a float type.
pub(super) fn mode(ty: Type) -> &'static str {
    match ty {
        Type::HALF => "hf",
        Type::BFLOAT => "bf",
        Type::FLOAT => "sf",
        Type::DOUBLE => "df",
        Type::X86_FP80 => "xf",
        _ => "tf",
    }
}

impl Expander<'_> {
    /// Two to the power `exponent`, or infinity if that is too large.
    pub(super) fn power_of_two(&mut self, ty: Type, exponent: u32, negative: bool) -> Value {
        let biased = (exponent + exponent_bias(ty)).min(2 * exponent_bias(ty) + 1);
        let leading_one = u128::from(ty.scalar() == Type::X86_FP80) << 63;
        let bits =
            u128::from(negative) << (ty.scalar_bits() - 1) | u128::from(biased) << fraction_bits(ty) | leading_one;
        let constant = self.cx.const_bits(ty, bits);
        self.constant(constant)
    }

    pub(super) fn widen(&mut self, value: Value, to: Type) -> Value {
        let ty = self.f.ty(value);
        if ty.has_floats() { self.cast(CastOp::FpExt, value, ty.with_scalar(to)) } else { value }
    }

    pub(super) fn call_libm(&mut self, name: &str, result: Type, args: &[Value]) -> Value {
        let suffix = match self.f.ty(args[0]) {
            Type::FLOAT => "f",
            Type::DOUBLE => "",
            Type::X86_FP80 => "l",
            _ => "f128",
        };
        self.call_named(&format!("{name}{suffix}"), result, args)
    }

    #[inline]
    pub(super) fn float_arithmetic(&mut self, inst: Value, op: BinOp) -> Option<Value> {
        let ((left, right), ty) = (self.f.pair(inst), self.f.ty(inst));
        if ty.scalar_bits() == 16 {
            let (left, right) = (self.widen(left, Type::FLOAT), self.widen(right, Type::FLOAT));
            let result = self.binary(op, left, right);
            return Some(self.cast(CastOp::FpTrunc, result, ty));
        }
        match op {
            BinOp::FRem => Some(self.call_libm("fmod", ty, &[left, right])),
            _ if ty == Type::FP128 => {
                Some(self.call_named(&format!("__{}tf3", &op.keyword()[1..]), ty, &[left, right]))
            }
            _ => None,
        }
    }

    pub(super) fn float_compare(&mut self, inst: Value, pred: FloatPred) -> Option<Value> {
        use FloatPred::*;
        let ((left, right), ty) = (self.f.pair(inst), self.f.ty(inst));
        if matches!(pred, True | False) {
            return Some(self.int(ty, (pred == True).into()));
        } else if self.bits_of(left) == 16 {
            let (left, right) = (self.widen(left, Type::FLOAT), self.widen(right, Type::FLOAT));
            return Some(self.fcmp(pred, left, right));
        } else if self.f.ty(left) != Type::FP128 {
            return None;
        }
        // Each of these functions answers an unordered pair so that its own test fails.
        let (name, test) = match pred {
            Oeq => ("__eqtf2", IntPred::Eq),
            Ogt => ("__gttf2", IntPred::Sgt),
            Oge => ("__getf2", IntPred::Sge),
            Olt => ("__lttf2", IntPred::Slt),
            Ole => ("__letf2", IntPred::Sle),
            Ord => ("__unordtf2", IntPred::Eq),
            One => {
                let (less, greater) = (self.fcmp(Olt, left, right), self.fcmp(Ogt, left, right));
                return Some(self.binary(BinOp::Or, less, greater));
            }
            _ => {
                let opposite = self.fcmp(pred.inverse(), left, right);
                return Some(self.not(opposite));
            }
        };
        let order = self.call_named(name, Type::I32, &[left, right]);
        Some(self.icmp_imm(test, order, 0))
    }

    pub(super) fn flip_sign(&mut self, value: Value) -> Value {
        let (ty, bits) = (self.f.ty(value), self.float_bits(value));
        let sign = self.sign_bit(self.f.ty(bits));
        let flipped = self.binary(BinOp::Xor, bits, sign);
        self.bitcast(flipped, ty)
    }

    fn magnitude_bits(&mut self, value: Value) -> Value {
        let bits = self.float_bits(value);
        let mask = self.bit_range(self.f.ty(bits), 0, self.bits_of(bits) - 1);
        self.binary(BinOp::And, bits, mask)
    }

    /// `fabs`, or `copysign` if there is a `sign`.
    fn with_sign(&mut self, value: Value, sign: Option<Value>) -> Value {
        let (ty, mut result) = (self.f.ty(value), self.magnitude_bits(value));
        if let Some(sign) = sign {
            let (bits, mask) = (self.float_bits(sign), self.sign_bit(self.f.ty(result)));
            let sign = self.binary(BinOp::And, bits, mask);
            result = self.binary(BinOp::Or, result, sign);
        }
        self.bitcast(result, ty)
    }

    /// `kept` if it compares this way with `other`, else `other`: the form that min and max instructions have.
    fn pick_float(&mut self, pred: FloatPred, kept: Value, other: Value) -> Value {
        let keeps = self.fcmp(pred, kept, other);
        self.select(keeps, kept, other)
    }

    fn extremum(&mut self, intrinsic: Intrinsic, flags: Flags, mut first: Value, mut second: Value) -> Value {
        use Intrinsic::*;
        let is_max = matches!(intrinsic, MaxNum | Maximum | MaximumNum);
        let pred = if is_max { FloatPred::Ogt } else { FloatPred::Olt };
        if !matches!(intrinsic, MinNum | MaxNum) && !flags.has(Flags::NSZ) {
            // A tie gives the second, so put there the one that should win between two zeros.
            let bits = self.float_bits(first);
            let negative = self.icmp_imm(IntPred::Slt, bits, 0);
            let (if_negative, otherwise) = (self.select(negative, first, second), self.select(negative, second, first));
            (first, second) = if is_max { (if_negative, otherwise) } else { (otherwise, if_negative) };
        }
        let picked = self.pick_float(pred, first, second);
        if flags.has(Flags::NNAN) {
            return picked;
        }
        // With a NaN, `picked` is the second.
        let tested = if matches!(intrinsic, Minimum | Maximum) { first } else { second };
        let is_nan = self.fcmp(FloatPred::Uno, tested, tested);
        self.select(is_nan, first, picked)
    }

    fn is_in_class(&mut self, value: Value, classes: u64) -> Value {
        let (ty, bits, magnitude) = (self.f.ty(value), self.float_bits(value), self.magnitude_bits(value));
        let (integer, fraction) = (self.f.ty(bits), fraction_bits(ty));
        let leading_one = u128::from(ty == Type::X86_FP80) << 63;
        let infinity = u128::from(2 * exponent_bias(ty) + 1) << fraction | leading_one;
        let quiet = infinity | 1 << (fraction - 1 - u32::from(leading_one != 0));
        // In order of magnitude: where each class starts, and its bits when positive and when negative.
        let starts =
            [(0, 6, 5), (1, 7, 4), (1 << fraction, 8, 3), (infinity, 9, 2), (infinity + 1, 0, 0), (quiet, 1, 1)];
        let [positive, negative] = [true, false]
            .map(|positive| starts.map(|(_, plus, minus)| classes >> if positive { plus } else { minus } & 1 != 0));
        let is_among = |this: &mut Self, wanted: [bool; 6]| {
            // The answer flips wherever two neighbouring classes differ.
            let mut answer = wanted[0].then(|| this.int(integer.with_scalar(Type::I1), 1));
            for index in (1..starts.len()).filter(|&index| wanted[index] != wanted[index - 1]) {
                let start = this.cx.const_bits(integer, starts[index].0);
                let start = this.constant(start);
                let reached = this.icmp(IntPred::Sge, magnitude, start);
                answer = Some(answer.map_or(reached, |answer| this.binary(BinOp::Xor, reached, answer)));
            }
            answer.unwrap_or_else(|| this.zero(integer.with_scalar(Type::I1)))
        };
        let if_positive = is_among(self, positive);
        if positive == negative {
            return if_positive;
        }
        let (if_negative, is_negative) = (is_among(self, negative), self.icmp_imm(IntPred::Slt, bits, 0));
        self.select(is_negative, if_negative, if_positive)
    }

    /// Expands an intrinsic on floats without a library call, if it can be.
    pub(super) fn float_intrinsic(&mut self, inst: Value, intrinsic: Intrinsic, args: &[Value]) -> Option<Value> {
        use Intrinsic::*;
        let (ty, source) = (self.f.ty(inst), self.f.ty(args[0]));
        Some(match intrinsic {
            FAbs | CopySign => self.with_sign(args[0], args.get(1).copied()),
            IsFpClass => self.is_in_class(args[0], self.f.as_unsigned(args[1])?),
            FMulAdd => {
                let product = self.binary(BinOp::FMul, args[0], args[1]);
                self.binary(BinOp::FAdd, product, args[2])
            }
            _ if source.scalar_bits() == 16 => {
                // `double` holds the exact product, and leaves room enough that rounding twice is harmless.
                let wide = if intrinsic == Fma { Type::DOUBLE } else { Type::FLOAT };
                let args: SmallVec<[Value; 3]> = args.iter().map(|&arg| self.widen(arg, wide)).collect();
                let result = self.intrinsic(intrinsic, if ty.has_floats() { ty.with_scalar(wide) } else { ty }, &args);
                self.cast(CastOp::FpTrunc, result, ty)
            }
            MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => {
                self.extremum(intrinsic, self.f.flags(inst), args[0], args[1])
            }
            Canonicalize => {
                let one = self.power_of_two(ty, 0, false);
                self.binary(BinOp::FMul, args[0], one)
            }
            FpToSiSat | FpToUiSat => self.saturating_conversion(args[0], ty, intrinsic == FpToSiSat),
            Round if source.scalar_bits() <= 64 => {
                let just_under_half = (u128::from(exponent_bias(ty) - 1) << fraction_bits(ty)) - 1;
                let bias = self.cx.const_bits(ty, just_under_half);
                let bias = self.constant(bias);
                let bias = self.apply(CopySign, &[bias, args[0]]);
                let biased = self.binary(BinOp::FAdd, args[0], bias);
                self.apply(Trunc, &[biased])
            }
            _ => return None,
        })
    }

    /// The C library's function for an intrinsic on scalar floats.
    pub(super) fn float_library_call(&mut self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Value {
        let name = &intrinsic.name()["llvm.".len()..];
        match intrinsic {
            Intrinsic::PowI => {
                let exponent = self.resize_to(args[1], 32, true);
                self.call_named(&format!("__powi{}2", mode(ty)), ty, &[args[0], exponent])
            }
            Intrinsic::LdExp => {
                let mut exponent = args[1];
                if self.bits_of(exponent) > 32 {
                    let wide = self.f.ty(exponent);
                    for (pred, limit) in [(IntPred::Slt, i32::MAX), (IntPred::Sgt, i32::MIN)] {
                        let limit = self.int(wide, limit.into());
                        exponent = self.pick(pred, exponent, limit);
                    }
                }
                let exponent = self.resize_to(exponent, 32, true);
                self.call_libm(name, ty, &[args[0], exponent])
            }
            _ if ty.is_int() => {
                let long = self.call_libm(name, Type::I64, args);
                self.resize(long, ty, true)
            }
            _ => self.call_libm(name, ty, args),
        }
    }
}

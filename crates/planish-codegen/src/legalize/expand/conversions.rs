//! Conversions to, from and between floats. Targets convert signed `i32` and `i64`, and between their own floats.

use super::Expander;
use super::floats::{exponent_bias, fraction_bits, mode};
use crate::legalize::is_legal_scalar;
use planish_ir::{BinOp, CastOp, Flags, FloatPred, IntPred, Intrinsic, Type, Value};

impl Expander<'_> {
    #[inline]
    pub(super) fn conversion(&mut self, inst: Value, op: CastOp) -> Option<Value> {
        let (value, ty) = (self.f.operand(inst, 0), self.f.ty(inst));
        match op {
            CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::BitCast | CastOp::AddrSpaceCast => None,
            CastOp::PtrToInt if ty == Type::I1 || !is_legal_scalar(ty) => {
                let word = self.cast(op, value, Type::I64);
                Some(self.resize(word, ty, false))
            }
            CastOp::IntToPtr if self.f.ty(value) != Type::I64 => {
                let word = self.resize(value, Type::I64, false);
                Some(self.cast(op, word, ty))
            }
            CastOp::PtrToInt | CastOp::IntToPtr => None,
            CastOp::FpExt | CastOp::FpTrunc => self.change_precision(inst, op),
            CastOp::UiToFp if self.converts_unsigned(self.f.ty(value), ty) => None,
            CastOp::FpToUi if self.converts_unsigned(ty, self.f.ty(value)) => None,
            CastOp::UiToFp if self.f.flags(inst).has(Flags::NNEG) => Some(self.cast(CastOp::SiToFp, value, ty)),
            CastOp::SiToFp | CastOp::UiToFp => self.integer_to_float(value, ty, op == CastOp::SiToFp),
            CastOp::FpToSi | CastOp::FpToUi => self.float_to_integer(value, ty, op == CastOp::FpToSi),
        }
    }

    fn converts_unsigned(&self, integer: Type, float: Type) -> bool {
        matches!((integer, float), (Type::I32 | Type::I64, Type::FLOAT | Type::DOUBLE))
            && self.target.converts_unsigned()
    }

    /// For a vector, `None` means that the target or the single lanes must do it.
    pub(super) fn change_precision(&mut self, inst: Value, op: CastOp) -> Option<Value> {
        let (value, ty) = (self.f.operand(inst, 0), self.f.ty(inst));
        let (from, to) = (self.f.ty(value).scalar(), ty.scalar());
        match (from, to) {
            (Type::HALF | Type::BFLOAT, _) if to != Type::FLOAT => {
                let single = self.widen(value, Type::FLOAT);
                Some(self.widen(single, to))
            }
            (Type::BFLOAT, _) => {
                let bits = self.float_bits(value);
                let wide = self.resize_to(bits, 32, false);
                let raised = self.shift(BinOp::Shl, wide, 16);
                Some(self.bitcast(raised, ty))
            }
            (Type::FLOAT, Type::BFLOAT) => Some(self.round_to_bfloat(value, ty)),
            (_, Type::BFLOAT) => {
                let single = self.round_to_odd(value);
                Some(self.cast(op, single, ty))
            }
            _ if ty.is_vector() => None,
            (Type::HALF, _) | (_, Type::HALF) if self.selects(inst) => None,
            (Type::HALF | Type::FP128, _) | (_, Type::HALF | Type::FP128) => {
                let verb = if op == CastOp::FpExt { "extend" } else { "trunc" };
                Some(self.call_named(&format!("__{verb}{}{}2", mode(from), mode(to)), ty, &[value]))
            }
            _ => None,
        }
    }

    /// To `float`, with the last bit set if anything was lost, so that rounding again gives the right result.
    fn round_to_odd(&mut self, value: Value) -> Value {
        let ty = self.f.ty(value);
        let rounded = self.cast(CastOp::FpTrunc, value, ty.with_scalar(Type::FLOAT));
        let (back, bits) = (self.cast(CastOp::FpExt, rounded, ty), self.float_bits(rounded));
        let [kept, whole] = [back, value].map(|value| self.apply(Intrinsic::FAbs, &[value]));
        let [grew, inexact] = [FloatPred::Ogt, FloatPred::One].map(|pred| {
            let holds = self.fcmp(pred, kept, whole);
            self.resize_to(holds, 32, false)
        });
        let toward_zero = self.binary(BinOp::Sub, bits, grew);
        let odd = self.binary(BinOp::Or, toward_zero, inexact);
        self.bitcast(odd, ty.with_scalar(Type::FLOAT))
    }

    fn round_to_bfloat(&mut self, value: Value, ty: Type) -> Value {
        let bits = self.float_bits(value);
        let kept = self.shift(BinOp::LShr, bits, 16);
        let (odd, biased) = (self.binary_imm(BinOp::And, kept, 1), self.binary_imm(BinOp::Add, bits, 0x7fff));
        let (rounded, quiet) = (self.binary(BinOp::Add, biased, odd), self.binary_imm(BinOp::Or, bits, 0x40_0000));
        let is_nan = self.fcmp(FloatPred::Uno, value, value);
        let chosen = self.select(is_nan, quiet, rounded);
        let high = self.shift(BinOp::LShr, chosen, 16);
        let narrow = self.resize_to(high, 16, false);
        self.bitcast(narrow, ty)
    }

    pub(super) fn integer_to_float(&mut self, value: Value, ty: Type, signed: bool) -> Option<Value> {
        let (bits, op) = (self.bits_of(value), if signed { CastOp::SiToFp } else { CastOp::UiToFp });
        if ty.scalar_bits() == 16 {
            // An integer that `float` rounds is past the range of `half`, but not of `bfloat`.
            let between = if ty.scalar() == Type::HALF || bits <= 24 { Type::FLOAT } else { Type::DOUBLE };
            let wide = self.cast(op, value, ty.with_scalar(between));
            return Some(self.cast(CastOp::FpTrunc, wide, ty));
        } else if !matches!(bits, 32 | 64 | 128..) || (bits == 32 && !signed && !ty.is_vector()) {
            let wide = self.resize_to(value, (bits + 1).next_power_of_two().max(32), signed);
            return Some(self.cast(CastOp::SiToFp, wide, ty));
        } else if bits == 64 && ty.scalar() == Type::DOUBLE && (ty.is_vector() || !signed) {
            return Some(self.word_to_double(value, ty, signed));
        } else if ty.is_vector() {
            return (bits == 32 && !signed && ty.scalar_bits() <= 64).then(|| self.unsigned_lanes_to_float(value, ty));
        } else if bits > 128 {
            return Some(self.wide_to_float(value, ty, signed));
        } else if bits == 128 || ty == Type::FP128 {
            let integer = ["si", "di", "ti"][bits.ilog2() as usize - 5];
            let name = format!("__float{}{integer}{}", if signed { "" } else { "un" }, mode(ty));
            return Some(self.call_named(&name, ty, &[value]));
        } else if signed {
            return None;
        }
        let is_large = self.icmp_imm(IntPred::Slt, value, 0);
        if ty == Type::X86_FP80 {
            let (small, wrap) = (self.cast(CastOp::SiToFp, value, ty), self.power_of_two(ty, 64, false));
            let large = self.binary(BinOp::FAdd, small, wrap);
            return Some(self.select(is_large, large, small));
        }
        // The bit that halving drops must still count in the rounding. Adding one to the exponent doubles again.
        let (half, last) = (self.shift(BinOp::LShr, value, 1), self.binary_imm(BinOp::And, value, 1));
        let half = self.binary(BinOp::Or, half, last);
        let (fitting, doubles) = (self.select(is_large, half, value), self.resize_to(is_large, 32, false));
        let (converted, step) =
            (self.cast(CastOp::SiToFp, fitting, ty), self.shift(BinOp::Shl, doubles, fraction_bits(ty)));
        let converted = self.float_bits(converted);
        let scaled = self.binary(BinOp::Add, converted, step);
        Some(self.bitcast(scaled, ty))
    }

    /// Puts each half of a 64-bit integer in the fraction of a large power of two, and takes the powers off again.
    fn word_to_double(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        const LOW_BASE: i64 = 0x4330 << 48;
        const HIGH_BASE: i64 = 0x4530 << 48;
        // Flipping the sign bit adds 2^63, which comes off with the rest.
        let (high_base, low_base_in_high) = (HIGH_BASE | i64::from(signed) << 31, 1 << 20);
        let (high, low) = (self.shift(BinOp::LShr, value, 32), self.binary_imm(BinOp::And, value, 0xffff_ffff));
        let (high, low) = (self.binary_imm(BinOp::Xor, high, high_base), self.binary_imm(BinOp::Or, low, LOW_BASE));
        let (high, low) = (self.bitcast(high, ty), self.bitcast(low, ty));
        let bases = self.cx.const_bits(ty, (high_base | low_base_in_high) as u128);
        let bases = self.constant(bases);
        let exact = self.binary(BinOp::FSub, high, bases);
        self.binary(BinOp::FAdd, exact, low)
    }

    /// Both halves convert exactly, so only their sum is rounded.
    fn unsigned_lanes_to_float(&mut self, value: Value, ty: Type) -> Value {
        let (high, low) = (self.shift(BinOp::LShr, value, 16), self.binary_imm(BinOp::And, value, 0xffff));
        let ([high, low], scale) =
            ([high, low].map(|x| self.cast(CastOp::SiToFp, x, ty)), self.power_of_two(ty, 16, false));
        let high = self.binary(BinOp::FMul, high, scale);
        self.binary(BinOp::FAdd, high, low)
    }

    /// Converts the top 128 significant bits, with the rest as a sticky bit, and scales the result.
    fn wide_to_float(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let (bits, magnitude) = (self.bits_of(value), if signed { self.magnitude(value) } else { value });
        let defined_at_zero = self.int(Type::I1, 0);
        let zeros = self.apply(Intrinsic::Ctlz, &[magnitude, defined_at_zero]);
        let (zeros, room) = (self.resize_to(zeros, 32, false), self.int(Type::I32, (bits - 128).into()));
        let dropped = self.apply(Intrinsic::USubSat, &[room, zeros]);
        let amount = self.resize_to(dropped, bits, false);
        let top = self.binary(BinOp::LShr, magnitude, amount);
        let kept = self.binary(BinOp::Shl, top, amount);
        let inexact = self.icmp(IntPred::Ne, kept, magnitude);
        let (top, sticky) = (self.resize_to(top, 128, false), self.resize_to(inexact, 128, false));
        let top = self.binary(BinOp::Or, top, sticky);
        let unscaled = self.cast(CastOp::UiToFp, top, ty);
        let result = self.apply(Intrinsic::LdExp, &[unscaled, dropped]);
        if !signed {
            return result;
        }
        let (negative, negated) = (self.icmp_imm(IntPred::Slt, value, 0), self.flip_sign(result));
        self.select(negative, negated, result)
    }

    pub(super) fn float_to_integer(&mut self, value: Value, ty: Type, signed: bool) -> Option<Value> {
        let (source, bits) = (self.f.ty(value), ty.scalar_bits());
        if source.scalar_bits() == 16 {
            let single = self.widen(value, Type::FLOAT);
            return Some(self.cast(if signed { CastOp::FpToSi } else { CastOp::FpToUi }, single, ty));
        } else if !matches!(bits, 32 | 64 | 128..) || (bits == 32 && !signed && !ty.is_vector()) {
            let wide = ty.with_scalar(Type::int((bits + 1).next_power_of_two().max(32)));
            let wide = self.cast(CastOp::FpToSi, value, wide);
            return Some(self.resize(wide, ty, false));
        } else if ty.is_vector() && (bits != 32 || source.scalar_bits() > 64) {
            return None;
        } else if bits > 128 {
            return Some(self.float_to_wide(value, ty));
        } else if bits == 128 || source == Type::FP128 {
            let integer = ["si", "di", "ti"][bits.ilog2() as usize - 5];
            let name = format!("__fix{}{}{integer}", if signed { "" } else { "uns" }, mode(source));
            return Some(self.call_named(&name, ty, &[value]));
        } else if signed {
            return None;
        }
        let (half_range, top_bit) = (self.power_of_two(source, bits - 1, false), self.sign_bit(ty));
        let (is_small, excess) =
            (self.fcmp(FloatPred::Olt, value, half_range), self.binary(BinOp::FSub, value, half_range));
        let [small, excess] = [value, excess].map(|value| self.cast(CastOp::FpToSi, value, ty));
        let large = self.binary(BinOp::Xor, excess, top_bit);
        Some(self.select(is_small, small, large))
    }

    /// Scales the value down until it fits 128 bits, which loses nothing, and shifts the integer back up.
    fn float_to_wide(&mut self, value: Value, ty: Type) -> Value {
        let (source, bits) = (self.f.ty(value), self.float_bits(value));
        let exponent = self.shift(BinOp::LShr, bits, fraction_bits(source));
        let exponent = self.resize_to(exponent, 32, false);
        let exponent = self.binary_imm(BinOp::And, exponent, (2 * exponent_bias(source) + 1).into());
        let fitting = self.int(Type::I32, (exponent_bias(source) + 120).into());
        let excess = self.apply(Intrinsic::USubSat, &[exponent, fitting]);
        let scale = self.neg(excess);
        let scaled = self.apply(Intrinsic::LdExp, &[value, scale]);
        let top = self.cast(CastOp::FpToSi, scaled, Type::I128);
        let (top, amount) = (self.resize(top, ty, true), self.resize(excess, ty, false));
        self.binary(BinOp::Shl, top, amount)
    }

    pub(super) fn saturating_conversion(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let (source, magnitude_bits) = (self.f.ty(value), ty.scalar_bits() - u32::from(signed));
        let mut result = self.cast(if signed { CastOp::FpToSi } else { CastOp::FpToUi }, value, ty);
        let (zero, largest) = (self.zero(ty), self.bit_range(ty, 0, magnitude_bits));
        let too_large = self.power_of_two(source, magnitude_bits, false);
        let mut limits = smallvec::SmallVec::<[_; 3]>::from_slice(&[(FloatPred::Oge, too_large, largest)]);
        if signed {
            limits.push((FloatPred::Ole, self.power_of_two(source, magnitude_bits, true), self.sign_bit(ty)));
            limits.push((FloatPred::Uno, value, zero));
        } else {
            limits.push((FloatPred::Ule, self.zero(source), zero));
        }
        for (pred, bound, limit) in limits {
            let passes = self.fcmp(pred, value, bound);
            result = self.select(passes, limit, result);
        }
        result
    }
}

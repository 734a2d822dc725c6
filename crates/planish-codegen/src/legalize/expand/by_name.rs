//! Intrinsics that the optimizer has no rules for, and that are known here by their names.

use super::Expander;
use planish_ir::{Align, BinOp, CastOp, IntPred, Type, Value};

const LIBM: [&str; 7] = ["acos", "asin", "atan", "atan2", "cosh", "sinh", "tanh"];

impl Expander<'_> {
    /// `name` is what follows `llvm.`. Gives `None` for a name or a type that is not known, and for an intrinsic
    /// without a result, any value.
    pub(super) fn named_intrinsic(&mut self, inst: Value, name: &str, args: &[Value]) -> Option<Value> {
        let ty = self.f.ty(inst);
        let is = |stem: &str| name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let passes_on = [
            "annotation",
            "ptr.annotation",
            "ssa.copy",
            "arithmetic.fence",
            "launder.invariant.group",
            "strip.invariant.group",
        ];
        let is_scalar_float = |value: Value| self.f.ty(value).is_float() && self.bits_of(value) > 16;
        Some(match *args {
            [_, _] if ty == Type::VOID && is("clear_cache") && !self.target.has_coherent_caches() => {
                self.call_named("__clear_cache", ty, args)
            }
            _ if ty == Type::VOID
                && ["var.annotation", "fake.use", "pseudoprobe", "clear_cache"].into_iter().any(is) =>
            {
                self.f.undef(Type::I1)
            }
            [] if is("allow.runtime.check") || is("experimental.widenable.condition") => self.int(ty, 1),
            [value, ..] if passes_on.into_iter().any(is) && self.f.ty(value) == ty => value,
            [_, ..] if ty.has_floats() && args.iter().all(|&arg| self.f.ty(arg) == ty) => {
                let function = LIBM.into_iter().find(|function| is(function))?;
                self.libm_by_lane(function, ty, args)
            }
            [value]
                if is("frexp")
                    && is_scalar_float(value)
                    && ty == self.cx.struct_type(&[self.f.ty(value), Type::I32]) =>
            {
                let (float, exponent) = (self.f.ty(value), self.entry_alloca(Type::I32, Align::of(4)));
                let fraction = self.call_libm("frexp", float, &[value, exponent]);
                let exponent = self.load(Type::I32, exponent, Align::of(4));
                self.pair_of(fraction, exponent)
            }
            [value] if is("sincos") && is_scalar_float(value) && ty == self.cx.struct_type(&[self.f.ty(value); 2]) => {
                let [sine, cosine] = ["sin", "cos"].map(|function| self.libm_by_lane(function, self.f.ty(value), args));
                self.pair_of(sine, cosine)
            }
            [value, amount]
                if (is("sshl.sat") || is("ushl.sat"))
                    && ty.has_ints()
                    && [value, amount].map(|arg| self.f.ty(arg)) == [ty; 2] =>
            {
                self.saturating_shift(value, amount, is("sshl.sat"))
            }
            [vector]
                if (is("vector.reverse") || is("experimental.vector.reverse"))
                    && ty.is_vector()
                    && self.f.ty(vector) == ty =>
            {
                self.shuffle(vector, vector, &(0..ty.lanes()).rev().collect::<Vec<_>>())
            }
            [] if (is("stepvector") || is("experimental.stepvector")) && ty.is_vector() && ty.has_ints() => {
                let steps = (0..ty.lanes()).map(|lane| self.cx.const_int(ty.scalar(), lane.into())).collect();
                let steps = self.cx.const_aggregate(ty, steps);
                self.constant(steps)
            }
            _ => return None,
        })
    }

    fn libm_by_lane(&mut self, function: &str, ty: Type, args: &[Value]) -> Value {
        if ty.is_vector() {
            return self.build_vector(ty, |this, lane| {
                let lanes: Vec<Value> = args.iter().map(|&arg| this.lane(arg, lane)).collect();
                this.libm_by_lane(function, ty.scalar(), &lanes)
            });
        }
        let wide = if ty.scalar_bits() == 16 { Type::FLOAT } else { ty };
        let args: Vec<Value> = args.iter().map(|&arg| self.widen(arg, wide)).collect();
        let result = self.call_libm(function, wide, &args);
        self.cast(CastOp::FpTrunc, result, ty)
    }

    fn saturating_shift(&mut self, value: Value, amount: Value, signed: bool) -> Value {
        let (ty, shifted) = (self.f.ty(value), self.binary(BinOp::Shl, value, amount));
        let restored = self.binary(if signed { BinOp::AShr } else { BinOp::LShr }, shifted, amount);
        let (fits, limit) =
            (self.icmp(IntPred::Eq, restored, value), if signed { self.signed_limit(value) } else { self.int(ty, -1) });
        self.select(fits, shifted, limit)
    }
}

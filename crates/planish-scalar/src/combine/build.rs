//! What rules build with. New instructions go before the one being rewritten, unless they simplify away.

use super::Combiner;
use planish_analysis::facts::{KnownBits, Patterns, Range, is_non_negative, known_bits, range_of};
use planish_ir::{BinOp, Builder, CastOp, Flags, IntPred, Intrinsic, Op, Type, Value, low_mask, sign_extend};
use planish_rewrite::values::{erase_if_dead, erase_with_dead_operands, float_value, simplify_operation};

/// A value, or a number that takes the type of the operand beside it.
pub(super) trait Operand: Copy {
    fn value(self) -> Result<Value, u64>;
}

impl Operand for Value {
    fn value(self) -> Result<Value, u64> {
        Ok(self)
    }
}

impl Operand for u64 {
    fn value(self) -> Result<Value, u64> {
        Err(self)
    }
}

impl Combiner<'_> {
    pub fn bits(&self) -> u32 {
        self.ty.scalar_bits()
    }

    pub fn mask(&self) -> u64 {
        low_mask(self.bits())
    }

    pub fn signed(&self, number: u64) -> i64 {
        sign_extend(number, self.bits())
    }

    /// `value`, if nothing else uses it.
    #[inline]
    pub fn sole(&self, value: Value) -> Option<Value> {
        self.has_one_use(value).then_some(value)
    }

    pub fn known(&self, value: Value) -> KnownBits {
        known_bits(self, self.cx, value)
    }

    pub fn range(&self, value: Value) -> Option<Range> {
        range_of(self, self.cx, value)
    }

    pub fn non_negative(&self, value: Value) -> bool {
        is_non_negative(self, self.cx, value)
    }

    pub fn float(&self, value: Value) -> Option<f64> {
        float_value(self.cx, self.as_constant(value)?)
    }

    /// Whether the machine is as happy with integers of type `to` as with `from`.
    pub fn may_resize(&self, from: Type, to: Type) -> bool {
        let is_native = |ty: Type| matches!(ty.scalar_bits(), 1 | 8 | 16 | 32 | 64);
        is_native(to) || (!is_native(from) && to.scalar_bits() < from.scalar_bits()) || from.scalar_bits() <= 8
    }

    pub fn builder(&mut self) -> Builder<'_> {
        Builder::before(self.f, self.cx, self.inst)
    }

    /// `number` is zero-extended or truncated.
    pub fn number(&mut self, ty: Type, number: u64) -> Value {
        self.f.constant(self.cx, self.cx.const_words(ty, &[number]))
    }

    pub fn make(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Value {
        simplify_operation(self.f, self.cx, op, ty, flags, operands).unwrap_or_else(|| {
            let inst = self.builder().inst(op, ty, operands);
            self.f.set_flags(inst, flags);
            inst
        })
    }

    fn both(&mut self, x: impl Operand, y: impl Operand) -> [Value; 2] {
        let ty = x.value().or(y.value()).map_or(self.ty, |value| self.f.ty(value));
        [x.value(), y.value()].map(|operand| operand.unwrap_or_else(|number| self.number(ty, number)))
    }

    pub fn bin(&mut self, op: BinOp, x: impl Operand, y: impl Operand) -> Value {
        self.bin_with(op, Flags::NONE, x, y)
    }

    pub fn bin_with(&mut self, op: BinOp, flags: Flags, x: impl Operand, y: impl Operand) -> Value {
        let operands = self.both(x, y);
        self.make(Op::Binary(op), self.f.ty(operands[0]), flags, &operands)
    }

    pub fn cmp(&mut self, pred: IntPred, x: impl Operand, y: impl Operand) -> Value {
        let operands = self.both(x, y);
        self.make(Op::ICmp(pred), self.f.ty(operands[0]).with_scalar(Type::I1), Flags::NONE, &operands)
    }

    pub fn choose(&mut self, condition: Value, x: impl Operand, y: impl Operand) -> Value {
        let [x, y] = self.both(x, y);
        self.make(Op::Select, self.f.ty(x), Flags::NONE, &[condition, x, y])
    }

    pub fn cast(&mut self, op: CastOp, x: Value, ty: Type) -> Value {
        if self.f.ty(x) == ty { x } else { self.make(Op::Cast(op), ty, Flags::NONE, &[x]) }
    }

    pub fn resize(&mut self, x: Value, ty: Type, signed: bool) -> Value {
        let extend = if signed { CastOp::SExt } else { CastOp::ZExt };
        self.cast(if ty.scalar_bits() < self.f.ty(x).scalar_bits() { CastOp::Trunc } else { extend }, x, ty)
    }

    pub fn not(&mut self, x: Value) -> Value {
        let ones = self.f.int(self.cx, self.f.ty(x), -1);
        self.bin(BinOp::Xor, x, ones)
    }

    /// Whether `not` of this value costs no instruction in the end.
    pub fn is_free_to_invert(&self, x: Value) -> bool {
        self.as_unsigned(x).is_some()
            || self.as_not(x).is_some()
            || (matches!(self.op(x), Op::ICmp(_) | Op::FCmp(_)) && self.has_one_use(x))
    }

    /// A call whose result has the type of its first argument.
    pub fn call(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        let ty = self.f.ty(args[0]);
        self.builder().intrinsic(intrinsic, ty, args)
    }

    /// The minimum or maximum that gives `x` when `x pred y`.
    pub fn min_max(&mut self, pred: IntPred, x: Value, y: impl Operand) -> Value {
        let intrinsic = match pred {
            IntPred::Slt | IntPred::Sle => Intrinsic::SMin,
            IntPred::Sgt | IntPred::Sge => Intrinsic::SMax,
            IntPred::Ult | IntPred::Ule => Intrinsic::UMin,
            _ => Intrinsic::UMax,
        };
        let args = self.both(x, y);
        self.call(intrinsic, &args)
    }

    /// Changes the instruction in place. Its flags and metadata stay.
    pub fn update(&mut self, op: Op, operands: &[Value]) -> Option<Value> {
        self.f.set_op(self.inst, op);
        self.f.set_operands(self.inst, operands);
        Some(self.inst)
    }

    pub fn update_operand(&mut self, index: usize, value: Value) -> Option<Value> {
        let old = self.operand(self.inst, index);
        self.f.set_operand(self.inst, index, value);
        erase_if_dead(self.f, self.cx, old);
        Some(self.inst)
    }

    pub fn erase(&mut self) -> Option<Value> {
        erase_with_dead_operands(self.f, self.cx, self.inst);
        Some(self.inst)
    }
}

#[inline]
pub(super) fn need(condition: bool) -> Option<()> {
    condition.then_some(())
}

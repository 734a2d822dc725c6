//! Finds a constant or an existing value that an operation may be replaced by. It makes no instructions.

mod compare;
mod integer;
mod other;

use super::{Rule, float_value, fold_operands};
use planish_ir::{BinOp, Context, Flags, Function, Op, Type, Value, low_mask};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Only looks at the shape of the operands.
    Quick,
    /// Also asks for ranges and known bits.
    Thorough,
}

/// Integer constants in rules are zero-extended, as `Function::as_unsigned` gives them.
pub struct Simplifier<'a> {
    pub f: &'a mut Function,
    pub cx: &'a Context,
    /// The rule that last applied.
    pub rule: &'static str,
    effort: Effort,
    ty: Type,
    flags: Flags,
}

impl std::ops::Deref for Simplifier<'_> {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        self.f
    }
}

pub fn simplifier_rules() -> impl Iterator<Item = &'static Rule> {
    [integer::RULES, compare::RULES, other::RULES].into_iter().flatten()
}

/// What may replace `inst`. A phi's replacement dominates it wherever the phi can be reached.
#[inline]
pub fn simplify(f: &mut Function, cx: &Context, inst: Value, effort: Effort) -> Option<Value> {
    Simplifier::new(f, cx, effort).inst(inst)
}

/// What an instruction would simplify to, if there were one. For a call the callee comes first.
#[inline]
pub fn simplify_operation(
    f: &mut Function,
    cx: &Context,
    op: Op,
    ty: Type,
    flags: Flags,
    operands: &[Value],
) -> Option<Value> {
    Simplifier::new(f, cx, Effort::Quick).operation(op, ty, flags, operands)
}

impl<'a> Simplifier<'a> {
    #[inline]
    pub fn new(f: &'a mut Function, cx: &'a Context, effort: Effort) -> Self {
        Self { f, cx, rule: "", effort, ty: Type::VOID, flags: Flags::NONE }
    }

    #[inline]
    pub fn inst(&mut self, inst: Value) -> Option<Value> {
        let (op, ty, flags) = (self.op(inst), self.ty(inst), self.flags(inst));
        let result = match (op, self.f.operands(inst)) {
            (Op::Phi, _) => other::phi(self, inst),
            (Op::Load(_), &[address]) if !self.is_constant(address) => None,
            (Op::Call(_), _) if self.intrinsic(inst).is_none_or(|intrinsic| !intrinsic.is_pure()) => None,
            _ if ty == Type::VOID => None,
            (_, &[x]) => self.operation(op, ty, flags, &[x]),
            (_, &[x, y]) => self.operation(op, ty, flags, &[x, y]),
            (_, &[x, y, z]) => self.operation(op, ty, flags, &[x, y, z]),
            (_, operands) => self.operation(op, ty, flags, &smallvec::SmallVec::<[Value; 8]>::from_slice(operands)),
        };
        result.filter(|&result| result != inst)
    }

    pub fn operation(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Option<Value> {
        (self.ty, self.flags) = (ty, flags);
        if let Some(folded) = fold_operands(self.f, self.cx, op, ty, flags, operands) {
            self.rule = "fold_constants";
            return Some(folded);
        }
        match (op, operands) {
            (Op::Binary(op), &[x, y]) if op.is_commutative() && self.is_constant(x) => self.binary(op, y, x),
            (Op::Binary(op), &[x, y]) => self.binary(op, x, y),
            (Op::ICmp(pred), &[x, y]) if self.is_constant(x) => compare::icmp(self, pred.swapped(), y, x),
            (Op::ICmp(pred), &[x, y]) => compare::icmp(self, pred, x, y),
            (Op::FCmp(pred), &[x, y]) => compare::fcmp(self, pred, x, y),
            (Op::Select, &[condition, x, y]) => compare::select(self, condition, x, y),
            (Op::Cast(op), &[x]) => other::cast(self, op, x),
            (Op::FNeg | Op::Freeze, &[x]) => other::unary(self, op, x),
            (Op::Gep(element), &[base, ref indices @ ..]) => other::gep(self, element, base, indices),
            (Op::ExtractValue(path), &[whole]) => other::extract_value(self, whole, self.cx.indices(path)),
            (Op::InsertValue(_), &[whole, member]) => other::insert_value(self, op, whole, member),
            (Op::ExtractElement, &[vector, index]) => other::extract_lane(self, vector, index),
            (Op::InsertElement, &[vector, value, index]) => other::insert_lane(self, vector, value, index),
            (Op::Shuffle(mask), &[x, y]) => other::shuffle(self, x, y, self.cx.indices(mask)),
            (Op::Call(_), &[callee, x, ref rest @ ..]) => match self.op(callee) {
                Op::Global(_, Some(intrinsic)) => {
                    other::call(self, intrinsic, x, rest.first().copied().unwrap_or(x), rest)
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn binary(&mut self, op: BinOp, x: Value, y: Value) -> Option<Value> {
        if op.is_float() {
            return other::float_binary(self, op, x, y);
        }
        if self.is_constant(y) {
            return integer::with_constant(self, op, x, y);
        }
        let either_order = |s: &mut Self, group: fn(&mut Simplifier, Value, Value) -> Option<Value>| {
            group(s, x, y).or_else(|| group(s, y, x))
        };
        match op {
            BinOp::Add => either_order(self, integer::add),
            BinOp::Sub => integer::sub(self, x, y),
            BinOp::And | BinOp::Or => integer::and_or(self, op, x, y).or_else(|| integer::and_or(self, op, y, x)),
            BinOp::Xor => either_order(self, integer::xor),
            BinOp::Mul => None,
            _ => integer::divide_or_shift(self, op, x, y),
        }
    }

    fn thorough(&self) -> Option<()> {
        (self.effort == Effort::Thorough).then_some(())
    }

    fn mask(&self) -> u64 {
        low_mask(self.ty.scalar_bits())
    }

    fn float(&self, value: Value) -> Option<f64> {
        float_value(self.cx, self.as_constant(value)?)
    }

    /// This number in the result's type, if `condition` holds.
    #[inline]
    fn number_if(&mut self, condition: bool, number: i64) -> Option<Value> {
        condition.then(|| self.f.int(self.cx, self.ty, number))
    }

    fn truth(&mut self, truth: bool) -> Option<Value> {
        self.number_if(true, truth.into())
    }

    #[inline]
    fn poison_if(&mut self, condition: bool) -> Option<Value> {
        condition.then(|| self.f.poison(self.ty))
    }
}

//! Taking values apart. Integer constants match only up to 64 bits a lane, and are given zero-extended.

use planish_ir::{BinOp, CastOp, Function, IntPred, Intrinsic, Op, Type, Value};

pub trait Patterns {
    fn as_binary(&self, value: Value, op: BinOp) -> Option<(Value, Value)>;
    /// An operation whose right operand is a constant.
    fn as_binary_imm(&self, value: Value, op: BinOp) -> Option<(Value, u64)>;
    /// The other operand of a commutative operation that has `operand` on either side.
    fn other_operand(&self, value: Value, op: BinOp, operand: Value) -> Option<Value>;
    fn as_not(&self, value: Value) -> Option<Value>;
    fn as_neg(&self, value: Value) -> Option<Value>;
    fn as_cast(&self, value: Value, op: CastOp) -> Option<Value>;
    /// The source of a `zext` or `sext`, and whether it is the latter.
    fn as_extension(&self, value: Value) -> Option<(Value, bool)>;
    fn as_icmp(&self, value: Value) -> Option<(IntPred, Value, Value)>;
    fn as_icmp_imm(&self, value: Value) -> Option<(IntPred, Value, u64)>;
    fn as_select(&self, value: Value) -> Option<(Value, Value, Value)>;
    /// `a & b` on conditions, or the `select a, b, false` that stops `b`'s poison.
    fn as_logical_and(&self, value: Value) -> Option<(Value, Value)>;
    /// `a | b` on conditions, or `select a, true, b`.
    fn as_logical_or(&self, value: Value) -> Option<(Value, Value)>;
    /// An integer minimum or maximum, with the strict predicate under which it gives its left operand.
    fn as_min_max(&self, value: Value) -> Option<(IntPred, Value, Value)>;
    /// The first argument of a call to `intrinsic`.
    fn as_intrinsic(&self, value: Value, intrinsic: Intrinsic) -> Option<Value>;
}

impl Patterns for Function {
    #[inline]
    fn as_binary(&self, value: Value, op: BinOp) -> Option<(Value, Value)> {
        matches!(self.op(value), Op::Binary(found) if found == op).then(|| self.pair(value))
    }

    #[inline]
    fn as_binary_imm(&self, value: Value, op: BinOp) -> Option<(Value, u64)> {
        let (left, right) = self.as_binary(value, op)?;
        Some((left, self.as_unsigned(right)?))
    }

    #[inline]
    fn other_operand(&self, value: Value, op: BinOp, operand: Value) -> Option<Value> {
        let (left, right) = self.as_binary(value, op)?;
        if left == operand { Some(right) } else { (right == operand).then_some(left) }
    }

    #[inline]
    fn as_not(&self, value: Value) -> Option<Value> {
        self.as_binary(value, BinOp::Xor).filter(|pair| self.is_all_ones(pair.1)).map(|pair| pair.0)
    }

    #[inline]
    fn as_neg(&self, value: Value) -> Option<Value> {
        self.as_binary(value, BinOp::Sub).filter(|pair| self.is_zero(pair.0)).map(|pair| pair.1)
    }

    #[inline]
    fn as_cast(&self, value: Value, op: CastOp) -> Option<Value> {
        matches!(self.op(value), Op::Cast(found) if found == op).then(|| self.operand(value, 0))
    }

    #[inline]
    fn as_extension(&self, value: Value) -> Option<(Value, bool)> {
        let Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)) = self.op(value) else { return None };
        Some((self.operand(value, 0), op == CastOp::SExt))
    }

    #[inline]
    fn as_icmp(&self, value: Value) -> Option<(IntPred, Value, Value)> {
        let Op::ICmp(pred) = self.op(value) else { return None };
        Some((pred, self.operand(value, 0), self.operand(value, 1)))
    }

    #[inline]
    fn as_icmp_imm(&self, value: Value) -> Option<(IntPred, Value, u64)> {
        let (pred, left, right) = self.as_icmp(value)?;
        Some((pred, left, self.as_unsigned(right)?))
    }

    #[inline]
    fn as_select(&self, value: Value) -> Option<(Value, Value, Value)> {
        matches!(self.op(value), Op::Select)
            .then(|| (self.operand(value, 0), self.operand(value, 1), self.operand(value, 2)))
    }

    #[inline]
    fn as_logical_and(&self, value: Value) -> Option<(Value, Value)> {
        match self.op(value) {
            _ if self.ty(value).scalar() != Type::I1 => None,
            Op::Binary(BinOp::And) => Some(self.pair(value)),
            Op::Select if self.is_zero(self.operand(value, 2)) && self.ty(self.operand(value, 0)) == self.ty(value) => {
                Some(self.pair(value))
            }
            _ => None,
        }
    }

    #[inline]
    fn as_logical_or(&self, value: Value) -> Option<(Value, Value)> {
        match self.op(value) {
            _ if self.ty(value).scalar() != Type::I1 => None,
            Op::Binary(BinOp::Or) => Some(self.pair(value)),
            Op::Select
                if self.is_all_ones(self.operand(value, 1)) && self.ty(self.operand(value, 0)) == self.ty(value) =>
            {
                Some((self.operand(value, 0), self.operand(value, 2)))
            }
            _ => None,
        }
    }

    #[inline]
    fn as_min_max(&self, value: Value) -> Option<(IntPred, Value, Value)> {
        let pred = match self.intrinsic(value)? {
            Intrinsic::SMin => IntPred::Slt,
            Intrinsic::SMax => IntPred::Sgt,
            Intrinsic::UMin => IntPred::Ult,
            Intrinsic::UMax => IntPred::Ugt,
            _ => return None,
        };
        Some((pred, self.operand(value, 1), self.operand(value, 2)))
    }

    #[inline]
    fn as_intrinsic(&self, value: Value, intrinsic: Intrinsic) -> Option<Value> {
        (self.intrinsic(value) == Some(intrinsic)).then(|| self.operand(value, 1))
    }
}

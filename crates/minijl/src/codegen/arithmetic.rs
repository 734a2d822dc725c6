//! Operations on numbers. The library has ruled out the cases that planish leaves undefined.

use super::Emitter;
use super::layout::scalar_type;
use crate::types::Scalar;
use planish::{Comparison, Conversion, Operator, Value};

/// Picks what is for floats, for signed integers, or for the others.
fn by_kind<T: Copy>(kind: Scalar, choices: [T; 3]) -> T {
    choices[match kind {
        Scalar::Float => 0,
        Scalar::Integer { signed: true, .. } => 1,
        _ => 2,
    }]
}

fn bits(kind: Scalar) -> u8 {
    match kind {
        Scalar::Bool => 1,
        Scalar::Integer { bits, .. } => bits,
        Scalar::Float => 64,
    }
}

impl Emitter<'_, '_> {
    pub(super) fn primitive(&self, name: &str, kind: Scalar, operands: &[Value]) -> Value {
        use {Comparison::*, Operator::*};
        let binary = |choices| self.b.binary(by_kind(kind, choices), operands[0], operands[1]);
        let compare = |choices| self.b.compare(by_kind(kind, choices), operands[0], operands[1]);
        match name {
            "neg" => self.b.negate(operands[0]),
            "add" => binary([FAdd, Add, Add]),
            "sub" => binary([FSub, Sub, Sub]),
            "mul" => binary([FMul, Mul, Mul]),
            "div" => binary([FDiv, SDiv, UDiv]),
            "rem" => binary([FRem, SRem, URem]),
            "and" => binary([And; 3]),
            "or" => binary([Or; 3]),
            "xor" => binary([Xor; 3]),
            "shl" => binary([Shl; 3]),
            "shr" => binary([AShr, AShr, LShr]),
            "lshr" => binary([LShr; 3]),
            "eq" => compare([FEq, Eq, Eq]),
            "ne" => compare([FNe, Ne, Ne]),
            "lt" => compare([FLt, SLt, ULt]),
            "le" => compare([FLe, SLe, ULe]),
            _ => unreachable!("the library uses no primitive `{name}`"),
        }
    }

    pub(super) fn convert_number(&self, value: Value, from: Scalar, to: Scalar, keeps_bits: bool) -> Value {
        use Conversion::*;
        let conversion = match (from, to) {
            _ if scalar_type(from) == scalar_type(to) => return value,
            _ if keeps_bits => Reinterpret,
            (Scalar::Float, _) => by_kind(to, [FloatToSigned, FloatToSigned, FloatToUnsigned]),
            (_, Scalar::Float) => by_kind(from, [SignedToFloat, SignedToFloat, UnsignedToFloat]),
            _ if bits(to) < bits(from) => Truncate,
            _ => by_kind(from, [SignExtend, SignExtend, ZeroExtend]),
        };
        self.b.convert(conversion, value, scalar_type(to))
    }
}

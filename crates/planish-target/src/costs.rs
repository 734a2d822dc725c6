//! What operations cost on a target.

use crate::Features;
use planish_ir::{Intrinsic, Op, Type};

/// Costs are reciprocal throughputs, where a scalar integer add is 1. Types need not be legal: a cost includes the
/// splitting or scalarizing that the back end would do.
pub trait CostModel: Sync {
    /// The width that vectorizers should aim for, or zero if the target has no vectors.
    fn vector_bits(&self, features: Features) -> u32;

    fn vector_registers(&self, features: Features) -> u32;

    /// `ty` is the result's type. `source` is the first operand's, which matters for casts, compares and stores.
    fn operation(&self, features: Features, op: Op, ty: Type, source: Type) -> u32;

    /// `ty` is the first overloaded type. This covers masked accesses, gathers and reductions too.
    fn intrinsic(&self, features: Features, intrinsic: Intrinsic, ty: Type) -> u32;

    /// A `shufflevector` whose inputs have type `source`.
    fn shuffle(&self, features: Features, source: Type, mask: &[u32]) -> u32;

    /// Whether one instruction subtracts in the even lanes of this vector and adds in the odd ones.
    fn alternates(&self, _: Features, _: Type) -> bool {
        false
    }
}

/// For targets without a back end: nothing gains from vectors.
pub struct ScalarCosts;

impl CostModel for ScalarCosts {
    fn vector_bits(&self, _: Features) -> u32 {
        0
    }

    fn vector_registers(&self, _: Features) -> u32 {
        0
    }

    fn operation(&self, _: Features, _: Op, ty: Type, source: Type) -> u32 {
        ty.lanes().max(source.lanes()).max(1)
    }

    fn intrinsic(&self, _: Features, _: Intrinsic, ty: Type) -> u32 {
        ty.lanes().max(1)
    }

    fn shuffle(&self, _: Features, _: Type, mask: &[u32]) -> u32 {
        mask.len() as u32
    }
}

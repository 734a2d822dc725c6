//! Sums of multiples of things that do not change in a loop.

use planish_ir::{IntPred, Value, low_mask, sign_extend};
use smallvec::SmallVec;

/// What a sum does not look into. One that is wider than the sum is truncated, and a pointer stands for its address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Atom {
    Value(Value),
    /// See `Evolution::compound`.
    Compound(u32),
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Compound {
    Product(Linear, Linear),
    /// To 64 bits; signed if the flag is set.
    Extension(Linear, bool),
    /// Unsigned. It is `exact` if nothing remains.
    Quotient {
        sum: Linear,
        divisor: u64,
        exact: bool,
    },
    /// Unsigned, of the frozen operands.
    Minimum(Linear, Linear),
    /// The last sum if the first two compare this way, else zero.
    When(IntPred, Linear, Linear, Linear),
}

/// `constant + Σ factor × atom`, modulo 2 to the `bits`. Numbers are kept sign-extended, and terms sorted.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Linear {
    pub bits: u32,
    pub constant: i64,
    pub terms: SmallVec<[(Atom, i64); 2]>,
}

impl Linear {
    #[inline]
    pub fn constant(bits: u32, value: i64) -> Self {
        Self { bits, constant: sign_extend(value as u64, bits), terms: SmallVec::new() }
    }

    #[inline]
    pub fn atom(bits: u32, atom: Atom) -> Self {
        Self { bits, constant: 0, terms: smallvec::smallvec![(atom, sign_extend(1, bits))] }
    }

    #[inline]
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn as_unsigned(&self) -> Option<u64> {
        self.as_constant().map(|value| value as u64 & low_mask(self.bits))
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.as_constant() == Some(0)
    }

    pub fn offset(mut self, amount: i64) -> Self {
        self.constant = sign_extend(self.constant.wrapping_add(amount) as u64, self.bits);
        self
    }

    /// This plus `factor` times `other`, which is at least as wide.
    pub fn plus_times(mut self, other: &Self, factor: i64) -> Self {
        for &(atom, own) in &other.terms {
            let (added, bits) = (own.wrapping_mul(factor), self.bits);
            let index = self.terms.iter().take_while(|term| term.0 < atom).count();
            if self.terms.get(index).is_none_or(|term| term.0 != atom) {
                self.terms.insert(index, (atom, 0));
            }
            match sign_extend(self.terms[index].1.wrapping_add(added) as u64, bits) {
                0 => _ = self.terms.remove(index),
                sum => self.terms[index].1 = sum,
            }
        }
        self.offset(other.constant.wrapping_mul(factor))
    }

    pub fn plus(self, other: &Self) -> Self {
        self.plus_times(other, 1)
    }

    pub fn minus(self, other: &Self) -> Self {
        self.plus_times(other, -1)
    }

    pub fn times(&self, factor: i64) -> Self {
        Self::constant(self.bits, 0).plus_times(self, factor)
    }

    /// How much greater this is than `other`, if that is a constant.
    #[inline]
    pub fn distance_from(&self, other: &Self) -> Option<i64> {
        (self.bits == other.bits && self.terms == other.terms)
            .then(|| sign_extend(self.constant.wrapping_sub(other.constant) as u64, self.bits))
    }
}

/// In iteration `i`, counted from zero, the value is `start + i × step`, or for a pointer that many bytes past `base`.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Recurrence {
    pub base: Option<Value>,
    pub start: Linear,
    pub step: Linear,
}

impl Recurrence {
    pub fn invariant(start: Linear) -> Self {
        Self { base: None, step: Linear::constant(start.bits, 0), start }
    }

    #[inline]
    pub fn is_invariant(&self) -> bool {
        self.step.is_zero()
    }

    /// This plus `factor` times the integer `other`.
    pub fn plus_times(self, other: &Self, factor: i64) -> Self {
        Self {
            start: self.start.plus_times(&other.start, factor),
            step: self.step.plus_times(&other.step, factor),
            ..self
        }
    }

    /// How much greater this is than `other` in every iteration, if that is a constant.
    #[inline]
    pub fn distance_from(&self, other: &Self) -> Option<i64> {
        self.start.distance_from(&other.start).filter(|_| self.base == other.base && self.step == other.step)
    }

    /// The first value, with a pointer as its address.
    pub fn first(&self) -> Linear {
        let base = |base: Value| Linear::atom(self.start.bits, Atom::Value(base));
        self.base.map_or_else(|| self.start.clone(), |value| base(value).plus(&self.start))
    }
}

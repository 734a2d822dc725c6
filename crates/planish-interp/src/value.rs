//! Values, and the ways in which a run can stop.

use ethnum::{I256, U256};
use std::rc::Rc;

pub(crate) const MAX_BITS: u32 = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Val {
    /// A scalar that is poison, or the result of a `void` call.
    Poison,
    /// An integer, a float or an address, zero-extended.
    Bits(U256),
    /// The members of an aggregate, or the lanes of a vector.
    Parts(Rc<[Val]>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The program has undefined behaviour.
    Undefined(String),
    /// The interpreter cannot run the program, or not for this long.
    Unsupported(String),
    /// An exception is looking for a landing pad.
    Unwinding,
    /// A `longjmp` is looking for the `setjmp` of the buffer at this address.
    Jumping(u64),
}

pub(crate) type Run<T> = Result<T, Stop>;

pub(crate) fn undefined<T>(what: &str) -> Run<T> {
    Err(Stop::Undefined(what.into()))
}

pub(crate) fn unsupported<T>(what: impl std::fmt::Display) -> Run<T> {
    Err(Stop::Unsupported(what.to_string()))
}

impl Val {
    pub fn of(bits: impl Into<U256>) -> Self {
        Self::Bits(bits.into())
    }

    /// `None` for poison.
    pub fn bits(&self) -> Option<U256> {
        if let Self::Bits(bits) = self { Some(*bits) } else { None }
    }

    /// Whether an optimizer may put this where the program had `original`.
    pub fn refines(&self, original: &Self) -> bool {
        match (self, original) {
            (Self::Parts(parts), Self::Parts(originals)) => parts.iter().zip(&**originals).all(|(a, b)| a.refines(b)),
            _ => *original == Self::Poison || self == original,
        }
    }

    /// The low 64 bits of a scalar that must not be poison.
    pub(crate) fn word(&self) -> Run<u64> {
        self.bits().map_or_else(|| undefined("poison where a value is needed"), |bits| Ok(bits.as_u64()))
    }

    /// A scalar stands for each of its lanes.
    pub(crate) fn part(&self, index: usize) -> &Val {
        if let Self::Parts(parts) = self { &parts[index] } else { self }
    }

    pub(crate) fn parts(&self) -> &[Val] {
        if let Self::Parts(parts) = self { parts } else { std::slice::from_ref(self) }
    }

    pub(crate) fn holds_poison(&self) -> bool {
        if let Self::Parts(parts) = self { parts.iter().any(Self::holds_poison) } else { *self == Self::Poison }
    }
}

impl From<Option<U256>> for Val {
    fn from(bits: Option<U256>) -> Self {
        bits.map_or(Self::Poison, Self::Bits)
    }
}

impl FromIterator<Val> for Val {
    fn from_iter<I: IntoIterator<Item = Val>>(parts: I) -> Self {
        Self::Parts(parts.into_iter().collect())
    }
}

pub(crate) fn mask(bits: u32) -> U256 {
    U256::MAX >> (MAX_BITS - bits)
}

pub(crate) fn signed(value: U256, bits: u32) -> I256 {
    (value << (MAX_BITS - bits)).as_i256() >> (MAX_BITS - bits)
}

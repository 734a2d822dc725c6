//! The lattice of inference.

use super::Type;
use std::rc::Rc;

/// The concrete types that a value may have, in order. If there is none, the value is never computed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TypeSet(Rc<[Type]>);

impl TypeSet {
    pub fn single(&self) -> Option<Type> {
        if let [only] = *self.0 { Some(only) } else { None }
    }

    pub fn includes(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0) || other.iter().all(|ty| self.binary_search(ty).is_ok())
    }

    /// Says whether the set grew.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let grows = !self.includes(other);
        if grows {
            *self = if self.is_empty() { other.clone() } else { self.iter().chain(other.iter()).copied().collect() };
        }
        grows
    }

    pub fn filter(&self, mut keeps: impl FnMut(Type) -> bool) -> Self {
        Self(self.iter().copied().filter(|&ty| keeps(ty)).collect())
    }
}

impl From<Type> for TypeSet {
    fn from(ty: Type) -> Self {
        Self([ty].into())
    }
}

impl FromIterator<Type> for TypeSet {
    fn from_iter<I: IntoIterator<Item = Type>>(types: I) -> Self {
        let mut types = Vec::from_iter(types);
        types.sort_unstable();
        types.dedup();
        Self(types.into())
    }
}

impl std::ops::Deref for TypeSet {
    type Target = [Type];

    fn deref(&self) -> &[Type] {
        &self.0
    }
}

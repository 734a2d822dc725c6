//! What `globals-aa` leaves for alias analysis.

use planish_ir::{EntityRef, GlobalId, ModRef};

/// Which of the tracked variables a function, with all that it calls, may read and write: one bit for each class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GlobalEffects {
    pub reads: u64,
    pub writes: u64,
}

impl GlobalEffects {
    pub const ALL: Self = Self { reads: u64::MAX, writes: u64::MAX };

    pub fn union(self, other: Self) -> Self {
        Self { reads: self.reads | other.reads, writes: self.writes | other.writes }
    }
}

/// A variable is tracked if it is internal, and only ever loaded and stored by name.
#[derive(Default)]
pub struct GlobalFacts {
    /// By global: the bit that stands for a tracked variable, else zero. Variables may share a bit.
    pub classes: Vec<u64>,
    /// By global.
    pub effects: Vec<GlobalEffects>,
}

impl GlobalFacts {
    pub fn class_of(&self, variable: GlobalId) -> u64 {
        self.classes.get(variable.index()).copied().unwrap_or(0)
    }

    /// What a call of `callee` may do to `variable`.
    pub fn effect_on(&self, callee: GlobalId, variable: GlobalId) -> ModRef {
        let class = self.class_of(variable);
        let Some(effects) = self.effects.get(callee.index()).filter(|_| class != 0) else { return ModRef::READ_WRITE };
        let part = |classes: u64, access: ModRef| if classes & class != 0 { access } else { ModRef::NONE };
        part(effects.reads, ModRef::READ) | part(effects.writes, ModRef::WRITE)
    }
}

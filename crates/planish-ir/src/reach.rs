//! Which globals a module needs.

use crate::{Context, Global, GlobalId};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

/// A walk from the globals that must stay. It follows initializers and comdats itself, and its driver follows bodies.
pub struct Reach<'c> {
    cx: &'c Context,
    reached: EntitySet<GlobalId>,
    pending: Vec<GlobalId>,
    groups: FxHashMap<&'c [u8], Vec<GlobalId>>,
}

impl<'c> Reach<'c> {
    /// Starts from every global but those that `is_candidate` accepts and that may be dropped.
    pub fn new(cx: &'c Context, is_candidate: impl Fn(&Context, &Global) -> bool) -> Self {
        let mut reach = Self { cx, reached: EntitySet::new(), pending: Vec::new(), groups: FxHashMap::default() };
        for &id in cx.global_ids() {
            let global = cx.global(id);
            let may_go = global.linkage.is_discardable() || global.is_declaration();
            if !may_go || global.name.starts_with(b"llvm.dbg.") || !is_candidate(cx, global) {
                reach.keep(id);
            }
            global.comdat.iter().for_each(|comdat| reach.groups.entry(&comdat.name).or_default().push(id));
        }
        reach
    }

    pub fn keep(&mut self, id: GlobalId) {
        if self.reached.insert(id) {
            self.pending.push(id);
        }
    }

    pub fn has_reached_all(&self) -> bool {
        self.cx.global_ids().iter().all(|&id| self.reached.contains(id))
    }

    pub fn finish(self) -> EntitySet<GlobalId> {
        self.reached
    }
}

impl Iterator for Reach<'_> {
    type Item = GlobalId;

    /// A global that was reached and not given yet. There may be more after further calls of `keep`.
    fn next(&mut self) -> Option<GlobalId> {
        let (cx, id) = (self.cx, self.pending.pop()?);
        let global = cx.global(id);
        global.operand().into_iter().for_each(|operand| cx.visit_globals(operand, &mut |id| self.keep(id)));
        let group = global.comdat.as_ref().and_then(|comdat| self.groups.remove(&*comdat.name));
        group.into_iter().flatten().for_each(|member| self.keep(member));
        Some(id)
    }
}

//! Finds what keeps a phi or select of references alive, so that it may need no slot of its own.

use super::trace::{Base, Root, Roots};
use planish_ir::{DomTree, Function};
use smallvec::{SmallVec, smallvec};

const MAX_SEARCH: usize = 32;

impl Roots {
    pub fn refine(&mut self, f: &Function, tree: &DomTree) {
        for root in self.all.keys() {
            if !self.all[root].inputs.is_empty() {
                self.all[root].keeper = self.keeper_of_merge(f, tree, root).unwrap_or(Base::Unmanaged);
            }
            if matches!(self.all[root].keeper, Base::Root(parent) if self.is_permanent(parent)) {
                self.all[root].keeper = Base::Permanent;
            }
        }
    }

    pub fn is_permanent(&self, root: Root) -> bool {
        self.all[root].keeper == Base::Permanent
    }

    /// The one root, defined before `merge`, that every input comes from, if they do not all live for good.
    fn keeper_of_merge(&self, f: &Function, tree: &DomTree, merge: Root) -> Option<Base> {
        // Past a phi, a root of the same block or a later one is that of an earlier iteration.
        let precedes = |root: Root, merge: Root| {
            let (early, late) = (self.all[root].value, self.all[merge].value);
            match f.block(early) == f.block(late) {
                true => !f.is_phi(late) && f.comes_before(early, late),
                false => tree.dominates(f.block(early), f.block(late)),
            }
        };
        let (mut seen, mut keeper): (SmallVec<[Root; 8]>, _) = (smallvec![merge], None);
        let mut pending: SmallVec<[Base; 8]> = SmallVec::from_slice(&self.all[merge].inputs);
        while let Some(base) = pending.pop() {
            match base {
                Base::Permanent => {}
                Base::Unmanaged if self.all[merge].lifted => {}
                Base::Unmanaged => return None,
                Base::Root(root) if seen.contains(&root) || self.is_permanent(root) => {}
                Base::Root(root) if precedes(root, merge) => {
                    keeper = Some(keeper.is_none_or(|known| known == root).then_some(root)?)
                }
                Base::Root(_) if seen.len() >= MAX_SEARCH => return None,
                Base::Root(root) => {
                    seen.push(root);
                    match (&*self.all[root].inputs, self.all[root].keeper) {
                        ([], Base::Unmanaged) => return None,
                        ([], parent) => pending.push(parent),
                        (inputs, _) => pending.extend_from_slice(inputs),
                    }
                }
            }
        }
        let Some(keeper) = keeper else { return Some(Base::Permanent) };
        seen.iter().all(|&root| precedes(keeper, root)).then_some(Base::Root(keeper))
    }
}

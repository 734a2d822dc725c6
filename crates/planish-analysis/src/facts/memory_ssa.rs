//! Memory SSA: all of memory as one variable, which every instruction that may write gives a new state.

use super::{Aliases, Location};
use planish_ir::{Block, Context, DomTree, EntityRef, Function, Intrinsic, Op, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryState {
    /// As the function found it.
    Entry,
    /// Just after this instruction.
    Def(Value),
    /// Where different states meet, on entry to this block.
    Phi(Block),
}

/// Stays usable while instructions are erased, and while ones that do not write are added; it has no entry for those.
pub struct MemorySsa {
    /// By value, for every instruction.
    before: Vec<MemoryState>,
    /// By block.
    on_entry: Vec<MemoryState>,
    on_exit: Vec<MemoryState>,
    /// By block: the last search that passed its phi.
    searched: Vec<u32>,
    search: u32,
}

impl MemorySsa {
    /// Gives every loop header a phi, needed or not. `remove_trivial_phis` makes the form minimal.
    pub fn new(f: &Function, cx: &Context, tree: &DomTree) -> Self {
        let mut memory = Self::unvisited(f);
        for &block in tree.rpo() {
            let mut state = memory.enter(f, block, |pred| tree.rpo_index(pred) < tree.rpo_index(block));
            for inst in f.insts(block) {
                state = memory.pass(f, cx, inst, state);
            }
            memory.leave(block, state);
        }
        memory
    }

    fn unvisited(f: &Function) -> Self {
        let by_block = vec![MemoryState::Entry; f.block_count()];
        let before = vec![MemoryState::Entry; f.value_count()];
        Self { before, on_entry: by_block.clone(), on_exit: by_block, searched: vec![0; f.block_count()], search: 0 }
    }

    fn enter(&mut self, f: &Function, block: Block, is_visited: impl Fn(Block) -> bool) -> MemoryState {
        let preds = f.preds(block);
        let first = preds.first().map_or(MemoryState::Entry, |&pred| self.on_exit(pred));
        let agree = preds.iter().all(|&pred| is_visited(pred) && self.on_exit(pred) == first);
        self.on_entry[block.index()] = if agree { first } else { MemoryState::Phi(block) };
        self.on_entry[block.index()]
    }

    #[inline]
    fn pass(&mut self, f: &Function, cx: &Context, inst: Value, state: MemoryState) -> MemoryState {
        self.before[inst.index()] = state;
        if Self::is_def(f, cx, inst) { MemoryState::Def(inst) } else { state }
    }

    fn leave(&mut self, block: Block, state: MemoryState) {
        self.on_exit[block.index()] = state;
    }

    /// Whether the instruction makes a new state.
    #[inline]
    pub fn is_def(f: &Function, cx: &Context, inst: Value) -> bool {
        f.may_write(cx, inst) && !matches!(f.intrinsic(inst), Some(Intrinsic::Assume | Intrinsic::NoAliasScopeDecl))
    }

    #[inline]
    pub fn before(&self, inst: Value) -> MemoryState {
        self.before[inst.index()]
    }

    /// The state once the instruction has run.
    #[inline]
    pub fn after(&self, f: &Function, cx: &Context, inst: Value) -> MemoryState {
        if Self::is_def(f, cx, inst) { MemoryState::Def(inst) } else { self.before(inst) }
    }

    /// Whether the instruction was there when this was computed.
    pub fn covers(&self, inst: Value) -> bool {
        inst.index() < self.before.len()
    }

    #[inline]
    pub fn on_entry(&self, block: Block) -> MemoryState {
        self.on_entry[block.index()]
    }

    #[inline]
    pub fn on_exit(&self, block: Block) -> MemoryState {
        self.on_exit[block.index()]
    }

    /// Replaces each phi that merges only itself and one other state by that state.
    pub fn remove_trivial_phis(&mut self, f: &Function, tree: &DomTree) {
        let resolve = |on_entry: &[MemoryState], mut state: MemoryState| loop {
            match state {
                MemoryState::Phi(block) if on_entry[block.index()] != state => state = on_entry[block.index()],
                _ => break state,
            }
        };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in tree.rpo() {
                let own = MemoryState::Phi(block);
                let preds = f.preds(block).iter().filter(|&&pred| tree.is_reachable(pred));
                let mut inputs =
                    preds.map(|&pred| resolve(&self.on_entry, self.on_exit(pred))).filter(|&input| input != own);
                if let Some(only) =
                    inputs.next().filter(|&first| self.on_entry(block) == own && inputs.all(|input| input == first))
                {
                    (self.on_entry[block.index()], changed) = (only, true);
                }
            }
        }
        let forwarded = self.on_entry.clone();
        for state in self.before.iter_mut().chain(&mut self.on_entry).chain(&mut self.on_exit) {
            *state = resolve(&forwarded, *state);
        }
    }

    /// Whether no instruction that `clobbers` lies on any path from `earlier`, a state that dominates, to `later`.
    /// Each step takes from `budget`, and the answer is no once that is spent.
    #[inline]
    pub fn is_undisturbed(
        &mut self,
        f: &Function,
        (earlier, later): (MemoryState, MemoryState),
        budget: &mut u32,
        mut clobbers: impl FnMut(Value) -> bool,
    ) -> bool {
        self.search += 1;
        let mut pending = SmallVec::<[MemoryState; 16]>::from_slice(&[later]);
        while let Some(state) = pending.pop() {
            match state {
                _ if state == earlier => {}
                _ if *budget == 0 => return false,
                MemoryState::Entry => return false,
                MemoryState::Def(inst) => {
                    *budget -= 1;
                    if !f.is_erased(inst) && clobbers(inst) {
                        return false;
                    }
                    pending.push(self.before(inst));
                }
                MemoryState::Phi(block) if self.searched[block.index()] != self.search => {
                    self.searched[block.index()] = self.search;
                    let Some(left) = budget.checked_sub(f.preds(block).len() as u32 / 2) else { return false };
                    *budget = left;
                    pending.extend(f.preds(block).iter().map(|&pred| self.on_exit(pred)));
                }
                MemoryState::Phi(_) => {}
            }
        }
        true
    }

    /// The nearest state at or above `state` that may have written `location`. The walk stops at the first phi, and
    /// when `budget` is spent.
    pub fn clobber(
        &self,
        f: &Function,
        cx: &Context,
        aliases: &mut Aliases,
        mut state: MemoryState,
        location: &Location,
        budget: &mut u32,
    ) -> MemoryState {
        while let MemoryState::Def(inst) = state {
            let creates = inst == location.object && !matches!(f.op(inst), Op::Load(_));
            if *budget == 0 || creates || (!f.is_erased(inst) && aliases.may_write(f, cx, inst, location)) {
                break;
            }
            *budget -= 1;
            state = self.before(inst);
        }
        state
    }
}

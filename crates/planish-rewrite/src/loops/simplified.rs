//! Simplified form: a loop has a preheader, one back edge, and exit blocks that only the loop branches to.

use planish_analysis::control::{Loop, Loops, SimpleLoop};
use planish_ir::{Block, Context, DomTree, Function, Op, Value, Word};
use planish_pass::Analyses;
use smallvec::SmallVec;
use std::rc::Rc;

/// Puts every loop in simplified form where its edges can be split, and gives the analyses of the result.
pub fn simplify_loops(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> (Rc<Loops>, Rc<DomTree>) {
    simplify_to(Goal::Everything, f, cx, analyses)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Everything,
    /// A preheader and one back edge for each innermost loop.
    InnermostEntries,
}

fn simplify_to(goal: Goal, f: &mut Function, cx: &Context, analyses: &mut Analyses) -> (Rc<Loops>, Rc<DomTree>) {
    let max_height = if goal == Goal::Everything { SimpleLoop::MAX_HEIGHT } else { 0 };
    // Splitting for one loop can spoil the form of a loop around it, which the next round repairs.
    const ROUNDS: usize = 4;
    for _ in 0..ROUNDS {
        let (loops, tree) = (analyses.get::<Loops>(f, cx), analyses.get::<DomTree>(f, cx));
        if loops.is_empty() {
            return (loops, tree);
        }
        let before = f.cfg_version();
        if f.blocks().count() != tree.rpo().len() && f.remove_unreachable_blocks() {
            continue;
        }
        let mut forms = Forms { goal, loops: &loops, added: Vec::new(), known: f.block_count() };
        loops.iter().rev().filter(|&id| loops.height(id) <= max_height).for_each(|id| forms.simplify(f, id));
        if f.cfg_version() == before {
            return (loops, tree);
        }
    }
    (analyses.get(f, cx), analyses.get(f, cx))
}

/// Gives each innermost loop to `visit`, which may change it as a loop pass may. Other code may share its exit blocks.
pub fn for_each_innermost_loop(
    f: &mut Function,
    cx: &Context,
    analyses: &mut Analyses,
    mut visit: impl FnMut(&mut Function, SimpleLoop, &mut Analyses),
) {
    if f.next_block(f.entry()).is_none() {
        return;
    }
    let (loops, tree) = simplify_to(Goal::InnermostEntries, f, cx, analyses);
    for id in loops.iter().filter(|&id| loops.height(id) == 0) {
        if let Some(current) = SimpleLoop::new(f, &loops, &tree, id) {
            visit(f, current, analyses);
        }
    }
}

/// Where two loops share a header, the latch of the inner one: it steps a counter that the other resets, and leaves
/// another as it is.
fn inner_latch(f: &Function, header: Block, latches: &[Block]) -> Option<Block> {
    let &[first, second] = latches else { return None };
    let is_inner = |&(inner, outer): &(Block, Block)| {
        let restarts = |phi: Value| {
            let (step, reset) = (f.incoming_from(phi, inner), f.incoming_from(phi, outer));
            step.is_some_and(|step| matches!(f.op(step), Op::Binary(_)) && f.operand(step, 0) == phi)
                && f.incoming(phi).any(|(from, start)| !latches.contains(&from) && Some(start) == reset)
        };
        f.phis(header).any(restarts) && f.phis(header).any(|phi| f.incoming_from(phi, inner) == Some(phi))
    };
    let can_split =
        !f.is_landing_pad(header) && f.preds(header).iter().all(|&pred| f.op(f.terminator(pred)) != Op::IndirectBr);
    [(first, second), (second, first)]
        .into_iter()
        .find(is_inner)
        .filter(|_| can_split && first != second)
        .map(|pair| pair.0)
}

struct Forms<'a> {
    goal: Goal,
    loops: &'a Loops,
    /// For each new block, an old one that is in the same loops, as far as outer loops care.
    added: Vec<Block>,
    known: usize,
}

impl Forms<'_> {
    fn contains(&self, id: Loop, block: Block) -> bool {
        let added = (block.as_u32() as usize).checked_sub(self.known);
        self.loops.contains(id, added.map_or(block, |index| self.added[index]))
    }

    /// Gathers the edges into `block` from inside the loop, or those from outside. `like` stands for the new block.
    fn gather(&mut self, f: &mut Function, id: Loop, block: Block, inside: bool, like: Block) -> Option<Block> {
        let preds: SmallVec<[Block; 4]> =
            f.preds(block).iter().copied().filter(|&pred| self.contains(id, pred) == inside).collect();
        if f.is_landing_pad(block) || preds.iter().any(|&pred| f.op(f.terminator(pred)) == Op::IndirectBr) {
            return None;
        }
        let like = (like.as_u32() as usize).checked_sub(self.known).map_or(like, |index| self.added[index]);
        self.added.push(like);
        Some(f.split_preds(block, &preds))
    }

    fn simplify(&mut self, f: &mut Function, id: Loop) {
        let header = self.loops.header(id);
        let (latches, entries): (SmallVec<[Block; 4]>, SmallVec<[Block; 4]>) =
            f.preds(header).iter().copied().partition(|&pred| self.contains(id, pred));
        if let Some(inner) = inner_latch(f, header, &latches) {
            // The new block is the header of the outer loop, which the next round finds.
            let outer: SmallVec<[Block; 4]> = f.preds(header).iter().copied().filter(|&pred| pred != inner).collect();
            self.added.push(header);
            f.split_preds(header, &outer);
            super::fold_trivial_phis(f, header);
            return;
        }
        if !matches!(entries[..], [only] if f.op(f.terminator(only)) == Op::Br) {
            let around = self.loops.parent(id).map_or(f.entry(), |parent| self.loops.header(parent));
            self.gather(f, id, header, false, around);
        }
        if latches.len() > 1
            && let Some(latch) = self.gather(f, id, header, true, header)
        {
            f.move_block(latch, latches.last().copied());
            for end in latches.iter().map(|&old| f.terminator(old)).collect::<SmallVec<[Value; 4]>>() {
                if let Some(hints) = f.attachment(end, Word::LOOP) {
                    f.set_attachment(f.terminator(latch), Word::LOOP, Some(hints));
                    f.set_attachment(end, Word::LOOP, None);
                }
            }
        }
        if self.goal == Goal::InnermostEntries {
            return;
        }
        for exit in self.loops.exit_blocks(f, id) {
            if !self.contains(id, exit) && f.preds(exit).iter().any(|&pred| !self.contains(id, pred)) {
                self.gather(f, id, exit, true, exit);
            }
        }
    }
}

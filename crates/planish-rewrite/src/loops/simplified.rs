//! Simplified form: a loop has a preheader, one back edge, and exit blocks that only the loop branches to.

use planish_analysis::control::{Loop, Loops};
use planish_ir::{Block, Context, DomTree, Function, Op, Value, Word};
use planish_pass::Analyses;
use smallvec::SmallVec;
use std::rc::Rc;

/// Loops that hold deeper nests are left alone, so that work on each loop's blocks adds up to linear time.
const MAX_HEIGHT: u32 = 12;

/// A loop with a preheader and one back edge.
///
/// The analyses date from before any loop beside this one was transformed. They are right about this loop and about
/// the blocks that its header dominates, provided that disjoint loops are taken in the order of their ids.
#[derive(Clone, Copy)]
pub struct SimpleLoop<'a> {
    pub id: Loop,
    pub loops: &'a Loops,
    pub tree: &'a DomTree,
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
}

impl<'a> SimpleLoop<'a> {
    pub fn new(f: &Function, loops: &'a Loops, tree: &'a DomTree, id: Loop) -> Option<Self> {
        let (preheader, latch) = (loops.preheader(f, id)?, loops.latch(f, id)?);
        (loops.height(id) <= MAX_HEIGHT).then_some(Self { id, loops, tree, preheader, header: loops.header(id), latch })
    }

    /// In reverse post-order, the header first.
    #[inline]
    pub fn blocks(&self) -> &'a [Block] {
        self.loops.blocks(self.id)
    }

    pub fn insts(&self, f: &Function) -> impl Iterator<Item = Value> {
        self.loops.insts(f, self.id)
    }

    #[inline]
    pub fn contains(&self, block: Block) -> bool {
        self.loops.contains(self.id, block)
    }

    /// Whether `value` is defined outside the loop.
    #[inline]
    pub fn is_invariant(&self, f: &Function, value: Value) -> bool {
        self.loops.is_invariant(f, self.id, value)
    }

    pub fn is_innermost(&self) -> bool {
        self.loops.height(self.id) == 0
    }

    /// Whether `block` is in this loop and in none inside it.
    #[inline]
    pub fn owns(&self, block: Block) -> bool {
        self.loops.innermost(block) == Some(self.id)
    }

    pub fn is_exiting(&self, f: &Function, block: Block) -> bool {
        self.loops.is_exiting(f, self.id, block)
    }

    pub fn exit_blocks(&self, f: &Function) -> SmallVec<[Block; 8]> {
        self.loops.exit_blocks(f, self.id)
    }

    /// False only if an exit is a landing pad or the target of an `indirectbr`, and other code shares it.
    pub fn has_dedicated_exits(&self, f: &Function) -> bool {
        self.exit_blocks(f).iter().all(|&exit| f.preds(exit).iter().all(|&pred| self.contains(pred)))
    }

    /// What a phi of the header is on entry, and after each iteration.
    #[inline]
    pub fn start_and_next(&self, f: &Function, phi: Value) -> (Value, Value) {
        let (first, second) = f.pair(phi);
        if f.incoming_block(phi, 0) == self.latch { (second, first) } else { (first, second) }
    }
}

/// Puts every loop in simplified form where its edges can be split, and gives the analyses of the result.
pub fn simplify_loops(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> (Rc<Loops>, Rc<DomTree>) {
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
        let mut forms = Forms { loops: &loops, added: Vec::new(), known: f.block_count() };
        loops.iter().rev().filter(|&id| loops.height(id) <= MAX_HEIGHT).for_each(|id| forms.simplify(f, id));
        if f.cfg_version() == before {
            return (loops, tree);
        }
    }
    (analyses.get(f, cx), analyses.get(f, cx))
}

struct Forms<'a> {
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
        for exit in self.loops.exit_blocks(f, id) {
            if !self.contains(id, exit) && f.preds(exit).iter().any(|&pred| !self.contains(id, pred)) {
                self.gather(f, id, exit, true, exit);
            }
        }
    }
}

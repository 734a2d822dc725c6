//! A view of one loop in simplified form.

use super::{Loop, Loops};
use planish_ir::{Block, DomTree, Function, Op, Value};
use smallvec::SmallVec;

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
    /// Loops that hold deeper nests are left alone, so that work on each loop's blocks adds up to linear time.
    pub const MAX_HEIGHT: u32 = 12;

    pub fn new(f: &Function, loops: &'a Loops, tree: &'a DomTree, id: Loop) -> Option<Self> {
        let (preheader, latch) = (loops.preheader(f, id)?, loops.latch(f, id)?);
        (loops.height(id) <= Self::MAX_HEIGHT).then_some(Self {
            id,
            loops,
            tree,
            preheader,
            header: loops.header(id),
            latch,
        })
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

    /// Whether `block` runs once in each iteration that reaches the back edge.
    #[inline]
    pub fn runs_each_iteration(&self, block: Block) -> bool {
        self.owns(block) && self.tree.dominates(block, self.latch)
    }

    /// The block that the loop is left for, if the latch has the only edge out.
    pub fn only_exit(&self, f: &Function) -> Option<Block> {
        let mut edges = self.loops.exit_edges(f, self.id);
        edges.next().filter(|edge| edge.0 == self.latch && edges.next().is_none()).map(|edge| edge.1)
    }

    /// For a block that ends in a branch with one edge out of the loop: its condition, and the outcome that stays.
    pub fn exit_test(&self, f: &Function, block: Block) -> Option<(Value, bool)> {
        let (end, succs) = (f.terminator(block), f.succs(block));
        (f.op(end) == Op::CondBr && self.contains(succs[0]) != self.contains(succs[1]))
            .then(|| (f.operand(end, 0), self.contains(succs[0])))
    }

    /// What a phi of the header is on entry, and after each iteration.
    #[inline]
    pub fn start_and_next(&self, f: &Function, phi: Value) -> (Value, Value) {
        let (first, second) = f.pair(phi);
        if f.incoming_block(phi, 0) == self.latch { (second, first) } else { (first, second) }
    }
}

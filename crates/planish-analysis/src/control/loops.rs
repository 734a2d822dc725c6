//! The forest of natural loops. A cycle with several entries is not a loop.

use cranelift_entity::{EntityRef, entity_impl};
use planish_ir::{Block, Context, DomTree, Function, Value};
use planish_pass::{Analyses, Analysis, DependsOn};
use smallvec::SmallVec;

const NONE: u32 = u32::MAX;

/// Numbered in reverse post-order of the headers, so a loop comes before those inside it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, PartialEq, Debug)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    /// The loop's blocks are `order[first..first + size]`.
    first: u32,
    size: u32,
    depth: u32,
    height: u32,
}

/// Unreachable blocks, and blocks made later, are in no loop.
#[derive(Clone, PartialEq, Debug)]
pub struct Loops {
    loops: Vec<LoopData>,
    innermost: Vec<u32>,
    position: Vec<u32>,
    order: Vec<Block>,
}

impl Analysis for Loops {
    const DEPENDS_ON: DependsOn = DependsOn::Cfg;

    fn compute(f: &Function, cx: &Context, analyses: &mut Analyses) -> Self {
        Self::new(f, &analyses.get::<DomTree>(f, cx))
    }
}

impl Loops {
    pub fn new(f: &Function, tree: &DomTree) -> Self {
        let is_header = |block: &Block| f.preds(*block).iter().any(|&pred| tree.dominates(*block, pred));
        let data = |header| LoopData { header, parent: None, first: 0, size: 0, depth: 1, height: 0 };
        let loops: Vec<LoopData> = tree.rpo().iter().copied().filter(is_header).map(data).collect();
        let mut forest = Self { loops, innermost: Vec::new(), position: Vec::new(), order: tree.rpo().to_vec() };
        if !forest.is_empty() {
            forest.find_bodies(f, tree);
            forest.make_contiguous(f, tree);
        }
        forest
    }

    /// Walks back from each loop's latches, inner loops first, and steps over the loops that are known already.
    fn find_bodies(&mut self, f: &Function, tree: &DomTree) {
        self.innermost = vec![NONE; f.block_count()];
        let mut outermost: Vec<u32> = (0..self.loops.len() as u32).collect();
        let mut pending = Vec::new();
        for id in (0..self.loops.len()).rev() {
            let header = self.loops[id].header;
            self.innermost[header.index()] = id as u32;
            self.loops[id].size = 1;
            pending.extend(f.preds(header).iter().filter(|&&pred| tree.dominates(header, pred)));
            while let Some(mut block) = pending.pop() {
                let mut inner = self.innermost[Block::index(block)] as usize;
                if inner == NONE as usize {
                    self.innermost[block.index()] = id as u32;
                    self.loops[id].size += 1;
                } else {
                    while outermost[inner] as usize != inner {
                        outermost[inner] = outermost[outermost[inner] as usize];
                        inner = outermost[inner] as usize;
                    }
                    if inner == id {
                        continue;
                    }
                    outermost[inner] = id as u32;
                    self.loops[inner].parent = Some(Loop::new(id));
                    self.loops[id].size += self.loops[inner].size;
                    self.loops[id].height = self.loops[id].height.max(self.loops[inner].height + 1);
                    block = self.loops[inner].header;
                }
                pending.extend(f.preds(block).iter().filter(|&&pred| tree.is_reachable(pred)));
            }
        }
    }

    fn make_contiguous(&mut self, f: &Function, tree: &DomTree) {
        self.position = vec![NONE; f.block_count()];
        // The last entry serves the blocks outside all loops.
        let outside = self.loops.len();
        let mut next_free = vec![0; outside + 1];
        for &block in tree.rpo() {
            let id = self.innermost(block).map_or(outside, Loop::index);
            if id != outside && self.loops[id].header == block {
                let parent = self.loops[id].parent;
                let free = &mut next_free[parent.map_or(outside, Loop::index)];
                self.loops[id].first = *free;
                *free += self.loops[id].size;
                next_free[id] = self.loops[id].first;
                self.loops[id].depth = 1 + parent.map_or(0, |parent| self.depth(parent));
            }
            self.position[block.index()] = next_free[id];
            self.order[next_free[id] as usize] = block;
            next_free[id] += 1;
        }
    }

    #[inline]
    fn data(&self, id: Loop) -> &LoopData {
        &self.loops[id.index()]
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    pub fn len(&self) -> usize {
        self.loops.len()
    }

    /// Outer loops first; reversed, inner loops first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + use<> {
        (0..self.loops.len()).map(Loop::new)
    }

    /// The reachable blocks in a reverse post-order that keeps each loop's blocks together.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The innermost loop that holds `block`.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost.get(block.index()).filter(|&&id| id != NONE).map(|&id| Loop(id))
    }

    #[inline]
    pub fn is_header(&self, block: Block) -> bool {
        self.innermost(block).is_some_and(|id| self.header(id) == block)
    }

    /// How many loops hold `block`.
    #[inline]
    pub fn block_depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |id| self.depth(id))
    }

    #[inline]
    pub fn header(&self, id: Loop) -> Block {
        self.data(id).header
    }

    #[inline]
    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.data(id).parent
    }

    /// One for an outermost loop.
    #[inline]
    pub fn depth(&self, id: Loop) -> u32 {
        self.data(id).depth
    }

    /// How deeply loops nest inside this one: zero for an innermost loop.
    #[inline]
    pub fn height(&self, id: Loop) -> u32 {
        self.data(id).height
    }

    /// The loop's blocks, those of inner loops included, in reverse post-order. The header is first.
    #[inline]
    pub fn blocks(&self, id: Loop) -> &[Block] {
        let data = self.data(id);
        &self.order[data.first as usize..][..data.size as usize]
    }

    /// The index of `block` in `blocks(id)`.
    #[inline]
    pub fn index_in(&self, id: Loop, block: Block) -> Option<usize> {
        let data = self.data(id);
        let index = self.position.get(block.index())?.wrapping_sub(data.first);
        (index < data.size).then_some(index as usize)
    }

    #[inline]
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.index_in(id, block).is_some()
    }

    /// Whether `value` is defined outside the loop.
    #[inline]
    pub fn is_invariant(&self, f: &Function, id: Loop, value: Value) -> bool {
        f.block_of(value).is_none_or(|block| !self.contains(id, block))
    }

    /// The instructions of `blocks(id)`.
    pub fn insts(&self, f: &Function, id: Loop) -> impl Iterator<Item = Value> {
        self.blocks(id).iter().flat_map(|&block| f.insts(block))
    }

    fn only_pred(&self, f: &Function, id: Loop, inside: bool) -> Option<Block> {
        let mut preds = f.preds(self.header(id)).iter().copied().filter(|&pred| self.contains(id, pred) == inside);
        preds.next().filter(|_| preds.next().is_none())
    }

    /// The source of the only edge into the loop, if it has no other successor.
    pub fn preheader(&self, f: &Function, id: Loop) -> Option<Block> {
        self.only_pred(f, id, false).filter(|&pred| f.op(f.terminator(pred)) == planish_ir::Op::Br)
    }

    /// The source of the only back edge.
    pub fn latch(&self, f: &Function, id: Loop) -> Option<Block> {
        self.only_pred(f, id, true)
    }

    /// Each edge that leaves the loop, as its source and target.
    pub fn exit_edges(&self, f: &Function, id: Loop) -> impl Iterator<Item = (Block, Block)> {
        let edges = self.blocks(id).iter().flat_map(|&from| f.succs(from).iter().map(move |&to| (from, to)));
        edges.filter(move |edge| !self.contains(id, edge.1))
    }

    /// The blocks outside the loop that it branches to, each once.
    pub fn exit_blocks(&self, f: &Function, id: Loop) -> SmallVec<[Block; 8]> {
        let mut exits: SmallVec<[Block; 8]> = self.exit_edges(f, id).map(|edge| edge.1).collect();
        exits.sort_unstable();
        exits.dedup();
        exits
    }

    pub fn is_exiting(&self, f: &Function, id: Loop, block: Block) -> bool {
        f.succs(block).iter().any(|&succ| !self.contains(id, succ))
    }
}

//! Block orders and dominator trees.

use crate::{Block, Function, Op, Use, Value};
use cranelift_entity::EntityRef;

const NONE: u32 = u32::MAX;

/// The blocks that the entry reaches, each before its successors except along back edges.
pub fn reverse_post_order(f: &Function) -> Vec<Block> {
    depth_first(f.block_count(), f.entry(), |block| f.succs(block), |_, _| {})
}

/// Gives the reverse post-order, and calls `discover` with each block and its parent in pre-order. Successors are
/// taken from the last, which puts the first one first in the result.
fn depth_first<'a>(
    count: usize,
    root: Block,
    succs: impl Fn(Block) -> &'a [Block],
    mut discover: impl FnMut(Block, Block),
) -> Vec<Block> {
    let (mut seen, mut order, mut stack) = (vec![false; count], Vec::with_capacity(count), vec![(root, succs(root))]);
    seen[root.index()] = true;
    discover(root, root);
    while let Some((block, rest)) = stack.last_mut() {
        let block = *block;
        let Some(&succ) = rest.split_off_last() else {
            order.push(block);
            stack.pop();
            continue;
        };
        if !std::mem::replace(&mut seen[succ.index()], true) {
            discover(succ, block);
            stack.push((succ, succs(succ)));
        }
    }
    order.reverse();
    order
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct Node {
    idom: u32,
    depth: u32,
    /// The subtree is `preorder[first..first + size]`.
    first: u32,
    size: u32,
    rpo_index: u32,
}

const UNREACHED: Node = Node { idom: NONE, depth: 0, first: NONE, size: 0, rpo_index: NONE };

/// Blocks that the root does not reach, and blocks made later, dominate nothing and are dominated by nothing.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct DomTree {
    nodes: Vec<Node>,
    rpo: Vec<Block>,
    preorder: Vec<Block>,
}

impl DomTree {
    pub fn new(f: &Function) -> Self {
        Self::of_graph(f.block_count(), f.entry(), |block| f.succs(block), |block| f.preds(block))
    }

    /// The tree of any graph on `count` blocks; the reversed graph gives post-dominators. This is Semi-NCA.
    pub fn of_graph<'a>(
        count: usize,
        root: Block,
        succs: impl Fn(Block) -> &'a [Block],
        preds: impl Fn(Block) -> &'a [Block],
    ) -> Self {
        // Everything here is indexed by discovery number.
        let (mut number, mut blocks, mut idom) =
            (vec![NONE; count], Vec::with_capacity(count), Vec::with_capacity(count));
        let rpo = depth_first(count, root, succs, |block, parent| {
            number[block.index()] = blocks.len() as u32;
            blocks.push(block);
            idom.push(number[parent.index()]);
        });
        let mut semi: Vec<u32> = (0..blocks.len() as u32).collect();
        let (mut ancestor, mut best, mut path) = (idom.clone(), semi.clone(), Vec::new());
        for at in (1..blocks.len()).rev() {
            for pred in preds(blocks[at]).iter().map(|pred| number[pred.index()]).filter(|&pred| pred != NONE) {
                let mut top = pred as usize;
                while top > at && ancestor[top] as usize > at {
                    path.push(top);
                    top = ancestor[top] as usize;
                }
                while let Some(below) = path.pop() {
                    (best[below], ancestor[below]) = (best[below].min(best[top]), ancestor[top]);
                    top = below;
                }
                semi[at] = semi[at].min(best[pred as usize]);
            }
            best[at] = semi[at];
        }
        let mut nodes = vec![UNREACHED; count];
        for at in 1..blocks.len() {
            while idom[at] > semi[at] {
                idom[at] = idom[idom[at] as usize];
            }
            nodes[blocks[at].index()].idom = blocks[idom[at] as usize].as_u32();
        }
        let mut tree = Self { nodes, preorder: rpo.clone(), rpo };
        tree.number_subtrees();
        tree
    }

    fn number_subtrees(&mut self) {
        for &block in self.rpo.iter().rev() {
            self.nodes[block.index()].size += 1;
            if let Some(parent) = self.idom(block) {
                self.nodes[parent.index()].size += self.nodes[block.index()].size;
            }
        }
        let mut next_free = vec![0; self.nodes.len()];
        for (index, &block) in self.rpo.iter().enumerate() {
            let (mut first, mut depth) = (0, 0);
            if let Some(parent) = self.idom(block) {
                (first, depth) = (next_free[parent.index()], self.nodes[parent.index()].depth + 1);
                next_free[parent.index()] += self.nodes[block.index()].size;
            }
            let node = &mut self.nodes[block.index()];
            (node.first, node.depth, node.rpo_index) = (first, depth, index as u32);
            next_free[block.index()] = first + 1;
            self.preorder[first as usize] = block;
        }
    }

    #[inline]
    fn node(&self, block: Block) -> &Node {
        self.nodes.get(block.index()).unwrap_or(&UNREACHED)
    }

    /// The reachable blocks in reverse post-order.
    pub fn rpo(&self) -> &[Block] {
        &self.rpo
    }

    /// `u32::MAX` for an unreachable block.
    #[inline]
    pub fn rpo_index(&self, block: Block) -> u32 {
        self.node(block).rpo_index
    }

    /// Each block before those that it dominates, which follow it at once. Siblings are in reverse post-order.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    #[inline]
    pub fn preorder_index(&self, block: Block) -> u32 {
        self.node(block).first
    }

    /// The blocks that `block` dominates, itself first.
    pub fn subtree(&self, block: Block) -> &[Block] {
        let node = self.node(block);
        self.preorder.get(node.first as usize..).map_or(&[], |rest| &rest[..node.size as usize])
    }

    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let mut rest = self.subtree(block).get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let child = *rest.first()?;
            rest = &rest[self.node(child).size as usize..];
            Some(child)
        })
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.node(block).size != 0
    }

    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        Some(self.node(block).idom).filter(|&idom| idom != NONE).map(Block::from_u32)
    }

    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.node(block).depth
    }

    /// A reachable block dominates itself.
    #[inline]
    pub fn dominates(&self, upper: Block, lower: Block) -> bool {
        let upper = self.node(upper);
        self.node(lower).first.wrapping_sub(upper.first) < upper.size
    }

    /// The nearest block that dominates two reachable blocks.
    pub fn common_dominator(&self, mut first: Block, second: Block) -> Block {
        while !self.dominates(first, second) {
            first = self.idom(first).expect("both blocks are reachable");
        }
        first
    }

    /// Whether every path to `block` takes the edge from `from` to `to`, and that is the only edge between the two.
    pub fn edge_dominates(&self, f: &Function, (from, to): (Block, Block), block: Block) -> bool {
        let mut entering = f.preds(to).iter().filter(|&&pred| !self.dominates(to, pred));
        self.dominates(to, block) && entering.next() == Some(&from) && entering.next().is_none()
    }

    /// Whether `value` is defined whenever control is just before instruction `at`.
    #[inline]
    pub fn is_available(&self, f: &Function, value: Value, at: Value) -> bool {
        let Some(home) = f.block_of(value) else { return true };
        match f.op(value) {
            Op::Invoke(_) => self.edge_dominates(f, (home, f.succs(home)[0]), f.block(at)),
            _ if home == f.block(at) => f.comes_before(value, at),
            _ => self.dominates(home, f.block(at)),
        }
    }

    /// Whether `value` may be this operand. A phi reads its operand on the edge.
    pub fn dominates_use(&self, f: &Function, value: Value, at: Use) -> bool {
        if !f.is_phi(at.user) {
            return self.is_available(f, value, at.user);
        }
        let from = f.incoming_block(at.user, at.index);
        let end = f.terminator(from);
        if value == end { f.succs(from)[0] == f.block(at.user) } else { self.is_available(f, value, end) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_definition_on_random_graphs() {
        let mut seed = 1u64;
        let mut random = |bound: usize| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 33) as usize % bound
        };
        for _ in 0..500 {
            let count = 2 + random(14);
            let (mut succs, mut preds) = (vec![Vec::new(); count], vec![Vec::new(); count]);
            for _ in 0..random(count * 3) {
                let (from, to) = (random(count), 1 + random(count - 1));
                succs[from].push(Block::new(to));
                preds[to].push(Block::new(from));
            }
            let root = Block::new(0);
            let tree = DomTree::of_graph(count, root, |b| &succs[b.index()], |b| &preds[b.index()]);
            for cut in (0..count).map(Block::new) {
                let past_cut = depth_first(count, root, |b| if b == cut { &[] } else { &succs[b.index()] }, |_, _| {});
                for &block in tree.rpo() {
                    assert_eq!(tree.dominates(cut, block), block == cut || !past_cut.contains(&block));
                }
            }
        }
    }
}

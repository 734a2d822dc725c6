//! Which blocks lie on every path from a block to the end of the function.

use cranelift_entity::EntityRef;
use planish_ir::{Block, Context, DomTree, Function};
use planish_pass::{Analyses, Analysis, DependsOn};

/// The dominator tree of the reversed graph. Its root stands for the end of the function, which follows each block
/// without successors, and one block of each endless loop.
#[derive(PartialEq)]
pub struct PostDominators {
    tree: DomTree,
    roots: Vec<Block>,
    end: Block,
}

impl Analysis for PostDominators {
    const DEPENDS_ON: DependsOn = DependsOn::Cfg;

    fn compute(f: &Function, cx: &Context, analyses: &mut Analyses) -> Self {
        let (forward, end) = (analyses.get::<DomTree>(f, cx), Block::new(f.block_count()));
        let exits = forward.rpo().iter().filter(|&&block| f.succs(block).is_empty());
        let (mut roots, mut reached, mut pending) = (Vec::new(), vec![false; f.block_count()], Vec::new());
        let mut ends_in: Vec<Option<Vec<Block>>> = vec![None; f.block_count()];
        for &root in exits.chain(forward.rpo().iter().rev()) {
            if !reached[root.index()] {
                roots.push(root);
                ends_in[root.index()] = Some(f.succs(root).iter().copied().chain([end]).collect());
                pending.push(root);
            }
            while let Some(block) = pending.pop() {
                if !std::mem::replace(&mut reached[block.index()], true) {
                    pending.extend_from_slice(f.preds(block));
                }
            }
        }
        let succs = |block| if block == end { &roots[..] } else { f.preds(block) };
        let preds = |block: Block| ends_in[block.index()].as_deref().unwrap_or(f.succs(block));
        Self { tree: DomTree::of_graph(f.block_count() + 1, end, succs, preds), roots, end }
    }
}

impl PostDominators {
    /// Whether every path from `earlier` to the end passes `later`. A block post-dominates itself.
    #[inline]
    pub fn post_dominates(&self, later: Block, earlier: Block) -> bool {
        later < self.end && earlier < self.end && self.tree.dominates(later, earlier)
    }

    /// The nearest other block that post-dominates `block`.
    #[inline]
    pub fn immediate(&self, block: Block) -> Option<Block> {
        self.tree.idom(block).filter(|&parent| parent != self.end)
    }

    /// The blocks that the end of the function follows.
    pub fn roots(&self) -> &[Block] {
        &self.roots
    }

    /// The tree itself. Its root is a block that the function does not have.
    pub fn tree(&self) -> &DomTree {
        &self.tree
    }
}

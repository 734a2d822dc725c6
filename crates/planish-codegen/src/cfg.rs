//! Repairs of the machine IR's control-flow graph.

use crate::mir::MFunction;
use cranelift_entity::EntityRef;

/// Derives the predecessors from the successors of the blocks in the layout.
pub fn recompute_preds(f: &mut MFunction) {
    f.blocks.values_mut().for_each(|data| data.preds.clear());
    for &block in &f.layout {
        for index in 0..f.blocks[block].succs.len() {
            let target = f.blocks[block].succs[index].target;
            f.blocks[target].preds.push(block);
        }
    }
}

/// Drops the blocks that nothing reaches from the layout. There must be no phis.
pub fn remove_unreachable_blocks(f: &mut MFunction) {
    let mut reached = vec![false; f.blocks.len()];
    let mut pending = vec![f.entry()];
    pending.extend(f.layout.iter().filter(|&&block| f.blocks[block].address_of.is_some()));
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut reached[block.index()], true) {
            pending.extend(f.blocks[block].succs.iter().map(|edge| edge.target));
        }
    }
    f.layout.retain(|block| reached[block.index()]);
    recompute_preds(f);
}

//! Block placement, after allocation: likely edges fall through, loops end in their test, and cold blocks go last.

mod order;
mod tails;

pub use order::{follow_likely_edges, rotate_loops};
pub use tails::{duplicate_tails, merge_tails};

use crate::cfg;
use crate::mir::{MBlock, MFunction, MInst, Opcode, Props};
use cranelift_entity::EntityRef;
use planish_ir::Align;

/// The target of a block that ends in a plain jump.
fn jump_target(f: &MFunction, block: MBlock) -> Option<MBlock> {
    let data = &f.blocks[block];
    (data.insts.last()?.opcode == Opcode::JUMP).then(|| data.succs[0].target)
}

/// The index of each block in the layout.
fn positions(f: &MFunction) -> Vec<u32> {
    let mut positions = vec![u32::MAX; f.blocks.len()];
    (0..).zip(&f.layout).for_each(|(index, block)| positions[block.index()] = index);
    positions
}

pub fn skip_empty_blocks(f: &mut MFunction) {
    /// Also ends the search in a cycle of empty blocks.
    const MAX_CHAIN: usize = 8;
    let mut changed = false;
    for index in (0..f.layout.len()).rev() {
        let block = f.layout[index];
        for edge in 0..f.blocks[block].succs.len() {
            let is_empty = |block: MBlock| f.blocks[block].insts.len() == 1 && f.blocks[block].address_of.is_none();
            let onward = |&block: &MBlock| if is_empty(block) { jump_target(f, block) } else { None };
            let first = f.blocks[block].succs[edge].target;
            if let Some(target) = std::iter::successors(onward(&first), onward).take(MAX_CHAIN).last() {
                f.blocks[block].succs[edge].target = target;
                changed = true;
            }
        }
        let data = &mut f.blocks[block];
        let end = data.insts.len() - 1;
        let only_branches = !data.insts[end].props.has_any(Props::CALL.and(Props::INDIRECT).and(Props::SIDE_EFFECTS));
        if only_branches && matches!(&data.succs[..], [first, second] if first.target == second.target) {
            data.insts[end] = MInst::jump();
            data.succs.truncate(1);
            data.succs[0].probability = 1.0;
        }
    }
    if changed {
        cfg::remove_unreachable_blocks(f);
    }
}

/// Aligns the blocks that backward branches reach much more often than the padding before them runs.
pub fn align_loops(f: &mut MFunction) {
    const MIN_FREQUENCY: f32 = 0.2;
    let (positions, mut backward) = (positions(f), vec![0.0f32; f.blocks.len()]);
    for &block in &f.layout {
        let data = &f.blocks[block];
        for edge in data.succs.iter().filter(|edge| positions[edge.target.index()] <= positions[block.index()]) {
            backward[edge.target.index()] += data.frequency * edge.probability;
        }
    }
    for pair in f.layout.windows(2) {
        let (before, data) = (&f.blocks[pair[0]], &f.blocks[pair[1]]);
        let falls: f32 = before.succs.iter().filter(|edge| edge.target == pair[1]).map(|edge| edge.probability).sum();
        let jumps = backward[pair[1].index()];
        if data.loop_depth > 0 && !data.cold && jumps > MIN_FREQUENCY.max(4.0 * falls * before.frequency) {
            f.blocks[pair[1]].align = Align::of(16);
        }
    }
}

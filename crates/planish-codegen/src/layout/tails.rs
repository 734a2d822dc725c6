//! Copies short tails in place of jumps to them, and shares equal tails where that adds no jump.

use super::jump_target;
use crate::cfg;
use crate::mir::{MBlock, MFunction, MInst, Props};
use smallvec::SmallVec;

/// A return saves the jump. An indirect jump also gets a prediction of its own, which interpreters live on.
pub fn duplicate_tails(f: &mut MFunction) {
    const MAX_RETURN: usize = 3;
    const MAX_INDIRECT: usize = 12;
    const MAX_BRANCH: usize = 3;
    /// A copied return brings its epilogue along, so the path must be worth it.
    const MIN_FREQUENCY: f32 = 0.1;
    let (mut edge_budget, mut changed) = (1usize << 16, false);
    for index in 0..f.layout.len() {
        let (block, next) = (f.layout[index], f.layout.get(index + 1).copied());
        let Some(target) = jump_target(f, block).filter(|&target| Some(target) != next && target != block) else {
            continue;
        };
        let (data, tail) = (&f.blocks[block], &f.blocks[target]);
        let (size, end) = (tail.insts.len(), tail.insts[tail.insts.len() - 1].props);
        let is_frequent = data.frequency >= MIN_FREQUENCY;
        let pays = if end.has_any(Props::RETURN) {
            size <= MAX_RETURN && is_frequent
        } else if end.has_any(Props::INDIRECT) {
            let takes_addresses = tail.succs.iter().take(1).any(|edge| f.blocks[edge.target].address_of.is_some());
            size <= MAX_INDIRECT && tail.succs.len() <= edge_budget && takes_addresses
        } else {
            size <= MAX_BRANCH && is_frequent && tail.succs.iter().any(|edge| Some(edge.target) == next)
        };
        if !pays || data.cold || tail.insts.iter().any(|inst| inst.props.has_any(Props::CALL)) {
            continue;
        }
        let (insts, succs, frequency) = (tail.insts.clone(), tail.succs.clone(), data.frequency);
        edge_budget = edge_budget.saturating_sub(succs.len());
        f.blocks[target].frequency = (f.blocks[target].frequency - frequency).max(0.0);
        let data = &mut f.blocks[block];
        data.insts.pop();
        data.insts.extend(insts);
        (data.succs, changed) = (succs, true);
    }
    if changed {
        cfg::remove_unreachable_blocks(f);
    }
}

/// Calls keep their own locations, for backtraces.
fn is_same(first: &MInst, second: &MInst) -> bool {
    first.opcode == second.opcode
        && if first.props.has_any(Props::CALL) {
            first == second
        } else {
            *first == MInst { loc: first.loc, ..second.clone() }
        }
}

/// The instructions before a block's jump, last first.
fn tail(f: &MFunction, block: MBlock) -> impl Iterator<Item = &MInst> {
    f.blocks[block].insts.iter().rev().skip(1)
}

/// A block that jumps to a join can as well jump into the block that falls into it, where their ends are the same.
pub fn merge_tails(f: &mut MFunction) {
    let (layout, mut changed) = (std::mem::take(&mut f.layout), false);
    for (index, &block) in layout.iter().enumerate() {
        f.layout.push(block);
        let Some(join) = jump_target(f, block).filter(|join| layout.get(index + 1) == Some(join)) else { continue };
        let mut sharers = SmallVec::<[(usize, MBlock); 4]>::new();
        for &other in
            f.blocks[join].preds.iter().filter(|&&other| other != block && jump_target(f, other) == Some(join))
        {
            let (mut common, mut shared, mut needs_flags) = (0, 0, false);
            for (inst, _) in tail(f, block).zip(tail(f, other)).take_while(|(first, second)| is_same(first, second)) {
                needs_flags =
                    inst.props.has_any(Props::READS_FLAGS) || (needs_flags && !inst.props.has_any(Props::WRITES_FLAGS));
                common += 1;
                // Flags never live across blocks.
                shared = if needs_flags { shared } else { common };
            }
            sharers.extend((shared > 0).then_some((shared, other)));
        }
        sharers.sort_unstable_by_key(|&(shared, other)| (std::cmp::Reverse(shared), other));
        let mut current = block;
        for group in sharers.chunk_by(|a, b| a.0 == b.0) {
            let rest = f.new_block(f.blocks[current].frequency);
            let data = &mut f.blocks[current];
            let insts = data.insts.split_off(data.insts.len() - 1 - group[0].0);
            let (succs, cold, loop_depth) = (data.succs.clone(), data.cold, data.loop_depth);
            data.insts.push(MInst::jump());
            data.succs[0].target = rest;
            let data = &mut f.blocks[rest];
            (data.insts, data.succs, data.cold, data.loop_depth) = (insts, succs, cold, loop_depth);
            for &(shared, other) in group {
                let data = &mut f.blocks[other];
                let end = data.insts.len() - 1;
                data.insts.drain(end - shared..end);
                data.succs[0].target = rest;
            }
            f.layout.push(rest);
            (current, changed) = (rest, true);
        }
    }
    if changed {
        cfg::recompute_preds(f);
        super::skip_empty_blocks(f);
    }
}

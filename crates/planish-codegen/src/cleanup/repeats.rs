//! Common subexpressions of machine SSA. Selection makes them: addresses, extensions and scaled indices.

use crate::mir::{MFunction, MInst, Opcode, Props};
use std::hash::BuildHasher;

/// Sharing a result from further back would cost a register for too long.
const REACH: usize = 24;

fn is_candidate(inst: &MInst) -> bool {
    const EXCLUDED: Props = Props::LOADS
        .and(Props::STORES)
        .and(Props::SIDE_EFFECTS)
        .and(Props::READS_FLAGS)
        .and(Props::TERMINATOR)
        .and(Props::CALL);
    let [result, inputs @ ..] = &inst.operands[..] else { return false };
    !inst.props.has_any(EXCLUDED)
        && inst.opcode.0 >= Opcode::FIRST_TARGET
        && inst.clobbers == 0
        && result.is_def()
        && result.reg().is_virtual()
        && inputs.iter().all(|input| !input.is_def() && input.reg().is_virtual())
}

fn key(inst: &MInst) -> impl std::hash::Hash + PartialEq {
    (inst.opcode, inst.size, inst.variant, inst.immediate, inst.has_address, inst.address, &inst.operands[1..])
}

fn flags_are_dead(rest: &[MInst]) -> bool {
    let next = rest.iter().take(REACH).find(|inst| inst.props.has_any(Props::READS_FLAGS.and(Props::WRITES_FLAGS)));
    next.map_or(rest.len() <= REACH, |inst| !inst.props.has_any(Props::READS_FLAGS))
}

/// Turns an instruction into a copy of an equal one shortly before it, with no call between.
pub fn share_repeats(f: &mut MFunction) {
    for position in 0..f.layout.len() {
        let block = f.layout[position];
        if f.blocks[block].insts.len() < 4 {
            continue;
        }
        // For each hash, one more than the index of the last instruction with it.
        let (mut latest, mut after_call) = ([0u32; 32], 0);
        for index in 0..f.blocks[block].insts.len() {
            let insts = &f.blocks[block].insts;
            let inst = &insts[index];
            if inst.props.has_any(Props::CALL) {
                after_call = index;
            }
            if !is_candidate(inst) {
                continue;
            }
            let entry = &mut latest[rustc_hash::FxBuildHasher.hash_one(key(inst)) as usize % 32];
            let earlier =
                (*entry as usize).checked_sub(1).filter(|&earlier| earlier >= after_call && index - earlier <= REACH);
            let kind = f.virtual_reg(inst.reg(0));
            match earlier.map(|earlier| &insts[earlier]) {
                Some(earlier)
                    if key(earlier) == key(inst)
                        && f.virtual_reg(earlier.reg(0)) == kind
                        // A constant that is only copied on is cheaper made in place.
                        && !(inst.props.has_any(Props::REMATERIALIZABLE) && insts[index + 1].opcode == Opcode::COPY)
                        && (!inst.props.has_any(Props::WRITES_FLAGS) || flags_are_dead(&insts[index + 1..])) =>
                {
                    f.blocks[block].insts[index] = MInst::copy(inst.reg(0), earlier.reg(0), kind.bytes);
                }
                _ => *entry = index as u32 + 1,
            }
        }
    }
}

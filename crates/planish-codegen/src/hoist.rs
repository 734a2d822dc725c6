//! Makes the constants of each innermost loop once, before it. The allocator makes them again if registers run out.

use crate::mir::{MBlock, MFunction, MInst, Opcode, Props, Reg, RegClass};
use cranelift_entity::EntityRef;

const MAX_CONSTANTS: usize = 12;

pub fn run(f: &mut MFunction) {
    let (mut inside, mut start) = (Vec::new(), 0);
    while start < f.layout.len() {
        let depth = |index: usize| f.blocks[f.layout[index]].loop_depth;
        let end = (start..f.layout.len()).find(|&index| depth(index) != depth(start)).unwrap_or(f.layout.len());
        if start > 0 && depth(start - 1) < depth(start) && (end == f.layout.len() || depth(end) < depth(start)) {
            let blocks = f.layout[start..end].to_vec();
            inside.resize(f.blocks.len(), usize::MAX);
            blocks.iter().for_each(|block| inside[block.index()] = start);
            let mut entries =
                blocks.iter().flat_map(|&block| &f.blocks[block].preds).filter(|pred| inside[pred.index()] != start);
            if let (Some(&before), None) = (entries.next(), entries.next()) {
                hoist(f, &blocks, before);
            }
        }
        start = end;
    }
}

/// Whether an instruction soon after a constant computes with it. A copy or a phi is as cheap as the constant.
fn is_computed_with(later: &[MInst], reg: Reg) -> bool {
    const LOOKAHEAD: usize = 16;
    let reads = |inst: &&MInst| inst.operands.iter().any(|operand| operand.reg() == reg);
    later.iter().take(LOOKAHEAD).find(reads).is_some_and(|inst| inst.opcode != Opcode::COPY)
}

fn hoist(f: &mut MFunction, blocks: &[MBlock], before: MBlock) {
    let threshold = 2.0 * f.blocks[before].frequency;
    let frequent: Vec<MBlock> = blocks.iter().copied().filter(|&block| f.blocks[block].frequency > threshold).collect();
    let calls = frequent.iter().flat_map(|&block| &f.blocks[block].insts).any(|inst| inst.props.has_any(Props::CALL));
    let mut hoisted: Vec<MInst> = Vec::new();
    for block in frequent {
        for index in 0..f.blocks[block].insts.len() {
            let insts = &f.blocks[block].insts;
            if !insts[index].props.has_any(Props::REMATERIALIZABLE) || !insts[index].reg(0).is_virtual() {
                continue;
            }
            let (result, kind) = (insts[index].reg(0), f.virtual_reg(insts[index].reg(0)));
            if (calls && kind.class != RegClass::Int) || !is_computed_with(&insts[index + 1..], result) {
                continue;
            }
            let is_same = |other: &&MInst| {
                f.virtual_reg(other.reg(0)) == kind
                    && **other == MInst { operands: other.operands.clone(), loc: other.loc, ..insts[index].clone() }
            };
            let shared = match hoisted.iter().find(is_same) {
                Some(known) => known.reg(0),
                None if hoisted.len() == MAX_CONSTANTS => continue,
                None => {
                    let (mut inst, shared) = (insts[index].clone(), f.new_reg(kind.class, kind.bytes));
                    inst.operands[0].set_reg(shared);
                    inst.loc = None.into();
                    hoisted.push(inst);
                    shared
                }
            };
            f.blocks[block].insts[index] = MInst::copy(result, shared, kind.bytes);
        }
    }
    // Not between a compare and its branch.
    let insts = &mut f.blocks[before].insts;
    let at =
        if insts[insts.len() - 1].opcode == Opcode::JUMP { insts.len() - 1 } else { insts.len().saturating_sub(2) };
    insts.splice(at..at, hoisted);
}

//! After allocation: drops the copies, spills and reloads whose destination holds the value already, and turns a
//! reload of what is still in a register into a copy.

use crate::Machine;
use crate::mir::{Anchor, MFunction, MInst, Opcode, Props, Reg, RegSet, Slot};
use planish_ir::Result;
use smallvec::SmallVec;

const MAX_FACTS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Reg(Reg),
    Slot(Slot),
}

/// The first `bytes` of a register and of another place are equal.
struct Equal {
    reg: Reg,
    other: Place,
    bytes: u8,
}

pub fn drop_redundant_moves(f: &mut MFunction, machine: &dyn Machine) -> Result<()> {
    let mut facts = SmallVec::<[Equal; MAX_FACTS]>::new();
    // A target may use the other registers as scratch, without saying so.
    let tracked = crate::regalloc::allocatable(machine);
    let mut previous = None;
    for &block in &f.layout {
        let data = &mut f.blocks[block];
        if previous.replace(block).is_none_or(|previous| data.preds[..] != [previous]) {
            facts.clear();
        }
        data.insts.retain_mut(|inst| step(inst, &mut facts, tracked));
    }
    Ok(())
}

/// Says whether the instruction stays.
fn step(inst: &mut MInst, facts: &mut SmallVec<[Equal; MAX_FACTS]>, tracked: RegSet) -> bool {
    let slot = if let Anchor::Slot(slot) = inst.address.anchor { Some(Place::Slot(slot)) } else { None };
    let other = match inst.opcode {
        Opcode::COPY if tracked.contains(inst.reg(1)) => Some(Place::Reg(inst.reg(1))),
        Opcode::SPILL | Opcode::RELOAD if inst.address.offset == 0 => slot,
        _ => None,
    };
    let moved = other
        .map(|other| Equal { reg: inst.reg(0), other, bytes: inst.size })
        .filter(|moved| tracked.contains(moved.reg));
    if let Some(moved) = &moved {
        let mut wide_enough = facts.iter().filter(|fact| fact.bytes >= moved.bytes);
        let is_known = |fact: &Equal| {
            let sides = (Place::Reg(fact.reg), fact.other);
            sides == (Place::Reg(moved.reg), moved.other) || sides == (moved.other, Place::Reg(moved.reg))
        };
        if wide_enough.clone().any(is_known) {
            return false;
        }
        let holds_it =
            |fact: &&Equal| fact.other == moved.other && fact.reg.physical_class() == moved.reg.physical_class();
        if let Some(holder) = wide_enough.find(holds_it).filter(|_| inst.opcode == Opcode::RELOAD) {
            *inst = MInst { loc: inst.loc, ..MInst::copy(moved.reg, holder.reg, moved.bytes) };
        }
    }
    if inst.clobbers != 0 || inst.props.has_any(Props::CALL.and(Props::SIDE_EFFECTS)) {
        facts.clear();
    }
    if !facts.is_empty() {
        let written = inst.operands.iter().filter(|operand| operand.is_def()).map(|operand| Place::Reg(operand.reg()));
        for place in written.chain(slot.filter(|_| inst.props.has_any(Props::STORES))) {
            facts.retain(|fact| Place::Reg(fact.reg) != place && fact.other != place);
        }
    }
    if moved.is_some() && facts.len() == MAX_FACTS {
        facts.remove(0);
    }
    facts.extend(moved);
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use planish_ir::EntityRef;

    const A: Reg = Reg::from_index(0);
    const B: Reg = Reg::from_index(1);
    const C: Reg = Reg::from_index(2);

    fn after(mut insts: Vec<MInst>) -> Vec<MInst> {
        let mut facts = SmallVec::new();
        insts.retain_mut(|inst| step(inst, &mut facts, RegSet::of(&[A, B, C])));
        insts
    }

    #[test]
    fn a_value_is_not_moved_to_where_it_is() {
        let (spill, reload) = (MInst::spill(Slot::new(0), A, 8), |to, size| MInst::reload(to, Slot::new(0), size));
        assert_eq!(after(vec![MInst::copy(A, B, 8), MInst::copy(B, A, 8)]).len(), 1);
        assert_eq!(after(vec![spill.clone(), reload(A, 8), reload(B, 8)]), [spill.clone(), MInst::copy(B, A, 8)]);
        let needed = [
            vec![MInst::copy(A, B, 4), MInst::copy(B, A, 8)],
            vec![spill.clone(), MInst::copy(A, C, 8), reload(A, 8)],
            vec![spill.clone(), MInst::spill(Slot::new(0), B, 4), reload(A, 8)],
            vec![spill, MInst { clobbers: 1, ..MInst::jump() }, reload(A, 8)],
        ];
        needed.into_iter().for_each(|insts| assert_eq!(after(insts.clone()), insts));
    }
}

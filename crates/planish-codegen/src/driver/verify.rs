//! The machine verifier: what every stage may assume of the one before.

use crate::mir::{Anchor, MBlock, MFunction, MInst, Props, Reg, Role};
use cranelift_entity::EntityRef;
use planish_ir::{Error, Result};

type Verdict = std::result::Result<(), &'static str>;

fn require(holds: bool, fault: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(fault) }
}

pub(super) fn verify(f: &MFunction, stage: &str, is_allocated: bool) -> Result<()> {
    let blame =
        |block: MBlock| move |fault| Error::new(format!("stage `{stage}` left invalid machine IR in {block}: {fault}"));
    let (mut is_placed, mut is_defined) = (vec![false; f.blocks.len()], vec![false; f.virtual_count()]);
    let mut edges = Vec::new();
    require(f.layout.first() == Some(&f.entry()), "the entry is not first").map_err(blame(f.entry()))?;
    for &block in &f.layout {
        let data = &f.blocks[block];
        require(!std::mem::replace(&mut is_placed[block.index()], true), "it is placed twice").map_err(blame(block))?;
        edges.extend(data.succs.iter().map(|edge| (block, edge.target)));
        let results = data
            .insts
            .iter()
            .flat_map(|inst| &inst.operands)
            .filter(|operand| operand.is_def())
            .map(|operand| operand.reg());
        for reg in results.chain(data.phis.iter().map(|phi| phi.result)).filter(|reg| reg.is_virtual()) {
            require(!is_allocated, "a virtual register is left").map_err(blame(block))?;
            let is_first = !std::mem::replace(&mut is_defined[reg.virtual_index()], true);
            require(is_first, "a register is defined twice").map_err(blame(block))?;
        }
    }
    edges.sort_unstable();
    let has_value = |reg: Reg| !reg.is_virtual() || is_defined[reg.virtual_index()];
    let check = |block: MBlock| {
        let data = &f.blocks[block];
        require(data.succs.iter().all(|edge| is_placed[edge.target.index()]), "a successor is not placed")?;
        let is_pred = |pred: MBlock| edges.binary_search(&(pred, block)).is_ok();
        require(data.preds.iter().all(|&pred| is_pred(pred)), "a predecessor has no edge to it")?;
        for phi in &data.phis {
            require(phi.inputs.len() == data.preds.len(), "a phi has not one input for each predecessor")?;
            require(phi.inputs.iter().all(|&(from, reg)| is_pred(from) && has_value(reg)), "a phi has a stray input")?;
        }
        let first_terminator = data.insts.iter().position(|inst| inst.props.has_any(Props::TERMINATOR));
        require(
            first_terminator.is_some_and(|index| index + 1 == data.insts.len()),
            "it does not end in its one terminator",
        )?;
        let first_with_flags =
            data.insts.iter().find(|inst| inst.props.has_any(Props::READS_FLAGS.and(Props::WRITES_FLAGS)));
        require(first_with_flags.is_none_or(|inst| !inst.props.has_any(Props::READS_FLAGS)), "flags are live into it")?;
        data.insts.iter().try_for_each(|inst| {
            require(inst.operands.iter().all(|operand| has_value(operand.reg())), "a register is never defined")?;
            instruction(f, inst, is_allocated)
        })
    };
    f.layout.iter().try_for_each(|&block| check(block).map_err(blame(block)))
}

fn instruction(f: &MFunction, inst: &MInst, is_allocated: bool) -> Verdict {
    for (index, tied) in inst.operands.iter().enumerate().filter(|entry| entry.1.role() == Role::TiedDef) {
        let input = inst.operands.get(index + 1).filter(|input| !input.is_def());
        require(input.is_some_and(|input| !is_allocated || input.reg() == tied.reg()), "tied operands are apart")?;
    }
    let exists = match inst.address.anchor {
        Anchor::Slot(slot) => slot.index() < f.slots.len(),
        Anchor::Literal(index) => (index as usize) < f.literals.len(),
        Anchor::JumpTable(index) => (index as usize) < f.jump_tables.len(),
        _ => true,
    };
    require(exists, "an address names nothing")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mir::{Opcode, Operand, RegClass};
    use planish_ir::GlobalId;

    fn fault_after(damage: fn(&mut MFunction, Reg)) -> String {
        let mut f = MFunction::new(GlobalId::new(0));
        let (block, reg) = (f.new_block(1.0), f.new_reg(RegClass::Int, 8));
        f.layout.push(block);
        f.add_edge(block, block, 1.0);
        f.blocks[block].insts =
            vec![MInst::new(Opcode::UNDEF, 8, Props::NONE, &[Operand::new(reg, Role::Def)]), MInst::jump()];
        damage(&mut f, reg);
        verify(&f, "test", false).map_or_else(|error| error.to_string(), |()| "none".into())
    }

    fn insts(f: &mut MFunction) -> &mut Vec<MInst> {
        &mut f.blocks[MBlock::new(0)].insts
    }

    #[test]
    fn each_kind_of_damage_is_named() {
        assert_eq!(fault_after(|_, _| {}), "none");
        assert!(fault_after(|f, reg| insts(f).insert(1, MInst::copy(reg, reg, 8))).contains("defined twice"));
        assert!(fault_after(|f, reg| insts(f)[0] = MInst::copy(Reg::from_index(0), reg, 8)).contains("never defined"));
        assert!(fault_after(|f, _| insts(f).reverse()).contains("terminator"));
        assert!(fault_after(|f, _| insts(f)[0].props = Props::READS_FLAGS).contains("flags are live"));
        assert!(fault_after(|f, _| f.blocks[MBlock::new(0)].succs.clear()).contains("has no edge"));
    }
}

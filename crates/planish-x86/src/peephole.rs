//! Small improvements to machine instructions, within a block.

use crate::opcodes::{X, variant};
use crate::regs::{Cond, RSP};
use cranelift_entity::SecondaryMap;
use planish_codegen::mir::{Address, MBlock, MFunction, MInst, Opcode, Operand, Props, Reg, RegClass, Role};

/// How many instructions a search looks at.
const WINDOW: usize = 16;

/// Whether nothing in `rest`, the end of a block, reads the flags as they are before it.
pub fn flags_are_dead(rest: &[MInst]) -> bool {
    let touches = |inst: &&MInst| inst.props.has_any(Props::READS_FLAGS.and(Props::WRITES_FLAGS));
    match rest.iter().take(WINDOW).find(touches) {
        Some(inst) => !inst.props.has_any(Props::READS_FLAGS),
        None => rest.len() <= WINDOW,
    }
}

/// The instructions in `rest` that read the flags as they are before it, or `None` if there may be others.
fn flag_readers(rest: &[MInst]) -> Option<impl Iterator<Item = &MInst>> {
    let writer = rest.iter().take(WINDOW).position(|inst| inst.props.has_any(Props::WRITES_FLAGS));
    let end = writer.map(|index| index + 1).or((rest.len() <= WINDOW).then_some(rest.len()))?;
    Some(rest[..end].iter().filter(|inst| inst.props.has_any(Props::READS_FLAGS)))
}

/// Whether `compare` sets the flags that `rest` reads just as `earlier` did.
fn repeats_flags(earlier: &MInst, compare: &MInst, rest: &[MInst]) -> bool {
    if compare.has_address || earlier.size != compare.size {
        return false;
    }
    if earlier.opcode == compare.opcode {
        return (&earlier.operands, earlier.variant, earlier.immediate, earlier.has_address)
            == (&compare.operands, compare.variant, compare.immediate, false);
    }
    let tests_result = X::of(compare) == Some(X::Test)
        && compare.reg(0) == compare.reg(1)
        && earlier.operands.first().is_some_and(|result| result.is_def() && result.reg() == compare.reg(0));
    let reads_only_zero_and_sign = |inst: &MInst| {
        matches!(X::of(inst), Some(X::Branch | X::Set | X::Cmov | X::CmovVector))
            && matches!(
                Cond(inst.variant & variant::CONDITION),
                Cond::EQUAL | Cond::NOT_EQUAL | Cond::SIGN | Cond::NO_SIGN
            )
    };
    tests_result
        && match X::of(earlier) {
            Some(X::And | X::Or | X::Xor | X::Andn) => true,
            Some(X::Add | X::Sub | X::Neg | X::Blsr) => {
                flag_readers(rest).is_some_and(|mut readers| readers.all(reads_only_zero_and_sign))
            }
            _ => false,
        }
}

/// Drops the compares of a block in SSA form whose outcome is in the flags already.
pub fn drop_repeated_compares(insts: &mut Vec<MInst>) {
    let (mut writer, mut kept) = (None, 0);
    for index in 0..insts.len() {
        let inst = &insts[index];
        if inst.props.has_any(Props::WRITES_FLAGS) {
            let is_compare = matches!(X::of(inst), Some(X::Cmp | X::Test | X::TestImm | X::Ucomi));
            if is_compare && writer.is_some_and(|writer| repeats_flags(&insts[writer], inst, &insts[index + 1..])) {
                continue;
            }
            writer = Some(kept);
        }
        if kept != index {
            insts.swap(kept, index);
        }
        kept += 1;
    }
    insts.truncate(kept);
}

/// The `lea` that does what `inst` does to a copy of `source`.
fn as_address(inst: &MInst, source: Reg) -> Option<MInst> {
    let (op, has_immediate) = (X::of(inst)?, inst.variant & variant::IMMEDIATE != 0);
    let (result, immediate) = (inst.reg(0), inst.immediate as i32);
    let (base, index, shift, offset) = match op {
        _ if inst.has_address || inst.size < 4 || source == RSP => return None,
        X::Add if has_immediate => (Some(source), None, 0, immediate),
        X::Sub if has_immediate => (Some(source), None, 0, immediate.checked_neg()?),
        X::Add => (Some(source), Some(if inst.reg(2) == result { source } else { inst.reg(2) }), 0, 0),
        X::Shl if has_immediate && immediate == 1 => (Some(source), Some(source), 0, 0),
        X::Shl if has_immediate && immediate <= 3 => (None, Some(source), immediate as u8, 0),
        _ => return None,
    };
    let mut lea = MInst::new(X::Lea.opcode(), inst.size, Props::NONE, &[Operand::new(result, Role::Def)]);
    lea.operands.extend(base.map(|reg| Operand::new(reg, Role::Base)));
    lea.operands.extend(index.map(|reg| Operand::new(reg, Role::Index)));
    Some(MInst { has_address: true, address: Address { offset, shift, ..Address::default() }, loc: inst.loc, ..lea })
}

/// Merges a copy into the two-address instruction that needed it.
pub fn after_allocation(function: &mut MFunction) {
    for &block in &function.layout {
        let insts = &mut function.blocks[block].insts;
        let mut changed = false;
        for index in 1..insts.len() {
            let (copy, inst) = (&insts[index - 1], &insts[index]);
            if copy.opcode == Opcode::COPY
                && copy.reg(0).physical_class() == RegClass::Int
                && inst.operands.first() == Some(&Operand::new(copy.reg(0), Role::TiedDef))
                && let Some(lea) = as_address(inst, copy.reg(1))
                && flags_are_dead(&insts[index + 1..])
            {
                (insts[index - 1].opcode, insts[index], changed) = (Opcode::UNDEF, lea, true);
                insts[index - 1].operands.truncate(1);
            }
        }
        if changed {
            insts.retain(|inst| inst.opcode != Opcode::UNDEF);
        }
    }
}

/// Puts `vzeroupper` before each call and return that wide vectors may have run before, because SSE code runs slowly
/// while the upper halves are in use.
pub fn clear_upper_halves(function: &mut MFunction) {
    let leaves = |inst: &MInst| inst.props.has_any(Props::CALL.and(Props::RETURN));
    let step = |dirty: bool, inst: &MInst| match leaves(inst) {
        true => inst.variant & variant::WIDE_VECTORS != 0,
        false => dirty || inst.size >= 32,
    };
    let mut dirty_on_entry = SecondaryMap::<MBlock, bool>::new();
    let mut pending = function.layout.clone();
    while let Some(block) = pending.pop() {
        if function.blocks[block].insts.iter().fold(dirty_on_entry[block], step) {
            let targets = function.blocks[block].succs.iter().map(|edge| edge.target);
            pending.extend(targets.filter(|&target| !std::mem::replace(&mut dirty_on_entry[target], true)));
        }
    }
    for &block in &function.layout {
        let (insts, mut dirty) = (&mut function.blocks[block].insts, dirty_on_entry[block]);
        if !insts.iter().any(leaves) {
            continue;
        }
        for inst in std::mem::take(insts) {
            if dirty && leaves(&inst) && inst.variant & variant::WIDE_VECTORS == 0 {
                insts.push(MInst::new(X::Vzeroupper.opcode(), 0, X::Vzeroupper.row().props, &[]));
            }
            dirty = step(dirty, &inst);
            insts.push(inst);
        }
    }
}

//! Pre- and post-indexing: after allocation, an access takes over the step of its base register.

use crate::isa::{A, is_pair_offset, is_unscaled_offset, mode};
use crate::machine::AArch64Machine;
use crate::regs::SP;
use planish_codegen::mir::{Anchor, MFunction, MInst, Props, Reg, Role};
use planish_codegen::select::def;
use planish_ir::Result;

/// How far apart the two may be.
const WINDOW: usize = 24;

/// The register that an instruction adds a constant to in place, and the constant.
fn as_step(inst: &MInst) -> Option<(Reg, i64)> {
    let amount = match A::of(inst)? {
        A::AddImm => inst.immediate,
        A::SubImm => -inst.immediate,
        _ => return None,
    };
    (inst.size == 8 && inst.reg(0) == inst.reg(1) && inst.reg(0) != SP).then(|| (inst.reg(0), amount))
}

/// How far away the first instruction is that names `reg`, unless something that may use it unseen comes before.
fn nearest_use<'a>(insts: impl Iterator<Item = &'a MInst>, reg: Reg) -> Option<usize> {
    let mut passable = insts.take(WINDOW).take_while(|inst| !inst.props.has_any(Props::CALL.and(Props::SIDE_EFFECTS)));
    passable.position(|inst| inst.operands.iter().any(|operand| operand.reg() == reg))
}

/// Makes `access` add `amount` to `base`, if it can. `is_before` says on which side of the step it is.
fn take_step(access: &mut MInst, base: Reg, amount: i64, is_before: bool) -> Option<()> {
    let op = A::of(access).filter(|op| !op.is_pseudo() && access.has_address && access.variant == mode::OFFSET)?;
    let is_plain = access.address.anchor == Anchor::None
        && access
            .operands
            .iter()
            .all(|operand| operand.role() != Role::Index && (operand.reg() == base) == (operand.role() == Role::Base));
    let fits = if op.is_pair() { is_pair_offset(amount, access.size) } else { is_unscaled_offset(amount) };
    // From the old value of the base.
    let distance = i64::from(access.address.offset) + if is_before { 0 } else { amount };
    (is_plain && fits && (distance == 0 || distance == amount)).then(|| {
        access.variant = if distance == 0 { mode::POST_INDEXED } else { mode::PRE_INDEXED };
        access.address.offset = amount as i32;
        access.operands.push(def(base));
    })
}

/// Says whether the instruction at `index` was a step that an access has taken over.
fn fold(insts: &mut [MInst], index: usize) -> Option<()> {
    let (base, amount) = as_step(&insts[index])?;
    let (earlier, later) =
        (nearest_use(insts[..index].iter().rev(), base), nearest_use(insts[index + 1..].iter(), base));
    earlier
        .and_then(|distance| take_step(&mut insts[index - 1 - distance], base, amount, true))
        .or_else(|| take_step(&mut insts[index + 1 + later?], base, amount, false))
}

pub fn run(f: &mut MFunction, _: &mut AArch64Machine) -> Result<()> {
    for &block in &f.layout {
        let insts = &mut f.blocks[block].insts;
        for index in (0..insts.len()).rev() {
            if fold(insts, index).is_some() {
                insts.remove(index);
            }
        }
    }
    Ok(())
}

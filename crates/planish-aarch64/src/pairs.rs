//! Joins two loads or two stores of neighbouring memory into `ldp` or `stp`. The program's own are joined in SSA
//! form, where only memory can keep an access from moving. Spills are joined once their slots have places.

use crate::frame::Frame;
use crate::isa::{A, is_pair_offset, is_single_offset};
use crate::machine::AArch64Machine;
use crate::regs::{ZR, is_vector};
use planish_codegen::mir::{Anchor, MFunction, MInst, Opcode, Props, Reg, Role};
use planish_ir::Result;

/// How far apart the two may be.
const WINDOW: usize = 16;

/// The bytes that an access touches, if they are at a known distance from its base.
#[derive(Clone, Copy)]
struct Span {
    base: (Anchor, Option<Reg>),
    start: i64,
    end: i64,
}

fn span(inst: &MInst) -> Option<Span> {
    let (start, op) = (i64::from(inst.address.offset), A::of(inst).filter(|op| !op.is_pseudo())?);
    let end = start + (i64::from(inst.size) << u8::from(op.is_pair()));
    (inst.has_address && inst.reg_in(Role::Index).is_none()).then(|| Span {
        base: (inst.address.anchor, inst.reg_in(Role::Base)),
        start,
        end,
    })
}

fn may_overlap(own: Span, other: &MInst) -> bool {
    span(other).is_none_or(|other| match (own.base.0, other.base.0) {
        _ if own.base == other.base => own.start < other.end && other.start < own.end,
        (Anchor::Slot(_), Anchor::Slot(_)) => false,
        _ => true,
    })
}

/// The instruction that would join this access with another. Two narrow stores of zero make one that is wider.
fn pair_for(inst: &MInst) -> Option<A> {
    let pair = match A::of(inst)? {
        A::Str if inst.size < 8 && inst.reg(0) == ZR => A::Str,
        A::Ldr => A::Ldp,
        A::Str => A::Stp,
        A::LdrFloat => A::LdpFloat,
        A::StrFloat => A::StpFloat,
        _ => return None,
    };
    let is_plain = !inst.props.has_any(Props::SIDE_EFFECTS.and(Props::REMATERIALIZABLE));
    (is_plain && (inst.size >= 4 || pair == A::Str) && !matches!(inst.address.anchor, Anchor::Global(_)))
        .then_some(pair)
}

/// Where the partner of the first instruction is. A load's partner will move up to it, and a store down to its partner.
fn partner(insts: &[MInst], op: A) -> Option<usize> {
    let (first, own) = (&insts[0], span(&insts[0])?);
    let is_load = first.props.has_any(Props::LOADS);
    for (index, inst) in insts.iter().enumerate().skip(1).take(WINDOW) {
        if inst.props.has_any(Props::SIDE_EFFECTS.and(Props::CALL)) {
            return None;
        }
        let is_alike = (inst.opcode, inst.size) == (first.opcode, first.size) && pair_for(inst) == Some(op);
        if let Some(other) = is_alike.then(|| span(inst)).flatten().filter(|other| other.base == own.base)
            && (other.start == own.end || other.end == own.start)
            && if op.is_pair() {
                is_pair_offset(own.start.min(other.start), first.size)
            } else {
                is_single_offset(own.start.min(other.start), 2 * first.size)
            }
        {
            let blocks_load = |between: &MInst| between.props.has_any(Props::STORES) && may_overlap(other, between);
            return (!is_load || !insts[1..index].iter().any(blocks_load)).then_some(index);
        } else if !is_load && inst.props.has_any(Props::LOADS.and(Props::STORES)) && may_overlap(own, inst) {
            return None;
        }
    }
    None
}

pub fn of_accesses(f: &mut MFunction, _: &mut AArch64Machine) -> Result<()> {
    for &block in &f.layout {
        let (insts, mut changed) = (&mut f.blocks[block].insts, false);
        for first in 0..insts.len() {
            let Some(op) = pair_for(&insts[first]) else { continue };
            let Some(second) = partner(&insts[first..], op).map(|distance| first + distance) else { continue };
            let (low, high) = if insts[first].address.offset < insts[second].address.offset {
                (first, second)
            } else {
                (second, first)
            };
            let (kept, dropped) = if op.row().props.has_any(Props::LOADS) { (first, second) } else { (second, first) };
            let mut pair = MInst { opcode: op.opcode(), loc: insts[kept].loc, ..insts[low].clone() };
            if op.is_pair() {
                pair.operands.insert(1, insts[high].operands[0]);
            } else {
                pair.size *= 2;
            }
            (insts[kept], insts[dropped], changed) = (pair, MInst::new(Opcode::UNDEF, 0, Props::NONE, &[]), true);
        }
        if changed {
            insts.retain(|inst| inst.opcode != Opcode::UNDEF || !inst.operands.is_empty());
        }
    }
    Ok(())
}

/// Two spills or two reloads in one instruction, if their slots are neighbours.
fn joined_spills(frame: &Frame, first: &MInst, second: &MInst) -> Option<MInst> {
    let ops = match first.opcode {
        Opcode::SPILL => [A::Stp, A::StpFloat],
        Opcode::RELOAD => [A::Ldp, A::LdpFloat],
        _ => return None,
    };
    let place = |inst: &MInst| match inst.address.anchor {
        Anchor::Slot(slot) if (inst.opcode, inst.size) == (first.opcode, first.size) => {
            Some((frame.slot_address(slot).1 + i64::from(inst.address.offset), is_vector(inst.reg(0))))
        }
        _ => None,
    };
    let ((offset, is_float), (other, other_is_float)) = (place(first)?, place(second)?);
    let fits = offset.abs_diff(other) == first.size.into() && is_pair_offset(offset.min(other), first.size);
    (fits && is_float == other_is_float && first.reg(0) != second.reg(0)).then(|| {
        let (low, high) = if offset < other { (first, second) } else { (second, first) };
        let mut pair = MInst { opcode: ops[usize::from(is_float)].opcode(), ..low.clone() };
        pair.operands.push(high.operands[0]);
        pair
    })
}

pub fn of_spills(f: &mut MFunction, machine: &mut AArch64Machine) -> Result<()> {
    for &block in &f.layout {
        f.blocks[block]
            .insts
            .dedup_by(|second, first| joined_spills(&machine.frame, first, second).map(|pair| *first = pair).is_some());
    }
    Ok(())
}

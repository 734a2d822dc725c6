//! Register allocation.
//!
//! Values that phis and tied operands join become one bundle. Bundles take registers heaviest first, and may evict
//! others where that does less harm than their own spilling. One that finds no register is split: into the regions
//! where some register is free and pays, around loops, and at last into pieces around its uses. A value is in its
//! spill slot, or is made again, wherever no piece holds it. Moves then join the pieces.
//!
//! The fast allocator shares none of this.

mod assign;
mod bundle;
mod check;
mod evict;
mod fast;
mod liveness;
mod moves;
mod numbering;
mod occupancy;
mod placement;
mod regions;
mod resolve;
mod rewrite;
mod split;
#[cfg(test)]
mod tests;

pub use check::Snapshot;

use crate::Machine;
use crate::mir::{MFunction, RegClass, RegSet};
use planish_ir::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allocator {
    Greedy,
    Fast,
}

const CLASSES: [RegClass; 3] = [RegClass::Int, RegClass::Vector, RegClass::Mask];

/// The registers of one class in `set`, as a bit for each encoding.
fn class_mask(set: RegSet, class: RegClass) -> u32 {
    (set.0 >> (32 * class as u32)) as u32
}

pub(crate) fn allocatable(machine: &dyn Machine) -> RegSet {
    let mut set = RegSet::EMPTY;
    CLASSES.iter().flat_map(|&class| machine.allocation_order(class)).for_each(|&reg| set.insert(reg));
    set
}

/// Replaces virtual registers and phis with physical registers, slots and moves.
pub fn allocate(f: &mut MFunction, machine: &dyn Machine, allocator: Allocator) -> Result<()> {
    if allocator == Allocator::Fast {
        return fast::allocate(f, machine);
    }
    let numbering = numbering::Numbering::new(f);
    let allocatable = allocatable(machine);
    let mut occupancy = occupancy::Occupancy::new(numbering.end());
    let mut liveness = liveness::Liveness::new(f, machine, &numbering, allocatable, &mut occupancy);
    let (bundles, webs) = bundle::coalesce(f, &numbering, &mut liveness);
    let bundles = assign::Assigner::new(f, machine, &numbering, &liveness, &mut occupancy, bundles).run()?;
    let placement = placement::Placement::new(f, &numbering, &liveness, &bundles, &webs);
    let moves = resolve::resolve(f, &numbering, &liveness, &placement);
    rewrite::rewrite(f, machine, &numbering, &placement, &occupancy, &liveness, moves);
    Ok(())
}

//! The table of the stages that work on machine IR.

use crate::mir::MFunction;
use crate::regalloc::{self, Allocator};
use crate::{Machine, cleanup, hoist, layout};
use planish_ir::Result;

pub(super) const ALLOCATION: &str = "regalloc";

/// Where a target adds passes, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    /// In SSA form, straight after selection.
    IlpOpts,
    /// In SSA form, without dead code.
    PreRegAlloc,
    PostRegAlloc,
    /// The frame is laid out, and the blocks are not yet placed.
    PreSched2,
    /// The blocks are placed.
    PreEmit,
    /// No instruction changes after these.
    PreEmit2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    At(Hook),
    /// Instead of every run of the stage with the pass's own name.
    Replacing,
}

/// A target's own pass.
pub struct MachinePass<M> {
    pub name: &'static str,
    pub placement: Placement,
    /// Runs at -O0 too, and is never bisected away.
    pub is_required: bool,
    pub run: fn(&mut MFunction, &mut M) -> Result<()>,
}

#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub for_size: bool,
    pub allocator: Allocator,
}

enum Work<M> {
    Plain(fn(&mut MFunction)),
    /// Works on the order of blocks.
    Layout(fn(&mut MFunction)),
    /// As `Layout`, and makes the code larger.
    ForSpeed(fn(&mut MFunction)),
    Allocate,
    WithMachine(fn(&mut MFunction, &mut M) -> Result<()>),
}

pub(super) struct Stage<M> {
    pub name: &'static str,
    pub is_required: bool,
    work: Work<M>,
}

impl<M: Machine> Stage<M> {
    pub fn run(&self, f: &mut MFunction, machine: &mut M, effort: Effort) -> Result<()> {
        match self.work {
            Work::Layout(_) | Work::ForSpeed(_) if f.layout.len() == 1 => {}
            Work::ForSpeed(_) if effort.for_size => {}
            Work::Plain(run) | Work::Layout(run) | Work::ForSpeed(run) => run(f),
            Work::Allocate => regalloc::allocate(f, machine, effort.allocator)?,
            Work::WithMachine(run) => run(f, machine)?,
        }
        Ok(())
    }
}

pub(super) fn with_target_passes<M: Machine>(passes: &[MachinePass<M>]) -> Vec<Stage<M>> {
    let of_target = |pass: &MachinePass<M>| Stage {
        name: pass.name,
        is_required: pass.is_required,
        work: Work::WithMachine(pass.run),
    };
    let hook = |hook| passes.iter().filter(|pass| pass.placement == Placement::At(hook)).map(of_target).collect();
    let stage = |name, is_required, work| {
        let replacement = passes.iter().find(|pass| pass.placement == Placement::Replacing && pass.name == name);
        vec![replacement.map_or(Stage { name, is_required, work }, of_target)]
    };
    let (required, optional) = (|name, work| stage(name, true, work), |name, work| stage(name, false, work));
    let table = [
        hook(Hook::IlpOpts),
        optional("machinelicm", Work::Plain(hoist::run)),
        optional("machine-cse", Work::Plain(cleanup::share_repeats)),
        required("machine-cleanup", Work::Plain(cleanup::run)),
        hook(Hook::PreRegAlloc),
        required(ALLOCATION, Work::Allocate),
        optional("machine-cp", Work::WithMachine(|f, machine| cleanup::drop_redundant_moves(f, machine))),
        hook(Hook::PostRegAlloc),
        required("prologepilog", Work::WithMachine(|f, machine| machine.lower_frame(f))),
        hook(Hook::PreSched2),
        optional("branch-folder", Work::Layout(layout::skip_empty_blocks)),
        optional("block-placement", Work::Layout(layout::follow_likely_edges)),
        optional("machine-loop-rotate", Work::ForSpeed(layout::rotate_loops)),
        optional("tailduplication", Work::ForSpeed(layout::duplicate_tails)),
        optional("tail-merge", Work::Layout(layout::merge_tails)),
        optional("align-loops", Work::ForSpeed(layout::align_loops)),
        hook(Hook::PreEmit),
        hook(Hook::PreEmit2),
    ];
    table.into_iter().flatten().collect()
}

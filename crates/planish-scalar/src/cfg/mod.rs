//! `simplifycfg`: local clean-ups of blocks and branches.
//!
//! Each rewrite removes a block, an edge or an instruction, and then looks again at the blocks around it.

mod branches;
mod common;
mod jumps;
mod speculate;
mod switches;
mod tables;

pub(crate) use branches::{strip_negation, swap_weights};
pub(crate) use speculate::cost;
pub(crate) use switches::retain_cases;

use planish_ir::{Block, Context, DomTree, EntityRef, Function, Op, Result};
use planish_pass::{Analyses, FunctionPass, Params};
use planish_rewrite::values::fold_terminator;
use std::cell::Cell;

pub struct SimplifyCfg {
    bonus_insts: usize,
    forward_switch_condition: bool,
    switch_range_to_compare: bool,
    switch_to_table: bool,
    keep_loops: bool,
    hoist_common: bool,
    sink_common: bool,
    speculate: bool,
    merge_branches: bool,
}

impl SimplifyCfg {
    pub fn new(params: &Params) -> Result<Self> {
        Ok(Self {
            bonus_insts: params.value("bonus-inst-threshold")?.unwrap_or(1),
            forward_switch_condition: params.flag("forward-switch-cond", false),
            switch_range_to_compare: params.flag("switch-range-to-icmp", false),
            switch_to_table: params.flag("switch-to-lookup", false),
            keep_loops: params.flag("keep-loops", true),
            hoist_common: params.flag("hoist-common-insts", false),
            sink_common: params.flag("sink-common-insts", false),
            speculate: params.flag("speculate-blocks", true),
            merge_branches: params.flag("simplify-cond-branch", true),
        })
    }
}

struct Cleaner<'a> {
    f: &'a mut Function,
    cx: &'a Context,
    options: &'a SimplifyCfg,
    pending: Vec<Block>,
    /// Blocks with many edges wait until the others are done, or each neighbour's change would cost a look at them all.
    crowded: Vec<Block>,
    /// By block.
    queued: Vec<bool>,
    is_header: Vec<bool>,
    /// An edge went away, which may have cut off a cycle of blocks.
    lost_edge: bool,
    /// How many more edges and phi entries the rewrites of crowded blocks may look at.
    allowance: Cell<usize>,
}

/// By block: whether an edge from the same or a later block of `order` enters it.
pub(crate) fn loop_headers(f: &Function, order: &[Block]) -> Vec<bool> {
    let (mut seen, mut is_header) = (vec![false; f.block_count()], vec![false; f.block_count()]);
    for &block in order {
        seen[block.index()] = true;
        f.succs(block).iter().for_each(|succ| is_header[succ.index()] |= seen[succ.index()]);
    }
    is_header
}

impl FunctionPass for SimplifyCfg {
    fn run(&self, f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
        jumps::cut_at_dead_ends(f, cx);
        if f.next_block(f.entry()).is_none() {
            return Ok(());
        }
        jumps::merge_returns(f, cx);
        let mut order =
            analyses.cached::<DomTree>(f).map_or_else(|| planish_ir::reverse_post_order(f), |tree| tree.rpo().to_vec());
        if order.len() != f.blocks().count() {
            f.remove_unreachable_blocks();
        }
        let (is_header, queued) = (loop_headers(f, &order), vec![true; f.block_count()]);
        let allowance = Cell::new(256 * order.len() + (1 << 14));
        order.reverse();
        let mut cleaner = Cleaner {
            f,
            cx,
            options: self,
            pending: order,
            crowded: Vec::new(),
            queued,
            is_header,
            lost_edge: false,
            allowance,
        };
        const VISITS_PER_BLOCK: usize = 24;
        let mut budget = VISITS_PER_BLOCK * cleaner.pending.len();
        loop {
            while let Some(block) = cleaner.pending.pop().or_else(|| cleaner.crowded.pop()).filter(|_| budget > 0) {
                cleaner.queued[block.index()] = false;
                while budget > 0 && !cleaner.f.is_block_erased(block) && cleaner.visit(block) {
                    budget -= 1;
                }
            }
            let before = std::mem::take(&mut cleaner.lost_edge).then(|| cleaner.f.blocks().collect::<Vec<_>>());
            let Some(before) = before.filter(|_| cleaner.f.remove_unreachable_blocks()) else { return Ok(()) };
            before.into_iter().rev().for_each(|block| cleaner.revisit(block));
        }
    }
}

impl Cleaner<'_> {
    fn revisit(&mut self, block: Block) {
        if self.queued.len() <= block.index() {
            self.queued.resize(block.index() + 1, false);
        }
        if !std::mem::replace(&mut self.queued[block.index()], true) {
            const MANY_EDGES: usize = 32;
            let is_crowded = self.f.preds(block).len() + self.f.succs(block).len() > MANY_EDGES;
            if is_crowded { &mut self.crowded } else { &mut self.pending }.push(block);
        }
    }

    fn revisit_succs(&mut self, block: Block) {
        (0..self.f.succs(block).len()).for_each(|index| self.revisit(self.f.succs(block)[index]));
    }

    fn revisit_preds(&mut self, block: Block) {
        const MAX_PREDS: usize = 8;
        (0..self.f.preds(block).len().min(MAX_PREDS)).for_each(|index| self.revisit(self.f.preds(block)[index]));
    }

    /// Whether a rewrite may take this many steps. Small ones always may.
    fn can_afford(&self, steps: usize) -> bool {
        const FREE: usize = 64;
        steps <= FREE || self.allowance.get().checked_sub(steps).map(|left| self.allowance.set(left)).is_some()
    }

    fn is_header(&self, block: Block) -> bool {
        self.is_header.get(block.index()) == Some(&true)
    }

    fn visit(&mut self, block: Block) -> bool {
        if self.f.preds(block).iter().all(|&pred| pred == block) && block != self.f.entry() {
            if !self.f.is_address_taken(block) {
                self.revisit_succs(block);
                self.f.erase_block(block);
            }
            self.lost_edge = true;
            return false;
        }
        if self.f.has_phis(block) && self.simplify_phis(block) {
            self.revisit_preds(block);
        }
        if let Some(pred) = self.f.single_pred(block).filter(|&pred| self.can_absorb(pred, block)) {
            self.revisit(pred);
            return false;
        }
        let end = self.f.terminator(block);
        let old_succs = smallvec::SmallVec::<[Block; 4]>::from_slice(self.f.succs(block));
        let changed = match self.f.op(end) {
            Op::Br => self.absorb_succ(block) || self.skip_empty(block),
            Op::Unreachable => self.avoid_unreachable(block),
            Op::Resume => self.remove_idle_cleanup(block),
            _ if fold_terminator(self.f, self.cx, block) => {
                self.lost_edge = true;
                true
            }
            Op::CondBr => self.simplify_branch(block),
            Op::Switch => self.simplify_switch(block),
            _ => false,
        } || (self.options.sink_common && self.sink_common(block));
        if changed {
            old_succs.into_iter().for_each(|succ| self.revisit(succ));
            self.revisit_preds(block);
        }
        changed
    }
}

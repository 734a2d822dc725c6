//! Makes the machine blocks and their phis, before any instruction is selected.

use super::{Select, Selection};
use crate::mir::{MBlock, MInst, Phi, Reg};
use planish_ir::{Block, EntityRef, Op, Value};
use smallvec::SmallVec;

/// The constants for an edge that is less likely than this are made on the edge, and not before the branch.
const LIKELY_ENOUGH: f32 = 0.4;

pub(super) fn make_blocks<'a>(this: &mut impl Select<'a>) {
    let (f, order, optimize) = (this.f, this.loops.order(), this.optimize);
    this.create_blocks(order);
    let mut last_phi_from = Vec::new();
    for &block in order {
        let own = this.blocks[block.index()];
        for phi in f.phis(block).filter(|&phi| f.is_used(phi) && optimize) {
            for (from, _) in f.incoming(phi).filter(|entry| f.is_constant(entry.1) && !f.is_undef_or_poison(entry.1)) {
                this.consider_detour(from, block);
            }
        }
        for phi in f.phis(block).filter(|&phi| f.is_used(phi)) {
            last_phi_from.resize(f.block_count(), None);
            let mut inputs = SmallVec::new();
            for (from, value) in f.incoming(phi) {
                if this.tree.is_reachable(from) && last_phi_from[from.index()].replace(phi) != Some(phi) {
                    inputs.push(phi_input(this, from, block, value));
                }
            }
            let result = this.own_reg(phi);
            this.out.blocks[own].phis.push(Phi { result, inputs });
        }
        this.out.layout.push(own);
    }
}

fn phi_input<'a>(this: &mut impl Select<'a>, from: Block, to: Block, value: Value) -> (MBlock, Reg) {
    let Some(&detour) = this.detours.get(&(from, to)) else {
        return (this.blocks[from.index()], this.reg_at_end(from, value));
    };
    if !this.f.is_constant(value) || this.f.is_undef_or_poison(value) {
        return (detour, this.reg_at_end(from, value));
    }
    let (reg, selection) = (this.materialize(value), &mut **this);
    let insts = &mut selection.out.blocks[detour].insts;
    insts.splice(insts.len() - 1..insts.len() - 1, selection.code.drain(..));
    (detour, reg)
}

impl Selection<'_> {
    fn create_blocks(&mut self, order: &[Block]) {
        self.out.blocks.reserve(order.len());
        self.out.layout.reserve(order.len());
        for &block in order {
            let made = self.out.new_block(self.frequencies.frequency(block));
            self.out.blocks[made].loop_depth = self.loops.block_depth(block) as u16;
            self.out.blocks[made].cold = self.frequencies.is_cold(block);
            self.blocks[block.index()] = made;
        }
    }

    fn consider_detour(&mut self, from: Block, to: Block) {
        let (Op::CondBr, &[if_true, if_false]) = (self.f.op(self.f.terminator(from)), self.f.succs(from)) else {
            return;
        };
        let is_forward = self.tree.is_reachable(from) && self.blocks[from.index()] < self.blocks[to.index()];
        if !is_forward || if_true == if_false || self.detours.contains_key(&(from, to)) {
            return;
        }
        let probability = self.frequencies.probability(from, usize::from(to == if_false));
        if probability < LIKELY_ENOUGH {
            let detour = self.out.new_block(self.frequencies.frequency(from) * probability);
            let data = &mut self.out.blocks[detour];
            data.loop_depth = (self.loops.block_depth(to) - u32::from(self.loops.is_header(to))) as u16;
            data.cold = self.frequencies.is_cold(from) || self.frequencies.is_cold(to);
            data.insts.push(MInst::jump());
            self.out.add_edge(detour, self.blocks[to.index()], 1.0);
            self.out.layout.push(detour);
            self.detours.insert((from, to), detour);
        }
    }

    /// The machine block that an edge leads to.
    pub(super) fn edge_target(&self, from: Block, to: Block) -> MBlock {
        self.detours.get(&(from, to)).copied().unwrap_or(self.blocks[to.index()])
    }
}

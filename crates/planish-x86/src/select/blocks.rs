//! Makes the machine blocks and their phis, before any instruction is selected.

use super::Selector;
use planish_codegen::mir::{MBlock, MInst, Phi, Reg};
use planish_ir::{Block, EntityRef, Op, Value};
use smallvec::SmallVec;

/// The constants for an edge that is less likely than this are made on the edge, and not before the branch.
const LIKELY_ENOUGH: f32 = 0.4;

impl Selector<'_> {
    pub(super) fn make_blocks(&mut self) {
        let (f, order, optimize) = (self.f, self.loops.order(), self.machine.optimize);
        self.out.blocks.reserve(order.len());
        self.out.layout.reserve(order.len());
        for &block in order {
            let made = self.out.new_block(self.frequencies.frequency(block));
            self.out.blocks[made].loop_depth = self.loops.block_depth(block) as u16;
            self.out.blocks[made].cold = self.frequencies.is_cold(block);
            self.blocks[block.index()] = made;
        }
        let mut last_phi_from = Vec::new();
        for &block in order {
            for phi in f.phis(block).filter(|&phi| f.is_used(phi) && optimize) {
                for (from, _) in
                    f.incoming(phi).filter(|entry| f.is_constant(entry.1) && !f.is_undef_or_poison(entry.1))
                {
                    self.consider_detour(from, block);
                }
            }
            for phi in f.phis(block).filter(|&phi| f.is_used(phi)) {
                last_phi_from.resize(f.block_count(), None);
                let mut inputs = SmallVec::new();
                for (from, value) in f.incoming(phi) {
                    if self.tree.is_reachable(from) && last_phi_from[from.index()].replace(phi) != Some(phi) {
                        inputs.push(self.phi_input(from, block, value));
                    }
                }
                let result = self.own_reg(phi);
                self.out.blocks[self.blocks[block.index()]].phis.push(Phi { result, inputs });
            }
            self.out.layout.push(self.blocks[block.index()]);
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

    fn phi_input(&mut self, from: Block, to: Block, value: Value) -> (MBlock, Reg) {
        let Some(&detour) = self.detours.get(&(from, to)) else {
            return (self.blocks[from.index()], self.reg_at_end(from, value));
        };
        if !self.f.is_constant(value) || self.f.is_undef_or_poison(value) {
            return (detour, self.reg_at_end(from, value));
        }
        let (reg, insts) = (self.materialize(value), &mut self.out.blocks[detour].insts);
        insts.splice(insts.len() - 1..insts.len() - 1, self.code.drain(..));
        (detour, reg)
    }
}

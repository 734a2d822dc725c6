//! Writes the allocation into the function: physical operands, folded reloads, and moves in blocks and on edges.

use super::liveness::{Kind, Liveness, is_free_copy, tied_def_for};
use super::moves::{Move, Sequencer};
use super::numbering::{Numbering, Pos};
use super::occupancy::Occupancy;
use super::placement::{Location, Placement};
use super::resolve::Site;
use crate::Machine;
use crate::mir::{MBlock, MFunction, MInst, Opcode, Props, Reg, RegClass, RegSet, Role};
use std::ops::Range;

struct Rewriter<'a> {
    f: &'a mut MFunction,
    machine: &'a dyn Machine,
    numbering: &'a Numbering,
    placement: &'a Placement,
    occupancy: &'a Occupancy,
    liveness: &'a Liveness,
    sequencer: Sequencer<'a>,
    group: Vec<Move>,
    /// For each block, whether the instruction before its terminator sets flags and was there before allocation.
    ends_in_compare: Vec<bool>,
}

pub fn rewrite(
    f: &mut MFunction,
    machine: &dyn Machine,
    numbering: &Numbering,
    placement: &Placement,
    occupancy: &Occupancy,
    liveness: &Liveness,
    moves: Vec<(Site, Move)>,
) {
    let mut constants = Vec::new();
    for value in 0..liveness.value_count() {
        if let Location::Remade(def) = placement.home(value) {
            let (block, index) = numbering.inst_at(def);
            constants.push((def, f.blocks[block].insts[index].clone()));
        }
    }
    constants.sort_unstable_by_key(|entry| entry.0);
    let sequencer = Sequencer::new(machine, constants, RegSet(machine.callee_saved().0 & !occupancy.assigned().0));
    let mut rewriter = Rewriter {
        f,
        machine,
        numbering,
        placement,
        occupancy,
        liveness,
        sequencer,
        group: Vec::new(),
        ends_in_compare: Vec::new(),
    };
    let (mut rest, mut on_edges, mut spare) = (&moves[..], Vec::new(), Vec::new());
    for block in 0..numbering.order.len() as u32 {
        rewriter.block(block, &mut rest, &mut spare);
        let leaving = rest.iter().take_while(|entry| entry.0.pos < numbering.end_of(block)).count();
        on_edges
            .extend(rest.split_off(..leaving).filter(|leaving| !leaving.is_empty()).map(|leaving| (block, leaving)));
    }
    let known = rewriter.f.blocks.len();
    on_edges.into_iter().for_each(|(block, leaving)| rewriter.edges(block, leaving));
    if f.blocks.len() != known {
        link_new_blocks(f, known);
    }
    for &block in &f.layout {
        let operands = f.blocks[block].insts.iter().flat_map(|inst| &inst.operands);
        operands.filter(|operand| operand.is_def()).for_each(|operand| f.written.insert(operand.reg()));
    }
}

/// Puts each block that splits an edge after its predecessor, and makes the lists of predecessors true again.
fn link_new_blocks(f: &mut MFunction, known: usize) {
    for block in std::mem::take(&mut f.layout) {
        let added =
            f.blocks[block].succs.iter().map(|edge| edge.target).filter(|target| target.as_u32() as usize >= known);
        f.layout.extend(std::iter::once(block).chain(added));
    }
    crate::cfg::recompute_preds(f);
}

impl Rewriter<'_> {
    /// Any register is spare that is free over `before` and at `after`.
    fn emit(&mut self, moves: &[(Site, Move)], before: Range<Pos>, after: Pos, out: &mut Vec<MInst>) {
        self.group.clear();
        self.group.extend(moves.iter().map(|entry| entry.1));
        let occupancy = self.occupancy;
        let free = |class: RegClass| {
            !(occupancy.query(class, before.start, before.end).any() | occupancy.at(class, after).any())
        };
        self.sequencer.emit_all(self.f, &mut self.group, &free, out);
    }

    fn block(&mut self, index: u32, moves: &mut &[(Site, Move)], spare: &mut Vec<MInst>) {
        let (block, mut pos) = (self.numbering.order[index as usize], self.numbering.start(index));
        self.f.blocks[block].phis = Vec::new();
        let (mut old, mut out) = (std::mem::take(&mut self.f.blocks[block].insts), std::mem::take(spare));
        out.reserve(old.len());
        self.ends_in_compare.push(old.len() > 1 && old[old.len() - 2].props.has_any(Props::WRITES_FLAGS));
        for mut inst in old.drain(..) {
            pos += 2;
            let here = moves.iter().take_while(|entry| entry.0.pos == pos).count();
            if here != 0 {
                self.emit(&moves[..here], pos - 1..pos, pos, &mut out);
                *moves = &moves[here..];
            }
            if is_free_copy(&inst, self.liveness.allocatable) {
                self.copy(&inst, pos, &mut out);
            } else if self.assign_operands(&mut inst, pos) {
                out.push(inst);
            }
        }
        (self.f.blocks[block].insts, *spare) = (out, old);
    }

    #[inline]
    fn copy(&mut self, inst: &MInst, pos: Pos, out: &mut Vec<MInst>) {
        let (to, from) = (self.placement.locate(inst.reg(0), pos + 1), self.placement.locate(inst.reg(1), pos));
        if to == from {
            return;
        }
        let virtuals = inst.operands.iter().filter(|operand| operand.reg().is_virtual());
        let narrowest = virtuals.map(|operand| self.f.virtual_reg(operand.reg())).min_by_key(|data| data.bytes);
        let (class, bytes) =
            narrowest.map_or_else(|| (inst.reg(0).physical_class(), inst.size), |data| (data.class, data.bytes));
        let occupancy = self.occupancy;
        let free = |class: RegClass| !(occupancy.at(class, pos).any() | occupancy.at(class, pos + 1).any());
        self.sequencer.emit(self.f, Move { to, from, class, bytes }, &free, out);
    }

    /// Gives false for the definition of a constant that is only made elsewhere.
    #[inline]
    fn assign_operands(&self, inst: &mut MInst, pos: Pos) -> bool {
        let mut folded = None;
        if inst.operands.iter().any(|operand| operand.role() == Role::TiedDef) {
            let ties = (0..inst.operands.len()).filter(|&index| !inst.operands[index].is_def());
            let ties: smallvec::SmallVec<[(usize, Reg); 4]> =
                ties.filter_map(|index| Some((index, inst.reg(tied_def_for(inst, index)?)))).collect();
            ties.into_iter().for_each(|(index, def)| inst.operands[index].set_reg(def));
        }
        for (index, operand) in inst.operands.iter_mut().enumerate().filter(|entry| entry.1.reg().is_virtual()) {
            match self.placement.locate(operand.reg(), pos + u32::from(operand.role() == Role::Def)) {
                Location::Reg(reg) => operand.set_reg(reg),
                Location::Slot(slot) => folded = Some((index, slot, self.f.virtual_reg(operand.reg()).bytes)),
                Location::Remade(_) | Location::Undefined => {
                    debug_assert!(self.liveness.info(operand.reg().virtual_index() as u32).kind != Kind::Ordinary);
                    return false;
                }
            }
        }
        if let Some((index, slot, bytes)) = folded {
            let folds = self.machine.fold_reload(inst, index, slot, bytes);
            assert!(folds, "the target folded this reload when it was asked");
        }
        true
    }

    /// Places the moves on the edges that leave one block.
    fn edges(&mut self, index: u32, leaving: &[(Site, Move)]) {
        let (numbering, block) = (self.numbering, self.numbering.order[index as usize]);
        let mut edges: Vec<(u32, usize)> = self.f.blocks[block]
            .succs
            .iter()
            .enumerate()
            .map(|(at, edge)| (numbering.index(edge.target), at))
            .collect();
        edges.sort_unstable();
        for moves in leaving.chunk_by(|a, b| a.0 == b.0) {
            let (site, mut code) = (moves[0].0, Vec::new());
            let (target, edge) =
                (numbering.order[site.target as usize], edges[edges.partition_point(|edge| edge.0 < site.target)].1);
            // The moves may yet go before the branch and its compare.
            self.emit(moves, site.pos - 3..site.pos + 1, numbering.start(site.target), &mut code);
            let insts = &self.f.blocks[block].insts;
            let end = insts.len() - 1;
            if insts[end].opcode == Opcode::JUMP {
                self.f.blocks[block].insts.splice(end..end, code);
            } else if numbering.preds(site.target).len() == 1 {
                self.f.blocks[target].insts.splice(0..0, code);
            } else if let Some(at) = self.room_before_branch(block, edge, &edges, moves, leaving) {
                self.f.blocks[block].insts.splice(at..at, code);
            } else {
                self.split_edge(block, edge, code);
            }
        }
    }

    /// Where the moves of the likelier edge of a two-way branch can run before it, unnoticed by the other edge.
    fn room_before_branch(
        &self,
        block: MBlock,
        edge: usize,
        edges: &[(u32, usize)],
        moves: &[(Site, Move)],
        leaving: &[(Site, Move)],
    ) -> Option<usize> {
        let data = &self.f.blocks[block];
        let end = data.insts.len() - 1;
        let is_likelier = data.succs.len() == 2
            && (data.succs[edge].probability, edge) > (data.succs[1 - edge].probability, 1 - edge);
        if !is_likelier || data.insts[end].props.has_any(Props::CALL.and(Props::INDIRECT)) {
            return None;
        }
        let other = edges.iter().find(|other| other.1 != edge)?.0;
        let is_target = |reg: Reg| moves.iter().any(|entry| entry.1.to == Location::Reg(reg));
        let names_target = |inst: &MInst| inst.operands.iter().any(|operand| is_target(operand.reg()));
        let is_harmless = |entry: &(Site, Move)| match entry.1.to {
            Location::Reg(reg) => {
                self.occupancy.at(reg.physical_class(), self.numbering.start(other)).any() >> reg.encoding() & 1 == 0
                    && !leaving.iter().any(|entry| entry.0.target == other && entry.1.from == Location::Reg(reg))
            }
            _ => false,
        };
        if !moves.iter().all(is_harmless) || names_target(&data.insts[end]) {
            return None;
        }
        // A compare and its branch run fastest side by side.
        let is_original = self.ends_in_compare[self.numbering.index(block) as usize];
        let passes = |inst: &MInst| {
            let only_compares =
                is_original && !inst.props.has_any(Props::STORES.and(Props::CALL)) && inst.clobbers == 0;
            only_compares && !inst.operands.iter().any(|operand| operand.is_def()) && !names_target(inst)
        };
        Some(if end > 0 && passes(&data.insts[end - 1]) { end - 1 } else { end })
    }

    fn split_edge(&mut self, block: MBlock, edge: usize, mut code: Vec<MInst>) {
        let source = &self.f.blocks[block];
        let (old, target) = (source.succs[edge].clone(), &self.f.blocks[source.succs[edge].target]);
        let (cold, loop_depth) = (source.cold || target.cold, source.loop_depth.min(target.loop_depth));
        let middle = self.f.new_block(source.frequency * old.probability);
        code.push(MInst::jump());
        let data = &mut self.f.blocks[middle];
        (data.insts, data.cold, data.loop_depth) = (code, cold, loop_depth);
        self.f.add_edge(middle, old.target, 1.0);
        self.f.blocks[block].succs[edge].target = middle;
    }
}

//! The edges that terminators have.

use super::Selection;
use crate::mir::{Anchor, MInst};
use planish_ir::{Constant, EntityRef, Type};
use rustc_hash::FxHashMap;

impl Selection<'_> {
    pub fn add_edges(&mut self) {
        for (index, succ) in self.f.succs(self.block).iter().enumerate() {
            let probability = self.frequencies.probability(self.block, index);
            self.out.add_edge(self.blocks[self.block.index()], self.edge_target(self.block, *succ), probability);
        }
    }

    pub fn jump_to_only_successor(&mut self) {
        self.code.push(MInst { loc: self.loc.into(), ..MInst::jump() });
        self.out.add_edge(self.blocks[self.block.index()], self.blocks[self.f.succs(self.block)[0].index()], 1.0);
    }

    /// Tells the successors of an `indirectbr` whose addresses they have.
    pub fn mark_indirect_targets(&mut self) {
        for &via in self.f.succs(self.block) {
            self.out.blocks[self.blocks[via.index()]].address_of = Some(self.f.succs(via)[0]);
        }
    }

    /// Adds the edges of a `switch`, and gives its table.
    pub fn add_table_edges(&mut self) -> Anchor {
        let (own, mut positions) = (self.blocks[self.block.index()], FxHashMap::default());
        let mut cases = Vec::with_capacity(self.f.succs(self.block).len());
        for (case, &target) in self.f.succs(self.block).iter().enumerate() {
            let position = *positions.entry(target).or_insert_with(|| {
                self.out.add_edge(own, self.blocks[target.index()], 0.0);
                self.out.blocks[own].succs.len() - 1
            });
            self.out.blocks[own].succs[position].probability += self.frequencies.probability(self.block, case);
            cases.push(position as u32);
        }
        let anchor = Anchor::JumpTable(self.out.jump_tables.len() as u32);
        self.out.jump_tables.push(cases);
        anchor
    }

    pub(super) fn type_info_index(&mut self, type_info: Option<Constant>) -> u32 {
        let (known, type_info) = (&mut self.out.type_infos, type_info.unwrap_or(Constant::zero(Type::PTR)));
        known.iter().position(|&other| other == type_info).unwrap_or_else(|| {
            known.push(type_info);
            known.len() - 1
        }) as u32
    }
}

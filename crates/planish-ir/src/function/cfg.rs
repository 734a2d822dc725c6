//! Editing blocks and edges.
//!
//! An edge that goes away takes its phi entries with it. A new edge beside one from the same block copies that one's
//! entries. For any other new edge, the caller adds the entries.

use super::{Block, BlockData, Function, Place, Value};
use crate::{Op, Type, reverse_post_order};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

impl Function {
    fn cfg_changed(&mut self) {
        self.version += 1;
        self.cfg_version += 1;
    }

    /// An empty block at the end of the layout.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        let block = Block::new(self.blocks.len() - 1);
        self.link_block(block, self.last_block.expand());
        self.cfg_changed();
        block
    }

    pub fn add_block_after(&mut self, after: Block) -> Block {
        let block = self.add_block();
        self.move_block(block, Some(after));
        block
    }

    /// Lays `block` out after another, or with `None` makes it the entry.
    pub fn move_block(&mut self, block: Block, after: Option<Block>) {
        if after != Some(block) {
            self.unlink_block(block);
            self.link_block(block, after);
            self.cfg_changed();
        }
    }

    fn link_block(&mut self, block: Block, after: Option<Block>) {
        let next = match after {
            Some(after) => std::mem::replace(&mut self.data_mut(after).next, block.into()),
            None => std::mem::replace(&mut self.first_block, block.into()),
        };
        match next.expand() {
            Some(next) => self.data_mut(next).prev = block.into(),
            None => self.last_block = block.into(),
        }
        (self.data_mut(block).prev, self.data_mut(block).next) = (after.into(), next);
    }

    fn unlink_block(&mut self, block: Block) {
        let (prev, next) = (self.data(block).prev, self.data(block).next);
        match prev.expand() {
            Some(prev) => self.data_mut(prev).next = next,
            None => self.first_block = next,
        }
        match next.expand() {
            Some(next) => self.data_mut(next).prev = prev,
            None => self.last_block = prev,
        }
    }

    pub fn mark_address_taken(&mut self, block: Block) {
        self.data_mut(block).address_taken = true;
    }

    /// Erases a block with its instructions and outgoing edges. The caller removes the edges into it.
    pub fn erase_block(&mut self, block: Block) {
        self.set_succs(block, &[]);
        while let Some(inst) = self.last_inst(block) {
            self.erase(inst);
        }
        self.unlink_block(block);
        self.data_mut(block).erased = true;
        self.cfg_changed();
    }

    /// Erases the blocks that the entry does not reach, and says whether anything changed. A block whose address is
    /// taken stays, holding only `unreachable`.
    pub fn remove_unreachable_blocks(&mut self) -> bool {
        let (before, mut reached) = (self.version, vec![false; self.block_count()]);
        reverse_post_order(self).iter().for_each(|block| reached[block.index()] = true);
        for block in self.blocks().filter(|block| !reached[block.index()]).collect::<Vec<_>>() {
            if !self.is_address_taken(block) {
                self.erase_block(block);
            } else if self.first_inst(block).is_none_or(|first| self.op(first) != Op::Unreachable) {
                let end = self.set_terminator(block, Op::Unreachable, &[], &[]);
                while let Some(inst) = self.prev(end) {
                    self.erase(inst);
                }
            }
        }
        self.version != before
    }

    fn add_edge(&mut self, from: Block, to: Block) {
        self.data_mut(to).preds.push(from);
        let mut phis = self.walk(to);
        while let Some(phi) = phis.next(self).filter(|&phi| self.is_phi(phi)) {
            // Entries that the caller added ahead of the edge are not added again.
            let complete = self.operands(phi).len() >= self.preds(to).len();
            if let Some(value) = if complete { None } else { self.incoming_from(phi, from) } {
                self.add_incoming(phi, from, value);
            }
        }
    }

    fn remove_edge(&mut self, from: Block, to: Block) {
        let preds = &mut self.data_mut(to).preds;
        preds.remove(preds.iter().rposition(|&pred| pred == from).expect("the edge exists"));
        let mut phis = self.walk(to);
        while let Some(phi) = phis.next(self).filter(|&phi| self.is_phi(phi)) {
            let index = self.incoming(phi).rposition(|entry| entry.0 == from);
            if let Some(index) = index {
                self.remove_incoming(phi, index);
            }
        }
    }

    /// Replaces the successors. Edges that stay keep their phi entries.
    pub fn set_succs(&mut self, block: Block, succs: &[Block]) {
        if self.succs(block) == succs {
            return;
        }
        self.cfg_changed();
        let mut old = std::mem::replace(&mut self.data_mut(block).succs, SmallVec::from_slice(succs));
        if old.is_empty() {
            return succs.iter().for_each(|&succ| self.add_edge(block, succ));
        }
        let mut new = self.data(block).succs.clone();
        old.sort_unstable();
        new.sort_unstable();
        while let Some(&target) = old.last().max(new.last()) {
            match (old.last() == Some(&target), new.last() == Some(&target)) {
                (true, true) => _ = (old.pop(), new.pop()),
                (true, false) => _ = (old.pop(), self.remove_edge(block, target)),
                _ => _ = (new.pop(), self.add_edge(block, target)),
            }
        }
    }

    /// Points one edge at another block.
    pub fn set_succ(&mut self, block: Block, index: usize, target: Block) {
        let old = std::mem::replace(&mut self.data_mut(block).succs[index], target);
        if old != target {
            self.remove_edge(block, old);
            self.add_edge(block, target);
            self.cfg_changed();
        }
    }

    /// Points every edge from `block` to `old` at `new`.
    pub fn replace_succ(&mut self, block: Block, old: Block, new: Block) {
        for index in 0..self.succs(block).len() {
            if self.succs(block)[index] == old {
                self.set_succ(block, index, new);
            }
        }
    }

    /// Ends a block, in place of any terminator that it has, whose location carries over. The result is `void`; give
    /// an invoke its type with `set_type`.
    pub fn set_terminator(&mut self, block: Block, op: Op, operands: &[Value], succs: &[Block]) -> Value {
        let old = self.last_inst(block).filter(|&last| self.op(last).is_terminator());
        let new = self.insert(Place::End(block), op, Type::VOID, operands);
        if let Some(old) = old {
            self.set_loc(new, self.loc(old));
            self.erase(old);
        }
        self.set_succs(block, succs);
        new
    }

    /// Ends a block with an unconditional branch.
    pub fn set_jump(&mut self, block: Block, target: Block) -> Value {
        self.set_terminator(block, Op::Br, &[], &[target])
    }

    /// Makes `new`, which has no successors, the source of all of `old`'s edges.
    fn transfer_edges(&mut self, old: Block, new: Block) {
        let mut targets = std::mem::take(&mut self.data_mut(old).succs);
        self.data_mut(new).succs = targets.clone();
        targets.sort_unstable();
        for run in targets.chunk_by(|a, b| a == b) {
            self.rename_pred(run[0], old, new, run.len());
        }
        self.cfg_changed();
    }

    /// Makes `count` of the edges from `old` into `block` come from `new`, in the predecessors and the phis.
    fn rename_pred(&mut self, block: Block, old: Block, new: Block, count: usize) {
        let preds = self.data_mut(block).preds.iter_mut();
        preds.filter(|pred| **pred == old).take(count).for_each(|pred| *pred = new);
        let mut phis = self.walk(block);
        while let Some(phi) = phis.next(self).filter(|&phi| self.is_phi(phi)) {
            let (first, len) = (self.row(phi).first_operand as usize, self.operands(phi).len());
            let links = self.links[first..][..len].iter_mut();
            links.filter(|link| link.from == old).take(count).for_each(|link| link.from = new);
        }
    }

    /// Moves the instructions from `first` to the end of its block to the end of `target`. This is not logged as a
    /// change to them.
    fn move_tail(&mut self, first: Value, target: Block) {
        let (touched, records) = (self.touched.take(), std::mem::take(&mut self.debug_records));
        let mut next = Some(first);
        while let Some(inst) = next {
            next = self.next(inst);
            self.place(inst, Place::End(target));
        }
        (self.touched, self.debug_records) = (touched, records);
    }

    /// Moves `first` and what follows it to a new block, and gives that. The old block jumps to it. Takes time in
    /// proportion to what moves, so split a block at several places from the last to the first.
    pub fn split_block(&mut self, first: Value) -> Block {
        let old = self.block(first);
        let new = self.add_block_after(old);
        self.move_tail(first, new);
        self.transfer_edges(old, new);
        let jump = self.set_jump(old, new);
        self.set_loc(jump, self.loc(first));
        new
    }

    /// Puts a new block on one edge, which must not leave an `indirectbr` or enter a landing pad.
    pub fn split_edge(&mut self, from: Block, index: usize) -> Block {
        let new = self.add_block_after(from);
        let to = std::mem::replace(&mut self.data_mut(from).succs[index], new);
        self.rename_pred(to, from, new, 1);
        self.data_mut(new).preds.push(from);
        self.data_mut(new).succs.push(to);
        let jump = self.insert(Place::End(new), Op::Br, Type::VOID, &[]);
        self.set_loc(jump, self.loc(self.terminator(from)));
        new
    }

    /// Routes all edges from `preds` into `block` through a new block, which gets the phis that it needs. As for
    /// `split_edge`, the edges must be ones that can be split.
    pub fn split_preds(&mut self, block: Block, preds: &[Block]) -> Block {
        let new = self.add_block();
        self.move_block(new, self.data(block).prev.expand().or(Some(block)));
        let moved: FxHashSet<Block> = preds.iter().copied().collect();
        for phi in self.phis(block).collect::<Vec<_>>() {
            let mut entries = SmallVec::<[(Block, Value); 4]>::new();
            for index in (0..self.operands(phi).len()).rev() {
                let from = self.incoming_block(phi, index);
                if moved.contains(&from) {
                    entries.push((from, self.remove_incoming(phi, index)));
                }
            }
            let mut merged = entries.first().map_or_else(|| self.poison(self.ty(phi)), |entry| entry.1);
            if entries.iter().any(|entry| entry.1 != merged) {
                merged = self.insert(Place::End(new), Op::Phi, self.ty(phi), &[]);
                entries.iter().rev().for_each(|&(from, value)| self.add_incoming(merged, from, value));
            }
            self.add_incoming(phi, new, merged);
        }
        let (gone, stay) = self.preds(block).iter().copied().partition(|pred| moved.contains(pred));
        (self.data_mut(new).preds, self.data_mut(block).preds) = (gone, stay);
        for &pred in preds {
            self.data_mut(pred).succs.iter_mut().filter(|succ| **succ == block).for_each(|succ| *succ = new);
        }
        self.data_mut(block).preds.push(new);
        self.data_mut(new).succs.push(block);
        let jump = self.insert(Place::End(new), Op::Br, Type::VOID, &[]);
        self.set_loc(jump, self.loc(self.first_non_phi(block)));
        new
    }

    /// Appends `block` to its only predecessor, which must end in an unconditional branch to it.
    pub fn merge_into_pred(&mut self, block: Block) {
        let pred = self.single_pred(block).expect("the block has one predecessor");
        debug_assert!(pred != block && self.op(self.terminator(pred)) == Op::Br && !self.is_address_taken(block));
        while let Some(phi) = self.first_inst(block).filter(|&first| self.is_phi(first)) {
            self.replace_uses(phi, self.operand(phi, 0));
            self.erase(phi);
        }
        let jump = self.terminator(pred);
        self.move_tail(self.first_non_phi(block), pred);
        self.erase(jump);
        self.data_mut(block).preds.clear();
        self.transfer_edges(block, pred);
        self.erase_block(block);
    }
}

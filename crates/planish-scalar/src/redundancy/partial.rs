//! The second phase of `gvn`: values that the paths into a block have each computed, or all but one of them.

use super::Walk;
use super::expressions::{Expressions, Key};
use super::loads::{Access, Contents};
use planish_analysis::facts::{Location, MemoryState, is_dereferenceable};
use planish_ir::{Block, Builder, Op, Place, Value, Word};
use planish_rewrite::values::{SsaUpdater, drop_position_facts, merge_into, simplify_operation};
use smallvec::SmallVec;

const MAX_BLOCKS: usize = 48;
const MAX_PREDS: usize = 16;

/// What a search up from a join found.
#[derive(Default)]
struct Search {
    /// The blocks that were asked about, with the base and offset meant there.
    asked: SmallVec<[(Block, (Value, i64)); 16]>,
    /// The blocks at whose end the value is known.
    found: SmallVec<[(Block, Contents); 8]>,
    budget: u32,
}

enum Scan {
    Found(Contents),
    Clobbered,
    Transparent,
}

impl Walk<'_> {
    pub(super) fn remove_partial_redundancies(&mut self) {
        let mut updater = SsaUpdater::default();
        for inst in std::mem::take(&mut self.leftovers) {
            let value = match self.f.op(inst) {
                _ if self.f.is_erased(inst) => None,
                Op::Load(_) => self.merge_load(inst, &mut updater),
                _ => self.merge_scalar(inst),
            };
            if let Some(value) = value.filter(|&value| value != inst) {
                self.replace(inst, value);
            }
        }
    }

    /// What stands for `value` at the end of `pred`, if something does. With `insert`, addresses are made there.
    fn translate(&mut self, value: Value, (pred, block): (Block, Block), depth: u32, insert: bool) -> Option<Value> {
        let (f, tree) = (&*self.f, self.tree);
        let Some(home) = f.block_of(value).filter(|&home| tree.dominates(block, home)) else { return Some(value) };
        let (op, ty, flags, end) = (f.op(value), f.ty(value), f.flags(value), f.terminator(pred));
        if op == Op::Phi {
            return f.incoming_from(value, pred).filter(|&input| home == block && input != end);
        }
        if depth == 0 || !f.is_speculatable(self.cx, value) {
            return None;
        }
        let mut operands = SmallVec::<[Value; 4]>::from_slice(f.operands(value));
        for operand in &mut operands {
            *operand = self.translate(*operand, (pred, block), depth - 1, insert)?;
        }
        let f = &*self.f;
        let existing =
            self.expressions.find(f, &Key::new(op, ty, &operands), |other| super::reaches(f, tree, other, pred));
        if let Some(existing) = existing.filter(|&existing| flags.has(f.flags(existing)) || !insert) {
            return Some(existing);
        }
        simplify_operation(self.f, self.cx, op, ty, flags, &operands).or_else(|| {
            let copy = insert.then(|| self.f.copy_inst(value, &operands))?;
            self.f.place(copy, Place::Before(end));
            drop_position_facts(self.f, self.cx, copy);
            self.expressions.supersede(self.f, copy, copy);
            Some(copy)
        })
    }

    /// `place` as seen from the end of `pred`. Its `pointer` may be only the base: alias analysis reads the rest.
    fn translate_place(&mut self, place: &Location, edge: (Block, Block)) -> Option<Location> {
        let base = self.translate(place.base, edge, 4, false)?;
        if base == place.base {
            return Some(*place);
        }
        // A scope holds within one iteration, and this may be another.
        let tags = planish_analysis::facts::Tags { scopes: None, noalias: None, ..place.tags };
        let tags = if self.f.may_call(planish_ir::Intrinsic::NoAliasScopeDecl) { tags } else { place.tags };
        let moved = Location::new(self.f, self.cx, base, place.size, tags);
        Some(Location { offset: moved.offset.wrapping_add(place.offset), ..moved })
    }

    /// Looks for `place` in a block, from `state` back to its start. Accesses from `limit` on do not count.
    fn scan(
        &mut self,
        block: Block,
        mut state: MemoryState,
        limit: Option<Value>,
        place: &Location,
        load: Value,
        budget: &mut u32,
    ) -> Scan {
        let (f, cx) = (&*self.f, self.cx);
        let is_here = |access: &Access| {
            f.block_of(access.inst) == Some(block) && limit.is_none_or(|limit| f.comes_before(access.inst, limit))
        };
        let last = self.memory.covering(place).filter(is_here).max_by_key(|access| f.position(access.inst));
        let is_constant = place.is_constant(f, cx);
        while let MemoryState::Def(write) = state
            && state != self.memory.ssa.on_entry(block)
            && !is_constant
        {
            if !f.is_erased(write) {
                if last.is_some_and(|access| !f.comes_before(access.inst, write)) {
                    break;
                }
                if *budget == 0 || self.memory.aliases.may_write_before_load(f, cx, write, place) {
                    return Scan::Clobbered;
                }
                *budget -= 1;
            }
            state = self.memory.ssa.before(write);
        }
        match last {
            Some(access) => self.contents_after(access, place, load).map_or(Scan::Clobbered, Scan::Found),
            None => Scan::Transparent,
        }
    }

    /// Whether the value of `place` is known at the end of `start` along every path, and adds where to `search`.
    fn find_on_all_paths(
        &mut self,
        start: Block,
        place: Location,
        load: Value,
        join: Block,
        search: &mut Search,
    ) -> bool {
        let mut pending = SmallVec::<[(Block, Location); 8]>::from_slice(&[(start, place)]);
        while let Some((block, place)) = pending.pop() {
            match search.asked.iter().find(|asked| asked.0 == block) {
                Some(asked) if asked.1 == (place.base, place.offset) => continue,
                None if search.asked.len() < MAX_BLOCKS && self.tree.is_reachable(block) => {
                    search.asked.push((block, (place.base, place.offset)))
                }
                _ => return false,
            }
            match self.scan(block, self.memory.ssa.on_exit(block), None, &place, load, &mut search.budget) {
                Scan::Found(Contents::Bytes(value, _)) if value == self.f.terminator(block) => return false,
                Scan::Found(contents) => search.found.push((block, contents)),
                Scan::Transparent if block != join && (1..=MAX_PREDS).contains(&self.f.preds(block).len()) => {
                    for index in 0..self.f.preds(block).len() {
                        let pred = self.f.preds(block)[index];
                        let Some(place) = self.translate_place(&place, (pred, block)) else { return false };
                        pending.push((pred, place));
                    }
                }
                _ => return false,
            }
        }
        true
    }

    fn merge_load(&mut self, load: Value, updater: &mut SsaUpdater) -> Option<Value> {
        const MAX_CHAIN: usize = 8;
        let (f, cx, home) = (&*self.f, self.cx, self.f.block(load));
        let chain = std::iter::successors(Some(home), |&block| f.single_pred(block))
            .take(MAX_CHAIN)
            .collect::<SmallVec<[Block; MAX_CHAIN]>>();
        let join =
            *chain.last().filter(|&&join| (2..=MAX_PREDS).contains(&f.preds(join).len()) && !f.is_landing_pad(join))?;
        let place = Location::of_access(f, cx, load)?;
        let preds = SmallVec::<[Block; 4]>::from_slice(f.preds(join));
        let is_header = preds.iter().any(|&pred| self.tree.dominates(join, pred));
        let is_fixed = f.block_of(place.base).is_none_or(|block| !self.tree.dominates(join, block));
        let is_alone = self.memory.covering(&place).all(|access| access.inst == load || f.is_erased(access.inst));
        if (is_fixed && is_alone && !is_header) || f.op(f.terminator(home)) == Op::Unreachable {
            return None;
        }
        let mut places = SmallVec::<[Option<Location>; 4]>::new();
        for &pred in &preds {
            let place = self.translate_place(&place, (pred, join));
            places.push(place.filter(|place| self.memory.covering(place).next().is_some()));
        }
        if places.iter().filter(|place| place.is_none()).count() > 1 {
            return None;
        }
        let mut search = Search { budget: self.options.reach, ..Search::default() };
        for &block in &chain {
            let (state, limit) = if block == home {
                (self.memory.ssa.before(load), Some(load))
            } else {
                (self.memory.ssa.on_exit(block), None)
            };
            matches!(self.scan(block, state, limit, &place, load, &mut search.budget), Scan::Transparent)
                .then_some(())?;
        }
        let mut lacking = None;
        for (&pred, place) in preds.iter().zip(places) {
            let before = (search.asked.len(), search.found.len());
            if !place.is_some_and(|place| self.find_on_all_paths(pred, place, load, join, &mut search)) {
                search.asked.truncate(before.0);
                search.found.truncate(before.1);
                lacking.replace(pred).is_none().then_some(())?;
            }
        }
        let added = match lacking {
            Some(pred) if search.asked.iter().any(|asked| asked.0 == pred) => return None,
            Some(pred) => Some((pred, self.insert_load(load, pred, &chain)?)),
            None => None,
        };
        let ty = self.f.ty(load);
        updater.start(self.f, ty);
        added.into_iter().for_each(|(pred, copy)| updater.define(pred, copy));
        for (block, contents) in search.found {
            let value = self.materialize(contents, load, self.f.terminator(block));
            updater.define(block, value);
        }
        Some(updater.value_on_entry(self.f, join))
    }

    /// Copies `load` to the end of `pred`. `chain` runs from the load's block up to the join.
    fn insert_load(&mut self, load: Value, pred: Block, chain: &[Block]) -> Option<Value> {
        const LOOKBACK: usize = 64;
        let (f, cx, join) = (&*self.f, self.cx, *chain.last()?);
        let (address, end, access) = (f.operand(load, 0), f.terminator(pred), f.op(load).access()?);
        if !self.options.insert_loads
            || !matches!(f.op(end), Op::Br | Op::CondBr)
            || self.tree.dominates(join, pred)
            || !self.tree.is_reachable(pred)
        {
            return None;
        }
        let mut before = std::iter::successors(f.prev(load), |&inst| f.prev(inst));
        let is_sure = chain.len() == 1
            && before.by_ref().take(LOOKBACK).all(|inst| f.always_continues(cx, inst))
            && before.next().is_none();
        let is_sure = is_sure && f.succs(pred).len() == 1;
        let is_header = f.preds(join).iter().any(|&pred| self.tree.dominates(join, pred));
        let is_safe = || {
            is_header
                && is_dereferenceable(f, cx, address, cx.store_size(f.ty(load)), access.align)
                && f.block_of(planish_analysis::facts::base_and_offset(f, cx, address).0)
                    .is_none_or(|home| !self.tree.dominates(join, home))
        };
        if !is_sure && !is_safe() {
            return None;
        }
        let address = self.translate(address, (pred, join), 5, true)?;
        let copy = self.f.copy_inst(load, &[address]);
        self.f.place(copy, Place::Before(end));
        if !is_sure {
            drop_position_facts(self.f, cx, copy);
        }
        if self.f.may_call(planish_ir::Intrinsic::NoAliasScopeDecl) {
            self.f.retain_attachments(copy, |(kind, _)| kind != Word::ALIAS_SCOPE && kind != Word::NOALIAS);
        }
        self.f.set_attachment(copy, Word::ACCESS_GROUP, None);
        self.memory.record(copy, &Location::of_access(self.f, cx, copy)?, false);
        Some(copy)
    }

    /// Replaces an operation by a phi, where one of two predecessors has computed it and the other has or can.
    fn merge_scalar(&mut self, inst: Value) -> Option<Value> {
        let (f, cx, tree, block) = (&*self.f, self.cx, self.tree, self.f.block(inst));
        let (op, ty) = (f.op(inst), f.ty(inst));
        // A phi of addresses or conditions would hide them from instruction selection.
        let is_folded = matches!(
            op,
            Op::Gep(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Cast(_) | Op::ExtractValue(_) | Op::InsertValue(_)
        ) || ty.has_ptrs();
        let is_from_outside = |&operand: &Value| f.block_of(operand) != Some(block) || f.is_phi(operand);
        let preds: [Block; 2] = f.preds(block).try_into().ok()?;
        let is_forward = |pred: Block| {
            tree.rpo_index(pred) < tree.rpo_index(block) && matches!(f.op(f.terminator(pred)), Op::Br | Op::CondBr)
        };
        if is_folded
            || !Expressions::is_pure(op)
            || !f.operands(inst).iter().all(is_from_outside)
            || !preds.into_iter().all(is_forward)
        {
            return None;
        }
        let operands_from = |pred: Block| -> SmallVec<[Value; 4]> {
            let local =
                |operand: Value| (f.block_of(operand) == Some(block)).then(|| f.incoming_from(operand, pred)).flatten();
            f.operands(inst).iter().map(|&operand| local(operand).unwrap_or(operand)).collect()
        };
        let operands = preds.map(operands_from);
        let found = [0, 1].map(|side| {
            self.expressions
                .find(f, &Key::new(op, ty, &operands[side]), |other| super::reaches(f, tree, other, preds[side]))
        });
        let can_add = |side: usize| f.succs(preds[side]).len() == 1 && f.is_speculatable(cx, inst);
        if found == [None; 2] || (0..2).any(|side| found[side].is_none() && !can_add(side)) {
            return None;
        }
        let inputs = [0, 1].map(|side| match found[side] {
            Some(existing) => {
                merge_into(self.f, cx, existing, inst, false);
                (preds[side], existing)
            }
            None => {
                let copy = self.f.copy_inst(inst, &operands[side]);
                self.f.place(copy, Place::Before(self.f.terminator(preds[side])));
                (preds[side], copy)
            }
        });
        Some(Builder::before(self.f, cx, inst).phi(block, ty, &inputs))
    }
}

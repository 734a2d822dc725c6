//! `dse`: removes a write when every path from it overwrites the bytes, or ends their life, before anything reads them.

use planish_analysis::facts::{Aliases, Location, is_allocation, is_captured, is_deallocation, object_size};
use planish_ir::{Attr, AttrSlot, Block, Context, DomTree, EntityRef, Function, Intrinsic, Op, Result, Value};
use planish_pass::Analyses;
use planish_rewrite::values::erase_with_dead_operands;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const MAX_STEPS: u32 = 120;
const MAX_BLOCKS: usize = 16;

/// An instruction that touches memory, or that may not go on to the next.
#[derive(Clone, Copy)]
struct Event {
    inst: Value,
    written: Option<Location>,
}

struct Search<'a> {
    f: &'a Function,
    cx: &'a Context,
    tree: &'a DomTree,
    aliases: Aliases,
    events: Vec<Event>,
    /// By block: its part of `events`.
    spans: Vec<(u32, u32)>,
}

pub fn dead_store_elimination(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let tree = analyses.get::<DomTree>(f, cx);
    let (mut events, mut spans, mut writes_by_base) =
        (Vec::new(), vec![(0, 0); f.block_count()], FxHashMap::<Value, u32>::default());
    for &block in tree.rpo() {
        let first = events.len() as u32;
        for inst in f.insts(block).filter(|&inst| {
            f.op(inst).access().is_some()
                || f.op(inst).call_info().is_some()
                || matches!(f.op(inst), Op::Fence(..) | Op::VaArg)
        }) {
            let is_plain = f.op(inst).access().map_or(!f.is_volatile(inst), |access| access.is_unordered());
            let written = Location::written_by(f, cx, inst).filter(|_| is_plain);
            written.iter().for_each(|place| *writes_by_base.entry(place.base).or_default() += 1);
            events.push(Event { inst, written });
        }
        spans[block.index()] = (first, events.len() as u32);
    }
    if writes_by_base.is_empty() || f.calls_returns_twice(cx) {
        return Ok(());
    }
    let mut search = Search { f, cx, tree: &tree, aliases: Aliases::new(analyses.env), events, spans };
    let mut dead = Vec::new();
    for index in 0..search.events.len() {
        let Event { inst, written: Some(place) } = search.events[index] else { continue };
        let may_end = !matches!(f.op(place.object), Op::Load(_) | Op::Global(..) | Op::Phi);
        if (may_end || writes_by_base[&place.base] > 1) && search.is_dead(index, &place) {
            dead.push(inst);
        }
    }
    analyses.env.count("dse", "writes removed", dead.len());
    dead.into_iter().for_each(|inst| erase_with_dead_operands(f, cx, inst));
    Ok(())
}

/// One bit for each of up to 64 equal parts of a location.
fn parts_covered(place: &Location, later: &Location) -> u64 {
    let (Some(size), Some(length), true) = (place.size, later.size, place.base == later.base) else { return 0 };
    let (part, start) = (i128::from(size.div_ceil(64).max(1)), i128::from(later.offset) - i128::from(place.offset));
    let end = start + i128::from(length);
    let (first, last) = ((start.max(0) + part - 1) / part, if end >= size.into() { 64 } else { end.max(0) / part });
    if first < last && start < size.into() {
        planish_ir::low_mask(last as u32) & !planish_ir::low_mask(first as u32)
    } else {
        0
    }
}

impl Search<'_> {
    /// Whether nothing can read the object once the function is left.
    fn dies_with_frame(&self, object: Value) -> bool {
        match self.f.op(object) {
            Op::Alloca(..) => true,
            Op::Arg(index) => self.f.own_attrs(self.cx, AttrSlot::Param(index as usize)).has(Attr::ByVal),
            _ => is_allocation(self.f, self.cx, object) && !is_captured(self.f, self.cx, object, true),
        }
    }

    fn ends_life(&self, inst: Value, object: Value) -> bool {
        let (f, cx) = (self.f, self.cx);
        match f.intrinsic(inst) {
            Some(Intrinsic::LifetimeEnd) => {
                let is_whole = |size: Value| f.is_all_ones(size) || f.as_unsigned(size) >= object_size(f, cx, object);
                matches!(*f.call_args(inst), [size, slot] if slot == object && is_whole(size))
            }
            Some(_) => false,
            None => {
                matches!(f.op(inst), Op::Call(_))
                    && f.call_args(inst).first() == Some(&object)
                    && is_deallocation(f, cx, inst)
            }
        }
    }

    fn is_dead(&mut self, index: usize, place: &Location) -> bool {
        let (f, cx, write) = (self.f, self.cx, self.events[index].inst);
        // The collector reads the references in an object at any call, whoever else can reach it.
        let is_scanned = f.ty(place.pointer).is_gc_pointer()
            || matches!(f.op(place.object), Op::Alloca(ty, _) if cx.holds_gc_pointer(ty));
        let (mut budget, mut dies) = (MAX_STEPS, None);
        let mut pending = SmallVec::<[(Block, usize, u64); 8]>::from_slice(&[(f.block(write), index + 1, 0)]);
        let mut seen = SmallVec::<[(Block, u64); MAX_BLOCKS]>::new();
        'paths: while let Some((block, first, mut covered)) = pending.pop() {
            for at in first..self.spans[block.index()].1 as usize {
                let Event { inst, written } = &self.events[at];
                let (inst, is_store) = (*inst, matches!(f.op(*inst), Op::Store(_)));
                let Some(left) = budget.checked_sub(1) else { return false };
                budget = left;
                if !is_store && self.ends_life(inst, place.object) {
                    continue 'paths;
                }
                if !(is_store && written.is_some()) {
                    let may_collect = is_scanned
                        && f.op(inst).call_info().is_some()
                        && f.intrinsic(inst)
                            .is_none_or(|intrinsic| intrinsic.memory().is_none() && intrinsic != Intrinsic::GcLoaded);
                    let is_seen_outside = !f.always_continues(cx, inst)
                        && !*dies.get_or_insert_with(|| self.dies_with_frame(place.object));
                    if may_collect || is_seen_outside || self.aliases.may_read(f, cx, inst, place) {
                        return false;
                    }
                }
                covered |= written.map_or(0, |later| parts_covered(place, &later));
                if covered == u64::MAX {
                    continue 'paths;
                }
            }
            if f.succs(block).is_empty()
                && f.op(f.terminator(block)) != Op::Unreachable
                && !*dies.get_or_insert_with(|| self.dies_with_frame(place.object))
            {
                return false;
            }
            for &succ in f.succs(block) {
                // Around a loop, the same address may mean other memory.
                if self.tree.rpo_index(succ) <= self.tree.rpo_index(block) || seen.len() == MAX_BLOCKS {
                    return false;
                }
                if !seen.iter().any(|&(other, before)| other == succ && before & !covered == 0) {
                    seen.push((succ, covered));
                    pending.push((succ, self.spans[succ.index()].0 as usize, covered));
                }
            }
        }
        true
    }
}

//! The blocks in which an object is still used and may have escaped.

use super::PointerUse;
use crate::runtime::Runtime;
use planish_analysis::control::{BlockFrequencies, Loops};
use planish_analysis::facts::{underlying_object, underlying_objects};
use planish_ir::{Block, Context, Function, Intrinsic, Op, Use, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

const MAX_LIVE_BLOCKS: usize = 256;
const MAX_LOOKAHEAD: usize = 256;
const MAX_ENTRANCES: usize = 8;
const MAX_COPIED_BLOCKS: usize = 3;
const MAX_BLOCKS_TO_SAFEPOINT: usize = 16;

pub(super) struct Region {
    blocks: FxHashSet<Block>,
    /// Those that an edge from outside enters. One object takes at most one such edge.
    entrances: SmallVec<[Block; 4]>,
}

impl Region {
    pub fn of(f: &Function, object: Value, uses: &[PointerUse]) -> Option<Self> {
        let mut escapes: Vec<Block> = uses.iter().filter(|at| at.escapes).map(|at| f.use_block(at.at)).collect();
        escapes.first()?;
        let (mut live, mut pending): (FxHashSet<Block>, Vec<Block>) =
            (FxHashSet::default(), uses.iter().map(|at| f.use_block(at.at)).collect());
        while let Some(block) = pending.pop() {
            if block != f.block(object) && live.insert(block) {
                if live.len() + f.preds(block).len() > MAX_LIVE_BLOCKS {
                    return None;
                }
                pending.extend_from_slice(f.preds(block));
            }
        }
        let mut order = Vec::new();
        while let Some(block) = escapes.pop() {
            if live.remove(&block) {
                order.push(block);
                escapes.extend_from_slice(f.succs(block));
            }
        }
        let blocks: FxHashSet<Block> = order.iter().copied().collect();
        let entrances: SmallVec<[Block; 4]> =
            order.into_iter().filter(|&block| f.preds(block).iter().any(|pred| !blocks.contains(pred))).collect();
        let is_plain = |&pred: &Block| matches!(f.op(f.terminator(pred)), Op::Br | Op::CondBr | Op::Switch);
        (entrances.len() <= MAX_ENTRANCES && entrances.iter().flat_map(|&block| f.preds(block)).all(is_plain))
            .then_some(Self { blocks, entrances })
    }

    pub fn has(&self, f: &Function, at: Use) -> bool {
        self.blocks.contains(&f.use_block(at))
    }

    fn outside_preds(&self, f: &Function, block: Block) -> SmallVec<[Block; 4]> {
        let mut preds: SmallVec<[Block; 4]> =
            f.preds(block).iter().copied().filter(|pred| !self.blocks.contains(pred)).collect();
        preds.sort_unstable();
        preds.dedup();
        preds
    }

    /// About what share of the objects get here.
    pub fn share(&self, f: &Function, frequencies: &BlockFrequencies, object: Value) -> f32 {
        let mut entries = 0.0;
        for &block in &self.entrances {
            for pred in self.outside_preds(f, block).into_iter().filter(|&pred| frequencies.frequency(pred) > 0.0) {
                let edges = f.succs(pred).iter().enumerate().filter(|edge| *edge.1 == block);
                entries +=
                    frequencies.frequency(pred) * edges.map(|edge| frequencies.probability(pred, edge.0)).sum::<f32>();
            }
        }
        entries / frequencies.frequency(f.block(object))
    }

    /// The entrance where paths on which the object has not escaped join the others, with its predecessors on those
    /// paths. `None` unless the rest of the object's life is a few small blocks in which it does not escape.
    pub fn only_join(
        &self,
        f: &Function,
        cx: &Context,
        loops: &Loops,
        uses: &[PointerUse],
    ) -> Option<(Block, SmallVec<[Block; 4]>)> {
        let escapes_in = |block: Block| uses.iter().any(|at| at.escapes && f.use_block(at.at) == block);
        let join = *self.entrances.iter().find(|&&block| !escapes_in(block))?;
        let (mut rest, mut next) = (SmallVec::<[Block; 4]>::from_slice(&[join]), 0);
        while let Some(&block) = rest.get(next) {
            next += 1;
            if rest.len() > MAX_COPIED_BLOCKS || loops.is_header(block) || !super::paths::can_copy(f, cx, block) {
                return None;
            }
            for &succ in f.succs(block) {
                if self.blocks.contains(&succ) && !escapes_in(succ) && !rest.contains(&succ) {
                    rest.push(succ);
                }
            }
        }
        Some((join, self.outside_preds(f, join)))
    }

    /// Code may count on there being no collection: between a store and its barrier, or until a new object is filled.
    pub fn may_begin_with_safepoint(&self, f: &Function, cx: &Context, runtime: &Runtime, object: Value) -> bool {
        let may_be_unfilled = |parent: Value| {
            let mut later = std::iter::successors(Some(parent), |&inst| f.next(inst)).skip(1).take(MAX_LOOKAHEAD);
            f.intrinsic(parent) == Some(Intrinsic::GcAllocObj) && !later.any(|inst| runtime.is_safepoint(f, cx, inst))
        };
        let (mut seen, mut next) = (SmallVec::<[Block; 16]>::from_slice(&self.entrances), 0);
        while let Some(&block) = seen.get(next) {
            next += 1;
            let (mut has_stored, mut lacks_barrier, mut goes_on) = (false, false, true);
            for inst in f.insts(block) {
                let is_foreign = |operand: usize| {
                    let pointer = f.operand(inst, operand);
                    f.ty(pointer).is_gc_pointer() && underlying_object(f, pointer) != object
                };
                match (f.op(inst), f.intrinsic(inst)) {
                    (Op::Store(_), _) if cx.holds_gc_pointer(f.ty(f.operand(inst, 0))) && is_foreign(1) => {
                        if underlying_objects(f, f.operand(inst, 1))
                            .is_none_or(|parents| parents.into_iter().any(may_be_unfilled))
                        {
                            return false;
                        }
                        (has_stored, lacks_barrier) = (true, true)
                    }
                    (_, Some(Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet)) if is_foreign(1) => {
                        (has_stored, lacks_barrier) = (true, true)
                    }
                    (_, Some(Intrinsic::WriteBarrier)) if is_foreign(1) && !has_stored => return false,
                    (_, Some(Intrinsic::WriteBarrier)) if is_foreign(1) => lacks_barrier = false,
                    _ if runtime.is_safepoint(f, cx, inst) => {
                        goes_on = false;
                        break;
                    }
                    _ => {}
                }
            }
            for &succ in f.succs(block).iter().filter(|_| goes_on) {
                if !seen.contains(&succ) && seen.len() <= MAX_BLOCKS_TO_SAFEPOINT {
                    seen.push(succ);
                }
            }
            if lacks_barrier || seen.len() > MAX_BLOCKS_TO_SAFEPOINT {
                return false;
            }
        }
        true
    }

    /// Gives blocks that all the edges into the region lead to, and no other edges.
    pub fn separate_entrances(&self, f: &mut Function) -> SmallVec<[Block; 4]> {
        let separate = |&block: &Block| match f.preds(block).iter().any(|pred| self.blocks.contains(pred)) {
            true => f.split_preds(block, &self.outside_preds(f, block)),
            false => block,
        };
        self.entrances.iter().map(separate).collect()
    }
}

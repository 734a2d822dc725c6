//! `ShrinkWrapGCFrame`: links the frame in only on the paths that keep something in it.
//!
//! It counts on how `LateLowerGCFrame` uses slots. A root is stored on every path to a safepoint that needs it. An array
//! of references matters only between its uses. A frame for which that is not all is marked as lasting.

use crate::calls_of;
use crate::roots::LASTING;
use bitvec::vec::BitVec;
use planish_analysis::control::{BlockFrequencies, Loops};
use planish_ir::{Block, Builder, Context, DomTree, EntityRef, Function, Intrinsic, Op, Result, Type, Value};
use planish_pass::Analyses;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// The most pushes for each call that are worth the code.
const MAX_PUSHES_PER_CALL: f32 = 0.9;
/// How many places may push or pop: some, and more in a large function.
const MAX_PLACES: usize = 12;
const BLOCKS_PER_PLACE: usize = 8;

pub(crate) fn run(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let [frame] = calls_of(f, &[Intrinsic::NewGcFrame])[..] else { return Ok(()) };
    let Some(mut uses) = FrameUses::of(f, frame) else { return Ok(()) };
    uses.drop_initial_clearing(f);
    let tree = analyses.get::<DomTree>(f, cx);
    let Some(mut needs) = uses.blocks_that_need_it(f, &tree, f.attachment(frame, cx.word(LASTING)).is_some()) else {
        return Ok(());
    };
    // What catches an exception puts back the frames of the time when it began to wait.
    let is_plain = |block: Block| !matches!(f.op(f.terminator(block)), Op::Invoke(_) | Op::IndirectBr);
    if !f.blocks().all(is_plain) || f.calls_returns_twice(cx) {
        return Ok(());
    }
    let frequencies = analyses.get::<BlockFrequencies>(f, cx);
    let mut borders = Borders::of(f, &tree, &frequencies, &mut needs);
    if borders.pushes_per_call > MAX_PUSHES_PER_CALL {
        cover_loops(&analyses.get::<Loops>(f, cx), &mut needs);
        borders = Borders::of(f, &tree, &frequencies, &mut needs);
    }
    if borders.pushes_per_call <= MAX_PUSHES_PER_CALL
        && borders.blocks.len() <= MAX_PLACES + tree.rpo().len() / BLOCKS_PER_PLACE
    {
        uses.move_to(f, cx, &needs, &borders);
        analyses.env.count("ShrinkWrapGCFrame", "frames moved off the entry", 1);
    }
    Ok(())
}

struct FrameUses {
    frame: Value,
    push: Value,
    pops: Vec<Value>,
    /// The stores of single roots.
    root_stores: Vec<Value>,
    /// Whatever else reads or writes slots.
    array_uses: Vec<Value>,
}

impl FrameUses {
    fn of(f: &Function, frame: Value) -> Option<Self> {
        let (mut pushes, mut pops, mut root_stores, mut pointers) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for call in f.users(frame) {
            match f.intrinsic(call)? {
                Intrinsic::PushGcFrame => pushes.push(call),
                Intrinsic::PopGcFrame => pops.push(call),
                // The addresses of arrays are taken before the push.
                Intrinsic::GetGcFrameSlot if f.block(call) == f.entry() => pointers.push(call),
                Intrinsic::GetGcFrameSlot => root_stores.extend(f.users(call)),
                _ => return None,
            }
        }
        let (mut seen, mut array_uses) = (FxHashSet::default(), Vec::new());
        while let Some(pointer) = pointers.pop() {
            for user in f.users(pointer).filter(|&user| seen.insert(user)) {
                let derives =
                    f.ty(user).is_ptr() && matches!(f.op(user), Op::Gep(_) | Op::Cast(_) | Op::Phi | Op::Select);
                if derives { &mut pointers } else { &mut array_uses }.push(user);
            }
        }
        let [push] = pushes[..] else { return None };
        (f.block(push) == f.entry() && f.block(frame) == f.entry()).then_some(Self {
            frame,
            push,
            pops,
            root_stores,
            array_uses,
        })
    }

    /// The push clears all the slots.
    fn drop_initial_clearing(&mut self, f: &mut Function) {
        self.array_uses.sort_by_key(|&inst| if f.block(inst) == f.entry() { f.position(inst) } else { u32::MAX });
        let clears = |&&inst: &&Value| {
            let value = match (f.op(inst), f.intrinsic(inst)) {
                (Op::Store(_), _) => f.operand(inst, 0),
                (_, Some(Intrinsic::MemSet)) => f.operand(inst, 2),
                _ => return false,
            };
            f.block(inst) == f.entry() && f.is_zero(value) && !f.is_volatile(inst)
        };
        let count = self.array_uses.iter().take_while(clears).count();
        self.array_uses.drain(..count).for_each(|inst| f.erase(inst));
    }

    /// `None` if the entry does.
    fn blocks_that_need_it(&self, f: &Function, tree: &DomTree, is_lasting: bool) -> Option<BitVec> {
        let blocks_of = |insts: &[Value]| insts.iter().map(|&inst| f.block(inst)).collect::<Vec<Block>>();
        let (stores, arrays) = (blocks_of(&self.root_stores), blocks_of(&self.array_uses));
        if arrays.contains(&f.entry()) {
            return None;
        }
        let none = BitVec::repeat(false, f.block_count());
        let forwards = |starts: Vec<Block>, barred: BitVec| flood(starts, barred, |block| f.succs(block));
        if is_lasting {
            return Some(forwards([stores, arrays].concat(), none));
        }
        let mut stored = none.clone();
        stores.iter().for_each(|block| stored.set(block.index(), true));
        let before_stores = forwards(vec![f.entry()], stored.clone());
        let mut needs = forwards(arrays.clone(), none.clone()) & flood(arrays, none, |block| f.preds(block));
        for block in tree.rpo().iter().filter(|block| !before_stores[block.index()] || stored[block.index()]) {
            needs.set(block.index(), true);
        }
        Some(needs)
    }

    fn move_to(self, f: &mut Function, cx: &Context, needs: &BitVec, borders: &Borders) {
        for pop in self.pops {
            if !needs[f.block(pop).index()] {
                f.erase(pop);
            }
        }
        let size = f.operand(self.push, 2);
        f.erase(self.push);
        for (block, preds) in &borders.blocks {
            let is_own = f.preds(*block).iter().all(|pred| preds.contains(pred));
            let place = if is_own { *block } else { f.split_preds(*block, preds) };
            let mut b = Builder::before(f, cx, f.insertion_point(place));
            match needs[block.index()] {
                true => b.intrinsic(Intrinsic::PushGcFrame, Type::VOID, &[self.frame, size]),
                false => b.intrinsic(Intrinsic::PopGcFrame, Type::VOID, &[self.frame]),
            };
        }
    }
}

/// Adds to `marked` the blocks that paths from `starts` reach without passing one that was marked.
fn flood<'a>(mut starts: Vec<Block>, mut marked: BitVec, next: impl Fn(Block) -> &'a [Block]) -> BitVec {
    while let Some(block) = starts.pop() {
        if !marked.replace(block.index(), true) {
            starts.extend_from_slice(next(block));
        }
    }
    marked
}

/// One push before a loop is better than one in each iteration.
fn cover_loops(loops: &Loops, needs: &mut BitVec) {
    for blocks in loops.iter().filter(|&id| loops.parent(id).is_none()).map(|id| loops.blocks(id)) {
        if blocks.iter().any(|block| needs[block.index()]) {
            blocks.iter().for_each(|block| needs.set(block.index(), true));
        }
    }
}

struct Borders {
    /// Each block with predecessors on the other side, and those.
    blocks: Vec<(Block, SmallVec<[Block; 2]>)>,
    pushes_per_call: f32,
}

impl Borders {
    /// A block that only those with the frame lead to joins them, which saves a pop on each error path.
    fn of(f: &Function, tree: &DomTree, frequencies: &BlockFrequencies, needs: &mut BitVec) -> Self {
        for &block in &tree.rpo()[1..] {
            if f.preds(block).iter().all(|pred| needs[pred.index()]) {
                needs.set(block.index(), true);
            }
        }
        let mut borders = Self { blocks: Vec::new(), pushes_per_call: 0.0 };
        for &block in tree.rpo() {
            let is_across = |other: &Block| needs[other.index()] != needs[block.index()];
            let mut preds: SmallVec<[Block; 2]> = f.preds(block).iter().copied().filter(is_across).collect();
            preds.sort_unstable();
            preds.dedup();
            borders.blocks.extend((!preds.is_empty()).then_some((block, preds)));
            for (edge, _) in f.succs(block).iter().enumerate().filter(|edge| is_across(edge.1) && !needs[block.index()])
            {
                borders.pushes_per_call += frequencies.frequency(block) * frequencies.probability(block, edge);
            }
        }
        borders
    }
}

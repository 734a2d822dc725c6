//! Which roots need a slot at each safepoint.
//!
//! Each root is followed from its uses back to its definition. Past a cap on that work, a root is *pinned*: it gets a
//! slot of its own, filled where it is defined. So does a root that lives across a call that returns twice, since the
//! second return may come from anywhere.

use super::trace::{Base, Root, Roots};
use crate::runtime::Runtime;
use bitvec::vec::BitVec;
use planish_ir::{Attr, AttrSlot, Block, Context, DomTree, EntityRef, Function, Intrinsic, Op, Value, address_space};
use smallvec::SmallVec;
use std::ops::Range;

const WORK_PER_VALUE: usize = 48;
const MIN_WORK: usize = 1 << 16;
/// How far up a chain of keepers a rooted one is looked for.
const MAX_ANCESTORS: usize = 8;

pub(super) struct Safepoint {
    pub call: Value,
    returns_twice: bool,
    /// Sorted. Pinned roots are left out.
    pub needed: SmallVec<[Root; 6]>,
}

pub(super) struct Liveness {
    /// In reverse post-order.
    pub safepoints: Vec<Safepoint>,
    /// For each block, its safepoints.
    pub in_block: Vec<Range<u32>>,
    pub pinned: BitVec,
    /// For each root, the first safepoint after its definition, in the numbering of all.
    pub born: Vec<u32>,
}

/// The root is needed in the block at the safepoints before `until`.
#[derive(Clone, Copy)]
struct Need {
    root: Root,
    block: Block,
    until: u32,
}

struct Scan<'a> {
    f: &'a Function,
    roots: &'a Roots,
    live: Liveness,
    needs: Vec<Need>,
    budget: usize,
}

impl Liveness {
    pub fn compute(f: &Function, cx: &Context, tree: &DomTree, roots: &Roots, runtime: &Runtime) -> Self {
        let count = roots.all.len();
        let live = Self {
            safepoints: Vec::new(),
            in_block: vec![0..0; f.block_count()],
            pinned: BitVec::repeat(false, count),
            born: vec![0; count],
        };
        let mut scan = Scan { f, roots, live, needs: Vec::new(), budget: MIN_WORK + WORK_PER_VALUE * f.value_count() };
        let preserves = scan.find_safepoints_and_uses(cx, tree, runtime);
        if !scan.live.safepoints.is_empty() {
            let mut visited = vec![None; if preserves.is_empty() { 0 } else { f.block_count() }];
            preserves.into_iter().for_each(|begin| scan.cover_region(tree, begin, &mut visited));
            scan.propagate();
            scan.live.drop_kept_roots(roots);
        }
        scan.live
    }

    /// A root needs no slot where one of its keepers is live.
    fn drop_kept_roots(&mut self, roots: &Roots) {
        let keeper = |root: &Root| if let Base::Root(keeper) = roots.all[*root].keeper { Some(keeper) } else { None };
        for safepoint in self.safepoints.iter_mut().filter(|safepoint| !safepoint.needed.is_empty()) {
            let live = safepoint.needed.clone();
            let is_held = |root: Root| self.pinned[root.index()] || live.binary_search(&root).is_ok();
            safepoint
                .needed
                .retain(|root| !std::iter::successors(keeper(root), keeper).take(MAX_ANCESTORS).any(is_held));
        }
    }
}

impl Scan<'_> {
    #[inline]
    fn need(&mut self, value: Value, block: Block, until: u32) {
        for &base in self.roots.bases(value) {
            if let Base::Root(root) = base
                && !self.roots.is_permanent(root)
            {
                self.needs.push(Need { root, block, until });
            }
        }
    }

    /// Gives the starts of the preserve regions.
    fn find_safepoints_and_uses(&mut self, cx: &Context, tree: &DomTree, runtime: &Runtime) -> Vec<Value> {
        let (f, mut preserves, mut phis) = (self.f, Vec::new(), Vec::new());
        for &block in tree.rpo() {
            let first = self.live.safepoints.len() as u32;
            for inst in f.insts(block) {
                let before = self.live.safepoints.len() as u32;
                match f.op(inst) {
                    Op::Phi => phis.push(inst),
                    // These only pass pointers on. What uses their results uses the same roots.
                    Op::Gep(_) | Op::ExtractValue(_) | Op::InsertValue(_) | Op::Shuffle(_) | Op::Freeze => {}
                    Op::Cast(_) if f.ty(inst).is_gc_pointer() => {}
                    Op::ExtractElement if f.as_unsigned(f.operand(inst, 1)).is_some() => {}
                    Op::Call(_) | Op::Invoke(_) => {
                        let returns_twice = f.call_has(cx, inst, AttrSlot::Function, Attr::ReturnsTwice);
                        if returns_twice || runtime.is_safepoint(f, cx, inst) {
                            self.live.safepoints.push(Safepoint { call: inst, returns_twice, needed: SmallVec::new() });
                        }
                        preserves.extend((f.intrinsic(inst) == Some(Intrinsic::GcPreserveBegin)).then_some(inst));
                        for &operand in &f.operands(inst)[1..] {
                            let callee_roots = f.ty(operand).address_space() == Some(address_space::CALLEE_ROOTED);
                            self.need(
                                operand,
                                block,
                                if callee_roots { before } else { self.live.safepoints.len() as u32 },
                            );
                        }
                    }
                    _ => f.operands(inst).iter().for_each(|&operand| self.need(operand, block, before)),
                }
            }
            self.live.in_block[block.index()] = first..self.live.safepoints.len() as u32;
        }
        for (from, value) in phis.into_iter().flat_map(|phi| f.incoming(phi)) {
            self.need(value, from, self.live.in_block[from.index()].end);
        }
        for (root, data) in &self.roots.all {
            self.live.born[root.index()] = self.first_after(data.value);
        }
        preserves
    }

    fn first_after(&self, inst: Value) -> u32 {
        let range = self.live.in_block[self.f.block(inst).index()].clone();
        let here = &self.live.safepoints[range.start as usize..range.end as usize];
        range.start + here.partition_point(|safepoint| !self.f.comes_before(inst, safepoint.call)) as u32
    }

    /// A region lasts until one of its ends, or for as far as its start dominates. It need not end before a throw.
    fn cover_region(&mut self, tree: &DomTree, begin: Value, visited: &mut [Option<Value>]) {
        let (f, home) = (self.f, self.f.block(begin));
        let mut ends: SmallVec<[(Block, u32); 4]> =
            f.users(begin).map(|end| (f.block(end), self.first_after(end))).collect();
        ends.sort_unstable();
        let mut pending: SmallVec<[Block; 8]> = smallvec::smallvec![home];
        visited[home.index()] = Some(begin);
        while let Some(block) = pending.pop() {
            let Some(budget) = self.budget.checked_sub(f.operands(begin).len()) else {
                let bases = f.call_args(begin).iter().flat_map(|&value| self.roots.bases(value));
                return bases.for_each(|&base| {
                    if let Base::Root(root) = base {
                        self.live.pinned.set(root.index(), true)
                    }
                });
            };
            self.budget = budget;
            let end = ends.get(ends.partition_point(|end| end.0 < block)).filter(|end| end.0 == block);
            let range = self.live.in_block[block.index()].clone();
            let until = end.map_or(range.end, |end| end.1);
            if until > range.start {
                f.call_args(begin).iter().for_each(|&value| self.need(value, block, until));
            }
            for &next in f.succs(block).iter().filter(|_| end.is_none()) {
                if tree.dominates(home, next) && visited[next.index()].replace(begin) != Some(begin) {
                    pending.push(next);
                }
            }
        }
    }

    fn propagate(&mut self) {
        let mut needs = std::mem::take(&mut self.needs);
        needs.sort_unstable_by_key(|need| need.root);
        // For each block, the root that last reached it, and how far that is live in it.
        let mut reached: Vec<Option<(Root, u32)>> = vec![None; self.f.block_count()];
        let mut blocks = Vec::new();
        for of_root in needs.chunk_by(|a, b| a.root == b.root) {
            let (root, born) = (of_root[0].root, self.live.born[of_root[0].root.index()]);
            let home = self.f.block(self.roots.all[root].value);
            let finished = self.find_live_blocks(of_root, home, &mut reached, &mut blocks);
            let span = |block: &Block| {
                let from = if *block == home { born } else { self.live.in_block[block.index()].start };
                from as usize..reached[block.index()].map_or(0, |reach| reach.1) as usize
            };
            let cost: usize = blocks.iter().map(|block| span(block).len()).sum();
            let affordable = finished && (cost <= self.budget || cost <= WORK_PER_VALUE);
            self.budget = self.budget.saturating_sub(cost);
            if !affordable || blocks.iter().flat_map(span).any(|index| self.live.safepoints[index].returns_twice) {
                self.live.pinned.set(root.index(), true);
            } else if !self.live.pinned[root.index()] {
                blocks.iter().flat_map(span).for_each(|index| self.live.safepoints[index].needed.push(root));
            }
        }
    }

    /// Fills `blocks` with those where the root is live, and says whether the budget lasted.
    fn find_live_blocks(
        &mut self,
        needs: &[Need],
        home: Block,
        reached: &mut [Option<(Root, u32)>],
        blocks: &mut Vec<Block>,
    ) -> bool {
        let root = needs[0].root;
        let mut reach = |blocks: &mut Vec<Block>, block: Block, until: u32| match &mut reached[block.index()] {
            Some((known, furthest)) if *known == root => *furthest = until.max(*furthest),
            entry => (*entry, ()) = (Some((root, until)), blocks.push(block)),
        };
        blocks.clear();
        needs.iter().for_each(|need| reach(blocks, need.block, need.until));
        let mut next = 0;
        while let Some(&block) = blocks.get(next) {
            next += 1;
            if block != home {
                let Some(budget) = self.budget.checked_sub(self.f.preds(block).len()) else { return false };
                self.budget = budget;
                self.f.preds(block).iter().for_each(|&pred| reach(blocks, pred, self.live.in_block[pred.index()].end));
            }
        }
        true
    }
}

//! Gives roots their slots, and works out which slots to write before each safepoint.
//!
//! A root is stored as late as it can be, so a root that only an error path needs costs the fast path nothing. A slot
//! is cleared once its root is dead, so that it keeps no garbage alive.

use super::liveness::Liveness;
use super::trace::{Root, Roots};
use planish_ir::{Attr, AttrSlot, Block, Context, DomTree, EntityRef, Function, Intrinsic, Value};
use smallvec::SmallVec;

/// Before `call`, `slot` gets a root, or null.
pub(super) struct SlotWrite {
    pub call: Value,
    pub slot: u32,
    pub root: Option<Root>,
}

pub(super) struct Slots {
    pub count: u32,
    pub writes: Vec<SlotWrite>,
}

type RootSet = SmallVec<[Root; 6]>;

/// The most rounds, and the most work for each block and safepoint, spent on finding what is stored already.
const MAX_ROUNDS: usize = 8;
const WORK_PER_STEP: usize = 256;

impl Slots {
    pub fn assign(f: &Function, cx: &Context, tree: &DomTree, roots: &Roots, live: &Liveness) -> Self {
        let (colours, count) = colour(live);
        let mut writes = Vec::new();
        if count == 0 {
            return Self { count, writes };
        }
        let on_entry = held_on_entry(f, tree, roots, live).unwrap_or_else(|| vec![RootSet::new(); f.block_count()]);
        let mut in_use = vec![usize::MAX; count as usize];
        for &block in tree.rpo() {
            let mut held = &on_entry[block.index()];
            for index in live.in_block[block.index()].clone().map(|index| index as usize) {
                let (call, needed) = (live.safepoints[index].call, &live.safepoints[index].needed);
                needed.iter().for_each(|root| in_use[colours[root.index()] as usize] = index);
                let mut clear = |slot: u32| {
                    writes.extend((in_use[slot as usize] != index).then_some(SlotWrite { call, slot, root: None }))
                };
                if f.intrinsic(call) == Some(Intrinsic::GcRootFlush) {
                    (0..count).for_each(clear);
                } else if !held.is_empty() && !f.call_has(cx, call, AttrSlot::Function, Attr::NoReturn) {
                    held.iter().for_each(|root| clear(colours[root.index()]));
                }
                let is_fresh =
                    |root: Root| f.block(roots.all[root].value) == block && live.born[root.index()] as usize == index;
                for &root in needed.iter().filter(|&&root| held.binary_search(&root).is_err() || is_fresh(root)) {
                    writes.push(SlotWrite { call, slot: colours[root.index()], root: Some(root) });
                }
                held = needed;
            }
        }
        Self { count, writes }
    }
}

/// Gives each root the lowest slot that is free at all its safepoints. Also gives the number of slots.
fn colour(live: &Liveness) -> (Vec<u32>, u32) {
    let needs = live
        .safepoints
        .iter()
        .enumerate()
        .flat_map(|(index, at)| at.needed.iter().map(move |&root| (root, index as u32)));
    let mut needs: Vec<(Root, u32)> = needs.collect();
    needs.sort_unstable();
    let mut taken = vec![SmallVec::<[u64; 2]>::new(); if needs.is_empty() { 0 } else { live.safepoints.len() }];
    let (mut colours, mut count) = (vec![0; live.pinned.len()], 0);
    for of_root in needs.chunk_by(|a, b| a.0 == b.0) {
        let busy =
            |word: usize| of_root.iter().fold(0, |bits, need| bits | taken[need.1 as usize].get(word).unwrap_or(&0));
        let (word, bits) =
            (0..).map(|word| (word, busy(word))).find(|found| found.1 != u64::MAX).expect("some word has room");
        for need in of_root {
            let words = &mut taken[need.1 as usize];
            words.resize(words.len().max(word + 1), 0);
            words[word] |= 1 << bits.trailing_ones();
        }
        colours[of_root[0].0.index()] = word as u32 * 64 + bits.trailing_ones();
        count = count.max(colours[of_root[0].0.index()] + 1);
    }
    (colours, count)
}

/// For each block, the roots whose slots are sure to hold their current values. `None` past the caps.
fn held_on_entry(f: &Function, tree: &DomTree, roots: &Roots, live: &Liveness) -> Option<Vec<RootSet>> {
    let mut on_entry = vec![RootSet::new(); f.block_count()];
    // `None` stands for every root, until the block is reached.
    let mut on_exit: Vec<Option<RootSet>> = vec![None; f.block_count()];
    let mut budget = WORK_PER_STEP * (f.block_count() + live.safepoints.len());
    let home = |root: Root| f.block(roots.all[root].value);
    for &block in tree.rpo() {
        if let Some(last) = live.in_block[block.index()].clone().next_back() {
            let mut held = live.safepoints[last as usize].needed.clone();
            held.retain(|root| home(*root) != block || live.born[root.index()] <= last);
            on_exit[block.index()] = Some(held);
        }
    }
    let meet = |on_exit: &[Option<RootSet>], block: Block| {
        let mut sets = f.preds(block).iter().filter_map(|pred| on_exit[pred.index()].as_ref());
        let mut held = sets.next().cloned().unwrap_or_default();
        sets.for_each(|other| held.retain(|root| other.binary_search(root).is_ok()));
        // What the block defines, such as a loop's phi, is about to be another object.
        held.retain(|root| home(*root) != block);
        held
    };
    for _ in 0..MAX_ROUNDS {
        let mut settled = true;
        for &block in tree.rpo() {
            let held = meet(&on_exit, block);
            budget = budget.checked_sub(held.len())?;
            if live.in_block[block.index()].is_empty() && on_exit[block.index()].as_ref() != Some(&held) {
                on_exit[block.index()] = Some(held.clone());
                settled &= f.succs(block).iter().all(|&next| tree.rpo_index(next) > tree.rpo_index(block));
            }
            on_entry[block.index()] = held;
        }
        if settled {
            return Some(on_entry);
        }
    }
    None
}

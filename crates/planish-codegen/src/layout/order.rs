//! Chooses the order of blocks, starting from a reverse post-order.

use super::{jump_target, positions};
use crate::mir::{MBlock, MFunction};
use cranelift_entity::EntityRef;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A block waits for the predecessors that bring at least this share of its runs. An edge that is less likely than
/// this leads out of line.
const SIGNIFICANT: f32 = 0.2;

/// Of the blocks that could come next: the deepest in loops, then one on a likely path, then the earliest.
type Rank = (u16, bool, Reverse<u32>);

struct Tracer<'a> {
    f: &'a MFunction,
    positions: Vec<u32>,
    waiting_for: Vec<u32>,
    placed: Vec<bool>,
    /// Whether it is reached only through unlikely edges.
    aside: Vec<bool>,
    ready: BinaryHeap<Rank>,
}

pub fn follow_likely_edges(f: &mut MFunction) {
    let count = f.blocks.len();
    let mut tracer = Tracer {
        f,
        positions: positions(f),
        waiting_for: vec![0; count],
        placed: vec![false; count],
        aside: vec![true; count],
        ready: BinaryHeap::new(),
    };
    for &block in &f.layout {
        for edge in &f.blocks[block].succs {
            tracer.waiting_for[edge.target.index()] += u32::from(tracer.waits(block, edge.target, edge.probability));
        }
    }
    tracer.aside[f.entry().index()] = false;
    let (mut order, mut next) = (Vec::with_capacity(f.layout.len()), Some(f.entry()));
    while let Some(block) = next {
        order.push(block);
        next = tracer.place(block);
    }
    for cold in [false, true] {
        order.extend(f.layout.iter().filter(|&&block| !tracer.placed[block.index()] && f.blocks[block].cold == cold));
    }
    f.layout = order;
}

impl Tracer<'_> {
    fn waits(&self, from: MBlock, to: MBlock, probability: f32) -> bool {
        let (source, target) = (&self.f.blocks[from], &self.f.blocks[to]);
        self.positions[from.index()] < self.positions[to.index()]
            && !source.cold
            && source.frequency * probability >= SIGNIFICANT * target.frequency
    }

    /// Gives the block to put after `block`.
    fn place(&mut self, block: MBlock) -> Option<MBlock> {
        let (f, data) = (self.f, &self.f.blocks[block]);
        self.placed[block.index()] = true;
        let (mut best, mut likeliest) = (None::<(f32, MBlock)>, 0.0f32);
        for edge in &data.succs {
            self.waiting_for[edge.target.index()] -= u32::from(self.waits(block, edge.target, edge.probability));
            if f.blocks[edge.target].loop_depth >= data.loop_depth
                && self.positions[edge.target.index()] > self.positions[block.index()]
            {
                likeliest = likeliest.max(edge.probability);
            }
        }
        for edge in &data.succs {
            let (index, target) = (edge.target.index(), &f.blocks[edge.target]);
            let leaves_loop = target.loop_depth < data.loop_depth;
            let is_likely = leaves_loop || edge.probability >= SIGNIFICANT * likeliest;
            self.aside[index] &= self.aside[block.index()] || !is_likely;
            if self.placed[index] || target.cold || self.waiting_for[index] != 0 {
                continue;
            }
            // What runs less often than its loop is entered need not be within the loop.
            let is_rare = self.aside[index] && target.frequency < data.frequency / 64.0;
            let depth = if is_rare { 0 } else { target.loop_depth };
            self.ready.push((depth, !self.aside[index], Reverse(self.positions[index])));
            if is_likely && best.is_none_or(|best| edge.probability > best.0) {
                best = Some((edge.probability, edge.target));
            }
        }
        while let Some(&(depth, _, Reverse(position))) = self.ready.peek() {
            let other = f.layout[position as usize];
            if !self.placed[other.index()] {
                let finishes_loop = |best: &(f32, MBlock)| f.blocks[best.1].loop_depth >= depth;
                return Some(best.filter(finishes_loop).map_or(other, |best| best.1));
            }
            self.ready.pop();
        }
        None
    }
}

/// Where a loop ends in a jump to its top, moves its end to the front, so that the jump falls through and a branch
/// closes the loop instead.
pub fn rotate_loops(f: &mut MFunction) {
    const MAX_BLOCKS: usize = 256;
    let mut positions = positions(f);
    let original = positions.clone();
    for last in 1..f.layout.len() {
        let latch = f.layout[last];
        let Some(header) = jump_target(f, latch) else { continue };
        let (first, depth) = (positions[header.index()] as usize, f.blocks[header].loop_depth);
        if first == 0 || first >= last || last - first > MAX_BLOCKS || original[header.index()] as usize != first {
            continue;
        }
        // How often each block falls into the next, which it no longer does if the loop is cut there.
        let falls = |at: usize, into: usize| {
            let data = &f.blocks[f.layout[at]];
            let edges = data.succs.iter().filter(|edge| Some(&edge.target) == f.layout.get(into));
            data.frequency * edges.map(|edge| edge.probability).sum::<f32>()
        };
        // A jump costs a taken branch and an instruction. Cutting after a branch costs only the first, unless
        // neither of its targets comes next.
        let loss = |at: usize| {
            let data = &f.blocks[f.layout[at]];
            let (inner, outer) = (falls(at, at + 1), falls(at, last + 1));
            if data.succs.len() == 1 {
                1.5 * (inner - outer)
            } else {
                inner - outer
                    + if outer > 0.0 || inner == 0.0 { 0.0 } else { 0.5 * (data.frequency - inner).min(inner) }
            }
        };
        let in_loop = |at: &usize| f.blocks[f.layout[*at]].loop_depth == depth;
        let Some(cut) = (first..last).filter(in_loop).min_by(|&a, &b| loss(a).total_cmp(&loss(b))) else { continue };
        if depth > 0 && loss(cut) + 1.5 * falls(first - 1, first) < 1.45 * f.blocks[latch].frequency {
            f.layout[first..=last].rotate_right(last - cut);
            (first..=last).for_each(|at| positions[f.layout[at].index()] = at as u32);
        }
    }
}

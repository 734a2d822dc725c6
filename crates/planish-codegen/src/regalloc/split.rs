//! Cutting a bundle that found no register into pieces. What no piece covers is in the slot.
//!
//! A piece starts at an even position, or at a definition.

use super::assign::Assigner;
use super::bundle::{Bundle, Segments, Stage, cut_at};
use super::liveness::{Kind, Need, Segment, Use};
use super::numbering::Pos;
use super::regions::Graph;
use crate::mir::{Reg, Slot};
use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};

const MAX_CUTS: u8 = 6;
/// How many registers the regions of one bundle may try.
const MAX_ROUNDS: usize = 3;
/// Regions that win this share of a bundle's weight are as good as cutting out its loops.
const GOOD_ENOUGH: f32 = 0.85;

/// The positions at which an instruction needs the value.
fn extent(at: &Use) -> (Pos, Pos) {
    if at.is_def { (at.pos, (at.pos | 1) + 1) } else { (at.pos & !1, at.pos + 1) }
}

impl Assigner<'_> {
    pub fn split(&mut self, id: u32) {
        let segments = std::mem::take(&mut self.bundles[id as usize].segments);
        let bundle = Bundle { segments, ..self.bundles[id as usize].clone() };
        match bundle.stage {
            Stage::Cut(cuts) if cuts < MAX_CUTS && self.budget >= 0 && bundle.weight > 0.0 => {
                self.cut_into_regions(id, &bundle, bundle.stage.after_cut());
            }
            Stage::Cut(_) => self.cut_around_uses(id, &bundle.segments, Stage::Local),
            _ => self.cut_around_uses(id, &bundle.segments, Stage::Minimal),
        }
    }

    fn cut_into_regions(&mut self, id: u32, bundle: &Bundle, stage: Stage) {
        let mut graph = Graph::new(self, bundle);
        let (order, mut candidates) = (self.classes[bundle.class as usize].order, self.usable(id));
        let total = graph.unclaimed_weight();
        for round in 0..MAX_ROUNDS {
            let hints = [bundle.hints[0], bundle.hints[1], self.web_register[bundle.web as usize]];
            let register = graph.best_register(candidates, hints, order.iter().map(|reg| reg.encoding()));
            let regions = register.map_or(Vec::new(), |register| graph.regions(register));
            let gain: f32 = regions.iter().map(|region| region.gain).sum();
            if round == 0 && gain < GOOD_ENOUGH * total && self.cut_out_loops(id, bundle, stage) {
                return;
            }
            let Some(register) = register.filter(|_| round == 0 || !regions.is_empty()) else { break };
            candidates &= !(1 << register);
            for region in regions {
                let piece = self.add_piece(id, graph.claim(region), stage);
                self.assign(piece, register);
            }
            if graph.unclaimed_weight() < 0.01 * total {
                break;
            }
        }
        self.cut_around_uses(id, &graph.unclaimed(), Stage::Local);
    }

    /// Makes a piece of each outermost loop that uses the bundle and does not hold all of it, so that the piece can
    /// evict what the loop does not use. Says whether there is such a loop.
    fn cut_out_loops(&mut self, id: u32, bundle: &Bundle, stage: Stage) -> bool {
        let (numbering, liveness) = (self.numbering, self.liveness);
        let warm = &bundle.segments[..bundle.segments.partition_point(|segment| segment.start < numbering.cold_start)];
        let Some(last) = warm.last() else { return false };
        let (start, end) = (warm[0].start, last.end.min(numbering.cold_start));
        let mut loops = SmallVec::<[(Pos, Pos); 4]>::new();
        for at in warm.iter().flat_map(|&segment| liveness.uses_in(segment)) {
            if loops.last().is_none_or(|last| at.pos >= last.1) {
                let partial = numbering.spans_at(at.pos).take_while(|span| start < span.start || span.end < end);
                let busy = partial.last().filter(|span| at.weight > span.entries);
                loops.extend(busy.map(|span| (span.start, span.end)));
            }
        }
        if loops.is_empty() {
            return false;
        }
        let mut pieces = vec![Segments::new(); loops.len() + 1];
        cut_at(&bundle.segments, &loops, |holder, part| pieces[holder.map_or(0, |index| index + 1)].push(part));
        for segments in pieces.into_iter().filter(|segments| !segments.is_empty()) {
            let piece = self.add_piece(id, segments, stage);
            self.pending.push(piece);
        }
        true
    }

    /// Leaves the segments in the slot, but for pieces that cover neighbouring uses. With `Stage::Local` these reach
    /// from call to call and compete for registers. With `Stage::Minimal` they only take what is free.
    pub fn cut_around_uses(&mut self, id: u32, segments: &[Segment], stage: Stage) {
        let (numbering, liveness, class) = (self.numbering, self.liveness, self.bundles[id as usize].class);
        for &segment in segments {
            let mut uses = liveness.uses_in(segment);
            let kind = liveness.info(segment.value).kind;
            while let Some(first) = uses.first() {
                let (start, mut end) = extent(first);
                let block = numbering.block_at(start);
                let opens_with_a_move = first.is_def && start != numbering.start(block) && kind == Kind::Ordinary;
                if first.need == Need::Anywhere && !opens_with_a_move {
                    uses = &uses[1..];
                    continue;
                }
                let own = uses.iter().take_while(|at| at.pos < end).count();
                let (mut count, mut free, mut checked) = (own, self.usable(id), start);
                for next in
                    uses[own..].iter().take_while(|at| at.pos < numbering.end_of(block) && kind != Kind::Undefined)
                {
                    if stage == Stage::Minimal {
                        free &= !self.occupancy.query(class, checked, next.pos + 1).any();
                        checked = next.pos;
                    }
                    if free == 0 || liveness.calls_within(end, next.pos + 1) > 0.0 {
                        break;
                    }
                    (count, end) = (count + 1, next.pos + 1);
                }
                let segments = smallvec![Segment { start, end, ..segment }];
                if count > own {
                    let piece = self.add_piece(id, segments, Stage::Local);
                    let free = self.usable(id) & !self.occupancy.query(class, start, end).any();
                    match self.choose(piece, free) {
                        Some(register) => self.assign(piece, register),
                        None => self.pending.push(piece),
                    }
                } else if first.need != Need::Anywhere && !self.fold(segment.value, first) {
                    let piece = self.add_piece(id, segments, Stage::Minimal);
                    self.pending.push(piece);
                }
                uses = &uses[count..];
            }
        }
    }

    /// Whether the instruction will read the value from its slot.
    fn fold(&mut self, value: u32, at: &Use) -> bool {
        self.folded.resize(self.numbering.end() as usize / 2, false);
        if at.need != Need::Foldable
            || self.liveness.info(value).kind != Kind::Ordinary
            || self.folded[at.pos as usize / 2]
        {
            return false;
        }
        let (block, index) = self.numbering.inst_at(at.pos);
        let bytes = self.f.virtual_reg(Reg::from_virtual_index(value as usize)).bytes;
        let mut trial = self.f.blocks[block].insts[index].clone();
        let folds = self.machine.fold_reload(&mut trial, at.operand.into(), Slot::new(0), bytes);
        self.folded[at.pos as usize / 2] = folds;
        folds
    }
}

//! Taking a register from bundles that lose less by it than the newcomer gains.

use super::assign::Assigner;
use super::bundle::{Bundle, Segments, Stage, cut_at};
use super::liveness::{NO_REGISTER, Segment};
use super::numbering::Pos;
use super::occupancy::Taken;
use smallvec::{SmallVec, smallvec};

const MAX_VICTIMS: usize = 8;
const MAX_OVERLAPS: usize = 64;

/// A bundle in the way.
struct Victim {
    id: u32,
    /// Where it gives way, in order. Empty if it leaves the register altogether.
    holes: SmallVec<[(Pos, Pos); 2]>,
}

type Victims = SmallVec<[Victim; 4]>;

impl Assigner<'_> {
    /// Entries are right only where the occupancy says that a bundle holds the register.
    pub fn record_owner(&mut self, id: u32) {
        let bundle = &self.bundles[id as usize];
        let owners = &mut self.owners[bundle.class as usize][usize::from(bundle.register)];
        owners.resize(self.numbering.end() as usize, 0);
        bundle.segments.iter().for_each(|segment| owners[segment.start as usize..segment.end as usize].fill(id));
    }

    /// Frees a register for the bundle, if that pays or is unavoidable.
    pub fn evict_for(&mut self, id: u32, taken: Taken) -> Option<u8> {
        let bundle = &self.bundles[id as usize];
        let (class, is_forced) = (bundle.class, bundle.stage == Stage::Minimal);
        let candidates = self.classes[class as usize].all & !taken.fixed();
        if candidates == 0 || (!is_forced && (bundle.was_evicted || self.budget < 0)) {
            return None;
        }
        if self.owners[class as usize].is_empty() {
            self.owners[class as usize].resize(32, Vec::new());
            for other in 0..self.bundles.len() {
                if self.bundles[other].class == class && self.bundles[other].register != NO_REGISTER {
                    self.record_owner(other as u32);
                }
            }
        }
        let bundle = &self.bundles[id as usize];
        // Splitting around its calls is the other way out for a bundle that has not tried it.
        let avoids_calls = bundle.calls > 0.0 && bundle.stage == Stage::Cut(0);
        let gain = 0.9 * if avoids_calls { bundle.weight.min(2.0 * bundle.calls) } else { bundle.weight };
        let (mut best, mut work) = (None::<(f32, u8, Victims)>, 0);
        for register in self.classes[class as usize].order.iter().map(|reg| reg.encoding()) {
            if candidates >> register & 1 == 0 {
                continue;
            }
            let Some(mut victims) = self.victims(bundle, register, &mut work) else { continue };
            let harm: f32 = victims.iter_mut().map(|victim| self.plan_retreat(victim)).sum();
            // A short bundle that gave way would come back in pieces that evict anyway.
            let is_denser = || {
                let lighter = |victim: &Victim| 2.0 * self.bundles[victim.id as usize].density() < bundle.density();
                bundle.calls == 0.0 && harm < 2.0 * bundle.weight && victims.iter().all(lighter)
            };
            if best.as_ref().is_none_or(|best| harm < best.0) && (is_forced || harm < gain || is_denser()) {
                best = Some((harm, register, victims));
            }
        }
        self.budget -= work as isize / 8;
        let (_, register, victims) = best?;
        for victim in victims {
            if !victim.holes.is_empty() {
                self.carve(&victim);
                continue;
            }
            let bundle = &mut self.bundles[victim.id as usize];
            bundle
                .segments
                .iter()
                .for_each(|segment| self.occupancy.release(class, segment.start, segment.end, register));
            (bundle.register, bundle.was_evicted) = (NO_REGISTER, true);
            self.pending.push(victim.id);
        }
        Some(register)
    }

    /// The bundles that hold `register` where `bundle` is live, unless they are many or cannot give way.
    fn victims(&self, bundle: &Bundle, register: u8, work: &mut usize) -> Option<Victims> {
        let owners = &self.owners[bundle.class as usize][usize::from(register)];
        let (mut victims, mut overlaps) = (Victims::new(), 0);
        for segment in &bundle.segments {
            let mut pos = segment.start;
            while pos < segment.end {
                *work += 1;
                if self.occupancy.at(bundle.class, pos).any() >> register & 1 == 0 {
                    pos += 1;
                    continue;
                }
                let id = owners[pos as usize];
                let other = &self.bundles[id as usize];
                let end = other.segments[other.segments.partition_point(|held| held.end <= pos)].end.min(segment.end);
                let hole = (pos & !1, end.next_multiple_of(2));
                match victims.iter_mut().find(|victim| victim.id == id) {
                    Some(known) => match known.holes.last_mut().filter(|last| last.1 >= hole.0) {
                        Some(last) => last.1 = hole.1,
                        None => known.holes.push(hole),
                    },
                    None => victims.push(Victim { id, holes: smallvec![hole] }),
                }
                overlaps += 1;
                if other.stage == Stage::Minimal || victims.len() > MAX_VICTIMS || overlaps > MAX_OVERLAPS {
                    return None;
                }
                pos = end;
            }
        }
        Some(victims)
    }

    /// Picks the cheapest way for a victim to make room, and gives its cost: to leave the register everywhere, for a
    /// loop, or for a stretch of one block.
    fn plan_retreat(&self, victim: &mut Victim) -> f32 {
        let (bundle, numbering) = (&self.bundles[victim.id as usize], self.numbering);
        let warm = victim.holes.iter().take_while(|hole| hole.0 < numbering.cold_start).count().max(1);
        let (start, end) = (victim.holes[0].0, victim.holes[warm - 1].1);
        let (mut harm, mut retreat) = (bundle.weight, None);
        let mut consider = |start: Pos, end: Pos, entries: f32| {
            let cost = if 2.0 * entries < harm { 2.0 * entries + self.weight_within(bundle, start, end) } else { harm };
            if cost < harm {
                (harm, retreat) = (cost, Some((start, end)));
            }
        };
        if let Some(span) = numbering.spans_at(start).find(|span| end <= span.end) {
            consider(span.start, span.end, span.entries);
        }
        if numbering.block_at(start) == numbering.block_at(end - 1) {
            let (start, end) = self.widened_to_uses(bundle, start, end);
            consider(start, end, numbering.frequency_at(start));
        }
        match retreat.filter(|_| matches!(bundle.stage, Stage::Cut(_)) && self.budget >= 0) {
            Some(hole) => {
                victim.holes.drain(1..warm);
                victim.holes[0] = hole;
                victim.holes.dedup_by(|next, first| {
                    let touches = next.0 <= first.1;
                    first.1 = if touches { first.1.max(next.1) } else { first.1 };
                    touches
                });
            }
            None => victim.holes.clear(),
        }
        // Among equals, the long and sparse bundle makes the most room.
        harm + 0.01 * bundle.density().min(harm)
    }

    /// A hole in one block costs no more if it reaches to the uses around it, and then makes room for others too.
    fn widened_to_uses(&self, bundle: &Bundle, start: Pos, end: Pos) -> (Pos, Pos) {
        let (numbering, block) = (self.numbering, self.numbering.block_at(start));
        let holder = |pos: Pos| {
            bundle
                .segments
                .get(bundle.segments.partition_point(|held| held.end <= pos))
                .filter(|held| held.start <= pos)
        };
        let first = holder(start).map_or(start, |&held| {
            let before = self.liveness.uses_in(Segment { end: start, ..held }).last();
            before.map_or(held.start & !1, |at| (at.pos | 1) + 1).max(numbering.start(block))
        });
        let last = holder(end - 1).filter(|held| end < held.end).map_or(end, |&held| {
            let after = self.liveness.uses_in(Segment { start: end, ..held }).first();
            after.map_or(held.end.next_multiple_of(2), |at| at.pos & !1).min(numbering.end_of(block))
        });
        (first, last)
    }

    /// Takes the holes out of a bundle, as a piece that looks for another place. The rest keeps its register.
    fn carve(&mut self, victim: &Victim) {
        let bundle = &mut self.bundles[victim.id as usize];
        let (class, register, stage) = (bundle.class, bundle.register, bundle.stage);
        self.budget -= bundle.segments.len() as isize / 8;
        let (mut taken, mut rest) = (Segments::new(), Segments::with_capacity(bundle.segments.len() + 1));
        cut_at(
            &bundle.segments,
            &victim.holes,
            |hole, part| if hole.is_some() { taken.push(part) } else { rest.push(part) },
        );
        taken.iter().for_each(|part| self.occupancy.release(class, part.start, part.end, register));
        let piece = self.add_piece(victim.id, taken, stage.after_cut());
        self.bundles[piece as usize].was_evicted = true;
        self.pending.push(piece);
        let (lost_weight, lost_length) = (self.bundles[piece as usize].weight, self.bundles[piece as usize].length);
        let bundle = &mut self.bundles[victim.id as usize];
        (bundle.weight, bundle.length) = ((bundle.weight - lost_weight).max(0.0), bundle.length - lost_length);
        bundle.register = if rest.is_empty() { NO_REGISTER } else { register };
        (bundle.segments, bundle.is_whole) = (rest, false);
    }

    fn weight_within(&self, bundle: &Bundle, start: Pos, end: Pos) -> f32 {
        const MAX_STEPS: usize = 32;
        if start <= bundle.start() && bundle.end() <= end {
            return bundle.weight;
        }
        let (mut weight, mut steps) = (0.0, 0);
        let rest = &bundle.segments[bundle.segments.partition_point(|segment| segment.end <= start)..];
        for segment in rest.iter().take_while(|segment| segment.start < end) {
            let part = Segment { start: segment.start.max(start), end: segment.end.min(end), ..*segment };
            let uses = self.liveness.uses_in(part);
            steps += 1 + uses.len();
            if steps > MAX_STEPS {
                return bundle.weight;
            }
            weight += uses.iter().map(|at| at.weight).sum::<f32>();
        }
        weight
    }
}

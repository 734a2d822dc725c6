//! Taking a register from bundles that lose less by it than the newcomer gains.

use super::assign::Assigner;
use super::bundle::{Bundle, Stage};
use super::liveness::{NO_REGISTER, Segment};
use super::numbering::Pos;
use super::occupancy::Taken;
use smallvec::SmallVec;

const MAX_VICTIMS: usize = 8;
const MAX_OVERLAPS: usize = 64;

/// A bundle in the way, and the first and last warm position where it is.
struct Victim {
    id: u32,
    first: Pos,
    last: Pos,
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
            let Some(victims) = self.victims(bundle, register, &mut work) else { continue };
            let harm: f32 = victims.iter().map(|victim| self.harm(victim)).sum();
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
                match victims.iter_mut().find(|victim| victim.id == id) {
                    Some(known) if pos < self.numbering.cold_start => known.last = end - 1,
                    Some(_) => {}
                    None => victims.push(Victim { id, first: pos, last: end - 1 }),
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

    /// The cheapest way for a victim to make room: leaving the register everywhere, for a loop, or for a stretch of
    /// one block.
    fn harm(&self, victim: &Victim) -> f32 {
        let (bundle, numbering) = (&self.bundles[victim.id as usize], self.numbering);
        let mut harm = bundle.weight;
        let mut consider = |start: Pos, end: Pos, entries: f32| {
            if 2.0 * entries < harm {
                harm = harm.min(2.0 * entries + self.weight_within(bundle, start, end));
            }
        };
        if let Some(span) = numbering.spans_at(victim.first).find(|span| victim.last < span.end) {
            consider(span.start, span.end, span.entries);
        }
        if numbering.block_at(victim.first) == numbering.block_at(victim.last) {
            consider(victim.first, victim.last + 1, numbering.frequency_at(victim.first));
        }
        // Among equals, the long and sparse bundle makes the most room.
        harm + 0.01 * bundle.density().min(harm)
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

//! Bundles: segments that get one register. Values that moves join start out as one bundle, their web.

use super::liveness::{Affinity, Kind, Liveness, NO_REGISTER, Need, Segment};
use super::numbering::{Numbering, Pos};
use crate::mir::{MFunction, Reg, RegClass};
use smallvec::SmallVec;

/// In order of position, and disjoint.
pub type Segments = SmallVec<[Segment; 2]>;

/// How far splitting has come. Every piece is at a later stage than what it was cut from, so splitting ends.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Cut this many times.
    Cut(u8),
    /// Some uses in one block.
    Local,
    /// One instruction. It must have a register.
    Minimal,
}

impl Stage {
    pub fn after_cut(self) -> Self {
        if let Self::Cut(cuts) = self { Self::Cut(cuts.saturating_add(1)) } else { self }
    }
}

/// Cuts segments at the ends of some sorted, disjoint ranges, and gives each part with the range that holds it.
pub fn cut_at(segments: &[Segment], ranges: &[(Pos, Pos)], mut visit: impl FnMut(Option<usize>, Segment)) {
    let mut index = 0;
    for mut segment in segments.iter().copied() {
        while segment.start < segment.end {
            index += ranges[index..].iter().take_while(|range| range.1 <= segment.start).count();
            let (holder, end) = match ranges.get(index) {
                Some(range) if range.0 <= segment.start => (Some(index), range.1),
                next => (None, next.map_or(segment.end, |range| range.0)),
            };
            visit(holder, Segment { end: end.min(segment.end), ..segment });
            segment.start = end;
        }
    }
}

#[derive(Clone)]
pub struct Bundle {
    /// Empty once the bundle is merged or split.
    pub segments: Segments,
    pub web: u32,
    pub class: RegClass,
    pub stage: Stage,
    pub register: u8,
    /// The two registers that it is most often copied to or from.
    pub hints: [u8; 2],
    pub was_evicted: bool,
    /// Whether it is all of its web.
    pub is_whole: bool,
    /// The cost of having no register at all.
    pub weight: f32,
    /// How often it is live across a call.
    pub calls: f32,
    pub length: u32,
}

impl Bundle {
    #[inline]
    pub fn new(segments: Segments, web: u32, class: RegClass, stage: Stage) -> Self {
        let (register, hints) = (NO_REGISTER, [NO_REGISTER; 2]);
        Self {
            segments,
            web,
            class,
            stage,
            register,
            hints,
            was_evicted: false,
            is_whole: stage == Stage::Cut(0),
            weight: 0.0,
            calls: 0.0,
            length: 0,
        }
    }

    #[inline]
    pub fn measure(&mut self, liveness: &Liveness) {
        let mut scores = [0.0f32; 2];
        for &segment in &self.segments {
            self.length += segment.end - segment.start;
            if segment.end - segment.start > 2 {
                self.calls += liveness.calls_within(segment.start, segment.end);
            }
            let scale = if liveness.info(segment.value).kind == Kind::Ordinary { 1.0 } else { 0.5 };
            for at in liveness.uses_in(segment) {
                self.weight += at.weight * scale;
                if at.hint == NO_REGISTER {
                    continue;
                }
                match self.hints.iter().position(|&hint| hint == at.hint) {
                    Some(index) => scores[index] += at.weight,
                    None if at.weight > scores[1] => (self.hints[1], scores[1]) = (at.hint, at.weight),
                    None => {}
                }
                if scores[1] > scores[0] {
                    scores.swap(0, 1);
                    self.hints.swap(0, 1);
                }
            }
        }
    }

    #[inline]
    pub fn start(&self) -> Pos {
        self.segments[0].start
    }

    #[inline]
    pub fn end(&self) -> Pos {
        self.segments[self.segments.len() - 1].end
    }

    pub fn density(&self) -> f32 {
        self.weight / (self.length + 16) as f32
    }
}

/// Gives a bundle for each value, empty unless the value stands for its web, and the web of each value.
pub fn coalesce(f: &MFunction, numbering: &Numbering, liveness: &mut Liveness) -> (Vec<Bundle>, Vec<u32>) {
    let bundle = |value: u32| {
        let class = f.virtual_reg(Reg::from_virtual_index(value as usize)).class;
        Bundle::new(Segments::from_slice(liveness.segments(value)), value, class, Stage::Cut(0))
    };
    let mut bundles: Vec<Bundle> = (0..liveness.value_count()).map(bundle).collect();
    let mut affinities: Vec<Affinity> = liveness.affinities.clone();
    affinities.retain(|affinity| affinity.to.is_virtual() && affinity.from.is_virtual());
    // A move on an edge may need a block of its own.
    let cost = |affinity: &Affinity| affinity.frequency * if affinity.on_edge { 1.25 } else { 1.0 };
    affinities.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
    let mut budget = 64 * numbering.end() as usize + 4096;
    for affinity in affinities {
        let (to, from) = (affinity.to.virtual_index() as u32, affinity.from.virtual_index() as u32);
        let source = liveness.info(from);
        let is_worth_it = match source.kind {
            Kind::Ordinary => true,
            // Any other constant is better made again by the move.
            Kind::Constant => {
                liveness.uses(from).len() == 2 && numbering.block_at(source.def) == numbering.block_at(affinity.read)
            }
            Kind::Undefined => continue,
        };
        let (first, second) = (find(&mut bundles, to), find(&mut bundles, from));
        if first != second && !(is_worth_it && merge(&mut bundles, first, second, &mut budget)) {
            liveness.add_weight(from, affinity.read, affinity.frequency * 0.75);
            if affinity.on_edge {
                liveness.add_weight(to, affinity.write, affinity.frequency * 0.75);
            }
        }
    }
    let webs = (0..liveness.value_count()).map(|value| find(&mut bundles, value) as u32).collect();
    (bundles, webs)
}

fn find(bundles: &mut [Bundle], value: u32) -> usize {
    let mut at = value as usize;
    while bundles[at].web as usize != at {
        bundles[at].web = bundles[bundles[at].web as usize].web;
        at = bundles[at].web as usize;
    }
    at
}

/// Joins two bundles unless they overlap. Moving segments about is charged to `budget`.
fn merge(bundles: &mut [Bundle], first: usize, second: usize, budget: &mut usize) -> bool {
    const ALWAYS_AFFORDABLE: usize = 32;
    let [mut large, mut small] = bundles.get_disjoint_mut([first, second]).expect("the bundles differ");
    if large.segments.len() < small.segments.len() {
        std::mem::swap(&mut large, &mut small);
    }
    if small.segments.is_empty() || small.class != large.class {
        return false;
    }
    let lowest = large.segments.partition_point(|segment| segment.end <= small.start());
    let work = small.segments.len() + (large.segments.len() - lowest) / 4;
    if work > ALWAYS_AFFORDABLE.max(*budget) {
        return false;
    }
    *budget = budget.saturating_sub(work);
    let mut rest = &large.segments[lowest..];
    for segment in &small.segments {
        rest = &rest[rest.partition_point(|other| other.end <= segment.start)..];
        if rest.first().is_some_and(|other| other.start < segment.end) {
            return false;
        }
    }
    let added = std::mem::take(&mut small.segments);
    let mut kept = large.segments.len();
    large.segments.extend_from_slice(&added);
    let merged = &mut large.segments[..];
    for (index, segment) in added.iter().enumerate().rev() {
        let below = merged[..kept].partition_point(|other| other.start < segment.start);
        merged.copy_within(below..kept, below + index + 1);
        merged[below + index] = *segment;
        kept = below;
    }
    small.web = large.web;
    true
}

/// Whether a bundle holds one value that is no cheaper to keep than to make again for each use.
pub fn is_best_remade(bundle: &Bundle, liveness: &Liveness) -> bool {
    let value = bundle.segments[0].value;
    let kind = liveness.info(value).kind;
    kind != Kind::Ordinary
        && bundle.segments.iter().all(|segment| segment.value == value)
        && (kind == Kind::Undefined || liveness.uses(value).iter().all(|at| at.need == Need::Anywhere))
}

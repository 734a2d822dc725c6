//! Finds the parts of a bundle that should take one register, which is free only in places.
//!
//! The bundle becomes a graph with a node for each instruction that uses it and for each gap between them. The nodes
//! where the register is taken start out in the slot, and each other node follows if that costs no more.

use super::assign::Assigner;
use super::bundle::{Bundle, Segments};
use super::liveness::{Kind, NO_REGISTER, Segment};

/// What any inserted move costs for its size, however rarely it runs.
const SIZE_COST: f32 = 1e-3;
const NONE: u32 = u32::MAX;

struct Node {
    segment: Segment,
    weight: f32,
    taken: u32,
    /// Belongs to a region already.
    claimed: bool,
}

/// Control passes from one node to another.
struct Link {
    from: u32,
    to: u32,
    store: f32,
    load: f32,
}

pub struct Graph {
    nodes: Vec<Node>,
    links: Vec<Link>,
    /// The links of node `n` are `adjacent[first_link[n]..first_link[n + 1]]`.
    first_link: Vec<u32>,
    adjacent: Vec<u32>,
    /// For each register, how often it is taken within the bundle.
    blocked: [f32; 32],
}

/// Connected nodes that gain from a register.
pub struct Region {
    nodes: Vec<u32>,
    pub gain: f32,
}

fn bits(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        bit
    })
}

impl Graph {
    pub fn new(assigner: &mut Assigner, bundle: &Bundle) -> Self {
        let (numbering, liveness) = (assigner.numbering, assigner.liveness);
        let usable = assigner.classes[bundle.class as usize].usable();
        let (mut nodes, mut blocked, mut defs) = (Vec::new(), [0.0; 32], 0.0);
        assigner.last_node.resize(numbering.order.len(), NONE);
        for &segment in &bundle.segments {
            let (mut uses, mut start) = (liveness.uses_in(segment), segment.start);
            while start < segment.end {
                let block = numbering.block_at(start);
                let next_use = uses.first().map_or(segment.end, |at| at.pos & !1);
                let end = if next_use <= start { next_use + 2 } else { next_use.min(numbering.end_of(block)) };
                let (end, mut weight) = (end.min(segment.end), 0.0);
                while let Some(at) = uses.first().filter(|at| at.pos < end) {
                    weight += at.weight;
                    uses = &uses[1..];
                }
                let taken = assigner.taken_in(bundle.class, Segment { start, end, ..segment }).any();
                bits(taken & usable).for_each(|register| blocked[register] += numbering.frequency[block as usize]);
                if end == numbering.end_of(block) {
                    assigner.last_node[block as usize] = nodes.len() as u32;
                }
                nodes.push(Node { segment: Segment { start, end, ..segment }, weight, taken, claimed: false });
                start = end;
            }
            let info = liveness.info(segment.value);
            if info.kind == Kind::Ordinary && (segment.start..segment.end).contains(&info.def) {
                defs += numbering.frequency_at(info.def);
            }
        }
        let mut links = Vec::with_capacity(nodes.len() + nodes.len() / 2);
        let mut link = |from: u32, to: usize, frequency: f32| {
            // Where stores would run more often than the definitions, those do the storing.
            let store = if defs <= frequency { 0.1 * frequency } else { frequency };
            links.push(Link { from, to: to as u32, store: store + SIZE_COST, load: frequency + SIZE_COST });
        };
        for (index, node) in nodes.iter().enumerate() {
            let (start, block) = (node.segment.start, numbering.block_at(node.segment.start));
            if start == numbering.start(block) {
                let preds = numbering.preds(block);
                for pred in preds.iter().filter(|pred| assigner.last_node[pred.block as usize] != NONE) {
                    let is_critical =
                        preds.len() > 1 && pred.frequency < 0.999 * numbering.frequency[pred.block as usize];
                    let frequency = pred.frequency * if is_critical { 1.25 } else { 1.0 };
                    link(assigner.last_node[pred.block as usize], index, frequency);
                }
            } else if start % 2 == 0 && index > 0 && nodes[index - 1].segment.end == start {
                link(index as u32 - 1, index, numbering.frequency[block as usize]);
            }
        }
        nodes.iter().for_each(|node| assigner.last_node[numbering.block_at(node.segment.start) as usize] = NONE);
        assigner.budget -= (nodes.len() + links.len()) as isize;
        let mut graph = Self { nodes, links, first_link: Vec::new(), adjacent: Vec::new(), blocked };
        graph.index_links();
        graph
    }

    fn index_links(&mut self) {
        self.first_link = vec![0; self.nodes.len() + 1];
        self.links.iter().flat_map(|link| [link.from, link.to]).for_each(|node| self.first_link[node as usize] += 1);
        let mut end = 0;
        for slot in &mut self.first_link {
            end += *slot;
            *slot = end;
        }
        self.adjacent = vec![0; end as usize];
        for (index, link) in self.links.iter().enumerate() {
            for node in [link.from, link.to] {
                self.first_link[node as usize] -= 1;
                self.adjacent[self.first_link[node as usize] as usize] = index as u32;
            }
        }
    }

    /// Each link of a node, with the node at its other end.
    fn neighbours(&self, node: u32) -> impl Iterator<Item = (&Link, u32)> {
        let range = self.first_link[node as usize] as usize..self.first_link[node as usize + 1] as usize;
        self.adjacent[range]
            .iter()
            .map(|&link| &self.links[link as usize])
            .map(move |link| (link, link.from ^ link.to ^ node))
    }

    /// The weight of the uses that no region has claimed.
    pub fn unclaimed_weight(&self) -> f32 {
        self.nodes.iter().filter(|node| !node.claimed).map(|node| node.weight).sum()
    }

    /// The candidate that is free at the most uses and in the way least often. `order` decides among equals.
    pub fn best_register(&self, candidates: u32, hints: [u8; 3], order: impl Iterator<Item = u8>) -> Option<u8> {
        let mut gains = [0.0f32; 32];
        for node in self.nodes.iter().filter(|node| node.weight > 0.0 && !node.claimed) {
            bits(candidates & !node.taken).for_each(|register| gains[register] += node.weight);
        }
        let (mut best, mut best_score) = (NO_REGISTER, 0.0);
        for register in order {
            let (gain, blocked) = (gains[usize::from(register)], self.blocked[usize::from(register)]);
            let bonus = if hints.contains(&register) { 1.02 } else { 1.0 };
            let score = bonus * gain * (1.0 + gain / (gain + blocked));
            if score > best_score {
                (best, best_score) = (register, score);
            }
        }
        (best != NO_REGISTER).then_some(best)
    }

    pub fn regions(&self, register: u8) -> Vec<Region> {
        // How much more the node costs in the slot than in the register, and the size of the sum, for rounding.
        let mut balance: Vec<f32> = self.nodes.iter().map(|node| node.weight).collect();
        for link in &self.links {
            balance[link.to as usize] += link.store;
            balance[link.from as usize] += link.load;
        }
        let tolerance: Vec<f32> = balance.iter().map(|sum| sum * 1e-3).collect();
        let mut inside: Vec<bool> =
            self.nodes.iter().map(|node| !node.claimed && node.taken >> register & 1 == 0).collect();
        let mut pending: Vec<u32> = (0..self.nodes.len() as u32).filter(|&node| !inside[node as usize]).collect();
        while let Some(node) = pending.pop() {
            for (link, other) in self.neighbours(node) {
                let other = other as usize;
                balance[other] -= link.store + link.load;
                if inside[other] && balance[other] <= tolerance[other] {
                    inside[other] = false;
                    pending.push(other as u32);
                }
            }
        }
        let (mut regions, mut seen) = (Vec::new(), vec![false; self.nodes.len()]);
        for seed in 0..self.nodes.len() {
            if !inside[seed] || seen[seed] || self.nodes[seed].weight == 0.0 {
                continue;
            }
            seen[seed] = true;
            let (mut region, mut visited) = (Region { nodes: vec![seed as u32], gain: 0.0 }, 0);
            while let Some(&node) = region.nodes.get(visited) {
                visited += 1;
                region.gain += self.nodes[node as usize].weight;
                for (link, other) in self.neighbours(node) {
                    if !inside[other as usize] {
                        region.gain -= if link.from == node { link.store } else { link.load } - SIZE_COST;
                    } else if !std::mem::replace(&mut seen[other as usize], true) {
                        region.nodes.push(other);
                    }
                }
            }
            regions.extend((region.gain > 0.0).then_some(region));
        }
        regions
    }

    pub fn claim(&mut self, mut region: Region) -> Segments {
        region.nodes.sort_unstable();
        region.nodes.iter().for_each(|&node| self.nodes[node as usize].claimed = true);
        joined(region.nodes.iter().map(|&node| self.nodes[node as usize].segment))
    }

    pub fn unclaimed(&self) -> Segments {
        joined(self.nodes.iter().filter(|node| !node.claimed).map(|node| node.segment))
    }
}

fn joined(parts: impl Iterator<Item = Segment>) -> Segments {
    let mut segments = Segments::new();
    for part in parts {
        match segments.last_mut() {
            Some(last) if last.end == part.start && last.value == part.value => last.end = part.end,
            _ => segments.push(part),
        }
    }
    segments
}

//! Finds the moves that join pieces, feed phis and set up tied operands.
//!
//! A value is stored either once, at its definition, or wherever it leaves a register that its slot may not match,
//! whichever runs less often.

use super::liveness::{Affinity, Liveness};
use super::moves::Move;
use super::numbering::{Numbering, Pos};
use super::placement::{Location, Piece, Placement};
use crate::mir::{MFunction, Reg};
use smallvec::SmallVec;

/// Where moves go: just before an even position, or on the edge from the block that ends with an odd one to block
/// `target`. Moves at one site happen at once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub pos: Pos,
    pub target: u32,
}

impl Site {
    fn before(pos: Pos) -> Self {
        Self { pos, target: 0 }
    }

    fn edge(numbering: &Numbering, from: u32, target: u32) -> Self {
        Self { pos: numbering.end_of(from) - 1, target }
    }
}

/// A store that is needed unless the slot holds the value already.
struct Store {
    value: u32,
    site: Site,
    from: Reg,
    bundle: u32,
    frequency: f32,
}

struct Resolver<'a> {
    f: &'a MFunction,
    numbering: &'a Numbering,
    liveness: &'a Liveness,
    placement: &'a Placement,
    moves: Vec<(Site, Move)>,
    stores: Vec<Store>,
    /// The bundles that the current value enters other than from its slot.
    dirty: SmallVec<[u32; 8]>,
}

/// The moves, in order of their sites.
pub fn resolve(f: &MFunction, numbering: &Numbering, liveness: &Liveness, placement: &Placement) -> Vec<(Site, Move)> {
    let mut resolver =
        Resolver { f, numbering, liveness, placement, moves: Vec::new(), stores: Vec::new(), dirty: SmallVec::new() };
    liveness.affinities.iter().for_each(|affinity| resolver.follow(affinity));
    let mut for_phis = std::mem::take(&mut resolver.stores);
    for_phis.sort_by_key(|store| std::cmp::Reverse(store.value));
    for pieces in placement.pieces.chunk_by(|a, b| a.value == b.value) {
        resolver.stores.clear();
        resolver.dirty.clear();
        while let Some(store) = for_phis.pop_if(|store| store.value == pieces[0].value) {
            resolver.stores.push(store);
        }
        pieces.iter().for_each(|piece| resolver.enter(piece));
        resolver.store(pieces);
    }
    resolver.moves.sort_by_key(|entry| entry.0);
    resolver.moves
}

impl Resolver<'_> {
    fn add(&mut self, site: Site, to: Location, from: Location, like: Reg, bytes: u8) {
        if to != from && from != Location::Undefined {
            self.moves.push((site, Move { to, from, class: self.f.virtual_reg(like).class, bytes }));
        }
    }

    fn add_for(&mut self, value: u32, site: Site, to: Location, from: Location) {
        let reg = Reg::from_virtual_index(value as usize);
        self.add(site, to, from, reg, self.f.virtual_reg(reg).bytes);
    }

    fn follow(&mut self, affinity: &Affinity) {
        let is_copy = affinity.write % 2 == 1;
        let to = self.placement.locate(affinity.to, affinity.write);
        let from = self.placement.locate(affinity.from, affinity.read);
        if is_copy || to == from {
            return;
        }
        let site = match affinity.on_edge {
            true => Site { pos: affinity.read, target: self.numbering.block_at(affinity.write) },
            false => Site::before(affinity.write),
        };
        // A tied instruction may read more of its operand than it defines.
        let to_counts = affinity.on_edge || !affinity.from.is_virtual();
        let virtuals =
            to_counts.then_some(affinity.to).into_iter().chain([affinity.from]).filter(|reg| reg.is_virtual());
        let narrowest = virtuals.min_by_key(|&reg| self.f.virtual_reg(reg).bytes).expect("one end is virtual");
        if let (Location::Slot(_), Location::Reg(reg)) = (to, from) {
            let value = affinity.from.virtual_index() as u32;
            if let Some(piece) =
                self.placement.piece_at(value, affinity.read).filter(|_| self.placement.home(value) == to)
            {
                return self.stores.push(Store {
                    value,
                    site,
                    from: reg,
                    bundle: piece.bundle,
                    frequency: affinity.frequency,
                });
            }
        }
        self.add(site, to, from, narrowest, self.f.virtual_reg(narrowest).bytes);
    }

    /// Brings the value into the piece on every way in.
    fn enter(&mut self, piece: &Piece) {
        let (numbering, def) = (self.numbering, self.liveness.info(piece.value).def);
        if (piece.start..piece.end).contains(&def) {
            self.dirty.push(piece.bundle);
        }
        let mut first = numbering.block_at(piece.start);
        if piece.start != numbering.start(first) {
            first += 1;
            if piece.start != def {
                self.arrive(piece, Site::before(piece.start), piece.start - 1);
            }
        }
        for block in (first..=numbering.block_at(piece.end - 1)).filter(|&block| numbering.start(block) != def) {
            for pred in numbering.preds(block) {
                let site = Site::edge(numbering, pred.block, block);
                if !(piece.start..piece.end).contains(&site.pos) {
                    self.arrive(piece, site, site.pos);
                }
            }
        }
    }

    fn arrive(&mut self, piece: &Piece, site: Site, before: Pos) {
        let source = self.placement.piece_at(piece.value, before);
        if source.is_some_and(|source| source.bundle != piece.bundle) && self.dirty.last() != Some(&piece.bundle) {
            self.dirty.push(piece.bundle);
        }
        let from = source.map_or(self.placement.home(piece.value), |source| Location::Reg(source.reg));
        self.add_for(piece.value, site, Location::Reg(piece.reg), from);
    }

    /// Notes each way out of the piece into the slot.
    fn leave(&mut self, piece: &Piece) {
        let (numbering, liveness, placement, value) = (self.numbering, self.liveness, self.placement, piece.value);
        let is_in_slot = |pos: Pos| placement.piece_at(value, pos).is_none() && liveness.is_live(value, pos);
        for block in numbering.block_at(piece.start)..=numbering.block_at(piece.end - 1) {
            let frequency = numbering.frequency[block as usize];
            if piece.end >= numbering.end_of(block) {
                for edge in &self.f.blocks[numbering.order[block as usize]].succs {
                    let target = numbering.index(edge.target);
                    let start = numbering.start(target);
                    if !(piece.start..piece.end).contains(&start)
                        && start != liveness.info(value).def
                        && is_in_slot(start)
                    {
                        let (site, frequency) = (Site::edge(numbering, block, target), frequency * edge.probability);
                        self.stores.push(Store { value, site, from: piece.reg, bundle: piece.bundle, frequency });
                    }
                }
            } else if is_in_slot(piece.end) {
                // A piece may end within an instruction, and the store then comes before that.
                let site = Site::before(piece.end & !1);
                if let Some(source) = placement.piece_at(value, site.pos - 1) {
                    self.stores.push(Store { value, site, from: source.reg, bundle: source.bundle, frequency });
                }
            }
        }
    }

    fn store(&mut self, pieces: &[Piece]) {
        let value = pieces[0].value;
        let (info, slot) = (self.liveness.info(value), self.placement.home(value));
        // A value that is defined in its slot never needs storing.
        let (Location::Slot(_), Some(first)) = (slot, self.placement.piece_at(value, info.def)) else { return };
        if !info.resident {
            pieces.iter().for_each(|piece| self.leave(piece));
            self.dirty.sort_unstable();
            let mut stores = std::mem::take(&mut self.stores);
            stores.retain(|store| self.dirty.binary_search(&store.bundle).is_ok());
            let cost: f32 = stores.iter().map(|store| store.frequency + 1e-3).sum();
            let at_def = cost > 0.99 * self.numbering.frequency_at(info.def) + 1e-3;
            if !at_def {
                stores.iter().for_each(|store| self.add_for(value, store.site, slot, Location::Reg(store.from)));
            }
            self.stores = stores;
            if !at_def {
                return;
            }
        }
        self.add_for(value, Site::before((info.def | 1) + 1), slot, Location::Reg(first.reg));
    }
}

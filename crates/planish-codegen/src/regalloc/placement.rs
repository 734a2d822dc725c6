//! The outcome of assignment: where each value is at each position, with spill slots given out.

use super::bundle::Bundle;
use super::liveness::{Kind, Liveness, NO_REGISTER};
use super::numbering::{Numbering, Pos};
use super::occupancy::Plane;
use crate::mir::{MFunction, Reg, Slot, SlotData};
use planish_ir::Align;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Location {
    Reg(Reg),
    Slot(Slot),
    /// Nowhere: the instruction at this position makes the value.
    Remade(Pos),
    Undefined,
}

/// A stretch over which a value of a split web is in a register.
#[derive(Clone, Copy)]
pub struct Piece {
    pub value: u32,
    pub start: Pos,
    pub end: Pos,
    pub reg: Reg,
    pub bundle: u32,
}

pub struct Placement {
    /// Where each value is outside its pieces.
    home: Vec<Location>,
    /// In order of value and position.
    pub pieces: Vec<Piece>,
    /// The pieces of value `v` are `pieces[first_piece[v]..first_piece[v + 1]]`. Empty if there are none at all.
    first_piece: Vec<u32>,
}

impl Placement {
    pub fn new(
        f: &mut MFunction,
        numbering: &Numbering,
        liveness: &Liveness,
        bundles: &[Bundle],
        webs: &[u32],
    ) -> Self {
        let mut pieces = Vec::new();
        for (id, bundle) in
            bundles.iter().enumerate().filter(|entry| entry.1.register != NO_REGISTER && !entry.1.is_whole)
        {
            let (reg, id) = (Reg::physical(bundle.class, bundle.register), id as u32);
            let each = bundle.segments.iter();
            pieces.extend(each.map(|part| Piece {
                value: part.value,
                start: part.start,
                end: part.end,
                reg,
                bundle: id,
            }));
        }
        pieces.sort_unstable_by_key(|piece| (piece.value, piece.start));
        let mut first_piece = Vec::new();
        if !pieces.is_empty() {
            for (index, piece) in pieces.iter().enumerate() {
                first_piece.resize(piece.value as usize + 1, index as u32);
            }
            first_piece.resize(webs.len() + 1, pieces.len() as u32);
        }
        let mut placement = Self { home: Vec::with_capacity(webs.len()), pieces, first_piece };
        let mut spilled = Vec::new();
        for (value, &web) in (0..).zip(webs) {
            let (whole, info) = (&bundles[web as usize], liveness.info(value));
            placement.home.push(match info.kind {
                _ if whole.register != NO_REGISTER && whole.is_whole => {
                    Location::Reg(Reg::physical(whole.class, whole.register))
                }
                Kind::Constant => Location::Remade(info.def),
                Kind::Undefined => Location::Undefined,
                Kind::Ordinary => {
                    let held: u32 = placement.pieces_of(value).iter().map(|piece| piece.end - piece.start).sum();
                    if info.resident || held < liveness.segments(value).iter().map(|part| part.end - part.start).sum() {
                        // A second return of `setjmp` may read a value that the rest of its web has replaced.
                        spilled.push((if f.returns_twice { value } else { web }, value));
                    }
                    Location::Undefined
                }
            });
        }
        spilled.sort_unstable();
        let mut slots = SharedSlots::default();
        for group in spilled.chunk_by(|a, b| a.0 == b.0) {
            let values = group.iter().map(|entry| entry.1);
            let slot = slots.take(f, numbering, liveness, values.clone());
            values.for_each(|value| placement.home[value as usize] = Location::Slot(slot));
        }
        placement
    }

    #[inline]
    pub fn home(&self, value: u32) -> Location {
        self.home[value as usize]
    }

    #[inline]
    pub fn pieces_of(&self, value: u32) -> &[Piece] {
        match self.first_piece.get(value as usize..value as usize + 2) {
            Some(&[first, end]) => &self.pieces[first as usize..end as usize],
            _ => &[],
        }
    }

    #[inline]
    pub fn piece_at(&self, value: u32, pos: Pos) -> Option<&Piece> {
        let pieces = self.pieces_of(value);
        pieces.get(pieces.partition_point(|piece| piece.end <= pos)).filter(|piece| piece.start <= pos)
    }

    /// Where a register, virtual or not, is at a position where it is live.
    #[inline]
    pub fn locate(&self, reg: Reg, pos: Pos) -> Location {
        if !reg.is_virtual() {
            return Location::Reg(reg);
        }
        match self.home[reg.virtual_index()] {
            home @ Location::Reg(_) => home,
            home => self.piece_at(reg.virtual_index() as u32, pos).map_or(home, |piece| Location::Reg(piece.reg)),
        }
    }
}

pub fn new_spill_slot(f: &mut MFunction, bytes: u8) -> Slot {
    let size = u64::from(bytes).next_power_of_two();
    f.slots.push(SlotData { size, align: Align::of(size.min(16)), is_spill: true })
}

/// Slots of one size serve webs that are never live together. Each plane tracks 64 slots.
#[derive(Default)]
struct SharedSlots(Vec<(Plane, Vec<Slot>)>);

impl SharedSlots {
    const MAX_PLANES: usize = 4;

    fn take(
        &mut self,
        f: &mut MFunction,
        numbering: &Numbering,
        liveness: &Liveness,
        values: impl Iterator<Item = u32> + Clone,
    ) -> Slot {
        let widths = values.clone().map(|value| f.virtual_reg(Reg::from_virtual_index(value as usize)).bytes);
        let bytes = widths.max().expect("a web has a value");
        if f.returns_twice || values.clone().any(|value| liveness.info(value).resident) {
            return new_spill_slot(f, bytes);
        }
        let segments = values.flat_map(|value| liveness.segments(value));
        for index in 0..Self::MAX_PLANES {
            if index == self.0.len() {
                self.0.push((Plane::new(numbering.end()), Vec::new()));
            }
            let (plane, slots) = &mut self.0[index];
            let taken = segments.clone().fold(0, |taken, segment| taken | plane.query(segment.start, segment.end));
            let size = u64::from(bytes).next_power_of_two();
            let fits =
                |bit: &usize| taken >> bit & 1 == 0 && slots.get(*bit).is_none_or(|&slot| f.slots[slot].size == size);
            let Some(bit) = (0..64).find(fits) else { continue };
            if bit == slots.len() {
                slots.push(new_spill_slot(f, bytes));
            }
            segments.for_each(|segment| plane.insert(segment.start, segment.end, 1 << bit));
            return slots[bit];
        }
        new_spill_slot(f, bytes)
    }
}

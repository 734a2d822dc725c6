//! The order in which bundles choose, and which free register each takes.

use super::bundle::{Bundle, Segments, Stage, is_best_remade};
use super::liveness::{Kind, Liveness, NO_REGISTER, Segment};
use super::numbering::Numbering;
use super::occupancy::{Occupancy, Taken};
use super::{CLASSES, class_mask};
use crate::Machine;
use crate::mir::{MFunction, Reg, RegClass};
use planish_ir::{Error, Result};
use std::collections::BinaryHeap;

/// Saving and restoring a register, in the units of weights.
const CALLEE_SAVED_PRICE: f32 = 1.0;
/// What each split adds for the size of its code.
const SPLIT_PRICE: f32 = 0.1;

#[derive(Clone, Copy)]
pub struct Class<'a> {
    pub order: &'a [Reg],
    pub all: u32,
    /// The callee-saved registers that nothing uses yet.
    pub untouched: u32,
    partly_saved: u32,
    /// What declining those has cost so far.
    declined: f32,
    /// The registers that bundles further down the queue are copied to or from, and how many do.
    wanted: u32,
    wanted_by: [u32; 32],
}

impl Class<'_> {
    pub fn usable(&self) -> u32 {
        self.all & !self.untouched
    }

    #[inline]
    fn first_of(&self, set: u32) -> Option<u8> {
        if set == 0 { None } else { self.order.iter().map(|reg| reg.encoding()).find(|&reg| set >> reg & 1 != 0) }
    }
}

pub struct Assigner<'a> {
    pub f: &'a MFunction,
    pub machine: &'a dyn Machine,
    pub numbering: &'a Numbering,
    pub liveness: &'a Liveness,
    pub occupancy: &'a mut Occupancy,
    pub bundles: Vec<Bundle>,
    pub classes: [Class<'a>; 3],
    /// The bundle that holds each register at each position. A class has none until its first eviction.
    pub owners: [Vec<Vec<u32>>; 3],
    /// The register that a piece of each web took last.
    pub web_register: Vec<u8>,
    /// Whether each instruction reads a slot already.
    pub folded: Vec<bool>,
    /// What is left for searches. Past it, bundles are only cut around their uses.
    pub budget: isize,
    /// For the graph of a region, the last node of each block.
    pub last_node: Vec<u32>,
    /// To be placed at once.
    pub pending: Vec<u32>,
    /// To be split, heaviest first, once the others have chosen.
    deferred: BinaryHeap<(u32, u32)>,
}

impl<'a> Assigner<'a> {
    pub fn new(
        f: &'a MFunction,
        machine: &'a dyn Machine,
        numbering: &'a Numbering,
        liveness: &'a Liveness,
        occupancy: &'a mut Occupancy,
        bundles: Vec<Bundle>,
    ) -> Self {
        let classes = CLASSES.map(|class| {
            let all = class_mask(liveness.allocatable, class);
            let untouched = all & class_mask(machine.callee_saved(), class);
            Class {
                order: machine.allocation_order(class),
                all,
                untouched,
                partly_saved: class_mask(machine.partly_saved().0, class),
                declined: 0.0,
                wanted: 0,
                wanted_by: [0; 32],
            }
        });
        Self {
            f,
            machine,
            numbering,
            liveness,
            occupancy,
            web_register: vec![NO_REGISTER; bundles.len()],
            bundles,
            classes,
            owners: Default::default(),
            folded: Vec::new(),
            budget: 24 * numbering.end() as isize + 8192,
            last_node: Vec::new(),
            pending: Vec::new(),
            deferred: BinaryHeap::new(),
        }
    }

    /// Bundles that span blocks or calls choose first, heaviest first. The short ones then pack the gaps, in order.
    pub fn run(mut self) -> Result<Vec<Bundle>> {
        const LOCAL: u64 = 1 << 63;
        let (mut queue, mut spilled) = (Vec::with_capacity(self.bundles.len()), Vec::new());
        for (id, bundle) in self.bundles.iter_mut().enumerate() {
            if bundle.segments.is_empty() {
                spilled.extend(self.liveness.info(id as u32).resident.then_some(id as u32));
                continue;
            }
            if is_best_remade(bundle, self.liveness) {
                spilled.push(id as u32);
                continue;
            }
            bundle.measure(self.liveness);
            if bundle.calls == 0.0
                && self.numbering.block_at(bundle.start()) == self.numbering.block_at(bundle.end() - 1)
            {
                queue.push(LOCAL | u64::from(bundle.start()) << 32 | id as u64);
                continue;
            }
            queue.push(u64::from(i32::MAX as u32 - bundle.weight.to_bits()) << 32 | id as u64);
            if bundle.hints[0] != NO_REGISTER {
                let class = &mut self.classes[bundle.class as usize];
                class.wanted |= 1 << bundle.hints[0];
                class.wanted_by[usize::from(bundle.hints[0])] += 1;
            }
        }
        queue.sort_unstable();
        for key in queue {
            let bundle = &self.bundles[key as u32 as usize];
            if key & LOCAL == 0 && bundle.hints[0] != NO_REGISTER {
                let (class, hint) = (&mut self.classes[bundle.class as usize], bundle.hints[0]);
                class.wanted_by[usize::from(hint)] -= 1;
                class.wanted &= !(u32::from(class.wanted_by[usize::from(hint)] == 0) << hint);
            }
            self.place(key as u32)?;
            self.place_pending()?;
        }
        for id in spilled {
            let mut segments = std::mem::take(&mut self.bundles[id as usize].segments);
            if segments.is_empty() {
                segments.push(Segment { start: 0, end: self.numbering.end(), value: id });
            }
            self.cut_around_uses(id, &segments, Stage::Local);
            self.place_pending()?;
        }
        while let Some((_, id)) = self.deferred.pop() {
            let free = self.usable(id) & !self.taken(id).any();
            match self.choose(id, free) {
                Some(register) => self.assign(id, register),
                None => self.split(id),
            }
            self.place_pending()?;
        }
        Ok(self.bundles)
    }

    #[inline]
    fn place_pending(&mut self) -> Result<()> {
        while let Some(id) = self.pending.pop() {
            self.place(id)?;
        }
        Ok(())
    }

    pub fn usable(&self, id: u32) -> u32 {
        self.classes[self.bundles[id as usize].class as usize].usable()
    }

    #[inline]
    fn taken(&self, id: u32) -> Taken {
        let bundle = &self.bundles[id as usize];
        Taken(bundle.segments.iter().fold(0, |all, &segment| all | self.taken_in(bundle.class, segment).0))
    }

    /// The registers that a value cannot have in a segment.
    #[inline]
    pub fn taken_in(&self, class: RegClass, segment: Segment) -> Taken {
        let (taken, partly_saved) =
            (self.occupancy.query(class, segment.start, segment.end), self.classes[class as usize].partly_saved);
        let is_cut_short = partly_saved != 0
            && self.f.virtual_reg(Reg::from_virtual_index(segment.value as usize)).bytes
                > self.machine.partly_saved().1
            && self.liveness.calls_within(segment.start, segment.end) > 0.0;
        if is_cut_short { Taken(taken.0 | u64::from(partly_saved) << 32) } else { taken }
    }

    /// Gives the bundle a register, or else leaves it for splitting.
    #[inline]
    fn place(&mut self, id: u32) -> Result<()> {
        let taken = self.taken(id);
        let register = self.choose(id, self.usable(id) & !taken.any()).or_else(|| self.buy_or_evict(id, taken));
        let bundle = &self.bundles[id as usize];
        match register {
            Some(register) => self.assign(id, register),
            None if bundle.stage == Stage::Minimal => {
                let (block, index) = self.numbering.inst_at(bundle.start());
                let name = self.machine.mnemonic(&self.f.blocks[block].insts[index]);
                return Err(Error::new(format!("`{name}` needs more registers than the target has")));
            }
            None => self.deferred.push((bundle.weight.to_bits(), id)),
        }
        Ok(())
    }

    #[inline]
    pub fn choose(&self, id: u32, free: u32) -> Option<u8> {
        let bundle = &self.bundles[id as usize];
        let class = &self.classes[bundle.class as usize];
        let hints = [bundle.hints[0], self.web_register[bundle.web as usize], bundle.hints[1]];
        let hinted = hints.into_iter().find(|&hint| hint != NO_REGISTER && free >> hint & 1 != 0);
        hinted.or_else(|| class.first_of(free & !class.wanted)).or_else(|| class.first_of(free))
    }

    /// A callee-saved register is bought once splitting around calls has cost as much as it does.
    fn buy_or_evict(&mut self, id: u32, taken: Taken) -> Option<u8> {
        let bundle = &self.bundles[id as usize];
        let class = &mut self.classes[bundle.class as usize];
        let Some(register) = class.first_of(class.untouched & !taken.any()) else { return self.evict_for(id, taken) };
        let is_constant =
            bundle.segments.iter().all(|segment| self.liveness.info(segment.value).kind != Kind::Ordinary);
        if bundle.calls > 0.0 && bundle.stage != Stage::Minimal {
            let cost = bundle.weight.min(2.0 * bundle.calls);
            if is_constant && cost < 2.0 * CALLEE_SAVED_PRICE {
                return None;
            }
            class.declined += cost + SPLIT_PRICE;
            if class.declined < CALLEE_SAVED_PRICE {
                return None;
            }
        }
        class.untouched &= !(1 << register);
        class.declined = 0.0;
        Some(register)
    }

    #[inline]
    pub fn assign(&mut self, id: u32, register: u8) {
        let bundle = &mut self.bundles[id as usize];
        bundle.register = register;
        self.web_register[bundle.web as usize] = register;
        for segment in &bundle.segments {
            self.occupancy.take(bundle.class, segment.start, segment.end, register);
        }
        if !self.owners[bundle.class as usize].is_empty() {
            self.record_owner(id);
        }
    }

    /// A new bundle that is part of `whole`.
    pub fn add_piece(&mut self, whole: u32, segments: Segments, stage: Stage) -> u32 {
        let whole = &self.bundles[whole as usize];
        let mut piece = Bundle::new(segments, whole.web, whole.class, stage);
        piece.measure(self.liveness);
        self.bundles.push(piece);
        self.bundles.len() as u32 - 1
    }
}

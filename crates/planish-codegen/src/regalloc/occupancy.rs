//! Which registers are taken at each position. One query gives the answer for all the registers of a class.

use super::CLASSES;
use super::numbering::Pos;
use crate::mir::{RegClass, RegSet};

const FAN_OUT: usize = 16;

/// A set of up to 64 things for each position. Each further level holds the unions of `FAN_OUT` entries below.
#[derive(Default)]
pub struct Plane {
    base: Vec<u64>,
    levels: Vec<Vec<u64>>,
}

fn union(sets: &[u64]) -> u64 {
    sets.iter().fold(0, |all, set| all | set)
}

impl Plane {
    pub fn new(len: Pos) -> Self {
        let sizes =
            std::iter::successors(Some(len as usize), |&size| (size > 4 * FAN_OUT).then(|| size.div_ceil(FAN_OUT)));
        Self { base: vec![0; len as usize], levels: sizes.skip(1).map(|size| vec![0; size]).collect() }
    }

    #[inline]
    pub fn query(&self, start: Pos, end: Pos) -> u64 {
        let (mut start, mut end, mut sets, mut found) = (start as usize, end as usize, &self.base, 0);
        for level in &self.levels {
            if end - start <= 2 * FAN_OUT {
                break;
            }
            let (first, last) = (start.div_ceil(FAN_OUT), end / FAN_OUT);
            found |= union(&sets[start..first * FAN_OUT]) | union(&sets[last * FAN_OUT..end]);
            (start, end, sets) = (first, last, level);
        }
        found | union(&sets[start..end])
    }

    #[inline]
    pub fn insert(&mut self, start: Pos, end: Pos, bits: u64) {
        let (mut first, mut last) = (start as usize, end as usize - 1);
        self.base[first..last + 1].iter_mut().for_each(|set| *set |= bits);
        for level in &mut self.levels {
            (first, last) = (first / FAN_OUT, last / FAN_OUT);
            level[first..last + 1].iter_mut().for_each(|set| *set |= bits);
        }
    }

    pub fn remove(&mut self, start: Pos, end: Pos, bits: u64) {
        let (mut first, mut last) = (start as usize, end as usize - 1);
        self.base[first..last + 1].iter_mut().for_each(|set| *set &= !bits);
        let mut below = &self.base;
        for level in &mut self.levels {
            (first, last) = (first / FAN_OUT, last / FAN_OUT);
            for (set, parts) in level[first..last + 1].iter_mut().zip(below[first * FAN_OUT..].chunks(FAN_OUT)) {
                *set = union(parts);
            }
            below = level;
        }
    }
}

/// Sets of registers, by encoding.
#[derive(Clone, Copy, Default)]
pub struct Taken(pub u64);

impl Taken {
    /// Named or clobbered by an instruction.
    #[inline]
    pub fn fixed(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// Fixed, or given to a bundle.
    #[inline]
    pub fn any(self) -> u32 {
        self.0 as u32 | self.fixed()
    }
}

pub struct Occupancy {
    len: Pos,
    /// Empty for a class that the function does not name.
    planes: [Plane; 3],
}

impl Occupancy {
    pub fn new(len: Pos) -> Self {
        Self { len, planes: Default::default() }
    }

    /// Must come before any other use of the class.
    #[inline]
    pub fn open(&mut self, class: RegClass) {
        if !self.is_open(class) {
            self.planes[class as usize] = Plane::new(self.len);
        }
    }

    #[inline]
    pub fn is_open(&self, class: RegClass) -> bool {
        !self.planes[class as usize].base.is_empty()
    }

    #[inline]
    pub fn query(&self, class: RegClass, start: Pos, end: Pos) -> Taken {
        Taken(self.planes[class as usize].query(start, end))
    }

    #[inline]
    pub fn at(&self, class: RegClass, pos: Pos) -> Taken {
        Taken(self.planes[class as usize].base.get(pos as usize).copied().unwrap_or(0))
    }

    /// The registers that any bundle has.
    pub fn assigned(&self) -> RegSet {
        let open = CLASSES.into_iter().filter(|&class| self.is_open(class));
        RegSet(
            open.fold(0, |set, class| set | u128::from(self.query(class, 0, self.len).0 as u32) << (32 * class as u32)),
        )
    }

    #[inline]
    pub fn fix(&mut self, class: RegClass, start: Pos, end: Pos, registers: u32) {
        self.planes[class as usize].insert(start, end, u64::from(registers) << 32);
    }

    #[inline]
    pub fn take(&mut self, class: RegClass, start: Pos, end: Pos, register: u8) {
        self.planes[class as usize].insert(start, end, 1 << register);
    }

    pub fn release(&mut self, class: RegClass, start: Pos, end: Pos, register: u8) {
        self.planes[class as usize].remove(start, end, 1 << register);
    }
}

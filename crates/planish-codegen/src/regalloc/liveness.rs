//! Where each value is defined, used and live, and where instructions take physical registers.

use super::numbering::{Numbering, Pos};
use super::occupancy::Occupancy;
use super::{CLASSES, class_mask};
use crate::Machine;
use crate::mir::{MFunction, MInst, Opcode, Props, Reg, RegSet, Role};

/// Marks the lack of a physical register.
pub const NO_REGISTER: u8 = u8::MAX;

/// What a definition or use asks of the value's place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Register,
    /// A register, unless the instruction can read a slot.
    Foldable,
    /// It is one end of a move, which takes any place.
    Anywhere,
}

/// A definition or a use. A tied operand is used by a move just before its instruction, and a phi's input at the
/// last position of the predecessor.
#[derive(Clone, Copy)]
pub struct Use {
    pub pos: Pos,
    /// The cost of having the value in its slot here.
    pub weight: f32,
    pub need: Need,
    pub is_def: bool,
    /// The encoding of the register that it is copied to or from.
    pub hint: u8,
    pub operand: u8,
}

/// `value` is live from `start` up to `end`.
#[derive(Clone, Copy)]
pub struct Segment {
    pub start: Pos,
    pub end: Pos,
    pub value: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Kind {
    #[default]
    Ordinary,
    /// Made again where it is needed, so it has no slot.
    Constant,
    Undefined,
}

#[derive(Clone, Copy, Default)]
pub struct ValueInfo {
    pub def: Pos,
    pub kind: Kind,
    /// Its liveness is unknown: it has a slot to itself, which is written at its definition.
    pub resident: bool,
    first_use: u32,
    first_segment: u32,
}

/// A move that vanishes if both ends have one place.
#[derive(Clone, Copy)]
pub struct Affinity {
    pub to: Reg,
    pub from: Reg,
    /// Where `to` is written and where `from` is read.
    pub write: Pos,
    pub read: Pos,
    pub frequency: f32,
    /// For a phi. Otherwise the move is just before `write`.
    pub on_edge: bool,
}

pub struct Liveness {
    /// One for each virtual register, and a last one that ends the lists.
    values: Vec<ValueInfo>,
    uses: Vec<Use>,
    segments: Vec<Segment>,
    pub affinities: Vec<Affinity>,
    /// The odd position of each call, and the summed frequencies of the calls up to it.
    calls: Vec<(Pos, f64)>,
    pub allocatable: RegSet,
}

/// Whether `inst` is a copy that the allocator may turn into a spill, a reload or nothing.
#[inline]
pub fn is_free_copy(inst: &MInst, allocatable: RegSet) -> bool {
    let is_ours = |reg: Reg| reg.is_virtual() || allocatable.contains(reg);
    inst.opcode == Opcode::COPY && is_ours(inst.reg(0)) && is_ours(inst.reg(1))
}

/// Gathers the uses in order of position.
struct Scan<'a> {
    result: Liveness,
    found: Vec<(u32, Use)>,
    occupancy: &'a mut Occupancy,
    /// How far each physical register is marked as taken.
    marked_to: [Pos; Reg::PHYSICAL_COUNT],
    block_start: Pos,
}

impl Scan<'_> {
    #[inline]
    fn note(&mut self, reg: Reg, at: Use) {
        if reg.is_virtual() {
            let info = &mut self.result.values[reg.virtual_index()];
            info.first_use += 1;
            if at.is_def {
                info.def = at.pos;
            }
            self.found.push((reg.virtual_index() as u32, at));
        } else if self.result.allocatable.contains(reg) {
            let marked = &mut self.marked_to[reg.index()];
            let (start, end) =
                if at.is_def { (at.pos, (at.pos | 1) + 1) } else { (self.block_start.max(*marked), at.pos + 1) };
            *marked = end.max(*marked);
            if start < end && self.occupancy.is_open(reg.physical_class()) {
                self.occupancy.fix(reg.physical_class(), start, end, 1 << reg.encoding());
            }
        }
    }

    #[inline]
    fn inst(&mut self, inst: &MInst, pos: Pos, frequency: f32) {
        let plain = Use { pos, weight: frequency, need: Need::Register, is_def: false, hint: NO_REGISTER, operand: 0 };
        if is_free_copy(inst, self.result.allocatable) {
            let (to, from) = (inst.reg(0), inst.reg(1));
            let hint = |other: Reg| if other.is_virtual() { NO_REGISTER } else { other.encoding() };
            let end = Use { need: Need::Anywhere, weight: frequency * 0.75, ..plain };
            self.note(from, Use { hint: hint(to), ..end });
            self.note(to, Use { pos: pos + 1, is_def: true, hint: hint(from), ..end });
            if to.is_virtual() && from.is_virtual() {
                let affinity = Affinity { to, from, write: pos + 1, read: pos, frequency, on_edge: false };
                self.result.affinities.push(affinity);
            }
            return;
        }
        let is_undefined = inst.opcode == Opcode::UNDEF;
        if (is_undefined || inst.props.has_any(Props::REMATERIALIZABLE)) && inst.reg(0).is_virtual() {
            self.result.values[inst.reg(0).virtual_index()].kind =
                if is_undefined { Kind::Undefined } else { Kind::Constant };
            return self
                .note(inst.reg(0), Use { pos: pos + 1, weight: 0.0, need: Need::Anywhere, is_def: true, ..plain });
        }
        let operands = &inst.operands[..];
        let mut has_ties = false;
        for (index, operand) in operands.iter().enumerate().filter(|entry| entry.1.role() == Role::TiedDef) {
            let (to, from) = (operand.reg(), operands[index + 1].reg());
            has_ties = true;
            if to.is_virtual() || from.is_virtual() {
                self.note(from, Use { pos: pos - 1, weight: 0.0, need: Need::Anywhere, ..plain });
                let affinity = Affinity { to, from, write: pos, read: pos - 1, frequency, on_edge: false };
                self.result.affinities.push(affinity);
            }
        }
        for (index, operand) in operands.iter().enumerate().filter(|entry| !entry.1.is_def()) {
            let reg = operand.reg();
            if has_ties && reg.is_virtual() && tied_def_for(inst, index).is_some() {
                continue;
            }
            let may_fold = operand.role() == Role::Use
                && !inst.has_address
                && operands.iter().filter(|other| other.reg() == reg).count() == 1;
            let need = if may_fold { Need::Foldable } else { Need::Register };
            self.note(reg, Use { need, operand: index as u8, ..plain });
        }
        for operand in operands.iter().filter(|operand| operand.is_def()) {
            self.note(operand.reg(), Use { pos: pos + u32::from(operand.role() == Role::Def), is_def: true, ..plain });
        }
    }
}

/// The tied definition whose register holds the value of use `index` when the instruction starts.
#[inline]
pub fn tied_def_for(inst: &MInst, index: usize) -> Option<usize> {
    let operands = &inst.operands[..];
    let holds =
        |&def: &usize| operands[def].role() == Role::TiedDef && operands[def + 1].reg() == operands[index].reg();
    index.checked_sub(1).filter(holds).or_else(|| (0..operands.len()).find(holds))
}

impl Liveness {
    pub fn new(
        f: &MFunction,
        machine: &dyn Machine,
        numbering: &Numbering,
        allocatable: RegSet,
        occupancy: &mut Occupancy,
    ) -> Self {
        let count = f.virtual_count();
        (0..count).for_each(|index| occupancy.open(f.virtual_reg(Reg::from_virtual_index(index)).class));
        let result = Self {
            values: vec![ValueInfo::default(); count + 1],
            uses: Vec::new(),
            segments: Vec::with_capacity(count + count / 2),
            affinities: phi_affinities(f, numbering),
            calls: Vec::new(),
            allocatable,
        };
        let (phi_moves, mut next_move) = (result.affinities.len(), 0);
        let found = Vec::with_capacity(numbering.end() as usize);
        let mut scan = Scan { result, found, occupancy, marked_to: [0; Reg::PHYSICAL_COUNT], block_start: 0 };
        let mut call_frequencies = 0.0;
        for (index, &block) in numbering.order.iter().enumerate() {
            let (data, frequency, mut pos) =
                (&f.blocks[block], numbering.frequency[index], numbering.start(index as u32));
            scan.block_start = pos;
            let moved = Use { pos, weight: 0.0, need: Need::Anywhere, is_def: false, hint: NO_REGISTER, operand: 0 };
            data.phis.iter().for_each(|phi| scan.note(phi.result, Use { is_def: true, ..moved }));
            for inst in &data.insts {
                pos += 2;
                scan.inst(inst, pos, frequency);
                if inst.clobbers == 0 {
                    continue;
                }
                let clobbered = machine.clobber_set(inst.clobbers);
                for class in CLASSES {
                    if scan.occupancy.is_open(class) {
                        scan.occupancy.fix(class, pos + 1, pos + 2, class_mask(clobbered, class));
                    }
                }
                if inst.props.has_any(Props::CALL) {
                    call_frequencies += f64::from(frequency);
                    scan.result.calls.push((pos + 1, call_frequencies));
                }
            }
            while next_move < phi_moves && scan.result.affinities[next_move].read == pos + 1 {
                scan.note(scan.result.affinities[next_move].from, Use { pos: pos + 1, ..moved });
                next_move += 1;
            }
        }
        let Scan { mut result, found, .. } = scan;
        result.group_uses(&found);
        result.find_segments(numbering);
        result
    }

    /// A counting sort by value. `first_use` holds the counts.
    fn group_uses(&mut self, found: &[(u32, Use)]) {
        let mut end = 0;
        for info in &mut self.values {
            end += info.first_use;
            info.first_use = end;
        }
        let Some(first) = found.first() else { return };
        self.uses = vec![first.1; found.len()];
        for &(value, at) in found.iter().rev() {
            let slot = &mut self.values[value as usize].first_use;
            *slot -= 1;
            self.uses[*slot as usize] = at;
        }
    }

    fn find_segments(&mut self, numbering: &Numbering) {
        /// Once the function's budget is spent, a value may still be live in this many blocks.
        const SMALL_RANGE: usize = 32;
        let mut budget = 32 * numbering.end() as usize + 4096;
        let mut walk = Walk::default();
        let mut segments = std::mem::take(&mut self.segments);
        for value in 0..self.value_count() {
            self.values[value as usize].first_segment = segments.len() as u32;
            let (uses, def) = (self.uses(value), self.info(value).def);
            let (Some(first), Some(last)) = (uses.first(), uses.last()) else { continue };
            if numbering.block_at(first.pos) == numbering.block_at(last.pos) {
                segments.push(Segment { start: def, end: last.pos.max(def | 1) + 1, value });
            } else {
                let (complete, steps) = walk.mark(numbering, def, uses, budget.max(SMALL_RANGE));
                budget = budget.saturating_sub(steps);
                let before = segments.len();
                walk.collect(numbering, value, def, uses, &mut segments);
                if !complete {
                    segments.truncate(before);
                    self.values[value as usize].resident = true;
                }
            }
        }
        self.values.last_mut().expect("the list has an end").first_segment = segments.len() as u32;
        self.segments = segments;
    }

    #[inline]
    pub fn value_count(&self) -> u32 {
        self.values.len() as u32 - 1
    }

    #[inline]
    pub fn info(&self, value: u32) -> &ValueInfo {
        &self.values[value as usize]
    }

    #[inline]
    fn use_range(&self, value: u32) -> std::ops::Range<usize> {
        self.info(value).first_use as usize..self.info(value + 1).first_use as usize
    }

    /// In order of position, the definition included.
    #[inline]
    pub fn uses(&self, value: u32) -> &[Use] {
        &self.uses[self.use_range(value)]
    }

    #[inline]
    pub fn uses_in(&self, segment: Segment) -> &[Use] {
        let mut uses = self.uses(segment.value);
        if uses.first().is_some_and(|first| first.pos < segment.start) {
            uses = &uses[uses.partition_point(|at| at.pos < segment.start)..];
        }
        if uses.last().is_some_and(|last| last.pos >= segment.end) {
            uses = &uses[..uses.partition_point(|at| at.pos < segment.end)];
        }
        uses
    }

    /// Adds to the weight of the value's use at `pos`.
    pub fn add_weight(&mut self, value: u32, pos: Pos, weight: f32) {
        let range = self.use_range(value);
        let uses = &mut self.uses[range];
        uses[uses.partition_point(|at| at.pos < pos)].weight += weight;
    }

    #[inline]
    pub fn segments(&self, value: u32) -> &[Segment] {
        &self.segments[self.info(value).first_segment as usize..self.info(value + 1).first_segment as usize]
    }

    pub fn is_live(&self, value: u32, pos: Pos) -> bool {
        let segments = self.segments(value);
        segments.get(segments.partition_point(|segment| segment.end <= pos)).is_some_and(|found| found.start <= pos)
    }

    /// How often calls clobber registers between two positions. Zero only if there are none.
    #[inline]
    pub fn calls_within(&self, start: Pos, end: Pos) -> f32 {
        let first = self.calls.partition_point(|call| call.0 < start);
        if self.calls.get(first).is_none_or(|call| call.0 >= end) {
            return 0.0;
        }
        let last = first + self.calls[first..].partition_point(|call| call.0 < end) - 1;
        let before = first.checked_sub(1).map_or(0.0, |index| self.calls[index].1);
        ((self.calls[last].1 - before) as f32).max(1e-9)
    }
}

/// In order of the predecessors' positions.
fn phi_affinities(f: &MFunction, numbering: &Numbering) -> Vec<Affinity> {
    let (mut affinities, mut edge_frequency) = (Vec::new(), Vec::new());
    for (index, &block) in numbering.order.iter().enumerate().filter(|entry| !f.blocks[*entry.1].phis.is_empty()) {
        edge_frequency.resize(numbering.order.len(), 0.0);
        numbering.preds(index as u32).iter().for_each(|pred| edge_frequency[pred.block as usize] = pred.frequency);
        for phi in &f.blocks[block].phis {
            affinities.extend(phi.inputs.iter().map(|&(pred, from)| Affinity {
                to: phi.result,
                from,
                write: numbering.start(index as u32),
                read: numbering.end_of(numbering.index(pred)) - 1,
                frequency: edge_frequency[numbering.index(pred) as usize],
                on_edge: true,
            }));
        }
    }
    affinities.sort_by_key(|affinity| affinity.read);
    affinities
}

/// Finds the blocks where one value is live. The bit sets are clear between values.
#[derive(Default)]
struct Walk {
    /// The block of the definition too.
    live_in: Vec<u64>,
    live_out: Vec<u64>,
    pending: Vec<u32>,
    lowest: u32,
    highest: u32,
}

impl Walk {
    #[inline]
    fn reach(&mut self, block: u32) {
        let (word, bit) = (&mut self.live_in[block as usize / 64], 1 << (block % 64));
        if *word & bit == 0 {
            *word |= bit;
            self.pending.push(block);
            (self.lowest, self.highest) = (self.lowest.min(block), self.highest.max(block));
        }
    }

    /// Walks back from the uses to the definition. Gives whether it got there within `limit` steps, and the steps.
    fn mark(&mut self, numbering: &Numbering, def: Pos, uses: &[Use], limit: usize) -> (bool, usize) {
        let (words, home) = (numbering.order.len().div_ceil(64), numbering.block_at(def));
        self.live_in.resize(words, 0);
        self.live_out.resize(words, 0);
        (self.lowest, self.highest) = (home, home);
        self.reach(home);
        self.pending.clear();
        uses.iter().for_each(|at| self.reach(numbering.block_at(at.pos)));
        let mut steps = 0;
        while let Some(block) = self.pending.pop() {
            steps += numbering.preds(block).len();
            if steps > limit {
                return (false, steps);
            }
            for pred in numbering.preds(block) {
                self.live_out[pred.block as usize / 64] |= 1 << (pred.block % 64);
                self.reach(pred.block);
            }
        }
        (true, steps)
    }

    fn collect(&mut self, numbering: &Numbering, value: u32, def: Pos, uses: &[Use], segments: &mut Vec<Segment>) {
        let (home, first, mut passed) = (numbering.block_at(def), segments.len(), 0);
        for word in self.lowest as usize / 64..=self.highest as usize / 64 {
            let (mut blocks, live_out) =
                (std::mem::take(&mut self.live_in[word]), std::mem::take(&mut self.live_out[word]));
            while blocks != 0 {
                let bit = blocks.trailing_zeros();
                blocks &= blocks - 1;
                let block = word as u32 * 64 + bit;
                let (start, mut end) =
                    (if block == home { def } else { numbering.start(block) }, numbering.end_of(block));
                if live_out >> bit & 1 == 0 {
                    passed += uses[passed..].iter().take_while(|at| at.pos < end).count();
                    end = uses[passed - 1].pos.max(if block == home { def | 1 } else { 0 }) + 1;
                }
                match segments[first..].last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => segments.push(Segment { start, end, value }),
                }
            }
        }
    }
}

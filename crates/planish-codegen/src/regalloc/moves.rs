//! Turns moves that happen at once into a sequence of instructions.

use super::numbering::Pos;
use super::placement::{Location, new_spill_slot};
use crate::Machine;
use crate::mir::{MFunction, MInst, Opcode, Operand, Props, Reg, RegClass, RegSet, Role, Slot};
use cranelift_entity::EntityRef;

#[derive(Clone, Copy)]
pub struct Move {
    pub to: Location,
    pub from: Location,
    pub class: RegClass,
    pub bytes: u8,
}

const NONE: u32 = u32::MAX;

pub struct Sequencer<'a> {
    machine: &'a dyn Machine,
    /// The instructions that make constants, in order of position.
    constants: Vec<(Pos, MInst)>,
    /// For each register and slot, how many moves still read it, and which one writes it. Clear between sites.
    readers: Vec<u32>,
    writer: Vec<u32>,
    /// For each class, a slot that breaks cycles and one that saves a borrowed register.
    temporaries: [[Option<Slot>; 2]; 3],
    /// The callee-saved registers that the function does not save.
    unsaved: RegSet,
    /// The widest value of each class.
    widest: Option<[u8; 3]>,
}

fn index_of(location: Location) -> Option<usize> {
    match location {
        Location::Reg(reg) => Some(reg.index()),
        Location::Slot(slot) => Some(Reg::PHYSICAL_COUNT + slot.index()),
        Location::Remade(_) | Location::Undefined => None,
    }
}

impl<'a> Sequencer<'a> {
    pub fn new(machine: &'a dyn Machine, constants: Vec<(Pos, MInst)>, unsaved: RegSet) -> Self {
        Self {
            machine,
            constants,
            readers: Vec::new(),
            writer: Vec::new(),
            temporaries: Default::default(),
            unsaved,
            widest: None,
        }
    }

    /// `free` gives the registers of a class that hold nothing before or after the moves.
    pub fn emit_all(
        &mut self,
        f: &mut MFunction,
        moves: &mut [Move],
        free: &dyn Fn(RegClass) -> u32,
        out: &mut Vec<MInst>,
    ) {
        if let [only] = *moves {
            return self.emit(f, only, free, out);
        }
        // Room for the temporaries too.
        self.readers.resize(Reg::PHYSICAL_COUNT + f.slots.len() + 6, 0);
        self.writer.resize(self.readers.len(), NONE);
        let target = |step: &Move| index_of(step.to).expect("a move has a target");
        for (index, step) in moves.iter().enumerate() {
            self.writer[target(step)] = index as u32;
            index_of(step.from).into_iter().for_each(|source| self.readers[source] += 1);
        }
        (0..moves.len()).for_each(|index| self.emit_chain(f, moves, index, free, out));
        // What is left are cycles.
        for first in 0..moves.len() {
            if self.writer[target(&moves[first])] == NONE {
                continue;
            }
            let next =
                |&index: &usize| Some(self.writer[index_of(moves[index].from)?] as usize).filter(|&next| next != first);
            let cycle: Vec<usize> = std::iter::successors(Some(first), next).collect();
            // Copies through a spare register cost next to nothing, while each swap waits for the last.
            let in_registers = cycle.iter().all(|&index| matches!(moves[index].to, Location::Reg(_)));
            let spare = self.spare(moves[first].class, free).filter(|_| in_registers).map(Location::Reg);
            if in_registers && spare.is_none() {
                let bytes = cycle.iter().map(|&index| moves[index].bytes).max().expect("a cycle has a move");
                for (step, &index) in cycle.iter().enumerate() {
                    if let (true, Location::Reg(to), Location::Reg(from)) =
                        (step + 1 < cycle.len(), moves[index].to, moves[index].from)
                    {
                        out.push(MInst::new(
                            Opcode::SWAP,
                            bytes,
                            Props::NONE,
                            &[to, from].map(|reg| Operand::new(reg, Role::Def)),
                        ));
                    }
                    (self.writer[target(&moves[index])], self.readers[target(&moves[index])]) = (NONE, 0);
                }
                continue;
            }
            let aside = spare.unwrap_or_else(|| Location::Slot(self.temporary(f, moves[first].class, 0)));
            self.emit(f, Move { to: aside, ..moves[first] }, free, out);
            let source = std::mem::replace(&mut moves[first].from, aside);
            self.readers[index_of(source).expect("a cycle has sources")] -= 1;
            self.readers[index_of(aside).expect("it is a place")] += 1;
            self.emit_chain(f, moves, cycle[1], free, out);
        }
    }

    /// Emits a move if nothing reads its target any more, then the move that waited for it, and so on.
    fn emit_chain(
        &mut self,
        f: &mut MFunction,
        moves: &[Move],
        mut index: usize,
        free: &dyn Fn(RegClass) -> u32,
        out: &mut Vec<MInst>,
    ) {
        while let Some(&step) = moves.get(index) {
            let target = index_of(step.to).expect("a move has a target");
            if self.readers[target] != 0 || self.writer[target] == NONE {
                return;
            }
            self.emit(f, step, free, out);
            self.writer[target] = NONE;
            let Some(source) = index_of(step.from) else { return };
            self.readers[source] -= 1;
            index = self.writer[source] as usize;
        }
    }

    pub fn emit(&mut self, f: &mut MFunction, step: Move, free: &dyn Fn(RegClass) -> u32, out: &mut Vec<MInst>) {
        match (step.to, step.from) {
            (to, from) if to == from => {}
            (Location::Reg(to), Location::Reg(from)) => out.push(MInst::copy(to, from, step.bytes)),
            (Location::Reg(to), Location::Slot(slot)) => out.push(MInst::reload(to, slot, step.bytes)),
            (Location::Slot(slot), Location::Reg(from)) => out.push(MInst::spill(slot, from, step.bytes)),
            (Location::Reg(to), Location::Remade(def)) => {
                let mut inst = self.constants[self.constants.partition_point(|entry| entry.0 < def)].1.clone();
                inst.operands[0].set_reg(to);
                inst.loc = None.into();
                out.push(inst);
            }
            (Location::Slot(_), Location::Slot(_) | Location::Remade(_)) => {
                self.emit_through_register(f, step, free, out)
            }
            (Location::Remade(_) | Location::Undefined, _) | (_, Location::Undefined) => {}
        }
    }

    fn emit_through_register(
        &mut self,
        f: &mut MFunction,
        step: Move,
        free: &dyn Fn(RegClass) -> u32,
        out: &mut Vec<MInst>,
    ) {
        let spare = self.spare(step.class, free);
        let reg = spare.unwrap_or(self.machine.allocation_order(step.class)[0]);
        let borrowed = spare.is_none().then(|| (self.temporary(f, step.class, 1), self.widest(f, step.class)));
        out.extend(borrowed.map(|(slot, bytes)| MInst::spill(slot, reg, bytes)));
        self.emit(f, Move { to: Location::Reg(reg), ..step }, free, out);
        self.emit(f, Move { from: Location::Reg(reg), ..step }, free, out);
        out.extend(borrowed.map(|(slot, bytes)| MInst::reload(reg, slot, bytes)));
    }

    fn spare(&self, class: RegClass, free: &dyn Fn(RegClass) -> u32) -> Option<Reg> {
        let (order, available) = (self.machine.allocation_order(class), free(class));
        order.iter().copied().find(|&reg| available >> reg.encoding() & 1 != 0 && !self.unsaved.contains(reg))
    }

    fn widest(&mut self, f: &MFunction, class: RegClass) -> u8 {
        self.widest.get_or_insert_with(|| {
            let mut widest = [0; 3];
            for data in (0..f.virtual_count()).map(|index| f.virtual_reg(Reg::from_virtual_index(index))) {
                widest[data.class as usize] = data.bytes.max(widest[data.class as usize]);
            }
            widest
        })[class as usize]
    }

    fn temporary(&mut self, f: &mut MFunction, class: RegClass, which: usize) -> Slot {
        let bytes = self.widest(f, class);
        *self.temporaries[class as usize][which].get_or_insert_with(|| new_spill_slot(f, bytes))
    }
}

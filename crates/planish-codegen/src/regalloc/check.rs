//! Proves an allocation by running it on symbols: on every path, each instruction finds the values that it read
//! before allocation. It shares no analysis with the allocator.

use super::allocatable;
use super::liveness::is_free_copy;
use crate::Machine;
use crate::mir::{Anchor, MBlock, MFunction, MInst, Opcode, Props, Reg, RegSet, Role};
use cranelift_entity::EntityRef;
use planish_ir::{Error, Result};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeSet;

/// The first `bytes` of a value. Copies of a value, and equal constants, have one name.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct Symbol {
    name: u32,
    bytes: u8,
}

/// What an operand needs if any value will do.
const ANYTHING: Symbol = Symbol { name: u32::MAX, bytes: 0 };

/// The symbols that each register and spill slot is known to hold.
#[derive(Clone, Default)]
struct State(FxHashMap<usize, SmallVec<[Symbol; 2]>>);

#[derive(Default)]
struct Expected {
    /// The physical registers that are read without a definition.
    live_in: Vec<(Reg, Symbol)>,
    /// For each predecessor, the result and input of each phi.
    phis: FxHashMap<MBlock, Vec<(Symbol, Symbol)>>,
    /// The instructions that allocation keeps, with a symbol for each operand.
    insts: Vec<(MInst, SmallVec<[Symbol; 4]>)>,
}

/// A function before allocation.
pub struct Snapshot {
    blocks: Vec<Expected>,
    constants: FxHashMap<String, u32>,
    allocatable: RegSet,
}

fn constant_key(inst: &MInst) -> String {
    format!("{:?}", (inst.opcode, inst.size, inst.variant, inst.immediate, inst.has_address, inst.address))
}

fn is_constant(inst: &MInst) -> bool {
    inst.props.has_any(Props::REMATERIALIZABLE)
}

impl Snapshot {
    pub fn new(f: &MFunction, machine: &dyn Machine) -> Self {
        let (mut constants, allocatable) = (FxHashMap::default(), allocatable(machine));
        let mut blocks: Vec<Expected> = f.blocks.keys().map(|_| Expected::default()).collect();
        let whole = |reg: Reg| Symbol { name: reg.virtual_index() as u32, bytes: f.virtual_reg(reg).bytes };
        let mut symbols: Vec<Symbol> =
            (0..f.virtual_count()).map(|index| whole(Reg::from_virtual_index(index))).collect();
        let mut names = f.virtual_count() as u32..;
        let mut fresh = || Symbol { name: names.next().expect("there are enough names"), bytes: u8::MAX };
        for &block in &f.layout {
            let (expected, mut physical) = (&mut blocks[block.index()], [None; Reg::PHYSICAL_COUNT]);
            for inst in &f.blocks[block].insts {
                let mut read = |reg: Reg| match reg.is_virtual() {
                    true => symbols[reg.virtual_index()],
                    false if !allocatable.contains(reg) => ANYTHING,
                    false => *physical[reg.index()].get_or_insert_with(|| {
                        expected.live_in.push((reg, fresh()));
                        expected.live_in[expected.live_in.len() - 1].1
                    }),
                };
                let mut operands: SmallVec<[Symbol; 4]> = inst
                    .operands
                    .iter()
                    .map(|operand| if operand.is_def() { ANYTHING } else { read(operand.reg()) })
                    .collect();
                let known = match inst.opcode {
                    Opcode::UNDEF => Some(ANYTHING),
                    _ if is_free_copy(inst, allocatable) => {
                        Some(Symbol { bytes: operands[1].bytes.min(inst.size), ..operands[1] })
                    }
                    _ if is_constant(inst) => Some(Symbol {
                        name: *constants.entry(constant_key(inst)).or_insert_with(|| fresh().name),
                        bytes: u8::MAX,
                    }),
                    _ => None,
                };
                for (symbol, operand) in operands.iter_mut().zip(&inst.operands).filter(|pair| pair.1.is_def()) {
                    let reg = operand.reg();
                    if reg.is_virtual() {
                        *symbol = known
                            .map_or(whole(reg), |known| Symbol { bytes: known.bytes.min(whole(reg).bytes), ..known });
                        symbols[reg.virtual_index()] = *symbol;
                    } else {
                        *symbol = known.unwrap_or_else(&mut fresh);
                        physical[reg.index()] = Some(*symbol);
                    }
                }
                expected.insts.extend(known.is_none().then(|| (inst.clone(), operands)));
            }
        }
        for &block in &f.layout {
            for phi in &f.blocks[block].phis {
                for &(pred, input) in &phi.inputs {
                    let (result, input) = (whole(phi.result), symbols[input.virtual_index()]);
                    let input = Symbol { bytes: input.bytes.min(result.bytes), ..input };
                    blocks[block.index()].phis.entry(pred).or_default().push((result, input));
                }
            }
        }
        Self { blocks, constants, allocatable }
    }

    pub fn check(&self, f: &MFunction, machine: &dyn Machine) -> Result<()> {
        let mut states: Vec<Option<State>> = vec![None; f.blocks.len()];
        let mut position = vec![0; f.blocks.len()];
        f.layout.iter().enumerate().for_each(|(index, block)| position[block.index()] = index);
        states[f.entry().index()] = Some(State::default());
        // States only shrink, so a fault that is found on the way is one at the end too.
        let mut pending = BTreeSet::from([0]);
        while let Some(index) = pending.pop_first() {
            let block = f.layout[index];
            let mut state = states[block.index()].clone().expect("the block was reached");
            self.run_block(f, machine, block, &mut state)
                .map_err(|fault| Error::new(format!("register allocation is wrong in {block}: {fault}")))?;
            let origin = if block.index() < self.blocks.len() { block } else { f.blocks[block].preds[0] };
            for target in f.blocks[block].succs.iter().map(|edge| edge.target) {
                let mut incoming = state.clone();
                if let Some(phis) = self.phis_on_entry(f, origin, target) {
                    incoming.rename(phis);
                }
                let changed = match &mut states[target.index()] {
                    Some(known) => known.meet(&incoming),
                    unknown => unknown.replace(incoming).is_none(),
                };
                pending.extend(changed.then_some(position[target.index()]));
            }
        }
        Ok(())
    }

    /// The phis of a block with one predecessor take effect later, once the moves at its start have run.
    fn phis_on_entry(&self, f: &MFunction, origin: MBlock, target: MBlock) -> Option<&Vec<(Symbol, Symbol)>> {
        self.blocks.get(target.index())?.phis.get(&origin).filter(|_| f.blocks[target].preds.len() > 1)
    }

    fn run_block(&self, f: &MFunction, machine: &dyn Machine, block: MBlock, state: &mut State) -> Result<(), String> {
        let expected = self.blocks.get(block.index());
        for &(reg, symbol) in expected.iter().flat_map(|expected| &expected.live_in) {
            state.0.entry(reg.index()).or_default().push(symbol);
        }
        let mut late_phis =
            expected.filter(|_| f.blocks[block].preds.len() == 1).and_then(|block| block.phis.values().next());
        let mut originals = expected.iter().flat_map(|expected| &expected.insts);
        for (index, inst) in f.blocks[block].insts.iter().enumerate() {
            if inst
                .operands
                .iter()
                .any(|operand| operand.reg().is_virtual() || (operand.is_def() && !f.written.contains(operand.reg())))
            {
                return Err(format!("instruction {index} names a register that is virtual or not recorded as written"));
            }
            if self.run_move(f, inst, state)? || expected.is_none() {
                continue;
            }
            late_phis.take().into_iter().for_each(|phis| state.rename(phis));
            let (original, symbols) = originals.next().ok_or("an instruction was added")?;
            run_original(machine, original, symbols, inst, state)
                .map_err(|fault| format!("instruction {index} {fault}"))?;
        }
        if originals.next().is_some() { Err("an instruction was lost".into()) } else { Ok(()) }
    }

    /// Says whether `inst` is of a kind that allocation may add.
    fn run_move(&self, f: &MFunction, inst: &MInst, state: &mut State) -> Result<bool, String> {
        let slot = || match inst.address.anchor {
            Anchor::Slot(slot) if f.slots[slot].size >= inst.size.into() => Ok(Reg::PHYSICAL_COUNT + slot.index()),
            _ => Err("a slot is too small"),
        };
        let is_spill_slot = matches!(inst.address.anchor, Anchor::Slot(slot) if f.slots[slot].is_spill);
        let (to, symbols) = match inst.opcode {
            _ if is_free_copy(inst, self.allocatable) => {
                (inst.reg(0).index(), state.part(inst.reg(1).index(), inst.size))
            }
            Opcode::SPILL if is_spill_slot => (slot()?, state.part(inst.reg(0).index(), inst.size)),
            Opcode::RELOAD if is_spill_slot => (inst.reg(0).index(), state.part(slot()?, inst.size)),
            Opcode::UNDEF => (inst.reg(0).index(), SmallVec::new()),
            Opcode::SWAP => {
                let [first, second] = [0, 1].map(|index| state.part(inst.reg(index).index(), inst.size));
                state.0.insert(inst.reg(1).index(), first);
                (inst.reg(0).index(), second)
            }
            _ if is_constant(inst) => {
                let name = *self.constants.get(&constant_key(inst)).ok_or("a constant was invented")?;
                (inst.reg(0).index(), smallvec![Symbol { name, bytes: u8::MAX }])
            }
            _ => return Ok(false),
        };
        state.0.insert(to, symbols);
        Ok(true)
    }
}

fn run_original(
    machine: &dyn Machine,
    original: &MInst,
    symbols: &[Symbol],
    inst: &MInst,
    state: &mut State,
) -> Result<(), String> {
    let mut places: SmallVec<[usize; 4]> = inst.operands.iter().map(|operand| operand.reg().index()).collect();
    let fits = |places: &[usize]| {
        let mut operands = original.operands.iter().zip(symbols).zip(places);
        operands.all(|((operand, &symbol), &place)| {
            (operand.reg().is_virtual() || operand.reg().index() == place)
                && (operand.is_def() || state.holds(place, symbol))
        })
    };
    if let (Anchor::Slot(slot), true) = (inst.address.anchor, places.len() + 1 == symbols.len()) {
        let with_slot = |index: usize| {
            let mut all = places.clone();
            all.insert(index, Reg::PHYSICAL_COUNT + slot.index());
            all
        };
        let role = |index: usize| original.operands.get(index).map(|operand| operand.role());
        let uses = (0..symbols.len())
            .filter(|&index| role(index) == Some(Role::Use) && role(index.wrapping_sub(1)) != Some(Role::TiedDef));
        places = uses.map(with_slot).find(|all| fits(all)).ok_or("folds the wrong slot, or reads the wrong value")?;
    } else if inst.opcode != original.opcode || places.len() != symbols.len() {
        return Err("is not the one that was there".into());
    } else if !fits(&places) {
        return Err("reads the wrong value".into());
    }
    for (index, operand) in original.operands.iter().enumerate().filter(|entry| entry.1.is_def()) {
        let mut sharers = (0..places.len()).filter(|&other| other != index && places[other] == places[index]);
        let is_sound = match operand.role() {
            Role::EarlyDef => sharers.next().is_none(),
            Role::TiedDef if places[index] != places[index + 1] => false,
            _ => sharers.all(|other| !original.operands[other].is_def()),
        };
        if !is_sound {
            return Err("has a result in the wrong register".into());
        }
    }
    if inst.clobbers != 0 {
        machine.clobber_set(inst.clobbers).iter().for_each(|reg| _ = state.0.remove(&reg.index()));
        let (partly_saved, kept) = machine.partly_saved();
        for reg in partly_saved.iter() {
            state.0.get_mut(&reg.index()).into_iter().flatten().for_each(|held| held.bytes = held.bytes.min(kept));
        }
    }
    for ((_, &symbol), &place) in original.operands.iter().zip(symbols).zip(&places).filter(|entry| entry.0.0.is_def())
    {
        state.0.insert(place, smallvec![Symbol { bytes: u8::MAX, ..symbol }]);
    }
    Ok(())
}

impl State {
    fn holds(&self, place: usize, wanted: Symbol) -> bool {
        let is_enough = |held: &Symbol| held.name == wanted.name && held.bytes >= wanted.bytes;
        let is_in = |place: usize| self.0.get(&place).is_some_and(|held| held.iter().any(is_enough));
        wanted.name == ANYTHING.name || is_in(place) || is_in(EVERYWHERE)
    }

    fn part(&self, place: usize, bytes: u8) -> SmallVec<[Symbol; 2]> {
        self.0.get(&place).into_iter().flatten().map(|held| Symbol { bytes: held.bytes.min(bytes), ..*held }).collect()
    }

    /// Wherever a phi's input is, its result is now, and nowhere else. An undefined input is in every place.
    fn rename(&mut self, phis: &[(Symbol, Symbol)]) {
        let mut results = FxHashMap::<u32, SmallVec<[(Symbol, u8); 1]>>::default();
        phis.iter().for_each(|&(result, input)| results.entry(input.name).or_default().push((result, input.bytes)));
        let replaced: rustc_hash::FxHashSet<u32> = phis.iter().map(|phi| phi.0.name).collect();
        for held in self.0.values_mut() {
            let renamed = |held: &Symbol| {
                let (candidates, bytes) = (results.get(&held.name).into_iter().flatten(), held.bytes);
                candidates
                    .map(move |&(result, needed)| if bytes >= needed { result } else { Symbol { bytes, ..result } })
            };
            let added: SmallVec<[Symbol; 2]> = held.iter().flat_map(renamed).collect();
            held.retain(|symbol| !replaced.contains(&symbol.name));
            held.extend(added);
        }
        let undefined = results.get(&ANYTHING.name).into_iter().flatten().map(|candidate| candidate.0);
        self.0.entry(EVERYWHERE).or_default().extend(undefined);
    }

    /// Keeps what both states know, and says whether that is less than before.
    fn meet(&mut self, other: &State) -> bool {
        let undefined = |state: &State| state.0.get(&EVERYWHERE).cloned().unwrap_or_default();
        let (ours, theirs, mut changed) = (undefined(self), undefined(other), false);
        // What was undefined on our paths alone is now wherever the other paths have it.
        for (&place, held) in other.0.iter().filter(|entry| *entry.0 != EVERYWHERE && !ours.is_empty()) {
            let is_ours_alone = |symbol: &&Symbol| {
                [&ours, &theirs].map(|set| set.iter().any(|known| known.name == symbol.name)) == [true, false]
            };
            self.0.entry(place).or_default().extend(held.iter().filter(is_ours_alone).copied());
        }
        self.0.retain(|place, held| {
            held.retain(|symbol| {
                let known =
                    other.0.get(place).into_iter().flatten().chain(&theirs).filter(|known| known.name == symbol.name);
                let bytes = known.map(|known| known.bytes.min(symbol.bytes)).max();
                changed |= bytes != Some(symbol.bytes);
                symbol.bytes = bytes.unwrap_or(0);
                bytes.is_some()
            });
            !held.is_empty()
        });
        changed
    }
}

/// The place of the symbols that are undefined on every path so far, which any place holds.
const EVERYWHERE: usize = usize::MAX;

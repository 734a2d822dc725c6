//! The fast allocator: one walk from the last instruction to the first, with no liveness computed beforehand.
//!
//! A value gets a register at its last use, and gives it up at its definition. If something else needs the register on
//! the way there, or the block begins, the value is reloaded at that point, and so is stored after its definition. That
//! is met later, because the layout has each definition before its uses.

use super::liveness::is_free_copy;
use super::placement::new_spill_slot;
use super::{CLASSES, allocatable};
use crate::Machine;
use crate::mir::{MBlock, MFunction, MInst, Opcode, Operand, Reg, RegSet, Role, Slot};
use planish_ir::{Error, Result};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// Physical registers, as in a `RegSet`.
type Bits = u128;

#[inline]
fn bit(reg: Reg) -> Bits {
    1 << reg.index()
}

#[derive(Clone, Copy)]
struct ValueState {
    home: MBlock,
    /// Where the code after the walk's position expects it.
    register: Option<Reg>,
    slot: Option<Slot>,
    /// The slot serves other values before this one's definition.
    shares_slot: bool,
}

struct Walk<'a> {
    f: &'a mut MFunction,
    machine: &'a dyn Machine,
    allocatable: RegSet,
    orders: [&'a [Reg]; 3],
    values: Vec<ValueState>,
    block: MBlock,
    /// The registers that hold a virtual one, and which each held last.
    held: Bits,
    holders: [Reg; Reg::PHYSICAL_COUNT],
    /// The registers that a later instruction reads by name.
    named: Bits,
    /// By the logarithm of their size.
    spare_slots: [Vec<Slot>; 8],
    /// What goes into the block, last first, each before the instruction with that index.
    added: Vec<(usize, MInst)>,
    /// The index of the instruction after the current one.
    next: usize,
}

pub(super) fn allocate(f: &mut MFunction, machine: &dyn Machine) -> Result<()> {
    let mut values =
        vec![ValueState { home: f.entry(), register: None, slot: None, shares_slot: false }; f.virtual_count()];
    pass_phis_through_slots(f, &mut values);
    for &block in &f.layout[1..] {
        let operands = f.blocks[block].insts.iter().flat_map(|inst| &inst.operands);
        let defs = operands.filter(|operand| operand.is_def() && operand.reg().is_virtual());
        defs.for_each(|operand| values[operand.reg().virtual_index()].home = block);
    }
    let mut walk = Walk {
        allocatable: allocatable(machine),
        orders: CLASSES.map(|class| machine.allocation_order(class)),
        values,
        block: f.entry(),
        held: 0,
        holders: [Reg::from_index(0); Reg::PHYSICAL_COUNT],
        named: 0,
        spare_slots: Default::default(),
        added: Vec::new(),
        next: 0,
        f,
        machine,
    };
    (0..walk.f.layout.len()).rev().try_for_each(|index| walk.block(walk.f.layout[index]))
}

/// Each predecessor stores a phi's input in a slot, where the result then lives. If the old result may be read after
/// that store, the result is instead loaded from there like any other value.
fn pass_phis_through_slots(f: &mut MFunction, values: &mut [ValueState]) {
    for index in 0..f.layout.len() {
        let (block, mut reloads) = (f.layout[index], Vec::new());
        let phis = std::mem::take(&mut f.blocks[block].phis);
        if phis.is_empty() {
            continue;
        }
        let only_jumps = |&pred: &MBlock| f.blocks[pred].insts.last().is_some_and(|end| end.opcode == Opcode::JUMP);
        let is_plain = !f.returns_twice && f.blocks[block].preds.iter().all(only_jumps);
        let inputs: FxHashSet<Reg> = phis.iter().flat_map(|phi| &phi.inputs).map(|input| input.1).collect();
        for phi in phis {
            let bytes = f.virtual_reg(phi.result).bytes;
            let slot = new_spill_slot(f, bytes);
            for (pred, input) in phi.inputs {
                let store = MInst::spill(slot, input, bytes.min(f.virtual_reg(input).bytes));
                let insts = &mut f.blocks[pred].insts;
                insts.insert(insts.len() - 1, store);
            }
            if is_plain && !inputs.contains(&phi.result) {
                values[phi.result.virtual_index()].slot = Some(slot);
            } else {
                reloads.push(MInst::reload(phi.result, slot, bytes));
            }
        }
        f.blocks[block].insts.splice(0..0, reloads);
    }
}

impl Walk<'_> {
    fn block(&mut self, block: MBlock) -> Result<()> {
        let (mut insts, mut has_idle_copy) = (std::mem::take(&mut self.f.blocks[block].insts), false);
        let allocatable = self.allocatable;
        let is_idle = |inst: &MInst| {
            inst.opcode == Opcode::UNDEF || (is_free_copy(inst, allocatable) && inst.reg(0) == inst.reg(1))
        };
        (self.block, self.named) = (block, 0);
        for (index, inst) in insts.iter_mut().enumerate().rev() {
            self.next = index + 1;
            self.inst(inst)?;
            has_idle_copy |= is_idle(inst);
        }
        self.next = 0;
        self.evict(self.held);
        if !self.added.is_empty() {
            let mut merged = Vec::with_capacity(insts.len() + self.added.len());
            for (index, inst) in insts.into_iter().enumerate() {
                while let Some((_, added)) = self.added.pop_if(|entry| entry.0 == index) {
                    merged.push(added);
                }
                merged.extend((!is_idle(&inst)).then_some(inst));
            }
            insts = merged;
        } else if has_idle_copy {
            insts.retain(|inst| !is_idle(inst));
        }
        self.f.blocks[block].insts = insts;
        Ok(())
    }

    #[inline]
    fn inst(&mut self, inst: &mut MInst) -> Result<()> {
        let (mut read, mut written) = (0, 0);
        for operand in inst.operands.iter().filter(|operand| !operand.reg().is_virtual()) {
            *(if operand.is_def() { &mut written } else { &mut read }) |= bit(operand.reg());
        }
        let clobbered = if inst.clobbers == 0 { 0 } else { self.clobbered_by(inst) };
        let is_copy = is_free_copy(inst, self.allocatable);
        if is_copy {
            let virtuals = inst.operands.iter().map(|operand| operand.reg()).filter(|reg| reg.is_virtual());
            inst.size = virtuals.map(|reg| self.f.virtual_reg(reg).bytes).min().unwrap_or(inst.size);
        }
        let operands = &mut inst.operands[..];
        let source = is_copy.then(|| operands[1].reg()).filter(|reg| !reg.is_virtual());
        // `early` has the results that are written while operands are still being read.
        let (mut early, mut results) = (0, SmallVec::<[(Reg, Reg); 2]>::new());
        self.evict(written);
        for operand in operands.iter_mut().filter(|operand| operand.is_def()) {
            let (value, is_early) = (operand.reg(), operand.role() != Role::Def);
            if value.is_virtual() {
                let barred = written | if is_early { read | clobbered } else { 0 };
                let register = self.register_for(value, barred, source)?;
                operand.set_reg(register);
                written |= bit(register);
                results.push((value, register));
            }
            early |= if is_early { bit(operand.reg()) } else { 0 };
        }
        results.iter().for_each(|&(value, register)| self.release(value, register));
        self.evict(read | clobbered);
        self.named = (self.named & !written) | read;
        self.f.written.0 |= written;
        let (mut in_use, mut copies) = (early, Vec::new());
        if early != 0 {
            self.tie(operands, &mut in_use, &mut copies)?;
        }
        let target = is_copy.then(|| operands[0].reg());
        self.assign_uses(operands, in_use, target)?;
        // The stores are noted after all the reloads, so that they run before them.
        results.iter().for_each(|&(value, register)| self.store(value, register));
        if !copies.is_empty() {
            self.added.extend(copies.into_iter().map(|copy| (self.next - 1, copy)));
        }
        Ok(())
    }

    /// Puts each tied operand in its result's register: from the start if it dies here, and otherwise by a copy.
    fn tie(&mut self, operands: &mut [Operand], in_use: &mut Bits, copies: &mut Vec<MInst>) -> Result<()> {
        for index in 1..operands.len() {
            if operands[index - 1].role() != Role::TiedDef {
                continue;
            }
            let (tied, value) = (operands[index - 1].reg(), operands[index].reg());
            let from = match value.is_virtual().then(|| self.values[value.virtual_index()].register) {
                None => value,
                Some(Some(register)) => register,
                Some(None) => self.take(value, *in_use & !bit(tied), Some(tied))?,
            };
            if from != tied {
                let sized = if value.is_virtual() { value } else { self.holders[tied.index()] };
                copies.push(MInst::copy(tied, from, self.f.virtual_reg(sized).bytes));
            }
            operands[index].set_reg(tied);
            *in_use |= bit(from);
        }
        Ok(())
    }

    /// Gives registers to the operands that are still virtual.
    #[inline]
    fn assign_uses(&mut self, operands: &mut [Operand], mut in_use: Bits, hint: Option<Reg>) -> Result<()> {
        for operand in operands.iter().filter(|operand| operand.reg().is_virtual()) {
            in_use |= self.values[operand.reg().virtual_index()].register.map_or(0, bit);
        }
        for operand in operands.iter_mut().filter(|operand| operand.reg().is_virtual()) {
            let register = match self.values[operand.reg().virtual_index()].register {
                Some(register) => register,
                None => self.take(operand.reg(), in_use, hint)?,
            };
            operand.set_reg(register);
            in_use |= bit(register);
        }
        Ok(())
    }

    fn clobbered_by(&self, inst: &MInst) -> Bits {
        let (partly_saved, kept) = self.machine.partly_saved();
        let is_cut_short = |reg: &Reg| self.f.virtual_reg(self.holders[reg.index()]).bytes > kept;
        let cut_short = RegSet(partly_saved.0 & self.held).iter().filter(is_cut_short);
        cut_short.fold(self.machine.clobber_set(inst.clobbers).0, |all, reg| all | bit(reg))
    }

    /// The register that a result is written to.
    #[inline]
    fn register_for(&mut self, value: Reg, barred: Bits, hint: Option<Reg>) -> Result<Reg> {
        match self.values[value.virtual_index()].register {
            Some(register) if barred & bit(register) == 0 => return Ok(register),
            Some(register) => self.evict(bit(register)),
            None => {}
        }
        self.take(value, barred, hint)
    }

    /// Gives `value` a register that is not `barred`, and takes it from another value if none is free.
    #[inline]
    fn take(&mut self, value: Reg, barred: Bits, hint: Option<Reg>) -> Result<Reg> {
        let (order, barred) = (self.orders[self.f.virtual_reg(value).class as usize], barred | self.named);
        let first_outside = |set: Bits| order.iter().copied().find(|&reg| set & bit(reg) == 0);
        let busy = barred | self.held;
        let free = hint.filter(|&hint| self.allocatable.0 & !busy & bit(hint) != 0).or_else(|| first_outside(busy));
        let register = free.or_else(|| first_outside(barred));
        let register = register.ok_or_else(|| Error::new("an instruction needs more registers than the target has"))?;
        self.evict(bit(register));
        (self.values[value.virtual_index()].register, self.holders[register.index()]) = (Some(register), value);
        self.held |= bit(register);
        self.f.written.insert(register);
        Ok(register)
    }

    #[inline]
    fn release(&mut self, value: Reg, register: Reg) {
        self.values[value.virtual_index()].register = None;
        self.held &= !bit(register);
    }

    /// Frees registers for the current instruction, by reloading after it what they hold.
    #[inline]
    fn evict(&mut self, registers: Bits) {
        if registers & self.held != 0 {
            RegSet(registers & self.held).iter().for_each(|register| self.reload(register));
        }
    }

    fn reload(&mut self, register: Reg) {
        let value = self.holders[register.index()];
        let (bytes, state) = (self.f.virtual_reg(value).bytes, &mut self.values[value.virtual_index()]);
        if state.slot.is_none() {
            // Later blocks had no need of the slot, so it matters only from the definition to here.
            state.shares_slot = state.home == self.block && !self.f.returns_twice;
            let spare = state.shares_slot.then(|| self.spare_slots[size_class(bytes)].pop()).flatten();
            state.slot = Some(spare.unwrap_or_else(|| new_spill_slot(self.f, bytes)));
        }
        self.added.extend(state.slot.map(|slot| (self.next, MInst::reload(register, slot, bytes))));
        self.release(value, register);
    }

    /// Stores the current instruction's result, if anything reloads it.
    #[inline]
    fn store(&mut self, value: Reg, register: Reg) {
        let state = self.values[value.virtual_index()];
        let Some(slot) = state.slot else { return };
        let bytes = self.f.virtual_reg(value).bytes;
        self.added.push((self.next, MInst::spill(slot, register, bytes)));
        if state.shares_slot {
            self.spare_slots[size_class(bytes)].push(slot);
        }
    }
}

fn size_class(bytes: u8) -> usize {
    bytes.next_power_of_two().ilog2() as usize
}

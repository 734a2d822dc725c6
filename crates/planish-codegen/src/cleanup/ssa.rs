//! Readies machine SSA for allocation: propagates copies, removes dead instructions, and orders the operands of
//! commutative instructions so that the tied one dies there. In loops it also delays a counter's step until the
//! old value is dead.

use crate::mir::{MFunction, MInst, Opcode, Props, Reg, Role};

#[derive(Clone, Copy)]
struct Facts {
    /// The register that stands for this one.
    alias: Reg,
    uses: u32,
    loop_depth: u16,
    is_constant: bool,
    /// Going backwards, whether a warm use has been seen.
    used_later: bool,
    /// The phi that it is computed from by tied instructions, and the one that it becomes.
    from_phi: Option<Reg>,
    to_phi: Option<Reg>,
}

struct Cleanup(Vec<Facts>);

pub fn run(f: &mut MFunction) {
    let facts = |index| {
        let alias = Reg::from_index(index);
        Facts { alias, uses: 0, loop_depth: 0, is_constant: false, used_later: false, from_phi: None, to_phi: None }
    };
    let mut cleanup = Cleanup((0..Reg::PHYSICAL_COUNT + f.virtual_count()).map(facts).collect());
    cleanup.propagate_copies(f);
    cleanup.sweep(f);
}

impl Cleanup {
    #[inline]
    fn of(&mut self, reg: Reg) -> &mut Facts {
        &mut self.0[reg.index()]
    }

    /// Counts a use, and gives the register that it should name.
    #[inline]
    fn read(&mut self, reg: Reg) -> Reg {
        let alias = self.of(reg).alias;
        self.of(alias).uses += 1;
        alias
    }

    /// The copies themselves stay, for the sweep to remove once they are unused.
    fn propagate_copies(&mut self, f: &mut MFunction) {
        for index in 0..f.layout.len() {
            let block = f.layout[index];
            let (mut insts, depth) = (std::mem::take(&mut f.blocks[block].insts), f.blocks[block].loop_depth);
            let covers = |from: Reg, to: Reg| from.is_virtual() && f.virtual_reg(from).bytes >= f.virtual_reg(to).bytes;
            for phi in &f.blocks[block].phis {
                (self.of(phi.result).loop_depth, self.of(phi.result).from_phi) = (depth, Some(phi.result));
                if let [(_, only)] = phi.inputs[..]
                    && covers(only, phi.result)
                {
                    self.of(phi.result).alias = self.of(only).alias;
                }
            }
            for inst in &mut insts {
                for operand in &mut inst.operands {
                    if operand.is_def() {
                        self.of(operand.reg()).loop_depth = depth;
                    } else {
                        operand.set_reg(self.read(operand.reg()));
                    }
                }
                let Some(first) = inst.operands.first().filter(|first| first.reg().is_virtual()) else { continue };
                if inst.opcode == Opcode::COPY && covers(inst.reg(1), first.reg()) {
                    self.of(first.reg()).alias = inst.reg(1);
                } else if first.role() == Role::TiedDef {
                    let other = if commutes(inst) { self.of(inst.reg(2)).from_phi } else { None };
                    self.of(first.reg()).from_phi = self.of(inst.reg(1)).from_phi.or(other);
                } else if inst.props.has_any(Props::REMATERIALIZABLE) {
                    self.of(first.reg()).is_constant = true;
                }
            }
            f.blocks[block].insts = insts;
        }
        for &block in &f.layout {
            for phi in &mut f.blocks[block].phis {
                for input in &mut phi.inputs {
                    input.1 = self.read(input.1);
                    self.of(input.1).to_phi = Some(phi.result);
                }
            }
        }
    }

    fn sweep(&mut self, f: &mut MFunction) {
        const MUST_STAY: Props = Props::TERMINATOR.and(Props::CALL).and(Props::STORES).and(Props::SIDE_EFFECTS);
        const DEAD: Opcode = Opcode(u16::MAX);
        for &block in f.layout.iter().rev() {
            let data = &mut f.blocks[block];
            let (mut flags_are_read, mut any_dead) = (false, false);
            for inst in data.insts.iter_mut().rev() {
                let is_needed = |reg: Reg| !reg.is_virtual() || self.0[reg.index()].uses != 0;
                let stays = inst.props.has_any(MUST_STAY)
                    || inst.operands.iter().any(|operand| operand.is_def() && is_needed(operand.reg()))
                    || (flags_are_read && inst.props.has_any(Props::WRITES_FLAGS))
                    // What has no result at all is there for a reason of the target's.
                    || !(inst.props.has_any(Props::WRITES_FLAGS) || inst.operands.iter().any(|operand| operand.is_def()));
                if !stays {
                    inst.operands
                        .iter()
                        .filter(|operand| !operand.is_def())
                        .for_each(|operand| self.of(operand.reg()).uses -= 1);
                    (inst.opcode, any_dead) = (DEAD, true);
                    continue;
                }
                flags_are_read = inst.props.has_any(Props::READS_FLAGS)
                    || (flags_are_read && !inst.props.has_any(Props::WRITES_FLAGS));
                if inst.operands.first().is_some_and(|first| first.role() == Role::TiedDef) {
                    self.choose_tied_operand(inst, data.loop_depth);
                }
                if !data.cold {
                    inst.operands.iter().for_each(|operand| self.of(operand.reg()).used_later = true);
                }
            }
            if any_dead {
                data.insts.retain(|inst| inst.opcode != DEAD);
            }
            if data.loop_depth > 0 && !data.cold {
                (0..data.insts.len()).rev().for_each(|index| _ = self.delay_step(&mut data.insts[index..]));
            }
            data.phis.retain(|phi| {
                let is_used = self.of(phi.result).uses != 0;
                if !is_used {
                    phi.inputs.iter().for_each(|input| self.of(input.1).uses -= 1);
                }
                is_used
            });
        }
    }

    /// Moves the first instruction past the last use of its operand, if its result is to take that one's register.
    fn delay_step(&self, insts: &mut [MInst]) -> Option<()> {
        const LOOKAHEAD: usize = 8;
        const FIXED: Props = Props::LOADS
            .and(Props::STORES)
            .and(Props::SIDE_EFFECTS)
            .and(Props::READS_FLAGS)
            .and(Props::TERMINATOR)
            .and(Props::CALL);
        let (step, later) = insts.split_first()?;
        let [result, source] = step.operands[..] else { return None };
        let replaces_source = result.role() == Role::TiedDef
            || (result.role() == Role::Def && self.0[result.reg().index()].to_phi.is_some());
        if !replaces_source
            || source.is_def()
            || !result.reg().is_virtual()
            || !source.reg().is_virtual()
            || step.props.has_any(FIXED)
            || step.clobbers != 0
        {
            return None;
        }
        let names = |inst: &MInst, reg: Reg| inst.operands.iter().any(|operand| operand.reg() == reg);
        let passable = later
            .iter()
            .take(LOOKAHEAD)
            .take_while(|inst| !names(inst, result.reg()) && !inst.props.has_any(Props::TERMINATOR.and(Props::CALL)));
        let passed = 1 + passable.enumerate().filter(|entry| names(entry.1, source.reg())).last()?.0;
        let reads_flags_next = |rest: &[MInst]| {
            let next = rest.iter().find(|inst| inst.props.has_any(Props::READS_FLAGS.and(Props::WRITES_FLAGS)));
            next.is_some_and(|inst| inst.props.has_any(Props::READS_FLAGS))
        };
        if !step.props.has_any(Props::WRITES_FLAGS) || !(reads_flags_next(later) || reads_flags_next(&later[passed..]))
        {
            insts[..=passed].rotate_left(1);
        }
        Some(())
    }

    fn choose_tied_operand(&mut self, inst: &mut MInst, depth: u16) {
        let goal = self.of(inst.reg(0)).to_phi;
        let score = |reg: Reg| {
            let facts = &self.0[reg.index()];
            let dies = !facts.used_later && facts.loop_depth >= depth && facts.to_phi.is_none();
            let continues = goal.is_some() && facts.from_phi == goal;
            4 * u32::from(dies) + 2 * u32::from(continues) + u32::from(facts.is_constant && !dies)
        };
        if commutes(inst) && score(inst.reg(2)) > score(inst.reg(1)) {
            inst.operands.swap(1, 2);
        }
        if inst.reg(1).is_virtual() && self.of(inst.reg(1)).uses == 1 {
            self.of(inst.reg(1)).to_phi = goal;
        }
    }
}

fn commutes(inst: &MInst) -> bool {
    let is_plain_use =
        |index: usize| inst.operands.get(index).is_some_and(|at| at.role() == Role::Use && at.reg().is_virtual());
    inst.props.has_any(Props::COMMUTES) && is_plain_use(1) && is_plain_use(2)
}

//! Allocates random functions for a small made-up target, and has the checker prove each result.

use super::{Allocator, Snapshot, allocate};
use crate::Machine;
use crate::mir::*;
use cranelift_entity::EntityRef;
use planish_ir::{Context, Error, GlobalId, Result};
use planish_object::code::FunctionCode;

const fn int(encoding: u8) -> Reg {
    Reg::physical(RegClass::Int, encoding)
}

const fn vector(encoding: u8) -> Reg {
    Reg::physical(RegClass::Vector, encoding)
}

const INTS: [Reg; 7] = [int(0), int(1), int(2), int(3), int(4), int(5), int(6)];
const VECTORS: [Reg; 5] = [vector(0), vector(1), vector(2), vector(3), vector(4)];
const OPERATION: Opcode = Opcode(Opcode::FIRST_TARGET);

struct Mock;

impl Machine for Mock {
    fn allocation_order(&self, class: RegClass) -> &[Reg] {
        [&INTS[..], &VECTORS, &[]][class as usize]
    }

    fn callee_saved(&self) -> RegSet {
        RegSet(RegSet::of(&INTS[4..]).0 | self.partly_saved().0.0)
    }

    fn partly_saved(&self) -> (RegSet, u8) {
        (RegSet::of(&VECTORS[4..]), 8)
    }

    fn clobber_set(&self, _: u8) -> RegSet {
        RegSet(RegSet::of(&INTS[..4]).0 | RegSet::of(&VECTORS[..4]).0)
    }

    fn fold_reload(&self, inst: &mut MInst, index: usize, slot: Slot, _: u8) -> bool {
        let folds = index == 2 && !inst.props.has_any(Props::CALL);
        if folds {
            inst.operands.remove(index);
            *inst = inst.clone().at_slot(slot);
        }
        folds
    }

    fn lower_frame(&mut self, _: &mut MFunction) -> Result<()> {
        Ok(())
    }

    fn encode(&mut self, _: &MFunction, _: &Context) -> Result<FunctionCode> {
        Err(Error::unsupported("encoding for the made-up target"))
    }

    fn mnemonic(&self, _: &MInst) -> String {
        "operation".into()
    }

    fn register_name(&self, reg: Reg) -> String {
        format!("r{}", reg.index())
    }
}

struct Generator {
    f: MFunction,
    seed: u64,
    /// The values that the current place may use.
    values: Vec<Reg>,
    insts: Vec<MInst>,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.seed >> 33) as usize % bound
    }

    fn class(&mut self) -> RegClass {
        [RegClass::Int, RegClass::Int, RegClass::Vector][self.below(3)]
    }

    fn fresh(&mut self, class: RegClass) -> Reg {
        let bytes = if class == RegClass::Int { 8 } else { 8 << self.below(3) };
        self.f.new_reg(class, bytes)
    }

    fn pick_from(&mut self, values: &[Reg], class: RegClass) -> Reg {
        let fitting: Vec<Reg> = values.iter().copied().filter(|&reg| self.f.virtual_reg(reg).class == class).collect();
        let reach = [2, 6, fitting.len()][self.below(3)].min(fitting.len());
        fitting[fitting.len() - 1 - self.below(reach)]
    }

    fn pick(&mut self, class: RegClass) -> Reg {
        self.pick_from(&self.values.clone(), class)
    }

    fn push(&mut self, props: Props, operands: &[(Reg, Role)]) -> &mut MInst {
        let operands: Vec<Operand> = operands.iter().map(|&(reg, role)| Operand::new(reg, role)).collect();
        self.insts.push(MInst::new(OPERATION, 8, props, &operands));
        self.insts.last_mut().expect("it was just pushed")
    }

    fn call(&mut self, props: Props) {
        let count = self.below(4);
        let mut operands = vec![(INTS[0], Role::Def)];
        for &target in &INTS[1..1 + count] {
            let value = self.pick(RegClass::Int);
            self.insts.push(MInst::copy(target, value, 8));
            operands.push((target, Role::Use));
        }
        if self.below(3) == 0 {
            operands.push((self.pick(RegClass::Int), Role::Use));
        }
        self.push(props.and(Props::CALL), &operands).clobbers = 1;
    }

    fn take_result(&mut self) {
        let result = self.fresh(RegClass::Int);
        self.insts.push(MInst::copy(result, INTS[0], 8));
        self.values.push(result);
    }

    fn instruction(&mut self) {
        let class = self.class();
        let (def, first, second) = (self.fresh(class), self.pick(class), self.pick(class));
        match self.below(12) {
            0 => self.push(Props::REMATERIALIZABLE, &[(def, Role::Def)]).immediate = def.index() as i64,
            1 => self.insts.push(MInst::copy(def, first, self.f.virtual_reg(def).bytes)),
            2 => _ = self.push(Props::NONE, &[(def, Role::EarlyDef), (first, Role::Use), (second, Role::Use)]),
            3 => {
                self.call(Props::NONE);
                return self.take_result();
            }
            4 if self.below(4) == 0 => self.push(Props::NONE, &[(def, Role::Def)]).opcode = Opcode::UNDEF,
            4 | 5 => {
                self.push(Props::STORES, &[(first, Role::Use), (second, Role::Use)]);
                return;
            }
            6 | 7 => _ = self.push(Props::NONE, &[(def, Role::Def), (first, Role::Use), (second, Role::Use)]),
            _ => _ = self.push(Props::COMMUTES, &[(def, Role::TiedDef), (first, Role::Use), (second, Role::Use)]),
        }
        self.values.push(def);
    }

    /// Each block has an earlier predecessor, and further edges go anywhere but to the entry.
    fn shape(&mut self, count: usize) {
        for index in 0..count {
            let frequency = [0.001, 0.5, 1.0, 30.0][self.below(4)];
            let block = self.f.new_block(frequency);
            self.f.layout.push(block);
            (self.f.blocks[block].cold, self.f.blocks[block].loop_depth) = (self.below(6) == 0, self.below(3) as u16);
            if index > 0 {
                let pred = MBlock::new(index - 1 - self.below(index.min(3)));
                self.f.add_edge(pred, block, 0.5);
            }
        }
        for _ in 0..self.below(count) {
            let (from, to) = (MBlock::new(self.below(count)), MBlock::new(1 + self.below(count - 1)));
            if !self.f.blocks[to].preds.contains(&from) {
                self.f.add_edge(from, to, 0.7);
            }
        }
    }

    fn immediate_dominator(&self, block: MBlock) -> Option<MBlock> {
        let dominates = |cut: &MBlock| {
            let (mut seen, mut pending) = (vec![*cut], vec![self.f.entry()]);
            while let Some(next) = pending.pop() {
                if !seen.contains(&next) {
                    seen.push(next);
                    pending.extend(self.f.blocks[next].succs.iter().map(|edge| edge.target));
                }
            }
            !seen.contains(&block)
        };
        (0..block.index()).rev().map(MBlock::new).find(dominates)
    }

    fn function(seed: u64) -> MFunction {
        let mut this = Self { f: MFunction::new(GlobalId::new(0)), seed, values: Vec::new(), insts: Vec::new() };
        let (count, length) = (1 + this.below(14), 1 + this.below(14));
        this.shape(count);
        let mut at_end: Vec<Vec<Reg>> = Vec::new();
        for block in (0..count).map(MBlock::new) {
            this.values = this.immediate_dominator(block).map_or(Vec::new(), |upper| at_end[upper.index()].clone());
            let (preds, succs) = (this.f.blocks[block].preds.clone(), this.f.blocks[block].succs.clone());
            for source in [INTS[1], VECTORS[0], INTS[0]].into_iter().filter(|_| preds.is_empty()) {
                let argument = this.fresh(source.physical_class());
                this.insts.push(MInst::copy(argument, source, this.f.virtual_reg(argument).bytes));
                this.values.push(argument);
            }
            for _ in 0..if preds.is_empty() { 0 } else { this.below(6) } {
                let class = this.class();
                let result = this.fresh(class);
                this.f.blocks[block].phis.push(Phi { result, inputs: Default::default() });
                this.values.push(result);
            }
            if matches!(preds[..], [pred] if this.f.blocks[pred].insts.last().is_some_and(|end| end.clobbers != 0)) {
                this.take_result();
            }
            (0..this.below(length)).for_each(|_| this.instruction());
            if succs.len() == 1 {
                this.insts.push(MInst::jump());
            } else if succs.iter().all(|edge| this.f.blocks[edge.target].preds.len() == 1) && this.below(2) == 0 {
                this.call(Props::TERMINATOR);
            } else {
                let condition = this.pick(RegClass::Int);
                this.push(Props::TERMINATOR, &[(condition, Role::Use)]);
            }
            this.f.blocks[block].insts = std::mem::take(&mut this.insts);
            at_end.push(this.values.clone());
        }
        for block in (0..count).map(MBlock::new) {
            for index in 0..this.f.blocks[block].phis.len() {
                let class = this.f.virtual_reg(this.f.blocks[block].phis[index].result).class;
                for pred in this.f.blocks[block].preds.clone() {
                    let input = this.pick_from(&at_end[pred.index()], class);
                    this.f.blocks[block].phis[index].inputs.push((pred, input));
                }
            }
        }
        this.f.returns_twice = this.below(8) == 0;
        this.f
    }
}

fn input(seed: u64) -> MFunction {
    let mut f = Generator::function(seed);
    if seed.is_multiple_of(2) {
        crate::cleanup::run(&mut f);
    }
    f
}

#[test]
fn random_functions_are_allocated_correctly() {
    for (seed, allocator) in (0..3000).flat_map(|seed| [(seed, Allocator::Greedy), (seed, Allocator::Fast)]) {
        let mut f = input(seed);
        let snapshot = Snapshot::new(&f, &Mock);
        let outcome = allocate(&mut f, &Mock, allocator).and_then(|()| snapshot.check(&f, &Mock));
        if let Err(error) = outcome {
            let cx = Context::new(Default::default());
            cx.declare_function("random", cx.function_type(planish_ir::Type::VOID, &[], false));
            let [before, after] = [&input(seed), &f].map(|f| crate::print::function(f, &Mock, &cx));
            panic!("seed {seed}, {allocator:?}: {error}\n{before}{after}");
        }
    }
}

#[test]
fn the_checker_notices_a_lost_store() {
    let (mut tried, mut noticed) = (0, 0);
    for seed in 0..200 {
        let mut f = Generator::function(seed);
        let snapshot = Snapshot::new(&f, &Mock);
        allocate(&mut f, &Mock, Allocator::Greedy).expect("the function fits the target");
        if f.blocks.values().flat_map(|data| &data.insts).any(|inst| inst.opcode == Opcode::RELOAD) {
            f.blocks.values_mut().for_each(|data| data.insts.retain(|inst| inst.opcode != Opcode::SPILL));
            tried += 1;
            noticed += usize::from(snapshot.check(&f, &Mock).is_err());
        }
    }
    // A reload may feed only a phi that nothing reads.
    assert!(tried > 100 && noticed * 10 > tried * 9, "{noticed} of {tried}");
}

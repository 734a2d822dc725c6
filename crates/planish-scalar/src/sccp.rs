//! `sccp`: finds the constants and dead edges that only show when both are assumed until disproved.

use planish_ir::{BinOp, Block, Context, EntityRef, Function, Op, Result, Value};
use planish_pass::Analyses;
use planish_rewrite::values::{fold_operands, fold_terminator, is_removable};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unseen,
    Constant(Value),
    Varies,
}

/// Which successors of a block may be taken.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exits {
    Unreached,
    None,
    One(Block),
    All,
}

struct Solver<'a> {
    f: &'a mut Function,
    cx: &'a Context,
    states: Vec<State>,
    exits: Vec<Exits>,
    blocks: Vec<Block>,
    changed: Vec<Value>,
    /// By value: whether it has been evaluated, so that a change of an operand must reach it.
    evaluated: Vec<bool>,
}

pub fn sccp(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let (states, exits) = (vec![State::Unseen; f.value_count()], vec![Exits::Unreached; f.block_count()]);
    let (entry, evaluated) = (f.entry(), vec![false; f.value_count()]);
    let mut solver = Solver { f, cx, states, exits, blocks: vec![entry], changed: Vec::new(), evaluated };
    solver.f.args().for_each(|arg| solver.states[arg.index()] = State::Varies);
    solver.exits[entry.index()] = Exits::None;
    solver.solve();
    let (Solver { states, exits, .. }, mut replaced, mut folded) = (solver, 0, false);
    for (index, state) in states.into_iter().enumerate() {
        if let State::Constant(constant) = state {
            f.replace_uses(Value::new(index), constant);
            if is_removable(f, cx, Value::new(index)) {
                f.erase(Value::new(index));
            }
            replaced += 1;
        }
    }
    for (index, exits) in exits.into_iter().enumerate() {
        if matches!(exits, Exits::One(_)) {
            folded |= fold_terminator(f, cx, Block::new(index));
        }
    }
    if folded {
        f.remove_unreachable_blocks();
    }
    analyses.env.count("sccp", "values found constant", replaced);
    Ok(())
}

impl Solver<'_> {
    fn solve(&mut self) {
        let mut uses = Vec::new();
        loop {
            if let Some(value) = self.changed.pop() {
                uses.clear();
                uses.extend(self.f.uses(value).filter(|at| self.evaluated[at.user.index()] || self.f.is_phi(at.user)));
                for &at in &uses {
                    if !self.f.is_phi(at.user) {
                        self.evaluate(at.user);
                    } else if self.may_take(self.f.incoming_block(at.user, at.index), self.f.block(at.user)) {
                        self.meet(at.user, self.state(value));
                    }
                }
            } else if let Some(block) = self.blocks.pop() {
                let mut insts = self.f.walk(block);
                while let Some(inst) = insts.next(self.f) {
                    self.evaluate(inst);
                }
            } else {
                return;
            }
        }
    }

    #[inline]
    fn state(&self, value: Value) -> State {
        if self.f.is_constant(value) { State::Constant(value) } else { self.states[value.index()] }
    }

    fn may_take(&self, from: Block, to: Block) -> bool {
        self.exits[from.index()] == Exits::All || self.exits[from.index()] == Exits::One(to)
    }

    #[inline]
    fn meet(&mut self, value: Value, new: State) {
        let old = self.states[value.index()];
        let met = match (old, new) {
            (_, State::Unseen) => old,
            (State::Unseen, _) => new,
            (State::Constant(_), State::Constant(other)) if self.f.is_undef_or_poison(other) && old != new => {
                // `undef` may stand for poison, but not the other way round.
                if matches!(old, State::Constant(own) if matches!(self.f.op(own), Op::Poison)) { new } else { old }
            }
            (State::Constant(own), State::Constant(_)) if self.f.is_undef_or_poison(own) => new,
            _ if old == new => old,
            _ => State::Varies,
        };
        if met != old {
            self.states[value.index()] = met;
            if self.evaluated[value.index()] {
                self.changed.push(value);
            }
        }
    }

    #[inline]
    fn evaluate(&mut self, inst: Value) {
        let op = self.f.op(inst);
        if self.states[inst.index()] != State::Varies && !matches!(op, Op::Phi) {
            let state = self.result_of(inst, op);
            self.meet(inst, state);
        }
        self.evaluated[inst.index()] = true;
        if op.is_terminator() {
            self.branch(inst, op);
        }
    }

    #[inline]
    fn result_of(&mut self, inst: Value, op: Op) -> State {
        let operands = self.f.operands(inst);
        let state = |index: usize| self.state(operands[index]);
        let number = |index: usize| {
            if let State::Constant(value) = state(index) { self.f.as_unsigned(value).map(|n| (value, n)) } else { None }
        };
        match op {
            Op::Select if let Some((_, truth)) = number(0) => return state(if truth != 0 { 1 } else { 2 }),
            Op::Select if state(1) == state(2) => return state(1),
            Op::Binary(op @ (BinOp::And | BinOp::Mul | BinOp::Or)) => {
                let absorbs = |&(value, _): &(Value, u64)| {
                    if op == BinOp::Or { self.f.is_all_ones(value) } else { self.f.is_zero(value) }
                };
                if let Some((value, _)) = number(0).filter(absorbs).or(number(1).filter(absorbs)) {
                    return State::Constant(value);
                }
            }
            _ => {}
        }
        let mut constants = SmallVec::<[Value; 4]>::new();
        for &operand in operands {
            let State::Constant(constant) = self.state(operand) else { return State::Varies };
            constants.push(constant);
        }
        let (ty, flags) = (self.f.ty(inst), self.f.flags(inst));
        fold_operands(self.f, self.cx, op, ty, flags, &constants).map_or(State::Varies, State::Constant)
    }

    fn branch(&mut self, end: Value, op: Op) {
        let block = self.f.block(end);
        let (old, succs) = (self.exits[block.index()], self.f.succs(block));
        let new = match (op, self.f.operands(end).first().map(|&tested| self.state(tested))) {
            _ if old == Exits::All => return,
            (Op::CondBr | Op::Switch, Some(State::Constant(tested))) if self.f.as_unsigned(tested).is_some() => {
                let cases = &self.f.operands(end)[1..];
                let case = cases.iter().position(|&case| case == tested).map_or(0, |index| index + 1);
                Exits::One(succs[if op == Op::CondBr { usize::from(self.f.is_zero(tested)) } else { case }])
            }
            _ => Exits::All,
        };
        if new == old {
            return;
        }
        self.exits[block.index()] = if old == Exits::None { new } else { Exits::All };
        for index in 0..succs.len() {
            let succ = self.f.succs(block)[index];
            if !self.may_take(block, succ) {
                continue;
            }
            if self.exits[succ.index()] == Exits::Unreached {
                self.exits[succ.index()] = Exits::None;
                self.blocks.push(succ);
            }
            const MAX_INPUTS: usize = 64;
            let mut phis = self.f.walk(succ);
            while let Some(phi) = phis.next(self.f).filter(|&phi| self.f.is_phi(phi)) {
                if self.states[phi.index()] != State::Varies {
                    let input =
                        (self.f.operands(phi).len() <= MAX_INPUTS).then(|| self.f.incoming_from(phi, block)).flatten();
                    self.meet(phi, input.map_or(State::Varies, |input| self.state(input)));
                }
            }
        }
    }
}

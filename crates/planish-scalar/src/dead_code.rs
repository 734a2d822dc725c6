//! `dce`, `adce` and `instsimplify`: the passes that only take things away.

use planish_analysis::control::PostDominators;
use planish_ir::{Block, Context, DomTree, EntityRef, Function, Op, Result, Value};
use planish_pass::Analyses;
use planish_rewrite::values::{Effort, Simplifier, erase_if_dead, is_removable, replace_and_erase};

pub fn dce(f: &mut Function, cx: &Context, _: &mut Analyses) -> Result<()> {
    for index in (0..f.value_count()).rev() {
        erase_if_dead(f, cx, Value::new(index));
    }
    Ok(())
}

pub fn instsimplify(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let (tree, mut pending) = (analyses.get::<DomTree>(f, cx), Vec::new());
    for &block in tree.rpo() {
        let mut insts = f.walk(block);
        while let Some(inst) = pending.pop().or_else(|| insts.next(f)) {
            if f.is_erased(inst) || erase_if_dead(f, cx, inst) {
                continue;
            }
            let mut simplifier = Simplifier::new(f, cx, Effort::Thorough);
            if let Some(value) = simplifier.inst(inst) {
                analyses.env.count("instsimplify", simplifier.rule, 1);
                let is_behind =
                    |user: &Value| tree.rpo_index(f.block(*user)) < tree.rpo_index(block) || f.is_phi(*user);
                pending.extend(f.users(inst).filter(is_behind).filter(|&user| tree.is_reachable(f.block(user))));
                replace_and_erase(f, cx, inst, value);
            }
        }
    }
    Ok(())
}

/// Assumes everything dead until an effect needs it, which also finds dead cycles, and branches that decide nothing.
pub fn adce(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let tree = analyses.get::<DomTree>(f, cx);
    let mut liveness = Liveness { live: vec![false; f.value_count()], pending: Vec::new() };
    let mut branches = Vec::new();
    for block in f.blocks() {
        for inst in f.insts(block).filter(|&inst| !is_removable(f, cx, inst)) {
            let goes_forward = || f.succs(block).iter().all(|&succ| tree.rpo_index(succ) > tree.rpo_index(block));
            match f.op(inst) {
                Op::CondBr | Op::Switch if goes_forward() => branches.push(block),
                _ => liveness.mark(inst),
            }
        }
    }
    liveness.spread(f);
    branches.retain(|&block| {
        let may_be_join = |succ: Block| f.preds(succ).len() > 1 && !f.phis(succ).any(|phi| liveness.live[phi.index()]);
        let may_be_idle = f.succs(block).iter().all(|&succ| may_be_join(succ) || liveness.is_idle(f, &tree, succ));
        if !may_be_idle {
            liveness.mark(f.terminator(block));
        }
        may_be_idle
    });
    liveness.spread(f);
    let exits = (!branches.is_empty()).then(|| analyses.get::<PostDominators>(f, cx));
    let join = |block: Block| exits.as_ref()?.immediate(block);
    // A branch that turns out to matter may make others matter, so ask until none does.
    const MAX_ROUNDS: usize = 4;
    for round in 1.. {
        let count = branches.len();
        branches.retain(|&block| {
            let is_idle =
                round < MAX_ROUNDS && join(block).is_some_and(|join| liveness.decides_nothing(f, &tree, block, join));
            if !is_idle {
                liveness.mark(f.terminator(block));
                liveness.spread(f);
            }
            is_idle
        });
        if branches.len() == count {
            break;
        }
    }
    for index in (0..liveness.live.len()).rev().filter(|&index| !liveness.live[index]) {
        let value = Value::new(index);
        if f.is_inst(value) && !f.op(value).is_terminator() {
            f.erase(value);
        }
    }
    for &block in &branches {
        f.set_jump(block, join(block).expect("an idle branch has a join"));
    }
    if !branches.is_empty() {
        f.remove_unreachable_blocks();
    }
    Ok(())
}

struct Liveness {
    live: Vec<bool>,
    pending: Vec<Value>,
}

impl Liveness {
    fn mark(&mut self, value: Value) {
        if !std::mem::replace(&mut self.live[value.index()], true) {
            self.pending.push(value);
        }
    }

    fn spread(&mut self, f: &Function) {
        while let Some(value) = self.pending.pop() {
            f.operands(value).iter().for_each(|&operand| self.mark(operand));
        }
    }

    /// Whether the block does nothing that is known to matter, and then goes forward.
    fn is_idle(&self, f: &Function, tree: &DomTree, block: Block) -> bool {
        f.insts(block).all(|inst| !self.live[inst.index()] || matches!(f.op(inst), Op::Br))
            && f.succs(block).iter().all(|&succ| tree.rpo_index(succ) > tree.rpo_index(block))
    }

    /// Whether all ways from `block` to `join` are idle, and it does not matter which one arrives.
    fn decides_nothing(&self, f: &Function, tree: &DomTree, block: Block, join: Block) -> bool {
        const MAX_REGION: usize = 16;
        let (mut region, mut next) = (vec![block], 0);
        while let Some(&from) = region.get(next) {
            next += 1;
            for &succ in f.succs(from).iter().filter(|&&succ| succ != join) {
                if region.len() > MAX_REGION || !self.is_idle(f, tree, succ) {
                    return false;
                }
                region.extend((!region.contains(&succ)).then_some(succ));
            }
        }
        !f.phis(join).any(|phi| self.live[phi.index()])
    }
}

//! Loop-invariant code motion: hoists to the preheader, sinks to the exits, and promotes memory to registers.

mod available;
mod memory;
mod promote;

use memory::LoopMemory;
use planish_analysis::control::{SimpleLoop, branch_weights};
use planish_analysis::facts::is_safe_to_speculate;
use planish_ir::{Attr, AttrSlot, Block, Context, Function, Op, Place, Result, Type, Value};
use planish_pass::Environment;
use planish_rewrite::loops::{LoopContext, LoopPass, fold_trivial_phis};
use planish_rewrite::values::{Effort, drop_position_facts, merge_into, simplify};

/// What fewer of the iterations reach is not worth a register for the whole loop.
const MIN_SHARE: f32 = 1.0 / 20.0;

pub struct Licm {
    /// Whether code may be hoisted at the price of what its metadata says.
    pub speculates: bool,
}

impl LoopPass for Licm {
    fn run(&self, f: &mut Function, cx: &Context, at: &mut LoopContext) -> Result<()> {
        let (current, env) = (at.current, at.analyses.env);
        let shares = shares(f, cx, current);
        let is_frequent = |block: Block| {
            current
                .loops
                .index_in(current.id, block)
                .and_then(|index| shares.get(index))
                .is_none_or(|&share| share >= MIN_SHARE)
        };
        let mut memory = LoopMemory::new(env, current);
        let mut hoisted = self.hoist(f, cx, current, &mut memory, &is_frequent);
        let promoted = if self.speculates { promote::run(f, cx, current, &mut memory, &is_frequent) } else { 0 };
        // A phi of two loads that turned out to be one is invariant too.
        let version = f.version();
        fold_trivial_phis(f, current.header);
        if promoted != 0 || f.version() != version {
            hoisted += self.hoist(f, cx, current, &mut LoopMemory::new(env, current), &is_frequent);
        }
        env.count("licm", "instructions hoisted", hoisted);
        env.count("licm", "locations promoted", promoted);
        env.count("licm", "instructions sunk", sink(f, cx, current));
        Ok(())
    }
}

/// Hoists from a loop that has just lost exits.
pub fn hoist_again(f: &mut Function, cx: &Context, env: &Environment, current: SimpleLoop) -> usize {
    Licm { speculates: true }
        .hoist(f, cx, current, &mut LoopMemory::new(env, current), &|block| current.runs_each_iteration(block))
}

/// Promotes memory in a loop that has just lost all its exits but the latch's, which it may share with a copy.
pub fn promote_again(f: &mut Function, cx: &Context, env: &Environment, current: SimpleLoop) {
    let stays_put = |inst: Value| matches!(f.op(inst), Op::Store(_)) && current.is_invariant(f, f.operand(inst, 1));
    if let Some(exit) = current
        .only_exit(f)
        .filter(|_| f.op(f.terminator(current.latch)) == Op::CondBr && current.insts(f).any(stays_put))
    {
        f.split_preds(exit, &[current.latch]);
        promote::run(f, cx, current, &mut LoopMemory::new(env, current), &|block| current.runs_each_iteration(block));
    }
}

/// For each block of the loop, about what share of the iterations reach it. Empty if that is most for all of them.
fn shares(f: &Function, cx: &Context, current: SimpleLoop) -> Vec<f32> {
    if current.blocks().len() <= 2 {
        return Vec::new();
    }
    let mut shares = vec![0.0; current.blocks().len()];
    shares[0] = 1.0;
    for (index, &block) in current.blocks().iter().enumerate() {
        let succs = f.succs(block);
        let weights = if succs.len() == 2 { branch_weights(f, cx, f.terminator(block), 2) } else { None };
        let onward = succs.iter().enumerate().filter_map(|(edge, &succ)| {
            let target = current.loops.index_in(current.id, succ).filter(|&target| target > index)?;
            Some((target, weights.as_ref().map_or(1.0, |weights| weights[edge].max(1) as f32)))
        });
        let total: f32 = onward.clone().map(|edge| edge.1).sum();
        onward.for_each(|(target, weight)| shares[target] += shares[index] * weight / total);
    }
    // An inner loop repeats what it holds.
    for (share, &block) in shares.iter_mut().zip(current.blocks()) {
        *share *= if current.owns(block) { 1.0 } else { 8.0 };
    }
    shares
}

/// Follows the loop's blocks in order, and tells whether the place reached runs whenever the loop is entered.
struct Certainty {
    /// Nothing so far can leave the loop, or fail to go on.
    unbroken: bool,
}

impl Certainty {
    fn enter(&mut self, current: SimpleLoop, block: Block) -> bool {
        self.unbroken &= current.owns(block);
        self.unbroken && current.runs_each_iteration(block)
    }

    /// Gives whether what follows the instruction is still certain.
    #[inline]
    fn pass(&mut self, f: &Function, cx: &Context, current: SimpleLoop, inst: Value) -> bool {
        self.unbroken = self.unbroken
            && f.always_continues(cx, inst)
            && !(f.op(inst).is_terminator() && current.is_exiting(f, f.block(inst)));
        self.unbroken
    }
}

impl Licm {
    fn hoist(
        &self,
        f: &mut Function,
        cx: &Context,
        current: SimpleLoop,
        memory: &mut LoopMemory,
        is_frequent: &dyn Fn(Block) -> bool,
    ) -> usize {
        let (place, mut certainty, mut count) =
            (Place::Before(f.terminator(current.preheader)), Certainty { unbroken: true }, 0);
        for &block in current.blocks() {
            let (mut is_certain, mut insts) = (certainty.enter(current, block), f.walk(block));
            if !current.owns(block) || !(is_certain || is_frequent(block)) {
                certainty.unbroken = false;
                continue;
            }
            while let Some(inst) = insts.next(f) {
                if !is_movable(f, cx, inst) || !f.operands(inst).iter().all(|&operand| current.is_invariant(f, operand))
                {
                    is_certain &= certainty.pass(f, cx, current, inst);
                    continue;
                }
                if let Some(simpler) = simplify(f, cx, inst, Effort::Quick) {
                    f.replace_uses(inst, simpler);
                    // `memory` may hold locations that name a pointer, so those are left for a later pass to erase.
                    if !f.ty(inst).has_ptrs() {
                        f.erase(inst);
                    }
                    continue;
                }
                let loses_facts = || f.op(inst).access().is_some() || f.op(inst).call_info().is_some();
                let may_run = is_certain || ((self.speculates || !loses_facts()) && is_safe_to_speculate(f, cx, inst));
                if may_run && (!f.may_read(cx, inst) || memory.is_unchanged_for(f, cx, inst)) {
                    count += 1;
                    if let Some(earlier) = available::before_loop(f, cx, current, &mut memory.aliases, inst) {
                        merge_into(f, cx, earlier, inst, false);
                        f.replace(inst, earlier);
                        continue;
                    }
                    if !is_certain {
                        drop_position_facts(f, cx, inst);
                    }
                    f.place(inst, place);
                }
            }
        }
        count
    }
}

/// Whether the instruction at most reads memory, and always goes on.
#[inline]
fn is_movable(f: &Function, cx: &Context, inst: Value) -> bool {
    match f.op(inst) {
        Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Freeze | Op::Gep(_) => {
            true
        }
        Op::ExtractValue(_) | Op::InsertValue(_) | Op::ExtractElement | Op::InsertElement | Op::Shuffle(_) => true,
        Op::Load(access) => access.is_unordered(),
        Op::Call(_) => {
            !matches!(f.ty(inst), Type::TOKEN | Type::VOID)
                && !f.has_side_effects(cx, inst)
                && !f.call_has(cx, inst, AttrSlot::Function, Attr::Convergent)
        }
        _ => false,
    }
}

/// Moves what only one exit's code uses to that exit.
fn sink(f: &mut Function, cx: &Context, current: SimpleLoop) -> usize {
    const MAX_EXITS: usize = 32;
    let (mut exits, mut count) = (None, 0);
    for &block in current.blocks().iter().rev().filter(|&&block| current.owns(block)) {
        let mut next = f.prev(f.terminator(block));
        while let Some(inst) = next.filter(|&inst| !f.is_phi(inst)) {
            next = f.prev(inst);
            let Some(first) = f.uses(inst).next().map(|at| f.use_block(at)) else { continue };
            if current.contains(first) || !is_movable(f, cx, inst) || f.may_read(cx, inst) {
                continue;
            }
            let mut exits = exits.get_or_insert_with(|| current.exit_blocks(f)).iter().take(MAX_EXITS);
            let Some(&exit) = exits.find(|&&exit| current.tree.dominates(exit, first)) else { continue };
            if current.tree.dominates(block, exit)
                && f.preds(exit).iter().all(|&pred| current.contains(pred))
                && f.uses(inst).all(|at| current.tree.dominates(exit, f.use_block(at)))
            {
                f.place(inst, Place::Before(f.insertion_point(exit)));
                count += 1;
            }
        }
    }
    count
}

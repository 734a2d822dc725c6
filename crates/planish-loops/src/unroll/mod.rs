//! Unrolling: wholly, for a first iteration that is special, or by a factor.

mod by_factor;
mod peel;
mod simulate;

use crate::likelihood::is_for_size;
use planish_analysis::control::{Evolution, SimpleLoop};
use planish_analysis::facts::{Patterns, underlying_object};
use planish_ir::{Context, Function, GlobalKind, IntPred, Op, Result, Value};
use planish_pass::{Analyses, Environment, FunctionPass, Remark};
use planish_rewrite::loops::{Hints, LoopContext, copyable_size, fold_blocks, for_each_innermost_loop, inst_size};
use rustc_hash::FxHashSet;

/// The size that a wholly unrolled loop may have, once its counters are folded.
const MAX_UNROLLED: usize = 200;
/// The same where the counters index stack slots, which can then become registers.
const MAX_UNROLLED_OVER_SLOTS: usize = 600;
const MAX_UNROLLED_ON_REQUEST: usize = 16384;
const MAX_PEELED: usize = 60;
const PEELED: &str = "llvm.loop.peeled.count";

fn is_allowed(hints: Hints) -> bool {
    !hints.is_set(Hints::NO_UNROLL)
        && hints.value("llvm.loop.unroll.count") != Some(1)
        && (is_requested(hints) || !hints.is_set(Hints::ONLY_FORCED))
}

fn is_requested(hints: Hints) -> bool {
    ["llvm.loop.unroll.full", "llvm.loop.unroll.enable", "llvm.loop.unroll.count"].iter().any(|name| hints.is_set(name))
}

/// `loop-unroll-full`
pub fn fully(f: &mut Function, cx: &Context, at: &mut LoopContext) -> Result<()> {
    let (current, env) = (at.current, at.analyses.env);
    let (hints, mut evolution) = (Hints::of(f, cx, current.latch), Evolution::new(cx, current));
    if is_allowed(hints)
        && !unroll_wholly(f, cx, env, &mut evolution, hints)
        && peel_if_special(f, cx, &mut evolution, hints)
    {
        env.count("loop-unroll", "loops peeled", 1);
    }
    Ok(())
}

/// `loop-unroll`
pub struct Unroll {
    pub partial: bool,
    pub runtime: bool,
}

impl FunctionPass for Unroll {
    fn run(&self, f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
        for_each_innermost_loop(f, cx, analyses, |f, current, analyses| {
            let (hints, mut evolution) = (Hints::of(f, cx, current.latch), Evolution::new(cx, current));
            if is_allowed(hints)
                && !unroll_wholly(f, cx, analyses.env, &mut evolution, hints)
                && let Some(factor) = by_factor::unroll(f, cx, self, &mut evolution, hints)
            {
                analyses.env.remark(Remark::Applied, "loop-unroll", f, cx, || format!("unrolled a loop by {factor}"));
                analyses.env.count("loop-unroll", "loops unrolled by a factor", 1);
            }
        });
        Ok(())
    }
}

fn unroll_wholly(f: &mut Function, cx: &Context, env: &Environment, evolution: &mut Evolution, hints: Hints) -> bool {
    /// A loop that may end sooner than its bound gains less.
    const MAX_BOUNDED_TRIPS: u64 = 8;
    let current = evolution.current;
    let Some(size) = copyable_size(
        f,
        cx,
        current,
        if is_requested(hints) { MAX_UNROLLED_ON_REQUEST } else { MAX_UNROLLED_OVER_SLOTS },
    ) else {
        return false;
    };
    let simulated = simulate::trips(f, cx, current);
    let bound = || Some(evolution.max_back_edges(f).filter(|&count| count < 4096)? + 1);
    let Some(trips) = simulated.or_else(bound) else { return false };
    let asked = hints.value("llvm.loop.unroll.count").map_or(is_requested(hints), |count| count >= trips);
    let is_constant = |block| {
        evolution.exit_count(f, block).is_some_and(|count| count.exact && count.passes.as_unsigned() == Some(trips - 1))
    };
    let is_exact = simulated.is_some() || current.blocks().iter().copied().any(is_constant);
    let (folded, indexes_slots) = foldable_size(f, cx, current);
    let limit = match () {
        _ if asked => MAX_UNROLLED_ON_REQUEST,
        _ if trips == 1 => usize::MAX,
        _ if is_for_size(f, cx) || hints.is_set("llvm.loop.unroll.count") => size,
        _ if !is_exact && (trips > MAX_BOUNDED_TRIPS || hints.is_set(Hints::VECTORIZED)) => 0,
        _ if !is_exact => MAX_UNROLLED / 4,
        _ if indexes_slots => MAX_UNROLLED_OVER_SLOTS,
        _ => MAX_UNROLLED,
    };
    if (size.saturating_sub(folded)).max(1) * trips as usize > limit {
        return false;
    }
    peel::all_iterations(f, cx, current, trips);
    env.remark(Remark::Applied, "loop-unroll", f, cx, || format!("wholly unrolled a loop of {trips} iterations"));
    env.count("loop-unroll", "loops wholly unrolled", 1);
    true
}

/// The size of what becomes constant in each copy of the loop, and whether that includes places in stack slots.
fn foldable_size(f: &Function, cx: &Context, current: SimpleLoop) -> (usize, bool) {
    let (mut known, mut size, mut indexes_slots) = (FxHashSet::<Value>::default(), 0, false);
    for inst in current.insts(f) {
        let is_known = |operand: &Value| f.is_constant(*operand) || known.contains(operand);
        let folds = match f.op(inst) {
            Op::Phi => f.block(inst) == current.header && simulate::is_counter(f, current, inst),
            Op::Gep(_) => {
                let is_placed = f.operands(inst)[1..].iter().all(is_known)
                    && f.operands(inst).iter().any(|operand| known.contains(operand));
                indexes_slots |= is_placed && matches!(f.op(underlying_object(f, inst)), Op::Alloca(..));
                is_placed && (is_known(&f.operand(inst, 0)) || current.is_invariant(f, f.operand(inst, 0)))
            }
            Op::Load(_) => {
                let is_table = |id| matches!(cx.global(id).kind, GlobalKind::Variable { constant: true, .. });
                is_known(&f.operand(inst, 0))
                    && matches!(f.op(underlying_object(f, f.operand(inst, 0))), Op::Global(id, _) if is_table(id))
            }
            op => (op == Op::CondBr || f.is_speculatable(cx, inst)) && f.operands(inst).iter().all(is_known),
        };
        if folds {
            known.insert(inst);
            size += inst_size(f, inst);
        }
    }
    (size, indexes_slots)
}

/// Peels the first iteration if a phi or a comparison is one thing in it and another in all the rest.
fn peel_if_special(f: &mut Function, cx: &Context, evolution: &mut Evolution, hints: Hints) -> bool {
    let current = evolution.current;
    if !current.is_innermost() || hints.is_set(PEELED) || is_for_size(f, cx) || !current.is_exiting(f, current.latch) {
        return false;
    }
    let later_outcome = |inst: Value| {
        let (pred, left, right) =
            f.as_icmp(inst).filter(|test| test.0.is_equality() && current.is_invariant(f, test.2))?;
        let (moving, limit) = (evolution.varying(f, left)?, evolution.of(f, right)?);
        let never_returns = moving.step.as_constant().is_some()
            && [true, false].iter().any(|&signed| evolution.never_wraps(f, left, signed));
        (moving.first() == limit.first() && never_returns).then_some((inst, pred == IntPred::Ne))
    };
    if copyable_size(f, cx, current, MAX_PEELED).is_none() {
        return false;
    }
    let decided: Vec<(Value, bool)> = current.insts(f).filter_map(later_outcome).collect();
    if decided.is_empty()
        && !f.phis(current.header).any(|phi| current.is_invariant(f, current.start_and_next(f, phi).1))
    {
        return false;
    }
    peel::first_iteration(f, cx, current);
    hints.apply(f, current.latch, &[], &[(PEELED, Some(1))]);
    for (comparison, outcome) in decided {
        let outcome = f.bool(cx, outcome);
        f.replace(comparison, outcome);
    }
    fold_blocks(f, cx, current.blocks().iter().copied());
    true
}

//! Inductive range check elimination: where no check can fail before the loop ends, a copy without them runs.

use crate::licm::hoist_again;
use crate::likelihood::{CHECKS_PASS, is_for_size};
use planish_analysis::control::{Evolution, Linear, SimpleLoop};
use planish_ir::{Block, Context, Function, IntPred, Op, Result};
use planish_pass::{Analyses, Environment};
use planish_rewrite::loops::{
    Expander, Hints, copyable_size, for_each_innermost_loop, is_failure, set_odds, version_loop,
};
use planish_rewrite::values::erase_if_dead;
use smallvec::SmallVec;

const MAX_SIZE: usize = 120;
/// The checks, of two instructions or more each, must be at least this part of the loop.
const SIZE_PER_CHECK: usize = 16;

pub fn run(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    if !is_for_size(f, cx) {
        for_each_innermost_loop(f, cx, analyses, |f, current, analyses| {
            analyses.env.count("irce", "checks removed", remove_checks(f, cx, analyses.env, current).unwrap_or(0));
        });
    }
    Ok(())
}

fn remove_checks(f: &mut Function, cx: &Context, env: &Environment, current: SimpleLoop) -> Option<usize> {
    let hints = Hints::of(f, cx, current.latch);
    let calls = |inst| matches!(f.op(inst), Op::Call(_) | Op::Invoke(_)) && f.intrinsic(inst).is_none();
    if current.blocks().len() == 1 || hints.is_set(Hints::ONLY_FORCED) || current.insts(f).any(calls) {
        return None;
    }
    let mut evolution = Evolution::new(cx, current);
    let (mut checks, mut limit) = (SmallVec::<[(Block, bool); 8]>::new(), None::<Linear>);
    let size = copyable_size(f, cx, current, MAX_SIZE)?;
    let back_edges = evolution.exit_count(f, current.latch)?;
    // A loop whose count is only a lower bound could run past what the checks were tested for.
    let back_edges = back_edges.exact.then_some(back_edges.passes)?;
    // Short loops are unrolled instead, and their checks folded.
    if evolution.range(f, &back_edges).umax < 8 {
        return None;
    }
    for &block in current.blocks().iter().filter(|&&block| block != current.latch && current.runs_each_iteration(block))
    {
        let Some((condition, stays)) = current.exit_test(f, block) else { continue };
        if is_failure(f, f.succs(block)[usize::from(stays)])
            && let Some(count) = evolution.holds_for(f, condition, stays)
        {
            checks.push((block, stays));
            limit = Some(match limit {
                Some(limit) => evolution.minimum(f, limit, count.passes),
                None => count.passes,
            });
        }
    }
    let limit = limit?;
    let always_pass = evolution.proves(f, IntPred::Ult, &back_edges, &limit);
    if !always_pass && checks.len() * SIZE_PER_CHECK < size {
        return None;
    }
    let mut preheader = current.preheader;
    if !always_pass {
        let mut expander = Expander::before(cx, f.terminator(current.preheader));
        let [last, limit] = [&back_edges, &limit].map(|sum| expander.defined(f, &evolution, sum));
        let all_pass = expander.builder(f).icmp(IntPred::Ult, last, limit);
        let map = version_loop(f, cx, current, all_pass);
        hints.apply(f, map.block(current.latch), &[], &[(Hints::ONLY_FORCED, None)]);
        set_odds(f, cx, current.preheader, CHECKS_PASS);
        preheader = f.succs(preheader)[0];
    }
    for &(block, stays) in &checks {
        let condition = f.operand(f.terminator(block), 0);
        f.set_jump(block, f.succs(block)[usize::from(!stays)]);
        erase_if_dead(f, cx, condition);
    }
    hoist_again(f, cx, env, SimpleLoop { preheader, ..current });
    Some(checks.len())
}

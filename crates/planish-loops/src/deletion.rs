//! Removes loops that end and leave no trace, and back edges that are never taken.

use planish_analysis::control::{Evolution, SimpleLoop};
use planish_ir::{Attr, Context, Function, Op, Result, Value};
use planish_rewrite::loops::{Hints, LoopContext, fold_trivial_phis};
use smallvec::SmallVec;

pub fn run(f: &mut Function, cx: &Context, at: &mut LoopContext) -> Result<()> {
    let (current, env) = (at.current, at.analyses.env);
    if delete(f, cx, current).is_some() {
        env.count("loop-deletion", "loops deleted", 1);
    } else if let Some((_, stays)) = current.exit_test(f, current.latch)
        && Evolution::new(cx, current)
            .exit_count(f, current.latch)
            .is_some_and(|count| count.exact && count.passes.is_zero())
    {
        f.set_jump(current.latch, f.succs(current.latch)[usize::from(stays)]);
        fold_trivial_phis(f, current.header);
        env.count("loop-deletion", "back edges removed", 1);
    }
    Ok(())
}

fn delete(f: &mut Function, cx: &Context, current: SimpleLoop) -> Option<()> {
    let is_silent = |inst: Value| match f.op(inst) {
        Op::Br | Op::CondBr | Op::Switch => true,
        _ => !f.has_side_effects(cx, inst) && f.users(inst).all(|user| current.contains(f.block(user))),
    };
    if !current.insts(f).all(is_silent) {
        return None;
    }
    let [exit] = current.exit_blocks(f)[..] else { return None };
    let result = |phi: Value| {
        let mut inputs = f.incoming(phi).filter(|entry| current.contains(entry.0)).map(|entry| entry.1);
        inputs.next().filter(|&first| inputs.all(|other| other == first)).map(|first| (phi, first))
    };
    let results: SmallVec<[(Value, Value); 4]> = f.phis(exit).map(result).collect::<Option<_>>()?;
    // Every edge but the back edge goes forward, unless the loop holds another cycle.
    let goes_forward = |block| {
        f.succs(block).iter().all(|&succ| {
            succ == current.header
                || current.tree.rpo_index(succ) > current.tree.rpo_index(block)
                || !current.contains(succ)
        })
    };
    let is_one_cycle = current.blocks().iter().all(|&block| goes_forward(block));
    let ends = || {
        Hints::of(f, cx, current.latch).is_set("llvm.loop.mustprogress")
            || Evolution::new(cx, current).max_back_edges(f).is_some()
    };
    if !(f.has_attr(cx, Attr::MustProgress) || (is_one_cycle && ends())) {
        return None;
    }
    f.set_jump(current.preheader, exit);
    results.into_iter().for_each(|(phi, value)| f.add_incoming(phi, current.preheader, value));
    Some(())
}

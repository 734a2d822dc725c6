//! The passes that only bring loops into a form, or tidy them.

use planish_analysis::control::SimpleLoop;
use planish_analysis::facts::{Patterns, implies, poison_implies};
use planish_ir::{BinOp, Block, Builder, Context, Function, Op, Result, Type, Value};
use planish_pass::Analyses;
use planish_rewrite::loops::{LoopContext, close_loop, fold_trivial_phis, simplify_loops};
use planish_rewrite::values::{Effort, erase_if_dead, fold_terminator, simplify};
use smallvec::SmallVec;

pub fn loop_simplify(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    simplify_loops(f, cx, analyses);
    Ok(())
}

pub fn lcssa(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let (loops, tree) = simplify_loops(f, cx, analyses);
    for id in loops.iter().rev() {
        if let Some(current) = SimpleLoop::new(f, &loops, &tree, id) {
            close_loop(f, current);
        }
    }
    Ok(())
}

/// On the back edge the latch's condition is known, and so is any next value that it selects. Julia's ranges step so.
pub fn resolve_next_values(f: &mut Function, cx: &Context, current: SimpleLoop) {
    let Some((condition, stays)) = current.exit_test(f, current.latch) else { return };
    let mut phis = f.walk(current.header);
    while let Some(phi) = phis.next(f).filter(|&phi| f.is_phi(phi)) {
        let next = current.start_and_next(f, phi).1;
        if let Some((tested, if_true, if_false)) = f.as_select(next)
            && let Some(outcome) = implies(f, condition, stays, tested)
        {
            f.set_incoming_from(phi, current.latch, if outcome { if_true } else { if_false });
            erase_if_dead(f, cx, next);
        }
    }
}

/// Rewrites each phi of the header that is always another plus a constant. Julia's iterators carry their state several
/// times over, and a step ahead of their item.
pub fn merge_twin_phis(f: &mut Function, cx: &Context, current: SimpleLoop) {
    const MAX_PHIS: usize = 24;
    let mut phis: SmallVec<[Value; 8]> = f.phis(current.header).take(MAX_PHIS).collect();
    for index in (0..phis.len()).rev() {
        let phi = phis[index];
        let twin = |&other: &Value| Some((other, (other != phi).then(|| lead(f, (other, phi)))??));
        if let Some((twin, lead)) = phis.iter().find_map(twin) {
            let same = if lead == 0 { twin } else { Builder::after(f, cx, twin).binary_imm(BinOp::Add, twin, lead) };
            f.replace(phis.remove(index), same);
        }
    }
}

/// How much greater one phi always is than another, following the pairs of phis that feed them. The second is poison
/// wherever the first is.
fn lead(f: &Function, first: (Value, Value)) -> Option<i64> {
    let (mut pairs, mut next, mut lead) = (SmallVec::<[(Value, Value); 12]>::from_slice(&[first]), 0, None);
    while let Some(&(behind, ahead)) = pairs.get(next) {
        next += 1;
        let is_word = f.ty(ahead) == Type::I64;
        let own = match (f.op(behind), f.op(ahead)) {
            _ if behind == ahead => 0,
            _ if f.ty(behind) != f.ty(ahead) => return None,
            (Op::Int(low), Op::Int(high)) if is_word => high.wrapping_sub(low) as i64,
            (_, Op::Binary(BinOp::Add)) if is_word && f.operand(ahead, 0) == behind => {
                f.as_signed(f.operand(ahead, 1))?
            }
            (Op::Phi, Op::Phi)
                if f.block(behind) == f.block(ahead)
                    && f.flags(behind) == f.flags(ahead)
                    && pairs.len() + f.operands(ahead).len() <= pairs.inline_size() =>
            {
                for (pred, input) in f.incoming(behind) {
                    let inputs = (input, f.incoming_from(ahead, pred)?);
                    pairs.extend((!pairs.contains(&inputs)).then_some(inputs));
                }
                continue;
            }
            _ => return None,
        };
        (*lead.get_or_insert(own) == own).then_some(())?;
    }
    lead
}

/// Where the latch only gathers a few paths and one of them always goes round again, gives that its own back edge.
pub fn thread_latch(f: &mut Function, current: SimpleLoop) -> Option<()> {
    const MAX_PATHS: usize = 6;
    let (latch, (condition, stays)) = (current.latch, current.exit_test(f, current.latch)?);
    if f.block_of(condition) != Some(latch)
        || f.first_non_phi(latch) != f.terminator(latch)
        || !(2..=MAX_PATHS).contains(&f.preds(latch).len())
        || latch == current.header
    {
        return None;
    }
    let goes_round =
        |entry: &(Block, Value)| f.as_unsigned(entry.1) == Some(stays.into()) && f.op(f.terminator(entry.0)) == Op::Br;
    let nexts_through = |(path, _): (Block, Value)| {
        let on_path =
            |next: Value| if f.block_of(next) == Some(latch) { f.incoming_from(next, path) } else { Some(next) };
        let nexts = f.phis(current.header).map(|phi| Some((phi, on_path(current.start_and_next(f, phi).1)?)));
        Some((path, nexts.collect::<Option<SmallVec<[(Value, Value); 8]>>>()?))
    };
    // Only a nest gains from two back edges. The most counters stand still on the path of its innermost loop.
    let standing = |nexts: &[(Value, Value)]| nexts.iter().filter(|entry| entry.0 == entry.1).count();
    let paths = f.incoming(condition).filter(goes_round).filter_map(nexts_through);
    let (inner, nexts) = paths.max_by_key(|path| standing(&path.1)).filter(|path| standing(&path.1) > 0)?;
    f.set_succ(inner, 0, current.header);
    nexts.into_iter().for_each(|(phi, next)| f.add_incoming(phi, inner, next));
    fold_trivial_phis(f, latch);
    Some(())
}

/// Where selects step two counters as an odometer does, as Julia's Cartesian ranges are stepped, gives each its own
/// back edge. Simplifying then makes two loops of them.
pub fn separate_nest(f: &mut Function, cx: &Context, current: SimpleLoop) -> Option<()> {
    let (condition, stays) = current.exit_test(f, current.latch)?;
    let phis: SmallVec<[(Value, Value, Value); 4]> = f
        .phis(current.header)
        .map(|phi| {
            let (start, next) = current.start_and_next(f, phi);
            (phi, start, next)
        })
        .collect();
    let (carry, carries) = phis.iter().find_map(|&(phi, _, next)| {
        let (carry, if_true, if_false) = f.as_select(next)?;
        (if_true == phi || if_false == phi).then_some((carry, if_false == phi))
    })?;
    let arm = |f: &Function, value: Value, truth: bool| match f.as_select(value) {
        Some((tested, if_true, if_false)) if tested == carry => {
            if truth {
                if_true
            } else {
                if_false
            }
        }
        _ => value,
    };
    let restarts = |&(phi, start, next): &(Value, Value, Value)| {
        arm(f, next, carries) == start
            && f.as_binary_imm(arm(f, next, !carries), BinOp::Add).is_some_and(|step| step.0 == phi)
    };
    let parts = if stays { f.as_logical_or(condition) } else { f.as_logical_and(condition) };
    let decides = |part: Value| implies(f, carry, !carries, part) == Some(stays);
    let goes_on = f.as_unsigned(arm(f, condition, !carries)) == Some(stays.into())
        || parts.is_some_and(|(first, second)| decides(first) || decides(second));
    if !goes_on || !phis.iter().any(restarts) || !poison_implies(f, cx, carry, condition) {
        return None;
    }
    let end = f.terminator(current.latch);
    let outer = f.split_block(end);
    let targets = if carries { [outer, current.header] } else { [current.header, outer] };
    Builder::before(f, cx, f.terminator(current.latch)).branch(carry, targets[0], targets[1]);
    for (phi, _, next) in phis {
        f.add_incoming(phi, current.latch, arm(f, next, !carries));
        f.set_incoming_from(phi, outer, arm(f, next, carries));
        erase_if_dead(f, cx, next);
    }
    f.set_operand(end, 0, arm(f, condition, carries));
    erase_if_dead(f, cx, condition);
    Some(())
}

pub fn simplify_insts(f: &mut Function, cx: &Context, at: &mut LoopContext) -> Result<()> {
    resolve_next_values(f, cx, at.current);
    for &block in at.current.blocks().iter().filter(|&&block| at.current.owns(block)) {
        let mut insts = f.walk(block);
        while let Some(inst) = insts.next(f).filter(|&inst| !f.op(inst).is_terminator()) {
            if let Some(simpler) = simplify(f, cx, inst, Effort::Quick) {
                f.replace_uses(inst, simpler);
            }
            erase_if_dead(f, cx, inst);
        }
    }
    Ok(())
}

pub fn simplify_blocks(f: &mut Function, cx: &Context, at: &mut LoopContext) -> Result<()> {
    let current = at.current;
    for &block in current.blocks().iter().filter(|&&block| current.owns(block)) {
        fold_terminator(f, cx, block);
        let follows = |&pred: &_| pred != block && current.owns(pred) && f.op(f.terminator(pred)) == Op::Br;
        if f.single_pred(block).filter(follows).is_some() && block != current.header && !f.is_address_taken(block) {
            f.merge_into_pred(block);
        }
    }
    Ok(())
}

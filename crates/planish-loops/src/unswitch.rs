//! Decides a loop's invariant conditions before it.
//!
//! A test that leaves the loop before anything has happened just moves to the preheader. Any other needs two copies
//! of the loop. All the checks that fail into `unreachable` share one such copy, which nothing optimizes further.

use crate::likelihood::{CHECKS_PASS, is_for_size};
use planish_analysis::control::{Evolution, SimpleLoop};
use planish_analysis::facts::{Patterns, is_well_defined};
use planish_ir::{BinOp, Block, Builder, Context, Function, IntPred, Op, Result, Type, Value};
use planish_rewrite::loops::{
    Check, Hints, LoopContext, LoopPass, close_loop, copyable_size, fold_blocks, fold_trivial_phis, set_odds,
    version_loop,
};

use smallvec::SmallVec;

/// How many copies there are of the loop that this one came from.
const COPIES: &str = "planish.loop.unswitch.copies";
const MAX_SIZE: usize = 80;
/// For all the copies of one loop together.
const MAX_TOTAL_SIZE: usize = 360;
const MAX_STEPPING: usize = 3;

pub struct Unswitch {
    pub trivial: bool,
    pub nontrivial: bool,
}

/// An invariant condition, and the outcome that it needs for some branch to go one way.
type Requirement = (Value, bool);

impl LoopPass for Unswitch {
    fn run(&self, f: &mut Function, cx: &Context, at: &mut LoopContext) -> Result<()> {
        let (current, env) = (at.current, at.analyses.env);
        let hints = Hints::of(f, cx, current.latch);
        if self.trivial && (remove_passing_checks(f, cx, current) || hoist_exits(f, cx, current)) {
            env.count("simple-loop-unswitch", "loops with exits hoisted", 1);
            at.revisit = true;
        } else if self.nontrivial
            && !hints.is_set(Hints::ONLY_FORCED)
            && !is_for_size(f, cx)
            && copy(f, cx, current, hints)
        {
            env.count("simple-loop-unswitch", "loops copied", 1);
            at.revisit = true;
        }
        Ok(())
    }
}

/// The invariant parts of `condition` without which it cannot be `truth`.
fn requirements(f: &Function, current: SimpleLoop, condition: Value, truth: bool) -> SmallVec<[Requirement; 2]> {
    let (mut found, mut pending) = (SmallVec::new(), SmallVec::<[Requirement; 4]>::from_slice(&[(condition, truth)]));
    for _ in 0..16 {
        let Some((part, truth)) = pending.pop() else { break };
        if current.is_invariant(f, part) {
            found.extend((!f.is_constant(part)).then_some((part, truth)));
        } else if let Some(inner) = f.as_not(part) {
            pending.push((inner, !truth));
        } else if let Some((first, second)) = if truth { f.as_logical_and(part) } else { f.as_logical_or(part) } {
            pending.extend([(second, truth), (first, truth)]);
        }
    }
    found
}

/// Computes whether all the requirements are met. They may be poison where the loop would not have looked at them.
fn all_met(builder: &mut Builder, requirements: &[Requirement]) -> Value {
    let mut all = None;
    for &(condition, truth) in requirements {
        let defined =
            if is_well_defined(builder.f, builder.cx, condition) { condition } else { builder.freeze(condition) };
        let met = if truth { defined } else { builder.not(defined) };
        all = Some(all.map_or(met, |all| builder.binary(BinOp::And, all, met)));
    }
    all.expect("there is a requirement")
}

fn assume(f: &mut Function, cx: &Context, (condition, truth): Requirement, is_inside: impl Fn(Block) -> bool) {
    let constant = f.bool(cx, truth);
    f.replace_uses_if(condition, constant, |f, at| is_inside(f.block(at.user)));
}

/// Removes the checks that the loop ends too soon to fail, and says whether there were any.
fn remove_passing_checks(f: &mut Function, cx: &Context, current: SimpleLoop) -> bool {
    const MAX_CHECKS: usize = 16;
    let blocks = current.blocks().iter().filter(|&&block| block != current.latch && current.owns(block));
    let mut checks: SmallVec<[_; 8]> =
        blocks.filter_map(|&block| Check::at(f, current, block)).take(MAX_CHECKS).collect();
    let mut evolution = Evolution::new(cx, current);
    let Some(limit) = checks.first().and_then(|_| evolution.exit_count(f, current.latch)).filter(|count| count.exact)
    else {
        return false;
    };
    checks.retain(|check| {
        evolution
            .holds_for(f, check.condition, check.stays)
            .is_some_and(|count| evolution.proves(f, IntPred::Ult, &limit.passes, &count.passes))
    });
    checks.iter().for_each(|check| check.remove(f, cx));
    !checks.is_empty()
}

/// Moves the invariant tests at the top of the loop to the preheader, and says whether there were any.
fn hoist_exits(f: &mut Function, cx: &Context, current: SimpleLoop) -> bool {
    let (mut block, mut tests) = (current.header, SmallVec::<[_; 4]>::new());
    while f.insts(block).all(|inst| f.op(inst).is_terminator() || !f.has_side_effects(cx, inst)) {
        let next = if let [next] = *f.succs(block) {
            next
        } else {
            let Some((condition, stays)) = current.exit_test(f, block) else { break };
            let (next, exit) = (f.succs(block)[usize::from(!stays)], f.succs(block)[usize::from(stays)]);
            let needed = requirements(f, current, condition, stays);
            if needed.is_empty() {
                break;
            }
            tests.push((block, exit, needed));
            // Where the test has a part that varies, that may leave before a later test is reached.
            if !current.is_invariant(f, condition) {
                break;
            }
            next
        };
        if next == current.header || !current.owns(next) {
            break;
        }
        block = next;
    }
    let escapes_as_token =
        |inst: Value| f.ty(inst) == Type::TOKEN && f.users(inst).any(|user| !current.contains(f.block(user)));
    if tests.is_empty() || current.insts(f).any(escapes_as_token) {
        return false;
    }
    let exits = current.exit_blocks(f);
    close_loop(f, current);
    let (mut guard, mut changed) = (current.preheader, false);
    for (block, exit, needed) in tests {
        let inputs = f.phis(exit).map(|phi| (phi, f.incoming_from(phi, block).expect("the block leads to the exit")));
        let inputs: SmallVec<[(Value, Value); 4]> = inputs.collect();
        if !inputs.iter().all(|input| can_compute_first(f, cx, current, input.1, 3)) {
            break;
        }
        let next = f.split_edge(guard, 0);
        let mut builder = Builder::before(f, cx, f.terminator(guard));
        let inputs: SmallVec<[_; 4]> =
            inputs.into_iter().map(|(phi, input)| (phi, compute_first(&mut builder, current, input))).collect();
        match needed[..] {
            [(condition, truth)] if condition == builder.f.operand(builder.f.terminator(block), 0) => {
                builder.branch(condition, if truth { next } else { exit }, if truth { exit } else { next })
            }
            _ => {
                let met = all_met(&mut builder, &needed);
                builder.branch(met, next, exit)
            }
        };
        inputs.into_iter().for_each(|(phi, input)| f.add_incoming(phi, guard, input));
        needed.into_iter().for_each(|requirement| assume(f, cx, requirement, |block| current.contains(block)));
        (guard, changed) = (next, true);
    }
    if changed {
        fold_blocks(f, cx, current.blocks().iter().copied());
    }
    exits.into_iter().for_each(|exit| fold_trivial_phis(f, exit));
    changed
}

/// Whether the preheader can cheaply compute what `value` is in the first iteration.
fn can_compute_first(f: &Function, cx: &Context, current: SimpleLoop, value: Value, depth: u32) -> bool {
    current.is_invariant(f, value)
        || (f.is_phi(value) && f.block(value) == current.header)
        || (depth > 0
            && f.is_speculatable(cx, value)
            && f.operands(value).iter().all(|&operand| can_compute_first(f, cx, current, operand, depth - 1)))
}

fn compute_first(builder: &mut Builder, current: SimpleLoop, value: Value) -> Value {
    if current.is_invariant(builder.f, value) {
        return value;
    }
    if builder.f.is_phi(value) {
        return current.start_and_next(builder.f, value).0;
    }
    let operands = SmallVec::<[Value; 4]>::from_slice(builder.f.operands(value));
    let operands: SmallVec<[Value; 4]> =
        operands.into_iter().map(|operand| compute_first(builder, current, operand)).collect();
    let copy = builder.f.copy_inst(value, &operands);
    builder.f.place(copy, builder.place);
    copy
}

/// The invariant parts of the checks that fail into `unreachable`.
fn invariant_checks(f: &Function, current: SimpleLoop) -> SmallVec<[Requirement; 8]> {
    let mut found = SmallVec::new();
    let blocks = current.blocks().iter().filter(|&&block| current.runs_each_iteration(block));
    for check in blocks.filter_map(|&block| Check::at(f, current, block)) {
        for requirement in requirements(f, current, check.condition, check.stays) {
            found.extend((!found.iter().any(|known: &Requirement| known.0 == requirement.0)).then_some(requirement));
        }
    }
    found
}

/// An invariant condition that decides a branch.
fn branch_condition(f: &Function, current: SimpleLoop) -> Option<Requirement> {
    let ends = current.blocks().iter().filter(|&&block| current.owns(block)).map(|&block| f.terminator(block));
    let conditions = ends.filter(|&end| f.op(end) == Op::CondBr).map(|end| f.operand(end, 0));
    conditions
        .flat_map(|condition| [true, false].map(|truth| requirements(f, current, condition, truth)))
        .flatten()
        .next()
}

/// The invariant conditions under which a select is an index that steps, as in Julia's broadcasts.
fn stepping_conditions(f: &Function, cx: &Context, current: SimpleLoop) -> SmallVec<[Requirement; 8]> {
    let (mut evolution, mut found) = (Evolution::new(cx, current), SmallVec::<[Requirement; 8]>::new());
    for (condition, if_true, if_false) in current.insts(f).filter_map(|inst| f.as_select(inst)) {
        let is_new =
            f.ty(condition) == Type::I1 && !f.is_constant(condition) && found.iter().all(|known| known.0 != condition);
        if is_new && current.is_invariant(f, condition) {
            let arm =
                [(if_true, true), (if_false, false)].into_iter().find(|arm| evolution.varying(f, arm.0).is_some());
            found.extend(arm.map(|arm| (condition, arm.1)));
        }
    }
    found
}

/// An invariant condition that chooses between two values that are both computed only for that.
fn costly_select(f: &Function, current: SimpleLoop) -> Option<Requirement> {
    let is_wasted = |arm: Value| !current.is_invariant(f, arm) && f.has_one_use(arm) && !f.is_phi(arm);
    let mut selects = current.insts(f).filter_map(|inst| f.as_select(inst));
    let (condition, ..) = selects.find(|&(condition, if_true, if_false)| {
        f.ty(condition) == Type::I1
            && !f.is_constant(condition)
            && current.is_invariant(f, condition)
            && is_wasted(if_true)
            && is_wasted(if_false)
    })?;
    Some((condition, true))
}

fn copy(f: &mut Function, cx: &Context, current: SimpleLoop, hints: Hints) -> bool {
    let copies = hints.value(COPIES).unwrap_or(1).clamp(1, MAX_TOTAL_SIZE as u64) as usize;
    let Some(size) = copyable_size(f, cx, current, MAX_SIZE.min(MAX_TOTAL_SIZE / 2 / copies)) else { return false };
    let mut needed = if current.is_innermost() { invariant_checks(f, current) } else { SmallVec::new() };
    // Whether the copy is the rare case, which is left as it is.
    let mut is_last_resort = !needed.is_empty();
    if !is_last_resort {
        needed.extend(branch_condition(f, current));
    }
    let mut repeats_rows = false;
    if needed.is_empty() && current.is_innermost() {
        needed = stepping_conditions(f, cx, current);
        // With too many cases to tell apart, the likeliest is the one where every index steps.
        is_last_resort = needed.len() > MAX_STEPPING || (size * copies) << needed.len() > MAX_TOTAL_SIZE;
        // In a nest the other cases are common too: a row is repeated down each column.
        repeats_rows = is_last_resort && current.loops.depth(current.id) > 1;
        needed.truncate(if is_last_resort { usize::MAX } else { 1 });
    }
    if needed.is_empty() && current.is_innermost() && size * copies <= MAX_SIZE {
        needed.extend(costly_select(f, current));
    }
    let Some(&(first, truth)) = needed.first() else { return false };
    let met = all_met(&mut Builder::before(f, cx, f.terminator(current.preheader)), &needed);
    let first_copy = f.block_count();
    let map = version_loop(f, cx, current, met);
    if repeats_rows {
        hints.apply(f, map.block(current.latch), &[], &[(Hints::ONLY_FORCED, None), (Hints::MAY_VECTORIZE, None)]);
    } else if is_last_resort {
        hints.apply(f, map.block(current.latch), &[], &[(Hints::ONLY_FORCED, None)]);
        set_odds(f, cx, current.preheader, CHECKS_PASS);
    } else {
        assume(f, cx, (first, !truth), |block| block.as_u32() as usize >= first_copy);
        for latch in [current.latch, map.block(current.latch)] {
            hints.apply(f, latch, &[], &[(COPIES, Some(2 * copies as u32))]);
        }
        fold_blocks(f, cx, current.blocks().iter().map(|&block| map.block(block)));
    }
    needed.iter().for_each(|&requirement| assume(f, cx, requirement, |block| current.contains(block)));
    fold_blocks(f, cx, current.blocks().iter().copied());
    true
}

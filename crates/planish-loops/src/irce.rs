//! Inductive range check elimination: where no check can fail before the loop ends, a copy without them runs.
//!
//! A length may be safe to load only once the checks before it are known to pass. So checks go in rounds, each with
//! its own test before the loop, and every test that fails leads to the one copy that keeps them all.

use crate::licm::{hoist_again, promote_again};
use crate::likelihood::{CHECKS_PASS, is_for_size};
use planish_analysis::control::{Evolution, Linear, Recurrence, SimpleLoop};
use planish_analysis::facts::Comparison;
use planish_ir::{BinOp, Builder, Context, Function, IntPred, Intrinsic, Op, Result, Type, Value};
use planish_pass::{Analyses, Environment};
use planish_rewrite::loops::{Check, Expander, Hints, copyable_size, for_each_innermost_loop, set_odds, version_loop};

use smallvec::SmallVec;

const MAX_SIZE: usize = 120;
/// The checks, of two instructions or more each, must be at least this part of the loop.
const SIZE_PER_CHECK: usize = 16;
const MAX_ROUNDS: usize = 6;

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
    let size = copyable_size(f, cx, current, MAX_SIZE)?;
    let is_worth_a_copy = checks_of(f, current).len() * SIZE_PER_CHECK >= size;
    let (mut preheader, mut fallback, mut removed) = (current.preheader, None, 0);
    for _ in 0..MAX_ROUNDS {
        let mut evolution = Evolution::new(cx, current);
        let Some(round) = Round::of(f, &mut evolution) else { break };
        if !round.always_passes(f, &mut evolution) {
            // Copying needs the loop's edges to be as the analyses saw them.
            if !is_worth_a_copy || (fallback.is_none() && removed > 0) {
                break;
            }
            let passes = round.test(f, &mut evolution, Expander::before(cx, f.terminator(preheader)));
            if let Some(fallback) = fallback {
                let entry = f.split_edge(preheader, 0);
                Builder::before(f, cx, f.terminator(preheader)).branch(passes, entry, fallback);
            } else {
                let map = version_loop(f, cx, current, passes);
                hints.apply(f, map.block(current.latch), &[], &[(Hints::ONLY_FORCED, None)]);
                fallback = Some(f.succs(preheader)[1]);
            }
            set_odds(f, cx, preheader, CHECKS_PASS);
            preheader = f.succs(preheader)[0];
        }
        round.checks.iter().for_each(|check| check.remove(f, cx));
        removed += round.checks.len();
        if hoist_again(f, cx, env, SimpleLoop { preheader, ..current }) == 0 {
            break;
        }
    }
    if removed > 0 {
        promote_again(f, cx, env, SimpleLoop { preheader, ..current });
    }
    Some(removed)
}

fn checks_of(f: &Function, current: SimpleLoop) -> SmallVec<[Check; 8]> {
    let blocks = current.blocks().iter().filter(|&&block| block != current.latch && current.runs_each_iteration(block));
    blocks.filter_map(|&block| Check::at(f, current, block)).collect()
}

/// The checks that one test can stand for.
struct Round {
    checks: SmallVec<[Check; 8]>,
    back_edges: Linear,
    /// The latch's test for going on, if it is not sure to fail after `back_edges`.
    doubtful_end: Option<(IntPred, [Recurrence; 2])>,
    /// How many iterations pass the checks whose steps are constant.
    limit: Option<Linear>,
    /// The indices of the others, each with its length.
    strided: SmallVec<[(Recurrence, Linear); 2]>,
}

impl Round {
    fn of(f: &Function, evolution: &mut Evolution) -> Option<Self> {
        let (current, candidates) = (evolution.current, checks_of(f, evolution.current));
        candidates.first()?;
        let count = evolution.exit_count(f, current.latch)?;
        // Short loops are unrolled instead, and their checks folded.
        if evolution.range(f, &count.passes).umax < 8 {
            return None;
        }
        let (checks, strided) = Default::default();
        let mut round = Self { checks, back_edges: count.passes, doubtful_end: None, limit: None, strided };
        if !count.exact {
            let (condition, stays) = current.exit_test(f, current.latch)?;
            let test = Comparison::of(f, condition, stays).filter(|test| f.ty(test.left).is_int())?;
            round.doubtful_end = Some((test.pred, [evolution.of(f, test.left)?, evolution.of(f, test.right)?]));
        }
        for check in candidates {
            let test = Comparison::of(f, check.condition, check.stays).filter(|test| f.ty(test.left) == Type::I64);
            let index = test.and_then(|test| evolution.of_assuming(f, test.left));
            if let Some(count) = evolution.holds_for(f, check.condition, check.stays) {
                round.limit = Some(match round.limit {
                    Some(limit) => evolution.minimum(f, limit, count.passes),
                    None => count.passes,
                });
            } else if let Some((test, index)) = test.filter(|test| test.pred == IntPred::Ult).zip(index)
                && let Some(length) = evolution.of(f, test.right).filter(Recurrence::is_invariant)
            {
                round.strided.push((index, length.start));
            } else {
                continue;
            }
            round.checks.push(check);
        }
        (!round.checks.is_empty()).then_some(round)
    }

    fn always_passes(&self, f: &Function, evolution: &mut Evolution) -> bool {
        self.doubtful_end.is_none()
            && self.strided.is_empty()
            && evolution.assumptions().is_empty()
            && self.limit.as_ref().is_some_and(|limit| evolution.proves(f, IntPred::Ult, &self.back_edges, limit))
    }

    fn test(&self, f: &mut Function, evolution: &mut Evolution, mut expander: Expander) -> Value {
        let (last, mut tests) = (expander.defined(f, evolution, &self.back_edges), SmallVec::<[Value; 4]>::new());
        if let Some(limit) = &self.limit {
            let limit = expander.defined(f, evolution, limit);
            tests.push(expander.builder(f).icmp(IntPred::Ult, last, limit));
        }
        if let Some((pred, sides)) = &self.doubtful_end {
            let sums = sides.each_ref().map(|side| evolution.at_iteration(side, &self.back_edges));
            let [left, right] = sums.map(|sum| expander.defined(f, evolution, &sum));
            tests.push(expander.builder(f).icmp(pred.inverse(), left, right));
        }
        for (index, length) in &self.strided {
            let sums = [&index.start, &index.step, length].map(|sum| expander.defined(f, evolution, sum));
            tests.push(stays_below(&mut expander.builder(f), sums, last));
        }
        for (counter, signed) in evolution.assumptions().to_vec() {
            let holds = expander.never_wraps(f, evolution, (&counter, signed), last);
            tests.push(expander.builder(f).freeze(holds));
        }
        let mut builder = expander.builder(f);
        tests[1..].iter().fold(tests[0], |all, &test| builder.binary(BinOp::And, all, test))
    }
}

/// Whether `start + i × step` is below `length` for every `i` up to `last`: the first is, and all the steps fit in the
/// room that it leaves in their direction.
fn stays_below(b: &mut Builder, [start, step, length]: [Value; 3], last: Value) -> Value {
    let (goes_down, begins_inside) = (b.icmp_imm(IntPred::Slt, step, 0), b.icmp(IntPred::Ult, start, length));
    let (negated, before) = (b.neg(step), b.not(start));
    let above = b.binary(BinOp::Add, length, before);
    let (size, room) = (b.select(goes_down, negated, step), b.select(goes_down, start, above));
    let pair = b.cx.struct_type(&[Type::I64, Type::I1]);
    let product = b.intrinsic(Intrinsic::UMulOverflow, pair, &[size, last]);
    let (travel, overflows) = (b.extract_value(product, &[0]), b.extract_value(product, &[1]));
    let (fits, is_exact) = (b.icmp(IntPred::Ule, travel, room), b.not(overflows));
    let ends_inside = b.binary(BinOp::And, fits, is_exact);
    b.binary(BinOp::And, begins_inside, ends_inside)
}

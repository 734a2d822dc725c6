//! The loop vectorizer.
//!
//! A vector loop runs the iterations that are sure to take no exit, and the original loop runs the rest. So a loop
//! may keep its bounds checks: they only lower the count. Costs come from generating the body without keeping it.

mod accesses;
mod dependences;
mod emit;
mod guards;
mod memory;
mod narrowing;
mod pauses;
mod plan;
mod reductions;
mod skeleton;
mod totals;

use crate::straight;
use accesses::Pattern;
use emit::{Emitter, Shape};
use plan::Plan;
use planish_analysis::control::{Evolution, SimpleLoop};
use planish_ir::{Attr, Context, Function, Op, Result, Type, Value};
use planish_pass::{Analyses, Environment, FunctionPass, Remark};
use planish_rewrite::loops::{Hints, for_each_innermost_loop};
use planish_target::Features;

const NAME: &str = "loop-vectorize";
const MAX_LANES: u32 = 64;
const MAX_PARTS: u32 = 8;

/// A failure says why the loop stays as it is.
type Outcome<T> = std::result::Result<T, &'static str>;

pub struct Vectorize {
    pub interleaves_unasked: bool,
    pub vectorizes_unasked: bool,
}

#[derive(Clone, Copy)]
struct Setting<'a> {
    cx: &'a Context,
    env: &'a Environment,
    features: Features,
    current: SimpleLoop<'a>,
}

impl FunctionPass for Vectorize {
    fn run(&self, f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
        for_each_innermost_loop(f, cx, analyses, |f, current, analyses| {
            let (env, hints) = (analyses.env, Hints::of(f, cx, current.latch));
            let is_invited = || hints.is_set("llvm.loop.vectorize.enable") || hints.is_set(Hints::MAY_VECTORIZE);
            if hints.is_set(Hints::VECTORIZED) || (hints.is_set(Hints::ONLY_FORCED) && !is_invited()) {
                return;
            }
            match self.vectorize(f, Setting { cx, env, features: analyses.features(f, cx), current }, hints) {
                Ok(Shape { lanes, parts }) => {
                    env.count(NAME, "loops vectorized", 1);
                    env.remark(Remark::Applied, NAME, f, cx, || {
                        format!("vectorized a loop with width {lanes}, interleaved by {parts}")
                    });
                }
                Err(reason) => {
                    env.remark(Remark::Missed, NAME, f, cx, || format!("a loop was not vectorized: {reason}"))
                }
            }
        });
        Ok(())
    }
}

impl Vectorize {
    fn vectorize(&self, f: &mut Function, setting: Setting, hints: Hints) -> Outcome<Shape> {
        let Setting { cx, env, current, features } = setting;
        let given = |option: Option<u32>, name: &str, most: u32| {
            option
                .map(u64::from)
                .or(hints.value(name))
                .filter(|&count| count > 0)
                .map(|count| 1 << count.min(most.into()).ilog2())
        };
        let lanes: Option<u32> = given(env.vector_width, "llvm.loop.vectorize.width", MAX_LANES);
        let parts: Option<u32> = given(env.vector_interleave, "llvm.loop.interleave.count", MAX_PARTS);
        let enabled = hints.value("llvm.loop.vectorize.enable");
        let is_forced = enabled == Some(1) || lanes.is_some();
        if enabled == Some(0)
            || lanes == Some(1)
            || !(is_forced || self.vectorizes_unasked)
            || f.has_attr(cx, Attr::NoImplicitFloat)
        {
            return Err("vectorizing it is turned off");
        }
        if lanes.is_none() && env.costs.vector_bits(features) == 0 {
            return Err("the target has no vectors");
        }
        let mut evolution = Evolution::new(cx, current);
        let plan = Plan::new(f, setting, &mut evolution, hints)?;
        let most_trips = evolution.range(f, &plan.trips).umax;
        let room = most_trips.min(plan.safety.max_lanes.into()) as u32;
        if room < 2 || (most_trips < 8 && !is_forced && plan.trips.as_constant().is_none()) {
            return Err("it runs too few iterations");
        }
        let (lanes, cost) = choose_lanes(f, setting, &mut evolution, &plan, room, lanes, is_forced)?;
        let is_for_size = f.has_attr(cx, Attr::OptSize) || f.has_attr(cx, Attr::MinSize);
        let is_whole =
            plan.exit.is_some() && plan.trips.as_unsigned().is_some_and(|trips| trips.is_multiple_of(lanes.into()));
        if is_for_size
            && !is_forced
            && !(is_whole && plan.safety.checks.is_empty() && evolution.assumptions().is_empty())
        {
            return Err("the function asks for small code");
        }
        let parts = parts.unwrap_or(if self.interleaves_unasked && !is_for_size {
            choose_parts(f, setting, &plan, cost)
        } else {
            1
        });
        let shape = Shape { lanes, parts: parts.min(1 << (room / lanes).ilog2()) };
        skeleton::build(f, setting, &mut evolution, &plan, shape, hints);
        Ok(shape)
    }
}

/// What one iteration of the vector loop costs, and how many registers its widest value takes.
#[derive(Clone, Copy)]
struct Cost {
    time: u32,
    registers: u32,
}

fn choose_lanes<'a>(
    f: &mut Function,
    setting: Setting<'a>,
    evolution: &mut Evolution<'a>,
    plan: &Plan,
    room: u32,
    given: Option<u32>,
    is_forced: bool,
) -> Outcome<(u32, Cost)> {
    const LOOP_OVERHEAD: f32 = 1.0;
    let vector_bits = setting.env.costs.vector_bits(setting.features).max(128);
    let narrowest = plan
        .accesses
        .iter()
        .map(|access| 8 * access.size as u32)
        .chain(plan.reductions.iter().map(|sum| f.ty(sum.phi).scalar_bits()))
        .min();
    let most = given.unwrap_or((vector_bits / narrowest.unwrap_or(64).max(8)).max(2)).min(1 << room.ilog2());
    let mut scalar = scalar_cost(f, setting, evolution) + LOOP_OVERHEAD;
    // The fields of one record may be better lanes than the same field of several, which takes shuffles.
    if plan.accesses.iter().any(|access| access.is_store && matches!(access.pattern, Pattern::Interleaved { .. })) {
        let Setting { cx, env, features, current } = setting;
        let size = current.insts(f).count();
        let gain = straight::gain_in_loop(
            f,
            cx,
            straight::Tree::new(env, features, current.tree, current.loops, size),
            current,
        );
        scalar = (scalar - gain).max(LOOP_OVERHEAD);
    }
    let mut best: Option<(f32, u32, Cost)> = None;
    for lanes in (1..=most.ilog2())
        .map(|power| 1 << power)
        .filter(|&lanes| lanes == most || (given.is_none() && 8 * lanes >= most))
    {
        let Some((time, widest)) = Emitter::estimate(f, setting, evolution, plan, lanes) else { continue };
        let cost = Cost { time, registers: widest.div_ceil(vector_bits).max(1) };
        // Values that take several registers crowd out others, and leave a longer rest to the original loop.
        let each = (time as f32 + LOOP_OVERHEAD) / lanes as f32 * (1.0 + 0.15 * cost.registers.ilog2() as f32);
        if best.is_none_or(|best| each < best.0 && cost.registers <= 4) {
            best = Some((each, lanes, cost));
        }
    }
    match best {
        None => Err("a call in it has no vector variant of a fitting width"),
        Some((each, ..)) if each >= 0.9 * scalar && !is_forced => Err("vectors would not be faster"),
        Some((_, lanes, cost)) => Ok((lanes, cost)),
    }
}

fn choose_parts(f: &Function, setting: Setting, plan: &Plan, cost: Cost) -> u32 {
    let waits_on_floats = plan.reductions.iter().any(|reduction| f.ty(reduction.phi).has_floats());
    let wanted = match cost.time {
        0..=8 => 4,
        9..=24 if waits_on_floats => 4,
        9..=20 => 2,
        21..=48 if waits_on_floats => 2,
        _ => 1,
    };
    let carried = (plan.reductions.len() as u32 + 1) * cost.registers;
    let fitting = (setting.env.costs.vector_registers(setting.features) * 3 / 4 / carried).max(1);
    wanted.min(1 << fitting.ilog2())
}

fn scalar_cost(f: &Function, setting: Setting, evolution: &mut Evolution) -> f32 {
    /// A branch inside the loop is sometimes mispredicted.
    const BRANCH: u32 = 2;
    let Setting { env, features, current, .. } = setting;
    let mut cost = |inst: Value| match (f.op(inst), f.intrinsic(inst)) {
        (Op::Phi | Op::Br | Op::Gep(_), _) => 0,
        (Op::CondBr, _) => BRANCH * u32::from(!current.is_exiting(f, f.block(inst))),
        (_, Some(intrinsic)) if f.ty(inst) != Type::VOID => env.costs.intrinsic(features, intrinsic, f.ty(inst)),
        (Op::Call(_), intrinsic) => emit::CALL_COST * u32::from(intrinsic.is_none()),
        _ if evolution.varying(f, inst).is_some() => 0,
        (op, _) => env.costs.operation(features, op, f.ty(inst), f.ty(f.operand(inst, 0))),
    };
    let share = |block| if current.runs_each_iteration(block) { 1.0 } else { 0.5 };
    current.blocks().iter().map(|&block| share(block) * f.insts(block).map(&mut cost).sum::<u32>() as f32).sum()
}

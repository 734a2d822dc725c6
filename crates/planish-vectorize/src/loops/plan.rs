//! Decides whether a loop can be vectorized, and what each of its values becomes.

use super::accesses::{self, Access, Pattern};
use super::dependences::{self, Safety};
use super::guards::{Guards, as_fit_test};
use super::narrowing::{self, Narrow};
use super::pauses;
use super::reductions::Reduction;
use super::{Outcome, Setting};
use crate::library;
use planish_analysis::control::{Evolution, ExitCount, Linear, Recurrence, SimpleLoop};
use planish_ir::{Block, CastOp, Context, Function, Intrinsic, Op, Type, Value};
use planish_rewrite::loops::{Check, Hints};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

const MAX_BLOCKS: usize = 48;
const MAX_INSTS: usize = 600;

pub struct Plan {
    /// How many iterations vectors may run.
    pub trips: Linear,
    /// Where the loop ends, if those are all of its iterations.
    pub exit: Option<Block>,
    pub guards: Guards,
    pub inductions: Vec<(Value, Recurrence)>,
    pub reductions: Vec<Reduction>,
    /// The phis that only hand a value on to the next iteration.
    pub delayed: Vec<Value>,
    /// The other values that are used after the loop, if `exit` is set.
    pub results: Vec<Value>,
    /// The instructions to widen, each after its operands.
    pub order: Vec<Value>,
    pub accesses: Vec<Access>,
    pub may_read_gaps: bool,
    /// Whether a vector's first lane has its last iteration, which suits a loop that walks backwards.
    pub is_reversed: bool,
    pub safety: Safety,
    pub narrow: FxHashMap<Value, Narrow>,
}

impl Plan {
    pub fn new(f: &Function, setting: Setting, evolution: &mut Evolution, hints: Hints) -> Outcome<Self> {
        let Setting { cx, current, .. } = setting;
        if current.blocks().len() > MAX_BLOCKS || current.insts(f).nth(MAX_INSTS).is_some() {
            return Err("it is too large");
        }
        current.insts(f).try_for_each(|inst| check_kind(f, cx, current, inst))?;
        let (mut inductions, mut reductions, mut delayed) = (Vec::new(), Vec::new(), Vec::new());
        let mut guards = Guards::default();
        let (mut trips, mut exit) = count_trips(f, evolution, &mut guards)?;
        let mut accesses = accesses::collect(f, cx, evolution)?;
        if guards.all.is_empty() {
            pauses::find(f, evolution, &mut accesses);
        }
        // What lies between two records can be read, so the last record is left to the original loop.
        let may_read_gaps = exit.is_some();
        if may_read_gaps && accesses.iter().any(Access::reads_gap) {
            (trips, exit) = (trips.offset(-1), None);
        }
        for phi in f.phis(current.header) {
            if let Some(recurrence) = evolution.of(f, phi) {
                inductions.push((phi, recurrence));
            } else if let Some(reduction) = Reduction::of(f, current, phi, exit.is_some()) {
                reductions.push(reduction);
            } else {
                delayed.push(phi);
            }
        }
        if !guards.all.is_empty() && !delayed.is_empty() {
            return Err("it has both a check of loaded data and a value that passes between iterations");
        }
        let is_result = |inst: &Value| exit.is_some() && f.users(*inst).any(|user| !current.contains(f.block(user)));
        let results = current
            .insts(f)
            .filter(is_result)
            .filter(|&inst| !reductions.iter().any(|sum: &Reduction| sum.next == inst))
            .collect();
        let count = |pattern: Pattern| accesses.iter().filter(|access| access.pattern == pattern).count();
        let keeps_order = !delayed.is_empty()
            || accesses.iter().any(|access| matches!(access.pattern, Pattern::Strided | Pattern::Interleaved { .. }));
        let is_reversed = !keeps_order && count(Pattern::Backward) > count(Pattern::Forward);
        let (order, safety, narrow) = Default::default();
        let mut plan = Self {
            trips,
            exit,
            guards,
            inductions,
            reductions,
            delayed,
            results,
            order,
            accesses,
            may_read_gaps,
            is_reversed,
            safety,
            narrow,
        };
        let needed = plan.needed_values(f, cx, evolution)?;
        plan.schedule(f, current, &needed)?;
        plan.guards.arrange(f, cx, current, &plan.accesses, &mut plan.order)?;
        plan.safety = dependences::analyze(f, setting, &plan.accesses, hints)?;
        plan.narrow = narrowing::choose_widths(f, cx, evolution, &plan);
        Ok(plan)
    }

    pub fn access(&self, inst: Value) -> &Access {
        self.accesses.iter().find(|access| access.inst == inst).expect("every load and store is an access")
    }

    pub fn reduction_of(&self, inst: Value) -> Option<&Reduction> {
        self.reductions.iter().find(|reduction| reduction.chain.contains(&inst))
    }

    /// The values whose vectors `inst` is made from.
    pub fn inputs(&self, f: &Function, current: SimpleLoop, inst: Value) -> SmallVec<[Value; 4]> {
        if let Some((_, left, right)) = narrowing::as_idiom(f, inst) {
            return SmallVec::from_slice(&[left, right]);
        }
        let mut inputs = SmallVec::new();
        match f.op(inst) {
            Op::Phi if f.block(inst) == current.header => inputs.push(current.start_and_next(f, inst).1),
            Op::Store(_) => inputs.push(f.operand(inst, 0)),
            Op::Load(_) if matches!(self.access(inst).pattern, Pattern::Gather) => {
                let mut pointer = f.operand(inst, 0);
                while matches!(f.op(pointer), Op::Gep(_)) && !current.is_invariant(f, pointer) {
                    inputs.extend_from_slice(&f.operands(pointer)[1..]);
                    pointer = f.operand(pointer, 0);
                }
                inputs.push(pointer);
                inputs.retain(|&mut input| !current.is_invariant(f, input));
            }
            Op::Load(_) => {}
            Op::Call(_) => inputs.extend_from_slice(f.call_args(inst)),
            _ => inputs.extend_from_slice(f.operands(inst)),
        }
        inputs
    }

    /// Follows operands back from what has an effect. Values that step steadily are made afresh, from no operands.
    fn needed_values(&self, f: &Function, cx: &Context, evolution: &mut Evolution) -> Outcome<FxHashSet<Value>> {
        let current = evolution.current;
        let mut pending: Vec<Value> =
            self.accesses.iter().filter(|access| access.is_store).map(|access| access.inst).collect();
        pending.extend(self.reductions.iter().map(|reduction| reduction.phi).chain(self.delayed.iter().copied()));
        pending.extend(self.results.iter().filter(|&&result| evolution.of(f, result).is_none()));
        let tested = |guard: &Check| as_fit_test(f, guard.condition).map_or(guard.condition, |test| test.1);
        pending.extend(self.guards.all.iter().map(tested));
        if pending.is_empty() {
            return Err("it computes nothing that vectors could");
        }
        pending.extend(inner_conditions(f, current));
        let mut needed = FxHashSet::default();
        while let Some(value) = pending.pop() {
            let ty = f.ty(value);
            if !matches!(f.op(value), Op::Store(_)) && !is_lane_type(cx, ty) {
                return Err("it has a value of a type that vectors cannot hold");
            }
            if current.is_invariant(f, value) {
                continue;
            }
            match evolution.of(f, value) {
                Some(_) if ty.is_int() && ty != Type::I1 => continue,
                Some(_) if ty.is_ptr() || f.is_phi(value) => {
                    return Err("it uses an induction that vectors cannot hold");
                }
                _ if matches!(f.op(value), Op::Gep(_)) => return Err("it uses computed addresses as values"),
                _ => {}
            }
            if needed.insert(value) {
                pending.extend(self.inputs(f, current, value));
            }
        }
        Ok(needed)
    }

    /// Keeps the program's order, except that what uses a delayed value waits until its source is computed.
    fn schedule(&mut self, f: &Function, current: SimpleLoop, needed: &FxHashSet<Value>) -> Outcome<()> {
        const MAX_WAITING: usize = 64;
        const CYCLE: &str =
            "a value passes between iterations, and is no induction or reduction (floats need `reassoc`)";
        let (mut waiting, mut done, conditions) = (Vec::new(), FxHashSet::default(), inner_conditions(f, current));
        for inst in current.insts(f).filter(|inst| needed.contains(inst)) {
            if self.reductions.iter().any(|reduction| reduction.phi == inst) {
                done.insert(inst);
                continue;
            }
            waiting.push(inst);
            let is_ready = |inst: &Value, done: &FxHashSet<Value>| {
                self.inputs(f, current, *inst).iter().all(|input| done.contains(input) || !needed.contains(input))
            };
            let mut ready = SmallVec::<[Value; 4]>::new();
            while let Some(index) = waiting.iter().position(|inst| is_ready(inst, &done)) {
                ready.push(waiting.remove(index));
                done.extend(ready.last());
            }
            self.order.extend(ready);
            if waiting.last() == Some(&inst)
                && (f.address(inst).is_some() || conditions.contains(&inst) || waiting.len() > MAX_WAITING)
            {
                return Err(CYCLE);
            }
        }
        if waiting.is_empty() && !conditions.iter().any(|condition| self.delayed.contains(condition)) {
            Ok(())
        } else {
            Err(CYCLE)
        }
    }
}

/// The conditions of the branches that stay in the loop either way.
fn inner_conditions(f: &Function, current: SimpleLoop) -> SmallVec<[Value; 4]> {
    let ends =
        current.blocks().iter().filter(|&&block| !current.is_exiting(f, block)).map(|&block| f.terminator(block));
    ends.filter(|&end| f.op(end) == Op::CondBr).map(|end| f.operand(end, 0)).collect()
}

fn is_lane_type(cx: &Context, ty: Type) -> bool {
    matches!(ty, Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::HALF | Type::FLOAT | Type::DOUBLE)
        || (ty == Type::PTR && cx.bits_of(ty) == 64)
}

/// Whether each lane of the intrinsic's result depends on that lane of its arguments, which have the result's type.
pub fn is_lanewise(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(intrinsic, Abs | SMax | SMin | UMax | UMin | BitReverse | BSwap | CtPop | Ctlz | Cttz | FShl | FShr)
        || matches!(intrinsic, SAddSat | UAddSat | SSubSat | USubSat | FAbs | CopySign | Sqrt | Fma | FMulAdd)
        || matches!(intrinsic, Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven)
        || matches!(intrinsic, MinNum | MaxNum | Minimum | Maximum | FpToSiSat | FpToUiSat)
}

fn check_kind(f: &Function, cx: &Context, current: SimpleLoop, inst: Value) -> Outcome<()> {
    let goes_back = |&succ: &Block| {
        current.contains(succ)
            && succ != current.header
            && current.tree.rpo_index(succ) <= current.tree.rpo_index(f.block(inst))
    };
    match f.op(inst) {
        Op::Br | Op::CondBr if f.succs(f.block(inst)).iter().any(goes_back) => Err("it holds another cycle"),
        Op::Cast(CastOp::AddrSpaceCast) => Err("it casts between address spaces"),
        Op::Br | Op::CondBr | Op::Phi | Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) => Ok(()),
        Op::Select | Op::Freeze | Op::Gep(_) => Ok(()),
        Op::Load(access) | Op::Store(access) if access.is_simple() => Ok(()),
        Op::Load(_) | Op::Store(_) => Err("it has a volatile or atomic access"),
        Op::Call(_) => match f.intrinsic(inst) {
            Some(Intrinsic::Assume | Intrinsic::NoAliasScopeDecl) => Ok(()),
            Some(intrinsic) if is_lanewise(intrinsic) => Ok(()),
            _ if library::has_variants(f, cx, inst) && !f.has_side_effects(cx, inst) && !f.may_read(cx, inst) => Ok(()),
            _ => Err("it has a call with no vector variant"),
        },
        Op::Switch => Err("it has a switch"),
        _ => Err("it has an instruction with no vector form"),
    }
}

fn count_trips(f: &Function, evolution: &mut Evolution, guards: &mut Guards) -> Outcome<(Linear, Option<Block>)> {
    const UNKNOWN: &str = "the number of its iterations is not known when it starts";
    let current = evolution.current;
    if let Some(back_edges) = evolution.back_edges(f) {
        // If this wraps to zero, the original loop runs all the iterations.
        return Ok((back_edges.offset(1), current.only_exit(f)));
    }
    let mut trips = None;
    for &block in current.blocks().iter().rev().filter(|&&block| current.is_exiting(f, block)) {
        let (condition, stays) = current.exit_test(f, block).ok_or(UNKNOWN)?;
        let Some(ExitCount { passes, .. }) = evolution.holds_for(f, condition, stays) else {
            // Any other exit may be taken so soon that vectors would only be in the way.
            guards.all.insert(0, Check::at(f, current, block).ok_or(UNKNOWN)?);
            continue;
        };
        trips = Some(match trips {
            Some(trips) => evolution.minimum(f, trips, passes),
            None => passes,
        });
    }
    Ok((trips.ok_or(UNKNOWN)?, None))
}

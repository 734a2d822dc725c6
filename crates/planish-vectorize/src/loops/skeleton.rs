//! The blocks around vector loops.
//!
//! The preheader goes straight to the original loop if there are too few iterations, or if accesses overlap. Otherwise
//! a wide loop runs, then a narrower one for what is left, and then the original loop unless nothing is left for it.

use super::Setting;
use super::dependences::{Check, Span};
use super::emit::{Emitter, Shape, Site};
use super::guards::Buffer;
use super::plan::{Plan, is_lanewise};
use planish_analysis::control::{Atom, Evolution, Linear};
use planish_ir::{BinOp, Block, Builder, CastOp, Flags, Function, IntPred, Place, Type, Value};
use planish_rewrite::loops::{Expander, Hints, close_loop, set_odds};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// With more lanes, the rest is worth a loop of its own even after one that is not interleaved.
const MAX_LAST_LANES: u32 = 16;

struct Skeleton<'a, 'e> {
    setting: Setting<'e>,
    evolution: &'a mut Evolution<'e>,
    plan: &'a Plan,
    expander: Expander<'e>,
    trips: Value,
    /// How many iterations have run.
    done: Value,
    /// What each reduction and delayed phi will be in the next iteration.
    starts: FxHashMap<Value, Value>,
    /// The results that do not step steadily, with their latest values.
    results: Vec<(Value, Value)>,
    /// Where control is. It has no terminator yet.
    block: Block,
}

fn shapes(f: &Function, plan: &Plan, main: Shape) -> SmallVec<[Shape; 2]> {
    let calls_library =
        plan.order.iter().any(|&inst| f.op(inst).call_info().is_some() && !f.intrinsic(inst).is_some_and(is_lanewise));
    let last = Shape { lanes: if calls_library { main.lanes } else { main.lanes.min(MAX_LAST_LANES) }, parts: 1 };
    let known_rest = plan.trips.as_unsigned().map(|trips| trips % main.iterations() as u64);
    if last == main || known_rest.is_some_and(|rest| rest < last.lanes.into()) || main.iterations() <= 4 {
        smallvec![main]
    } else {
        smallvec![main, last]
    }
}

pub fn build<'e>(
    f: &mut Function,
    setting: Setting<'e>,
    evolution: &mut Evolution<'e>,
    plan: &Plan,
    main: Shape,
    hints: Hints,
) {
    let Setting { cx, current, .. } = setting;
    if plan.exit.is_some() {
        close_loop(f, current);
    }
    let shapes = shapes(f, plan, main);
    let (original, first) = (f.split_edge(current.preheader, 0), f.add_block_after(current.preheader));
    let mut expander = Expander::before(cx, f.terminator(current.preheader));
    let trips = expander.defined(f, evolution, &plan.trips);
    let is_long = expander.builder(f).icmp_imm(IntPred::Ugt, trips, shapes[shapes.len() - 1].iterations() - 1);
    let jump = f.set_jump(first, original);
    let starts = plan.reductions.iter().map(|reduction| reduction.phi).chain(plan.delayed.iter().copied());
    let starts = starts.map(|phi| (phi, current.start_and_next(f, phi).0)).collect();
    let results = plan.results.iter().copied().filter(|&result| evolution.of(f, result).is_none()).collect::<Vec<_>>();
    let results = results.into_iter().map(|result| (result, f.poison(f.ty(result)))).collect();
    let (done, block) = (f.zero(cx, Type::I64), f.add_block_after(first));
    let mut skeleton = Skeleton {
        setting,
        evolution,
        plan,
        expander: Expander::before(cx, jump),
        trips,
        done,
        starts,
        results,
        block,
    };

    let mut checks: SmallVec<[Value; 8]> =
        plan.safety.checks.iter().map(|check| skeleton.is_safe(f, check, main)).collect();
    for (counter, signed) in skeleton.evolution.assumptions().to_vec() {
        let last = skeleton.expander.builder(f).binary_imm(BinOp::Add, trips, -1);
        checks.push(skeleton.expander.never_wraps(f, skeleton.evolution, (&counter, signed), last));
    }
    for &(index, buffer) in &plan.guards.early_loads {
        checks.push(skeleton.stays_inside(f, index, buffer));
    }
    for (index, &shape) in shapes.iter().enumerate() {
        let latch = skeleton.add_loop(f, shape, shapes.len() > 1);
        let unrolls = index == 0 && plan.trips.as_constant().is_some();
        mark(f, hints, latch, if unrolls { Hints::NO_RUNTIME_UNROLL } else { Hints::NO_UNROLL });
    }
    let mut builder = Builder::before(f, cx, jump);
    match checks.into_iter().reduce(|all, check| builder.binary(BinOp::And, all, check)) {
        Some(all) => {
            // The address of an access that never runs may be poison.
            let all = builder.freeze(all);
            builder.branch(all, block, original);
            set_odds(f, cx, first, [31, 1]);
        }
        None => _ = builder.jump(block),
    }
    Builder::before(f, cx, f.terminator(current.preheader)).branch(is_long, first, original);
    set_odds(f, cx, current.preheader, [7, 1]);
    if let Some((_, stays)) = current.exit_test(f, current.latch).filter(|_| plan.exit.is_some()) {
        set_odds(f, cx, current.latch, if stays { [4, 1] } else { [1, 4] });
    }
    skeleton.resume(f, original);
    mark(f, hints, current.latch, Hints::NO_RUNTIME_UNROLL);
}

fn mark(f: &mut Function, hints: Hints, latch: Block, unrolling: &str) {
    hints.apply(
        f,
        latch,
        &["llvm.loop.vectorize.", "llvm.loop.interleave."],
        &[(Hints::VECTORIZED, Some(1)), (unrolling, None)],
    );
}

impl Skeleton<'_, '_> {
    /// The address `bytes` from where a group is in the iteration with this number.
    fn pointer(&mut self, f: &mut Function, span: Span, iteration: &Linear, bytes: i64) -> Value {
        let address = self.plan.accesses[span.group].address.as_ref().expect("a checked access has a fixed step");
        let offset = self.evolution.at_iteration(address, iteration).offset(bytes);
        self.expander.value(f, self.evolution, address.base, &offset)
    }

    fn is_safe(&mut self, f: &mut Function, check: &Check, shape: Shape) -> Value {
        let advancing = self.are_apart(f, check, shape, false);
        let pause = [check.earlier, check.later].into_iter().find_map(|span| self.plan.accesses[span.group].pause);
        pause.map_or(advancing, |pause| {
            let paused = self.are_apart(f, check, shape, true);
            pause.choose(&mut self.expander.builder(f), advancing, paused)
        })
    }

    /// Pointers are compared, never subtracted: Julia's have no integer value.
    fn are_apart(&mut self, f: &mut Function, check: &Check, shape: Shape, is_paused: bool) -> Value {
        let (plan, first) = (self.plan, Linear::constant(64, 0));
        let step = |span: Span| plan.accesses[span.group].step().expect("a checked access has a constant step");
        let [(low, high), (other_low, other_high)] = if check.by_distance && !is_paused {
            // The later access must not be ahead of the earlier by less than a round. Level with it is fine.
            let (size, round) = (step(check.earlier).abs(), step(check.earlier).abs() * shape.iterations());
            let (behind, ahead) =
                if step(check.earlier) > 0 { (check.earlier, check.later) } else { (check.later, check.earlier) };
            [(behind, behind.low, behind.high - size + round), (ahead, ahead.low, ahead.high - size)]
                .map(|(span, low, high)| (self.pointer(f, span, &first, low), self.pointer(f, span, &first, high)))
        } else {
            let last = plan.trips.clone().offset(-1);
            [check.earlier, check.later].map(|span| {
                let last = if is_paused && plan.accesses[span.group].pause.is_some() { &first } else { &last };
                let (lowest, highest) = if step(span) < 0 { (last, &first) } else { (&first, last) };
                (self.pointer(f, span, lowest, span.low), self.pointer(f, span, highest, span.high))
            })
        };
        let mut builder = self.expander.builder(f);
        let (is_below, is_above) =
            (builder.icmp(IntPred::Ule, other_high, low), builder.icmp(IntPred::Ule, high, other_low));
        builder.binary(BinOp::Or, is_below, is_above)
    }

    /// Whether a load is inside its buffer in all the iterations that vectors may run. An element is at least as large
    /// as what is loaded from it.
    fn stays_inside(&mut self, f: &mut Function, index: usize, buffer: Buffer) -> Value {
        let (load, last) = (&self.plan.accesses[index], self.plan.trips.clone().offset(-1));
        let address = load.address.as_ref().expect("an early load has a fixed step");
        let ends = [&Linear::constant(64, 0), &last].map(|iteration| {
            let offset = self.evolution.at_iteration(address, iteration).offset(load.offset);
            self.expander.integer(f, self.evolution, &offset)
        });
        let (mut b, word) = (self.expander.builder(f), self.setting.cx.align_of(Type::PTR));
        let fields = b.cast(CastOp::AddrSpaceCast, buffer.memory, Type::DERIVED);
        let second_field = b.offset(fields, 8);
        let (length, first) = (b.load(Type::I64, fields, word), b.load(Type::PTR, second_field, word));
        let [data, first] = [buffer.data, first].map(|pointer| b.cast(CastOp::PtrToInt, pointer, Type::I64));
        let (skipped, bytes) = (b.binary(BinOp::Sub, data, first), b.binary_imm(BinOp::Mul, length, load.size));
        let highest = b.binary_imm(BinOp::Add, bytes, -load.size);
        // With more iterations than elements, the distance between the ends could wrap.
        let count = if load.step() == Some(0) { b.int(Type::I64, 1) } else { self.trips };
        let is_short = b.icmp(IntPred::Ule, count, length);
        ends.into_iter().fold(is_short, |all, end| {
            let offset = b.binary(BinOp::Add, skipped, end);
            let is_inside = b.icmp(IntPred::Ule, offset, highest);
            b.binary(BinOp::And, all, is_inside)
        })
    }

    /// Adds one vector loop, behind a test that it has a round to run if `is_guarded`, and gives its latch.
    fn add_loop(&mut self, f: &mut Function, shape: Shape, is_guarded: bool) -> Block {
        let (Setting { cx, current, .. }, plan, guard) = (self.setting, self.plan, self.block);
        let preheader = f.add_block_after(guard);
        let body = f.add_block_after(preheader);
        let latch = if plan.guards.all.is_empty() { body } else { f.add_block_after(body) };
        let after = f.add_block_after(latch);
        self.block = f.add_block_after(after);
        let loc = f.loc(f.terminator(current.latch));
        let mut builder = Builder { f, cx, place: Place::End(guard), loc };
        let end = builder.binary_imm(BinOp::And, self.trips, -shape.iterations());
        if is_guarded {
            let has_round = builder.icmp(IntPred::Ne, end, self.done);
            builder.branch(has_round, preheader, self.block);
        } else {
            builder.jump(preheader);
        }
        f.set_jump(preheader, body);
        let counter = Builder::at_end(f, cx, body).phi(body, Type::I64, &[(preheader, self.done)]);

        let site = Site { preheader, body, latch, after, first: self.done, counter, expander: &mut self.expander };
        let mut emitter = Emitter::new(f, self.setting, self.evolution, plan, shape, Some(site));
        emitter.body(&self.starts);
        let handed_on = plan.delayed.iter().map(|&phi| current.start_and_next(emitter.f, phi).1);
        let kept: Vec<Value> = handed_on.chain(self.results.iter().map(|result| result.0)).collect();
        kept.iter().for_each(|&value| _ = emitter.vector(value));
        let mut builder = Builder { loc, ..emitter.builder() };
        let next = builder.binary_imm(BinOp::Add, counter, shape.iterations());
        builder.f.set_flags(next, Flags::NUW);
        let goes_on = builder.icmp(IntPred::Ne, next, end);
        builder.branch(goes_on, body, after);
        builder.f.add_incoming(counter, latch, next);
        let reached = if latch == body { end } else { builder.phi(after, Type::I64, &[(body, counter), (latch, end)]) };

        emitter.place = Place::End(after);
        let totals: Vec<Value> = plan
            .reductions
            .iter()
            .map(|reduction| emitter.close_reduction(reduction, self.starts[&reduction.phi]))
            .collect();
        let lasts: Vec<Value> = kept.iter().map(|&value| emitter.last(value)).collect();
        f.set_jump(after, self.block);
        let (mut builder, mut news) = (Builder::at_end(f, cx, self.block), totals.into_iter().chain(lasts));
        let mut advance = |old: &mut Value| {
            let new = news.next().expect("each carried value has a new one");
            *old = if is_guarded {
                builder.phi(builder.block(), builder.f.ty(new), &[(guard, *old), (after, new)])
            } else {
                new
            };
        };
        for phi in plan.reductions.iter().map(|reduction| &reduction.phi).chain(&plan.delayed) {
            self.starts.entry(*phi).and_modify(&mut advance);
        }
        self.results.iter_mut().for_each(|result| advance(&mut result.1));
        self.done = match is_guarded && latch != body {
            true => builder.phi(builder.block(), Type::I64, &[(guard, self.done), (after, reached)]),
            // Whichever loops ran, they got this far.
            false => reached,
        };
        latch
    }

    /// Leads from the last vector loop to `original`, the preheader of the original loop, and to the exit.
    fn resume(mut self, f: &mut Function, original: Block) {
        let (Setting { cx, current, .. }, plan) = (self.setting, self.plan);
        let mut builder = Builder::at_end(f, cx, self.block);
        let end = match plan.exit {
            Some(exit) => {
                let is_finished = builder.icmp(IntPred::Eq, self.done, self.trips);
                builder.branch(is_finished, exit, original)
            }
            None => builder.jump(original),
        };
        let (mut expander, done) = (Expander::before(cx, end), Linear::atom(64, Atom::Value(self.done)));
        for (phi, recurrence) in &plan.inductions {
            let offset = self.evolution.at_iteration(recurrence, &done);
            self.starts.insert(*phi, expander.value(f, self.evolution, recurrence.base, &offset));
        }
        for phi in f.phis(current.header).collect::<Vec<_>>() {
            let (start, ty) = (current.start_and_next(f, phi).0, f.ty(phi));
            let inputs: SmallVec<[(Block, Value); 3]> = f
                .preds(original)
                .iter()
                .map(|&pred| (pred, if pred == self.block { self.starts[&phi] } else { start }))
                .collect();
            let resumed = Builder::at_end(f, cx, original).phi(original, ty, &inputs);
            f.set_incoming_from(phi, original, resumed);
        }
        for phi in plan.exit.into_iter().flat_map(|exit| f.phis(exit)).collect::<Vec<_>>() {
            let value = f.incoming_from(phi, current.latch).expect("the latch leads to the exit");
            let total = plan
                .reductions
                .iter()
                .find(|reduction| reduction.next == value)
                .map(|reduction| self.starts[&reduction.phi]);
            let last =
                total.or_else(|| Some(self.results.iter().find(|result| result.0 == value)?.1)).unwrap_or_else(|| {
                    let Some(recurrence) = self.evolution.of(f, value).filter(|_| !current.is_invariant(f, value))
                    else {
                        return value;
                    };
                    let offset = self.evolution.at_iteration(&recurrence, &done.clone().offset(-1));
                    expander.value(f, self.evolution, recurrence.base, &offset)
                });
            f.add_incoming(phi, self.block, last);
        }
    }
}

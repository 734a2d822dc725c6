//! Runs several iterations at a time, without their tests, while enough remain. The loop itself runs the rest.

use super::{Unroll, is_requested};
use crate::likelihood::is_for_size;
use planish_analysis::control::{Evolution, SimpleLoop};
use planish_ir::{BinOp, Builder, Context, Flags, Function, IntPred, Op, Place, Type, Value};
use planish_rewrite::loops::{Expander, Hints, close_loop, copyable_size, set_odds};
use planish_rewrite::values::{CloneMap, erase_if_dead};
use smallvec::SmallVec;

/// Only loops this small spend a real share of their time on the test.
const MAX_SIZE: usize = 10;
const MAX_UNROLLED: usize = 32;
const MAX_FACTOR: usize = 4;
const MAX_ON_REQUEST: usize = 4096;

/// Gives the factor.
pub fn unroll(
    f: &mut Function,
    cx: &Context,
    options: &Unroll,
    evolution: &mut Evolution,
    hints: Hints,
) -> Option<usize> {
    let current = evolution.current;
    let is_straight = |&block: &_| f.op(f.terminator(block)) == Op::Br || block == current.latch;
    let exit = current.only_exit(f).filter(|_| current.blocks().iter().all(is_straight))?;
    let asked = is_requested(hints);
    let size = copyable_size(f, cx, current, if asked { MAX_ON_REQUEST } else { MAX_SIZE })?;
    let is_slow = |inst: Value| match f.op(inst) {
        Op::Call(_) => f.intrinsic(inst).is_none(),
        Op::Binary(op) => op.is_division() || op == BinOp::FDiv,
        _ => false,
    };
    if !asked
        && (is_for_size(f, cx)
            || hints.is_set(Hints::VECTORIZED)
            || current.insts(f).any(is_slow)
            || is_latency_bound(f, evolution))
    {
        return None;
    }
    let back_edges = evolution.back_edges(f)?;
    let is_permitted = if back_edges.terms.is_empty() {
        options.partial
    } else {
        options.runtime && !hints.is_set(Hints::NO_RUNTIME_UNROLL)
    };
    let factor = match hints.value("llvm.loop.unroll.count") {
        Some(count) => (count as usize).min(MAX_ON_REQUEST / size),
        None => 1 << (MAX_UNROLLED / size).clamp(2, MAX_FACTOR).ilog2(),
    };
    if !(is_permitted || asked)
        || factor < 2
        || evolution.range(f, &back_edges).umax < if asked { 1 } else { 2 * factor as u64 }
    {
        return None;
    }
    close_loop(f, current);
    let mut expander = Expander::before(cx, f.terminator(current.preheader));
    // If this wraps to zero, the loop itself runs all the iterations.
    let trips = expander.integer(f, evolution, &back_edges.offset(1));
    build(f, cx, evolution, exit, trips, factor);
    hints.apply(f, current.latch, &["llvm.loop.unroll."], &[(Hints::NO_UNROLL, None)]);
    Some(factor)
}

/// Whether each iteration waits for a slow result of the last, so that the test costs nothing.
fn is_latency_bound(f: &Function, evolution: &mut Evolution) -> bool {
    let current = evolution.current;
    f.phis(current.header).any(|phi| {
        let next = current.start_and_next(f, phi).1;
        let is_one_step =
            f.operands(next).contains(&phi) && f.ty(phi).has_ints() && f.op(next) != Op::Binary(BinOp::Mul);
        !is_one_step && evolution.of(f, phi).is_none()
    })
}

fn build(
    f: &mut Function,
    cx: &Context,
    evolution: &mut Evolution,
    exit: planish_ir::Block,
    trips: Value,
    factor: usize,
) {
    let current: SimpleLoop = evolution.current;
    let phis: SmallVec<[Value; 8]> = f.phis(current.header).collect();
    let steps: SmallVec<[Option<i64>; 8]> =
        phis.iter().map(|&phi| evolution.varying(f, phi)?.step.as_constant()).collect();
    let body: Vec<Value> =
        current.insts(f).filter(|&inst| !f.op(inst).is_terminator() && !phis.contains(&inst)).collect();
    let rest = f.split_edge(current.preheader, 0);
    let main = f.add_block_after(current.preheader);
    let middle = f.add_block_after(main);

    let mut builder = Builder::before(f, cx, f.terminator(current.preheader));
    let covered = if factor.is_power_of_two() {
        builder.binary_imm(BinOp::And, trips, -(factor as i64))
    } else {
        let extra = builder.binary_imm(BinOp::URem, trips, factor as i64);
        builder.binary(BinOp::Sub, trips, extra)
    };
    let is_short = builder.icmp_imm(IntPred::Ult, trips, factor as i64);
    builder.branch(is_short, rest, main);

    builder.place = Place::End(main);
    let zero = builder.zero(Type::I64);
    let counter = builder.phi(main, Type::I64, &[(current.preheader, zero)]);
    let starts: SmallVec<[Value; 8]> = phis.iter().map(|&phi| current.start_and_next(builder.f, phi).0).collect();
    let carried: SmallVec<[Value; 8]> =
        starts.iter().map(|&start| builder.phi(main, builder.f.ty(start), &[(current.preheader, start)])).collect();
    let (mut values, mut map, first_new) = (carried.clone(), CloneMap::default(), builder.f.value_count());
    for done in 1..=factor as i64 {
        map.values.extend(phis.iter().copied().zip(values.iter().copied()));
        for &inst in &body {
            if builder.f.is_phi(inst) {
                map.values.insert(inst, map.value(builder.f.operand(inst, 0)));
            } else {
                map.clone_inst(builder.f, cx, inst, Place::End(main));
            }
        }
        for (index, &phi) in phis.iter().enumerate() {
            // Counters step from the phi, not from each other.
            values[index] = match steps[index].map(|step| step.wrapping_mul(done)) {
                Some(distance) if builder.f.ty(phi).is_int() => {
                    builder.binary_imm(BinOp::Add, carried[index], distance)
                }
                Some(distance) => {
                    let distance = builder.int(Type::I64, distance);
                    builder.gep(Type::I8, Flags::NONE, carried[index], &[distance])
                }
                None => map.value(current.start_and_next(builder.f, phi).1),
            };
        }
    }
    let counted = builder.binary_imm(BinOp::Add, counter, factor as i64);
    let goes_on = builder.icmp(IntPred::Ne, counted, covered);
    builder.branch(goes_on, main, middle);
    builder.place = Place::End(middle);
    let is_done = builder.icmp(IntPred::Eq, covered, trips);
    builder.branch(is_done, exit, rest);
    builder.f.add_incoming(counter, main, counted);
    for (index, &phi) in phis.iter().enumerate() {
        builder.f.add_incoming(carried[index], main, values[index]);
        let resumed =
            builder.phi(rest, builder.f.ty(phi), &[(current.preheader, starts[index]), (middle, values[index])]);
        builder.f.set_incoming_from(phi, rest, resumed);
    }
    for phi in f.phis(exit).collect::<SmallVec<[Value; 8]>>() {
        let last = f.incoming_from(phi, current.latch).expect("the latch leads to the exit");
        f.add_incoming(phi, middle, map.value(last));
    }
    set_odds(f, cx, current.preheader, [1, 3]);
    set_odds(f, cx, current.latch, if f.succs(current.latch)[0] == exit { [2, 3] } else { [3, 2] });
    Hints::of(f, cx, current.latch).apply(f, main, &["llvm.loop.unroll."], &[(Hints::NO_UNROLL, None)]);
    for index in (first_new..f.value_count()).rev() {
        erase_if_dead(f, cx, Value::from_u32(index as u32));
    }
}

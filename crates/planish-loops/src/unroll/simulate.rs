//! Counts a loop's iterations by running its test on constants, for counters that halve, double or shift.

use planish_analysis::control::SimpleLoop;
use planish_ir::{Constant, Context, Function, Op, Value};
use planish_rewrite::values::fold;
use smallvec::SmallVec;

const MAX_TRIPS: u64 = 32;
const MAX_STEPS: usize = 12;

/// The header's phis and the arithmetic that `value` is computed by, if it all starts from constants.
fn recipe(f: &Function, current: SimpleLoop, value: Value) -> Option<SmallVec<[Value; MAX_STEPS]>> {
    let (mut steps, mut pending) = (SmallVec::new(), SmallVec::<[Value; 8]>::from_slice(&[value]));
    while let Some(value) = pending.pop() {
        match f.op(value) {
            Op::Int(_) => continue,
            _ if steps.contains(&value) => continue,
            _ if steps.len() == MAX_STEPS || !f.ty(value).is_int() || current.is_invariant(f, value) => return None,
            Op::Phi if f.block(value) == current.header => {
                pending.extend(<[Value; 2]>::from(current.start_and_next(f, value)))
            }
            Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::Select => pending.extend_from_slice(f.operands(value)),
            _ => return None,
        }
        steps.push(value);
    }
    Some(steps)
}

/// Whether a phi of the header is a constant in each iteration.
pub fn is_counter(f: &Function, current: SimpleLoop, phi: Value) -> bool {
    recipe(f, current, phi).is_some()
}

/// How many iterations run before the latch leaves, if that is few. Counters that only add are left to evolution.
pub fn trips(f: &Function, cx: &Context, current: SimpleLoop) -> Option<u64> {
    let (condition, stays) = current.exit_test(f, current.latch)?;
    let mut steps = recipe(f, current, condition)?;
    if steps.iter().all(|&step| matches!(f.op(step), Op::Phi | Op::ICmp(_) | Op::Binary(planish_ir::BinOp::Add))) {
        return None;
    }
    steps.sort_by_key(|&step| (current.tree.rpo_index(f.block(step)), f.position(step)));
    let lookup = |known: &[Constant], value: Value| {
        f.as_constant(value).or_else(|| known.get(steps.iter().position(|&step| step == value)?).copied())
    };
    let mut before = SmallVec::<[Constant; MAX_STEPS]>::new();
    for trip in 1..=MAX_TRIPS {
        let mut now = SmallVec::<[Constant; MAX_STEPS]>::new();
        for &step in &steps {
            now.push(if f.is_phi(step) {
                let (start, next) = current.start_and_next(f, step);
                lookup(&before, if trip == 1 { start } else { next })?
            } else {
                let operands: SmallVec<[Constant; 3]> =
                    f.operands(step).iter().map(|&operand| lookup(&now, operand)).collect::<Option<_>>()?;
                fold(cx, f.op(step), f.ty(step), f.flags(step), &operands)?
            });
        }
        if (cx.bits_of_constant(lookup(&now, condition)?)? != 0) != stays {
            return Some(trip);
        }
        before = now;
    }
    None
}

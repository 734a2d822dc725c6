//! Which operands of a bundle's scalars make the next bundles.

use super::tree::{Bundle, opposite};
use planish_analysis::facts::base_and_offset;
use planish_ir::{CastOp, Context, Function, Intrinsic, Op, Value};
use smallvec::SmallVec;

/// The operands that become vectors.
pub(super) fn lane_operands(f: &Function, inst: Value) -> Option<std::ops::Range<usize>> {
    use Intrinsic::*;
    match f.op(inst) {
        Op::Store(_) => Some(0..1),
        Op::Binary(op) if op.is_division() => None,
        Op::Cast(CastOp::AddrSpaceCast) => None,
        Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select => {
            Some(0..f.operands(inst).len())
        }
        _ => match f.intrinsic(inst)? {
            Abs => Some(1..2),
            SMin | SMax | UMin | UMax | FAbs | Sqrt | FMulAdd | Fma | Floor | Ceil | CopySign | UAddSat | USubSat => {
                Some(1..f.operands(inst).len())
            }
            _ => None,
        },
    }
}

fn commutes(f: &Function, scalar: Value) -> bool {
    use Intrinsic::*;
    matches!(f.op(scalar), Op::Binary(op) if op.is_commutative())
        || matches!(f.intrinsic(scalar), Some(SMin | SMax | UMin | UMax | FMulAdd | Fma))
}

/// How well `next` would follow `previous` in a bundle.
fn affinity(f: &Function, cx: &Context, previous: Value, next: Value, depth: u32) -> u32 {
    match (f.op(previous), f.op(next)) {
        _ if previous == next => 3 + 6 * u32::from(depth > 0 && matches!(f.op(next), Op::Binary(_))),
        _ if f.is_constant(previous) && f.is_constant(next) => 3,
        (Op::Load(_), Op::Load(_)) => {
            let [first, second] = [previous, next].map(|load| base_and_offset(f, cx, f.operand(load, 0)));
            match first.0 == second.0 {
                true if first.1.abs_diff(second.1) == cx.store_size(f.ty(next)) => 5,
                is_near => 1 + u32::from(is_near),
            }
        }
        (Op::ExtractElement, Op::ExtractElement) if f.operand(previous, 0) == f.operand(next, 0) => 4,
        (Op::Phi, Op::Phi) => 3 * u32::from(f.block(previous) == f.block(next)),
        (op, other) if (op != other && opposite(op) != Some(other)) || !f.is_inst(previous) || !f.is_inst(next) => 0,
        (Op::Binary(_), _) if depth > 0 => {
            let ((a, b), (c, d)) = (f.pair(previous), f.pair(next));
            let both = |c, d| affinity(f, cx, a, c, depth - 1) + affinity(f, cx, b, d, depth - 1);
            2 + if commutes(f, next) { both(c, d).max(both(d, c)) } else { both(c, d) }
        }
        _ => 2,
    }
}

/// A bundle for each operand, with those of commutative operations exchanged where that matches the lane before.
pub(super) fn operand_bundles(
    f: &Function,
    cx: &Context,
    scalars: &[Value],
    operands: std::ops::Range<usize>,
) -> SmallVec<[Bundle; 3]> {
    let mut columns: SmallVec<[Bundle; 3]> =
        operands.map(|operand| scalars.iter().map(|&scalar| f.operand(scalar, operand)).collect()).collect();
    if let [left, right, ..] = &mut columns[..] {
        for lane in 1..scalars.len() {
            // The first lane has no other reason for its order.
            let Some(turned) =
                [lane, 0].into_iter().take(if lane == 1 { 2 } else { 1 }).find(|&at| commutes(f, scalars[at]))
            else {
                continue;
            };
            let score =
                |a: Value, b: Value| affinity(f, cx, left[lane - 1], a, 1) + affinity(f, cx, right[lane - 1], b, 1);
            if score(right[lane], left[lane]) > score(left[lane], right[lane]) {
                std::mem::swap(&mut left[turned], &mut right[turned]);
            }
        }
    }
    columns
}

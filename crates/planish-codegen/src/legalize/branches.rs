//! Chooses between branches and straight-line code.

use super::edges::add_edge_like;
use planish_analysis::control::branch_weights;
use planish_ir::{BinOp, Block, Builder, Context, Function, Op, Place, TailKind, Type, Value, Word};

/// A branch on a longer chain of conditions is not split further.
const MAX_SPLITS: usize = 8;
/// A select this lopsided is cheaper as a branch.
const PREDICTABLE_RATIO: u64 = 99;

pub(super) fn set_weights(f: &mut Function, cx: &Context, branch: Value, weights: &[u64]) {
    let excess = weights.iter().max().map_or(0, |most| (64 - most.leading_zeros()).saturating_sub(31));
    let weights = weights.iter().map(|weight| cx.md_value(cx.const_int(Type::I32, (weight >> excess).max(1) as i64)));
    let node = cx.md_tuple(std::iter::once(cx.md_string("branch_weights")).chain(weights));
    f.set_attachment(branch, Word::PROF, Some(node));
}

/// A call is only a tail call if its own block returns, so it gets a copy of a return that it jumps to.
pub(super) fn return_after_tail_call(f: &mut Function, block: Block) {
    let (jump, &[target]) = (f.terminator(block), f.succs(block)) else { return };
    let is_tail_call = |&call: &Value| {
        matches!(f.op(call), Op::Call(info) if info.tail == TailKind::Tail) && f.intrinsic(call).is_none()
    };
    let (Some(call), Op::Br) = (f.prev(jump).filter(is_tail_call), f.op(jump)) else { return };
    let ret = f.terminator(target);
    if f.op(ret) != Op::Ret || f.prev(ret).is_some_and(|before| !f.is_phi(before)) {
        return;
    }
    let passes_result = |phi: Value| f.uses(call).any(|at| at.user == phi && f.use_block(at) == block);
    match *f.operands(ret) {
        [] => _ = f.set_terminator(block, Op::Ret, &[], &[]),
        [phi] if f.block_of(phi) == Some(target) && passes_result(phi) => {
            _ = f.set_terminator(block, Op::Ret, &[call], &[])
        }
        _ => {}
    }
}

/// The two sides of a conjunction (`true`) or disjunction that nothing else uses.
fn as_junction(f: &Function, value: Value) -> Option<(bool, Value, Value)> {
    if !f.has_one_use(value) {
        return None;
    }
    match (f.op(value), f.operands(value)) {
        (Op::Binary(op @ (BinOp::And | BinOp::Or)), &[left, right]) => Some((op == BinOp::And, left, right)),
        (Op::Select, &[left, right, otherwise]) if f.is_zero(otherwise) => Some((true, left, right)),
        (Op::Select, &[left, otherwise, right]) if f.is_all_ones(otherwise) => Some((false, left, right)),
        _ => None,
    }
}

/// Two compares that each feed a jump are quicker than combining their results.
pub(super) fn split_conditions(f: &mut Function, cx: &Context, first: Block) {
    let mut pending = smallvec::SmallVec::<[Block; 4]>::from_slice(&[first]);
    for _ in 0..MAX_SPLITS {
        let Some(block) = pending.pop() else { return };
        let branch = f.terminator(block);
        let (Op::CondBr, &[if_true, if_false]) = (f.op(branch), f.succs(block)) else { continue };
        let condition = f.operand(branch, 0);
        let Some((both, left, right)) = as_junction(f, condition) else { continue };
        let is_test = |side| matches!(f.op(side), Op::ICmp(_) | Op::FCmp(_)) || as_junction(f, side).is_some();
        let predictable = f.attachment(branch, Word::UNPREDICTABLE).is_none();
        if if_true == if_false || !(is_test(left) || is_test(right)) || !predictable {
            continue;
        }
        let (second, weights) = (f.add_block_after(block), branch_weights(f, cx, branch, 2));
        [if_true, if_false].into_iter().for_each(|target| add_edge_like(f, second, block, target));
        let later = f.set_terminator(second, Op::CondBr, &[right], &[if_true, if_false]);
        f.copy_attachments(branch, later);
        f.set_operand(branch, 0, left);
        f.set_succ(block, usize::from(!both), second);
        f.erase(condition);
        if matches!(f.op(right), Op::ICmp(_) | Op::FCmp(_)) && f.has_one_use(right) && f.block_of(right) == Some(block)
        {
            f.place(right, Place::Before(later));
        }
        // Each test is taken to decide half of the cases that either could.
        if let Some(&[yes, no]) = weights.as_deref() {
            set_weights(f, cx, branch, &if both { [2 * yes + no, no] } else { [yes, yes + 2 * no] });
            set_weights(f, cx, later, &if both { [2 * yes, no] } else { [yes, 2 * no] });
        }
        pending.extend([block, second]);
    }
}

/// Whether an arm of `select` is slow to compute, and need not be computed unless it is chosen.
fn is_costly_arm(f: &Function, select: Value, arm: Value) -> bool {
    let is_slow = matches!(f.op(arm), Op::Binary(op) if op.is_division() || op == BinOp::FDiv);
    is_slow && f.has_one_use(arm) && f.block_of(arm) == Some(f.block(select))
}

pub(super) fn prefers_branch(f: &Function, cx: &Context, select: Value) -> bool {
    let &[condition, if_true, if_false] = f.operands(select) else { return false };
    if f.ty(condition) != Type::I1 || f.attachment(select, Word::UNPREDICTABLE).is_some() {
        return false;
    }
    let is_lopsided = |weights: &[u64]| weights[0].max(weights[1]) > PREDICTABLE_RATIO * weights[0].min(weights[1]);
    is_costly_arm(f, select, if_true)
        || is_costly_arm(f, select, if_false)
        || branch_weights(f, cx, select, 2).is_some_and(|weights| is_lopsided(&weights))
}

/// Gives the new branch.
pub(super) fn select_to_branch(f: &mut Function, cx: &Context, select: Value) -> Value {
    let (block, ty, condition) = (f.block(select), f.ty(select), f.operand(select, 0));
    let arms = [1, 2].map(|index| f.operand(select, index)).map(|arm| (arm, is_costly_arm(f, select, arm)));
    let join = f.split_block(select);
    let incoming = arms.map(|(arm, sinks)| {
        let side = f.add_block_after(block);
        let jump = f.set_jump(side, join);
        if sinks {
            f.place(arm, Place::Before(jump));
        }
        (side, arm)
    });
    let branch = f.set_terminator(block, Op::CondBr, &[condition], &incoming.map(|entry| entry.0));
    f.copy_attachments(select, branch);
    let phi = Builder::before(f, cx, select).phi(join, ty, &incoming);
    f.replace(select, phi);
    branch
}

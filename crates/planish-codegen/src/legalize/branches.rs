//! Chooses between branches and straight-line code.

use super::edges::add_edge_like;
use planish_analysis::control::branch_weights;
use planish_ir::{BinOp, Block, Builder, Context, Function, IntPred, Op, Place, TailKind, Type, Value, Word};
use smallvec::SmallVec;

/// A branch on a longer chain of conditions is not split further.
const MAX_SPLITS: usize = 8;
const MAX_PREDS: usize = 512;
/// A select this lopsided is cheaper as a branch.
const PREDICTABLE_RATIO: u64 = 99;
/// How many times a running extreme is taken to stay for each time that it changes.
const RARE_RATIO: u64 = 15;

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
    if f.op(ret) != Op::Ret || f.preds(target).len() > MAX_PREDS || f.prev(ret).is_some_and(|before| !f.is_phi(before))
    {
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

/// Gives an operand, without a `freeze` that only it needs. A machine's one look at a test sees one outcome anyway.
fn thaw(f: &mut Function, user: Value, index: usize) -> Value {
    let operand = f.operand(user, index);
    if f.op(operand) == Op::Freeze && f.has_one_use(operand) && f.block(operand) == f.block(user) {
        f.replace(operand, f.operand(operand, 0));
    }
    f.operand(user, index)
}

/// Two compares that each feed a jump are quicker than combining their results.
pub(super) fn split_conditions(f: &mut Function, cx: &Context, first: Block) {
    let mut pending = SmallVec::<[Block; 4]>::from_slice(&[first]);
    for _ in 0..MAX_SPLITS {
        let Some(block) = pending.pop() else { return };
        let branch = f.terminator(block);
        let (Op::CondBr, &[if_true, if_false]) = (f.op(branch), f.succs(block)) else { continue };
        let condition = thaw(f, branch, 0);
        if as_junction(f, condition).is_some() {
            (0..f.operands(condition).len()).for_each(|side| _ = thaw(f, condition, side));
        }
        let Some((both, left, right)) = as_junction(f, condition) else { continue };
        let is_test = |side| matches!(f.op(side), Op::ICmp(_) | Op::FCmp(_)) || as_junction(f, side).is_some();
        let predictable = f.attachment(branch, Word::UNPREDICTABLE).is_none();
        // Changing an edge takes time for each of the target's other edges.
        let is_crowded = [if_true, if_false].into_iter().any(|target| f.preds(target).len() > MAX_PREDS);
        if if_true == if_false || is_crowded || !(is_test(left) || is_test(right)) || !predictable {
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

/// Whether `select` keeps what a loop has found so far unless a compare with the running minimum or maximum says
/// otherwise. Such updates grow rare, so a branch predicts them, and frees the compare from waiting for the last turn.
fn tracks_extreme(f: &Function, select: Value) -> bool {
    let (condition, arms) = (f.operand(select, 0), &f.operands(select)[1..]);
    let is_ordering =
        matches!(f.op(condition), Op::FCmp(_)) || matches!(f.op(condition), Op::ICmp(pred) if !pred.is_equality());
    let is_carried =
        |phi: Value, update: Value| f.is_phi(phi) && f.operands(phi).len() == 2 && f.operands(phi).contains(&update);
    let Some(&kept) = arms.iter().find(|&&arm| is_ordering && is_carried(arm, select)) else { return false };
    // Behind an inner loop or a join, the wait is hidden anyway.
    let mut way_here = std::iter::successors(Some(f.block(select)), |&block| f.single_pred(block)).take(MAX_SPLITS);
    if !way_here.any(|block| block == f.block(kept)) {
        return false;
    }
    let (left, right) = f.pair(condition);
    [(left, right), (right, left)].into_iter().any(|(best, candidate)| {
        // The extreme is either carried beside its place, or loaded from it on each turn.
        let is_extreme = |&update: &Value| {
            let operands = f.operands(update);
            update != select && operands.contains(&best) && operands.contains(&candidate) && f.op(update) == Op::Select
        };
        let other = if kept == arms[0] { arms[1] } else { arms[0] };
        (f.is_phi(best) && f.operands(best).iter().take(2).any(is_extreme))
            || (is_loaded_at(f, best, kept) && is_loaded_at(f, candidate, other) && !f.operands(other).contains(&kept))
    })
}

/// Whether `value` is loaded from the address `place`, or from an array at that index.
fn is_loaded_at(f: &Function, value: Value, place: Value) -> bool {
    let uncast = |value: Value| if matches!(f.op(value), Op::Cast(_)) { f.operand(value, 0) } else { value };
    let address = matches!(f.op(value), Op::Load(_)).then(|| f.operand(value, 0));
    let is_indexed = |address| {
        matches!(f.op(address), Op::Gep(_)) && f.operands(address).iter().any(|&index| uncast(index) == uncast(place))
    };
    address.is_some_and(|address| address == place || is_indexed(address))
}

/// The two values between which `condition` makes `inst` choose, if it does.
fn as_select_on(f: &Function, inst: Value, condition: Value) -> Option<[Value; 2]> {
    let (Op::Select, &[own, if_true, if_false]) = (f.op(inst), f.operands(inst)) else { return None };
    if own == condition {
        return Some([if_true, if_false]);
    }
    // A minimum or maximum of the same two values may follow either compare, since they differ only for equal ones.
    let (Op::ICmp(pred), Op::ICmp(own_pred)) = (f.op(condition), f.op(own)) else { return None };
    let ((left, right), is_greater) = (f.pair(condition), |pred: IntPred| pred.accepts(std::cmp::Ordering::Greater));
    let is_alike = !pred.is_equality() && !own_pred.is_equality() && pred.is_signed() == own_pred.is_signed();
    let is_extreme = f.pair(own) == (if_true, if_false) && [(left, right), (right, left)].contains(&f.pair(own));
    (is_alike && is_extreme)
        .then(|| if is_greater(pred) == is_greater(own_pred) { [left, right] } else { [right, left] })
}

pub(super) fn prefers_branch(f: &Function, cx: &Context, select: Value) -> bool {
    let &[condition, if_true, if_false] = f.operands(select) else { return false };
    if f.ty(condition) != Type::I1 || f.attachment(select, Word::UNPREDICTABLE).is_some() {
        return false;
    }
    let is_lopsided = |weights: &[u64]| weights[0].max(weights[1]) > PREDICTABLE_RATIO * weights[0].min(weights[1]);
    is_costly_arm(f, select, if_true)
        || tracks_extreme(f, select)
        || is_costly_arm(f, select, if_false)
        || branch_weights(f, cx, select, 2).is_some_and(|weights| is_lopsided(&weights))
}

/// Gives the new branch. Neighbouring choices by the same condition become phis too.
pub(super) fn select_to_branch(f: &mut Function, cx: &Context, select: Value) -> Value {
    const NEIGHBOURS: usize = 4;
    let (block, condition, is_rare) = (f.block(select), f.operand(select, 0), tracks_extreme(f, select));
    let view = &*f;
    let around = |step: fn(&Function, Value) -> Option<Value>| {
        std::iter::successors(step(view, select), move |&inst| step(view, inst)).take(NEIGHBOURS)
    };
    let is_ready = |arm: &Value| f.block_of(*arm) != Some(block) || f.comes_before(*arm, select);
    let can_wait = |inst: Value| {
        f.users(inst).all(|user| f.is_phi(user) || f.block(user) != block || f.comes_before(select, user))
    };
    let mut choices: SmallVec<[(Value, [Value; 2]); 4]> = std::iter::once(select)
        .chain(around(Function::prev).filter(|&inst| can_wait(inst)))
        .chain(around(Function::next))
        .filter_map(|inst| Some((inst, as_select_on(f, inst, condition).filter(|arms| arms.iter().all(is_ready))?)))
        .collect();
    let chosen: SmallVec<[Value; 4]> = choices.iter().map(|choice| choice.0).collect();
    choices.retain(|(inst, arms)| *inst == select || !arms.iter().any(|arm| chosen.contains(arm)));
    let (arms, join) = (choices[0].1.map(|arm| (arm, is_costly_arm(f, select, arm))), f.split_block(select));
    let sides = arms.map(|(arm, sinks)| {
        let side = f.add_block_after(block);
        let jump = f.set_jump(side, join);
        if sinks {
            f.place(arm, Place::Before(jump));
        }
        side
    });
    let branch = f.set_terminator(block, Op::CondBr, &[condition], &sides);
    f.copy_attachments(select, branch);
    if is_rare {
        let keeps_if_true = f.is_phi(arms[0].0) && f.operands(arms[0].0).contains(&select);
        set_weights(f, cx, branch, &if keeps_if_true { [RARE_RATIO, 1] } else { [1, RARE_RATIO] });
    }
    for (inst, [if_true, if_false]) in choices {
        let ty = f.ty(inst);
        let phi = Builder::before(f, cx, inst).phi(join, ty, &[(sides[0], if_true), (sides[1], if_false)]);
        f.replace(inst, phi);
    }
    branch
}

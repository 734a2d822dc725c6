//! Removing what no longer matters: dead instructions, decided branches and code that cannot run.

use planish_analysis::facts::is_removable_allocation;
use planish_ir::{Block, Compound, Context, Function, Intrinsic, Op, Place, Value, Word};
use smallvec::SmallVec;

/// Whether an instruction may be erased once nothing uses it.
#[inline]
pub fn is_removable(f: &Function, cx: &Context, inst: Value) -> bool {
    match f.op(inst) {
        Op::Call(_) => is_removable_call(f, cx, inst),
        Op::Load(access) => access.is_unordered(),
        Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Fence(..) | Op::VaArg | Op::LandingPad { .. } => {
            false
        }
        op => !op.is_terminator(),
    }
}

fn is_removable_call(f: &Function, cx: &Context, call: Value) -> bool {
    match f.intrinsic(call) {
        Some(Intrinsic::StackSave | Intrinsic::GcAllocObj | Intrinsic::TypeOf) => true,
        Some(Intrinsic::Assume) => f.is_all_ones(f.operand(call, 1)) && f.bundle_shapes(call).is_empty(),
        Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
            f.operands(call).last().is_some_and(|&slot| f.is_constant(slot))
        }
        _ if !f.has_side_effects(cx, call) => true,
        _ => f.ty(call).is_ptr() && is_removable_allocation(f, cx, call),
    }
}

/// Erases `value` if it is an unused instruction that is removable, with whatever that leaves dead.
#[inline]
pub fn erase_if_dead(f: &mut Function, cx: &Context, value: Value) -> bool {
    let is_dead = !f.is_used(value) && f.is_inst(value) && is_removable(f, cx, value);
    if is_dead {
        erase_with_dead_operands(f, cx, value);
    }
    is_dead
}

/// Erases any instruction but a terminator, with whatever that leaves dead.
pub fn erase_with_dead_operands(f: &mut Function, cx: &Context, inst: Value) {
    let mut pending = SmallVec::<[Value; 16]>::from_slice(f.operands(inst));
    f.erase(inst);
    while let Some(value) = pending.pop() {
        if !f.is_used(value) && f.is_inst(value) && is_removable(f, cx, value) {
            pending.extend_from_slice(f.operands(value));
            f.erase(value);
        }
    }
}

/// As `Function::replace`, also erasing whatever that leaves dead.
#[inline]
pub fn replace_and_erase(f: &mut Function, cx: &Context, old: Value, new: Value) {
    f.replace_uses(old, new);
    erase_with_dead_operands(f, cx, old);
}

/// Turns a branch that can go only one way into a jump, and says whether it did.
#[inline]
pub fn fold_terminator(f: &mut Function, cx: &Context, block: Block) -> bool {
    let (end, succs) = (f.terminator(block), f.succs(block));
    if !matches!(f.op(end), Op::CondBr | Op::Switch | Op::IndirectBr) || succs.is_empty() {
        return false;
    }
    let tested = f.operand(end, 0);
    let target = match (f.op(end), f.op(tested)) {
        _ if succs.iter().all(|&succ| succ == succs[0]) => succs[0],
        (_, Op::Undef | Op::Poison) => succs[succs.len() - 1],
        (Op::CondBr, Op::Int(truth)) => succs[usize::from(truth == 0)],
        (Op::Switch, Op::Int(_) | Op::Zero | Op::Compound(_)) => {
            succs[f.operands(end)[1..].iter().position(|&case| case == tested).map_or(0, |index| index + 1)]
        }
        (Op::IndirectBr, Op::Compound(id)) => match *cx.compound(id) {
            Compound::BlockAddress(owner, target) if owner == f.id() && succs.contains(&target) => target,
            _ => return false,
        },
        _ => return false,
    };
    let hints = f.attachment(end, Word::LOOP);
    let jump = f.set_jump(block, target);
    f.set_attachment(jump, Word::LOOP, hints);
    erase_if_dead(f, cx, tested);
    true
}

/// Replaces `first` and the rest of its block by `unreachable`.
pub fn make_unreachable(f: &mut Function, first: Value) {
    let before = f.prev(first);
    let end = f.set_terminator(f.block(first), Op::Unreachable, &[], &[]);
    while let Some(inst) = f.prev(end).filter(|&inst| Some(inst) != before) {
        f.erase(inst);
    }
}

/// Turns an invoke that cannot unwind into a call and a jump.
pub fn invoke_to_call(f: &mut Function, invoke: Value) {
    let (block, Op::Invoke(info)) = (f.block(invoke), f.op(invoke)) else { panic!("the value is an invoke") };
    let normal = f.succs(block)[0];
    f.set_op(invoke, Op::Call(info));
    f.set_attachment(invoke, Word::PROF, None);
    let jump = f.insert(Place::End(block), Op::Br, planish_ir::Type::VOID, &[]);
    f.set_loc(jump, f.loc(invoke));
    f.set_succs(block, &[normal]);
}

/// Replaces each value by the constant beside it, and then folds whatever that decides, branches included.
pub fn propagate_constants(f: &mut Function, cx: &Context, mut known: Vec<(Value, Value)>) {
    let mut lost_edge = false;
    while let Some((value, constant)) = known.pop() {
        let users: SmallVec<[Value; 8]> = f.users(value).collect();
        f.replace_uses(value, constant);
        erase_if_dead(f, cx, value);
        for user in users {
            if f.is_inst(user) && f.op(user).is_terminator() {
                lost_edge |= fold_terminator(f, cx, f.block(user));
            } else if f.is_inst(user) {
                let folded = super::simplify(f, cx, user, super::Effort::Quick);
                known.extend(folded.filter(|&folded| f.is_constant(folded)).map(|folded| (user, folded)));
            }
        }
    }
    if lost_edge {
        f.remove_unreachable_blocks();
    }
}

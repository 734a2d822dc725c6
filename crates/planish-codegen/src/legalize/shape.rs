//! One walk over a legalized function that shapes it for good selection.

use super::{Legality, accesses, branches, chains, schedule};
use planish_ir::{BinOp, Context, Function, Op, Place, Value};

pub(super) fn shape(f: &mut Function, cx: &Context, target: &dyn Legality) {
    let (mut next, mut indices, mut ready) = (Some(f.entry()), Vec::new(), Vec::new());
    while let Some(block) = next {
        next = f.next_block(block);
        if f.succs(block).contains(&block) {
            chains::shorten(f, block, &mut ready);
        }
        branches::split_conditions(f, cx, block);
        branches::return_after_tail_call(f, block);
        let (mut current, mut vector_values) = (f.last_inst(block), 0);
        while let Some(inst) = current {
            vector_values += usize::from(schedule::takes_vector_register(f, inst));
            let earlier = f.prev(inst);
            if delay_step(f, inst) {
                current = earlier;
                continue;
            }
            let replacement = match f.op(inst) {
                Op::Select if branches::prefers_branch(f, cx, inst) => Some(branches::select_to_branch(f, cx, inst)),
                Op::Binary(BinOp::Or | BinOp::Add) if f.ty(inst).is_int() && !f.is_constant(f.operand(inst, 1)) => {
                    accesses::merge_loads(f, cx, inst)
                }
                Op::Store(_) => accesses::merge_stores(f, cx, inst),
                _ => None,
            };
            current = f.prev(replacement.unwrap_or(inst));
        }
        if vector_values > target.vector_registers() {
            schedule::lower_pressure(f, cx, block, target.vector_registers(), &mut indices);
        }
    }
}

/// Moves `x + constant` after the last use of `x` in its block, if nothing needs it sooner. It can then take over the
/// register of `x`. Says whether the instruction moved.
fn delay_step(f: &mut Function, step: Value) -> bool {
    const MAX_USERS: usize = 8;
    let (Op::Gep(_) | Op::Binary(BinOp::Add), &[old, amount]) = (f.op(step), f.operands(step)) else { return false };
    if !f.is_constant(amount) || !(2..=MAX_USERS).contains(&f.use_count(old)) || f.use_count(step) > MAX_USERS {
        return false;
    }
    let is_later = |&user: &Value| f.block(user) == f.block(step) && f.comes_before(step, user);
    let Some(last) = f.users(old).filter(is_later).max_by_key(|&user| f.position(user)) else { return false };
    let is_access = f.address(last).is_some() && matches!(f.op(last), Op::Load(_) | Op::Store(_));
    let next =
        f.next(last).filter(|_| is_access && f.users(step).filter(is_later).all(|user| f.comes_before(last, user)));
    next.inspect(|&next| f.place(step, Place::Before(next))).is_some()
}

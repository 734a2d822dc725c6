//! One walk over a legalized function that shapes it for good selection.

use super::{Legality, accesses, branches, schedule};
use planish_ir::{BinOp, Context, Function, Op};

pub(super) fn shape(f: &mut Function, cx: &Context, target: &dyn Legality) {
    let (mut next, mut indices) = (Some(f.entry()), Vec::new());
    while let Some(block) = next {
        next = f.next_block(block);
        branches::split_conditions(f, cx, block);
        branches::return_after_tail_call(f, block);
        let (mut current, mut vector_values) = (f.last_inst(block), 0);
        while let Some(inst) = current {
            vector_values += usize::from(schedule::takes_vector_register(f, inst));
            let replacement = match f.op(inst) {
                Op::Select if branches::prefers_branch(f, cx, inst) => Some(branches::select_to_branch(f, cx, inst)),
                Op::Binary(BinOp::Or) if f.ty(inst).is_int() => accesses::merge_loads(f, cx, inst),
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

//! Passes about address spaces.

mod invariants;
mod propagate;
mod remove;

pub(crate) use invariants::check_invariants;
pub(crate) use propagate::propagate;
pub(crate) use remove::Mapping;

use planish_ir::{CallInfo, Context, Function, Op, Type, Value};
use smallvec::SmallVec;

/// After a pointer operand of `memcpy` or its like changed address space, calls the overload that fits.
pub(crate) fn match_callee_to_operands(f: &mut Function, cx: &Context, inst: Value) {
    let (Op::Call(info), Some(intrinsic)) = (f.op(inst), f.intrinsic(inst)) else { return };
    let params: SmallVec<[Type; 4]> = f.call_args(inst).iter().map(|&arg| f.ty(arg)).collect();
    let ty = cx.function_type(f.ty(inst), &params, false);
    let callee = f.global(cx, cx.declare_intrinsic(intrinsic, ty));
    f.set_operand(inst, 0, callee);
    f.set_op(inst, Op::Call(CallInfo { ty, ..info }));
}

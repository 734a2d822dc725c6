//! `DemoteFloat16`: where the CPU has no 16-bit arithmetic, computes in `float` and rounds after every operation.

use planish_ir::{AttrSlot, Builder, CastOp, Context, Flags, Function, Holds, Op, Result, Type, Value};
use planish_pass::Analyses;
use smallvec::SmallVec;

pub(crate) fn run(f: &mut Function, cx: &Context, _: &mut Analyses) -> Result<()> {
    if !f.may_hold(Holds::Half) {
        return Ok(());
    }
    let attrs = f.own_attrs(cx, AttrSlot::Function);
    let is_emulated = |ty: Type| match ty.scalar() {
        Type::HALF => attrs.string("julia.hasfp16") != Some("true"),
        Type::BFLOAT => attrs.string("julia.hasbf16") != Some("true"),
        _ => false,
    };
    // Fast math does not ask for exact rounding.
    let computes = |&inst: &Value| {
        matches!(f.op(inst), Op::Binary(_) | Op::FCmp(_))
            && !f.flags(inst).has(Flags::FAST)
            && is_emulated(f.ty(f.operand(inst, 0)))
    };
    for inst in f.all_insts().filter(computes).collect::<Vec<_>>() {
        let (op, ty, flags, (left, right)) = (f.op(inst), f.ty(inst), f.flags(inst), f.pair(inst));
        let (wide, mut b) = (f.ty(left).with_scalar(Type::FLOAT), Builder::before(f, cx, inst));
        let operands: SmallVec<[Value; 2]> =
            [left, right].into_iter().map(|operand| b.cast(CastOp::FpExt, operand, wide)).collect();
        let exact = b.inst(op, if ty.has_floats() { wide } else { ty }, &operands);
        b.f.set_flags(exact, flags);
        let rounded = b.cast(CastOp::FpTrunc, exact, ty);
        f.take_name(inst, rounded);
        f.replace(inst, rounded);
    }
    Ok(())
}

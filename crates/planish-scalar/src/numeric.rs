//! `float2int`, `div-rem-pairs` and `libcalls-shrinkwrap`: cheaper ways to the same numbers.

use crate::intrinsics::weights_node;
use planish_analysis::facts::{LibFunc, library_call, range_of};
use planish_ir::{
    BinOp, Builder, CastOp, Context, DomTree, FloatPred, Function, IntPred, Op, Place, Result, Type, Value, Word,
};
use planish_pass::Analyses;
use planish_rewrite::values::{float_constant, float_value, replace_and_erase};

/// The largest magnitude of a float expression that only does exact arithmetic on converted integers.
fn integer_bound(f: &Function, cx: &Context, value: Value, depth: u32) -> Option<u64> {
    let exact_below = match f.ty(value) {
        Type::DOUBLE => 1 << 53,
        Type::FLOAT => 1 << 24,
        _ => return None,
    };
    let of = |index: usize| {
        integer_bound(f, cx, f.operand(value, index), depth.checked_sub(1).filter(|_| f.has_one_use(value))?)
    };
    let bound = match f.op(value) {
        Op::Cast(CastOp::SiToFp) => range_of(f, cx, f.operand(value, 0))
            .map(|range| range.smin.unsigned_abs().max(range.smax.unsigned_abs()))?,
        Op::Cast(CastOp::UiToFp) => range_of(f, cx, f.operand(value, 0))?.umax,
        Op::Binary(BinOp::FAdd | BinOp::FSub) => of(0)? + of(1)?,
        Op::Binary(BinOp::FMul) => of(0)?.checked_mul(of(1)?)?,
        Op::FNeg => of(0)?,
        _ => float_value(cx, f.as_constant(value)?).filter(|number| number.fract() == 0.0)?.abs() as u64,
    };
    (bound <= exact_below).then_some(bound)
}

fn as_integer(b: &mut Builder, value: Value) -> Value {
    let operands = b.f.operands(value).to_vec();
    match b.f.op(value) {
        Op::Cast(op) => b.resize(operands[0], Type::I64, op == CastOp::SiToFp),
        Op::FNeg => {
            let operand = as_integer(b, operands[0]);
            b.neg(operand)
        }
        Op::Binary(op) => {
            let (left, right) = (as_integer(b, operands[0]), as_integer(b, operands[1]));
            b.binary([BinOp::Add, BinOp::Sub, BinOp::Mul][op as usize - BinOp::FAdd as usize], left, right)
        }
        _ => b.int(
            Type::I64,
            b.f.as_constant(value).and_then(|constant| float_value(b.cx, constant)).expect("it has a bound") as i64,
        ),
    }
}

pub fn float_to_int(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    const DEPTH: u32 = 6;
    let is_exact = |inst: &Value| {
        matches!(f.op(*inst), Op::Cast(CastOp::FpToSi | CastOp::FpToUi) | Op::FCmp(_))
            && f.operands(*inst).iter().all(|&operand| integer_bound(f, cx, operand, DEPTH).is_some())
    };
    for root in f.all_insts().filter(is_exact).collect::<Vec<_>>() {
        let pred = match f.op(root) {
            _ if f.is_erased(root) => continue,
            Op::FCmp(pred) => match pred as u8 & 7 {
                outcomes @ 1..=6 => Some(
                    [IntPred::Eq, IntPred::Sgt, IntPred::Sge, IntPred::Slt, IntPred::Sle, IntPred::Ne]
                        [usize::from(outcomes) - 1],
                ),
                _ => continue,
            },
            _ => None,
        };
        let (operands, ty, mut b) = (f.operands(root).to_vec(), f.ty(root), Builder::before(f, cx, root));
        let integers: Vec<Value> = operands.into_iter().map(|operand| as_integer(&mut b, operand)).collect();
        let value = match pred {
            Some(pred) => b.icmp(pred, integers[0], integers[1]),
            None => b.resize(integers[0], ty, true),
        };
        replace_and_erase(f, cx, root, value);
        analyses.env.count("float2int", "expressions made integer", 1);
    }
    Ok(())
}

/// A remainder beside its quotient becomes `x - x / y * y`, which saves a division.
pub fn div_rem_pairs(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    const MAX_USERS: usize = 32;
    let is_remainder = |inst: &Value| matches!(f.op(*inst), Op::Binary(BinOp::SRem | BinOp::URem));
    for remainder in f.all_insts().filter(is_remainder).collect::<Vec<_>>() {
        let (x, y) = f.pair(remainder);
        let divide = Op::Binary(if f.op(remainder) == Op::Binary(BinOp::SRem) { BinOp::SDiv } else { BinOp::UDiv });
        let mut users = f.users(if f.is_constant(x) { y } else { x }).take(MAX_USERS);
        let Some(quotient) = users.find(|&user| f.op(user) == divide && f.pair(user) == (x, y)) else { continue };
        drop(users);
        let tree = analyses.get::<DomTree>(f, cx);
        if tree.is_available(f, remainder, quotient) {
            f.place(quotient, Place::Before(remainder));
        } else if !tree.is_available(f, quotient, remainder) {
            continue;
        }
        f.set_flags(quotient, planish_ir::Flags::NONE);
        let mut b = Builder::before(f, cx, quotient);
        let x = if planish_analysis::facts::is_well_defined(b.f, cx, x) { x } else { b.freeze(x) };
        f.set_operand(quotient, 0, x);
        let mut b = Builder::before(f, cx, remainder);
        let product = b.binary(BinOp::Mul, quotient, y);
        f.rewrite(remainder, Op::Binary(BinOp::Sub), &[x, product]);
        analyses.env.count("div-rem-pairs", "divisions saved", 1);
    }
    Ok(())
}

/// A call that is needed only to set `errno` runs only on the arguments for which it does.
pub fn shrink_wrap_library_calls(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let is_alone =
        |f: &Function, call: Value| f.prev(call).is_none() && f.next(call).is_some_and(|next| f.op(next) == Op::Br);
    let calls: Vec<Value> = f
        .all_insts()
        .filter(|&inst| f.ty(inst).is_float() && matches!(f.op(inst), Op::Call(_)) && !is_alone(f, inst))
        .collect();
    for call in calls.into_iter().rev() {
        let (pred, limit, is_root) = match library_call(f, cx, call).filter(|_| f.may_write(cx, call)) {
            Some(LibFunc::Sqrt | LibFunc::SqrtF) => (FloatPred::Olt, 0.0, true),
            Some(LibFunc::Log | LibFunc::LogF | LibFunc::Log2 | LibFunc::Log10) if !f.is_used(call) => {
                (FloatPred::Ole, 0.0, false)
            }
            _ => continue,
        };
        let (head, x, ty) = (f.block(call), f.operand(call, 1), f.ty(call));
        let Some(limit) = float_constant(cx, ty, limit) else { continue };
        let rest = f.split_block(f.next(call).expect("a call does not end its block"));
        let slow = f.split_block(call);
        let end = f.terminator(head);
        let mut b = Builder::before(f, cx, end);
        let limit = b.constant(limit);
        let fails = b.fcmp(pred, x, limit);
        // The machine's own square root gives the result either way.
        let root = (is_root && b.f.is_used(call)).then(|| b.intrinsic(planish_ir::Intrinsic::Sqrt, ty, &[x]));
        let branch = b.branch(fails, slow, rest);
        f.set_attachment(branch, Word::PROF, Some(weights_node(cx, [1, 2000])));
        root.into_iter().for_each(|root| f.replace_uses(call, root));
        analyses.env.count("libcalls-shrinkwrap", "calls guarded", 1);
    }
    Ok(())
}

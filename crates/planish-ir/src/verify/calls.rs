//! What a call must agree on with its callee.

use super::{Verdict, attributes, require};
use crate::{AttrListId, CallInfo, CastOp, Context, Function, Intrinsic, Op, TailKind, Type, Value};

pub(super) fn check_call(f: &Function, cx: &Context, call: Value, info: CallInfo) -> Verdict {
    let (signature, args, callee) = (cx.signature(info.ty), f.call_args(call), f.operand(call, 0));
    require!(f.ty(callee).is_ptr(), "the callee must be a pointer");
    require!(f.ty(call) == signature.result, "a call's type differs from its signature's result");
    let count_fits =
        args.len() == signature.params.len() || (signature.variadic && args.len() > signature.params.len());
    require!(count_fits, "a call has {} arguments for {} parameters", args.len(), signature.params.len());
    for (&arg, &param) in args.iter().zip(&signature.params) {
        require!(f.ty(arg) == param, "passes {} for {}", cx.type_name(f.ty(arg)), cx.type_name(param));
    }
    if info.attrs != AttrListId::EMPTY {
        attributes::check_list(cx, info.attrs, signature.result, args.iter().map(|&arg| f.ty(arg)))?;
    }
    match f.op(callee) {
        Op::Global(id, Some(intrinsic)) => {
            let name = || cx.global(id).display_name();
            require!(cx.global(id).ty == info.ty, "a call of @{} differs from its declaration", name());
            let is_immediate = |index: usize| matches!(f.op(args[index]), Op::Int(_) | Op::Float(_));
            let wants_immediates = intrinsic != Intrinsic::Unknown && intrinsic.name().starts_with("llvm");
            let fits = !wants_immediates || intrinsic.immediate_args().all(is_immediate);
            require!(fits, "an argument of @{} must be a constant", name());
        }
        _ => {
            let is_special = |ty: Type| ty == Type::METADATA || ty == Type::TOKEN || ty == Type::LABEL;
            let special = is_special(signature.result) || args.iter().any(|&arg| is_special(f.ty(arg)));
            require!(!special, "only intrinsics take or give tokens and metadata");
        }
    }
    if info.tail == TailKind::MustTail {
        let (own, mut result) = (cx.global(f.id()), call);
        let mut next = f.next(call);
        if let Some(cast) = next.filter(|&cast| f.op(cast) == Op::Cast(CastOp::BitCast) && f.operand(cast, 0) == call) {
            (result, next) = (cast, f.next(cast));
        }
        let returns =
            |ret| f.op(ret) == Op::Ret && f.operands(ret).iter().all(|&v| v == result || f.is_undef_or_poison(v));
        require!(next.is_some_and(returns), "a `musttail` call must be followed by the return of its result");
        let conv = cx.attr_list(info.attrs).conv;
        require!(cx.attr_list(own.attrs).conv == conv, "a `musttail` call must have its caller's convention");
        require!(own.ty == info.ty || conv == crate::CallConv::TAIL, "a `musttail` call must have its caller's type");
    }
    Ok(())
}

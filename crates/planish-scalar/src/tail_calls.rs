//! `tailcallelim`: marks the calls that use no stack slot of their caller, and turns tail recursion into a loop.

use planish_analysis::facts::{PointerUse, classify_use};
use planish_ir::{
    Attr, AttrSlot, BinOp, Block, Builder, CallInfo, Context, EntityRef, Flags, Function, Intrinsic, Op, Place, Result,
    TailKind, Value,
};
use planish_pass::Analyses;
use rustc_hash::FxHashSet;

/// The calls that are handed a pointer into the frame. `None` if one escapes, so that any call may use it.
fn calls_using_frame(f: &Function, cx: &Context) -> Option<FxHashSet<Value>> {
    let is_copy = |arg: &Value| f.own_attrs(cx, AttrSlot::Param(arg.index())).has(Attr::ByVal);
    let mut pending: Vec<Value> = f.args().filter(is_copy).collect();
    if f.may_hold(planish_ir::Holds::Alloca) {
        pending.extend(f.all_insts().filter(|&inst| matches!(f.op(inst), Op::Alloca(..))));
    }
    let mut seen = FxHashSet::default();
    while let Some(pointer) = pending.pop() {
        for at in f.uses(pointer) {
            match classify_use(f, cx, at) {
                PointerUse::Captures => return None,
                PointerUse::Derives => pending.extend(seen.insert(at.user).then_some(at.user)),
                PointerUse::Harmless => seen.extend(matches!(f.op(at.user), Op::Call(_)).then_some(at.user)),
            }
        }
    }
    Some(seen)
}

/// A call of the function itself whose result is returned, perhaps after `step` combines it with another value.
struct Recursion {
    call: Value,
    step: Option<Value>,
}

/// The last call of a block, if only a return follows it: there, or after a jump to a block that only returns.
fn final_call(f: &Function, block: Block) -> Option<Recursion> {
    let end = f.terminator(block);
    let exit = if f.op(end) == Op::Br { f.terminator(f.succs(block)[0]) } else { end };
    if exit != end && f.prev(exit).is_some_and(|inst| !f.is_phi(inst)) {
        return None;
    }
    let mut earlier = std::iter::successors(f.prev(end), |&inst| f.prev(inst))
        .take(8)
        .filter(|&inst| f.intrinsic(inst) != Some(Intrinsic::LifetimeEnd));
    let last = earlier.next().filter(|_| f.op(exit) == Op::Ret)?;
    let accumulates = matches!(f.op(last), Op::Binary(BinOp::Add | BinOp::Mul | BinOp::And | BinOp::Or | BinOp::Xor))
        && f.has_one_use(last);
    let (call, step) = if accumulates { (earlier.next()?, Some(last)) } else { (last, None) };
    const MAX_WAYS_OUT: usize = 256;
    if !matches!(f.op(call), Op::Call(_)) || f.preds(f.block(exit)).len() > MAX_WAYS_OUT {
        return None;
    }
    let returned = f.operands(exit).first().copied().filter(|_| f.op(exit) == Op::Ret);
    let returned = returned.map(|value| {
        if exit != end && f.block_of(value) == Some(f.block(exit)) {
            f.incoming_from(value, block).unwrap_or(value)
        } else {
            value
        }
    });
    let is_combined = step.is_none_or(|step| f.has_one_use(call) && f.operands(step).contains(&call));
    (is_combined && returned.is_none_or(|value| value == last)).then_some(Recursion { call, step })
}

pub fn tail_call_elimination(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let finals: Vec<Recursion> =
        f.blocks().filter_map(|block| final_call(f, block)).filter(|site| f.intrinsic(site.call).is_none()).collect();
    if finals.is_empty()
        || f.own_attrs(cx, AttrSlot::Function).string("disable-tail-calls") == Some("true")
        || f.calls_returns_twice(cx)
    {
        return Ok(());
    }
    let Some(using_frame) = calls_using_frame(f, cx) else { return Ok(()) };
    let (own, mut recursions) = (cx.global(f.id()), Vec::<Recursion>::new());
    let has_copies = (0..f.args().len()).any(|index| f.own_attrs(cx, AttrSlot::Param(index)).has(Attr::ByVal));
    for site in finals.into_iter().filter(|site| !using_frame.contains(&site.call)) {
        let Op::Call(info @ CallInfo { tail: TailKind::None | TailKind::Tail, .. }) = f.op(site.call) else { continue };
        f.set_op(site.call, Op::Call(CallInfo { tail: TailKind::Tail, ..info }));
        let is_own = f.callee(site.call) == Some(f.id())
            && info.ty == own.ty
            && f.bundle_shapes(site.call).is_empty()
            && !own.linkage.is_interposable();
        let agrees =
            |step: Value| recursions.iter().filter_map(|other| other.step).all(|other| f.op(other) == f.op(step));
        if is_own && !has_copies && !cx.signature(own.ty).variadic && site.step.is_none_or(agrees) {
            recursions.push(site);
        }
    }
    let allows_loop = |inst: Value| match f.op(inst) {
        Op::Alloca(..) => f.is_static_alloca(inst),
        op => op.call_info().is_none_or(|info| info.tail != TailKind::MustTail),
    };
    // What `noalias` promises of one call would be taken to hold across all the iterations.
    let is_restricted = |index: usize| f.own_attrs(cx, AttrSlot::Param(index)).has(Attr::NoAlias);
    if !recursions.is_empty() && f.all_insts().all(allows_loop) && !(0..f.args().len()).any(is_restricted) {
        analyses.env.count("tailcallelim", "recursive calls made jumps", recursions.len());
        make_loop(f, cx, &recursions);
    }
    Ok(())
}

fn make_loop(f: &mut Function, cx: &Context, recursions: &[Recursion]) {
    let (header, entry) = (f.entry(), f.add_block());
    let slots: Vec<Value> = f.insts(header).filter(|&inst| f.is_static_alloca(inst)).collect();
    f.move_block(entry, None);
    slots.into_iter().for_each(|slot| f.place(slot, Place::End(entry)));
    let (params, mut b) = (f.args(), Builder::at_end(f, cx, entry));
    b.jump(header);
    let carry = |arg: Value| {
        let phi = b.phi(header, b.f.ty(arg), &[]);
        b.f.replace_uses(arg, phi);
        b.f.add_incoming(phi, entry, arg);
        phi
    };
    let args: Vec<Value> = params.map(carry).collect();
    let total = recursions.iter().find_map(|site| site.step).map(|step| {
        let (Op::Binary(op), ty) = (b.f.op(step), b.f.ty(step)) else { unreachable!("a step is an operation") };
        let identity = b.int(ty, i64::from(op == BinOp::Mul) - i64::from(op == BinOp::And));
        (op, b.phi(header, ty, &[(entry, identity)]))
    });
    for &Recursion { call, step } in recursions {
        let block = f.block(call);
        args.iter().enumerate().for_each(|(index, &phi)| f.add_incoming(phi, block, f.operand(call, index + 1)));
        if let Some((_, total)) = total {
            step.into_iter().for_each(|step| f.set_flags(step, Flags::NONE));
            f.replace_uses(call, total);
            f.add_incoming(total, block, step.unwrap_or(total));
        }
        f.set_jump(block, header);
        f.erase(call);
    }
    if let Some((op, total)) = total {
        for end in f.blocks().map(|block| f.terminator(block)).filter(|&end| f.op(end) == Op::Ret).collect::<Vec<_>>() {
            let last = f.operand(end, 0);
            let result = Builder::before(f, cx, end).binary(op, total, last);
            f.set_operand(end, 0, result);
        }
    }
    f.remove_unreachable_blocks();
}

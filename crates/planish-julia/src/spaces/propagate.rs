//! `PropagateJuliaAddrspaces`: an access through a derived pointer that is really the stack's, or a global's, uses
//! the plain pointer, which `sroa` can follow.

use planish_ir::{CastOp, Context, EntityRef, Function, Holds, Intrinsic, Op, Place, Result, Type, Value};
use planish_pass::Analyses;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

const MAX_WEB: usize = 32;

pub(crate) fn propagate(f: &mut Function, cx: &Context, _: &mut Analyses) -> Result<()> {
    if !f.may_hold(Holds::AddressSpace) {
        return Ok(());
    }
    // The pointers that may come from a plain one: only accesses through these are worth a search.
    let mut pending: Vec<Value> =
        (0..f.value_count()).map(Value::new).filter(|&value| plain_source(f, value).is_some()).collect();
    let (mut plain, mut seen) =
        (FxHashMap::default(), vec![false; if pending.is_empty() { 0 } else { f.value_count() }]);
    while let Some(pointer) = pending.pop() {
        for at in f.uses(pointer).collect::<SmallVec<[_; 8]>>() {
            let is_address = match f.intrinsic(at.user) {
                Some(Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet) => {
                    matches!(f.op(at.user), Op::Call(_)) && at.index <= 2
                }
                _ => f.op(at.user).access().is_some() && at.index == usize::from(matches!(f.op(at.user), Op::Store(_))),
            };
            if is_address && let Some(address) = plain_form(f, cx, pointer, &mut plain) {
                f.set_operand(at.user, at.index, address);
                super::match_callee_to_operands(f, cx, at.user);
            } else if !inputs(f, at.user).is_empty()
                && seen.get_mut(at.user.index()).is_some_and(|seen| !std::mem::replace(seen, true))
            {
                pending.push(at.user);
            }
        }
    }
    Ok(())
}

#[inline]
fn plain_source(f: &Function, value: Value) -> Option<Value> {
    let is_cast = f.ty(value) == Type::DERIVED && f.op(value) == Op::Cast(CastOp::AddrSpaceCast) && !f.is_erased(value);
    is_cast.then(|| f.operand(value, 0)).filter(|&source| !f.ty(source).is_gc_pointer())
}

/// The positions of the operands that a derived pointer is made from.
fn inputs(f: &Function, value: Value) -> std::ops::Range<usize> {
    match f.op(value) {
        _ if f.ty(value) != Type::DERIVED || !f.is_inst(value) => 0..0,
        Op::Gep(_) | Op::Cast(CastOp::BitCast) => 0..1,
        Op::Select => 1..3,
        Op::Phi => 0..f.operands(value).len(),
        _ => 0..0,
    }
}

/// The same address as a plain pointer, if all that it may come from are plain pointers of one address space.
fn plain_form(f: &mut Function, cx: &Context, pointer: Value, plain: &mut FxHashMap<Value, Value>) -> Option<Value> {
    let known = |f: &Function, plain: &FxHashMap<Value, Value>, value| {
        plain_source(f, value).or_else(|| plain.get(&value).copied())
    };
    let (mut web, mut pending, mut ty): (SmallVec<[Value; 8]>, SmallVec<[Value; 8]>, _) =
        (smallvec![], smallvec![pointer], None);
    while let Some(value) = pending.pop() {
        if let Some(source) = known(f, plain, value) {
            (*ty.get_or_insert(f.ty(source)) == f.ty(source)).then_some(())?;
        } else if !web.contains(&value) && !f.is_zero(value) && !f.is_undef_or_poison(value) {
            (web.len() < MAX_WEB && !inputs(f, value).is_empty()).then_some(())?;
            web.push(value);
            pending.extend_from_slice(&f.operands(value)[inputs(f, value)]);
        }
    }
    let ty = ty?;
    for &value in &web {
        let operands = if f.is_phi(value) { Vec::new() } else { f.operands(value).to_vec() };
        let copy = f.copy_inst(value, &operands);
        f.set_type(copy, ty);
        f.place(copy, Place::Before(value));
        plain.insert(value, copy);
    }
    for (value, index) in
        web.iter().flat_map(|&value| inputs(f, value).map(move |index| (value, index))).collect::<Vec<_>>()
    {
        let input = known(f, plain, f.operand(value, index)).unwrap_or_else(|| f.zero(cx, ty));
        if f.is_phi(value) {
            f.add_incoming(plain[&value], f.incoming_block(value, index), input);
        } else {
            f.set_operand(plain[&value], index, input);
        }
    }
    known(f, plain, pointer)
}

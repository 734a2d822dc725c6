//! `GCInvariantVerifier`: the rules that let the roots be found.

use planish_ir::address_space::{CALLEE_ROOTED, DERIVED, LOADED, TRACKED};
use planish_ir::{CastOp, Error, Function, Holds, Op, Result, Value};

/// `strong` adds the rules that hold only before optimization.
pub(crate) fn check_invariants(f: &Function, strong: bool) -> Result<()> {
    let broken = f
        .may_hold(Holds::AddressSpace)
        .then(|| f.all_insts().find_map(|inst| Some((inst, broken_rule(f, inst, strong)?))));
    broken.flatten().map_or(Ok(()), |(inst, rule)| {
        Err(Error::new(format!("a `{}` breaks a GC invariant: {rule}", f.op(inst).keyword())))
    })
}

#[inline]
fn broken_rule(f: &Function, inst: Value, strong: bool) -> Option<&'static str> {
    let space = |value: Value| f.ty(value).address_space().unwrap_or(0);
    let operand = |index: usize| space(f.operand(inst, index));
    let is_decayed = |space: u32| matches!(space, DERIVED | CALLEE_ROOTED);
    let (broken, rule) = match f.op(inst) {
        Op::Cast(CastOp::AddrSpaceCast) => {
            let allowed = match operand(0) {
                TRACKED => is_decayed(space(inst)),
                DERIVED => space(inst) == CALLEE_ROOTED,
                from => !matches!(from, CALLEE_ROOTED | LOADED),
            };
            (!allowed, "a reference can only decay")
        }
        Op::Cast(CastOp::PtrToInt) => (f.ty(f.operand(inst, 0)).is_gc_pointer(), "a GC pointer has no integer value"),
        Op::Cast(CastOp::IntToPtr) => (f.ty(inst).is_gc_pointer(), "a GC pointer has no integer value"),
        Op::Store(_) => (is_decayed(operand(0)) || operand(1) == CALLEE_ROOTED, "a decayed pointer is never in memory"),
        Op::Load(_) => (is_decayed(space(inst)) || operand(0) == CALLEE_ROOTED, "a decayed pointer is never in memory"),
        Op::Ret if !f.operands(inst).is_empty() => {
            (matches!(operand(0), DERIVED..=LOADED), "only whole references are returned")
        }
        Op::Gep(_) if strong => {
            let moves = f.operands(inst)[1..].iter().any(|&index| !f.is_zero(index));
            (moves && space(inst) == TRACKED, "a reference decays before it is offset")
        }
        _ => return None,
    };
    broken.then_some(rule)
}

//! `LowerSIMDLoop`: `@simd` lets reductions be reordered, and with `ivdep` promises that iterations are independent.

use planish_ir::{BinOp, Context, Flags, Function, MdId, Op, Result, Value, Word};
use planish_rewrite::loops::{LoopContext, SimpleLoop};
use smallvec::SmallVec;

pub(crate) fn run(f: &mut Function, cx: &Context, at: &mut LoopContext) -> Result<()> {
    let (current, back_edge) = (&at.current, f.terminator(at.current.latch));
    let Some(id) = f.attachment(back_edge, Word::LOOP) else { return Ok(()) };
    let hints = || cx.md_items(id).iter().skip(1).flatten().copied();
    let has = |name: &[u8]| hints().any(|hint| cx.md_as_string(hint) == Some(name));
    let (simd, independent) = (has(b"julia.simdloop"), has(b"julia.ivdep"));
    if !simd && !independent {
        return Ok(());
    }
    let is_julias = |hint: &MdId| cx.md_as_string(*hint).is_some_and(|name| name.starts_with(b"julia."));
    let id = cx.md_self_tuple(hints().filter(|hint| !is_julias(hint)));
    f.set_attachment(back_edge, Word::LOOP, Some(id));
    if independent {
        let kind = cx.word("llvm.mem.parallel_loop_access");
        for inst in current.insts(f).filter(|&inst| f.may_read(cx, inst) || f.may_write(cx, inst)).collect::<Vec<_>>() {
            f.set_attachment(inst, kind, Some(id));
        }
    }
    for phi in f.phis(current.header).filter(|&phi| simd && f.ty(phi).has_floats()).collect::<Vec<_>>() {
        for step in reduction_steps(f, current, phi).unwrap_or_default() {
            f.set_flags(step, f.flags(step) | Flags::REASSOC | Flags::CONTRACT);
            for operand in <[Value; 2]>::from(f.pair(step)) {
                if f.op(operand) == Op::Binary(BinOp::FMul)
                    && f.op(step) != f.op(operand)
                    && !current.is_invariant(f, operand)
                {
                    f.set_flags(operand, f.flags(operand) | Flags::CONTRACT);
                }
            }
        }
    }
    Ok(())
}

/// The sums, or the products, that lead from `phi` back to it, if nothing else in the loop sees their results.
fn reduction_steps(f: &Function, current: &SimpleLoop, phi: Value) -> Option<SmallVec<[Value; 4]>> {
    let (mut steps, mut value, mut multiplies) = (SmallVec::new(), phi, None);
    loop {
        let mut uses = f.uses(value).filter(|at| current.contains(f.block(at.user)));
        let next = uses.next().filter(|_| uses.next().is_none())?;
        let is_product = match f.op(next.user) {
            _ if next.user == phi => return Some(steps),
            Op::Binary(BinOp::FAdd) => false,
            Op::Binary(BinOp::FSub) if next.index == 0 => false,
            Op::Binary(BinOp::FMul) => true,
            _ => return None,
        };
        (*multiplies.get_or_insert(is_product) == is_product).then_some(())?;
        steps.push(next.user);
        value = next.user;
    }
}

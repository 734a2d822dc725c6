//! `JuliaLICM`: hoists what `licm` cannot, since it has effects: preserve regions, barriers and allocations.

use crate::escape::{Usage, allocated_size};
use crate::runtime::Runtime;
use crate::tags;
use planish_analysis::facts::is_non_null;
use planish_ir::{
    AttrListId, AttrSlot, Builder, CallInfo, Context, Function, Intrinsic, Op, Place, Result, Type, Value,
};
use planish_pass::Remark;
use planish_rewrite::loops::{LoopContext, SimpleLoop};

/// Sinking a region's ends copies them to every exit.
const MAX_EXITS: usize = 16;

pub(crate) fn run(f: &mut Function, cx: &Context, at: &mut LoopContext) -> Result<()> {
    use Intrinsic::{GcAllocObj, GcPreserveBegin, WriteBarrier};
    if ![GcPreserveBegin, WriteBarrier, GcAllocObj].iter().any(|&intrinsic| f.may_call(intrinsic)) {
        return Ok(());
    }
    let (current, env) = (&at.current, at.analyses.env);
    let is_candidate = |&inst: &Value| {
        matches!(f.intrinsic(inst), Some(GcPreserveBegin | WriteBarrier | GcAllocObj))
            && !f.op(inst).is_terminator()
            && f.call_args(inst).iter().all(|&arg| current.is_invariant(f, arg))
    };
    let (runtime, mut collects) = (Runtime::of(env), None);
    for inst in current.insts(f).filter(is_candidate).collect::<Vec<_>>() {
        let hoisted = match f.intrinsic(inst) {
            Some(GcPreserveBegin) => widen_region(f, current, inst).then_some("a preserve region"),
            Some(GcAllocObj) => hoist_allocation(f, cx, current, inst).then_some("an allocation"),
            // A collection between the barrier and the store would forget the parent.
            _ if *collects.get_or_insert_with(|| current.insts(f).any(|other| runtime.is_safepoint(f, cx, other))) => {
                None
            }
            _ if f.block(inst) != current.header
                && !f.call_args(inst).iter().all(|&object| is_non_null(f, cx, object)) =>
            {
                None
            }
            _ => (f.place(inst, Place::Before(f.terminator(current.preheader))), Some("a write barrier")).1,
        };
        if let Some(what) = hoisted {
            env.count("JuliaLICM", "instructions hoisted", 1);
            env.remark(Remark::Applied, "JuliaLICM", f, cx, || format!("hoisted {what}"));
        }
    }
    Ok(())
}

/// Makes a region that begins and ends in the loop span all of it.
fn widen_region(f: &mut Function, current: &SimpleLoop, begin: Value) -> bool {
    let (ends, exits): (Vec<Value>, _) = (f.users(begin).collect(), current.exit_blocks(f));
    if exits.len() > MAX_EXITS || !current.has_dedicated_exits(f) {
        return false;
    }
    f.place(begin, Place::Before(f.terminator(current.preheader)));
    // An end beyond the loop may be reached from inside the region, so the region must last until then.
    let ends_beyond = ends.iter().any(|&end| !current.contains(f.block(end)));
    if let Some(&model) = ends.first().filter(|_| !ends_beyond) {
        let operands = f.operands(model).to_vec();
        // A path that throws never reaches an end.
        for exit in exits
            .into_iter()
            .filter(|&exit| !f.succs(exit).is_empty() || f.op(f.terminator(exit)) != Op::Unreachable)
            .collect::<Vec<_>>()
        {
            let end = f.copy_inst(model, &operands);
            f.place(end, Place::Before(f.insertion_point(exit)));
        }
    }
    ends.into_iter()
        .filter(|&end| current.contains(f.block(end)))
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|end| f.erase(end));
    true
}

/// An object that does not outlive its iteration, but for the last, can be the same object each time.
fn hoist_allocation(f: &mut Function, cx: &Context, current: &SimpleLoop, object: Value) -> bool {
    let Some(size) = allocated_size(f, object) else { return false };
    let usage = Usage::of(f, cx, object, |user| current.contains(f.block(user)));
    // A reference stored into an object that has grown old would need a barrier.
    let Some(usage) = usage.filter(|usage| usage.addresses.is_empty() && !usage.holds_references(cx)) else {
        return false;
    };
    if !current.tree.dominates(f.block(object), current.latch) {
        return false;
    }
    usage.accesses.iter().for_each(|access| tags::forget_constancy(f, cx, access.at.user));
    let end = f.terminator(current.preheader);
    f.place(object, Place::Before(end));
    // A collection may now scan the object before its fields are written.
    let mut b = Builder::before(f, cx, end);
    let (zero, bytes) = (b.int(Type::I8, 0), b.int(Type::I64, size as i64));
    let clear = b.fill_memory(Intrinsic::MemSet, object, zero, bytes);
    if let Op::Call(info) = f.op(clear) {
        let attrs =
            cx.edit_attrs(AttrListId::EMPTY, AttrSlot::Param(0), |set| set.align = Some(cx.align_of(Type::PTR)));
        f.set_op(clear, Op::Call(CallInfo { attrs, ..info }));
    }
    true
}

//! `ipsccp`, `deadargelim` and `callsite-splitting`: what callers pass, and what callees give back.

use crate::uses::{ModuleUses, Site, Uses};
use planish_ir::{
    Attr, AttrList, AttrListId, AttrSetId, AttrSlot, Builder, CallInfo, Constant, Context, EntityRef, Function,
    GlobalId, Module, Op, Place, Result, TailKind, Type, Value,
};
use planish_pass::{Analyses, Environment};
use planish_rewrite::values::{CloneMap, erase_if_dead, propagate_constants};
use rustc_hash::FxHashSet;

fn is_open_to_change(f: &Function, cx: &Context) -> bool {
    !f.has_attr(cx, Attr::OptNone) && !f.has_attr(cx, Attr::Naked)
}

fn is_must_tail(f: &Function, inst: Value) -> bool {
    f.op(inst).call_info().is_some_and(|info| info.tail == TailKind::MustTail)
}

fn returns(f: &Function) -> impl Iterator<Item = Value> {
    f.blocks().map(|block| f.terminator(block)).filter(|&end| f.op(end) == Op::Ret)
}

/// The one constant among `values`, which may also be undefined.
fn only_constant(mut values: impl Iterator<Item = Option<Constant>>) -> Option<Constant> {
    let only = values.find(|value| !value.is_some_and(Constant::is_undef_or_poison))??;
    values.all(|value| value.is_some_and(|value| value == only || value.is_undef_or_poison())).then_some(only)
}

fn live_sites<'m>(module: &'m Module, sites: &'m [Site]) -> impl Iterator<Item = (&'m Function, Value)> {
    sites.iter().filter_map(|&(id, call)| Some((module.body(id).filter(|f| f.is_inst(call))?, call)))
}

/// The arguments of a function, and the results of its calls, that are constants.
fn constants_around(module: &Module, uses: &Uses, f: &Function) -> Vec<(GlobalId, Value, Constant)> {
    let (cx, id) = (&module.cx, f.id());
    let passed = |arg: Value| {
        let given =
            live_sites(module, &uses.calls).map(|(caller, call)| (caller, caller.operand(call, arg.index() + 1)));
        let others = given.filter(|&(caller, value)| caller.id() != id || value != arg);
        let constant = only_constant(others.map(|(caller, value)| caller.as_constant(value)));
        Some((id, arg, constant.filter(|_| !f.own_attrs(cx, AttrSlot::Param(arg.index())).has(Attr::ByVal))?))
    };
    let mut found: Vec<_> = f.args().filter(|&arg| !uses.escapes && f.is_used(arg)).filter_map(passed).collect();
    let result = only_constant(returns(f).map(|end| f.as_constant(*f.operands(end).first()?)));
    if let Some(result) = result.filter(|_| cx.global(id).linkage.is_exact()) {
        let can_use = |&(caller, call): &(&Function, Value)| {
            caller.is_used(call) && !is_must_tail(caller, call) && is_open_to_change(caller, cx)
        };
        found.extend(live_sites(module, &uses.calls).filter(can_use).map(|(caller, call)| (caller.id(), call, result)));
    }
    found
}

pub fn ipsccp(module: &mut Module, env: &Environment) -> Result<()> {
    /// A constant crosses one call in each round.
    const MAX_ROUNDS: usize = 8;
    let uses = ModuleUses::new(module);
    let mut pending: Vec<GlobalId> = module.functions().map(Function::id).collect();
    for _ in 0..MAX_ROUNDS {
        let bodies = pending.drain(..).filter_map(|id| module.body(id)).filter(|f| is_open_to_change(f, &module.cx));
        let mut found: Vec<_> = bodies.flat_map(|f| constants_around(module, &uses[f.id()], f)).collect();
        env.count("ipsccp", "arguments and results found constant", found.len());
        // The order of the groups has no effect on the result.
        found.sort_unstable_by_key(|entry| (entry.0.index(), entry.1));
        let mut queued = FxHashSet::default();
        for group in found.chunk_by(|a, b| a.0 == b.0) {
            let (f, cx) = module.body_mut(group[0].0).expect("the value is in a body");
            let callees =
                f.all_insts().filter_map(|inst| f.callee(inst)).filter(|&callee| cx.global(callee).linkage.is_local());
            pending.extend(callees.chain([f.id()]).filter(|&id| queued.insert(id)));
            let known = group.iter().map(|&(_, value, constant)| (value, f.constant(cx, constant))).collect();
            propagate_constants(f, cx, known);
        }
    }
    Ok(())
}

fn keep_attrs(cx: &Context, attrs: AttrListId, kept: &[usize], keeps_result: bool) -> AttrListId {
    let old = cx.attr_list(attrs);
    let params = kept.iter().map(|&index| old.params.get(index).copied().unwrap_or_default()).collect();
    let attrs = cx.intern_attr_list(AttrList {
        params,
        result: if keeps_result { old.result } else { AttrSetId::EMPTY },
        ..old.clone()
    });
    // `allocsize` names parameters by position.
    let attrs = cx.edit_attrs(attrs, AttrSlot::Function, |set| {
        [Attr::AllocSize, Attr::AllocKind].into_iter().for_each(|attr| set.remove(attr))
    });
    (0..kept.len())
        .filter(|_| !keeps_result)
        .fold(attrs, |attrs, index| cx.edit_attrs(attrs, AttrSlot::Param(index), |set| set.remove(Attr::Returned)))
}

pub fn deadargelim(module: &mut Module, env: &Environment) -> Result<()> {
    let (uses, mut narrowed) = (ModuleUses::new(module), Vec::new());
    for id in module.functions().map(Function::id).filter(|&id| !uses[id].escapes).collect::<Vec<_>>() {
        let (cx, f) = (&module.cx, module.body(id).expect("the function has a body"));
        let (signature, sites) = (cx.signature(cx.global(id).ty), || live_sites(module, &uses[id].calls));
        let is_needed =
            |arg: &Value| f.uses(*arg).any(|at| f.callee(at.user) != Some(id) || at.index != arg.index() + 1);
        let kept: Vec<usize> = f.args().filter(is_needed).map(Value::index).collect();
        let keeps_result = signature.result == Type::VOID || sites().any(|(caller, call)| caller.is_used(call));
        if (kept.len() == signature.params.len() && keeps_result) || signature.variadic || !is_open_to_change(f, cx) {
            continue;
        }
        let is_fixed =
            |(caller, call): (&Function, Value)| is_must_tail(caller, call) || !caller.bundle_shapes(call).is_empty();
        if sites().any(is_fixed) || returns(f).any(|end| f.prev(end).is_some_and(|last| is_must_tail(f, last))) {
            continue;
        }
        let params: Vec<Type> = kept.iter().map(|&index| signature.params[index]).collect();
        let result = if keeps_result { signature.result } else { Type::VOID };
        let (ty, attrs) =
            (cx.function_type(result, &params, false), keep_attrs(cx, cx.global(id).attrs, &kept, keeps_result));
        env.count(
            "deadargelim",
            "parameters and results removed",
            signature.params.len() - kept.len() + usize::from(!keeps_result),
        );
        for &(caller, call) in &uses[id].calls {
            let Some((f, cx)) = module.body_mut(caller).filter(|(f, _)| f.is_inst(call)) else { continue };
            let (old, Some(info)) = (f.operands(call).to_vec(), f.op(call).call_info()) else { continue };
            let info = CallInfo { ty, attrs: keep_attrs(cx, info.attrs, &kept, keeps_result), ..info };
            f.set_op(call, if f.op(call).is_terminator() { Op::Invoke(info) } else { Op::Call(info) });
            f.set_operands(
                call,
                &[old[0]].into_iter().chain(kept.iter().map(|&index| old[index + 1])).collect::<Vec<_>>(),
            );
            if !keeps_result {
                f.set_type(call, Type::VOID);
                f.set_flags(call, planish_ir::Flags::NONE);
                f.retain_attachments(call, |_| false);
            }
            old.into_iter().for_each(|operand| _ = erase_if_dead(f, cx, operand));
        }
        let (f, _) = module.body_mut(id).expect("the function has a body");
        for end in returns(f).filter(|_| !keeps_result).collect::<Vec<_>>() {
            f.set_operands(end, &[]);
        }
        narrowed.push((id, ty, attrs, kept));
    }
    // This renumbers the values, so it waits until the sites are done with.
    for (id, ty, attrs, kept) in narrowed {
        (module.cx.global_mut(id).ty, module.cx.global_mut(id).attrs) = (ty, attrs);
        let (f, cx) = module.body_mut(id).expect("the function has a body");
        f.change_signature(cx, id, &kept.into_iter().map(Some).collect::<Vec<_>>());
    }
    Ok(())
}

/// Copies a call into both predecessors of its block, where an argument is a constant on the way from one.
pub fn callsite_splitting(f: &mut Function, cx: &Context, _: &mut Analyses) -> Result<()> {
    for block in f.blocks().filter(|&block| f.has_phis(block)).collect::<Vec<_>>() {
        let (call, &[first, second]) = (f.first_non_phi(block), f.preds(block)) else { continue };
        let is_decided = |&arg: &Value| {
            f.block_of(arg) == Some(block)
                && f.operands(arg).iter().any(|&input| f.is_constant(input) && !f.is_undef_or_poison(input))
        };
        let can_split =
            |pred: planish_ir::Block| pred != block && matches!(f.op(f.terminator(pred)), Op::Br | Op::CondBr);
        let is_defined = f.callee(call).is_some_and(|callee| !cx.global(callee).is_declaration())
            && matches!(f.op(call), Op::Call(_));
        if !is_defined || first == second || !can_split(first) || !can_split(second) || is_must_tail(f, call) {
            continue;
        }
        if !f.call_args(call).iter().any(is_decided) || !CloneMap::can_clone(f, cx, call, |_| false) {
            continue;
        }
        let copies = [first, second].map(|pred| {
            let mut map = CloneMap::default();
            map.values.extend(f.phis(block).filter_map(|phi| Some((phi, f.incoming_from(phi, pred)?))));
            let arm = if f.succs(pred).len() == 1 {
                pred
            } else {
                f.split_edge(pred, usize::from(f.succs(pred)[1] == block))
            };
            (arm, map.clone_inst(f, cx, call, Place::Before(f.terminator(arm))))
        });
        if f.is_used(call) {
            let ty = f.ty(call);
            let merged = Builder::before(f, cx, call).phi(block, ty, &copies);
            f.replace_uses(call, merged);
        }
        f.erase(call);
    }
    Ok(())
}

//! `globalopt`, `globals-aa` and `called-value-propagation`: what follows from seeing every use of a variable.

use crate::call_graph::CallGraph;
use crate::dead_globals::{pinned_globals, remove_unused, replace_globals};
use crate::uses::{ModuleUses, Site};
use planish_analysis::facts::{GlobalEffects, GlobalFacts};
use planish_ir::{
    Attr, AttrSlot, ConstKind, Constant, EntityRef, Function, GlobalId, GlobalKind, MemoryKind, ModRef, Module, Op,
    Result, UnnamedAddr, Value, Word,
};
use planish_pass::Environment;
use planish_rewrite::values::erase_with_dead_operands;
use rustc_hash::FxHashMap;

/// The constant that a write stores, if it is a store of one to the whole variable.
fn stored_constant(module: &Module, variable: GlobalId, (function, write): Site) -> Option<Constant> {
    let f = module.body(function).filter(|f| f.is_inst(write) && matches!(f.op(write), Op::Store(_)))?;
    let is_whole = matches!(f.op(f.operand(write, 1)), Op::Global(id, _) if id == variable);
    f.as_constant(f.operand(write, 0)).filter(|stored| is_whole && stored.ty == module.cx.global(variable).ty)
}

pub fn globalopt(module: &mut Module, env: &Environment) -> Result<()> {
    resolve_aliases(module);
    let uses = ModuleUses::new(module);
    for id in module.cx.global_ids().to_vec().into_iter().filter(|&id| !uses[id].escapes) {
        module.cx.global_mut(id).unnamed_addr = Some(UnnamedAddr::Global);
        let global = module.cx.global(id);
        let GlobalKind::Variable { init: Some(init), constant: false, externally_initialized: false } = global.kind
        else {
            continue;
        };
        let is_unchanged = || uses[id].writes.iter().all(|&write| stored_constant(module, id, write) == Some(init));
        // A leak checker looks for heap pointers in variables, and other tools look in named sections.
        let is_unread = uses[id].reads.is_empty() && !global.ty.has_ptrs();
        if global.section.is_some() || global.tls.is_some() || !(is_unread || is_unchanged()) {
            continue;
        }
        for (&(function, inst), is_write) in
            uses[id].writes.iter().map(|site| (site, true)).chain(uses[id].reads.iter().map(|site| (site, false)))
        {
            match module.body_mut(function).filter(|(f, _)| f.is_inst(inst)) {
                Some((f, cx)) if is_write => erase_with_dead_operands(f, cx, inst),
                Some((f, _)) => f.touch(inst),
                None => {}
            }
        }
        module.cx.global_mut(id).kind =
            GlobalKind::Variable { init: Some(init), constant: true, externally_initialized: false };
        env.count("globalopt", "variables found constant or unread", 1);
    }
    remove_unused(module, |_, global| !global.is_declaration());
    Ok(())
}

/// Uses of an alias that cannot be replaced at link time go to what it names.
fn resolve_aliases(module: &mut Module) {
    let (cx, pinned) = (&module.cx, pinned_globals(&module.cx));
    let is_settled = |id: GlobalId| cx.global(id).binds_locally() && cx.global(id).linkage.is_exact();
    let resolve = |&id: &GlobalId| match cx.global(id).kind {
        GlobalKind::Alias(target @ Constant { kind: ConstKind::Global(named), .. })
            if !matches!(cx.global(named).kind, GlobalKind::Alias(_)) =>
        {
            (is_settled(id) && is_settled(named) && !pinned.contains(&id) && target.ty == cx.const_global(id).ty)
                .then_some((id, target))
        }
        _ => None,
    };
    let replacements: FxHashMap<_, _> = cx.global_ids().iter().filter_map(resolve).collect();
    replace_globals(module, &replacements);
}

pub fn globals_aa(module: &mut Module, env: &Environment) -> Result<()> {
    let (cx, uses) = (&module.cx, ModuleUses::new(module));
    let mut facts =
        GlobalFacts { classes: vec![0; cx.global_count()], effects: vec![GlobalEffects::default(); cx.global_count()] };
    let is_tracked = |id: &&GlobalId| {
        !uses[**id].escapes && matches!(cx.global(**id).kind, GlobalKind::Variable { constant: false, .. })
    };
    for (&id, class) in cx.global_ids().iter().filter(is_tracked).zip((0..u64::BITS).cycle()) {
        facts.classes[id.index()] = 1 << class;
        uses[id].reads.iter().for_each(|site| facts.effects[site.0.index()].reads |= 1 << class);
        uses[id].writes.iter().for_each(|site| facts.effects[site.0.index()].writes |= 1 << class);
    }
    if facts.classes.iter().all(|&class| class == 0) {
        env.set_module_facts::<GlobalFacts>(None);
        return Ok(());
    }
    // Code that is not in sight may call back into the module.
    for &id in cx.global_ids().iter().filter(|&&id| module.body(id).is_none() || !cx.global(id).linkage.is_exact()) {
        let attrs = cx.attrs(cx.global(id).attrs, AttrSlot::Function);
        let stays_out = attrs.memory.on(MemoryKind::Other) == ModRef::NONE
            || (cx.global(id).is_declaration() && attrs.has(Attr::NoCallback));
        facts.effects[id.index()] = if stays_out { GlobalEffects::default() } else { GlobalEffects::ALL };
    }
    for component in CallGraph::new(module).waves.into_iter().flatten() {
        let of_body = |f: &Function| {
            let of_inst = |inst: Value| match (f.op(inst), f.callee(inst)) {
                (_, Some(callee)) => facts.effects[callee.index()],
                (Op::Call(_) | Op::Invoke(_) | Op::Fence(..), _) => GlobalEffects::ALL,
                // Another thread's writes may show after an ordered access.
                (op, _) if op.access().is_some_and(|access| access.ordering > planish_ir::Ordering::Monotonic) => {
                    GlobalEffects::ALL
                }
                _ => GlobalEffects::default(),
            };
            f.all_insts().map(of_inst).fold(facts.effects[f.id().index()], GlobalEffects::union)
        };
        let bodies = component.functions.iter().filter_map(|&id| module.body(id));
        let effects = bodies.map(of_body).fold(GlobalEffects::default(), GlobalEffects::union);
        component.functions.iter().for_each(|id| facts.effects[id.index()] = effects);
    }
    env.set_module_facts(Some(facts));
    Ok(())
}

/// Marks each indirect call that can reach only a few known functions with `!callees`.
pub fn called_value_propagation(module: &mut Module, _: &Environment) -> Result<()> {
    let (uses, mut marks) = (std::cell::LazyCell::new(|| ModuleUses::new(module)), Vec::new());
    for f in module.functions() {
        for call in f.all_insts().filter(|&inst| f.op(inst).call_info().is_some() && !f.is_constant(f.operand(inst, 0)))
        {
            marks.extend(
                possible_callees(module, &uses, (f.id(), f.operand(call, 0))).map(|callees| (f.id(), call, callees)),
            );
        }
    }
    for (id, call, callees) in marks {
        let (f, cx) = module.body_mut(id).expect("the call is in a body");
        f.set_attachment(call, Word::CALLEES, Some(cx.md_tuple(callees.into_iter().map(|callee| cx.md_value(callee)))));
    }
    Ok(())
}

fn possible_callees(
    module: &Module,
    uses: &impl std::ops::Deref<Target = ModuleUses>,
    pointer: Site,
) -> Option<Vec<Constant>> {
    const MAX_CALLEES: usize = 4;
    const MAX_SOURCES: usize = 16;
    let (mut sources, mut next, mut constants) = (vec![pointer], 0, Vec::new());
    while let Some(&(id, value)) = sources.get(next).filter(|_| sources.len() <= MAX_SOURCES) {
        let f = module.body(id)?;
        let operand_at = |&(id, inst): &Site, index: usize| Some((id, *module.body(id)?.operands(inst).get(index)?));
        let inputs: Vec<Site> = match f.op(value) {
            Op::Phi | Op::Select => {
                f.operands(value).iter().skip((f.op(value) == Op::Select).into()).map(|&input| (id, input)).collect()
            }
            Op::Load(_) => {
                let Op::Global(variable, _) = f.op(f.operand(value, 0)) else { return None };
                constants.push(
                    module
                        .cx
                        .global(variable)
                        .operand()
                        .filter(|init| !uses[variable].escapes && init.ty == f.ty(value))?,
                );
                uses[variable]
                    .writes
                    .iter()
                    .take(MAX_SOURCES + 1)
                    .map(|site| {
                        operand_at(site, 0)
                            .filter(|_| module.body(site.0).is_some_and(|f| matches!(f.op(site.1), Op::Store(_))))
                    })
                    .collect::<Option<_>>()?
            }
            Op::Arg(index) if module.cx.global(id).linkage.is_local() && !uses[id].escapes => uses[id]
                .calls
                .iter()
                .take(MAX_SOURCES + 1)
                .map(|site| operand_at(site, index as usize + 1))
                .collect::<Option<_>>()?,
            _ => {
                constants.push(f.as_constant(value)?);
                Vec::new()
            }
        };
        inputs.into_iter().for_each(|input| sources.extend((!sources.contains(&input)).then_some(input)));
        next += 1;
    }
    let mut callees = Vec::new();
    for constant in constants.into_iter().filter(|constant| !constant.is_zero() && !constant.is_undef_or_poison()) {
        matches!(constant.kind, ConstKind::Global(id) if module.cx.global(id).is_function()).then_some(())?;
        callees.extend((!callees.contains(&constant)).then_some(constant));
    }
    (next == sources.len() && (1..=MAX_CALLEES).contains(&callees.len())).then_some(callees)
}

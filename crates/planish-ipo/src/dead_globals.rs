//! Passes that remove globals or their definitions.

use planish_ir::{
    Constant, Context, EntityRef, Function, Global, GlobalId, GlobalKind, Linkage, Module, Op, Result, UnnamedAddr,
};
use planish_pass::Environment;
use rustc_hash::FxHashMap;

fn visit_referenced(f: &Function, cx: &Context, visit: &mut impl FnMut(GlobalId)) {
    for &operand in f.all_insts().flat_map(|inst| f.operands(inst)) {
        match f.op(operand) {
            Op::Global(id, _) => visit(id),
            Op::Int(_) => {}
            _ => f.as_constant(operand).into_iter().for_each(|constant| cx.visit_globals(constant, visit)),
        }
    }
}

/// Removes the globals that `is_candidate` accepts, that may be dropped, and that nothing which stays refers to.
pub(crate) fn remove_unused(module: &mut Module, is_candidate: impl Fn(&Context, &Global) -> bool) -> usize {
    module.cx.adopt_staged();
    let cx = &module.cx;
    let may_go = |id: &GlobalId| {
        let global = cx.global(*id);
        let is_debug_marker = global.name.starts_with(b"llvm.dbg.");
        (global.linkage.is_discardable() || global.is_declaration()) && !is_debug_marker && is_candidate(cx, global)
    };
    let mut pending: Vec<GlobalId> = cx.global_ids().iter().copied().filter(|id| !may_go(id)).collect();
    if pending.len() == cx.global_ids().len() {
        return 0;
    }
    let (mut live, mut groups) = (vec![false; cx.global_count()], FxHashMap::<&[u8], Vec<GlobalId>>::default());
    pending.iter().for_each(|id| live[id.index()] = true);
    for &id in cx.global_ids() {
        cx.global(id).comdat.iter().for_each(|comdat| groups.entry(&comdat.name).or_default().push(id));
    }
    while let Some(id) = pending.pop() {
        let mut keep = |id: GlobalId| pending.extend((!std::mem::replace(&mut live[id.index()], true)).then_some(id));
        let global = cx.global(id);
        global.operand().into_iter().for_each(|operand| cx.visit_globals(operand, &mut keep));
        module.body(id).into_iter().for_each(|f| visit_referenced(f, cx, &mut keep));
        global.comdat.iter().filter_map(|comdat| groups.remove(&*comdat.name)).flatten().for_each(keep);
    }
    let count = cx.global_ids().len();
    module.retain_globals(|id| live[id.index()]);
    count - module.cx.global_ids().len()
}

pub fn globaldce(module: &mut Module, env: &Environment) -> Result<()> {
    env.count("globaldce", "globals removed", remove_unused(module, |_, _| true));
    Ok(())
}

pub fn strip_dead_prototypes(module: &mut Module, env: &Environment) -> Result<()> {
    env.count(
        "strip-dead-prototypes",
        "declarations removed",
        remove_unused(module, |_, global| global.is_declaration()),
    );
    Ok(())
}

pub fn eliminate_available_externally(module: &mut Module, _: &Environment) -> Result<()> {
    for id in module.cx.global_ids().to_vec() {
        if module.cx.global(id).linkage == Linkage::AvailableExternally {
            module.delete_body(id);
            let global = module.cx.global_mut(id);
            (global.linkage, global.comdat) = (Linkage::External, None);
            if let GlobalKind::Variable { init: operand, .. } | GlobalKind::Function { personality: operand, .. } =
                &mut global.kind
            {
                *operand = None;
            }
            global.attachments.clear();
        }
    }
    Ok(())
}

/// Points every use of a global at what `replacements` gives for it.
pub(crate) fn replace_globals(module: &mut Module, replacements: &FxHashMap<GlobalId, Constant>) {
    if replacements.is_empty() {
        return;
    }
    let replace = |id: GlobalId| replacements.get(&id).copied();
    let (bodies, cx) = module.functions_mut();
    bodies.into_iter().for_each(|f| f.map_constants(cx, |constant| cx.replace_globals(constant, &replace)));
    for id in module.cx.global_ids().to_vec() {
        if let Some(new) = module.cx.global(id).operand().map(|operand| module.cx.replace_globals(operand, &replace)) {
            module.cx.global_mut(id).operand_mut().into_iter().for_each(|operand| *operand = new);
        }
    }
}

/// The globals that `llvm.used` and `llvm.compiler.used` list.
pub(crate) fn pinned_globals(cx: &Context) -> Vec<GlobalId> {
    let mut pinned = Vec::new();
    let lists =
        ["llvm.used", "llvm.compiler.used"].into_iter().filter_map(|name| cx.global(cx.find_global(name)?).operand());
    lists.for_each(|list| cx.visit_globals(list, &mut |id| pinned.push(id)));
    pinned
}

pub fn merge_constants(module: &mut Module, env: &Environment) -> Result<()> {
    let (mut first_with, mut replacements, pinned) =
        (FxHashMap::default(), FxHashMap::default(), pinned_globals(&module.cx));
    for id in module.cx.global_ids().to_vec() {
        let global = module.cx.global(id);
        let is_plain = global.section.is_none()
            && global.tls.is_none()
            && global.comdat.is_none()
            && global.attachments.is_empty();
        let is_anonymous =
            global.linkage.is_local() && global.unnamed_addr == Some(UnnamedAddr::Global) && !pinned.contains(&id);
        let Some(contents) = global.constant_value().filter(|_| is_plain && is_anonymous) else { continue };
        let (kept, align) = (*first_with.entry((contents, global.address_space)).or_insert(id), global.align);
        if kept != id {
            let natural = module.cx.align_of(contents.ty);
            let own = &mut module.cx.global_mut(kept).align;
            *own = Some(own.unwrap_or(natural).max(align.unwrap_or(natural)));
            replacements.insert(id, module.cx.const_global(kept));
        }
    }
    replace_globals(module, &replacements);
    module.retain_globals(|id| !replacements.contains_key(&id));
    env.count("constmerge", "constants merged", replacements.len());
    Ok(())
}

/// Hides every definition but `main` and those in `preserved`.
pub fn internalize(module: &mut Module, is_preserved: impl Fn(&[u8]) -> bool) {
    let pinned = pinned_globals(&module.cx);
    let stays = |cx: &Context, id: GlobalId| {
        let global = cx.global(id);
        let is_named = &*global.name == b"main" || global.name.starts_with(b"llvm.") || is_preserved(&global.name);
        is_named || global.is_declaration() || global.linkage == Linkage::AvailableExternally || pinned.contains(&id)
    };
    let ids = module.cx.global_ids().to_vec();
    let visible_groups: Vec<_> =
        ids.iter().filter(|&&id| stays(&module.cx, id)).filter_map(|&id| module.cx.global(id).comdat.clone()).collect();
    for id in ids {
        if !stays(&module.cx, id)
            && module.cx.global(id).comdat.as_ref().is_none_or(|comdat| !visible_groups.contains(comdat))
        {
            let global = module.cx.global_mut(id);
            global.linkage = if global.linkage.is_local() { global.linkage } else { Linkage::Internal };
            (global.visibility, global.dll_storage, global.comdat) = (planish_ir::Visibility::Default, None, None);
        }
    }
}

//! Passes that remove globals or their definitions.

use planish_ir::{
    Constant, Context, Function, Global, GlobalId, GlobalKind, Linkage, Module, Op, Reach, Result, UnnamedAddr,
};
use planish_pass::{Analyses, Environment, Stream, Streamable};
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
    let mut reach = Reach::new(&module.cx, is_candidate);
    if reach.has_reached_all() {
        return 0;
    }
    while let Some(id) = reach.next() {
        module.body(id).into_iter().for_each(|f| visit_referenced(f, &module.cx, &mut |id| reach.keep(id)));
    }
    let (live, count) = (reach.finish(), module.cx.global_ids().len());
    module.retain_globals(|id| live.contains(id));
    count - module.cx.global_ids().len()
}

pub(crate) const GLOBALDCE: Streamable = Streamable {
    run: globaldce,
    streams: |_, _| true,
    start: |stream| {
        stream.drop_unused(|_, _| true);
        Ok(())
    },
};

/// An unused declaration leaves no trace in an object anyway.
pub(crate) const STRIP_DEAD_PROTOTYPES: Streamable =
    Streamable { run: strip_dead_prototypes, streams: |_, _| true, start: |_| Ok(()) };

pub(crate) const MERGE_CONSTANTS: Streamable =
    Streamable { run: merge_constants, streams: |_, _| true, start: start_merging_constants };

fn globaldce(module: &mut Module, env: &Environment) -> Result<()> {
    env.count("globaldce", "globals removed", remove_unused(module, |_, _| true));
    Ok(())
}

fn strip_dead_prototypes(module: &mut Module, env: &Environment) -> Result<()> {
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
    let (bodies, cx) = module.functions_mut();
    bodies.into_iter().for_each(|f| replace_in_body(f, cx, replacements));
    replace_in_globals(module, replacements);
}

fn replace_in_body(f: &mut Function, cx: &Context, replacements: &FxHashMap<GlobalId, Constant>) {
    if f.may_name(cx, |id| replacements.contains_key(&id)) {
        f.map_constants(cx, |constant| cx.replace_globals(constant, &|id| replacements.get(&id).copied()));
    }
}

fn replace_in_globals(module: &mut Module, replacements: &FxHashMap<GlobalId, Constant>) {
    let replace = |id: GlobalId| replacements.get(&id).copied();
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

fn merge_constants(module: &mut Module, env: &Environment) -> Result<()> {
    let replacements = equal_constants(module, env);
    replace_globals(module, &replacements);
    module.retain_globals(|id| !replacements.contains_key(&id));
    Ok(())
}

fn start_merging_constants(stream: &mut Stream) -> Result<()> {
    let replacements = equal_constants(stream.module, stream.env);
    if !replacements.is_empty() {
        replace_in_globals(stream.module, &replacements);
        stream.module.retain_globals(|id| !replacements.contains_key(&id));
        stream.each_body(move |f: &mut Function, cx: &Context, _: &mut Analyses| {
            replace_in_body(f, cx, &replacements);
            Ok(())
        });
    }
    Ok(())
}

/// The constant that stands for each one that can go.
fn equal_constants(module: &mut Module, env: &Environment) -> FxHashMap<GlobalId, Constant> {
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
    env.count("constmerge", "constants merged", replacements.len());
    replacements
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

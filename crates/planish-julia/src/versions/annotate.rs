//! Decides which targets each function is cloned for. Julia has done so already in the bitcode of an image.

use super::{ANNOTATED, CLONES, NEEDS_SLOT, Target, flag, set_flag, set_mark};
use planish_analysis::control::Loops;
use planish_ir::{
    Context, DomTree, EntitySet, Flags, Function, GlobalId, GlobalKind, Intrinsic, Module, SecondaryMap, Type,
};

/// What a function holds that a newer CPU does better, and whether it passes vectors in calls.
fn traits(f: &Function, cx: &Context) -> (u64, bool) {
    let passes_vectors = |ty: Type| {
        let signature = cx.signature(ty);
        signature.result.is_vector() || signature.params.iter().any(|param| param.is_vector())
    };
    let when = |condition: bool, flag: u64| if condition { flag } else { 0 };
    let mut has_vector_call = passes_vectors(cx.global(f.id()).ty);
    let mut found = when(!Loops::new(f, &DomTree::new(f)).is_empty(), flag::LOOP);
    for inst in f.all_insts() {
        has_vector_call |= f.op(inst).call_info().is_some_and(|info| passes_vectors(info.ty));
        let is_fused = matches!(f.intrinsic(inst), Some(Intrinsic::Fma | Intrinsic::FMulAdd));
        found |= when(is_fused || f.flags(inst).has_any(Flags::FAST), flag::MATH);
        found |= when(f.intrinsic(inst) == Some(Intrinsic::HaveFma), flag::ASKS_CPU);
        for ty in f.operands(inst).iter().chain([&inst]).map(|&value| f.ty(value)) {
            found |= when(ty.is_vector(), flag::VECTORS) | when(ty == Type::HALF, flag::HALF);
            found |= when(ty == Type::BFLOAT, flag::BFLOAT);
        }
    }
    (found | when(has_vector_call, flag::VECTORS), has_vector_call)
}

/// Adds the functions that a clone names and that name a clone, so that such a chain of calls needs no slot.
fn add_links(mut pending: Vec<GlobalId>, named: &SecondaryMap<GlobalId, Vec<GlobalId>>) -> EntitySet<GlobalId> {
    let mut cloned = EntitySet::new();
    pending.iter().for_each(|&id| _ = cloned.insert(id));
    let mut seen = cloned.clone();
    while let Some(id) = pending.pop() {
        for &callee in &named[id] {
            if seen.insert(callee) && named[callee].iter().any(|&next| cloned.contains(next)) {
                cloned.insert(callee);
                pending.push(callee);
            }
        }
    }
    cloned
}

pub(super) fn run(module: &mut Module, targets: &[Target]) {
    let (cx, mut named, mut has_vector_call) = (&module.cx, SecondaryMap::new(), false);
    let (mut in_code, mut in_data, mut aliased) = (EntitySet::new(), EntitySet::new(), EntitySet::new());
    let mut functions = Vec::new();
    for f in module.functions() {
        let (found, passes_vectors) = traits(f, cx);
        has_vector_call |= passes_vectors;
        functions.push((f.id(), found));
        named[f.id()] = f.referenced_globals(cx);
        named[f.id()].iter().for_each(|&id| _ = in_code.insert(id));
    }
    for global in cx.global_ids().iter().map(|&id| cx.global(id)) {
        let users = if matches!(global.kind, GlobalKind::Alias(_)) { &mut aliased } else { &mut in_data };
        global.operand().into_iter().for_each(|operand| cx.visit_globals(operand, &mut |id| _ = users.insert(id)));
    }
    let (mut masks, mut partial) = (SecondaryMap::<GlobalId, u64>::new(), 0);
    for (index, target) in targets.iter().enumerate().skip(1) {
        let gains = |entry: &&(GlobalId, u64)| target.head == index || entry.1 & target.flags != 0;
        let cloned = add_links(functions.iter().filter(gains).map(|entry| entry.0).collect(), &named);
        functions.iter().for_each(|&(id, _)| masks[id] |= u64::from(cloned.contains(id)) << index);
        partial |= u64::from(target.head != index) << index;
    }
    let cx = &mut module.cx;
    for (id, _) in functions.into_iter().filter(|entry| masks[entry.0] != 0) {
        set_mark(cx, id, CLONES, &format!("{:X}", masks[id]));
        if aliased.contains(id) || (masks[id] & partial != 0 && in_code.contains(id)) {
            set_mark(cx, id, NEEDS_SLOT, "");
        } else if in_data.contains(id) {
            set_mark(cx, id, "julia.mv.fvar", "");
        }
    }
    const MUST_AGREE: i64 = 1;
    const TAKE_LARGEST: i64 = 7;
    if has_vector_call {
        set_flag(cx, "julia.mv.veccall", TAKE_LARGEST);
    }
    set_flag(cx, ANNOTATED, MUST_AGREE);
}

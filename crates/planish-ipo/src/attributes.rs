//! Attributes that follow from a function's body, from its callers, or from its name.

use crate::call_graph::CallGraph;
use crate::cgscc::{Member, Scc};
use crate::uses::ModuleUses;
use planish_analysis::facts::{
    LibFunc, Location, PointerUse, Tags, classify_use, is_allocation, is_captured, is_identified_object, is_non_null,
    underlying_objects,
};
use planish_ir::{
    Attr, AttrListId, AttrSet, AttrSlot, Context, EntityRef, Function, MemoryEffects, MemoryKind, ModRef, Module, Op,
    Result, Type, Value,
};
use planish_pass::Environment;
use smallvec::SmallVec;

/// What an access through `pointer` means to the function's callers.
fn effects_through(f: &Function, cx: &Context, pointer: Value, access: ModRef) -> MemoryEffects {
    let on_argument = MemoryEffects::only(MemoryKind::Argument, access);
    let anywhere = on_argument.with(MemoryKind::Other, access).with(MemoryKind::Errno, access);
    let of_object = |object: Value| match f.op(object) {
        Op::Alloca(..) => MemoryEffects::NONE,
        Op::Arg(_) => on_argument,
        Op::Global(..) if Location::new(f, cx, object, None, Tags::default()).is_constant(f, cx) => MemoryEffects::NONE,
        _ if is_identified_object(f, cx, object) => anywhere.with(MemoryKind::Argument, ModRef::NONE),
        _ => anywhere,
    };
    underlying_objects(f, pointer)
        .map_or(anywhere, |objects| objects.into_iter().map(of_object).fold(MemoryEffects::NONE, |all, one| all | one))
}

fn effects_of(f: &Function, cx: &Context, inst: Value) -> MemoryEffects {
    let access = f.memory_access(cx, inst);
    match f.op(inst) {
        _ if access == ModRef::NONE => MemoryEffects::NONE,
        Op::Load(how) | Op::Store(how) if how.is_unordered() => {
            f.address(inst).map_or(MemoryEffects::UNKNOWN, |address| effects_through(f, cx, address, access))
        }
        Op::Call(_) | Op::Invoke(_) => {
            let memory = f.call_memory(cx, inst);
            let elsewhere = memory.with(MemoryKind::Argument, memory.on(MemoryKind::Other));
            let through = |(index, &arg): (usize, &Value)| {
                let is_read = f.call_has(cx, inst, AttrSlot::Param(index), Attr::ReadOnly)
                    || (index == 1 && Location::read_by(f, cx, inst).is_some());
                effects_through(
                    f,
                    cx,
                    arg,
                    memory.on(MemoryKind::Argument) & if is_read { ModRef::READ } else { ModRef::READ_WRITE },
                )
            };
            f.call_args(inst)
                .iter()
                .enumerate()
                .filter(|entry| f.ty(*entry.1).has_ptrs())
                .map(through)
                .fold(elsewhere, |all, one| all | one)
        }
        _ => MemoryEffects::UNKNOWN,
    }
}

/// What the function does through a pointer argument, if it keeps no copy of it.
fn argument_access(f: &Function, cx: &Context, arg: Value) -> Option<ModRef> {
    const MAX_POINTERS: usize = 64;
    let (mut pointers, mut next, mut access) = (SmallVec::<[Value; 16]>::from_slice(&[arg]), 0, ModRef::NONE);
    while let Some(&pointer) = pointers.get(next) {
        next += 1;
        for at in f.uses(pointer) {
            // Handing it to the same parameter of this very function adds nothing.
            if pointer == arg && f.callee(at.user) == Some(f.id()) && at.index == arg.index() + 1 {
                continue;
            }
            match classify_use(f, cx, at) {
                PointerUse::Captures => return None,
                PointerUse::Derives if pointers.len() > MAX_POINTERS => return None,
                PointerUse::Derives => pointers.extend((!pointers.contains(&at.user)).then_some(at.user)),
                PointerUse::Harmless => {
                    let is_call = at.index > 0 && f.op(at.user).call_info().is_some();
                    let is_read = is_call && f.call_has(cx, at.user, AttrSlot::Param(at.index - 1), Attr::ReadOnly);
                    let is_source = at.index == 2 && Location::read_by(f, cx, at.user).is_some();
                    access = access | if is_read || is_source { ModRef::READ } else { f.memory_access(cx, at.user) };
                }
            }
        }
    }
    Some(access)
}

pub fn function_attrs(Member { body: f, attrs }: Member, scc: &Scc) -> Result<()> {
    let (f, cx) = (&*f, &scc.module.cx);
    if !cx.global(f.id()).linkage.is_exact() || f.has_attr(cx, Attr::Naked) {
        return Ok(());
    }
    let (mut memory, mut unwinds, mut may_stall, mut may_recurse) =
        (MemoryEffects::NONE, false, scc.is_recursive, scc.is_recursive);
    let (mut seen, mut results) = (vec![false; f.block_count()], SmallVec::<[Value; 2]>::new());
    for block in f.blocks() {
        seen[block.index()] = true;
        may_stall |= f.succs(block).iter().any(|succ| seen[succ.index()]);
        for inst in f.insts(block) {
            if memory != MemoryEffects::UNKNOWN {
                memory = memory | effects_of(f, cx, inst);
            }
            match f.op(inst) {
                Op::Call(_) | Op::Invoke(_) if f.callee(inst) != Some(f.id()) => {
                    let is_asm = matches!(f.op(f.operand(inst, 0)), Op::InlineAsm(_));
                    memory = if is_asm { MemoryEffects::UNKNOWN } else { memory };
                    unwinds |= f.may_throw(cx, inst);
                    may_stall |= !f.always_continues(cx, inst);
                    may_recurse |= f.intrinsic(inst).is_none()
                        && ![Attr::NoRecurse, Attr::NoCallback]
                            .iter()
                            .any(|&attr| f.call_has(cx, inst, AttrSlot::Function, attr));
                }
                Op::Resume => unwinds = true,
                Op::Ret => results.push(inst),
                _ => may_stall |= f.is_volatile(inst),
            }
        }
    }
    *attrs = cx.edit_attrs(*attrs, AttrSlot::Function, |set| {
        set.memory = set.memory & memory;
        let must_end = set.has(Attr::MustProgress) && !set.memory.any().writes();
        let found = [(Attr::NoUnwind, !unwinds), (Attr::NoRecurse, !may_recurse), (Attr::NoReturn, results.is_empty())];
        found
            .into_iter()
            .chain([(Attr::WillReturn, (!may_stall || must_end) && !results.is_empty())])
            .filter(|row| row.1)
            .for_each(|row| set.add(row.0));
    });
    for arg in f.args().filter(|&arg| f.ty(arg) == Type::PTR) {
        let Some(access) = argument_access(f, cx, arg) else { continue };
        *attrs = cx.edit_attrs(*attrs, AttrSlot::Param(arg.index()), |set| {
            if !set.has(Attr::Captures) {
                set.add(Attr::NoCapture);
            }
            if !access.writes() && ![Attr::ReadNone, Attr::WriteOnly, Attr::Writable].iter().any(|&attr| set.has(attr))
            {
                set.add(Attr::ReadOnly);
            }
        });
    }
    if let [end] = results[..]
        && let [result] = *f.operands(end)
        && f.ty(result) == Type::PTR
    {
        let is_fresh =
            |&object: &Value| f.is_zero(object) || (is_allocation(f, cx, object) && !is_captured(f, cx, object, false));
        let found = [
            (Attr::NonNull, is_non_null(f, cx, result)),
            (Attr::NoAlias, underlying_objects(f, result).is_some_and(|objects| objects.iter().all(is_fresh))),
        ];
        *attrs = cx.edit_attrs(*attrs, AttrSlot::Result, |set| {
            found.into_iter().filter(|row| row.1).for_each(|row| set.add(row.0))
        });
    }
    Ok(())
}

/// An internal function that only functions which do not recurse call does not either.
pub fn rpo_function_attrs(module: &mut Module, _: &Environment) -> Result<()> {
    let (uses, graph) = (ModuleUses::new(module), CallGraph::new(module));
    for component in graph.waves.iter().rev().flatten().filter(|component| !component.is_recursive) {
        let (id, cx) = (component.functions[0], &module.cx);
        if !uses[id].escapes
            && uses[id]
                .calls
                .iter()
                .all(|site| cx.attrs(cx.global(site.0).attrs, AttrSlot::Function).has(Attr::NoRecurse))
        {
            module.cx.global_mut(id).attrs =
                cx.edit_attrs(cx.global(id).attrs, AttrSlot::Function, |set| set.add(Attr::NoRecurse));
        }
    }
    Ok(())
}

/// The effects of a library function, and a letter for each leading parameter: `r`ead or `u`sed, and no
/// copy kept; `R` read, and `-` anything, with a copy perhaps in the result.
fn library_facts(function: LibFunc) -> (MemoryEffects, &'static str) {
    use LibFunc::*;
    let on_arguments = |access: ModRef| MemoryEffects::only(MemoryKind::Argument, access);
    let (reads, updates) = (on_arguments(ModRef::READ), on_arguments(ModRef::READ_WRITE));
    let heap = MemoryEffects::only(MemoryKind::Inaccessible, ModRef::READ_WRITE);
    match function {
        Malloc | Calloc => (heap, ""),
        Realloc | Free => (heap | updates, "u"),
        StrDup => (heap | reads, "r"),
        MemCpy | MemMove | StrCpy | StrNCpy | StrCat => (updates, "-r"),
        MemSet => (updates, ""),
        MemCmp | BCmp | StrCmp | StrNCmp | StrSpn | StrCSpn => (reads, "rr"),
        StrLen | StrNLen => (reads, "r"),
        MemChr | StrChr | StrRChr => (reads, "R"),
        StrStr | StrPBrk => (reads, "Rr"),
        StrColl => (MemoryEffects::everywhere(ModRef::READ), "rr"),
        Abs | LAbs | LLAbs | IsDigit | FAbs | FAbsF | Floor | FloorF | Ceil | CeilF | Trunc | TruncF => {
            (MemoryEffects::NONE, "")
        }
        Printf | Puts | FWrite => (MemoryEffects::UNKNOWN, "r"),
        FPrintf => (MemoryEffects::UNKNOWN, "ur"),
        SNPrintf => (MemoryEffects::UNKNOWN, "u-r"),
        FRead => (MemoryEffects::UNKNOWN, "u"),
        PutChar => (MemoryEffects::UNKNOWN, ""),
        // The rest compute, and may set `errno`.
        _ => (MemoryEffects::everywhere(ModRef::WRITE), ""),
    }
}

fn with_library_facts(cx: &Context, attrs: AttrListId, function: LibFunc) -> AttrListId {
    let (memory, params) = library_facts(function);
    let mut attrs = cx.edit_attrs(attrs, AttrSlot::Function, |set| {
        set.memory = set.memory & memory;
        if memory != MemoryEffects::UNKNOWN {
            set.merge(&AttrSet::of(&[Attr::NoUnwind, Attr::WillReturn, Attr::NoCallback]));
        }
    });
    if matches!(function, LibFunc::Malloc | LibFunc::Calloc | LibFunc::Realloc | LibFunc::StrDup) {
        attrs = cx.edit_attrs(attrs, AttrSlot::Result, |set| set.add(Attr::NoAlias));
    }
    params.bytes().enumerate().filter(|param| param.1 != b'-').fold(attrs, |attrs, (index, letter)| {
        cx.edit_attrs(attrs, AttrSlot::Param(index), |set| {
            if letter.is_ascii_lowercase() && !set.has(Attr::Captures) {
                set.add(Attr::NoCapture);
            }
            if letter.eq_ignore_ascii_case(&b'r') && !set.has(Attr::ReadNone) && !set.has(Attr::WriteOnly) {
                set.add(Attr::ReadOnly);
            }
        })
    })
}

pub fn infer_library_attrs(module: &mut Module, _: &Environment) -> Result<()> {
    let withholds = |f: &Function| {
        f.own_attrs(&module.cx, AttrSlot::Function).strings().any(|(key, _)| key.starts_with("no-builtin"))
    };
    if module.functions().any(withholds) {
        return Ok(());
    }
    for id in module.cx.global_ids().to_vec() {
        let (cx, global) = (&module.cx, module.cx.global(id));
        if let Some(function) =
            LibFunc::of(cx, global).filter(|_| !cx.attrs(global.attrs, AttrSlot::Function).has(Attr::NoBuiltin))
        {
            module.cx.global_mut(id).attrs = with_library_facts(cx, global.attrs, function);
        }
    }
    Ok(())
}

/// Each request is `attribute`, for every function, or `function:attribute`.
pub fn force_attrs(module: &mut Module, requests: &[(Option<String>, Attr, bool)]) {
    for (name, attr, add) in requests {
        for id in module.cx.global_ids().to_vec() {
            let (cx, global) = (&module.cx, module.cx.global(id));
            if global.is_function()
                && global.intrinsic.is_none()
                && name.as_ref().is_none_or(|name| name.as_bytes() == &*global.name)
            {
                module.cx.global_mut(id).attrs = cx.edit_attrs(global.attrs, AttrSlot::Function, |set| {
                    if *add { set.add(*attr) } else { set.remove(*attr) }
                });
            }
        }
    }
}

//! Makes the clones, the slots and the trampolines.

use super::tables::Listed;
use super::{CLONES, NEEDS_SLOT, Target, calls, flag, mark};
use crate::runtime::JULIA_1_12;
use indexmap::IndexMap;
use planish_ir::{
    Attr, AttrList, AttrListId, AttrSetId, AttrSlot, Builder, CallInfo, CastOp, Compound, ConstKind, Constant, Context,
    Error, Function, Global, GlobalId, GlobalKind, Module, Op, Result, TailKind, Type, Value, Visibility,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// The versions of one function.
pub(super) struct Family {
    /// By target. The first is the original.
    pub members: Vec<Option<GlobalId>>,
    /// The variable that the loader points at the member for the running CPU.
    pub slot: Option<GlobalId>,
}

impl Family {
    /// The member that stands for the function on a target.
    pub fn on(&self, targets: &[Target], target: usize) -> GlobalId {
        let member = self.members[target].or(self.members[targets[target].head]).or(self.members[0]);
        member.expect("the original is a member")
    }
}

/// The functions that have clones, in module order.
pub(super) type Versions = IndexMap<GlobalId, Family, FxBuildHasher>;

pub(super) fn make(module: &mut Module, targets: &[Target], listed: &mut Listed) -> Result<Versions> {
    let ids = module.cx.global_ids().to_vec();
    let (mut versions, mut attributes) = (Versions::default(), Attributes { targets, known: FxHashMap::default() });
    for &id in ids.iter().filter(|&&id| module.cx.global(id).is_function()) {
        if mark(&module.cx, id, CLONES).is_some() {
            let members = std::iter::once(Some(id)).chain(targets[1..].iter().map(|_| None)).collect();
            versions.insert(id, Family { members, slot: None });
        }
    }
    ids.iter().for_each(|&id| listed.clear_pointers_in(&mut module.cx, id, &versions));
    for (&id, family) in &mut versions {
        if mark(&module.cx, id, NEEDS_SLOT).is_some() {
            family.slot = Some(add_slot(module, id, listed, &mut attributes)?);
        }
    }
    for (&id, family) in &mut versions {
        let mask = mark(&module.cx, id, CLONES).and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let invalid = || Error::new(format!("`{CLONES}` is not a number")).in_function(&module.cx.global(id).name);
        let mask = mask.ok_or_else(invalid)?;
        for target in (1..targets.len()).filter(|target| mask >> target & 1 != 0) {
            let original = module.cx.global(id);
            let name = [&*original.name, format!(".{target}").as_bytes()].concat().into();
            let attrs = attributes.for_target(&module.cx, original.attrs, target);
            let clone = module.cx.add_global(Global { name, attrs, unnamed: false, comdat: None, ..original.clone() });
            module.copy_body(id, clone);
            family.members[target] = Some(clone);
        }
    }
    for id in ids {
        let global = module.cx.global(id);
        match global.kind {
            GlobalKind::Function { defined, .. } if defined || versions.contains_key(&id) => {
                module.cx.global_mut(id).attrs = attributes.for_target(&module.cx, global.attrs, 0);
            }
            GlobalKind::Alias(target) => {
                let aliasee = named_global(&module.cx, target).and_then(|id| Some((id, versions.get(&id)?.slot?)));
                aliasee
                    .into_iter()
                    .for_each(|(aliasee, slot)| replace_alias(module, id, aliasee, slot, &mut attributes));
            }
            _ => {}
        }
    }
    Ok(versions)
}

/// The global whose address the constant is, perhaps as an integer.
pub(super) fn named_global(cx: &Context, constant: Constant) -> Option<GlobalId> {
    match (constant.kind, cx.as_compound(constant)) {
        (ConstKind::Global(id), _) => Some(id),
        (_, Some(Compound::Expr(expr))) if expr.op == Op::Cast(CastOp::PtrToInt) && constant.ty == Type::I64 => {
            named_global(cx, expr.operands[0])
        }
        _ => None,
    }
}

struct Attributes<'t> {
    targets: &'t [Target],
    /// Lists of features are long, and most functions share their attributes.
    known: FxHashMap<(AttrSetId, usize), AttrSetId>,
}

impl Attributes<'_> {
    fn for_target(&mut self, cx: &Context, list: AttrListId, index: usize) -> AttrListId {
        let (list, target) = (cx.attr_list(list), &self.targets[index]);
        let function = *self.known.entry((list.function, index)).or_insert_with(|| {
            let mut set = cx.attr_set(list.function).clone();
            let own = set.string("target-features").map_or(String::new(), |own| format!("{own},"));
            set.set_string("target-features", &(own + &target.features));
            set.set_string("target-cpu", &target.cpu);
            set.set_string("julia.mv.clone", &index.to_string());
            let sizes = [(flag::OPTIMIZE_SIZE, Attr::OptSize), (flag::MINIMIZE_SIZE, Attr::MinSize)];
            let size = sizes.into_iter().find(|size| target.flags & size.0 != 0 && !set.has(Attr::OptNone));
            size.into_iter().for_each(|size| set.add(size.1));
            cx.intern_attr_set(set)
        });
        cx.intern_attr_list(AttrList { function, ..list.clone() })
    }
}

/// Until the loader fills the slot, it leads to code that starts Julia, since foreign code may call in first.
fn add_slot(module: &mut Module, id: GlobalId, listed: &mut Listed, attributes: &mut Attributes) -> Result<GlobalId> {
    let (function, cx) = (module.cx.global(id).name.clone(), &mut module.cx);
    let name = |suffix: &str| [&*function, suffix.as_bytes()].concat();
    let kind = |init| GlobalKind::Variable { init, constant: false, externally_initialized: false };
    let slot = Global { visibility: Visibility::Hidden, ..Global::new(name(".reloc_slot"), Type::PTR, kind(None)) };
    let slot = cx.add_global(slot);
    if cx.global(id).is_declaration() {
        return Ok(slot);
    }
    listed
        .add_slot(id, slot, 0)
        .ok_or_else(|| Error::new("it needs a slot, and is not in `jl_fvars`").in_function(&function))?;
    let attrs = attributes.for_target(cx, passing_attrs(cx, id), 0);
    let starter = Global::function(name(".autoinit_trampoline"), cx.global(id).ty, attrs);
    let starter = cx.add_global(Global { visibility: Visibility::Hidden, ..starter });
    cx.global_mut(slot).kind = kind(Some(cx.const_global(starter)));
    define_trampoline(module, starter, id, slot, Some(JULIA_1_12.entry_points.adopt_thread));
    Ok(slot)
}

/// An alias names one version, so it becomes a function.
fn replace_alias(module: &mut Module, alias: GlobalId, aliasee: GlobalId, slot: GlobalId, attributes: &mut Attributes) {
    let cx = &mut module.cx;
    let attrs =
        cx.edit_attrs(passing_attrs(cx, aliasee), AttrSlot::Function, |set| set.set_string("julia.mv.alias", ""));
    let (attrs, ty) = (attributes.for_target(cx, attrs, 0), cx.global(aliasee).ty);
    let global = cx.global_mut(alias);
    (global.ty, global.attrs, global.kind) =
        (ty, attrs, GlobalKind::Function { defined: true, personality: None, gc: None });
    cx.move_global_to_end(alias);
    define_trampoline(module, alias, aliasee, slot, None);
}

/// A function's convention, and the attributes of its parameters and result.
fn passing_attrs(cx: &Context, id: GlobalId) -> AttrListId {
    cx.intern_attr_list(AttrList { function: AttrSetId::EMPTY, ..cx.attr_list(cx.global(id).attrs).clone() })
}

/// Gives `id` a body that calls `first`, and then passes its arguments to the version of `function` in `slot`.
fn define_trampoline(module: &mut Module, id: GlobalId, function: GlobalId, slot: GlobalId, first: Option<&str>) {
    let (cx, mut f) = (&module.cx, Box::new(Function::new(&module.cx, id)));
    let (block, ty) = (f.add_block(), cx.global(id).ty);
    f.set_block_name(block, b"top");
    let mut b = Builder::at_end(&mut f, cx, block);
    first.into_iter().for_each(|name| _ = b.call_named(name, Type::PTR, &[]));
    let operands: Vec<Value> = std::iter::once(calls::load_slot(&mut b, slot)).chain(b.f.args()).collect();
    // Only a guaranteed tail call passes further arguments on, and a copy made for `byval` is this frame's.
    let is_copied = |index| cx.attrs(cx.global(id).attrs, AttrSlot::Param(index)).has(Attr::ByVal);
    let tail = match cx.signature(ty).variadic {
        true => TailKind::MustTail,
        false if (0..b.f.args().len()).any(is_copied) => TailKind::None,
        false => TailKind::Tail,
    };
    let info = CallInfo { ty, attrs: passing_attrs(cx, function), tail };
    let result = b.inst(Op::Call(info), cx.signature(ty).result, &operands);
    let result = Some(result).filter(|&result| b.f.ty(result) != Type::VOID);
    b.terminate(Op::Ret, result.as_slice(), &[]);
    module.set_body(f);
}

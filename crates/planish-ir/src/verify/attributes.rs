//! Which attributes go where.

use super::{Verdict, require};
use crate::{Attr, AttrListId, AttrSet, AttrSetId, AttrSlot, Context, MemoryEffects, Type};
use std::sync::LazyLock;

struct Groups {
    of_pointers: AttrSet,
    of_integers: AttrSet,
    only_of_params: AttrSet,
    of_values: AttrSet,
    of_functions: AttrSet,
    with_pointee: AttrSet,
}

static GROUPS: LazyLock<Groups> = LazyLock::new(|| {
    use Attr::*;
    let of_pointer_params = [
        AllocPtr,
        ByRef,
        ByVal,
        Captures,
        DeadOnReturn,
        DeadOnUnwind,
        ElementType,
        Initializes,
        Nest,
        NoCapture,
        ReadNone,
        ReadOnly,
        StructRet,
        SwiftError,
        Writable,
        WriteOnly,
    ];
    let of_pointers = [&of_pointer_params[..], &[NoAlias, NonNull]].concat();
    let only_of_params = [&of_pointer_params[..], &[AllocAlign, ImmArg, Returned, SwiftAsync, SwiftSelf]].concat();
    let never_of_functions =
        [&of_pointers[..], &only_of_params, &[InReg, NoExt, NoFpClass, NoUndef, SignExt, ZeroExt]].concat();
    let of_functions: Vec<Attr> = Attr::ALL.iter().copied().filter(|attr| !never_of_functions.contains(attr)).collect();
    Groups {
        of_pointers: AttrSet::of(&of_pointers),
        of_integers: AttrSet::of(&[AllocAlign, SignExt, ZeroExt]),
        only_of_params: AttrSet::of(&[&only_of_params[..], &[NoFree]].concat()),
        of_values: AttrSet::of(&[&never_of_functions[..], &[AlignStack, NoFree]].concat()),
        of_functions: AttrSet::of(&of_functions),
        with_pointee: AttrSet::of(&[ByRef, ByVal, StructRet]),
    }
});

pub(super) fn check_list(cx: &Context, id: AttrListId, result: Type, params: impl Iterator<Item = Type>) -> Verdict {
    let (list, groups) = (cx.attr_list(id), &*GROUPS);
    let own = cx.attrs(id, AttrSlot::Function);
    let fits = own.flags_within(&groups.of_functions) && own.dereferenceable | own.dereferenceable_or_null == 0;
    require!(fits && own.range.is_none(), "an attribute does not apply to functions");
    require!(!(own.has(Attr::NoInline) && own.has(Attr::AlwaysInline)), "`noinline` conflicts with `alwaysinline`");
    let is_known = |kind: &str| matches!(kind, "none" | "non-leaf" | "non-leaf-no-reserve" | "reserved" | "all");
    require!(own.string("frame-pointer").is_none_or(is_known), "invalid value for `frame-pointer`");
    if list.result != AttrSetId::EMPTY {
        let set = cx.attr_set(list.result);
        require!(!set.shares_flag(&groups.only_of_params), "an attribute does not apply to results");
        check_value(cx, set, result)?;
    }
    let (mut params, mut seen) = (params.enumerate(), 0u8);
    for &set in &list.params {
        let (index, ty) = params.next().ok_or("an attribute belongs to no parameter")?;
        if set == AttrSetId::EMPTY {
            continue;
        }
        let set = cx.attr_set(set);
        check_value(cx, set, ty)?;
        require!(!set.has(Attr::Returned) || ty == result, "a `returned` parameter must have the result's type");
        require!(!set.has(Attr::StructRet) || (index < 2 && result == Type::VOID), "`sret` is misplaced");
        for (bit, once) in [Attr::Nest, Attr::Returned, Attr::StructRet, Attr::SwiftSelf].into_iter().enumerate() {
            require!(!set.has(once) || seen >> bit & 1 == 0, "only one parameter can be `{}`", once.keyword());
            seen |= u8::from(set.has(once)) << bit;
        }
    }
    Ok(())
}

fn check_value(cx: &Context, set: &AttrSet, ty: Type) -> Verdict {
    let groups = &*GROUPS;
    let fits = set.flags_within(&groups.of_values)
        && set.memory == MemoryEffects::UNKNOWN
        && (ty.is_ptr() || !set.shares_flag(&groups.of_pointers))
        && (ty.is_ptr() || set.dereferenceable | set.dereferenceable_or_null == 0)
        && (ty.has_ptrs() || set.align.is_none())
        && (ty.is_int() || !set.shares_flag(&groups.of_integers))
        && (ty != Type::VOID || !set.has(Attr::NoUndef))
        && (ty.has_floats() || ty.is_aggregate() || !set.has(Attr::NoFpClass))
        && set.range.is_none_or(|range| range.0 == ty.scalar());
    require!(fits, "an attribute does not apply to a value of type {}", cx.type_name(ty));
    let count = |attrs: &[Attr]| attrs.iter().filter(|&&attr| set.has(attr)).count();
    let agree = count(&[Attr::SignExt, Attr::ZeroExt]) < 2
        && count(&[Attr::ReadNone, Attr::ReadOnly, Attr::WriteOnly]) < 2
        && count(&[Attr::ByRef, Attr::ByVal, Attr::Nest, Attr::StructRet]) < 2;
    require!(agree, "attributes of one value conflict");
    let sized = !set.shares_flag(&groups.with_pointee) || set.pointee.is_some_and(|pointee| cx.is_sized(pointee));
    require!(sized, "`byval`, `byref` and `sret` need a sized type");
    Ok(())
}

//! Where the IR has one form for what LLVM's versions spell in several ways. Both readers come here.

use crate::spelling::{dropped_argument, retired_argument};
use planish_ir::{
    AttrList, AttrSetId, ConstKind, Constant, Context, Error, Function, Global, IndexList, Intrinsic, MdId,
    MemoryEffects, MemoryKind, ModRef, Result, Type, Value, Word,
};

pub(crate) type Operands = smallvec::SmallVec<[Value; 8]>;

/// Gives an intrinsic that another version of LLVM declares differently the parameters that the IR has. Says whether
/// that version is a newer one.
pub(crate) fn intrinsic_declaration(cx: &Context, global: &mut Global) -> bool {
    let (Some(intrinsic), signature) = (global.intrinsic, cx.signature(global.ty)) else { return false };
    let (mut params, mut attrs) = (signature.params.to_vec(), cx.attr_list(global.attrs).clone());
    attrs.params.resize(params.len(), AttrSetId::EMPTY);
    let dropped = dropped_argument(intrinsic).filter(|dropped| dropped.2 == params.len() + 1);
    if let Some((position, ty, _)) = dropped {
        params.insert(position, ty);
        attrs.params.insert(position, AttrSetId::EMPTY);
    } else if let Some(position) = retired_argument(intrinsic, params.len()) {
        params.remove(position);
        attrs.params.remove(position);
    } else {
        return false;
    }
    global.ty = cx.function_type(signature.result, &params, signature.variadic);
    global.attrs = cx.intern_attr_list(attrs);
    dropped.is_some()
}

/// The same for a call. `operands` start with the callee, and `attrs` has a set for each argument.
pub(crate) fn intrinsic_arguments(
    f: &mut Function,
    cx: &Context,
    intrinsic: Intrinsic,
    operands: &mut Operands,
    attrs: &mut AttrList,
) {
    if let Some(position) = retired_argument(intrinsic, attrs.params.len()) {
        operands.remove(1 + position);
        attrs.params.remove(position);
    }
    let Some((position, ty, _)) = dropped_argument(intrinsic).filter(|dropped| dropped.2 == operands.len()) else {
        return;
    };
    let align = |pointer: usize| cx.attr_set(attrs.params[pointer]).align.map_or(1, |align| align.bytes() as i64);
    operands.insert(1 + position, f.int(cx, ty, position.checked_sub(1).map_or(-1, align)));
    attrs.params.insert(position, AttrSetId::EMPTY);
}

/// With typed pointers, an intrinsic's name spelled what its pointers point to.
pub(crate) fn remangle_intrinsics(cx: &mut Context) {
    let names_pointee = |part: &[u8]| {
        part.iter().skip_while(|&&byte| byte != b'p').skip(1).skip_while(|byte| byte.is_ascii_digit()).count() > 0
    };
    for id in cx.global_ids().to_vec() {
        let global = cx.global(id);
        let overloads = |intrinsic: &Intrinsic| {
            global.name[intrinsic.name().len()..].split(|&byte| byte == b'.').any(names_pointee)
        };
        let intrinsic = global.intrinsic.filter(|&intrinsic| intrinsic != Intrinsic::Unknown).filter(overloads);
        let name = intrinsic.and_then(|intrinsic| intrinsic.mangled_name(cx, global.ty));
        if let Some(name) = name.filter(|name| cx.find_global(name).is_none()) {
            cx.rename_global(id, name.as_bytes());
        }
    }
}

/// The record that a call of `llvm.dbg.value` or the like stands for.
pub(crate) fn debug_record_kind(cx: &Context, intrinsic: Intrinsic) -> Word {
    cx.word(&intrinsic.name().replace("llvm.dbg.", "dbg_"))
}

/// An old type-based tag is the type's node itself, perhaps with a flag for constant memory.
#[inline]
pub(crate) fn access_tag(cx: &Context, tag: MdId) -> MdId {
    let items = cx.md_items(tag);
    if !matches!(items.first(), Some(&Some(name)) if cx.md_as_string(name).is_some()) {
        return tag;
    }
    let ty = if items.len() == 3 { cx.md_tuple(items[..2].iter().flatten().copied()) } else { tag };
    let zero = cx.md_value(cx.const_int(Type::I64, 0));
    cx.md_tuple([ty, ty, zero].into_iter().chain(cx.md_item(tag, 2)))
}

/// What LLVM 15 had in place of `memory(...)`.
pub(crate) fn legacy_memory(word: &str) -> Option<MemoryEffects> {
    let only = |kind| MemoryEffects::only(kind, ModRef::READ_WRITE);
    Some(match word {
        "readnone" => MemoryEffects::NONE,
        "readonly" => MemoryEffects::everywhere(ModRef::READ),
        "writeonly" => MemoryEffects::everywhere(ModRef::WRITE),
        "argmemonly" => only(MemoryKind::Argument),
        "inaccessiblememonly" => only(MemoryKind::Inaccessible),
        "inaccessiblemem_or_argmemonly" => only(MemoryKind::Inaccessible) | only(MemoryKind::Argument),
        _ => return None,
    })
}

/// LLVM's mask is a constant, and the IR's a list. `source` is the type of what is shuffled.
pub(crate) fn shuffle_lanes(cx: &Context, source: Type, mask: Constant) -> Result<Vec<u32>> {
    let lane = |index| match cx.const_member(mask, index)?.kind {
        ConstKind::Int(lane) => Some(lane.min(u64::from(u32::MAX - 1)) as u32),
        ConstKind::Undef | ConstKind::Poison => Some(IndexList::POISON_LANE),
        _ => None,
    };
    let lanes: Option<Vec<u32>> = (0..mask.ty.lanes().into()).map(lane).collect();
    let lanes = lanes.filter(|_| source.is_vector() && mask.ty.is_vector() && mask.ty.scalar() == Type::I32);
    lanes.ok_or_else(|| Error::new("a shuffle takes vectors and a constant `i32` mask"))
}

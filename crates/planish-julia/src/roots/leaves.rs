//! The GC pointers inside a type, numbered in order.

use planish_ir::{Builder, Context, Type, Value};
use smallvec::SmallVec;

/// Saturates.
#[inline]
pub(crate) fn count(cx: &Context, ty: Type) -> usize {
    if !ty.is_aggregate() {
        return if ty.is_gc_pointer() { ty.lanes().max(1) as usize } else { 0 };
    }
    match (cx.holds_gc_pointer(ty), cx.as_array(ty)) {
        (false, _) => 0,
        (_, Some((element, length))) => count(cx, element).saturating_mul(length as usize),
        _ => (0..cx.member_count(ty)).fold(0, |sum, index| sum.saturating_add(count(cx, cx.member(ty, index).0))),
    }
}

/// The number of the first leaf of the member that `path` leads to.
pub(super) fn first_of(cx: &Context, mut ty: Type, path: &[u32]) -> usize {
    let mut first = 0;
    for &index in path {
        first += match cx.as_array(ty) {
            Some((element, _)) => count(cx, element) * index as usize,
            None => (0..index).map(|before| count(cx, cx.member(ty, before.into()).0)).sum(),
        };
        ty = cx.member(ty, index.into()).0;
    }
    first
}

/// The path to the scalar or vector that holds a leaf, its type, and the leaf's lane in it.
pub(super) fn locate(cx: &Context, mut ty: Type, mut leaf: usize) -> (SmallVec<[u32; 4]>, Type, u32) {
    let mut path = SmallVec::new();
    while ty.is_aggregate() {
        let mut index = 0;
        if let Some((element, _)) = cx.as_array(ty) {
            (index, leaf) = (leaf / count(cx, element), leaf % count(cx, element));
        }
        while let Some(rest) = leaf.checked_sub(count(cx, cx.member(ty, index as u64).0)) {
            (index, leaf) = (index + 1, rest);
        }
        path.push(index as u32);
        ty = cx.member(ty, index as u64).0;
    }
    (path, ty, leaf as u32)
}

/// Whether the leaf points to the start of an object.
#[inline]
pub(super) fn is_tracked(cx: &Context, ty: Type, leaf: usize) -> bool {
    (if ty.is_aggregate() { locate(cx, ty, leaf).1 } else { ty }).scalar() == Type::TRACKED
}

/// Whether the type is references and nothing else.
pub(super) fn is_all_tracked(cx: &Context, ty: Type) -> bool {
    match (cx.as_array(ty), cx.as_struct(ty)) {
        (Some((element, _)), _) => is_all_tracked(cx, element),
        (_, Some(data)) => {
            cx.holds_gc_pointer(ty)
                && data.fields.iter().all(|&field| is_all_tracked(cx, field) || cx.size_of(field) == 0)
        }
        _ => ty.scalar() == Type::TRACKED,
    }
}

pub(super) fn extract(b: &mut Builder, value: Value, leaf: usize) -> Value {
    let (path, ty, lane) = locate(b.cx, b.f.ty(value), leaf);
    let holder = if path.is_empty() { value } else { b.extract_value(value, &path) };
    if !ty.is_vector() {
        return holder;
    }
    let lane = b.int(Type::I32, lane.into());
    b.inst(planish_ir::Op::ExtractElement, ty.scalar(), &[holder, lane])
}

//! Decides where a slot is cut, and what type each part is held as.

use super::pointers::{Leaf, collect_leaves};
use super::slices::{Kind, Slice};
use planish_ir::{Context, Function, Op, Type, Value};
use planish_rewrite::values::can_reinterpret;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub(super) struct Part {
    pub start: u64,
    pub end: u64,
    /// The type of the value that will hold it. Without one it stays in memory.
    pub ty: Option<Type>,
}

/// Past this many parts for each access, cutting large copies costs more than it gains.
const MAX_PIECES_PER_SLICE: usize = 64;

/// The parts in order. Bytes that nothing accesses are in none.
pub(super) fn partition(f: &Function, cx: &Context, slot: Value, slices: &[Slice]) -> Vec<Part> {
    let Op::Alloca(held, _) = f.op(slot) else { unreachable!("a slot is an alloca") };
    let mut accesses: SmallVec<[Slice; 16]> =
        slices.iter().copied().filter(|s| s.kind != Kind::Lifetime && s.start < s.end).collect();
    accesses.sort_unstable_by_key(|slice| (slice.start, std::cmp::Reverse(slice.end)));
    let typed = |slice: &&Slice| matches!(slice.kind, Kind::Typed(_));
    let mut cuts: SmallVec<[u64; 32]> = accesses.iter().flat_map(|slice| [slice.start, slice.end]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let (mut parts, mut next, mut covered, mut pieces) = (Vec::new(), 0, 0, 0);
    let mut open = SmallVec::<[Slice; 16]>::new();
    let mut start = cuts.first().copied().unwrap_or(0);
    for &end in cuts.iter().skip(1) {
        while let Some(&slice) = accesses.get(next).filter(|slice| slice.start < end) {
            covered = covered.max(if slice.is_divisible() { 0 } else { slice.end });
            open.push(slice);
            next += 1;
        }
        if end < covered {
            continue;
        }
        pieces += open.len();
        if pieces > MAX_PIECES_PER_SLICE * accesses.len() {
            return vec![Part { start: 0, end: cx.size_of(held).max(cuts[cuts.len() - 1]), ty: None }];
        }
        if open.iter().any(|slice| typed(&slice)) {
            parts.push(Part { start, end, ty: common_type(cx, held, start, end, &open) });
        } else if !open.is_empty() {
            add_copied_parts(cx, held, start, end, &mut parts);
        }
        open.retain(|slice| slice.end > end);
        start = end;
    }
    parts
}

/// A type that all the loads and stores of a part can be rewritten in terms of.
fn common_type(cx: &Context, held: Type, start: u64, end: u64, slices: &[Slice]) -> Option<Type> {
    let typed =
        || slices.iter().filter_map(|slice| if let Kind::Typed(ty) = slice.kind { Some((slice, ty)) } else { None });
    let fills = |slice: &Slice| slice.start <= start && end <= slice.end;
    let as_int = (end - start <= 16).then(|| Type::int((end - start) as u32 * 8));
    let exact = typed().filter(|(slice, _)| (slice.start, slice.end) == (start, end));
    let rank = |ty: &Type| (ty.is_vector() && cx.bits_of(*ty) > 64, !ty.is_int());
    let ty = exact.map(|entry| entry.1).max_by_key(rank).or_else(|| declared_leaf(cx, held, start, end)).or(as_int)?;
    let lane = cx.store_size(ty.scalar());
    let fits = |ty: Type, slice: &Slice| {
        let (low, high) = (slice.start.max(start) - start, slice.end.min(end) - start);
        let piece = match slice.kind {
            Kind::Typed(own) if slice.start >= start && slice.end <= end => own,
            Kind::Typed(_) => Type::int((high - low) as u32 * 8),
            Kind::Fill | Kind::CopyFrom | Kind::CopyInto if fills(slice) => {
                return u64::from(cx.bits_of(ty)) == (end - start) * 8;
            }
            _ if high - low > 16 => return false,
            _ => Type::int((high - low) as u32 * 8),
        };
        let is_bits =
            |ty: Type| cx.store_size(ty) <= 128 && can_reinterpret(cx, ty, Type::int(cx.store_size(ty) as u32 * 8));
        let on_lanes = ty.is_vector() && low % lane == 0 && high % lane == 0;
        piece == ty || (is_bits(piece) && is_bits(ty) && (fills(slice) || on_lanes || ty.is_int()))
    };
    [Some(ty), as_int].into_iter().flatten().find(|&ty| slices.iter().all(|slice| fits(ty, slice)))
}

/// The leaves of the slot's declared type that overlap a range, if they are few.
fn declared_leaves(cx: &Context, held: Type, start: u64, end: u64, limit: usize) -> Option<Vec<Leaf>> {
    let mut leaves = Vec::new();
    let mut pending = vec![(held, 0u64)];
    while let Some((ty, offset)) = pending.pop() {
        if offset >= end || offset + cx.size_of(ty) <= start {
            continue;
        }
        if !ty.is_aggregate() || (start <= offset && offset + cx.size_of(ty) <= end) {
            collect_leaves(cx, Leaf { path: SmallVec::new(), ty, offset }, limit, &mut leaves)?;
            continue;
        }
        let members = match cx.as_array(ty) {
            Some((element, count)) => {
                let stride = cx.size_of(element).max(1);
                let first = start.saturating_sub(offset) / stride;
                Some(first..(end - offset).div_ceil(stride).min(count))
                    .filter(|range| range.end - first <= limit as u64)?
            }
            None => 0..cx.member_count(ty),
        };
        pending
            .extend(members.rev().map(|index| cx.member(ty, index)).map(|(member, within)| (member, offset + within)));
    }
    Some(leaves)
}

fn declared_leaf(cx: &Context, held: Type, start: u64, end: u64) -> Option<Type> {
    let leaf = declared_leaves(cx, held, start, end, 1)?.pop()?;
    (leaf.offset == start && cx.store_size(leaf.ty) == end - start && cx.size_of(leaf.ty) == end - start)
        .then_some(leaf.ty)
}

/// Parts for bytes that are only copied and filled.
fn add_copied_parts(cx: &Context, held: Type, start: u64, end: u64, parts: &mut Vec<Part>) {
    const MAX_LEAVES: usize = 4;
    let as_bits =
        |start: u64, end: u64| Part { start, end, ty: (end - start <= 8).then(|| Type::int((end - start) as u32 * 8)) };
    // The collector finds references by their type, so each keeps it.
    let limit = if cx.holds_gc_pointer(held) { 256 } else { MAX_LEAVES };
    let leaves = declared_leaves(cx, held, start, end, limit).unwrap_or_default();
    let is_whole = |leaf: &&Leaf| {
        let size = cx.store_size(leaf.ty);
        start <= leaf.offset
            && leaf.offset + size <= end
            && u64::from(cx.bits_of(leaf.ty)) == size * 8
            && (size >= 8 || size == end - start)
    };
    let mut at = start;
    for leaf in leaves.iter().filter(is_whole) {
        parts.extend((at < leaf.offset).then(|| as_bits(at, leaf.offset)));
        at = leaf.offset + cx.store_size(leaf.ty);
        parts.push(Part { start: leaf.offset, end: at, ty: Some(leaf.ty) });
    }
    parts.extend((at < end).then(|| as_bits(at, end)));
}

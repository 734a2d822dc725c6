//! Constant addresses, and what lies at them.

use super::{MAX_MEMBERS, as_expression};
use planish_ir::{CastOp, ConstExpr, ConstKind, Constant, Context, Flags, Op, Type, TypeKind, sign_extend};

fn signed_index(index: Constant) -> Option<i64> {
    let ConstKind::Int(bits) = index.kind else { return None };
    (!index.ty.is_vector()).then(|| sign_extend(bits, index.ty.scalar_bits()))
}

fn indexed_offset(cx: &Context, mut ty: Type, indices: &[Constant]) -> Option<i64> {
    let Some((&first, rest)) = indices.split_first() else { return Some(0) };
    let mut offset = signed_index(first)?.wrapping_mul(cx.size_of(ty) as i64);
    for &index in rest {
        let (member, within) = cx.member(ty, signed_index(index)? as u64);
        (ty, offset) = (member, offset.wrapping_add(within as i64));
    }
    Some(offset)
}

/// A pointer constant as a base and a byte offset. An absolute address has a null base.
pub fn constant_address(cx: &Context, mut pointer: Constant) -> (Constant, i64) {
    let mut offset = 0i64;
    while let Some(ConstExpr { op, operands, .. }) = as_expression(cx, pointer) {
        let (base, step) = match (*op, operands[0].kind) {
            (Op::Gep(element), _) => (operands[0], indexed_offset(cx, element, &operands[1..])),
            (Op::Cast(CastOp::IntToPtr), ConstKind::Int(address)) => (Constant::zero(pointer.ty), Some(address as i64)),
            _ => break,
        };
        let Some(step) = step else { break };
        (pointer, offset) = (base, offset.wrapping_add(step));
    }
    (pointer, sign_extend(offset as u64, cx.bits_of(pointer.ty.scalar()).min(64)))
}

fn expression(cx: &Context, ty: Type, op: Op, flags: Flags, operands: &[Constant]) -> Constant {
    cx.const_expr(ty, ConstExpr { op, flags, operands: operands.into(), in_range: None })
}

pub(super) fn absolute_address(cx: &Context, address: i64) -> Constant {
    match cx.const_int(cx.layout.size_type(), address) {
        address if address.is_zero() => Constant::zero(Type::PTR),
        address => expression(cx, Type::PTR, Op::Cast(CastOp::IntToPtr), Flags::NONE, &[address]),
    }
}

pub(super) fn fold_gep(cx: &Context, element: Type, ty: Type, flags: Flags, operands: &[Constant]) -> Option<Constant> {
    if ty.is_vector() || cx.bits_of(ty) > 64 {
        return None;
    }
    let (base, start) = constant_address(cx, operands[0]);
    let offset = start.wrapping_add(indexed_offset(cx, element, &operands[1..])?);
    match base.kind {
        ConstKind::Undef | ConstKind::Poison => Some(base),
        ConstKind::Zero if ty == Type::PTR => Some(absolute_address(cx, offset)),
        ConstKind::Global(_) if offset == 0 => Some(base),
        ConstKind::Global(id) => {
            // Equal addresses get one spelling, whatever the flags were.
            let inside = (0..=cx.size_of(cx.global(id).ty) as i64).contains(&offset);
            let flags = if inside { Flags::INBOUNDS } else { flags & Flags::INBOUNDS.when(start == 0) };
            Some(expression(cx, ty, Op::Gep(Type::I8), flags, &[base, cx.const_int(Type::int(cx.bits_of(ty)), offset)]))
        }
        _ => None,
    }
}

/// What a load of `ty` from a constant variable gives.
pub fn fold_load(cx: &Context, pointer: Constant, ty: Type) -> Option<Constant> {
    let (base, offset) = constant_address(cx, pointer);
    let ConstKind::Global(id) = base.kind else { return None };
    read_constant(cx, cx.global(id).constant_value()?, u64::try_from(offset).ok()?, ty)
}

fn has_whole_bytes(cx: &Context, ty: Type) -> bool {
    !ty.is_vector() || cx.size_of(ty.scalar()) * 8 == u64::from(cx.bits_of(ty.scalar()))
}

/// The member of an array, struct or vector that starts last at or before `offset`.
fn member_around(cx: &Context, ty: Type, offset: u64) -> Option<u64> {
    let count = cx.member_count(ty);
    if ty.kind() != TypeKind::Struct {
        return offset
            .checked_div(cx.size_of(cx.member(ty, 0).0))
            .filter(|&index| index < count && has_whole_bytes(cx, ty));
    }
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if cx.member(ty, middle).1 <= offset { (middle + 1, high) } else { (low, middle) };
    }
    low.checked_sub(1)
}

/// The innermost part of `whole` that holds all `size` bytes at `offset`, stopping early at one of type `wanted`.
fn narrow_to(cx: &Context, mut whole: Constant, mut offset: u64, size: u64, wanted: Type) -> (Constant, u64) {
    while let Some(index) = member_around(cx, whole.ty, offset).filter(|_| whole.ty != wanted) {
        let (member, start) = cx.member(whole.ty, index);
        let Some(part) = cx.const_member(whole, index).filter(|_| offset - start + size <= cx.store_size(member))
        else {
            break;
        };
        (whole, offset) = (part, offset - start);
    }
    (whole, offset)
}

/// What a load of `ty` gives, `offset` bytes into memory that holds `whole`.
pub fn read_constant(cx: &Context, whole: Constant, offset: u64, ty: Type) -> Option<Constant> {
    let size = cx.store_size(ty);
    if offset.checked_add(size)? > cx.store_size(whole.ty) {
        return None;
    }
    let (part, offset) = narrow_to(cx, whole, offset, size, ty);
    match part.kind {
        _ if part.ty == ty && offset == 0 => Some(part),
        ConstKind::Undef | ConstKind::Poison => Some(Constant { ty, kind: part.kind }),
        _ if part.is_zero() => Some(Constant::zero(ty)),
        _ if !has_whole_bytes(cx, ty) || cx.member_count(ty) > MAX_MEMBERS => None,
        _ if ty.is_aggregate() || ty.is_vector() => {
            let read = |index: u64| read_constant(cx, part, offset + cx.member(ty, index).1, cx.member(ty, index).0);
            Some(cx.const_aggregate(ty, (0..cx.member_count(ty)).map(read).collect::<Option<_>>()?))
        }
        _ if size > 16 || (cx.layout.big_endian && u64::from(cx.bits_of(ty)) != size * 8) => None,
        _ => {
            let place = |index: u64| 8 * if cx.layout.big_endian { size - 1 - index } else { index };
            let bits =
                (0..size).try_fold(0, |bits, index| Some(bits | byte_at(cx, part, offset + index)? << place(index)))?;
            if ty.is_ptr() { (bits == 0).then(|| Constant::zero(ty)) } else { Some(cx.const_bits(ty, bits)) }
        }
    }
}

/// Padding and undefined bytes read as zero.
fn byte_at(cx: &Context, whole: Constant, offset: u64) -> Option<u128> {
    let (part, offset) = narrow_to(cx, whole, offset, 1, Type::I8);
    if part.is_zero() || part.is_undef_or_poison() || (part.ty.is_aggregate() && as_expression(cx, part).is_none()) {
        return Some(0);
    }
    let index = if cx.layout.big_endian { cx.store_size(part.ty) - 1 - offset } else { offset };
    cx.bits_of_constant(part).filter(|_| !part.ty.is_vector()).map(|bits| bits >> (8 * index) & 0xff)
}

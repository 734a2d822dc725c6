//! Reading the bytes of one value as another type, as a store and a load would.

use super::read_constant;
use planish_ir::{BinOp, Builder, CastOp, Context, Type, Value};

/// A scalar or vector that fills its bytes, and whose bits may be taken as an integer.
fn is_plain_bits(cx: &Context, ty: Type) -> bool {
    let fills = |ty: Type| u64::from(cx.bits_of(ty)) == cx.store_size(ty) * 8;
    (1..=1024).contains(&cx.bits_of(ty)) && fills(ty.scalar()) && !ty.is_gc_pointer() && !cx.layout.is_non_integral(ty)
}

pub fn can_reinterpret(cx: &Context, from: Type, to: Type) -> bool {
    from == to || (is_plain_bits(cx, from) && is_plain_bits(cx, to) && cx.bits_of(from) == cx.bits_of(to))
}

/// The types must pass `can_reinterpret`.
pub fn reinterpret(b: &mut Builder, mut value: Value, ty: Type) -> Value {
    let (from, cx) = (b.f.ty(value), b.cx);
    let as_ints = |ty: Type| if ty.has_ptrs() { ty.with_scalar(Type::int(cx.bits_of(ty.scalar()))) } else { ty };
    if from == ty {
        return value;
    }
    if let Some(constant) = b.f.as_constant(value).and_then(|constant| read_constant(cx, constant, 0, ty)) {
        return b.constant(constant);
    }
    value = b.cast(CastOp::PtrToInt, value, as_ints(from));
    value = b.cast(CastOp::BitCast, value, as_ints(ty));
    b.cast(CastOp::IntToPtr, value, ty)
}

/// The path to the innermost member that holds all the bytes, stopping early at type `wanted`, and the offset in it.
fn member_holding(cx: &Context, mut whole: Type, mut offset: u64, wanted: Type) -> (Vec<u32>, Type, u64) {
    const MAX_MEMBERS: u64 = 64;
    let mut path = Vec::new();
    while whole.is_aggregate() && whole != wanted {
        let holds = |(member, start): (Type, u64)| {
            start <= offset && offset + cx.store_size(wanted) <= start + cx.store_size(member)
        };
        let Some(index) = (0..cx.member_count(whole).min(MAX_MEMBERS)).find(|&index| holds(cx.member(whole, index)))
        else {
            break;
        };
        path.push(index as u32);
        (whole, offset) = (cx.member(whole, index).0, offset - cx.member(whole, index).1);
    }
    (path, whole, offset)
}

/// Whether `extract_bytes` can take a `to` from `offset` bytes into a `from`, which must hold all of it.
pub fn can_extract(cx: &Context, from: Type, offset: u64, to: Type) -> bool {
    let from = member_holding(cx, from, offset, to).1;
    from == to || (is_plain_bits(cx, from) && is_plain_bits(cx, to))
}

/// What a load of `ty` gives, `offset` bytes into where `value` was stored.
pub fn extract_bytes(b: &mut Builder, mut value: Value, offset: u64, ty: Type) -> Value {
    let cx = b.cx;
    if let Some(constant) = b.f.as_constant(value).and_then(|constant| read_constant(cx, constant, offset, ty)) {
        return b.constant(constant);
    }
    let (path, from, offset) = member_holding(cx, b.f.ty(value), offset, ty);
    if !path.is_empty() {
        value = b.extract_value(value, &path);
    }
    let (whole, size, lane) = (cx.store_size(from), cx.store_size(ty), cx.store_size(from.scalar()));
    if size < whole && from.is_vector() && offset % lane == 0 && size % lane == 0 {
        let lanes = (offset / lane) as u32..((offset + size) / lane) as u32;
        let poison = b.f.poison(from);
        value = if size == lane {
            b.extract_lane(value, lanes.start)
        } else {
            b.shuffle(value, poison, &lanes.collect::<Vec<_>>())
        };
    } else if size < whole {
        value = reinterpret(b, value, Type::int(whole as u32 * 8));
        let below = if cx.layout.big_endian { whole - size - offset } else { offset };
        if below != 0 {
            value = b.binary_imm(BinOp::LShr, value, below as i64 * 8);
        }
        value = b.cast(CastOp::Trunc, value, Type::int(size as u32 * 8));
    }
    reinterpret(b, value, ty)
}

/// What a load of `ty` gives from memory that `memset` filled with `byte`, if that can be said.
pub fn repeat_byte(b: &mut Builder, byte: Value, ty: Type) -> Option<Value> {
    if b.f.is_zero(byte) {
        return Some(b.zero(ty));
    }
    let bits = is_plain_bits(b.cx, ty).then(|| b.cx.bits_of(ty))?;
    let pattern = |b: &mut Builder, byte: u64| {
        b.constant(b.cx.const_words(Type::int(bits), &vec![byte * 0x0101_0101_0101_0101; bits.div_ceil(64) as usize]))
    };
    let repeated = match b.f.as_unsigned(byte) {
        Some(byte) => pattern(b, byte),
        None => {
            let (wide, ones) = (b.cast(CastOp::ZExt, byte, Type::int(bits)), pattern(b, 1));
            b.binary(BinOp::Mul, wide, ones)
        }
    };
    Some(reinterpret(b, repeated, ty))
}

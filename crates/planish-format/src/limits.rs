//! The types that both readers accept.

use planish_ir::{Context, Error, MAX_INT_BITS, MAX_LANES, Result, Type, TypeKind};

/// How deeply types, constants and metadata written in place may nest.
pub const MAX_NESTING: u32 = 256;
pub const MAX_TYPE_BYTES: u64 = 1 << 47;

pub(crate) fn check_type(cx: &Context, ty: Type) -> Result<Type> {
    if cx.size_of(ty) > MAX_TYPE_BYTES {
        return Err(Error::new(format!("a type can take at most {MAX_TYPE_BYTES} bytes")));
    }
    if cx.type_depth(ty) > MAX_NESTING {
        return Err(Error::new(format!("this type nests more than {MAX_NESTING} deep")));
    }
    Ok(ty)
}

pub(crate) fn check_member(ty: Type) -> Result<Type> {
    match ty {
        Type::METADATA | Type::TOKEN => Err(Error::new(format!("{ty:?} cannot be part of another type"))),
        _ => Ok(ty),
    }
}

pub(crate) fn check_result(ty: Type) -> Result<Type> {
    match ty.kind() {
        TypeKind::Function | TypeKind::Label | TypeKind::Metadata => Err(Error::new("invalid result type")),
        _ => Ok(ty),
    }
}

pub(crate) fn int_type(bits: u64) -> Result<Type> {
    let fits = (1..=MAX_INT_BITS.into()).contains(&bits);
    fits.then(|| Type::int(bits as u32))
        .ok_or_else(|| Error::new(format!("an integer type has 1 to {MAX_INT_BITS} bits")))
}

/// `lane` may be part of another type.
pub(crate) fn vector_type(lane: Type, count: u64) -> Result<Type> {
    let fits = (1..=MAX_LANES.into()).contains(&count) && !lane.is_vector() && !lane.is_aggregate();
    fits.then(|| lane.with_lanes(count as u32))
        .ok_or_else(|| Error::new(format!("a vector has 1 to {MAX_LANES} scalars")))
}

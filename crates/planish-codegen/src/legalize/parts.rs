//! How a type is made of parts of legal types.

use super::Legality;
use planish_ir::{Align, Context, Error, Function, Op, Result, Type, TypeKind, Value};
use smallvec::SmallVec;

const MIN_VECTOR_BYTES: u32 = 16;
/// The most scalars and vectors in a first-class aggregate.
const MAX_LEAVES: u64 = 1 << 16;

/// Which part of its operand the value is.
#[inline]
pub fn part_index(f: &Function, cx: &Context, value: Value) -> Option<usize> {
    if let Op::ExtractValue(path) = f.op(value) { Some(cx.indices(path)[0] as usize) } else { None }
}

/// The parts that an operand stands for: itself, if its type is legal.
#[inline]
pub fn joined_parts<'a>(f: &'a Function, value: &'a Value) -> &'a [Value] {
    if let Op::InsertValue(_) = f.op(*value) { f.operands(*value) } else { std::slice::from_ref(value) }
}

#[inline]
pub fn is_legal_scalar(ty: Type) -> bool {
    match ty.kind() {
        _ if ty.is_vector() => false,
        TypeKind::Int => matches!(ty.scalar_bits(), 1 | 8 | 16 | 32 | 64),
        kind => !matches!(kind, TypeKind::Array | TypeKind::Struct),
    }
}

/// The lane type of the registers that hold a vector, or `None` if its lanes are kept as scalars. A mask has the
/// lanes that calls pass it in.
pub(super) fn register_lane(ty: Type) -> Option<Type> {
    match ty.scalar() {
        _ if ty.lanes() < 2 => None,
        Type::I1 => Some(Type::int((128 / ty.lanes().next_power_of_two()).max(8))),
        lane @ (Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::FLOAT | Type::DOUBLE) => Some(lane),
        Type::HALF | Type::BFLOAT => Some(Type::I16),
        lane => lane.is_ptr().then_some(Type::I64),
    }
}

/// The type of each register that holds `lanes` of `lane`.
pub(super) fn register_type(lane: Type, lanes: u32, widest: u32) -> Type {
    let bytes = lane.scalar_bits() / 8;
    lane.with_lanes((lanes.next_power_of_two() * bytes).clamp(MIN_VECTOR_BYTES, widest) / bytes)
}

#[inline]
pub(super) fn is_legal(ty: Type, widest: u32) -> bool {
    if !ty.is_vector() {
        return is_legal_scalar(ty);
    }
    register_lane(ty).is_some_and(|lane| register_type(lane, ty.lanes(), widest) == ty)
}

/// The type and number of the parts of a scalar.
pub(super) fn scalar_parts(ty: Type) -> (Type, usize) {
    match ty.scalar_bits() {
        _ if is_legal_scalar(ty) => (ty, 1),
        bits @ ..=64 => (Type::int(bits.next_power_of_two().max(8)), 1),
        bits => (Type::I64, bits.div_ceil(64) as usize),
    }
}

/// The type and number of the parts of a scalar or vector.
pub(super) fn leaf_parts(ty: Type, widest: u32) -> (Type, usize) {
    let Some(lane) = register_lane(ty) else {
        let (part, count) = scalar_parts(ty.scalar());
        return (part, count * ty.lanes().max(1) as usize);
    };
    let register = register_type(lane, ty.lanes(), widest);
    (register, ty.lanes().div_ceil(register.lanes()) as usize)
}

/// As `leaf_parts`, for calls.
pub(super) fn abi_leaf_parts(ty: Type, target: &dyn Legality) -> (AbiPart, usize) {
    if ty.is_vector() && is_legal_scalar(ty.scalar()) {
        return target.vector_argument(ty);
    }
    let (part, count) = leaf_parts(ty, MIN_VECTOR_BYTES);
    (AbiPart::of(part), count)
}

/// A vector of an odd length goes lane by lane, unless the next power of two fills exactly one register. A mask is
/// never widened so.
pub(super) fn widened_or_by_lane(ty: Type, widest: u32, longest_mask: u32) -> (AbiPart, usize) {
    if ty.scalar() == Type::I1 && (!ty.lanes().is_power_of_two() || ty.lanes() > longest_mask) {
        return (AbiPart::of(Type::I1), ty.lanes() as usize);
    }
    let ((mut part, mut count), fills_register) = (leaf_parts(ty, widest), is_short_half_vector(ty));
    let is_odd = part.is_vector() && !fills_register && !ty.lanes().is_power_of_two();
    if is_odd && part.lanes() != ty.lanes().next_power_of_two() {
        (part, count) = (ty.scalar(), ty.lanes() as usize);
    }
    (AbiPart { fills_register, ..AbiPart::of(part) }, count)
}

/// Calls pass these in a whole register, whatever their length.
fn is_short_half_vector(ty: Type) -> bool {
    ty.has_floats() && ty.scalar_bits() == 16 && (1..8).contains(&ty.lanes())
}

fn leaf_count(cx: &Context, ty: Type) -> u64 {
    match (cx.as_array(ty), cx.as_struct(ty)) {
        (Some((element, count)), _) => leaf_count(cx, element).max(1).saturating_mul(count),
        (_, Some(data)) => {
            // Stopping at the limit keeps this quick for types that nest copies of each other.
            let add = |sum: u64, &field| (sum <= MAX_LEAVES).then(|| sum.saturating_add(leaf_count(cx, field).max(1)));
            data.fields.iter().try_fold(0, add).unwrap_or(u64::MAX)
        }
        _ => 1,
    }
}

pub(super) fn check_size(cx: &Context, ty: Type) -> Result<()> {
    if ty.is_aggregate() && leaf_count(cx, ty) > MAX_LEAVES {
        return Err(Error::unsupported(format!("a value of type {} (over {MAX_LEAVES} members)", cx.type_name(ty))));
    }
    Ok(())
}

/// Calls `visit` with the type and byte offset of each scalar or vector in `ty`.
pub(super) fn for_each_leaf(cx: &Context, ty: Type, offset: u64, visit: &mut impl FnMut(Type, u64)) {
    if !ty.is_aggregate() {
        return visit(ty, offset);
    }
    for index in 0..cx.member_count(ty) {
        let (member, within) = cx.member(ty, index);
        for_each_leaf(cx, member, offset + within, visit);
    }
}

/// What a call passes in one register or stack slot.
#[derive(Clone, Copy, Debug)]
pub struct AbiPart {
    pub ty: Type,
    /// The first of several 64-bit words of one integer or vector.
    pub starts_wide_int: bool,
    /// Takes the room of a vector register, even if it is a scalar.
    pub fills_register: bool,
    /// A type of the size that it has on the stack.
    pub in_memory: Type,
    /// For the first part of an array whose scalars or vectors all have one type: how many parts the array has.
    pub homogeneous_parts: u32,
    /// And how it is aligned, which its parts do not tell.
    pub homogeneous_align: Align,
}

impl AbiPart {
    pub fn of(ty: Type) -> Self {
        Self {
            ty,
            starts_wide_int: false,
            fills_register: false,
            in_memory: ty,
            homogeneous_parts: 0,
            homogeneous_align: Align::ONE,
        }
    }
}

/// The parts in which calls pass `ty`.
#[inline]
pub fn abi_parts(cx: &Context, ty: Type, target: &dyn Legality) -> SmallVec<[AbiPart; 4]> {
    let mut parts = SmallVec::new();
    if is_legal_scalar(ty) {
        if ty != Type::VOID {
            parts.push(AbiPart::of(ty));
        }
        return parts;
    }
    let (mut first_leaf, mut is_homogeneous) = (None, cx.as_array(ty).is_some());
    for_each_leaf(cx, ty, 0, &mut |leaf, _| {
        let (part, count) = abi_leaf_parts(leaf, target);
        let is_wide = (part.ty == Type::I64 || part.ty.is_ptr()) && count > 1;
        parts.extend((0..count).map(|index| AbiPart { starts_wide_int: is_wide && index == 0, ..part }));
        is_homogeneous &= *first_leaf.get_or_insert(leaf) == leaf;
    });
    if let (count @ 1.., true) = (parts.len(), is_homogeneous) {
        (parts[0].homogeneous_parts, parts[0].homogeneous_align) = (count as u32, cx.align_of(ty));
    }
    parts
}

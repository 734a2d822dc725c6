//! What a pointer points into, how far, and how much of it may be read.

use super::Patterns;
use planish_ir::{
    Align, Attr, AttrSet, AttrSlot, BinOp, CastOp, Context, Flags, Function, GlobalKind, Intrinsic, Linkage, Op, Type,
    TypeKind, Value, Word, sign_extend,
};
use smallvec::SmallVec;

const MAX_STEPS: usize = 12;

/// Gives a scalar `getelementptr`'s constant byte offset, and calls `variable` with each other index and its stride.
#[inline]
pub fn visit_gep_terms(f: &Function, cx: &Context, gep: Value, mut variable: impl FnMut(Value, i64)) -> i64 {
    let Op::Gep(mut ty) = f.op(gep) else { panic!("the value is a getelementptr") };
    let mut offset = 0i64;
    for (position, &index) in f.operands(gep)[1..].iter().enumerate() {
        if position > 0 {
            let field = if ty.kind() == TypeKind::Struct { f.as_unsigned(index) } else { None };
            let (member, within) = cx.member(ty, field.unwrap_or(0));
            (ty, offset) = (member, offset.wrapping_add(within as i64));
            if field.is_some() {
                continue;
            }
        }
        match f.as_signed(index) {
            Some(0) => {}
            Some(count) => offset = offset.wrapping_add(count.wrapping_mul(cx.size_of(ty) as i64)),
            None => variable(index, cx.size_of(ty) as i64),
        }
    }
    offset
}

/// The byte offset of a `getelementptr` whose indices are all constant.
#[inline]
pub fn constant_gep_offset(f: &Function, cx: &Context, gep: Value) -> Option<i64> {
    match (f.op(gep), f.operands(gep)) {
        (Op::Gep(Type::I8), &[_, index]) => f.as_signed(index),
        (Op::Gep(_), [_, indices @ ..]) if indices.iter().all(|&index| f.as_unsigned(index).is_some()) => {
            Some(visit_gep_terms(f, cx, gep, |_, _| {}))
        }
        _ => None,
    }
    .filter(|_| !f.ty(gep).is_vector())
}

#[inline]
fn pointer_cast_source(f: &Function, value: Value) -> Option<Value> {
    matches!(f.op(value), Op::Cast(CastOp::AddrSpaceCast | CastOp::BitCast))
        .then(|| f.operand(value, 0))
        .filter(|&source| f.ty(source).is_ptr())
}

/// The pointer before any casts.
#[inline]
pub fn strip_casts(f: &Function, mut pointer: Value) -> Value {
    for _ in 0..MAX_STEPS {
        let Some(source) = pointer_cast_source(f, pointer) else { break };
        pointer = source;
    }
    pointer
}

/// The pointer before any casts and constant offsets, and the sum of those. The base may be in another address space.
#[inline]
pub fn base_and_offset(f: &Function, cx: &Context, mut pointer: Value) -> (Value, i64) {
    let mut offset = 0i64;
    for _ in 0..MAX_STEPS {
        if let Some(step) = constant_gep_offset(f, cx, pointer) {
            (pointer, offset) = (f.operand(pointer, 0), offset.wrapping_add(step));
        } else if let Some(source) = pointer_cast_source(f, pointer) {
            pointer = source;
        } else {
            break;
        }
    }
    (pointer, wrap_offset(f, cx, pointer, offset))
}

#[inline]
fn wrap_offset(f: &Function, cx: &Context, pointer: Value, offset: i64) -> i64 {
    if offset.unsigned_abs() < 1 << 15 {
        offset
    } else {
        sign_extend(offset as u64, cx.bits_of(f.ty(pointer).scalar()).clamp(1, 64))
    }
}

/// The pointer before any casts and offsets.
#[inline]
pub fn underlying_object(f: &Function, mut pointer: Value) -> Value {
    for _ in 0..MAX_STEPS {
        pointer = match f.op(pointer) {
            Op::Gep(_) => f.operand(pointer, 0),
            Op::Phi if f.operands(pointer).len() == 1 => f.operand(pointer, 0),
            Op::Call(_) if matches!(f.intrinsic(pointer), Some(Intrinsic::ThreadLocalAddress | Intrinsic::PtrMask)) => {
                f.operand(pointer, 1)
            }
            _ => match pointer_cast_source(f, pointer) {
                Some(source) => source,
                None => break,
            },
        };
    }
    pointer
}

/// All that a pointer may be based on, looking through a few phis and selects. `None` if there are more.
pub fn underlying_objects(f: &Function, pointer: Value) -> Option<SmallVec<[Value; 8]>> {
    let (mut seen, mut next) = (SmallVec::<[Value; 8]>::from_slice(&[underlying_object(f, pointer)]), 0);
    while let Some(&object) = seen.get(next) {
        next += 1;
        let inputs = match f.op(object) {
            Op::Phi => f.operands(object),
            Op::Select => &f.operands(object)[1..],
            _ => continue,
        };
        if inputs.len() > seen.inline_size() {
            return None;
        }
        for input in inputs.iter().map(|&input| underlying_object(f, input)) {
            if !seen.contains(&input) {
                if seen.len() == seen.inline_size() {
                    return None;
                }
                seen.push(input);
            }
        }
    }
    seen.retain(|object| !matches!(f.op(*object), Op::Phi | Op::Select));
    Some(seen)
}

/// An address as `base + offset + Σ index × scale`, modulo 2^64. Narrow indices are sign-extended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinearAddress {
    pub base: Value,
    pub offset: i64,
    pub terms: SmallVec<[(Value, i64); 4]>,
}

impl LinearAddress {
    pub fn of(f: &Function, cx: &Context, pointer: Value) -> Self {
        let mut address = Self { base: strip_casts(f, pointer), offset: 0, terms: SmallVec::new() };
        for _ in 0..MAX_STEPS {
            let gep = address.base;
            if !matches!(f.op(gep), Op::Gep(_)) || f.ty(gep).is_vector() || cx.bits_of(f.ty(gep)) != 64 {
                break;
            }
            let offset = visit_gep_terms(f, cx, gep, |index, scale| address.add(f, index, scale, 4));
            address.offset = address.offset.wrapping_add(offset);
            address.base = strip_casts(f, f.operand(gep, 0));
        }
        address
    }

    fn add(&mut self, f: &Function, index: Value, scale: i64, depth: u32) {
        let (bits, flags) = (f.ty(index).scalar_bits(), f.flags(index));
        let distributes = bits == 64 || flags.has(Flags::NSW);
        let constant = || f.as_signed(f.operand(index, 1));
        let mut descend = |at: usize, scale: i64| self.add(f, f.operand(index, at), scale, depth - 1);
        match f.op(index) {
            Op::Int(value) => self.offset = self.offset.wrapping_add(sign_extend(value, bits).wrapping_mul(scale)),
            _ if depth == 0 || bits > 64 => self.add_term(index, scale),
            Op::Cast(CastOp::SExt) => descend(0, scale),
            Op::Cast(CastOp::ZExt) if flags.has(Flags::NNEG) => descend(0, scale),
            Op::Binary(op @ (BinOp::Add | BinOp::Sub | BinOp::Or))
                if if op == BinOp::Or { flags.has(Flags::DISJOINT) } else { distributes } =>
            {
                descend(0, scale);
                descend(1, if op == BinOp::Sub { scale.wrapping_neg() } else { scale });
            }
            Op::Binary(BinOp::Mul) if distributes && let Some(factor) = constant() => {
                descend(0, scale.wrapping_mul(factor))
            }
            Op::Binary(BinOp::Shl) if distributes && let Some(shift @ 0..63) = constant() => descend(0, scale << shift),
            _ => self.add_term(index, scale),
        }
    }

    fn add_term(&mut self, index: Value, scale: i64) {
        match self.terms.iter_mut().find(|term| term.0 == index) {
            Some(term) => term.1 = term.1.wrapping_add(scale),
            None => self.terms.push((index, scale)),
        }
        self.terms.retain(|term| term.1 != 0);
    }

    /// The offset and terms of this address less those of `other`. `None` if the bases differ.
    pub fn minus(mut self, other: &Self) -> Option<Self> {
        if self.base != other.base {
            return None;
        }
        self.offset = self.offset.wrapping_sub(other.offset);
        other.terms.iter().for_each(|&(index, scale)| self.add_term(index, scale.wrapping_neg()));
        Some(self)
    }
}

/// How many bytes `to` lies past `from`, if that is a constant.
pub fn pointer_distance(f: &Function, cx: &Context, from: Value, to: Value) -> Option<i64> {
    let difference = LinearAddress::of(f, cx, to).minus(&LinearAddress::of(f, cx, from))?;
    difference.terms.is_empty().then_some(difference.offset)
}

/// A call that gives memory to which no other pointer points yet.
#[inline]
pub fn is_allocation(f: &Function, cx: &Context, value: Value) -> bool {
    f.op(value).call_info().is_some() && f.call_has(cx, value, AttrSlot::Result, Attr::NoAlias)
}

/// An object that, while the function runs, is reached only through pointers based on this one, unless it is captured.
#[inline]
pub fn is_local_object(f: &Function, cx: &Context, object: Value) -> bool {
    match f.op(object) {
        Op::Alloca(..) => true,
        Op::Arg(index) => {
            let attrs = f.own_attrs(cx, AttrSlot::Param(index as usize));
            attrs.has(Attr::NoAlias) || attrs.has(Attr::ByVal)
        }
        _ => is_allocation(f, cx, object),
    }
}

/// An object that overlaps no other identified one.
#[inline]
pub fn is_identified_object(f: &Function, cx: &Context, object: Value) -> bool {
    match f.op(object) {
        Op::Global(id, _) => matches!(cx.global(id).kind, GlobalKind::Variable { .. } | GlobalKind::Function { .. }),
        _ => is_local_object(f, cx, object),
    }
}

/// The exact size of a stack slot or of a variable that the module defines.
pub fn object_size(f: &Function, cx: &Context, object: Value) -> Option<u64> {
    match f.op(object) {
        Op::Alloca(ty, _) => cx.size_of(ty).checked_mul(f.as_unsigned(f.operand(object, 0))?),
        Op::Global(id, _) => {
            let global = cx.global(id);
            let is_defined = matches!(global.kind, GlobalKind::Variable { init: Some(_), .. });
            (is_defined && !global.linkage.is_interposable()).then(|| cx.size_of(global.ty))
        }
        _ => None,
    }
}

/// What attributes, metadata or its definition promise of a pointer.
#[derive(Default)]
struct Promises {
    bytes: u64,
    bytes_unless_null: u64,
    align: Align,
    non_null: bool,
}

impl Promises {
    fn add(&mut self, cx: &Context, attrs: &AttrSet) {
        let pointee = attrs.pointee.filter(|_| !attrs.has(Attr::ElementType)).map_or(0, |ty| cx.store_size(ty));
        self.bytes = self.bytes.max(attrs.dereferenceable).max(pointee);
        self.bytes_unless_null = self.bytes_unless_null.max(attrs.dereferenceable_or_null);
        self.align = self.align.max(attrs.align.unwrap_or_default());
        self.non_null |= attrs.has(Attr::NonNull);
    }

    fn of(f: &Function, cx: &Context, pointer: Value) -> Self {
        let mut promises = Self::default();
        match f.op(pointer) {
            Op::Alloca(_, align) => {
                let bytes = object_size(f, cx, pointer).unwrap_or(0);
                promises = Self { bytes, align, non_null: f.ty(pointer) == Type::PTR, ..promises };
            }
            Op::Global(id, _) if cx.global(id).linkage != Linkage::ExternWeak => {
                let global = cx.global(id);
                if matches!(global.kind, GlobalKind::Variable { .. }) && cx.is_sized(global.ty) {
                    promises.bytes = cx.store_size(global.ty);
                    promises.align = global.align.unwrap_or_else(|| cx.align_of(global.ty));
                }
                promises.non_null = global.address_space == 0 && !matches!(global.kind, GlobalKind::Alias(_));
            }
            Op::Arg(index) => promises.add(cx, f.own_attrs(cx, AttrSlot::Param(index as usize))),
            Op::Call(_)
                if let Some(global) = f.as_intrinsic(pointer, Intrinsic::ThreadLocalAddress)
                    && f.is_constant(global) =>
            {
                return Self::of(f, cx, global);
            }
            Op::Call(_) | Op::Invoke(_) => {
                f.call_attrs(cx, pointer, AttrSlot::Result).iter().for_each(|attrs| promises.add(cx, attrs));
            }
            Op::Load(_) => {
                for &(kind, node) in f.attachments(pointer) {
                    let number = || cx.md_item(node, 0).and_then(|item| cx.md_as_int(item)).unwrap_or(0);
                    match kind {
                        Word::NONNULL => promises.non_null = true,
                        Word::DEREFERENCEABLE => promises.bytes = number(),
                        Word::DEREFERENCEABLE_OR_NULL => promises.bytes_unless_null = number(),
                        Word::ALIGN => promises.align = Align::of(number().max(1)),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        promises
    }
}

/// Whether no object can lie at the null address of this pointer type.
pub fn null_is_invalid(f: &Function, cx: &Context, ty: Type) -> bool {
    ty == Type::PTR && !f.has_attr(cx, Attr::NullPointerIsValid)
}

/// Whether a scalar pointer is not null, unless it is poison.
pub fn is_non_null(f: &Function, cx: &Context, pointer: Value) -> bool {
    is_non_null_within(f, cx, pointer, 4)
}

fn is_non_null_within(f: &Function, cx: &Context, pointer: Value, depth: u32) -> bool {
    let ty = f.ty(pointer);
    let all = |inputs: &[Value], depth: u32| inputs.iter().all(|&input| is_non_null_within(f, cx, input, depth));
    match f.op(pointer) {
        Op::Gep(_) => {
            depth > 0
                && f.flags(pointer).has(Flags::INBOUNDS)
                && null_is_invalid(f, cx, ty)
                && (constant_gep_offset(f, cx, pointer).is_some_and(|offset| offset != 0)
                    || all(&f.operands(pointer)[..1], depth - 1))
        }
        // Julia's address spaces are views of one memory, with one null.
        Op::Cast(CastOp::AddrSpaceCast) => {
            let is_julia = |ty: Type| ty == Type::PTR || ty.is_gc_pointer();
            depth > 0 && is_julia(ty) && is_julia(f.ty(f.operand(pointer, 0))) && all(f.operands(pointer), depth - 1)
        }
        Op::Cast(CastOp::IntToPtr) => {
            let address = f.operand(pointer, 0);
            cx.bits_of(f.ty(address)) <= cx.bits_of(ty) && f.as_unsigned(address).is_some_and(|address| address != 0)
        }
        Op::Select => depth > 1 && all(&f.operands(pointer)[1..], 1),
        Op::Phi => depth > 1 && f.operands(pointer).len() <= 4 && all(f.operands(pointer), 1),
        _ => {
            let promises = Promises::of(f, cx, pointer);
            promises.non_null || (promises.bytes > 0 && null_is_invalid(f, cx, ty))
        }
    }
}

/// The alignment that a scalar pointer is sure to have.
pub fn known_alignment(f: &Function, cx: &Context, pointer: Value) -> Align {
    let (mut pointer, mut steps) = (strip_casts(f, pointer), 0u64);
    for _ in 0..MAX_STEPS {
        if !matches!(f.op(pointer), Op::Gep(_)) {
            break;
        }
        let offset = visit_gep_terms(f, cx, pointer, |_, stride| steps |= stride as u64);
        steps |= offset as u64;
        pointer = strip_casts(f, f.operand(pointer, 0));
    }
    Promises::of(f, cx, pointer).align.at_offset(steps)
}

/// Whether `size` bytes at `pointer` can be read with this alignment, wherever the pointer is available.
pub fn is_dereferenceable(f: &Function, cx: &Context, pointer: Value, size: u64, align: Align) -> bool {
    let (base, offset) = base_and_offset(f, cx, pointer);
    let Some(end) = u64::try_from(offset).ok().and_then(|offset| offset.checked_add(size)) else { return false };
    let covers = |object: Value| {
        let promises = Promises::of(f, cx, object);
        let bytes = promises.bytes.max(if promises.non_null { promises.bytes_unless_null } else { 0 });
        end <= bytes && promises.align.at_offset(offset as u64) >= align
    };
    // Two arrays that change places in a loop. A reference points to the start of its object, which is kept alive.
    if f.ty(base) == Type::TRACKED && f.is_phi(base) {
        return merged_references(f, base).is_some_and(|objects| objects.into_iter().all(covers));
    }
    covers(base)
}

/// What comes into a few phis that feed each other.
fn merged_references(f: &Function, phi: Value) -> Option<SmallVec<[Value; 8]>> {
    let (mut seen, mut next) = (SmallVec::<[Value; 8]>::from_slice(&[phi]), 0);
    while let Some(&value) = seen.get(next) {
        next += 1;
        for &input in f.operands(value).iter().take_while(|_| f.is_phi(value)) {
            if seen.len() == seen.inline_size() || f.operands(value).len() > seen.inline_size() {
                return None;
            }
            seen.extend((!seen.contains(&input)).then_some(input));
        }
    }
    seen.retain(|value| !f.is_phi(*value));
    (!seen.is_empty()).then_some(seen)
}

/// As `Function::is_speculatable`, and also true of loads that cannot trap.
pub fn is_safe_to_speculate(f: &Function, cx: &Context, inst: Value) -> bool {
    match f.op(inst) {
        Op::Load(access) => {
            access.is_unordered()
                && is_dereferenceable(f, cx, f.operand(inst, 0), cx.store_size(f.ty(inst)), access.align)
        }
        _ => f.is_speculatable(cx, inst),
    }
}

/// Whether a load of `size` bytes may be put just before `at`: the pointer is dereferenceable, or was accessed a
/// moment ago.
pub fn can_load_before(f: &Function, cx: &Context, pointer: Value, size: u64, align: Align, at: Value) -> bool {
    const LOOKBACK: usize = 12;
    let covers = |inst: Value| {
        let accessed = if matches!(f.op(inst), Op::Store(_)) { f.operand(inst, 0) } else { inst };
        matches!(f.op(inst), Op::Load(access) | Op::Store(access) if !access.volatile && access.align >= align)
            && f.address(inst) == Some(pointer)
            && cx.store_size(f.ty(accessed)) >= size
    };
    let earlier = std::iter::successors(f.prev(at), |&inst| f.prev(inst)).take(LOOKBACK);
    is_dereferenceable(f, cx, pointer, size, align)
        || earlier.take_while(|&inst| f.op(inst).call_info().is_none() || !f.may_write(cx, inst)).any(covers)
}

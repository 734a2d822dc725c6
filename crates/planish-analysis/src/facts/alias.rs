//! Alias analysis: by the shape of addresses, by type, by scope, and by what was never captured.
//!
//! An answer compares two addresses at one moment. It says nothing of an address in one iteration of a loop against
//! another in a later one, unless one of the two is the same in both.

use super::tags::{scopes_are_disjoint, types_are_disjoint};
use super::{
    GlobalFacts, LinearAddress, Tags, base_and_offset, is_captured, is_identified_object, is_local_object, object_size,
    range_of, underlying_object, underlying_objects,
};
use planish_ir::{
    Attr, AttrSlot, CastOp, Context, Function, GlobalKind, Intrinsic, MdId, MemoryKind, ModRef, Op, Ordering, Type,
    Value, address_space,
};
use planish_pass::{AliasHook, Environment};
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AliasResult {
    No,
    May,
    /// The two start at the same address. Their sizes may differ.
    Must,
}

/// Some bytes of memory. Making one takes the address apart, so keep it for repeated questions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub pointer: Value,
    /// `None` stands for any part of the object, before the pointer too.
    pub size: Option<u64>,
    pub tags: Tags,
    /// `pointer` is `base + offset`, and points into `object`.
    pub base: Value,
    pub offset: i64,
    pub object: Value,
}

impl Location {
    #[inline]
    pub fn new(f: &Function, cx: &Context, pointer: Value, size: Option<u64>, tags: Tags) -> Self {
        let (base, offset) = base_and_offset(f, cx, pointer);
        let object = underlying_object(f, base);
        let is_collected = matches!(f.ty(object).address_space(), Some(address_space::TRACKED | address_space::LOADED));
        Self { pointer, size, tags: Tags { is_collected, ..tags }, base, offset, object }
    }

    /// What a load, a store or an atomic update accesses.
    #[inline]
    pub fn of_access(f: &Function, cx: &Context, inst: Value) -> Option<Self> {
        let (pointer, moved) = match f.op(inst) {
            Op::Load(_) => (f.operand(inst, 0), inst),
            Op::Store(_) => (f.operand(inst, 1), f.operand(inst, 0)),
            Op::AtomicRmw(..) | Op::CmpXchg { .. } => f.pair(inst),
            _ => return None,
        };
        Some(Self::new(f, cx, pointer, Some(cx.store_size(f.ty(moved))), Tags::of(f, inst)))
    }

    /// What a store, `memset`, `memcpy` or `memmove` writes.
    #[inline]
    pub fn written_by(f: &Function, cx: &Context, inst: Value) -> Option<Self> {
        use Intrinsic::*;
        match f.intrinsic(inst) {
            Some(MemCpy | MemCpyInline | MemMove | MemSet | MemSetInline) => Some(Self::of_transfer(f, cx, inst, 1)),
            _ if matches!(f.op(inst), Op::Store(_)) => Self::of_access(f, cx, inst),
            _ => None,
        }
    }

    /// What a load, `memcpy` or `memmove` reads.
    #[inline]
    pub fn read_by(f: &Function, cx: &Context, inst: Value) -> Option<Self> {
        match f.intrinsic(inst) {
            Some(Intrinsic::MemCpy | Intrinsic::MemCpyInline | Intrinsic::MemMove) => {
                Some(Self::of_transfer(f, cx, inst, 2))
            }
            _ if matches!(f.op(inst), Op::Load(_)) => Self::of_access(f, cx, inst),
            _ => None,
        }
    }

    fn of_transfer(f: &Function, cx: &Context, call: Value, operand: usize) -> Self {
        Self::new(f, cx, f.operand(call, operand), f.as_unsigned(f.operand(call, 3)), Tags::of(f, call))
    }

    /// How far into this location `inner` starts, if it is sure to lie wholly inside.
    #[inline]
    pub fn offset_of(&self, inner: &Self) -> Option<u64> {
        let start = u64::try_from(inner.offset.checked_sub(self.offset)?).ok()?;
        (self.base == inner.base && start.checked_add(inner.size?)? <= self.size?).then_some(start)
    }

    /// Whether nothing can write here while the location can be accessed.
    #[inline]
    pub fn is_constant(&self, f: &Function, cx: &Context) -> bool {
        self.tags.is_constant(cx)
            || match f.op(self.object) {
                Op::Global(id, _) => matches!(cx.global(id).kind, GlobalKind::Variable { constant: true, .. }),
                Op::Arg(index) => {
                    let attrs = f.own_attrs(cx, AttrSlot::Param(index as usize));
                    attrs.has(Attr::NoAlias) && attrs.has(Attr::ReadOnly)
                }
                _ => false,
            }
    }
}

const REMEMBERED_PAIRS: usize = 64;

/// Make one for each run of a pass. It stays true through edits that let no uncaptured pointer escape.
pub struct Aliases {
    globals: Option<Arc<GlobalFacts>>,
    front_end: Option<Arc<AliasHook>>,
    private: FxHashMap<Value, bool>,
    returns_twice: Option<bool>,
    /// A direct-mapped cache of verdicts, keyed by two metadata nodes and which of three questions. Zero is empty.
    verdicts: [(u64, bool); REMEMBERED_PAIRS],
}

impl Aliases {
    pub fn new(env: &Environment) -> Self {
        let verdicts = [(0, false); REMEMBERED_PAIRS];
        let front_end = env.hooks.are_disjoint.clone();
        Self { globals: env.module_facts(), front_end, private: FxHashMap::default(), returns_twice: None, verdicts }
    }

    /// Whether only pointers visibly based on `object` can reach it while the function runs.
    pub fn is_private(&mut self, f: &Function, cx: &Context, object: Value) -> bool {
        is_local_object(f, cx, object)
            && *self.private.entry(object).or_insert_with(|| {
                // After a `longjmp`, the heap still holds what was stored since the `setjmp`.
                let is_slot = matches!(f.op(object), Op::Alloca(..));
                !is_captured(f, cx, object, false)
                    && (is_slot || !*self.returns_twice.get_or_insert_with(|| f.calls_returns_twice(cx)))
            })
    }

    #[inline]
    fn remembered(&mut self, first: MdId, second: MdId, question: u64, judge: impl FnOnce() -> bool) -> bool {
        let key = u64::from(first.as_u32()) << 33 | u64::from(second.as_u32()) << 2 | question;
        let slot = &mut self.verdicts[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize % REMEMBERED_PAIRS];
        if slot.0 != key {
            *slot = (key, judge());
        }
        slot.1
    }

    /// Whether the metadata alone keeps two accesses apart.
    #[inline]
    pub fn tags_are_disjoint(&mut self, cx: &Context, first: &Tags, second: &Tags) -> bool {
        let by_type = first.tbaa.zip(second.tbaa).filter(|(a, b)| a != b);
        by_type.is_some_and(|(a, b)| self.remembered(a, b, 1, || types_are_disjoint(cx, a, b)))
            || [(first, second), (second, first)].into_iter().any(|(own, other)| {
                let Some((scopes, noalias)) = own.scopes.zip(other.noalias) else { return false };
                let judge = || scopes_are_disjoint(cx, scopes, noalias, own.is_collected);
                self.remembered(scopes, noalias, 2 + u64::from(own.is_collected), judge)
            })
    }

    pub fn alias(&mut self, f: &Function, cx: &Context, first: &Location, second: &Location) -> AliasResult {
        if first.base == second.base && first.size.is_some() && second.size.is_some() {
            return by_distance(second.offset.wrapping_sub(first.offset), first, second);
        }
        let apart = if first.object == second.object {
            match by_indices(f, cx, first, second) {
                AliasResult::May => self.tags_are_disjoint(cx, &first.tags, &second.tags),
                known => return known,
            }
        } else {
            self.tags_are_disjoint(cx, &first.tags, &second.tags)
                || are_different_fields(f, first, second)
                || self.objects_are_disjoint(f, cx, first.object, second.object)
                || is_too_small(f, cx, first.object, second.size)
                || is_too_small(f, cx, second.object, first.size)
        };
        if apart { AliasResult::No } else { AliasResult::May }
    }

    #[inline]
    pub fn may_alias(&mut self, f: &Function, cx: &Context, first: &Location, second: &Location) -> bool {
        self.alias(f, cx, first, second) != AliasResult::No
    }

    /// For two results of `underlying_object`. This holds across iterations too.
    pub fn objects_are_disjoint(&mut self, f: &Function, cx: &Context, first: Value, second: Value) -> bool {
        if first != second && self.front_end.as_ref().is_some_and(|are_disjoint| are_disjoint(f, cx, first, second)) {
            return true;
        }
        let merges = |object: Value| matches!(f.op(object), Op::Phi | Op::Select);
        if !merges(first) && !merges(second) {
            return self.sources_are_disjoint(f, cx, first, second);
        }
        if [first, second].iter().any(|&object| {
            !merges(object) && !is_identified_object(f, cx, object) && !matches!(f.op(object), Op::Arg(_))
        }) {
            return false;
        }
        let Some(firsts) = underlying_objects(f, first) else { return false };
        let Some(seconds) = underlying_objects(f, second) else { return false };
        firsts.iter().all(|&a| seconds.iter().all(|&b| self.sources_are_disjoint(f, cx, a, b)))
    }

    fn sources_are_disjoint(&mut self, f: &Function, cx: &Context, first: Value, second: Value) -> bool {
        first != second && (self.excludes(f, cx, first, second) || self.excludes(f, cx, second, first))
    }

    /// Whether what is known of `object` keeps a pointer from `source` out of it.
    fn excludes(&mut self, f: &Function, cx: &Context, object: Value, source: Value) -> bool {
        if !is_identified_object(f, cx, object) {
            return f.is_undef_or_poison(object);
        }
        let comes_from_outside = match f.op(source) {
            _ if is_identified_object(f, cx, source) => return true,
            Op::Arg(_) if !f.is_constant(object) => return true,
            Op::Arg(_) | Op::Load(_) | Op::Cast(CastOp::IntToPtr) | Op::ExtractValue(_) | Op::Invoke(_) => true,
            Op::Call(_) => !matches!(f.intrinsic(source), Some(Intrinsic::PtrMask | Intrinsic::ThreadLocalAddress)),
            _ => false,
        };
        comes_from_outside
            && match f.op(object) {
                Op::Global(id, _) => self.globals.as_ref().is_some_and(|facts| facts.class_of(id) != 0),
                _ => self.is_private(f, cx, object),
            }
    }

    /// Whether `inst` may change what `location` holds.
    #[inline]
    pub fn may_write(&mut self, f: &Function, cx: &Context, inst: Value, location: &Location) -> bool {
        self.effect_within(f, cx, inst, location, ModRef::WRITE).writes()
    }

    /// As `may_write`, for a load that would be done before `inst` in place of after it. A release orders only what
    /// comes before it.
    #[inline]
    pub fn may_write_before_load(&mut self, f: &Function, cx: &Context, inst: Value, location: &Location) -> bool {
        match f.op(inst) {
            Op::Store(access) if access.ordering == Ordering::Release && !access.volatile => {
                !location.is_constant(f, cx)
                    && Location::of_access(f, cx, inst).is_none_or(|own| self.may_alias(f, cx, &own, location))
            }
            _ => self.may_write(f, cx, inst, location),
        }
    }

    #[inline]
    pub fn may_read(&mut self, f: &Function, cx: &Context, inst: Value, location: &Location) -> bool {
        self.effect_within(f, cx, inst, location, ModRef::READ).reads()
    }

    /// What `inst` may do to `location`. An access that orders others counts as reading and writing them.
    pub fn effect(&mut self, f: &Function, cx: &Context, inst: Value, location: &Location) -> ModRef {
        self.effect_within(f, cx, inst, location, ModRef::READ_WRITE)
    }

    fn effect_within(&mut self, f: &Function, cx: &Context, inst: Value, location: &Location, asked: ModRef) -> ModRef {
        let effect = match f.op(inst) {
            Op::Call(_) | Op::Invoke(_) => self.effect_of_call(f, cx, inst, location, asked),
            Op::VaArg => asked,
            op => {
                let possible = f.memory_access(cx, inst) & asked;
                let orders = op.access().is_none_or(|access| access.ordering > Ordering::Monotonic);
                let reaches = possible != ModRef::NONE
                    && ((orders && !self.is_private(f, cx, location.object))
                        || Location::of_access(f, cx, inst).is_some_and(|own| self.may_alias(f, cx, &own, location)));
                if reaches { possible } else { ModRef::NONE }
            }
        };
        if effect.writes() && location.is_constant(f, cx) { effect & ModRef::READ } else { effect }
    }

    fn effect_of_call(
        &mut self,
        f: &Function,
        cx: &Context,
        call: Value,
        location: &Location,
        asked: ModRef,
    ) -> ModRef {
        use Intrinsic::*;
        match f.intrinsic(call) {
            Some(MemCpy | MemCpyInline | MemMove | MemSet | MemSetInline) => {
                let mut part = |access: ModRef, own: fn(&Function, &Context, Value) -> Option<Location>| {
                    let reaches = asked & access == access
                        && own(f, cx, call).is_some_and(|own| self.may_alias(f, cx, &own, location));
                    if reaches { access } else { ModRef::NONE }
                };
                return part(ModRef::WRITE, Location::written_by) | part(ModRef::READ, Location::read_by);
            }
            Some(LifetimeStart | LifetimeEnd) => {
                let slot = underlying_object(f, *f.operands(call).last().expect("a marker names its slot"));
                let apart = self.objects_are_disjoint(f, cx, slot, location.object);
                return if apart { ModRef::NONE } else { asked & ModRef::WRITE };
            }
            // These only tell the collector what is alive, but it must find the stores that were made.
            Some(GcPreserveBegin | GcPreserveEnd) => return asked & ModRef::READ,
            Some(StackRestore) if matches!(f.op(location.object), Op::Alloca(..)) => {
                return if f.is_static_alloca(location.object) { ModRef::NONE } else { asked };
            }
            _ => {}
        }
        let memory = f.call_memory(cx, call);
        let (mut anywhere, by_argument) = (
            (memory.on(MemoryKind::Other) | memory.on(MemoryKind::Errno)) & asked,
            memory.on(MemoryKind::Argument) & asked,
        );
        if anywhere | by_argument == ModRef::NONE || self.tags_are_disjoint(cx, &Tags::of(f, call), &location.tags) {
            return ModRef::NONE;
        }
        if call == location.object {
            return asked;
        }
        if anywhere != ModRef::NONE {
            if let (Op::Global(variable, _), Some(callee), Some(facts)) =
                (f.op(location.object), f.callee(call), &self.globals)
            {
                anywhere = anywhere & facts.effect_on(callee, variable);
            } else if self.is_private(f, cx, location.object) {
                anywhere = ModRef::NONE;
            }
        }
        let mut effect = anywhere;
        for (index, &arg) in f.call_args(call).iter().enumerate() {
            if effect & by_argument == by_argument {
                break;
            }
            if !f.ty(arg).has_ptrs() {
                continue;
            }
            if f.ty(arg).is_vector() || !self.objects_are_disjoint(f, cx, underlying_object(f, arg), location.object) {
                let sets = f.call_attrs(cx, call, AttrSlot::Param(index));
                let has = |attr: Attr| sets.iter().any(|set| set.has(attr));
                effect = effect
                    | match () {
                        _ if has(Attr::ReadNone) => ModRef::NONE,
                        _ if has(Attr::ReadOnly) || has(Attr::ByVal) => by_argument & ModRef::READ,
                        _ if has(Attr::WriteOnly) => by_argument & ModRef::WRITE,
                        _ => by_argument,
                    };
            }
        }
        effect
    }
}

/// For locations of known size, where `second` starts `distance` bytes past `first`.
#[inline]
fn by_distance(distance: i64, first: &Location, second: &Location) -> AliasResult {
    let lower_size = if distance >= 0 { first.size } else { second.size };
    match distance {
        _ if lower_size.is_some_and(|size| size <= distance.unsigned_abs()) => AliasResult::No,
        0 => AliasResult::Must,
        _ => AliasResult::May,
    }
}

/// Compares two places in one object.
fn by_indices(f: &Function, cx: &Context, first: &Location, second: &Location) -> AliasResult {
    let (Some(first_size), Some(second_size)) = (first.size, second.size) else { return AliasResult::May };
    let Some(mut gap) = LinearAddress::of(f, cx, second.base).minus(&LinearAddress::of(f, cx, first.base)) else {
        return AliasResult::May;
    };
    gap.offset = gap.offset.wrapping_add(second.offset).wrapping_sub(first.offset);
    if gap.terms.is_empty() {
        return by_distance(gap.offset, first, second);
    }
    // Only a power of two is sure to divide the gap's variable part when products wrap.
    let period = 1u64 << gap.terms.iter().map(|term| term.1.trailing_zeros()).min().unwrap_or(0);
    let phase = gap.offset as u64 % period;
    if first_size <= phase && second_size <= period - phase {
        return AliasResult::No;
    }
    let bounds = gap.terms.iter().try_fold((gap.offset, gap.offset), |(low, high), &(index, scale)| {
        let range = range_of(f, cx, index)?;
        let (a, b) = (range.smin.checked_mul(scale)?, range.smax.checked_mul(scale)?);
        Some((low.checked_add(a.min(b))?, high.checked_add(a.max(b))?))
    });
    let is_apart = |(low, high): (i64, i64)| {
        i128::from(low) >= i128::from(first_size) || -i128::from(high) >= i128::from(second_size)
    };
    if bounds.is_some_and(is_apart) { AliasResult::No } else { AliasResult::May }
}

/// A tracked reference points to the start of its object, so different offsets are apart even in the same one.
fn are_different_fields(f: &Function, first: &Location, second: &Location) -> bool {
    let is_field = |place: &Location| {
        f.ty(place.base) == Type::TRACKED
            && matches!(f.op(place.base), Op::Arg(_) | Op::Load(_) | Op::Call(_))
            && place.size.is_some()
    };
    is_field(first)
        && is_field(second)
        && by_distance(second.offset.wrapping_sub(first.offset), first, second) == AliasResult::No
}

/// An access cannot be to an object that is smaller than it.
fn is_too_small(f: &Function, cx: &Context, object: Value, access: Option<u64>) -> bool {
    object_size(f, cx, object).zip(access).is_some_and(|(size, access)| size < access)
}

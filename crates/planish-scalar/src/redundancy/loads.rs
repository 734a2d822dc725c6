//! Finds what a load reads in an access that dominates it.

use super::{Walk, reaches};
use planish_analysis::facts::{Aliases, Location, MemorySsa, MemoryState, base_and_offset};
use planish_ir::{Builder, Context, DomTree, Function, Intrinsic, Op, Type, Value};
use planish_pass::Environment;
use planish_rewrite::values::{
    can_extract, erase_with_dead_operands, extract_bytes, fold_load, merge_into, read_constant, repeat_byte,
};
use rustc_hash::FxHashMap;

const NONE: u32 = u32::MAX;

/// A load, a store, or a `memset` or `memcpy` of known size.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub inst: Value,
    pub offset: i64,
    pub size: u64,
    /// The one before it that has the same base and offset, and the one that has the same base.
    same_place: u32,
    same_base: u32,
}

pub(super) struct Memory {
    pub ssa: MemorySsa,
    pub aliases: Aliases,
    accesses: Vec<Access>,
    by_place: FxHashMap<(Value, i64), u32>,
    /// Only accesses that may cover others at different offsets: writes, and loads of vectors and aggregates.
    by_base: FxHashMap<Value, u32>,
    /// The last store, while nothing has read memory or left the block since.
    unread_store: Option<Value>,
}

impl Memory {
    pub fn new(f: &Function, cx: &Context, tree: &DomTree, env: &Environment) -> Self {
        let (ssa, aliases) = (MemorySsa::new(f, cx, tree), Aliases::new(env));
        let by_place = FxHashMap::with_capacity_and_hasher(f.value_count() / 16, Default::default());
        Self { ssa, aliases, accesses: Vec::new(), by_place, by_base: FxHashMap::default(), unread_store: None }
    }

    pub fn record(&mut self, inst: Value, place: &Location, is_wide: bool) {
        let (index, Some(size)) = (self.accesses.len() as u32, place.size) else { return };
        let same_place = self.by_place.insert((place.base, place.offset), index).unwrap_or(NONE);
        let same_base = if is_wide { self.by_base.insert(place.base, index).unwrap_or(NONE) } else { NONE };
        self.accesses.push(Access { inst, offset: place.offset, size, same_place, same_base });
    }

    pub fn record_fill(&mut self, f: &Function, cx: &Context, call: Value) {
        if let Some(place) = Location::written_by(f, cx, call) {
            self.record(call, &place, true);
        }
    }

    pub fn is_unchanged_between(&self, earlier: Value, later: Value) -> bool {
        self.ssa.before(earlier) == self.ssa.before(later)
    }

    /// The newest accesses that hold all of `place`.
    pub fn covering(&self, place: &Location) -> impl Iterator<Item = Access> {
        const MAX_SAME_PLACE: usize = 16;
        const MAX_SAME_BASE: usize = 12;
        let (offset, end) = (place.offset, i128::from(place.offset) + i128::from(place.size.unwrap_or(0)));
        let chain = move |first: Option<&u32>, next: fn(&Access) -> u32| {
            std::iter::successors(first.and_then(|&index| self.accesses.get(index as usize)), move |access| {
                self.accesses.get(next(access) as usize)
            })
        };
        let exact = chain(self.by_place.get(&(place.base, offset)), |access| access.same_place).take(MAX_SAME_PLACE);
        let base = place.base;
        let wider = std::iter::once(())
            .flat_map(move |()| chain(self.by_base.get(&base), |access| access.same_base).take(MAX_SAME_BASE));
        let all = exact.chain(wider.filter(move |access| access.offset < offset));
        all.filter(move |access| i128::from(access.offset) + i128::from(access.size) >= end).copied()
    }
}

/// What an earlier access says that the memory holds.
#[derive(Clone, Copy)]
pub(super) enum Contents {
    /// The bytes of this value, from this offset.
    Bytes(Value, u64),
    /// The same, for a load of that very memory, whose promises must now hold for both.
    Loaded(Value, u64),
    Repeated(Value),
}

impl Walk<'_> {
    /// What `load` would read right after `access`, if that can be had without a load.
    pub(super) fn contents_after(&mut self, access: Access, place: &Location, load: Value) -> Option<Contents> {
        let (f, cx, ty, offset) = (&*self.f, self.cx, self.f.ty(load), place.offset.abs_diff(access.offset));
        let value = match f.op(access.inst) {
            Op::Load(_) => access.inst,
            Op::Store(_) => f.operand(access.inst, 0),
            _ if f.intrinsic(access.inst) == Some(Intrinsic::MemSet) => {
                let byte = f.operand(access.inst, 2);
                let is_plain = cx.bits_of(ty) > 0
                    && planish_rewrite::values::can_reinterpret(
                        cx,
                        ty,
                        Type::int(cx.store_size(ty).min(128) as u32 * 8),
                    );
                return (f.is_zero(byte) || is_plain).then_some(Contents::Repeated(byte));
            }
            _ => {
                let (base, start) = base_and_offset(f, cx, f.operand(access.inst, 2));
                let Op::Global(id, _) = f.op(base) else { return None };
                let constant =
                    read_constant(cx, cx.global(id).constant_value()?, u64::try_from(start).ok()? + offset, ty)?;
                return Some(Contents::Bytes(self.f.constant(cx, constant), 0));
            }
        };
        (f.ty(value) == ty || can_extract(cx, f.ty(value), offset, ty)).then_some(if value == access.inst {
            Contents::Loaded(value, offset)
        } else {
            Contents::Bytes(value, offset)
        })
    }

    /// Computes the value of `load` before `at`.
    pub(super) fn materialize(&mut self, contents: Contents, load: Value, at: Value) -> Value {
        let (ty, cx) = (self.f.ty(load), self.cx);
        match contents {
            Contents::Bytes(value, offset) => extract_bytes(&mut Builder::before(self.f, cx, at), value, offset, ty),
            Contents::Loaded(value, offset) => {
                if self.f.ty(value) == ty {
                    merge_into(self.f, cx, value, load, false);
                } else if self.f.attachment(value, planish_ir::Word::NOUNDEF).is_none() {
                    self.f.set_attachment(value, planish_ir::Word::RANGE, None);
                    self.f.set_attachment(value, planish_ir::Word::NONNULL, None);
                }
                extract_bytes(&mut Builder::before(self.f, cx, at), value, offset, ty)
            }
            Contents::Repeated(byte) => {
                repeat_byte(&mut Builder::before(self.f, cx, at), byte, ty).expect("the type was checked")
            }
        }
    }

    /// The access that dominates `inst` most closely, if nothing writes `place` between the two.
    fn undisturbed_access(&mut self, inst: Value, place: &Location) -> Option<Access> {
        let (f, cx, block) = (&*self.f, self.cx, self.f.block(inst));
        let mut nearest = None::<Access>;
        for access in self.memory.covering(place).filter(|access| reaches(f, self.tree, access.inst, block)) {
            if access.offset == place.offset && nearest.is_some() {
                continue;
            }
            if nearest.is_none_or(|known| self.tree.is_available(f, known.inst, access.inst)) {
                nearest = Some(access);
            }
        }
        let (access, Memory { ssa, aliases, .. }) = (nearest?, &mut self.memory);
        let span = (ssa.after(f, cx, access.inst), ssa.before(inst));
        let undisturbed = span.0 == span.1
            || place.is_constant(f, cx)
            || ssa.is_undisturbed(f, span, &mut self.options.reach.clone(), |write| {
                aliases.may_write_before_load(f, cx, write, place)
            });
        undisturbed.then_some(access)
    }

    pub(super) fn visit_load(&mut self, load: Value) {
        let (f, cx, ty) = (&*self.f, self.cx, self.f.ty(load));
        let place = Location::of_access(f, cx, load).expect("a load has a location");
        self.memory.unread_store = None;
        if let Some(constant) =
            f.as_constant(place.base).filter(|_| place.offset == 0).and_then(|base| fold_load(cx, base, ty))
        {
            let value = self.f.constant(cx, constant);
            return self.replace(load, value);
        }
        if let Some(contents) =
            self.undisturbed_access(load, &place).and_then(|access| self.contents_after(access, &place, load))
        {
            let value = self.materialize(contents, load, load);
            return self.replace(load, value);
        }
        if self.is_fresh_zero(load, &place) {
            let zero = self.f.zero(cx, ty);
            return self.replace(load, zero);
        }
        self.memory.record(load, &place, ty.is_vector() || ty.is_aggregate());
        self.leftovers.extend(self.options.merge_loads.then_some(load));
    }

    /// Whether `load` reads what `calloc` gave.
    fn is_fresh_zero(&mut self, load: Value, place: &Location) -> bool {
        use planish_analysis::facts::{LibFunc, library_call};
        let (f, cx, Memory { ssa, aliases, .. }) = (&*self.f, self.cx, &mut self.memory);
        matches!(f.op(place.object), Op::Call(_))
            && f.ty(place.object) == Type::PTR
            && library_call(f, cx, place.object) == Some(LibFunc::Calloc)
            && ssa.is_undisturbed(f, (MemoryState::Def(place.object), ssa.before(load)), &mut 16, |write| {
                aliases.may_write(f, cx, write, place)
            })
    }

    pub(super) fn visit_store(&mut self, store: Value) {
        let (f, cx, value) = (&*self.f, self.cx, self.f.operand(store, 0));
        let place = Location::of_access(f, cx, store).expect("a store has a location");
        let holds_value = |f: &Function, access: Access| {
            let is_same_store = f.is_inst(access.inst)
                && matches!(f.op(access.inst), Op::Store(_))
                && f.operand(access.inst, 0) == value;
            access.offset == place.offset && (access.inst == value || is_same_store)
        };
        if self.memory.covering(&place).take(2).any(|access| holds_value(f, access))
            && !place.is_constant(f, cx)
            && self.undisturbed_access(store, &place).is_some_and(|access| holds_value(self.f, access))
        {
            self.removed += 1;
            return erase_with_dead_operands(self.f, cx, store);
        }
        self.erase_overwritten(store);
        self.memory.record(store, &place, place.size > Some(1));
    }

    /// Erases the store just before, if this one overwrites it before anything can look.
    fn erase_overwritten(&mut self, store: Value) {
        const LOOKBACK: usize = 8;
        let (f, cx) = (&*self.f, self.cx);
        let is_same = |&earlier: &Value| {
            f.block_of(earlier) == f.block_of(store)
                && f.op(earlier) == f.op(store)
                && f.operand(earlier, 1) == f.operand(store, 1)
                && f.ty(f.operand(earlier, 0)) == f.ty(f.operand(store, 0))
        };
        let Some(earlier) = self.memory.unread_store.replace(store).filter(is_same) else { return };
        let mut between = std::iter::successors(f.prev(store), |&inst| f.prev(inst)).take(LOOKBACK);
        if between.find(|&inst| inst == earlier || f.may_read(cx, inst) || f.has_side_effects(cx, inst))
            == Some(earlier)
        {
            erase_with_dead_operands(self.f, cx, earlier);
        }
    }
}

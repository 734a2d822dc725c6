//! What an object holds before it escapes, kept in a variable for each field.

use super::PointerUse;
use crate::alloc_opt::make_private;
use crate::escape::allocated_size;
use planish_analysis::facts::Location;
use planish_ir::{Builder, CastOp, Context, Function, Intrinsic, Op, Type, Use, Value, address_space};
use smallvec::SmallVec;
use std::ops::Range;

const MAX_FIELDS: usize = 24;

/// Whether the use can do without the object's address.
pub(super) fn is_local_use(f: &Function, cx: &Context, object: Value, at: Use, offset: i64) -> bool {
    let is_initial = || f.block(at.user) == f.block(object) && f.as_unsigned(f.operand(at.user, 3)).is_some();
    !f.is_volatile(at.user)
        && match (f.op(at.user), f.intrinsic(at.user), at.index) {
            (Op::Load(_), ..) | (Op::Store(_), _, 1) | (Op::Call(_), Some(Intrinsic::WriteBarrier), 1) => true,
            (Op::Call(_), Some(Intrinsic::TypeOf), 1) => offset == 0 && f.ty(at.user) == f.ty(f.operand(object, 3)),
            (Op::Call(_), Some(Intrinsic::MemSet), 1) => is_initial() && f.is_zero(f.operand(at.user, 2)),
            // It can be done later, if it copies from an argument that never changes.
            (Op::Call(_), Some(Intrinsic::MemCpy), 1) => {
                let is_lasting = |source: Location| {
                    matches!(f.op(source.object), Op::Arg(_) | Op::Global(..)) && source.is_constant(f, cx)
                };
                is_initial() && Location::read_by(f, cx, at.user).is_some_and(is_lasting)
            }
            _ => false,
        }
}

struct Field {
    bytes: Range<i64>,
    ty: Type,
    accesses: SmallVec<[Use; 4]>,
    slot: Option<Value>,
}

#[derive(Default)]
pub(super) struct Contents {
    fields: SmallVec<[Field; 4]>,
    /// The calls of `memset` and `memcpy`, in order.
    fills: SmallVec<[(Value, Range<i64>); 2]>,
    /// Barriers and type queries.
    others: SmallVec<[Value; 2]>,
}

fn overlap(first: &Range<i64>, second: &Range<i64>) -> bool {
    first.start < second.end && second.start < first.end
}

impl Contents {
    /// `None` if the uses disagree about the fields.
    pub fn of<'a>(
        f: &Function,
        cx: &Context,
        object: Value,
        uses: impl Iterator<Item = &'a PointerUse>,
    ) -> Option<Self> {
        let (mut found, size) = (Self::default(), i64::try_from(allocated_size(f, object)?).ok()?);
        let span = |offset: i64, length: u64| {
            Some(offset..offset.checked_add_unsigned(length)?).filter(|bytes| bytes.start >= 0 && bytes.end <= size)
        };
        for &PointerUse { at, offset, .. } in uses {
            let ty = match (f.op(at.user), f.intrinsic(at.user)) {
                (Op::Load(_), _) => f.ty(at.user),
                (Op::Store(_), _) => f.ty(f.operand(at.user, 0)),
                (_, Some(Intrinsic::MemSet | Intrinsic::MemCpy)) => {
                    found.fills.push((at.user, span(offset, f.as_unsigned(f.operand(at.user, 3))?)?));
                    continue;
                }
                _ => {
                    found.others.push(at.user);
                    continue;
                }
            };
            let (bytes, is_full) = (span(offset, cx.store_size(ty))?, found.fields.len() == MAX_FIELDS);
            match found.fields.iter_mut().find(|field| overlap(&field.bytes, &bytes)) {
                Some(field) if field.bytes == bytes && field.ty == ty => field.accesses.push(at),
                None if !is_full => {
                    found.fields.push(Field { bytes, ty, accesses: SmallVec::from_slice(&[at]), slot: None })
                }
                _ => return None,
            }
        }
        found.fills.sort_by_key(|fill| f.position(fill.0));
        // Variables start as zero, so a `memset` needs nothing more if it comes before their accesses.
        let is_harmless = |(call, bytes): &(Value, Range<i64>), field: &Field| {
            let follows = |at: &Use| f.block(at.user) != f.block(*call) || f.comes_before(*call, at.user);
            !overlap(bytes, &field.bytes)
                || (f.intrinsic(*call) == Some(Intrinsic::MemSet) && field.accesses.iter().all(follows))
        };
        found.fills.iter().all(|fill| found.fields.iter().all(|field| is_harmless(fill, field))).then_some(found)
    }

    pub fn make_slots(&mut self, f: &mut Function, cx: &Context, object: Value) -> Vec<Value> {
        let mut b = Builder::before(f, cx, object);
        let make = |field: &mut Field| {
            let (slot, zero) = (b.entry_alloca(field.ty, cx.align_of(field.ty)), b.zero(field.ty));
            b.store(zero, slot, cx.align_of(field.ty));
            *field.slot.insert(slot)
        };
        self.fields.iter_mut().map(make).collect()
    }

    /// Makes an object like `object`, with what that holds by now.
    pub fn allocate(&self, b: &mut Builder, object: Value) -> Value {
        let repeat = |b: &mut Builder, inst: Value, changes: &[(usize, Value)]| {
            let mut operands = SmallVec::<[Value; 6]>::from_slice(b.f.operands(inst));
            changes.iter().for_each(|&(index, value)| operands[index] = value);
            let copy = b.f.copy_inst(inst, &operands);
            b.f.place(copy, b.place);
            b.f.set_loc(copy, b.f.loc(inst));
            copy
        };
        let copy = repeat(b, object, &[]);
        let address = |b: &mut Builder, ty: Type, offset: i64| {
            let inside =
                b.cast(CastOp::AddrSpaceCast, copy, if offset == 0 { ty } else { Type::ptr(address_space::DERIVED) });
            let moved = b.offset(inside, offset);
            b.cast(CastOp::AddrSpaceCast, moved, ty)
        };
        for (call, bytes) in &self.fills {
            let target = address(b, b.f.ty(b.f.operand(*call, 1)), bytes.start);
            repeat(b, *call, &[(1, target)]);
        }
        for (field, slot) in self.fields.iter().filter_map(|field| Some((field, field.slot?))) {
            let mut stores = field.accesses.iter().filter(|at| at.index == 1).map(|at| at.user);
            let Some(model) = stores.next() else { continue };
            let tags_agree = stores.all(|other| b.f.attachments(other) == b.f.attachments(model));
            let (value, target) = (
                b.load(field.ty, slot, b.cx.align_of(field.ty)),
                address(b, b.f.ty(b.f.operand(model, 1)), field.bytes.start),
            );
            let store = repeat(b, model, &[(0, value), (1, target)]);
            b.f.retain_attachments(store, |_| tags_agree);
        }
        copy
    }

    /// Takes the uses away from the object.
    pub fn retire(self, f: &mut Function, cx: &Context, object: Value) {
        for (field, slot) in self.fields.iter().filter_map(|field| Some((field, field.slot?))) {
            for at in &field.accesses {
                f.set_operand(at.user, at.index, slot);
                make_private(f, cx, at.user);
            }
        }
        for call in self.others.into_iter().chain(self.fills.into_iter().map(|fill| fill.0)) {
            match f.intrinsic(call) {
                Some(Intrinsic::TypeOf) => f.replace(call, f.operand(object, 3)),
                _ => f.erase(call),
            }
        }
    }
}

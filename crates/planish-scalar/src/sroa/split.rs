//! Gives each part of a slot its own, and rewrites the accesses.

use super::partition::Part;
use super::slices::{Kind, Slice, Slices};
use planish_analysis::facts::{known_alignment, underlying_object};
use planish_ir::{
    Align, AttrSlot, BinOp, Builder, CallInfo, CastOp, Context, Flags, Function, IndexList, Intrinsic, Op, Place, Type,
    Value, Word,
};
use planish_rewrite::values::{can_reinterpret, extract_bytes, reinterpret, repeat_byte};
use std::collections::VecDeque;

/// New slots, and those at the other end of a rewritten copy, go on `pending`.
pub(super) fn split(
    f: &mut Function,
    cx: &Context,
    slot: Value,
    slices: &Slices,
    parts: &[Part],
    pending: &mut VecDeque<Value>,
) {
    let Op::Alloca(held, align) = f.op(slot) else { unreachable!("a slot is an alloca") };
    let is_read = |slice: &Slice| slice.kind == Kind::CopyFrom || matches!(f.op(slice.inst), Op::Load(_));
    let parts = if slices.list.iter().any(is_read) { parts } else { &[] };
    let in_memory = || parts.iter().filter(|part| part.ty.is_none());
    let unfillable = |slice: &Slice| slice.kind == Kind::Fill && !f.is_zero(f.operand(slice.inst, 2));
    let is_special = |part: &Part| {
        part.ty.is_some_and(|ty| !can_reinterpret(cx, ty, Type::int((part.end - part.start).min(128) as u32 * 8)))
    };
    if (parts.len() == 1 && in_memory().count() == 1)
        || (cx.holds_gc_pointer(held) && in_memory().count() > 0)
        || (slices.list.iter().any(unfillable) && parts.iter().any(is_special))
    {
        return;
    }
    let mut b = Builder::before(f, cx, slot);
    let one = b.int(Type::I32, 1);
    let make = |part: &Part| {
        let ty = part.ty.unwrap_or_else(|| cx.array_type(Type::I8, part.end - part.start));
        let align = align.at_offset(part.start);
        let slot = b.inst(Op::Alloca(ty, align), b.f.ty(slot), &[one]);
        Home { part: *part, align, slot, is_stored_alone: false, is_filled: false, is_fragment: false }
    };
    let mut homes: Vec<Home> = parts.iter().map(make).collect();
    for slice in slices.list.iter().filter(|slice| slice.kind != Kind::Lifetime && slice.kind != Kind::CopyFrom) {
        let (span, is_typed) = (homes_under(&homes, slice), matches!(slice.kind, Kind::Typed(_)));
        let (is_wide, writes) = (span.len() > 1, !matches!(f.op(slice.inst), Op::Load(_)));
        for home in &mut homes[span] {
            home.is_stored_alone |= writes && !is_wide;
            home.is_filled |= writes && is_wide;
            home.is_fragment |= (is_typed && is_wide) || !(home.part.end - home.part.start).is_power_of_two();
        }
    }
    let is_copied_out = slices.list.iter().any(|slice| slice.kind == Kind::CopyFrom);
    // Fields that are set one by one are better moved one by one.
    let is_one_value = |word: &&[Home]| {
        let passes_through = is_copied_out && !word.iter().any(|home| home.is_stored_alone);
        word.iter().all(|home| home.is_filled) && (passes_through || word.iter().any(|home| home.is_fragment))
    };
    for slice in &slices.list {
        let homes = &homes[homes_under(&homes, slice)];
        let mut b = Builder::before(f, cx, slice.inst);
        match slice.kind {
            Kind::Typed(ty) => {
                let stored = matches!(b.f.op(slice.inst), Op::Store(_)).then(|| b.f.operand(slice.inst, 0));
                move_pieces(&mut b, slice, ty, homes, stored)
                    .into_iter()
                    .for_each(|loaded| f.replace_uses(slice.inst, loaded));
            }
            Kind::Lifetime => homes.iter().for_each(|home| home.mark_lifetime(&mut b, slice.inst)),
            Kind::Fill => homes.iter().for_each(|home| home.fill(&mut b, slice)),
            Kind::CopyInto | Kind::CopyFrom => {
                let mut rest = homes;
                while let Some(home) = rest.first() {
                    let word = word_at_start(rest, slice).filter(is_one_value);
                    match word {
                        Some(word) => copy_word(&mut b, slice, word),
                        None => home.copy(&mut b, slice),
                    }
                    rest = &rest[word.map_or(1, <[Home]>::len)..];
                }
                let other =
                    underlying_object(f, f.operand(slice.inst, if slice.kind == Kind::CopyInto { 2 } else { 1 }));
                pending.extend(f.is_static_alloca(other).then_some(other));
            }
        }
        f.erase(slice.inst);
    }
    slices.pointers.iter().rev().for_each(|&(pointer, _)| f.erase(pointer));
    pending.extend(homes.iter().filter(|home| home.part.ty.is_some()).map(|home| home.slot));
}

/// The slot of one part.
struct Home {
    part: Part,
    slot: Value,
    align: Align,
    /// Some write covers this part and no other; some write covers others too.
    is_stored_alone: bool,
    is_filled: bool,
    /// It has an odd width, or is loaded or stored as part of a wider integer.
    is_fragment: bool,
}

fn homes_under(homes: &[Home], slice: &Slice) -> std::ops::Range<usize> {
    let first = homes.partition_point(|home| home.part.end <= slice.start);
    first..first + homes[first..].partition_point(|home| home.part.start < slice.end && slice.start < slice.end)
}

/// The first few homes, if they hold integers that together fill one machine word of a copy. That is moved whole, since
/// a load that spans several recent stores stalls.
fn word_at_start<'h>(homes: &'h [Home], slice: &Slice) -> Option<&'h [Home]> {
    let start = homes[0].part.start;
    let is_inside = |home: &&Home| {
        home.part.ty.is_some_and(|ty| ty.is_int() && ty.scalar_bits() % 8 == 0)
            && home.part.end <= (start + 8).min(slice.end)
    };
    let word = &homes[..homes.iter().take_while(is_inside).count()];
    let size = word.last()?.part.end - start;
    (word.len() > 1 && start >= slice.start && size.is_power_of_two() && (start - slice.start).is_multiple_of(size))
        .then_some(word)
}

fn copy_word(b: &mut Builder, copy: &Slice, homes: &[Home]) {
    let word = Slice { start: homes[0].part.start, end: homes[homes.len() - 1].part.end, ..*copy };
    let (ty, (other, align)) = (Type::int((word.end - word.start) as u32 * 8), other_end(b, copy, word.start));
    let access = if copy.kind == Kind::CopyInto {
        let load = b.load(ty, other, align);
        move_pieces(b, &word, ty, homes, Some(load));
        load
    } else {
        // A part that is poison must not take the others with it.
        for (home, held) in
            homes.iter().filter(|home| home.is_stored_alone).filter_map(|home| Some((home, home.part.ty?)))
        {
            let part = home.read(b, home.part.start, held);
            let frozen = b.freeze(part);
            home.write(b, home.part.start, frozen);
        }
        let value = move_pieces(b, &word, ty, homes, None).expect("a word has parts");
        b.store(value, other, align)
    };
    inherit_tags(b.f, copy.inst, access);
}

/// The address and alignment, in the other object of a copy, that matches byte `start` of the slot.
fn other_end(b: &mut Builder, copy: &Slice, start: u64) -> (Value, Align) {
    let (side, skipped) = (usize::from(copy.kind == Kind::CopyInto), start - copy.start);
    let other = b.f.operand(copy.inst, side + 1);
    let declared = b.f.call_attrs(b.cx, copy.inst, AttrSlot::Param(side))[0].align;
    let align = declared.unwrap_or_else(|| known_alignment(b.f, b.cx, other));
    (b.offset(other, skipped as i64), align.at_offset(skipped))
}

fn inherit_tags(f: &mut Function, copy: Value, access: Value) {
    f.copy_attachments(copy, access);
    f.set_attachment(access, Word::TBAA_STRUCT, None);
}

/// Writes `stored` to the homes that `slice` covers, or without one reads them as a `ty`.
fn move_pieces(b: &mut Builder, slice: &Slice, ty: Type, homes: &[Home], stored: Option<Value>) -> Option<Value> {
    let mut loaded = None;
    for home in homes {
        let (start, end) = home.overlap(slice);
        let piece = if homes.len() == 1 { ty } else { Type::int((end - start) as u32 * 8) };
        if let Some(whole) = stored {
            let value = extract_bytes(b, whole, start - slice.start, piece);
            home.write(b, start, value);
        } else {
            let value = home.read(b, start, piece);
            let value = widen_into_place(b, value, start - slice.start, ty);
            loaded = Some(loaded.map_or(value, |others| b.binary_with(BinOp::Or, Flags::DISJOINT, others, value)));
        }
    }
    loaded
}

/// An integer of type `whole` that is zero but for the bytes of `piece` at `offset`.
fn widen_into_place(b: &mut Builder, piece: Value, offset: u64, whole: Type) -> Value {
    let size = b.cx.store_size(b.f.ty(piece));
    let below = if b.cx.layout.big_endian { b.cx.store_size(whole) - size - offset } else { offset };
    let wide = b.cast(CastOp::ZExt, piece, whole);
    if below == 0 { wide } else { b.binary_imm(BinOp::Shl, wide, below as i64 * 8) }
}

impl Home {
    fn overlap(&self, slice: &Slice) -> (u64, u64) {
        (slice.start.max(self.part.start), slice.end.min(self.part.end))
    }

    fn address(&self, b: &mut Builder, start: u64) -> (Value, Align) {
        let offset = start - self.part.start;
        (b.offset(self.slot, offset as i64), self.align.at_offset(offset))
    }

    fn read(&self, b: &mut Builder, start: u64, ty: Type) -> Value {
        let Some(held) = self.part.ty else {
            let (address, align) = self.address(b, start);
            return b.load(ty, address, align);
        };
        let whole = b.load(held, self.slot, self.align);
        extract_bytes(b, whole, start - self.part.start, ty)
    }

    fn write(&self, b: &mut Builder, start: u64, value: Value) {
        let Some(held) = self.part.ty else {
            let (address, align) = self.address(b, start);
            b.store(value, address, align);
            return;
        };
        let (offset, size) = (start - self.part.start, b.cx.store_size(b.f.ty(value)));
        let whole = if size == self.part.end - self.part.start {
            reinterpret(b, value, held)
        } else {
            let old = b.load(held, self.slot, self.align);
            if held.is_vector() { insert_lanes(b, old, offset, value) } else { insert_bits(b, old, offset, value) }
        };
        b.store(whole, self.slot, self.align);
    }

    fn mark_lifetime(&self, b: &mut Builder, marker: Value) {
        let Some(intrinsic) = b.f.intrinsic(marker) else { return };
        match self.part.ty {
            // Nothing is carried into a lifetime, so no phi need carry it around a loop.
            Some(ty) if intrinsic == Intrinsic::LifetimeStart => {
                let undefined = b.f.undef(ty);
                b.store(undefined, self.slot, self.align);
            }
            None if b.f.ty(self.slot) == b.f.ty(b.f.operand(marker, b.f.operands(marker).len() - 1)) => {
                let mut operands = b.f.operands(marker).to_vec();
                if let [_, size, _] = &mut operands[..] {
                    *size = b.int(Type::I64, (self.part.end - self.part.start) as i64);
                }
                operands.pop();
                operands.push(self.slot);
                let copy = b.f.copy_inst(marker, &operands);
                b.f.place(copy, Place::Before(marker));
            }
            _ => {}
        }
    }

    /// The type that moves the bytes from `start` to `end`, if the part is held as a value.
    fn piece_type(&self, start: u64, end: u64) -> Option<Type> {
        self.part.ty.map(|ty| {
            if (start, end) == (self.part.start, self.part.end) { ty } else { Type::int((end - start) as u32 * 8) }
        })
    }

    fn fill(&self, b: &mut Builder, slice: &Slice) {
        let ((start, end), byte) = (self.overlap(slice), b.f.operand(slice.inst, 2));
        if let Some(value) = self.piece_type(start, end).and_then(|ty| repeat_byte(b, byte, ty)) {
            return self.write(b, start, value);
        }
        let ((address, align), size) = (self.address(b, start), b.int(Type::I64, (end - start) as i64));
        let call = b.fill_memory(Intrinsic::MemSet, address, byte, size);
        set_argument_alignment(b, call, 0, align);
    }

    fn copy(&self, b: &mut Builder, slice: &Slice) {
        let ((start, end), inward) = (self.overlap(slice), slice.kind == Kind::CopyInto);
        let (side, (other, other_align)) = (usize::from(inward), other_end(b, slice, start));
        let access = match self.piece_type(start, end) {
            Some(ty) if inward => {
                let load = b.load(ty, other, other_align);
                self.write(b, start, load);
                load
            }
            Some(ty) => {
                let value = self.read(b, start, ty);
                b.store(value, other, other_align)
            }
            None => {
                let ((own, align), size) = (self.address(b, start), b.int(Type::I64, (end - start) as i64));
                let (target, source) = if inward { (own, other) } else { (other, own) };
                let call = b.fill_memory(Intrinsic::MemCpy, target, source, size);
                set_argument_alignment(b, call, side, other_align);
                set_argument_alignment(b, call, 1 - side, align);
                call
            }
        };
        inherit_tags(b.f, slice.inst, access);
    }
}

pub(crate) fn set_argument_alignment(b: &mut Builder, call: Value, index: usize, align: Align) {
    if let Op::Call(info) = b.f.op(call) {
        let attrs = b.cx.edit_attrs(info.attrs, AttrSlot::Param(index), |set| set.align = Some(align));
        b.f.set_op(call, Op::Call(CallInfo { attrs, ..info }));
    }
}

fn insert_bits(b: &mut Builder, old: Value, offset: u64, value: Value) -> Value {
    let (whole, piece) = (b.f.ty(old), Type::int(b.cx.bits_of(b.f.ty(value))));
    let (bits, ones) = (reinterpret(b, value, piece), b.int(piece, -1));
    let (bits, field) = (widen_into_place(b, bits, offset, whole), widen_into_place(b, ones, offset, whole));
    let others = b.not(field);
    let kept = b.binary(BinOp::And, old, others);
    b.binary(BinOp::Or, kept, bits)
}

fn insert_lanes(b: &mut Builder, old: Value, offset: u64, value: Value) -> Value {
    let (whole, lane) = (b.f.ty(old), b.cx.store_size(b.f.ty(old).scalar()));
    let (first, count) = ((offset / lane) as u32, (b.cx.store_size(b.f.ty(value)) / lane) as u32);
    if count == 1 {
        let value = reinterpret(b, value, whole.scalar());
        return b.insert_lane(old, value, first);
    }
    let (value, poison) = (reinterpret(b, value, whole.with_lanes(count)), b.f.poison(whole.with_lanes(count)));
    let mask = |pick: &dyn Fn(u32) -> u32| (0..whole.lanes()).map(pick).collect::<Vec<_>>();
    let wide = b.shuffle(value, poison, &mask(&|lane| if lane < count { lane } else { IndexList::POISON_LANE }));
    b.shuffle(
        old,
        wide,
        &mask(&|lane| if (first..first + count).contains(&lane) { whole.lanes() + lane - first } else { lane }),
    )
}

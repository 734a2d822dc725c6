//! `AllocOpt`: an object that does not escape is removed if nothing reads it, and else moves to the stack. Its
//! references move to slots of their own, where the collector can tell them from the other fields.

use crate::escape::{Access, Usage, allocated_size};
use crate::{calls_of, tags};
use planish_ir::{
    Align, Attr, AttrSlot, Block, Builder, CastOp, Context, DomTree, Function, Intrinsic, Op, Result, Type, Use, Value,
    Word,
};
use planish_pass::{Analyses, Remark};
use planish_rewrite::values::{is_promotable, promote_allocas};
use smallvec::SmallVec;

const MAX_STACK_BYTES: u64 = 8192;
/// What the collector gives every object.
const OBJECT_ALIGN: Align = Align::of(16);
const MAX_SPLIT_MEMBERS: u64 = 64;
/// Removing an object can free those that were stored in it.
const MAX_ROUNDS: usize = 4;

/// Where an object's contents go.
enum Plan {
    Remove,
    /// One slot, of this type.
    Whole(Type),
    /// The references at these offsets get a slot each, and the rest one together.
    Split(SmallVec<[u64; 4]>),
}

pub(crate) fn run(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let mut objects = calls_of(f, &[Intrinsic::GcAllocObj]);
    let is_reentry = |&inst: &Value| {
        f.op(inst).call_info().is_some() && f.call_has(cx, inst, AttrSlot::Function, Attr::ReturnsTwice)
    };
    let reentries: Vec<Block> = if objects.is_empty() {
        Vec::new()
    } else {
        f.all_insts().filter(is_reentry).map(|call| f.block(call)).collect()
    };
    for _ in 0..MAX_ROUNDS {
        let mut slots = Vec::new();
        let before = objects.len();
        objects.retain(|&object| {
            let outcome = optimize(f, cx, object, &reentries, &mut slots);
            let (kind, text) = outcome.map_or_else(|why| (Remark::Missed, why), |what| (Remark::Applied, what));
            analyses.env.remark(kind, "AllocOpt", f, cx, || text.into());
            outcome.is_err()
        });
        analyses.env.count("AllocOpt", "objects taken off the heap", before - objects.len());
        slots.retain(|&slot| is_promotable(f, cx, slot));
        if !slots.is_empty() {
            promote_allocas(f, cx, &analyses.get::<DomTree>(f, cx), &slots);
        }
        if objects.len() == before || objects.is_empty() {
            break;
        }
    }
    Ok(())
}

/// Says what became of the object, or why it stays. Adds to `slots` those that may be promoted.
fn optimize(
    f: &mut Function,
    cx: &Context,
    object: Value,
    reentries: &[Block],
    slots: &mut Vec<Value>,
) -> Result<&'static str, &'static str> {
    let size = allocated_size(f, object)
        .filter(|&size| size <= MAX_STACK_BYTES)
        .ok_or("an object is too large, or its size varies")?;
    let mut usage = Usage::of(f, cx, object, |_| true).ok_or("an object escapes")?;
    let is_read = !usage.addresses.is_empty()
        || usage.accesses.iter().any(|access| access.reads || f.is_volatile(access.at.user));
    // After a `longjmp`, registers have their old values, where the heap has its new ones.
    let settles_at_once = |access: &Access| !access.writes || f.block(access.at.user) == f.block(object);
    if is_read
        && !reentries.is_empty()
        && (reentries.contains(&f.block(object))
            || !usage.addresses.is_empty()
            || !usage.accesses.iter().all(settles_at_once))
    {
        return Err("an object may change inside a `try`");
    }
    let plan = match usage.holds_references(cx) {
        false if is_read => Plan::Whole(if size > 8 { cx.array_type(Type::I64, size.div_ceil(8)) } else { Type::I64 }),
        true if is_read || !usage.keeps.is_empty() => {
            if split_aggregates(f, cx, &usage) {
                usage = Usage::of(f, cx, object, |_| true).ok_or("an object escapes")?;
            }
            plan_for_references(f, cx, &usage, size)
                .ok_or("an object's references cannot be told from its other fields")?
        }
        _ => Plan::Remove,
    };
    let tag = f.operand(object, 3);
    usage.type_queries.iter().for_each(|&query| f.replace(query, tag));
    usage.barriers.iter().for_each(|&barrier| f.erase(barrier));
    let is_kept = !usage.keeps.is_empty();
    release_keeps(f, cx, &usage);
    if let Plan::Remove = plan {
        usage.accesses.iter().for_each(|access| f.erase(access.at.user));
        usage.derived.iter().rev().chain([&object]).for_each(|&pointer| f.erase(pointer));
        return Ok("removed an object that is never read");
    }
    if let Plan::Split(offsets) = &plan {
        for &offset in offsets {
            slots.push(separate_reference(f, cx, object, &usage, offset, is_kept));
        }
    }
    let whole = if let Plan::Whole(ty) = plan { ty } else { cx.array_type(Type::I64, size.div_ceil(8)) };
    move_to_stack(f, cx, object, &usage, whole, size);
    Ok("moved an object to the stack")
}

fn overlaps(access: &Access, offset: u64, size: u64) -> bool {
    access
        .offset
        .zip(access.size)
        .is_none_or(|(start, length)| start < offset + size && offset < start.saturating_add(length))
}

fn plan_for_references(f: &Function, cx: &Context, usage: &Usage, size: u64) -> Option<Plan> {
    let word = cx.size_of(Type::TRACKED);
    let is_reference = |access: &Access| access.ty == Some(Type::TRACKED);
    let clears = |access: &Access| {
        f.intrinsic(access.at.user) == Some(Intrinsic::MemSet) && f.is_zero(f.operand(access.at.user, 2))
    };
    if !usage.addresses.is_empty() {
        return None;
    }
    if usage.accesses.iter().any(|access| access.offset.is_none()) {
        return usage
            .accesses
            .iter()
            .all(|access| is_reference(access) || clears(access))
            .then_some(Plan::Whole(Type::TRACKED));
    }
    let mut offsets: SmallVec<[u64; 4]> =
        usage.accesses.iter().filter(|access| is_reference(access)).filter_map(|access| access.offset).collect();
    offsets.sort_unstable();
    offsets.dedup();
    let covers = |access: &Access, offset: u64| {
        access.offset <= Some(offset) && access.size.is_some() && overlaps(access, offset + word - 1, 1)
    };
    let respects = |access: &Access, offset: u64| {
        !overlaps(access, offset, word) || (covers(access, offset) && (is_reference(access) || clears(access)))
    };
    let is_clean = |access: &Access| is_reference(access) || access.ty.is_none_or(|ty| !cx.holds_gc_pointer(ty));
    // References that were copied in as bytes, and are only copied out again, would have no slot.
    let copies = |access: &Access| access.ty.is_none() && !clears(access);
    let hides_references =
        usage.accesses.iter().any(|a| copies(a) && a.writes) && usage.accesses.iter().any(|a| copies(a) && a.reads);
    let fits = !hides_references
        && offsets.len() as u64 <= MAX_SPLIT_MEMBERS
        && offsets.iter().all(|&offset| offset < size && offset % word == 0)
        && usage
            .accesses
            .iter()
            .all(|access| is_clean(access) && offsets.iter().all(|&offset| respects(access, offset)));
    fits.then_some(Plan::Split(offsets))
}

/// Splits the loads and stores of aggregates that hold references, and says whether there were any.
fn split_aggregates(f: &mut Function, cx: &Context, usage: &Usage) -> bool {
    let is_splittable =
        |ty: Type| ty.is_aggregate() && cx.holds_gc_pointer(ty) && cx.size_of(ty) <= 8 * MAX_SPLIT_MEMBERS;
    let is_plain = |access: &&Access| f.op(access.at.user).access().is_some_and(|how| how.is_simple());
    let wholes = usage.accesses.iter().filter(|access| access.ty.is_some_and(is_splittable)).filter(is_plain);
    let mut pending: Vec<Value> = wholes.map(|access| access.at.user).collect();
    let any = !pending.is_empty();
    while let Some(inst) = pending.pop() {
        let (Some(how), Some(address)) = (f.op(inst).access(), f.address(inst)) else { continue };
        let stored = matches!(f.op(inst), Op::Store(_)).then(|| f.operand(inst, 0));
        let ty = f.ty(stored.unwrap_or(inst));
        let (mut whole, mut b) = (f.poison(ty), Builder::before(f, cx, inst));
        for index in 0..cx.member_count(ty).min(8 * MAX_SPLIT_MEMBERS) as u32 {
            let (member, offset) = cx.member(ty, index.into());
            let (field, align) = (b.offset(address, offset as i64), how.align.at_offset(offset));
            let part = match stored.map(|value| b.extract_value(value, &[index])) {
                Some(value) => b.store(value, field, align),
                None => b.load(member, field, align),
            };
            if stored.is_none() {
                whole = b.insert_value(whole, part, &[index]);
            }
            pending.extend(is_splittable(member).then_some(part));
        }
        f.replace(inst, whole);
    }
    any
}

/// A stack slot lasts to the end of the function, and needs nothing to keep it.
fn release_keeps(f: &mut Function, cx: &Context, usage: &Usage) {
    for at in &usage.keeps {
        let null = f.zero(cx, f.ty(f.operand(at.user, at.index)));
        f.set_operand(at.user, at.index, null);
        if let Op::Call(info) = f.op(at.user)
            && at.index <= f.call_args(at.user).len()
        {
            let attrs = cx.edit_attrs(info.attrs, AttrSlot::Param(at.index - 1), |set| *set = Default::default());
            f.set_op(at.user, Op::Call(planish_ir::CallInfo { attrs, ..info }));
        }
    }
    for &Use { user, .. } in &usage.keeps {
        match (!f.is_erased(user)).then(|| f.intrinsic(user)).flatten() {
            Some(Intrinsic::GcPreserveBegin) if f.call_args(user).iter().all(|&arg| f.is_constant(arg)) => {
                f.users(user).chain([user]).collect::<Vec<_>>().into_iter().for_each(|call| f.erase(call));
            }
            Some(Intrinsic::GcLoaded) => {
                let (ty, data) = (f.ty(user), f.operand(user, 2));
                let cast = Builder::before(f, cx, user).cast(CastOp::AddrSpaceCast, data, ty);
                f.replace(user, cast);
            }
            _ => {}
        }
    }
}

/// Gives the reference at `offset` a slot of its own. If a region keeps the object alive, it keeps what the object
/// holds, so each reference is also written to a slot that no pass removes.
fn separate_reference(
    f: &mut Function,
    cx: &Context,
    object: Value,
    usage: &Usage,
    offset: u64,
    is_kept: bool,
) -> Value {
    let (align, null, mut b) = (cx.align_of(Type::TRACKED), f.zero(cx, Type::TRACKED), Builder::before(f, cx, object));
    let (slot, anchor) = (b.entry_alloca(Type::TRACKED, align), is_kept.then(|| b.entry_alloca(Type::TRACKED, align)));
    b.store(null, slot, align);
    for access in usage.accesses.iter().filter(|access| overlaps(access, offset, cx.size_of(Type::TRACKED))) {
        let inst = access.at.user;
        if access.ty.is_none() {
            Builder::before(f, cx, inst).store(null, slot, align);
            continue;
        }
        f.set_operand(inst, access.at.index, slot);
        make_private(f, cx, inst);
        if let Some(anchor) = anchor.filter(|_| access.writes) {
            let mut b = Builder::after(f, cx, inst);
            let value = b.load(Type::TRACKED, slot, align);
            b.inst(
                Op::Store(planish_ir::Access { volatile: true, ..planish_ir::Access::plain(align) }),
                Type::VOID,
                &[value, anchor],
            );
        }
    }
    slot
}

/// No other thread sees a stack slot, its memory is used again, and what the heap's tags say of it no longer holds.
pub(crate) fn make_private(f: &mut Function, cx: &Context, inst: Value) {
    let plain =
        |how: planish_ir::Access| planish_ir::Access { volatile: how.volatile, ..planish_ir::Access::plain(how.align) };
    match f.op(inst) {
        Op::Load(how) => f.set_op(inst, Op::Load(plain(how))),
        Op::Store(how) => f.set_op(inst, Op::Store(plain(how))),
        _ => {}
    }
    tags::forget_constancy(f, cx, inst);
    f.retain_attachments(inst, |(kind, _)| !matches!(kind, Word::TBAA | Word::ALIAS_SCOPE | Word::NOALIAS));
}

fn move_to_stack(f: &mut Function, cx: &Context, object: Value, usage: &Usage, ty: Type, size: u64) {
    let align =
        f.call_attrs(cx, object, AttrSlot::Result).iter().filter_map(|set| set.align).fold(OBJECT_ALIGN, Align::max);
    let says_uninitialized =
        |set: &&planish_ir::AttrSet| set.argument(Attr::AllocKind).is_some_and(|kind| kind.contains("uninitialized"));
    let is_uninitialized = f.call_attrs(cx, object, AttrSlot::Function).iter().any(says_uninitialized);
    let mut b = Builder::before(f, cx, object);
    let (slot, bytes) = (b.entry_alloca(ty, align), b.int(Type::I64, size as i64));
    if ty == Type::TRACKED {
        let count = b.int(Type::I64, size.div_ceil(cx.size_of(ty)) as i64);
        b.f.set_operand(slot, 0, count);
    }
    let address = b.cast(CastOp::AddrSpaceCast, slot, Type::PTR);
    b.intrinsic(Intrinsic::LifetimeStart, Type::VOID, &[bytes, slot]);
    if !is_uninitialized || ty == Type::TRACKED {
        let zero = b.int(Type::I8, 0);
        b.fill_memory(Intrinsic::MemSet, address, zero, bytes);
    }
    f.take_name(object, slot);
    f.replace(object, address);
    for &pointer in usage.derived.iter().chain(&usage.addresses) {
        match f.op(pointer) {
            Op::Gep(_) => f.set_type(pointer, Type::PTR),
            Op::Cast(_) => f.replace(pointer, f.operand(pointer, 0)),
            _ => f.replace(pointer, f.operand(pointer, 1)),
        }
    }
    for inst in usage.accesses.iter().map(|access| access.at.user) {
        make_private(f, cx, inst);
        crate::spaces::match_callee_to_operands(f, cx, inst);
    }
}

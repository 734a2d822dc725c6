//! `memcpyopt`: copies that can come from further back, or need not be made.

use super::argument_alignment;
use crate::sroa::set_argument_alignment;
use planish_analysis::facts::{
    Aliases, Location, Tags, is_dereferenceable, known_alignment, object_size, underlying_object,
};
use planish_ir::{Attr, AttrSlot, Builder, Context, DomTree, Function, Intrinsic, Op, Result, Type, Value};
use planish_pass::Analyses;
use planish_rewrite::values::erase_with_dead_operands;

/// How many instructions a search passes.
const LOOKBACK: usize = 96;

struct Copies<'a> {
    f: &'a mut Function,
    cx: &'a Context,
    tree: &'a DomTree,
    aliases: Aliases,
}

pub fn memcpyopt(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let (tree, aliases) = (analyses.get::<DomTree>(f, cx), Aliases::new(analyses.env));
    let (mut copies, mut improved) = (Copies { f, cx, tree: &tree, aliases }, 0);
    for &block in tree.rpo() {
        let mut insts = copies.f.walk(block);
        while let Some(inst) = insts.next(copies.f) {
            let changed = match copies.f.op(inst) {
                Op::Store(access) if access.is_simple() => {
                    super::fills::merge_stores(copies.f, cx, inst).or_else(|| copies.aggregate_copy(inst))
                }
                Op::Call(_) if matches!(copies.f.intrinsic(inst), Some(Intrinsic::MemCpy | Intrinsic::MemMove)) => {
                    copies.improve(inst)
                }
                _ => None,
            };
            improved += usize::from(changed.is_some());
        }
    }
    analyses.env.count("memcpyopt", "copies and fills improved", improved);
    Ok(())
}

/// The instructions that run before `inst`, nearest first, for as long as there is one way back.
fn earlier(f: &Function, inst: Value) -> impl Iterator<Item = Value> {
    let step = |&inst: &Value| f.prev(inst).or_else(|| Some(f.terminator(f.single_pred(f.block(inst))?)));
    std::iter::successors(step(&inst), step).take(LOOKBACK)
}

fn holds_references(f: &Function, cx: &Context, object: Value) -> bool {
    matches!(f.op(object), Op::Alloca(ty, _) if cx.holds_gc_pointer(ty))
}

impl Copies<'_> {
    fn is_unwritten_since(&mut self, start: Value, end: Value, place: &Location) -> bool {
        let f = &*self.f;
        earlier(f, end).find(|&inst| {
            inst == start || (f.may_write(self.cx, inst) && self.aliases.may_write(f, self.cx, inst, place))
        }) == Some(start)
    }

    /// A large aggregate that is loaded only to be stored is moved in memory.
    fn aggregate_copy(&mut self, store: Value) -> Option<()> {
        let (f, cx) = (&*self.f, self.cx);
        let (load, target) = f.pair(store);
        let (Op::Load(from), Op::Store(to), ty) = (f.op(load), f.op(store), f.ty(load)) else { return None };
        if !ty.is_aggregate()
            || cx.store_size(ty) <= 32
            || cx.holds_gc_pointer(ty)
            || !from.is_simple()
            || !f.has_one_use(load)
        {
            return None;
        }
        let source = Location::of_access(f, cx, load)?;
        self.is_unwritten_since(load, store, &source).then_some(())?;
        let mut b = Builder::before(self.f, cx, store);
        let size = b.int(Type::I64, cx.store_size(ty) as i64);
        let call = b.fill_memory(Intrinsic::MemMove, target, source.pointer, size);
        set_argument_alignment(&mut b, call, 0, to.align);
        set_argument_alignment(&mut b, call, 1, from.align);
        erase_with_dead_operands(self.f, cx, store);
        self.improve(call).or(Some(()))
    }

    fn improve(&mut self, copy: Value) -> Option<()> {
        let (f, cx) = (&*self.f, self.cx);
        let (source, target) =
            (Location::read_by(f, cx, copy).filter(|_| !f.is_volatile(copy))?, Location::written_by(f, cx, copy)?);
        if f.intrinsic(copy) == Some(Intrinsic::MemMove) {
            let untagged = |place: Location| Location { tags: Tags::default(), ..place };
            (!self.aliases.may_alias(f, cx, &untagged(source), &untagged(target))).then_some(())?;
            let callee = cx.declare_intrinsic(Intrinsic::MemCpy, f.op(copy).call_info()?.ty);
            let callee = self.f.global(cx, callee);
            self.f.set_operand(copy, 0, callee);
            return self.improve(copy).or(Some(()));
        }
        if holds_references(f, cx, source.object) || holds_references(f, cx, target.object) {
            return None;
        }
        let writer = earlier(f, copy).find(|&inst| {
            inst == source.object || (f.may_write(cx, inst) && self.aliases.may_write(f, cx, inst, &source))
        })?;
        let within = Location::written_by(f, cx, writer)
            .filter(|_| !f.is_volatile(writer))
            .and_then(|written| written.offset_of(&source));
        match (f.intrinsic(writer), within) {
            (Some(Intrinsic::MemCpy), Some(offset)) => self.copy_from_origin(copy, writer, offset, &target),
            (Some(Intrinsic::MemSet), Some(_)) => {
                let (align, operands) =
                    (argument_alignment(f, cx, copy, 0), [target.pointer, f.operand(writer, 2), f.operand(copy, 3)]);
                let mut b = Builder::before(self.f, cx, copy);
                let fill = b.fill_memory(Intrinsic::MemSet, operands[0], operands[1], operands[2]);
                set_argument_alignment(&mut b, fill, 0, align);
                erase_with_dead_operands(self.f, cx, copy);
                Some(())
            }
            (Some(Intrinsic::LifetimeStart), _) if f.operands(writer).last() == Some(&source.object) => {
                erase_with_dead_operands(self.f, cx, copy);
                Some(())
            }
            (None, _) if matches!(f.op(writer), Op::Call(_)) && writer != source.object => {
                self.write_in_place(copy, writer, &source, &target)
            }
            _ => None,
        }
    }

    /// `b = a; c = b` becomes `b = a; c = a`, after which `b` is often dead.
    fn copy_from_origin(&mut self, copy: Value, first: Value, offset: u64, target: &Location) -> Option<()> {
        let (f, cx) = (&*self.f, self.cx);
        let origin = Location::read_by(f, cx, first)?;
        // A collected object need not outlive a safepoint between the two copies, once nothing names it.
        let is_unrooted = cx.layout.has_julia_address_spaces()
            && f.ty(origin.pointer) == Type::PTR
            && !f.is_static_alloca(origin.object)
            && !f.is_constant(origin.object)
            && !matches!(f.op(origin.object), Op::Arg(_));
        (!is_unrooted && self.is_unwritten_since(first, copy, &origin)).then_some(())?;
        let (f, untagged) = (&*self.f, |place: &Location| Location { tags: Tags::default(), ..*place });
        let overlaps = self.aliases.may_alias(f, cx, &untagged(&origin), &untagged(target));
        let (aligns, size) = (
            [argument_alignment(f, cx, copy, 0), argument_alignment(f, cx, first, 1).at_offset(offset)],
            f.operand(copy, 3),
        );
        let mut b = Builder::before(self.f, cx, copy);
        let source = b.offset(origin.pointer, offset as i64);
        let direct =
            b.fill_memory(if overlaps { Intrinsic::MemMove } else { Intrinsic::MemCpy }, target.pointer, source, size);
        (0..2).for_each(|index| set_argument_alignment(&mut b, direct, index, aligns[index]));
        if b.f.attachments(first) == b.f.attachments(copy) {
            b.f.copy_attachments(copy, direct);
        }
        erase_with_dead_operands(self.f, cx, copy);
        Some(())
    }

    /// A call that fills a slot only for that to be copied fills the copy's target instead.
    fn write_in_place(&mut self, copy: Value, call: Value, source: &Location, target: &Location) -> Option<()> {
        let (f, cx, slot) = (&*self.f, self.cx, source.pointer);
        let (Op::Alloca(_, align), size) = (f.op(slot), source.size?) else { return None };
        let is_marker =
            |user: Value| matches!(f.intrinsic(user), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd));
        let keeps_no_copy =
            |at| planish_analysis::facts::classify_use(f, cx, at) == planish_analysis::facts::PointerUse::Harmless;
        let is_private = f.uses(slot).all(|at| {
            at.user == copy
                || is_marker(at.user)
                || (at.user == call && at.index <= f.call_args(call).len() && keeps_no_copy(at))
        });
        let is_sret = |index: u32| f.own_attrs(cx, AttrSlot::Param(index as usize)).has(Attr::StructRet);
        let is_result = matches!(f.op(target.object), Op::Arg(index) if is_sret(index));
        let is_local =
            f.is_static_alloca(underlying_object(f, target.pointer)) || (is_result && !f.may_throw(cx, call));
        let fits = object_size(f, cx, slot) == Some(size)
            && f.ty(target.pointer) == f.ty(slot)
            && known_alignment(f, cx, target.pointer) >= align;
        // What an earlier iteration left in the slot is not in the target.
        let starts_fresh = f.block(call) == f.entry()
            || earlier(f, call)
                .any(|inst| f.intrinsic(inst) == Some(Intrinsic::LifetimeStart) && f.operands(inst).contains(&slot))
            || (f.call_args(call).first() == Some(&slot) && f.call_has(cx, call, AttrSlot::Param(0), Attr::StructRet));
        if !(starts_fresh
            && is_private
            && is_local
            && fits
            && f.block(call) == f.block(copy)
            && self.tree.is_available(f, target.pointer, call))
        {
            return None;
        }
        let untagged = Location { tags: Tags::default(), ..*target };
        let mut touches = |inst: Value| self.aliases.effect(f, cx, inst, &untagged) != planish_ir::ModRef::NONE;
        let is_apart = !touches(call)
            && earlier(f, copy)
                .take_while(|&inst| inst != call)
                .all(|inst| !touches(inst) && f.always_continues(cx, inst));
        (is_apart && is_dereferenceable(f, cx, target.pointer, size, align)).then_some(())?;
        self.f.replace_uses_if(slot, target.pointer, |_, at| at.user == call);
        erase_with_dead_operands(self.f, cx, copy);
        Some(())
    }
}

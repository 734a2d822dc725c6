//! `LateLowerGCFrame`: roots the live references, and expands the intrinsics that only described them.

use crate::runtime::Runtime;
use crate::tags::{self, Tags};
use crate::{named, roots};
use planish_analysis::facts::underlying_object;
use planish_ir::{
    Access, Attr, AttrList, AttrListId, AttrSet, AttrSlot, BinOp, Builder, CallInfo, CastOp, ConstExpr, Context,
    DomTree, Error, Flags, Function, Holds, IntPred, Intrinsic, Op, Ordering, Result, TailKind, Type, Value, Word,
};
use planish_pass::{Analyses, FunctionPass};
use smallvec::SmallVec;

pub(crate) struct LateLowerGcFrame(pub &'static Runtime);

impl FunctionPass for LateLowerGcFrame {
    fn run(&self, f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
        // References may be in an `alloca` alone, which callees fill and read.
        if [Holds::AddressSpace, Holds::Aggregate, Holds::Alloca].into_iter().any(|kind| f.may_hold(kind)) {
            let mut tree = analyses.get::<DomTree>(f, cx);
            if tree.rpo().len() != f.blocks().count() && f.remove_unreachable_blocks() {
                tree = analyses.get::<DomTree>(f, cx);
            }
            let slots = roots::build_frame(f, cx, &tree, self.0)?;
            analyses.env.count("LateLowerGCFrame", "frame slots", slots as usize);
        }
        let mut lowering = Lowering { runtime: self.0, cx, analyses, arguments: None, barriers: Vec::new() };
        lowering.expand_all(f)
    }
}

struct Lowering<'a, 'env> {
    runtime: &'static Runtime,
    cx: &'a Context,
    analyses: &'a mut Analyses<'env>,
    /// The array in which generic calls get their arguments.
    arguments: Option<Value>,
    barriers: Vec<Value>,
}

impl Lowering<'_, '_> {
    fn expand_all(&mut self, f: &mut Function) -> Result<()> {
        let (cx, mut next_block) = (self.cx, Some(f.entry()));
        while let Some(block) = next_block {
            let (mut cursor, mut young) = (f.walk(block), None);
            while let Some(inst) = cursor.next(f) {
                match f.op(inst) {
                    // An object's memory stays constant only while it is rooted, which no later pass knows about.
                    Op::Load(_) if !f.attachments(inst).is_empty() => {
                        let address = f.operand(inst, 0);
                        let in_heap = f.ty(address).is_gc_pointer()
                            || (f.ty(address) == Type::PTR && !f.is_constant(underlying_object(f, address)));
                        if in_heap {
                            tags::forget_constancy(f, cx, inst);
                        }
                    }
                    Op::Call(_) | Op::Invoke(_) => self.expand_call(f, inst, &mut young)?,
                    _ => {}
                }
            }
            next_block = f.next_block(block);
        }
        // From the last, so that each split moves only the instructions up to the next.
        std::mem::take(&mut self.barriers).into_iter().rev().for_each(|barrier| self.expand_barrier(f, barrier));
        Ok(())
    }

    /// `young` is the object that was allocated at the block's last safepoint, if one was.
    fn expand_call(&mut self, f: &mut Function, call: Value, young: &mut Option<Value>) -> Result<()> {
        use Intrinsic::*;
        let (cx, intrinsic) = (self.cx, f.intrinsic(call));
        if young.is_some() && self.runtime.is_safepoint(f, cx, call) {
            *young = None;
        }
        if intrinsic.is_some_and(|intrinsic| intrinsic.name().contains("julia")) && f.op(call).is_terminator() {
            return Err(Error::unsupported("an `invoke` of one of Julia's intrinsics"));
        }
        let fits = |count: usize| f.call_args(call).iter().take(count).all(|&arg| f.ty(arg).is_ptr());
        match intrinsic {
            Some(GcPreserveBegin | GcPreserveEnd | GcRootFlush) => f.erase(call),
            Some(PointerFromObjref | GcLoaded) if fits(2) && f.ty(call).is_ptr() => {
                let (ty, pointer) = (f.ty(call), f.call_args(call)[usize::from(intrinsic == Some(GcLoaded))]);
                let cast = Builder::before(f, cx, call).cast(CastOp::AddrSpaceCast, pointer, ty);
                replace_named(f, call, cast);
            }
            Some(TypeOf) if fits(1) && f.ty(call).is_ptr() => self.expand_type_of(f, call),
            Some(GcAllocObj)
                if fits(1)
                    && f.ty(call).is_ptr()
                    && f.ty(f.operand(call, 2)).is_int()
                    && f.ty(f.operand(call, 3)).is_ptr() =>
            {
                *young = Some(self.expand_allocation(f, call));
            }
            Some(WriteBarrier) if fits(usize::MAX) && Some(f.operand(call, 1)) == *young => f.erase(call),
            Some(WriteBarrier) if fits(usize::MAX) => self.barriers.push(call),
            Some(JuliaCall | JuliaCall2 | JuliaCall3) if fits(usize::MAX) && f.operands(call).len() > 2 => {
                self.expand_generic_call(f, call)
            }
            Some(
                wrong @ (PointerFromObjref | GcLoaded | TypeOf | GcAllocObj | WriteBarrier | JuliaCall | JuliaCall2
                | JuliaCall3),
            ) => {
                return Err(Error::new(format!("a call of @{} has the wrong type", wrong.name())));
            }
            Some(_) => {}
            None => self.finish_plain_call(f, call),
        }
        Ok(())
    }

    fn finish_plain_call(&mut self, f: &mut Function, call: Value) {
        let cx = self.cx;
        // A callee may now reach the frame, which is on this function's stack.
        if let Op::Call(info @ CallInfo { tail: TailKind::Tail, .. }) = f.op(call)
            && f.may_call(Intrinsic::NewGcFrame)
        {
            f.set_op(call, Op::Call(CallInfo { tail: TailKind::None, ..info }));
        }
        if f.bundle_shapes(call).is_empty() {
            return;
        }
        let is_transition = |tag: Word| cx.word_text(tag) == "gc-transition";
        if f.bundles(call).any(|bundle| is_transition(bundle.0)) && !f.op(call).is_terminator() {
            let mut b = Builder::before(f, cx, call);
            let (stack, safe) =
                (b.intrinsic(Intrinsic::GetPgcstack, Type::PTR, &[]), b.int(Type::I8, self.runtime.state_safe));
            let thread = self.runtime.thread_of_stack(&mut b, stack);
            let before = self.runtime.change_state(&mut b, thread, safe);
            self.runtime.change_state(&mut Builder::after(f, cx, call), thread, before);
        }
        let (mut operands, mut shapes) = (f.operands(call)[..=f.call_args(call).len()].to_vec(), Vec::new());
        for (tag, values) in f.bundles(call).filter(|bundle| bundle.0 != Word::JL_ROOTS && !is_transition(bundle.0)) {
            operands.extend_from_slice(values);
            shapes.push((tag, values.len() as u32));
        }
        f.set_operands(call, &operands);
        f.set_bundle_shapes(call, &shapes);
    }

    /// Loads a header if `value` is `None`, and else stores it.
    fn access_header(&mut self, b: &mut Builder, object: Value, value: Option<Value>, volatile: bool) -> Value {
        let (word, before) = (self.cx.layout.size_type(), b.int(Type::I64, -1));
        let address = b.gep(value.map_or(word, |value| b.f.ty(value)), Flags::INBOUNDS, object, &[before]);
        let access = Access { ordering: Ordering::Unordered, volatile, ..Access::plain(self.cx.align_of(word)) };
        let inst = match value {
            Some(value) => b.inst(Op::Store(access), Type::VOID, &[value, address]),
            None => b.inst(Op::Load(access), word, &[address]),
        };
        b.f.set_attachment(inst, Word::TBAA, Some(self.analyses.get::<Tags>(b.f, self.cx).header));
        inst
    }

    fn expand_type_of(&mut self, f: &mut Function, call: Value) {
        let (ty, object, mut b) = (f.ty(call), f.operand(call, 1), Builder::before(f, self.cx, call));
        let header = self.access_header(&mut b, object, None, false);
        let bits = b.binary_imm(BinOp::And, header, !self.runtime.header_flags);
        let pointer = b.cast(CastOp::IntToPtr, bits, Type::PTR);
        let result = b.cast(CastOp::AddrSpaceCast, pointer, ty);
        replace_named(f, call, result);
    }

    fn expand_allocation(&mut self, f: &mut Function, call: Value) -> Value {
        let (cx, [task, size, tag]) = (self.cx, [1, 2, 3].map(|index| f.operand(call, index)));
        let mut promises = f.call_attrs(cx, call, AttrSlot::Result)[0].clone();
        promises.merge(&AttrSet::of(&[Attr::NoAlias, Attr::NonNull]));
        let attrs = cx.intern_attr_list(AttrList { result: cx.intern_attr_set(promises), ..AttrList::default() });
        let (ty, word, mut b) = (f.ty(call), cx.layout.size_type(), Builder::before(f, cx, call));
        let to_word = Op::Cast(CastOp::PtrToInt);
        let type_word = match b.f.as_constant(tag) {
            Some(tag) => b.constant(cx.const_expr(
                word,
                ConstExpr { op: to_word, flags: Flags::NONE, operands: [tag].into(), in_range: None },
            )),
            None => b.inst(to_word, word, &[tag]),
        };
        let size = b.resize(size, word, false);
        let thread = self.runtime.load_thread(&mut b, task);
        b.f.set_attachment(thread, Word::TBAA, Some(self.analyses.get::<Tags>(b.f, cx).frame));
        let object = b.intrinsic(Intrinsic::GcAllocBytes, ty, &[thread, size, type_word]);
        if let Op::Call(info) = b.f.op(object) {
            b.f.set_op(object, Op::Call(CallInfo { attrs, ..info }));
        }
        self.access_header(&mut b, object, Some(tag), false);
        replace_named(f, call, object);
        object
    }

    /// `julia.call(callee, function, arguments...)` passes the arguments in an array, with their number.
    /// `julia.call2` has one more operand before the function, which it passes last.
    fn expand_generic_call(&mut self, f: &mut Function, call: Value) {
        let (cx, kind, operands) = (self.cx, f.intrinsic(call), SmallVec::<[Value; 8]>::from_slice(f.call_args(call)));
        let (extra, rest) = operands[1..].split_at((kind == Some(Intrinsic::JuliaCall2)).into());
        let Op::Call(info) = f.op(call) else { return };
        let (result, align, mut b) = (f.ty(call), cx.align_of(Type::TRACKED), Builder::before(f, cx, call));
        let (mut array, count) = (b.zero(Type::PTR), b.int(Type::I32, rest.len() as i64 - 1));
        if rest.len() > 1 {
            let slot = *self.arguments.get_or_insert_with(|| b.entry_alloca(Type::TRACKED, align));
            if b.f.as_unsigned(b.f.operand(slot, 0)) < b.f.as_unsigned(count) {
                b.f.set_operand(slot, 0, count);
            }
            named(b.f, slot, "jlcallframe");
            array = b.cast(CastOp::AddrSpaceCast, slot, Type::PTR);
        }
        for (index, &argument) in (0..).zip(&rest[1..]) {
            let address = b.offset(array, index * cx.size_of(Type::TRACKED) as i64);
            b.store(argument, address, align);
        }

        let args: SmallVec<[Value; 4]> = [rest[0], array, count].into_iter().chain(extra.iter().copied()).collect();
        let types: SmallVec<[Type; 4]> = args.iter().map(|&arg| b.f.ty(arg)).collect();
        let attrs = match info.attrs {
            AttrListId::EMPTY => info.attrs,
            _ => cx.intern_attr_list(AttrList { params: SmallVec::new(), ..cx.attr_list(info.attrs).clone() }),
        };
        let direct = b.call_indirect(cx.function_type(result, &types, false), attrs, operands[0], &args);
        f.copy_attachments(call, direct);
        replace_named(f, call, direct);
    }

    /// Remembers an old parent that now points to a young child.
    fn expand_barrier(&mut self, f: &mut Function, barrier: Value) {
        let (cx, parent) = (self.cx, f.operand(barrier, 1));
        // What comes from outside the collected address spaces is rooted for good.
        let is_permanent = |child: Value| {
            f.is_constant(child) || (matches!(f.op(child), Op::Cast(_)) && is_constant_load(f, f.operand(child, 0)))
        };
        let children: SmallVec<[Value; 4]> = f.call_args(barrier)[1..]
            .iter()
            .copied()
            .filter(|&child| child != parent && !is_permanent(child))
            .collect();
        if children.is_empty() {
            return f.erase(barrier);
        }
        let (head, done) = (f.block(barrier), f.split_block(barrier));
        let check = f.add_block_after(head);
        let remember = f.add_block_after(check);
        if f.has_names() {
            f.set_block_name(check, b"may_trigger_wb");
            f.set_block_name(remember, b"trigger_wb");
        }
        let Runtime { old_and_marked, marked, .. } = *self.runtime;
        // The collector changes these bits unseen, so the loads are volatile.
        let mut test = |b: &mut Builder, object: Value, mask: i64, wanted: i64| {
            let header = self.access_header(b, object, None, true);
            let bits = b.binary_imm(BinOp::And, header, mask);
            b.icmp_imm(IntPred::Eq, bits, wanted)
        };
        let mut b = Builder::before(f, cx, f.terminator(head));
        let is_old = test(&mut b, parent, old_and_marked, old_and_marked);
        let branch = b.branch(is_old, check, done);
        tags::set_weights(b.f, cx, branch, 1, 3);
        b.place = planish_ir::Place::End(check);
        let young: SmallVec<[Value; 4]> = children.iter().map(|&child| test(&mut b, child, marked, 0)).collect();
        let any_young = young[1..].iter().fold(young[0], |any, &next| b.binary(BinOp::Or, any, next));
        let branch = b.branch(any_young, remember, done);
        tags::set_weights(b.f, cx, branch, 1, 2000);
        b.place = planish_ir::Place::End(remember);
        let parent = b.cast(CastOp::AddrSpaceCast, parent, Type::TRACKED);
        b.intrinsic(Intrinsic::QueueGcRoot, Type::VOID, &[parent]);
        b.jump(done);
        f.erase(barrier);
    }
}

fn is_constant_load(f: &Function, value: Value) -> bool {
    matches!(f.op(value), Op::Load(_))
        && f.is_constant(f.operand(value, 0))
        && f.attachment(value, Word::INVARIANT_LOAD).is_some()
}

fn replace_named(f: &mut Function, old: Value, new: Value) {
    f.take_name(old, new);
    f.replace(old, new);
}

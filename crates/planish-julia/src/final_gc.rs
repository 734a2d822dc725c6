//! `FinalLowerGC`: turns frames, allocations, barriers and safepoints into what the runtime expects.

use crate::roots::{FRAME_ALIGN, gc_stack};
use crate::runtime::{FRAME_HEADER_WORDS, Runtime};
use crate::tags::Tags;
use crate::{calls_of, safepoints};
use planish_ir::{
    Attr, AttrList, AttrSet, AttrSlot, Builder, CastOp, Context, Error, Flags, Function, Global, Intrinsic, Result,
    Type, Value, Word,
};
use planish_pass::{Analyses, FunctionPass};

pub(crate) struct FinalLowerGc(pub &'static Runtime);

impl FunctionPass for FinalLowerGc {
    fn run(&self, f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
        use Intrinsic::*;
        let calls =
            calls_of(f, &[NewGcFrame, PushGcFrame, PopGcFrame, GetGcFrameSlot, GcAllocBytes, QueueGcRoot, Safepoint]);
        let stack = f.may_call(PushGcFrame).then(|| gc_stack(f, cx)).flatten();
        for call in calls {
            let Some(intrinsic) = f.intrinsic(call) else { continue };
            let (first, wrong) = (f.operand(call, 1), || {
                Error::new(format!("a call of @{} is misplaced or has the wrong type", intrinsic.name()))
            });
            if f.op(call).is_terminator() || f.ty(first).is_ptr() == (intrinsic == NewGcFrame) {
                return Err(wrong());
            }
            let (last, ty) = (f.operand(call, f.call_args(call).len()), f.ty(call));
            let (roots, b) = (f.as_unsigned(last), &mut Builder::before(f, cx, call));
            let result = match intrinsic {
                NewGcFrame => Some(new_frame(b, roots.ok_or_else(wrong)?)),
                PushGcFrame | PopGcFrame => {
                    let (tags, stack) = (analyses.get::<Tags>(b.f, cx), stack.ok_or_else(wrong)?);
                    let accesses = match intrinsic {
                        PushGcFrame => self.push_frame(b, first, stack, roots.ok_or_else(wrong)?).to_vec(),
                        _ => pop_frame(b, first, stack).to_vec(),
                    };
                    accesses.into_iter().for_each(|access| b.f.set_attachment(access, Word::TBAA, Some(tags.frame)));
                    None
                }
                GetGcFrameSlot => Some(word_of(b, first, FRAME_HEADER_WORDS + roots.ok_or_else(wrong)? as i64)),
                GcAllocBytes => Some(self.allocate(b, call).ok_or_else(wrong)?),
                QueueGcRoot => (b.call_named(self.0.entry_points.remember, Type::VOID, &[first]), None).1,
                _ => (safepoints::poll(b, first), None).1,
            };
            match result {
                Some(result) if f.ty(result) == ty => {
                    f.take_name(call, result);
                    f.replace(call, result);
                }
                Some(_) => return Err(wrong()),
                None => f.erase(call),
            }
        }
        Ok(())
    }
}

fn word_of(b: &mut Builder, frame: Value, index: i64) -> Value {
    let index = b.int(Type::I32, index);
    b.gep(Type::TRACKED, Flags::INBOUNDS, frame, &[index])
}

fn new_frame(b: &mut Builder, roots: u64) -> Value {
    let (frame, words) =
        (b.entry_alloca(Type::TRACKED, FRAME_ALIGN), b.int(Type::I32, FRAME_HEADER_WORDS + roots as i64));
    b.f.set_operand(frame, 0, words);
    b.cast(CastOp::AddrSpaceCast, frame, Type::PTR)
}

/// Gives the accesses.
fn pop_frame(b: &mut Builder, frame: Value, stack: Value) -> [Value; 2] {
    let (align, link) = (b.cx.align_of(Type::PTR), word_of(b, frame, 1));
    let previous = b.load(Type::TRACKED, link, align);
    [previous, b.store(previous, stack, align)]
}

impl FinalLowerGc {
    /// Clears the frame and links it in. Gives the accesses of its header.
    fn push_frame(&self, b: &mut Builder, frame: Value, stack: Value, roots: u64) -> [Value; 2] {
        let (word, align) = (b.cx.layout.size_type(), b.cx.align_of(Type::PTR));
        let (slots, zero) = (b.offset(frame, FRAME_HEADER_WORDS * b.cx.size_of(word) as i64), b.int(Type::I8, 0));
        let bytes = b.int(word, (roots * b.cx.size_of(word)) as i64);
        b.fill_memory(Intrinsic::MemSet, slots, zero, bytes);
        let (count, header) = (b.int(word, (roots << self.0.root_count_shift) as i64), word_of(b, frame, 0));
        let (sized, link) = (b.store(count, header, align), word_of(b, frame, 1));
        let previous = b.load(Type::PTR, stack, align);
        let linked = b.store(previous, link, align);
        b.store(frame, stack, align);
        [sized, linked]
    }

    fn allocate(&self, b: &mut Builder, call: Value) -> Option<Value> {
        let (cx, names, word) = (b.cx, &self.0.entry_points, b.cx.layout.size_type());
        let [thread, size, tag] = *b.f.call_args(call) else { return None };
        let (ty, bytes) = (b.f.ty(call), b.f.as_unsigned(size));
        if !ty.is_ptr() || b.f.ty(size) != word {
            return None;
        }
        let with_header = bytes.map(|bytes| bytes.saturating_add(cx.size_of(word)));
        let (name, args) = match (with_header, with_header.and_then(|bytes| self.0.pool_for(bytes))) {
            (_, Some((pool, cell))) => {
                (names.allocate_small, vec![thread, b.int(Type::I32, pool), b.int(Type::I32, cell), tag])
            }
            (Some(bytes), None) => (names.allocate_big, vec![thread, b.int(word, bytes as i64), tag]),
            (None, None) => (names.allocate_any, vec![thread, size, tag]),
        };
        // It claims nothing about memory, since a collection reads the frames and every object.
        let attrs = |result: AttrSet| {
            let function = cx.intern_attr_set(AttrSet::of(&[Attr::NoUnwind]));
            cx.intern_attr_list(AttrList { function, result: cx.intern_attr_set(result), ..AttrList::default() })
        };
        let fresh = || AttrSet::of(&[Attr::NoAlias, Attr::NonNull]);
        let signature = cx.function_type(ty, &args.iter().map(|&arg| b.f.ty(arg)).collect::<Vec<_>>(), false);
        let callee = b.f.global(cx, cx.declare(name, || Global::function(name, signature, attrs(fresh()))));
        let mut promises = fresh();
        promises.merge(b.f.call_attrs(cx, call, AttrSlot::Result)[0]);
        promises.align = promises.align.max(Some(cx.align_of(word)));
        promises.dereferenceable = promises.dereferenceable.max(bytes.unwrap_or(cx.size_of(word)));
        let object = b.call_indirect(signature, attrs(promises), callee, &args);
        Some(object)
    }
}

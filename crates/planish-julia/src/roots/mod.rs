//! Roots: builds the frame in which the collector finds a function's references.

pub(crate) mod leaves;
mod liveness;
mod refine;
mod slots;
mod stack;
mod trace;

use crate::runtime::Runtime;
use crate::{named, safepoints};
use liveness::Liveness;
use planish_ir::{
    Align, Attr, AttrSlot, Builder, CastOp, Context, DomTree, EntityRef, Function, Intrinsic, Op, Place, Result, Type,
    Value,
};
use slots::Slots;
use stack::StackRoots;
use trace::{Base, Root, Roots};

pub(crate) const FRAME_ALIGN: Align = Align::of(16);
/// Marks a frame in which a reference may matter until the function ends.
pub(crate) const LASTING: &str = "planish.lasting_roots";

/// Stores the live references in a frame before each safepoint, and gives the number of slots. The function has no
/// unreachable blocks.
pub(crate) fn build_frame(f: &mut Function, cx: &Context, tree: &DomTree, runtime: &Runtime) -> Result<u32> {
    let stack = StackRoots::find(f, cx)?;
    let mut roots = Roots::trace(f, cx, tree)?;
    roots.refine(f, tree);
    let live = Liveness::compute(f, cx, tree, &roots, runtime);
    let slots = Slots::assign(f, cx, tree, &roots, &live);
    let pinned: Vec<Root> = roots.all.keys().filter(|root| live.pinned[root.index()]).collect();
    if stack.arrays.is_empty()
        && (live.safepoints.is_empty() || slots.count as usize + pinned.len() + stack.shadowed.len() == 0)
    {
        return Ok(0);
    }
    let mut frame = Frame::new(f, cx);
    if stack.outlasts_uses(f, cx) {
        f.set_attachment(frame.value, cx.word(LASTING), Some(cx.md_tuple([])));
    }
    frame.adopt_arrays(f, cx, &stack);
    let first_shared = frame.reserve(slots.count);
    for write in &slots.writes {
        let base = write.root.map_or(Base::Unmanaged, Base::Root);
        frame.store(&mut Builder::before(f, cx, write.call), first_shared + slots.count - 1 - write.slot, |b| {
            roots.materialize(b, base)
        });
    }
    for root in pinned {
        let (slot, value) = (frame.reserve(1), roots.all[root].value);
        let after = if f.op(value).is_terminator() { first_after_invoke(f, value) } else { value };
        frame.store(&mut Builder::after(f, cx, after), slot, |b| roots.materialize(b, Base::Root(root)));
    }
    for &store in &stack.shadowed {
        let value = f.operand(store, 0);
        for &base in
            roots.bases(value).iter().filter(|base| matches!(base, Base::Root(root) if !roots.is_permanent(*root)))
        {
            let slot = frame.reserve(1);
            frame.store(&mut Builder::before(f, cx, store), slot, |b| roots.materialize(b, base));
        }
    }
    Ok(frame.finish(f, cx))
}

/// A phi of an invoke's result, on its normal edge.
fn first_after_invoke(f: &mut Function, invoke: Value) -> Value {
    let (from, edge) = (f.block(invoke), f.split_edge(f.block(invoke), 0));
    let phi = f.insert(Place::Start(edge), Op::Phi, f.ty(invoke), &[]);
    f.add_incoming(phi, from, invoke);
    phi
}

struct Frame {
    /// The call of `julia.new_gc_frame`.
    value: Value,
    /// The last of the instructions that only compute addresses in the frame.
    prologue_end: Value,
    size: u32,
}

impl Frame {
    fn new(f: &mut Function, cx: &Context) -> Self {
        let mut b = Builder { place: Place::Start(f.entry()), loc: None, f, cx };
        let size = b.int(Type::I32, 0);
        let value = b.intrinsic(Intrinsic::NewGcFrame, Type::PTR, &[size]);
        Self { value: named(f, value, "gcframe"), prologue_end: value, size: 0 }
    }

    fn reserve(&mut self, slots: u32) -> u32 {
        self.size += slots;
        self.size - slots
    }

    fn slot(&self, b: &mut Builder, index: u32) -> Value {
        let number = b.int(Type::I32, index.into());
        b.intrinsic(Intrinsic::GetGcFrameSlot, Type::PTR, &[self.value, number])
    }

    fn store(&self, b: &mut Builder, slot: u32, value: impl FnOnce(&mut Builder) -> Value) {
        let (address, value) = (self.slot(b, slot), value(b));
        if b.f.has_names() {
            b.f.set_name(address, format!("gc_slot_addr_{slot}").as_bytes());
        }
        b.store(value, address, b.cx.align_of(Type::TRACKED));
    }

    fn adopt_arrays(&mut self, f: &mut Function, cx: &Context, stack: &StackRoots) {
        stack.markers.iter().for_each(|&marker| f.erase(marker));
        let word = cx.size_of(Type::TRACKED);
        for &(array, words) in &stack.arrays {
            let Op::Alloca(_, align) = f.op(array) else { continue };
            self.size = self.size.next_multiple_of((align.bytes() / word).max(1) as u32);

            let (first, ty, mut b) = (self.reserve(words), f.ty(array), Builder::after(f, cx, self.prologue_end));
            let slot = self.slot(&mut b, first);
            let address = b.cast(CastOp::AddrSpaceCast, slot, ty);
            self.prologue_end = address;
            f.take_name(array, address);
            f.replace(array, address);
        }
    }

    /// Pushes and pops the frame, and gives its size.
    fn finish(self, f: &mut Function, cx: &Context) -> u32 {
        let size = f.int(cx, Type::I32, self.size.into());
        f.set_operand(self.value, 1, size);
        let stack = gc_stack_first(f, cx, self.prologue_end);

        Builder::after(f, cx, stack).intrinsic(Intrinsic::PushGcFrame, Type::VOID, &[self.value, size]);
        for exit in safepoints::exits(f) {
            Builder::before(f, cx, exit).intrinsic(Intrinsic::PopGcFrame, Type::VOID, &[self.value]);
        }
        self.size
    }
}

/// The call in the entry block that gets the GC stack, or else the argument that holds it.
pub(crate) fn gc_stack(f: &Function, cx: &Context) -> Option<Value> {
    let gets_it =
        |inst: &Value| matches!(f.intrinsic(*inst), Some(Intrinsic::GetPgcstack | Intrinsic::GetPgcstackOrNew));
    f.insts(f.entry()).find(gets_it).or_else(|| gc_stack_argument(f, cx))
}

pub(crate) fn gc_stack_argument(f: &Function, cx: &Context) -> Option<Value> {
    f.args().find(|&arg| f.ty(arg) == Type::PTR && f.own_attrs(cx, AttrSlot::Param(arg.index())).has(Attr::SwiftSelf))
}

/// Makes the GC stack available right after `frame`, and gives the last instruction that it takes.
fn gc_stack_first(f: &mut Function, cx: &Context, frame: Value) -> Value {
    match gc_stack(f, cx) {
        Some(call) if f.is_inst(call) => {
            if let Some(next) = f.next(frame).filter(|&next| next != call) {
                f.place(call, Place::Before(next));
            }
            call
        }
        Some(_) => frame,
        None => Builder::after(f, cx, frame).intrinsic(Intrinsic::GetPgcstack, Type::PTR, &[]),
    }
}

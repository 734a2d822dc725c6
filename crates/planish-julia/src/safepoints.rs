//! Where a collection can happen, and the code that lets one happen.

use crate::runtime::Runtime;
use planish_ir::{
    Access, Align, Builder, Context, Function, Intrinsic, MemoryKind, Op, Ordering, SyncScope, Type, Value,
};

impl Runtime {
    pub fn is_safepoint(&self, f: &Function, cx: &Context, inst: Value) -> bool {
        use Intrinsic::*;
        if f.op(inst).call_info().is_none() {
            return false;
        }
        match f.intrinsic(inst) {
            Some(intrinsic) => matches!(
                intrinsic,
                GcAllocObj | GcAllocBytes | GcRootFlush | Safepoint | JuliaCall | JuliaCall2 | JuliaCall3 | ExceptEnter
            ),
            None if f.bundle_shapes(inst).iter().any(|bundle| bundle.0 != planish_ir::Word::JL_ROOTS) => true,
            None => {
                // A collection writes the runtime's own memory.
                let effects = f.call_memory(cx, inst);
                let is_exempt =
                    |id| self.entry_points.never_collect.iter().any(|name| name.as_bytes() == &*cx.global(id).name);
                (effects.on(MemoryKind::Inaccessible) | effects.on(MemoryKind::Other)).writes()
                    && !f.callee(inst).is_some_and(is_exempt)
            }
        }
    }

    pub fn load_thread(&self, b: &mut Builder, task: Value) -> Value {
        let field = b.offset(task, self.thread_in_task);
        b.load(Type::PTR, field, b.cx.align_of(Type::PTR))
    }

    pub fn thread_of_stack(&self, b: &mut Builder, stack: Value) -> Value {
        let task = b.offset(stack, -self.gc_stack_in_task);
        self.load_thread(b, task)
    }

    /// Sets the thread's GC state, waits for any collection, and gives the old state.
    pub fn change_state(&self, b: &mut Builder, thread: Value, state: Value) -> Value {
        let atomic = |ordering| Access { ordering, ..Access::plain(Align::ONE) };
        let field = b.offset(thread, self.gc_state_in_thread);
        let old = b.inst(Op::Load(atomic(Ordering::Monotonic)), Type::I8, &[field]);
        b.inst(Op::Store(atomic(Ordering::Release)), Type::VOID, &[state, field]);
        let field = b.offset(thread, self.safepoint_page_in_thread);
        let page = b.load(Type::PTR, field, b.cx.align_of(Type::PTR));
        let fence = Op::Fence(Ordering::SeqCst, SyncScope::SingleThread);
        b.inst(fence, Type::VOID, &[]);
        poll(b, page);
        b.inst(fence, Type::VOID, &[]);
        old
    }
}

/// Reads the page that faults when a collection waits.
pub(crate) fn poll(b: &mut Builder, page: Value) {
    let word = b.cx.layout.size_type();
    b.inst(Op::Load(Access { volatile: true, ..Access::plain(b.cx.align_of(word)) }), word, &[page]);
}

/// The instructions just before which the function is left in order.
pub(crate) fn exits(f: &Function) -> Vec<Value> {
    let is_tail_call =
        |inst: &Value| f.op(*inst).call_info().is_some_and(|info| info.tail == planish_ir::TailKind::MustTail);
    let leaves = |end: &Value| matches!(f.op(*end), Op::Ret | Op::Resume);
    let ends = f.blocks().map(|block| f.terminator(block)).filter(leaves);
    ends.map(|end| f.insts_rev(f.block(end)).take(3).find(is_tail_call).unwrap_or(end)).collect()
}

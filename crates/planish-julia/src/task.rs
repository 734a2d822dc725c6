//! `LowerPTLSPass`: finds the running task's GC stack. It never uses an address in the compiler's process.

use crate::roots::gc_stack_argument;
use crate::runtime::Runtime;
use crate::{calls_of, safepoints, tags};
use planish_ir::{Builder, Context, Error, Function, IntPred, Intrinsic, Op, Place, Result, Type, Value};
use planish_pass::{Analyses, FunctionPass};

pub(crate) struct LowerTaskAccess(pub &'static Runtime);

impl FunctionPass for LowerTaskAccess {
    fn run(&self, f: &mut Function, cx: &Context, _: &mut Analyses) -> Result<()> {
        for call in calls_of(f, &[Intrinsic::GetPgcstack, Intrinsic::GetPgcstackOrNew]) {
            let adopts = f.intrinsic(call) == Some(Intrinsic::GetPgcstackOrNew);
            if f.ty(call) != Type::PTR || f.op(call).is_terminator() || (adopts && f.block(call) != f.entry()) {
                return Err(Error::new("a call that gets the GC stack is misplaced or has the wrong type"));
            }
            match gc_stack_argument(f, cx) {
                _ if adopts => self.enter_from_foreign_code(f, cx, call),
                Some(argument) => f.replace(call, argument),
                None if f.is_used(call) => {
                    let stack =
                        Builder::before(f, cx, call).call_named(self.0.entry_points.get_gc_stack, Type::PTR, &[]);
                    f.take_name(call, stack);
                    f.replace(call, stack);
                }
                None => f.erase(call),
            }
        }
        Ok(())
    }
}

impl LowerTaskAccess {
    /// Adopts the thread if it is new, and makes it unsafe for collection until the function returns.
    fn enter_from_foreign_code(&self, f: &mut Function, cx: &Context, call: Value) {
        let (entry, names) = (f.entry(), &self.0.entry_points);
        // The entry block is split, and its allocas must stay in it.
        for slot in f.insts(entry).filter(|&inst| f.is_static_alloca(inst)).collect::<Vec<_>>() {
            f.place(slot, Place::Start(entry));
        }
        let rest = f.split_block(call);
        let (new, known) = (f.add_block_after(entry), f.add_block_after(entry));
        let mut b = Builder::before(f, cx, f.terminator(entry));
        let (found, null) = (b.call_named(names.get_gc_stack, Type::PTR, &[]), b.zero(Type::PTR));
        let is_known = b.inst(Op::ICmp(IntPred::Ne), Type::I1, &[found, null]);
        let branch = b.branch(is_known, known, new);
        tags::set_weights(b.f, cx, branch, 2000, 1);
        b.place = Place::End(known);
        let (thread, working) = (self.0.thread_of_stack(&mut b, found), b.int(Type::I8, self.0.state_unsafe));
        let old_state = self.0.change_state(&mut b, thread, working);
        b.jump(rest);
        b.place = Place::End(new);
        let (adopted, safe) = (b.call_named(names.adopt_thread, Type::PTR, &[]), b.int(Type::I8, self.0.state_safe));
        b.jump(rest);
        let state = b.phi(rest, Type::I8, &[(known, old_state), (new, safe)]);
        let stack = b.phi(rest, Type::PTR, &[(known, found), (new, adopted)]);
        f.replace(call, stack);
        for exit in safepoints::exits(f) {
            let mut b = Builder::before(f, cx, exit);
            let thread = self.0.thread_of_stack(&mut b, stack);
            self.0.change_state(&mut b, thread, state);
        }
    }
}

//! `LowerPTLSPass`: finds the running task's GC stack. It never uses an address in the compiler's process.

use crate::roots::gc_stack_argument;
use crate::runtime::Runtime;
use crate::{calls_of, safepoints, tags};
use planish_ir::{
    Align, AttrListId, Block, Builder, Context, Error, Flags, Function, Global, GlobalKind, IntPred, Intrinsic, Op,
    Place, Result, Type, Value, Visibility, Word,
};
use planish_pass::{Analyses, FunctionPass};
use planish_target::Arch;

/// In an image, the loader says where the stack is found. Other code calls a function by name.
pub(crate) struct LowerTaskAccess<const IN_IMAGE: bool>(pub &'static Runtime);

impl<const IN_IMAGE: bool> FunctionPass for LowerTaskAccess<IN_IMAGE> {
    fn run(&self, f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
        let arch = analyses.env.target.arch;
        // Last first, since lowering one may split the entry block.
        for call in calls_of(f, &[Intrinsic::GetPgcstack, Intrinsic::GetPgcstackOrNew]).into_iter().rev() {
            let adopts = f.intrinsic(call) == Some(Intrinsic::GetPgcstackOrNew);
            if f.ty(call) != Type::PTR || f.op(call).is_terminator() || (adopts && f.block(call) != f.entry()) {
                return Err(Error::new("a call that gets the GC stack is misplaced or has the wrong type"));
            }
            match gc_stack_argument(f, cx) {
                _ if adopts => self.enter_from_foreign_code(f, cx, arch, call),
                Some(argument) => f.replace(call, argument),
                None if f.is_used(call) => {
                    let stack = self.find_stack(f, cx, arch, call);
                    f.take_name(call, stack);
                    f.replace(call, stack);
                }
                None => f.erase(call),
            }
        }
        Ok(())
    }
}

/// Marks a load of something that the loader has set before any code runs.
pub(crate) fn mark_constant(b: &mut Builder, load: Value) {
    let cx = b.cx;
    let [zero, one] = [0, 1].map(|number| cx.md_value(cx.const_int(Type::I64, number)));
    let all = cx.md_tuple([cx.md_string("jtbaa"), cx.md_tuple([cx.md_string("jtbaa")]), zero]);
    let ty = cx.md_tuple([cx.md_string("jtbaa_const"), all, zero]);
    b.f.set_attachments(
        load,
        &[(Word::TBAA, cx.md_tuple([ty, ty, zero, one])), (Word::INVARIANT_LOAD, cx.md_tuple([]))],
    );
}

/// Loads one of the variables that another object of the image defines.
fn load_setting(b: &mut Builder, name: &str, ty: Type) -> Value {
    let kind = GlobalKind::Variable { init: None, constant: false, externally_initialized: false };
    let id = b.cx.declare(name, || Global { visibility: Visibility::Hidden, ..Global::new(name, ty, kind) });
    let address = b.f.global(b.cx, id);
    b.load(ty, address, Align::of(8))
}

/// Splits a block before `inst`, and gives the second part.
fn split_at(f: &mut Function, inst: Value) -> Block {
    // The allocas of the entry block must stay in it.
    if f.block(inst) == f.entry() {
        let later = std::iter::successors(Some(inst), |&inst| f.next(inst));
        for slot in later.filter(|&inst| f.is_static_alloca(inst)).collect::<Vec<_>>() {
            f.place(slot, Place::Before(inst));
        }
    }
    f.split_block(inst)
}

impl<const IN_IMAGE: bool> LowerTaskAccess<IN_IMAGE> {
    /// The GC stack, or null on a thread that the runtime has not seen. It may split the block before `at`.
    fn find_stack(&self, f: &mut Function, cx: &Context, arch: Arch, at: Value) -> Value {
        if !IN_IMAGE {
            return Builder::before(f, cx, at).call_named(self.0.entry_points.get_gc_stack, Type::PTR, &[]);
        }
        let call_getter = |b: &mut Builder| {
            let getter = load_setting(b, "jl_pgcstack_func_slot", Type::PTR);
            b.call_indirect(cx.function_type(Type::PTR, &[], false), AttrListId::EMPTY, getter, &[])
        };
        if arch != Arch::X86_64 {
            return call_getter(&mut Builder::before(f, cx, at));
        }
        // The offset from the thread pointer is zero if the runtime's thread-locals have no fixed place.
        let (start, rest) = (f.block(at), split_at(f, at));
        let (slow, fast) = (f.add_block_after(start), f.add_block_after(start));
        let mut b = Builder::before(f, cx, f.terminator(start));
        let offset = load_setting(&mut b, "jl_tls_offset", Type::I64);
        let is_fixed = b.icmp_imm(IntPred::Ne, offset, 0);
        let branch = b.branch(is_fixed, fast, slow);
        tags::set_weights(b.f, cx, branch, 2000, 1);
        b.place = Place::End(fast);
        let thread = b.intrinsic(Intrinsic::ThreadPointer, Type::PTR, &[]);
        let address = b.gep(Type::I8, Flags::NONE, thread, &[offset]);
        let loaded = b.load(Type::PTR, address, Align::of(8));
        b.jump(rest);
        b.place = Place::End(slow);
        let called = call_getter(&mut b);
        b.jump(rest);
        b.phi(rest, Type::PTR, &[(fast, loaded), (slow, called)])
    }

    /// Adopts the thread if it is new, and makes it unsafe for collection until the function returns.
    fn enter_from_foreign_code(&self, f: &mut Function, cx: &Context, arch: Arch, call: Value) {
        let (found, names) = (self.find_stack(f, cx, arch, call), &self.0.entry_points);
        let (entry, rest) = (f.block(call), split_at(f, call));
        let (new, known) = (f.add_block_after(entry), f.add_block_after(entry));
        let mut b = Builder::before(f, cx, f.terminator(entry));
        let null = b.zero(Type::PTR);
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

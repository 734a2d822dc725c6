//! Collected objects and exceptions, spelled as Julia spells them, so that Julia's passes optimize and lower them.

use super::{Builder, Step};
use crate::handles::{Checked, require};
use crate::{AliasClass, Block, Preserved, Runtime, Type, Value};
use planish_ir as ir;
use planish_ir::{
    Attr, AttrList, AttrListId, AttrSet, CastOp, Flags, IntPred, Intrinsic, MemoryEffects, MemoryKind, ModRef, Op,
    Ordering, Place, SyncScope,
};

const REF: ir::Type = ir::Type::TRACKED;
const PTR: ir::Type = ir::Type::PTR;
const VOID: ir::Type = ir::Type::VOID;

/// These need [`Module::with_runtime`](crate::Module::with_runtime). Any call may collect, unless the callee is
/// `ReadOnly` or `Pure`, or listed in [`Runtime::never_collect`].
impl Builder<'_> {
    /// The address of the running task.
    #[track_caller]
    pub fn task(&self) -> Value {
        self.compute(|step| step.task())
    }

    /// A new object of `size` bytes, an `I64`. Its header gets `tag`, a pointer without any of
    /// [`Runtime::header_flags`]. Store all its references before the next call or allocation.
    ///
    /// An object that does not escape is moved to the stack or to registers.
    #[track_caller]
    pub fn allocate(&self, size: Value, tag: Value) -> Value {
        self.compute(|step| {
            let (task, size, tag) =
                (step.task()?, step.value_of_type(size, ir::Type::I64)?, step.value_of_type(tag, PTR)?);
            let tag = step.b.cast(CastOp::AddrSpaceCast, tag, REF);
            Ok(step.call_intrinsic(Intrinsic::GcAllocObj, &[task, size, tag]))
        })
    }

    /// The pointer in an object's header, without the collector's bits. It must never change.
    #[track_caller]
    pub fn tag_of(&self, object: Value) -> Value {
        self.compute(|step| {
            let tag = step.call_intrinsic(Intrinsic::TypeOf, &[step.object(object)?]);
            Ok(step.raw_address(tag))
        })
    }

    /// A reference to an object that is never freed, such as one in the module's data. The word before `address` is its
    /// header, in which [`Runtime::old_child_bits`] must be set.
    #[track_caller]
    pub fn permanent(&self, address: Value) -> Value {
        self.compute(|step| {
            step.runtime()?;
            Ok(step.b.cast(CastOp::AddrSpaceCast, step.value_of_type(address, PTR)?, REF))
        })
    }

    /// Reads the field `offset` bytes into an object. The offset is an `I64`.
    #[track_caller]
    pub fn load_field(&self, ty: Type, object: Value, offset: Value, class: Option<AliasClass>) -> Value {
        self.compute(|step| {
            let address = step.field_address(object, offset)?;
            step.load(step.ty(ty)?, address, class)
        })
    }

    /// Writes the field `offset` bytes into an object, with a write barrier for each reference in `value`.
    #[track_caller]
    pub fn store_field(&self, value: Value, object: Value, offset: Value, class: Option<AliasClass>) {
        self.build(|step| {
            let (address, value, mut children) = (step.field_address(object, offset)?, step.value(value)?, Vec::new());
            step.store(value, address, class)?;
            step.find_references(value, &mut children);
            step.barrier(step.object(object)?, &children)
        })
    }

    /// Keeps objects alive until [`Builder::release`], even if nothing refers to them.
    #[track_caller]
    pub fn preserve(&self, objects: &[Value]) -> Preserved {
        self.build(|step| {
            step.runtime()?;
            let objects = objects.iter().map(|&object| step.object(object)).collect::<Checked<Vec<_>>>()?;
            Ok(Preserved::new(step.notes.stamp, step.call_intrinsic(Intrinsic::GcPreserveBegin, &objects)))
        })
    }

    /// Ends a preserve region.
    #[track_caller]
    pub fn release(&self, region: Preserved) {
        self.build(|step| {
            region.open(step.notes.stamp).map(|token| _ = step.call_intrinsic(Intrinsic::GcPreserveEnd, &[token]))
        })
    }

    /// The address of an object, to give to C. It is valid only while the object is preserved.
    #[track_caller]
    pub fn object_address(&self, object: Value) -> Value {
        self.compute(|step| Ok(step.raw_address(step.object(object)?)))
    }

    /// Lets another thread's collection happen here, by reading the page at [`Runtime::safepoint_page_in_thread`].
    #[track_caller]
    pub fn safepoint(&self) {
        self.build(|step| {
            let (runtime, mut page) = (step.runtime()?, step.task()?);
            for offset in [runtime.thread_in_task, runtime.safepoint_page_in_thread] {
                let field = step.b.offset(page, offset);
                page = step.load(PTR, field, None)?;
            }
            let fence = Op::Fence(Ordering::SeqCst, SyncScope::SingleThread);
            step.b.inst(fence, VOID, &[]);
            step.call_intrinsic(Intrinsic::Safepoint, &[page]);
            step.b.inst(fence, VOID, &[]);
            Ok(())
        })
    }

    /// Ends the block by entering a `try`, which starts at `body`. Until [`Builder::leave_try`], a throw of the
    /// runtime's leaves the `try` and goes on at `handler`.
    #[track_caller]
    pub fn enter_try(&self, body: Block, handler: Block) {
        self.build(|step| {
            let (task, stamp) = (step.task()?, step.notes.stamp);
            let entered = step.call_intrinsic(Intrinsic::ExceptEnter, &[task]);
            let thrown = step.b.extract_value(entered, &[0]);
            let (is_first_time, landing) = (step.b.icmp_imm(IntPred::Eq, thrown, 0), step.b.f.add_block());
            step.end(Op::CondBr, &[is_first_time], &[body, Block::new(stamp, landing)])?;
            step.notes.tries.push([body.open(stamp)?, landing]);
            let place = std::mem::replace(&mut step.b.place, Place::End(landing));
            step.leave_handlers(&step.runtime()?.leave_handler_after_throw, 1)?;
            step.end(Op::Br, &[], &[handler])?;
            step.b.place = place;
            Ok(())
        })
    }

    /// Leaves the innermost `count` of the function's `try`s. Every path that leaves one without throwing needs this.
    #[track_caller]
    pub fn leave_try(&self, count: u16) {
        self.build(|step| step.leave_handlers(&step.runtime()?.leave_handlers, count))
    }
}

impl<'a> Step<'a> {
    fn runtime(&self) -> Checked<&'a Runtime> {
        self.definition()?.runtime.as_ref().ok_or_else(|| "this needs `Module::with_runtime`".into())
    }

    fn object(&self, object: Value) -> Checked<ir::Value> {
        self.runtime()?;
        self.value_of_type(object, REF)
    }

    /// The pointer to the head of the task's list of frames.
    pub(super) fn frames(&mut self) -> Checked<ir::Value> {
        self.runtime()?;
        if let Some(frames) = self.notes.frames {
            return Ok(frames);
        }
        let start = Place::Start(self.b.f.entry());
        let place = std::mem::replace(&mut self.b.place, start);
        let frames = self.call_intrinsic(Intrinsic::GetPgcstack, &[]);
        self.b.place = place;
        Ok(*self.notes.frames.insert(frames))
    }

    fn task(&mut self) -> Checked<ir::Value> {
        let frames = self.frames()?;
        Ok(self.b.offset(frames, -self.runtime()?.frames_in_task))
    }

    fn raw_address(&mut self, object: ir::Value) -> ir::Value {
        let derived = self.b.cast(CastOp::AddrSpaceCast, object, ir::Type::DERIVED);
        self.call_intrinsic(Intrinsic::PointerFromObjref, &[derived])
    }

    fn field_address(&mut self, object: Value, offset: Value) -> Checked<ir::Value> {
        let (object, offset) = (self.object(object)?, self.value_of_type(offset, ir::Type::I64)?);
        let derived = self.b.cast(CastOp::AddrSpaceCast, object, ir::Type::DERIVED);
        Ok(if self.b.f.is_zero(offset) {
            derived
        } else {
            self.b.gep(ir::Type::I8, Flags::INBOUNDS, derived, &[offset])
        })
    }

    fn find_references(&mut self, value: ir::Value, found: &mut Vec<ir::Value>) {
        let (cx, ty) = (self.b.cx, self.b.f.ty(value));
        if self.b.f.is_constant(value) || !cx.holds_gc_pointer(ty) {
            return;
        }
        found.extend((ty == REF).then_some(value));
        for index in (0..cx.member_count(ty)).filter(|&index| cx.holds_gc_pointer(cx.member(ty, index).0)) {
            let member = self.b.extract_value(value, &[index as u32]);
            self.find_references(member, found);
        }
    }

    fn barrier(&mut self, parent: ir::Value, children: &[ir::Value]) -> Checked<()> {
        if children.is_empty() {
            return Ok(());
        }
        if !self.runtime()?.stores_null {
            self.call_intrinsic(Intrinsic::WriteBarrier, &[&[parent], children].concat());
            return Ok(());
        }
        // A barrier reads the child's header.
        for &child in children {
            let (null, here) = (self.b.zero(REF), self.b.block());
            let (is_null, check) =
                (self.b.inst(Op::ICmp(IntPred::Eq), ir::Type::I1, &[child, null]), self.b.f.add_block_after(here));
            let done = self.b.f.add_block_after(check);
            self.b.branch(is_null, done, check);
            self.b.place = Place::End(check);
            self.call_intrinsic(Intrinsic::WriteBarrier, &[parent, child]);
            self.b.jump(done);
            self.b.place = Place::End(done);
            self.notes.continuations.insert(here, done);
        }
        Ok(())
    }

    fn leave_handlers(&mut self, entry_point: &str, count: u16) -> Checked<()> {
        require!(count > 0, "`leave_try` leaves at least one");
        let args = [self.task()?, self.b.int(ir::Type::I32, count.into())];
        self.b.call_named(entry_point, VOID, &args);
        Ok(())
    }

    /// Calls one of Julia's intrinsics, declared with the type and the effects that Julia gives it.
    fn call_intrinsic(&mut self, intrinsic: Intrinsic, args: &[ir::Value]) -> ir::Value {
        use Attr::*;
        let cx = self.b.cx;
        let own = MemoryEffects::only(MemoryKind::Inaccessible, ModRef::READ_WRITE);
        let with_arguments = |access| own.with(MemoryKind::Argument, access);
        let (none, any, entered) = (MemoryEffects::NONE, MemoryEffects::UNKNOWN, cx.struct_type(&[ir::Type::I32, PTR]));
        let (result, params, flags, memory): (_, &[ir::Type], &[Attr], _) = match intrinsic {
            Intrinsic::GetPgcstack => (PTR, &[], &[], any),
            Intrinsic::GcAllocObj => {
                (REF, &[PTR, ir::Type::I64, REF], &[NoUnwind, WillReturn], with_arguments(ModRef::READ))
            }
            Intrinsic::TypeOf => (REF, &[REF], &[NoUnwind, WillReturn], none),
            Intrinsic::PointerFromObjref => (PTR, &[ir::Type::DERIVED], &[NoUnwind, Speculatable, WillReturn], none),
            Intrinsic::WriteBarrier => (VOID, &[REF], &[NoUnwind], own),
            Intrinsic::Safepoint => (VOID, &[PTR], &[], with_arguments(ModRef::READ_WRITE)),
            Intrinsic::GcPreserveBegin => (ir::Type::TOKEN, &[], &[], any),
            Intrinsic::GcPreserveEnd => (VOID, &[ir::Type::TOKEN], &[], any),
            _ => (entered, &[PTR], &[ReturnsTwice], any),
        };
        let ty =
            cx.function_type(result, params, matches!(intrinsic, Intrinsic::WriteBarrier | Intrinsic::GcPreserveBegin));
        let id = cx.declare(intrinsic.name(), || {
            let (mut function, mut gives) = (AttrSet::of(flags), AttrSet::default());
            function.memory = memory;
            if intrinsic == Intrinsic::GcAllocObj {
                function.add_with_argument(AllocKind, "\"alloc\"");
                function.add_with_argument(AllocSize, "1");
                gives = AttrSet::of(&[NoAlias, NonNull]);
            }
            let [function, result] = [function, gives].map(|set| cx.intern_attr_set(set));
            ir::Global::function(
                intrinsic.name(),
                ty,
                cx.intern_attr_list(AttrList { function, result, ..AttrList::default() }),
            )
        });
        let callee = self.b.f.global(cx, id);
        self.b.call_indirect(ty, AttrListId::EMPTY, callee, args)
    }
}

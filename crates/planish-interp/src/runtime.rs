//! The functions that a module may declare and call: a mock of Julia 1.12's runtime, before and after lowering.

use crate::machine::Machine;
use crate::memory::Owner;
use crate::value::{Run, Stop, Val, undefined, unsupported};
use planish_ir::{GlobalId, Intrinsic};

const GC_STACK_IN_TASK: u64 = 152;
const THREAD_IN_TASK: u64 = 168;
const HANDLER_IN_TASK: u64 = 184;
const PAGE_IN_THREAD: u64 = 16;
const HANDLER_BYTES: u64 = 264;
/// Where a handler keeps the frame and the handler that were current when it was entered.
const SAVED_IN_HANDLER: [(u64, u64); 2] = [(200, GC_STACK_IN_TASK), (208, HANDLER_IN_TASK)];

#[derive(Clone, Copy)]
pub(crate) struct Task(u64);

impl Machine<'_> {
    fn task(&mut self) -> Run<u64> {
        if self.task.is_none() {
            let [task, thread] =
                [(); 2].map(|()| self.memory.allocate(256, Owner::Variable { constant: false }, Some(0)));
            let (task, thread) = (task?, thread?);
            self.memory.store_word(task + THREAD_IN_TASK, thread)?;
            self.memory.store_word(thread + PAGE_IN_THREAD, thread)?;
            self.task = Some(Task(task));
        }
        Ok(self.task.map_or(0, |task| task.0))
    }

    fn safepoint(&mut self) -> Run<()> {
        let stack = self.task()? + GC_STACK_IN_TASK;
        self.collect(self.memory.load_word(self.cx, stack)?)
    }

    fn enter_handler(&mut self, handler: u64) -> Run<()> {
        let task = self.task()?;
        let mut save = |(to, from)| self.memory.store_word(handler + to, self.memory.load_word(self.cx, task + from)?);
        SAVED_IN_HANDLER.into_iter().try_for_each(&mut save)
    }

    fn pop_handler(&mut self) -> Run<()> {
        let task = self.task()?;
        let handler = self.memory.load_word(self.cx, task + HANDLER_IN_TASK)?;
        let mut restore =
            |(from, to)| self.memory.store_word(task + to, self.memory.load_word(self.cx, handler.wrapping_add(from))?);
        SAVED_IN_HANDLER.into_iter().try_for_each(&mut restore)
    }

    pub(crate) fn call_runtime(&mut self, function: GlobalId, args: &[Val]) -> Run<Val> {
        let global = self.cx.global(function);
        let word = |index: usize| args.get(index).map_or_else(|| undefined("too few arguments"), Val::word);
        if let Some(intrinsic) = global.intrinsic {
            self.heap.unlowered = true;
            return self.julia_intrinsic(intrinsic, args);
        }
        match &*global.name {
            b"jl_get_pgcstack" => return Ok(Val::of(self.task()? + GC_STACK_IN_TASK)),
            name @ (b"ijl_gc_small_alloc" | b"ijl_gc_big_alloc" | b"ijl_gc_alloc_typed") => {
                let header = if name == b"ijl_gc_alloc_typed" { 0 } else { 8 };
                let size = word(if name == b"ijl_gc_small_alloc" { 2 } else { 1 })?.saturating_sub(header);
                return self.safepoint().and_then(|()| self.allocate_object(size)).map(Val::of);
            }
            b"ijl_gc_queue_root" => self.remember(word(0)?)?,
            b"ijl_gc_collect" => self.safepoint()?,
            b"ijl_enter_handler" => self.enter_handler(word(1)?)?,
            b"__sigsetjmp" => return Ok(Val::of(0u8)),
            b"ijl_pop_handler" | b"ijl_pop_handler_noexcept" => (0..word(1)?).try_for_each(|_| self.pop_handler())?,
            b"ijl_rethrow" => {
                let task = self.task().and_then(|task| self.safepoint().map(|()| task))?;
                return Err(Stop::Jumping(self.memory.load_word(self.cx, task + HANDLER_IN_TASK)?));
            }
            b"raise_exception" => return Err(Stop::Unwinding),
            _ => return unsupported(format_args!("a call of @{}", global.display_name())),
        }
        Ok(Val::Poison)
    }

    fn julia_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Val]) -> Run<Val> {
        use Intrinsic::*;
        Ok(match intrinsic {
            GetPgcstack => Val::of(self.task()? + GC_STACK_IN_TASK),
            GcAllocObj => {
                let object = self.allocate_object(args[1].word()?)?;
                self.set_header(object, args[2].word()?).map(|()| Val::of(object))?
            }
            TypeOf => Val::of(self.type_of(args[0].word()?)?),
            PointerFromObjref => args[0].clone(),
            GcLoaded => args[1].clone(),
            ExceptEnter => {
                let handler = self.memory.allocate(HANDLER_BYTES, Owner::Stack, None)?;
                self.enter_handler(handler).map(|()| [Val::of(0u8), Val::of(handler)].into_iter().collect())?
            }
            JuliaCall => {
                let array = self.memory.allocate(8 * args.len() as u64, Owner::Stack, None)?;
                (array..)
                    .step_by(8)
                    .zip(&args[2..])
                    .try_for_each(|(slot, arg)| self.memory.store_word(slot, arg.word()?))?;
                self.call(
                    self.function_at(&args[0])?,
                    &[args[1].clone(), Val::of(array), Val::of(args.len() as u32 - 2)],
                )?
            }
            GcPreserveBegin | GcPreserveEnd | WriteBarrier | Safepoint | GcRootFlush => Val::Poison,
            _ => return unsupported(intrinsic.name()),
        })
    }
}

//! The description of a language's runtime.

use crate::handles::{Checked, require};
use crate::module::check_name;
use planish_julia::runtime as lowering;

/// What compiled code must know of your collector and your exceptions. Start from [`Runtime::new`] or
/// [`Runtime::julia`], and set the fields that differ.
///
/// - The collector is precise and does not move objects.
/// - An object's *header* is the word before it: a pointer of your choice, and the collector's bits.
/// - A *task* holds the head of a list of *frames*. A frame is an array of words: the number of roots shifted left by
///   [`root_count_shift`](Self::root_count_shift), the previous frame, and the roots, some of which may be null.
/// - A function keeps the references that it passes alive until the call returns.
///
/// The entry points are C functions, and only those that the code needs must exist.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Runtime {
    /// The offset in a task of the head of its list of frames. By default 0.
    pub frames_in_task: i64,
    /// The offset in a task of a pointer to its thread's state, which the allocators get. By default 8.
    pub thread_in_task: i64,
    /// The offset in a thread's state of the pointer that a safepoint reads through. By default 0.
    pub safepoint_page_in_thread: i64,
    /// How far left a frame's number of roots is shifted. By default 0.
    pub root_count_shift: u8,
    /// The bits of a header that are not part of its pointer. By default 7.
    pub header_flags: u8,
    /// A barrier calls `remember` if the parent's header has all these bits, by default 3...
    pub old_parent_bits: u8,
    /// ...and the child's has none of these, by default 1.
    pub old_child_bits: u8,
    /// Whether a reference that is stored in an object may be null, which costs barriers a test. By default true. The
    /// constant null can always be stored.
    pub stores_null: bool,
    /// The cell sizes of the thread's pools, header included, in ascending order. A 0 skips a pool. By default none.
    pub size_classes: Vec<u16>,
    /// The offset of the first pool in a thread's state. By default 0.
    pub first_pool_in_thread: i64,
    /// The distance from one pool to the next. By default 8.
    pub pool_bytes: i64,
    /// The room on the stack that a `try` gives its handler, which starts with a `sigjmp_buf`. At least 312, and by
    /// default 512.
    pub handler_bytes: u32,
    /// `Frame **(void)`: the address of the running task's list head, for functions that are not
    /// [managed](crate::Signature::managed).
    pub get_frames: String,
    /// `Object *(Thread *, int pool_offset, int cell_size, void *tag)`, for a constant size that fits a pool.
    pub allocate_small: String,
    /// `Object *(Thread *, size_t size_with_header, void *tag)`, for any other constant size.
    pub allocate_big: String,
    /// `Object *(Thread *, size_t size_without_header, void *tag)`, for a size that is not constant.
    pub allocate_any: String,
    /// `void (Object *parent)`: an old object now refers to a young one. It must not collect.
    pub remember: String,
    /// `void (Task *, Handler *)`: pushes a handler, which must note the head of the list of frames. The code then
    /// calls `sigsetjmp(handler, 0)`. To throw, put that head back and call `siglongjmp(handler, 1)`.
    pub enter_handler: String,
    /// `void (Task *, int count)`: pops handlers when nothing was thrown. It must not collect.
    pub leave_handlers: String,
    /// `void (Task *, int count)`: pops the handler that a throw came to.
    pub leave_handler_after_throw: String,
    /// Functions that never collect, so that a call needs no roots.
    pub never_collect: Vec<String>,
}

impl Runtime {
    /// The defaults, with each entry point named after its field: `{prefix}_get_frames`, `{prefix}_allocate_big` and so
    /// on. Handlers are left through `{prefix}_leave_handlers` either way.
    pub fn new(prefix: &str) -> Self {
        let named = |name: &str| format!("{prefix}_{name}");
        Self {
            frames_in_task: 0,
            thread_in_task: 8,
            safepoint_page_in_thread: 0,
            root_count_shift: 0,
            header_flags: 7,
            old_parent_bits: 3,
            old_child_bits: 1,
            stores_null: true,
            size_classes: Vec::new(),
            first_pool_in_thread: 0,
            pool_bytes: 8,
            handler_bytes: 512,
            get_frames: named("get_frames"),
            allocate_small: named("allocate_small"),
            allocate_big: named("allocate_big"),
            allocate_any: named("allocate_any"),
            remember: named("remember"),
            enter_handler: named("enter_handler"),
            leave_handlers: named("leave_handlers"),
            leave_handler_after_throw: named("leave_handlers"),
            never_collect: Vec::new(),
        }
    }

    /// The runtime of Julia 1.12, to which a module without another is lowered.
    pub fn julia() -> Self {
        let (julia, names) = (&lowering::JULIA_1_12, &lowering::JULIA_1_12.entry_points);
        Self {
            frames_in_task: julia.gc_stack_in_task,
            thread_in_task: julia.thread_in_task,
            safepoint_page_in_thread: julia.safepoint_page_in_thread,
            root_count_shift: julia.root_count_shift as u8,
            header_flags: julia.header_flags as u8,
            old_parent_bits: julia.old_and_marked as u8,
            old_child_bits: julia.marked as u8,
            stores_null: false,
            size_classes: julia.size_classes.to_vec(),
            first_pool_in_thread: julia.first_pool_in_thread,
            pool_bytes: julia.pool_bytes,
            // It serves both targets.
            handler_bytes: lowering::JULIA_1_12_ON_AARCH64.handler_bytes as u32,
            get_frames: names.get_gc_stack.into(),
            allocate_small: names.allocate_small.into(),
            allocate_big: names.allocate_big.into(),
            allocate_any: names.allocate_any.into(),
            remember: names.remember.into(),
            enter_handler: names.enter_handler.into(),
            leave_handlers: names.pop_handlers[1].into(),
            leave_handler_after_throw: names.pop_handlers[0].into(),
            never_collect: names.never_collect.iter().map(|&name| name.into()).collect(),
        }
    }

    pub(crate) fn check(&self) -> Checked<()> {
        // AArch64's, which is the larger.
        const JUMP_BUFFER_BYTES: u32 = 312;
        let offsets = [self.frames_in_task, self.thread_in_task, self.safepoint_page_in_thread];
        let mut offsets = offsets.into_iter().chain([self.first_pool_in_thread, self.pool_bytes]);
        require!(
            offsets.all(|offset| offset % 8 == 0 && offset.unsigned_abs() < 1 << 20),
            "a runtime's offsets are multiples of 8, below 1 MiB"
        );
        require!(self.root_count_shift <= 16, "`root_count_shift` is at most 16");
        let tested = self.old_parent_bits | self.old_child_bits;
        require!(tested & !self.header_flags == 0, "a barrier can test only `header_flags`");
        require!(self.old_parent_bits != 0, "a barrier needs `old_parent_bits`, since a new object has none");
        let cells = || self.size_classes.iter().filter(|&&cell| cell != 0);
        require!(self.size_classes.len() <= 1024 && cells().is_sorted(), "`size_classes` ascend, and are at most 1024");
        require!(self.handler_bytes >= JUMP_BUFFER_BYTES, "`handler_bytes` cannot hold a `sigjmp_buf`");
        let names = [&self.get_frames, &self.allocate_small, &self.allocate_big, &self.allocate_any, &self.remember];
        let handlers = [&self.enter_handler, &self.leave_handlers, &self.leave_handler_after_throw];
        names.into_iter().chain(handlers).try_for_each(|name| check_name(name))
    }

    /// Passes hold a description for good, so each distinct one is made once and never freed.
    pub(crate) fn lowered(&self) -> &'static lowering::Runtime {
        static KNOWN: std::sync::Mutex<Vec<(Runtime, &lowering::Runtime)>> = std::sync::Mutex::new(Vec::new());
        let mut known = KNOWN.lock().expect("no thread panicked");
        if let Some((_, lowered)) = known.iter().find(|entry| entry.0 == *self) {
            return lowered;
        }
        let this: &'static Self = Box::leak(Box::new(self.clone()));
        let never_collect = this.never_collect.iter().chain([&this.enter_handler, &this.leave_handlers]);
        let lowered = Box::leak(Box::new(lowering::Runtime {
            root_count_shift: this.root_count_shift.into(),
            gc_stack_in_task: this.frames_in_task,
            thread_in_task: this.thread_in_task,
            safepoint_page_in_thread: this.safepoint_page_in_thread,
            header_flags: this.header_flags.into(),
            old_and_marked: this.old_parent_bits.into(),
            marked: this.old_child_bits.into(),
            size_classes: &this.size_classes,
            first_pool_in_thread: this.first_pool_in_thread,
            pool_bytes: this.pool_bytes,
            handler_bytes: this.handler_bytes.into(),
            entry_points: lowering::EntryPoints {
                get_gc_stack: &this.get_frames,
                allocate_small: &this.allocate_small,
                allocate_big: &this.allocate_big,
                allocate_any: &this.allocate_any,
                remember: &this.remember,
                enter_handler: &this.enter_handler,
                pop_handlers: [&this.leave_handler_after_throw, &this.leave_handlers],
                never_collect: never_collect.map(String::as_str).collect::<Vec<_>>().leak(),
                ..lowering::JULIA_1_12.entry_points
            },
            ..lowering::JULIA_1_12
        }));
        known.push((self.clone(), lowered));
        lowered
    }
}

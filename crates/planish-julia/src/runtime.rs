//! What lowered code needs to know about a runtime.

use planish_ir::{Context, Function};
use planish_pass::{Analyses, Environment, FunctionPass};
use planish_target::Arch;

/// A frame is an array of words: the encoded number of roots, the previous frame, and then the roots. An object's
/// header is the word before it, and holds its type and the collector's bits.
pub struct Runtime {
    /// The number of roots is stored shifted left by this.
    pub root_count_shift: u32,
    /// From a task to its GC stack pointer.
    pub gc_stack_in_task: i64,
    /// From a task to its thread's state.
    pub thread_in_task: i64,
    /// From a thread's state to the pointer to the page that faults when a collection waits.
    pub safepoint_page_in_thread: i64,
    pub gc_state_in_thread: i64,
    /// The GC state of a thread that may touch objects.
    pub state_unsafe: i64,
    /// The GC state of a thread that a collection need not wait for.
    pub state_safe: i64,
    /// The bits of a header that are not the type.
    pub header_flags: i64,
    /// All set in a parent whose stores the collector must hear of.
    pub old_and_marked: i64,
    pub marked: i64,
    /// The cell size of each pool, header included. Zero for a pool that objects never come from.
    pub size_classes: &'static [u16],
    pub first_pool_in_thread: i64,
    pub pool_bytes: i64,
    pub handler_bytes: u64,
    pub entry_points: EntryPoints,
}

pub struct EntryPoints {
    /// `ptr ()`
    pub get_gc_stack: &'static str,
    /// `ptr ()`, for a thread that the runtime has not seen.
    pub adopt_thread: &'static str,
    /// `object (ptr thread, i32 pool offset, i32 cell size, word type)`
    pub allocate_small: &'static str,
    /// `object (ptr thread, word size with header, word type)`
    pub allocate_big: &'static str,
    /// `object (ptr thread, word size, word type)`
    pub allocate_any: &'static str,
    /// `void (object)`
    pub remember: &'static str,
    /// `void (ptr task, ptr handler)`
    pub enter_handler: &'static str,
    /// `void (ptr task, i32 count)`
    pub pop_handlers: [&'static str; 2],
    /// `i32 (ptr handler, i32 0)`
    pub set_jump: &'static str,
    /// Functions that never collect, whatever their attributes say.
    pub never_collect: &'static [&'static str],
}

pub(crate) const FRAME_HEADER_WORDS: i64 = 2;

pub static JULIA_1_12: Runtime = Runtime {
    root_count_shift: 2,
    gc_stack_in_task: 152,
    thread_in_task: 168,
    safepoint_page_in_thread: 16,
    gc_state_in_thread: 25,
    state_unsafe: 0,
    state_safe: 2,
    header_flags: 15,
    old_and_marked: 3,
    marked: 1,
    size_classes: &[
        8, 16, 0, 32, 0, 48, 0, 64, 0, 80, 0, 96, 0, 112, 0, 128, 0, 144, 160, 176, 192, 208, 224, 240, 256, 272, 288,
        304, 336, 368, 400, 448, 496, 544, 576, 624, 672, 736, 816, 896, 1008, 1088, 1168, 1248, 1360, 1488, 1632,
        1808, 2032,
    ],
    first_pool_in_thread: 336,
    pool_bytes: 24,
    handler_bytes: 264,
    entry_points: EntryPoints {
        get_gc_stack: "jl_get_pgcstack",
        adopt_thread: "ijl_autoinit_and_adopt_thread",
        allocate_small: "ijl_gc_small_alloc",
        allocate_big: "ijl_gc_big_alloc",
        allocate_any: "ijl_gc_alloc_typed",
        remember: "ijl_gc_queue_root",
        enter_handler: "ijl_enter_handler",
        pop_handlers: ["ijl_pop_handler", "ijl_pop_handler_noexcept"],
        set_jump: "__sigsetjmp",
        never_collect: &[
            "ijl_pop_handler_noexcept",
            "ijl_enter_handler",
            "ijl_excstack_state",
            "jl_egal__unboxed",
            "memcmp",
        ],
    },
};

/// A handler starts with a `sigjmp_buf`, which has 312 bytes there and 200 on x86-64.
pub static JULIA_1_12_ON_AARCH64: Runtime = Runtime {
    handler_bytes: JULIA_1_12.handler_bytes + 312 - 200,
    entry_points: EntryPoints { ..JULIA_1_12.entry_points },
    ..JULIA_1_12
};

/// The pass that `make` gives for the runtime of the module that it runs on.
pub(crate) fn for_runtime<P: FunctionPass + 'static>(make: fn(&'static Runtime) -> P) -> Box<dyn FunctionPass> {
    Box::new(move |f: &mut Function, cx: &Context, analyses: &mut Analyses| {
        make(Runtime::of(analyses.env)).run(f, cx, analyses)
    })
}

impl Runtime {
    /// Makes this the runtime that a run lowers to, in place of Julia's.
    pub fn select(&'static self, env: &Environment) {
        env.set_module_facts(Some(self));
    }

    pub(crate) fn of(env: &Environment) -> &'static Self {
        let julia = if env.target.arch == Arch::AArch64 { &JULIA_1_12_ON_AARCH64 } else { &JULIA_1_12 };
        env.module_facts::<&'static Self>().map_or(julia, |selected| *selected)
    }

    /// The offset of the pool, and the size of its cells, for an object of this many bytes with its header.
    pub fn pool_for(&self, bytes: u64) -> Option<(i64, i64)> {
        let class = self.size_classes.iter().position(|&cell| u64::from(cell) >= bytes)?;
        Some((self.first_pool_in_thread + class as i64 * self.pool_bytes, self.size_classes[class].into()))
    }
}

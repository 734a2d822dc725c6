//! The running program: its start and end, its exceptions and its output.

use super::heap::Heap;
use super::layout::{Object, Program};
use super::{excerpt, text};
use std::ffi::c_int;
use std::io::{BufWriter, IsTerminal, Stdout, Write};
use std::ptr::null_mut;
use std::time::Instant;

const STACK_BYTES: usize = 64 << 20;
/// Left for the functions that do not check the stack, since they do not recurse.
const STACK_RESERVE: usize = 1 << 20;

#[repr(C)]
pub struct Frame {
    pub root_count: usize,
    pub previous: *const Frame,
}

#[repr(C)]
pub struct Handler {
    jump_buffer: [u64; 48],
    frames: *const Frame,
    previous: *mut Handler,
}

#[repr(C)]
pub struct Task {
    pub frames: *const Frame,
    heap: *mut Heap,
    pub stack_limit: usize,
    handlers: *mut Handler,
    pub exception: Object,
    /// The offset in the source of the code that threw.
    thrown_at: usize,
    pub program: &'static Program,
    output: BufWriter<Stdout>,
    is_interactive: bool,
    started: Instant,
}

static mut TASK: *mut Task = null_mut();

unsafe extern "C" {
    fn siglongjmp(buffer: *mut Handler, value: c_int) -> !;
}

pub fn current() -> *mut Task {
    // SAFETY: it is set once, before compiled code runs.
    unsafe { TASK }
}

pub fn heap() -> *mut Heap {
    unsafe { (*current()).heap }
}

/// Runs the program on a stack whose size is known, and ends the process.
#[unsafe(no_mangle)]
pub extern "C" fn minijl_start(program: usize) {
    let run = move || {
        // SAFETY: the program's own `main` passes its constant description.
        let program = unsafe { &*(program as *const Program) };
        let task = Task {
            frames: std::ptr::null(),
            heap: Box::into_raw(Box::new(Heap::new(program.stresses_collector != 0))),
            stack_limit: &raw const program as usize - STACK_BYTES + STACK_RESERVE,
            handlers: null_mut(),
            exception: null_mut(),
            thrown_at: 0,
            program,
            output: BufWriter::with_capacity(1 << 16, std::io::stdout()),
            is_interactive: std::io::stdout().is_terminal(),
            started: Instant::now(),
        };
        // SAFETY: nothing else runs yet.
        unsafe { TASK = Box::into_raw(Box::new(task)) };
        (program.run)();
        minijl_exit(0)
    };
    match std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run) {
        Ok(thread) => drop(thread.join()),
        Err(error) => eprintln!("error: cannot start the program: {error}"),
    }
    std::process::exit(1)
}

#[unsafe(no_mangle)]
pub extern "C" fn minijl_get_frames() -> *mut Task {
    current()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_enter_handler(task: *mut Task, handler: *mut Handler) {
    unsafe {
        ((*handler).frames, (*handler).previous) = ((*task).frames, (*task).handlers);
        (*task).handlers = handler;
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_leave_handlers(task: *mut Task, count: c_int) {
    (0..count).for_each(|_| unsafe { (*task).handlers = (*(*task).handlers).previous });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_throw(exception: Object, site: usize) -> ! {
    unsafe {
        (*current()).thrown_at = site;
        minijl_rethrow(exception)
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_rethrow(exception: Object) -> ! {
    // SAFETY: only compiled code, which has nothing to drop, lies between here and the handler's live frame.
    unsafe {
        let (task, handler, site) = (current(), (*current()).handlers, (*current()).thrown_at);
        (*task).exception = exception;
        if !handler.is_null() {
            (*task).frames = (*handler).frames;
            siglongjmp(handler, 1);
        }
        (*task).stack_limit -= STACK_RESERVE / 2;
        ((*task).program.report)();
        fail_at(site)
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn minijl_caught() -> Object {
    unsafe { (*current()).exception }
}

/// Ends a program that reached what minijl does not support. No `catch` may hide that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_refuse(what: Object, site: usize) -> ! {
    minijl_flush();
    eprintln!("error: minijl does not support {}", unsafe { text::as_str(what) });
    fail_at(site)
}

fn fail_at(site: usize) -> ! {
    let (file, source) =
        unsafe { (text::as_str((*current()).program.file_name), text::as_str((*current()).program.source)) };
    eprintln!("{}", excerpt::render(&file, &source, site));
    minijl_exit(1)
}

pub fn out_of_memory() -> ! {
    minijl_flush();
    eprintln!("ERROR: OutOfMemoryError()");
    minijl_exit(1)
}

#[unsafe(no_mangle)]
pub extern "C" fn minijl_exit(status: i64) -> ! {
    minijl_flush();
    std::process::exit(status as i32)
}

fn check_output(result: std::io::Result<()>) {
    if let Err(error) = result {
        eprintln!("error: cannot write the output: {error}");
        std::process::exit(1);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn minijl_write(stream: i64, string: Object) {
    let (task, bytes) = unsafe { (&mut *current(), text::bytes(string)) };
    if stream == 1 && !task.is_interactive {
        return check_output(task.output.write_all(bytes));
    }
    minijl_flush();
    check_output(if stream == 1 { std::io::stdout().write_all(bytes) } else { std::io::stderr().write_all(bytes) });
}

#[unsafe(no_mangle)]
pub extern "C" fn minijl_flush() {
    check_output(unsafe { (*current()).output.flush() });
}

/// How many `Float64`s the CPU's vectors hold.
#[unsafe(no_mangle)]
pub extern "C" fn minijl_vector_lanes() -> i64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx") {
        return if is_x86_feature_detected!("avx512f") { 8 } else { 4 };
    }
    2
}

#[unsafe(no_mangle)]
pub extern "C" fn minijl_nanoseconds() -> u64 {
    unsafe { (*current()).started.elapsed().as_nanos() as u64 }
}

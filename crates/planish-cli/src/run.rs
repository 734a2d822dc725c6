//! `planish run`: compiles a module into this process, and calls its `main`.
#![allow(unsafe_code, reason = "the user asked to run loaded code")]

use crate::arguments::Job;
use crate::failure::Failure;
use crate::files;
use clap::Args;
use planish::Jit;
use std::ffi::{CString, OsString, c_char, c_int};
use std::os::unix::ffi::OsStringExt;

#[derive(Args)]
pub struct Program {
    #[command(flatten)]
    job: Job,
    /// A shared library that the program needs, such as libstdc++.so.6
    #[arg(long, value_name = "LIBRARY")]
    load: Vec<OsString>,
    /// The program's arguments. Put `--` before them if any starts with a dash
    arguments: Vec<OsString>,
}

unsafe extern "C" {
    static environ: *const *const c_char;
    /// glibc's shared library lacks it: each executable has its own.
    fn atexit(function: extern "C" fn()) -> c_int;
    fn signal(number: c_int, handler: usize) -> usize;
}

impl Program {
    /// Returns only if the program does not start.
    pub fn run(self) -> Result<(), Failure> {
        let Some(file) = self.job.file.as_deref().filter(|_| !self.job.print_passes) else {
            return files::write("-".as_ref(), planish::describe_passes().as_bytes());
        };
        if self.job.output.is_some() {
            return Err(Failure { status: 2, ..Failure::new("`planish run` writes no file, so it takes no `-o`") });
        }
        let mut jit = Jit::new().map_err(Failure::new)?;
        for library in &self.load {
            // SAFETY: the user named the library.
            unsafe { jit.load_library(library) }.map_err(Failure::new)?;
        }
        jit.define("atexit", atexit as *const ()).map_err(Failure::new)?;
        let compile_and_link = |source: &[u8], options: &planish::Options| {
            let object = planish::compile(source, options)?;
            jit.add_compiled(&object).map(|()| object)
        };
        crate::run_job(&self.job, &self.job.options(), compile_and_link, None)?;

        let words = std::iter::once(file.into()).chain(self.arguments);
        let to_c = |word: OsString| CString::new(word.into_vec()).expect("arguments hold no zero byte").into_raw();
        let mut words: Vec<*mut c_char> = words.map(to_c).chain([std::ptr::null_mut()]).collect();
        const SIGPIPE: c_int = 13;
        const DEFAULT_ACTION: usize = 0;
        // SAFETY: the user asked to run this code, and a `main` may ignore any of C's three parameters. The JIT stays
        // alive through `exit`, which runs the destructors.
        unsafe {
            let main: extern "C" fn(c_int, *mut *mut c_char, *const *const c_char) -> c_int =
                jit.function("main").map_err(Failure::new)?;
            // Rust ignores this signal, and C programs expect to die of it.
            signal(SIGPIPE, DEFAULT_ACTION);
            jit.initialize();
            std::process::exit(main(words.len() as c_int - 1, words.as_mut_ptr(), environ))
        }
    }
}

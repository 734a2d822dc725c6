//! What becomes of a module: it is printed, run, or linked.

use crate::{Failure, runtime};
use planish::{Jit, Module, Options};
use std::io::Write;
use std::path::Path;
use std::process::Command;

const RUNTIME_LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libminijl_runtime.a"));

pub fn print(text: &str) -> Result<(), Failure> {
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}

/// The program ends the process.
#[allow(unsafe_code, reason = "this runs loaded code")]
pub fn run(module: Module, options: &Options) -> Result<(), Failure> {
    let mut jit = Jit::new()?;
    runtime::entry_points().into_iter().try_for_each(|(name, address)| jit.define(name, address))?;
    jit.add(module, options)?;
    // SAFETY: the module defines `main` with this type, and the JIT outlives the call.
    let main: extern "C" fn() -> i32 = unsafe { jit.function("main")? };
    std::process::exit(main())
}

/// An earlier executable stays until the new one is whole.
pub fn link(object: &[u8], executable: &Path) -> Result<(), Failure> {
    let unwritable = |error| format!("{}: {error}", executable.display());
    let beside = std::path::absolute(executable).map_err(unwritable)?.with_file_name("");
    let folder = tempfile::tempdir_in(beside).map_err(unwritable)?;
    for (name, bytes) in [("program.o", object), ("runtime.a", RUNTIME_LIBRARY)] {
        std::fs::write(folder.path().join(name), bytes).map_err(unwritable)?;
    }
    let arguments = ["program.o", "runtime.a", "-Wl,--gc-sections", "-pthread", "-lm", "-ldl", "-o", "program"];
    let status = Command::new("cc").args(arguments).current_dir(&folder).status();
    if !status.map_err(|error| format!("cannot run `cc`: {error}"))?.success() {
        return Err("`cc` could not link the program".into());
    }
    Ok(std::fs::rename(folder.path().join("program"), executable).map_err(unwritable)?)
}

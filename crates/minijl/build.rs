//! Compiles the runtime a second time, as the static library that `minijl build` links into executables.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=src/runtime");
    let variable = |name| env::var(name).expect("cargo sets it");
    let status = Command::new(variable("RUSTC"))
        .args(["src/runtime/mod.rs", "--crate-name=minijl_runtime", "--crate-type=staticlib", "--edition=2024"])
        .args(["-Copt-level=3", "-Cpanic=abort", "-Clto", "--cap-lints=allow"])
        .args(["--target", &variable("TARGET"), "--out-dir", &variable("OUT_DIR")])
        .status();
    assert!(status.expect("rustc runs").success(), "the runtime does not compile on its own");
}

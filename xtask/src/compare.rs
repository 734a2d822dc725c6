//! `cargo xtask compare`: whole programs must give the same results from planish as from their own toolchains.

use crate::programs::{Compiler, Program, Setup};
use crate::shell::Result;
use rayon::prelude::*;

pub fn run(setup: &Setup) -> Result<bool> {
    let fails = |program: &&Program| {
        compare(setup, program).inspect_err(|why| println!("FAIL {}: {why}", program.name)).is_err()
    };
    let failed = setup.programs.par_iter().filter(fails).count();
    println!("{} passed, {failed} failed", setup.programs.len() - failed);
    Ok(failed == 0)
}

fn compare(setup: &Setup, program: &Program) -> Result<()> {
    if program.is_julia() {
        return setup
            .host(program, if program.kind() == "semantics" { "stress" } else { "check" }, &[Compiler::Planish])
            .map(drop);
    }
    let files = setup.emit_ir(program)?;
    let behaviour = |compiler| -> Result<_> {
        let done = setup.launch(&setup.build(program, compiler, &files)?).output()?;
        Ok((done.status, done.stdout))
    };
    if behaviour(Compiler::Llvm)? == behaviour(Compiler::Planish)? {
        Ok(())
    } else {
        Err("its output or exit status differs".into())
    }
}

//! `cargo xtask bench`: compile time and run time beside LLVM's, measured in turn so that both see the same noise.

use crate::programs::{Compiler, Program, Setup};
use crate::shell::{Result, command, output, root, seconds};

const COMPILERS: [Compiler; 2] = [Compiler::Llvm, Compiler::Planish];

/// The kinds of program whose compile time is measured, and those whose run time is.
pub const COMPILED: &[&str] = &["large", "real"];
pub const RUN: &[&str] = &["speed", "real"];

pub fn run(setup: &Setup) -> Result<()> {
    table(setup, "compile time, one thread", COMPILED, compile_seconds)?;
    table(setup, "run time", RUN, run_seconds)
}

fn table(setup: &Setup, title: &str, kinds: &[&str], measure: fn(&Setup, &Program) -> Result<[f64; 2]>) -> Result<()> {
    println!("{title:44}{:>10}{:>12}{:>16}", "LLVM ms", "planish ms", "planish / LLVM");
    let mut ratios = Vec::new();
    for program in setup.programs.iter().filter(|program| kinds.contains(&program.kind())) {
        let [llvm, planish] = measure(setup, program)?;
        println!("{:44}{:10.1}{:12.1}{:16.3}", program.name, llvm * 1e3, planish * 1e3, planish / llvm);
        ratios.push(planish / llvm);
    }
    if !ratios.is_empty() {
        println!("{:66}{:16.3}", "geometric mean", geometric_mean(ratios.into_iter()));
    }
    println!();
    Ok(())
}

pub fn geometric_mean(numbers: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = numbers.len() as f64;
    (numbers.map(f64::ln).sum::<f64>() / count).exp()
}

/// The least time that `work` takes for each compiler.
fn best_of(rounds: usize, mut work: impl FnMut(usize) -> Result<()>) -> Result<[f64; 2]> {
    let mut best = [f64::INFINITY; 2];
    for index in (0..2).cycle().take(2 * rounds) {
        best[index] = best[index].min(seconds(|| work(index))?);
    }
    Ok(best)
}

/// From text to object, less the time that it takes to start the compiler for each file.
pub fn compile_seconds(setup: &Setup, program: &Program) -> Result<[f64; 2]> {
    let (files, empty) = (setup.emit_ir(program)?, [root().join("target/programs/empty.ll")]);
    std::fs::write(&empty[0], "")?;
    let start = best_of(5, |index| setup.compile(program, COMPILERS[index], &empty))?;
    let whole = best_of(2, |index| setup.compile(program, COMPILERS[index], &files))?;
    Ok([0, 1].map(|index| whole[index] - start[index] * files.len() as f64))
}

pub fn run_seconds(setup: &Setup, program: &Program) -> Result<[f64; 2]> {
    if program.is_julia() {
        let said = setup.host(program, "time", &COMPILERS)?;
        let times = said.lines().last().and_then(|line| line.strip_prefix("seconds ")?.split_once(' '));
        let (llvm, planish) = times.ok_or("the host printed no times")?;
        return Ok([llvm.parse()?, planish.parse()?]);
    }
    let files = setup.emit_ir(program)?;
    let executables = [setup.build(program, COMPILERS[0], &files)?, setup.build(program, COMPILERS[1], &files)?];
    best_of(9, |index| output(&mut command(&executables[index])).map(drop))
}

//! `cargo xtask count`: with no Arm machine at hand, executed instructions stand in for run time.

use crate::programs::{Compiler, Program, Setup};
use crate::shell::{Result, command, output, root};
use std::path::{Path, PathBuf};

/// The instructions that a run executes, in libraries too, and the bytes of the program's own code.
type Figures = [f64; 2];

pub fn run(setup: &Setup) -> Result<()> {
    let plugin = root().join("target/programs/count.so");
    output(command("cc").args(["-O2", "-shared", "-fPIC", "-o"]).args([&plugin, &root().join("xtask/src/count.c")]))?;
    println!("{:<16} {:>22} {:>6} {:>16} {:>6}", "", "instructions (clang)", "ratio", "bytes (clang)", "ratio");
    let (mut logs, mut measured) = ([0.0; 2], 0.0);
    for program in setup.programs.iter().filter(|program| program.kind() != "semantics") {
        let files = setup.emit_ir(program)?;
        let (expected, theirs) = measure(setup, program, Compiler::Llvm, &files, &plugin)?;
        let (printed, ours) = measure(setup, program, Compiler::Planish, &files, &plugin)?;
        if printed != expected {
            return Err(format!("the output of {} differs", program.name).into());
        }
        let (name, ratios) =
            (program.name.rsplit('/').next().unwrap_or_default(), [0, 1].map(|at| ours[at] / theirs[at]));
        println!("{name:<16} {:>22} {:>6.2} {:>16} {:>6.2}", theirs[0], ratios[0], theirs[1], ratios[1]);
        (logs, measured) = ([0, 1].map(|at| logs[at] + ratios[at].ln()), measured + 1.0);
    }
    if measured == 0.0 {
        return Err("only the programs in speed/ and real/ are counted".into());
    }
    let [instructions, bytes] = logs.map(|sum| (sum / measured).exp());
    println!("{:<16} {instructions:>29.2} {bytes:>23.2}", "geometric mean");
    Ok(())
}

/// Also gives what the program prints.
fn measure(
    setup: &Setup,
    program: &Program,
    compiler: Compiler,
    files: &[PathBuf],
    plugin: &Path,
) -> Result<(Vec<u8>, Figures)> {
    let done = setup.launch(&setup.build(program, compiler, files)?).env("QEMU_PLUGIN", plugin).output()?;
    let said = String::from_utf8_lossy(&done.stderr);
    let count = said.lines().last().and_then(|line| line.parse().ok()).filter(|_| done.status.success());
    let count = count.ok_or_else(|| format!("qemu gave no count for {}: {said:.500}", program.name))?;
    let sections =
        output(command("aarch64-linux-gnu-size").arg("-A").args(files.iter().map(|file| file.with_extension("o"))))?;
    let code = sections.lines().filter(|line| line.starts_with(".text"));
    Ok((done.stdout, [count, code.filter_map(|line| line.split_whitespace().nth(1)?.parse::<f64>().ok()).sum()]))
}

//! minijl's programs beside real Julia.

use crate::shell::{Result, build, command, output, root, seconds};
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use std::process::Command;

/// In a program, `const SIZE = small # To time: large`.
const LARGER: &str = " # To time: ";

fn programs() -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(root().join("crates/minijl/programs"))?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jl"));
    paths.sort();
    Ok(paths)
}

fn julia(program: &Path) -> Command {
    let mut julia = command("julia");
    julia.arg("--startup-file=no").arg(program);
    julia
}

/// Checks that each expected output is what Julia prints, or else makes it so.
pub fn confirm(updates: bool) -> Result<bool> {
    let agrees = |program: &PathBuf| -> Result<bool> {
        let (printed, expected) = (output(&mut julia(program))?, program.with_extension("out"));
        if updates {
            std::fs::write(&expected, &printed)?;
        }
        let agrees = std::fs::read_to_string(&expected).is_ok_and(|expected| expected == printed);
        if !agrees {
            eprintln!("{} is not what Julia prints:\n{printed}", expected.display());
        }
        Ok(agrees)
    };
    let verdicts = programs()?.par_iter().map(agrees).collect::<Result<Vec<_>>>()?;
    let confirmed = verdicts.iter().filter(|&&agrees| agrees).count();
    println!("Julia confirms {confirmed} of {} expected outputs", verdicts.len());
    Ok(confirmed == verdicts.len())
}

/// The best of three runs, each of which must print `expected`.
fn time(command: &mut Command, expected: &str) -> Result<f64> {
    let mut once = || {
        seconds(|| {
            if output(command)? == expected { Ok(()) } else { Err(format!("{command:?} differs from Julia").into()) }
        })
    };
    Ok(once()?.min(once()?).min(once()?))
}

/// Prints the table of `docs/minijl.md`.
pub fn print_times() -> Result<()> {
    let (minijl, scratch) = (build("minijl", "minijl")?, tempfile::tempdir()?);
    let (file, executable) = (scratch.path().join("timed.jl"), scratch.path().join("timed"));
    let mut texts = vec![("hello".to_string(), "println(\"hello\")".to_string())];
    for program in programs()? {
        let text = std::fs::read_to_string(&program)?;
        if let Some((small, large)) = text.lines().find_map(|line| line.split_once(LARGER)) {
            let name = program.file_stem().unwrap_or_default().display().to_string();
            texts.push((name, text.replace(small, &format!("const SIZE = {large}"))));
        }
    }
    println!("| program | `julia` | `minijl run` | built by `minijl build --cpu native` |\n|---|--:|--:|--:|");
    for (name, text) in texts {
        std::fs::write(&file, text)?;
        output(Command::new(&minijl).args(["build", "--cpu", "native"]).arg(&file).arg("-o").arg(&executable))?;
        let expected = output(&mut Command::new(&executable))?;
        let reference = time(&mut julia(&file), &expected)?;
        let run = time(Command::new(&minijl).arg("run").arg(&file), &expected)?;
        println!("| {name} | {reference:.2} | {run:.2} | {:.2} |", time(&mut Command::new(&executable), &expected)?);
    }
    Ok(())
}

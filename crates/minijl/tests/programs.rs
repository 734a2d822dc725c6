//! Each program in `programs/` must print what Julia printed for it, which is in the `.out` file beside it.

use libtest_mimic::{Arguments, Failed, Trial};
use std::path::Path;
use std::process::Command;

const MINIJL: &str = env!("CARGO_BIN_EXE_minijl");

fn prints_expected(command: &mut Command, program: &Path) -> Result<(), Failed> {
    let (done, expected) = (command.output()?, std::fs::read_to_string(program.with_extension("out"))?);
    let [printed, complaints] = [done.stdout, done.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    match printed == expected && done.status.success() {
        true => Ok(()),
        false => Err(format!("{}\n{complaints}\nprinted:\n{printed}\nexpected:\n{expected}", done.status).into()),
    }
}

fn builds(program: &Path) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let executable = folder.path().join("built");
    Command::new(MINIJL).arg("build").arg(program).arg("-o").arg(&executable).status()?;
    prints_expected(Command::new(executable).env_clear(), program)
}

fn main() -> std::io::Result<()> {
    let mut trials = Vec::new();
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("programs"))? {
        let program = entry?.path();
        let Some(name) = program.file_name().and_then(|name| name.to_str()?.strip_suffix(".jl")) else { continue };
        for flags in ["-O0 --gc-stress", "-O1", "-O2 --gc-stress", "-O3"] {
            let program = program.clone();
            let run =
                move || prints_expected(Command::new(MINIJL).arg("run").args(flags.split(' ')).arg(&program), &program);
            trials.push(Trial::test(format!("{name} {flags}"), run));
        }
        trials.push(Trial::test(format!("{name} built"), move || builds(&program)));
    }
    assert!(!trials.is_empty(), "there are no programs");
    trials.sort_by(|first, second| first.name().cmp(second.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

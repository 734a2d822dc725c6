//! Runs the files in `ir-tests/`. Its README gives their format.

mod checks;

use libtest_mimic::{Arguments, Trial};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../ir-tests");
    let mut trials = Vec::new();
    for path in
        files_under(&root).into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "ll"))
    {
        let (text, before) = (std::fs::read_to_string(&path).unwrap(), trials.len());
        let name = path.strip_prefix(&root).unwrap().display().to_string();
        for (kind, flags) in text.lines().filter_map(|line| line.strip_prefix("; ")?.split_once(':')) {
            if matches!(kind, "opt" | "compile" | "run" | "refuse") {
                let test = Test {
                    path: path.clone(),
                    text: text.clone(),
                    flags: flags.split_whitespace().map(String::from).collect(),
                };
                let (ignored, owned) = (kind == "run" && !can_run(flags), kind.to_string());
                trials.push(
                    Trial::test(format!("{name} {kind}{flags}"), move || Ok(test.run(&owned)?))
                        .with_ignored_flag(ignored),
                );
            }
        }
        if trials.len() == before {
            trials.push(Trial::test(name, || Err("the file has no directive".into())));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

const ARM_TRIPLE: &str = "-mtriple=aarch64";
const ARM_COMPILER: &str = "aarch64-linux-gnu-gcc";
const ARM_EMULATOR: &str = "qemu-aarch64";

fn can_run(flags: &str) -> bool {
    let exists = |program| Command::new(program).arg("--version").output().is_ok();
    if flags.contains(ARM_TRIPLE) { exists(ARM_COMPILER) && exists(ARM_EMULATOR) } else { host_can_run(flags) }
}

#[cfg(target_arch = "x86_64")]
fn host_can_run(flags: &str) -> bool {
    match flags.split_whitespace().find_map(|flag| flag.strip_prefix("-mcpu=")) {
        Some("x86-64-v4") => is_x86_feature_detected!("avx512vl"),
        Some("x86-64" | "x86-64-v2" | "native") | None => true,
        Some(_) => is_x86_feature_detected!("avx2"),
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn host_can_run(_: &str) -> bool {
    false
}

struct Test {
    path: PathBuf,
    text: String,
    flags: Vec<String>,
}

/// Gives standard output and then standard error.
fn output_of(command: &mut Command, status: i32) -> Result<String, String> {
    let done = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    let text = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    if done.status.code() == Some(status) { Ok(text) } else { Err(format!("{command:?}: {}\n{text}", done.status)) }
}

impl Test {
    fn run(&self, kind: &str) -> Result<(), String> {
        let folder = tempfile::tempdir().unwrap();
        let command = |first: &[&str]| {
            let mut planish = Command::new(env!("CARGO_BIN_EXE_planish"));
            planish.current_dir(&folder).args(first).args(&self.flags).arg(&self.path);
            planish
        };
        let mut planish = command(match kind {
            "refuse" => &[],
            "opt" => &["opt", "-verify-each"],
            _ => &["compile", "-verify-each"],
        });
        if kind != "run" {
            return checks::check(&self.text, &output_of(&mut planish, (kind == "refuse").into())?);
        }
        output_of(planish.args(["-o", "test.o"]), 0)?;
        self.link_and_run(folder.path(), "test.o")?;
        // Without `-verify-each`, bodies are streamed through the module passes that allow it.
        output_of(command(&["compile"]).args(["-filetype=asm", "-o", "test.s"]), 0)?;
        self.link_and_run(folder.path(), "test.s")
    }

    fn link_and_run(&self, folder: &Path, file: &str) -> Result<(), String> {
        let companion = Some(self.path.with_extension("c")).filter(|path| path.exists());
        let fixed = self.flags.iter().any(|flag| flag == "-relocation-model=static").then_some("-no-pie");
        let link = [file, "-o", "test", "-Wl,-z,text,--fatal-warnings", "-pthread", "-lm"];
        let (mut compiler, mut program) = (Command::new("cc"), Command::new(folder.join("test")));
        if self.flags.iter().any(|flag| flag.starts_with(ARM_TRIPLE)) {
            (compiler, program) = (Command::new(ARM_COMPILER), Command::new(ARM_EMULATOR));
            program.args(["-L", "/usr/aarch64-linux-gnu"]).arg(folder.join("test"));
        }
        output_of(compiler.current_dir(folder).args(companion).args(fixed).args(link), 0)?;
        let printed = output_of(&mut program, 0)?;
        let expected: Vec<&str> =
            self.text.lines().filter_map(|line| line.strip_prefix("; OUTPUT:")).map(str::trim).collect();
        if printed.lines().map(str::trim).eq(expected.iter().copied()) {
            return Ok(());
        }
        Err(format!("expected:\n{}\n{file} printed:\n{printed}", expected.join("\n")))
    }
}

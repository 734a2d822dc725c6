//! Runs the compilers and other programs that the fuzzer drives.

use crate::arch::Arch;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const SECONDS: &str = "120";

pub(crate) struct Tools {
    pub planish: PathBuf,
    pub arch: Arch,
    /// Holds the compiled harness, and a folder for each run.
    scratch: tempfile::TempDir,
}

impl Tools {
    pub fn new(planish: &Path, arch: Arch) -> Result<Self, String> {
        let planish = planish.canonicalize().map_err(|error| format!("{}: {error}", planish.display()))?;
        let tools = Self { planish, arch, scratch: tempfile::tempdir().map_err(|error| error.to_string())? };
        tools.require(arch.emulator().get(..1).unwrap_or_default())?;
        write(&tools.scratch.path().join("harness.c"), include_str!("harness.c"))?;
        tools.run(tools.scratch.path(), &[arch.c_compiler(), "-O1", "-c", "harness.c"])?;
        Ok(tools)
    }

    /// Fails unless all these programs can be started.
    pub fn require(&self, programs: &[&str]) -> Result<(), String> {
        match programs
            .iter()
            .find(|program| Command::new(program).arg("--version").current_dir(&self.scratch).output().is_err())
        {
            Some(missing) => Err(format!("`{missing}` is not on the PATH; `xtask/peers/install` installs it")),
            None => Ok(()),
        }
    }

    /// An empty folder, from which the harness is `../harness.o`.
    pub fn folder(&self) -> Result<tempfile::TempDir, String> {
        tempfile::tempdir_in(&self.scratch).map_err(|error| error.to_string())
    }

    /// Runs a command under a time limit. `planish` stands for the one under test.
    pub fn attempt(&self, folder: &Path, words: &[impl AsRef<str>]) -> Result<Output, String> {
        let words = words
            .iter()
            .map(|word| if word.as_ref() == "planish" { self.planish.as_os_str() } else { OsStr::new(word.as_ref()) });
        Command::new("timeout").arg(SECONDS).args(words).current_dir(folder).output().map_err(|error| error.to_string())
    }

    /// Gives the standard output of a command that must succeed.
    pub fn run(&self, folder: &Path, words: &[impl AsRef<str>]) -> Result<String, String> {
        let done = self.attempt(folder, words)?;
        if done.status.success() {
            Ok(String::from_utf8_lossy(&done.stdout).into_owned())
        } else {
            Err(complaint(words[0].as_ref(), &done))
        }
    }
}

pub(crate) fn complaint(program: &str, done: &Output) -> String {
    format!("{program} ended with {}: {:.500}", done.status, String::from_utf8_lossy(&done.stderr).trim())
}

pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), String> {
    std::fs::write(path, contents).map_err(|error| format!("{}: {error}", path.display()))
}

pub(crate) fn read(path: &Path) -> Result<String, String> {
    std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))
}

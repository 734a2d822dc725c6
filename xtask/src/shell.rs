//! Runs other programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

/// A command that also finds what `xtask/peers/install` installed.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let default = || std::env::home_dir().unwrap_or_default().join(".cache/planish-peers");
    let mut path = std::env::var_os("PLANISH_PEERS").map_or_else(default, PathBuf::from).join("bin:").into_os_string();
    path.extend(std::env::var_os("PATH"));
    let mut command = Command::new(program);
    command.env("PATH", path);
    command
}

/// The standard output of a command that must succeed.
pub fn output(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let missing = |error| format!("cannot run `{name}`: {error}; `xtask/peers/install` installs Julia, LLVM and clang");
    let done = command.stdin(Stdio::null()).output().map_err(missing)?;
    if !done.status.success() {
        let arguments: Vec<_> = command.get_args().map(OsStr::to_string_lossy).collect();
        let said = String::from_utf8_lossy(&done.stderr);
        return Err(format!("`{name} {}` ended with {}\n{said:.2000}", arguments.join(" "), done.status).into());
    }
    Ok(String::from_utf8_lossy(&done.stdout).into_owned())
}

pub fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

/// Builds a binary for release, or with the profile that `PLANISH_PROFILE` names, and gives its path.
pub fn build(package: &str, binary: &str) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root()).args(["build", "--message-format=json-render-diagnostics", "-p", package, "--profile"]);
    cargo.arg(std::env::var_os("PLANISH_PROFILE").unwrap_or("release".into()));
    let messages = output(cargo.stderr(Stdio::inherit()))?;
    let messages = messages.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    let mut built = messages.filter_map(|message| message["executable"].as_str().map(PathBuf::from));
    Ok(built.find(|path| path.ends_with(binary)).ok_or("cargo built no such binary")?)
}

//! Installs planish as its users do, outside the checkout.

use crate::shell::{Result, output, root};
use clap::ValueEnum;
use std::path::Path;
use std::process::{Command, Stdio};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Route {
    /// `cargo install` and a dependency, from the last commit
    Git,
    /// `cargo package`, and a dependency on what it made
    Packages,
}

/// Builds share a target folder, which is kept so that the next check is quick.
fn cargo(folder: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", root().join("target/install-check")).stderr(Stdio::inherit());
    cargo
}

pub fn run(only: Option<Route>) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    if only != Some(Route::Git) {
        from_packages(scratch.path())?;
        println!("the packaged crates build, and run the tutorial");
    }
    if only != Some(Route::Packages) {
        from_git(scratch.path())?;
        println!("from a git URL, planish installs and the tutorial runs");
    }
    Ok(())
}

fn from_git(scratch: &Path) -> Result<()> {
    let clone = scratch.join("planish.git");
    output(Command::new("git").args(["clone", "--quiet", "--bare"]).arg(root()).arg(&clone))?;
    let url = format!("file://{}", clone.display());
    run_tutorial(&scratch.join("by-git"), &format!("planish = {{ git = {url:?} }}"))?;
    output(cargo(scratch).args(["install", "--quiet", "--git", &url, "planish-cli", "--root", "installed"]))?;
    let printed =
        output(Command::new(scratch.join("installed/bin/planish")).arg("run").arg(root().join("examples/primes.ll")))?;
    if printed.starts_with("664579 primes") {
        Ok(())
    } else {
        Err(format!("the installed planish printed {printed:?}").into())
    }
}

fn from_packages(scratch: &Path) -> Result<()> {
    let metadata = output(cargo(root()).args(["metadata", "--no-deps", "--format-version=1"]))?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    let packages = metadata["packages"].as_array().into_iter().flatten().filter(|package| package["publish"].is_null());
    let names: Vec<&str> = packages.filter_map(|package| package["name"].as_str()).collect();
    // Cargo takes a version of a package to be fixed, so it must not find one from an earlier check.
    let fresh = scratch.join("target");
    output(
        cargo(root())
            .args(["package", "--quiet", "--allow-dirty", "--target-dir"])
            .arg(&fresh)
            .args(names.iter().flat_map(|&name| ["-p", name])),
    )?;
    let version = env!("CARGO_PKG_VERSION");
    let mut dependency = format!("planish = {version:?}\n[patch.crates-io]\n");
    for name in names.into_iter().filter(|name| !["planish-cli", "planish-reduce", "planish-interp"].contains(name)) {
        let archive = fresh.join(format!("package/{name}-{version}.crate"));
        output(Command::new("tar").arg("-xmf").arg(archive).current_dir(scratch))?;
        dependency += &format!("{name} = {{ path = \"../{name}-{version}\" }}\n");
    }
    run_tutorial(&scratch.join("by-packages"), &dependency)
}

/// Makes a crate with a binary for each program of the tutorial, and runs them.
fn run_tutorial(folder: &Path, dependency: &str) -> Result<()> {
    std::fs::create_dir_all(folder.join("src/bin"))?;
    let manifest =
        format!("[package]\nname = \"tutorial\"\nedition = \"2024\"\n[workspace]\n[dependencies]\n{dependency}");
    std::fs::write(folder.join("Cargo.toml"), manifest)?;
    let tutorial = std::fs::read_to_string(root().join("docs/tutorial.md"))?;
    let programs: Vec<&str> = tutorial.split("```").filter_map(|block| block.strip_prefix("rust\n")).collect();
    for (step, program) in programs.iter().enumerate() {
        std::fs::write(folder.join(format!("src/bin/step{step}.rs")), program)?;
        output(cargo(folder).args(["run", "--quiet", "--bin", &format!("step{step}")]))?;
    }
    if programs.is_empty() { Err("the tutorial has no programs".into()) } else { Ok(()) }
}

//! `cargo xtask julia-image`: Julia must boot on an image for several CPUs, give right backtraces, and pass its tests.

use crate::shell::{Result, command, output, root};
use clap::Args;
use std::path::Path;

#[derive(Args)]
pub struct Checks {
    /// Files of Julia's own tests to run, without `.jl`
    #[arg(default_values = ["backtrace", "exceptions", "float16", "intfuncs"])]
    suites: Vec<String>,
    /// The CPUs of the image. The default has a target that clones everything, and one that clones what gains
    #[arg(short = 'C', default_value = "generic;sandybridge,clone_all;haswell,base(1)")]
    cpu_target: String,
}

pub fn run(planish: &Path, checks: &Checks) -> Result<()> {
    let (script, folder) = (root().join("xtask/src/julia_image.jl"), root().join("target/programs/julia-image"));
    std::fs::create_dir_all(&folder)?;
    let (image, depot) = (folder.join("sys.so"), format!("{}:", folder.join("depot").display()));
    let mut build = command(planish);
    build.args(["julia-image", "-C", &checks.cpu_target, "-o"]).arg(&image).arg(script);
    print!("{}", output(build.env("JULIA_DEPOT_PATH", &depot).stderr(std::io::stderr()))?);
    let evaluate = |cpu: &str, code: &str| {
        let mut julia = command("julia");
        julia.args(["--startup-file=no", "--pkgimages=no", "-C", cpu, "-J"]).arg(&image);
        output(julia.args(["-e", code]).env("JULIA_DEPOT_PATH", &depot))
    };
    let cpus: Vec<&str> = checks.cpu_target.split(';').filter_map(|target| target.split(',').next()).collect();
    for cpu in &cpus {
        print!("{cpu}: {}", evaluate(cpu, "InImage.check()")?);
    }
    // Each CPU has its share of the suites, the newest first.
    for (suite, cpu) in checks.suites.iter().zip(cpus.iter().rev().cycle()) {
        let folder = r#"cd(joinpath(Sys.BINDIR, Base.DATAROOTDIR, "julia", "test"))"#;
        evaluate(cpu, &format!(r#"using Test, Random; {folder}; include(abspath("{suite}.jl"))"#))?;
        println!("{cpu}: {suite}.jl passes");
    }
    Ok(())
}

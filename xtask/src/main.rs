//! The project's automation: `cargo xtask --help`.

mod bench;
mod compare;
mod count;
mod debugger;
mod install;
mod julia_image;
mod levels;
mod minijl;
mod programs;
mod shell;

use clap::{Args, Parser};
use shell::{Result, build, root};
use std::process::{Command, ExitCode};

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Run a module's default pipeline, or the one that -passes= gives, and print the result
    RunPipeline {
        /// The file, and any flags of `planish opt`
        #[arg(required = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Print compile time and run time beside LLVM's, for the programs in benches/
    Bench(Selection),
    /// Plot compile time against run time at each level, in docs/levels.svg
    Levels(Selection),
    /// Check that the programs in benches/ give what Julia, clang and rustc make them give
    Compare(Selection),
    /// Print the instructions that the programs in benches/ execute on AArch64, and their code size, beside clang's
    Count(Selection),
    /// Check AArch64's encodings against llvm-mc and GNU as
    Encodings,
    /// Check that gdb, addr2line and llvm-dwarfdump read the debug info
    Debugger,
    /// Check that planish installs, and that a new crate that depends on it runs the tutorial
    Install {
        /// The default is both
        route: Option<install::Route>,
    },
    /// Check that real Julia prints the expected output of minijl's programs
    Minijl {
        /// Write what Julia prints as the expected output
        #[arg(long)]
        update: bool,
    },
    /// Print the whole-process times of minijl and Julia
    MinijlTimes,
    /// Build a system image for several CPUs, and check that Julia works on it
    JuliaImage(julia_image::Checks),
    /// Fuzz against the interpreter and LLVM
    #[command(disable_help_flag = true)]
    Fuzz {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

#[derive(Args, Clone)]
struct Selection {
    /// Only the programs whose paths hold one of these
    names: Vec<String>,
    /// The optimization level
    #[arg(short = 'O', default_value = "2")]
    level: String,
    /// The CPU to compile for
    #[arg(long, default_value = "x86-64-v3")]
    cpu: String,
    /// Compile the C and C++ programs for AArch64, and run them under qemu
    #[arg(long)]
    aarch64: bool,
    /// Give the native programs debug info, have llvm-dwarfdump verify it, and go through assembly text
    #[arg(long)]
    debug_and_assembly: bool,
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(why) => {
            eprintln!("error: {why}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<bool> {
    let planish = || build("planish-cli", "planish");
    match task {
        Task::RunPipeline { arguments } => {
            Ok(Command::new(planish()?).args(["opt", "-O2"]).args(arguments).status()?.success())
        }
        Task::Bench(selection) => bench::run(&programs::Setup::new(planish()?, selection)?).map(|()| true),
        Task::Levels(selection) => levels::run(&planish()?, &selection).map(|()| true),
        Task::Compare(selection) => compare::run(&programs::Setup::new(planish()?, selection)?),
        Task::Count(selection) => {
            count::run(&programs::Setup::new(planish()?, Selection { aarch64: true, ..selection })?).map(|()| true)
        }
        Task::Encodings => Ok(shell::command(build("planish-fuzz", "check-encodings")?).status()?.success()),
        Task::Debugger => debugger::run(&planish()?).map(|()| true),
        Task::JuliaImage(checks) => julia_image::run(&planish()?, &checks).map(|()| true),
        Task::Install { route } => install::run(route).map(|()| true),
        Task::Minijl { update } => minijl::confirm(update),
        Task::MinijlTimes => minijl::print_times().map(|()| true),
        Task::Fuzz { arguments } => {
            let mut fuzzer = shell::command(build("planish-fuzz", "planish-fuzz")?);
            fuzzer.arg("--planish").arg(planish()?).arg("--findings").arg(root().join("target/fuzz"));
            Ok(fuzzer.args(arguments).status()?.success())
        }
    }
}

//! A compiler for a subset of Julia, which uses only planish's public API.
//!
//! | stage | module |
//! |---|---|
//! | text to syntax | `syntax` |
//! | definitions, and the library in `library/` | `program` |
//! | syntax to flow graphs | `flow` |
//! | types, dispatch and specialization | `inference`, `types` |
//! | a planish module | `codegen` |
//! | the collector, exceptions and output | `runtime` |

mod codegen;
mod diagnostic;
mod flow;
mod inference;
mod output;
mod program;
mod runtime;
mod syntax;
mod types;

use clap::{Args, Parser, ValueEnum};
use diagnostic::{Diagnostic, Source};
use planish::{Level, Module, Options};
use std::path::PathBuf;
use std::process::ExitCode;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// The stages recurse on syntax and on calls.
const STACK_BYTES: usize = 1 << 30;
const MAX_SOURCE_BYTES: u64 = 16 << 20;

/// A compiler for a subset of Julia
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Compile a program in memory and run it
    Run(Job),
    /// Compile a program to an executable, which needs `cc`
    Build {
        #[command(flatten)]
        job: Job,
        /// The executable. The default is the file's name without `.jl`
        #[arg(short)]
        output: Option<PathBuf>,
    },
}

#[derive(Args)]
struct Job {
    file: PathBuf,
    /// The level of Julia's pipeline
    #[arg(short = 'O', default_value_t = 2, value_parser = clap::value_parser!(u8).range(0..=3))]
    level: u8,
    /// The CPU to compile for. The default is `native` to run, and the baseline to build
    #[arg(long)]
    cpu: Option<String>,
    /// Print the IR, as it is before or after optimizing, and do nothing else
    #[arg(long, value_name = "WHEN", num_args = 0..=1, require_equals = true, default_missing_value = "after")]
    emit_ir: Option<Stage>,
    /// Collect at every allocation, and poison what is freed
    #[arg(long)]
    gc_stress: bool,
    /// Verify the IR after each pass
    #[arg(long)]
    verify_each: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Stage {
    Before,
    After,
}

fn main() -> ExitCode {
    let command = Command::parse();
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| run(command));
    match thread.map(std::thread::JoinHandle::join) {
        Ok(Ok(Ok(()))) => return ExitCode::SUCCESS,
        Ok(Ok(Err(failure))) => eprintln!("error: {failure}"),
        Ok(Err(panic)) => std::panic::resume_unwind(panic),
        Err(error) => eprintln!("error: cannot start the compiler's thread: {error}"),
    }
    ExitCode::FAILURE
}

fn run(command: Command) -> Result<(), Failure> {
    let (Command::Run(job) | Command::Build { job, .. }) = &command;
    let (module, mut options) = (job.module()?, Options::default());
    options.level = [Level::O0, Level::O1, Level::O2, Level::O3][usize::from(job.level)];
    options.cpu = job.cpu.clone().or(matches!(command, Command::Run(_)).then(|| "native".into()));
    options.diagnostics.verify_each = job.verify_each;
    match (job.emit_ir, &command) {
        (Some(Stage::Before), _) => output::print(&module.to_string()),
        (Some(Stage::After), _) => output::print(module.optimize(&options)?.product()),
        (None, Command::Run(_)) => output::run(module, &options),
        (None, Command::Build { output, .. }) => {
            let executable = output.clone().or_else(|| job.file.file_stem().map(PathBuf::from)).unwrap_or_default();
            if executable.canonicalize().ok() == job.file.canonicalize().ok() {
                return Err("the executable would replace the program; name another with `-o`".into());
            }
            output::link(module.compile(&options)?.product(), &executable)
        }
    }
}

impl Job {
    fn module(&self) -> Result<Module, Failure> {
        let name = self.file.display().to_string();
        if self.file.metadata().is_ok_and(|found| found.len() > MAX_SOURCE_BYTES) {
            return Err(format!("{name}: a program takes at most {} MiB", MAX_SOURCE_BYTES >> 20).into());
        }
        let text = std::fs::read_to_string(&self.file).map_err(|error| format!("{name}: {error}"))?;
        let source = Source { name: &name, text: &text };
        let located = |Diagnostic { at, message }| {
            let file = if at.is_in_library() { &program::LIBRARY[usize::from(at.file) - 1] } else { &source };
            format!("{message}\n{}", runtime::excerpt::render(file.name, file.text, at.offset as usize))
        };
        let mut inferred = program::Program::load(&text).and_then(inference::infer).map_err(located)?;
        Ok(codegen::generate(&mut inferred, &source, self.gc_stress)?)
    }
}

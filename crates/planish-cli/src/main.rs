//! The `planish` command.

mod arguments;
mod emission;
mod failure;
mod files;
mod julia_image;
mod reduce;
mod run;

use arguments::{Command, Job};
use failure::Failure;
use planish::{Options, Output};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

fn main() -> ExitCode {
    match run(arguments::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("{}", failure.message);
            failure.status.into()
        }
    }
}

fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Reduce(reduction) => reduction.run(),
        Command::JuliaImage(image) => image.run(),
        Command::Run(program) => program.run(),
        Command::Opt { job, disable_output, .. } => {
            let optimize = |source: &[u8], options: &Options| match job.level {
                Some(_) => planish::optimize_at_level(source, options),
                None => planish::optimize(source, options),
            };
            let output = job.output.as_deref().unwrap_or(Path::new("-"));
            run_job(&job, &job.options(), optimize, (!disable_output).then_some(output))
        }
        Command::Compile { job, emission } => {
            let mut options = job.options();
            emission.apply(&mut options);
            let named_after = |file: &PathBuf| match file.file_stem().filter(|_| !files::is_standard_stream(file)) {
                Some(stem) => Path::new(stem).with_added_extension(emission.extension()),
                None => Path::new("out").with_extension(emission.extension()),
            };
            let output = job.output.clone().or(job.file.as_ref().map(named_after));
            run_job(&job, &options, |source, options| planish::compile(source, options), output.as_deref())
        }
    }
}

fn start_threads(count: Option<std::num::NonZeroUsize>) -> Result<(), Failure> {
    const STACK_BYTES: usize = 8 << 20;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count.map_or(0, usize::from)).stack_size(STACK_BYTES);
    pool.use_current_thread().build_global().map_err(Failure::new)
}

fn run_job<T: AsRef<[u8]>>(
    job: &Job,
    options: &Options,
    work: impl FnOnce(&[u8], &Options) -> Result<Output<T>, planish::Error>,
    destination: Option<&Path>,
) -> Result<(), Failure> {
    let Some(file) = job.file.as_deref().filter(|_| !job.print_passes) else {
        return files::write(Path::new("-"), planish::describe_passes().as_bytes());
    };
    start_threads(job.jobs)?;
    let source = files::read(file)?;
    let output = work(&source, options).map_err(|error| Failure::of_run(file, &source, &error))?;
    if let Some(function) = &job.watching.dump_html {
        let page =
            output.history_page().ok_or_else(|| Failure::new(format_args!("no pass ran on a function @{function}")))?;
        files::write(Path::new(&format!("{}.html", function.replace('/', "_"))), page.as_bytes())?;
    }
    if let Some(path) = destination {
        files::write(path, output.product().as_ref())?;
    }
    eprint!("{}", output.report());
    // The process is about to end, and freeing a module piece by piece takes time.
    std::mem::forget(output);
    Ok(())
}

//! Fuzzes planish against its interpreter and LLVM. `cargo xtask fuzz` builds and runs it.

mod arch;
mod differential;
mod generate;
mod outside;
mod route;
mod tools;

use arch::Arch;
use clap::{Parser, ValueEnum};
use differential::Tally;
use generate::{BATCH, Family};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use tools::Tools;

#[derive(Parser)]
#[command(
    name = "cargo xtask fuzz",
    about = "Fuzzes planish against its interpreter and LLVM",
    args_override_self = true
)]
struct Arguments {
    /// Where programs come from
    #[arg(long, default_value = "generated")]
    source: Source,
    /// The target. AArch64's programs run under qemu
    #[arg(long, default_value = "x86-64")]
    arch: Arch,
    /// The seeds, as FIRST:END [default: fresh ones]
    #[arg(long, value_parser = parse_range)]
    seeds: Option<Range<u64>>,
    /// How many fresh seeds to run
    #[arg(long, default_value_t = 2000, conflicts_with_all = ["seeds", "seconds"])]
    count: u64,
    /// Run fresh seeds for this long
    #[arg(long)]
    seconds: Option<u64>,
    /// Run only this family of generated programs
    #[arg(long)]
    family: Option<Family>,
    /// Stop after this many failures
    #[arg(long, default_value_t = 3)]
    max_failures: usize,
    /// Run the programs of this file along --route
    #[arg(long, requires = "route")]
    repeat: Option<PathBuf>,
    /// The stages that a failure's report names
    #[arg(long)]
    route: Option<String>,
    /// The planish to test
    #[arg(long, default_value = "target/release/planish")]
    planish: PathBuf,
    /// Where failing inputs go
    #[arg(long, default_value = "target/fuzz")]
    findings: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Source {
    /// planish's own generators
    Generated,
    /// C programs from csmith
    Csmith,
    /// Modules from llvm-stress, which are only compiled
    Stress,
    /// Damaged text and bitcode, for the readers
    Reader,
}

fn parse_range(text: &str) -> Result<Range<u64>, String> {
    let bounds = text.split_once(':').and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    bounds
        .filter(|range: &Range<u64>| !range.is_empty() && range.end < 1 << 40)
        .ok_or("expected FIRST:END, below 2^40".into())
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(why) => {
            eprintln!("error: {why}");
            ExitCode::from(2)
        }
    }
}

fn run(arguments: &Arguments) -> Result<bool, String> {
    if arguments.arch != Arch::X86_64 && arguments.source != Source::Generated {
        return Err("only generated programs have a choice of target".into());
    }
    let tools = Tools::new(&arguments.planish, arguments.arch)?;
    if let (Some(file), Some(route)) = (&arguments.repeat, &arguments.route) {
        let found = differential::difference(&tools, route, &tools::read(file)?)?;
        println!("{}", found.as_deref().unwrap_or("agrees with the interpreter"));
        return Ok(found.is_none());
    }
    tools.require(match arguments.source {
        Source::Generated => &["opt-19", "llc-19", "julia-llvm"],
        Source::Csmith => &["csmith", "clang-19"],
        Source::Stress => &["llvm-stress-19"],
        Source::Reader => &["opt-19", "llvm-dis-19", "prlimit"],
    })?;
    let (first, count) =
        (fastrand::u64(1 << 10..1 << 24) * BATCH, if arguments.seconds.is_some() { 1 << 30 } else { arguments.count });
    let seeds = arguments.seeds.clone().unwrap_or(first..first + count);
    let style = ProgressStyle::with_template("{spinner} {pos} programs, {per_sec}, {elapsed}")
        .map_err(|error| error.to_string())?;
    let (progress, total, start) =
        (ProgressBar::no_length().with_style(style), Mutex::new(Tally::default()), Instant::now());
    let goes_on = |_: &Range<u64>| {
        let in_time = arguments.seconds.is_none_or(|seconds| start.elapsed() < Duration::from_secs(seconds));
        in_time && total.lock().expect("no thread panicked").failures.len() < arguments.max_failures
    };
    let size = if arguments.source == Source::Generated { BATCH } else { 1 };
    let batches = (seeds.start / size..seeds.end.div_ceil(size))
        .map(|batch| seeds.start.max(batch * size)..seeds.end.min((batch + 1) * size));
    let wanted = batches.filter(|batch| arguments.family.is_none_or(|family| family == Family::of_seed(batch.start)));
    wanted.take_while(goes_on).par_bridge().try_for_each(|batch| {
        let tally = run_batch(&tools, arguments, batch)?;
        tally.failures.iter().for_each(|failure| progress.suspend(|| println!("{failure}")));
        progress.inc(tally.passed);
        let mut total = total.lock().expect("no thread panicked");
        total.passed += tally.passed;
        total.without_reference += tally.without_reference;
        total.failures.extend(tally.failures);
        Ok::<(), String>(())
    })?;
    progress.finish_and_clear();
    let (Tally { passed, without_reference, failures }, seconds) =
        (total.into_inner().expect("no thread panicked"), start.elapsed().as_secs_f64());
    let (failed, rate) = (failures.len(), passed as f64 / seconds);
    println!(
        "{passed} programs passed from seed {}, {failed} failed; {without_reference} had no verdict from LLVM; {seconds:.0} s, {rate:.0} a second",
        seeds.start
    );
    Ok(failed == 0 && passed > 2 * without_reference)
}

fn run_batch(tools: &Tools, arguments: &Arguments, seeds: Range<u64>) -> Result<Tally, String> {
    let test = match arguments.source {
        Source::Generated => return differential::run_batch(tools, seeds, &arguments.findings),
        Source::Csmith => outside::csmith,
        Source::Stress => outside::stress,
        Source::Reader => outside::reader,
    };
    let keep = arguments.findings.join(format!("{:?}-{}.ll", arguments.source, seeds.start).to_lowercase());
    Ok(match outside::run(tools, test, seeds.start, &keep) {
        Ok(judged) => Tally { passed: judged.into(), without_reference: (!judged).into(), failures: Vec::new() },
        Err(why) => Tally { failures: vec![why], ..Tally::default() },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_family_is_valid_and_well_defined() {
        for seed in (0..8 * BATCH).step_by(5) {
            let text = Family::of_seed(seed).prelude() + &generate::program(seed, false);
            let module = route::parse(&text).unwrap_or_else(|why| panic!("seed {seed}: {why}"));
            let outcome = route::interpret(&module, &format!("p{seed}"), true);
            assert!(outcome.as_ref().err().is_none_or(|why| why.contains("this long")), "seed {seed}: {outcome:?}");
        }
    }
}

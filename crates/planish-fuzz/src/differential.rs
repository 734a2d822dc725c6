//! Sends batches of generated programs along every route, and looks into any result that differs.

use crate::arch::Arch;
use crate::generate::{self, Family};
use crate::route::{self, Outcome, Routes};
use crate::tools::{Tools, write};
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

const REDUCING_TIME: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct Tally {
    pub passed: u64,
    /// Of those, the programs that LLVM gets wrong or cannot compile.
    pub without_reference: u64,
    pub failures: Vec<String>,
}

struct Program {
    name: String,
    text: String,
    expected: Outcome,
}

/// The seed's program. One that turns out undefined is made again without daring flags, and one that runs too long
/// gives way to another.
fn defined_program(arch: Arch, seed: u64, prelude: &str) -> Result<Program, String> {
    const STRIDE: u64 = generate::BATCH << 40;
    let mut reason = String::new();
    for (seed, daring) in [(seed, true), (seed, false), (seed + STRIDE, false), (seed + 2 * STRIDE, false)] {
        let (name, text) = (format!("p{seed}"), generate::program_for(arch, seed, daring));
        match route::interpret(&route::parse(&format!("{prelude}{text}"))?, &name, true) {
            Err(why) if daring || why.contains("this long") => reason = why,
            expected => return expected.map(|expected| Program { name, text, expected: Ok(expected) }),
        }
    }
    Err(reason)
}

/// The seeds lie within one batch.
pub(crate) fn run_batch(tools: &Tools, seeds: Range<u64>, findings: &Path) -> Result<Tally, String> {
    let family = Family::of_seed(seeds.start);
    let (prelude, routes) = (
        family.prelude_for(tools.arch),
        Routes::choose(&mut fastrand::Rng::with_seed(seeds.start / generate::BATCH), family, tools.arch),
    );
    let make = |seed| {
        defined_program(tools.arch, seed, &prelude)
            .map_err(|why| format!("the generator is at fault for seed {seed}: {why}"))
    };
    let programs: Vec<Program> = seeds.map(make).collect::<Result<_, _>>()?;
    let all: Vec<&Program> = programs.iter().collect();
    let unsound = wrong_programs(tools, &routes.reference, &prelude, &all, usize::MAX);
    let mut sound = all.clone();
    sound.retain(|program| !unsound.iter().any(|other| other.name == program.name));
    let own = routes.own.iter().map(|route| (route, &all));
    for (route, programs) in own.chain(routes.crosswise.iter().map(|route| (route, &sound))) {
        for program in wrong_programs(tools, route, &prelude, programs, programs.len()) {
            let text = format!("{prelude}{}", program.text);
            if !is_fault_of_llvm(tools, route, &text) {
                return Ok(Tally {
                    failures: vec![investigate(tools, route, &text, &program.name, findings)?],
                    ..Tally::default()
                });
            }
        }
    }
    Ok(Tally { passed: programs.len() as u64, without_reference: unsound.len() as u64, failures: Vec::new() })
}

/// Up to `limit` programs that go wrong on the route. If the route breaks off, each half is tried on its own.
fn wrong_programs<'p>(
    tools: &Tools,
    route: &str,
    prelude: &str,
    programs: &[&'p Program],
    limit: usize,
) -> Vec<&'p Program> {
    let text = programs.iter().fold(prelude.to_string(), |text, program| text + &program.text);
    let names: Vec<String> = programs.iter().map(|program| program.name.clone()).collect();
    match route::follow(tools, route, &text, &names) {
        Ok(outcomes) if outcomes.len() == programs.len() => programs
            .iter()
            .zip(outcomes)
            .filter(|(program, outcome)| program.expected != *outcome && !is_too_wide(outcome))
            .map(|pair| *pair.0)
            .collect(),
        _ if programs.len() <= 1 => programs.to_vec(),
        _ => {
            let (first, second) = programs.split_at(programs.len() / 2);
            let mut wrong = wrong_programs(tools, route, prelude, first, limit);
            if wrong.is_empty() || limit == usize::MAX {
                wrong.extend(wrong_programs(tools, route, prelude, second, limit));
            }
            wrong
        }
    }
}

/// The optimizer may make an integer that the interpreter cannot hold. The routes that run machine code judge those.
fn is_too_wide(outcome: &Outcome) -> bool {
    outcome.as_ref().is_err_and(|why| why.starts_with("Unsupported(\"the type i"))
}

/// Whether planish's optimizer gave a module that is valid for LLVM and right in the interpreter, so that only LLVM's
/// back end can be wrong. Or whether LLVM, given half of the module, also fails on the whole without planish.
fn is_fault_of_llvm(tools: &Tools, route: &str, text: &str) -> bool {
    if route.starts_with("calle")
        && let Some(cpu) = route.split(' ').find(|word| word.starts_with("-mcpu="))
    {
        return matches!(difference(tools, &format!("llc-19 -O0 {cpu}"), text), Ok(Some(_)));
    }
    let Some((ours, theirs)) =
        route.split_once(" | ").filter(|stages| stages.0.starts_with("planish opt") && stages.1 != "interpret")
    else {
        return false;
    };
    let verifier = if theirs.starts_with("julia-llvm") { "julia-llvm opt" } else { "opt-19" };
    matches!(difference(tools, &format!("{ours} | {verifier} -S -passes=verify | interpret"), text), Ok(None))
}

/// How the route's results differ from the interpreter's, if they do. Fails unless the programs are well defined.
pub(crate) fn difference(tools: &Tools, route: &str, text: &str) -> Result<Option<String>, String> {
    let module = route::parse(text)?;
    let names = route::programs(&module);
    let expected: Vec<String> =
        names.iter().map(|name| route::interpret(&module, name, true)).collect::<Result<_, _>>()?;
    Ok(match route::follow(tools, route, text, &names) {
        Err(why) => Some(why),
        Ok(outcomes) => expected.iter().zip(outcomes).find_map(|(expected, outcome)| match outcome {
            Ok(actual) => {
                (actual != *expected).then(|| format!("gives {actual}where the interpreter gives {expected}"))
            }
            Err(why) => Some(why),
        }),
    })
}

/// Names the first pass at fault, and writes a reduced file.
fn investigate(tools: &Tools, route: &str, text: &str, name: &str, findings: &Path) -> Result<String, String> {
    let (culprit, route) = blame(tools, route, text).unwrap_or_else(|| ("the back end".into(), route.into()));
    let symptom =
        difference(tools, &route, text)?.unwrap_or_else(|| "goes wrong only beside the rest of its batch".into());
    // A smaller program must go wrong in the same way.
    let kind = |symptom: &str| {
        symptom.split([' ', '"']).filter(|word| word.chars().all(char::is_alphabetic)).take(9).collect::<String>()
    };
    let (deadline, wanted) = (Instant::now() + REDUCING_TIME, kind(&symptom));
    let same = |other: String| (other.starts_with("gives") && symptom.starts_with("gives")) || kind(&other) == wanted;
    let fails = |text: &str| {
        Instant::now() < deadline && difference(tools, &route, text).is_ok_and(|found| found.is_some_and(same))
    };
    let reduced = planish_reduce::reduce(text, fails, |_| {}).map_err(|error| error.to_string())?;
    let path = findings.join(format!("{name}.ll"));
    let command = format!("cargo xtask fuzz --arch {} --repeat {} --route '{route}'", tools.arch, path.display());
    std::fs::create_dir_all(findings).map_err(|error| error.to_string())?;
    write(&path, format!("; {command}\n{reduced}"))?;
    Ok(format!("@{name} fails in {culprit}: {symptom}\n  {command}"))
}

/// If the optimizer alone goes wrong, the first pass after which it does, and a quicker route that shows it.
fn blame(tools: &Tools, route: &str, text: &str) -> Option<(String, String)> {
    let stage = route.split(" | ").next().filter(|stage| stage.starts_with("planish"))?.replace(" compile ", " opt ");
    let stage = stage.replace(" -verify-each", "") + " -verify-each";
    let fails = |limit: usize| {
        matches!(difference(tools, &format!("{stage} -opt-bisect-limit={limit} | interpret"), text), Ok(Some(_)))
    };
    let folder = tools.folder().ok()?;
    write(&folder.path().join("input.ll"), text).ok()?;
    let words: Vec<&str> = stage.split(' ').chain(["-opt-bisect-limit=-1", "input.ll"]).collect();
    let log = String::from_utf8(tools.attempt(folder.path(), &words).ok()?.stderr).ok()?;
    let runs: Vec<&str> =
        log.lines().filter_map(|line| line.strip_prefix("BISECT: ")?.split_once(") ")).map(|run| run.1).collect();
    let first =
        fails(runs.len()).then(|| (0..runs.len()).collect::<Vec<_>>().partition_point(|&limit| !fails(limit)))?;
    let culprit = first
        .checked_sub(1)
        .map_or("a required pass".into(), |index| format!("`{}`", runs[index].replacen(" on ", "` on `", 1)));
    Some((culprit, format!("{stage} | interpret")))
}

//! A route from a module's text to its programs' results, such as `planish opt -O2 | llc-19 -O0`.
//!
//! Each stage is a command that gets the last one's output. The last makes an object, which is run, or is the word
//! `interpret`. A first stage `callers` or `callees` sends only that half of the module on, and the other to LLVM.

use crate::arch::Arch;
use crate::generate::{CALLEE_SUFFIX, Family};
use crate::tools::{Tools, read, write};
use fastrand::Rng;
use planish_format::{ReadOptions, print_module, read_module};
use planish_interp::{Machine, Stop, Val};
use planish_ir::Module;
use std::path::Path;

const INPUTS: [[u64; 3]; 3] = [
    [0x9e37_79b9_7f4a_7c15, 0x4005_bf0a_8b14_5769, 0xc2b2_ae3d_27d4_eb4f],
    [37, 2, u64::MAX],
    [0x1234_5678_9abc_def0, 1 << 63, 0x7fff_ffff],
];

/// A program's checksums, or why there are none.
pub(crate) type Outcome = Result<String, String>;

pub(crate) fn parse(text: &str) -> Result<Module, String> {
    read_module(text, ReadOptions::EVERYTHING).map(|read| read.0).map_err(|error| {
        let line = text[..error.offset().unwrap_or(0)].matches('\n').count();
        format!("{error}, at `{}`", text.lines().nth(line).unwrap_or_default().trim())
    })
}

/// The names of the module's programs.
pub(crate) fn programs(module: &Module) -> Vec<String> {
    let names = module.functions().map(|body| module.cx.global(body.id()).display_name().into_owned());
    names.filter(|name| name.strip_prefix('p').is_some_and(|seed| seed.parse::<u64>().is_ok())).collect()
}

/// With `strict`, a program whose result LLVM's semantics leave open fails.
pub(crate) fn interpret(module: &Module, program: &str, strict: bool) -> Outcome {
    let describe = |stop: Stop| format!("{stop:?}");
    let (mut machine, id) =
        (Machine::new(module).map_err(describe)?, module.cx.find_global(program).ok_or("the program is gone")?);
    (machine.strict, machine.fuel) = (strict, if strict { 300_000 } else { 3_000_000 });
    let checksum = |input: &[u64; 3]| {
        Ok(format!(
            "{:x} ",
            machine.call(id, &input.map(Val::of)).map_err(describe)?.bits().ok_or("the result is poison")?
        ))
    };
    INPUTS.iter().map(checksum).collect()
}

/// The outcome of each of `programs`, or why the route broke off.
pub(crate) fn follow(tools: &Tools, route: &str, text: &str, programs: &[String]) -> Result<Vec<Outcome>, String> {
    let folder = tools.folder()?;
    let table: String = programs.iter().map(|name| format!("ptr @{name}, ")).collect();
    let mut text = format!("{text}\n@programs = constant [{} x ptr] [{table}ptr null]\n", programs.len() + 1);
    let (mut stages, mut link) =
        (route.split(" | ").peekable(), vec![tools.arch.c_compiler(), "../harness.o", "-o", "program"]);
    if let Some(half) = stages.next_if(|stage| matches!(*stage, "callers" | "callees")) {
        let cpu = route.split(' ').find(|word| word.starts_with("-mcpu=")).unwrap_or("-mcpu=generic");
        write(&folder.path().join("other.ll"), half_of(&text, half != "callees")?)?;
        run_stage(tools, folder.path(), &format!("llc-19 -O0 {cpu}"), "other.ll", "other.o")?;
        text = half_of(&text, half == "callees")?;
        link.push("other.o");
    }
    let mut file = "input.ll".to_string();
    write(&folder.path().join(&file), text)?;
    for (index, stage) in stages.enumerate() {
        if stage == "interpret" {
            let module = parse(&read(&folder.path().join(file))?)?;
            return Ok(programs.iter().map(|program| interpret(&module, program, false)).collect());
        }
        let output = format!("stage{index}.o");
        run_stage(tools, folder.path(), stage, &file, &output)?;
        file = output;
    }
    tools.run(folder.path(), &[&link[..], &[&file, "-Wl,--as-needed", "-lm", "-lstdc++"]].concat())?;
    let inputs = INPUTS.as_flattened().iter().map(u64::to_string);
    let command = tools.arch.emulator().iter().chain(&["./program"]).map(|word| word.to_string());
    let printed = tools.run(folder.path(), &command.chain(inputs).collect::<Vec<String>>())?;
    Ok(printed.lines().map(|line| if line.contains("signal") { Err(line.into()) } else { Ok(line.into()) }).collect())
}

fn run_stage(tools: &Tools, folder: &Path, stage: &str, input: &str, output: &str) -> Result<(), String> {
    let usual: &[&str] = match stage.split(' ').next() {
        Some("planish") => &["-j1"],
        // AArch64's selector for -O0 passes arrays of `i128` unlike LLVM's other levels.
        Some("llc-19") => &["-filetype=obj", "-relocation-model=pic", "-global-isel=0"],
        _ => &[],
    };
    let words: Vec<&str> = stage.split(' ').chain(usual.iter().copied()).chain([input, "-o", output]).collect();
    tools.run(folder, &words).map(drop)
}

fn half_of(text: &str, callees: bool) -> Result<String, String> {
    let mut module = parse(text)?;
    for id in module.cx.global_ids().to_vec() {
        let global = module.cx.global(id);
        if !global.linkage.is_local() && global.name.ends_with(CALLEE_SUFFIX.as_bytes()) != callees {
            module.delete_body(id);
        }
    }
    let table = module.cx.find_global("programs").filter(|_| callees);
    module.retain_globals(|id| Some(id) != table);
    Ok(print_module(&module))
}

/// The routes of one batch.
pub(crate) struct Routes {
    /// LLVM alone. If it disagrees with the interpreter, the routes that use LLVM say nothing about planish.
    pub reference: String,
    pub own: Vec<String>,
    pub crosswise: Vec<String>,
}

impl Routes {
    pub fn choose(rng: &mut Rng, family: Family, arch: Arch) -> Self {
        let cpus = arch.runnable_cpus();
        let cpu = format!("-mcpu={}", cpus[rng.usize(..cpus.len())]);
        let (is_julia, small) = (family == Family::Julia, if rng.bool() { "-Os" } else { "-Oz" });
        let levels = ["-O0", "-O1", "-O2", "-O3", small];
        let mut options: Vec<String> =
            levels[..if is_julia { 4 } else { 5 }].iter().map(|level| level.to_string()).collect();
        let last = if is_julia { ",julia<level=0>" } else { "" };
        options.extend([
            format!("-O2 -passes=verify{last}"),
            format!("-O2 -passes={}{last}", random_passes(rng, is_julia)),
        ]);
        let checked = rng.usize(..options.len());
        options[checked] += " -verify-each";
        let mut own: Vec<String> = options.iter().map(|options| format!("planish compile {cpu} {options}")).collect();
        let (optimize, emit) = match is_julia {
            // Julia's LLVM has no back end for another machine.
            true if arch != Arch::X86_64 => {
                ("julia-llvm opt -S -passes=julia<level=2>".into(), format!("llc-19 -O0 {cpu}"))
            }
            true => (
                format!("julia-llvm opt -S {cpu} -passes=julia<level=2>"),
                format!("julia-llvm compile -O0 {cpu} -passes=verify"),
            ),
            false => (format!("opt-19 -S -O2 {cpu}"), format!("llc-19 -O0 {cpu}")),
        };
        let mut crosswise = vec![
            format!("{optimize} | planish compile -O2 {cpu} -passes=verify"),
            format!("planish opt -O2 {cpu} | {emit}"),
        ];
        // Only the interpreter sees poison, and missing roots and barriers.
        let watched = [2 + rng.usize(..2), options.len() - 1].into_iter().chain(is_julia.then_some(0));
        own.extend(watched.map(|index| format!("planish opt {cpu} {} | interpret", options[index])));
        if family == Family::Signatures {
            crosswise.extend(
                ["callers", "callees"].map(|half| format!("{half} | planish compile -O{} {cpu}", 2 * rng.u32(..2))),
            );
        }
        Self { reference: format!("{optimize} | {emit}"), own, crosswise }
    }
}

fn random_passes(rng: &mut Rng, is_julia: bool) -> String {
    const JULIAS_OPTIMIZATIONS: &[&str] = &["AllocOpt", "JuliaLICM", "LowerSIMDLoop", "PropagateJuliaAddrspaces"];
    // These change what a module exports or means, or only print.
    const UNFIT: &[&str] = &["default", "julia", "internalize", "print-memoryssa"];
    let listing = planish::describe_passes();
    let names = listing.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let is_fit = |name: &&str| match name.starts_with(char::is_uppercase) {
        true => is_julia && JULIAS_OPTIMIZATIONS.contains(name),
        // Strength reduction runs after lowering, where it may make integers of pointers.
        false => !(UNFIT.contains(name) || is_julia && *name == "loop-reduce"),
    };
    let names: Vec<&str> = names.filter(is_fit).collect();
    (0..rng.usize(8..24)).map(|_| names[rng.usize(..names.len())]).collect::<Vec<_>>().join(",")
}

//! Inputs that other programs make, and damaged text: one for each seed.

use crate::generate::{self, Family};
use crate::tools::{Tools, complaint, read, write};
use fastrand::Rng;
use std::path::Path;

/// A C program from csmith must print what it prints when clang compiles it. Says whether the seed gave a verdict.
pub(crate) fn csmith(tools: &Tools, folder: &Path, seed: u64) -> Result<bool, String> {
    let level = ["-O0", "-O1", "-O2", "-O2", "-O3", "-Os"][seed as usize % 6];
    tools.run(folder, &["csmith", "--seed", &seed.to_string(), "-o", "input.c"])?;
    let clang = ["clang-19", "-w", "-fPIC", "-I/usr/include/csmith", "input.c"];
    tools.run(folder, &[&clang[..], &["-O0", "-o", "expected"]].concat())?;
    let Ok(expected) = tools.run(folder, &["timeout", "1", "./expected"]) else { return Ok(false) };
    tools.run(
        folder,
        &[&clang[..], &["-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "input.ll"]].concat(),
    )?;
    tools.run(folder, &["planish", "compile", level, "-j1", "input.ll"])?;
    tools.run(folder, &["cc", "input.o", "-o", "actual"])?;
    let actual = tools.run(folder, &["timeout", "10", "./actual"])?;
    if actual == expected {
        Ok(true)
    } else {
        Err(format!("at {level} it prints {}, not {}", actual.trim(), expected.trim()))
    }
}

/// A module from `llvm-stress` must compile.
pub(crate) fn stress(tools: &Tools, folder: &Path, seed: u64) -> Result<bool, String> {
    let cpu = ["-mcpu=x86-64", "-mcpu=x86-64-v3", "-mcpu=x86-64-v4"][seed as usize % 3];
    tools.run(folder, &["llvm-stress-19", &format!("-seed={}", seed as u32), "-size=200", "-o", "input.ll"])?;
    for options in [["-O0", "-verify-each"], ["-O2", "-verify-each"], ["-O2", "-passes=verify"]] {
        let words = [&["planish", "compile", "-j1", cpu, "input.ll"], &options[..]].concat();
        tools.run(folder, &words).map_err(|why| format!("with {cpu} {}: {why}", options.join(" ")))?;
    }
    Ok(true)
}

/// Damaged text must be compiled or refused, quickly and in bounded memory.
pub(crate) fn reader(tools: &Tools, folder: &Path, seed: u64) -> Result<bool, String> {
    let (mut rng, program) = (Rng::with_seed(seed), seed.wrapping_mul(generate::BATCH + 1) % (1 << 40));
    let text = Family::of_seed(program).prelude() + &generate::program(program, false);
    let mut pieces: Vec<&str> = text.split_inclusive([' ', '\n', '(', ',']).collect();
    const HOSTILE: &[&str] = &[
        "-1 ",
        "4294967296 ",
        "18446744073709551615 ",
        "i65535 ",
        "<4095 x i64> ",
        "{",
        "\"",
        "void ",
        "token ",
        "undef ",
        "\0",
        "é",
        "\n",
    ];
    for _ in 0..rng.u32(1..4) {
        let (at, other) = (rng.usize(..pieces.len()), pieces[rng.usize(..pieces.len())]);
        // A piece that starts alike is likelier to get past the parser.
        let alike = pieces
            .iter()
            .cycle()
            .skip(rng.usize(..pieces.len()))
            .find(|piece| piece.bytes().next() == pieces[at].bytes().next());
        pieces[at] = match rng.u32(..6) {
            0 => "",
            1 => other,
            2 => HOSTILE[rng.usize(..HOSTILE.len())],
            _ => alike.copied().unwrap_or(other),
        };
    }
    write(&folder.join("input.ll"), pieces.concat())?;
    let done = tools
        .attempt(folder, &["timeout", "20", "prlimit", "--as=2000000000", "planish", "compile", "-j1", "input.ll"])?;
    if matches!(done.status.code(), Some(0 | 1)) { Ok(true) } else { Err(complaint("planish", &done)) }
}

/// Runs one seed of a source of inputs, and keeps the input if it fails.
pub(crate) fn run(
    tools: &Tools,
    test: fn(&Tools, &Path, u64) -> Result<bool, String>,
    seed: u64,
    keep: &Path,
) -> Result<bool, String> {
    let folder = tools.folder()?;
    test(tools, folder.path(), seed).map_err(|why| {
        let kept = keep
            .parent()
            .map(std::fs::create_dir_all)
            .and(read(&folder.path().join("input.ll")).and_then(|text| write(keep, text)).ok());
        format!(
            "seed {seed} fails: {why}{}",
            kept.map_or(String::new(), |()| format!("\n  its input is {}", keep.display()))
        )
    })
}

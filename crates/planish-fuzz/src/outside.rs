//! Inputs that other programs make, and damaged text and bitcode: one for each seed.

use crate::generate::{self, Family};
use crate::tools::{Tools, complaint, write};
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

/// Damaged input must be compiled or refused, quickly and in bounded memory. Some seeds damage bitcode.
pub(crate) fn reader(tools: &Tools, folder: &Path, seed: u64) -> Result<bool, String> {
    let (mut rng, program) = (Rng::with_seed(seed), seed.wrapping_mul(generate::BATCH + 1) % (1 << 40));
    let text = Family::of_seed(program).prelude() + &generate::program(program, false);
    if rng.u32(..4) != 0 {
        return survives(tools, folder, damaged_text(&text, &mut rng).as_bytes(), "-O2");
    }
    let bitcode = checked_bitcode(tools, folder, &text, &mut rng)?;
    // At -O0 each body is read only when its turn comes.
    ["-O0", "-O2"]
        .iter()
        .cycle()
        .take(8)
        .try_fold(true, |_, level| survives(tools, folder, &damaged_bitcode(bitcode.clone(), &mut rng), level))
}

fn survives(tools: &Tools, folder: &Path, input: &[u8], level: &str) -> Result<bool, String> {
    write(&folder.join("input.ll"), input)?;
    let limits = ["timeout", "20", "prlimit", "--as=2000000000"];
    let done = tools.attempt(folder, &[&limits[..], &["planish", "compile", level, "-j1", "input.ll"]].concat())?;
    if matches!(done.status.code(), Some(0 | 1)) {
        Ok(true)
    } else {
        Err(format!("at {level} {}", complaint("planish", &done)))
    }
}

/// LLVM's bitcode of the program, which must read as LLVM's text of it does. Half get debug info.
fn checked_bitcode(tools: &Tools, folder: &Path, text: &str, rng: &mut Rng) -> Result<Vec<u8>, String> {
    write(&folder.join("input.ll"), text)?;
    let passes = if rng.bool() { "-passes=debugify" } else { "-passes=verify" };
    tools.run(folder, &["opt-19", passes, "input.ll", "-o", "whole.bc"])?;
    tools.run(folder, &["llvm-dis-19", "whole.bc"])?;
    let print = |file| tools.run(folder, &["planish", "opt", "-j1", file]);
    let (from_bitcode, from_text) = (print("whole.bc")?, print("whole.ll")?);
    if from_bitcode != from_text {
        let lines = from_bitcode.lines().zip(from_text.lines()).find(|lines| lines.0 != lines.1);
        return Err(format!("bitcode and text read differently after {passes}: {lines:?}"));
    }
    std::fs::read(folder.join("whole.bc")).map_err(|error| error.to_string())
}

fn damaged_bitcode(mut bytes: Vec<u8>, rng: &mut Rng) -> Vec<u8> {
    const SIGNATURE_BYTES: usize = 4;
    let at = rng.usize(SIGNATURE_BYTES..bytes.len());
    // One wrong bit often leaves the records in step, and so gets furthest.
    match rng.u32(..16) {
        0 => bytes.truncate(at),
        1 => bytes[at..].iter_mut().take(8).for_each(|byte| *byte = u8::MAX),
        2 | 3 => bytes[at] = rng.u8(..),
        _ => bytes[at] ^= 1 << rng.u32(..8),
    }
    bytes
}

fn damaged_text(text: &str, rng: &mut Rng) -> String {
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
    pieces.concat()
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
        let kept =
            keep.parent().map(std::fs::create_dir_all).and(std::fs::copy(folder.path().join("input.ll"), keep).ok());
        format!(
            "seed {seed} fails: {why}{}",
            kept.map_or(String::new(), |_| format!("\n  its input is {}", keep.display()))
        )
    })
}

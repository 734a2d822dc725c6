//! `cargo xtask encodings`: two assemblers must turn the text of each AArch64 instruction into planish's bytes.

use planish_aarch64::Instruction;
use std::error::Error;
use std::path::Path;
use std::process::Command;

const FORMS: usize = 200;
const ASSEMBLERS: [&[&str]; 2] =
    [&["llvm-mc-19", "-triple=aarch64", "-mattr=+lse", "-filetype=obj"], &["aarch64-linux-gnu-as", "-march=armv8.1-a"]];

fn run(folder: &Path, words: &[&str]) -> Result<(), Box<dyn Error>> {
    let done = Command::new(words[0]).args(&words[1..]).current_dir(folder).output();
    let done = done.map_err(|error| format!("cannot run {}: {error}", words[0]))?;
    if done.status.success() {
        return Ok(());
    }
    eprintln!("{:.4000}", String::from_utf8_lossy(&done.stderr));
    Err(format!("{} failed", words[0]).into())
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut rng, folder) = (fastrand::Rng::with_seed(0), tempfile::tempdir()?);
    let samples = Instruction::samples(FORMS, || rng.u32(..));
    std::fs::write(folder.path().join("all.s"), samples.iter().map(|inst| inst.text(None) + "\n").collect::<String>())?;
    for assembler in ASSEMBLERS {
        run(folder.path(), &[assembler, &["all.s", "-o", "all.o"]].concat())?;
        run(folder.path(), &["aarch64-linux-gnu-objcopy", "-O", "binary", "-j", ".text", "all.o", "all.bin"])?;
        let bytes = std::fs::read(folder.path().join("all.bin"))?;
        let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let wrong: Vec<_> = samples.iter().zip(&words).filter(|(inst, word)| inst.word() != **word).collect();
        for (inst, word) in wrong.iter().take(20) {
            println!("`{}` is {word:08x}, not {:08x}", inst.text(None), inst.word());
        }
        if !wrong.is_empty() || words.len() != samples.len() {
            return Err(format!("{} made {} words, of which {} differ", assembler[0], words.len(), wrong.len()).into());
        }
    }
    println!("{} instructions: llvm-mc and GNU as give the same bytes", samples.len());
    Ok(())
}

//! `cargo xtask debugger`: real tools must find source lines and inlined frames in planish's code.

use crate::shell::{Result, command, output, root};
use std::path::Path;

/// The frames at the breakpoint, innermost first, each with the comment on its line.
const FRAMES: [(&str, &str); 4] = [("leaf", "stop"), ("inner", "inner"), ("outer", "outer"), ("main", "main")];

pub fn run(planish: &Path) -> Result<()> {
    let (source, folder) = (root().join("xtask/src/debugger.c"), root().join("target/programs/debugger"));
    std::fs::create_dir_all(&folder)?;
    let run = |program: &str, arguments: &[&str]| output(command(program).current_dir(&folder).args(arguments));
    let text = std::fs::read_to_string(&source)?;
    let places = FRAMES.map(|(_, comment)| {
        let index = text.lines().position(|line| line.ends_with(&format!("// {comment}")));
        format!("debugger.c:{}", index.map_or(0, |index| index + 1))
    });
    let front_end = ["-g", "-fPIC", "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "in.ll"];
    output(command("clang-19").current_dir(&folder).args(front_end).arg(&source))?;
    for flags in [&["-O0"][..], &["-O2"], &["-O2", "-function-sections"]] {
        output(command(planish).current_dir(&folder).args(["compile", "in.ll"]).args(flags))?;
        run("cc", &["-no-pie", "in.o", "-o", "program"])?;
        run("llvm-dwarfdump-19", &["--verify", "in.o", "program"])?;
        let script = [&format!("break {}", places[0]), "run", "backtrace", "up", "print/x $pc - 1"];
        let said = run("gdb", &[&["-batch", "-nx", "program"], &*script.map(|line| ["-ex", line]).concat()].concat())?;
        let backtrace: Vec<&str> = said.lines().filter(|line| line.starts_with('#')).take(FRAMES.len()).collect();
        expect("gdb", &backtrace, &places, 0)?;
        let call = said.split_whitespace().last().unwrap_or_default();
        let said = run("addr2line", &["-ifp", "-e", "program", call])?;
        expect("addr2line", &said.lines().collect::<Vec<_>>(), &places, 1)?;
        println!("{}: gdb and addr2line name every frame", flags.join(" "));
    }
    Ok(())
}

fn expect(tool: &str, lines: &[&str], places: &[String], first: usize) -> Result<()> {
    let is_right = |(line, index): (&&str, usize)| {
        line.contains(&format!("{} ", FRAMES[index].0)) && line.ends_with(&places[index])
    };
    if lines.len() == FRAMES.len() - first && lines.iter().zip(first..).all(is_right) {
        return Ok(());
    }
    Err(format!("{tool} should name {:?}, and said:\n{}", &places[first..], lines.join("\n")).into())
}

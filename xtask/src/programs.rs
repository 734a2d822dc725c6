//! The programs in `benches/`, and how each is turned into IR, compiled and run.

use crate::Selection;
use crate::shell::{Result, command, output, root};
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, Copy)]
pub enum Compiler {
    Llvm,
    Planish,
}

pub struct Setup {
    planish: PathBuf,
    selection: Selection,
    pub programs: Vec<Program>,
}

pub struct Program {
    path: PathBuf,
    /// Such as `julia/speed/nbody.jl`.
    pub name: String,
    folder: PathBuf,
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.sort();
    Ok(paths)
}

impl Setup {
    pub fn new(planish: PathBuf, selection: Selection) -> Result<Self> {
        let (benches, mut programs) = (root().join("benches"), Vec::new());
        for kind in ["julia/semantics", "julia/speed", "julia/large", "native/semantics", "native/speed", "native/real"]
        {
            for path in entries(&benches.join(kind))? {
                let name = path.strip_prefix(&benches)?.display().to_string();
                let is_wanted = selection.names.is_empty() || selection.names.iter().any(|part| name.contains(part));
                let is_portable = !name.ends_with(".jl") && !name.ends_with(".rs");
                if is_wanted
                    && (is_portable || !selection.aarch64)
                    && (kind == "native/real") == name.ends_with(".toml")
                {
                    let folder = root().join("target/programs").join(&name);
                    std::fs::create_dir_all(&folder)?;
                    programs.push(Program { path, name, folder });
                }
            }
        }
        if programs.is_empty() {
            Err("no program has such a name".into())
        } else {
            Ok(Self { planish, selection, programs })
        }
    }

    fn clang(&self) -> Vec<String> {
        let target = if self.selection.aarch64 {
            "--target=aarch64-linux-gnu".into()
        } else {
            format!("-march={}", self.selection.cpu)
        };
        let debug = if self.selection.debug_and_assembly { "-g" } else { "-g0" };
        ["clang-19", &target, debug, "-fPIC", "-ffp-contract=off", "-w"].map(String::from).into()
    }

    /// One of the GNU tools for the target.
    fn tool(&self, name: &str) -> Command {
        command(format!("{}{name}", if self.selection.aarch64 { "aarch64-linux-gnu-" } else { "" }))
    }

    /// The command that runs a native program.
    pub fn launch(&self, executable: &Path) -> Command {
        if !self.selection.aarch64 {
            return command(executable);
        }
        let mut emulator = command("qemu-aarch64");
        emulator.args(["-L", "/usr/aarch64-linux-gnu"]).arg(executable);
        emulator
    }

    /// The words before the input file.
    fn compile_command(&self, program: &Program, compiler: Compiler) -> Vec<String> {
        let cpu = if self.selection.aarch64 { "generic" } else { &self.selection.cpu };
        let (level, cpu) = (format!("-O{}", self.selection.level), format!("-mcpu={cpu}"));
        match compiler {
            Compiler::Planish => vec![self.planish.display().to_string(), "compile".into(), level, cpu, "-j1".into()],
            Compiler::Llvm if program.is_julia() => vec!["julia-llvm".into(), "compile".into(), level, cpu],
            Compiler::Llvm => [self.clang(), vec![level, "-c".into()]].concat(),
        }
    }

    /// Runs a Julia program from the compilers' objects, inside Julia. `xtask/peers/host.jl` lists the modes.
    pub fn host(&self, program: &Program, mode: &str, compilers: &[Compiler]) -> Result<String> {
        let quoted = |word: &String| format!("'{word}'");
        let commands = compilers
            .iter()
            .map(|&compiler| self.compile_command(program, compiler).iter().map(quoted).collect::<Vec<_>>().join(" "));
        let mut julia = command("julia");
        julia.args(["--startup-file=no", "-t", "1,1"]).arg(root().join("xtask/peers/host.jl"));
        output(julia.args([&program.path, &program.folder]).arg(mode).args(commands))
    }

    /// The program's unoptimized IR, a file for each source file.
    pub fn emit_ir(&self, program: &Program) -> Result<Vec<PathBuf>> {
        if program.is_julia() {
            return self.host(program, "emit", &[]).map(|_| vec![program.folder.join("program.ll")]);
        }
        let (sources, flags) = program.sources()?;
        let emit = |(number, source): (usize, &PathBuf)| {
            let (file, mut front_end) = (program.folder.join(format!("{number}.ll")), words(&self.clang()));
            front_end.args(&flags).args(["-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"]);
            if program.is_rust() {
                front_end =
                    rustc(&["-Cno-prepopulate-passes", "-Ccodegen-units=1", "-Cprefer-dynamic", "--emit=llvm-ir"]);
                front_end.args(self.selection.debug_and_assembly.then_some("-g"));
            }
            output(front_end.arg(source).arg("-o").arg(&file)).map(|_| file)
        };
        sources.iter().enumerate().map(emit).collect()
    }

    /// Writes an object beside each file.
    pub fn compile(&self, program: &Program, compiler: Compiler, files: &[PathBuf]) -> Result<()> {
        let compile = |file: &PathBuf| {
            let (mut command, object) = (words(&self.compile_command(program, compiler)), file.with_extension("o"));
            if !self.selection.debug_and_assembly || matches!(compiler, Compiler::Llvm) {
                return output(command.arg(file).arg("-o").arg(object));
            }
            let text = file.with_extension("s");
            output(command.arg(file).args(["-filetype=asm", "-o"]).arg(&text))?;
            output(self.tool("as").args(["--fatal-warnings", "-o"]).args([&object, &text]))?;
            output(words(&["llvm-dwarfdump-19".into(), "--verify".into()]).arg(object))
        };
        files.iter().try_for_each(|file| compile(file).map(drop))
    }

    /// Makes an executable of a native program's IR.
    pub fn build(&self, program: &Program, compiler: Compiler, files: &[PathBuf]) -> Result<PathBuf> {
        let executable = program.folder.join(if matches!(compiler, Compiler::Llvm) { "by-llvm" } else { "by-planish" });
        // clang 19 cannot read the IR of a newer rustc.
        if program.is_rust() && matches!(compiler, Compiler::Llvm) {
            return output(rustc(&["-o"]).args([&executable, &program.path])).map(|_| executable);
        }
        self.compile(program, compiler, files)?;
        let mut linker = self.tool("g++");
        linker.args(files.iter().map(|file| file.with_extension("o"))).args([
            "-Wl,-z,text,--fatal-warnings",
            "-pthread",
            "-ldl",
            "-latomic",
        ]);
        if program.is_rust() {
            let libraries = output(&mut rustc(&["--print=target-libdir"]))?;
            let is_std = |path: &PathBuf| {
                path.extension().is_some_and(|extension| extension == "so")
                    && path.to_string_lossy().contains("/libstd-")
            };
            linker
                .args(entries(Path::new(libraries.trim()))?.into_iter().filter(is_std))
                .arg(format!("-Wl,-rpath,{}", libraries.trim()));
        }
        output(linker.arg("-o").arg(&executable)).map(|_| executable)
    }
}

fn words(words: &[String]) -> Command {
    let mut first = command(&words[0]);
    first.args(&words[1..]);
    first
}

fn rustc(flags: &[&str]) -> Command {
    let mut rustc = command("rustc");
    rustc.args(["--edition=2021", "-O"]).args(flags);
    rustc
}

impl Program {
    pub fn is_julia(&self) -> bool {
        self.name.ends_with(".jl")
    }

    fn is_rust(&self) -> bool {
        self.name.ends_with(".rs")
    }

    /// `semantics`, `speed`, `large` or `real`.
    pub fn kind(&self) -> &str {
        self.name.split('/').nth(1).unwrap_or_default()
    }

    /// The source files, and the flags that they need. A `.toml` file names a crate that ships them.
    fn sources(&self) -> Result<(Vec<PathBuf>, Vec<String>)> {
        if !self.name.ends_with(".toml") {
            return Ok((
                vec![self.path.clone()],
                self.name.ends_with(".cpp").then(|| "-std=c++17".into()).into_iter().collect(),
            ));
        }
        let manifest: toml::Table = std::fs::read_to_string(&self.path)?.parse()?;
        let list = |key: &str| -> Vec<&str> {
            manifest[key].as_array().into_iter().flatten().filter_map(toml::Value::as_str).collect()
        };
        let sources = self
            .fetch(manifest["crate"].as_str().ok_or("no crate")?, manifest["version"].as_str().ok_or("no version")?)?;
        let mut files = Vec::new();
        for pattern in list("sources") {
            files.extend(match pattern.strip_suffix("*.c") {
                Some(folder) => entries(&sources.join(folder))?,
                None => vec![sources.join(pattern)],
            });
        }
        files.retain(|file| {
            file.extension().is_some_and(|extension| extension == "c")
                && !list("exclude").iter().any(|name| file.ends_with(name))
        });
        files.push(self.path.with_extension("c"));
        let includes = list("include").into_iter().map(|folder| format!("-I{}", sources.join(folder).display()));
        Ok((files, list("flags").into_iter().map(String::from).chain(includes).collect()))
    }

    /// Has cargo download a crate, and gives its folder.
    fn fetch(&self, name: &str, version: &str) -> Result<PathBuf> {
        let (manifest, package) = (self.folder.join("Cargo.toml"), "[package]\nname = \"sources\"\nedition = \"2021\"");
        std::fs::write(
            &manifest,
            format!("{package}\n[lib]\npath = \"lib.rs\"\n[dependencies]\n{name} = \"={version}\"\n[workspace]\n"),
        )?;
        std::fs::write(self.folder.join("lib.rs"), "")?;
        let listing =
            output(command(env!("CARGO")).args(["metadata", "--format-version=1", "--manifest-path"]).arg(manifest))?;
        let listing: serde_json::Value = serde_json::from_str(&listing)?;
        let found = listing["packages"].as_array().into_iter().flatten().find(|package| package["name"] == name);
        let folder = found.and_then(|package| Path::new(package["manifest_path"].as_str()?).parent());
        Ok(folder.ok_or("cargo did not fetch the sources")?.into())
    }
}

//! `planish julia-image`: has Julia write its system image as bitcode, and compiles and links that.

use crate::failure::Failure;
use crate::files;
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use object::read::archive::ArchiveFile;
use planish::{Level, Options, Progress};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

/// The series of Julia whose runtime the passes describe.
const SUPPORTED_SERIES: &str = "1.12";

#[derive(Args)]
pub struct JuliaImage {
    /// Julia code to run first. The image keeps what it loads, defines and compiles
    script: Option<PathBuf>,
    /// Where to write the image
    #[arg(short, default_value = "sys.so")]
    output: PathBuf,
    /// The Julia to build for
    #[arg(long, value_name = "PATH", default_value = "julia")]
    julia: PathBuf,
    /// The CPUs to compile for, as Julia spells them: 'generic;haswell,clone_all'
    #[arg(short = 'C', long, value_name = "TARGETS", default_value = "native")]
    cpu_target: String,
    /// The environment from which the script loads packages
    #[arg(long, value_name = "FOLDER")]
    project: Option<PathBuf>,
    /// The optimization level
    #[arg(short = 'O', default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=3))]
    level: u8,
    /// How many threads to use [default: all cores]
    #[arg(short)]
    jobs: Option<NonZeroUsize>,
}

/// Where a Julia keeps its files.
struct Installation {
    image: PathBuf,
    libraries: [PathBuf; 2],
}

impl JuliaImage {
    pub fn run(&self) -> Result<(), Failure> {
        // Whatever can fail at once does so before the minutes of work.
        let script =
            self.script.as_deref().map(|script| readable(script).map_err(|error| Failure::of_file(script, error)));
        let (script, installation) = (script.transpose()?, self.installation()?);
        output_of(Command::new("cc").arg("--version"), "planish links with the C compiler")?;
        if self.output.is_dir() {
            return Err(Failure::of_file(&self.output, std::io::ErrorKind::IsADirectory.into()));
        }
        let beside_output = tempfile::Builder::new().prefix(".planish-").tempdir_in(files::folder_of(&self.output));
        let folder = beside_output.map_err(|error| Failure::of_file(&self.output, error))?;
        crate::start_threads(self.jobs)?;

        let (archive, image) = (folder.path().join("bitcode.a"), folder.path().join("sys.so"));
        timed("Julia wrote the bitcode", || self.emit_bitcode(&installation, script.as_deref(), &archive))?;
        let objects = timed("compiled", || self.compile_members(&archive, folder.path()))?;
        let mut link = Command::new("cc");
        link.args(["-shared", "-o"]).arg(&image).args(objects);
        installation.libraries.iter().for_each(|libraries| _ = link.arg("-L").arg(libraries));
        timed("linked", || output_of(link.args(["-ljulia", "-ljulia-internal"]), "planish links with the C compiler"))?;
        std::fs::rename(image, &self.output).map_err(|error| Failure::of_file(&self.output, error))?;

        let image = std::path::absolute(&self.output).map_err(|error| Failure::of_file(&self.output, error))?;
        let words = [self.julia.to_string_lossy(), "-J".into(), image.to_string_lossy()];
        let line = shlex::try_join(words.iter().map(|word| &**word)).map_err(Failure::new)?;
        files::write(Path::new("-"), format!("{line}\n").as_bytes())
    }

    fn julia(&self) -> Command {
        let mut julia = Command::new(&self.julia);
        julia.arg("--startup-file=no");
        julia
    }

    fn installation(&self) -> Result<Installation, Failure> {
        const QUESTION: &str = "folders = joinpath.(Sys.BINDIR, (Base.LIBDIR, Base.PRIVATE_LIBDIR))
            foreach(println, (VERSION, unsafe_string(Base.JLOptions().image_file), folders...))";
        let answer = output_of(self.julia().args(["-e", QUESTION]), "name it with --julia")?;
        let (mut lines, julia) = (answer.lines(), self.julia.display());
        match (lines.next(), <[PathBuf; 3]>::try_from(lines.map(PathBuf::from).collect::<Vec<_>>())) {
            (Some(version), Ok([image, public, private])) if version.starts_with(&format!("{SUPPORTED_SERIES}.")) => {
                Ok(Installation { image, libraries: [public, private] })
            }
            (Some(version), Ok(_)) => Err(Failure::new(format_args!(
                "`{julia}` is Julia {version:.40}, and planish describes only the runtime of Julia {SUPPORTED_SERIES}"
            ))),
            _ => Err(Failure::new(format_args!("`{julia}` does not answer as Julia does"))),
        }
    }

    fn emit_bitcode(&self, installation: &Installation, script: Option<&Path>, archive: &Path) -> Result<(), Failure> {
        let mut julia = self.julia();
        julia.args(["--pkgimages=no", "-C", &self.cpu_target, "-J"]).arg(&installation.image);
        julia.args(self.project.iter().map(|project| ["--project=".as_ref(), project.as_os_str()].join("".as_ref())));
        julia.arg("--output-unopt-bc").arg(archive).args(["-e", include_str!("julia_image.jl"), "--"]).args(script);
        // More threads would only split the module, and Julia cannot write an image while it has others running.
        julia.envs([("JULIA_IMAGE_THREADS", "1"), ("JULIA_NUM_THREADS", "1")]).stdout(std::io::stderr());
        let status = julia.stdin(Stdio::null()).status().map_err(|error| Failure::of_file(&self.julia, error))?;
        match status.success() && archive.exists() {
            true => Ok(()),
            false => Err(Failure::new(format_args!("Julia wrote no bitcode, and ended with {status}"))),
        }
    }

    /// Gives the paths of the objects.
    fn compile_members(&self, archive: &Path, folder: &Path) -> Result<Vec<PathBuf>, Failure> {
        let damaged = |error| Failure::new(format_args!("cannot read the archive that Julia wrote: {error}"));
        let (contents, mut objects) = (files::read(archive)?, Vec::new());
        for member in ArchiveFile::parse(&*contents).map_err(damaged)?.members() {
            let member = member.map_err(damaged)?;
            let (name, bitcode) = (String::from_utf8_lossy(member.name()), member.data(&*contents).map_err(damaged)?);
            let object = planish::compile(bitcode, &self.options_for(&name));
            let object = object.map_err(|error| Failure::of_run(Path::new(&*name), bitcode, &error))?;
            objects.push(folder.join(format!("{}.o", objects.len())));
            files::write(&objects[objects.len() - 1], object.product())?;
        }
        Ok(objects)
    }

    /// One member holds the code, and the others hold tables and the heap.
    fn options_for(&self, member: &str) -> Options {
        let mut options = Options::default();
        if !member.starts_with("text") {
            (options.level, options.passes) = (Level::O0, Some("verify".into()));
            return options;
        }
        options.level = [Level::O0, Level::O1, Level::O2, Level::O3][usize::from(self.level)];
        options.passes = Some(format!("julia<level={};dump_native>", self.level));
        let style = ProgressStyle::with_template("compiling {wide_bar} {pos}/{len} functions").expect("it is valid");
        let bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
        options.code.progress = Some(Progress::new(move |total| {
            bar.set_length(total as u64);
            bar.inc(1);
        }));
        options
    }
}

/// The absolute path of a file that can be read.
fn readable(path: &Path) -> std::io::Result<PathBuf> {
    std::fs::read(path).and_then(|_| std::path::absolute(path))
}

/// `hint` is for when the program cannot be started.
fn output_of(command: &mut Command, hint: &str) -> Result<String, Failure> {
    let name = command.get_program().display().to_string();
    let done = command.stdin(Stdio::null()).output();
    let done = done.map_err(|error| Failure::new(format_args!("cannot run `{name}`: {error}; {hint}")))?;
    if !done.status.success() {
        let said = String::from_utf8_lossy(&done.stderr);
        return Err(Failure::new(format_args!("`{name}` ended with {}\n{:.2000}", done.status, said.trim_end())));
    }
    Ok(String::from_utf8_lossy(&done.stdout).into_owned())
}

fn timed<T>(done: &str, work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    let start = Instant::now();
    work().inspect(|_| eprintln!("{done} in {:.1} s", start.elapsed().as_secs_f64()))
}

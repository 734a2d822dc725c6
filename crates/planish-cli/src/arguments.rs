//! The command line. Long flags take one dash or two, as LLVM's do.

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use planish::{ExtensionPoint, Level, Options};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// Optimizes LLVM IR, and compiles it to ELF objects. Long flags take one dash or two.
#[derive(Parser)]
#[command(name = "planish", version, args_override_self = true)]
pub struct CommandLine {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Verify a module, run passes on it and print it
    #[command(args_override_self = true)]
    Opt {
        #[command(flatten)]
        job: Job,
        /// Write text, which is the only form that is written
        #[arg(short = 'S')]
        text: bool,
        /// Print nothing but diagnostics
        #[arg(long)]
        disable_output: bool,
    },
    /// Verify and optimize a module, and write an object
    #[command(args_override_self = true)]
    Compile {
        #[command(flatten)]
        job: Job,
        #[command(flatten)]
        emission: crate::emission::Emission,
    },
    /// Compile a module in memory and run its `main`
    #[command(args_override_self = true)]
    Run(crate::run::Program),
    /// Build a system image for Julia
    #[command(args_override_self = true)]
    JuliaImage(crate::julia_image::JuliaImage),
    /// Shrink a module while a command still fails on it with the same exit status
    Reduce(crate::reduce::Reduction),
}

#[derive(Args)]
pub struct Job {
    /// The module, as text or bitcode, or `-` for standard input
    #[arg(required_unless_present = "print_passes")]
    pub file: Option<PathBuf>,
    /// Where to write [default: standard output for `opt`, the input's name with `.o` for `compile`]
    #[arg(short)]
    pub output: Option<PathBuf>,
    /// The level, which picks the pipeline unless --passes does [default for `compile`: 2]
    #[arg(short = 'O')]
    pub level: Option<LevelName>,
    /// A pipeline, such as 'sroa,loop(licm)', 'default<O2>' or 'julia<level=2>'
    #[arg(long, short)]
    passes: Option<String>,
    /// The CPU for functions that name none [default: x86-64]
    #[arg(long)]
    mcpu: Option<String>,
    /// The target [default: the module's, then the host's]
    #[arg(long)]
    mtriple: Option<String>,
    /// How many threads to use [default: all cores]
    #[arg(short)]
    pub jobs: Option<NonZeroUsize>,
    /// List the passes
    #[arg(long)]
    pub print_passes: bool,
    #[command(flatten)]
    vectors: Vectors,
    #[command(flatten)]
    pub watching: Watching,
    #[command(flatten)]
    extensions: Extensions,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LevelName {
    #[value(name = "0")]
    None,
    #[value(name = "1")]
    Less,
    #[value(name = "2")]
    Default,
    #[value(name = "3")]
    More,
    S,
    Z,
}

#[derive(Args)]
#[command(next_help_heading = "Vectorizing")]
struct Vectors {
    /// Vectorize loops with this many lanes
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=64))]
    force_vector_width: Option<u32>,
    /// Interleave vectorized loops this many times
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=16))]
    force_vector_interleave: Option<u32>,
    /// Let vectorized loops call this library's math functions
    #[arg(long, value_parser = ["LIBMVEC", "LIBMVEC-X86", "none"])]
    vector_library: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Watching passes")]
pub struct Watching {
    /// Dump the IR before these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    print_before: Vec<String>,
    /// Dump the IR after these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Dump the IR before every pass
    #[arg(long)]
    print_before_all: bool,
    /// Dump the IR after every pass
    #[arg(long)]
    print_after_all: bool,
    /// Dump the IR after each pass that changes it
    #[arg(long)]
    print_changed: bool,
    /// Dump only these functions
    #[arg(long, value_name = "FUNCTIONS", value_delimiter = ',')]
    filter_print_funcs: Vec<String>,
    /// Verify after each pass, and prove each register allocation
    #[arg(long)]
    verify_each: bool,
    /// Show the time of each pass
    #[arg(long)]
    time_passes: bool,
    /// Show the passes' counters
    #[arg(long)]
    stats: bool,
    /// Number the optional passes, and run only the first N; -1 runs all
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    opt_bisect_limit: Option<i64>,
    /// Say what these passes did; `all` for all
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    pass_remarks: Vec<String>,
    /// Say what these passes declined to do
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    pass_remarks_missed: Vec<String>,
    /// Write FUNCTION.html, which shows that function after each pass that changed it
    #[arg(long, value_name = "FUNCTION")]
    pub dump_html: Option<String>,
}

macro_rules! extensions {
    ($($flag:ident $point:ident $help:literal)*) => {
        #[derive(Args)]
        #[command(next_help_heading = "Adding to the built-in pipelines")]
        struct Extensions {
            $(#[arg(long, value_name = "PIPELINE", help = $help)] $flag: Option<String>,)*
        }

        impl Extensions {
            fn list(&self) -> Vec<(ExtensionPoint, String)> {
                [$(self.$flag.clone().map(|text| (ExtensionPoint::$point, text)),)*].into_iter().flatten().collect()
            }
        }
    };
}

extensions! {
    passes_ep_pipeline_start PipelineStart "Module passes, before all others"
    passes_ep_pipeline_early_simplification EarlySimplification "Module passes, after the first clean-up"
    passes_ep_optimizer_early OptimizerEarly "Module passes, before the main optimizations"
    passes_ep_cgscc_optimizer_late CgsccOptimizerLate "CGSCC passes, before functions are simplified"
    passes_ep_peephole Peephole "Function passes, after instcombine"
    passes_ep_late_loop_optimizations LateLoopOptimizations "Loop passes, among the loop optimizations"
    passes_ep_loop_optimizer_end LoopOptimizerEnd "Loop passes, after the loop optimizations"
    passes_ep_scalar_optimizer_late ScalarOptimizerLate "Function passes, after the scalar optimizations"
    passes_ep_vectorizer_start VectorizerStart "Function passes, in the vectorization stage"
    passes_ep_optimizer_last OptimizerLast "Module passes, at the end"
    passes_ep_enabled_on_opt_level0 EnabledOnOptLevel0 "Module passes, at the end of default<O0>"
}

impl Job {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        let levels = [Level::O0, Level::O1, Level::O2, Level::O3, Level::Os, Level::Oz];
        options.level = self.level.map_or(Level::O2, |name| levels[name as usize]);
        (options.passes, options.cpu, options.triple) = (self.passes.clone(), self.mcpu.clone(), self.mtriple.clone());
        options.extensions = self.extensions.list();
        options.vector_width = self.vectors.force_vector_width;
        options.vector_interleave = self.vectors.force_vector_interleave;
        options.libmvec = self.vectors.vector_library.as_ref().is_some_and(|name| name != "none");
        let (asked, shown) = (&self.watching, &mut options.diagnostics);
        let passes = |named: &[String], all: bool| if all { vec!["all".into()] } else { named.to_vec() };
        shown.print_before = passes(&asked.print_before, asked.print_before_all);
        shown.print_after = passes(&asked.print_after, asked.print_after_all);
        shown.print_functions = asked.filter_print_funcs.clone();
        (shown.print_changed, shown.verify_each) = (asked.print_changed, asked.verify_each);
        (shown.time_passes, shown.stats) = (asked.time_passes, asked.stats);
        (shown.remarks, shown.missed_remarks) = (asked.pass_remarks.clone(), asked.pass_remarks_missed.clone());
        shown.bisect_limit = asked.opt_bisect_limit.map(|limit| limit.try_into().unwrap_or(u64::MAX));
        shown.history_of = asked.dump_html.clone();
        options
    }
}

/// Exits with status 2 if the command line is wrong.
pub fn parse() -> CommandLine {
    let command = CommandLine::command();
    let flags = command.get_subcommands().flat_map(|subcommand| subcommand.get_arguments());
    let long: Vec<&str> = flags.filter_map(|flag| flag.get_long()).chain(["help", "version"]).collect();
    // What follows `--` belongs to another command.
    let mut is_ours = true;
    let with_two_dashes = |argument: OsString| {
        is_ours &= argument != "--";
        let name = argument.to_str().and_then(|text| text.strip_prefix('-')?.split('=').next());
        // A misspelt long flag must not be read as a run of short ones.
        let is_long = |name: &str| long.contains(&name) || (name.len() > 3 && !name.starts_with(['-', 'o', 'j', 'C']));
        if is_ours && name.is_some_and(is_long) { ["-".into(), argument].into_iter().collect() } else { argument }
    };
    CommandLine::parse_from(std::env::args_os().map(with_two_dashes))
}

//! What a caller can choose.

use crate::Plugins;
use crate::emission::CodeOptions;

/// How hard to optimize, and for what.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// Only what correct code needs.
    O0,
    /// The cheap optimizations.
    O1,
    /// For speed.
    #[default]
    O2,
    /// For speed, at some cost in size.
    O3,
    /// As `O2`, with less inlining.
    Os,
    /// For size.
    Oz,
}

impl Level {
    pub(crate) const ALL: [(Self, &str); 6] =
        [(Self::O0, "O0"), (Self::O1, "O1"), (Self::O2, "O2"), (Self::O3, "O3"), (Self::Os, "Os"), (Self::Oz, "Oz")];

    /// 0 to 3.
    pub(crate) fn speed(self) -> u8 {
        if self.is_for_size() { 2 } else { self as u8 }
    }

    pub(crate) fn is_for_size(self) -> bool {
        matches!(self, Self::Os | Self::Oz)
    }
}

/// A place in the built-in pipelines where a front end adds passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExtensionPoint {
    /// Module passes, before all others.
    PipelineStart,
    /// Module passes, after the first clean-up.
    EarlySimplification,
    /// Module passes, before the main optimizations.
    OptimizerEarly,
    /// CGSCC passes, before each component's functions are simplified.
    CgsccOptimizerLate,
    /// Function passes, after `instcombine`.
    Peephole,
    /// Loop passes, among the first loop optimizations.
    LateLoopOptimizations,
    /// Loop passes, after the loop optimizations.
    LoopOptimizerEnd,
    /// Function passes, after the scalar optimizations.
    ScalarOptimizerLate,
    /// Function passes, in the vectorization stage.
    VectorizerStart,
    /// Module passes, at the end.
    OptimizerLast,
    /// Module passes, at the end of `default<O0>` only.
    EnabledOnOptLevel0,
}

/// Start from `Options::default()`, and set the fields that you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Sets the back end's effort, and picks the pipeline if `passes` does not.
    pub level: Level,
    /// A pipeline in LLVM's syntax, such as `function(sroa,gvn)` or `julia<level=2>`.
    pub passes: Option<String>,
    /// Pipelines to add to the built-in ones.
    pub extensions: Vec<(ExtensionPoint, String)>,
    /// Your own passes, analyses and decisions.
    pub plugins: Plugins,
    /// Changes to the default pipeline.
    pub tuning: Tuning,
    /// The target triple. The default is the module's, and then the host's.
    pub triple: Option<String>,
    /// The CPU for functions without a `target-cpu`. The default is `x86-64`.
    pub cpu: Option<String>,
    /// Makes the loop vectorizer use this many lanes.
    pub vector_width: Option<u32>,
    /// Makes the loop vectorizer interleave this many times.
    pub vector_interleave: Option<u32>,
    /// Lets vectorized loops call glibc's `libmvec`, which the program must then link.
    pub libmvec: bool,
    /// How code is generated and written.
    pub code: CodeOptions,
    /// What to show of the work.
    pub diagnostics: Diagnostics,
}

/// Changes to `default<ON>`. `None` leaves the choice to the level, and a parameter in the pipeline's text wins.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tuning {
    /// The cost below which a call is inlined: 225, or 275 at `O3`, 75 at `Os` and 25 at `Oz`.
    pub inline_threshold: Option<i32>,
    /// Unrolls loops.
    pub unroll: Option<bool>,
    /// Vectorizes loops. On from `O2`, except at `Oz`.
    pub vectorize_loops: Option<bool>,
    /// Interleaves vectorized loops.
    pub interleave: Option<bool>,
    /// Vectorizes straight-line code. On from `O2`, except at `Oz`.
    pub slp: Option<bool>,
    /// Removes loads that are redundant on some paths.
    pub load_pre: Option<bool>,
    /// Merges functions that have the same body. Off at every level.
    pub merge_functions: Option<bool>,
    /// The functions that mean what they do in the C library. This holds for any pipeline.
    pub library: Library,
}

/// Which functions the optimizer may know by name, as C's. The back end calls `memcpy`, `memmove` and `memset` anyway.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Library {
    /// All of the C library.
    #[default]
    Complete,
    /// All but these.
    Without(Vec<String>),
    /// None.
    Freestanding,
}

/// Ways to watch the passes. Dumps and remarks go to standard error. In a list of passes, `all` stands for all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Diagnostics {
    /// Dumps the IR before these passes.
    pub print_before: Vec<String>,
    /// Dumps the IR after these passes.
    pub print_after: Vec<String>,
    /// Dumps the IR after each pass that changes it.
    pub print_changed: bool,
    /// Limits dumps to these functions.
    pub print_functions: Vec<String>,
    /// Says what these passes did.
    pub remarks: Vec<String>,
    /// Says what these passes declined to do, and why.
    pub missed_remarks: Vec<String>,
    /// Verifies the IR after each pass, and proves each register allocation.
    pub verify_each: bool,
    /// Verifies the IR once the optimizer is done. The input is always verified.
    pub verify_output: bool,
    /// Adds the time of each pass to [`Output::report`](crate::Output::report).
    pub time_passes: bool,
    /// Adds the passes' counters to [`Output::report`](crate::Output::report).
    pub stats: bool,
    /// Runs only this many optional passes, and numbers them.
    pub bisect_limit: Option<u64>,
    /// Records this function for [`Output::history_page`](crate::Output::history_page).
    pub history_of: Option<String>,
}

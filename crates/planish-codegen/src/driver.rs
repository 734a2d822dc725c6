//! Takes one function through the stages of the back end.

use crate::mir::MFunction;
use crate::regalloc::{self, Allocator, Snapshot};
use crate::{Backend, Machine, cleanup, hoist, layout, print};
use planish_ir::{Attr, Context, Error, Function, Result};
use planish_object::code::FunctionCode;
use planish_pass::Analyses;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// 0 to 3. At 0, and for `optnone` functions, only what is needed runs.
    pub level: u8,
    /// `None` picks the fast allocator where nothing is optimized.
    pub allocator: Option<Allocator>,
    /// Proves each allocation. `-verify-each` does so too.
    pub check: bool,
}

/// The stages that give machine IR, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Select,
    Hoist,
    Cleanup,
    Allocate,
    Frame,
    Placement,
}

impl Stage {
    pub const ALL: &[Self] = &[Self::Select, Self::Hoist, Self::Cleanup, Self::Allocate, Self::Frame, Self::Placement];

    /// The name in `-print-after`, `-time-passes` and `-stop-after`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Select => "isel",
            Self::Hoist => "machine-licm",
            Self::Cleanup => "machine-cleanup",
            Self::Allocate => "regalloc",
            Self::Frame => "prologepilog",
            Self::Placement => "block-placement",
        }
    }

    pub fn from_name(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|stage| stage.name() == name).ok_or_else(|| {
            let known: Vec<&str> = Self::ALL.iter().map(|stage| stage.name()).collect();
            Error::new(format!("unknown stage `{name}`; known: {}", known.join(", ")))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Before(Stage),
    After(Stage),
}

/// A `Backend` whose types are hidden, so that one can be picked at run time.
pub trait CodeGenerator: Sync {
    fn compile(
        &self,
        function: &mut Function,
        cx: &Context,
        analyses: &mut Analyses,
        options: &Options,
    ) -> Result<FunctionCode>;
}

impl<B: Backend> CodeGenerator for B {
    fn compile(
        &self,
        function: &mut Function,
        cx: &Context,
        analyses: &mut Analyses,
        options: &Options,
    ) -> Result<FunctionCode> {
        compile_function(self, function, cx, analyses, options)
    }
}

pub fn compile_function<B: Backend>(
    backend: &B,
    function: &mut Function,
    cx: &Context,
    analyses: &mut Analyses,
    options: &Options,
) -> Result<FunctionCode> {
    let (code, mut machine) = run_stages(backend, function, cx, analyses, options, Stage::Placement)?;
    analyses.env.instrumentation.timed("encode", || machine.encode(&code, cx))
}

/// Runs the stages up to `stop`, and gives the text of what there is then.
pub fn compile_function_until<B: Backend>(
    backend: &B,
    function: &mut Function,
    cx: &Context,
    analyses: &mut Analyses,
    options: &Options,
    stop: Stop,
) -> Result<String> {
    let last = match stop {
        Stop::After(stage) => Some(stage),
        Stop::Before(stage) => Stage::ALL.iter().copied().rfind(|&earlier| earlier < stage),
    };
    let Some(last) = last else {
        let printer = analyses.env.instrumentation.printer.as_ref();
        return printer
            .map(|printer| printer.function(function, cx))
            .ok_or_else(|| Error::new("no printer of IR is set"));
    };
    let (code, machine) = run_stages(backend, function, cx, analyses, options, last)?;
    Ok(print::function(&code, &machine, cx))
}

fn run_stages<B: Backend>(
    backend: &B,
    function: &mut Function,
    cx: &Context,
    analyses: &mut Analyses,
    options: &Options,
    last: Stage,
) -> Result<(MFunction, B::Machine)> {
    let (watcher, name) = (&analyses.env.instrumentation, &cx.global(function.id()).name);
    let optimize = options.level > 0 && !function.has_attr(cx, Attr::OptNone);
    let for_size = function.has_attr(cx, Attr::OptSize) || function.has_attr(cx, Attr::MinSize);
    let allocator = options.allocator.unwrap_or(if optimize { Allocator::Greedy } else { Allocator::Fast });
    watcher.timed("legalize", || backend.prepare(function, cx, analyses, optimize))?;
    let (mut code, mut machine) =
        watcher.timed(Stage::Select.name(), || backend.select(function, cx, analyses, optimize))?;
    watcher.dump_after_stage(Stage::Select.name(), name, || print::function(&code, &machine, cx));
    for &stage in Stage::ALL[1..].iter().take_while(|&&stage| stage <= last) {
        let is_checked = stage == Stage::Allocate && (options.check || watcher.verify_each);
        let snapshot = is_checked.then(|| Snapshot::new(&code, &machine));
        watcher.timed(stage.name(), || {
            match stage {
                Stage::Hoist if optimize => hoist::run(&mut code),
                Stage::Cleanup => cleanup::run(&mut code),
                Stage::Allocate => regalloc::allocate(&mut code, &machine, allocator)?,
                Stage::Frame => machine.lower_frame(&mut code)?,
                Stage::Placement if optimize => layout::place_blocks(&mut code, for_size),
                Stage::Select | Stage::Hoist | Stage::Placement => {}
            }
            Ok::<(), Error>(())
        })?;
        watcher.dump_after_stage(stage.name(), name, || print::function(&code, &machine, cx));
        snapshot.map_or(Ok(()), |snapshot| snapshot.check(&code, &machine))?;
    }
    Ok((code, machine))
}

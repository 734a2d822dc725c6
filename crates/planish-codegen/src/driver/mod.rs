//! Takes functions through the stages of the back end.

mod stages;
mod verify;

pub use stages::{Hook, MachinePass, Placement};

use crate::mir::MFunction;
use crate::regalloc::{Allocator, Snapshot};
use crate::{Backend, Machine, print};
use planish_ir::{Attr, Context, Error, Function, Result};
use planish_object::code::FunctionCode;
use planish_pass::Analyses;
use stages::{ALLOCATION, Effort, Stage};

/// The stages before machine IR. The first is an IR pass, which the caller runs if `Schedule::reduces_loops`.
const IR_STAGES: [&str; 3] = ["loop-reduce", "legalize", "isel"];
const LEGALIZE: usize = 1;
const SELECT: usize = 2;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// 0 to 3. At 0, and for `optnone` functions, only what is needed runs.
    pub level: u8,
    /// `None` picks the fast allocator where nothing is optimized.
    pub allocator: Option<Allocator>,

    pub start: Option<Boundary>,
    pub stop: Option<Boundary>,
}

/// A point next to a stage, which is spelled `NAME` or `NAME,N`. The runs of a stage count from 1.
#[derive(Clone, Debug)]
pub struct Boundary {
    pub stage: String,
    pub is_after: bool,
}

impl Boundary {
    /// How many stages lie before it.
    fn position(&self, names: &[&str]) -> Result<usize> {
        let (name, run) = self.stage.split_once(',').unwrap_or((&self.stage, "1"));
        let runs: Vec<usize> = (0..names.len()).filter(|&index| names[index] == name).collect();
        if runs.is_empty() {
            return Err(Error::new(format!("unknown stage `{name:.80}`; the stages are: {}", names.join(", "))));
        }
        let index = run.parse::<usize>().ok().and_then(|run| runs.get(run.checked_sub(1)?));
        let index =
            index.ok_or_else(|| Error::new(format!("`{name}` has no run `{run:.20}`; its last is {}", runs.len())))?;
        Ok(index + usize::from(self.is_after))
    }
}

pub enum Product {
    Code(Box<FunctionCode>),
    /// What there was when the schedule stopped.
    Text(String),
}

/// A `Backend` whose types are hidden, so that one can be picked at run time.
pub trait CodeGenerator: Sync {
    fn schedule(&'static self, options: &Options) -> Result<Box<dyn Schedule>>;
}

/// The stages that one compilation runs.
pub trait Schedule: Sync {
    fn reduces_loops(&self) -> bool;

    /// Whether it stops while the module is still valid IR, and so has nothing to do with functions.
    fn stops_in_ir(&self) -> bool;

    fn compile(&self, function: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<Product>;
}

struct Stages<B: Backend + 'static> {
    backend: &'static B,
    options: Options,
    machine_stages: Vec<Stage<B::Machine>>,
    /// Positions among all the stages.
    start: usize,
    stop: Option<usize>,
}

impl<B: Backend> CodeGenerator for B {
    fn schedule(&'static self, options: &Options) -> Result<Box<dyn Schedule>> {
        let machine_stages = stages::with_target_passes(B::PASSES);
        let names: Vec<&str> = IR_STAGES.into_iter().chain(machine_stages.iter().map(|stage| stage.name)).collect();
        let position = |boundary: &Option<Boundary>| boundary.as_ref().map(|at| at.position(&names)).transpose();
        let (start, stop) = (position(&options.start)?.unwrap_or(0), position(&options.stop)?);
        if stop.is_some_and(|stop| stop < start) {
            return Err(Error::new("the back end cannot stop before it starts"));
        }
        Ok(Box::new(Stages { backend: self, options: options.clone(), machine_stages, start, stop }))
    }
}

impl<B: Backend> Schedule for Stages<B> {
    fn reduces_loops(&self) -> bool {
        self.options.level > 0 && self.start == 0 && self.stop != Some(0)
    }

    fn stops_in_ir(&self) -> bool {
        self.stop.is_some_and(|stop| stop <= LEGALIZE)
    }

    fn compile(&self, function: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<Product> {
        let (watcher, name) = (&analyses.env.instrumentation, &cx.global(function.id()).name);
        let optimize = self.options.level > 0 && !function.has_attr(cx, Attr::OptNone);
        let effort = Effort {
            for_size: function.has_attr(cx, Attr::OptSize) || function.has_attr(cx, Attr::MinSize),
            allocator: self.options.allocator.unwrap_or(if optimize { Allocator::Greedy } else { Allocator::Fast }),
        };
        let ir = |function: &Function| {
            watcher.printer.as_ref().map_or_else(String::new, |printer| printer.function(function, cx))
        };
        watcher.watch_stage(IR_STAGES[LEGALIZE], name, function, ir, |function| {
            self.backend.prepare(function, cx, analyses, optimize)
        })?;
        if self.stop == Some(SELECT) {
            return Ok(Product::Text(ir(function)));
        }
        let mut selected = None;
        let text = |(code, machine): &(MFunction, B::Machine)| print::function(code, machine, cx);
        watcher.watch_stage(
            IR_STAGES[SELECT],
            name,
            &mut selected,
            |unit| unit.as_ref().map_or_else(|| ir(function), text),
            |unit| self.backend.select(function, cx, analyses, optimize).map(|selected| *unit = Some(selected)),
        )?;
        let (mut unit, mut is_allocated) = (selected.expect("selection succeeded"), false);
        if watcher.verify_each {
            verify::verify(&unit.0, IR_STAGES[SELECT], is_allocated)?;
        }
        let numbered = (IR_STAGES.len()..self.stop.unwrap_or(usize::MAX)).zip(&self.machine_stages);
        for (position, stage) in numbered {
            let is_wanted = || optimize && position >= self.start && watcher.bisect_allows_stage(stage.name, name);
            if !stage.is_required && !is_wanted() {
                continue;
            }
            let allocates = stage.name == ALLOCATION;
            let snapshot = (allocates && watcher.verify_each).then(|| Snapshot::new(&unit.0, &unit.1));
            watcher
                .watch_stage(stage.name, name, &mut unit, text, |(code, machine)| stage.run(code, machine, effort))?;
            is_allocated |= allocates;
            snapshot.map_or(Ok(()), |snapshot| snapshot.check(&unit.0, &unit.1))?;
            if watcher.verify_each {
                verify::verify(&unit.0, stage.name, is_allocated)?;
            }
        }
        if self.stop.is_some() {
            return Ok(Product::Text(text(&unit)));
        }
        let (mut code, mut machine) = unit;
        watcher.timed("encode", || {
            locate_block_starts(&mut code);
            machine.encode(&code, cx).map(|code| Product::Code(Box::new(code)))
        })
    }
}

/// Code without a location counts as part of what precedes it, which at the start of a block is unrelated.
fn locate_block_starts(f: &mut MFunction) {
    for &block in &f.layout[1..] {
        let insts = &mut f.blocks[block].insts;
        insts[0].loc = insts.iter().find_map(|inst| inst.loc.expand()).into();
    }
}

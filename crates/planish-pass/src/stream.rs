//! Takes each body from its source to its consumer in one go, so that few are in memory at once.
//!
//! This works if every module pass can be split into a start, which needs no body, and a step for each body. All the
//! starts run first, so what one changes must not upset the passes that stand before it.

use crate::{Analyses, Element, Environment, FunctionPass, FunctionPipeline, ModulePass, Scheduled};
use planish_ir::{Attachment, Context, Function, Global, GlobalId, Module, PendingBody, Reach, Result, SecondaryMap};
use std::sync::Mutex;

type IsCandidate = fn(&Context, &Global) -> bool;

/// A pipeline, as far as its module passes have started.
pub struct Stream<'a> {
    pub module: &'a mut Module,
    pub env: &'a Environment,
    stretches: Vec<Stretch<'a>>,
    /// The name of the pass that is starting.
    name: &'a str,
    candidates: Vec<IsCandidate>,
}

enum Stretch<'a> {
    OfPipeline(&'a FunctionPipeline),
    OfModulePass(FunctionPipeline),
}

/// A module pass made of functions, as the methods of [`ModulePass`] describe them.
pub struct Streamable {
    pub run: fn(&mut Module, &Environment) -> Result<()>,
    pub streams: fn(&Module, &Environment) -> bool,
    pub start: fn(&mut Stream) -> Result<()>,
}

impl ModulePass for Streamable {
    fn run(&self, module: &mut Module, env: &Environment) -> Result<()> {
        (self.run)(module, env)
    }

    fn streams(&self, module: &Module, env: &Environment) -> bool {
        (self.streams)(module, env)
    }

    fn start(&self, stream: &mut Stream) -> Result<()> {
        (self.start)(stream)
    }
}

impl<'a> Stream<'a> {
    pub(crate) fn new(module: &'a mut Module, env: &'a Environment) -> Self {
        Self { module, env, stretches: Vec::new(), name: "", candidates: Vec::new() }
    }

    pub(crate) fn add_stretch(&mut self, stretch: &'a FunctionPipeline) {
        self.stretches.push(Stretch::OfPipeline(stretch));
    }

    pub(crate) fn start(&mut self, pass: &'a Scheduled<dyn ModulePass>) -> Result<()> {
        self.name = &pass.name;
        self.env.instrumentation.timed(&pass.name, || pass.pass.start(self))
    }

    /// Runs `step` on every body when it gets to this place in the pipeline.
    pub fn each_body(&mut self, step: impl FunctionPass + 'static) {
        let place = vec![self.stretches.len().to_string()];
        let element = Element { name: self.name.into(), params: place, children: None };
        let step = Scheduled::new(&element, true, Box::new(step) as Box<dyn FunctionPass>);
        self.stretches.push(Stretch::OfModulePass(FunctionPipeline(vec![step])));
    }

    /// Copies of these functions, as they will be when they get to this place in the pipeline.
    pub fn preview(&self, ids: &[GlobalId]) -> Result<Vec<Function>> {
        let bodies = ids.iter().filter_map(|&id| self.module.copy_pending(id)).collect();
        self.env.map_in_parallel(bodies, |body| Ok(*self.advance(body, &mut Analyses::new(self.env))?.0))
    }

    /// The discardable globals that `is_candidate` accepts are left out unless finished code needs them.
    pub fn drop_unused(&mut self, is_candidate: IsCandidate) {
        self.candidates.push(is_candidate);
    }

    fn read(&self, body: PendingBody) -> Result<(Box<Function>, Option<Vec<Attachment>>)> {
        match body {
            PendingBody::Read(function) => Ok((function, None)),
            unread => self.env.instrumentation.timed("read and verify", || unread.read(&self.module.cx)),
        }
    }

    fn advance(&self, body: PendingBody, analyses: &mut Analyses) -> Result<(Box<Function>, Option<Vec<Attachment>>)> {
        let (mut function, attachments) = self.read(body)?;
        for stretch in &self.stretches {
            let (&Stretch::OfPipeline(passes) | Stretch::OfModulePass(passes)) = stretch;
            passes.run(&mut function, &self.module.cx, analyses)?;
        }
        Ok((function, attachments))
    }

    /// Works in waves: first the functions that must stay, then those that they turned out to need, and so on.
    pub(crate) fn consume<R: Send>(
        self,
        consume: impl Fn(&mut Function, &Context, &mut Analyses) -> Result<R> + Send + Sync,
    ) -> Result<Vec<R>> {
        self.module.cx.adopt_staged();
        let ids = self.module.cx.global_ids().to_vec();
        let mut bodies = SecondaryMap::<GlobalId, Option<usize>>::new();
        let mut pending = Vec::new();
        for &id in &ids {
            bodies[id] = self.module.take_pending(id).map(|body| (pending.len(), pending.push(Some(body))).0);
        }
        let (cx, env) = (&self.module.cx, self.env);
        let mut reach = Reach::new(cx, |cx, global| {
            !global.is_declaration() && self.candidates.iter().any(|accepts| accepts(cx, global))
        });
        let (is_settled, finished) = (reach.has_reached_all(), Mutex::new(Vec::new()));
        loop {
            let mut wave: Vec<usize> = reach.by_ref().filter_map(|id| bodies[id]).collect();
            if wave.is_empty() {
                break;
            }
            wave.sort_unstable();
            let wave = wave.into_iter().filter_map(|index| Some((index, pending[index].take()?))).collect();
            let referenced = env.map_in_parallel(wave, |(index, body)| {
                let mut analyses = Analyses::new(env);
                let (mut f, attachments) = self.advance(body, &mut analyses)?;
                let (id, referenced) = (f.id(), if is_settled { Vec::new() } else { f.referenced_globals(cx) });
                let result = consume(&mut f, cx, &mut analyses).map_err(|error| error.in_function(&cx.global(id).name));
                finished.lock().expect("no thread panicked").push((index, id, result?, attachments));
                Ok(referenced)
            })?;
            referenced.into_iter().flatten().for_each(|id| reach.keep(id));
        }
        // What is left out must still be valid.
        env.map_in_parallel(pending.into_iter().flatten().collect(), |body| self.read(body).map(drop))?;
        let reached = reach.finish();
        ids.into_iter().filter(|&id| !reached.contains(id)).for_each(|id| self.module.reduce_to_declaration(id));
        self.module.cx.adopt_staged();
        let mut finished = finished.into_inner().expect("no thread panicked");
        finished.sort_unstable_by_key(|entry| entry.0);
        let adopt = |(_, id, result, attachments): (usize, GlobalId, R, Option<_>)| {
            attachments.into_iter().for_each(|attachments| self.module.cx.global_mut(id).attachments = attachments);
            result
        };
        Ok(finished.into_iter().map(adopt).collect())
    }
}

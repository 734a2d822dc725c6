//! Function and module passes, and the pipelines that run them.

use crate::{Analyses, Environment, Scheduled, Stream};
use planish_ir::{Attr, AttrSlot, Context, Function, Module, Result};
use rayon::prelude::*;

/// Changes one function, and nothing else in the module. What it does may depend only on the function and the
/// context: the manager skips it when it last changed nothing and the function is still the same.
pub trait FunctionPass: Send + Sync {
    fn run(&self, function: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()>;
}

impl<F: Fn(&mut Function, &Context, &mut Analyses) -> Result<()> + Send + Sync> FunctionPass for F {
    fn run(&self, function: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
        self(function, cx, analyses)
    }
}

pub trait ModulePass: Send + Sync {
    fn run(&self, module: &mut Module, env: &Environment) -> Result<()>;

    /// Whether `start` can stand in for `run`, when only the code is wanted. It is asked before any pass has run.
    fn streams(&self, _: &Module, _: &Environment) -> bool {
        false
    }

    /// Does the work that needs no body, and leaves the rest to the [`Stream`].
    fn start(&self, _: &mut Stream) -> Result<()> {
        Ok(())
    }
}

impl<F: Fn(&mut Module, &Environment) -> Result<()> + Send + Sync> ModulePass for F {
    fn run(&self, module: &mut Module, env: &Environment) -> Result<()> {
        self(module, env)
    }
}

impl<P: ?Sized> Scheduled<P> {
    /// Does the pass's `work` on a function, or on a loop of it, unless `optnone` or bisection forbid it.
    /// Every adaptor goes through here, so that all passes can be watched alike.
    #[inline]
    pub fn run_on_function(
        &self,
        function: &mut Function,
        cx: &Context,
        env: &Environment,
        work: impl FnOnce(&P, &mut Function) -> Result<()>,
    ) -> Result<()> {
        let (global, watcher) = (cx.global(function.id()), &env.instrumentation);
        if !self.required && cx.attrs(global.attrs, AttrSlot::Function).has(Attr::OptNone) {
            return Ok(());
        }
        let result = if self.is_adaptor || !watcher.is_watching() {
            work(&self.pass, function)
        } else if self.required || watcher.bisect_allows(&self.name, &global.display_name()) {
            watcher.watch_function(&self.name, function, cx, |function| work(&self.pass, function))
        } else {
            Ok(())
        };
        result.map_err(|error| error.in_function(&global.name))
    }
}

impl Environment {
    /// Maps `items` in parallel, unless the user watches their order. An error is that of the first item that fails.
    pub fn map_in_parallel<T: Send, R: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> Result<R> + Send + Sync,
    ) -> Result<Vec<R>> {
        if items.len() < 2 || rayon::current_num_threads() == 1 || self.instrumentation.needs_order() {
            return items.into_iter().map(work).collect();
        }
        items.into_par_iter().with_max_len(4).map(work).collect::<Vec<_>>().into_iter().collect()
    }
}

#[derive(Default)]
pub struct FunctionPipeline(pub Vec<Scheduled<dyn FunctionPass>>);

impl FunctionPass for FunctionPipeline {
    fn run(&self, function: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
        let env = analyses.env;
        let is_optnone = cx.attrs(cx.global(function.id()).attrs, AttrSlot::Function).has(Attr::OptNone);
        for step in self.0.iter().filter(|step| step.required || !is_optnone) {
            let state = (step.key, function.version());
            if analyses.settled.last().is_some_and(|last| last.1 != state.1) {
                analyses.settled.clear();
            }
            if analyses.settled.contains(&state) && !env.instrumentation.needs_order() {
                continue;
            }
            step.run_on_function(function, cx, env, |pass, function| pass.run(function, cx, analyses))?;
            if function.version() == state.1 {
                analyses.settled.push(state);
            }
        }
        Ok(())
    }
}

enum Step {
    Module(Scheduled<dyn ModulePass>),
    /// Each function runs the whole stretch on one thread, while it is in cache.
    Functions(FunctionPipeline),
}

#[derive(Default)]
pub struct ModulePipeline(Vec<Step>);

impl ModulePipeline {
    pub fn push_module_pass(&mut self, pass: Scheduled<dyn ModulePass>) {
        self.0.push(Step::Module(pass));
    }

    pub fn push_function_pass(&mut self, pass: Scheduled<dyn FunctionPass>) {
        match self.0.last_mut() {
            Some(Step::Functions(stretch)) => stretch.0.push(pass),
            _ => self.0.push(Step::Functions(FunctionPipeline(vec![pass]))),
        }
    }

    pub fn run(&self, module: &mut Module, env: &Environment) -> Result<()> {
        read_bodies(module, env)?;
        self.0.iter().try_for_each(|step| step.run(module, env))
    }

    /// Runs the pipeline, and hands each body to `consume` as soon as it is done. The results are in module order,
    /// and the module is left without bodies.
    pub fn run_and_consume<R: Send>(
        &self,
        module: &mut Module,
        env: &Environment,
        consume: impl Fn(&mut Function, &Context, &mut Analyses) -> Result<R> + Send + Sync,
    ) -> Result<Vec<R>> {
        // Whoever watches or verifies is shown whole modules.
        let watcher = &env.instrumentation;
        let is_watched = watcher.needs_order() || watcher.verify_each || watcher.record_function.is_some();
        let streams = |step: &Step| !matches!(step, Step::Module(step) if !step.pass.streams(module, env));
        let first_streamed = match self.0.iter().rposition(|step| matches!(step, Step::Module(_))) {
            Some(last) if is_watched || !self.0.iter().all(streams) => last + 1,
            _ => 0,
        };
        let (whole, streamed) = self.0.split_at(first_streamed);
        if is_watched || !whole.is_empty() {
            read_bodies(module, env)?;
        }
        whole.iter().try_for_each(|step| step.run(module, env))?;
        let mut stream = Stream::new(module, env);
        for step in streamed {
            match step {
                Step::Module(pass) => stream.start(pass)?,
                Step::Functions(stretch) => stream.add_stretch(stretch),
            }
        }
        stream.consume(consume)
    }
}

fn read_bodies(module: &mut Module, env: &Environment) -> Result<()> {
    let (unread, cx) = (module.take_unread(), &module.cx);
    if unread.is_empty() {
        return Ok(());
    }
    let read = || env.map_in_parallel(unread, |body| body.read(cx));
    for (function, attachments) in env.instrumentation.timed("read and verify", read)? {
        module.cx.global_mut(function.id()).attachments = attachments.unwrap_or_default();
        module.set_body(function);
    }
    Ok(())
}

impl Step {
    fn run(&self, module: &mut Module, env: &Environment) -> Result<()> {
        let watcher = &env.instrumentation;
        match self {
            Step::Functions(stretch) => {
                let (bodies, cx) = module.functions_mut();
                env.map_in_parallel(bodies, |body| stretch.run(body, cx, &mut Analyses::new(env)))?;
            }
            Step::Module(step) if step.is_adaptor => step.pass.run(module, env)?,
            Step::Module(step) if step.required || watcher.bisect_allows(&step.name, "[module]") => {
                watcher.watch_module(&step.name, module, |module| step.pass.run(module, env))?;
            }
            Step::Module(_) => {}
        }
        module.cx.adopt_staged();
        Ok(())
    }
}

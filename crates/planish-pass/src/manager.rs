//! Function and module passes, and the pipelines that run them.

use crate::{Analyses, Environment, Scheduled};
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
        let (last_stretch, before) = match self.0.split_last() {
            Some((Step::Functions(stretch), before)) => (Some(stretch), before),
            _ => (None, &self.0[..]),
        };
        before.iter().try_for_each(|step| step.run(module, env))?;
        let ids = module.cx.global_ids().to_vec();
        let bodies = ids.into_iter().filter_map(|id| module.take_body(id)).collect();
        let cx = &module.cx;
        let results = env.map_in_parallel(bodies, |mut body: Box<Function>| {
            let mut analyses = Analyses::new(env);
            last_stretch.map_or(Ok(()), |stretch| stretch.run(&mut body, cx, &mut analyses))?;
            consume(&mut body, cx, &mut analyses).map_err(|error| error.in_function(&cx.global(body.id()).name))
        });
        module.cx.adopt_staged();
        results
    }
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

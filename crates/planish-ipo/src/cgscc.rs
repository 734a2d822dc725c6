//! Runs passes on each cycle of the call graph, callees first.
//!
//! The cycles run in waves. Those of one wave run side by side and cannot see each other's bodies, and what they learn
//! of their functions reaches the module between waves. So the output is the same at any thread count.

use crate::call_graph::{CallGraph, Component};
use crate::inline::Summary;
use crate::uses::ModuleUses;
use planish_ir::{AttrListId, Constant, EntityRef, Function, GlobalId, GlobalKind, Module, Op, Result};
use planish_pass::{Analyses, Environment, FunctionPass, FunctionPipeline, ModulePass, Scheduled};

/// One function of the cycle that is being worked on.
pub struct Member<'a> {
    pub body: &'a mut Function,
    /// The attributes that the function will have once its wave is over.
    pub attrs: &'a mut AttrListId,
}

/// What a pass may know besides the function that it runs on.
pub struct Scc<'a> {
    /// Lacks the bodies of the current wave.
    pub module: &'a Module,
    pub env: &'a Environment,
    /// The other functions of the cycle.
    pub peers: [&'a [Box<Function>]; 2],
    pub is_recursive: bool,
    pub(crate) summaries: &'a [Option<Summary>],
    /// By global: whether it is internal, and had one use when the walk began, a call.
    pub(crate) called_once: &'a [bool],
}

impl<'a> Scc<'a> {
    /// The body of a function, unless it is the current one or another thread may be changing it.
    pub fn body(&self, id: GlobalId) -> Option<&'a Function> {
        self.module
            .body(id)
            .or_else(|| self.peers.into_iter().flatten().find(|peer| peer.id() == id).map(|peer| &**peer))
    }
}

/// Runs on each function of a cycle in turn.
pub trait SccPass: Send + Sync {
    fn run(&self, member: Member, scc: &Scc) -> Result<()>;
}

impl<F: Fn(Member, &Scc) -> Result<()> + Send + Sync> SccPass for F {
    fn run(&self, member: Member, scc: &Scc) -> Result<()> {
        self(member, scc)
    }
}

enum Step {
    Scc(Scheduled<dyn SccPass>),
    Functions(FunctionPipeline),
}

#[derive(Default)]
pub struct CgsccAdaptor(Vec<Step>);

impl CgsccAdaptor {
    pub fn push_scc_pass(&mut self, pass: Scheduled<dyn SccPass>) {
        self.0.push(Step::Scc(pass));
    }

    pub fn push_function_pass(&mut self, pass: Scheduled<dyn FunctionPass>) {
        match self.0.last_mut() {
            Some(Step::Functions(stretch)) => stretch.0.push(pass),
            _ => self.0.push(Step::Functions(FunctionPipeline(vec![pass]))),
        }
    }

    fn run_steps(&self, body: &mut Function, attrs: &mut AttrListId, scc: &Scc) -> Result<()> {
        const MAX_REPEATS: usize = 3;
        let (cx, mut analyses) = (&scc.module.cx, Analyses::new(scc.env));
        for _ in 0..MAX_REPEATS {
            let mut indirect = Vec::new();
            for step in &self.0 {
                match step {
                    Step::Scc(step) => {
                        step.run_on_function(body, cx, scc.env, |pass, body| pass.run(Member { body, attrs }, scc))?
                    }
                    Step::Functions(stretch) => {
                        indirect.extend(body.all_insts().filter(|&inst| {
                            body.op(inst).call_info().is_some() && !body.is_constant(body.operand(inst, 0))
                        }));
                        stretch.run(body, cx, &mut analyses)?;
                    }
                }
            }
            if !indirect
                .into_iter()
                .any(|call| body.is_inst(call) && body.callee(call).and_then(|callee| scc.body(callee)).is_some())
            {
                break;
            }
        }
        Ok(())
    }
}

fn personality(module: &mut Module, id: GlobalId) -> &mut Option<Constant> {
    let GlobalKind::Function { personality, .. } = &mut module.cx.global_mut(id).kind else {
        unreachable!("it has a body")
    };
    personality
}

/// Gives a function without a personality that of a callee, whose landing pads it may inherit. Says whether it did.
pub(crate) fn lend_personality(module: &mut Module, id: GlobalId, callees: &[GlobalId]) -> bool {
    let lent = callees.iter().find_map(|&callee| module.cx.global(callee).operand());
    let own = personality(module, id);
    own.is_none() && std::mem::replace(own, lent) != lent
}

pub(crate) fn drop_unused_personality(module: &mut Module, id: GlobalId) {
    let needs_one =
        |f: &Function| f.blocks().any(|block| f.is_landing_pad(block) || f.op(f.terminator(block)) == Op::Resume);
    if !module.body(id).is_some_and(needs_one) {
        *personality(module, id) = None;
    }
}

impl ModulePass for CgsccAdaptor {
    fn run(&self, module: &mut Module, env: &Environment) -> Result<()> {
        let (CallGraph { callees, waves }, uses) = (CallGraph::new(module), ModuleUses::new(module));
        let ids = (0..callees.len()).map(GlobalId::new);
        let called_once: Vec<bool> = ids.map(|id| !uses[id].escapes && uses[id].calls.len() == 1).collect();
        let mut summaries = vec![None; callees.len()];
        for wave in waves {
            let functions = || wave.iter().flat_map(|component| &component.functions).copied();
            let lent: Vec<GlobalId> =
                functions().filter(|&id| lend_personality(module, id, &callees[id.index()])).collect();
            let take = |component: &Component| {
                (component.functions.iter().filter_map(|&id| module.take_body(id)).collect(), component.is_recursive)
            };
            let work: Vec<(Vec<Box<Function>>, bool)> = wave.iter().map(take).collect();
            let done = env.map_in_parallel(work, |(mut bodies, is_recursive)| {
                let mut learned = Vec::new();
                for index in 0..bodies.len() {
                    let (before, rest) = bodies.split_at_mut(index);
                    let (body, after) = rest.split_first_mut().expect("the index is in range");
                    let scc = Scc {
                        module,
                        env,
                        peers: [before, after],
                        is_recursive,
                        summaries: &summaries,
                        called_once: &called_once,
                    };
                    let mut attrs = module.cx.global(body.id()).attrs;
                    self.run_steps(body, &mut attrs, &scc)?;
                    learned.push((attrs, Summary::of(body, &module.cx)));
                }
                Ok(bodies.into_iter().zip(learned))
            })?;
            for (body, (attrs, summary)) in done.into_iter().flatten() {
                (module.cx.global_mut(body.id()).attrs, summaries[body.id().index()]) = (attrs, Some(summary));
                module.set_body(body);
            }
            lent.into_iter().for_each(|id| drop_unused_personality(module, id));
        }
        Ok(())
    }
}

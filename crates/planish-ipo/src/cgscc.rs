//! Runs passes on each cycle of the call graph, callees first.
//!
//! The cycles run in waves. Those of one wave run side by side and cannot see each other's bodies, and what they learn
//! of their functions reaches the module between waves. So the output is the same at any thread count.

use crate::call_graph::{CallGraph, Component};
use crate::inline::Summary;
use crate::uses::ModuleUses;
use planish_ir::{AttrListId, Constant, EntityRef, Function, GlobalId, GlobalKind, Module, Op, Result, Value};
use planish_pass::{Analyses, Environment, FunctionPass, FunctionPipeline, ModulePass, Scheduled};
use std::sync::atomic::AtomicBool;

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
    /// By global: whether that one call has been inlined.
    pub(crate) was_moved: &'a [AtomicBool],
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

    /// Whether the pass expects to move the function's body into its only caller, where it will be optimized anyway.
    fn will_move(&self, _: &Function, _: &Scc) -> bool {
        false
    }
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

    /// Says whether it put the rest off, since the body is about to be moved. It may only if `can_wait`.
    fn run_steps(&self, body: &mut Function, attrs: &mut AttrListId, scc: &Scc, can_wait: bool) -> Result<bool> {
        const MAX_REPEATS: usize = 3;
        let (cx, mut analyses) = (&scc.module.cx, Analyses::new(scc.env));
        for _ in 0..MAX_REPEATS {
            let mut indirect = Vec::new();
            for step in &self.0 {
                match step {
                    Step::Scc(step) => {
                        step.run_on_function(body, cx, scc.env, |pass, body| pass.run(Member { body, attrs }, scc))?;
                        if can_wait && step.pass.will_move(body, scc) {
                            return Ok(true);
                        }
                    }
                    Step::Functions(stretch) => {
                        let is_indirect = |&inst: &Value| {
                            body.op(inst).call_info().is_some() && !body.is_constant(body.operand(inst, 0))
                        };
                        indirect.extend(body.all_insts().filter(is_indirect));
                        stretch.run(body, cx, &mut analyses)?;
                    }
                }
            }
            let is_direct =
                |call: Value| body.is_inst(call) && body.callee(call).and_then(|callee| scc.body(callee)).is_some();
            if !indirect.into_iter().any(is_direct) {
                break;
            }
        }
        Ok(false)
    }

    /// Gives the functions that were put off.
    fn run_wave(
        &self,
        module: &mut Module,
        env: &Environment,
        walk: &mut Walk,
        wave: &[Component],
        can_wait: bool,
    ) -> Result<Vec<GlobalId>> {
        let functions = wave.iter().flat_map(|component| &component.functions).copied();
        let lent: Vec<GlobalId> =
            functions.filter(|&id| lend_personality(module, id, &walk.callees[id.index()])).collect();
        let take = |component: &Component| {
            (component.functions.iter().filter_map(|&id| module.take_body(id)).collect(), component.is_recursive)
        };
        let work: Vec<(Vec<Box<Function>>, bool)> = wave.iter().map(take).collect();
        let Walk { summaries, called_once, was_moved, .. } = &*walk;
        let done = env.map_in_parallel(work, |(mut bodies, is_recursive)| {
            let mut learned = Vec::new();
            for index in 0..bodies.len() {
                let (before, rest) = bodies.split_at_mut(index);
                let (body, after) = rest.split_first_mut().expect("the index is in range");
                let scc = Scc { module, env, peers: [before, after], is_recursive, summaries, called_once, was_moved };
                let mut attrs = module.cx.global(body.id()).attrs;
                let waits = self.run_steps(body, &mut attrs, &scc, can_wait)?;
                learned.push((attrs, Summary::of(body, &module.cx), waits));
            }
            Ok(bodies.into_iter().zip(learned))
        })?;
        let mut waiting = Vec::new();
        for (body, (attrs, summary, waits)) in done.into_iter().flatten() {
            (module.cx.global_mut(body.id()).attrs, walk.summaries[body.id().index()]) = (attrs, Some(summary));
            waiting.extend(waits.then_some(body.id()));
            module.set_body(body);
        }
        lent.into_iter().for_each(|id| drop_unused_personality(module, id));
        Ok(waiting)
    }
}

/// What one run knows of each global. `Scc` says what the fields mean.
struct Walk {
    callees: Vec<Vec<GlobalId>>,
    summaries: Vec<Option<Summary>>,
    called_once: Vec<bool>,
    was_moved: Vec<AtomicBool>,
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
        let ids = || (0..module.cx.global_count()).map(GlobalId::new);
        let called_once = ids().map(|id| !uses[id].escapes && uses[id].calls.len() == 1).collect();
        let was_moved = ids().map(|_| AtomicBool::new(false)).collect();
        let (mut walk, mut waiting) =
            (Walk { summaries: vec![None; callees.len()], callees, called_once, was_moved }, Vec::new());
        for wave in waves {
            waiting.extend(self.run_wave(module, env, &mut walk, &wave, true)?);
        }
        waiting.retain(|id| !*walk.was_moved[id.index()].get_mut());
        let stayed: Vec<Component> =
            waiting.into_iter().map(|id| Component { functions: vec![id], is_recursive: false }).collect();
        self.run_wave(module, env, &mut walk, &stayed, false).map(drop)
    }
}

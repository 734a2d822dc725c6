//! The passes and analyses that a front end brings.

mod editor;
mod install;
mod view;

pub use editor::{Analysis, Editor, Loop};
pub(crate) use install::Installed;
pub use view::View;

use crate::{Error, Module, Value};
use std::sync::Arc;

type FunctionPass = dyn Fn(&mut Editor) -> Result<(), Error> + Send + Sync;
type LoopPass = dyn Fn(&mut Editor, &Loop) -> Result<(), Error> + Send + Sync;
type ModulePass = dyn Fn(&mut Module) -> Result<(), Error> + Send + Sync;
type AliasAnalysis = dyn Fn(&View, Value, Value) -> bool + Send + Sync;
type Inliner = dyn Fn(&View, &View) -> Option<bool> + Send + Sync;
type Exported = dyn Fn(&str) -> bool + Send + Sync;

#[derive(Clone)]
enum Pass {
    Function(Arc<FunctionPass>),
    Loop(Arc<LoopPass>),
    Module(Arc<ModulePass>),
}

/// Your own passes, alias analyses and decisions, for [`Options::plugins`](crate::Options::plugins).
///
/// A pass has a name, and runs wherever [`Options::passes`](crate::Options::passes) or
/// [`Options::extensions`](crate::Options::extensions) names it. A function or loop pass nests itself where a larger
/// unit is expected. What a pass leaves is verified, so a mistake in it is an error of the run.
///
/// Functions are worked on in parallel, and a pass that changed nothing may be skipped until the function changes. So
/// what it does should depend on the function alone.
#[derive(Clone, Default)]
pub struct Plugins {
    passes: Vec<(String, Pass)>,
    alias_analyses: Vec<Arc<AliasAnalysis>>,
    inliner: Option<Arc<Inliner>>,
    exported: Option<Arc<Exported>>,
}

impl Plugins {
    /// Adds a pass that runs on each function.
    pub fn function_pass(
        &mut self,
        name: &str,
        pass: impl Fn(&mut Editor) -> Result<(), Error> + Send + Sync + 'static,
    ) {
        self.passes.push((name.into(), Pass::Function(Arc::new(pass))));
    }

    /// Adds a pass that runs on each loop, innermost first.
    pub fn loop_pass(
        &mut self,
        name: &str,
        pass: impl Fn(&mut Editor, &Loop) -> Result<(), Error> + Send + Sync + 'static,
    ) {
        self.passes.push((name.into(), Pass::Loop(Arc::new(pass))));
    }

    /// Adds a pass that runs on the whole module. It sees functions with the types that the IR gives them, since
    /// earlier passes may have changed their signatures.
    pub fn module_pass(&mut self, name: &str, pass: impl Fn(&mut Module) -> Result<(), Error> + Send + Sync + 'static) {
        self.passes.push((name.into(), Pass::Module(Arc::new(pass))));
    }

    /// Adds an alias analysis. When planish cannot tell two objects apart, it gives `are_disjoint` the pointers that it
    /// traced its accesses back to. Answer true only if no address derived from one ever meets one from the other.
    pub fn alias_analysis(&mut self, are_disjoint: impl Fn(&View, Value, Value) -> bool + Send + Sync + 'static) {
        self.alias_analyses.push(Arc::new(are_disjoint));
    }

    /// Decides, from the caller and the callee, whether `inline` inlines a call. `None` leaves it to the threshold. It
    /// is not asked about calls that must be inlined, or cannot be.
    pub fn inliner(&mut self, decide: impl Fn(&View, &View) -> Option<bool> + Send + Sync + 'static) {
        self.inliner = Some(Arc::new(decide));
    }

    /// Before any pass runs, makes every definition internal but `main` and those whose name `stays_visible` accepts.
    pub fn internalize(&mut self, stays_visible: impl Fn(&str) -> bool + Send + Sync + 'static) {
        self.exported = Some(Arc::new(stays_visible));
    }
}

impl std::fmt::Debug for Plugins {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let names: Vec<_> = self.passes.iter().map(|pass| &pass.0).collect();
        out.debug_struct("Plugins").field("passes", &names).finish_non_exhaustive()
    }
}

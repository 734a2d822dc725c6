//! One function's analyses, cached by type.

use crate::Environment;
use planish_ir::{Context, DomTree, Error, Function, Result};
use planish_target::Features;
use std::any::{Any, TypeId};
use std::rc::Rc;

/// The edits that make an analysis stale.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DependsOn {
    /// Edits of blocks and edges.
    Cfg,
    /// Any edit of the function.
    Instructions,
    /// None: it is a cache of facts about the module.
    Nothing,
}

pub trait Analysis: Any + Sized {
    const DEPENDS_ON: DependsOn;

    fn compute(function: &Function, cx: &Context, analyses: &mut Analyses) -> Self;
}

impl Analysis for DomTree {
    const DEPENDS_ON: DependsOn = DependsOn::Cfg;

    fn compute(function: &Function, _: &Context, _: &mut Analyses) -> Self {
        DomTree::new(function)
    }
}

struct Entry {
    kind: TypeId,
    version: u64,
    result: Rc<dyn Any>,
}

/// What a pass can ask about the function that it runs on. Results are shared, so a pass may hold one while it
/// edits the function, for as long as it knows the result to be good enough.
pub struct Analyses<'env> {
    pub env: &'env Environment,
    entries: Vec<Entry>,
    features: Option<Features>,
    /// The passes that last ran without changing anything, and the version that they saw.
    pub(crate) settled: Vec<(u64, u64)>,
}

fn version_for<A: Analysis>(function: &Function) -> u64 {
    match A::DEPENDS_ON {
        DependsOn::Cfg => function.cfg_version(),
        DependsOn::Instructions => function.version(),
        DependsOn::Nothing => 0,
    }
}

impl<'env> Analyses<'env> {
    pub fn new(env: &'env Environment) -> Self {
        Self { env, entries: Vec::new(), features: None, settled: Vec::new() }
    }

    /// The analysis of the function as it is now.
    pub fn get<A: Analysis>(&mut self, function: &Function, cx: &Context) -> Rc<A> {
        self.cached(function).unwrap_or_else(|| {
            let result = Rc::new(A::compute(function, cx, self));
            self.store(function, result.clone());
            result
        })
    }

    /// The analysis, if having it costs nothing.
    pub fn cached<A: Analysis>(&self, function: &Function) -> Option<Rc<A>> {
        let entry = self.entries.iter().find(|entry| entry.kind == TypeId::of::<A>())?;
        (entry.version == version_for::<A>(function)).then(|| entry.result.clone().downcast().ok())?
    }

    /// Hands back an analysis that the pass kept true through its edits. `-verify-each` checks the claim.
    pub fn preserve<A: Analysis + PartialEq>(&mut self, function: &Function, cx: &Context, kept: Rc<A>) -> Result<()> {
        if self.env.instrumentation.verify_each && *kept != A::compute(function, cx, &mut Analyses::new(self.env)) {
            return Err(Error::new(format!("{} was not preserved as claimed", std::any::type_name::<A>())));
        }
        self.store(function, kept);
        Ok(())
    }

    fn store<A: Analysis>(&mut self, function: &Function, result: Rc<A>) {
        let entry = Entry { kind: TypeId::of::<A>(), version: version_for::<A>(function), result };
        match self.entries.iter_mut().find(|known| known.kind == entry.kind) {
            Some(known) => *known = entry,
            None => self.entries.push(entry),
        }
    }

    /// The CPU features that the function may use.
    pub fn features(&mut self, function: &Function, cx: &Context) -> Features {
        *self.features.get_or_insert_with(|| self.env.target.features_of(cx, function.id()))
    }
}

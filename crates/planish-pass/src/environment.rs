//! What all the passes of one run share.

use crate::Instrumentation;
use planish_ir::{Context, Function, Value};
use planish_target::{CostModel, Target};
use std::any::Any;
use std::sync::{Arc, RwLock};

/// Serves one module.
pub struct Environment {
    pub target: Target,
    pub costs: &'static dyn CostModel,
    pub instrumentation: Instrumentation,
    /// `-force-vector-width`
    pub vector_width: Option<u32>,
    /// `-force-vector-interleave`
    pub vector_interleave: Option<u32>,
    /// `-vector-library=LIBMVEC`
    pub libmvec: bool,
    pub hooks: Hooks,
    facts: RwLock<Vec<Arc<dyn Any + Send + Sync>>>,
}

/// Whether no address derived from one pointer ever meets one derived from the other.
pub type AliasHook = dyn Fn(&Function, &Context, Value, Value) -> bool + Send + Sync;
/// Whether to inline the second function into the first. `None` has no opinion.
pub type InlineHook = dyn Fn(&Function, &Function, &Context) -> Option<bool> + Send + Sync;

/// The questions that the front end answers.
#[derive(Default)]
pub struct Hooks {
    pub are_disjoint: Option<Arc<AliasHook>>,
    pub should_inline: Option<Box<InlineHook>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Remark {
    /// `-pass-remarks`
    Applied,
    /// `-pass-remarks-missed`
    Missed,
}

impl Environment {
    pub fn new(target: Target, costs: &'static dyn CostModel, instrumentation: Instrumentation) -> Self {
        let (hooks, facts) = Default::default();
        Self {
            target,
            costs,
            instrumentation,
            vector_width: None,
            vector_interleave: None,
            libmvec: false,
            hooks,
            facts,
        }
    }

    /// A module analysis, such as `globals-aa`, that a module pass left for later passes.
    pub fn module_facts<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.facts.read().expect("no thread panicked").iter().find_map(|facts| facts.clone().downcast().ok())
    }

    /// Sets or withdraws a module analysis. Only module passes may, or thread timing would show in the output.
    pub fn set_module_facts<T: Any + Send + Sync>(&self, facts: Option<T>) {
        let mut all = self.facts.write().expect("no thread panicked");
        all.retain(|known| !known.is::<T>());
        all.extend(facts.map(|facts| Arc::new(facts) as _));
    }

    /// Tells the user what `pass` did or declined to do. `text` runs only if they asked.
    #[inline]
    pub fn remark(&self, kind: Remark, pass: &str, function: &Function, cx: &Context, text: impl FnOnce() -> String) {
        let filter = match kind {
            Remark::Applied => &self.instrumentation.remarks,
            Remark::Missed => &self.instrumentation.missed_remarks,
        };
        if filter.matches(pass) {
            eprintln!("remark: @{}: {pass}: {}", cx.global(function.id()).display_name(), text());
        }
    }

    /// Adds to a counter that `-stats` prints.
    #[inline]
    pub fn count(&self, pass: &'static str, what: &'static str, amount: usize) {
        if self.instrumentation.stats && amount != 0 {
            self.instrumentation.add_to_counter(pass, what, amount);
        }
    }
}

//! Decides which instances are built into their callers. As in Julia, this comes before the optimizer's pipeline.

use crate::inference::{Action, Inference, InstanceId, Plan};
use crate::program::Inlining;
use crate::types::{Nature, Type};
use rustc_hash::{FxHashMap, FxHashSet};

const MAX_SIZE: usize = 40;
const MAX_SIZE_ON_REQUEST: usize = 1000;
/// The library asks for what mostly folds away, such as a division's tests of a constant.
const MAX_SIZE_OF_PRIMITIVE: usize = 6;
const SIZE_OF_CALL: usize = 2;

#[derive(Default)]
pub(super) struct Decisions {
    /// The size of each instance that is inlined, and `None` for the others.
    sizes: FxHashMap<InstanceId, Option<usize>>,
    open: FxHashSet<InstanceId>,
    /// Every cycle of calls has one of these, which checks the stack.
    pub recursive: FxHashSet<InstanceId>,
}

pub(super) fn decide(inference: &Inference) -> Decisions {
    let mut decisions = Decisions::default();
    inference.roots().into_iter().for_each(|root| _ = decisions.size_of_call(inference, root));
    decisions
}

/// Whether every argument is a number, a type or an array, so that none of the program's own code is inside the call.
fn takes_only_data(inference: &Inference, id: InstanceId) -> bool {
    let types = &inference.program.types;
    let is_data = |&ty: &Type| {
        matches!(types.nature(ty), Nature::Primitive(_) | Nature::Mutable) || types.as_type_value(ty).is_some()
    };
    inference[id].call.args.iter().skip(1).all(|arg| arg.iter().all(is_data))
}

impl Decisions {
    pub fn inlines(&self, id: InstanceId) -> bool {
        self.sizes[&id].is_some()
    }

    fn size_of_call(&mut self, inference: &Inference, id: InstanceId) -> usize {
        if let Some(size) = self.sizes.get(&id) {
            return size.unwrap_or(SIZE_OF_CALL);
        } else if !self.open.insert(id) {
            self.recursive.insert(id);
            return SIZE_OF_CALL;
        }
        let (instance, method) = (&inference[id], inference.program.method(inference[id].method));
        let size: usize = instance.analysis.plans.iter().flatten().map(|plan| self.size_of_plan(inference, plan)).sum();
        let is_wanted = match method.inlining {
            Inlining::BySize => size <= MAX_SIZE && !method.body.has_loop,
            Inlining::Always => size <= MAX_SIZE_ON_REQUEST,
            Inlining::Never => false,
        };
        let is_possible = !self.recursive.contains(&id) && !method.body.has_try && !instance.result.types.is_empty();
        let is_primitive =
            method.at.is_in_library() && method.inlining == Inlining::Always && takes_only_data(inference, id);
        let size = if is_primitive { size.min(MAX_SIZE_OF_PRIMITIVE) } else { size };
        self.open.remove(&id);
        self.sizes.entry(id).or_insert((is_wanted && is_possible).then_some(size)).unwrap_or(SIZE_OF_CALL)
    }

    fn size_of_plan(&mut self, inference: &Inference, plan: &Plan) -> usize {
        match plan {
            Plan::Do(Action::Invoke(id)) => self.size_of_call(inference, *id),
            Plan::Do(Action::Constant(_) | Action::Argument(_) | Action::Second | Action::ChecksBounds) => 0,
            Plan::Do(_) => 1,
            Plan::Spread { then, .. } => self.size_of_plan(inference, then),
            Plan::Switch { cases, .. } => cases.iter().map(|case| 1 + self.size_of_plan(inference, &case.1)).sum(),
        }
    }
}

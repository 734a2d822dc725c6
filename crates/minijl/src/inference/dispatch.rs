//! Multiple dispatch: which method a call reaches, for each combination of its arguments' types.

use super::{Action, CallTypes, Fault, Inference, Plan};
use crate::flow::Constant;
use crate::program::{Method, MethodId};
use crate::types::{Form, Nature, Type, TypeSet};
use std::rc::Rc;

/// Past this many combinations, an argument that dispatch does not look at is passed as it is.
const MAX_SPECIALIZATIONS: usize = 16;

/// If one of these lacks a method for a string, `nothing` or a struct of the program's, so does Julia's.
const COMPLETE_FUNCTIONS: [&str; 27] = [
    "+",
    "-",
    "*",
    "/",
    "^",
    "<",
    "<=",
    "isless",
    "div",
    "rem",
    "mod",
    "!",
    "&",
    "|",
    "abs",
    "sqrt",
    "zero",
    "one",
    "length",
    "iterate",
    "getindex",
    "setindex!",
    "push!",
    "iseven",
    "isodd",
    "Int64",
    "Float64",
];

impl Inference {
    pub(super) fn dispatch(&mut self, call: CallTypes) -> Rc<Plan> {
        if let Some(plan) = self.plans.get(&call) {
            return plan.clone();
        }
        let candidates = self.candidates(&call);
        let open: Vec<usize> = call.args.iter().map(|types| types.len()).filter(|&count| count > 1).collect();
        let is_few = open.len() == 1
            || open.iter().fold(1, |product, &count| count.saturating_mul(product)) <= MAX_SPECIALIZATIONS;
        let plan = self.decide(&Decision { whole: &call, specializes: is_few }, call.clone(), 0, candidates);
        self.plans.entry(call).or_insert(plan).clone()
    }

    fn methods_of(&mut self, function: Type) -> Vec<MethodId> {
        let ancestors: Vec<Type> =
            std::iter::successors(Some(function), |&ty| (ty != Type::ANY).then(|| self.program.types.parent(ty)))
                .collect();
        let tables = ancestors.into_iter().filter_map(|ty| self.program.tables.get(&self.program.types.family(ty)?));
        tables.flatten().copied().collect()
    }

    fn candidates(&mut self, call: &CallTypes) -> Vec<MethodId> {
        let mut methods = self.methods_of(call.args[0][0]);
        methods.retain(|id| {
            let Method { signature, world, .. } = &*self.program.methods[id.0];
            *world <= call.world
                && signature.takes(call.positional().len())
                && call.keywords.iter().all(|name| signature.keywords.contains(name))
        });
        methods
    }

    fn accepts(&mut self, id: MethodId, position: usize, ty: Type) -> bool {
        let (signature, types) = (&self.program.methods[id.0].signature, &mut self.program.types);
        let pattern = signature.pattern(position);
        types.is_subtype(ty, pattern) || types.is_undecided(ty, pattern)
    }

    /// Whether the method treats all these types alike at a position.
    fn ignores(&mut self, id: MethodId, position: usize, types: &TypeSet) -> bool {
        let pattern = self.program.methods[id.0].signature.pattern(position);
        !self.program.types.has_variables(pattern) && types.iter().all(|&ty| self.program.types.is_subtype(ty, pattern))
    }

    fn decide(&mut self, decision: &Decision, call: CallTypes, position: usize, candidates: Vec<MethodId>) -> Rc<Plan> {
        if candidates.is_empty() || position == call.args.len() {
            return self.choose(decision, call, candidates).into();
        }
        let (types, is_keyword) = (call.args[position].clone(), position >= call.positional().len());
        let is_worth_it = decision.specializes && candidates.iter().any(|id| self.program.methods[id.0].specializes);
        if !is_worth_it && (is_keyword || candidates.iter().all(|&id| self.ignores(id, position, &types))) {
            return self.decide(decision, call, position + 1, candidates);
        }
        Plan::switch(position, &types, |ty| {
            let (mut call, mut candidates) = (call.clone(), candidates.clone());
            call.args[position] = ty.into();
            candidates.retain(|&id| is_keyword || self.accepts(id, position, ty));
            self.decide(decision, call, position + 1, candidates)
        })
    }

    /// Where an argument still has several types, every candidate takes them all.
    fn choose(&mut self, decision: &Decision, mut call: CallTypes, candidates: Vec<MethodId>) -> Action {
        let mut applicable = Vec::new();
        for id in candidates {
            let (signature, types) = (&self.program.methods[id.0].signature, &mut self.program.types);
            let pairs =
                || call.positional().iter().enumerate().map(|(position, arg)| (arg[0], signature.pattern(position)));
            if pairs().any(|(ty, pattern)| types.is_undecided(ty, pattern)) {
                return Action::Refuse(super::records::ERASED_TUPLE.into());
            }
            applicable.extend(types.bind(pairs(), &signature.bounds).map(|values| (id, values)));
        }
        let (ids, count): (Vec<MethodId>, _) =
            (applicable.iter().map(|entry| entry.0).collect(), call.positional().len());
        applicable
            .retain(|entry| !ids.iter().any(|&other| other != entry.0 && self.is_preferred(other, entry.0, count)));
        if applicable.iter().filter(|entry| !self.program.methods[entry.0.0].at.is_in_library()).count() > 1 {
            return Action::Raise(Fault::Method, format!("{} is ambiguous.", self.describe(&call)));
        }
        if applicable.len() > 1 && applicable.iter().all(|entry| self.program.methods[entry.0.0].at.is_in_library()) {
            return Action::Refuse(format!("`{}`: its library has no one best method", self.describe(&call)));
        }
        // The program's own method is the last.
        let Some((id, values)) = applicable.into_iter().max_by_key(|entry| entry.0.0) else {
            return self.no_method(&call);
        };
        for position in (1..count).filter(|_| !decision.specializes) {
            if self.ignores(id, position, &decision.whole.args[position]) {
                call.args[position] = decision.whole.args[position].clone();
            }
        }
        let types = &mut self.program.types;
        let statics = values.into_iter().map(|value| match *types.form(value?) {
            Form::Number(number) => Some(Constant::int(number)),
            _ => Some(Constant::Singleton(types.type_of_type(value?))),
        });
        let statics = statics.collect();
        Action::Invoke(self.instance(id, call, statics))
    }

    /// Whether the first method is more specific, or replaces the second.
    fn is_preferred(&mut self, first: MethodId, second: MethodId, count: usize) -> bool {
        let methods = [first, second].map(|id| self.program.method(id));
        let types = &mut self.program.types;
        let (mut is_within, mut is_around) = (true, true);
        for position in 0..count {
            let [own, other] = methods
                .each_ref()
                .map(|method| types.loosened(method.signature.pattern(position), &method.signature.bounds));
            let (mut within, mut around) = (types.is_subtype(own, other), types.is_subtype(other, own));
            if !within && !around {
                // Julia ranks a union by its most specific member.
                let mut has_member_in = |union, ty| {
                    matches!(types.form(union), Form::Union(_))
                        && types.params(union).to_vec().into_iter().any(|member| types.is_subtype(member, ty))
                };
                (within, around) = (has_member_in(own, other), has_member_in(other, own));
            }
            (is_within, is_around) = (is_within && within, is_around && around);
        }
        let rank = |index: usize| {
            let signature = &methods[index].signature;
            let variables = (0..count).filter(|&position| types.has_variables(signature.pattern(position))).count();
            (
                variables.saturating_sub(signature.bounds.len()),
                signature.rest.is_none(),
                signature.patterns.len().min(count),
                [first, second][index].0,
            )
        };
        is_within && (!is_around || rank(0) > rank(1))
    }

    fn name_of(&mut self, function: Type) -> String {
        let types = &mut self.program.types;
        match types.as_type_value(function) {
            Some(ty) => types.show(ty),
            None if matches!(types.nature(function), Nature::Function | Nature::Closure) => {
                types.declaration(function).expect("it is named").name.to_string()
            }
            None => format!("(::{})", types.show(function)),
        }
    }

    fn describe(&mut self, call: &CallTypes) -> String {
        let (positional, named) = call.args[1..].split_at(call.positional().len() - 1);
        let mut show = |arg: &TypeSet| format!("::{}", self.program.types.show(arg.single().unwrap_or(Type::ANY)));
        let positional: Vec<String> = positional.iter().map(&mut show).collect();
        let named: Vec<String> =
            call.keywords.iter().zip(named).map(|(name, arg)| format!("{name}{}", show(arg))).collect();
        let separator = if named.is_empty() { "" } else { "; " };
        format!("{}({}{separator}{})", self.name_of(call.args[0][0]), positional.join(", "), named.join(", "))
    }

    /// Julia may have a method that the library lacks, and then a `MethodError` would be a wrong answer.
    fn no_method(&mut self, call: &CallTypes) -> Action {
        let function = call.args[0][0];
        let (name, is_callable) = (self.name_of(function), !self.methods_of(function).is_empty());
        let types = &self.program.types;
        let is_own = |ty: Type| types.declaration(ty).is_some_and(|declared| !declared.is_in_library);
        let is_plain = |&ty: &Type| is_own(ty) || [Type::STRING, Type::NOTHING, Type::SYMBOL].contains(&ty);
        let is_certain = is_own(types.as_type_value(function).unwrap_or(function))
            || types.nature(function) == Nature::Closure
            || (COMPLETE_FUNCTIONS.contains(&&*name) && call.args[1..].iter().any(|arg| arg.iter().all(is_plain)));
        match () {
            _ if !is_callable && types.nature(function) != Nature::Function => Action::Raise(
                Fault::Method,
                format!("objects of type {} are not callable", self.program.types.show(function)),
            ),
            _ if !is_certain => Action::Refuse(format!("`{}`: it has no such method", self.describe(call))),
            _ if call.keywords.is_empty() => Action::NoMethod(name),
            _ => Action::Raise(Fault::Method, format!("no method matching {}", self.describe(call))),
        }
    }
}

struct Decision<'a> {
    /// Before any argument was narrowed.
    whole: &'a CallTypes,
    specializes: bool,
}

//! What a call does, for each combination of its arguments' types.

use super::{CallTypes, Cell, Fact, Inference, InstanceId};
use crate::diagnostic::Result;
use crate::flow::Constant;
use crate::syntax::Name;
use crate::types::{Type, TypeSet};
use std::rc::Rc;

/// Positions count from the function, which is 0.
#[derive(Debug, PartialEq)]
pub enum Plan {
    Do(Action),
    Switch {
        position: usize,
        cases: Vec<(TypeSet, Rc<Plan>)>,
    },
    /// Puts the fields of a tuple in its place.
    Spread {
        position: usize,
        tuple: Type,
        then: Rc<Plan>,
    },
}

/// An exception that compiled code throws by itself. `_raise` in the library knows these by number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Method,
    Type,
    UndefinedVariable,
    UndefinedReference,
    StackOverflow,
    Field,
    General,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Invoke(InstanceId),
    Constant(Constant),
    /// A tuple with this type.
    Constants(Type, Vec<Constant>),
    /// The type that the instance would return.
    ResultType(InstanceId),
    /// Gives the first argument, which is known to have one of these types if the call is reached.
    Argument(TypeSet),
    /// Gives the second argument.
    Second,
    /// Whether the first argument has one of these types.
    HasType(TypeSet),
    Identical,
    ChecksBounds,

    /// Its fields are the arguments from this position on.
    New(Type, usize),
    Field(Type, usize),
    /// The fields of a named tuple of the first type, as a tuple of the second.
    Fields(Type, Type),
    /// The second argument is the field's number.
    NumberedField(Type),
    SetField(Type, usize),
    /// Without an index, the second argument is the field's number.
    IsDefined(Type, Option<usize>),
    Address,

    /// These have the type of the memory.
    NewMemory(Type),
    Element(Type),
    SetElement(Type),
    IsAssigned(Type),
    Length,
    Byte,

    /// An operation with this name and result. Its operands follow the name.
    Primitive(Name, Type),
    Intrinsic(Name, Type),
    Foreign {
        name: Name,
        result: Type,
        is_pure: bool,
    },
    /// The second argument as this type: its value, or else its bits.
    Convert {
        to: Type,
        keeps_bits: bool,
    },

    Throw,
    Rethrow,
    Caught,
    Raise(Fault, String),
    /// A `MethodError` for the function of this name, whose message names the types that the arguments turn out to have.
    NoMethod(String),
    Refuse(String),
    /// As `Refuse`, for a limit on types that inference reaches in a recursion that a run may leave sooner.
    Limit(String),
    /// The argument says what is not supported.
    RefuseWithText,
}

impl From<Action> for Rc<Plan> {
    fn from(action: Action) -> Self {
        Self::new(Plan::Do(action))
    }
}

impl Plan {
    /// Asks `plan_for` about each type, and joins the cases that do the same.
    pub(super) fn switch(position: usize, types: &TypeSet, mut plan_for: impl FnMut(Type) -> Rc<Self>) -> Rc<Self> {
        let mut cases: Vec<(Vec<Type>, Rc<Self>)> = Vec::new();
        for &ty in types.iter() {
            let plan = plan_for(ty);
            match cases.iter_mut().find(|case| case.1 == plan) {
                Some(case) => case.0.push(ty),
                None => cases.push((vec![ty], plan)),
            }
        }
        match cases.len() {
            1 => cases.remove(0).1,
            _ => Self::Switch {
                position,
                cases: cases.into_iter().map(|(types, plan)| (types.into_iter().collect(), plan)).collect(),
            }
            .into(),
        }
    }
}

/// A call, with what is known of its arguments.
#[derive(Clone)]
pub(super) struct Site<'a> {
    pub args: Vec<Fact>,
    pub keywords: &'a [Name],
    pub world: crate::program::World,
}

impl Site<'_> {
    pub fn with(&self, position: usize, types: impl Into<Fact>) -> Self {
        let mut narrowed = self.clone();
        narrowed.args[position] = types.into();
        narrowed
    }

    pub fn types(&self) -> CallTypes {
        CallTypes {
            args: self.args.iter().map(|arg| arg.types.clone()).collect(),
            keywords: self.keywords.to_vec(),
            world: self.world,
        }
    }
}

impl Inference {
    pub(super) fn plan(&mut self, site: &Site, splats: &[usize]) -> Rc<Plan> {
        let Some((&position, earlier)) = splats.split_last() else {
            let Some(function) = site.args[0].types.single() else {
                return Plan::switch(0, &site.args[0].types, |ty| self.plan(&site.with(0, ty), &[]));
            };
            return match self.program.builtins.get(&function) {
                Some(&builtin) => self.plan_builtin(builtin, site),
                None => self.shortcut(function, site).unwrap_or_else(|| self.dispatch(site.types())),
            };
        };
        Plan::switch(position, &site.args[position].types, |tuple| match self.program.types.is_tuple(tuple) {
            true => Plan::Spread {
                position,
                tuple,
                then: {
                    let spread = self.spread(site, position, tuple);
                    self.plan_if_reached(&spread, earlier)
                },
            }
            .into(),
            false => Action::Refuse(format!("spreading a `{}` in this call", self.program.types.show(tuple))).into(),
        })
    }

    fn plan_if_reached(&mut self, site: &Site, splats: &[usize]) -> Rc<Plan> {
        const MAX_JOINED: usize = 32;
        match () {
            _ if site.args.iter().any(|arg| arg.types.is_empty()) => {
                Action::Limit("a tuple that was never made".into()).into()
            }
            _ if site.args.len() > MAX_JOINED + 1
                && site.args[0].types.contains(&self.program.library_value("tuple")) =>
            {
                Action::Limit(format!("joining tuples into one of more than {MAX_JOINED} values")).into()
            }
            _ => self.plan(site, splats),
        }
    }

    fn spread<'a>(&mut self, site: &Site<'a>, position: usize, tuple: Type) -> Site<'a> {
        let mut spread = site.clone();
        spread.args.splice(position..=position, self.field_contents(tuple).into_iter().map(Fact::from));
        spread
    }

    /// Two calls that are too common, and too simple, to go through methods.
    fn shortcut(&mut self, function: Type, site: &Site) -> Option<Rc<Plan>> {
        let [_, first, second] = &site.args[..] else { return None };
        if function == self.program.library_value("convert") {
            let wanted = self.program.types.as_type_value(first.types.single()?)?;
            let fits = second.types.iter().all(|&ty| self.program.types.is_subtype(ty, wanted));
            return fits.then(|| Action::Second.into());
        }
        let index = usize::try_from(second.as_int()?).ok()?.checked_sub(1)?;
        let has_field = |types: &crate::types::Types, ty| types.is_tuple(ty) && index < types.params(ty).len();
        let applies = function == self.program.library_value("getindex")
            && first.types.iter().any(|&ty| has_field(&self.program.types, ty));
        applies.then(|| {
            Plan::switch(1, &first.types, |ty| match has_field(&self.program.types, ty) {
                true => Action::Field(ty, index).into(),
                false => self.dispatch(site.with(1, ty).types()),
            })
        })
    }

    /// What the call gives. This also notes what it stores.
    pub(super) fn outcome(&mut self, plan: &Plan, site: &Site) -> Result<Fact> {
        match plan {
            Plan::Do(action) => self.outcome_of_action(action, &site.args),
            &Plan::Spread { position, tuple, ref then } => {
                let spread = self.spread(site, position, tuple);
                self.outcome(then, &spread)
            }
            Plan::Switch { position, cases } => cases.iter().try_fold(Fact::default(), |mut all, (types, plan)| {
                all.absorb(&self.outcome(plan, &site.with(*position, types.clone()))?);
                Ok(all)
            }),
        }
    }

    fn outcome_of_action(&mut self, action: &Action, args: &[Fact]) -> Result<Fact> {
        Ok(match *action {
            Action::Invoke(id) => self.result_of(id)?,
            Action::Constant(ref constant) => constant.fact(),
            Action::ResultType(id) => {
                self.result_of(id)?;
                self.result_type(id).map_or_else(Fact::default, Fact::from)
            }
            Action::Argument(ref types) => {
                Fact { types: args[1].types.filter(|ty| types.contains(&ty)), ..args[1].clone() }
            }
            Action::Second => args[2].clone(),
            Action::HasType(_)
            | Action::Identical
            | Action::ChecksBounds
            | Action::IsDefined(..)
            | Action::IsAssigned(_) => Type::BOOL.into(),
            Action::New(ty, first) => {
                args[first..]
                    .iter()
                    .enumerate()
                    .for_each(|(index, arg)| self.store(Cell::Field(ty, index), &arg.types));
                ty.into()
            }
            Action::Fields(ty, tuple) => {
                let fields: Vec<Fact> = self.field_contents(ty).into_iter().map(Fact::from).collect();
                self.outcome_of_action(&Action::New(tuple, 0), &fields)?
            }
            Action::Field(ty, index) => self.contents_of_field(ty, index).into(),
            Action::NumberedField(ty) => {
                self.field_contents(ty).iter().flat_map(|types| types.iter().copied()).collect::<TypeSet>().into()
            }
            Action::SetField(ty, index) => (self.store(Cell::Field(ty, index), &args[3].types), Type::NOTHING).1.into(),
            Action::Element(memory) => {
                self.declared_contents(Cell::Element(memory), self.program.types.params(memory)[0]).into()
            }
            Action::SetElement(memory) => (self.store(Cell::Element(memory), &args[3].types), Type::NOTHING).1.into(),
            Action::Address | Action::Length => Type::INT.into(),
            Action::Byte => Type::UINT8.into(),
            Action::Foreign { result: Type::BOTTOM, .. }
            | Action::Raise(..)
            | Action::NoMethod(_)
            | Action::Refuse(_)
            | Action::Limit(_)
            | Action::RefuseWithText
            | Action::Rethrow => Fact::default(),
            Action::Constants(ty, _)
            | Action::NewMemory(ty)
            | Action::Primitive(_, ty)
            | Action::Intrinsic(_, ty)
            | Action::Foreign { result: ty, .. }
            | Action::Convert { to: ty, .. } => ty.into(),
            Action::Throw => (self.store(Cell::Thrown, &args[1].types), Fact::default()).1,
            Action::Caught => self.contents(Cell::Thrown).into(),
        })
    }

    /// `Type{T}`, for the `T` that includes all that the instance returns.
    pub fn result_type(&mut self, id: InstanceId) -> Option<Type> {
        let (results, types) = (self[id].result.types.clone(), &mut self.program.types);
        let joined =
            results.iter().fold(Type::BOTTOM, |joined, &next| types.promoted_join(joined, types.widened(next)));
        (joined != Type::BOTTOM).then(|| types.type_of_type(joined))
    }
}

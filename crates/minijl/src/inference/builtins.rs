//! The functions that the compiler implements. The library is written in terms of them.

use super::plan::Site;
use super::{Action, Fault, Inference, Plan};
use crate::flow::Constant;
use crate::syntax::Name;
use crate::types::{Nature, Type, TypeSet};
use std::ops::RangeInclusive;
use std::rc::Rc;

const MANY: usize = usize::MAX;

macro_rules! builtins {
    ($($variant:ident $name:literal $arity:expr;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Builtin { $($variant),* }

        impl Builtin {
            pub const ALL: &[(&str, Self)] = &[$(($name, Self::$variant)),*];

            fn arity(self) -> RangeInclusive<usize> {
                match self { $(Self::$variant => $arity),* }
            }
        }
    };
}

builtins! {
    GetField "getfield" 2..=2;
    SetField "setfield!" 3..=3;
    IsDefined "isdefined" 2..=2;
    DeclaredType "_declared_type" 2..=2;
    New "_new" 1..=MANY;
    Record "_record" 1..=MANY;
    Tuple "tuple" 0..=MANY;
    Fields "_fields" 1..=1;

    TypeOf "typeof" 1..=1;
    IsA "isa" 2..=2;
    TypeAssert "typeassert" 2..=2;
    IsSubtype "<:" 2..=2;
    ApplyType "_apply_type" 1..=MANY;
    FieldType "fieldtype" 2..=2;
    TypeJoin "typejoin" 2..=2;
    PromotedJoin "_promoted_join" 2..=2;
    Reflect "_reflect" 2..=2;
    ResultType "_result_type" 1..=1;

    Identical "===" 2..=2;
    Condition "_condition" 1..=1;
    UnlessNothing "_unless_nothing" 1..=1;
    ChecksBounds "_checks_bounds" 0..=0;
    Address "_address" 1..=1;

    NewMemory "_new_memory" 2..=2;
    Element "_load" 2..=2;
    SetElement "_store!" 3..=3;
    IsAssigned "_is_assigned" 2..=2;
    Length "_length" 1..=1;
    Byte "_byte" 2..=2;

    Primitive "_primitive" 2..=3;
    Intrinsic "_intrinsic" 2..=4;
    Foreign "_ccall" 2..=MANY;
    PureForeign "_pure_ccall" 2..=MANY;
    Convert "_convert" 2..=2;
    Reinterpret "_reinterpret" 2..=2;

    Throw "throw" 1..=1;
    Rethrow "_rethrow" 1..=1;
    Caught "_caught" 0..=0;
    Refuse "_refuse" 1..=1;
}

/// Why a builtin has no action of its own for a call.
pub(super) enum Detour {
    /// It depends on which type the argument at this position has.
    Split(usize),
    /// It fails.
    Action(Action),
    /// The library's function of this name does the work.
    Library(&'static str),
}

pub(super) type Planned<T> = Result<T, Detour>;

pub(super) fn raise<T>(fault: Fault, message: String) -> Planned<T> {
    Err(Detour::Action(Action::Raise(fault, message)))
}

pub(super) fn refuse<T>(what: impl Into<String>) -> Planned<T> {
    Err(Detour::Action(Action::Refuse(what.into())))
}

impl Site<'_> {
    pub(super) fn one(&self, position: usize) -> Planned<Type> {
        self.args[position].types.single().ok_or(Detour::Split(position))
    }

    pub(super) fn text(&self, position: usize) -> Name {
        self.args[position].as_text().expect("the library passes a literal").clone()
    }

    fn all_from(&self, first: usize) -> Planned<()> {
        (first..self.args.len()).try_for_each(|position| self.one(position).map(drop))
    }
}

impl Inference {
    pub(super) fn plan_builtin(&mut self, builtin: Builtin, site: &Site) -> Rc<Plan> {
        if !builtin.arity().contains(&(site.args.len() - 1)) || !site.keywords.is_empty() {
            let name = Builtin::ALL.iter().find(|row| row.1 == builtin).expect("each has a name").0;
            return Action::Refuse(format!("calling `{name}` with these arguments")).into();
        }
        match self.builtin_action(builtin, site) {
            Ok(action) | Err(Detour::Action(action)) => action.into(),
            Err(Detour::Library(name)) => self.dispatch(site.with(0, self.program.library_value(name)).types()),
            Err(Detour::Split(position)) => Plan::switch(position, &site.args[position].types, |ty| {
                self.plan_builtin(builtin, &site.with(position, ty))
            }),
        }
    }

    fn builtin_action(&mut self, builtin: Builtin, site: &Site) -> Planned<Action> {
        use Builtin::*;
        Ok(match builtin {
            GetField | SetField | IsDefined | DeclaredType => self.field_action(builtin, site)?,
            Fields => {
                let fields = self.program.types.fields(site.one(1)?);
                Action::Fields(site.one(1)?, self.program.types.tuple(&fields))
            }
            New => self.construction(site)?,
            Record | Tuple => self.record(builtin == Tuple, site)?,
            TypeOf | IsA | TypeAssert | IsSubtype | ApplyType | FieldType | TypeJoin | PromotedJoin | Reflect
            | ResultType => self.type_action(builtin, site)?,
            Identical => self.identity(&site.args[1].types, &site.args[2].types)?,
            Condition if site.one(1)? == Type::BOOL => Action::Argument(Type::BOOL.into()),
            Condition => raise(
                Fault::Type,
                format!("non-boolean ({}) used in boolean context", self.program.types.show(site.one(1)?)),
            )?,
            UnlessNothing => Action::Argument(site.args[1].types.filter(|ty| ty != Type::NOTHING)),
            ChecksBounds => Action::ChecksBounds,
            Address => Action::Address,

            NewMemory => Action::NewMemory(
                self.type_argument(site, 1)
                    .map(|element| self.program.types.named(Type::MEMORY.as_built_in(), &[element]))?,
            ),
            Element => Action::Element(site.one(1)?),
            SetElement => {
                self.require_fit(site, 3, self.program.types.params(site.one(1)?)[0], "setindex!")?;
                Action::SetElement(site.one(1)?)
            }
            IsAssigned => Action::IsAssigned(site.one(1)?),
            Length => Action::Length,
            Byte => Action::Byte,

            Primitive => {
                let is_test = ["eq", "ne", "lt", "le"].contains(&&*site.text(1));
                site.all_from(2)
                    .and(site.one(2))
                    .map(|ty| Action::Primitive(site.text(1), if is_test { Type::BOOL } else { ty }))?
            }
            Intrinsic => site.all_from(2).and(site.one(2)).map(|ty| Action::Intrinsic(site.text(1), ty))?,
            Foreign | PureForeign => {
                site.all_from(3)?;
                Action::Foreign {
                    name: site.text(1),
                    result: self.type_argument(site, 2)?,
                    is_pure: builtin == PureForeign,
                }
            }
            Convert | Reinterpret => site
                .one(2)
                .and(self.type_argument(site, 1))
                .map(|to| Action::Convert { to, keeps_bits: builtin == Reinterpret })?,

            Throw => Action::Throw,
            Rethrow => Action::Rethrow,
            Caught => Action::Caught,
            Refuse => Action::RefuseWithText,
        })
    }

    fn identity(&mut self, first: &TypeSet, second: &TypeSet) -> Planned<Action> {
        let types = &mut self.program.types;
        let tuples = [first, second].map(|side| side.filter(|ty| types.is_tuple(ty)));
        if tuples.iter().all(|side| !side.is_empty())
            && tuples.iter().flat_map(|side| side.iter()).any(|&ty| types.has_erased_fields(ty))
        {
            return refuse(super::records::ERASED_TUPLE);
        }
        let shared = first.filter(|ty| second.contains(&ty));
        Ok(match shared.single() {
            _ if shared.is_empty() => Action::Constant(Constant::bool(false)),
            Some(only) if first == second && types.is_singleton(only) => Action::Constant(Constant::bool(true)),
            _ => Action::Identical,
        })
    }
}

impl crate::types::Types {
    /// Whether a tuple in the type has fields of types that only the value knows.
    pub(super) fn has_erased_fields(&self, ty: Type) -> bool {
        ty == Type::ERASED
            || (self.nature(ty) != Nature::Closure && self.params(ty).iter().any(|&part| self.has_erased_fields(part)))
    }
}

//! The builtins that make structs, tuples and closures, and access their fields.

use super::builtins::{Detour, Planned, raise, refuse};
use super::plan::Site;
use super::{Action, Builtin, Cell, Fault, Inference};
use crate::flow::Constant;
use crate::types::{Nature, Type, TypeSet};

pub(super) const ERASED_TUPLE: &str =
    "asking for the type of a tuple that is recursive, or has very many possible types";

/// Past these, a record erases the types of its fields.
const MAX_COMBINATIONS: usize = 64;
const MAX_DEPTH: usize = 6;
const MAX_FIELDS: usize = 4096;

impl Inference {
    pub fn contents_of_field(&mut self, ty: Type, index: usize) -> TypeSet {
        let declared = self.program.types.fields(ty)[index];
        self.declared_contents(Cell::Field(ty, index), declared)
    }

    pub fn field_contents(&mut self, ty: Type) -> Vec<TypeSet> {
        let fields = self.program.types.fields(ty).into_iter().enumerate();
        fields.map(|(index, declared)| self.declared_contents(Cell::Field(ty, index), declared)).collect()
    }

    /// Checks that the argument at a position can be stored where `declared` is.
    pub(super) fn require_fit(&mut self, site: &Site, position: usize, declared: Type, context: &str) -> Planned<()> {
        let types = &mut self.program.types;
        if site.args[position].types.iter().all(|&ty| types.is_subtype(ty, declared)) {
            return Ok(());
        }
        match site.one(position)? {
            found if types.is_undecided(found, declared) => refuse(ERASED_TUPLE),
            found => raise(
                Fault::Type,
                format!("in {context}, expected {}, got a value of type {}", types.show(declared), types.show(found)),
            ),
        }
    }

    /// The field that the second argument names or numbers.
    pub(super) fn field_at(&mut self, ty: Type, site: &Site) -> Planned<usize> {
        let types = &mut self.program.types;
        let number = site.args[2].as_int().and_then(|number| usize::try_from(number).ok()?.checked_sub(1));
        let Some(name) = site.args[2].as_text() else {
            return number
                .filter(|&index| index < types.fields(ty).len())
                .map_or_else(|| refuse("choosing this field at run time"), Ok);
        };
        match (types.field_index(ty, name), types.declaration(ty)) {
            (Some(index), _) => Ok(index),
            (_, Some(declared))
                if !declared.is_in_library
                    || !matches!(declared.nature, Nature::Immutable | Nature::Mutable)
                    || ty == Type::NOTHING =>
            {
                let (own, fields): (_, Vec<String>) =
                    (&declared.name, declared.fields.iter().map(|field| format!("`{}`", field.0)).collect());
                raise(
                    Fault::Field,
                    match fields.is_empty() {
                        true => format!("type {own} has no field `{name}`; {own} has no fields at all."),
                        false => format!("type {own} has no field `{name}`, available fields: {}", fields.join(", ")),
                    },
                )
            }
            _ => refuse(format!("the field `{name}` of a `{}`", types.show(ty))),
        }
    }

    pub(super) fn field_action(&mut self, builtin: Builtin, site: &Site) -> Planned<Action> {
        let (ty, is_constant) = (site.one(1)?, site.args[2].constant.is_some());
        match (builtin, site.one(2)?) {
            (Builtin::GetField, Type::INT) if !is_constant => return Ok(Action::NumberedField(ty)),
            (Builtin::GetField, Type::SYMBOL) if !is_constant => return Err(Detour::Library("_field_named")),
            (Builtin::IsDefined, Type::INT) if !is_constant => return Ok(Action::IsDefined(ty, None)),
            _ => {}
        }
        let index = match self.field_at(ty, site) {
            Err(Detour::Action(Action::Raise(..))) if builtin == Builtin::IsDefined => {
                return Ok(Action::Constant(Constant::bool(false)));
            }
            found => found?,
        };
        let (declared, is_mutable) =
            (self.program.types.fields(ty)[index], self.program.types.nature(ty) == Nature::Mutable);
        match builtin {
            Builtin::GetField => Ok(Action::Field(ty, index)),
            Builtin::IsDefined => Ok(Action::IsDefined(ty, Some(index))),
            _ if !is_mutable => {
                let name = self.program.types.declaration(ty).map_or("Tuple", |declared| &declared.name);
                raise(Fault::General, format!("setfield!: immutable struct of type {name} cannot be changed"))
            }
            _ if let Some(own) =
                self.program.types.declaration(ty).filter(|own| own.constant_fields.contains(&index)) =>
            {
                let (field, name) = (&own.fields[index].0, &own.name);
                raise(Fault::General, format!("setfield!: const field .{field} of type {name} cannot be changed"))
            }
            Builtin::DeclaredType => Ok(self.type_constant(declared)),
            _ => self.require_fit(site, 3, declared, "setfield!").map(|()| Action::SetField(ty, index)),
        }
    }

    /// `new`
    pub(super) fn construction(&mut self, site: &Site) -> Planned<Action> {
        let ty = self.type_argument(site, 1)?;
        let fields = self.program.types.fields(ty);
        if !self.program.types.is_concrete(ty) || site.args.len() - 2 > fields.len() {
            return raise(Fault::General, "`new` has too many arguments, or too few type parameters".into());
        }
        (2..site.args.len())
            .zip(fields)
            .try_for_each(|(position, declared)| self.require_fit(site, position, declared, "new"))?;
        Ok(Action::New(ty, 2))
    }

    /// A tuple, or else the closure or named tuple whose family is the first argument.
    pub(super) fn record(&mut self, is_tuple: bool, site: &Site) -> Planned<Action> {
        let first = if is_tuple { 1 } else { 2 };
        if site.args.len() > MAX_FIELDS {
            return refuse(format!("a tuple of more than {MAX_FIELDS} values"));
        }
        // A value that may be one of several records may come to hold the one that is made here.
        let types = &self.program.types;
        let is_record = |&ty: &Type| types.is_record(ty);
        let splittable: Vec<usize> = (first..site.args.len())
            .filter(|&position| site.args[position].types.len() > 1 && !site.args[position].types.iter().any(is_record))
            .collect();
        let combinations =
            splittable.iter().fold(1, |product, &position| site.args[position].types.len().saturating_mul(product));
        if let Some(&position) = splittable.first().filter(|_| combinations <= MAX_COMBINATIONS) {
            return Err(Detour::Split(position));
        }
        let fields = self.field_types(site.args[first..].iter().map(|arg| &arg.types));
        let family =
            if is_tuple { None } else { self.type_argument(site, 1).map(|head| self.program.types.family(head))? };
        let types = &mut self.program.types;
        Ok(Action::New(
            if let Some(family) = family { types.named(family, &fields) } else { types.tuple(&fields) },
            first,
        ))
    }

    fn field_types<'a>(&self, values: impl Iterator<Item = &'a TypeSet>) -> Vec<Type> {
        values
            .map(|types| {
                types.single().filter(|&ty| self.program.types.depth(ty, true) < MAX_DEPTH).unwrap_or(Type::ERASED)
            })
            .collect()
    }

    /// The tuple that a method gets its further arguments in.
    pub(super) fn pack(&mut self, values: &[TypeSet]) -> Type {
        let fields = self.field_types(values.iter());
        let tuple = self.program.types.tuple(&fields);
        values.iter().enumerate().for_each(|(index, types)| self.store(Cell::Field(tuple, index), types));
        tuple
    }
}

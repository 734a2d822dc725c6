//! The builtins about types. Each type that a value may be is known, so all of them are computed by the compiler.

use super::builtins::{Detour, Planned, raise, refuse};
use super::plan::Site;
use super::records::ERASED_TUPLE;
use super::{Action, Builtin, Fault, Inference, Plan};
use crate::flow::Constant;
use crate::types::{Form, Nature, Type};

fn truth(value: bool) -> Action {
    Action::Constant(Constant::bool(value))
}

impl Inference {
    pub(super) fn type_argument(&mut self, site: &Site, position: usize) -> Planned<Type> {
        let (given, types) = (site.one(position)?, &mut self.program.types);
        types
            .as_type_value(given)
            .map_or_else(|| raise(Fault::Type, format!("expected Type, got a value of type {}", types.show(given))), Ok)
    }

    pub(super) fn type_constant(&mut self, ty: Type) -> Action {
        Action::Constant(Constant::Singleton(self.program.types.type_of_type(ty)))
    }

    pub(super) fn type_action(&mut self, builtin: Builtin, site: &Site) -> Planned<Action> {
        let ty = match builtin {
            Builtin::IsA => return self.membership(site),
            Builtin::Reflect => return self.type_argument(site, 2).and_then(|ty| self.reflect(&site.text(1), ty)),
            Builtin::TypeAssert => {
                let wanted = self.type_argument(site, 2)?;
                self.require_fit(site, 1, wanted, "typeassert")?;
                return Ok(Action::Argument(site.args[1].types.clone()));
            }
            Builtin::ResultType => {
                let call = Site { args: vec![site.one(1)?.into()], ..site.clone() };
                let Plan::Do(Action::Invoke(id)) = *self.plan(&call, &[]) else {
                    unreachable!("the library passes a closure")
                };
                return Ok(Action::ResultType(id));
            }
            Builtin::TypeOf => self.program.types.widened(site.one(1)?),
            Builtin::ApplyType => self.application(site)?,
            Builtin::FieldType => {
                let ty = self.type_argument(site, 1)?;
                let index = self.field_at(ty, site)?;
                let field = self.program.types.fields(ty)[index];
                self.program.types.upper_bound(field)
            }
            _ => {
                let (first, second, types) =
                    (self.type_argument(site, 1)?, self.type_argument(site, 2)?, &mut self.program.types);
                match builtin {
                    Builtin::IsSubtype => return Ok(truth(types.is_subtype(first, second))),
                    Builtin::TypeJoin => types.plain_join(first, second),
                    _ => types.promoted_join(first, second),
                }
            }
        };
        Ok(self.type_constant(ty))
    }

    fn membership(&mut self, site: &Site) -> Planned<Action> {
        let (wanted, possible, types) = (self.type_argument(site, 2)?, &site.args[1].types, &mut self.program.types);
        if possible.iter().any(|&ty| types.is_undecided(ty, wanted)) {
            return site.one(1).and_then(|_| refuse(ERASED_TUPLE));
        }
        let passing = possible.filter(|ty| types.is_subtype(ty, wanted));
        Ok(if passing.is_empty() || passing == *possible {
            truth(!passing.is_empty())
        } else {
            Action::HasType(passing)
        })
    }

    fn application(&mut self, site: &Site) -> Planned<Type> {
        let (head, mut params) = (self.type_argument(site, 1)?, Vec::new());
        for position in 2..site.args.len() {
            params.push(match (site.args[position].as_int(), self.program.types.as_type_value(site.one(position)?)) {
                (Some(number), _) => self.program.types.intern(Form::Number(number)),
                (_, Some(ty)) => ty,
                _ => return refuse("a type parameter that is a computed value"),
            });
        }
        let types = &mut self.program.types;
        let ty = types.apply(head, &params).map_err(|what| Detour::Action(Action::Limit(what)))?;
        if types.respects_bounds(ty) {
            Ok(ty)
        } else {
            raise(Fault::Type, format!("a parameter of {} is outside its bound", types.show(ty)))
        }
    }

    fn reflect(&mut self, question: &str, ty: Type) -> Planned<Action> {
        let types = &mut self.program.types;
        Ok(match question {
            "text" if types.has_erased_fields(ty) => return refuse(ERASED_TUPLE),
            "text" => Action::Constant(Constant::string(&types.show(ty))),
            "name" => {
                Action::Constant(Constant::symbol(types.declaration(ty).map_or("Tuple", |declared| &declared.name)))
            }
            "field_count" => Action::Constant(Constant::int(types.fields(ty).len() as i64)),
            "field_names" => {
                let names: Vec<Constant> = match types.declaration(ty) {
                    Some(declared) => declared.fields.iter().map(|field| Constant::symbol(&field.0)).collect(),
                    None => (1..=types.params(ty).len() as i64).map(Constant::int).collect(),
                };
                Action::Constants(types.tuple(&Vec::from_iter(names.iter().map(Constant::ty))), names)
            }
            "parameters" => {
                let params: Vec<Type> = types
                    .params(ty)
                    .to_vec()
                    .into_iter()
                    .map(|param| types.type_of_type(if param == Type::ERASED { Type::ANY } else { param }))
                    .collect();
                Action::Constants(types.tuple(&params), params.into_iter().map(Constant::Singleton).collect())
            }
            "parent" => {
                let parent = types.parent(ty);
                self.type_constant(parent)
            }
            "is_concrete" => truth(types.is_concrete(ty)),
            "is_abstract" => truth(types.declaration(ty).is_some_and(|declared| declared.nature == Nature::Abstract)),
            "is_mutable" => truth(matches!(types.nature(ty), Nature::Mutable | Nature::Text)),
            "is_union" => truth(matches!(types.form(ty), Form::Union(_))),
            "is_bits" => truth(types.is_bits(ty)),
            "is_singleton" => truth(types.is_singleton(ty)),
            _ => unreachable!("the library asks no `{question}`"),
        })
    }
}

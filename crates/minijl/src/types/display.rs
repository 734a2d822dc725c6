//! Types, as Julia prints them.

use super::{Form, Nature, Type, Types};

impl Types {
    pub fn show(&mut self, ty: Type) -> String {
        match self.form(ty).clone() {
            _ if ty == Type::TYPE => "DataType".into(),
            Form::Named(family, params) => match (self[family].nature, self[family].name.clone()) {
                (Nature::Function, name) => format!("typeof({name})"),
                (Nature::NamedTuple, _) => {
                    let names: Vec<_> = self[family].fields.iter().map(|field| field.0.clone()).collect();
                    let fields = names.iter().zip(&*params).map(|(name, &ty)| format!("{name}::{}", self.show(ty)));
                    format!("@NamedTuple{{{}}}", fields.collect::<Vec<_>>().join(", "))
                }
                (nature, name) if params.is_empty() || nature == Nature::Closure => name.to_string(),
                (_, name) => self.applied(&name, &params),
            },
            Form::Tuple(items) => {
                let items: Vec<Type> = items.iter().map(|&item| self.widened(item)).collect();
                match items.len() > 3 && items.iter().all(|&item| item == items[0]) {
                    true => format!("NTuple{{{}, {}}}", items.len(), self.show(items[0])),
                    false => self.applied("Tuple", &items),
                }
            }
            Form::Union(members) => {
                let mut members = members.to_vec();
                members.sort_by_cached_key(|&member| {
                    let module = self.declaration(member).map_or(0, |declared| 1 + u8::from(!declared.is_in_library));
                    (
                        !self.is_singleton(member),
                        !self.is_bits(member),
                        module == 2,
                        self.show(member).replace("Vector", "Array"),
                    )
                });
                self.applied("Union", &members)
            }
            Form::Below(bound) => format!("<:{}", self.show(bound)),
            Form::Number(value) => value.to_string(),
            Form::Variable(_) => "T".into(),
            Form::Erased => "Any".into(),
        }
    }

    fn applied(&mut self, name: &str, params: &[Type]) -> String {
        format!("{name}{{{}}}", params.iter().map(|&param| self.show(param)).collect::<Vec<_>>().join(", "))
    }

    /// Whether the type is concrete, immutable and free of references.
    pub fn is_bits(&mut self, ty: Type) -> bool {
        let is_complete = self.declaration(ty).is_none_or(|declared| declared.first_optional_field == usize::MAX);
        let is_plain = !matches!(self.nature(ty), Nature::Abstract | Nature::Mutable | Nature::Text | Nature::Memory);
        is_plain && is_complete && self.is_concrete(ty) && self.fields(ty).into_iter().all(|field| self.is_bits(field))
    }
}

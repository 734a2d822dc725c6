//! Julia's types, each interned once.

mod display;
mod sets;
mod subtyping;

pub use sets::TypeSet;

use crate::syntax::Name;
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type(pub u32);

/// A declared type, whatever its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Family(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// With fewer parameters than the family has, the rest may be anything.
    Named(Family, Rc<[Type]>),
    Tuple(Rc<[Type]>),
    /// Sorted, and without members that others include.
    Union(Rc<[Type]>),
    /// A parameter of a family or of a method, by its index.
    Variable(u32),
    /// Any parameter that is a subtype of this one.
    Below(Type),
    Number(i64),
    /// A field of a tuple or a closure whose type only its value knows. It keeps the number of types finite.
    Erased,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    Integer { bits: u8, signed: bool },
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    Abstract,
    Primitive(Scalar),
    Immutable,
    Mutable,
    Function,
    /// Its parameters are the types of its fields, as a tuple's are.
    Closure,
    NamedTuple,
    Text,
    Memory,
}

pub struct Declaration {
    pub name: Name,
    pub nature: Nature,
    /// The upper bound of each parameter.
    pub bounds: Vec<Type>,
    pub parent: Type,
    pub fields: Vec<(Name, Type)>,
    /// The fields of a mutable struct that cannot be changed.
    pub constant_fields: Vec<usize>,
    /// The fields from this one on may be left undefined.
    pub first_optional_field: usize,
    pub is_in_library: bool,
}

impl Declaration {
    pub fn new(name: &str, nature: Nature, parent: Type) -> Self {
        let (bounds, fields, constant_fields) = Default::default();
        Self {
            name: name.into(),
            nature,
            bounds,
            parent,
            fields,
            constant_fields,
            first_optional_field: usize::MAX,
            is_in_library: true,
        }
    }
}

#[derive(Default)]
pub struct Types {
    forms: Vec<Form>,
    is_concrete: Vec<bool>,
    interned: FxHashMap<Form, Type>,
    families: Vec<Declaration>,
    named_tuples: FxHashMap<Vec<Name>, Family>,
}

const fn integer(bits: u8, signed: bool) -> Nature {
    Nature::Primitive(Scalar::Integer { bits, signed })
}

macro_rules! built_in {
    ($($constant:ident $name:literal $nature:expr, $arity:literal $parent:ident;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "these number the constants")]
        enum Index { $($constant),* }

        impl Type { $(pub const $constant: Self = Self(Index::$constant as u32);)* }

        const BUILT_IN: &[(Type, &str, Nature, usize, Type)] =
            &[$((Type::$constant, $name, $nature, $arity, Type::$parent)),*];
    };
}

built_in! {
    ANY "Any" Nature::Abstract, 0 ANY;
    TYPE "Type" Nature::Immutable, 1 ANY;
    TUPLE "Tuple" Nature::Abstract, 0 ANY;
    NTUPLE "NTuple" Nature::Abstract, 2 TUPLE;
    NAMED_TUPLE "NamedTuple" Nature::Abstract, 0 ANY;
    UNION "Union" Nature::Abstract, 0 ANY;
    FUNCTION "Function" Nature::Abstract, 0 ANY;
    NUMBER "Number" Nature::Abstract, 0 ANY;
    REAL "Real" Nature::Abstract, 0 NUMBER;
    INTEGER "Integer" Nature::Abstract, 0 REAL;
    SIGNED "Signed" Nature::Abstract, 0 INTEGER;
    UNSIGNED "Unsigned" Nature::Abstract, 0 INTEGER;
    ABSTRACT_FLOAT "AbstractFloat" Nature::Abstract, 0 REAL;
    ABSTRACT_STRING "AbstractString" Nature::Abstract, 0 ANY;
    ABSTRACT_CHAR "AbstractChar" Nature::Abstract, 0 ANY;
    BOOL "Bool" Nature::Primitive(Scalar::Bool), 0 INTEGER;
    INT "Int64" integer(64, true), 0 SIGNED;
    INT32 "Int32" integer(32, true), 0 SIGNED;
    INT16 "Int16" integer(16, true), 0 SIGNED;
    INT8 "Int8" integer(8, true), 0 SIGNED;
    UINT64 "UInt64" integer(64, false), 0 UNSIGNED;
    UINT32 "UInt32" integer(32, false), 0 UNSIGNED;
    UINT16 "UInt16" integer(16, false), 0 UNSIGNED;
    UINT8 "UInt8" integer(8, false), 0 UNSIGNED;
    FLOAT "Float64" Nature::Primitive(Scalar::Float), 0 ABSTRACT_FLOAT;
    CHAR "Char" integer(32, false), 0 ABSTRACT_CHAR;
    STRING "String" Nature::Text, 0 ABSTRACT_STRING;
    SYMBOL "Symbol" Nature::Text, 0 ANY;
    NOTHING "Nothing" Nature::Immutable, 0 ANY;
    MEMORY "_Memory" Nature::Memory, 1 ANY;
}

impl Type {
    pub const ERASED: Self = Self(BUILT_IN.len() as u32);
    pub const BOTTOM: Self = Self(BUILT_IN.len() as u32 + 1);

    /// For the constants above, whose families have their numbers.
    pub const fn as_built_in(self) -> Family {
        Family(self.0)
    }
}

impl Types {
    pub fn new() -> Self {
        let mut types = Self::default();
        for &(_, name, nature, arity, parent) in BUILT_IN {
            types.declare(Declaration { bounds: vec![Type::ANY; arity], ..Declaration::new(name, nature, parent) });
        }
        types.intern(Form::Erased);
        types.union(Vec::new());
        types
    }

    pub fn built_in_names() -> impl Iterator<Item = (&'static str, Type)> {
        BUILT_IN.iter().map(|&(ty, name, ..)| (name, ty))
    }

    /// Gives the type without parameters.
    pub fn declare(&mut self, declaration: Declaration) -> Type {
        self.families.push(declaration);
        self.named(Family(self.families.len() as u32 - 1), &[])
    }

    pub fn intern(&mut self, form: Form) -> Type {
        if let Some(&known) = self.interned.get(&form) {
            return known;
        }
        let is_concrete = match &form {
            Form::Named(family, params) => {
                let Declaration { nature, bounds, .. } = &self[*family];
                *nature != Nature::Abstract
                    && params.len() == bounds.len()
                    && params.iter().all(|&param| self.is_definite(param))
            }
            Form::Tuple(items) => items.iter().all(|&item| item == Type::ERASED || self.is_concrete(item)),
            _ => false,
        };
        let ty = Type(self.forms.len() as u32);
        self.forms.push(form.clone());
        self.is_concrete.push(is_concrete);
        self.interned.insert(form, ty);
        ty
    }

    pub fn named(&mut self, family: Family, params: &[Type]) -> Type {
        self.intern(Form::Named(family, params.into()))
    }

    pub fn tuple(&mut self, items: &[Type]) -> Type {
        self.intern(Form::Tuple(items.into()))
    }

    pub fn named_tuple(&mut self, names: &[Name]) -> Family {
        if let Some(&family) = self.named_tuples.get(names) {
            return family;
        }
        let family = self.declare_record(Declaration::new("NamedTuple", Nature::NamedTuple, Type::NAMED_TUPLE), names);
        *self.named_tuples.entry(names.to_vec()).or_insert(family)
    }

    /// A family with one parameter for each field.
    pub fn declare_record(&mut self, declaration: Declaration, names: &[Name]) -> Family {
        let fields = (0..).zip(names).map(|(index, name)| (name.clone(), self.intern(Form::Variable(index)))).collect();
        self.declare(Declaration { bounds: vec![Type::ANY; names.len()], fields, ..declaration });
        Family(self.families.len() as u32 - 1)
    }

    /// `Type{ty}`, whose one value is `ty`.
    pub fn type_of_type(&mut self, ty: Type) -> Type {
        self.named(Type::TYPE.as_built_in(), &[ty])
    }

    /// The `T` of `Type{T}`.
    pub fn as_type_value(&self, ty: Type) -> Option<Type> {
        if self.family(ty)? == Type::TYPE.as_built_in() { self.params(ty).first().copied() } else { None }
    }

    pub fn union(&mut self, members: Vec<Type>) -> Type {
        let mut flat = Vec::new();
        for member in members {
            match self.form(member) {
                Form::Union(inner) => flat.extend(inner.iter()),
                _ => flat.push(member),
            }
        }
        flat.sort_unstable();
        flat.dedup();
        let definite: Vec<Type> = flat.iter().copied().filter(|&member| self.is_definite(member)).collect();
        flat.retain(|member| {
            !definite.contains(member)
                || !definite.iter().any(|other| other != member && self.is_subtype(*member, *other))
        });
        if let [only] = flat[..] { only } else { self.intern(Form::Union(flat.into())) }
    }

    pub fn form(&self, ty: Type) -> &Form {
        &self.forms[ty.0 as usize]
    }

    pub fn family(&self, ty: Type) -> Option<Family> {
        if let Form::Named(family, _) = self.form(ty) { Some(*family) } else { None }
    }

    pub fn declaration(&self, ty: Type) -> Option<&Declaration> {
        self.family(ty).map(|family| &self[family])
    }

    /// That of a tuple is `Immutable`.
    pub fn nature(&self, ty: Type) -> Nature {
        let other = if self.is_tuple(ty) { Nature::Immutable } else { Nature::Abstract };
        self.declaration(ty).map_or(other, |declaration| declaration.nature)
    }

    pub fn is_tuple(&self, ty: Type) -> bool {
        matches!(self.form(ty), Form::Tuple(_))
    }

    /// The types that `ty` is made of.
    pub fn params(&self, ty: Type) -> &[Type] {
        match self.form(ty) {
            Form::Named(_, parts) | Form::Tuple(parts) | Form::Union(parts) => parts,
            Form::Below(bound) => std::slice::from_ref(bound),
            _ => &[],
        }
    }

    /// How deep tuples and closures nest in the type, or else how deep the other types do.
    pub fn depth(&self, ty: Type, of_records: bool) -> usize {
        let own = usize::from(self.is_record(ty) == of_records);
        self.params(ty).iter().map(|&param| own + self.depth(param, of_records)).max().unwrap_or(0)
    }

    /// Whether the type's parameters are the types of its fields.
    pub fn is_record(&self, ty: Type) -> bool {
        self.is_tuple(ty) || matches!(self.nature(ty), Nature::Closure | Nature::NamedTuple)
    }

    /// Whether values have exactly this type.
    pub fn is_concrete(&self, ty: Type) -> bool {
        self.is_concrete[ty.0 as usize]
    }

    fn is_definite(&self, ty: Type) -> bool {
        !matches!(self.form(ty), Form::Below(_)) && !self.has_variables(ty)
    }

    pub fn has_variables(&self, ty: Type) -> bool {
        !self.is_concrete(ty) && self.mentions(ty, &|_, form| matches!(form, Form::Variable(_)))
    }

    pub fn mentions(&self, ty: Type, is_sought: &impl Fn(Type, &Form) -> bool) -> bool {
        is_sought(ty, self.form(ty)) || self.params(ty).iter().any(|&param| self.mentions(param, is_sought))
    }

    /// Whether the type has one value, which takes no room.
    pub fn is_singleton(&mut self, ty: Type) -> bool {
        let is_record =
            matches!(self.nature(ty), Nature::Immutable | Nature::Function | Nature::Closure | Nature::NamedTuple);
        let is_complete = self.declaration(ty).is_none_or(|declaration| declaration.first_optional_field == usize::MAX);
        is_record
            && is_complete
            && self.is_concrete(ty)
            && self.fields(ty).into_iter().all(|field| self.is_singleton(field))
    }

    /// The declared types of the fields.
    pub fn fields(&mut self, ty: Type) -> Vec<Type> {
        match self.form(ty).clone() {
            Form::Tuple(items) => items.to_vec(),
            Form::Named(family, params) => {
                let declared: Vec<Type> = self[family].fields.iter().map(|field| field.1).collect();
                declared.into_iter().map(|field| self.substitute(field, &params)).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn field_index(&self, ty: Type, name: &str) -> Option<usize> {
        self.declaration(ty)?.fields.iter().position(|field| *field.0 == *name)
    }

    pub fn parent(&mut self, ty: Type) -> Type {
        match self.form(ty).clone() {
            Form::Named(family, params) => self.substitute(self[family].parent, &params),
            Form::Tuple(_) => Type::TUPLE,
            _ => Type::ANY,
        }
    }

    /// Variables without a value may be anything.
    pub fn substitute(&mut self, ty: Type, values: &[Type]) -> Type {
        if !self.has_variables(ty) {
            return ty;
        }
        let mut parts: Vec<Type> =
            self.params(ty).to_vec().into_iter().map(|part| self.substitute(part, values)).collect();
        let is_free = |types: &Self, part: &Type| *types.form(*part) == Form::Below(Type::ANY);
        let unwrapped: Vec<Type> = parts.iter().map(|&part| self.upper_bound(part)).collect();
        match *self.form(ty) {
            Form::Variable(index) => {
                values.get(index as usize).copied().unwrap_or_else(|| self.intern(Form::Below(Type::ANY)))
            }
            Form::Named(family, _) if family == Type::NTUPLE.as_built_in() => self.repeated(&parts),
            Form::Named(family, _) => {
                while parts.pop_if(|part| is_free(self, part)).is_some() {}
                self.named(family, &parts)
            }
            Form::Tuple(_) => self.tuple(&unwrapped),
            Form::Union(_) => self.union(unwrapped),
            _ => self.intern(Form::Below(unwrapped[0])),
        }
    }

    pub fn upper_bound(&self, ty: Type) -> Type {
        if let Form::Below(bound) = self.form(ty) { *bound } else { ty }
    }

    /// `NTuple{params...}`
    fn repeated(&mut self, params: &[Type]) -> Type {
        match *params {
            [count, item] if let Form::Number(count @ 0..=1024) = *self.form(count) => {
                self.tuple(&vec![item; count as usize])
            }
            _ => self.named(Type::NTUPLE.as_built_in(), params),
        }
    }

    /// `head{params...}`, or why there is no such type.
    pub fn apply(&mut self, head: Type, params: &[Type]) -> Result<Type, String> {
        const MAX_DEPTH: usize = 8;
        if params.iter().any(|&param| self.depth(param, false) >= MAX_DEPTH) {
            return Err(format!("types that nest more than {MAX_DEPTH} deep, such as this `{}`", self.show(head)));
        }
        let plain: Vec<Type> = params.iter().map(|&param| self.upper_bound(param)).collect();
        // The library spells `Array` as a union of `Vector` and `Matrix`.
        if let Form::Union(ranks) = self.form(head).clone() {
            let chosen = match params.get(1).map(|&rank| self.form(rank)) {
                None => &ranks[..],
                Some(&Form::Number(rank @ 1..=2)) if ranks.len() == 2 => &ranks[rank as usize - 1..][..1],
                Some(_) => return Err("arrays other than vectors and matrices".into()),
            };
            let members = chosen.iter().map(|&member| self.apply(member, &params[..params.len().min(1)]));
            return members.collect::<Result<_, _>>().map(|members| self.union(members));
        }
        let (Some(family), all) = (self.family(head), [self.params(head), params].concat()) else {
            return Err(format!("parameters on `{}`", self.show(head)));
        };
        match head {
            Type::UNION => Ok(self.union(plain)),
            Type::TUPLE => Ok(self.tuple(&plain)),
            _ if all.len() > self[family].bounds.len() => Err(format!("so many parameters on `{}`", self.show(head))),
            Type::NTUPLE => Ok(self.repeated(params)),
            _ => Ok(self.named(family, &all)),
        }
    }

    /// Whether each parameter is within its bound.
    pub fn respects_bounds(&mut self, ty: Type) -> bool {
        let (params, bounds) = (self.params(ty).to_vec(), self.declaration(ty).map(|declared| declared.bounds.clone()));
        params.iter().zip(bounds.unwrap_or_default()).all(|(&param, bound)| {
            let bound = self.substitute(bound, &params);
            !self.is_definite(param) || self.is_subtype(param, bound)
        })
    }
}

impl std::ops::Index<Family> for Types {
    type Output = Declaration;

    fn index(&self, family: Family) -> &Declaration {
        &self.families[family.0 as usize]
    }
}

impl std::ops::IndexMut<Family> for Types {
    fn index_mut(&mut self, family: Family) -> &mut Declaration {
        &mut self.families[family.0 as usize]
    }
}

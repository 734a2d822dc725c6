//! Julia's values in the builder, and conversions between their forms.

use super::Emitter;
use super::layout::{Form, scalar_type};
use crate::flow::Constant;
use crate::runtime::layout::WORD;
use crate::syntax::Name;
use crate::types::{Nature, Scalar, Type, TypeSet};
use planish::{Block, Comparison, Operator, Type as Ir, Value, Variable};

#[derive(Clone)]
pub(super) struct Held {
    pub types: TypeSet,
    pub form: Form,
    pub parts: Vec<Value>,
}

impl Held {
    pub fn plain(ty: Type, parts: Vec<Value>) -> Self {
        Self { types: ty.into(), form: Form::Plain, parts }
    }

    pub fn scalar(ty: Type, value: Value) -> Self {
        Self::plain(ty, vec![value])
    }

    pub fn boxed(types: impl Into<TypeSet>, object: Value) -> Self {
        Self { types: types.into(), form: Form::Boxed, parts: vec![object] }
    }

    pub fn nothing() -> Self {
        Self::plain(Type::NOTHING, Vec::new())
    }
}

/// Variables for a value of any of these types.
#[derive(Clone)]
pub(super) struct Storage {
    types: TypeSet,
    variables: Vec<Variable>,
}

/// Where several paths meet with a value.
pub(super) struct Merge {
    storage: Storage,
    block: Option<Block>,
}

impl Emitter<'_, '_> {
    pub(super) fn int(&self, value: usize) -> Value {
        self.b.int(Ir::I64, value as i64)
    }

    pub(super) fn permanent(&mut self, ty: Type, text: Option<Name>) -> Value {
        let header = self.b.address_of(self.unit.permanent_object(ty, text));
        self.b.permanent(self.b.element(Ir::I8, header, self.int(WORD)))
    }

    pub(super) fn constant(&mut self, constant: &Constant) -> Held {
        match *constant {
            Constant::Singleton(ty) => Held::plain(ty, Vec::new()),
            Constant::Text(ty, ref text) => Held::boxed(ty, self.permanent(ty, Some(text.clone()))),
            Constant::Bits(ty, bits) => Held::scalar(
                ty,
                match self.scalar_kind(ty) {
                    Scalar::Float => self.b.float(Ir::F64, f64::from_bits(bits)),
                    other => self.b.int(scalar_type(other), bits as i64),
                },
            ),
        }
    }

    pub(super) fn scalar_kind(&self, ty: Type) -> Scalar {
        let Nature::Primitive(scalar) = self.unit.inference.program.types.nature(ty) else {
            unreachable!("the library passes a number")
        };
        scalar
    }

    /// The one scalar of a number, or the reference to an object.
    pub(super) fn only_part(&mut self, value: &Held) -> Value {
        self.parts_as(value, value.types[0])[0]
    }

    /// The scalars of a value that has this type, as a field of the type holds them.
    pub(super) fn parts_as(&mut self, value: &Held, ty: Type) -> Vec<Value> {
        match value.form {
            Form::Boxed if !self.unit.is_stored_boxed(ty) => {
                let count = self.unit.layout(ty).scalars.len();
                self.load_words(value.parts[0], ty, 0..count)
            }
            Form::Plain | Form::Boxed => value.parts.clone(),
            Form::Split => {
                let before: usize = value
                    .types
                    .iter()
                    .take_while(|&&other| other != ty)
                    .map(|&other| self.unit.stored_scalars(other).len())
                    .sum();
                value.parts[1 + before..][..self.unit.stored_scalars(ty).len()].to_vec()
            }
        }
    }

    /// The value whose scalars a field of this declared type holds.
    pub(super) fn stored(&mut self, declared: Type, types: TypeSet, parts: Vec<Value>) -> Held {
        Held { types, form: if self.unit.is_stored_boxed(declared) { Form::Boxed } else { Form::Plain }, parts }
    }

    pub(super) fn parts_to_store(&mut self, value: &Held, declared: Type) -> Vec<Value> {
        if self.unit.is_stored_boxed(declared) { vec![self.boxed(value)] } else { self.parts_as(value, declared) }
    }

    /// The number of the value's type.
    pub(super) fn type_number(&mut self, value: &Held) -> Value {
        match (value.form, &value.types[..]) {
            (_, &[only]) => self.int(only.0 as usize),
            (Form::Boxed, &[first, second]) => self.b.select(
                self.has_type(value, &first.into()),
                self.int(first.0 as usize),
                self.int(second.0 as usize),
            ),
            (Form::Boxed, _) => {
                self.b.load(Ir::I64, self.b.tag_of(value.parts[0]), Some(self.unit.module.alias_class("descriptor")))
            }
            _ => value.parts[0],
        }
    }

    pub(super) fn has_type(&mut self, value: &Held, wanted: &TypeSet) -> Value {
        let (passing, failing) =
            (value.types.filter(|ty| wanted.contains(&ty)), value.types.filter(|ty| !wanted.contains(&ty)));
        let mut cost = |side: &TypeSet| (side.len(), !side.iter().all(|&ty| self.unit.is_singleton(ty)));
        let is_inverted = cost(&failing) < cost(&passing);
        let tested = if is_inverted { failing } else { passing };
        let is_any = tested.iter().fold(self.b.zero(Ir::BOOL), |is_any, &ty| {
            let [found, sought] = match value.form {
                Form::Boxed if self.unit.is_singleton(ty) => [value.parts[0], self.permanent(ty, None)],
                Form::Boxed => [self.b.tag_of(value.parts[0]), self.b.address_of(self.unit.descriptor(ty))],
                _ => [value.parts[0], self.int(ty.0 as usize)],
            };
            self.b.binary(Operator::Or, is_any, self.b.compare(Comparison::Eq, found, sought))
        });
        if is_inverted { self.b.binary(Operator::Xor, is_any, self.b.int(Ir::BOOL, 1)) } else { is_any }
    }

    /// The value, which is known to have one of these types. If it cannot, the block ends.
    pub(super) fn narrowed(&mut self, value: &Held, known: &TypeSet) -> Option<Held> {
        if known.includes(&value.types) && !value.types.is_empty() {
            return Some(value.clone());
        }
        let types = value.types.filter(|ty| known.contains(&ty));
        match types.single() {
            _ if types.is_empty() => (self.b.unreachable(), None).1,
            _ if value.form == Form::Boxed => Some(Held { types, ..value.clone() }),
            Some(only) => {
                let parts = self.parts_as(value, only);
                Some(self.stored(only, types, parts))
            }
            None => {
                let parts =
                    [value.parts[0]].into_iter().chain(types.iter().flat_map(|&ty| self.parts_as(value, ty))).collect();
                Some(Held { types, form: Form::Split, parts })
            }
        }
    }

    /// Ends the block with a choice among the value's types, and gives a block for each case that can happen.
    pub(super) fn switch_on_type(&mut self, value: &Held, cases: &[TypeSet]) -> Vec<Option<Block>> {
        let blocks: Vec<Option<Block>> =
            cases.iter().map(|case| value.types.iter().any(|ty| case.contains(ty)).then(|| self.b.block())).collect();
        let mut live: Vec<(&TypeSet, Block)> =
            cases.iter().zip(&blocks).filter_map(|(case, block)| Some((case, (*block)?))).collect();
        live.sort_by_key(|case| case.0.len());
        match live[..] {
            [] => self.b.unreachable(),
            [(_, only)] => self.b.jump(only),
            [(types, then), (_, otherwise)] if types.len() <= 2 => {
                self.b.branch(self.has_type(value, types), then, otherwise)
            }
            [ref listed @ .., (_, largest)] => {
                let listed: Vec<(i64, Block)> = listed
                    .iter()
                    .flat_map(|&(types, block)| types.iter().map(move |ty| (ty.0.into(), block)))
                    .collect();
                self.b.switch(self.type_number(value), &listed, largest);
            }
        }
        blocks
    }

    /// Scalars that `make` computes in a way of its own for each type of the value.
    fn by_type(&mut self, value: &Held, scalars: &[Ir], make: impl Fn(&mut Self, &Held) -> Vec<Value>) -> Vec<Value> {
        let cases: Vec<TypeSet> = value.types.iter().map(|&ty| ty.into()).collect();
        let (variables, done): (Vec<Variable>, _) =
            (scalars.iter().map(|&scalar| self.b.variable(scalar)).collect(), self.b.block());
        for (case, block) in cases.iter().zip(self.switch_on_type(value, &cases).into_iter().flatten()) {
            self.b.switch_to(block);
            let narrowed = self.narrowed(value, case).expect("the value may have the type");
            variables.iter().zip(make(self, &narrowed)).for_each(|(&variable, part)| self.b.set(variable, part));
            self.b.jump(done);
        }
        self.b.switch_to(done);
        variables.into_iter().map(|variable| self.b.get(variable)).collect()
    }

    pub(super) fn boxed(&mut self, value: &Held) -> Value {
        match value.form {
            Form::Boxed => value.parts[0],
            Form::Plain if value.parts.is_empty() => self.permanent(value.types[0], None),
            Form::Plain => self.allocate(value.types[0], &value.parts),
            Form::Split => self.by_type(value, &[Ir::REF], |this, narrowed| vec![this.boxed(narrowed)])[0],
        }
    }

    /// The scalars with which variables, arguments and results of these types, which include the value's, hold it.
    pub(super) fn parts_for(&mut self, value: &Held, types: &TypeSet) -> Vec<Value> {
        match self.unit.form(types) {
            Form::Plain if self.unit.is_singleton(types[0]) => Vec::new(),
            Form::Plain => self.parts_as(value, types[0]),
            Form::Boxed => vec![self.boxed(value)],
            Form::Split if value.form == Form::Boxed && value.types.len() > 1 && self.unit.scalars(types).len() > 1 => {
                let scalars = self.unit.scalars(types);
                self.by_type(value, &scalars, |this, narrowed| this.parts_for(narrowed, types))
            }
            Form::Split => {
                let mut parts = vec![self.type_number(value)];
                for &ty in types.iter() {
                    parts.extend(match value.types.contains(&ty) {
                        true => self.parts_as(value, ty),
                        false => self.unit.stored_scalars(ty).into_iter().map(|scalar| self.b.zero(scalar)).collect(),
                    });
                }
                parts
            }
        }
    }

    pub(super) fn held(&mut self, types: &TypeSet, parts: Vec<Value>) -> Held {
        Held { types: types.clone(), form: self.unit.form(types), parts }
    }

    pub(super) fn storage(&mut self, types: &TypeSet) -> Storage {
        Storage {
            types: types.clone(),
            variables: self.unit.scalars(types).into_iter().map(|scalar| self.b.variable(scalar)).collect(),
        }
    }

    pub(super) fn set(&mut self, storage: &Storage, value: &Held) {
        storage
            .variables
            .iter()
            .zip(self.parts_for(value, &storage.types))
            .for_each(|(&variable, part)| self.b.set(variable, part));
    }

    pub(super) fn get(&mut self, storage: &Storage) -> Held {
        self.held(&storage.types, storage.variables.iter().map(|&variable| self.b.get(variable)).collect())
    }

    pub(super) fn merge(&mut self, types: &TypeSet) -> Merge {
        Merge { storage: self.storage(types), block: None }
    }

    /// Ends the block by bringing a value to the merge, unless it has ended without one.
    pub(super) fn bring(&mut self, merge: &mut Merge, value: Option<Held>) {
        if let Some(value) = value.and_then(|value| self.narrowed(&value, &merge.storage.types)) {
            self.set(&merge.storage, &value);
            self.b.jump(*merge.block.get_or_insert_with(|| self.b.block()));
        }
    }

    /// Goes on after the merge, if anything reaches it.
    pub(super) fn merged(&mut self, merge: Merge) -> Option<Held> {
        self.b.switch_to(merge.block?);
        Some(self.get(&merge.storage))
    }
}

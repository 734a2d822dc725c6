//! How values are held: in registers as a row of scalars, and in objects as a word for each scalar.

use super::Unit;
use crate::runtime::layout::WORD;
use crate::types::{Nature, Scalar, Type, TypeSet};
use planish::Type as Ir;
use std::ops::Range;
use std::rc::Rc;

/// An immutable value with more lives on the heap.
const MAX_SCALARS: usize = 16;
const MAX_SPLIT_TYPES: usize = 4;

pub(super) struct Layout {
    /// Whether a value of the type is a reference to an object.
    pub is_on_heap: bool,
    /// The contents, whether in an object or not.
    pub scalars: Vec<Ir>,
    /// The declared type of each field, and its part of `scalars`.
    pub fields: Vec<(Type, Range<usize>)>,
}

/// How a value with a set of possible types is held.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// The scalars of its one type.
    Plain,
    /// The number of its type, and then room for the scalars of each type.
    Split,
    /// A reference to an object, whose header gives the type.
    Boxed,
}

pub(super) fn scalar_type(scalar: Scalar) -> Ir {
    match scalar {
        Scalar::Bool => Ir::BOOL,
        Scalar::Float => Ir::F64,
        Scalar::Integer { bits, .. } => [Ir::I8, Ir::I16, Ir::I32, Ir::I64][bits.ilog2() as usize - 3],
    }
}

/// The type in which a scalar fills a word.
pub(super) fn widened(scalar: Ir) -> Ir {
    if [Ir::REF, Ir::F64].contains(&scalar) { scalar } else { Ir::I64 }
}

/// Where the elements of a memory are.
pub(super) struct Elements {
    pub declared: Type,
    /// Each scalar, and the type that it is stored in.
    pub scalars: Vec<(Ir, Ir)>,
    pub stride: usize,
}

impl Unit<'_> {
    pub(super) fn layout(&mut self, ty: Type) -> Rc<Layout> {
        if let Some(layout) = self.layouts.get(&ty) {
            return layout.clone();
        }
        let (nature, mut scalars, mut fields) = (self.inference.program.types.nature(ty), Vec::new(), Vec::new());
        if let Nature::Primitive(scalar) = nature {
            scalars.push(scalar_type(scalar));
        }
        for declared in self.inference.program.types.fields(ty) {
            let start = scalars.len();
            scalars.extend(self.stored_scalars(declared));
            fields.push((declared, start..scalars.len()));
        }
        let is_on_heap = self.is_never_in_place(ty) || scalars.len() > MAX_SCALARS;
        self.layouts.entry(ty).or_insert(Layout { is_on_heap, scalars, fields }.into()).clone()
    }

    /// A struct with a field of an open type is most often stored in one, and so stays in its box.
    fn is_never_in_place(&mut self, ty: Type) -> bool {
        let types = &mut self.inference.program.types;
        match types.declaration(ty) {
            Some(declared) if declared.first_optional_field != usize::MAX => true,
            Some(declared) if declared.nature == Nature::Immutable => {
                !types.fields(ty).iter().all(|&field| types.is_concrete(field))
            }
            _ => matches!(types.nature(ty), Nature::Mutable | Nature::Text | Nature::Memory),
        }
    }

    /// Whether a field with this declared type holds a reference to its value.
    pub(super) fn is_stored_boxed(&mut self, declared: Type) -> bool {
        !self.inference.program.types.is_concrete(declared)
            || self.is_never_in_place(declared)
            || self.layout(declared).is_on_heap
    }

    pub(super) fn stored_scalars(&mut self, declared: Type) -> Vec<Ir> {
        if self.is_stored_boxed(declared) { vec![Ir::REF] } else { self.layout(declared).scalars.clone() }
    }

    pub(super) fn is_singleton(&mut self, ty: Type) -> bool {
        self.stored_scalars(ty).is_empty()
    }

    /// The form in which variables, arguments and results hold these types.
    pub(super) fn form(&mut self, types: &TypeSet) -> Form {
        let sizes = || types.iter().copied();
        match types.single() {
            Some(only) if self.is_stored_boxed(only) => Form::Boxed,
            Some(_) => Form::Plain,
            None if sizes().all(|ty| self.is_singleton(ty)) => Form::Split,
            None if types.len() > MAX_SPLIT_TYPES
                || sizes().all(|ty| self.is_stored_boxed(ty) || self.is_singleton(ty)) =>
            {
                Form::Boxed
            }
            None if sizes().map(|ty| self.stored_scalars(ty).len()).sum::<usize>() > MAX_SCALARS => Form::Boxed,
            None => Form::Split,
        }
    }

    pub(super) fn scalars(&mut self, types: &TypeSet) -> Vec<Ir> {
        match self.form(types) {
            _ if types.is_empty() => Vec::new(),
            Form::Boxed => vec![Ir::REF],
            Form::Plain => self.stored_scalars(types[0]),
            Form::Split => [Ir::I64].into_iter().chain(types.iter().flat_map(|&ty| self.stored_scalars(ty))).collect(),
        }
    }

    /// An element that is one small number takes only its own size.
    pub(super) fn elements(&mut self, memory: Type) -> Elements {
        let declared = self.inference.program.types.params(memory)[0];
        let (scalars, stride) = match self.stored_scalars(declared)[..] {
            [only @ (Ir::BOOL | Ir::I8)] => (vec![(only, Ir::I8)], 1),
            [Ir::I16] => (vec![(Ir::I16, Ir::I16)], 2),
            [Ir::I32] => (vec![(Ir::I32, Ir::I32)], 4),
            ref scalars => (scalars.iter().map(|&scalar| (scalar, widened(scalar))).collect(), scalars.len() * WORD),
        };
        Elements { declared, scalars, stride }
    }
}

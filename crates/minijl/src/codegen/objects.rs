//! Objects: their fields, the elements of memories, and identity.

use super::Emitter;
use super::layout::{Form, widened};
use super::values::Held;
use crate::inference::{Cell, Fault};
use crate::runtime::layout::{CONTENTS, WORD};
use crate::types::{Nature, Type, TypeSet};
use planish::{AliasClass, Comparison, Conversion, Operator, Signature, Type as Ir, Value};
use std::ops::Range;

impl Emitter<'_, '_> {
    fn class(&self, kind: &str, ty: Type, part: usize) -> Option<AliasClass> {
        Some(self.unit.module.alias_class(&format!("{kind} {} {part}", ty.0)))
    }

    /// An integer in another width, without sign.
    fn resized(&self, value: Value, conversion: Conversion, to: Ir) -> Value {
        if self.b.type_of(value) == to { value } else { self.b.convert(conversion, value, to) }
    }

    /// The words of a tuple share a class, since an index may be computed.
    fn word_class(&self, ty: Type, word: usize) -> Option<AliasClass> {
        self.class("field", ty, if self.unit.inference.program.types.is_tuple(ty) { 0 } else { word })
    }

    pub(super) fn load_words(&mut self, object: Value, ty: Type, words: Range<usize>) -> Vec<Value> {
        self.load_words_past(object, ty, words, self.int(0))
    }

    fn load_words_past(&mut self, object: Value, ty: Type, words: Range<usize>, bytes: Value) -> Vec<Value> {
        let layout = self.unit.layout(ty);
        let load = |word: usize| {
            let (scalar, offset) = (layout.scalars[word], self.b.binary(Operator::Add, bytes, self.int(word * WORD)));
            self.resized(
                self.b.load_field(widened(scalar), object, offset, self.word_class(ty, word)),
                Conversion::Truncate,
                scalar,
            )
        };
        words.map(load).collect()
    }

    fn store_words(&mut self, object: Value, ty: Type, first: usize, parts: &[Value]) {
        for (word, &part) in (first..).zip(parts) {
            let whole = self.resized(part, Conversion::ZeroExtend, widened(self.b.type_of(part)));
            self.b.store_field(whole, object, self.int(word * WORD), self.word_class(ty, word));
        }
    }

    pub(super) fn allocate(&mut self, ty: Type, parts: &[Value]) -> Value {
        let object = self.b.allocate(self.int(parts.len() * WORD), self.b.address_of(self.unit.descriptor(ty)));
        self.store_words(object, ty, 0, parts);
        object
    }

    /// Fields without a value are zeros.
    pub(super) fn construct(&mut self, ty: Type, values: &[Held]) -> Held {
        let layout = self.unit.layout(ty);
        let mut parts: Vec<Value> =
            values.iter().zip(&layout.fields).flat_map(|(value, field)| self.parts_to_store(value, field.0)).collect();
        parts.extend(layout.scalars[parts.len()..].iter().map(|&scalar| self.b.zero(scalar)));
        if layout.is_on_heap { Held::boxed(ty, self.allocate(ty, &parts)) } else { Held::plain(ty, parts) }
    }

    fn field_parts(&mut self, record: &Held, ty: Type, index: usize) -> Vec<Value> {
        let words = self.unit.layout(ty).fields[index].1.clone();
        if record.form == Form::Boxed {
            self.load_words(record.parts[0], ty, words)
        } else {
            record.parts[words].to_vec()
        }
    }

    /// Memory starts as zeros, so a value with a null reference was never stored.
    fn is_present(&mut self, parts: &[Value]) -> Option<Value> {
        let reference = parts.iter().find(|&&part| self.b.type_of(part) == Ir::REF)?;
        Some(self.b.compare(Comparison::Ne, *reference, self.b.zero(Ir::REF)))
    }

    fn checked(&mut self, declared: Type, types: TypeSet, parts: Vec<Value>, may_be_absent: bool) -> Option<Held> {
        if types.is_empty() {
            return self.raise(Fault::UndefinedReference, "");
        } else if may_be_absent && let Some(is_present) = self.is_present(&parts) {
            self.require(is_present, Fault::UndefinedReference, "");
        }
        Some(self.stored(declared, types, parts))
    }

    pub(super) fn field(&mut self, record: &Held, ty: Type, index: usize) -> Option<Held> {
        let (parts, types) = (self.field_parts(record, ty, index), self.unit.inference.contents_of_field(ty, index));
        let is_optional = self
            .unit
            .inference
            .program
            .types
            .declaration(ty)
            .is_some_and(|declared| index >= declared.first_optional_field);
        let declared = self.unit.layout(ty).fields[index].0;
        self.checked(declared, types, parts, is_optional)
    }

    pub(super) fn fields(&mut self, record: &Held, ty: Type) -> Option<Vec<Held>> {
        (0..self.unit.layout(ty).fields.len()).map(|index| self.field(record, ty, index)).collect()
    }

    pub(super) fn is_defined(&mut self, record: &Held, ty: Type, index: usize) -> Held {
        let parts = self.field_parts(record, ty, index);
        Held::scalar(Type::BOOL, self.is_present(&parts).unwrap_or(self.b.int(Ir::BOOL, 1)))
    }

    /// Does `access` for the field whose number, from 1, is computed.
    pub(super) fn by_field_number(
        &mut self,
        ty: Type,
        number: Value,
        results: &TypeSet,
        access: impl Fn(&mut Self, usize) -> Option<Held>,
    ) -> Option<Held> {
        let cases: Vec<_> =
            (1..=self.unit.layout(ty).fields.len() as i64).map(|number| (number, self.b.block())).collect();
        let (outside, mut merge) = (self.b.block(), self.merge(results));
        self.b.switch(number, &cases, outside);
        for (index, case) in cases.into_iter().enumerate() {
            self.b.switch_to(case.1);
            let value = access(self, index);
            self.bring(&mut merge, value);
        }
        self.b.switch_to(outside);
        self.refuse("a field number that is out of range");
        self.merged(merge)
    }

    pub(super) fn numbered_field(&mut self, record: &Held, ty: Type, number: Value, results: &TypeSet) -> Option<Held> {
        let (layout, is_tuple) = (self.unit.layout(ty), self.unit.inference.program.types.is_tuple(ty));
        match layout.fields.first() {
            Some((first, words))
                if is_tuple && layout.is_on_heap && layout.fields.iter().all(|field| field.0 == *first) =>
            {
                let index = self.b.binary(Operator::Sub, number, self.int(1));
                self.require(
                    self.b.compare(Comparison::ULt, index, self.int(layout.fields.len())),
                    Fault::General,
                    "no such field",
                );
                let parts = self.load_words_past(
                    record.parts[0],
                    ty,
                    words.clone(),
                    self.b.binary(Operator::Mul, index, self.int(words.len() * WORD)),
                );
                Some(self.stored(*first, results.clone(), parts))
            }
            _ => self.by_field_number(ty, number, results, |this, index| this.field(record, ty, index)),
        }
    }

    pub(super) fn set_field(&mut self, object: &Held, ty: Type, index: usize, value: &Held) {
        let (declared, words) = self.unit.layout(ty).fields[index].clone();
        let parts = self.parts_to_store(value, declared);
        self.store_words(object.parts[0], ty, words.start, &parts);
    }

    pub(super) fn length(&mut self, object: Value) -> Value {
        self.b.load_field(Ir::I64, object, self.int(0), Some(self.unit.module.alias_class("length")))
    }

    fn offset_of_element(&self, index: Value, stride: usize, word: usize) -> Value {
        self.b.binary(
            Operator::Add,
            self.b.binary(Operator::Mul, index, self.int(stride)),
            self.int(CONTENTS + word * WORD),
        )
    }

    pub(super) fn byte(&mut self, string: Value, index: Value) -> Value {
        self.b.load_field(
            Ir::I8,
            string,
            self.offset_of_element(index, 1, 0),
            Some(self.unit.module.alias_class("text")),
        )
    }

    fn element_parts(&mut self, memory: Value, ty: Type, index: Value) -> Vec<Value> {
        let elements = self.unit.elements(ty);
        let load = |(word, &(scalar, stored)): (usize, &(Ir, Ir))| {
            let value = self.b.load_field(
                stored,
                memory,
                self.offset_of_element(index, elements.stride, word),
                self.class("element", ty, word),
            );
            self.resized(value, Conversion::Truncate, scalar)
        };
        elements.scalars.iter().enumerate().map(load).collect()
    }

    pub(super) fn element(&mut self, memory: Value, ty: Type, index: Value) -> Option<Held> {
        let (declared, parts) = (self.unit.elements(ty).declared, self.element_parts(memory, ty, index));
        let types = self.unit.inference.declared_contents(Cell::Element(ty), declared);
        self.checked(declared, types, parts, true)
    }

    pub(super) fn is_assigned(&mut self, memory: Value, ty: Type, index: Value) -> Value {
        let parts = self.element_parts(memory, ty, index);
        self.is_present(&parts).unwrap_or(self.b.int(Ir::BOOL, 1))
    }

    pub(super) fn set_element(&mut self, memory: Value, ty: Type, index: Value, value: &Held) {
        let elements = self.unit.elements(ty);
        for (word, (part, scalar)) in
            self.parts_to_store(value, elements.declared).into_iter().zip(elements.scalars).enumerate()
        {
            let (part, offset) = (
                self.resized(part, Conversion::ZeroExtend, scalar.1),
                self.offset_of_element(index, elements.stride, word),
            );
            self.b.store_field(part, memory, offset, self.class("element", ty, word));
        }
    }

    /// Julia's `===`.
    pub(super) fn identical(&mut self, first: &Held, second: &Held) -> Value {
        let shared = first.types.filter(|ty| second.types.contains(&ty));
        for (value, other) in [(first, second), (second, first)] {
            if shared.is_empty() || other.types.single().is_some_and(|only| self.unit.is_singleton(only)) {
                return self.has_type(value, &shared);
            }
        }
        if first.types.len() == 1 && second.types.len() == 1 && !self.unit.is_stored_boxed(shared[0]) {
            let pairs = self.parts_as(first, shared[0]).into_iter().zip(self.parts_as(second, shared[0]));
            return pairs.fold(self.b.int(Ir::BOOL, 1), |all, (left, right)| {
                self.b.binary(Operator::And, all, self.same_scalar(left, right))
            });
        }
        let has_identity = |ty| {
            ty == Type::SYMBOL
                || matches!(self.unit.inference.program.types.nature(ty), Nature::Mutable | Nature::Memory)
        };
        let by_value = shared.filter(|ty| !has_identity(ty));
        let (left, right) = (self.boxed(first), self.boxed(second));
        if by_value.iter().all(|&ty| self.unit.is_singleton(ty)) {
            self.b.compare(Comparison::Eq, left, right)
        } else {
            self.same_scalar(left, right)
        }
    }

    fn same_scalar(&self, left: Value, right: Value) -> Value {
        let bits = |value| self.b.convert(Conversion::Reinterpret, value, Ir::I64);
        match self.b.type_of(left) {
            Ir::REF => self.b.call_named("minijl_identical", &Signature::new(&[Ir::REF; 2], Ir::BOOL), &[left, right]),
            Ir::F64 => self.b.compare(Comparison::Eq, bits(left), bits(right)),
            _ => self.b.compare(Comparison::Eq, left, right),
        }
    }
}

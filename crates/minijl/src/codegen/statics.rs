//! The module's data: descriptors of types, objects that are never freed, and global variables.

use super::{Result, Unit};
use crate::inference::Cell;
use crate::program::GlobalId;
use crate::runtime::layout::{MARKED, Shape, WORD};
use crate::syntax::Name;
use crate::types::{Nature, Type};
use planish::{Attribute, Data, Symbol, Type as Ir};

fn reference_offsets(scalars: impl IntoIterator<Item = Ir>) -> Vec<i64> {
    (0..).step_by(WORD).zip(scalars).filter(|entry| entry.1 == Ir::REF).map(|entry| entry.0).collect()
}

impl Unit<'_> {
    /// The runtime's `Descriptor`, which headers point to.
    pub(super) fn descriptor(&mut self, ty: Type) -> Symbol {
        if let Some(&known) = self.descriptors.get(&ty) {
            return known;
        }
        let name = self.inference.program.types.show(ty);
        let symbol = self.module.declare_data(&format!("type.{name:.60}.{}", ty.0));
        let symbol = self.or_note(symbol);
        self.descriptors.insert(ty, symbol);
        let defined = self.define_descriptor(symbol, ty, &name);
        self.or_note(defined)
    }

    fn define_descriptor(&mut self, symbol: Symbol, ty: Type, name: &str) -> Result<Symbol> {
        let scalars = self.layout(ty).scalars.clone();
        let (shape, stride, references) = match self.inference.program.types.nature(ty) {
            Nature::Text => (Shape::Text, 1, Vec::new()),
            Nature::Memory => {
                let elements = self.elements(ty);
                (Shape::Memory, elements.stride, reference_offsets(elements.scalars.iter().map(|scalar| scalar.0)))
            }
            Nature::Mutable => (Shape::Mutable, scalars.len() * WORD, reference_offsets(scalars)),
            _ => (Shape::Value, scalars.len() * WORD, reference_offsets(scalars)),
        };
        let name = self.permanent_object(Type::STRING, Some(name.into()));
        let data = Data::constant().word(ty.0.into()).word(shape as i64).word(stride as i64).address(name, WORD as i64);
        self.module
            .define_data(symbol, &references.iter().copied().fold(data.word(references.len() as i64), Data::word))?;
        self.module.mark(symbol, Attribute::Internal).map(|()| symbol)
    }

    /// The symbol is at the header.
    pub(super) fn permanent_object(&mut self, ty: Type, text: Option<Name>) -> Symbol {
        let descriptor = self.descriptor(ty);
        if let Some(&known) = self.permanent_objects.get(&(ty, text.clone())) {
            return known;
        }
        let bytes = text.as_deref().unwrap_or_default();
        let symbol = self
            .module
            .private_data(&Data::constant().address(descriptor, MARKED as i64).word(bytes.len() as i64).bytes(bytes));
        let symbol = self.or_note(symbol);
        *self.permanent_objects.entry((ty, text)).or_insert(symbol)
    }

    /// A word that says whether it is defined, and then one for each scalar.
    pub(super) fn global(&mut self, id: GlobalId) -> Symbol {
        if let Some(&known) = self.globals.get(&id) {
            return known;
        }
        let types = self.inference.contents(Cell::Global(id));
        let words = [vec![Ir::I64], self.scalars(&types)].concat();
        let symbol = self.module.private_data(&Data::mutable().zeros((words.len() * WORD) as u64));
        let symbol = self.or_note(symbol);
        self.global_roots.extend(reference_offsets(words).into_iter().map(|offset| (symbol, offset)));
        *self.globals.entry(id).or_insert(symbol)
    }
}

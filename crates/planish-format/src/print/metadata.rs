//! Prints metadata. Nodes are numbered as they are mentioned.

use super::{Printer, put};
use crate::spelling::is_name_byte;
use planish_ir::{Attachment, Field, MdId, Metadata, Word};

impl Printer<'_> {
    pub(super) fn metadata(&mut self, id: MdId) {
        match self.cx.md(id) {
            Metadata::String(text) => {
                self.text("!");
                self.string(text);
            }
            Metadata::Value(constant) => self.typed_constant(*constant),
            _ if self.is_numbered(id) => {
                let number = self.number_from(id);
                put!(self, "!{number}");
            }
            _ => self.node_body(id),
        }
    }

    /// An expression is written in place.
    pub(super) fn is_numbered(&self, id: MdId) -> bool {
        match self.cx.md(id) {
            Metadata::String(_) | Metadata::Value(_) => false,
            Metadata::Debug { fields, .. } if self.cx.md_debug_name(id) == Some("DIExpression") => {
                fields.iter().any(|field| matches!(field.1, Field::Node(_)))
            }
            _ => true,
        }
    }

    /// Numbers a node and then, depth first as LLVM does, those that it leads to.
    pub(super) fn number_from(&mut self, root: MdId) -> usize {
        let mut pending: smallvec::SmallVec<[MdId; 16]> = smallvec::smallvec![root];
        while let Some(id) = pending.pop().filter(|_| self.module.is_some()) {
            if self.nodes.numbers.contains_key(&id) || !self.is_numbered(id) {
                continue;
            }
            self.nodes.number(id);
            match self.cx.md(id) {
                Metadata::Tuple { items, .. } => pending.extend(items.iter().rev().flatten().copied()),
                Metadata::Location { location, .. } => {
                    pending.extend(location.inlined_at.into_iter().chain([location.scope]))
                }
                Metadata::Debug { fields, .. } => {
                    pending.extend(
                        fields
                            .iter()
                            .rev()
                            .filter_map(|field| if let Field::Node(node) = field.1 { Some(node) } else { None }),
                    );
                }
                _ => {}
            }
        }
        self.nodes.number(root)
    }

    /// Each comes after `separator`. The kinds that LLVM numbers in advance come first.
    pub(super) fn attachments(&mut self, separator: &str, all: impl Iterator<Item = Attachment>) {
        let mut all: smallvec::SmallVec<[Attachment; 8]> = all.collect();
        all.sort_by_key(|(kind, _)| kind.as_u32().min(Word::JL_ROOTS.as_u32()));
        for (kind, node) in all {
            put!(self, "{separator}!{} ", self.cx.word_text(kind));
            self.metadata(node);
        }
    }

    pub(super) fn metadata_definitions(&mut self) {
        for (name, nodes) in &self.cx.named_metadata {
            let name: String = name.iter().filter(|&&byte| is_name_byte(byte)).map(|&byte| char::from(byte)).collect();
            put!(self, "!{name} = !{{");
            self.separated(nodes.iter().copied(), Self::metadata);
            self.text("}\n");
        }
        let mut number = 0;
        while let Some(&id) = self.nodes.order.get(number) {
            put!(self, "!{number} = ");
            self.node_body(id);
            self.text("\n");
            number += 1;
        }
    }

    fn node_body(&mut self, id: MdId) {
        let (cx, prefix) = (self.cx, |distinct: bool| if distinct { "distinct !" } else { "!" });
        match cx.md(id) {
            Metadata::Tuple { distinct, items } => {
                put!(self, "{}{{", prefix(*distinct));
                self.separated(items, |printer, item| match item {
                    Some(item) => printer.metadata(*item),
                    None => printer.text("null"),
                });
                self.text("}");
            }
            Metadata::Location { distinct, location } => {
                put!(self, "{}DILocation(line: {}", prefix(*distinct), location.line);
                if location.column != 0 {
                    put!(self, ", column: {}", location.column);
                }
                for (field, node) in [("scope", Some(location.scope)), ("inlinedAt", location.inlined_at)] {
                    if let Some(node) = node {
                        put!(self, ", {field}: ");
                        self.metadata(node);
                    }
                }
                self.text(if location.implicit { ", isImplicitCode: true)" } else { ")" });
            }
            Metadata::Debug { distinct, name, fields } => {
                put!(self, "{}{}(", prefix(*distinct), cx.word_text(*name));
                self.separated(fields, |printer, (label, field)| {
                    if let Some(label) = label {
                        put!(printer, "{}: ", cx.word_text(*label));
                    }
                    match field {
                        Field::Node(node) => printer.metadata(*node),
                        Field::String(text) => printer.string(text),
                        Field::Unsigned(value) => put!(printer, "{value}"),
                        Field::Text(word) => printer.text(cx.word_text(*word)),
                    }
                });
                self.text(")");
            }
            Metadata::String(_) | Metadata::Value(_) => self.metadata(id),
        }
    }
}

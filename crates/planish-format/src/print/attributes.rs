//! Prints attributes, in LLVM's order. Each comes after a space.

use super::{Printer, put};
use crate::spelling::{ACCESSES, CONVENTIONS, MEMORY_KINDS};
use planish_ir::{Attr, AttrSet, AttrSetId, CallConv, MemoryEffects, MemoryKind, ModRef};

impl Printer<'_> {
    pub(super) fn convention(&mut self, conv: CallConv) {
        match CONVENTIONS.iter().find(|row| row.1 == conv) {
            _ if conv == CallConv::C => {}
            Some(row) => put!(self, " {}", row.0),
            None => put!(self, " cc {}", conv.0),
        }
    }

    pub(super) fn group(&mut self, id: AttrSetId) {
        if id != AttrSetId::EMPTY {
            put!(self, " #{}", self.groups.number(id));
        }
    }

    pub(super) fn attributes(&mut self, set: &AttrSet, in_group: bool) {
        let dialect = self.cx.dialect.0;
        let is_typed = |attr: &Attr| matches!(attr, Attr::ByRef | Attr::ByVal | Attr::ElementType | Attr::StructRet);
        let comes_late = |attr: &Attr| set.argument(*attr).is_some() || *attr == Attr::UwTable;
        for attr in set.flags().filter(|attr| !is_typed(attr) && !comes_late(attr)) {
            match attr {
                Attr::NoCapture if dialect >= 21 => self.text(" captures(none)"),
                Attr::DeadOnUnwind | Attr::Writable if dialect < 18 => {}
                _ => put!(self, " {}", attr.keyword()),
            }
        }
        for (attr, pointee) in set.flags().filter(is_typed).filter_map(|attr| Some((attr, set.pointee?))) {
            put!(self, " {}(", attr.keyword());
            self.ty(pointee);
            self.text(")");
        }
        if let Some(align) = set.align {
            put!(self, " align {}", align.bytes());
        }
        let (before, after): (Vec<_>, Vec<_>) =
            set.flags().filter(comes_late).partition(|&attr| attr <= Attr::Captures);
        // `nocapture` says all that a weaker `captures` does.
        before
            .into_iter()
            .filter(|&attr| attr != Attr::Captures || !set.has(Attr::NoCapture))
            .for_each(|attr| self.with_argument(set, attr, in_group));
        for (name, bytes) in [("", set.dereferenceable), ("_or_null", set.dereferenceable_or_null)] {
            if bytes != 0 {
                put!(self, " dereferenceable{name}({bytes})");
            }
        }
        if set.memory != MemoryEffects::UNKNOWN {
            self.memory_effects(set.memory);
        }
        after.into_iter().for_each(|attr| self.with_argument(set, attr, in_group));
        if let Some((ty, low, high)) = set.range.filter(|_| dialect >= 19) {
            let signed = |bits: u128| (bits << (128 - ty.scalar_bits())) as i128 >> (128 - ty.scalar_bits());
            put!(self, " range({ty:?} {}, {})", signed(low), signed(high));
        }
        for (key, value) in set.strings() {
            self.text(" ");
            self.string(key.as_bytes());
            if !value.is_empty() {
                self.text("=");
                self.string(value.as_bytes());
            }
        }
    }

    fn with_argument(&mut self, set: &AttrSet, attr: Attr, in_group: bool) {
        match set.argument(attr) {
            Some(text) if attr == Attr::AlignStack && in_group => put!(self, " alignstack={text}"),
            Some(text) => put!(self, " {}({text})", attr.keyword()),
            None => put!(self, " {}", attr.keyword()),
        }
    }

    fn memory_effects(&mut self, mut effects: MemoryEffects) {
        if self.cx.dialect.0 < 21 {
            let both = effects.on(MemoryKind::Other) | effects.on(MemoryKind::Errno);
            effects = effects.with(MemoryKind::Other, both).with(MemoryKind::Errno, both);
        }
        let spell = |access: ModRef| ACCESSES.iter().find(|row| row.1 == access).map_or("", |row| row.0);
        let default = effects.on(MemoryKind::Other);
        let first = (default != ModRef::NONE || effects == MemoryEffects::NONE).then(|| spell(default).to_string());
        let exceptions = MEMORY_KINDS.iter().filter(|row| effects.on(row.1) != default);
        let parts: Vec<_> =
            first.into_iter().chain(exceptions.map(|row| format!("{}: {}", row.0, spell(effects.on(row.1))))).collect();
        put!(self, " memory({})", parts.join(", "));
    }
}

//! Symbols: their binding and visibility, and aliases.

use crate::writer::{Location, Referent, Writer};
use object::write::{SectionId, Symbol, SymbolId, SymbolSection};
use object::{SymbolFlags, SymbolKind, SymbolScope, elf};
use planish_ir::{Error, GlobalId, GlobalKind, Linkage, Result, TypeKind, Visibility};

fn undefined_symbol(name: Vec<u8>, binding: u8, kind: u8, visibility: u8) -> Symbol {
    let scope = if binding == elf::STB_LOCAL { SymbolScope::Compilation } else { SymbolScope::Dynamic };
    let flags = SymbolFlags::Elf { st_info: binding << 4 | kind, st_other: visibility };
    Symbol {
        name,
        value: 0,
        size: 0,
        kind: SymbolKind::Data,
        scope,
        weak: false,
        section: SymbolSection::Undefined,
        flags,
    }
}

impl Writer<'_> {
    /// A declaration gets a symbol only when something refers to it.
    pub fn symbol(&mut self, id: GlobalId) -> SymbolId {
        *self.symbols[id].get_or_insert_with(|| {
            let global = self.cx.global(id);
            let binding = match global.linkage {
                Linkage::Private | Linkage::Internal => elf::STB_LOCAL,
                Linkage::External | Linkage::AvailableExternally | Linkage::Common | Linkage::Appending => {
                    elf::STB_GLOBAL
                }
                _ => elf::STB_WEAK,
            };
            let kind = match global.kind {
                _ if global.tls.is_some() => elf::STT_TLS,
                _ if global.is_declaration() || global.linkage == Linkage::AvailableExternally => elf::STT_NOTYPE,
                GlobalKind::IFunc(_) => elf::STT_GNU_IFUNC,
                _ if global.ty.kind() == TypeKind::Function => elf::STT_FUNC,
                _ => elf::STT_OBJECT,
            };
            let visibility = match global.visibility {
                Visibility::Default => elf::STV_DEFAULT,
                Visibility::Hidden => elf::STV_HIDDEN,
                Visibility::Protected => elf::STV_PROTECTED,
            };
            // The linker drops names that start with `.L`. A leading byte 1 asks that the name not be decorated.
            let prefix: &[u8] = if global.linkage == Linkage::Private { b".L" } else { b"" };
            let name = [prefix, global.name.strip_prefix(b"\x01").unwrap_or(&global.name)].concat();
            self.object.add_symbol(undefined_symbol(name, binding, kind, visibility))
        })
    }

    pub fn define(&mut self, id: GlobalId, at: Location, size: u64) {
        self.locations[id] = Some(at);
        let symbol = self.symbol(id);
        let symbol = self.object.symbol_mut(symbol);
        (symbol.section, symbol.value, symbol.size) = (SymbolSection::Section(at.section), at.offset, size);
    }

    pub fn define_common(&mut self, id: GlobalId, size: u64, align: u64) {
        let symbol = self.symbol(id);
        let symbol = self.object.symbol_mut(symbol);
        (symbol.section, symbol.value, symbol.size) = (SymbolSection::Common, align, size);
    }

    /// The symbol that names a comdat group.
    pub fn group_symbol(&mut self, name: &[u8], first: SectionId) -> SymbolId {
        let named = self.cx.find_global(name).filter(|&id| self.cx.global(id).linkage != Linkage::Private);
        named.and_then(|id| self.symbols[id]).unwrap_or_else(|| {
            let symbol = undefined_symbol(name.to_vec(), elf::STB_LOCAL, elf::STT_NOTYPE, elf::STV_DEFAULT);
            self.object.add_symbol(Symbol { section: SymbolSection::Section(first), ..symbol })
        })
    }

    pub fn define_aliases(&mut self) -> Result<()> {
        for &id in self.cx.global_ids() {
            let global = self.cx.global(id);
            if matches!(global.kind, GlobalKind::Alias(_) | GlobalKind::IFunc(_)) {
                let unknown = || Error::unsupported(format_args!("what alias @{} stands for", global.display_name()));
                let at = self.location_of(Referent::Global(id)).ok_or_else(unknown)?;
                self.define(id, at, if self.cx.is_sized(global.ty) { self.cx.size_of(global.ty) } else { 0 });
            }
        }
        Ok(())
    }

    /// Where in this object something is, through any aliases. The verifier makes sure that those end.
    pub fn location_of(&self, mut referent: Referent) -> Option<Location> {
        let mut offset = 0u64;
        loop {
            let id = match referent {
                Referent::Local(at) => return Some(at.plus(offset)),
                Referent::Global(id) => id,
            };
            let (GlobalKind::Alias(target) | GlobalKind::IFunc(target)) = self.cx.global(id).kind else {
                return self.locations[id].map(|at| at.plus(offset));
            };
            let sum = self.evaluate(target).filter(|sum| sum.minus.is_none())?;
            (referent, offset) = (sum.plus?, offset.wrapping_add(sum.addend as u64));
        }
    }

    /// There is no assembler, but C++ headers use `.globl` to ask for a symbol.
    pub fn module_assembly(&mut self) -> Result<()> {
        for line in &self.cx.assembly {
            match *String::from_utf8_lossy(line).split_whitespace().collect::<Vec<_>>() {
                [] => {}
                [".globl", name] if self.cx.find_global(name).is_none() && !name.contains(['\0', ',', ';']) => {
                    self.object.add_symbol(undefined_symbol(
                        name.into(),
                        elf::STB_GLOBAL,
                        elf::STT_NOTYPE,
                        elf::STV_DEFAULT,
                    ));
                }
                _ => return Err(Error::unsupported("`module asm`")),
            }
        }
        Ok(())
    }
}

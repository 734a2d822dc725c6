//! The state of an object being written, and the order of the work.

use crate::code::{FunctionCode, Literal};
use crate::sections::SectionKey;
use indexmap::IndexMap;
use object::write::{Comdat, Object, Relocation, SectionId, SymbolId};
use object::{Architecture, BinaryFormat, ComdatKind, Endianness, RelocationFlags, SectionKind, elf};
use planish_ir::{Block, Context, Error, GlobalId, Result, SecondaryMap};
use planish_target::Arch;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub function_sections: bool,
    pub data_sections: bool,
}

/// A byte of the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub section: SectionId,
    pub offset: u64,
}

impl Location {
    pub fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

/// What a relocation points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Referent {
    Global(GlobalId),
    Local(Location),
}

/// The relocations that data needs, on any target.
#[derive(Clone, Copy)]
pub(crate) enum DataRelocation {
    Absolute64,
    Absolute32,
    Relative64,
    Relative32,
}

pub(crate) struct Writer<'a> {
    pub cx: &'a Context,
    pub arch: Arch,
    pub options: Options,
    pub object: Object<'a>,
    pub sections: FxHashMap<SectionKey<'a>, SectionId>,
    pub groups: IndexMap<&'a [u8], Vec<SectionId>>,
    pub symbols: SecondaryMap<GlobalId, Option<SymbolId>>,
    pub locations: SecondaryMap<GlobalId, Option<Location>>,
    pub blocks: FxHashMap<(GlobalId, Block), Location>,
    pub literals: FxHashMap<&'a Literal, Location>,
    /// Pointers in data to globals, through which tables that cannot be relocated at load time reach them.
    pub indirections: FxHashMap<GlobalId, Location>,
    pub data_bytes: u64,
}

/// Writes a relocatable object of `functions` and the module's variables and aliases.
pub fn write_elf(cx: &Context, arch: Arch, functions: &[FunctionCode], options: Options) -> Result<Vec<u8>> {
    let architecture = match arch {
        Arch::X86_64 => Architecture::X86_64,
        Arch::AArch64 => Architecture::Aarch64,
        Arch::Other => return Err(Error::unsupported("an object for this architecture")),
    };
    let mut writer = Writer {
        cx,
        arch,
        options,
        object: Object::new(BinaryFormat::Elf, architecture, Endianness::Little),
        sections: FxHashMap::default(),
        groups: IndexMap::new(),
        symbols: SecondaryMap::new(),
        locations: SecondaryMap::new(),
        blocks: FxHashMap::default(),
        literals: FxHashMap::default(),
        indirections: FxHashMap::default(),
        data_bytes: 0,
    };
    if let Some(name) = cx.source_filename.as_deref().filter(|name| !name.contains(&0)) {
        writer.object.add_file_symbol(name.to_vec());
    }
    writer.module_assembly()?;
    functions.iter().try_for_each(|function| writer.place_function(function))?;
    writer.write_variables()?;
    writer.define_aliases()?;
    functions.iter().try_for_each(|function| writer.link_function(function))?;
    writer.write_unwind_tables(functions)?;
    writer.write_debug_info(functions)?;
    // Without this, the linker makes the stack executable.
    writer.object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Elf(elf::SHT_PROGBITS));
    for (name, sections) in std::mem::take(&mut writer.groups) {
        let symbol = writer.group_symbol(name, sections[0]);
        writer.object.add_comdat(Comdat { kind: ComdatKind::Any, symbol, sections });
    }
    writer.object.write().map_err(cannot_write)
}

pub(crate) fn cannot_write(error: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot write the object: {error}"))
}

impl Writer<'_> {
    pub fn append(&mut self, section: SectionId, bytes: &[u8], align: u64) -> Location {
        Location { section, offset: self.object.append_section_data(section, bytes, align) }
    }

    pub fn relocate(&mut self, at: Location, r_type: u32, referent: Referent, addend: i64) -> Result<()> {
        let (symbol, addend) = match referent {
            Referent::Global(id) => (self.symbol(id), addend),
            Referent::Local(to) => (self.object.section_symbol(to.section), addend.wrapping_add(to.offset as i64)),
        };
        let relocation = Relocation { offset: at.offset, symbol, addend, flags: RelocationFlags::Elf { r_type } };
        self.object.add_relocation(at.section, relocation).map_err(cannot_write)
    }

    pub fn relocate_data(&mut self, at: Location, kind: DataRelocation, referent: Referent, addend: i64) -> Result<()> {
        let types = match self.arch {
            Arch::AArch64 => [elf::R_AARCH64_ABS64, elf::R_AARCH64_ABS32, elf::R_AARCH64_PREL64, elf::R_AARCH64_PREL32],
            _ => [elf::R_X86_64_64, elf::R_X86_64_32, elf::R_X86_64_PC64, elf::R_X86_64_PC32],
        };
        self.relocate(at, types[kind as usize], referent, addend)
    }

    pub fn block_location(&self, function: GlobalId, block: Block) -> Result<Location> {
        // A block that nothing reaches may be gone. Its address can only be compared with null.
        let location = self.blocks.get(&(function, block)).copied().or(self.locations[function]);
        location.ok_or_else(|| Error::unsupported("the address of a block in a function that is not emitted"))
    }
}

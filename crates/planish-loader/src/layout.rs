//! Where each part of an object goes: code, then constants, then variables, each on pages of its own.

use crate::memory::PAGE;
use object::read::elf::{ElfFile64, ElfSection64};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolIndex, elf};
use planish_ir::{Error, Result};
use std::collections::HashMap;
use std::ops::Range;

pub(crate) type File<'a> = ElfFile64<'a, LittleEndian>;

pub(crate) const STUB_BYTES: usize = 8;
/// Everything in an image must reach everything else with a signed 32-bit distance.
const MAX_BYTES: usize = i32::MAX as usize;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Segment {
    Code,
    Constants,
    Variables,
}

/// All offsets count from the start of the image.
#[derive(Default)]
pub(crate) struct Layout {
    /// By section index. `None` for a section that is not loaded.
    pub sections: Vec<Option<usize>>,
    pub commons: HashMap<SymbolIndex, usize>,
    /// A jump for each symbol, through its entry in `addresses`.
    pub stubs: usize,
    /// The address of each symbol.
    pub addresses: usize,
    pub code: Range<usize>,
    pub constants: Range<usize>,
    pub size: usize,
}

fn segment_of(section: &ElfSection64<LittleEndian>) -> Result<Option<Segment>> {
    let has = |flag: u32| section.elf_section_header().sh_flags.get(LittleEndian) & u64::from(flag) != 0;
    let is_relocated_constant = section.name().is_ok_and(|name| name.starts_with(".data.rel.ro"));
    Ok(match () {
        _ if has(elf::SHF_TLS) => return Err(Error::unsupported("a thread-local variable in the JIT")),
        _ if !has(elf::SHF_ALLOC) => None,
        _ if has(elf::SHF_EXECINSTR) => Some(Segment::Code),
        _ if has(elf::SHF_WRITE) && !is_relocated_constant => Some(Segment::Variables),
        _ => Some(Segment::Constants),
    })
}

impl Layout {
    pub fn of(file: &File) -> Result<Self> {
        let symbols = file.elf_symbol_table().len() as u64;
        let mut layout = Self { sections: vec![None; file.elf_section_table().len()], ..Self::default() };
        layout.place_sections(file, Segment::Code)?;
        layout.stubs = layout.reserve(symbols * STUB_BYTES as u64, STUB_BYTES as u64)?;
        layout.code = 0..layout.reserve(0, PAGE as u64)?;
        layout.place_sections(file, Segment::Constants)?;
        layout.addresses = layout.reserve(symbols * 8, 8)?;
        layout.constants = layout.code.end..layout.reserve(0, PAGE as u64)?;
        layout.place_sections(file, Segment::Variables)?;
        for symbol in file.symbols().filter(|symbol| symbol.is_common()) {
            let offset = layout.reserve(symbol.size(), symbol.elf_symbol().st_value.get(LittleEndian))?;
            layout.commons.insert(symbol.index(), offset);
        }
        Ok(layout)
    }

    fn place_sections(&mut self, file: &File, segment: Segment) -> Result<()> {
        for section in file.sections() {
            if segment_of(&section)? == Some(segment) {
                // The unwinder reads until it meets a zero length.
                let terminator = if section.name() == Ok(".eh_frame") { 4 } else { 0 };
                self.sections[section.index().0] = Some(self.reserve(section.size() + terminator, section.align())?);
            }
        }
        Ok(())
    }

    fn reserve(&mut self, bytes: u64, align: u64) -> Result<usize> {
        if align > PAGE as u64 {
            return Err(Error::unsupported(format_args!("an alignment above {PAGE} bytes in the JIT")));
        }
        let start = self.size.next_multiple_of(align.max(1) as usize);
        self.size = start.saturating_add(bytes as usize);
        if self.size > MAX_BYTES { Err(Error::unsupported("a module of 2 GiB or more in the JIT")) } else { Ok(start) }
    }
}

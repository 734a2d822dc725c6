//! `.eh_frame`: how to step from any instruction to its caller.

use crate::code::{FunctionCode, UnwindRule};
use crate::exceptions::INDIRECT;
use crate::writer::{DataRelocation, Location, Referent, Writer, cannot_write};
use gimli::constants::{DW_EH_PE_pcrel, DW_EH_PE_sdata4, DwEhPe};
use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, EhFrame, EndianVec, FrameDescriptionEntry, FrameTable,
    RelocateWriter, Relocation, RelocationTarget,
};
use gimli::{Encoding, Format, LittleEndian, Register};
use object::{SectionFlags, SectionKind, elf};
use planish_ir::Result;
use planish_target::Arch;
use rustc_hash::FxHashMap;

const RELATIVE: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);

/// The bytes of a DWARF section, and the relocations that they need.
#[derive(Clone)]
pub(crate) struct Relocatable {
    pub bytes: EndianVec<LittleEndian>,
    pub relocations: Vec<Relocation>,
}

impl Relocatable {
    pub fn new() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Relocatable {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

/// What holds on entry to every function.
fn common_entry(arch: Arch) -> CommonInformationEntry {
    let encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 1 };
    let is_x86 = arch == Arch::X86_64;
    let (stack, link) =
        if is_x86 { (gimli::X86_64::RSP, gimli::X86_64::RA) } else { (gimli::AArch64::SP, gimli::AArch64::X30) };
    let mut entry = CommonInformationEntry::new(encoding, 1, -8, link);
    entry.fde_address_encoding = RELATIVE;
    entry.add_instruction(CallFrameInstruction::Cfa(stack, if is_x86 { 8 } else { 0 }));
    if is_x86 {
        entry.add_instruction(CallFrameInstruction::Offset(link, -8));
    }
    entry
}

impl Writer<'_> {
    pub fn write_unwind_tables(&mut self, functions: &[FunctionCode]) -> Result<()> {
        let (mut table, mut entries, mut locations) = (FrameTable::default(), FxHashMap::default(), Vec::new());
        let mut address = |at: Location| (Address::Symbol { symbol: locations.len(), addend: 0 }, locations.push(at)).0;
        for code in functions {
            let global = self.cx.global(code.id);
            let mut entry = FrameDescriptionEntry::new(address(self.start_of(code)), code.bytes.len() as u32);
            let personality = global.operand().filter(|_| !code.exceptions.call_sites.is_empty());
            let pointer = personality.map(|constant| self.indirection(constant)).transpose();
            let pointer = pointer.map_err(|error| error.in_function(&global.name))?;
            if pointer.is_some() {
                entry.lsda =
                    Some(address(self.write_exception_table(code).map_err(|error| error.in_function(&global.name))?));
            }
            let common = *entries.entry(personality).or_insert_with(|| {
                let mut common = common_entry(self.arch);
                common.personality = pointer.map(|at| (INDIRECT, address(at)));
                common.lsda_encoding = pointer.map(|_| RELATIVE);
                table.add_cie(common)
            });
            for &(offset, rule) in &code.unwind {
                let instruction = match rule {
                    UnwindRule::Frame(register, offset) => CallFrameInstruction::Cfa(Register(register), offset),
                    UnwindRule::Saved(register, offset) => CallFrameInstruction::Offset(Register(register), offset),
                    UnwindRule::Restored(register) => CallFrameInstruction::Restore(Register(register)),
                    UnwindRule::RememberState => CallFrameInstruction::RememberState,
                    UnwindRule::RestoreState => CallFrameInstruction::RestoreState,
                };
                entry.add_instruction(offset, instruction);
            }
            table.add_fde(common, entry);
        }
        let mut frames = EhFrame(Relocatable::new());
        table.write_eh_frame(&mut frames).map_err(cannot_write)?;
        let kind = SectionKind::Elf(if self.arch == Arch::X86_64 { elf::SHT_X86_64_UNWIND } else { elf::SHT_PROGBITS });
        let section = self.object.add_section(Vec::new(), b".eh_frame".to_vec(), kind);
        self.object.section_mut(section).flags = SectionFlags::Elf { sh_flags: elf::SHF_ALLOC.into() };
        let start = self.append(section, frames.0.bytes.slice(), 8);
        for relocation in &frames.0.relocations {
            let RelocationTarget::Symbol(index) = relocation.target else { continue };
            let at = start.plus(relocation.offset as u64);
            self.relocate_data(at, DataRelocation::Relative32, Referent::Local(locations[index]), 0)?;
        }
        Ok(())
    }
}

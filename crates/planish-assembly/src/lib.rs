//! Spells a finished object as text for the GNU assembler. Internal to planish.
//!
//! The text is made from the object's bytes, so it cannot say other than what they do. Unwind and debug tables hold
//! distances in the code as numbers, so each instruction is spelled to assemble to the length that it has.

mod aarch64;
mod contents;
mod directives;
mod x86;

use object::read::elf::ElfFile64;
use object::{Architecture, LittleEndian, Object, ObjectSection};
use planish_ir::{Error, Result};

type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// A relocation, with its target spelled.
struct Reference {
    offset: u64,
    kind: u32,
    symbol: String,
    addend: i64,
    /// For data: its size in bytes, and whether it counts from its own place.
    bytes: u64,
    is_relative: bool,
}

impl Reference {
    /// The symbol, a target's `suffix`, and what is added.
    fn sum(&self, suffix: &str, extra: i64) -> String {
        match self.addend.wrapping_add(extra) {
            0 => format!("{}{suffix}", self.symbol),
            addend => format!("{}{suffix}{addend:+}", self.symbol),
        }
    }
}

/// Reads one architecture's instructions.
trait Speller {
    /// What the text starts with.
    fn preamble(&self) -> &'static str {
        ""
    }

    /// The length of the first instruction, and how far from its start it branches.
    fn measure(&self, code: &[u8]) -> Option<(usize, Option<i64>)>;

    /// `label` is where an instruction without a relocation branches.
    fn spell(
        &self,
        instruction: &[u8],
        start: u64,
        reference: Option<&Reference>,
        label: Option<String>,
    ) -> Option<String>;
}

fn cannot_spell(what: impl std::fmt::Display) -> Error {
    Error::unsupported(format_args!("assembly text for {what}"))
}

/// `object` is one that planish wrote.
pub fn write(object: &[u8]) -> Result<String> {
    let elf = Elf::parse(object).map_err(cannot_spell)?;
    let speller: &dyn Speller = match elf.architecture() {
        Architecture::X86_64 => &x86::X86,
        Architecture::Aarch64 => &aarch64::AArch64,
        other => return Err(cannot_spell(format_args!("{other:?}"))),
    };
    let mut text = String::from(speller.preamble());
    let names = directives::symbol_names(&elf)?;
    let mut labels = directives::declare_symbols(&elf, &names, &mut text);
    for (section, header) in directives::section_headers(&elf, &names)? {
        text += &header;
        let labels = labels.remove(&section.index()).unwrap_or_default();
        contents::write(&section, labels, &names, speller, &mut text)?;
    }
    Ok(text)
}

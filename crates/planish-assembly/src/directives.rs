//! Symbols and the heads of sections.

use crate::{Elf, cannot_spell};
use object::read::elf::{ElfSection64, SectionHeader};
use object::{LittleEndian, Object, ObjectComdat, ObjectSection, ObjectSymbol, SectionIndex, SymbolKind, elf};
use planish_ir::Result;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) type Section<'a> = ElfSection64<'a, 'a, LittleEndian>;
/// Offsets in a section, with the text that goes there.
pub(crate) type Labels = Vec<(u64, String)>;

pub(crate) fn start_label(section: SectionIndex) -> String {
    format!(".Lsection{}", section.0)
}

fn quoted(name: &[u8]) -> Result<String> {
    let text = str::from_utf8(name).ok().filter(|text| !text.contains(char::is_control));
    let text = text.ok_or_else(|| cannot_spell(format_args!("the name `{:.80}`", name.escape_ascii().to_string())))?;
    let is_plain = !text.starts_with(|first: char| first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte));
    Ok(if is_plain { text.into() } else { format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")) })
}

/// By the symbols' indices.
pub(crate) fn symbol_names(file: &Elf) -> Result<Vec<String>> {
    let names = file.symbols().map(|symbol| match (symbol.kind(), symbol.section_index()) {
        (SymbolKind::Section, Some(section)) => Ok(start_label(section)),
        (SymbolKind::File, _) => Ok(crate::contents::string(symbol.name_bytes().map_err(cannot_spell)?)),
        _ => quoted(symbol.name_bytes().map_err(cannot_spell)?),
    });
    std::iter::once(Ok(String::new())).chain(names).collect()
}

/// Writes the symbols that lie in no section, and gives the others.
pub(crate) fn declare_symbols(file: &Elf, names: &[String], text: &mut String) -> FxHashMap<SectionIndex, Labels> {
    let mut labels = FxHashMap::<_, Labels>::default();
    for symbol in file.symbols().filter(|symbol| symbol.kind() != SymbolKind::Section) {
        let (name, raw) = (&names[symbol.index().0], symbol.elf_symbol());
        if symbol.kind() == SymbolKind::File {
            *text += &format!("\t.file\t{name}\n");
            continue;
        }
        let binding =
            [(elf::STB_GLOBAL, "globl"), (elf::STB_WEAK, "weak")].into_iter().find(|entry| entry.0 == raw.st_bind());
        let visibility = [(elf::STV_HIDDEN, "hidden"), (elf::STV_PROTECTED, "protected")]
            .into_iter()
            .find(|entry| entry.0 == raw.st_visibility());
        let mut lines: String =
            binding.into_iter().chain(visibility).map(|(_, word)| format!("\t.{word}\t{name}\n")).collect();
        let kind = match raw.st_type() {
            elf::STT_FUNC => Some("function"),
            elf::STT_OBJECT => Some("object"),
            elf::STT_TLS => Some("tls_object"),
            elf::STT_GNU_IFUNC => Some("gnu_indirect_function"),
            _ => None,
        };
        lines.extend(kind.map(|kind| format!("\t.type\t{name},@{kind}\n")));
        match symbol.section_index() {
            Some(section) => {
                let definition = format!("\n{lines}\t.size\t{name},{}\n{name}:\n", symbol.size());
                labels.entry(section).or_default().push((symbol.address(), definition));
            }
            None if symbol.is_common() => {
                *text += &format!("{lines}\t.comm\t{name},{},{}\n", symbol.size(), symbol.address())
            }
            None => *text += &lines,
        }
    }
    labels
}

/// The sections that the assembler does not make itself, each with the lines that open it.
pub(crate) fn section_headers<'a>(file: &'a Elf<'a>, names: &[String]) -> Result<Vec<(Section<'a>, String)>> {
    let groups: FxHashMap<SectionIndex, &str> = file
        .comdats()
        .flat_map(|comdat| comdat.sections().map(move |section| (section, &*names[comdat.symbol().0])))
        .collect();
    let (mut headers, mut seen) = (Vec::new(), FxHashSet::default());
    for section in file.sections() {
        let header = section.elf_section_header();
        let kind = match header.sh_type(LittleEndian) {
            elf::SHT_PROGBITS => "progbits",
            elf::SHT_NOBITS => "nobits",
            elf::SHT_INIT_ARRAY => "init_array",
            elf::SHT_FINI_ARRAY => "fini_array",
            elf::SHT_X86_64_UNWIND => "unwind",
            _ => continue,
        };
        let letters = [
            (elf::SHF_ALLOC, 'a'),
            (elf::SHF_WRITE, 'w'),
            (elf::SHF_EXECINSTR, 'x'),
            (elf::SHF_TLS, 'T'),
            (elf::SHF_GROUP, 'G'),
        ];
        let has = |flag: u32| header.sh_flags(LittleEndian) & u64::from(flag) != 0;
        let flags: String = letters.into_iter().filter(|entry| has(entry.0)).map(|entry| entry.1).collect();
        let (name, index) = (section.name_bytes().map_err(cannot_spell)?, section.index());
        let mut line = format!("\n\t.section\t{},\"{flags}\",@{kind}", crate::contents::string(name));
        line.extend(groups.get(&index).map(|group| format!(",{group},comdat")));
        line.extend((!seen.insert((name, groups.get(&index)))).then(|| format!(",unique,{}", index.0)));
        line += &format!("\n\t.balign\t{}\n{}:\n", section.align().max(1), start_label(index));
        headers.push((section, line));
    }
    Ok(headers)
}

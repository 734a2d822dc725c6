//! What is in a section: instructions or data, between labels.

use crate::directives::{Labels, Section, start_label};
use crate::{Reference, Speller, cannot_spell};
use object::{ObjectSection, RelocationFlags, RelocationKind, RelocationTarget, SectionKind};
use planish_ir::Result;
use std::collections::BTreeSet;
use std::fmt::Write;

const BYTES_PER_LINE: usize = 16;

pub(crate) fn string(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(escape).collect::<String>())
}

/// In order of offset.
fn references(section: &Section, names: &[String]) -> Vec<Reference> {
    let spell = |(offset, relocation): (u64, object::Relocation)| {
        let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type: kind }) =
            (relocation.target(), relocation.flags())
        else {
            unreachable!("planish's relocations are ELF's, and name symbols")
        };
        let (bytes, is_relative) = match (relocation.kind(), kind) {
            (RelocationKind::Unknown, object::elf::R_X86_64_PC64) => (8, true),
            (general, _) => (u64::from(relocation.size() / 8), general == RelocationKind::Relative),
        };
        Reference { offset, kind, symbol: names[symbol.0].clone(), addend: relocation.addend(), bytes, is_relative }
    };
    let mut references: Vec<Reference> = section.relocations().map(spell).collect();
    references.sort_by_key(|reference| reference.offset);
    references
}

pub(crate) fn write(
    section: &Section,
    mut labels: Labels,
    names: &[String],
    speller: &dyn Speller,
    text: &mut String,
) -> Result<()> {
    let (bytes, references) = (section.data().map_err(cannot_spell)?, references(section, names));
    let (is_code, start, size) = (section.kind() == SectionKind::Text, start_label(section.index()), section.size());
    let branch_label = |target: u64| format!(".LBB{}_{target:x}", section.index().0);
    if is_code {
        let targets = branch_targets(bytes, &references, speller)?;
        labels.extend(targets.into_iter().map(|target| (target, format!("{}:\n", branch_label(target)))));
    }
    labels.sort_by_key(|label| label.0);
    let (mut labels, mut references, mut offset) = (labels.into_iter().peekable(), references.iter().peekable(), 0);
    loop {
        while let Some((_, label)) = labels.next_if(|label| label.0 == offset) {
            *text += &label;
        }
        let next_label = labels.peek().map_or(size, |label| label.0);
        if next_label < offset || next_label > size {
            return Err(cannot_spell("an alias into an instruction or a pointer, or outside its section"));
        }
        if offset == size {
            break;
        }
        let rest = bytes.get(offset as usize..).unwrap_or_default();
        let (line, length) = if is_code {
            let (length, distance) = speller.measure(rest).ok_or_else(|| unknown(rest))?;
            let reference = references.next_if(|reference| reference.offset < offset + length as u64);
            let label = distance
                .filter(|_| reference.is_none())
                .map(|distance| branch_label(offset.wrapping_add_signed(distance)));
            (speller.spell(&rest[..length], offset, reference, label).ok_or_else(|| unknown(rest))?, length as u64)
        } else if let Some(reference) = references.next_if(|reference| reference.offset == offset) {
            let place = if reference.is_relative { "-." } else { "" };
            (format!(".{}byte\t{}{place}", reference.bytes, reference.sum("", 0)), reference.bytes)
        } else {
            data_line(rest, references.peek().map_or(size, |reference| reference.offset).min(next_label) - offset)
        };
        let _ = writeln!(text, "\t{line}");
        offset += length;
    }
    if is_code {
        // The first fails if the code came out shorter, and the second if longer.
        let _ = writeln!(text, "{start}_end:\n\t.org\t.+({start}_end-{start}-{size})\n\t.org\t{start}+{size}");
    }
    Ok(())
}

fn unknown(code: &[u8]) -> planish_ir::Error {
    cannot_spell(format_args!("the instruction {:02x?}", &code[..code.len().min(8)]))
}

fn branch_targets(code: &[u8], references: &[Reference], speller: &dyn Speller) -> Result<BTreeSet<u64>> {
    let (mut targets, mut references, mut offset) = (BTreeSet::new(), references.iter().peekable(), 0);
    while let rest @ [_, ..] = &code[offset as usize..] {
        let (length, distance) = speller.measure(rest).ok_or_else(|| unknown(rest))?;
        if references.next_if(|reference| reference.offset < offset + length as u64).is_none() {
            targets.extend(distance.map(|distance| offset.wrapping_add_signed(distance)));
        }
        offset += length as u64;
    }
    Ok(targets)
}

/// Spells up to `limit` bytes, and says how many. A section that takes no room has no `bytes`.
fn data_line(bytes: &[u8], limit: u64) -> (String, u64) {
    let bytes = &bytes[..bytes.len().min(limit as usize)];
    let zeros = bytes.iter().position(|&byte| byte != 0).map_or(limit, |count| count as u64);
    let letters = bytes.iter().take(4 * BYTES_PER_LINE).take_while(|byte| matches!(byte, b' '..=b'~' | b'\n')).count();
    if zeros >= 8 || zeros == limit {
        (format!(".zero\t{zeros}"), zeros)
    } else if letters >= 4 {
        (format!(".ascii\t{}", string(&bytes[..letters])), letters as u64)
    } else {
        let numbers: Vec<String> = bytes.iter().take(BYTES_PER_LINE).map(u8::to_string).collect();
        (format!(".byte\t{}", numbers.join(",")), numbers.len() as u64)
    }
}

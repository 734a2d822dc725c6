//! DWARF 4: line tables, subprograms and inlined frames.
//!
//! A unit is a short run of neighbouring functions, and refers to no other unit. So units are made in parallel, and a
//! symbolizer reads little to answer one question.

mod frames;
mod lines;
mod scopes;
mod unit;

use crate::code::FunctionCode;
use crate::writer::{DataRelocation, Location, Referent, Writer};
use object::SectionKind;
use object::write::SectionId;
use planish_ir::{MdId, Result};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use scopes::Nodes;

/// A unit ends once it has about this many rows of line table.
const ROWS_PER_UNIT: usize = 20_000;

#[derive(Clone, Copy)]
enum Section {
    Info,
    Line,
    Ranges,
}

const SECTION_NAMES: [&str; 4] = [".debug_info", ".debug_line", ".debug_ranges", ".debug_aranges"];

/// What a field points at. Offsets count from the start of the unit's code, or of its piece of a section.
#[derive(Clone, Copy)]
enum Pointee {
    Code(u32),
    Piece(Section, u32),
    Abbreviations,
}

/// One unit's share of one section.
#[derive(Default)]
struct Piece {
    bytes: Vec<u8>,
    pointers: Vec<(u32, Pointee)>,
}

impl Piece {
    fn len(&self) -> u32 {
        self.bytes.len() as u32
    }

    fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn unsigned(&mut self, value: impl Into<u64>) {
        gimli::leb128::write::unsigned(&mut self.bytes, value.into()).expect("a vector takes any bytes");
    }

    fn string(&mut self, text: &[u8]) {
        self.put(text);
        self.put(&[0]);
    }

    fn pointer(&mut self, pointee: Pointee) {
        self.pointers.push((self.len(), pointee));
        self.put(if matches!(pointee, Pointee::Code(_)) { &[0; 8] } else { &[0; 4] });
    }

    fn append(&mut self, other: Self) {
        let start = self.len();
        self.pointers.extend(other.pointers.into_iter().map(|(offset, pointee)| (start + offset, pointee)));
        self.put(&other.bytes);
    }

    /// Fills in a four-byte field with the number of bytes after it.
    fn close_length(&mut self, field: usize) {
        let length = self.len() - field as u32 - 4;
        self.bytes[field..field + 4].copy_from_slice(&length.to_le_bytes());
    }
}

struct Member<'a> {
    code: &'a FunctionCode,
    subprogram: MdId,
    /// From the start of the unit's code.
    offset: u32,
}

/// The functions of one unit, in order of address.
struct Run<'a> {
    /// The `DICompileUnit`.
    source: MdId,
    start: Location,
    members: Vec<Member<'a>>,
    rows: usize,
}

impl Writer<'_> {
    fn runs<'c>(&self, nodes: &Nodes, functions: &'c [FunctionCode]) -> Vec<Run<'c>> {
        let (mut runs, mut open) = (Vec::<Run>::new(), FxHashMap::<SectionId, usize>::default());
        for code in functions.iter().filter(|code| !code.bytes.is_empty()) {
            let Some((subprogram, source)) = nodes.description_of(code.id) else { continue };
            let start = self.start_of(code);
            let has_room =
                |&index: &usize| runs[index].rows < ROWS_PER_UNIT && nodes.is_same_source(runs[index].source, source);
            let index = open.get(&start.section).copied().filter(has_room).unwrap_or_else(|| {
                open.insert(start.section, runs.len());
                runs.push(Run { source, start, members: Vec::new(), rows: 0 });
                runs.len() - 1
            });
            let run = &mut runs[index];
            run.members.push(Member { code, subprogram, offset: (start.offset - run.start.offset) as u32 });
            run.rows += code.lines.len() + 1;
        }
        runs
    }

    pub fn write_debug_info(&mut self, functions: &[FunctionCode]) -> Result<()> {
        let nodes = Nodes::new(self.cx);
        let runs = self.runs(&nodes, functions);
        if runs.is_empty() {
            return Ok(());
        }
        let mut add = |name: &str| self.object.add_section(Vec::new(), name.into(), SectionKind::Debug);
        let (abbreviations, sections) = (add(".debug_abbrev"), SECTION_NAMES.map(add));
        let abbreviations = self.append(abbreviations, &unit::abbreviations(), 1);
        // In batches, so that few units are in memory twice.
        for batch in runs.chunks(4 * rayon::current_num_threads()) {
            let units: Vec<[Piece; 4]> = batch.par_iter().map(|run| unit::write(&nodes, run)).collect();
            for (run, pieces) in batch.iter().zip(units) {
                let starts: [Location; 4] =
                    std::array::from_fn(|index| self.append(sections[index], &pieces[index].bytes, 1));
                for (piece, start) in pieces.iter().zip(starts) {
                    for &(offset, pointee) in &piece.pointers {
                        let (kind, to) = match pointee {
                            Pointee::Code(offset) => (DataRelocation::Absolute64, run.start.plus(offset.into())),
                            Pointee::Piece(section, offset) => {
                                (DataRelocation::Absolute32, starts[section as usize].plus(offset.into()))
                            }
                            Pointee::Abbreviations => (DataRelocation::Absolute32, abbreviations),
                        };
                        self.relocate_data(start.plus(offset.into()), kind, Referent::Local(to), 0)?;
                    }
                }
            }
        }
        Ok(())
    }
}

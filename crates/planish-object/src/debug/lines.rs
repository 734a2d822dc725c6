//! A unit's line table.

use super::scopes::Nodes;
use super::{Piece, Pointee};
use gimli::constants::*;
use indexmap::IndexSet;
use planish_ir::MdId;
use rustc_hash::FxBuildHasher;

const LINE_BASE: i64 = -5;
const LINE_RANGE: i64 = 14;
/// The number of operands of each standard opcode.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const OPCODE_BASE: i64 = OPERAND_COUNTS.len() as i64 + 1;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Position {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Default)]
pub(super) struct LineTable {
    files: IndexSet<Option<MdId>, FxBuildHasher>,
    program: Piece,
    offset: u32,
    position: Position,
    is_statement: bool,
}

impl LineTable {
    pub fn file_number(&mut self, file: Option<MdId>) -> u32 {
        self.files.insert_full(file).0 as u32 + 1
    }

    /// Starts a function that lies this far into the unit's code. Later offsets count from there.
    pub fn begin(&mut self, start: u32) {
        self.program.put(&[0, 9, DW_LNE_set_address.0]);
        self.program.pointer(Pointee::Code(start));
        (self.offset, self.position, self.is_statement) = (0, Position { file: 1, line: 1, column: 0 }, true);
    }

    fn operation(&mut self, opcode: DwLns, operand: u32) {
        self.program.put(&[opcode.0]);
        self.program.unsigned(operand);
    }

    /// `opens` is for the rows that a breakpoint on the function may choose: its first, and the first of its body.
    pub fn row(&mut self, offset: u32, to: Position, opens: bool) {
        let from = self.position;
        if to == from && !opens {
            return;
        }
        if opens && offset != 0 {
            self.program.put(&[DW_LNS_set_prologue_end.0]);
        }
        if self.is_statement != (to.line != 0 && (opens || (to.file, to.line) != (from.file, from.line))) {
            self.is_statement = !self.is_statement;
            self.program.put(&[DW_LNS_negate_stmt.0]);
        }
        if to.file != from.file {
            self.operation(DW_LNS_set_file, to.file);
        }
        if to.column != from.column {
            self.operation(DW_LNS_set_column, to.column);
        }
        let (mut lines, mut bytes) = (i64::from(to.line) - i64::from(from.line), offset - self.offset);
        if !(LINE_BASE..LINE_BASE + LINE_RANGE).contains(&lines) {
            self.program.put(&[DW_LNS_advance_line.0]);
            gimli::leb128::write::signed(&mut self.program.bytes, std::mem::take(&mut lines))
                .expect("a vector takes any bytes");
        }
        let special = |bytes: u32| OPCODE_BASE + lines - LINE_BASE + LINE_RANGE * i64::from(bytes);
        if special(bytes) > u8::MAX.into() {
            self.operation(DW_LNS_advance_pc, std::mem::take(&mut bytes));
        }
        self.program.put(&[special(bytes) as u8]);
        (self.offset, self.position) = (offset, to);
    }

    pub fn end(&mut self, size: u32) {
        self.operation(DW_LNS_advance_pc, size - self.offset);
        self.program.put(&[0, 1, DW_LNE_end_sequence.0]);
    }

    /// `directory` is the one that the unit was compiled in.
    pub fn finish(self, nodes: &Nodes, directory: &[u8]) -> Piece {
        let (mut directories, mut files) = (IndexSet::from([directory]), Piece::default());
        for &file in &self.files {
            let (name, folder) = (nodes.text(file, "filename"), nodes.text(file, "directory"));
            // An empty name would end its list.
            files.string(if name.is_empty() { b"<unknown>" } else { name });
            let is_relative = !folder.is_empty() && !name.starts_with(b"/");
            files.unsigned(if is_relative { directories.insert_full(folder).0 as u32 } else { 0 });
            files.put(&[0, 0]);
        }
        let mut table = Piece::default();
        table.put(&[0, 0, 0, 0, 4, 0, 0, 0, 0, 0]);
        // Offsets count bytes, an instruction is one operation, and rows start out as statements.
        table.put(&[1, 1, 1, LINE_BASE as u8, LINE_RANGE as u8, OPCODE_BASE as u8]);
        table.put(&OPERAND_COUNTS);
        directories.iter().skip(1).for_each(|folder| table.string(folder));
        table.put(&[0]);
        table.string(&files.bytes);
        table.close_length(6);
        table.append(self.program);
        table.close_length(0);
        table
    }
}

//! The instruction set. One table says how each instruction is encoded, decoded and spelled.

mod fields;
pub mod immediates;
mod shapes;
mod table;
mod text;

pub use fields::{extension, is_pair_offset, is_single_offset, is_unscaled_offset, mode, shift};
pub use shapes::{ACQUIRES, RELEASES};
pub use table::A;

use fields::Field;
use table::{ROWS, Row};

/// What varies within an instruction. Its fields say what the variant and the immediate mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parts {
    pub size: u8,
    pub variant: u8,
    pub immediate: i64,
    /// In the order of the text.
    pub regs: [u8; 4],
}

impl A {
    #[inline]
    pub fn encode(self, parts: &Parts) -> u32 {
        let (row, mut regs) = (self.row(), parts.regs.into_iter());
        let mut next = || regs.next().map_or(0, u32::from);
        row.fields.iter().fold(row.bits | row.shape.encode(parts), |word, field| word | field.encode(parts, &mut next))
    }
}

/// An instruction of those that the back end uses.
pub struct Instruction {
    op: A,
    parts: Parts,
    reg_count: usize,
}

impl Instruction {
    /// Reads the fields of `row`, whatever the other bits are.
    fn read(row: &Row, word: u32) -> Option<Self> {
        let ((size, variant), mut regs) = (row.shape.decode(word)?, Vec::new());
        let mut parts = Parts { size, variant, ..Parts::default() };
        row.fields.iter().try_for_each(|field| field.decode(word, &mut parts, &mut regs))?;
        parts.regs[..regs.len()].copy_from_slice(&regs);
        Some(Self { op: row.op, parts, reg_count: regs.len() })
    }

    pub fn decode(word: u32) -> Option<Self> {
        let rows = ROWS.iter().filter(|row| word & row.bits == row.bits);
        rows.filter_map(|row| Self::read(row, word)).find(|inst| inst.word() == word)
    }

    /// Up to `count` forms of each instruction, with operands from the bits of `random`.
    pub fn samples(count: usize, mut random: impl FnMut() -> u32) -> Vec<Self> {
        // Many instructions are unpredictable if they name a register twice.
        let is_distinct = |inst: &Self| {
            let regs = &inst.parts.regs[..inst.reg_count];
            (1..regs.len()).all(|index| !regs[..index].contains(&regs[index]))
        };
        let mut samples = Vec::new();
        for row in ROWS {
            samples.extend((0..100 * count).filter_map(|_| Self::read(row, random())).filter(is_distinct).take(count));
        }
        samples
    }

    pub fn word(&self) -> u32 {
        self.op.encode(&self.parts)
    }

    /// From the instruction's start, if it has a target in the code.
    pub fn branch_distance(&self) -> Option<i64> {
        matches!(self.op.row().fields.last(), Some(Field::Target(..))).then_some(self.parts.immediate)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_decodes_from_its_word() {
        let mut state = 1u64;
        let samples = Instruction::samples(20, || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 32) as u32
        });
        for row in ROWS.iter().filter(|row| row.shape != shapes::Shape::Pseudo) {
            assert_eq!(samples.iter().filter(|sample| sample.op == row.op).count(), 20, "{:?}", row.op);
        }
        for sample in samples {
            let decoded = Instruction::decode(sample.word()).unwrap_or_else(|| panic!("{}", sample.text(None)));
            assert!(decoded.op != sample.op || decoded.parts == sample.parts, "{}", sample.text(None));
        }
    }
}

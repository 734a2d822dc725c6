//! Branch relaxation. Code is first encoded without its branches and padding, which are gaps of a size chosen here.

use super::assembler::pad;
use crate::regs::Cond;
use cranelift_entity::EntityRef;
use planish_codegen::mir::MBlock;

/// A place in the code: an offset in the bytes without gaps, and how many gaps come before it.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub offset: u32,
    pub gaps: u32,
}

#[derive(Clone, Copy)]
pub enum Filling {
    Jump(Option<Cond>, MBlock),
    /// Padding up to a multiple of this many bytes.
    Align(u32),
}

pub struct Gap {
    pub offset: u32,
    pub filling: Filling,
}

const SHORT: u32 = 2;
/// After this many rounds all branches are made long. Each round must grow a branch, so only contrived code gets here.
const MAX_ROUNDS: usize = 12;

fn long_size(condition: Option<Cond>) -> u32 {
    if condition.is_some() { 6 } else { 5 }
}

/// For each number of gaps, their total size.
pub struct Shifts(Vec<u32>);

impl Shifts {
    pub fn new(gaps: &[Gap], starts: &[Mark]) -> Self {
        let (mut shifts, mut sizes) = (Self(vec![0; gaps.len() + 1]), vec![SHORT; gaps.len()]);
        for round in 0.. {
            for (index, gap) in gaps.iter().enumerate() {
                if let Filling::Align(unit) = gap.filling {
                    sizes[index] = (gap.offset + shifts.0[index]).wrapping_neg() % unit;
                }
                shifts.0[index + 1] = shifts.0[index] + sizes[index];
            }
            let mut grew = false;
            for (index, gap) in gaps.iter().enumerate() {
                if let (Filling::Jump(condition, target), SHORT) = (gap.filling, sizes[index])
                    && (round >= MAX_ROUNDS
                        || i8::try_from(shifts.distance(gap, index, starts[target.index()])).is_err())
                {
                    (sizes[index], grew) = (long_size(condition), true);
                }
            }
            if !grew {
                break;
            }
        }
        shifts
    }

    pub fn resolve(&self, mark: Mark) -> u32 {
        mark.offset + self.0[mark.gaps as usize]
    }

    /// From the end of a gap to a mark.
    fn distance(&self, gap: &Gap, index: usize, target: Mark) -> i32 {
        self.resolve(target).wrapping_sub(gap.offset + self.0[index + 1]) as i32
    }

    /// The code with its gaps filled.
    pub fn fill(&self, bytes: &[u8], gaps: &[Gap], starts: &[Mark]) -> Vec<u8> {
        let (mut code, mut copied) = (Vec::with_capacity(bytes.len() + self.0[gaps.len()] as usize), 0);
        for (index, gap) in gaps.iter().enumerate() {
            code.extend_from_slice(&bytes[copied..gap.offset as usize]);
            copied = gap.offset as usize;
            let size = self.0[index + 1] - self.0[index];
            let Filling::Jump(condition, target) = gap.filling else {
                pad(&mut code, size as usize);
                continue;
            };
            let distance = self.distance(gap, index, starts[target.index()]);
            match (condition, size) {
                (None, SHORT) => code.extend([0xeb, distance as u8]),
                (Some(condition), SHORT) => code.extend([0x70 + condition.0, distance as u8]),
                (None, _) => code.push(0xe9),
                (Some(condition), _) => code.extend([0x0f, 0x80 + condition.0]),
            }
            if size != SHORT {
                code.extend(distance.to_le_bytes());
            }
        }
        code.extend_from_slice(&bytes[copied..]);
        code
    }
}

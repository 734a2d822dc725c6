//! Branch relaxation. Code is first encoded without its branches and padding, which are gaps of a size chosen here.

use super::Branch;
use crate::mir::MBlock;
use cranelift_entity::EntityRef;

/// A place in the code: an offset in the bytes without gaps, and how many gaps come before it.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub offset: u32,
    pub gaps: u32,
}

#[derive(Clone, Copy)]
pub enum Filling<B> {
    Jump(B, MBlock),
    /// Padding up to a multiple of this many bytes.
    Align(u32),
}

pub struct Gap<B> {
    pub offset: u32,
    pub filling: Filling<B>,
}

/// After this many rounds all branches are made long. Each round must grow a branch, so only contrived code gets here.
const MAX_ROUNDS: usize = 12;

/// For each number of gaps, their total size.
pub struct Shifts(Vec<u32>);

impl Shifts {
    pub fn new<B: Branch>(gaps: &[Gap<B>], starts: &[Mark]) -> Self {
        let (mut shifts, mut sizes) = (Self(vec![0; gaps.len() + 1]), vec![B::SHORT; gaps.len()]);
        for round in 0.. {
            for (index, gap) in gaps.iter().enumerate() {
                if let Filling::Align(unit) = gap.filling {
                    sizes[index] = (gap.offset + shifts.0[index]).wrapping_neg() % unit;
                }
                shifts.0[index + 1] = shifts.0[index] + sizes[index];
            }
            let mut grew = false;
            for (index, gap) in gaps.iter().enumerate() {
                if let Filling::Jump(branch, target) = gap.filling
                    && sizes[index] < branch.long_size()
                    && (round >= MAX_ROUNDS || !branch.reaches(shifts.distance(gap, index, starts[target.index()])))
                {
                    (sizes[index], grew) = (branch.long_size(), true);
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
    fn distance<B>(&self, gap: &Gap<B>, index: usize, target: Mark) -> i32 {
        self.resolve(target).wrapping_sub(gap.offset + self.0[index + 1]) as i32
    }

    /// The code with its gaps filled.
    pub fn fill<B: Branch>(&self, bytes: &[u8], gaps: &[Gap<B>], starts: &[Mark]) -> Vec<u8> {
        let (mut code, mut copied) = (Vec::with_capacity(bytes.len() + self.0[gaps.len()] as usize), 0);
        for (index, gap) in gaps.iter().enumerate() {
            code.extend_from_slice(&bytes[copied..gap.offset as usize]);
            copied = gap.offset as usize;
            let size = self.0[index + 1] - self.0[index];
            let Filling::Jump(branch, target) = gap.filling else {
                B::pad(&mut code, size as usize);
                continue;
            };
            branch.write(&mut code, size, self.distance(gap, index, starts[target.index()]));
        }
        code.extend_from_slice(&bytes[copied..]);
        code
    }
}

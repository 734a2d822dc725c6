//! The exits of a loop that only a failed check takes.

use crate::values::erase_if_dead;
use planish_analysis::control::SimpleLoop;
use planish_ir::{Block, Context, Function, Op, Value};

/// A branch that stays in its loop or fails.
#[derive(Clone, Copy)]
pub struct Check {
    pub block: Block,
    pub condition: Value,
    /// The outcome that passes.
    pub stays: bool,
}

impl Check {
    /// The check that ends `block`, if one does.
    pub fn at(f: &Function, current: SimpleLoop, block: Block) -> Option<Self> {
        let (condition, stays) = current.exit_test(f, block)?;
        is_failure(f, f.succs(block)[usize::from(stays)]).then_some(Self { block, condition, stays })
    }

    /// For a check that is known to pass.
    pub fn remove(self, f: &mut Function, cx: &Context) {
        f.set_jump(self.block, f.succs(self.block)[usize::from(!self.stays)]);
        erase_if_dead(f, cx, self.condition);
    }
}

/// Whether a block leads straight to `unreachable`, as a failed check does.
pub fn is_failure(f: &Function, block: Block) -> bool {
    const MAX_JUMPS: usize = 6;
    let mut path =
        std::iter::successors(Some(block), |&block| if let [next] = *f.succs(block) { Some(next) } else { None })
            .take(MAX_JUMPS);
    path.any(|block| f.op(f.terminator(block)) == Op::Unreachable)
}

//! What is likely to run, and so worth code.

use planish_ir::{Attr, Block, Context, Function, Op};

/// Whether the function asks for small code.
pub fn is_for_size(f: &Function, cx: &Context) -> bool {
    f.has_attr(cx, Attr::OptSize) || f.has_attr(cx, Attr::MinSize)
}

/// Whether a block leads straight to `unreachable`, as a failed check does.
pub fn is_failure(f: &Function, block: Block) -> bool {
    const MAX_JUMPS: usize = 6;
    let mut path =
        std::iter::successors(Some(block), |&block| if let [next] = *f.succs(block) { Some(next) } else { None })
            .take(MAX_JUMPS);
    path.any(|block| f.op(f.terminator(block)) == Op::Unreachable)
}

/// The odds of a branch whose second edge leads to a check that fails.
pub const CHECKS_PASS: [i64; 2] = [2000, 1];

//! What is likely to run, and so worth code.

use planish_ir::{Attr, Block, Context, Function, Op, Type, Word};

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

/// Says that the second edge of the block's branch is hardly ever taken.
pub fn mark_unlikely(f: &mut Function, cx: &Context, block: Block) {
    let weights = [2000, 1].map(|weight| cx.md_value(cx.const_int(Type::I32, weight)));
    let node = cx.md_tuple([cx.md_string("branch_weights")].into_iter().chain(weights));
    f.set_attachment(f.terminator(block), Word::PROF, Some(node));
}

//! What is likely to run, and so worth code.

use planish_ir::{Attr, Context, Function};

/// Whether the function asks for small code.
pub fn is_for_size(f: &Function, cx: &Context) -> bool {
    f.has_attr(cx, Attr::OptSize) || f.has_attr(cx, Attr::MinSize)
}

/// The odds of a branch whose second edge leads to a check that fails.
pub const CHECKS_PASS: [i64; 2] = [2000, 1];

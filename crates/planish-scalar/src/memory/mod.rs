//! Passes that remove, merge and shorten writes to memory.

mod copies;
mod dead_stores;
mod diamonds;
mod fills;
mod print;

pub use copies::memcpyopt;
pub use dead_stores::dead_store_elimination;
pub use diamonds::merge_diamond_stores;
pub use print::print_memory_ssa;

use planish_analysis::facts::known_alignment;
use planish_ir::{Align, AttrSlot, Context, Function, Value};

/// The alignment of a pointer argument of `memcpy` or `memset`.
fn argument_alignment(f: &Function, cx: &Context, call: Value, index: usize) -> Align {
    let declared = f.call_attrs(cx, call, AttrSlot::Param(index))[0].align.unwrap_or_default();
    declared.max(known_alignment(f, cx, f.operand(call, index + 1)))
}

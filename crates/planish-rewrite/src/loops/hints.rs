//! The `!llvm.loop` metadata on a loop's back edge, and the weights of branches.

use planish_ir::{Block, Context, Function, MdId, Type, Word};

#[derive(Clone, Copy)]
pub struct Hints<'a> {
    cx: &'a Context,
    node: Option<MdId>,
    items: &'a [Option<MdId>],
}

impl<'a> Hints<'a> {
    pub const VECTORIZED: &'static str = "llvm.loop.isvectorized";
    pub const NO_UNROLL: &'static str = "llvm.loop.unroll.disable";
    pub const NO_RUNTIME_UNROLL: &'static str = "llvm.loop.unroll.runtime.disable";
    /// Also marks the copy of a loop that runs only when a check is about to fail.
    pub const ONLY_FORCED: &'static str = "llvm.loop.disable_nonforced";
    /// Makes an exception to that for the vectorizer, where it gains.
    pub const MAY_VECTORIZE: &'static str = "planish.loop.may_vectorize";

    const ORIGIN: &'static str = "planish.loop.origin";

    pub fn of(f: &Function, cx: &'a Context, latch: Block) -> Self {
        let node = f.attachment(f.terminator(latch), Word::LOOP);
        Self { cx, node, items: node.and_then(|node| cx.md_items(node).get(1..)).unwrap_or_default() }
    }

    /// The node by which accesses name the loop: the one that it had before any hints were changed.
    pub fn identity(&self) -> Option<MdId> {
        self.operands(Self::ORIGIN).map_or(self.node, |operands| *operands.first()?)
    }

    fn name_of(&self, item: MdId) -> Option<&'a [u8]> {
        self.cx.md_as_string(self.cx.md_item(item, 0)?)
    }

    /// The operands after a hint's name.
    pub fn operands(&self, name: &str) -> Option<&'a [Option<MdId>]> {
        let item = self.items.iter().flatten().find(|&&item| self.name_of(item) == Some(name.as_bytes()))?;
        Some(&self.cx.md_items(*item)[1..])
    }

    /// A hint without a value counts as 1.
    pub fn value(&self, name: &str) -> Option<u64> {
        self.operands(name)?.first().map_or(Some(1), |&operand| self.cx.md_as_int(operand?))
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.value(name).is_some_and(|value| value != 0)
    }

    /// Gives the loop of `latch` these hints, less those whose names start with one of `dropped`, and plus `added`.
    pub fn apply(&self, f: &mut Function, latch: Block, dropped: &[&str], added: &[(&str, Option<u32>)]) {
        let cx = self.cx;
        let is_replaced = |name: &[u8]| {
            dropped.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
                || added.iter().any(|hint| hint.0.as_bytes() == name)
        };
        let kept = self.items.iter().flatten().copied().filter(|&item| !self.name_of(item).is_some_and(is_replaced));
        let new = added.iter().map(|&(name, value)| {
            let value = value.map(|value| cx.md_value(cx.const_int(Type::I32, value.into())));
            cx.md_tuple([cx.md_string(name)].into_iter().chain(value))
        });
        let origin = self.node.filter(|_| self.operands(Self::ORIGIN).is_none());
        let origin = origin.map(|node| cx.md_tuple([cx.md_string(Self::ORIGIN), node]));
        f.set_attachment(f.terminator(latch), Word::LOOP, Some(cx.md_self_tuple(kept.chain(new).chain(origin))));
    }
}

/// Says how often the branch that ends `block` takes its first edge and its second.
pub fn set_odds(f: &mut Function, cx: &Context, block: Block, odds: [i64; 2]) {
    let weights = odds.map(|weight| cx.md_value(cx.const_int(Type::I32, weight)));
    let node = cx.md_tuple([cx.md_string("branch_weights")].into_iter().chain(weights));
    f.set_attachment(f.terminator(block), Word::PROF, Some(node));
}

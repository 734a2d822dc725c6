//! Puts a variable with several definitions into SSA form. It needs no dominator tree, so it serves while the edges
//! are being changed.

use planish_ir::{Block, EntityRef, Function, Op, Place, Type, Use, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Unknown,
    Value(Value),
    /// Whatever the variable holds on entry to this block.
    Entry(Block),
}

#[derive(Clone, Copy)]
struct Slot {
    variable: u32,
    on_entry: Source,
    defined: Option<Value>,
}

/// Keep one for many variables: `start` takes constant time, and a question time in proportion to the blocks between
/// it and the definitions.
#[derive(Default)]
pub struct SsaUpdater {
    ty: Type,
    variable: u32,
    slots: Vec<Slot>,
    region: Vec<Block>,
    /// The phis made since `start`.
    pub phis: Vec<Value>,
    /// How many blocks all the questions so far have searched, for callers that keep a budget.
    pub searched: usize,
}

impl SsaUpdater {
    /// Begins a variable. Define it in all its blocks before asking anything.
    pub fn start(&mut self, f: &Function, ty: Type) {
        (self.ty, self.variable) = (ty, self.variable + 1);
        self.slots.resize(f.block_count(), Slot { variable: 0, on_entry: Source::Unknown, defined: None });
        self.phis.clear();
    }

    fn slot(&mut self, block: Block) -> &mut Slot {
        let slot = &mut self.slots[block.index()];
        if slot.variable != self.variable {
            *slot = Slot { variable: self.variable, on_entry: Source::Unknown, defined: None };
        }
        slot
    }

    /// Says what the variable holds at the end of a block.
    pub fn define(&mut self, block: Block, value: Value) {
        self.slot(block).defined = Some(value);
    }

    /// Poison on paths that pass no definition.
    pub fn value_at_end(&mut self, f: &mut Function, block: Block) -> Value {
        self.slot(block).defined.unwrap_or_else(|| self.value_on_entry(f, block))
    }

    pub fn value_on_entry(&mut self, f: &mut Function, block: Block) -> Value {
        if self.slot(block).on_entry == Source::Unknown {
            self.explore(f, block);
            self.place_phis(f);
        }
        self.resolved(Source::Entry(block))
    }

    /// Points a use at what the variable holds there. A use in a defining block must be a phi's, or come before the
    /// definition.
    pub fn rewrite_use(&mut self, f: &mut Function, at: Use) {
        let block = f.use_block(at);
        let value = if f.is_phi(at.user) { self.value_at_end(f, block) } else { self.value_on_entry(f, block) };
        f.set_operand(at.user, at.index, value);
    }

    /// After `original` got `copies`, each what stands for it at the end of a block: repairs its uses in other blocks.
    pub fn repair(&mut self, f: &mut Function, original: Value, copies: &[(Block, Value)]) {
        let home = f.block(original);
        let uses: SmallVec<[Use; 8]> = f.uses(original).filter(|&at| f.use_block(at) != home).collect();
        if !uses.is_empty() {
            self.start(f, f.ty(original));
            self.define(home, original);
            copies.iter().for_each(|&(block, copy)| self.define(block, copy));
            uses.into_iter().for_each(|at| self.rewrite_use(f, at));
        }
    }

    fn leaving(&mut self, block: Block) -> Source {
        self.slot(block).defined.map_or(Source::Entry(block), Source::Value)
    }

    /// Follows forwarding to a value, or to a block that still counts as needing a phi.
    fn find(&mut self, start: Source) -> Source {
        let mut end = start;
        while let Source::Entry(block) = end
            && self.slots[block.index()].on_entry != end
        {
            end = self.slots[block.index()].on_entry;
        }
        let mut at = start;
        while let Source::Entry(block) = at
            && at != end
        {
            at = std::mem::replace(&mut self.slots[block.index()].on_entry, end);
        }
        end
    }

    fn resolved(&mut self, source: Source) -> Value {
        let Source::Value(value) = self.find(source) else { unreachable!("every explored block has a value") };
        value
    }

    /// Collects the blocks that the answer depends on, each after its predecessors except along cycles.
    fn explore(&mut self, f: &Function, start: Block) {
        self.region.clear();
        self.slot(start).on_entry = Source::Entry(start);
        let mut stack = SmallVec::<[(Block, usize); 32]>::from_slice(&[(start, 0)]);
        while let Some((block, next)) = stack.pop() {
            let Some(&pred) = f.preds(block).get(next) else {
                self.region.push(block);
                self.searched += 1;
                continue;
            };
            stack.push((block, next + 1));
            let slot = self.slot(pred);
            if slot.defined.is_none() && slot.on_entry == Source::Unknown {
                slot.on_entry = Source::Entry(pred);
                stack.push((pred, 0));
            }
        }
    }

    /// Forwards each block where only one value arrives, and gives the others phis.
    fn place_phis(&mut self, f: &mut Function) {
        const MAX_ROUNDS: usize = 8;
        let mut region = std::mem::take(&mut self.region);
        for _ in 0..MAX_ROUNDS {
            let count = region.len();
            region.retain(|&block| {
                let mut only = None;
                for &pred in f.preds(block) {
                    let leaving = self.leaving(pred);
                    let input = self.find(leaving);
                    if input != Source::Entry(block) && *only.get_or_insert(input) != input {
                        return true;
                    }
                }
                self.slot(block).on_entry = only.unwrap_or_else(|| Source::Value(f.poison(self.ty)));
                false
            });
            if region.len() == count {
                break;
            }
        }
        let first = self.phis.len();
        for &block in &region {
            let phi = f.insert(Place::Start(block), Op::Phi, self.ty, &[]);
            self.slot(block).on_entry = Source::Value(phi);
            self.phis.push(phi);
        }
        for (offset, &block) in region.iter().enumerate() {
            for index in 0..f.preds(block).len() {
                let pred = f.preds(block)[index];
                let leaving = self.leaving(pred);
                f.add_incoming(self.phis[first + offset], pred, self.resolved(leaving));
            }
        }
        self.region = region;
    }
}

//! The operations seen so far, hashed by what they compute.

use super::reaches;
use planish_ir::{Attr, AttrSlot, Block, Context, DomTree, EntityRef, Function, Op, TailKind, Type, Value};
use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};

const NONE: u32 = u32::MAX;

/// Chains run from the newest entry to the oldest. Entries stay when their block is left, for the second phase.
pub(super) struct Expressions {
    buckets: Vec<u32>,
    /// The hash, the instruction, and the next entry of its chain.
    entries: Vec<(u32, Value, u32)>,
}

/// An operation with its operands in canonical order.
#[derive(Clone, Copy)]
pub(super) struct Key<'a> {
    op: Op,
    ty: Type,
    first: [Value; 2],
    rest: &'a [Value],
}

impl<'a> Key<'a> {
    #[inline]
    pub fn new(mut op: Op, ty: Type, operands: &'a [Value]) -> Self {
        let (mut first, rest) = match *operands {
            [x, y, ref rest @ ..] => ([x, y], rest),
            [x] => ([x, x], &[][..]),
            [] => ([Value::new(0); 2], &[][..]),
        };
        let swapped = match op {
            _ if first[0] <= first[1] => None,
            Op::Binary(binary) => binary.is_commutative().then_some(op),
            Op::ICmp(pred) => Some(Op::ICmp(pred.swapped())),
            Op::FCmp(pred) => Some(Op::FCmp(pred.swapped())),
            _ => None,
        };
        if let Some(swapped) = swapped {
            (op, first) = (swapped, [first[1], first[0]]);
        }
        Self { op, ty, first, rest }
    }

    #[inline]
    fn of(f: &'a Function, inst: Value) -> Self {
        Self::new(f.op(inst), f.ty(inst), f.operands(inst))
    }

    #[inline]
    fn hash(&self) -> u32 {
        let mut hasher = FxHasher::default();
        let detail = match self.op {
            Op::Binary(op) => op as u32,
            Op::ICmp(pred) => pred as u32,
            _ => 0,
        };
        (std::mem::discriminant(&self.op), detail, self.ty, self.first[0], self.first[1]).hash(&mut hasher);
        self.rest.iter().for_each(|operand| operand.hash(&mut hasher));
        hasher.finish() as u32
    }

    #[inline]
    fn equals(&self, other: &Key) -> bool {
        self.first == other.first && self.ty == other.ty && self.rest == other.rest && self.op == other.op
    }
}

impl Expressions {
    pub fn new(f: &Function) -> Self {
        let expected = (f.value_count() / 2).next_power_of_two();
        Self { buckets: vec![NONE; expected], entries: Vec::with_capacity(expected / 2) }
    }

    pub fn is_pure(op: Op) -> bool {
        matches!(
            op,
            Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Freeze | Op::Gep(_)
        ) || matches!(
            op,
            Op::ExtractValue(_) | Op::InsertValue(_) | Op::ExtractElement | Op::InsertElement | Op::Shuffle(_)
        )
    }

    /// Whether a second call gives what the first did, if memory is the same.
    pub fn is_repeatable(f: &Function, cx: &Context, call: Value) -> bool {
        let is_asm = matches!(f.op(f.operand(call, 0)), Op::InlineAsm(_));
        let is_last = f.op(call).call_info().is_some_and(|info| info.tail == TailKind::MustTail);
        !f.may_write(cx, call) && !is_asm && !is_last && !f.call_has(cx, call, AttrSlot::Function, Attr::Convergent)
    }

    /// An instruction that computes `key`, and that `accept` takes.
    #[inline]
    pub fn find(&self, f: &Function, key: &Key, accept: impl Fn(Value) -> bool) -> Option<Value> {
        self.search(f, key, key.hash(), accept)
    }

    #[inline]
    fn search(&self, f: &Function, key: &Key, hash: u32, accept: impl Fn(Value) -> bool) -> Option<Value> {
        const MAX_CHAIN: usize = 24;
        let mut next = self.buckets[hash as usize & (self.buckets.len() - 1)];
        for _ in 0..MAX_CHAIN {
            let &(own_hash, value, rest) = self.entries.get(next as usize)?;
            if own_hash == hash && accept(value) && key.equals(&Key::of(f, value)) {
                return Some(value);
            }
            next = rest;
        }
        None
    }

    /// An equal instruction that dominates `inst`. If there is none, `inst` is remembered.
    #[inline]
    pub fn find_or_add(&mut self, f: &Function, tree: &DomTree, inst: Value, block: Block) -> Option<Value> {
        let key = Key::of(f, inst);
        let hash = key.hash();
        let found = match key.op {
            Op::Phi => self.search(f, &key, hash, |other| {
                f.block_of(other) == Some(block) && f.is_phi(other) && f.incoming(other).eq(f.incoming(inst))
            }),
            _ => self.search(f, &key, hash, |other| reaches(f, tree, other, block)),
        };
        if found.is_none() {
            self.add(hash, inst);
        }
        found
    }

    #[inline]
    fn add(&mut self, hash: u32, inst: Value) {
        let bucket = hash as usize & (self.buckets.len() - 1);
        let rest = std::mem::replace(&mut self.buckets[bucket], self.entries.len() as u32);
        self.entries.push((hash, inst, rest));
    }

    /// Makes `later` the first to be found of the instructions that are equal to `earlier`.
    pub fn supersede(&mut self, f: &Function, earlier: Value, later: Value) {
        self.add(Key::of(f, earlier).hash(), later);
    }
}

//! Shapes of IR that selectors fold, and the tests of whether folding is allowed and pays.

use super::{MAX_DEPTH, Selection};
use planish_ir::{BinOp, Context, Flags, Function, Op, Type, Value};
use smallvec::SmallVec;

/// How many instructions a load is moved past at most.
const MAX_LOAD_DISTANCE: usize = 96;

/// `base + offset + the sum of index * scale`
pub struct Sum {
    pub base: Value,
    pub offset: i64,
    pub terms: SmallVec<[(Value, i64); 2]>,
}

/// The scalar that is in every lane of a vector.
pub fn splat_source(f: &Function, cx: &Context, vector: Value) -> Option<Value> {
    let Op::Shuffle(mask) = f.op(vector) else { return None };
    let first = f.operand(vector, 0);
    let is_splat = cx.indices(mask).iter().all(|&lane| lane == 0 || lane == planish_ir::IndexList::POISON_LANE);
    (is_splat && f.op(first) == Op::InsertElement && f.is_zero(f.operand(first, 2))).then(|| f.operand(first, 1))
}

/// The lines of inline assembly that are neither empty nor comments.
pub fn assembly_statements<'t>(text: &'t str, comment: &str) -> Vec<&'t str> {
    let is_comment = |line: &str| line.starts_with(comment) || (line.starts_with("/*") && line.ends_with("*/"));
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !is_comment(line)).collect()
}

/// A product and a sum that are rounded once.
pub struct Fused {
    pub factors: (Value, Value),
    pub addend: Value,
    pub negates_product: bool,
    pub negates_addend: bool,
}

impl Fused {
    /// Takes in the negations of the operands.
    pub fn new(
        f: &Function,
        factors: (Value, Value),
        addend: Value,
        mut negates_product: bool,
        mut negates_addend: bool,
    ) -> Self {
        let without_sign = |value: Value, negates: &mut bool| match f.op(value) {
            Op::FNeg if f.has_one_use(value) => {
                *negates = !*negates;
                f.operand(value, 0)
            }
            _ => value,
        };
        let factors = (without_sign(factors.0, &mut negates_product), without_sign(factors.1, &mut negates_product));
        let addend = without_sign(addend, &mut negates_addend);
        Self { factors, addend, negates_product, negates_addend }
    }
}

impl Selection<'_> {
    /// Fuses a sum with a product, if both allow it.
    pub fn as_fused(&self, inst: Value) -> Option<Fused> {
        let (f, (left, right), subtracts) = (self.f, self.f.pair(inst), self.f.op(inst) == Op::Binary(BinOp::FSub));
        if !(subtracts || f.op(inst) == Op::Binary(BinOp::FAdd)) || !f.flags(inst).has(Flags::CONTRACT) {
            return None;
        }
        let product = |value| self.sole(value, BinOp::FMul).filter(|_| f.flags(value).has(Flags::CONTRACT));
        match (product(left), product(right)) {
            (Some(factors), _) => Some(Fused::new(f, factors, right, false, subtracts)),
            (_, factors) => Some(Fused::new(f, factors?, left, subtracts, false)),
        }
    }

    /// What an `i1` is without its negations, whether they invert it, and whether nothing else uses any of them.
    pub fn without_negations(&self, mut value: Value) -> (Value, bool, bool) {
        let (f, mut inverts, mut is_sole) = (self.f, false, true);
        for _ in 0..MAX_DEPTH {
            is_sole &= f.has_one_use(value);
            match (f.op(value), f.operands(value)) {
                (Op::Binary(BinOp::Xor), &[inner, one]) if f.is_all_ones(one) => (value, inverts) = (inner, !inverts),
                _ => break,
            }
        }
        (value, inverts, is_sole)
    }

    /// Whether the current instruction is a branch, and the flags that an overflow check leaves will last until it.
    pub fn directly_precedes_branch(&self, check: Value) -> bool {
        let f = self.f;
        let keeps_flags = |inst: Value| match f.op(inst) {
            Op::ExtractValue(_) => true,
            Op::Binary(BinOp::Xor) => f.operands(self.current).first() == Some(&inst) && f.has_one_use(inst),
            _ => false,
        };
        let earlier = std::iter::successors(f.prev(self.current), |&inst| f.prev(inst));
        f.op(self.current) == Op::CondBr
            && earlier.take(MAX_DEPTH).find(|&inst| !keeps_flags(inst)) == Some(check)
            && self.closes_with_numbers()
    }

    /// Whether recomputing `value` here is unlikely to keep its operands alive for long.
    pub fn is_near(&self, value: Value) -> bool {
        self.f.block_of(value).is_none_or(|block| {
            block == self.block
                || (self.f.has_one_use(value) && self.loops.innermost(block) == self.loops.innermost(self.block))
        })
    }

    /// The operands of `value`, if it is this operation and only the current instruction needs it.
    pub fn sole(&self, value: Value, op: BinOp) -> Option<(Value, Value)> {
        (self.f.op(value) == Op::Binary(op) && self.f.has_one_use(value) && self.is_near(value))
            .then(|| self.f.pair(value))
    }

    /// What `value` is the complement of.
    pub fn complement_of(&self, value: Value) -> Option<Value> {
        self.sole(value, BinOp::Xor).filter(|&(_, mask)| self.f.is_all_ones(mask)).map(|pair| pair.0)
    }

    /// Whether `value` is the next value of the loop variable `from`, which should not outlive it.
    pub fn is_step_of(&self, value: Value, from: Value) -> bool {
        self.f.is_phi(from) && self.f.operands(from).iter().take(4).any(|&input| input == value)
    }

    pub fn as_sum(&self, value: Value) -> Option<Sum> {
        let (f, cx, operands) = (self.f, self.cx, self.f.operands(value));
        let mut sum = Sum { base: *operands.first()?, offset: 0, terms: SmallVec::new() };
        let mut add = |index: Value, scale: i64| match f.as_signed(index) {
            Some(known) => sum.offset = sum.offset.wrapping_add(known.wrapping_mul(scale)),
            None if scale == 0 => {}
            None => sum.terms.push((index, scale)),
        };
        match f.op(value) {
            Op::Gep(mut ty) => {
                let mut field_offsets = 0;
                for (position, &index) in operands[1..].iter().enumerate() {
                    if position > 0 && cx.as_struct(ty).is_some() {
                        let (field, offset) = cx.member(ty, f.as_unsigned(index)?);
                        (ty, field_offsets) = (field, field_offsets + offset);
                    } else {
                        ty = if position > 0 { cx.member(ty, 0).0 } else { ty };
                        add(index, cx.size_of(ty) as i64);
                    }
                }
                sum.offset = sum.offset.wrapping_add(field_offsets as i64);
            }
            _ if f.ty(value) == Type::I64 && self.is_addition(value) => add(operands[1], 1),
            _ => return None,
        }
        Some(sum)
    }

    pub fn is_addition(&self, value: Value) -> bool {
        match self.f.op(value) {
            Op::Binary(BinOp::Or) => self.f.flags(value).has(Flags::DISJOINT),
            op => op == Op::Binary(BinOp::Add),
        }
    }

    /// Whether a chain of single uses leads from `value` to the current instruction.
    pub fn is_only_for_current(&self, mut value: Value) -> bool {
        for _ in 0..MAX_DEPTH {
            match self.f.users(value).next().filter(|_| self.f.has_one_use(value)) {
                Some(user) if user == self.current => return true,
                Some(user) => value = user,
                None => break,
            }
        }
        false
    }

    /// Whether nothing between `load` and the current instruction can change memory.
    pub fn can_sink(&mut self, load: Value) -> bool {
        let f = self.f;
        if f.block(load) != self.block {
            return false;
        }
        let barrier = self.barrier.unwrap_or_else(|| {
            let earlier = std::iter::successors(f.prev(self.current), |&inst| f.prev(inst));
            let stops =
                |&(distance, inst): &(usize, Value)| distance == MAX_LOAD_DISTANCE || self.has_effect(inst, f.op(inst));
            earlier.enumerate().find(stops).map_or(0, |(_, inst)| f.position(inst))
        });
        self.barrier = Some(barrier);
        f.position(load) > barrier
    }

    /// Whether a compare from another block is worth repeating here, which keeps its operands alive.
    pub fn is_cheap_compare(&self, compare: Value) -> bool {
        let (f, (left, right)) = (self.f, self.f.pair(compare));
        let is_same_loop = self.loops.innermost(f.block(compare)) == self.loops.innermost(self.block);
        matches!(f.op(compare), Op::ICmp(_)) && f.ty(left) != Type::I128 && (is_same_loop || f.is_constant(right))
    }
}

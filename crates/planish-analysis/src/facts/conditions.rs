//! What one condition says about another.

use super::Patterns;
use planish_ir::{BinOp, Block, Function, IntPred, Op, Value, low_mask};

/// An integer or pointer comparison that need not be an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub pred: IntPred,
    pub left: Value,
    pub right: Value,
}

impl Comparison {
    /// What holds when `condition`, an `icmp`, comes out as `truth`.
    #[inline]
    pub fn of(f: &Function, condition: Value, truth: bool) -> Option<Self> {
        let (pred, left, right) = f.as_icmp(condition)?;
        Some(Self { pred: if truth { pred } else { pred.inverse() }, left, right })
    }

    /// The outcome of `other`, given that this holds.
    #[inline]
    pub fn implies(self, f: &Function, other: Self) -> Option<bool> {
        if (self.left, self.right) == (other.left, other.right) {
            return predicate_implies(self.pred, other.pred);
        }
        if (self.left, self.right) == (other.right, other.left) {
            return predicate_implies(self.pred, other.pred.swapped());
        }
        let ((tested, first, count), (other_tested, other_first, other_count)) = (self.as_arc(f)?, other.as_arc(f)?);
        if tested != other_tested {
            return None;
        }
        let mask = low_mask(f.ty(tested).scalar_bits());
        let start = u128::from(first.wrapping_sub(other_first) & mask);
        let outside = start >= other_count && start + count <= u128::from(mask) + 1;
        (outside || start + count <= other_count).then_some(!outside)
    }

    /// A comparison of `x` or `x + c` with a constant, as `x` and the values that pass: `count` of them from `first`
    /// on, wrapping around.
    #[inline]
    pub fn as_arc(self, f: &Function) -> Option<(Value, u64, u128)> {
        let limit = f.as_unsigned(self.right)?;
        let mask = low_mask(f.ty(self.right).scalar_bits());
        let (all, lowest) = (u128::from(mask) + 1, if self.pred.is_signed() { mask / 2 + 1 } else { 0 });
        let below = u128::from(limit.wrapping_sub(lowest) & mask);
        let (first, count) = match self.pred {
            IntPred::Eq => (limit, 1),
            IntPred::Ne => (limit.wrapping_add(1), all - 1),
            IntPred::Ult | IntPred::Slt => (lowest, below),
            IntPred::Ule | IntPred::Sle => (lowest, below + 1),
            IntPred::Ugt | IntPred::Sgt => (limit.wrapping_add(1), all - below - 1),
            IntPred::Uge | IntPred::Sge => (limit, all - below),
        };
        let (tested, offset) = f.as_binary_imm(self.left, BinOp::Add).unwrap_or((self.left, 0));
        Some((tested, first.wrapping_sub(offset) & mask, count))
    }
}

/// For two comparisons of the same operands.
fn predicate_implies(known: IntPred, asked: IntPred) -> Option<bool> {
    // One bit for equal, and one for each pairing of the unsigned order with the signed one.
    const OUTCOMES: [u8; 10] =
        [0b00001, 0b11110, 0b11000, 0b11001, 0b00110, 0b00111, 0b10100, 0b10101, 0b01010, 0b01011];
    let (known, asked) = (OUTCOMES[known as usize], OUTCOMES[asked as usize]);
    (known & asked == 0 || known & !asked == 0).then_some(known & asked != 0)
}

/// Calls `visit` on `condition` and on each part of it whose truth follows from its being `truth`.
#[inline]
pub fn visit_implied(f: &Function, condition: Value, truth: bool, visit: &mut impl FnMut(Value, bool)) {
    fn descend(f: &Function, condition: Value, truth: bool, depth: u32, visit: &mut impl FnMut(Value, bool)) {
        visit(condition, truth);
        if depth == 0 {
            return;
        }
        if let Some(inner) = f.as_not(condition) {
            descend(f, inner, !truth, depth - 1, visit);
        } else if let Some((a, b)) = if truth { f.as_logical_and(condition) } else { f.as_logical_or(condition) } {
            descend(f, a, truth, depth - 1, visit);
            descend(f, b, truth, depth - 1, visit);
        }
    }
    descend(f, condition, truth, 4, visit);
}

/// The value of `asked`, given that `known` is `truth`.
pub fn implies(f: &Function, known: Value, truth: bool, asked: Value) -> Option<bool> {
    if let Some(inner) = f.as_not(asked).filter(|&inner| f.as_not(inner).is_none()) {
        return implies(f, known, truth, inner).map(|outcome| !outcome);
    }
    let (comparison, mut outcome) = (Comparison::of(f, asked, true), None);
    visit_implied(f, known, truth, &mut |part, truth| {
        if part == asked {
            outcome = Some(truth);
        } else if outcome.is_none() {
            outcome = comparison.and_then(|asked| Comparison::of(f, part, truth)?.implies(f, asked));
        }
    });
    outcome
}

/// The condition of the branch from `from` to `to`, and its value on that edge.
#[inline]
pub fn edge_condition(f: &Function, from: Block, to: Block) -> Option<(Value, bool)> {
    let (end, succs) = (f.terminator(from), f.succs(from));
    (matches!(f.op(end), Op::CondBr) && succs[0] != succs[1]).then(|| (f.operand(end, 0), succs[0] == to))
}

/// The value of `asked` in `block`, if one of the last `steps` branches on the only way there decides it.
pub fn implied_on_entry(f: &Function, mut block: Block, asked: Value, steps: u32) -> Option<bool> {
    for _ in 0..steps {
        let pred = f.single_pred(block)?;
        if let Some(outcome) = edge_condition(f, pred, block).and_then(|(known, truth)| implies(f, known, truth, asked))
        {
            return Some(outcome);
        }
        block = pred;
    }
    None
}

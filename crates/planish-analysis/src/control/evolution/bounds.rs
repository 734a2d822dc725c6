//! What is known of invariant sums, from their parts and from the branches that lead to the loop.

use super::{Atom, Compound, Evolution, Linear};
use crate::facts::{Comparison, Range, edge_condition, is_well_defined, range_of, visit_implied};
use planish_ir::{BinOp, Flags, Function, IntPred, Op, Value, low_mask};

const MAX_GUARDS: usize = 12;
const MAX_DOMINATORS: usize = 24;

impl Evolution<'_> {
    fn find_guards(&mut self, f: &Function) {
        if self.guards.is_some() {
            return;
        }
        self.guards = Some(Vec::new());
        let (current, mut found) = (self.current, Vec::new());
        let dominators = std::iter::successors(Some(current.preheader), |&block| current.tree.idom(block));
        // A loop beside this one may have been copied since the tree was made.
        let is_stable =
            |block: &_| current.loops.innermost(*block).is_none_or(|id| current.loops.contains(id, current.header));
        for block in dominators.take(MAX_DOMINATORS).filter(is_stable) {
            if let Some((condition, truth)) = f.single_pred(block).and_then(|pred| edge_condition(f, pred, block)) {
                visit_implied(f, condition, truth, &mut |part, truth| found.extend(Comparison::of(f, part, truth)));
            }
        }
        let thawed = |value: Value| if f.op(value) == Op::Freeze { f.operand(value, 0) } else { value };
        let guard = |known: &Comparison| {
            Some((known.pred, self.of(f, thawed(known.left))?.first(), self.of(f, thawed(known.right))?.first()))
        };
        self.guards = Some(found.iter().take(MAX_GUARDS).filter_map(guard).collect());
        for tested in found.iter().take(MAX_GUARDS).flat_map(|known| [known.left, known.right]) {
            let atoms = self.of(f, tested).into_iter().flat_map(|sum| sum.first().terms);
            self.tested.extend(atoms.map(|term| term.0));
        }
    }

    /// Whether an invariant sum is sure not to be poison. What a branch has tested is not.
    pub fn is_defined(&self, f: &Function, sum: &Linear) -> bool {
        sum.terms.iter().all(|&(atom, _)| {
            self.tested.contains(&atom)
                || match atom {
                    Atom::Value(value) => is_well_defined(f, self.cx, value),
                    // The operands of a minimum are frozen.
                    Atom::Compound(index) => match self.compound(index) {
                        Compound::Minimum(..) => true,
                        Compound::Extension(sum, _) | Compound::Quotient { sum, .. } => self.is_defined(f, sum),
                        Compound::Product(..) | Compound::When(..) => false,
                    },
                }
        })
    }

    /// The values that an invariant sum can have in the loop.
    pub fn range(&mut self, f: &Function, sum: &Linear) -> Range {
        if !sum.terms.is_empty() {
            self.find_guards(f);
        }
        self.range_within(f, sum, 3)
    }

    fn range_within(&self, f: &Function, sum: &Linear, depth: u32) -> Range {
        let constant = |value: i64| Range::constant(sum.bits, value as u64 & low_mask(sum.bits));
        let mut range = constant(sum.constant);
        for &(atom, factor) in &sum.terms {
            let mut term = self.guarded(f, &Linear::atom(sum.bits, atom), self.range_of_atom(f, atom, sum.bits, depth));
            if factor.unsigned_abs() != 1 {
                term = term.binary(BinOp::Mul, Flags::NONE, constant(factor.wrapping_abs()));
            }
            range = range.binary(if factor < 0 { BinOp::Sub } else { BinOp::Add }, Flags::NONE, term);
        }
        if sum.terms.is_empty() { range } else { self.guarded(f, sum, range) }
    }

    fn range_of_atom(&self, f: &Function, atom: Atom, bits: u32, depth: u32) -> Range {
        let of = |sum: &Linear| self.range_within(f, sum, depth - 1);
        let range = match atom {
            Atom::Value(value) => range_of(f, self.cx, value),
            Atom::Compound(_) if depth == 0 => None,
            Atom::Compound(index) => Some(match self.compound(index) {
                Compound::Product(left, right) => of(left).binary(BinOp::Mul, Flags::NONE, of(right)),
                Compound::Extension(narrow, signed) => of(narrow).resize(64, *signed),
                Compound::Quotient { sum, divisor, .. } => {
                    of(sum).binary(BinOp::UDiv, Flags::NONE, Range::constant(sum.bits, *divisor))
                }
                Compound::Minimum(left, right) => {
                    let (left, right) = (of(left), of(right));
                    Range::wrapping(left.bits, left.umin.min(right.umin), left.umax.min(right.umax))
                }
                Compound::When(.., value) => of(value).union(Range::constant(value.bits, 0)),
            }),
        };
        range.map_or(Range::full(bits), |range| if range.bits == bits { range } else { range.resize(bits, false) })
    }

    /// Narrows the range of `sum` by the guards that test it, give or take a constant.
    fn guarded(&self, f: &Function, sum: &Linear, mut range: Range) -> Range {
        for (pred, left, right) in self.guards.iter().flatten() {
            for (pred, tested, other) in [(*pred, left, right), (pred.swapped(), right, left)] {
                let Some(shift) = sum.distance_from(tested) else { continue };
                let constant = |value: i64| Range::constant(sum.bits, value as u64 & low_mask(sum.bits));
                let limit = match other.terms[..] {
                    [] => constant(other.constant),
                    [(atom, 1)] if other.constant == 0 => self.range_of_atom(f, atom, sum.bits, 0),
                    _ => Range::full(sum.bits),
                };
                if let Some(passing) = range.binary(BinOp::Sub, Flags::NONE, constant(shift)).satisfying(pred, limit) {
                    range = range.refine(passing.binary(BinOp::Add, Flags::NONE, constant(shift)));
                }
            }
        }
        range
    }

    /// Whether two invariant sums are sure to compare this way in the loop.
    pub fn proves(&mut self, f: &Function, pred: IntPred, left: &Linear, right: &Linear) -> bool {
        use IntPred::*;
        if matches!(pred, Ugt | Uge | Sgt | Sge) {
            return self.proves(f, pred.swapped(), right, left);
        }
        if left == right {
            return pred.accepts(std::cmp::Ordering::Equal);
        }
        let ranges = (self.range(f, left), self.range(f, right));
        if let Some(outcome) = ranges.0.compare(pred, ranges.1) {
            return outcome;
        }
        if let Some(distance @ 1..) = right.distance_from(left).filter(|_| pred != Eq) {
            let mask = low_mask(left.bits);
            let room =
                if pred.is_signed() { (mask / 2).wrapping_sub(ranges.0.smax as u64) } else { mask - ranges.0.umax };
            if pred == Ne || distance as u64 <= room {
                return true;
            }
        }
        let both_signs_agree = ranges.0.is_non_negative() && ranges.1.is_non_negative();
        self.guards.iter().flatten().any(|(known, low, high)| {
            let (known, low, high) =
                if matches!(known, Ugt | Uge | Sgt | Sge) { (known.swapped(), high, low) } else { (*known, low, high) };
            let (Some(up), Some(down)) = (left.distance_from(low), high.distance_from(right)) else { return false };
            let (slack, needed) = (i64::from(matches!(known, Ult | Slt)), i64::from(matches!(pred, Ult | Slt | Ne)));
            let same_order = known.is_signed() == pred.is_signed() || both_signs_agree || pred == Ne;
            match (known, pred) {
                (Eq | Ne, _) | (_, Eq) => known == pred && (up, down) == (0, 0),
                _ => same_order && (0..=1).contains(&up) && (0..=1).contains(&down) && up + down + needed <= slack,
            }
        })
    }

    /// Whether a value that starts at `start` and moves by `step` cannot wrap before the loop ends.
    pub(super) fn stays_in_range(&mut self, f: &Function, start: &Linear, step: i64, signed: bool) -> bool {
        let Some(count) = self.max_back_edges(f) else { return false };
        let (range, travel, mask) =
            (self.range(f, start), i128::from(step) * i128::from(count), i128::from(low_mask(start.bits)));
        match signed {
            true => [range.smin, range.smax]
                .iter()
                .all(|&end| (-mask / 2 - 1..=mask / 2).contains(&(i128::from(end) + travel))),
            false => [range.umin, range.umax].iter().all(|&end| (0..=mask).contains(&(i128::from(end) + travel))),
        }
    }
}

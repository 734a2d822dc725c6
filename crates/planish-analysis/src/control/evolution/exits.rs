//! How many iterations pass the tests that leave a loop.

use super::{Atom, Compound, Evolution, Linear, Recurrence};
use crate::facts::{Comparison, Patterns};
use planish_ir::{Block, Function, IntPred, Value, sign_extend};

/// A condition holds in the first `passes` iterations, a 64-bit number.
#[derive(Clone, Debug)]
pub struct ExitCount {
    pub passes: Linear,
    /// Whether it is sure to fail in the next one.
    pub exact: bool,
}

impl Evolution<'_> {
    /// For a block that runs in each iteration and may leave the loop.
    pub fn exit_count(&mut self, f: &Function, block: Block) -> Option<ExitCount> {
        let (condition, stays) =
            self.current.exit_test(f, block).filter(|_| self.current.runs_each_iteration(block))?;
        let is_sole = self.current.loops.exit_edges(f, self.current.id).nth(1).is_none();
        self.count_condition(f, condition, stays, is_sole, 4)
    }

    /// How long `condition` comes out as `truth`, wherever it is tested.
    pub fn holds_for(&mut self, f: &Function, condition: Value, truth: bool) -> Option<ExitCount> {
        self.count_condition(f, condition, truth, false, 4)
    }

    /// How often the back edge is taken, for a loop that only its latch leaves.
    pub fn back_edges(&mut self, f: &Function) -> Option<Linear> {
        self.current.only_exit(f)?;
        self.exit_count(f, self.current.latch).filter(|count| count.exact).map(|count| count.passes)
    }

    /// A bound on how often the back edge is taken.
    pub fn max_back_edges(&mut self, f: &Function) -> Option<u64> {
        const MAX_EXITS: usize = 16;
        if self.max_back_edges.is_none() {
            self.max_back_edges = Some(None);
            let current = self.current;
            let tests = current
                .blocks()
                .iter()
                .rev()
                .filter(|&&block| current.runs_each_iteration(block) && current.is_exiting(f, block));
            let bound = |&block: &Block| {
                let count = self.exit_count(f, block).filter(|count| count.exact)?;
                Some(self.range(f, &count.passes).umax)
            };
            self.max_back_edges = Some(tests.take(MAX_EXITS).filter_map(bound).min());
        }
        self.max_back_edges.flatten()
    }

    /// The lesser of two counts.
    pub fn minimum(&mut self, f: &Function, left: Linear, right: Linear) -> Linear {
        if self.proves(f, IntPred::Ule, &left, &right) {
            left
        } else if self.proves(f, IntPred::Ule, &right, &left) {
            right
        } else {
            self.intern(left.bits, Compound::Minimum(left, right))
        }
    }

    /// With `is_sole`, nothing else ends the loop, so the condition must fail before a promise not to wrap does.
    fn count_condition(
        &mut self,
        f: &Function,
        condition: Value,
        truth: bool,
        is_sole: bool,
        depth: u32,
    ) -> Option<ExitCount> {
        if self.current.is_invariant(f, condition) {
            let (tested, wanted) = (self.of(f, condition)?.start, Linear::constant(1, truth.into()));
            return Some(ExitCount {
                passes: self.when(f, IntPred::Eq, &tested, &wanted, Linear::constant(64, -1)),
                exact: false,
            });
        }
        let depth = depth.checked_sub(1)?;
        if let Some(inner) = f.as_not(condition) {
            return self.count_condition(f, inner, !truth, is_sole, depth);
        }
        if let Some((first, second)) = if truth { f.as_logical_and(condition) } else { f.as_logical_or(condition) } {
            let first = self.count_condition(f, first, truth, false, depth)?;
            let second = self.count_condition(f, second, truth, false, depth)?;
            // The second may be poison where the first fails, and so may its count.
            let exact = first.exact && second.exact && f.as_select(condition).is_none();
            return Some(ExitCount { passes: self.minimum(f, first.passes, second.passes), exact });
        }
        let count = self.count_comparison(f, Comparison::of(f, condition, truth)?, is_sole)?;
        Some(ExitCount { passes: self.extend(f, &count.passes, false), ..count })
    }

    fn count_comparison(&mut self, f: &Function, test: Comparison, is_sole: bool) -> Option<ExitCount> {
        let (left, right) = (self.of(f, test.left)?, self.of(f, test.right)?);
        if left.is_invariant() && !right.is_invariant() {
            return self.count_comparison(
                f,
                Comparison { pred: test.pred.swapped(), left: test.right, right: test.left },
                is_sole,
            );
        }
        if self.cx.layout.is_non_integral(f.ty(test.left)) && (left.base != right.base || !test.pred.is_equality()) {
            return None;
        }
        let step = left.step.clone().minus(&right.step).as_constant().filter(|&step| step != 0 && step != i64::MIN)?;
        match test.pred {
            _ if left.start.bits == 1 => None,
            IntPred::Eq => {
                let once = Linear::constant(left.start.bits, 1);
                Some(ExitCount { passes: self.when(f, IntPred::Eq, &left.first(), &right.first(), once), exact: true })
            }
            IntPred::Ne => {
                let distance = right.first().minus(&left.first()).times(step.signum());
                let size = step.unsigned_abs();
                let divides = |number: i64| number.unsigned_abs().is_multiple_of(size);
                let lands = match distance.as_unsigned() {
                    Some(distance) => distance.is_multiple_of(size),
                    None => {
                        size.is_power_of_two()
                            && divides(distance.constant)
                            && distance.terms.iter().all(|term| self.is_multiple(f, *term, size))
                    }
                };
                let must_land = is_sole
                    && right.is_invariant()
                    && [true, false].iter().any(|&signed| self.never_wraps(f, test.left, signed));
                let exact = lands || must_land;
                Some(ExitCount { passes: self.divided(distance, size, exact), exact })
            }
            _ if right.is_invariant() => Some(self.count_ordering(f, test, &left, right.first(), step, is_sole)),
            _ => None,
        }
    }

    fn is_multiple(&self, f: &Function, (atom, factor): (Atom, i64), power_of_two: u64) -> bool {
        let zeros = match atom {
            Atom::Value(value) if f.ty(value).is_int() => crate::facts::known_bits(f, self.cx, value).trailing_zeros(),
            _ => 0,
        };
        zeros + factor.trailing_zeros() >= power_of_two.trailing_zeros()
    }

    fn count_ordering(
        &mut self,
        f: &Function,
        test: Comparison,
        moving: &Recurrence,
        limit: Linear,
        step: i64,
        is_sole: bool,
    ) -> ExitCount {
        use IntPred::*;
        let (pred, start, size, bits) = (test.pred, moving.first(), step.unsigned_abs(), limit.bits);
        let (is_upper, is_strict) = (matches!(pred, Ult | Ule | Slt | Sle), matches!(pred, Ult | Ugt | Slt | Sgt));
        // The end of the type that the value moves towards.
        let lowest = if pred.is_signed() { sign_extend(1 << (bits - 1), bits) } else { 0 };
        let end = Linear::constant(bits, if step > 0 { lowest.wrapping_sub(1) } else { lowest });
        let towards = |from: &Linear, to: &Linear| to.clone().minus(from).times(step.signum());
        if is_upper != (step > 0) {
            // It moves away from the limit, and passes until it wraps.
            let passes = self.quotient(towards(&start, &end), size).offset(1);
            return ExitCount { passes: self.when(f, pred, &start, &limit, passes), exact: size == 1 && is_strict };
        }
        let headroom = self.range(f, &towards(&limit, &end)).umin;
        let promised = is_sole && self.never_wraps(f, test.left, pred.is_signed());
        let exact = promised || headroom >= size - u64::from(is_strict);
        let last = |from: &Linear| towards(from, &limit).offset(-i64::from(is_strict));
        // A rotated loop is entered only if the value one step earlier passed.
        let earlier = start.clone().offset(-step);
        let steps_safely = size == 1 && is_strict
            || (promised
                && f.operands(test.left).len() == 2
                && !f.is_phi(test.left)
                && self.of(f, f.operand(test.left, 0)).is_some_and(|before| before.first() == earlier));
        if steps_safely && self.proves(f, pred, &earlier, &limit) {
            return ExitCount { passes: self.quotient(last(&earlier), size), exact };
        }
        let passes = self.quotient(last(&start), size).offset(1);
        let or_equal = if is_upper { [Ule, Sle] } else { [Uge, Sge] }[usize::from(pred.is_signed())];
        if size == 1 && is_strict && self.proves(f, or_equal, &start, &limit) {
            return ExitCount { passes, exact };
        }
        ExitCount { passes: self.when(f, pred, &start, &limit, passes), exact }
    }

    fn quotient(&mut self, sum: Linear, divisor: u64) -> Linear {
        self.divided(sum, divisor, false)
    }

    fn divided(&mut self, sum: Linear, divisor: u64, exact: bool) -> Linear {
        match sum.as_unsigned() {
            Some(value) => Linear::constant(sum.bits, (value / divisor) as i64),
            None if divisor == 1 => sum,
            None => self.intern(sum.bits, Compound::Quotient { sum, divisor, exact }),
        }
    }

    fn when(&mut self, f: &Function, pred: IntPred, left: &Linear, right: &Linear, value: Linear) -> Linear {
        if self.proves(f, pred, left, right) {
            value
        } else if self.proves(f, pred.inverse(), left, right) {
            Linear::constant(value.bits, 0)
        } else {
            self.intern(value.bits, Compound::When(pred, left.clone(), right.clone(), value))
        }
    }
}

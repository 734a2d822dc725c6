//! Lowers a `switch` to a balanced tree whose leaves are jump tables, bit tests and short chains of compares.

use super::branches::set_weights;
use super::edges::forwarding_block;
use planish_analysis::control::branch_weights;
use planish_ir::{BinOp, Block, Builder, Context, Function, IntPred, Op, Place, Type, Value, low_mask};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const MIN_TABLE_RANGES: usize = 4;
/// A table may have this many entries for each range of cases.
const MAX_SPARSENESS: u64 = 10;
const MAX_CHAIN: usize = 3;

/// Neighbouring cases with one target. The bounds are signed and inclusive.
#[derive(Clone, Copy)]
struct Range {
    low: i64,
    high: i64,
    target: Block,
    weight: u64,
}

struct Lowering<'a> {
    b: Builder<'a>,
    value: Value,
    default: Block,
    default_weight: u64,
    /// Whether the value is sure to be one of the cases.
    exhaustive: bool,
}

pub(super) fn lower_switch(f: &mut Function, cx: &Context, switch: Value) {
    let (block, operands, loc) = (f.block(switch), f.operands(switch).to_vec(), f.loc(switch));
    let mut targets = f.succs(block).to_vec();
    let exhaustive = f.first_inst(targets[0]).is_some_and(|first| f.op(first) == Op::Unreachable);
    let weights = branch_weights(f, cx, switch, targets.len());
    let weight = |index: usize| weights.as_ref().map_or(2, |weights| weights[index]);
    // Without phis in the targets, edges can be made freely.
    let mut vias = FxHashMap::default();
    for target in &mut targets {
        if f.has_phis(*target) {
            *target = *vias.entry(*target).or_insert_with(|| forwarding_block(f, block, *target));
        }
    }
    let end = f.set_terminator(block, Op::Unreachable, &[], &[]);
    f.erase(end);
    let b = Builder { loc, ..Builder::at_end(f, cx, block) };
    let mut lowering = Lowering { b, value: operands[0], default: targets[0], default_weight: weight(0), exhaustive };
    let bits = lowering.b.f.ty(lowering.value).scalar_bits();
    if bits > 64 {
        for (&case, &target) in operands.iter().zip(&targets).skip(1) {
            let matches = lowering.b.icmp(IntPred::Eq, lowering.value, case);
            lowering.leave_if(matches, target, [1, operands.len() as u64]);
        }
        lowering.b.jump(targets[0]);
        return;
    }
    let case = |index: usize| {
        let value = lowering.b.f.as_signed(operands[index]).expect("a case is a constant");
        Range { low: value, high: value, target: targets[index], weight: weight(index) }
    };
    let mut ranges: Vec<Range> = (1..operands.len()).map(case).filter(|case| case.target != targets[0]).collect();
    ranges.sort_unstable_by_key(|range| range.low);
    ranges.dedup_by(|next, range| {
        let joins = next.target == range.target && next.low - 1 == range.high;
        if joins {
            (range.high, range.weight) = (next.high, range.weight + next.weight);
        }
        joins
    });
    let largest = (low_mask(bits) >> 1) as i64;
    lowering.lower(&ranges, (!largest, largest));
}

fn total_weight(ranges: &[Range]) -> u64 {
    ranges.iter().map(|range| range.weight).sum()
}

impl Lowering<'_> {
    /// Branches to `target` if `condition` holds, and goes on building where it does not.
    fn leave_if(&mut self, condition: Value, target: Block, weights: [u64; 2]) {
        let rest = self.b.f.add_block_after(self.b.block());
        self.branch(condition, target, rest, weights);
        self.b.place = Place::End(rest);
    }

    fn branch(&mut self, condition: Value, if_true: Block, if_false: Block, weights: [u64; 2]) {
        let branch = self.b.branch(condition, if_true, if_false);
        // Paths that end in `unreachable` are better judged by the usual guesses.
        let fails = |block| self.b.f.last_inst(block).is_some_and(|last| self.b.f.op(last) == Op::Unreachable);
        if weights[0] != weights[1] && !fails(if_true) && !fails(if_false) {
            set_weights(self.b.f, self.b.cx, branch, &weights);
        }
    }

    fn distance_from(&mut self, low: i64) -> Value {
        if low == 0 { self.value } else { self.b.binary_imm(BinOp::Add, self.value, low.wrapping_neg()) }
    }

    /// The value is known to lie within `known`. Each level drops a quarter of the ranges, so the depth is small.
    fn lower(&mut self, ranges: &[Range], known: (i64, i64)) {
        let (Some(first), Some(last)) = (ranges.first(), ranges.last()) else {
            self.b.jump(self.default);
            return;
        };
        let span = last.high.abs_diff(first.low);
        let mut targets = SmallVec::<[Block; 4]>::new();
        for range in ranges {
            if targets.len() <= MAX_CHAIN && !targets.contains(&range.target) {
                targets.push(range.target);
            }
        }
        if span < 64 && targets.len() <= MAX_CHAIN && ranges.len() >= [0, 3, 5, 6][targets.len()] {
            self.test_bits(ranges, &targets, known);
        } else if ranges.len() >= MIN_TABLE_RANGES && span < MAX_SPARSENESS * ranges.len() as u64 + 32 {
            self.jump_through_table(ranges, known);
        } else if ranges.len() <= MAX_CHAIN {
            self.compare_in_turn(ranges, known);
        } else {
            // Splitting at the widest gap near the middle keeps dense runs together.
            let (quarter, middle) = (ranges.len().div_ceil(4), ranges.len() / 2);
            let gap = |&at: &usize| (ranges[at].low.abs_diff(ranges[at - 1].high), usize::MAX - at.abs_diff(middle));
            let (below, above) = ranges.split_at((quarter..=ranges.len() - quarter).max_by_key(gap).unwrap_or(middle));
            let (pivot, lower) = (above[0].low, self.b.f.add_block_after(self.b.block()));
            let is_below = self.b.icmp_imm(IntPred::Slt, self.value, pivot);
            self.leave_if(is_below, lower, [total_weight(below), total_weight(above)]);
            self.lower(above, (pivot, known.1));
            self.b.place = Place::End(lower);
            self.lower(below, (known.0, pivot - 1));
        }
    }

    fn compare_in_turn(&mut self, ranges: &[Range], known: (i64, i64)) {
        let covered: u128 = ranges.iter().map(|range| u128::from(range.high.abs_diff(range.low)) + 1).sum();
        let exhaustive = self.exhaustive || covered > u128::from(known.1.abs_diff(known.0));
        let mut ranges = SmallVec::<[Range; MAX_CHAIN]>::from_slice(ranges);
        ranges.sort_by_key(|range| std::cmp::Reverse(range.weight));
        let last = if exhaustive { ranges.pop() } else { None };
        let (otherwise, mut rest) = last.map_or((self.default, self.default_weight), |last| (last.target, last.weight));
        rest += total_weight(&ranges);
        for (index, range) in ranges.iter().enumerate() {
            let matches = if range.low == range.high {
                self.b.icmp_imm(IntPred::Eq, self.value, range.low)
            } else {
                let distance = self.distance_from(range.low);
                self.b.icmp_imm(IntPred::Ule, distance, range.high.wrapping_sub(range.low))
            };
            rest -= range.weight;
            if index + 1 == ranges.len() {
                return self.branch(matches, range.target, otherwise, [range.weight, rest]);
            }
            self.leave_if(matches, range.target, [range.weight, rest]);
        }
        self.b.jump(otherwise);
    }

    /// The value's distance from `low` as an `i64`, on a path where the value is at most the last case.
    fn checked_index(&mut self, ranges: &[Range], low: i64, known: (i64, i64)) -> Value {
        let (distance, high) = (self.distance_from(low), ranges[ranges.len() - 1].high);
        if !self.exhaustive && (known.0 < low || known.1 > high) {
            let outside = self.b.icmp_imm(IntPred::Ugt, distance, high.wrapping_sub(low));
            self.leave_if(outside, self.default, [self.default_weight, total_weight(ranges)]);
        }
        self.b.resize(distance, Type::I64, false)
    }

    fn jump_through_table(&mut self, ranges: &[Range], known: (i64, i64)) {
        let low = if (0..=4).contains(&ranges[0].low) { 0 } else { ranges[0].low };
        let index = self.checked_index(ranges, low, known);
        let mut table = Vec::new();
        for range in ranges {
            table.resize(range.low.abs_diff(low) as usize, if self.exhaustive { range.target } else { self.default });
            table.resize(range.high.abs_diff(low) as usize + 1, range.target);
        }
        self.b.terminate(Op::Switch, &[index], &table);
    }

    fn test_bits(&mut self, ranges: &[Range], targets: &[Block], known: (i64, i64)) {
        let low = if ranges[0].low >= 0 && ranges[ranges.len() - 1].high < 64 { 0 } else { ranges[0].low };
        let index = self.checked_index(ranges, low, known);
        let mut rest = total_weight(ranges) + self.default_weight;
        for &target in targets {
            let (mut set, mut weight) = (0, 0);
            for range in ranges.iter().filter(|range| range.target == target) {
                set |= low_mask((range.high - range.low) as u32 + 1) << (range.low - low);
                weight += range.weight;
            }
            let set = self.b.int(Type::I64, set as i64);
            let shifted = self.b.binary(BinOp::LShr, set, index);
            let bit = self.b.binary_imm(BinOp::And, shifted, 1);
            let matches = self.b.icmp_imm(IntPred::Ne, bit, 0);
            rest -= weight;
            if Some(&target) == targets.last() {
                return self.branch(matches, target, self.default, [weight, rest]);
            }
            self.leave_if(matches, target, [weight, rest]);
        }
    }
}

//! `correlated-propagation`: what the branches on the way to an instruction say about its operands.
//!
//! One walk down the dominator tree keeps a range for each integer, narrowed by each branch and restored on the way
//! back, and the comparisons between variables that hold.

use crate::cfg::retain_cases;
use crate::combine::without_overflow_check;
use planish_analysis::facts::{
    Comparison, Patterns, Range, edge_condition, null_is_invalid, range_of, range_of_operation, visit_implied,
};
use planish_ir::{
    BinOp, Block, Builder, CastOp, Context, DomTree, EntityRef, Flags, Function, IntPred, Intrinsic, Op, Result, Type,
    Value,
};
use planish_pass::Analyses;
use planish_rewrite::values::{erase_if_dead, fold_terminator, replace_and_erase};
use smallvec::SmallVec;

const NONE: u32 = u32::MAX;

/// What is known of one value where the walk stands.
#[derive(Clone, Copy)]
struct Knowledge {
    /// An index of `ranges`. A pointer with any is not null.
    range: u32,
    /// The newest entry of `relations` that has the value on its left.
    relation: u32,
}

struct Walk<'a> {
    f: &'a mut Function,
    cx: &'a Context,
    tree: &'a DomTree,
    /// By value.
    known: Vec<Knowledge>,
    ranges: Vec<Range>,
    relations: Vec<(Comparison, u32)>,
    undo: Vec<(Value, Knowledge)>,
    /// By value, for a phi: how many edges have been seen, and the index of the union of what they bring.
    arrived: Vec<(u32, u32)>,
    decided: usize,
}

pub fn correlated_propagation(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let (tree, version) = (analyses.get::<DomTree>(f, cx), f.cfg_version());
    let (known, arrived) =
        (vec![Knowledge { range: NONE, relation: NONE }; f.value_count()], vec![(0, NONE); f.value_count()]);
    let mut walk = Walk {
        f,
        cx,
        tree: &tree,
        known,
        ranges: Vec::new(),
        relations: Vec::new(),
        undo: Vec::new(),
        arrived,
        decided: 0,
    };
    let (mut open, mut settled) = (Vec::<(Block, usize)>::new(), Vec::new());
    for &block in tree.preorder() {
        while let Some((_, mark)) = open.pop_if(|(upper, _)| !tree.dominates(*upper, block)) {
            walk.restore(mark);
        }
        open.push((block, walk.undo.len()));
        if let Some(pred) = walk.f.single_pred(block) {
            walk.assume_edge(pred, block);
        }
        let mut insts = walk.f.walk(block);
        while let Some(inst) = insts.next(walk.f) {
            walk.visit(inst);
        }
        walk.feed_phis(block);
        let end = walk.f.terminator(block);
        match (walk.f.op(end), walk.f.operands(end).first()) {
            (Op::Switch, Some(&tested)) => settled.push((block, walk.range(tested))),
            (Op::CondBr, Some(&tested)) if walk.f.is_constant(tested) => settled.push((block, None)),
            _ => {}
        }
    }
    analyses.env.count("correlated-propagation", "values decided", walk.decided);
    for (block, range) in settled {
        if let Some(range) = range {
            retain_cases(f, cx, block, |f, case, _| f.as_unsigned(case).is_none_or(|case| range.contains(case)));
        }
        fold_terminator(f, cx, block);
    }
    if f.cfg_version() != version {
        f.remove_unreachable_blocks();
    }
    Ok(())
}

#[inline]
fn is_tracked(ty: Type) -> bool {
    ty.is_int() && ty.scalar_bits() <= 64
}

impl Walk<'_> {
    fn restore(&mut self, mark: usize) {
        self.undo.drain(mark..).rev().for_each(|(value, old)| self.known[value.index()] = old);
    }

    #[inline]
    fn tracked_range(&self, value: Value) -> Range {
        let bits = self.f.ty(value).scalar_bits();
        match (self.f.op(value), self.known.get(value.index()).and_then(|known| self.ranges.get(known.range as usize)))
        {
            (Op::Int(constant), _) => Range::constant(bits, constant),
            (_, Some(&range)) => range,
            (Op::Arg(_), _) => range_of(self.f, self.cx, value).unwrap_or(Range::full(bits)),
            _ => Range::full(bits),
        }
    }

    #[inline]
    fn range(&self, value: Value) -> Option<Range> {
        is_tracked(self.f.ty(value)).then(|| self.tracked_range(value))
    }

    /// Until the walk leaves the current block's subtree.
    fn set_range(&mut self, value: Value, range: Range) {
        if let Some(known) = self.known.get_mut(value.index()).filter(|_| !self.f.is_constant(value)) {
            self.undo.push((value, *known));
            known.range = self.ranges.len() as u32;
            self.ranges.push(range);
        }
    }

    /// Narrows a value, and what it was plainly computed from.
    fn narrow(&mut self, value: Value, range: Range) {
        let old = self.tracked_range(value);
        let new = old.refine(range);
        if new == old {
            return;
        }
        self.set_range(value, new);
        if let Some((source, step)) = self.f.as_binary_imm(value, BinOp::Add) {
            let before = new.binary(BinOp::Sub, self.f.flags(value), Range::constant(new.bits, step));
            self.set_range(source, self.tracked_range(source).refine(before));
        } else if let Some((source, signed)) = self.f.as_extension(value) {
            self.set_range(
                source,
                self.tracked_range(source).refine(new.resize(self.f.ty(source).scalar_bits(), signed)),
            );
        }
    }

    fn assume_edge(&mut self, from: Block, to: Block) {
        let end = self.f.terminator(from);
        if let Some((condition, truth)) = edge_condition(self.f, from, to) {
            self.assume(condition, truth);
        } else if matches!(self.f.op(end), Op::Switch) && self.f.succs(from).len() <= 32 && self.f.succs(from)[0] != to
        {
            let cases = (1..self.f.succs(from).len()).filter(|&index| self.f.succs(from)[index] == to);
            if let Some(range) = cases.filter_map(|index| self.range(self.f.operand(end, index))).reduce(Range::union) {
                self.narrow(self.f.operand(end, 0), range);
            }
        }
    }

    fn assume(&mut self, condition: Value, truth: bool) {
        let mut parts = SmallVec::<[(Value, bool); 4]>::new();
        visit_implied(self.f, condition, truth, &mut |part, truth| parts.push((part, truth)));
        for (part, truth) in parts {
            self.set_range(part, Range::constant(1, truth.into()));
            let Some(test) = Comparison::of(self.f, part, truth) else { continue };
            for test in [test, Comparison { pred: test.pred.swapped(), left: test.right, right: test.left }] {
                if self.f.is_constant(test.left) || test.left.index() >= self.known.len() {
                    continue;
                }
                if let Some(range) =
                    self.range(test.left).and_then(|range| range.satisfying(test.pred, self.tracked_range(test.right)))
                {
                    self.narrow(test.left, range);
                }
                if test.pred == IntPred::Ne || self.f.as_unsigned(test.right).is_none() {
                    let known = &mut self.known[test.left.index()];
                    self.undo.push((test.left, *known));
                    self.relations.push((test, std::mem::replace(&mut known.relation, self.relations.len() as u32)));
                }
            }
        }
    }

    /// Tells the phis of the successors what this block hands them.
    fn feed_phis(&mut self, block: Block) {
        const MAX_INPUTS: usize = 16;
        for index in 0..self.f.succs(block).len() {
            let (succ, mark) = (self.f.succs(block)[index], self.undo.len());
            if !self.f.has_phis(succ) || self.f.preds(succ).len() > MAX_INPUTS || self.tree.dominates(succ, block) {
                continue;
            }
            self.assume_edge(block, succ);
            let mut phis = self.f.walk(succ);
            while let Some(phi) = phis.next(self.f).filter(|&phi| self.f.is_phi(phi)) {
                if let Some((condition, if_true, if_false)) =
                    self.f.incoming_from(phi, block).and_then(|input| self.f.as_select(input))
                    && let Some(truth) = self.range(condition).and_then(Range::single)
                {
                    self.f.set_incoming_from(phi, block, if truth != 0 { if_true } else { if_false });
                }
                let counted = self.range_up_to_limit(phi, block);
                if let Some(range) = counted.or_else(|| self.range(self.f.incoming_from(phi, block)?)) {
                    let (count, union) = &mut self.arrived[phi.index()];
                    *count += 1 + u32::from(counted.is_some());
                    match self.ranges.get_mut(*union as usize) {
                        Some(union) => *union = union.union(range),
                        None => {
                            *union = self.ranges.len() as u32;
                            self.ranges.push(range);
                        }
                    }
                }
            }
            self.restore(mark);
        }
    }

    /// All the values of a counter that comes in from `entry`, and steps by one until it equals a limit that it has not
    /// passed. Julia's loops are so, and promise nothing about wrapping.
    fn range_up_to_limit(&mut self, phi: Value, entry: Block) -> Option<Range> {
        let (f, header) = (&*self.f, self.f.block(phi));
        let (latch, next) = f.incoming(phi).find(|input| input.0 != entry).filter(|_| f.operands(phi).len() == 2)?;
        let step = f
            .as_binary_imm(next, BinOp::Add)
            .filter(|parts| parts.0 == phi && is_tracked(f.ty(phi)))
            .and(f.as_signed(*f.operands(next).get(1)?))?;
        // The test may be a few jumps before the back edge.
        let mut edges =
            std::iter::successors(Some((latch, header)), |edge| Some((f.single_pred(edge.0)?, edge.0))).take(3);
        let (condition, truth) = edges.find_map(|(from, to)| edge_condition(f, from, to))?;
        let test =
            Comparison::of(f, condition, truth).filter(|test| test.pred == IntPred::Ne && step.unsigned_abs() == 1)?;
        let (start, limit) = (
            f.incoming_from(phi, entry)?,
            if test.left == phi { test.right } else { (test.right == phi).then_some(test.left)? },
        );
        f.block_of(limit).is_none_or(|home| home != header && self.tree.dominates(home, header)).then_some(())?;
        // The test that guards the loop may be of what the limit is made from.
        let mut last = self.tracked_range(limit);
        if f.as_min_max(limit).is_some() || f.op(limit) == Op::Select {
            last = last.refine(range_of_operation(f, self.cx, limit, |operand| self.tracked_range(operand)));
        }
        let (first, pred) = (self.tracked_range(start), if step > 0 { IntPred::Sle } else { IntPred::Sge });
        first
            .compare(pred, last)
            .or_else(|| self.decide(Comparison { pred, left: start, right: limit }))
            .filter(|&holds| holds)?;
        let (mut range, (low, high)) = (Range::full(first.bits), if step > 0 { (first, last) } else { (last, first) });
        (range.smin, range.smax) = (low.smin, high.smax.max(low.smin));
        if f.has_one_use(next) {
            self.f.set_flags(next, self.f.flags(next) | Flags::NSW);
        }
        Some(Range::full(range.bits).refine(range))
    }

    /// Whether a test on the way here has shown `value` to be a multiple of `power`, a power of two.
    fn is_multiple(&self, value: Value, power: u64) -> bool {
        let shows_it = |user: Value| {
            self.f.as_binary_imm(user, BinOp::And).is_some_and(|(_, mask)| !mask & (power - 1) == 0)
                && self.tracked_range(user).single() == Some(0)
        };
        self.f.users(value).take(8).any(shows_it)
    }

    fn relations_of(&self, value: Value) -> impl Iterator<Item = Comparison> {
        const MAX_RELATIONS: usize = 12;
        let first = self.known.get(value.index()).and_then(|known| self.relations.get(known.relation as usize));
        std::iter::successors(first, |entry| self.relations.get(entry.1 as usize))
            .take(MAX_RELATIONS)
            .map(|entry| entry.0)
    }

    fn decide(&self, asked: Comparison) -> Option<bool> {
        let ranges = self.range(asked.left).zip(self.range(asked.right));
        if let Some(outcome) = ranges.and_then(|(left, right)| left.compare(asked.pred, right)) {
            return Some(outcome);
        }
        if asked.pred.is_equality()
            && self.f.ty(asked.left).is_ptr()
            && self.f.is_zero(asked.right)
            && self.known.get(asked.left.index())?.range != NONE
        {
            return Some(asked.pred == IntPred::Ne);
        }
        let either_sign = ranges.is_some_and(|(left, right)| left.is_non_negative() && right.is_non_negative());
        let implied = |asked: Comparison| {
            let other = Comparison { pred: asked.pred.other_signedness(), ..asked };
            self.relations_of(asked.left).find_map(|known| {
                known.implies(self.f, asked).or_else(|| known.implies(self.f, other).filter(|_| either_sign))
            })
        };
        implied(asked).or_else(|| {
            // x - 1 < n is x <= n, and x + 1 <= n is x < n, unless the step wraps.
            let ((left, _), (x, _)) = (ranges?, self.f.as_binary_imm(asked.left, BinOp::Add)?);
            let (step, of_x) = (self.f.as_signed(self.f.operand(asked.left, 1))?, self.tracked_range(x));
            let pred = match (asked.pred, step) {
                (IntPred::Ult, -1) if of_x.umin > 0 => IntPred::Ule,
                (IntPred::Uge, -1) if of_x.umin > 0 => IntPred::Ugt,
                (IntPred::Slt, -1) if of_x.smin > Range::full(left.bits).smin => IntPred::Sle,
                (IntPred::Sle, 1) if of_x.smax < Range::full(left.bits).smax => IntPred::Slt,
                _ => return None,
            };
            implied(Comparison { pred, left: x, right: asked.right }).filter(|_| of_x.is_non_negative() || !either_sign)
        })
    }

    fn replace(&mut self, inst: Value, value: Value) {
        self.decided += 1;
        replace_and_erase(self.f, self.cx, inst, value);
    }

    #[inline]
    fn visit(&mut self, inst: Value) {
        let (op, ty) = (self.f.op(inst), self.f.ty(inst));
        match op {
            Op::Load(access) | Op::Store(access) if !access.volatile => {
                let address = self.f.address(inst).filter(|&address| {
                    self.f.ty(address) == Type::PTR
                        && self.known.get(address.index()).is_some_and(|known| known.range == NONE)
                });
                if let Some(address) = address
                    .filter(|&address| self.f.use_count(address) > 1 && null_is_invalid(self.f, self.cx, Type::PTR))
                {
                    self.set_range(address, Range::full(1));
                }
            }
            Op::ICmp(pred) if ty == Type::I1 => {
                let (left, right) = self.f.pair(inst);
                if let Some(outcome) = self.decide(Comparison { pred, left, right }) {
                    let outcome = self.f.bool(self.cx, outcome);
                    self.replace(inst, outcome);
                }
                return;
            }
            Op::Select | Op::CondBr
                if let Some(truth) = self.range(self.f.operand(inst, 0)).and_then(Range::single) =>
            {
                if op == Op::Select {
                    return self.replace(inst, self.f.operand(inst, if truth != 0 { 1 } else { 2 }));
                }
                let (old, truth) = (self.f.operand(inst, 0), self.f.bool(self.cx, truth != 0));
                self.f.set_operand(inst, 0, truth);
                erase_if_dead(self.f, self.cx, old);
            }
            Op::Call(_) if let Some(value) = self.simplify_call(inst) => return self.replace(inst, value),
            _ => {}
        }
        if !is_tracked(ty) || inst.index() >= self.known.len() {
            return;
        }
        let range = match (op, self.arrived[inst.index()]) {
            (Op::Phi, (count, union)) if count as usize == self.f.operands(inst).len() && count > 0 => {
                self.ranges[union as usize]
            }
            (Op::Phi, _) => self.range_of_counter(inst),
            _ => range_of_operation(self.f, self.cx, inst, |operand| self.tracked_range(operand)),
        };
        if let Some(constant) = range.single().filter(|_| !matches!(op, Op::Load(_) | Op::Call(_) | Op::Invoke(_))) {
            let constant = self.f.int(self.cx, ty, constant as i64);
            return self.replace(inst, constant);
        }
        if !range.is_full() {
            self.known[inst.index()].range = self.ranges.len() as u32;
            self.ranges.push(range);
        }
        self.strengthen(inst, op);
    }

    /// A counter that rises without wrapping stays at or above where it came in, and one that falls at or below.
    fn range_of_counter(&self, phi: Value) -> Range {
        let (f, (count, union)) = (&*self.f, self.arrived[phi.index()]);
        let mut range = Range::full(f.ty(phi).scalar_bits());
        let step = |&input: &Value| {
            f.as_binary_imm(input, BinOp::Add)
                .filter(|parts| parts.0 == phi && f.flags(input).has(Flags::NSW))
                .and_then(|_| f.as_signed(f.operand(input, 1)))
        };
        let steps: SmallVec<[i64; 2]> = f.operands(phi).iter().take(16).filter_map(step).collect();
        if let Some(start) =
            self.ranges.get(union as usize).filter(|_| count as usize + steps.len() == f.operands(phi).len())
        {
            range.smin = if steps.iter().all(|&step| step >= 0) { start.smin } else { range.smin };
            range.smax = if steps.iter().all(|&step| step <= 0) { start.smax } else { range.smax };
        }
        Range::full(range.bits).refine(range)
    }

    fn simplify_call(&mut self, call: Value) -> Option<Value> {
        let (intrinsic, x) = (self.f.intrinsic(call)?, *self.f.operands(call).get(1)?);
        if let Some((pred, left, right)) = self.f.as_min_max(call) {
            let weak = IntPred::ALL[pred as usize + 1];
            let keeps_left = self
                .decide(Comparison { pred: weak, left, right })
                .or_else(|| self.decide(Comparison { pred, left, right }))?;
            return Some(if keeps_left { left } else { right });
        }
        match intrinsic {
            Intrinsic::Assume => {
                self.assume(x, true);
                None
            }
            Intrinsic::Abs => self.range(x)?.is_non_negative().then_some(x),
            _ if self.f.ty(call).is_aggregate() && self.f.operands(call).len() == 3 => {
                let ranges = [self.range(x), self.range(self.f.operand(call, 2))];
                without_overflow_check(&mut Builder::before(self.f, self.cx, call), call, |_, value| {
                    ranges[usize::from(value != x)]
                })
            }
            _ => None,
        }
    }

    /// Adds flags, and picks the unsigned or narrower form of an operation, where the ranges allow.
    #[inline]
    fn strengthen(&mut self, inst: Value, op: Op) {
        let flags = self.f.flags(inst);
        match op {
            Op::Cast(CastOp::SExt | CastOp::ZExt) if self.tracked_range(self.f.operand(inst, 0)).is_non_negative() => {
                self.f.set_op(inst, Op::Cast(CastOp::ZExt));
                self.f.set_flags(inst, Flags::NNEG);
            }
            Op::Binary(op) => {
                let (x, y) = self.f.pair(inst);
                let (left, right) = (self.tracked_range(x), self.tracked_range(y));
                let unsigned = match op {
                    BinOp::SDiv
                        if let Some(power) = right.single().filter(|&power| {
                            power.is_power_of_two()
                                && right.smin > 1
                                && !self.f.is_constant(x)
                                && self.is_multiple(x, power)
                        }) =>
                    {
                        let shift = self.f.int(self.cx, self.f.ty(inst), power.trailing_zeros().into());
                        return self.f.rewrite(inst, Op::Binary(BinOp::AShr), &[x, shift]);
                    }
                    _ if left.is_full() => return,
                    BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl => {
                        return self.f.set_flags(inst, flags | left.no_wrap_flags(op, right));
                    }
                    BinOp::And
                        if right.single().is_some_and(|mask| mask & mask.wrapping_add(1) == 0 && left.umax <= mask) =>
                    {
                        return self.replace(inst, x);
                    }
                    BinOp::URem if left.umax < right.umin => return self.replace(inst, x),
                    BinOp::AShr if left.is_non_negative() => return self.f.set_op(inst, Op::Binary(BinOp::LShr)),
                    BinOp::SDiv | BinOp::UDiv if left.is_non_negative() && right.is_non_negative() => BinOp::UDiv,
                    BinOp::SRem | BinOp::URem if left.is_non_negative() && right.is_non_negative() => BinOp::URem,
                    _ => return,
                };
                self.f.set_op(inst, Op::Binary(unsigned));
                if left.bits == 64 && left.umax.max(right.umax) <= u32::MAX.into() && right.single().is_none() {
                    let mut b = Builder::before(self.f, self.cx, inst);
                    let [x, y] = [x, y].map(|operand| b.resize(operand, Type::I32, false));
                    let narrow = b.binary_with(unsigned, flags, x, y);
                    self.f.rewrite(inst, Op::Cast(CastOp::ZExt), &[narrow]);
                }
            }
            _ => {}
        }
    }
}

//! Switches: making them from chains of tests, and unmaking those that are not worth a jump table.

use super::Cleaner;
use crate::intrinsics::weights_node;
use planish_analysis::control::branch_weights;
use planish_analysis::facts::{Patterns, known_bits, range_of};
use planish_ir::{BinOp, Block, Builder, Context, Function, IntPred, Op, Value, Word, low_mask};
use planish_rewrite::values::erase_if_dead;
use smallvec::SmallVec;

/// Keeps the cases of a block's switch for which `keep` accepts the constant and the target.
pub(crate) fn retain_cases(
    f: &mut Function,
    cx: &Context,
    block: Block,
    keep: impl Fn(&Function, Value, Block) -> bool,
) -> bool {
    let (switch, succs) = (f.terminator(block), f.succs(block));
    let is_kept = |&index: &usize| index == 0 || keep(f, f.operand(switch, index), succs[index]);
    if (0..succs.len()).all(|index| is_kept(&index)) {
        return false;
    }
    let kept: Vec<usize> = (0..succs.len()).filter(is_kept).collect();
    let (operands, targets): (Vec<Value>, Vec<Block>) =
        kept.iter().map(|&index| (f.operand(switch, index), succs[index])).unzip();
    let weights = branch_weights(f, cx, switch, succs.len())
        .map(|all| weights_node(cx, kept.iter().map(|&index| all[index] as u32)));
    f.set_operands(switch, &operands);
    f.set_succs(block, &targets);
    f.set_attachment(switch, Word::PROF, weights);
    true
}

pub(super) fn is_only_unreachable(f: &Function, block: Block) -> bool {
    f.op(f.first_non_phi(block)) == Op::Unreachable
}

impl Cleaner<'_> {
    pub(super) fn retain_cases(&mut self, block: Block, keep: impl Fn(&Function, Value, Block) -> bool) {
        self.lost_edge |= retain_cases(self.f, self.cx, block, keep);
    }

    pub(super) fn simplify_switch(&mut self, block: Block) -> bool {
        let (switch, version) = (self.f.terminator(block), self.f.version());
        let (tested, default) = (self.f.operand(switch, 0), self.f.succs(block)[0]);
        let Some(range) = range_of(self.f, self.cx, tested) else { return false };
        let known = known_bits(self.f, self.cx, tested);
        let is_possible = |case: u64| range.contains(case) && case & known.zeros == 0 && !case & known.ones == 0;
        self.retain_cases(block, |f, case, target| target != default && f.as_unsigned(case).is_some_and(is_possible));
        if self.f.version() != version {
            return true;
        }
        let cases = self.f.succs(block).len() as u64 - 1;
        let by_bits = 1u64.checked_shl((known.possible() & !known.ones).count_ones());
        let covers_all =
            by_bits == Some(cases) || range.umax - range.umin == cases - 1 || is_only_unreachable(self.f, default);
        if covers_all && !is_only_unreachable(self.f, default) && cases > 2 {
            let never = self.f.add_block_after(block);
            self.f.set_terminator(never, Op::Unreachable, &[], &[]);
            self.f.set_succ(block, 0, never);
            self.lost_edge = true;
            return true;
        }
        self.absorb_equality_test(block)
            || self.switch_on_select(block)
            || self.switch_to_branch(block, covers_all)
            || (self.options.switch_to_table && self.switch_to_table(block))
            || (self.options.forward_switch_condition && self.forward_condition(block))
    }

    /// Takes over the cases of the default block, if that does nothing but test the same value.
    pub(super) fn absorb_equality_test(&mut self, block: Block) -> bool {
        let f = &*self.f;
        let Some((tested, next, cases, targets)) = self.as_equality_test(block) else { return false };
        let Some((_, default, more_cases, more_targets)) = self.as_equality_test(next).filter(|test| test.0 == tested)
        else {
            return false;
        };
        let (own, end) = (f.terminator(block), f.terminator(next));
        let only_tests = f.insts(next).all(|inst| inst == end || (inst == f.operand(end, 0) && inst != tested));
        let agree = |succ: &Block| {
            f.phis(*succ)
                .all(|phi| f.incoming_from(phi, block).is_none_or(|own| Some(own) == f.incoming_from(phi, next)))
        };
        let is_annotated = |end: Value| !f.attachments(end).is_empty();
        if next == block || f.preds(next).len() != 1 || f.is_address_taken(next) {
            return false;
        }
        let searched: usize =
            f.succs(next).iter().filter(|&&succ| f.has_phis(succ)).map(|&succ| f.preds(succ).len()).sum();
        if !only_tests
            || !self.can_afford(cases.len() * more_cases.len() + searched)
            || is_annotated(own)
            || is_annotated(end)
            || !f.succs(next).iter().all(agree)
        {
            return false;
        }
        let added = || more_cases.iter().zip(more_targets).filter(|(case, _)| !cases.contains(case));
        let operands: Vec<Value> = [tested].iter().chain(cases).chain(added().map(|case| case.0)).copied().collect();
        let succs: Vec<Block> = [default].iter().chain(targets).chain(added().map(|case| case.1)).copied().collect();
        let condition = f.operand(own, 0);
        for &succ in [default].iter().chain(&succs[1 + cases.len()..]) {
            for phi in self.f.phis(succ).collect::<SmallVec<[Value; 8]>>() {
                let value = self.f.incoming_from(phi, next).expect("a phi has an entry for each edge");
                self.f.add_incoming(phi, block, value);
            }
        }
        self.f.set_terminator(block, Op::Switch, &operands, &succs);
        self.revisit_succs(next);
        self.f.erase_block(next);
        erase_if_dead(self.f, self.cx, condition);
        self.lost_edge = true;
        true
    }

    fn switch_on_select(&mut self, block: Block) -> bool {
        let (f, switch) = (&*self.f, self.f.terminator(block));
        let select = f.operand(switch, 0);
        let is_number = |value: Value| f.as_unsigned(value).is_some();
        let Some((condition, if_true, if_false)) =
            f.as_select(select).filter(|parts| is_number(parts.1) && is_number(parts.2))
        else {
            return false;
        };
        let target =
            |value: Value| f.succs(block)[f.operands(switch).iter().position(|&case| case == value).unwrap_or(0)];
        let succs = [target(if_true), target(if_false)];
        self.f.set_terminator(block, Op::CondBr, &[condition], &succs);
        erase_if_dead(self.f, self.cx, select);
        self.lost_edge = true;
        true
    }

    /// A switch with two targets, one of them for a run of cases, is a comparison.
    fn switch_to_branch(&mut self, block: Block, covers_all: bool) -> bool {
        let (f, switch, succs) = (&*self.f, self.f.terminator(block), self.f.succs(block));
        let (tested, hit) = (f.operand(switch, 0), succs[1]);
        let miss = if covers_all { *succs[1..].iter().find(|&&succ| succ != hit).unwrap_or(&hit) } else { succs[0] };
        if succs[1..].iter().any(|&succ| succ != hit && succ != miss) {
            return false;
        }
        let run_for = |target: Block| {
            let cases = (1..succs.len()).filter(|&index| succs[index] == target);
            let mut cases: SmallVec<[i64; 8]> =
                cases.map(|index| f.as_signed(f.operand(switch, index))).collect::<Option<_>>()?;
            cases.sort_unstable();
            let (first, count) = (*cases.first()?, cases.len() as u64);
            let is_run =
                cases[cases.len() - 1].abs_diff(first) == count - 1 && count <= low_mask(f.ty(tested).scalar_bits());
            (is_run && (count == 1 || self.options.switch_range_to_compare)).then_some((first, count))
        };
        let other_way = || Some((run_for(miss).filter(|_| covers_all)?, [miss, hit]));
        let Some(((first, count), targets)) = run_for(hit).map(|run| (run, [hit, miss])).or_else(other_way) else {
            return false;
        };
        let total = |weights: &[u64], target: Block| {
            weights.iter().zip(succs).filter(|entry| *entry.1 == target).map(|entry| entry.0).sum::<u64>() as u32
        };
        let weights = branch_weights(f, self.cx, switch, succs.len())
            .map(|all| weights_node(self.cx, targets.map(|target| total(&all, target))));
        let mut b = Builder::before(self.f, self.cx, switch);
        let condition = if count == 1 {
            b.icmp_imm(IntPred::Eq, tested, first)
        } else {
            let offset = if first == 0 { tested } else { b.binary_imm(BinOp::Add, tested, first.wrapping_neg()) };
            b.icmp_imm(IntPred::Ult, offset, count as i64)
        };
        let branch = b.branch(condition, targets[0], targets[1]);
        self.f.set_attachment(branch, Word::PROF, weights);
        self.lost_edge = true;
        true
    }

    /// Where two or more cases hand their own constant to one phi, they hand it the tested value instead.
    fn forward_condition(&mut self, block: Block) -> bool {
        const MAX_CASES: usize = 64;
        let (f, switch) = (&*self.f, self.f.terminator(block));
        let mut found = SmallVec::<[(Value, Block); 4]>::new();
        for (&case, &arm) in f.operands(switch).iter().zip(f.succs(block)).skip(1).take(MAX_CASES) {
            if f.preds(arm).len() == 1 && f.first_inst(arm).is_some_and(|first| f.op(first) == Op::Br) {
                found.extend(
                    f.phis(f.succs(arm)[0])
                        .filter(|&phi| f.incoming_from(phi, arm) == Some(case))
                        .map(|phi| (phi, arm)),
                );
            }
        }
        let (tested, mut changed) = (f.operand(switch, 0), false);
        for &(phi, arm) in found.iter().filter(|entry| found.iter().filter(|other| other.0 == entry.0).count() > 1) {
            self.f.set_incoming_from(phi, arm, tested);
            changed = true;
        }
        changed
    }
}

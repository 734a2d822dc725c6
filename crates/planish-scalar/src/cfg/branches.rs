//! Conditional branches.

use super::Cleaner;
use crate::intrinsics::weights_node;
use planish_analysis::control::branch_weights;
use planish_analysis::facts::{Patterns, implied_on_entry, is_safe_to_speculate};
use planish_ir::{Block, Builder, Context, Function, IntPred, Op, Place, Value, Word};
use planish_rewrite::values::{drop_position_facts, erase_if_dead};
use smallvec::SmallVec;

pub(crate) fn swap_weights(f: &mut Function, cx: &Context, inst: Value) {
    if let Some(weights) = branch_weights(f, cx, inst, 2) {
        f.set_attachment(inst, Word::PROF, Some(weights_node(cx, [weights[1] as u32, weights[0] as u32])));
    }
}

/// Makes a branch on `!c` a branch on `c`.
pub(crate) fn strip_negation(f: &mut Function, cx: &Context, branch: Value) -> bool {
    let (block, negation) = (f.block(branch), f.operand(branch, 0));
    let Some(condition) = f.as_not(negation).filter(|&condition| condition != negation) else { return false };
    f.set_operand(branch, 0, condition);
    f.set_succs(block, &[f.succs(block)[1], f.succs(block)[0]]);
    swap_weights(f, cx, branch);
    erase_if_dead(f, cx, negation);
    true
}

impl Cleaner<'_> {
    pub(super) fn simplify_branch(&mut self, block: Block) -> bool {
        let branch = self.f.terminator(block);
        for _ in 0..8 {
            if !strip_negation(self.f, self.cx, branch) {
                break;
            }
        }
        let condition = self.f.operand(branch, 0);
        if self.f.is_phi(condition) && self.f.block(condition) == block {
            if self.thread_constants(block, condition) {
                return true;
            }
        } else if let Some(truth) = implied_on_entry(self.f, block, condition, 1) {
            let truth = self.f.bool(self.cx, truth);
            self.f.set_operand(branch, 0, truth);
            erase_if_dead(self.f, self.cx, condition);
            return true;
        }
        (self.options.hoist_common && self.hoist_common(block))
            || (self.options.speculate && self.flatten(block))
            || self.absorb_equality_test(block)
            || (self.options.merge_branches && (self.merge_with_next_branch(block) || self.chain_to_switch(block)))
    }

    /// Where a block only branches on a phi, sends each predecessor that gives it a constant straight on.
    fn thread_constants(&mut self, block: Block, condition: Value) -> bool {
        let f = &*self.f;
        let stays_close = |phi: Value| {
            f.uses(phi)
                .all(|at| f.use_block(at) == block && f.block(at.user) != block || at.user == f.terminator(block))
        };
        if self.is_header(block) || f.first_non_phi(block) != f.terminator(block) || !f.phis(block).all(stays_close) {
            return false;
        }
        let can_leave = |pred: Block| {
            matches!(f.op(f.terminator(pred)), Op::Br | Op::CondBr)
                && f.succs(pred).iter().filter(|&&succ| succ == block).count() == 1
        };
        let decided = f.incoming(condition).filter(|&(pred, _)| can_leave(pred));
        let edges: SmallVec<[_; 4]> = decided
            .filter_map(|(pred, value)| Some((pred, f.succs(block)[usize::from(f.as_unsigned(value)? == 0)])))
            .collect();
        let mut changed = false;
        for (mut pred, target) in edges {
            if self.is_header(target) {
                continue;
            }
            if self.f.has_phis(target) && self.f.succs(pred).contains(&target) {
                pred = self.f.split_edge(pred, usize::from(self.f.succs(pred)[1] == block));
            }
            for phi in self.f.phis(target).collect::<SmallVec<[Value; 8]>>() {
                let value = self.f.incoming_from(phi, block).expect("a phi has an entry for each edge");
                let local =
                    (self.f.block_of(value) == Some(block)).then(|| self.f.incoming_from(value, pred)).flatten();
                self.f.add_incoming(phi, pred, local.unwrap_or(value));
            }
            self.f.replace_succ(pred, block, target);
            self.revisit(pred);
            changed = true;
        }
        changed
    }

    /// `if a { if b { X } else { Y } } else { Y }` becomes `if a && b { X } else { Y }`, when `b` is cheap.
    fn merge_with_next_branch(&mut self, block: Block) -> bool {
        let (f, cx, first) = (&*self.f, self.cx, self.f.terminator(block));
        let candidate = |side: usize| {
            let (next, shared) = (f.succs(block)[side], f.succs(block)[1 - side]);
            let second =
                Some(f.terminator(next)).filter(|&end| matches!(f.op(end), Op::CondBr) && f.preds(next).len() == 1)?;
            let shared_side = f.succs(next).iter().position(|&succ| succ == shared).filter(|_| next != block)?;
            let mut work = f.insts(next).take_while(|&inst| inst != second);
            let is_cheap = |inst: Value| {
                super::speculate::cost(f, inst) <= 1 && !f.ty(inst).is_vector() && is_safe_to_speculate(f, cx, inst)
            };
            let allowed = self.options.bonus_insts + usize::from(f.block_of(f.operand(second, 0)) == Some(next));
            let is_short = work.by_ref().take(allowed).all(is_cheap) && work.next().is_none();
            let agree = || f.phis(shared).all(|phi| f.incoming_from(phi, block) == f.incoming_from(phi, next));
            // A branch that nearly always skips the second test is better left alone.
            let skips =
                || branch_weights(f, cx, first, 2).is_some_and(|weights| weights[1 - side] > 99 * weights[side]);
            let is_movable =
                !f.is_address_taken(next) && f.succs(next)[1 - shared_side] != shared && !self.is_header(shared);
            (is_short
                && is_movable
                && (!f.has_phis(shared) || self.can_afford(f.preds(shared).len()))
                && agree()
                && !skips())
            .then_some((side, next, second, shared, shared_side))
        };
        let Some((side, next, second, shared, shared_side)) = candidate(0).or_else(|| candidate(1)) else {
            return false;
        };
        let (other, hints) = (f.succs(next)[1 - shared_side], f.attachment(second, Word::LOOP));
        let weights = branch_weights(f, cx, first, 2).zip(branch_weights(f, cx, second, 2));
        while let Some(inst) = self.f.first_inst(next).filter(|&inst| inst != second) {
            self.f.place(inst, Place::Before(first));
            drop_position_facts(self.f, cx, inst);
        }
        let (mut a, c) = (self.f.operand(first, 0), self.f.operand(second, 0));
        let mut b = Builder::before(self.f, cx, first);
        if 1 - side != shared_side {
            a = b.not(a);
        }
        let decided = b.int(planish_ir::Type::I1, (shared_side == 0).into());
        let condition = if shared_side == 0 { b.select(a, decided, c) } else { b.select(a, c, decided) };
        for phi in self.f.phis(other).collect::<SmallVec<[Value; 8]>>() {
            let value = self.f.incoming_from(phi, next).expect("a phi has an entry for each edge");
            self.f.add_incoming(phi, block, value);
        }
        let succs = if shared_side == 0 { [shared, other] } else { [other, shared] };
        let merged = self.f.set_terminator(block, Op::CondBr, &[condition], &succs);
        self.f.set_attachment(merged, Word::LOOP, hints);
        if let Some((outer, inner)) = weights {
            let share = |weights: &[u64], side: usize| weights[side] as f64 / (weights[0] + weights[1]).max(1) as f64;
            let through = share(&outer, side) * share(&inner, 1 - shared_side);
            let shares = if shared_side == 0 { [1.0 - through, through] } else { [through, 1.0 - through] };
            self.f.set_attachment(
                merged,
                Word::PROF,
                Some(weights_node(cx, shares.map(|share| (share * 1e6) as u32 + 1))),
            );
        }
        self.f.erase_block(next);
        self.revisit(other);
        true
    }

    /// A branch on `x == a || x == b || x == c` becomes a switch.
    fn chain_to_switch(&mut self, block: Block) -> bool {
        const MAX_CASES: usize = 64;
        let (f, branch) = (&*self.f, self.f.terminator(block));
        let root = f.operand(branch, 0);
        let is_or = f.as_logical_or(root).is_some();
        let parts = |value: Value| if is_or { f.as_logical_or(value) } else { f.as_logical_and(value) };
        if parts(root).is_none() || !f.has_one_use(root) {
            return false;
        }
        let (mut pending, mut tested, mut cases) =
            (SmallVec::<[Value; 8]>::from_slice(&[root]), None, SmallVec::<[u64; 8]>::new());
        let mut tests = 0;
        while let Some(value) = pending.pop() {
            if let Some(pair) = parts(value).filter(|_| pending.len() + tests < MAX_CASES) {
                pending.extend([pair.0, pair.1]);
                continue;
            }
            let arc = planish_analysis::facts::Comparison::of(f, value, is_or).and_then(|test| test.as_arc(f));
            let Some((subject, first, count @ 1..=8)) = arc.filter(|arc| *tested.get_or_insert(arc.0) == arc.0) else {
                return false;
            };
            cases.extend(
                (0..count as u64)
                    .map(|step| first.wrapping_add(step) & planish_ir::low_mask(f.ty(subject).scalar_bits())),
            );
            tests += 1;
        }
        let Some(tested) = tested.filter(|_| tests > 2) else { return false };
        cases.sort_unstable();
        cases.dedup();
        let (hit, miss, ty) = (f.succs(block)[usize::from(!is_or)], f.succs(block)[usize::from(is_or)], f.ty(tested));
        let operands: Vec<Value> =
            [tested].into_iter().chain(cases.iter().map(|&case| self.f.int(self.cx, ty, case as i64))).collect();
        let succs: Vec<Block> = [miss].into_iter().chain(cases.iter().map(|_| hit)).collect();
        self.f.set_terminator(block, Op::Switch, &operands, &succs);
        erase_if_dead(self.f, self.cx, root);
        true
    }

    /// The value that a block's terminator compares with constants, the default target, and the cases.
    pub(super) fn as_equality_test(&self, block: Block) -> Option<(Value, Block, &[Value], &[Block])> {
        let (f, end, succs) = (&*self.f, self.f.terminator(block), self.f.succs(block));
        match f.op(end) {
            Op::Switch => Some((f.operand(end, 0), succs[0], &f.operands(end)[1..], &succs[1..])),
            Op::CondBr => {
                let test = f.operand(end, 0);
                let (pred, tested, _) =
                    f.as_icmp_imm(test).filter(|parts| parts.0.is_equality() && f.has_one_use(test))?;
                let hit = usize::from(pred == IntPred::Ne);
                Some((tested, succs[1 - hit], &f.operands(test)[1..], &succs[hit..=hit]))
            }
            _ => None,
        }
    }
}

//! `jump-threading`: where the way into a block decides its branch, that way gets a copy of the block and no branch.

use crate::cfg::{cost, loop_headers, strip_negation};
use planish_analysis::facts::{
    Comparison, Patterns, Range, edge_condition, implied_on_entry, implies, is_non_null, range_of, visit_implied,
};
use planish_ir::{BinOp, Block, Context, EntityRef, Function, Op, Place, Result, Type, Value, reverse_post_order};
use planish_pass::Analyses;
use planish_rewrite::values::{
    CloneMap, Effort, SsaUpdater, erase_if_dead, fold_terminator, simplify, simplify_operation,
};
use smallvec::SmallVec;

/// How many simple instructions a block may hold and still be copied.
const MAX_COST: usize = 6;
const MAX_PREDS: usize = 64;
const MAX_CASES: usize = 512;

struct Threader<'a> {
    f: &'a mut Function,
    cx: &'a Context,
    is_header: Vec<bool>,
    updater: SsaUpdater,
    map: CloneMap,
    pending: Vec<Block>,
    threaded: usize,
}

pub fn jump_threading(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    if f.next_block(f.entry()).is_none() {
        return Ok(());
    }
    let (mut pending, version) = (reverse_post_order(f), f.cfg_version());
    if pending.len() != f.blocks().count() {
        f.remove_unreachable_blocks();
    }
    let is_header = loop_headers(f, &pending);
    pending.reverse();
    let (mut budget, max_searched) = (4 * pending.len(), 200 * pending.len());
    let mut threader =
        Threader { f, cx, is_header, updater: SsaUpdater::default(), map: CloneMap::default(), pending, threaded: 0 };
    while let Some(block) = threader.pending.pop() {
        while budget > 0
            && threader.updater.searched < max_searched
            && !threader.f.is_block_erased(block)
            && threader.visit(block)
        {
            budget -= 1;
        }
    }
    analyses.env.count("jump-threading", "jumps threaded", threader.threaded);
    if f.cfg_version() != version {
        f.remove_unreachable_blocks();
    }
    Ok(())
}

impl Threader<'_> {
    fn is_header(&self, block: Block) -> bool {
        self.is_header.get(block.index()) == Some(&true)
    }

    fn visit(&mut self, block: Block) -> bool {
        let (f, cx) = (&mut *self.f, self.cx);
        let (end, succs) = (f.terminator(block), SmallVec::<[Block; 4]>::from_slice(f.succs(block)));
        if f.preds(block).is_empty() && block != f.entry() {
            if !f.is_address_taken(block) {
                f.erase_block(block);
                self.pending.extend(succs);
            }
            return false;
        }
        match f.op(end) {
            Op::Br if f.single_pred(succs[0]).is_some() && succs[0] != block && !f.is_address_taken(succs[0]) => {
                f.merge_into_pred(succs[0]);
                return true;
            }
            Op::CondBr | Op::Switch => {}
            _ => return false,
        }
        if matches!(f.op(end), Op::CondBr) && strip_negation(f, cx, end) {
            return true;
        }
        let tested = f.operand(end, 0);
        if let Some(truth) = (f.ty(tested) == Type::I1).then(|| implied_on_entry(f, block, tested, 3)).flatten() {
            let truth = f.bool(cx, truth);
            f.set_operand(end, 0, truth);
            erase_if_dead(f, cx, tested);
        }
        if fold_terminator(f, cx, block) {
            self.pending.extend(succs);
            return true;
        }
        (2..=MAX_PREDS).contains(&f.preds(block).len())
            && succs.len() <= MAX_CASES
            && !self.is_header(block)
            && self.is_cheap_to_copy(block)
            && self.thread_some_edge(block, tested)
    }

    fn is_cheap_to_copy(&self, block: Block) -> bool {
        const MAX_INSTS: usize = 40;
        let (f, mut total) = (&*self.f, 0);
        let allowed = MAX_COST + if matches!(f.op(f.terminator(block)), Op::Switch) { 6 } else { 0 };
        f.insts(block).enumerate().all(|(count, inst)| {
            total += match f.op(inst) {
                Op::Phi | Op::CondBr | Op::Switch => 0,
                Op::Call(_) if f.intrinsic(inst).is_none() => 4,
                Op::Call(_) => 1,
                Op::LandingPad { .. } | Op::Alloca(..) => return false,
                _ => cost(f, inst).min(2),
            };
            count < MAX_INSTS && total <= allowed && CloneMap::can_clone(f, self.cx, inst, |other| other == block)
        })
    }

    /// What `value`, as `block` sees it, is when control comes from `pred`: a constant, or a value of `pred`.
    fn value_on_edge(&mut self, value: Value, (pred, block): (Block, Block), depth: u32) -> Option<Value> {
        let f = &*self.f;
        let (op, ty) = (f.op(value), f.ty(value));
        if f.block_of(value) != Some(block) || op == Op::Phi {
            let value = if f.block_of(value) == Some(block) { f.incoming_from(value, pred)? } else { value };
            return Some(self.decided_on_edge(value, pred, block).unwrap_or(value));
        }
        if depth == 0
            || !matches!(
                op,
                Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Cast(_) | Op::Select | Op::Freeze | Op::ExtractValue(_)
            )
        {
            return None;
        }
        let (mut operands, mut is_whole) = (SmallVec::<[Value; 3]>::from_slice(f.operands(value)), true);
        for operand in &mut operands {
            match self.value_on_edge(*operand, (pred, block), depth - 1) {
                Some(known) => *operand = known,
                None => is_whole = false,
            }
        }
        if !is_whole && !matches!(op, Op::Binary(BinOp::And | BinOp::Or) | Op::Select) {
            return None;
        }
        let simplified = simplify_operation(self.f, self.cx, op, ty, self.f.flags(value), &operands);
        simplified.filter(|&result| is_whole || self.f.is_constant(result)).or_else(|| {
            let Op::ICmp(pred_kind) = op else { return None };
            let outcome = self.compare_on_edge(
                Comparison { pred: pred_kind, left: operands[0], right: operands[1] },
                pred,
                block,
            )?;
            (ty == Type::I1).then(|| self.f.bool(self.cx, outcome))
        })
    }

    /// The last few edges on the only way to the edge from `pred` to `block`, from that one backwards.
    fn edges_before(&self, pred: Block, block: Block) -> impl Iterator<Item = (Block, Block)> {
        const MAX_EDGES: usize = 3;
        std::iter::successors(Some((pred, block)), |&(from, _)| Some((self.f.single_pred(from)?, from))).take(MAX_EDGES)
    }

    fn decided_on_edge(&mut self, value: Value, pred: Block, block: Block) -> Option<Value> {
        let f = &*self.f;
        if f.is_constant(value) {
            return None;
        }
        if f.ty(value) == Type::I1 {
            let truth = self
                .edges_before(pred, block)
                .filter_map(|(from, to)| edge_condition(f, from, to))
                .find_map(|(known, truth)| implies(f, known, truth, value))?;
            return Some(self.f.bool(self.cx, truth));
        }
        self.edges_before(pred, block).find_map(|(from, to)| {
            let end = f.terminator(from);
            if matches!(f.op(end), Op::Switch) && f.operand(end, 0) == value && f.succs(from).len() <= MAX_CASES {
                let mut edges = (0..f.succs(from).len()).filter(|&index| f.succs(from)[index] == to);
                return edges
                    .next()
                    .filter(|&index| index > 0 && edges.next().is_none())
                    .map(|index| f.operand(end, index));
            }
            let test = edge_condition(f, from, to).and_then(|(known, truth)| Comparison::of(f, known, truth))?;
            (test.pred == planish_ir::IntPred::Eq && test.left == value && f.as_unsigned(test.right).is_some())
                .then_some(test.right)
        })
    }

    fn compare_on_edge(&self, asked: Comparison, pred: Block, block: Block) -> Option<bool> {
        let (f, mut outcome) = (&*self.f, None);
        for (known, truth) in self.edges_before(pred, block).filter_map(|(from, to)| edge_condition(f, from, to)) {
            visit_implied(f, known, truth, &mut |part, truth| {
                outcome = outcome.or_else(|| Comparison::of(f, part, truth)?.implies(f, asked))
            });
        }
        outcome.or_else(|| match f.as_unsigned(asked.right) {
            _ if !f.has_phis(block) => None,
            Some(limit) => range_of(f, self.cx, asked.left)?
                .compare(asked.pred, Range::constant(f.ty(asked.left).scalar_bits(), limit)),
            None => {
                let is_decided = asked.pred.is_equality()
                    && f.ty(asked.left).is_ptr()
                    && f.is_zero(asked.right)
                    && is_non_null(f, self.cx, asked.left);
                is_decided.then_some(asked.pred == planish_ir::IntPred::Ne)
            }
        })
    }

    fn thread_some_edge(&mut self, block: Block, tested: Value) -> bool {
        let (end, mut decided) = (self.f.terminator(block), SmallVec::<[(Block, Block); 4]>::new());
        for index in 0..self.f.preds(block).len() {
            let pred = self.f.preds(block)[index];
            if pred == block
                || !matches!(self.f.op(self.f.terminator(pred)), Op::Br | Op::CondBr | Op::Switch)
                || decided.iter().any(|edge| edge.0 == pred)
            {
                continue;
            }
            let Some(value) =
                self.value_on_edge(tested, (pred, block), 4).filter(|&value| self.f.as_unsigned(value).is_some())
            else {
                continue;
            };
            let case = self.f.operands(end)[1..].iter().position(|&case| case == value).map_or(0, |index| index + 1);
            let target =
                self.f.succs(block)[if self.f.op(end) == Op::CondBr { self.f.is_zero(value).into() } else { case }];
            decided.extend((!self.is_header(target) && target != block).then_some((pred, target)));
        }
        let Some(&(_, target)) = decided.first() else {
            return self.unfold_select(block, tested) || self.branch_where_compared(block, tested);
        };
        let preds: SmallVec<[Block; 4]> = decided.iter().filter(|edge| edge.1 == target).map(|edge| edge.0).collect();
        self.pending.extend_from_slice(self.f.succs(block));
        if self.f.preds(block).iter().all(|pred| preds.contains(pred)) {
            self.f.set_jump(block, target);
            erase_if_dead(self.f, self.cx, tested);
        } else {
            self.thread(block, &preds, &[target]);
        }
        self.threaded += 1;
        true
    }

    /// A select that feeds the tested phi a deciding constant becomes a branch, which can then be threaded.
    fn unfold_select(&mut self, block: Block, tested: Value) -> bool {
        let f = &*self.f;
        let phi = f.as_icmp_imm(tested).map_or(tested, |parts| parts.1);
        let is_unfoldable = |&(pred, input): &(Block, Value)| {
            let is_local =
                f.block_of(input) == Some(pred) && f.has_one_use(input) && f.op(f.terminator(pred)) == Op::Br;
            is_local
                && f.as_select(input).is_some_and(|(_, x, y)| f.as_unsigned(x).is_some() && f.as_unsigned(y).is_some())
        };
        let Some((pred, select)) =
            (f.is_phi(phi) && f.block(phi) == block).then(|| f.incoming(phi).find(is_unfoldable)).flatten()
        else {
            return false;
        };
        let (condition, if_true, if_false) = f.as_select(select).expect("it was matched");
        let arm = self.f.split_edge(pred, 0);
        for other in self.f.phis(block).collect::<SmallVec<[Value; 8]>>() {
            let value = self.f.incoming_from(other, arm).expect("a phi has an entry for each edge");
            self.f.add_incoming(other, pred, if other == phi { if_false } else { value });
        }
        self.f.set_incoming_from(phi, arm, if_true);
        self.f.set_terminator(pred, Op::CondBr, &[condition], &[arm, block]);
        self.f.erase(select);
        true
    }

    /// A branch on a phi of comparisons moves up to each of them, so that no condition is held in a register.
    fn branch_where_compared(&mut self, block: Block, tested: Value) -> bool {
        let (f, end) = (&*self.f, self.f.terminator(block));
        if !f.is_phi(tested) || f.block(tested) != block || f.op(end) != Op::CondBr || f.first_non_phi(block) != end {
            return false;
        }
        let succs = [f.succs(block)[0], f.succs(block)[1]];
        let compares = |&(pred, input): &(Block, Value)| {
            matches!(f.op(input), Op::ICmp(_) | Op::FCmp(_))
                && f.block_of(input) == Some(pred)
                && f.op(f.terminator(pred)) == Op::Br
        };
        let Some((pred, _)) =
            f.incoming(tested).find(compares).filter(|_| !succs.iter().any(|&succ| self.is_header(succ)))
        else {
            return false;
        };
        self.thread(block, &[pred], &succs);
        self.pending.push(pred);
        true
    }

    /// Sends `preds` to a copy of `block` that jumps to the one of `targets`, or branches to both as `block` does.
    fn thread(&mut self, block: Block, preds: &[Block], targets: &[Block]) {
        let (f, cx, map) = (&mut *self.f, self.cx, &mut self.map);
        let (copy, end) = (f.split_preds(block, preds), f.terminator(block));
        *map = CloneMap::default();
        map.values.extend(f.phis(block).filter_map(|phi| Some((phi, f.incoming_from(phi, copy)?))));
        let originals: SmallVec<[Value; 16]> = f.insts(block).filter(|&inst| inst != end).collect();
        for &inst in originals.iter().filter(|&&inst| !f.is_phi(inst)).collect::<SmallVec<[_; 16]>>() {
            let new = map.clone_inst(f, cx, inst, Place::Before(f.terminator(copy)));
            if let Some(value) = simplify(f, cx, new, Effort::Quick) {
                map.values.insert(inst, value);
                f.erase(new);
            }
        }
        for phi in targets.iter().flat_map(|&target| f.phis(target)).collect::<SmallVec<[Value; 8]>>() {
            let value = f.incoming_from(phi, block).expect("a phi has an entry for each edge");
            f.add_incoming(phi, copy, map.value(value));
        }
        if let [target] = *targets {
            f.set_succ(copy, 0, target);
        } else {
            let branch = f.set_terminator(copy, Op::CondBr, &[map.value(f.operand(end, 0))], targets);
            f.copy_attachments(end, branch);
        }
        for &inst in &originals {
            self.updater.repair(f, inst, &[(copy, map.value(inst))]);
        }
        for &inst in originals.iter().rev() {
            erase_if_dead(f, cx, map.value(inst));
        }
        for &inst in &originals {
            if let Some(value) = f.is_inst(inst).then(|| simplify(f, cx, inst, Effort::Quick)).flatten() {
                f.replace(inst, value);
            }
        }
        self.pending.push(copy);
        if let [target] = *targets {
            self.skip_if_empty(copy, target);
        }
    }

    /// Most copies end up with nothing in them.
    fn skip_if_empty(&mut self, copy: Block, target: Block) {
        let f = &mut *self.f;
        let Some(pred) = f
            .single_pred(copy)
            .filter(|&pred| f.first_inst(copy) == f.last_inst(copy) && !f.succs(pred).contains(&target))
        else {
            return;
        };
        for phi in f.phis(target).collect::<SmallVec<[Value; 8]>>() {
            let value = f.incoming_from(phi, copy).expect("a phi has an entry for each edge");
            f.add_incoming(phi, pred, value);
        }
        f.replace_succ(pred, copy, target);
        f.erase_block(copy);
        self.pending.push(pred);
    }
}

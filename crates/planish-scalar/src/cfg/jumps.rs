//! Blocks that only jump, return or end.

use super::Cleaner;
use planish_analysis::facts::null_is_invalid;
use planish_ir::{Attr, AttrSlot, Block, Builder, Context, Function, Intrinsic, Op, TailKind, Value, Word};
use planish_rewrite::values::{
    Effort, erase_if_dead, erase_with_dead_operands, invoke_to_call, make_unreachable, simplify,
};
use smallvec::SmallVec;

/// Ends each block where control cannot go on, and drops unwind edges that cannot be taken.
pub(super) fn cut_at_dead_ends(f: &mut Function, cx: &Context) {
    let mut next = Some(f.entry());
    while let Some(block) = next {
        next = f.next_block(block);
        let is_invalid = |pointer: Value| {
            f.is_undef_or_poison(pointer) || (f.is_zero(pointer) && null_is_invalid(f, cx, f.ty(pointer)))
        };
        let dead_end = f.insts(block).find_map(|inst| match f.op(inst) {
            Op::Store(access) => (!access.volatile && is_invalid(f.operand(inst, 1))).then_some(inst),
            Op::Call(info) => match f.intrinsic(inst) {
                Some(Intrinsic::Assume) => f.is_zero(f.operand(inst, 1)).then_some(inst),
                Some(intrinsic) if intrinsic != Intrinsic::Trap => None,
                _ if info.tail == TailKind::MustTail => None,
                _ if is_invalid(f.operand(inst, 0)) => Some(inst),
                _ => f.next(inst).filter(|_| f.call_has(cx, inst, AttrSlot::Function, Attr::NoReturn)),
            },
            _ => None,
        });
        let end = f.terminator(block);
        match dead_end {
            Some(first) if f.op(first) != Op::Unreachable => make_unreachable(f, first),
            _ if matches!(f.op(end), Op::Invoke(_)) && !f.may_throw(cx, end) => invoke_to_call(f, end),
            _ => {}
        }
    }
}

/// Gives the function one `ret`, so that branches that return different values can become selects.
pub(super) fn merge_returns(f: &mut Function, cx: &Context) {
    let is_free = |inst: Value| f.op(inst).call_info().is_none_or(|info| info.tail != TailKind::MustTail);
    let returns = |&block: &Block| {
        let end = f.terminator(block);
        matches!(f.op(end), Op::Ret) && std::iter::successors(f.prev(end), |&inst| f.prev(inst)).take(2).all(is_free)
    };
    let blocks: SmallVec<[Block; 4]> = f.blocks().filter(returns).collect();
    let [_, .., last] = blocks[..] else { return };
    let inputs: Vec<_> =
        blocks.iter().filter_map(|&block| Some((block, *f.operands(f.terminator(block)).first()?))).collect();
    let (loc, shared) = (f.loc(f.terminator(last)), f.add_block_after(last));
    blocks.iter().for_each(|&block| _ = f.set_jump(block, shared));
    let mut b = Builder { loc, ..Builder::at_end(f, cx, shared) };
    let result = inputs.first().map(|first| b.phi(shared, b.f.ty(first.1), &inputs));
    b.terminate(Op::Ret, result.as_slice(), &[]);
}

impl Cleaner<'_> {
    pub(super) fn simplify_phis(&mut self, block: Block) -> bool {
        const MAX_COMPARED: usize = 16;
        let (mut insts, mut kept, mut changed) = (self.f.walk(block), SmallVec::<[Value; MAX_COMPARED]>::new(), false);
        while let Some(phi) = insts.next(self.f).filter(|&phi| self.f.is_phi(phi)) {
            let f = &*self.f;
            let twin = kept.iter().copied().find(|&other| {
                f.operands(other) == f.operands(phi)
                    && f.flags(other) == f.flags(phi)
                    && f.incoming(other).eq(f.incoming(phi))
            });
            if erase_if_dead(self.f, self.cx, phi) {
                changed = true;
            } else if let Some(value) = twin.or_else(|| simplify(self.f, self.cx, phi, Effort::Quick)) {
                self.f.replace(phi, value);
                changed = true;
            } else if kept.len() < MAX_COMPARED {
                kept.push(phi);
            }
        }
        changed
    }

    pub(super) fn can_absorb(&self, pred: Block, block: Block) -> bool {
        pred != block && matches!(self.f.op(self.f.terminator(pred)), Op::Br) && !self.f.is_address_taken(block)
    }

    pub(super) fn absorb_succ(&mut self, block: Block) -> bool {
        let mut changed = false;
        while let [succ] = *self.f.succs(block)
            && self.f.preds(succ).len() == 1
            && self.can_absorb(block, succ)
        {
            self.f.merge_into_pred(succ);
            changed = true;
        }
        changed
    }

    /// Sends the predecessors of a block that holds only phis and a jump straight to its target.
    pub(super) fn skip_empty(&mut self, block: Block) -> bool {
        let (f, end) = (&*self.f, self.f.terminator(block));
        let (target, preds) = (f.succs(block)[0], f.preds(block));
        if f.prev(end).is_some_and(|inst| !f.is_phi(inst))
            || target == block
            || block == f.entry()
            || f.is_address_taken(block)
        {
            return false;
        }
        let shapes_loop =
            self.options.keep_loops && preds.len() > 1 && (self.is_header(block) || self.is_header(target));
        let only_feeds_target = |phi: Value| {
            f.uses(phi).all(|at| f.is_phi(at.user) && f.use_block(at) == block && f.block(at.user) == target)
        };
        let entries_of = |block: Block| f.preds(block).len() * f.phis(block).count();
        let searched = entries_of(target) + entries_of(block) + 16;
        let steps = preds.len() * (searched + preds.first().map_or(0, |&pred| f.succs(pred).len()));
        if shapes_loop || !self.can_afford(steps) || !f.phis(block).all(only_feeds_target) {
            return false;
        }
        let through = |value: Value, pred: Block| match f.block_of(value) {
            Some(home) if home == block => f.incoming_from(value, pred).expect("a phi has an entry for each edge"),
            _ => value,
        };
        let mut entries = SmallVec::<[(Value, Block, Value); 8]>::new();
        for phi in f.phis(target) {
            let value = f.incoming_from(phi, block).expect("a phi has an entry for each edge");
            for &pred in preds {
                let mut arriving = through(value, pred);
                match f.incoming_from(phi, pred) {
                    Some(direct) if f.is_undef_or_poison(arriving) && !matches!(f.op(direct), Op::Poison) => {
                        arriving = direct
                    }
                    Some(direct) if direct != arriving => return false,
                    _ => {}
                }
                entries.push((phi, pred, arriving));
            }
        }
        let (preds, hints) = (SmallVec::<[Block; 4]>::from_slice(preds), f.attachment(end, Word::LOOP));
        if hints.is_some() && preds.iter().any(|&pred| f.attachment(f.terminator(pred), Word::LOOP).is_some()) {
            return false;
        }
        entries.into_iter().for_each(|(phi, pred, value)| self.f.add_incoming(phi, pred, value));
        for pred in preds.into_iter().rev() {
            self.f.replace_succ(pred, block, target);
            self.revisit(pred);
            if hints.is_some() {
                self.f.set_attachment(self.f.terminator(pred), Word::LOOP, hints);
            }
        }
        if self.is_header(block) && target.as_u32() < self.is_header.len() as u32 {
            self.is_header[target.as_u32() as usize] = true;
        }
        self.f.erase_block(block);
        true
    }

    /// Drops what is sure to run into `unreachable`, and the edges that lead to nothing else.
    pub(super) fn avoid_unreachable(&mut self, block: Block) -> bool {
        let end = self.f.terminator(block);
        while let Some(inst) = self.f.prev(end) {
            let (f, cx) = (&*self.f, self.cx);
            let is_observable = f.is_volatile(inst)
                || (f.op(inst).call_info().is_some() && f.has_side_effects(cx, inst) && f.intrinsic(inst).is_none());
            if is_observable || !f.always_continues(cx, inst) || matches!(f.op(inst), Op::LandingPad { .. }) {
                return false;
            }
            erase_with_dead_operands(self.f, cx, inst);
        }
        let mut changed = false;
        for pred in SmallVec::<[Block; 4]>::from_slice(self.f.preds(block)) {
            let end = self.f.terminator(pred);
            match self.f.op(end) {
                Op::Br => _ = self.f.set_terminator(pred, Op::Unreachable, &[], &[]),
                Op::CondBr => {
                    let (condition, succs) = (self.f.operand(end, 0), self.f.succs(pred));
                    self.f.set_jump(pred, succs[usize::from(succs[0] == block)]);
                    erase_if_dead(self.f, self.cx, condition);
                }
                Op::Switch if self.f.succs(pred)[1..].contains(&block) => {
                    self.retain_cases(pred, |_, _, target| target != block)
                }
                _ => continue,
            }
            self.revisit(pred);
            changed = true;
        }
        changed
    }

    /// A landing pad that only resumes needs no unwind edges.
    pub(super) fn remove_idle_cleanup(&mut self, block: Block) -> bool {
        let (f, end) = (&*self.f, self.f.terminator(block));
        let pad = f.first_non_phi(block);
        let is_idle = |inst: Value| {
            inst == end || inst == pad || f.is_phi(inst) || f.intrinsic(inst) == Some(Intrinsic::LifetimeEnd)
        };
        if f.operand(end, 0) != pad
            || !matches!(f.op(pad), Op::LandingPad { .. })
            || !f.operands(pad).is_empty()
            || !f.insts(block).all(is_idle)
        {
            return false;
        }
        while let Some(&pred) = self.f.preds(block).last() {
            invoke_to_call(self.f, self.f.terminator(pred));
            self.revisit(pred);
        }
        true
    }
}

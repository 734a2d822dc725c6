//! Moves what several blocks all do into the block before them, or the one after.

use super::Cleaner;
use planish_ir::{
    Attr, AttrSlot, Block, Builder, Context, Function, Intrinsic, Op, Place, TailKind, Type, TypeKind, Value,
};
use planish_rewrite::values::merge_into;
use smallvec::SmallVec;

fn can_merge(f: &Function, cx: &Context, inst: Value) -> bool {
    match f.op(inst) {
        Op::Phi | Op::Alloca(..) | Op::LandingPad { .. } => false,
        Op::Call(info) => {
            let is_pinned = |attr: Attr| f.call_has(cx, inst, AttrSlot::Function, attr);
            info.tail != TailKind::MustTail
                && f.ty(inst) != Type::TOKEN
                && f.intrinsic(inst) != Some(Intrinsic::ExceptEnter)
                && ![Attr::NoMerge, Attr::Convergent, Attr::ReturnsTwice, Attr::NoReturn].into_iter().any(is_pinned)
        }
        op => !op.is_terminator(),
    }
}

fn same_operation(f: &Function, first: Value, second: Value) -> bool {
    f.op(first) == f.op(second)
        && f.ty(first) == f.ty(second)
        && f.operands(first).len() == f.operands(second).len()
        && f.bundle_shapes(first) == f.bundle_shapes(second)
}

/// Whether a phi may stand for this operand, at no loss to later passes.
fn can_vary(f: &Function, inst: Value, index: usize) -> bool {
    let operand = f.operand(inst, index);
    let is_slot = matches!(f.op(planish_analysis::facts::underlying_object(f, operand)), Op::Alloca(..));
    !is_slot
        && !matches!(f.ty(operand).kind(), TypeKind::Token | TypeKind::Metadata)
        && !f.ty(operand).is_gc_pointer()
        && match f.op(inst) {
            Op::Call(_) => {
                index > 0 && f.intrinsic(inst).is_none() && !matches!(f.op(f.operand(inst, 0)), Op::InlineAsm(_))
            }
            Op::Gep(_) | Op::ExtractElement | Op::InsertElement => !f.is_constant(operand),
            Op::Binary(op) if op.is_division() || op.is_shift() => index == 0 || !f.is_constant(operand),
            // An address that the arm computes is better folded into its load.
            Op::Load(_) => !f.is_constant(operand) && f.block_of(operand) != f.block_of(inst),
            Op::Store(_) => index == 0,
            _ => true,
        }
}

impl Cleaner<'_> {
    /// Hoists the instructions that both successors start with.
    pub(super) fn hoist_common(&mut self, block: Block) -> bool {
        let (end, &[left, right]) = (self.f.terminator(block), self.f.succs(block)) else { return false };
        let mut changed = false;
        while let (Some(kept), Some(twin)) = (self.f.first_inst(left), self.f.first_inst(right))
            && self.f.preds(left).len() + self.f.preds(right).len() == 2
            && same_operation(self.f, kept, twin)
            && self.f.operands(kept) == self.f.operands(twin)
            && can_merge(self.f, self.cx, kept)
        {
            self.f.place(kept, Place::Before(end));
            merge_into(self.f, self.cx, kept, twin, true);
            self.f.replace(twin, kept);
            changed = true;
        }
        changed
    }

    /// Sinks the instructions that all predecessors end with, while each needs at most one new phi.
    pub(super) fn sink_common(&mut self, block: Block) -> bool {
        const MAX_PREDS: usize = 8;
        let preds = self.f.preds(block);
        let only_jumps = |&pred: &Block| pred != block && matches!(self.f.op(self.f.terminator(pred)), Op::Br);
        if !(2..=MAX_PREDS).contains(&preds.len()) || self.is_header(block) || !preds.iter().all(only_jumps) {
            return false;
        }
        let (preds, mut changed) = (SmallVec::<[Block; MAX_PREDS]>::from_slice(preds), false);
        while self.sink_last(block, &preds).is_some() {
            changed = true;
        }
        if changed {
            preds.into_iter().for_each(|pred| self.revisit(pred));
        }
        changed
    }

    fn sink_last(&mut self, block: Block, preds: &[Block]) -> Option<()> {
        let (f, cx) = (&*self.f, self.cx);
        let insts: SmallVec<[Value; 8]> =
            preds.iter().map(|&pred| f.prev(f.terminator(pred))).collect::<Option<_>>()?;
        let (kept, result) = (insts[0], f.users(insts[0]).next());
        let feeds_result = |inst: Value| f.use_count(inst) <= 1 && f.users(inst).next() == result;
        let is_alike = |&inst: &Value| same_operation(f, kept, inst) && feeds_result(inst);
        if !insts.iter().all(is_alike)
            || !can_merge(f, cx, kept)
            || result.is_some_and(|phi| !f.is_phi(phi) || f.block(phi) != block)
        {
            return None;
        }
        let mut differing = (0..f.operands(kept).len())
            .filter(|&index| insts.iter().any(|&inst| f.operand(inst, index) != f.operand(kept, index)));
        let varying = differing.next();
        let is_alike_at = |index: usize| {
            insts
                .iter()
                .all(|&inst| can_vary(f, inst, index) && f.ty(f.operand(inst, index)) == f.ty(f.operand(kept, index)))
        };
        if differing.next().is_some() || !varying.is_none_or(is_alike_at) {
            return None;
        }
        if let Some(index) = varying {
            let inputs: SmallVec<[_; 8]> =
                preds.iter().zip(&insts).map(|(&pred, &inst)| (pred, f.operand(inst, index))).collect();
            let ty = f.ty(inputs[0].1);
            let phi = Builder::before(self.f, cx, kept).phi(block, ty, &inputs);
            self.f.set_operand(kept, index, phi);
        }
        self.f.place(kept, Place::Before(self.f.insertion_point(block)));
        result.into_iter().for_each(|phi| self.f.replace(phi, kept));
        for &twin in &insts[1..] {
            merge_into(self.f, cx, kept, twin, true);
            self.f.erase(twin);
        }
        Some(())
    }
}

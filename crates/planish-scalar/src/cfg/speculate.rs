//! Turns short branches into selects.

use super::Cleaner;
use planish_analysis::control::branch_weights;
use planish_analysis::facts::is_safe_to_speculate;
use planish_ir::{BinOp, Block, Builder, CastOp, Function, Intrinsic, Op, Place, Type, Value, Word};
use planish_rewrite::values::{drop_position_facts, erase_if_dead, simplify_operation};
use smallvec::SmallVec;

/// About how many simple instructions one is worth.
pub(crate) fn cost(f: &Function, inst: Value) -> usize {
    use Intrinsic::*;
    const EXPENSIVE: usize = 8;
    match f.op(inst) {
        Op::Binary(op) if op.is_division() || matches!(op, BinOp::FDiv | BinOp::FRem) => EXPENSIVE,
        Op::Cast(CastOp::Trunc | CastOp::AddrSpaceCast | CastOp::PtrToInt | CastOp::IntToPtr) | Op::Freeze => 0,
        Op::ExtractValue(_) | Op::InsertValue(_) => 0,
        Op::Binary(_) | Op::Cast(_) | Op::FCmp(_) if f.ty(f.operand(inst, 0)).scalar_bits() > 64 => {
            if f.ty(f.operand(inst, 0)).has_ints() && f.ty(inst).has_ints() { 2 } else { EXPENSIVE }
        }
        Op::Call(_) => match f.intrinsic(inst) {
            Some(GcLoaded | PointerFromObjref) => 0,
            Some(Abs | SMax | SMin | UMax | UMin | FAbs | CopySign | FShl | FShr | BSwap | FMulAdd | Ctlz | Cttz) => 1,
            Some(SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | UAddSat | USubSat) => 2,
            _ => EXPENSIVE,
        },
        Op::Phi => EXPENSIVE,
        _ => 1,
    }
}

impl Cleaner<'_> {
    /// Runs both arms of a diamond, or the one arm of a triangle, and chooses between their results.
    pub(super) fn flatten(&mut self, block: Block) -> bool {
        const MAX_INSTS: usize = 8;
        let (f, cx, branch) = (&*self.f, self.cx, self.f.terminator(block));
        let leads_to = |arm: Block| {
            let is_arm =
                matches!(f.op(f.terminator(arm)), Op::Br) && f.preds(arm).len() == 1 && !f.is_address_taken(arm);
            is_arm.then(|| f.succs(arm)[0])
        };
        let succs = [f.succs(block)[0], f.succs(block)[1]];
        let (join, sources) = match succs.map(leads_to) {
            [Some(first), Some(second)] if first == second => (first, succs),
            [Some(first), _] if first == succs[1] => (first, [succs[0], block]),
            [_, Some(second)] if second == succs[0] => (second, [block, succs[1]]),
            _ => return false,
        };
        let arms = || sources.into_iter().filter(|&source| source != block);
        // With other ways into the join, a branch stays whatever is done here.
        let (mut budget, max_selects) = if f.preds(join).len() == 2 { (4usize, 3) } else { (1, 2) };
        let mut moved = SmallVec::<[Value; MAX_INSTS]>::new();
        for inst in arms().flat_map(|arm| f.insts(arm)).filter(|&inst| !f.op(inst).is_terminator()) {
            match budget.checked_sub(cost(f, inst)) {
                Some(left) if moved.len() < MAX_INSTS && is_safe_to_speculate(f, cx, inst) => budget = left,
                _ => return false,
            }
            moved.push(inst);
        }
        if f.has_phis(join) && !self.can_afford(f.preds(join).len()) {
            return false;
        }
        let inputs =
            |phi: Value| sources.map(|source| f.incoming_from(phi, source).expect("a phi has an entry for each edge"));
        let phis: SmallVec<[(Value, [Value; 2]); 4]> = f.phis(join).map(|phi| (phi, inputs(phi))).collect();
        let chosen = || {
            phis.iter().filter(|(_, inputs)| {
                inputs[0] != inputs[1] && !inputs.iter().any(|&input| f.is_undef_or_poison(input))
            })
        };
        let is_biased = branch_weights(f, cx, branch, 2)
            .is_some_and(|weights| weights[0].max(weights[1]) > 99 * weights[0].min(weights[1]));
        let is_wide = |ty: Type| ty.is_aggregate() && cx.size_of(ty) > 16;
        if join == block
            || chosen().count() > max_selects
            || chosen().any(|&(phi, _)| is_wide(f.ty(phi)))
            || (is_biased && chosen().next().is_some() && f.attachment(branch, Word::UNPREDICTABLE).is_none())
        {
            return false;
        }
        let (condition, weights) = (f.operand(branch, 0), f.attachment(branch, Word::PROF));
        let hints = arms().find_map(|arm| f.attachment(f.terminator(arm), Word::LOOP));
        for inst in moved {
            self.f.place(inst, Place::Before(branch));
            drop_position_facts(self.f, cx, inst);
        }
        for (phi, [if_true, if_false]) in phis {
            let (ty, flags) = (self.f.ty(phi), self.f.flags(phi));
            let value = simplify_operation(self.f, cx, Op::Select, ty, flags, &[condition, if_true, if_false])
                .unwrap_or_else(|| {
                    let select = Builder::before(self.f, cx, branch).select(condition, if_true, if_false);
                    self.f.set_flags(select, flags);
                    self.f.set_attachment(select, Word::PROF, weights);
                    select
                });
            if sources.contains(&block) {
                self.f.set_incoming_from(phi, block, value)
            } else {
                self.f.add_incoming(phi, block, value)
            }
        }
        let jump = self.f.set_jump(block, join);
        self.f.set_attachment(jump, Word::LOOP, hints);
        arms().for_each(|arm| self.f.erase_block(arm));
        erase_if_dead(self.f, cx, condition);
        self.revisit(join);
        true
    }
}

//! Blocks, and the instructions that end them.

use super::{Builder, Step};
use crate::handles::{Checked, require};
use crate::{Block, Value};
use planish_ir as ir;
use planish_ir::{Op, Place, Word};

impl Builder<'_> {
    /// A new, empty block. The builder stays where it is.
    #[track_caller]
    pub fn block(&self) -> Block {
        self.inspect(|step| step.definition().map(|_| Block::new(step.notes.stamp, step.b.f.add_block())))
    }

    /// Goes on building at the end of `block`.
    #[track_caller]
    pub fn switch_to(&self, block: Block) {
        self.inspect(|step| {
            step.definition()?;
            let parts = std::iter::successors(Some(block.open(step.notes.stamp)?), |part| {
                step.notes.continuations.get(part).copied()
            });
            step.b.place = Place::End(parts.last().expect("a block is its own first part"));
            Ok(())
        })
    }

    /// Ends the block with a jump.
    #[track_caller]
    pub fn jump(&self, target: Block) {
        self.build(|step| step.end(Op::Br, &[], &[target]).map(drop))
    }

    /// Ends the block with the jump back to the head of a loop, and lets the loop's float sums and products be
    /// reordered so that it can be vectorized. This is Julia's `@simd`, and only Julia's pipeline acts on it.
    #[track_caller]
    pub fn jump_simd(&self, head: Block) {
        self.build(|step| {
            let (cx, jump) = (step.b.cx, step.end(Op::Br, &[], &[head])?);
            step.b.f.set_attachment(jump, Word::LOOP, Some(cx.md_self_tuple([cx.md_string("julia.simdloop")])));
            Ok(())
        })
    }

    /// Ends the block with a branch on a `BOOL`.
    #[track_caller]
    pub fn branch(&self, condition: Value, if_true: Block, if_false: Block) {
        self.build(|step| {
            let condition = step.value_of_type(condition, ir::Type::I1)?;
            step.end(Op::CondBr, &[condition], &[if_true, if_false]).map(drop)
        })
    }

    /// Ends the block with a jump to the case that equals an integer, or else to `default`.
    #[track_caller]
    pub fn switch(&self, value: Value, cases: &[(i64, Block)], default: Block) {
        self.build(|step| {
            let (mut operands, mut targets) = (vec![step.value(value)?], vec![default]);
            let ty = step.b.f.ty(operands[0]);
            require!(ty.is_int(), "a switch needs an integer");
            for &(case, target) in cases {
                operands.push(step.b.int(ty, case));
                targets.push(target);
            }
            step.end(Op::Switch, &operands, &targets).map(drop)
        })
    }

    /// Ends the block by returning, with `None` from a function that gives nothing.
    #[track_caller]
    pub fn ret(&self, value: Option<Value>) {
        self.build(|step| {
            step.definition()?;
            let operands = step.give_result(value)?;
            step.end(Op::Ret, operands.as_slice(), &[]).map(drop)
        })
    }

    /// Ends a block whose end is never reached, as after a call that throws.
    #[track_caller]
    pub fn unreachable(&self) {
        self.build(|step| step.end(Op::Unreachable, &[], &[]).map(drop))
    }
}

impl Step<'_> {
    pub(super) fn end(&mut self, op: Op, operands: &[ir::Value], targets: &[Block]) -> Checked<ir::Value> {
        self.definition()?;
        let targets = targets.iter().map(|target| target.open(self.notes.stamp)).collect::<Checked<Vec<_>>>()?;
        let (block, end) = (self.b.block(), self.b.terminate(op, operands, &targets));
        self.b.place = Place::End(block);
        Ok(end)
    }
}

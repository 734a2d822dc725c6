//! Measuring, copying and tidying the bodies of loops.

use super::{SimpleLoop, close_loop};
use crate::values::{CloneMap, Effort, fold_terminator, is_removable, simplify};
use planish_ir::{Block, Builder, CastOp, Context, Function, Intrinsic, Op, Value};

/// About how many machine instructions `inst` becomes.
pub fn inst_size(f: &Function, inst: Value) -> usize {
    use Intrinsic::*;
    match f.op(inst) {
        Op::Phi | Op::Br | Op::Freeze | Op::ExtractValue(_) | Op::Unreachable => 0,
        Op::Cast(CastOp::AddrSpaceCast | CastOp::BitCast | CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr) => 0,
        Op::Gep(_) => f.operands(inst)[1..].iter().filter(|&&index| !f.is_constant(index)).count().saturating_sub(1),
        Op::Switch => 1 + f.operands(inst).len() / 2,
        Op::Call(_) | Op::Invoke(_) => match f.intrinsic(inst) {
            Some(
                LifetimeStart | LifetimeEnd | Assume | NoAliasScopeDecl | GcLoaded | GcPreserveBegin | GcPreserveEnd,
            ) => 0,
            Some(intrinsic) if intrinsic.is_pure() => 1,
            _ => 1 + f.operands(inst).len(),
        },
        _ => 1,
    }
}

/// The size of the loop, if that is at most `limit` and the loop may be copied.
pub fn copyable_size(f: &Function, cx: &Context, current: SimpleLoop, limit: usize) -> Option<usize> {
    let mut size = 0;
    for (count, inst) in current.insts(f).enumerate() {
        size += inst_size(f, inst);
        if size.max(count / 4) > limit || !CloneMap::can_clone(f, cx, inst, |block| current.contains(block)) {
            return None;
        }
    }
    current.blocks().iter().all(|&block| !f.is_address_taken(block)).then_some(size.max(1))
}

/// Copies the loop. The preheader then enters the original if `condition` holds, and else the copy.
pub fn version_loop(f: &mut Function, cx: &Context, current: SimpleLoop, condition: Value) -> CloneMap {
    close_loop(f, current);
    let mut map = CloneMap::default();
    map.clone_blocks(f, cx, current.blocks(), current.latch);
    let entry = f.split_edge(current.preheader, 0);
    let other = f.add_block_after(current.latch);
    f.set_jump(other, map.block(current.header));
    let mut phis = f.walk(current.header);
    while let Some(phi) = phis.next(f).filter(|&phi| f.is_phi(phi)) {
        f.add_incoming(map.value(phi), other, current.start_and_next(f, phi).0);
    }
    Builder::before(f, cx, f.terminator(current.preheader)).branch(condition, entry, other);
    map
}

/// Simplifies the instructions and branches of blocks that are given in reverse post-order. Blocks that this leaves
/// without predecessors lose their successors, and wait to be removed. Only instructions in them are erased.
pub fn fold_blocks(f: &mut Function, cx: &Context, blocks: impl IntoIterator<Item = Block>) {
    for block in blocks {
        if f.preds(block).is_empty() {
            f.set_terminator(block, Op::Unreachable, &[], &[]);
            continue;
        }
        let mut insts = f.walk(block);
        while let Some(inst) = insts.next(f).filter(|&inst| !f.op(inst).is_terminator()) {
            if let Some(simpler) = simplify(f, cx, inst, Effort::Quick).filter(|_| f.is_used(inst)) {
                f.replace_uses(inst, simpler);
                if is_removable(f, cx, inst) {
                    f.erase(inst);
                }
            }
        }
        let tested = f.operands(f.terminator(block)).first().copied();
        if tested.is_some_and(|tested| f.is_constant(tested)) {
            fold_terminator(f, cx, block);
        }
    }
}

//! Reshapes control flow so that the paths on which an object escapes stand apart from the others.

use planish_ir::{Block, Builder, Context, Function, Op, Use, Value};
use planish_rewrite::loops::inst_size;
use planish_rewrite::values::{CloneMap, SsaUpdater};
use smallvec::SmallVec;

const MAX_COPIED_SIZE: usize = 32;

/// Whether the use is a choice of the object, which can get a block of its own.
pub(super) fn is_choice(f: &Function, at: Use) -> bool {
    match f.op(at.user) {
        Op::Select => at.index > 0 && f.ty(at.user).is_ptr() && f.operand(at.user, 1) != f.operand(at.user, 2),
        Op::Phi => f.op(f.terminator(f.use_block(at))) == Op::CondBr,
        _ => false,
    }
}

pub(super) fn isolate_choice(f: &mut Function, cx: &Context, at: Use) {
    let head = f.use_block(at);
    if f.is_phi(at.user) {
        f.split_preds(f.block(at.user), &[head]);
        return;
    }
    let (select, rest) = (at.user, f.split_block(at.user));
    let (chosen, mut b) = (f.add_block_after(head), Builder::before(f, cx, f.terminator(head)));
    let condition = b.freeze(b.f.operand(select, 0));
    let (if_true, if_false) = if at.index == 1 { (chosen, rest) } else { (rest, chosen) };
    b.branch(condition, if_true, if_false);
    let inputs = [(chosen, b.f.operand(select, at.index)), (head, b.f.operand(select, 3 - at.index))];
    b.f.set_jump(chosen, rest);
    let phi = b.phi(rest, b.f.ty(select), &inputs);
    f.replace(select, phi);
}

pub(super) fn can_copy(f: &Function, cx: &Context, block: Block) -> bool {
    let mut size = 0;
    matches!(f.op(f.terminator(block)), Op::Ret | Op::Br | Op::CondBr)
        && !f.is_address_taken(block)
        && f.phis(block).flat_map(|phi| f.operands(phi)).all(|&input| f.block_of(input) != Some(block))
        && f.insts(block).all(|inst| {
            size += inst_size(f, inst).max(1);
            size <= MAX_COPIED_SIZE && CloneMap::can_clone(f, cx, inst, |user| user == block)
        })
}

/// Gives `preds` a copy of a block that is no loop's header.
pub(super) fn copy_for(f: &mut Function, cx: &Context, block: Block, preds: &[Block]) {
    let (way_in, mut map) = (f.split_preds(block, preds), CloneMap::default());
    map.values.extend(f.phis(block).filter_map(|phi| Some((phi, f.incoming_from(phi, way_in)?))));
    map.clone_blocks(f, cx, &[block], way_in);
    f.set_jump(way_in, map.block(block));
    let mut updater = SsaUpdater::default();
    for inst in f.insts(block).collect::<SmallVec<[Value; 16]>>() {
        updater.repair(f, inst, &[(map.block(block), map.value(inst))]);
    }
}

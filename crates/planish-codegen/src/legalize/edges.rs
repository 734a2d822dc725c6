//! Gives the edges of `invoke` and `indirectbr` blocks of their own, so that every other edge can be split.

use planish_ir::{Block, Builder, Context, Function, Holds, Op, Place, Type, Value};
use smallvec::SmallVec;

/// Moves the edges from `from` to `to` onto a new block that jumps to `to`. The caller points them at it.
pub(super) fn forwarding_block(f: &mut Function, from: Block, to: Block) -> Block {
    let via = f.add_block_after(from);
    add_edge_like(f, via, from, to);
    f.set_jump(via, to);
    via
}

/// Gives the phis of `to` the same values from `new` as from `old`.
pub(super) fn add_edge_like(f: &mut Function, new: Block, old: Block, to: Block) {
    for phi in f.phis(to).collect::<SmallVec<[Value; 8]>>() {
        let value = f.incoming_from(phi, old).expect("a phi has a value for each edge");
        f.add_incoming(phi, new, value);
    }
}

/// Afterwards each successor of an `invoke` or `indirectbr` has no phis and no other predecessor, and there is at most
/// one `indirectbr`, whose successors only jump to the blocks that it names.
pub(super) fn isolate_special_edges(f: &mut Function, cx: &Context) {
    if !f.may_hold(Holds::Invoke) && f.blocks().all(|block| f.op(f.terminator(block)) != Op::IndirectBr) {
        return;
    }
    f.remove_unreachable_blocks();
    let mut indirect = Vec::new();
    for block in f.blocks().collect::<Vec<_>>() {
        match f.op(f.terminator(block)) {
            Op::Invoke(_) if f.has_phis(f.succs(block)[0]) || f.single_pred(f.succs(block)[0]).is_none() => {
                f.split_edge(block, 0);
            }
            Op::IndirectBr => indirect.push(block),
            _ => {}
        }
        if (f.has_phis(block) || f.preds(block).len() > 1) && f.is_landing_pad(block) {
            split_landing_pad(f, cx, block);
        }
    }
    match indirect[..] {
        [] => {}
        [block] => isolate_targets(f, block),
        _ => merge_indirect_branches(f, cx, &indirect),
    }
}

fn split_landing_pad(f: &mut Function, cx: &Context, block: Block) {
    let pad = f.first_non_phi(block);
    let (clauses, mut copies) = (f.operands(pad).to_vec(), Vec::new());
    for pred in f.preds(block).to_vec() {
        let via = f.split_edge(pred, 1);
        let copy = f.copy_inst(pad, &clauses);
        f.place(copy, Place::Start(via));
        copies.push((via, copy));
    }
    let ty = f.ty(pad);
    let merged = Builder::before(f, cx, pad).phi(block, ty, &copies);
    f.replace(pad, merged);
}

fn distinct_targets(f: &Function, blocks: &[Block]) -> Vec<Block> {
    let mut targets: Vec<Block> = blocks.iter().flat_map(|&block| f.succs(block)).copied().collect();
    targets.sort_unstable();
    targets.dedup();
    targets
}

fn isolate_targets(f: &mut Function, block: Block) {
    let targets = distinct_targets(f, &[block]);
    let vias: Vec<Block> = targets.into_iter().map(|target| forwarding_block(f, block, target)).collect();
    f.set_succs(block, &vias);
}

/// One shared branch would be reached by paths on which a target's operands are not defined. So values that cross
/// blocks move to the stack, which is slow but right; front ends emit a single `indirectbr` anyway.
fn merge_indirect_branches(f: &mut Function, cx: &Context, blocks: &[Block]) {
    demote_to_stack(f, cx);
    let (targets, shared) = (distinct_targets(f, blocks), f.add_block());
    let addresses: Vec<_> = blocks.iter().map(|&block| (block, f.operand(f.terminator(block), 0))).collect();
    blocks.iter().for_each(|&block| _ = f.set_jump(block, shared));
    let address = Builder::at_end(f, cx, shared).phi(shared, Type::PTR, &addresses);
    f.set_terminator(shared, Op::IndirectBr, &[address], &targets);
    isolate_targets(f, shared);
}

fn demote_to_stack(f: &mut Function, cx: &Context) {
    for phi in f.all_insts().filter(|&inst| f.is_phi(inst)).collect::<Vec<_>>() {
        let (ty, incoming) = (f.ty(phi), f.incoming(phi).collect::<Vec<_>>());
        let mut b = Builder::after(f, cx, phi);
        let slot = b.entry_alloca(ty, cx.align_of(ty));
        let loaded = b.load(ty, slot, cx.align_of(ty));
        for (from, value) in incoming {
            b.place = Place::Before(b.f.terminator(from));
            b.store(value, slot, cx.align_of(ty));
        }
        f.replace(phi, loaded);
    }
    let crosses =
        |&inst: &Value| f.block(inst) != f.entry() && f.users(inst).any(|user| f.block(user) != f.block(inst));
    for inst in f.all_insts().filter(crosses).collect::<Vec<_>>() {
        let (ty, uses) = (f.ty(inst), f.uses(inst).collect::<Vec<_>>());
        let next = f.next(inst).unwrap_or_else(|| f.insertion_point(f.succs(f.block(inst))[0]));
        let mut b = Builder::before(f, cx, next);
        let slot = b.entry_alloca(ty, cx.align_of(ty));
        b.store(inst, slot, cx.align_of(ty));
        for at in uses {
            b.place = Place::Before(at.user);
            let loaded = b.load(ty, slot, cx.align_of(ty));
            b.f.set_operand(at.user, at.index, loaded);
        }
    }
}

//! Shortens the chains of dependence that limit a loop of one block.
//!
//! A tree of one associative operation is rebuilt so that the operands that are ready last are combined last. When an
//! operand is ready is estimated over two turns of the loop, so that what the previous turn computes counts as late.

use planish_ir::{BinOp, Block, EntityRef, Flags, Function, Op, Place, Value};
use smallvec::SmallVec;

const MAX_LEAVES: usize = 12;
const MAX_INSTS: usize = 400;

fn latency(f: &Function, inst: Value) -> u32 {
    match f.op(inst) {
        Op::Load(_) => 5,
        Op::Binary(op) if op.is_division() || op == BinOp::FDiv => 15,
        Op::Binary(op) if op.is_float() || op == BinOp::Mul => 3,
        Op::Gep(_) | Op::Freeze | Op::ExtractValue(_) | Op::InsertValue(_) => 0,
        Op::Cast(_) if f.ty(inst).is_int() && f.ty(f.operand(inst, 0)).is_int() => 0,
        _ => 1,
    }
}

fn associative_op(f: &Function, inst: Value) -> Option<BinOp> {
    let Op::Binary(op) = f.op(inst) else { return None };
    let may_reorder =
        if op.is_float() { f.flags(inst).has(Flags::REASSOC | Flags::NSZ) } else { f.ty(inst).scalar_bits() <= 64 };
    // A constant operand folds into an address or an immediate where it is.
    (op.is_commutative() && may_reorder && !f.is_constant(f.operand(inst, 1))).then_some(op)
}

/// `ready` is scratch space that is shared between blocks, and is left all zero.
pub(super) fn shorten(f: &mut Function, block: Block, ready: &mut Vec<u32>) {
    let is_inner = |f: &Function, inst: Value| {
        let user = f.users(inst).next().filter(|_| f.has_one_use(inst) && f.block_of(inst) == Some(block));
        user.is_some_and(|user| {
            f.block(user) == block && associative_op(f, inst).is_some_and(|op| associative_op(f, user) == Some(op))
        })
    };
    if !f.insts(block).any(|inst| is_inner(f, inst)) || f.insts(block).nth(MAX_INSTS).is_some() {
        return;
    }
    ready.resize(f.value_count(), 0);
    let insts: Vec<Value> = f.insts(block).collect();
    for is_second_turn in [false, true] {
        let carried: SmallVec<[u32; 8]> =
            f.phis(block).map(|phi| f.incoming_from(phi, block).map_or(0, |next| ready[next.index()])).collect();
        insts.iter().zip(&carried).for_each(|(phi, &time)| ready[phi.index()] = time);
        for &inst in &insts[carried.len()..] {
            ready[inst.index()] =
                latency(f, inst) + f.operands(inst).iter().map(|operand| ready[operand.index()]).max().unwrap_or(0);
            if is_second_turn && associative_op(f, inst).is_some() && !is_inner(f, inst) {
                rebuild(f, inst, ready, is_inner);
            }
        }
    }
    insts.iter().for_each(|inst| ready[inst.index()] = 0);
}

fn rebuild(f: &mut Function, root: Value, ready: &mut [u32], is_inner: impl Fn(&Function, Value) -> bool) {
    let (mut nodes, mut leaves, mut visited) =
        (SmallVec::<[Value; MAX_LEAVES]>::from_slice(&[root]), SmallVec::<[_; MAX_LEAVES]>::new(), 0);
    while let Some(&node) = nodes.get(visited) {
        for &operand in f.operands(node) {
            match nodes.len() + 1 < MAX_LEAVES && is_inner(f, operand) {
                true => nodes.push(operand),
                false => leaves.push((ready[operand.index()], operand)),
            }
        }
        visited += 1;
    }
    // The tree's own instructions are used again, the root last. Each combines the two values that are ready first.
    let (step, mut plan) = (latency(f, root), SmallVec::<[_; MAX_LEAVES]>::new());
    for &node in nodes.iter().rev() {
        leaves.sort_by_key(|leaf| std::cmp::Reverse(leaf.0));
        let (Some(first), Some(second)) = (leaves.pop(), leaves.pop()) else { return };
        plan.push((node, [second.1, first.1]));
        leaves.push((second.0 + step, node));
    }
    if leaves[0].0 >= ready[root.index()] {
        return;
    }
    let flags = nodes.iter().fold(Flags::FAST, |flags, &node| flags & f.flags(node));
    for (node, operands) in plan {
        f.set_operands(node, &operands);
        f.set_flags(node, flags);
        if node != root {
            f.place(node, Place::Before(root));
        }
    }
    ready[root.index()] = leaves[0].0;
}

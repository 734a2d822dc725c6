//! Seeds that are a chain of one associative operation, which becomes a reduction of a vector.

use super::tree::{Surroundings, Tree, can_be_lane};
use planish_analysis::facts::Patterns;
use planish_ir::{BinOp, Builder, Context, Flags, Function, Intrinsic, Op, Value};
use planish_rewrite::values::replace_and_erase;
use smallvec::SmallVec;

const MAX_LEAVES: usize = 64;

/// The intrinsic that reduces a vector as this instruction combines two values.
#[inline]
fn reduction_of(f: &Function, inst: Value) -> Option<Intrinsic> {
    use Intrinsic::*;
    Some(match f.op(inst) {
        Op::Binary(BinOp::Add) => ReduceAdd,
        Op::Binary(BinOp::And) => ReduceAnd,
        Op::Binary(BinOp::Or) => ReduceOr,
        Op::Binary(BinOp::Xor) => ReduceXor,
        Op::Binary(BinOp::FAdd) if f.flags(inst).has(Flags::REASSOC) => ReduceFAdd,
        Op::Call(_) => [ReduceUMax, ReduceUMin, ReduceSMax, ReduceSMin][f.as_min_max(inst)?.0 as usize / 2 - 1],
        _ => return None,
    })
}

fn inputs(f: &Function, link: Value) -> &[Value] {
    &f.operands(link)[f.operands(link).len() - 2..]
}

#[inline]
fn is_link(f: &Function, value: Value, user: Value) -> bool {
    f.has_one_use(value) && reduction_of(f, value) == reduction_of(f, user) && f.block_of(value) == f.block_of(user)
}

#[inline]
pub(super) fn is_reduction_root(f: &Function, inst: Value) -> bool {
    reduction_of(f, inst).is_some()
        && inputs(f, inst).iter().any(|&input| is_link(f, input, inst))
        && can_be_lane(f.ty(inst))
        && !f.users(inst).next().is_some_and(|user| is_link(f, inst, user))
}

pub(super) fn vectorize_reduction(f: &mut Function, cx: &Context, tree: &mut Tree, root: Value) -> Option<()> {
    const MIN_LANES: usize = 4;
    let (mut links, mut leaves) = (SmallVec::<[Value; 16]>::new(), SmallVec::<[Value; 16]>::new());
    let mut pending = SmallVec::<[Value; 16]>::from_slice(&[root]);
    while let Some(value) = pending.pop() {
        if value == root || (is_link(f, value, root) && links.len() + 1 < MAX_LEAVES) {
            links.push(value);
            pending.extend(inputs(f, value).iter().rev().copied());
        } else {
            leaves.push(value);
        }
    }
    let is_like = |model: Value, leaf: Value| {
        f.block_of(leaf) == f.block_of(root)
            && std::mem::discriminant(&f.op(leaf)) == std::mem::discriminant(&f.op(model))
    };
    let model = *leaves.get(leaves.len() / 2).filter(|_| leaves.len() >= MIN_LANES)?;
    let (mut alike, mut rest): (SmallVec<[Value; 16]>, SmallVec<[Value; 16]>) =
        leaves.iter().copied().partition(|&leaf| is_like(model, leaf));
    alike.sort_unstable_by_key(|&leaf| f.position(leaf));
    rest.extend(alike.drain(1 << Some(alike.len()).filter(|&count| count >= MIN_LANES)?.ilog2()..));
    let (kind, ty) = (reduction_of(f, root)?, f.ty(root));
    let flags = links.iter().fold(Flags::FAST, |flags, &link| flags & f.flags(link));
    // What is left over still needs its scalars.
    rest.iter().all(|leaf| !alike.contains(leaf)).then_some(())?;
    let saved = (alike.len() as i32 - 1) * tree.machine.cost(f, root, 0)
        - tree.machine.costs.intrinsic(tree.machine.features, kind, ty.with_lanes(alike.len() as u32)) as i32;
    let gain = tree.build(f, cx, &[&alike], Surroundings { consumers: &links, needed: &rest })?;
    (gain + i64::from(saved) * tree.weight(f.block(root)) > 0).then_some(())?;
    let vector = tree.emit(f, cx);
    let mut b = Builder::before(f, cx, root);
    let start = (kind == Intrinsic::ReduceFAdd).then(|| b.constant(cx.const_bits(ty, 1 << (ty.scalar_bits() - 1))));
    let mut total = b.intrinsic(kind, ty, &start.into_iter().chain([vector]).collect::<Vec<_>>());
    b.f.set_flags(total, flags);
    for &leaf in &rest {
        let callee = &b.f.operands(root)[..b.f.operands(root).len() - 2];
        total = b.inst(b.f.op(root), ty, &[callee, &[total, leaf]].concat());
        b.f.set_flags(total, flags);
    }
    replace_and_erase(f, cx, root, total);
    tree.erase_scalars(f, cx);
    Some(())
}

//! `slp-vectorizer` starts from stores to neighbouring addresses and from reductions, and works up to their operands.

use super::tree::{Machine, Tree, can_be_lane};
use planish_analysis::facts::{Aliases, Patterns, base_and_offset};
use planish_ir::{BinOp, Builder, Context, Flags, Function, Intrinsic, Op, Result, Value};
use planish_pass::{Analyses, Remark};
use planish_rewrite::values::{erase_with_dead_operands, replace_and_erase};
use smallvec::SmallVec;

const PASS: &str = "slp-vectorizer";
const MAX_LEAVES: usize = 64;

pub(super) fn run(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let machine = Machine { costs: analyses.env.costs, features: analyses.features(f, cx) };
    let bits = machine.costs.vector_bits(machine.features);
    if bits == 0 || f.has_attr(cx, planish_ir::Attr::NoImplicitFloat) {
        return Ok(());
    }
    // All the trees of a function together may look at a few times its size.
    let budget = 8 * f.value_count() + 256;
    let mut tree = Tree::new(machine, Aliases::new(analyses.env), budget);
    let (mut stores, mut reductions, mut next) = (Vec::new(), Vec::new(), Some(f.entry()));
    while let Some(block) = next {
        next = f.next_block(block);
        if f.op(f.terminator(block)) == Op::Unreachable {
            continue;
        }
        for inst in f.insts(block) {
            match f.op(inst) {
                Op::Store(access) if access.is_simple() && can_be_lane(f.ty(f.operand(inst, 0))) => {
                    stores.push(((inst, 0), inst))
                }
                _ if is_reduction_root(f, inst) => reductions.push(inst),
                _ => {}
            }
        }
        let mut made = 0;
        if stores.len() > 1 {
            stores.iter_mut().for_each(|(place, store)| *place = base_and_offset(f, cx, f.operand(*store, 1)));
            stores.sort_unstable();
            let lane = |store: Value| f.ty(f.operand(store, 0));
            let follows = |&((base, offset), store): &_, &((other, later), second): &((Value, i64), Value)| {
                base == other
                    && lane(store) == lane(second)
                    && later.checked_sub(offset) == Some(cx.store_size(lane(store)) as i64)
            };
            let chains: Vec<Vec<Value>> = stores
                .chunk_by(follows)
                .filter(|chain| chain.len() > 1)
                .map(|chain| chain.iter().map(|entry| entry.1).collect())
                .collect();
            made += chains.iter().map(|chain| vectorize_chain(f, cx, &mut tree, chain, bits)).sum::<usize>();
        }
        stores.clear();
        made += reductions
            .drain(..)
            .rev()
            .filter(|&root| f.is_inst(root) && vectorize_reduction(f, cx, &mut tree, root).is_some())
            .count();
        analyses.env.count(PASS, "trees vectorized", made);
        if made > 0 {
            analyses.env.remark(Remark::Applied, PASS, f, cx, || format!("vectorized {made} trees in a block"));
        }
    }
    Ok(())
}

/// Tries the widest vectors first, and narrower ones on the stores that remain.
fn vectorize_chain(f: &mut Function, cx: &Context, tree: &mut Tree, chain: &[Value], bits: u32) -> usize {
    let lane_bits = cx.bits_of(f.ty(f.operand(chain[0], 0))) as usize;
    let (mut lanes, mut made) = (1 << (bits as usize / lane_bits).clamp(1, chain.len()).ilog2(), 0);
    while lanes > 1 && lanes * lane_bits >= 64 {
        let mut start = 0;
        while let Some(group) = chain.get(start..start + lanes) {
            let is_done = group.iter().all(|&store| f.is_inst(store))
                && tree.build(f, cx, group, &[]).is_some_and(|gain| gain > 0);
            if is_done {
                tree.emit(f, cx, group[0]);
                group.iter().for_each(|&store| erase_with_dead_operands(f, cx, store));
            }
            made += usize::from(is_done);
            start += if is_done || chain.len() > 4 * lanes { lanes } else { 1 };
        }
        lanes /= 2;
    }
    made
}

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
fn is_reduction_root(f: &Function, inst: Value) -> bool {
    reduction_of(f, inst).is_some()
        && inputs(f, inst).iter().any(|&input| is_link(f, input, inst))
        && can_be_lane(f.ty(inst))
        && !f.users(inst).next().is_some_and(|user| is_link(f, inst, user))
}

fn vectorize_reduction(f: &mut Function, cx: &Context, tree: &mut Tree, root: Value) -> Option<()> {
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
    (tree.build(f, cx, &alike, &links)? + saved > 0).then_some(())?;
    let vector = tree.emit(f, cx, root);
    let mut b = Builder::before(f, cx, root);
    let start = (kind == Intrinsic::ReduceFAdd).then(|| b.constant(cx.const_bits(ty, 1 << (ty.scalar_bits() - 1))));
    let mut total = b.intrinsic(kind, ty, &start.into_iter().chain([vector]).collect::<Vec<_>>());
    b.f.set_flags(total, flags);
    for leaf in rest {
        let callee = &b.f.operands(root)[..b.f.operands(root).len() - 2];
        total = b.inst(b.f.op(root), ty, &[callee, &[total, tree.survivor(leaf)]].concat());
        b.f.set_flags(total, flags);
    }
    replace_and_erase(f, cx, root, total);
    Some(())
}

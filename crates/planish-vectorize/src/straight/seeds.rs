//! `slp-vectorizer` starts from stores to neighbouring addresses, from reductions and from the phis of loops, and works
//! up to their operands.

use super::reductions::{is_reduction_root, vectorize_reduction};
use super::tree::{Bundle, Fate, Surroundings, Tree, can_be_lane};
use planish_analysis::control::{Loops, SimpleLoop};
use planish_analysis::facts::base_and_offset;
use planish_ir::{Attr, Block, Context, DomTree, Function, Op, Result, Type, Value};
use planish_pass::{Analyses, Remark};
use smallvec::SmallVec;

const PASS: &str = "slp-vectorizer";
/// How many groups of stores may be the roots of one tree.
const MAX_ROOTS: usize = 4;

pub(super) fn run(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let (env, features) = (analyses.env, analyses.features(f, cx));
    if env.costs.vector_bits(features) == 0 || f.has_attr(cx, Attr::NoImplicitFloat) {
        return Ok(());
    }
    let blocks = f.blocks().filter(|&block| f.op(f.terminator(block)) != Op::Unreachable);
    let all: Vec<Seeds> = blocks.filter_map(|block| Seeds::of(f, cx, block)).collect();
    if all.is_empty() {
        return Ok(());
    }
    let (dominators, loops) = (analyses.get::<DomTree>(f, cx), analyses.get::<Loops>(f, cx));
    let (mut tree, mut made) = (Tree::new(env, features, &dominators, &loops, f.value_count()), 0);
    for seeds in all.iter().filter(|seeds| dominators.is_reachable(seeds.block)) {
        for (index, chain) in seeds.chains.iter().enumerate() {
            made += vectorize_chain(f, cx, &mut tree, chain, &seeds.chains[index + 1..]);
        }
        let roots = seeds.reductions.iter().rev();
        made += roots
            .filter(|&&root| {
                f.is_inst(root) && is_reduction_root(f, root) && vectorize_reduction(f, cx, &mut tree, root).is_some()
            })
            .count();
    }
    for seeds in all.iter().filter(|seeds| loops.is_header(seeds.block)) {
        made += [Type::DOUBLE, Type::FLOAT]
            .into_iter()
            .map(|ty| vectorize_phis(f, cx, &mut tree, seeds.block, ty))
            .sum::<usize>();
    }
    tree.sink_extracts(f, cx);
    env.count(PASS, "trees vectorized", made);
    if made > 0 {
        env.remark(Remark::Applied, PASS, f, cx, || format!("vectorized {made} trees"));
    }
    Ok(())
}

/// What this pass would save in each iteration of a loop, starting from the loop's stores.
pub(crate) fn gain_in_loop(f: &Function, cx: &Context, mut tree: Tree, current: SimpleLoop) -> f32 {
    let seeds: Vec<Seeds> = current.blocks().iter().filter_map(|&block| Seeds::of(f, cx, block)).collect();
    let chains = seeds.iter().flat_map(|seeds| &seeds.chains);
    let groups: Vec<&[Value]> = chains
        .flat_map(|chain| chain.chunks_exact(widest(f, cx, &tree, chain)))
        .filter(|group| group.len() > 1)
        .collect();
    let gain = groups.first().and_then(|_| tree.build(f, cx, &groups, Surroundings::default()));
    gain.unwrap_or(0) as f32 / tree.weight(current.header) as f32
}

struct Seeds {
    block: Block,
    /// Stores to consecutive addresses, lowest first.
    chains: Vec<Vec<Value>>,
    reductions: Vec<Value>,
}

impl Seeds {
    fn of(f: &Function, cx: &Context, block: Block) -> Option<Self> {
        let (mut stores, mut reductions, mut float_phis) = (SmallVec::<[_; 8]>::new(), Vec::new(), 0);
        for inst in f.insts(block) {
            match f.op(inst) {
                Op::Store(access) if access.is_simple() && can_be_lane(f.ty(f.operand(inst, 0))) => {
                    stores.push(((inst, 0), inst))
                }
                Op::Phi => float_phis += usize::from(f.ty(inst).is_float()),
                _ if is_reduction_root(f, inst) => reductions.push(inst),
                _ => {}
            }
        }
        let mut chains = Vec::new();
        if stores.len() > 1 {
            stores.iter_mut().for_each(|(place, store)| *place = base_and_offset(f, cx, f.operand(*store, 1)));
            stores.sort_unstable();
            let lane = |store: Value| f.ty(f.operand(store, 0));
            let follows = |&((base, offset), store): &_, &((other, later), second): &((Value, i64), Value)| {
                base == other
                    && lane(store) == lane(second)
                    && later.checked_sub(offset) == Some(cx.store_size(lane(store)) as i64)
            };
            let runs = stores.chunk_by(follows).filter(|chain| chain.len() > 1);
            chains.extend(runs.map(|chain| chain.iter().map(|entry| entry.1).collect::<Vec<_>>()));
            chains.sort_by_key(|chain| f.position(chain[0]));
        }
        (float_phis > 1 || !chains.is_empty() || !reductions.is_empty()).then_some(Self { block, chains, reductions })
    }
}

fn lane_type(f: &Function, seed: Value) -> Type {
    f.ty(if f.is_phi(seed) { seed } else { f.operand(seed, 0) })
}

/// How many of the seeds fill the widest vector that they can.
fn widest(f: &Function, cx: &Context, tree: &Tree, seeds: &[Value]) -> usize {
    let fitting = tree.machine.costs.vector_bits(tree.machine.features) / cx.bits_of(lane_type(f, seeds[0]));
    1 << (fitting as usize).clamp(1, seeds.len()).ilog2()
}

/// The widths to try, from the widest down.
fn widths(f: &Function, cx: &Context, tree: &Tree, seeds: &[Value]) -> impl Iterator<Item = usize> + use<> {
    let least = (64 / cx.bits_of(lane_type(f, seeds[0])) as usize).max(2);
    std::iter::successors(Some(widest(f, cx, tree, seeds)), |lanes| Some(lanes / 2))
        .take_while(move |&lanes| lanes >= least)
}

fn gain_of(f: &Function, cx: &Context, tree: &mut Tree, groups: &[&[Value]]) -> Option<i64> {
    let are_left = groups.iter().copied().flatten().all(|&seed| f.is_inst(seed));
    are_left.then(|| tree.build(f, cx, groups, Surroundings::default()))?
}

fn replace(f: &mut Function, cx: &Context, tree: &mut Tree) {
    tree.emit(f, cx);
    tree.erase_scalars(f, cx);
}

/// Tries the widest vectors first, and narrower ones on the stores that remain.
fn vectorize_chain(f: &mut Function, cx: &Context, tree: &mut Tree, chain: &[Value], later: &[Vec<Value>]) -> usize {
    let Some(first_left) = chain.iter().position(|&store| f.is_inst(store)) else { return 0 };
    let (chain, mut made) = (&chain[first_left..], 0);
    for lanes in widths(f, cx, tree, chain) {
        // A record may have an odd field before those that are alike, as a dual number has.
        let spare = (chain.len() % lanes).min(3);
        let starts = (0..=spare).rev().filter(|_| spare > 0);
        let gains = starts.filter_map(|start| Some((gain_of(f, cx, tree, &[&chain[start..start + lanes]])?, start)));
        let mut start = gains.max_by_key(|best| best.0).map_or(0, |best| best.1);
        while let Some(group) = chain.get(start..start + lanes) {
            let others = [&chain[start + lanes..]].into_iter().chain(later.iter().take(MAX_ROOTS).map(Vec::as_slice));
            let is_done = grow_with_others(f, cx, tree, group, others.flat_map(|chain| chain.chunks_exact(lanes)));
            if is_done {
                replace(f, cx, tree);
            }
            made += usize::from(is_done);
            start += if is_done || chain.len() > 4 * lanes { lanes } else { 1 };
        }
    }
    made
}

/// Says whether it left a tree that gains. One whose scalars are needed elsewhere may do so with more roots.
fn grow_with_others<'a>(
    f: &Function,
    cx: &Context,
    tree: &mut Tree,
    first: &'a [Value],
    others: impl Iterator<Item = &'a [Value]>,
) -> bool {
    if !first.iter().all(|&store| f.is_inst(store)) {
        return false;
    }
    let (mut groups, mut others) = (SmallVec::<[_; MAX_ROOTS]>::from_slice(&[first]), others.take(MAX_ROOTS - 1));
    while gain_of(f, cx, tree, &groups).is_none() {
        let is_shared = tree.nodes.len() > 3 && tree.lanes.values().any(|entry| entry.1 != Fate::Removed);
        match others.next().filter(|_| is_shared) {
            Some(other) => groups.push(other),
            None => return false,
        }
    }
    true
}

/// Nothing says in which order the phis of a tuple stand, but it is mostly that of its fields or the reverse.
fn vectorize_phis(f: &mut Function, cx: &Context, tree: &mut Tree, header: Block, ty: Type) -> usize {
    let (phis, mut made) = (f.phis(header).filter(|&phi| f.ty(phi) == ty).collect::<Vec<_>>(), 0);
    if phis.len() < 2 {
        return 0;
    }
    for lanes in widths(f, cx, tree, &phis) {
        for group in phis.windows(lanes) {
            let reversed: Bundle = group.iter().rev().copied().collect();
            let gains =
                [group, &reversed].into_iter().filter_map(|order| Some((gain_of(f, cx, tree, &[order])?, order)));
            let best = gains.max_by_key(|best| best.0);
            if best.is_some_and(|best| gain_of(f, cx, tree, &[best.1]).is_some()) {
                replace(f, cx, tree);
                made += 1;
            }
        }
    }
    made
}

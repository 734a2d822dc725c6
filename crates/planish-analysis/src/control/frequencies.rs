//! How likely each edge is, how often each block runs, and which blocks are cold.

use super::Loops;
use cranelift_entity::EntityRef;
use planish_ir::{Attr, AttrSlot, Block, Context, DomTree, FloatPred, Function, IntPred, Op, Value, Word};
use planish_pass::{Analyses, Analysis, DependsOn};
use smallvec::SmallVec;

/// The weight of an edge that leaves its loop, beside 1 for one that stays.
const EXIT_WEIGHT: f32 = 1.0 / 31.0;
const OPTIONAL_CALL_WEIGHT: f32 = 0.4;
const MAX_TRIPS: f32 = 1024.0;
/// Loops that hold deeper nests are taken to run once, which keeps the work linear.
const MAX_HEIGHT: u32 = 8;

/// Where a block inevitably leads, from the likeliest to the least likely.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Fate {
    Ordinary,
    ColdCall,
    /// Unwinding, or `unreachable`.
    Failure,
}

/// Blocks made later run once and are not cold.
#[derive(PartialEq)]
pub struct BlockFrequencies {
    frequency: Vec<f32>,
    cold: Vec<bool>,
    first_edge: Vec<u32>,
    probability: Vec<f32>,
}

impl Analysis for BlockFrequencies {
    const DEPENDS_ON: DependsOn = DependsOn::Cfg;

    fn compute(f: &Function, cx: &Context, analyses: &mut Analyses) -> Self {
        let (tree, loops, count) = (analyses.get::<DomTree>(f, cx), analyses.get::<Loops>(f, cx), f.block_count());
        let mut result = Self {
            frequency: vec![0.0; count],
            cold: vec![true; count],
            first_edge: vec![0; count],
            probability: Vec::with_capacity(count * 2),
        };
        let fates = fates(f, cx, &tree);
        result.cold[f.entry().index()] = false;
        for &block in tree.rpo() {
            // Whatever leads to a loop, the loop may be where the time goes.
            result.cold[block.index()] &= !loops.is_header(block);
            let best = f.succs(block).iter().map(|succ| fates[succ.index()]).min();
            if !result.cold[block.index()] {
                let warm = f.succs(block).iter().filter(|succ| Some(fates[succ.index()]) == best);
                warm.for_each(|succ| result.cold[succ.index()] = false);
            }
            let weights = edge_weights(f, cx, &loops, &fates, block);
            let total: f32 = weights.iter().sum();
            result.first_edge[block.index()] = result.probability.len() as u32;
            result.probability.extend(weights.iter().map(|weight| weight / total));
        }
        let mut trips = vec![1.0; loops.len()];
        for id in loops.iter().rev().filter(|&id| loops.height(id) < MAX_HEIGHT) {
            let repeats = result.propagate(f, &tree, &loops, &trips, loops.blocks(id));
            trips[id.index()] = 1.0 / (1.0 - repeats).max(1.0 / MAX_TRIPS);
        }
        result.propagate(f, &tree, &loops, &trips, loops.order());
        result
    }
}

fn fates(f: &Function, cx: &Context, tree: &DomTree) -> Vec<Fate> {
    let mut fates = vec![Fate::Ordinary; f.block_count()];
    for &block in tree.rpo().iter().rev().filter(|&&block| block != f.entry()) {
        let ahead = f.succs(block).iter().map(|succ| fates[succ.index()]).min();
        let ends_badly = matches!(f.op(f.terminator(block)), Op::Unreachable | Op::Resume);
        let mut fate = if ends_badly { Fate::Failure } else { ahead.unwrap_or(Fate::Ordinary) };
        for inst in f.insts(block) {
            if fate == Fate::Failure {
                break;
            }
            match f.op(inst) {
                Op::LandingPad { .. } => fate = Fate::Failure,
                Op::Call(_) | Op::Invoke(_) => {
                    let sets = f.call_attrs(cx, inst, AttrSlot::Function);
                    if sets.iter().any(|set| set.has(Attr::NoReturn)) {
                        fate = Fate::Failure;
                    } else if sets.iter().any(|set| set.has(Attr::Cold)) {
                        fate = Fate::ColdCall;
                    }
                }
                _ => {}
            }
        }
        fates[block.index()] = fate;
    }
    fates
}

/// The `!prof` weights of a branch, switch or select, if it has `count` of them.
pub fn branch_weights(f: &Function, cx: &Context, inst: Value, count: usize) -> Option<SmallVec<[u64; 2]>> {
    let items = cx.md_items(f.attachment(inst, Word::PROF)?);
    let weights: SmallVec<_> = items.iter().filter_map(|&item| cx.md_as_int(item?)).collect();
    (cx.md_as_string((*items.first()?)?)? == b"branch_weights" && weights.len() == count).then_some(weights)
}

fn edge_weights(f: &Function, cx: &Context, loops: &Loops, fates: &[Fate], block: Block) -> SmallVec<[f32; 4]> {
    let (succs, end) = (f.succs(block), f.terminator(block));
    if succs.len() < 2 {
        return smallvec::smallvec![1.0; succs.len()];
    }
    if let Some(given) = branch_weights(f, cx, end, succs.len()) {
        return given.iter().map(|&weight| (weight as f32).max(0.01)).collect();
    }
    let home = loops.innermost(block);
    let weight = |&succ: &Block| match fates[succ.index()] {
        Fate::Failure => 1.0 / 65536.0,
        Fate::ColdCall => 1.0 / 128.0,
        Fate::Ordinary if home.is_some_and(|id| !loops.contains(id, succ)) => EXIT_WEIGHT,
        Fate::Ordinary => 1.0,
    };
    let mut weights: SmallVec<[f32; 4]> = succs.iter().map(weight).collect();
    if f.op(end) == Op::CondBr && weights[0] == weights[1] {
        weights[0] *= odds_of(f, f.operand(end, 0));
        // A call that may be skipped is mostly a slow path, such as growing a vector.
        let calls = |inst: Value| f.op(inst).call_info().is_some() && f.intrinsic(inst).is_none();
        for side in (0..2).filter(|&side| f.succs(succs[side]) == [succs[1 - side]] && f.preds(succs[side]).len() == 1)
        {
            weights[side] *= if f.insts(succs[side]).any(calls) { OPTIONAL_CALL_WEIGHT } else { 1.0 };
        }
    }
    weights
}

/// The odds that a condition holds: pointers rarely are equal, and numbers rarely zero, negative or NaN.
fn odds_of(f: &Function, condition: Value) -> f32 {
    const LIKELY: f32 = 5.0 / 3.0;
    match f.op(condition) {
        Op::ICmp(pred) => {
            let (left, right) = f.pair(condition);
            let tests_bits = f.op(left) == Op::Binary(planish_ir::BinOp::And);
            let is_special = f.ty(left).is_ptr() || (matches!(f.as_signed(right), Some(0 | -1)) && !tests_bits);
            match (pred, f.as_signed(right)) {
                (IntPred::Eq, _) if is_special => 1.0 / LIKELY,
                (IntPred::Ne, _) if is_special => LIKELY,
                (IntPred::Slt, Some(0 | 1)) => 1.0 / LIKELY,
                (IntPred::Sgt, Some(0 | -1)) => LIKELY,
                _ => 1.0,
            }
        }
        Op::FCmp(FloatPred::Uno) => 1.0 / 1024.0,
        Op::FCmp(FloatPred::Ord) => 1024.0,
        Op::FCmp(FloatPred::Oeq | FloatPred::Ueq) => 1.0 / LIKELY,
        Op::FCmp(FloatPred::One | FloatPred::Une) => LIKELY,
        _ => 1.0,
    }
}

impl BlockFrequencies {
    /// Spreads one run of the first block over `blocks`, and gives the share that comes back to it. Inner loops
    /// multiply what enters them by their `trips`.
    fn propagate(&mut self, f: &Function, tree: &DomTree, loops: &Loops, trips: &[f32], blocks: &[Block]) -> f32 {
        blocks.iter().for_each(|block| self.frequency[block.index()] = 0.0);
        self.frequency[blocks[0].index()] = 1.0;
        let mut repeats = 0.0;
        for &block in blocks {
            let mut frequency = self.frequency[block.index()];
            if let Some(id) = loops.innermost(block).filter(|&id| loops.header(id) == block) {
                frequency *= trips[id.index()];
            }
            frequency = frequency.clamp(1e-12, 1e12);
            self.frequency[block.index()] = frequency;
            let edges = f.succs(block).iter().zip(&self.probability[self.first_edge[block.index()] as usize..]);
            let goes_forward = |succ: Block| tree.rpo_index(succ) > tree.rpo_index(block);
            // What would go round a cycle with several entries takes the other edges, so that no runs are lost.
            let counts = |succ: Block| goes_forward(succ) || tree.dominates(succ, block);
            let kept: f32 = edges.clone().filter(|edge| counts(*edge.0)).map(|edge| edge.1).sum();
            for (&succ, probability) in edges {
                if goes_forward(succ) {
                    self.frequency[succ.index()] += frequency * probability / kept;
                } else if succ == blocks[0] {
                    repeats += frequency * probability / kept;
                }
            }
        }
        repeats
    }

    /// Runs of the block for each run of the function. Zero if it is unreachable.
    #[inline]
    pub fn frequency(&self, block: Block) -> f32 {
        self.frequency.get(block.index()).copied().unwrap_or(1.0)
    }

    /// The share of a reachable block's runs that leave by the edge at `index` of its successors.
    #[inline]
    pub fn probability(&self, block: Block, index: usize) -> f32 {
        self.probability[self.first_edge[block.index()] as usize + index]
    }

    /// Whether only paths to `unreachable`, to a cold call or to a landing pad come here.
    #[inline]
    pub fn is_cold(&self, block: Block) -> bool {
        self.cold.get(block.index()).copied().unwrap_or(false)
    }
}

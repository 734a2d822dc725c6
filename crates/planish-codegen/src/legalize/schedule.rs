//! Reorders a block that keeps more floats and vectors alive than there are registers.
//!
//! Splitting makes such blocks: it does each operation on all parts before the next operation on any. The new order
//! is built from the end, always taking the instruction that adds the fewest live values, and is kept only if it
//! lowers the peak.

use planish_ir::{Block, Context, EntityRef, Function, Op, Place, Value};
use smallvec::SmallVec;

/// How many of the instructions that could go next are compared.
const WINDOW: usize = 24;
const OUTSIDE: u32 = u32::MAX;

#[derive(Default)]
struct Node {
    /// The instructions that must stay before this one. The first `operands` of them are its operands.
    before: SmallVec<[u32; 4]>,
    operands: usize,
    /// How many instructions must stay after this one.
    waiting: u32,
    takes_register: bool,
    is_live_out: bool,
}

pub(super) fn takes_vector_register(f: &Function, value: Value) -> bool {
    f.ty(value).is_vector() || f.ty(value).has_floats()
}

/// `indices` is scratch space that is shared between blocks.
pub(super) fn lower_pressure(f: &mut Function, cx: &Context, block: Block, registers: usize, indices: &mut Vec<u32>) {
    let is_fixed = |&inst: &Value| matches!(f.op(inst), Op::Phi | Op::LandingPad { .. } | Op::Arg(_));
    let insts: Vec<Value> = f.insts(block).filter(|inst| !is_fixed(inst) && f.next(*inst).is_some()).collect();
    indices.resize(f.value_count(), OUTSIDE);
    (0..).zip(&insts).for_each(|(index, inst)| indices[inst.index()] = index);
    let (mut nodes, mut inputs) = (dependences(f, cx, &insts, indices), Vec::new());
    for &operand in insts.iter().flat_map(|&inst| f.operands(inst)) {
        inputs.extend((indices[operand.index()] == OUTSIDE && takes_vector_register(f, operand)).then_some(operand));
    }
    insts.iter().for_each(|inst| indices[inst.index()] = OUTSIDE);
    inputs.sort_unstable();
    inputs.dedup();
    let old_peak = peak(&nodes, (0..nodes.len() as u32).rev());
    if old_peak + inputs.len() <= registers {
        return;
    }
    let order = greedy_order(&mut nodes);
    if peak(&nodes, order.iter().copied()) < old_peak {
        let end = Place::Before(f.terminator(block));
        order.iter().rev().for_each(|&index| f.place(insts[index as usize], end));
    }
}

fn dependences(f: &Function, cx: &Context, insts: &[Value], indices: &[u32]) -> Vec<Node> {
    let (mut nodes, mut last_effect, mut reads) = (Vec::<Node>::with_capacity(insts.len()), None, Vec::new());
    for (index, &inst) in (0..).zip(insts) {
        let mut node = Node { takes_register: takes_vector_register(f, inst), ..Node::default() };
        node.is_live_out = f.users(inst).any(|user| indices[user.index()] == OUTSIDE);
        node.before.extend(f.operands(inst).iter().map(|operand| indices[operand.index()]).filter(|&at| at != OUTSIDE));
        node.before.sort_unstable();
        node.before.dedup();
        node.operands = node.before.len();
        if matches!(f.op(inst), Op::Load(access) if access.is_unordered()) {
            node.before.extend(last_effect);
            reads.push(index);
        } else if !f.is_speculatable(cx, inst) {
            node.before.extend(last_effect.replace(index).into_iter().chain(reads.drain(..)));
        }
        node.before.iter().for_each(|&earlier| nodes[earlier as usize].waiting += 1);
        nodes.push(node);
    }
    nodes
}

/// Follows which values are in registers, from the end of the block backward.
struct Liveness {
    is_live: Vec<bool>,
    count: usize,
}

impl Liveness {
    fn at_end(nodes: &[Node]) -> Self {
        let is_live: Vec<bool> = nodes.iter().map(|node| node.takes_register && node.is_live_out).collect();
        Self { count: is_live.iter().filter(|&&live| live).count(), is_live }
    }

    fn new_operands(&self, nodes: &[Node], index: u32) -> SmallVec<[u32; 4]> {
        let node = &nodes[index as usize];
        let is_new = |&operand: &u32| nodes[operand as usize].takes_register && !self.is_live[operand as usize];
        node.before[..node.operands].iter().copied().filter(is_new).collect()
    }

    fn step(&mut self, nodes: &[Node], index: u32) {
        self.count -= usize::from(self.is_live[index as usize]);
        for operand in self.new_operands(nodes, index) {
            (self.is_live[operand as usize], self.count) = (true, self.count + 1);
        }
    }
}

fn peak(nodes: &[Node], backward: impl Iterator<Item = u32>) -> usize {
    let mut liveness = Liveness::at_end(nodes);
    let counts = backward.map(|index| {
        liveness.step(nodes, index);
        liveness.count
    });
    counts.max().unwrap_or(0)
}

/// The last instruction is first.
fn greedy_order(nodes: &mut [Node]) -> Vec<u32> {
    let (mut liveness, mut order) = (Liveness::at_end(nodes), Vec::with_capacity(nodes.len()));
    let mut ready: Vec<u32> = (0..nodes.len() as u32).filter(|&index| nodes[index as usize].waiting == 0).collect();
    loop {
        let growth = |&at: &usize| {
            liveness.new_operands(nodes, ready[at]).len() + usize::from(!liveness.is_live[ready[at] as usize])
        };
        // Among equals the newest wins, which finishes one expression before it starts another.
        let Some(best) = (ready.len().saturating_sub(WINDOW)..ready.len()).rev().min_by_key(growth) else {
            return order;
        };
        let index = ready.remove(best);
        liveness.step(nodes, index);
        order.push(index);
        for earlier in nodes[index as usize].before.clone() {
            nodes[earlier as usize].waiting -= 1;
            ready.extend((nodes[earlier as usize].waiting == 0).then_some(earlier));
        }
    }
}

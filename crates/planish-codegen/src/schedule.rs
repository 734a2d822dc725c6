//! List scheduling, for CPUs that run instructions in order: other work goes between a slow instruction and its user.
//!
//! It works before allocation, where the runs that it reorders are short so that few more values are live, and after.

use crate::mir::{MFunction, MInst, Props, Reg};
use smallvec::SmallVec;

/// A set of a run's instructions is one word.
const MAX_RUN: usize = 32;

/// What a target says of such a CPU.
pub struct Timing {
    /// How many instructions start in a cycle.
    pub width: u32,
    /// The cycles until the results can be used. `None` for an instruction that nothing may pass.
    pub latency: fn(&MInst) -> Option<u8>,
}

pub fn hide_latencies(f: &mut MFunction, timing: &Timing) {
    let is_fixed = |inst: &MInst| {
        // Before allocation, a physical register is only live for a moment, beside a call or a return.
        let is_mixed = inst.operands.iter().any(|operand| operand.reg().is_virtual())
            && inst.operands.iter().any(|operand| !operand.reg().is_virtual());
        is_mixed
            || inst.clobbers != 0
            || inst.props.has_any(Props::TERMINATOR.and(Props::CALL).and(Props::SIDE_EFFECTS))
            || (timing.latency)(inst).is_none()
    };
    for &block in &f.layout {
        let phis = f.blocks[block].succs.iter().flat_map(|edge| &f.blocks[edge.target].phis).take(MAX_RUN);
        let carried: SmallVec<[Reg; 8]> =
            phis.filter(|phi| phi.inputs.len() == 2).flat_map(|phi| &phi.inputs).map(|input| input.1).collect();
        let data = &mut f.blocks[block];
        for run in data.insts.split_mut(is_fixed).flat_map(|run| run.chunks_mut(MAX_RUN)).filter(|run| run.len() > 2) {
            let order = Graph::of(run, timing, &carried).order(timing.width);
            let sorted: SmallVec<[MInst; MAX_RUN]> = order.iter().map(|&index| run[index].clone()).collect();
            run.clone_from_slice(&sorted);
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    latency: u32,
    /// The earlier instructions that it must follow, and those among them whose results it waits for.
    follows: u32,
    waits_for: u32,
    /// The cycles from its start to the end of the run, at least.
    height: u32,
}

struct Graph(SmallVec<[Node; MAX_RUN]>);

fn members(set: u32) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(set), |&rest| Some(rest & rest.wrapping_sub(1)))
        .take_while(|&rest| rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}

impl Graph {
    /// What computes one of `carried` stays behind the readers of its inputs, so that it can take one's register.
    fn of(run: &[MInst], timing: &Timing, carried: &[Reg]) -> Self {
        let mut nodes = SmallVec::<[Node; MAX_RUN]>::new();
        for inst in run {
            let mut node = Node { latency: (timing.latency)(inst).map_or(1, u32::from), ..Node::default() };
            let is_step = inst.operands.iter().any(|operand| operand.is_def() && carried.contains(&operand.reg()));
            for (index, earlier) in run[..nodes.len()].iter().enumerate() {
                let both = |first: Props, second: Props| earlier.props.has_any(first) && inst.props.has_any(second);
                let mut waits = both(Props::WRITES_FLAGS, Props::READS_FLAGS);
                let mut follows = both(Props::WRITES_FLAGS.and(Props::READS_FLAGS), Props::WRITES_FLAGS)
                    || both(Props::STORES, Props::LOADS.and(Props::STORES))
                    || both(Props::LOADS, Props::STORES);
                for own in &inst.operands {
                    for other in earlier.operands.iter().filter(|other| other.reg() == own.reg()) {
                        waits |= other.is_def() && !own.is_def();
                        follows |= own.is_def() || is_step;
                    }
                }
                node.follows |= u32::from(follows || waits) << index;
                node.waits_for |= u32::from(waits) << index;
            }
            nodes.push(Node { height: node.latency, ..node });
        }
        for index in (0..nodes.len()).rev() {
            let later = nodes[index];
            for earlier in members(later.follows) {
                let delay = if later.waits_for >> earlier & 1 != 0 { nodes[earlier].latency } else { 0 };
                nodes[earlier].height = nodes[earlier].height.max(later.height + delay);
            }
        }
        Self(nodes)
    }

    /// Takes what can start soonest, and of those what has the longest way to go.
    fn order(&self, width: u32) -> SmallVec<[usize; MAX_RUN]> {
        let (mut left, mut order) = (u32::MAX >> (MAX_RUN - self.0.len()), SmallVec::new());
        let (mut ready_at, mut slot) = ([0; MAX_RUN], 0);
        while left != 0 {
            let start =
                |index: usize| members(self.0[index].waits_for).map(|at| ready_at[at]).fold(slot / width, u32::max);
            let free = members(left).filter(|&index| self.0[index].follows & left == 0);
            let (cycle, _, next) = free
                .map(|index| (start(index), std::cmp::Reverse(self.0[index].height), index))
                .min()
                .expect("the earliest instruction that is left follows none of the others");
            (ready_at[next], slot) = (cycle + self.0[next].latency, slot.max(cycle * width) + 1);
            left &= !(1 << next);
            order.push(next);
        }
        order
    }
}

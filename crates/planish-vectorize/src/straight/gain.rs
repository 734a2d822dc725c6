//! What replacing a tree would gain, and which of its scalars other code still needs.

use super::tree::{Fate, Kind, Node, Surroundings, Tree, blend};
use planish_ir::{Block, Function, Op, Type, Value};
use smallvec::SmallVec;

const MAX_USERS: usize = 16;

impl Tree<'_> {
    /// A guess at how often a block runs.
    pub fn weight(&self, block: Block) -> i64 {
        8i64.pow(self.loops.block_depth(block).min(12))
    }

    /// Decides each scalar's fate on the way.
    pub(super) fn gain(&mut self, f: &Function, around: Surroundings) -> i64 {
        let cost = |(index, node): (usize, &Node)| {
            let is_repeat = !node.is_replaced()
                && self.nodes[..index]
                    .iter()
                    .any(|other| other.scalars == node.scalars && f.block(other.at) == f.block(node.at));
            if is_repeat { 0 } else { i64::from(self.cost(f, node)) * self.weight(f.block(node.at)) }
        };
        let spent: i64 = self.nodes.iter().enumerate().map(cost).sum();
        let gathers = self.nodes.iter().filter(|node| matches!(node.kind, Kind::Gather));
        for scalar in gathers.flat_map(|node| &node.scalars).chain(around.needed) {
            self.lanes.entry(*scalar).and_modify(|entry| entry.1 = Fate::Kept);
        }
        let replaced =
            self.nodes.iter().filter(|node| node.is_replaced()).flat_map(|node| node.scalars.iter().copied());
        let mut pending: SmallVec<[Value; 32]> = replaced.clone().collect();
        while let Some(scalar) = pending.pop() {
            let fate = self.fate(f, scalar, around.consumers).0;
            if std::mem::replace(&mut self.lanes.get_mut(&scalar).expect("it is in the tree").1, fate) != fate
                && fate == Fate::Kept
            {
                pending.extend(f.operands(scalar).iter().copied().filter(|operand| self.lanes.contains_key(operand)));
            }
        }
        let saved = |scalar: Value| {
            let (own, lanes) =
                (i64::from(self.machine.cost(f, scalar, 0)), self.nodes[self.lanes[&scalar].0].scalars.len());
            match self.fate(f, scalar, around.consumers) {
                (Fate::Removed, _) => own * self.weight(f.block(scalar)),
                (Fate::Extracted, weight) => {
                    let extract = self.machine.lane_move(Op::ExtractElement, f.ty(scalar).with_lanes(lanes as u32));
                    own * self.weight(f.block(scalar)) - i64::from(extract) * weight
                }
                (Fate::Kept, _) => 0,
            }
        };
        replaced.map(saved).sum::<i64>() - spent
    }

    /// Also gives how often an extract would run. One for users after a loop is moved out of it.
    fn fate(&self, f: &Function, scalar: Value, consumers: &[Value]) -> (Fate, i64) {
        let ((node, known), home) = (self.lanes[&scalar], f.block(scalar));
        if known == Fate::Kept || f.use_count(scalar) > MAX_USERS {
            return (Fate::Kept, 0);
        }
        let goes = |user: Value| {
            consumers.contains(&user)
                || (self.lanes.get(&user).is_some_and(|entry| entry.1 != Fate::Kept) && f.address(user) != Some(scalar))
        };
        let mut weight = 0;
        for user in f.users(scalar).filter(|&user| !goes(user)) {
            let is_early = f.block(user) == home && !f.is_phi(user) && !f.comes_before(self.nodes[node].at, user);
            if is_early || matches!(f.op(scalar), Op::Load(_)) {
                return (Fate::Kept, 0);
            }
            weight = weight.max(self.weight(home).min(self.weight(f.block(user))));
        }
        (if weight == 0 { Fate::Removed } else { Fate::Extracted }, weight)
    }

    fn cost(&self, f: &Function, Node { scalars, kind, .. }: &Node) -> i32 {
        let (machine, first, lanes) = (self.machine, scalars[0], scalars.len() as u32);
        let vector = || f.ty(first).with_lanes(lanes);
        let shuffle = |source: Type, mask: &[u32]| machine.costs.shuffle(machine.features, source, mask) as i32;
        match kind {
            Kind::Gather if scalars.iter().all(|&scalar| f.is_constant(scalar)) => {
                (!scalars.iter().all(|&scalar| f.is_zero(scalar)) && self.nodes.len() == 2).into()
            }
            Kind::Gather if scalars.iter().all(|&scalar| scalar == first) => match f.op(first) {
                // One load fills all the lanes.
                Op::Load(_) if f.ty(first).is_float() && f.use_count(first) == scalars.len() => 0,
                _ => 1 + i32::from(f.ty(first).is_int()),
            },
            Kind::Gather => {
                scalars.iter().filter(|&&scalar| !f.is_constant(scalar)).count() as i32
                    * machine.lane_move(Op::InsertElement, vector())
            }
            Kind::Lanes(source, mask) => {
                shuffle(f.ty(*source), mask) - scalars.iter().filter(|&&scalar| f.has_one_use(scalar)).count() as i32
            }
            Kind::Permuted(source, mask) => {
                shuffle(f.ty(first).with_lanes(self.nodes[*source].scalars.len() as u32), mask)
            }
            Kind::Load(_, mask) => machine.cost(f, first, lanes) + shuffle(vector(), mask),
            Kind::Operation(_) => match blend(f, scalars) {
                Some(_)
                    if machine.costs.alternates(machine.features, vector()) && subtracts_in_even_lanes(f, scalars) =>
                {
                    machine.cost(f, first, lanes)
                }
                Some(mask) => 2 * machine.cost(f, first, lanes) + shuffle(vector(), &mask),
                None => machine.cost(f, first, lanes),
            },
        }
    }
}

fn subtracts_in_even_lanes(f: &Function, scalars: &[Value]) -> bool {
    use planish_ir::BinOp::{FAdd, FSub};
    scalars.iter().zip([FSub, FAdd].into_iter().cycle()).all(|(&scalar, op)| f.op(scalar) == Op::Binary(op))
}

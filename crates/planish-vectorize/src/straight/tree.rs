//! A tree of bundles: scalars of one block that become the lanes of one vector instruction.
//!
//! Each vector instruction goes where the last scalar of its bundle stands, so the others move down to there. A tree may
//! have several roots, and bundles of phis can close cycles in it.

use super::operands::{lane_operands, operand_bundles};
use planish_analysis::control::Loops;
use planish_analysis::facts::{Aliases, Location, base_and_offset};
use planish_ir::{BinOp, Block, Context, DomTree, Function, ModRef, Op, Type, Value};
use planish_pass::Environment;
use planish_target::{CostModel, Features};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const MAX_DEPTH: u32 = 24;
const MAX_NODES: usize = 128;
const MAX_PREDS: usize = 4;
/// How many instructions a load or store may move down past.
const MAX_DISTANCE: usize = 400;

pub(super) type Bundle = SmallVec<[Value; 8]>;

#[derive(Clone, Copy)]
pub(super) struct Machine {
    pub costs: &'static dyn CostModel,
    pub features: Features,
}

impl Machine {
    /// The cost of an instruction like `inst`, on vectors of `lanes`, or with zero as it is.
    pub fn cost(self, f: &Function, inst: Value, lanes: u32) -> i32 {
        let widen = |ty: Type| if ty == Type::VOID || lanes == 0 { ty } else { ty.with_lanes(lanes) };
        let source = if matches!(f.op(inst), Op::Load(_)) { Type::PTR } else { widen(f.ty(f.operand(inst, 0))) };
        (match f.intrinsic(inst) {
            Some(intrinsic) => self.costs.intrinsic(self.features, intrinsic, widen(f.ty(inst))),
            None => self.costs.operation(self.features, f.op(inst), widen(f.ty(inst)), source),
        }) as i32
    }

    pub fn lane_move(self, op: Op, vector: Type) -> i32 {
        self.costs.operation(self.features, op, if op == Op::InsertElement { vector } else { vector.scalar() }, vector)
            as i32
    }
}

pub(super) fn can_be_lane(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::FLOAT | Type::DOUBLE | Type::PTR)
}

pub(super) type Mask = SmallVec<[u32; 8]>;

pub(super) enum Kind {
    /// The scalars stay, and are put into a vector.
    Gather,
    /// They are these lanes of a vector that exists.
    Lanes(Value, Mask),
    /// They are these lanes of another node.
    Permuted(usize, Mask),
    /// They are loads of these neighbouring elements, and the first scalar given here loads the lowest.
    Load(Value, Mask),
    /// With a node for each operand that differs between lanes, or for each predecessor of a block of phis.
    Operation(SmallVec<[usize; 3]>),
}

pub(super) struct Node {
    pub scalars: Bundle,
    pub kind: Kind,
    /// The vector is made just before this: the last of the scalars if they are replaced, or else where it is needed.
    pub at: Value,
}

impl Node {
    pub fn is_replaced(&self) -> bool {
        matches!(self.kind, Kind::Operation(_) | Kind::Load(..))
    }
}

/// What becomes of a scalar of the tree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Removed,
    /// Its other users take it from the vector.
    Extracted,
    /// Something needs it before the vector exists.
    Kept,
}

pub(crate) struct Tree<'a> {
    pub(super) machine: Machine,
    pub(super) dominators: &'a DomTree,
    pub(super) loops: &'a Loops,
    aliases: Aliases,
    budget: usize,
    pub(super) nodes: Vec<Node>,
    pub(super) roots: SmallVec<[usize; 4]>,
    pub(super) lanes: FxHashMap<Value, (usize, Fate)>,
    /// Those of all the trees so far.
    pub(super) extracts: Vec<Value>,
}

/// What else a change does to the users of a tree's scalars.
#[derive(Clone, Copy, Default)]
pub(super) struct Surroundings<'a> {
    /// These instructions use the roots, and will go too.
    pub consumers: &'a [Value],
    /// What replaces them will use these scalars.
    pub needed: &'a [Value],
}

/// The operation that may share a bundle with this one: both are done, and each lane takes its own.
pub(super) fn opposite(op: Op) -> Option<Op> {
    let Op::Binary(op) = op else { return None };
    let pairs = [(BinOp::Add, BinOp::Sub), (BinOp::FAdd, BinOp::FSub)];
    pairs
        .into_iter()
        .find_map(|(add, sub)| if op == add { Some(sub) } else { (op == sub).then_some(add) })
        .map(Op::Binary)
}

/// For a bundle of opposite operations: the shuffle that picks each lane from the first one's result or the other's.
pub(super) fn blend(f: &Function, scalars: &[Value]) -> Option<Mask> {
    let is_other = |scalar: Value| opposite(f.op(scalars[0])) == Some(f.op(scalar));
    let pick = |(lane, &scalar): (u32, &Value)| lane + u32::from(is_other(scalar)) * scalars.len() as u32;
    scalars.iter().any(|&scalar| is_other(scalar)).then(|| (0..).zip(scalars).map(pick).collect())
}

impl<'a> Tree<'a> {
    /// All the trees that it grows may together look at a few times `size` instructions.
    pub fn new(env: &Environment, features: Features, dominators: &'a DomTree, loops: &'a Loops, size: usize) -> Self {
        Self {
            machine: Machine { costs: env.costs, features },
            dominators,
            loops,
            aliases: Aliases::new(env),
            budget: 12 * size + 256,
            nodes: Vec::new(),
            roots: SmallVec::new(),
            lanes: FxHashMap::default(),
            extracts: Vec::new(),
        }
    }

    /// Grows the tree of `roots`, and gives what replacing it would gain, if that is allowed and may be worth it.
    pub(super) fn build(
        &mut self,
        f: &Function,
        cx: &Context,
        roots: &[&[Value]],
        around: Surroundings,
    ) -> Option<i64> {
        self.nodes.clear();
        self.lanes.clear();
        self.roots.clear();
        for &root in roots {
            let node = self.add(f, cx, root.into(), root[0], 0);
            self.nodes[node].is_replaced().then(|| self.roots.push(node))?;
        }
        self.find_permutations(f);
        let gain = self.gain(f, around);
        let hope = around.consumers.len() as i64 * self.weight(f.block(roots[0][0]));
        (gain + hope > 0 && self.can_move_accesses(f, cx)).then_some(gain)
    }

    /// `user` is where the vector is needed.
    fn add(&mut self, f: &Function, cx: &Context, scalars: Bundle, user: Value, depth: u32) -> usize {
        if let Some(&(node, _)) = self.lanes.get(&scalars[0]).filter(|entry| self.nodes[entry.0].scalars == scalars) {
            return node;
        }
        self.budget = self.budget.saturating_sub(scalars.len());
        let (index, first) = (self.nodes.len(), scalars[0]);
        let is_bundle = depth < MAX_DEPTH && index < MAX_NODES && self.budget > 0 && self.are_alike(f, &scalars, user);
        let columns = if is_bundle { self.columns(f, cx, &scalars) } else { None };
        let kind = match f.op(first) {
            _ if columns.is_some() => Some(Kind::Operation(SmallVec::new())),
            Op::Load(_) if is_bundle && can_be_lane(f.ty(first)) => neighbouring_loads(f, cx, &scalars),
            Op::ExtractElement => lanes_of_one_vector(f, &scalars),
            _ => None,
        };
        let mut node = Node { scalars, kind: kind.unwrap_or(Kind::Gather), at: user };
        if node.is_replaced() {
            node.at = node.scalars.iter().copied().max_by_key(|&scalar| f.position(scalar)).unwrap_or(first);
            self.lanes.extend(node.scalars.iter().map(|&scalar| (scalar, (index, Fate::Removed))));
        }
        let at = node.at;
        self.nodes.push(node);
        if let Some(columns) = columns {
            let child = |(position, column)| {
                let user = if f.is_phi(first) { f.terminator(f.incoming_block(first, position)) } else { at };
                self.add(f, cx, column, user, depth + 1)
            };
            let children = columns.into_iter().enumerate().map(child).collect();
            self.nodes[index].kind = Kind::Operation(children);
        }
        index
    }

    fn are_alike(&self, f: &Function, scalars: &[Value], user: Value) -> bool {
        let first = scalars[0];
        let Some(block) = f.block_of(first) else { return false };
        let is_like = |(lane, &scalar): (usize, &Value)| {
            let same_op = match (f.op(scalar), f.op(first)) {
                (Op::Load(access), Op::Load(_)) | (Op::Store(access), Op::Store(_)) => access.is_simple(),
                (Op::Call(_), Op::Call(_)) => f.operand(scalar, 0) == f.operand(first, 0),
                (op, model) => op == model || opposite(model) == Some(op),
            };
            same_op
                && f.block_of(scalar) == Some(block)
                && !scalars[..lane].contains(&scalar)
                && !self.lanes.contains_key(&scalar)
        };
        // Integers that live long are better off in their own registers, some of which calls save.
        let is_in_loop = |block| self.loops.block_depth(block) > 0;
        let may_travel = f.ty(first).is_float() || is_in_loop(block) || is_in_loop(f.block(user));
        (may_travel || (block == f.block(user) && !f.is_phi(first))) && scalars.iter().enumerate().all(is_like)
    }

    /// The operands of like scalars, if the scalars can be one operation.
    fn columns(&self, f: &Function, cx: &Context, scalars: &[Value]) -> Option<SmallVec<[Bundle; 3]>> {
        let (first, ty) = (scalars[0], f.ty(scalars[0]));
        if f.is_phi(first) {
            let preds = f.preds(f.block(first));
            let is_plain = |(index, &pred): (usize, &Block)| {
                matches!(f.op(f.terminator(pred)), Op::Br | Op::CondBr)
                    && self.dominators.is_reachable(pred)
                    && !preds[..index].contains(&pred)
            };
            let column = |(pred, _)| scalars.iter().filter_map(|&phi| f.incoming_from(phi, pred)).collect();
            return (can_be_lane(ty)
                && ty != Type::PTR
                && preds.len() <= MAX_PREDS
                && preds.iter().enumerate().all(is_plain))
            .then(|| f.incoming(first).map(column).collect());
        }
        let fits = |operand: usize| {
            let ty = f.ty(f.operand(first, operand));
            (can_be_lane(ty) || ty == Type::I1) && scalars.iter().all(|&scalar| f.ty(f.operand(scalar, operand)) == ty)
        };
        let has_lanes = can_be_lane(ty) || matches!(ty, Type::I1 | Type::VOID);
        let operands = lane_operands(f, first).filter(|operands| has_lanes && operands.clone().all(fits))?;
        let same_extras = f.intrinsic(first).is_none()
            || scalars.iter().all(|&scalar| f.operands(scalar)[operands.end..] == f.operands(first)[operands.end..]);
        same_extras.then(|| operand_bundles(f, cx, scalars, operands))
    }

    /// Takes from another node what would be gathered, and makes what a loop does not change before the loop.
    fn find_permutations(&mut self, f: &Function) {
        for index in 0..self.nodes.len() {
            let node = &self.nodes[index];
            if node.is_replaced() {
                continue;
            }
            let at = self.outside_loops(f, &node.scalars, node.at);
            let source = self.lanes.get(&node.scalars[0]).map(|entry| entry.0).filter(|&source| {
                matches!(node.kind, Kind::Gather) && self.dominators.is_available(f, self.nodes[source].at, at)
            });
            let lane_in = |source: usize, scalar| self.nodes[source].scalars.iter().position(|other| other == scalar);
            let permuted = source.and_then(|source| {
                let mask = node.scalars.iter().map(|scalar| Some(lane_in(source, scalar)? as u32));
                Some(Kind::Permuted(source, mask.collect::<Option<_>>()?))
            });
            self.nodes[index].at = at;
            if let Some(permuted) = permuted {
                self.nodes[index].kind = permuted;
            }
        }
    }

    fn outside_loops(&self, f: &Function, scalars: &[Value], mut at: Value) -> Value {
        while let Some(inner) = self.loops.innermost(f.block(at))
            && scalars.iter().all(|&scalar| self.loops.is_invariant(f, inner, scalar))
            && let Some(before) = self.dominators.idom(self.loops.header(inner))
            && self.loops.innermost(before) == self.loops.parent(inner)
            && matches!(f.op(f.terminator(before)), Op::Br | Op::CondBr)
        {
            at = f.terminator(before);
        }
        at
    }

    /// Whether each load and store can move down to the last of its bundle.
    fn can_move_accesses(&mut self, f: &Function, cx: &Context) -> bool {
        for node in self.nodes.iter().filter(|node| node.is_replaced() && f.op(node.at).access().is_some()) {
            let ends_up_later = |store: Value| {
                self.lanes.get(&store).is_some_and(|entry| !f.comes_before(self.nodes[entry.0].at, node.at))
            };
            for &access in &node.scalars {
                let (place, is_store) =
                    (Location::of_access(f, cx, access).expect("it is an access"), f.ty(access) == Type::VOID);
                let passed =
                    std::iter::successors(Some(access), |&inst| f.next(inst).filter(|_| inst != node.at)).skip(1);
                for (distance, inst) in passed.enumerate() {
                    self.budget = self.budget.saturating_sub(distance % 2);
                    let blocks = match f.memory_access(cx, inst) {
                        _ if is_store && !f.always_continues(cx, inst) => true,
                        ModRef::NONE => false,
                        _ if matches!(f.op(inst), Op::Store(_)) && ends_up_later(inst) => false,
                        _ if is_store => self.aliases.effect(f, cx, inst, &place) != ModRef::NONE,
                        effect => effect.writes() && self.aliases.may_write(f, cx, inst, &place),
                    };
                    if blocks || distance > MAX_DISTANCE || self.budget == 0 {
                        return false;
                    }
                }
            }
        }
        true
    }
}

fn neighbouring_loads(f: &Function, cx: &Context, loads: &[Value]) -> Option<Kind> {
    let places: SmallVec<[(Value, i64); 8]> =
        loads.iter().map(|&load| base_and_offset(f, cx, f.operand(load, 0))).collect();
    let (lowest, size) = ((0..loads.len()).min_by_key(|&lane| places[lane].1)?, cx.store_size(f.ty(loads[0])));
    let element = |&(base, offset): &(Value, i64)| {
        let distance = offset.abs_diff(places[lowest].1);
        (base == places[lowest].0 && distance % size == 0 && distance / size < loads.len() as u64)
            .then_some((distance / size) as u32)
    };
    let mask: Mask = places.iter().map(element).collect::<Option<_>>()?;
    (0..loads.len() as u32).all(|element| mask.contains(&element)).then(|| Kind::Load(loads[lowest], mask))
}

fn lanes_of_one_vector(f: &Function, extracts: &[Value]) -> Option<Kind> {
    let source = f.operand(extracts[0], 0);
    let lane = |&extract: &Value| {
        let index = (f.op(extract) == Op::ExtractElement && f.operand(extract, 0) == source)
            .then(|| f.as_unsigned(f.operand(extract, 1)))??;
        (index < f.ty(source).lanes().into()).then_some(index as u32)
    };
    Some(Kind::Lanes(source, extracts.iter().map(lane).collect::<Option<_>>()?))
}

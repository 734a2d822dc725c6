//! A tree of bundles: scalars that become the lanes of one vector instruction, and what that would gain.
//!
//! Each vector instruction goes where the last scalar of its bundle stands, so the others move down to there.

use planish_analysis::facts::{Aliases, Location, base_and_offset};
use planish_ir::{BinOp, Block, CastOp, Context, Function, Intrinsic, ModRef, Op, Type, Value};
use planish_target::{CostModel, Features};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const MAX_DEPTH: u32 = 12;
const MAX_NODES: usize = 96;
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

    fn lane_move(self, op: Op, vector: Type) -> i32 {
        self.costs.operation(self.features, op, if op == Op::InsertElement { vector } else { vector.scalar() }, vector)
            as i32
    }
}

pub(super) fn can_be_lane(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::FLOAT | Type::DOUBLE | Type::PTR)
}

pub(super) enum Kind {
    /// The scalars stay, and are put into a vector.
    Gather,
    /// They are these lanes of a vector that exists.
    Lanes(Value, SmallVec<[u32; 8]>),
    /// They are loads of these neighbouring elements, and the first scalar given here loads the lowest.
    Load(Value, SmallVec<[u32; 8]>),
    /// With a node for each operand that differs between lanes.
    Operation(SmallVec<[usize; 3]>),
}

pub(super) struct Node {
    pub scalars: Bundle,
    pub kind: Kind,
    /// The scalar that stands last, if they are replaced.
    pub last: Option<Value>,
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

pub(super) struct Tree {
    pub machine: Machine,
    aliases: Aliases,
    budget: usize,
    /// The root is first.
    pub nodes: Vec<Node>,
    pub lanes: FxHashMap<Value, (usize, Fate)>,
    pub extracts: FxHashMap<Value, Value>,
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
pub(super) fn blend(f: &Function, scalars: &[Value]) -> Option<SmallVec<[u32; 8]>> {
    let is_other = |scalar: Value| opposite(f.op(scalars[0])) == Some(f.op(scalar));
    let pick = |(lane, &scalar): (u32, &Value)| lane + u32::from(is_other(scalar)) * scalars.len() as u32;
    scalars.iter().any(|&scalar| is_other(scalar)).then(|| (0..).zip(scalars).map(pick).collect())
}

/// The operands that become vectors.
pub(super) fn lane_operands(f: &Function, inst: Value) -> Option<std::ops::Range<usize>> {
    use Intrinsic::*;
    match f.op(inst) {
        Op::Store(_) => Some(0..1),
        Op::Binary(op) if op.is_division() => None,
        Op::Cast(CastOp::AddrSpaceCast) => None,
        Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select => {
            Some(0..f.operands(inst).len())
        }
        _ => match f.intrinsic(inst)? {
            Abs => Some(1..2),
            SMin | SMax | UMin | UMax | FAbs | Sqrt | FMulAdd | Fma | Floor | Ceil | CopySign | UAddSat | USubSat => {
                Some(1..f.operands(inst).len())
            }
            _ => None,
        },
    }
}

impl Tree {
    pub fn new(machine: Machine, aliases: Aliases, budget: usize) -> Self {
        Self {
            machine,
            aliases,
            budget,
            nodes: Vec::new(),
            lanes: FxHashMap::default(),
            extracts: FxHashMap::default(),
        }
    }

    /// Grows the tree of `roots`, and gives what replacing it would gain. The instructions in `consumers` use the
    /// roots, and will go too.
    pub fn build(&mut self, f: &Function, cx: &Context, roots: &[Value], consumers: &[Value]) -> Option<i32> {
        self.nodes.clear();
        self.lanes.clear();
        self.add(f, cx, roots.into(), f.block(roots[0]), 0);
        self.nodes[0].last?;
        let gain = self.gain(f, consumers);
        (gain + consumers.len() as i32 > 0 && self.can_move_accesses(f, cx)).then_some(gain)
    }

    fn add(&mut self, f: &Function, cx: &Context, scalars: Bundle, block: Block, depth: u32) -> usize {
        if let Some(&(node, _)) = self.lanes.get(&scalars[0]).filter(|entry| self.nodes[entry.0].scalars == scalars) {
            return node;
        }
        self.budget = self.budget.saturating_sub(scalars.len());
        let (index, first) = (self.nodes.len(), scalars[0]);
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
        let is_bundle =
            depth < MAX_DEPTH && index < MAX_NODES && self.budget > 0 && scalars.iter().enumerate().all(is_like);
        let fits = |operand: usize| {
            let ty = f.ty(f.operand(first, operand));
            (can_be_lane(ty) || ty == Type::I1) && scalars.iter().all(|&scalar| f.ty(f.operand(scalar, operand)) == ty)
        };
        let has_lanes = can_be_lane(f.ty(first)) || matches!(f.ty(first), Type::I1 | Type::VOID);
        let operands = lane_operands(f, first).filter(|operands| is_bundle && has_lanes && operands.clone().all(fits));
        let same_extras = |operands: &std::ops::Range<usize>| {
            f.intrinsic(first).is_none()
                || scalars.iter().all(|&scalar| f.operands(scalar)[operands.end..] == f.operands(first)[operands.end..])
        };
        let operands = operands.filter(same_extras);
        let kind = match f.op(first) {
            _ if operands.is_some() => Some(Kind::Operation(SmallVec::new())),
            Op::Load(_) if is_bundle && can_be_lane(f.ty(first)) => neighbouring_loads(f, cx, &scalars),
            Op::ExtractElement => lanes_of_one_vector(f, &scalars),
            _ => None,
        };
        let is_replaced = matches!(kind, Some(Kind::Operation(_) | Kind::Load(..)));
        let last = scalars.iter().copied().filter(|_| is_replaced).max_by_key(|&scalar| f.position(scalar));
        self.lanes.extend(scalars.iter().filter(|_| is_replaced).map(|&scalar| (scalar, (index, Fate::Removed))));
        let columns = operands.map(|operands| operand_bundles(f, cx, &scalars, operands));
        self.nodes.push(Node { scalars, kind: kind.unwrap_or(Kind::Gather), last });
        if let Some(columns) = columns {
            self.nodes[index].kind =
                Kind::Operation(columns.into_iter().map(|column| self.add(f, cx, column, block, depth + 1)).collect());
        }
        index
    }

    /// Decides each scalar's fate on the way.
    fn gain(&mut self, f: &Function, consumers: &[Value]) -> i32 {
        let (machine, mut gain) = (self.machine, 0);
        let mut gathered = SmallVec::<[Value; 16]>::new();
        for Node { scalars, kind, .. } in &self.nodes {
            let (first, lanes) = (scalars[0], scalars.len() as u32);
            let vector = || f.ty(first).with_lanes(lanes);
            let shuffle = |source: Type, mask: &[u32]| machine.costs.shuffle(machine.features, source, mask) as i32;
            gain -= match kind {
                Kind::Gather if scalars.iter().all(|&scalar| f.is_constant(scalar)) => {
                    (!scalars.iter().all(|&scalar| f.is_zero(scalar)) && self.nodes.len() == 2).into()
                }
                Kind::Gather if scalars.iter().all(|&scalar| scalar == first) => 1 + i32::from(f.ty(first).is_int()),
                Kind::Gather => {
                    scalars.iter().filter(|&&scalar| !f.is_constant(scalar)).count() as i32
                        * machine.lane_move(Op::InsertElement, vector())
                }
                Kind::Lanes(source, mask) => {
                    shuffle(f.ty(*source), mask)
                        - scalars.iter().filter(|&&scalar| f.has_one_use(scalar)).count() as i32
                }
                Kind::Load(_, mask) => machine.cost(f, first, lanes) + shuffle(vector(), mask),
                Kind::Operation(_) => match blend(f, scalars) {
                    Some(mask) => 2 * machine.cost(f, first, lanes) + shuffle(vector(), &mask),
                    None => machine.cost(f, first, lanes),
                },
            };
            gathered.extend(scalars.iter().copied().filter(|_| matches!(kind, Kind::Gather)));
        }
        let mut replaced: SmallVec<[Value; 32]> = self
            .nodes
            .iter()
            .filter(|node| node.last.is_some())
            .flat_map(|node| node.scalars.iter().copied())
            .collect();
        replaced.sort_unstable_by_key(|&scalar| std::cmp::Reverse(f.position(scalar)));
        for scalar in replaced {
            const MAX_USERS: usize = 16;
            let node = &self.nodes[self.lanes[&scalar].0];
            let (mut fate, last) = (Fate::Removed, node.last.expect("the node is replaced"));
            for (count, user) in f.users(scalar).take(MAX_USERS + 1).enumerate() {
                if consumers.contains(&user)
                    || self.lanes.get(&user).is_some_and(|entry| entry.1 != Fate::Kept)
                        && f.address(user) != Some(scalar)
                {
                    continue;
                }
                let is_early = f.block(user) == f.block(last) && !f.is_phi(user) && !f.comes_before(last, user);
                fate = if is_early || count == MAX_USERS || fate == Fate::Kept { Fate::Kept } else { Fate::Extracted };
            }
            if gathered.contains(&scalar)
                || f.use_count(scalar) > MAX_USERS
                || (fate == Fate::Extracted && matches!(f.op(scalar), Op::Load(_)))
            {
                fate = Fate::Kept;
            }
            gain += match fate {
                Fate::Removed => machine.cost(f, scalar, 0),
                Fate::Extracted => {
                    machine.cost(f, scalar, 0)
                        - machine.lane_move(Op::ExtractElement, f.ty(scalar).with_lanes(node.scalars.len() as u32))
                }
                Fate::Kept => 0,
            };
            self.lanes.entry(scalar).and_modify(|entry| entry.1 = fate);
        }
        gain
    }

    /// Whether each load and store can move down to the last of its bundle.
    fn can_move_accesses(&mut self, f: &Function, cx: &Context) -> bool {
        for node in self.nodes.iter().filter(|node| node.last.is_some() && f.op(node.scalars[0]).access().is_some()) {
            for &access in &node.scalars {
                let (place, is_store) =
                    (Location::of_access(f, cx, access).expect("it is an access"), f.ty(access) == Type::VOID);
                let passed =
                    std::iter::successors(Some(access), |&inst| f.next(inst).filter(|_| Some(inst) != node.last))
                        .skip(1);
                for (distance, inst) in passed.enumerate() {
                    self.budget = self.budget.saturating_sub(distance % 2);
                    // The tree's own stores end up after all of it.
                    let blocks = match f.memory_access(cx, inst) {
                        _ if is_store && !f.always_continues(cx, inst) => true,
                        ModRef::NONE => false,
                        _ if matches!(f.op(inst), Op::Store(_)) && self.lanes.contains_key(&inst) => false,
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
    let mask: SmallVec<[u32; 8]> = places.iter().map(element).collect::<Option<_>>()?;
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

/// How well `next` would follow `previous` in a bundle.
fn affinity(f: &Function, cx: &Context, previous: Value, next: Value, depth: u32) -> u32 {
    match (f.op(previous), f.op(next)) {
        _ if previous == next || (f.is_constant(previous) && f.is_constant(next)) => 3,
        (Op::Load(_), Op::Load(_)) => {
            let (first, second) =
                (base_and_offset(f, cx, f.operand(previous, 0)), base_and_offset(f, cx, f.operand(next, 0)));
            if first.0 != second.0 {
                1
            } else if first.1.abs_diff(second.1) == cx.store_size(f.ty(next)) {
                5
            } else {
                2
            }
        }
        (op, other) if op != other || !f.is_inst(previous) || f.is_phi(previous) => 0,
        _ => {
            2 + f
                .operands(previous)
                .iter()
                .zip(f.operands(next))
                .take(2)
                .filter(|_| depth > 0)
                .map(|(&a, &b)| affinity(f, cx, a, b, depth - 1))
                .max()
                .unwrap_or(0)
        }
    }
}

/// A bundle for each operand, with those of commutative operations exchanged where that matches the lane before.
fn operand_bundles(
    f: &Function,
    cx: &Context,
    scalars: &[Value],
    operands: std::ops::Range<usize>,
) -> SmallVec<[Bundle; 3]> {
    use Intrinsic::*;
    let mut columns: SmallVec<[Bundle; 3]> =
        operands.map(|operand| scalars.iter().map(|&scalar| f.operand(scalar, operand)).collect()).collect();
    let commutes = |scalar: Value| {
        matches!(f.op(scalar), Op::Binary(op) if op.is_commutative())
            || matches!(f.intrinsic(scalar), Some(SMin | SMax | UMin | UMax | FMulAdd | Fma))
    };
    if let [left, right, ..] = &mut columns[..] {
        for lane in (1..scalars.len()).filter(|&lane| commutes(scalars[lane])) {
            let score =
                |a: Value, b: Value| affinity(f, cx, left[lane - 1], a, 1) + affinity(f, cx, right[lane - 1], b, 1);
            if score(right[lane], left[lane]) > score(left[lane], right[lane]) {
                std::mem::swap(&mut left[lane], &mut right[lane]);
            }
        }
    }
    columns
}

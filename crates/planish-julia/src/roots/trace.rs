//! Traces every GC pointer to the reference that must stay rooted for it to be valid.

use super::leaves;
use crate::{named, tags};
use cranelift_entity::{PrimaryMap, entity_impl};
use planish_analysis::facts::underlying_object;
use planish_ir::{
    Attr, AttrSlot, Builder, CastOp, Context, DomTree, EntityRef, Error, Function, IndexList, Intrinsic, Op, Place,
    Result, Type, Value,
};
use smallvec::{SmallVec, smallvec};

/// The most GC pointers that one value may hold.
const MAX_LEAVES: usize = 1 << 14;

/// A reference that the function may have to root. Roots are numbered in reverse post-order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Root(u32);
entity_impl!(Root, "root");

/// What keeps the target of a pointer alive.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Base {
    /// The caller or the runtime, for the whole call.
    Permanent,
    /// Nothing that is known. For a derived pointer, it is not in the heap.
    Unmanaged,
    Root(Root),
}

pub(super) struct RootData {
    pub value: Value,
    pub leaf: usize,
    /// Made to follow a phi or select of derived pointers. It is null where those have no base.
    pub lifted: bool,
    /// While this is alive, so is the root's object.
    pub keeper: Base,
    /// For a phi or select, the bases of its inputs.
    pub inputs: SmallVec<[Base; 2]>,
}

pub(super) struct Roots {
    pub all: PrimaryMap<Root, RootData>,
    /// For each value, its range of `bases`: one for each leaf. Empty for arguments and constants.
    ranges: Vec<(u32, u32)>,
    bases: Vec<Base>,
}

type Bases = SmallVec<[Base; 4]>;

impl Roots {
    pub fn trace(f: &mut Function, cx: &Context, tree: &DomTree) -> Result<Self> {
        let mut roots = Self { all: PrimaryMap::new(), ranges: vec![(0, 0); f.value_count()], bases: Vec::new() };
        let mut phis = Vec::new();
        for &block in tree.rpo() {
            let mut cursor = f.walk(block);
            while let Some(inst) = cursor.next(f) {
                let count = leaves::count(cx, f.ty(inst));
                if count > MAX_LEAVES {
                    return Err(Error::unsupported(format_args!("a value with more than {MAX_LEAVES} GC pointers")));
                }
                if count > 0 {
                    let bases = roots.bases_of_result(f, cx, inst, count)?;
                    roots.ranges[inst.index()] = (roots.bases.len() as u32, (roots.bases.len() + count) as u32);
                    roots.bases.extend_from_slice(&bases);
                    phis.extend(f.is_phi(inst).then_some(inst));
                }
            }
        }
        roots.connect_phis(f, cx, &phis);
        Ok(roots)
    }

    #[inline]
    pub fn bases(&self, value: Value) -> &[Base] {
        self.ranges.get(value.index()).map_or(&[], |range| &self.bases[range.0 as usize..range.1 as usize])
    }

    /// A scalar stands for every lane of a vector that is made from it.
    fn base(&self, value: Value, leaf: usize) -> Base {
        let bases = self.bases(value);
        bases.get(leaf).or(bases.first()).copied().unwrap_or(Base::Permanent)
    }

    fn add(&mut self, value: Value, leaf: usize, lifted: bool, keeper: Base) -> Root {
        self.all.push(RootData { value, leaf, lifted, keeper, inputs: SmallVec::new() })
    }

    /// The reference that a base stands for, or null.
    pub fn materialize(&self, b: &mut Builder, base: Base) -> Value {
        match base {
            Base::Root(root) => leaves::extract(b, self.all[root].value, self.all[root].leaf),
            _ => b.zero(Type::TRACKED),
        }
    }

    fn bases_of_result(&mut self, f: &mut Function, cx: &Context, inst: Value, count: usize) -> Result<Bases> {
        let (ty, first) = (f.ty(inst), f.operands(inst).first().copied().unwrap_or(inst));
        let copy = |roots: &Self, value: Value, from: usize| {
            (from..from + count).map(|leaf| roots.base(value, leaf)).collect::<Bases>()
        };
        let lane_at = |operand: usize| f.as_unsigned(f.operand(inst, operand)).map(|lane| lane as usize);
        Ok(match f.op(inst) {
            Op::Cast(_) | Op::Gep(_) | Op::Freeze if cx.holds_gc_pointer(f.ty(first)) => copy(self, first, 0),
            Op::Cast(cast) => {
                let on_stack =
                    cast == CastOp::AddrSpaceCast && matches!(f.op(underlying_object(f, first)), Op::Alloca(..));
                smallvec![if ty.scalar() == Type::TRACKED && !on_stack { Base::Permanent } else { Base::Unmanaged }; count]
            }
            Op::ExtractValue(path) => copy(self, first, leaves::first_of(cx, f.ty(first), cx.indices(path))),
            Op::InsertValue(path) => {
                let (mut bases, member) = (copy(self, first, 0), f.operand(inst, 1));
                let from = leaves::first_of(cx, ty, cx.indices(path));
                (0..leaves::count(cx, f.ty(member))).for_each(|leaf| bases[from + leaf] = self.base(member, leaf));
                bases
            }
            Op::ExtractElement if let Some(lane) = lane_at(1) => smallvec![self.base(first, lane)],
            Op::InsertElement if let Some(lane) = lane_at(2) => (0..count)
                .map(|leaf| if leaf == lane { self.base(f.operand(inst, 1), 0) } else { self.base(first, leaf) })
                .collect(),
            Op::ExtractElement | Op::InsertElement if ty.scalar() != Type::TRACKED => {
                return Err(Error::unsupported("a variable index into a vector of derived pointers"));
            }
            Op::Shuffle(mask) => {
                let (second, width) = (f.operand(inst, 1), f.ty(first).lanes());
                let pick = |&lane: &u32| match lane {
                    IndexList::POISON_LANE => Base::Permanent,
                    _ => self.base(if lane < width { first } else { second }, (lane % width) as usize),
                };
                cx.indices(mask).iter().map(pick).collect()
            }
            Op::Select => (0..count).map(|leaf| self.base_of_select(f, cx, inst, leaf)).collect(),
            Op::Phi => (0..count).map(|leaf| Base::Root(self.root_of_phi(f, cx, inst, leaf))).collect(),
            _ => self.bases_of_source(f, cx, inst, count),
        })
    }

    /// For a load, a call or the like, where references come into the function.
    fn bases_of_source(&mut self, f: &mut Function, cx: &Context, inst: Value, count: usize) -> Bases {
        let ty = f.ty(inst);
        let address = match f.intrinsic(inst) {
            Some(Intrinsic::TypeOf) => return smallvec![Base::Permanent; count],
            Some(Intrinsic::GcLoaded) => return smallvec![self.base(f.operand(inst, 1), 0); count],
            Some(Intrinsic::MaskedLoad | Intrinsic::MaskedGather) => {
                // The lanes that are not loaded get rooted too.
                if f.is_undef_or_poison(f.operand(inst, 4)) {
                    let zero = f.zero(cx, ty);
                    f.set_operand(inst, 4, zero);
                }
                Some(f.operand(inst, 1))
            }
            _ => f.address(inst),
        };
        let keeper = if matches!(f.op(inst), Op::Load(_)) { self.keeper_of_load(f, cx, inst) } else { Base::Unmanaged };
        let of_leaf = |leaf: usize| match address {
            _ if keeper == Base::Permanent => keeper,
            _ if leaves::is_tracked(cx, ty, leaf) => Base::Root(self.add(inst, leaf, false, keeper)),
            // Data that an object points to is that object's.
            Some(address) if f.ty(address).is_gc_pointer() => self.base(address, leaf),
            _ => Base::Unmanaged,
        };
        (0..count).map(of_leaf).collect()
    }

    fn keeper_of_load(&self, f: &Function, cx: &Context, load: Value) -> Base {
        let (address, immutable) = (f.operand(load, 0), tags::reads_immutable_field(f, cx, load));
        if f.ty(address).is_gc_pointer() {
            return match self.base(address, 0) {
                Base::Root(parent) if self.all[parent].lifted => Base::Unmanaged,
                parent => {
                    if immutable {
                        parent
                    } else {
                        Base::Unmanaged
                    }
                }
            };
        }
        let is_permanent = match f.op(underlying_object(f, address)) {
            Op::Global(..) => immutable,
            // The caller roots what it passes in an array.
            Op::Arg(index) => immutable || f.own_attrs(cx, AttrSlot::Param(index as usize)).has(Attr::ReadOnly),
            _ => false,
        };
        if is_permanent { Base::Permanent } else { Base::Unmanaged }
    }

    fn base_of_select(&mut self, f: &mut Function, cx: &Context, select: Value, leaf: usize) -> Base {
        let inputs = [1, 2].map(|operand| self.base(f.operand(select, operand), leaf));
        if inputs[0] == inputs[1] {
            return inputs[0];
        }
        let root = if leaves::is_tracked(cx, f.ty(select), leaf) {
            self.add(select, leaf, false, Base::Unmanaged)
        } else if inputs.iter().any(|input| matches!(input, Base::Root(_))) {
            let (mut condition, mut b) = (f.operand(select, 0), Builder::before(f, cx, select));
            if b.f.ty(condition).is_vector() {
                condition = b.extract_lane(condition, leaf as u32);
            }
            let [if_true, if_false] = inputs.map(|input| self.materialize(&mut b, input));
            let lifted = b.select(condition, if_true, if_false);
            self.add(named(f, lifted, "gclift"), 0, true, Base::Unmanaged)
        } else {
            return Base::Unmanaged;
        };
        self.all[root].inputs = inputs.into();
        Base::Root(root)
    }

    fn root_of_phi(&mut self, f: &mut Function, cx: &Context, phi: Value, leaf: usize) -> Root {
        if leaves::is_tracked(cx, f.ty(phi), leaf) {
            return self.add(phi, leaf, false, Base::Unmanaged);
        }
        let lifted = f.insert(Place::Before(phi), Op::Phi, Type::TRACKED, &[]);
        self.add(named(f, lifted, "gclift"), 0, true, Base::Unmanaged)
    }

    /// Gives phis their inputs, now that all are traced. A lifted phi of one base becomes that base.
    fn connect_phis(&mut self, f: &mut Function, cx: &Context, phis: &[Value]) {
        let mut merges = Vec::new();
        for &phi in phis {
            for (leaf, base) in Bases::from_slice(self.bases(phi)).into_iter().enumerate() {
                let Base::Root(root) = base else { continue };
                self.all[root].inputs = f.operands(phi).iter().map(|&input| self.base(input, leaf)).collect();
                merges.extend(self.all[root].lifted.then_some((phi, root)));
            }
        }
        if merges.is_empty() {
            return;
        }
        let same = self.find_trivial_phis(&merges);
        let resolve = |base: &mut Base| *base = if let Base::Root(root) = *base { same[root.index()] } else { *base };
        self.bases.iter_mut().for_each(resolve);
        self.all.values_mut().for_each(|data| data.inputs.iter_mut().for_each(resolve));
        for (phi, root) in merges {
            let lifted = self.all[root].value;
            let mut made = SmallVec::<[_; 4]>::new();
            for (index, &input) in self.all[root].inputs.iter().enumerate() {
                let from = f.incoming_block(phi, index);
                // Edges from one block must bring one value.
                let known = made.iter().find(|entry: &&(_, Value)| entry.0 == from).map(|entry| entry.1);
                let at_hand = known
                    .or_else(|| reference_behind(f, f.operand(phi, index)).filter(|_| matches!(input, Base::Root(_))));
                let value =
                    at_hand.unwrap_or_else(|| self.materialize(&mut Builder::before(f, cx, f.terminator(from)), input));
                made.extend((known.is_none() && f.succs(from).len() > 1).then_some((from, value)));
                f.add_incoming(lifted, from, value);
            }
        }
    }

    /// What each root stands for.
    fn find_trivial_phis(&self, merges: &[(Value, Root)]) -> Vec<Base> {
        const ROUNDS: usize = 3;
        let mut same: Vec<Base> = self.all.keys().map(Base::Root).collect();
        let resolve = |same: &[Base], mut base: Base| {
            while let Base::Root(root) = base
                && same[root.index()] != base
            {
                base = same[root.index()];
            }
            base
        };
        for &(_, root) in merges.iter().cycle().take(ROUNDS * merges.len()) {
            let mut others = self.all[root]
                .inputs
                .iter()
                .map(|&input| resolve(&same, input))
                .filter(|&input| input != Base::Root(root));
            if same[root.index()] == Base::Root(root)
                && let Some(only) = others.next()
                && others.all(|other| other == only)
            {
                same[root.index()] = only;
            }
        }
        (0..same.len()).map(|index| resolve(&same, same[index])).collect()
    }
}

/// The reference that a scalar pointer is a few casts and offsets away from.
fn reference_behind(f: &Function, pointer: Value) -> Option<Value> {
    const MAX_STEPS: usize = 8;
    let source = |&value: &Value| matches!(f.op(value), Op::Cast(_) | Op::Gep(_)).then(|| f.operand(value, 0));
    let origin = std::iter::successors(Some(pointer), source).take(MAX_STEPS).last()?;
    (f.ty(origin) == Type::TRACKED && source(&origin).is_none()).then_some(origin)
}

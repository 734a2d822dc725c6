//! Generates the body of a vector loop, or only adds up what it would cost.

use super::Setting;
use super::narrowing::{Idiom, as_idiom};
use super::plan::{Plan, is_lanewise};

use crate::library;
use planish_analysis::control::{Evolution, Linear, Recurrence};
use planish_analysis::facts::Patterns;
use planish_ir::{BinOp, Block, Builder, CastOp, Flags, Function, Intrinsic, MdId, Op, Place, Type, Value};
use planish_rewrite::loops::{Expander, set_odds};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub const CALL_COST: u32 = 20;

/// One iteration of the vector loop runs `parts` vectors of `lanes` iterations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub lanes: u32,
    pub parts: u32,
}

impl Shape {
    pub fn iterations(self) -> i64 {
        (self.lanes * self.parts).into()
    }
}

pub type Parts = SmallVec<[Value; 4]>;

/// Where a real loop is built.
pub struct Site<'a, 'e> {
    pub preheader: Block,
    pub body: Block,
    /// What follows the checks, and where a failed one leads. Without checks the first is `body`.
    pub latch: Block,
    pub after: Block,
    /// The number of the first iteration that the loop runs, and of the first in the current round.
    pub first: Value,
    pub counter: Value,
    /// Builds before all the vector loops.
    pub expander: &'a mut Expander<'e>,
}

/// Without a site, every instruction is priced and stands as poison.
pub struct Emitter<'a, 'e> {
    pub f: &'a mut Function,
    pub setting: Setting<'e>,
    pub evolution: &'a mut Evolution<'e>,
    pub plan: &'a Plan,
    pub shape: Shape,
    pub site: Option<Site<'a, 'e>>,
    pub place: Place,
    /// By value and lane type.
    pub vectors: FxHashMap<(Value, Type), Parts>,
    masks: FxHashMap<Block, Parts>,
    /// The vectors that were loaded for each group of interleaved accesses.
    pub records: FxHashMap<usize, Vec<Parts>>,
    loc: Option<MdId>,
    pub cost: u32,
    widest: u32,
}

impl<'a, 'e> Emitter<'a, 'e> {
    pub fn new(
        f: &'a mut Function,
        setting: Setting<'e>,
        evolution: &'a mut Evolution<'e>,
        plan: &'a Plan,
        shape: Shape,
        site: Option<Site<'a, 'e>>,
    ) -> Self {
        let place = Place::End(site.as_ref().map_or(setting.current.preheader, |site| site.body));
        let (vectors, masks, records) = Default::default();
        Self { f, setting, evolution, plan, shape, site, place, vectors, masks, records, loc: None, cost: 0, widest: 0 }
    }

    /// The cost of one part, and the width of its widest value. `None` if a call has no variant with these lanes.
    pub fn estimate(
        f: &'a mut Function,
        setting: Setting<'e>,
        evolution: &'a mut Evolution<'e>,
        plan: &'a Plan,
        lanes: u32,
    ) -> Option<(u32, u32)> {
        let needs_variant =
            |inst: &&Value| f.op(**inst).call_info().is_some() && !f.intrinsic(**inst).is_some_and(is_lanewise);
        plan.order
            .iter()
            .filter(needs_variant)
            .try_for_each(|&call| library::variant(f, setting.cx, call, lanes).map(drop))?;
        let mut emitter = Self::new(f, setting, evolution, plan, Shape { lanes, parts: 1 }, None);
        emitter.body(&FxHashMap::default());
        Some((emitter.cost, emitter.widest))
    }

    pub fn builder(&mut self) -> Builder<'_> {
        Builder { f: self.f, cx: self.setting.cx, place: self.place, loc: self.loc }
    }

    /// Makes one instruction of type `ty`.
    pub fn priced(&mut self, cost: u32, ty: Type, build: impl FnOnce(&mut Builder) -> Value) -> Value {
        self.cost += cost;
        self.widest = self.widest.max(ty.scalar_bits() * ty.lanes());
        if self.site.is_some() { build(&mut self.builder()) } else { self.f.poison(ty) }
    }

    /// Builds what is the same in every round, before the loop.
    pub fn invariant(&mut self, ty: Type, build: impl FnOnce(&mut Builder) -> Value) -> Value {
        let Some(site) = &self.site else { return self.f.poison(ty) };
        build(&mut Builder::before(self.f, self.setting.cx, self.f.terminator(site.preheader)))
    }

    pub fn expand(&mut self, base: Option<Value>, sum: &Linear) -> Value {
        match &mut self.site {
            Some(site) => site.expander.value(self.f, self.evolution, base, sum),
            None => self.f.poison(base.map_or(Type::int(sum.bits), |base| self.f.ty(base))),
        }
    }

    pub fn inst(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Value {
        let cost = self.setting.env.costs.operation(self.setting.features, op, ty, self.f.ty(operands[0]));
        self.priced(cost, ty, |builder| {
            let inst = builder.inst(op, ty, operands);
            builder.f.set_flags(inst, flags & Flags::allowed_on(op, ty));
            inst
        })
    }

    pub fn binary(&mut self, op: BinOp, left: Value, right: Value) -> Value {
        self.inst(Op::Binary(op), self.f.ty(left), Flags::NONE, &[left, right])
    }

    pub fn binary_imm(&mut self, op: BinOp, left: Value, right: i64) -> Value {
        let right = self.f.int(self.setting.cx, self.f.ty(left), right);
        self.binary(op, left, right)
    }

    pub fn cast(&mut self, op: CastOp, value: Value, ty: Type) -> Value {
        if self.f.ty(value) == ty { value } else { self.inst(Op::Cast(op), ty, Flags::NONE, &[value]) }
    }

    pub fn resize(&mut self, value: Value, lane: Type, signed: bool) -> Value {
        let extend = if signed { CastOp::SExt } else { CastOp::ZExt };
        let op = if lane.scalar_bits() < self.f.ty(value).scalar_bits() { CastOp::Trunc } else { extend };
        self.cast(op, value, self.f.ty(value).with_scalar(lane))
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.inst(Op::Select, self.f.ty(if_true), Flags::NONE, &[condition, if_true, if_false])
    }

    /// `priced_as` is the intrinsic's first overloaded type.
    pub fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        ty: Type,
        priced_as: Type,
        flags: Flags,
        args: &[Value],
    ) -> Value {
        let cost = self.setting.env.costs.intrinsic(self.setting.features, intrinsic, priced_as);
        self.priced(cost, ty, |builder| {
            let call = builder.intrinsic(intrinsic, ty, args);
            builder.f.set_flags(call, flags & Flags::FAST.when(ty.has_floats()));
            call
        })
    }

    pub fn shuffle(&mut self, first: Value, second: Value, mask: &[u32]) -> Value {
        let cost = self.setting.env.costs.shuffle(self.setting.features, self.f.ty(first), mask);
        self.priced(cost, self.f.ty(first), |builder| builder.shuffle(first, second, mask))
    }

    pub fn each(&mut self, mut make: impl FnMut(&mut Self, usize) -> Value) -> Parts {
        (0..self.shape.parts as usize).map(|part| make(self, part)).collect()
    }

    pub fn phi(&mut self, ty: Type, start: Value) -> Value {
        let Some(&Site { preheader, body, .. }) = self.site.as_ref() else { return self.f.poison(ty) };
        self.builder().phi(body, ty, &[(preheader, start)])
    }

    fn carry(&mut self, phi: Value, next: Value) {
        self.site.iter().for_each(|site| self.f.add_incoming(phi, site.latch, next));
    }

    pub fn splat(&mut self, value: Value, lane: Type) -> Value {
        let lanes = self.shape.lanes;
        let constant =
            self.f.as_signed(value).map(|constant| self.f.int(self.setting.cx, lane.with_lanes(lanes), constant));
        constant.unwrap_or_else(|| {
            self.invariant(lane.with_lanes(lanes), |builder| {
                let narrowed = builder.cast(CastOp::Trunc, value, lane);
                builder.splat(narrowed, lanes)
            })
        })
    }

    /// A value of the loop, for each iteration of the round.
    pub fn vector(&mut self, value: Value) -> Parts {
        self.vector_in(value, self.f.ty(value))
    }

    /// As `vector`, but an integer may be asked for in narrower lanes. Casts between integers are made on demand.
    pub fn vector_in(&mut self, value: Value, lane: Type) -> Parts {
        if let Some(known) = self.vectors.get(&(value, lane)) {
            return known.clone();
        }
        let parts = if self.setting.current.is_invariant(self.f, value) {
            smallvec![self.splat(value, lane); self.shape.parts as usize]
        } else if let Some(recurrence) = self.evolution.of(self.f, value).filter(|_| self.f.ty(value) != Type::I1) {
            self.induction(&recurrence, lane)
        } else if let Some(source) = self.f.as_cast(value, CastOp::Trunc) {
            self.vector_in(source, lane)
        } else {
            let (source, own, signed) = self.narrowest_form(value, lane);
            let parts = if source == value { self.vectors[&(value, own)].clone() } else { self.vector_in(source, own) };
            self.each(|this, part| this.resize(parts[part], lane, signed))
        };
        self.vectors.insert((value, lane), parts.clone());
        parts
    }

    /// The value and lanes that `value` is an extension of, and whether by its sign.
    pub fn narrowest_form(&self, value: Value, wanted: Type) -> (Value, Type, bool) {
        match (self.f.as_extension(value), self.plan.narrow.get(&value), as_idiom(self.f, value)) {
            (Some((source, signed)), ..) => {
                let own = self.f.ty(source);
                match self.plan.narrow.get(&source).filter(|narrow| own != Type::I1 && (signed || !narrow.signed)) {
                    Some(narrow) => (source, Type::int(narrow.bits), narrow.signed),
                    None => (source, if own.scalar_bits() < wanted.scalar_bits() { own } else { wanted }, signed),
                }
            }
            (_, Some(narrow), _) if self.f.ty(value) != Type::I1 => (value, Type::int(narrow.bits), narrow.signed),
            (.., Some((_, left, _))) => (value, self.f.ty(left), false),
            _ => (value, self.f.ty(value), false),
        }
    }

    fn induction(&mut self, recurrence: &Recurrence, lane: Type) -> Parts {
        let (lanes, cx, ty) = (self.shape.lanes, self.setting.cx, lane.with_lanes(self.shape.lanes));
        let [start, step] =
            [&recurrence.start, &recurrence.step].map(|sum| self.evolution.truncate(sum, lane.scalar_bits()));
        let [start, stride, step] = [start, step.times(lanes.into()), step].map(|sum| self.expand(None, &sum));
        let (first, stride) = (self.site.as_ref().map(|site| site.first), self.splat(stride, lane));
        let number = |lane: u32| i64::from(if self.plan.is_reversed { lanes - 1 - lane } else { lane });
        let numbers = cx.const_aggregate(ty, (0..lanes).map(|index| cx.const_int(lane, number(index))).collect());
        let initial = self.invariant(ty, |builder| {
            let first = builder.resize(first.expect("there is a site"), lane, false);
            let numbers = builder.constant(numbers);
            let passed = builder.binary(BinOp::Mul, first, step);
            let origin = builder.binary(BinOp::Add, start, passed);
            let [origin, step] = [origin, step].map(|value| builder.splat(value, lanes));
            let offsets = builder.binary(BinOp::Mul, step, numbers);
            builder.binary(BinOp::Add, origin, offsets)
        });
        let mut running = self.phi(ty, initial);
        let parts = self.each(|this, _| {
            let next = this.binary(BinOp::Add, running, stride);
            std::mem::replace(&mut running, next)
        });
        self.carry(parts[0], running);
        parts
    }

    /// The iterations that go from `from` to `to`. `None` stands for all of them.
    fn edge_mask(&mut self, from: Block, to: Block) -> Option<Parts> {
        let (reached, succs) = (self.block_mask(from), self.f.succs(from));
        if succs.iter().all(|&succ| succ == to || !self.setting.current.contains(succ)) {
            return reached;
        }
        let (is_negated, tested) = (succs[0] != to, self.vector(self.f.operand(self.f.terminator(from), 0)));
        let never = self.f.zero(self.setting.cx, self.f.ty(tested[0]));
        Some(self.each(|this, part| {
            let taken = if is_negated { this.binary_imm(BinOp::Xor, tested[part], -1) } else { tested[part] };
            // The condition may be poison in the iterations that do not get here.
            reached.as_ref().map_or(taken, |reached| this.select(reached[part], taken, never))
        }))
    }

    pub fn block_mask(&mut self, block: Block) -> Option<Parts> {
        if self.setting.current.runs_each_iteration(block) {
            return None;
        }
        if !self.masks.contains_key(&block) {
            let mut all: Option<Parts> = None;
            for pred in SmallVec::<[Block; 4]>::from_slice(self.f.preds(block)) {
                let edge = self.edge_mask(pred, block)?;
                all =
                    Some(all.map_or(edge.clone(), |all| {
                        self.each(|this, part| this.binary(BinOp::Or, all[part], edge[part]))
                    }));
            }
            self.masks.insert(block, all?);
        }
        Some(self.masks[&block].clone())
    }

    /// `starts` has the value on entry of each reduction and delayed phi.
    pub fn body(&mut self, starts: &FxHashMap<Value, Value>) {
        let plan = self.plan;
        let start = |phi: Value| starts.get(&phi).copied().unwrap_or(phi);
        plan.reductions.iter().for_each(|reduction| self.open_reduction(reduction, start(reduction.phi)));
        let (early, late) = plan.order.split_at(plan.guards.position);
        self.run(early, &start);
        if !plan.guards.all.is_empty() {
            let fails = self.any_check_fails();
            if let Some(&Site { body, latch, after, .. }) = self.site.as_ref() {
                self.builder().branch(fails, after, latch);
                set_odds(self.f, self.setting.cx, body, [1, 2000]);
                self.place = Place::End(latch);
            }
        }
        self.run(late, &start);
        for reduction in &plan.reductions {
            let (phis, nexts) = (self.vector(reduction.phi), self.vector(reduction.next));
            phis.into_iter().zip(nexts).for_each(|(phi, next)| self.carry(phi, next));
        }
    }

    fn run(&mut self, insts: &[Value], start: &dyn Fn(Value) -> Value) {
        let (plan, current, lanes) = (self.plan, self.setting.current, self.shape.lanes);
        for &inst in insts {
            self.loc = self.f.loc(inst);
            let narrow = plan.narrow.get(&inst).filter(|_| self.f.ty(inst) != Type::I1);
            let mut lane = narrow.map_or(self.f.ty(inst), |narrow| Type::int(narrow.bits));
            let reduction = plan.reduction_of(inst);
            let parts = match self.f.op(inst) {
                _ if let Some((reduction, (source, lane))) =
                    reduction.zip(reduction.and_then(|sum| self.narrow_addend(sum))) =>
                {
                    self.add_narrow(reduction, source, lane)
                }
                _ if let Some((idiom, left, right)) = as_idiom(self.f, inst) => {
                    lane = self.f.ty(left);
                    self.idiom(idiom, left, right)
                }
                Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt) => continue,
                Op::Store(_) => {
                    self.store(plan.access(inst));
                    continue;
                }
                Op::Load(_) => self.load(plan.access(inst)),
                Op::Phi if self.f.block(inst) == current.header => {
                    let (sources, first) =
                        (self.vector(current.start_and_next(self.f, inst).1), self.splat(start(inst), lane));
                    let (last, mask) =
                        (self.phi(lane.with_lanes(lanes), first), (lanes - 1..2 * lanes - 1).collect::<Vec<_>>());
                    self.carry(last, sources[sources.len() - 1]);
                    self.each(|this, part| {
                        this.shuffle(if part == 0 { last } else { sources[part - 1] }, sources[part], &mask)
                    })
                }
                Op::Phi => self.blend(inst, lane),
                _ => self.widen(inst, lane, reduction.is_some()),
            };
            self.vectors.insert((inst, lane), parts);
        }
    }

    fn idiom(&mut self, idiom: Idiom, left: Value, right: Value) -> Parts {
        let (left, right) = (self.vector(left), self.vector(right));
        self.each(|this, part| {
            let (pair, ty) = ([left[part], right[part]], this.f.ty(left[part]));
            if idiom != Idiom::Distance {
                // a + b = 2 (a & b) + (a ^ b) = 2 (a | b) - (a ^ b)
                let (merge, adjust) =
                    if idiom == Idiom::Mean { (BinOp::And, BinOp::Add) } else { (BinOp::Or, BinOp::Sub) };
                let (merged, differing) =
                    (this.binary(merge, pair[0], pair[1]), this.binary(BinOp::Xor, pair[0], pair[1]));
                let half = this.binary_imm(BinOp::LShr, differing, 1);
                return this.binary(adjust, merged, half);
            }
            let [high, low] =
                [Intrinsic::UMax, Intrinsic::UMin].map(|kind| this.intrinsic(kind, ty, ty, Flags::NONE, &pair));
            this.binary(BinOp::Sub, high, low)
        })
    }

    fn blend(&mut self, phi: Value, lane: Type) -> Parts {
        let mut incoming: SmallVec<[(Block, Value); 4]> = self.f.incoming(phi).collect();
        // The input with the longest way here needs no mask.
        incoming.sort_by_key(|entry| std::cmp::Reverse(self.setting.current.tree.rpo_index(entry.0)));
        let mut result = self.vector_in(incoming[0].1, lane);
        for &(pred, input) in &incoming[1..] {
            let (mask, inputs) = (self.edge_mask(pred, self.f.block(phi)), self.vector_in(input, lane));
            result = mask.map_or(inputs.clone(), |mask| {
                self.each(|this, part| this.select(mask[part], inputs[part], result[part]))
            });
        }
        result
    }

    fn widen(&mut self, inst: Value, lane: Type, is_reordered: bool) -> Parts {
        let (mut op, narrow, cx) = (self.f.op(inst), self.plan.narrow.get(&inst).copied(), self.setting.cx);
        let (ty, mut intrinsic) = (lane.with_lanes(self.shape.lanes), self.f.intrinsic(inst));
        let flags =
            if narrow.is_some() || is_reordered { self.f.flags(inst) & Flags::FAST } else { self.f.flags(inst) };
        if narrow.is_some_and(|narrow| !narrow.signed) {
            (op, intrinsic) = match (op, intrinsic) {
                (Op::ICmp(pred), _) if pred.is_signed() => (Op::ICmp(pred.other_signedness()), None),
                (_, Some(Intrinsic::SMin)) => (op, Some(Intrinsic::UMin)),
                (_, Some(Intrinsic::SMax)) => (op, Some(Intrinsic::UMax)),
                same => same,
            };
        }
        let mut operands = SmallVec::<[Parts; 3]>::new();
        for (index, input) in self.plan.inputs(self.f, self.setting.current, inst).into_iter().enumerate() {
            let own = self.f.ty(input);
            operands.push(match narrow {
                // The flag that makes an extreme input poison may no longer be true.
                _ if intrinsic.is_some_and(|known| known.immediate_args().any(|at| at == index)) => {
                    smallvec![self.f.bool(cx, false); self.shape.parts as usize]
                }
                Some(narrow) if own != Type::I1 => self.vector_in(input, Type::int(narrow.bits)),
                _ => self.vector(input),
            });
        }
        if matches!(op, Op::Binary(op) if op.is_division())
            && !self.f.is_speculatable(cx, inst)
            && let Some(mask) = self.block_mask(self.f.block(inst))
        {
            let one = self.f.int(cx, ty, 1);
            operands[1] = self.each(|this, part| this.select(mask[part], operands[1][part], one));
        }
        self.each(|this, part| {
            let args: SmallVec<[Value; 3]> = operands.iter().map(|parts| parts[part]).collect();
            match (op, intrinsic.filter(|&known| is_lanewise(known))) {
                (_, Some(intrinsic)) => this.intrinsic(intrinsic, ty, ty, flags, &args),
                (Op::Call(_), None) => {
                    let callee = library::variant(this.f, cx, inst, this.shape.lanes).expect("the width has a variant");
                    this.priced(CALL_COST, ty, |builder| builder.call(callee, &args))
                }
                _ => this.inst(op, ty, flags, &args),
            }
        })
    }

    /// The value in the last iteration of the last round. Call it while the place is after the loop.
    pub fn last(&mut self, value: Value) -> Value {
        let (parts, lane) = (self.vector(value), if self.plan.is_reversed { 0 } else { self.shape.lanes - 1 });
        self.builder().extract_lane(parts[parts.len() - 1], lane)
    }
}

//! Replaces each value of an illegal type by its parts.
//!
//! The bits of a part beyond its value's width, and the lanes beyond its length, hold anything.

mod calls;
mod integers;
mod memory;
mod vectors;

use super::Legality;
use super::parts::{check_size, for_each_leaf, is_legal, leaf_parts, register_lane, scalar_parts};
use planish_ir::{
    Builder, CastOp, Compound, ConstKind, Constant, Context, EntityRef, Error, Function, Op, Place, Result, Type,
    Value, reverse_post_order,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

type Parts = SmallVec<[Value; 4]>;

struct Splitter<'a> {
    b: Builder<'a>,
    widest: u32,
    target: &'a dyn Legality,
    /// For each value that has been split, where its parts start and end in `pool`.
    runs: Vec<Option<(u32, u32)>>,
    pool: Vec<Value>,
    /// The instructions that their parts replace.
    replaced: Vec<Value>,
    phis: Vec<Value>,
    /// For long structs, the index of each field's first part.
    field_starts: FxHashMap<Type, Vec<usize>>,
    /// The first constant that could not be split.
    fault: Option<Error>,
}

pub(super) fn split_values(f: &mut Function, cx: &Context, target: &dyn Legality) -> Result<()> {
    let (widest, count) = (target.vector_bytes(), f.value_count());
    // Marks what has an illegal type or an operand of one, and the vector operations that legalized form respells.
    let (mut marked, mut any, mut has_constants) = (vec![false; count], false, false);
    for value in (0..count).map(Value::new) {
        let ty = f.ty(value);
        if (ty.is_vector() || !is_legal(ty, widest)) && !f.is_erased(value) {
            (marked[value.index()], any) = (true, true);
            has_constants |= f.is_constant(value);
            f.users(value).for_each(|user| marked[user.index()] = true);
        }
    }
    if !any {
        return Ok(());
    }
    let mut order = reverse_post_order(f);
    if order.len() != f.blocks().count() && f.remove_unreachable_blocks() {
        order = reverse_post_order(f);
    }
    let mut this = Splitter {
        b: Builder::at_end(f, cx, order[0]),
        widest,
        target,
        runs: vec![None; count],
        pool: Vec::new(),
        replaced: Vec::new(),
        phis: Vec::new(),
        field_starts: FxHashMap::default(),
        fault: None,
    };
    this.b.place = Place::Before(this.b.f.insertion_point(order[0]));
    for arg in this.b.f.args().filter(|arg| marked[arg.index()]) {
        if !this.is_legal(arg) && this.b.f.is_used(arg) {
            let parts = this.received(arg);
            this.record(arg, &parts);
        }
    }
    for block in order {
        let mut cursor = this.b.f.walk(block);
        while let Some(inst) = cursor.next(this.b.f) {
            let f = &*this.b.f;
            let is_marked = |value: &Value| marked.get(value.index()) == Some(&true);
            let is_marked_constant = |value: &Value| is_marked(value) && f.is_constant(*value);
            if inst.index() < count
                && (is_marked(&inst) || (has_constants && f.operands(inst).iter().any(is_marked_constant)))
            {
                this.instruction(inst)?;
            }
        }
    }
    this.complete_phis();
    this.replaced.iter().rev().for_each(|&inst| this.b.f.erase(inst));
    this.fault.map_or(Ok(()), Err)
}

impl Splitter<'_> {
    fn ty(&self, value: Value) -> Type {
        self.b.f.ty(value)
    }

    fn is_legal(&self, value: Value) -> bool {
        is_legal(self.ty(value), self.widest)
    }

    fn record(&mut self, value: Value, parts: &[Value]) {
        let start = self.pool.len() as u32;
        self.pool.extend_from_slice(parts);
        self.runs[value.index()] = Some((start, self.pool.len() as u32));
    }

    fn run(&self, value: Value) -> Option<std::ops::Range<usize>> {
        let (start, end) = (*self.runs.get(value.index())?)?;
        Some(start as usize..end as usize)
    }

    /// A mask has whatever lanes suited the instruction that made it.
    fn parts(&mut self, value: Value) -> Parts {
        if let Some(run) = self.run(value) {
            return Parts::from_slice(&self.pool[run]);
        }
        let constant = self.b.f.as_constant(value).filter(|&constant| !self.is_simple_constant(constant));
        let Some(constant) = constant else { return smallvec![value] };
        let mut parts = Parts::new();
        match check_size(self.b.cx, constant.ty) {
            Ok(()) => self.split_constant(constant, &mut parts),
            Err(error) => self.fault = Some(error),
        }
        parts
    }

    /// The parts as `leaf_parts` lays them out, as they are inside aggregates and in calls.
    fn standard_parts(&mut self, value: Value) -> Parts {
        match register_lane(self.ty(value)) {
            Some(lane) if self.ty(value).scalar() == Type::I1 => self.mask_parts(value, lane.scalar_bits()),
            _ => self.parts(value),
        }
    }

    fn is_simple_constant(&self, constant: Constant) -> bool {
        let is_number = |lane: &Constant| !matches!(lane.kind, ConstKind::Global(_) | ConstKind::Compound(_));
        is_legal(constant.ty, self.widest)
            && !matches!(self.b.cx.as_compound(constant), Some(Compound::Aggregate(lanes)) if !lanes.iter().all(is_number))
    }

    fn split_constant(&mut self, constant: Constant, parts: &mut Parts) {
        let (cx, ty) = (self.b.cx, constant.ty);
        if self.is_simple_constant(constant) {
            return parts.push(self.b.constant(constant));
        }
        if matches!(cx.as_compound(constant), Some(Compound::Expr(_))) {
            self.fault = Some(Error::unsupported(format!("a nested constant expression of type {ty:?}")));
            return self.split_constant(Constant::poison(ty), parts);
        }
        if let Some(lane) = register_lane(ty) {
            return parts.extend(self.constant_lanes(constant, lane));
        }
        for member in (0..cx.member_count(ty)).filter_map(|index| cx.const_member(constant, index)) {
            self.split_constant(member, parts);
        }
        if ty.is_int() {
            let (part, count) = scalar_parts(ty);
            parts.extend((0..count).map(|index| match (constant.kind, cx.as_compound(constant)) {
                (ConstKind::Int(bits), _) => self.b.int(part, bits as i64),
                (_, Some(Compound::Wide(words))) => self.b.int(part, words[index] as i64),
                _ => self.b.zero(part),
            }));
        }
    }

    fn part_count(&mut self, ty: Type) -> usize {
        if ty.is_aggregate() {
            self.parts_before(ty, self.b.cx.member_count(ty) as usize)
        } else {
            leaf_parts(ty, self.widest).1
        }
    }

    /// How many parts the first `members` members of an aggregate have.
    fn parts_before(&mut self, ty: Type, members: usize) -> usize {
        const SHORT: usize = 8;
        let cx = self.b.cx;
        let Some(fields) = cx.as_struct(ty).map(|data| &data.fields) else {
            return self.part_count(cx.member(ty, 0).0) * members;
        };
        if members <= SHORT {
            return fields[..members].iter().map(|&field| self.part_count(field)).sum();
        }
        if !self.field_starts.contains_key(&ty) {
            let mut starts = vec![0];
            fields.iter().for_each(|&field| starts.push(starts[starts.len() - 1] + self.part_count(field)));
            self.field_starts.insert(ty, starts);
        }
        self.field_starts[&ty][members]
    }

    /// Where the parts of a member start among those of its aggregate.
    fn first_part(&mut self, mut ty: Type, path: &[u32]) -> usize {
        let mut first = 0;
        for &index in path {
            first += self.parts_before(ty, index as usize);
            ty = self.b.cx.member(ty, index.into()).0;
        }
        first
    }

    fn parts_at(&mut self, whole: Value, first: usize, count: usize) -> Parts {
        match self.run(whole) {
            Some(run) => Parts::from_slice(&self.pool[run][first..first + count]),
            None => self.parts(whole).into_iter().skip(first).take(count).collect(),
        }
    }

    /// Makes `inst` stand for `whole` with some parts replaced. A chain of insertions shares one run, if it can.
    fn overwrite(&mut self, inst: Value, whole: Value, first: usize, new: &[Value]) {
        // The parts of a phi are still needed, to give them their inputs.
        if self.run(whole).is_some() && self.b.f.has_one_use(whole) && !self.b.f.is_phi(whole) {
            self.runs[inst.index()] = self.runs[whole.index()];
        } else {
            let parts = self.parts(whole);
            self.record(inst, &parts);
        }
        let run = self.run(inst).expect("the run was just made");
        self.pool[run].iter_mut().skip(first).zip(new).for_each(|(part, &new)| *part = new);
        self.replaced.push(inst);
    }

    /// The type of the lanes in which a mask is best made, given its operands.
    fn preferred_mask_bits(&self, ty: Type, operands: &[Value]) -> u32 {
        let known = operands.iter().find_map(|&operand| Some(self.ty(self.pool[self.run(operand)?.start])));
        known.or(register_lane(ty)).map_or(8, Type::scalar_bits)
    }

    fn is_mask(&self, value: Value) -> bool {
        self.ty(value).scalar() == Type::I1 && self.ty(value).lanes() > 1
    }

    /// The parts of several values of one type, laid out alike.
    fn matching_parts<const N: usize>(&mut self, values: [Value; N]) -> [Parts; N] {
        if !self.is_mask(values[0]) {
            return values.map(|value| self.parts(value));
        }
        let bits = self.preferred_mask_bits(self.ty(values[0]), &values);
        values.map(|value| self.mask_parts(value, bits))
    }

    fn open_phi(&mut self, phi: Value) -> Parts {
        let (mut ty, mut parts) = (self.ty(phi), Parts::new());
        if self.is_mask(phi) {
            ty = ty.with_scalar(Type::int(self.preferred_mask_bits(ty, self.b.f.operands(phi))));
        }
        for_each_leaf(self.b.cx, ty, 0, &mut |leaf, _| {
            let (part, count) = leaf_parts(leaf, self.widest);
            parts.extend((0..count).map(|_| self.b.inst(Op::Phi, part, &[])));
        });
        self.phis.push(phi);
        parts
    }

    fn complete_phis(&mut self) {
        for phi in std::mem::take(&mut self.phis) {
            let parts = self.parts(phi);
            for index in 0..self.b.f.operands(phi).len() {
                let (from, value) = (self.b.f.incoming_block(phi, index), self.b.f.operand(phi, index));
                self.b.place = Place::Before(self.b.f.terminator(from));
                let incoming = match self.is_mask(phi) {
                    true => self.mask_parts(value, self.ty(parts[0]).scalar_bits()),
                    false => self.parts(value),
                };
                if self.is_legal(phi) {
                    self.b.f.set_operand(phi, index, incoming[0]);
                } else {
                    parts.iter().zip(incoming).for_each(|(&part, value)| self.b.f.add_incoming(part, from, value));
                }
            }
        }
    }

    fn instruction(&mut self, inst: Value) -> Result<()> {
        let (op, ty, operands) = (self.b.f.op(inst), self.ty(inst), Parts::from_slice(self.b.f.operands(inst)));
        let source = operands.first().map_or(ty, |&first| self.ty(first));
        (self.b.place, self.b.loc) = (Place::Before(inst), self.b.f.loc(inst));
        let is_vector = ty.is_vector() || source.is_vector();
        let parts = match op {
            Op::Phi if self.is_legal(inst) => {
                self.phis.push(inst);
                return Ok(());
            }
            Op::Phi => self.open_phi(inst),
            Op::Call(_) if self.works_on_lanes(inst) => self.lanewise_intrinsic(inst),
            Op::Call(_) | Op::Invoke(_) | Op::Ret | Op::CmpXchg { .. } | Op::LandingPad { .. } => {
                self.keep_whole(inst);
                return self.fault.take().map_or(Ok(()), Err);
            }
            Op::ExtractValue(path) => {
                let first = self.first_part(source, self.b.cx.indices(path));
                let count = self.part_count(ty);
                self.parts_at(operands[0], first, count)
            }
            Op::InsertValue(path) => {
                let (first, member) = (self.first_part(ty, self.b.cx.indices(path)), self.standard_parts(operands[1]));
                self.overwrite(inst, operands[0], first, &member);
                return self.fault.take().map_or(Ok(()), Err);
            }
            Op::InsertElement if register_lane(ty).is_none() => {
                let (lane, new) = (self.lane_index(operands[2]), self.parts(operands[1]));
                self.overwrite(inst, operands[0], lane as usize * new.len(), &new);
                return Ok(());
            }
            Op::Freeze => self.parts(operands[0]).into_iter().map(|part| self.b.freeze(part)).collect(),
            Op::Select if !source.is_vector() => {
                let [if_true, if_false] = self.matching_parts([operands[1], operands[2]]);
                let select = |(a, b)| if a == b { a } else { self.b.select(operands[0], a, b) };
                if_true.into_iter().zip(if_false).map(select).collect()
            }
            Op::Load(_) if self.is_legal(inst) => return Ok(()),
            Op::Load(access) => self.load(ty, operands[0], access)?,
            Op::Store(access) => self.store(operands[0], operands[1], access)?,
            Op::Cast(CastOp::BitCast) => self.bitcast(operands[0], ty)?,
            Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select if is_vector => {
                self.lanewise(inst, &operands)
            }
            Op::ExtractElement => self.extract_element(operands[0], self.lane_index(operands[1])),
            Op::InsertElement => self.insert_element(operands[0], operands[1], self.lane_index(operands[2])),
            Op::Shuffle(mask) => self.shuffle(operands[0], operands[1], self.b.cx.indices(mask)),
            Op::Binary(op) => self.integer_binary(op, operands[0], operands[1]),
            Op::ICmp(pred) => smallvec![self.integer_compare(pred, operands[0], operands[1])],
            Op::Cast(op) => self.integer_resize(operands[0], ty, op == CastOp::SExt),
            _ => {
                let ty = self.b.cx.type_name(if self.is_legal(inst) { source } else { ty });
                return Err(Error::unsupported(format!("`{}` on {ty}", op.keyword())));
            }
        };
        if let Some(error) = self.fault.take() {
            return Err(error);
        }
        match parts[..] {
            [part] if part == inst => {}
            [part] if self.is_legal(inst) => self.b.f.replace(inst, part),
            _ if ty == Type::VOID => self.b.f.erase(inst),
            _ => {
                self.record(inst, &parts);
                self.replaced.push(inst);
            }
        }
        Ok(())
    }

    fn lane_index(&self, index: Value) -> u32 {
        self.b.f.as_unsigned(index).expect("expansion left only constant indices") as u32
    }
}

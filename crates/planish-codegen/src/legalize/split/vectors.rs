//! Vectors in whole registers, and masks.

use super::{Parts, Splitter};
use crate::legalize::parts::{leaf_parts, register_lane, register_type};
use planish_ir::{BinOp, CastOp, ConstKind, Constant, Flags, IndexList, IntPred, Intrinsic, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

/// A register and one of its lanes, or `None` for any value.
type Source = Option<(Value, u32)>;

fn as_integers(ty: Type) -> Type {
    ty.with_scalar(Type::int(ty.scalar_bits()))
}

impl Splitter<'_> {
    pub(super) fn constant_lanes(&mut self, constant: Constant, lane: Type) -> Parts {
        let (cx, lanes) = (self.b.cx, constant.ty.lanes());
        let (register, mut addresses) = (register_type(lane, lanes, self.widest), Vec::new());
        let mut member = |index: u32| {
            // Repeating the last lane keeps a splat a splat.
            let member = cx.const_member(constant, index.min(lanes - 1).into()).expect("the lane exists");
            match member.kind {
                ConstKind::Int(bit) if member.ty == Type::I1 => cx.const_int(lane, -(bit as i64)),
                ConstKind::Int(bits) | ConstKind::Float(bits) => cx.const_bits(lane, bits.into()),
                ConstKind::Zero => Constant::zero(lane),
                _ => {
                    addresses.extend((!member.is_undef_or_poison() && index < lanes).then_some((index, member)));
                    if member.ty == Type::I1 { Constant::zero(lane) } else { Constant::undef(lane) }
                }
            }
        };
        let mut part =
            |first: u32| cx.const_aggregate(register, (first..first + register.lanes()).map(&mut member).collect());
        let mut parts: Parts =
            (0..lanes).step_by(register.lanes() as usize).map(|first| self.b.constant(part(first))).collect();
        for (index, address) in addresses {
            let address = self.b.constant(address);
            self.write_lane(&mut parts, index, address);
        }
        parts
    }

    /// A lane of a vector in `registers`, as a scalar of type `ty`.
    pub(super) fn read_lane(&mut self, registers: &[Value], lane: u32, ty: Type) -> Value {
        let lanes = self.ty(registers[0]).lanes();
        let value = self.b.extract_lane(registers[(lane / lanes) as usize], lane % lanes);
        self.b.cast(if ty == Type::I1 { CastOp::Trunc } else { CastOp::BitCast }, value, ty)
    }

    pub(super) fn write_lane(&mut self, registers: &mut [Value], lane: u32, value: Value) {
        let (ty, is_bit) = (self.ty(registers[0]), self.ty(value) == Type::I1);
        let value = if is_bit { self.resized(value, ty.scalar(), true) } else { self.reinterpret(value, ty.scalar()) };
        let register = &mut registers[(lane / ty.lanes()) as usize];
        *register = self.b.insert_lane(*register, value, lane % ty.lanes());
    }

    pub(super) fn extract_element(&mut self, vector: Value, lane: u32) -> Parts {
        let ty = self.ty(vector);
        if register_lane(ty).is_none() {
            let count = self.part_count(ty.scalar());
            return self.parts_at(vector, lane as usize * count, count);
        }
        let registers = self.parts(vector);
        smallvec![self.read_lane(&registers, lane, ty.scalar())]
    }

    pub(super) fn insert_element(&mut self, vector: Value, value: Value, lane: u32) -> Parts {
        let mut registers = self.parts(vector);
        self.write_lane(&mut registers, lane, value);
        registers
    }

    /// A register of type `ty` with the given lanes of other registers.
    pub(super) fn gather_lanes(&mut self, ty: Type, sources: &[Source]) -> Value {
        let mut sources: SmallVec<[Source; 32]> =
            sources.iter().map(|source| source.filter(|source| !self.b.f.is_undef_or_poison(source.0))).collect();
        sources.resize(ty.lanes() as usize, None);
        if sources.iter().flatten().all(|source| self.b.f.is_zero(source.0)) && sources.iter().any(Option::is_some) {
            return self.b.zero(ty);
        }
        // Each step merges the first two registers into one that has their lanes in place.
        loop {
            let mut registers = sources.iter().flatten().map(|source| source.0);
            let Some(first) = registers.next() else { return self.b.f.undef(ty) };
            let second = registers.find(|&other| other != first && self.ty(other) == self.ty(first));
            let in_place =
                |(source, lane): (&Source, u32)| source.is_none_or(|source| source.0 != first || source.1 == lane);
            if second.is_none() && self.ty(first) == ty && sources.iter().zip(0..).all(in_place) {
                match sources.iter().flatten().find(|source| source.0 != first) {
                    Some(&(other, _)) => self.merge_lanes(ty, &mut sources, other, None),
                    None => return first,
                }
            } else {
                self.merge_lanes(ty, &mut sources, first, second);
            }
        }
    }

    fn merge_lanes(&mut self, ty: Type, sources: &mut [Source], first: Value, second: Option<Value>) {
        let (lanes, other) = (self.ty(first).lanes(), second.unwrap_or_else(|| self.b.f.poison(self.b.f.ty(first))));
        let index = |source: &Source| match *source {
            Some((register, lane)) if register == first => lane,
            Some((register, lane)) if register == other => lanes + lane,
            _ => IndexList::POISON_LANE,
        };
        let mask: SmallVec<[u32; 32]> = sources.iter().map(index).collect();
        let merged = self.b.inst(Op::Shuffle(self.b.cx.index_list(&mask)), ty, &[first, other]);
        for ((source, lane), _) in
            sources.iter_mut().zip(0..).zip(mask).filter(|entry| entry.1 != IndexList::POISON_LANE)
        {
            *source = Some((merged, lane));
        }
    }

    /// A register of type `ty` whose low lanes are lanes `range` of the vector in `registers`.
    fn slice(&mut self, registers: &[Value], range: std::ops::Range<u32>, ty: Type) -> Value {
        let lanes = self.ty(registers[0]).lanes();
        let sources: SmallVec<[Source; 32]> =
            range.map(|lane| Some((registers[(lane / lanes) as usize], lane % lanes))).collect();
        self.gather_lanes(ty, &sources)
    }

    /// The first `lanes` lanes of `registers`, in registers of type `ty`.
    pub(super) fn regroup(&mut self, registers: &[Value], lanes: u32, ty: Type) -> Parts {
        let starts = (0..lanes).step_by(ty.lanes() as usize);
        starts.map(|first| self.slice(registers, first..lanes.min(first + ty.lanes()), ty)).collect()
    }

    pub(super) fn shuffle(&mut self, first: Value, second: Value, mask: &[u32]) -> Parts {
        let (source, mut sides) = (self.ty(first), self.matching_parts([first, second]));
        let (ty, count) = (source.with_lanes(mask.len() as u32), source.lanes());
        let pick = |index: u32| (index != IndexList::POISON_LANE).then(|| ((index / count) as usize, index % count));
        if register_lane(ty).is_none() {
            let ((part, width), mut parts) = (leaf_parts(source.scalar(), self.widest), Parts::new());
            for &index in mask {
                match pick(index) {
                    Some((side, lane)) if register_lane(source).is_some() => {
                        parts.push(self.read_lane(&sides[side], lane, part))
                    }
                    Some((side, lane)) => parts.extend_from_slice(&sides[side][lane as usize * width..][..width]),
                    None => parts.extend((0..width).map(|_| self.b.f.undef(part))),
                }
            }
            return parts;
        } else if count == 1 {
            for side in &mut sides {
                let register = register_type(register_lane(ty).expect("the result is in registers"), 1, self.widest);
                let value = std::mem::replace(&mut side[0], self.b.f.undef(register));
                self.write_lane(side, 0, value);
            }
        }
        let given = self.ty(sides[0][0]);
        let register = register_type(given.scalar(), ty.lanes(), self.widest);
        let source = |&index: &u32| {
            pick(index).map(|(side, lane)| (sides[side][(lane / given.lanes()) as usize], lane % given.lanes()))
        };
        let (sources, mut parts): (Vec<Source>, Parts) = (mask.iter().map(source).collect(), Parts::new());
        for (index, chunk) in sources.chunks(register.lanes() as usize).enumerate() {
            // The registers of a splat are all the same one.
            let repeats = index > 0 && sources.starts_with(chunk);
            let part = if repeats { parts[0] } else { self.gather_lanes(register, chunk) };
            parts.push(part);
        }
        parts
    }

    /// Converts the first `lanes` lanes in `registers` to lanes of type `to`.
    fn convert(&mut self, op: CastOp, registers: &[Value], lanes: u32, to: Type) -> Parts {
        let (given, wanted) = (self.ty(registers[0]), register_type(to, lanes, self.widest));
        if to.scalar_bits() >= given.scalar_bits() {
            let narrow = register_type(given.scalar(), wanted.lanes(), self.widest);
            let starts = (0..lanes).step_by(wanted.lanes() as usize);
            let widen = |first: u32| {
                let piece = self.slice(registers, first..lanes.min(first + wanted.lanes()), narrow);
                self.b.cast(op, piece, wanted)
            };
            return starts.map(widen).collect();
        }
        let narrow = register_type(to, given.lanes(), self.widest);
        let pieces: Parts = registers.iter().map(|&register| self.b.cast(op, register, narrow)).collect();
        let sources: Vec<Source> =
            (0..lanes).map(|lane| Some((pieces[(lane / given.lanes()) as usize], lane % given.lanes()))).collect();
        sources.chunks(wanted.lanes() as usize).map(|chunk| self.gather_lanes(wanted, chunk)).collect()
    }

    /// With `nsw`, the lanes fit `bits` as signed numbers.
    fn narrow(&mut self, mut registers: Parts, lanes: u32, bits: u32, flags: Flags) -> Parts {
        while self.ty(registers[0]).scalar_bits() > bits {
            let given = self.ty(registers[0]);
            let wanted = register_type(Type::int(given.scalar_bits() / 2), lanes, self.widest);
            if wanted.lanes() == given.lanes() {
                registers = self.regroup(&registers, lanes, given.with_lanes(given.lanes() / 2));
            }
            let pack = |pair: &[Value]| {
                let packed = self.b.inst(Op::Cast(CastOp::Trunc), wanted, &[pair[0], pair[pair.len() - 1]]);
                self.b.f.set_flags(packed, flags);
                packed
            };
            registers = registers.chunks(2).map(pack).collect();
        }
        registers
    }

    /// A mask in lanes of `bits`.
    pub(super) fn mask_parts(&mut self, mask: Value, bits: u32) -> Parts {
        if let Some(constant) = self.b.f.as_constant(mask) {
            return self.constant_lanes(constant, Type::int(bits));
        }
        let (registers, lanes) = (self.parts(mask), self.ty(mask).lanes());
        match self.ty(registers[0]).scalar_bits() < bits {
            true => self.convert(CastOp::SExt, &registers, lanes, Type::int(bits)),
            false => self.narrow(registers, lanes, bits, Flags::NSW),
        }
    }

    /// An `i64` with a bit for each lane of a mask.
    pub(super) fn mask_bits(&mut self, mask: Value) -> Value {
        let zero = self.b.zero(Type::I64);
        self.parts(mask).into_iter().zip(0..).fold(zero, |all, (register, index)| {
            let bits = self.b.cast(CastOp::BitCast, register, Type::I64);
            let raised = self.shifted(BinOp::Shl, bits, index * self.ty(register).lanes());
            self.simplified(BinOp::Or, all, raised)
        })
    }

    fn lanewise_cast(&mut self, inst: Value, op: CastOp, value: Value) -> Parts {
        let (ty, flags) = (self.ty(inst), self.b.f.flags(inst));
        let (lanes, lane) = (ty.lanes(), register_lane(ty).expect("expansion left only vectors in registers"));
        if self.is_mask(value) {
            let extend = |this: &mut Self, mask| if op == CastOp::ZExt { this.b.neg(mask) } else { mask };
            return self.mask_parts(value, lane.scalar_bits()).into_iter().map(|mask| extend(self, mask)).collect();
        }
        let wanted = register_type(lane, lanes, self.widest);
        let widens = self.target.widens_from_memory()
            && self.b.cx.bits_of(self.ty(value)) < self.b.cx.bits_of(ty)
            && self.b.f.block_of(value) == self.b.f.block_of(inst);
        if let Some(pieces) = widens.then(|| self.reload_in_steps(value, wanted.lanes())).flatten() {
            return pieces.into_iter().map(|piece| self.b.cast(op, piece, wanted)).collect();
        }
        let registers = self.parts(value);
        match op {
            CastOp::Trunc if self.is_mask(inst) => {
                let test = |register| {
                    let (ty, bit) = (self.ty(register), self.b.binary_imm(BinOp::And, register, 1));
                    let one = self.b.int(ty, 1);
                    self.b.inst(Op::ICmp(IntPred::Eq), ty, &[bit, one])
                };
                registers.into_iter().map(test).collect()
            }
            CastOp::Trunc => self.narrow(registers, lanes, lane.scalar_bits(), flags & Flags::NSW),
            _ => self.convert(op, &registers, lanes, lane),
        }
    }

    pub(super) fn lanewise(&mut self, inst: Value, operands: &[Value]) -> Parts {
        let op = self.b.f.op(inst);
        let columns: SmallVec<[Parts; 3]> = match (op, operands) {
            (Op::Cast(op), &[value]) => return self.lanewise_cast(inst, op, value),
            (_, &[mask, if_true, if_false]) => {
                let [if_true, if_false] = self.matching_parts([if_true, if_false]);
                smallvec![self.mask_parts(mask, self.ty(if_true[0]).scalar_bits()), if_true, if_false]
            }
            (_, &[left, right]) => self.matching_parts([left, right]).into_iter().collect(),
            _ => smallvec![self.parts(operands[0])],
        };
        let mut ty = self.ty(columns[columns.len() - 1][0]);
        if matches!(op, Op::ICmp(_) | Op::FCmp(_)) {
            ty = as_integers(ty);
        }
        let flags = self.b.f.flags(inst);
        let operate = |index: usize| {
            let row: Parts = columns.iter().map(|column| column[index]).collect();
            if ty == self.ty(inst) && row[..] == *operands {
                return inst;
            }
            if op == Op::Binary(BinOp::Add) && row.iter().any(|&side| self.b.f.is_zero(side)) {
                return self.simplified(BinOp::Add, row[0], row[1]);
            }
            let result = self.b.inst(op, ty, &row);
            self.b.f.set_flags(result, flags);
            result
        };
        (0..columns[0].len()).map(operate).collect()
    }

    pub(super) fn works_on_lanes(&self, call: Value) -> bool {
        // A target's own intrinsics take whole registers, and so do the reductions that are left.
        self.b.f.intrinsic(call).is_some_and(|intrinsic| intrinsic != Intrinsic::Unknown)
            && (self.ty(call).is_vector() || self.ty(call) == Type::VOID)
            && self.b.f.call_args(call).iter().any(|&arg| self.ty(arg).is_vector())
    }

    /// Calls the intrinsic once for each register. The callee and the call's own type stay as they were.
    pub(super) fn lanewise_intrinsic(&mut self, call: Value) -> Parts {
        let (op, ty, flags) = (self.b.f.op(call), self.ty(call), self.b.f.flags(call));
        let (operands, intrinsic) = (Parts::from_slice(self.b.f.operands(call)), self.b.f.intrinsic(call));
        let data = if ty.is_vector() { ty } else { self.ty(operands[1]) };
        let (lanes, (whole, _)) = (data.lanes(), leaf_parts(data, self.widest));
        // A gather takes only as many lanes at once as there are addresses in 256 bits.
        let gathers = intrinsic == Some(Intrinsic::MaskedGather);
        let step = if gathers { register_type(Type::I64, lanes, self.widest.min(32)).lanes() } else { whole.lanes() };
        let register = register_type(whole.scalar(), step, self.widest);
        let mut columns: SmallVec<[Parts; 5]> = SmallVec::new();
        for &operand in &operands {
            let registers =
                if self.is_mask(operand) { self.mask_parts(operand, whole.scalar_bits()) } else { self.parts(operand) };
            let mut column = Parts::new();
            for first in (0..lanes).step_by(step as usize) {
                let (given, used) = (self.ty(registers[0]), step.min(lanes - first));
                column.push(if given.is_vector() {
                    let ty = register_type(given.scalar(), step, self.widest);
                    let piece = self.slice(&registers, first..first + used, ty);
                    if self.is_mask(operand) && used < ty.lanes() { self.clear_lanes_from(piece, used) } else { piece }
                } else if given.is_ptr() && operand != operands[0] {
                    self.b.offset(operand, (first * whole.scalar_bits() / 8).into())
                } else {
                    operand
                });
            }
            columns.push(column);
        }
        let apply = |index: usize| {
            let row: SmallVec<[Value; 5]> = columns.iter().map(|column| column[index]).collect();
            let result = self.b.inst(op, if ty.is_vector() { register } else { ty }, &row);
            self.b.f.set_flags(result, flags);
            result
        };
        let results: Parts = (0..columns[0].len()).map(apply).collect();
        if !ty.is_vector() {
            return Parts::new();
        }
        let sources: Vec<Source> =
            (0..lanes).map(|lane| Some((results[(lane / step) as usize], lane % step))).collect();
        sources.chunks(whole.lanes() as usize).map(|chunk| self.gather_lanes(whole, chunk)).collect()
    }

    /// The spare lanes of a mask must not enable an access.
    fn clear_lanes_from(&mut self, mask: Value, first: u32) -> Value {
        let (cx, ty) = (self.b.cx, self.ty(mask));
        let kept = (0..ty.lanes()).map(|lane| cx.const_int(ty.scalar(), -i64::from(lane < first))).collect();
        let kept = self.b.constant(cx.const_aggregate(ty, kept));
        self.b.binary(BinOp::And, mask, kept)
    }
}

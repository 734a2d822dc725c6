//! Vector operations that the target lacks, in terms of others or lane by lane.

use super::Expander;
use crate::legalize::parts::{check_size, register_lane};
use planish_ir::{
    Access, Align, BinOp, CastOp, Context, Error, Flags, IntPred, Intrinsic, MAX_INT_BITS, Op, Place, Result, Type,
    Value,
};
use smallvec::SmallVec;

/// Whether the lanes of a vector are narrower in memory than array elements of their type.
fn is_packed(ty: Type) -> bool {
    ty.is_vector() && !ty.has_ptrs() && !(ty.scalar_bits() >= 8 && ty.scalar_bits().is_power_of_two())
}

fn holds_packed(cx: &Context, ty: Type) -> bool {
    match (cx.as_array(ty), cx.as_struct(ty)) {
        (Some((element, _)), _) => holds_packed(cx, element),
        (_, Some(data)) => data.fields.iter().any(|&field| holds_packed(cx, field)),
        _ => is_packed(ty),
    }
}

impl Expander<'_> {
    /// Loads or stores an aggregate member by member, if it holds a vector that must be packed or unpacked.
    pub(super) fn access_by_member(&mut self, inst: Value, access: Access) -> Option<Value> {
        let (base, stored) = (self.f.address(inst)?, (self.f.ty(inst) == Type::VOID).then(|| self.f.operand(inst, 0)));
        let ty = Some(self.f.ty(stored.unwrap_or(inst)))
            .filter(|&ty| check_size(self.cx, ty).is_ok() && holds_packed(self.cx, ty))?;
        let mut loaded = self.f.poison(ty);
        for index in 0..self.cx.member_count(ty) as u32 {
            let (member, offset) = self.cx.member(ty, index.into());
            let (address, access) =
                (self.offset(base, offset as i64), Access { align: access.align.at_offset(offset), ..access });
            if let Some(stored) = stored {
                let value = self.extract_value(stored, &[index]);
                self.inst(Op::Store(access), Type::VOID, &[value, address]);
            } else {
                let value = self.inst(Op::Load(access), member, &[address]);
                loaded = self.insert_value(loaded, value, &[index]);
            }
        }
        Some(loaded)
    }

    pub(super) fn vector_operation(&mut self, inst: Value) -> Option<Value> {
        let (op, ty, operands) = (self.f.op(inst), self.f.ty(inst), self.operands_of(inst));
        let source = operands.first().map_or(ty, |&first| self.f.ty(first));
        let in_registers = register_lane(ty).is_some() && register_lane(source).is_some();
        let expanded = match op {
            Op::Load(_) | Op::Store(_) => return self.packed_access(inst),
            Op::AtomicRmw(op, access) => return self.atomic_update(inst, op, access),
            Op::Cast(CastOp::BitCast) => return self.vector_bitcast(operands[0], ty),
            Op::ExtractElement | Op::InsertElement => return self.access_lane(inst),
            Op::Gep(element) => return Some(self.address_lanes(element, ty, &operands)),
            Op::Select if !source.is_vector() => return None,
            Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select if !in_registers => None,
            Op::Select | Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::AddrSpaceCast) => return None,
            Op::Cast(op @ (CastOp::PtrToInt | CastOp::IntToPtr)) => {
                let words = ty.with_scalar(Type::I64);
                if ty == words || source == words {
                    return None;
                }
                let to_integer = op == CastOp::PtrToInt;
                let word =
                    if to_integer { self.cast(op, operands[0], words) } else { self.resize(operands[0], words, false) };
                Some(if to_integer { self.resize(word, ty, false) } else { self.cast(op, word, ty) })
            }
            Op::Binary(BinOp::And | BinOp::Or | BinOp::Xor) => return None,
            Op::Binary(op) if ty.scalar() == Type::I1 => self.integer_arithmetic(inst, op),
            Op::ICmp(pred) if source.scalar() == Type::I1 => {
                let [left, right] = [0, 1].map(|side| self.resize_to(operands[side], 8, true));
                Some(self.icmp(pred, left, right))
            }
            Op::FCmp(pred) => return self.float_compare(inst, pred),
            Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) if self.selects(inst) => return None,
            Op::Binary(op) if op.is_float() && ty.scalar_bits() == 16 => self.float_arithmetic(inst, op),
            Op::Binary(op) if op.is_division() && ty.scalar_bits() < 64 => self.division(inst, op),
            Op::Binary(op) if op.is_shift() && ty.scalar_bits() < 32 => {
                let [left, right] = [0, 1].map(|side| self.resize_to(operands[side], 32, op == BinOp::AShr));
                let wide = self.binary(op, left, right);
                Some(self.resize(wide, ty, false))
            }
            Op::FNeg => Some(self.flip_sign(operands[0])),
            Op::Cast(op) => self.conversion(inst, op),
            Op::Binary(_) | Op::ICmp(_) => None,
            _ => return None,
        };
        Some(expanded.unwrap_or_else(|| self.lane_by_lane(inst)))
    }

    pub(super) fn lane(&mut self, value: Value, lane: u32) -> Value {
        match self.f.as_constant(value).and_then(|constant| self.cx.const_member(constant, lane.into())) {
            _ if !self.f.ty(value).is_vector() => value,
            Some(constant) => self.constant(constant),
            None => self.extract_lane(value, lane),
        }
    }

    pub(super) fn build_vector(&mut self, ty: Type, mut make: impl FnMut(&mut Self, u32) -> Value) -> Value {
        let empty = self.f.poison(ty);
        (0..ty.lanes()).fold(empty, |vector, lane| {
            let value = make(self, lane);
            self.insert_lane(vector, value, lane)
        })
    }

    pub(super) fn lane_by_lane(&mut self, inst: Value) -> Value {
        let (op, ty, flags, intrinsic) = (self.f.op(inst), self.f.ty(inst), self.f.flags(inst), self.f.intrinsic(inst));
        let operands =
            if intrinsic.is_some() { SmallVec::from_slice(self.f.call_args(inst)) } else { self.operands_of(inst) };
        self.build_vector(ty, |this, lane| {
            let lanes: SmallVec<[Value; 4]> = operands.iter().map(|&operand| this.lane(operand, lane)).collect();
            let result = match intrinsic {
                Some(intrinsic) => this.intrinsic(intrinsic, ty.scalar(), &lanes),
                None => this.inst(op, ty.scalar(), &lanes),
            };
            this.f.set_flags(result, flags);
            result
        })
    }

    fn packed_access(&mut self, inst: Value) -> Option<Value> {
        let (op, operands) = (self.f.op(inst), self.operands_of(inst));
        let ty = self.f.ty(if operands.len() == 2 { operands[0] } else { inst });
        let integer = Type::int(Some(self.cx.bits_of(ty)).filter(|&bits| is_packed(ty) && bits <= MAX_INT_BITS)?);
        if let [value, address] = operands[..] {
            let bits = self.bitcast(value, integer);
            return Some(self.inst(op, Type::VOID, &[bits, address]));
        }
        let bits = self.inst(op, integer, &operands);
        Some(self.bitcast(bits, ty))
    }

    /// Leaves only casts between scalars and vectors in registers, and from masks of up to 64 lanes to integers.
    fn vector_bitcast(&mut self, value: Value, ty: Type) -> Option<Value> {
        let source = self.f.ty(value);
        let is_plain = |ty: Type| !ty.is_vector() || (register_lane(ty).is_some() && ty.scalar() != Type::I1);
        let is_short_mask = |ty: Type| ty.scalar() == Type::I1 && (2..=64).contains(&ty.lanes());
        if source == ty {
            return Some(value);
        } else if (is_plain(source) && is_plain(ty)) || (is_short_mask(source) && ty.is_int()) {
            return None;
        } else if source.lanes() == 1 {
            let scalar = self.extract_lane(value, 0);
            return Some(self.bitcast(scalar, ty));
        } else if ty.lanes() == 1 {
            return Some(self.build_vector(ty, |this, _| this.bitcast(value, ty.scalar())));
        }
        let integer = Type::int(Some(self.cx.bits_of(ty)).filter(|&bits| bits <= MAX_INT_BITS)?);
        if source != integer && ty != integer {
            let bits = self.bitcast(value, integer);
            Some(self.bitcast(bits, ty))
        } else if is_short_mask(ty) {
            let lane = Type::int(ty.lanes().next_power_of_two().max(8));
            let bits = self.resize(value, lane, false);
            let everywhere = self.splat(bits, ty.lanes());
            let own_bits = (0..ty.lanes()).map(|index| self.cx.const_bits(lane, 1 << index)).collect();
            let own_bits = self.cx.const_aggregate(ty.with_scalar(lane), own_bits);
            let own_bits = self.constant(own_bits);
            let kept = self.binary(BinOp::And, everywhere, own_bits);
            Some(self.icmp(IntPred::Eq, kept, own_bits))
        } else if ty.is_vector() {
            Some(self.build_vector(ty, |this, lane| {
                let lowered = this.shift(BinOp::LShr, value, lane * ty.scalar_bits());
                let bits = this.resize_to(lowered, ty.scalar_bits(), false);
                this.bitcast(bits, ty.scalar())
            }))
        } else {
            let zero = self.zero(ty);
            Some((0..source.lanes()).fold(zero, |packed, lane| {
                let scalar = self.extract_lane(value, lane);
                let bits = self.float_bits(scalar);
                let wide = self.resize(bits, ty, false);
                let raised = self.shift(BinOp::Shl, wide, lane * source.scalar_bits());
                self.binary(BinOp::Or, packed, raised)
            }))
        }
    }

    /// Leaves only constant indices that are in range.
    fn access_lane(&mut self, inst: Value) -> Option<Value> {
        let (operands, result) = (self.operands_of(inst), self.f.ty(inst));
        let (vector, index, ty) = (operands[0], operands[operands.len() - 1], self.f.ty(operands[0]));
        if let Some(lane) = self.f.as_unsigned(index) {
            return (lane >= ty.lanes().into()).then(|| self.f.poison(result));
        }
        let index = self.resize_to(index, 64, false);
        let inserted = (operands.len() == 3).then(|| operands[1]);
        if is_packed(ty) || ty.lanes() == 1 {
            let pick = |this: &mut Self, lane: u32, if_chosen, otherwise| {
                let chosen = this.icmp_imm(IntPred::Eq, index, lane.into());
                this.select(chosen, if_chosen, otherwise)
            };
            let lanes: Vec<Value> = (0..ty.lanes()).map(|lane| self.lane(vector, lane)).collect();
            return Some(match inserted {
                Some(new) => self.build_vector(ty, |this, lane| pick(this, lane, new, lanes[lane as usize])),
                None => (1..ty.lanes()).fold(lanes[0], |found, lane| pick(self, lane, lanes[lane as usize], found)),
            });
        }
        // An index out of range gives poison, but must not reach outside the slot.
        let (room, align) = (ty.lanes().next_power_of_two(), Align::of(16));
        let array = self.cx.array_type(ty.scalar(), room.into());
        let (slot, index) = (self.entry_alloca(array, align), self.binary_imm(BinOp::And, index, i64::from(room) - 1));
        self.store(vector, slot, align);
        let address = self.gep(ty.scalar(), Flags::INBOUNDS, slot, &[index]);
        let Some(new) = inserted else { return Some(self.load(result, address, Align::ONE)) };
        self.store(new, address, Align::ONE);
        Some(self.load(ty, slot, align))
    }

    /// A `getelementptr` with vector operands.
    fn address_lanes(&mut self, element: Type, ty: Type, operands: &[Value]) -> Value {
        let spread = |this: &mut Self, word: Value| {
            if this.f.ty(word).is_vector() { word } else { this.splat(word, ty.lanes()) }
        };
        let base = self.f.ty(operands[0]).with_scalar(Type::I64);
        let (mut sum, mut within) = (self.cast(CastOp::PtrToInt, operands[0], base), self.cx.array_type(element, 0));
        for &index in &operands[1..] {
            let known = self.f.as_signed(index);
            let (member, offset) = self.cx.member(within, known.unwrap_or(1) as u64);
            within = member;
            let mut term = self.resize_to(index, 64, true);
            if known.is_some() {
                term = self.int(Type::I64, offset as i64);
            } else if offset.is_power_of_two() {
                term = self.shift(BinOp::Shl, term, offset.ilog2());
            } else {
                term = self.binary_imm(BinOp::Mul, term, offset as i64);
            }
            if self.f.ty(sum) != self.f.ty(term) {
                (sum, term) = (spread(self, sum), spread(self, term));
            }
            sum = if self.f.is_zero(term) { sum } else { self.binary(BinOp::Add, sum, term) };
        }
        let sum = spread(self, sum);
        self.cast(CastOp::IntToPtr, sum, ty)
    }

    pub(super) fn masked_by_lane(&mut self, inst: Value, intrinsic: Intrinsic, args: &[Value]) -> Result<Value> {
        let loads = matches!(intrinsic, Intrinsic::MaskedLoad | Intrinsic::MaskedGather);
        let (addresses, mask, mut data) = if loads { (args[0], args[2], args[3]) } else { (args[1], args[3], args[0]) };
        let (ty, is_contiguous) = (self.f.ty(data), self.f.ty(addresses).is_ptr());
        if is_packed(ty) && is_contiguous {
            return Err(Error::unsupported(format!("a masked access to {ty:?}")));
        }
        let (mut current, rest) = (self.f.block(inst), self.f.split_block(inst));
        self.place = Place::Before(self.f.terminator(current));
        let is_short = !self.f.is_constant(mask) && (2..=64).contains(&ty.lanes());
        let bits = is_short.then(|| self.bitcast(mask, Type::int(ty.lanes())));
        for lane in 0..ty.lanes() {
            let enabled = match bits {
                Some(bits) => {
                    let bit = self.binary_imm(BinOp::And, bits, 1 << lane);
                    self.icmp_imm(IntPred::Ne, bit, 0)
                }
                None => self.lane(mask, lane),
            };
            let (skipping, skipped) = (current, data);
            let guarded = (!self.f.is_all_ones(enabled)).then(|| {
                let access = self.f.add_block_after(skipping);
                current = self.f.add_block_after(access);
                self.branch(enabled, access, current);
                self.f.set_jump(current, rest);
                self.place = Place::Before(self.f.set_jump(access, current));
                access
            });
            let offset = self.cx.member(ty, lane.into()).1 as i64;
            let address = if is_contiguous { self.offset(addresses, offset) } else { self.lane(addresses, lane) };
            if loads {
                let value = self.load(ty.scalar(), address, Align::ONE);
                data = self.insert_lane(data, value, lane);
            } else {
                let value = self.lane(data, lane);
                self.store(value, address, Align::ONE);
            }
            if let Some(access) = guarded {
                data = if loads { self.phi(current, ty, &[(skipping, skipped), (access, data)]) } else { data };
                self.place = Place::Before(self.f.terminator(current));
            }
        }
        Ok(data)
    }

    pub(super) fn reduction(&mut self, inst: Value, intrinsic: Intrinsic, args: &[Value]) -> Value {
        use Intrinsic::*;
        let (flags, mut vector, start) = (self.f.flags(inst), args[args.len() - 1], (args.len() == 2).then(|| args[0]));
        let ty = self.f.ty(vector);
        if ty.scalar() == Type::I1 {
            let bits = self.bitcast(vector, Type::int(ty.lanes()));
            return match intrinsic {
                ReduceOr | ReduceUMax | ReduceSMin => self.icmp_imm(IntPred::Ne, bits, 0),
                ReduceAdd | ReduceXor => {
                    let count = self.apply(CtPop, &[bits]);
                    self.resize_to(count, 1, false)
                }
                _ => self.icmp_imm(IntPred::Eq, bits, -1),
            };
        }
        let combine = |this: &mut Self, left, right| {
            let result = match intrinsic {
                ReduceAdd => this.binary(BinOp::Add, left, right),
                ReduceMul => this.binary(BinOp::Mul, left, right),
                ReduceAnd => this.binary(BinOp::And, left, right),
                ReduceOr => this.binary(BinOp::Or, left, right),
                ReduceXor => this.binary(BinOp::Xor, left, right),
                ReduceFAdd => this.binary(BinOp::FAdd, left, right),
                ReduceFMul => this.binary(BinOp::FMul, left, right),
                ReduceSMax => this.apply(SMax, &[left, right]),
                ReduceSMin => this.apply(SMin, &[left, right]),
                ReduceUMax => this.apply(UMax, &[left, right]),
                ReduceUMin => this.apply(UMin, &[left, right]),
                ReduceFMax => this.apply(MaxNum, &[left, right]),
                ReduceFMin => this.apply(MinNum, &[left, right]),
                ReduceFMaximum => this.apply(Maximum, &[left, right]),
                _ => this.apply(Minimum, &[left, right]),
            };
            this.f.set_flags(result, flags);
            result
        };
        let (mut lanes, may_reorder) = (ty.lanes(), start.is_none() || flags.has(Flags::REASSOC));
        while may_reorder && lanes > 2 && lanes % 2 == 0 {
            lanes /= 2;
            let [low, high] =
                [0, lanes].map(|first| self.shuffle(vector, vector, &(first..first + lanes).collect::<Vec<_>>()));
            vector = combine(self, low, high);
            if self.target.reduces(intrinsic, self.f.ty(vector)) {
                return self.intrinsic(intrinsic, ty.scalar(), &[vector]);
            }
        }
        let identity = match intrinsic {
            ReduceFMul => self.power_of_two(ty.scalar(), 0, false),
            _ => self.sign_bit(ty.scalar()),
        };
        let mut result = start.filter(|&start| start != identity);
        for lane in 0..lanes {
            let value = self.extract_lane(vector, lane);
            result = Some(result.map_or(value, |result| combine(self, result, value)));
        }
        result.expect("a vector has a lane")
    }
}

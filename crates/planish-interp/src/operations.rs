//! Constants, and the operations that only compute.

use crate::machine::Machine;
use crate::memory::{ARBITRARY, decode, encode, start_of};
use crate::value::{MAX_BITS, Run, Val, mask, signed, undefined, unsupported};
use crate::{floats, integers};
use ethnum::U256;
use planish_ir::{CastOp, Compound, ConstKind, Constant, Flags, IndexList, Op, Type, TypeKind};

/// A value and its type.
pub(crate) type Typed<'v> = (&'v Val, Type);

/// Makes a value of type `ty` from a scalar for each lane, or from one if it is no vector.
pub(crate) fn by_lane(ty: Type, mut lane: impl FnMut(usize) -> Run<Val>) -> Run<Val> {
    if ty.is_vector() { (0..ty.lanes() as usize).map(lane).collect() } else { lane(0) }
}

impl Machine<'_> {
    /// A value of type `ty` whose scalars are all what `scalar` gives for their width.
    pub(crate) fn filled(&self, ty: Type, scalar: &impl Fn(u32) -> Val) -> Val {
        if ty.is_aggregate() || ty.is_vector() {
            return (0..self.cx.member_count(ty))
                .map(|index| self.filled(self.cx.member(ty, index).0, scalar))
                .collect();
        }
        scalar(self.cx.bits_of(ty).clamp(1, MAX_BITS))
    }

    pub(crate) fn check_type(&self, ty: Type) -> Run<()> {
        const MAX_VALUE_BYTES: u64 = 1 << 24;
        let cx = self.cx;
        match (cx.as_array(ty), cx.as_struct(ty)) {
            _ if cx.is_sized(ty) && cx.size_of(ty) > MAX_VALUE_BYTES => unsupported("a value this large"),
            (Some((element, _)), _) => self.check_type(element),
            (_, Some(data)) => data.fields.iter().try_for_each(|&field| self.check_type(field)),
            _ if ty.scalar_bits() > MAX_BITS || ty.kind() == TypeKind::PpcFp128 => {
                unsupported(format_args!("the type {ty:?}"))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn constant(&self, constant: Constant) -> Run<Val> {
        let (cx, ty) = (self.cx, constant.ty);
        self.check_type(ty)?;
        Ok(match constant.kind {
            ConstKind::Int(bits) | ConstKind::Float(bits) => self.filled(ty, &|_| Val::of(bits)),
            ConstKind::Zero => self.filled(ty, &|_| Val::of(0u8)),
            ConstKind::Undef if !self.strict => self.filled(ty, &arbitrary),
            ConstKind::Undef | ConstKind::Poison => self.filled(ty, &|_| Val::Poison),
            ConstKind::Global(id) => match cx.global(id).kind {
                planish_ir::GlobalKind::Alias(target) => self.constant(target)?,
                _ => Val::of(self.addresses[id]),
            },
            ConstKind::Compound(id) => match cx.compound(id) {
                Compound::Wide(words) => {
                    Val::of(words.iter().rev().fold(U256::ZERO, |value, &word| value << 64u32 | U256::from(word)))
                }
                Compound::Bytes(bytes) => bytes.iter().map(|&byte| Val::of(byte)).collect(),
                Compound::Aggregate(members) => {
                    members.iter().map(|&member| self.constant(member)).collect::<Run<_>>()?
                }
                Compound::BlockAddress(_, block) => Val::of(block.as_u32() + 1),
                Compound::Expr(expr) => {
                    let values: Vec<Val> =
                        expr.operands.iter().map(|&operand| self.constant(operand)).collect::<Run<_>>()?;
                    let operands: Vec<Typed> =
                        values.iter().zip(&expr.operands).map(|(value, operand)| (value, operand.ty)).collect();
                    self.compute(expr.op, expr.flags, ty, &operands)?
                }
            },
        })
    }

    pub(crate) fn compute(&self, op: Op, flags: Flags, ty: Type, operands: &[Typed]) -> Run<Val> {
        let (cx, (first, source)) = (self.cx, operands[0]);
        let lane_index = |operand: usize| {
            operands[operand].0.bits().filter(|&lane| lane < U256::from(source.lanes())).map(U256::as_usize)
        };
        let poison = || self.filled(ty, &|_| Val::Poison);
        let chooses_by_poison = || match op {
            Op::Select => !source.is_vector() && first.bits().is_none(),
            Op::ExtractElement => lane_index(1).is_none(),
            _ => false,
        };
        Ok(match op {
            // The collector reads a live reference even if the program never does.
            _ if self.strict && cx.holds_gc_pointer(ty) && chooses_by_poison() => {
                return undefined("a reference chosen by poison");
            }
            Op::Freeze if self.strict => first.clone(),
            Op::Freeze => self.frozen(first, ty),
            Op::Cast(CastOp::BitCast) => decode(cx, ty, &encode(cx, source, first)),
            Op::Select if !source.is_vector() && !ty.has_floats() => {
                first.bits().map_or_else(poison, |c| operands[2 - c.as_usize()].0.clone())
            }
            Op::ExtractValue(path) => {
                cx.indices(path).iter().fold(first, |whole, &index| whole.part(index as usize)).clone()
            }
            Op::InsertValue(path) => replaced(first, cx.indices(path), operands[1].0),
            Op::ExtractElement => lane_index(1).map_or(Val::Poison, |lane| first.part(lane).clone()),
            Op::InsertElement => {
                lane_index(2).map_or_else(poison, |lane| replaced(first, &[lane as u32], operands[1].0))
            }
            Op::Shuffle(lanes) => {
                let pick = |&lane: &u32| match lane {
                    IndexList::POISON_LANE => Val::Poison,
                    _ => operands[(lane / source.lanes()) as usize].0.part((lane % source.lanes()) as usize).clone(),
                };
                cx.indices(lanes).iter().map(pick).collect()
            }
            Op::Gep(element) => {
                by_lane(ty, |lane| Ok(self.address(element, flags, operands, lane).map(U256::from).into()))?
            }
            _ => by_lane(ty, |lane| self.compute_lane(op, flags, ty.scalar(), operands, lane).map(Val::from))?,
        })
    }

    fn frozen(&self, value: &Val, ty: Type) -> Val {
        match value {
            Val::Parts(parts) => {
                (0..).zip(&**parts).map(|(index, part)| self.frozen(part, self.cx.member(ty, index).0)).collect()
            }
            Val::Poison => self.filled(ty, &arbitrary),
            Val::Bits(_) => value.clone(),
        }
    }

    fn compute_lane(&self, op: Op, flags: Flags, ty: Type, operands: &[Typed], lane: usize) -> Run<Option<U256>> {
        let (source, bits) = (operands[0].1.scalar(), self.cx.bits_of(operands[0].1.scalar()));
        let input = |index: usize| {
            let (value, ty) = operands.get(index)?;
            value.part(lane).bits().filter(|&bits| !ty.has_floats() || !floats::breaks(flags, ty.scalar(), bits))
        };
        let (a, b) = (input(0), input(1));
        let result = match op {
            Op::Binary(op) if op.is_float() => a.zip(b).map(|(a, b)| floats::binary(op, ty, a, b)),
            Op::Binary(op) => integers::binary(op, flags, bits, a, b)?,
            Op::FNeg => a.map(|a| a ^ floats::sign_bit(ty)),
            Op::ICmp(pred) => {
                let signs_agree = |&(a, b): &(U256, U256)| !flags.has(Flags::SAMESIGN) || (a ^ b) >> (bits - 1) == 0;
                a.zip(b).filter(signs_agree).map(|(a, b)| integers::compare(pred, bits, a, b).into())
            }
            Op::FCmp(pred) => a.zip(b).map(|(a, b)| pred.accepts(floats::compare(source, a, b)).into()),
            Op::Select => a.and_then(|condition| input(2 - condition.as_usize())),
            Op::Cast(_) if (source.has_floats() || ty.has_floats()) && bits.max(ty.scalar_bits()) > 128 => {
                return unsupported("a conversion between a float and an integer this wide");
            }
            Op::Cast(cast) => a.and_then(|a| self.cast(cast, flags, source, ty, a)),
            _ => return unsupported(format_args!("`{}`", op.keyword())),
        };
        Ok(result.filter(|&result| !ty.has_floats() || !floats::breaks(flags, ty, result)))
    }

    fn cast(&self, cast: CastOp, flags: Flags, from: Type, to: Type, value: U256) -> Option<U256> {
        let (bits, width) = (self.cx.bits_of(from), self.cx.bits_of(to));
        if flags.has(Flags::NNEG) && signed(value, bits) < 0 {
            return None;
        }
        match cast {
            CastOp::SExt => Some(signed(value, bits).as_u256() & mask(width)),
            CastOp::FpTrunc | CastOp::FpExt => Some(floats::resize(from, to, value)),
            CastOp::UiToFp | CastOp::SiToFp => Some(floats::from_int(bits, cast == CastOp::SiToFp, value, to)),
            CastOp::FpToUi | CastOp::FpToSi => {
                let (result, fits) = floats::to_int(from, value, width, cast == CastOp::FpToSi);
                fits.then_some(result)
            }
            _ => {
                let result = value & mask(width);
                let lost =
                    Flags::NUW.when(result != value) | Flags::NSW.when(signed(result, width) != signed(value, bits));
                (!flags.has_any(lost)).then_some(result)
            }
        }
    }

    fn address(&self, element: Type, flags: Flags, operands: &[Typed], lane: usize) -> Option<u64> {
        let base = operands[0].0.part(lane).bits()?.as_u64();
        let (mut ty, mut address) = (None, base);
        for (index, index_type) in &operands[1..] {
            let index = signed(index.part(lane).bits()?, index_type.scalar_bits()).as_u64();
            let (inner, offset) =
                ty.map_or((element, self.cx.size_of(element).wrapping_mul(index)), |ty| self.cx.member(ty, index));
            let strays = |to: u64| {
                !self.memory.is_in_bounds(address) || !self.memory.is_in_bounds(to) || start_of(to) != start_of(base)
            };
            let (next, wraps) = address.overflowing_add(offset);
            if offset != 0 && ((flags.has(Flags::INBOUNDS) && strays(next)) || (flags.has(Flags::NUW) && wraps)) {
                return None;
            }
            (ty, address) = (Some(inner), next);
        }
        Some(address)
    }
}

fn arbitrary(bits: u32) -> Val {
    Val::of(U256::from_le_bytes([ARBITRARY; 32]) & mask(bits))
}

fn replaced(whole: &Val, path: &[u32], member: &Val) -> Val {
    let Some((&first, rest)) = path.split_first() else { return member.clone() };
    (0..)
        .zip(whole.parts())
        .map(|(index, part)| if index == first { replaced(part, rest, member) } else { part.clone() })
        .collect()
}

//! Arithmetic and casts on vectors of integers.

use super::Selector;
use super::emit::{Shape, Source};
use super::floats::CURRENT_ROUNDING;
use crate::legality::has_avx512;
use crate::opcodes::X;
use planish_codegen::mir::Reg;
use planish_codegen::select::{Select, SelectCalls, bytes, splat_source};
use planish_ir::{BinOp, CastOp, Flags, Intrinsic, Op, Type, Value};
use planish_target::Feature;

/// The one of a family of instructions, for lanes of 1, 2, 4 and 8 bytes, that fits.
pub fn by_lane<const N: usize>(lane: u8, family: [X; N]) -> X {
    family[lane.ilog2() as usize]
}

pub const UNPACK_LOW: [X; 4] = [X::Punpcklbw, X::Punpcklwd, X::Punpckldq, X::Punpcklqdq];
const ADD: [X; 4] = [X::Paddb, X::Paddw, X::Paddd, X::Paddq];
const SUBTRACT: [X; 4] = [X::Psubb, X::Psubw, X::Psubd, X::Psubq];

#[derive(Clone, Copy)]
enum Count {
    Known(u8),
    /// In the low 64 bits of a register.
    Uniform(Reg),
    PerLane(Reg),
}

impl Selector<'_> {
    pub(super) fn vector_operation(&mut self, inst: Value) -> Reg {
        match self.f.op(inst) {
            Op::Binary(op) => self.vector_binary(inst, op),
            Op::Cast(op) => self.vector_cast(inst, op),
            Op::Select => self.vector_select(inst),
            _ => self.vector_compare(inst),
        }
    }

    pub(super) fn lanewise(&mut self, op: X, size: u8, operands: (Value, Value)) -> Reg {
        let commutes = op.row().props.has_any(planish_codegen::mir::Props::COMMUTES);
        let (left, right) = if commutes { self.best_order(operands, size) } else { operands };
        let (left, right) = (self.reg(left), self.source(right, size));
        self.vector(op, size, left, right)
    }

    /// `value op bits`, with `bits` in each lane of `lane` bytes.
    pub(super) fn with_splat(&mut self, op: X, size: u8, value: Reg, bits: u64, lane: u8) -> Reg {
        let constant = self.splat_literal(bits, lane, size);
        self.vector(op, size, value, constant)
    }

    fn vector_binary(&mut self, inst: Value, op: BinOp) -> Reg {
        let (Shape { size, lane }, (left, right)) = (Shape::of(self.f.ty(inst)), self.f.pair(inst));
        let negated = |value| self.sole(value, BinOp::Sub).filter(|pair| self.f.is_zero(pair.0)).map(|pair| pair.1);
        match (op, negated(left), negated(right)) {
            (BinOp::Add, _, Some(taken)) => return self.lanewise(by_lane(lane, SUBTRACT), size, (left, taken)),
            (BinOp::Add, Some(taken), _) => return self.lanewise(by_lane(lane, SUBTRACT), size, (right, taken)),
            _ => {}
        }
        let opcode = match op {
            BinOp::Add => by_lane(lane, ADD),
            BinOp::Sub => by_lane(lane, SUBTRACT),
            BinOp::Or => X::Por,
            BinOp::Xor => X::Pxor,
            BinOp::And => match (self.complement_of(left), self.complement_of(right)) {
                (Some(inverted), _) => return self.lanewise(X::Pandn, size, (inverted, right)),
                (_, Some(inverted)) => return self.lanewise(X::Pandn, size, (inverted, left)),
                _ => X::Pand,
            },
            BinOp::Mul => return self.vector_multiply(size, lane, (left, right)),
            _ => return self.shift_lanes(op, size, lane, (left, right)),
        };
        self.lanewise(opcode, size, (left, right))
    }

    /// Whether each 64-bit lane is the extension of its low half.
    fn fits_half_lane(&self, value: Value, signed: bool) -> bool {
        let f = self.f;
        let known = || f.as_unsigned(f.operand(value, 1));
        match f.op(value) {
            Op::Int(bits) if signed => i32::try_from(bits as i64).is_ok(),
            Op::Int(bits) => u32::try_from(bits).is_ok(),
            Op::Cast(op) => op == if signed { CastOp::SExt } else { CastOp::ZExt },
            Op::Binary(BinOp::And) => !signed && known().is_some_and(|mask| mask >> 32 == 0),
            Op::Binary(op) => op == if signed { BinOp::AShr } else { BinOp::LShr } && known() >= Some(32),
            _ => false,
        }
    }

    /// For 32-bit lanes, which then multiply as signed 16-bit ones.
    fn fits_fifteen_bits(&self, value: Value) -> bool {
        let (f, known) = (self.f, || self.f.as_unsigned(self.f.operand(value, 1)));
        match f.op(value) {
            Op::Int(bits) => bits < 1 << 15,
            Op::Cast(CastOp::ZExt) => f.ty(f.operand(value, 0)).scalar() == Type::I8,
            Op::Binary(BinOp::And) => known().is_some_and(|mask| mask < 1 << 15),
            Op::Binary(BinOp::LShr) => known() >= Some(17),
            _ => false,
        }
    }

    fn vector_multiply(&mut self, size: u8, lane: u8, operands: (Value, Value)) -> Reg {
        let both_fit = |signed| self.fits_half_lane(operands.0, signed) && self.fits_half_lane(operands.1, signed);
        let direct = match lane {
            2 => Some(X::Pmullw),
            4 if [operands.0, operands.1].into_iter().all(|side| self.fits_fifteen_bits(side)) => Some(X::Pmaddwd),
            4 if self.has(Feature::Sse41) => Some(X::Pmulld),
            8 if both_fit(false) => Some(X::Pmuludq),
            8 if both_fit(true) && self.has(Feature::Sse41) => Some(X::Pmuldq),
            8 if has_avx512(self.target.features) => Some(X::Pmullq),
            _ => None,
        };
        if let Some(op) = direct {
            return self.lanewise(op, size, operands);
        }
        let (left, right) = (self.reg(operands.0), self.reg(operands.1));
        if lane == 8 {
            let mut product = self.vector(X::Pmuludq, size, left, right);
            for (value, split, whole) in [(operands.0, left, right), (operands.1, right, left)] {
                if !self.fits_half_lane(value, false) {
                    let high = self.vector_shift(X::PsrlqImm, size, split, 32);
                    let cross = self.vector(X::Pmuludq, size, high, whole);
                    let cross = self.vector_shift(X::PsllqImm, size, cross, 32);
                    product = self.vector(X::Paddq, size, cross, product);
                }
            }
            return product;
        }
        // The even and the odd lanes are multiplied apart, in lanes twice as wide.
        let (multiply, down, up) =
            if lane == 1 { (X::Pmullw, X::PsrlwImm, X::PsllwImm) } else { (X::Pmuludq, X::PsrlqImm, X::PsllqImm) };
        let even = self.vector(multiply, size, left, right);
        let even = self.with_splat(X::Pand, size, even, planish_ir::low_mask(u32::from(lane) * 8), 2 * lane);
        let [left, right] = [left, right].map(|side| self.vector_shift(down, size, side, lane * 8));
        let odd = self.vector(multiply, size, left, right);
        let odd = self.vector_shift(up, size, odd, lane * 8);
        self.vector(X::Por, size, even, odd)
    }

    fn shift_lanes(&mut self, op: BinOp, size: u8, lane: u8, (value, amount): (Value, Value)) -> Reg {
        let varies = self.target.has_vector_binary(op, self.f.ty(value), false);
        let count = match (self.f.as_unsigned(amount), splat_source(self.f, self.cx, amount)) {
            (Some(known), _) => Count::Known((known % (u64::from(lane) * 8)) as u8),
            _ if varies => Count::PerLane(self.reg(amount)),
            (_, Some(scalar)) => {
                let scalar = self.extend(scalar, 8, false);
                Count::Uniform(self.vector_unary(X::MovToVector, 8, scalar))
            }
            _ => {
                let amounts = self.reg(amount);
                Count::Uniform(self.with_splat(X::Pand, 16, amounts, 0xff, 8))
            }
        };
        let value = self.reg(value);
        self.shift_register(op, size, lane, value, count)
    }

    fn shift_register(&mut self, op: BinOp, size: u8, lane: u8, value: Reg, count: Count) -> Reg {
        let has_arithmetic = lane == 2
            || lane == 4
            || (lane == 8 && has_avx512(self.target.features) && !matches!(count, Count::Uniform(_)));
        if op == BinOp::AShr && !has_arithmetic {
            // Flipping and then subtracting the shifted sign bit extends it.
            let top = 1 << (lane * 8 - 1);
            let sign = match count {
                Count::Known(known) => self.splat_constant(top >> known, lane, size),
                _ => {
                    let top = self.splat_constant(top, lane, size);
                    self.shift_register(BinOp::LShr, size, lane, top, count)
                }
            };
            let shifted = self.shift_register(BinOp::LShr, size, lane, value, count);
            let flipped = self.vector(X::Pxor, size, shifted, sign);
            return self.vector(by_lane(lane, SUBTRACT), size, flipped, sign);
        }
        let row = match op {
            BinOp::Shl => 0,
            BinOp::LShr => 1,
            _ => 2,
        };
        match count {
            Count::Known(1) if op == BinOp::Shl => self.vector(by_lane(lane, ADD), size, value, value),
            Count::Known(known) if lane == 1 => {
                let words = self.shift_register(op, size, 2, value, count);
                self.with_splat(X::Pand, size, words, if op == BinOp::Shl { 0xff << known } else { 0xff >> known }, 1)
            }
            _ if lane == 1 => {
                let [even, odd] = [0x00ff, 0xff00].map(|mask| {
                    let alone = self.with_splat(X::Pand, size, value, mask, 2);
                    let shifted = self.shift_register(op, size, 2, alone, count);
                    self.with_splat(X::Pand, size, shifted, mask, 2)
                });
                self.vector(X::Por, size, even, odd)
            }
            Count::Known(known) => {
                let family = [
                    [X::PsllwImm, X::PslldImm, X::PsllqImm],
                    [X::PsrlwImm, X::PsrldImm, X::PsrlqImm],
                    [X::PsrawImm, X::PsradImm, X::PsraqImm],
                ];
                self.vector_shift(by_lane(lane / 2, family[row]), size, value, known)
            }
            Count::Uniform(count) => {
                let family =
                    [[X::Psllw, X::Pslld, X::Psllq], [X::Psrlw, X::Psrld, X::Psrlq], [X::Psraw, X::Psrad, X::Psrad]];
                self.vector(by_lane(lane / 2, family[row]), size, value, count)
            }
            Count::PerLane(counts) => {
                let family = [[X::Psllvd, X::Psllvq], [X::Psrlvd, X::Psrlvq], [X::Psravd, X::Psravq]];
                self.vector(by_lane(lane / 4, family[row]), size, value, counts)
            }
        }
    }

    fn vector_cast(&mut self, inst: Value, op: CastOp) -> Reg {
        let (value, to) = (self.f.operand(inst, 0), self.f.ty(inst));
        let (from, wanted) = (Shape::of(self.f.ty(value)), Shape::of(to));
        let opcode = match (op, self.f.ty(value).scalar(), to.scalar()) {
            (CastOp::Trunc, ..) => return self.pack(inst, wanted),
            (CastOp::ZExt | CastOp::SExt, ..) => return self.widen_lanes(value, from.lane, wanted, op == CastOp::SExt),
            (CastOp::FpExt, Type::I16, _) => X::Cvtph2ps,
            (CastOp::FpTrunc, _, Type::I16) => {
                let singles = self.reg(value);
                return self.vector_unary_imm(X::Cvtps2ph, from.size, singles, CURRENT_ROUNDING);
            }
            (CastOp::FpExt | CastOp::FpTrunc, ..) => X::FConvert,
            (CastOp::SiToFp, Type::I32, Type::FLOAT) => X::Cvtdq2ps,
            (CastOp::SiToFp, Type::I32, _) => X::Cvtdq2pd,
            (CastOp::FpToSi, Type::FLOAT, _) => X::Cvttps2dq,
            (CastOp::FpToSi, _, Type::I32) => X::Cvttpd2dq,
            (CastOp::SiToFp, ..) => X::Cvtqq2pd,
            (CastOp::UiToFp, ..) => X::Cvtuqq2pd,
            (CastOp::FpToSi, ..) => X::Cvttpd2qq,
            _ => X::Cvttpd2uqq,
        };
        let size = from.size.max(wanted.size);
        let source = self.low_source(value, from.size.min(wanted.size / wanted.lane * from.lane));
        self.float_unary(opcode, Shape { size, lane: from.lane }, source)
    }

    fn widen_lanes(&mut self, value: Value, mut lane: u8, wanted: Shape, signed: bool) -> Reg {
        if self.has(Feature::Sse41) {
            let op = match (lane, wanted.lane) {
                (1, 2) => [X::Pmovzxbw, X::Pmovsxbw],
                (1, 4) => [X::Pmovzxbd, X::Pmovsxbd],
                (1, _) => [X::Pmovzxbq, X::Pmovsxbq],
                (2, 4) => [X::Pmovzxwd, X::Pmovsxwd],
                (2, _) => [X::Pmovzxwq, X::Pmovsxwq],
                _ => [X::Pmovzxdq, X::Pmovsxdq],
            };
            let source = self.low_source(value, wanted.size / wanted.lane * lane);
            return self.vector_unary(op[usize::from(signed)], wanted.size, source);
        }
        let mut value = self.reg(value);
        while lane < wanted.lane {
            let mut high = self.splat_constant(0, 1, 16);
            if signed {
                high = self.vector(by_lane(lane, [X::Pcmpgtb, X::Pcmpgtw, X::Pcmpgtd]), 16, high, value);
            }
            (value, lane) = (self.vector(by_lane(lane, UNPACK_LOW), 16, value, high), lane * 2);
        }
        value
    }

    /// Halves the lanes of two registers, and puts them in one.
    fn pack(&mut self, inst: Value, Shape { size, lane }: Shape) -> Reg {
        let (operands, fits) = (self.f.pair(inst), self.f.flags(inst).has(Flags::NSW));
        let unsigned = !fits && (lane == 1 || self.has(Feature::Sse41));
        let mut prepare = |value: Value| match self.reg(value) {
            value if fits || lane == 4 => value,
            value if unsigned => {
                self.with_splat(X::Pand, size, value, planish_ir::low_mask(u32::from(lane) * 8), 2 * lane)
            }
            value => {
                let raised = self.vector_shift(X::PslldImm, size, value, 16);
                self.vector_shift(X::PsradImm, size, raised, 16)
            }
        };
        let low = prepare(operands.0);
        let high = if operands.0 == operands.1 { low } else { prepare(operands.1) };
        let packed = match lane {
            4 => self.vector_imm(X::FShuffle, size, low, high, 0x88),
            _ if unsigned => self.vector(by_lane(lane, [X::Packuswb, X::Packusdw]), size, low, high),
            _ => self.vector(by_lane(lane, [X::Packsswb, X::Packssdw]), size, low, high),
        };
        // These instructions work on each 128 bits of a register by themselves.
        match size {
            16 => packed,
            32 => self.vector_unary_imm(X::Permpd, size, packed, 0xd8),
            _ => {
                let order =
                    self.vector_constant([0u64, 2, 4, 6, 1, 3, 5, 7].into_iter().flat_map(u64::to_le_bytes).collect());
                self.vector(X::Permq, size, order, packed)
            }
        }
    }

    pub(super) fn vector_intrinsic(&mut self, call: Value, intrinsic: Intrinsic, args: &[Value]) -> Reg {
        let Shape { size, lane } = Shape::of(self.f.ty(call));
        let op = match intrinsic {
            Intrinsic::MaskedLoad => return self.masked_load(args),
            Intrinsic::MaskedGather => return self.gather(args),
            Intrinsic::CtPop => return self.count_ones(args[0]),
            Intrinsic::Abs => {
                let source = self.source(args[0], size);
                return self.vector_unary(by_lane(lane, [X::Pabsb, X::Pabsw, X::Pabsd, X::Pabsq]), size, source);
            }
            Intrinsic::FShl | Intrinsic::FShr => {
                let (value, bits) = (self.reg(args[0]), u64::from(lane) * 8);
                let amount = self.f.as_unsigned(args[2]).expect("only rotations by a constant are selected") % bits;
                let up = if intrinsic == Intrinsic::FShl { amount } else { (bits - amount) % bits };
                return self.vector_shift(by_lane(lane / 4, [X::ProldImm, X::ProlqImm]), size, value, up as u8);
            }
            Intrinsic::SMin => by_lane(lane, [X::Pminsb, X::Pminsw, X::Pminsd, X::Pminsq]),
            Intrinsic::SMax => by_lane(lane, [X::Pmaxsb, X::Pmaxsw, X::Pmaxsd, X::Pmaxsq]),
            Intrinsic::UMin => by_lane(lane, [X::Pminub, X::Pminuw, X::Pminud, X::Pminuq]),
            Intrinsic::UMax => by_lane(lane, [X::Pmaxub, X::Pmaxuw, X::Pmaxud, X::Pmaxuq]),
            Intrinsic::SAddSat => by_lane(lane, [X::Paddsb, X::Paddsw]),
            Intrinsic::UAddSat => by_lane(lane, [X::Paddusb, X::Paddusw]),
            Intrinsic::SSubSat => by_lane(lane, [X::Psubsb, X::Psubsw]),
            _ => by_lane(lane, [X::Psubusb, X::Psubusw]),
        };
        self.lanewise(op, size, (args[0], args[1]))
    }

    /// Looks each nibble up in a table.
    fn count_ones(&mut self, value: Value) -> Reg {
        let (ty, size) = (self.f.ty(value), bytes(self.f.ty(value)));
        let (low, table) =
            (self.reg(value), self.vector_constant((0..size).map(|n| (n % 16).count_ones() as u8).collect()));
        let [low, high] = [low, self.vector_shift(X::PsrlwImm, size, low, 4)].map(|nibbles| {
            let nibbles = self.with_splat(X::Pand, size, nibbles, 0xf, 1);
            self.vector(X::Pshufb, size, table, nibbles)
        });
        let in_bytes = self.vector(X::Paddb, size, low, high);
        if ty.scalar() == Type::I8 {
            return in_bytes;
        }
        let zero = self.splat_constant(0, 1, size);
        self.vector(X::Psadbw, size, in_bytes, Source::Reg(zero))
    }
}

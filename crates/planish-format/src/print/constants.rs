//! Prints constants.

use super::{Printer, put};
use crate::spelling::{FLAGS, late_flags};
use planish_ir::{
    Compound, ConstExpr, ConstKind, Constant, Flags, GlobalId, Op, Type, TypeKind, low_mask, sign_extend,
};

impl Printer<'_> {
    pub(super) fn typed_constant(&mut self, constant: Constant) {
        self.ty(constant.ty);
        self.text(" ");
        self.constant(constant);
    }

    pub(super) fn global_name(&mut self, id: GlobalId) {
        if self.cx.global(id).unnamed {
            put!(self, "@{}", self.unnamed_globals.number(id));
        } else {
            self.name('@', &self.cx.global(id).name);
        }
    }

    pub(super) fn constant(&mut self, constant: Constant) {
        let (ty, cx) = (constant.ty, self.cx);
        match constant.kind {
            _ if constant.is_zero() && (ty.is_vector() || ty.is_aggregate()) => self.text("zeroinitializer"),
            ConstKind::Int(_) | ConstKind::Float(_) if ty.is_vector() => {
                let lane = Constant { ty: ty.scalar(), ..constant };
                let (open, lanes, close) =
                    if cx.dialect.0 >= 20 { ("splat (", 1, ")") } else { ("<", ty.lanes(), ">") };
                self.text(open);
                self.separated(std::iter::repeat_n(lane, lanes as usize), Self::typed_constant);
                self.text(close);
            }
            ConstKind::Int(bits) if ty == Type::I1 => put!(self, "{}", bits != 0),
            ConstKind::Int(bits) => put!(self, "{}", sign_extend(bits, ty.scalar_bits())),
            ConstKind::Float(bits) => self.float(ty, bits.into()),
            ConstKind::Zero if ty.is_float() => self.float(ty, 0),
            ConstKind::Zero => self.text(if ty.is_int() {
                "0"
            } else if ty.is_ptr() {
                "null"
            } else {
                "none"
            }),
            ConstKind::Undef => self.text("undef"),
            ConstKind::Poison => self.text("poison"),
            ConstKind::Global(id) => self.global_name(id),
            ConstKind::Compound(id) => self.compound(ty, cx.compound(id)),
        }
    }

    fn compound(&mut self, ty: Type, compound: &Compound) {
        match compound {
            Compound::Wide(words) if ty.is_float() => self.float(ty, u128::from(words[0]) | u128::from(words[1]) << 64),
            Compound::Wide(words) => self.text(&signed_decimal(words.to_vec(), ty.scalar_bits())),
            Compound::Bytes(bytes) => {
                self.text("c");
                self.string(bytes);
            }
            Compound::Aggregate(members) => {
                let list = |printer: &mut Self| printer.separated(members.iter().copied(), Self::typed_constant);
                if let Some(data) = self.cx.as_struct(ty) {
                    return self.in_braces(data.packed, false, list);
                }
                self.text(if ty.is_vector() { "<" } else { "[" });
                list(self);
                self.text(if ty.is_vector() { ">" } else { "]" });
            }
            Compound::Expr(expr) => self.expression(ty, expr),
            &Compound::BlockAddress(function, block) => {
                self.text("blockaddress(");
                self.global_name(function);
                match self.names_of(function) {
                    Some(names) => put!(self, ", %{})", names.block(block)),
                    None => put!(self, ", %{block})"),
                }
            }
        }
    }

    /// The keyword and the flags that the dialect has.
    pub(super) fn opcode(&mut self, op: Op, flags: Flags) {
        self.text(op.keyword());
        let (late, version) = late_flags(op);
        let mut rest = flags - late.when(self.cx.dialect.0 < version);
        for &(word, flag) in FLAGS {
            if rest.has(flag) {
                put!(self, " {word}");
                rest = rest - flag;
            }
        }
        match op {
            Op::ICmp(pred) => put!(self, " {}", pred.keyword()),
            Op::FCmp(pred) => put!(self, " {}", pred.keyword()),
            _ => {}
        }
    }

    fn expression(&mut self, ty: Type, expr: &ConstExpr) {
        self.opcode(expr.op, expr.flags);
        if let Some((low, high)) = expr.in_range {
            put!(self, " inrange({low}, {high})");
        }
        self.text(" (");
        if let Op::Gep(element) = expr.op {
            self.ty(element);
            self.text(", ");
        }
        self.separated(expr.operands.iter().copied(), Self::typed_constant);
        if let Op::Cast(_) = expr.op {
            self.text(" to ");
            self.ty(ty);
        }
        self.text(")");
    }

    fn float(&mut self, ty: Type, bits: u128) {
        let double = match ty.kind() {
            TypeKind::Half => return put!(self, "0xH{bits:04X}"),
            TypeKind::BFloat => return put!(self, "0xR{bits:04X}"),
            TypeKind::X86Fp80 => return put!(self, "0xK{bits:020X}"),
            TypeKind::Fp128 => return put!(self, "0xL{:032X}", bits.rotate_left(64)),
            TypeKind::PpcFp128 => return put!(self, "0xM{:032X}", bits.rotate_left(64)),
            // A conversion would quiet a signalling NaN.
            TypeKind::Float if f32::from_bits(bits as u32).is_nan() => {
                f64::from_bits((bits as u64 >> 31) << 63 | f64::INFINITY.to_bits() | (bits as u64 & low_mask(23)) << 29)
            }
            TypeKind::Float => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits as u64),
        };
        let decimal = format!("{double:.6e}");
        match decimal.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
            Some((digits, exponent)) if decimal.parse() == Ok(double) => put!(self, "{digits}e{exponent:+03}"),
            _ => put!(self, "0x{:X}", double.to_bits()),
        }
    }
}

fn signed_decimal(mut words: Vec<u64>, bits: u32) -> String {
    let (last, top_bits) = (words.len() - 1, (bits - 1) % 64 + 1);
    let negative = sign_extend(words[last], top_bits) < 0;
    if negative {
        let mut carry = true;
        words.iter_mut().for_each(|word| (*word, carry) = (!*word).overflowing_add(carry.into()));
        words[last] &= low_mask(top_bits);
    }
    const CHUNK: u128 = 10u128.pow(18);
    let mut chunks = Vec::new();
    while words.iter().any(|&word| word != 0) {
        chunks.push(words.iter_mut().rev().fold(0, |remainder, word| {
            let part = remainder << 64 | u128::from(*word);
            *word = (part / CHUNK) as u64;
            part % CHUNK
        }));
    }
    let digits: String = chunks.iter().rev().map(|chunk| format!("{chunk:018}")).collect();
    format!("{}{}", if negative { "-" } else { "" }, digits.trim_start_matches('0'))
}

//! Reads constants and constant expressions.

use super::lexer::Kind;
use super::parser::{Parser, undefined};
use crate::spelling::{FLAGS, late_flags, lookup};
use planish_ir::{
    BinOp, Block, CastOp, ConstExpr, ConstKind, Constant, EntityRef, Error, Flags, GlobalId, IntPred, Op, Result, Type,
    TypeKind, check_types,
};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

impl Parser<'_, '_> {
    pub fn typed_constant(&mut self) -> Result<Constant> {
        let ty = self.value_type()?;
        self.constant(ty)
    }

    #[inline]
    pub fn constant(&mut self, ty: Type) -> Result<Constant> {
        let token = self.lexer.token;
        if let (Kind::Int, Some(value), true) = (token.kind, token.number, ty.is_int()) {
            self.next();
            return Ok(self.cx.const_words(ty, &[value]));
        }
        let constant = self.nested(|parser| parser.constant_like(ty))?;
        if constant.ty != ty {
            let (found, wanted) = (self.cx.type_name(constant.ty), self.cx.type_name(ty));
            return Err(Error::new(format!("this constant has type {found}, not {wanted}")).at(token.start));
        }
        Ok(constant)
    }

    pub fn global_name(&mut self) -> Result<GlobalId> {
        let token = self.expect_kind(Kind::Global, "a global")?;
        self.symbols.globals.get(&token.name()).copied().ok_or_else(|| undefined("global", token))
    }

    /// `ty` guides the reading. The caller checks that the result has it.
    fn constant_like(&mut self, ty: Type) -> Result<Constant> {
        let (cx, token) = (self.cx, self.lexer.token);
        let simple = match (token.kind, token.text) {
            (Kind::Global, _) => return Ok(cx.const_global(self.global_name()?)),
            (Kind::Mark(b'[' | b'{' | b'<'), _) => return self.aggregate(ty),
            (Kind::Int, text) if ty.is_int() => Some(cx.const_words(ty, &decimal_words(text, ty.scalar_bits()))),
            (Kind::Float, text) if ty.is_float() => float_bits(text, ty).map(|bits| cx.const_bits(ty, bits)),
            (Kind::Word, "null") if ty.is_ptr() => Some(Constant::zero(ty)),
            (Kind::Word, "true" | "false") => Some(cx.const_int(Type::I1, (token.text == "true").into())),
            (Kind::Word, "zeroinitializer") if cx.is_sized(ty) => Some(Constant::zero(ty)),
            (Kind::Word, "none") => Some(Constant::zero(Type::TOKEN)),
            (Kind::Word, "undef") if ty != Type::METADATA => Some(Constant::undef(ty)),
            (Kind::Word, "poison") if ty != Type::METADATA => Some(Constant::poison(ty)),
            (Kind::Word, _) => return self.expression(ty),
            _ => None,
        };
        let constant = simple.ok_or_else(|| self.expected(format_args!("a value of type {}", cx.type_name(ty))))?;
        self.next();
        Ok(constant)
    }

    fn aggregate(&mut self, ty: Type) -> Result<Constant> {
        let (start, cx) = (self.start(), self.cx);
        let packed = cx.as_struct(ty).is_some_and(|data| data.packed) && self.expect(b'<').map(|()| true)?;
        let [open, close] = match ty.kind() {
            TypeKind::Struct if cx.is_sized(ty) => *b"{}",
            TypeKind::Array => *b"[]",
            _ if ty.is_vector() => *b"<>",
            _ => return Err(self.expected(format_args!("a value of type {}", cx.type_name(ty)))),
        };
        self.expect(open)?;
        let mut members = Vec::new();
        self.list(close, |parser| parser.typed_constant().map(|member| members.push(member)))?;
        if packed {
            self.expect(b'>')?;
        }
        let fits = members.len() as u64 == cx.member_count(ty)
            && (0..).zip(&members).all(|(index, member)| cx.member(ty, index).0 == member.ty);
        if !fits {
            return Err(Error::new(format!("these members do not make a {}", cx.type_name(ty))).at(start));
        }
        Ok(cx.const_aggregate(ty, members))
    }

    #[inline]
    pub fn flags(&mut self) -> Flags {
        let mut flags = Flags::NONE;
        // Types start with other letters or have digits, so most words fail the first test.
        let may_be_flag = |word: &str| word.len() >= 3 && word.as_bytes()[1] > b'9' && word != "ptr";
        while let Some(flag) = self.eat_with(|word| may_be_flag(word).then(|| lookup(FLAGS, word))?) {
            flags = flags | flag;
        }
        if flags.has(Flags::INBOUNDS) { flags - Flags::NUSW } else { flags }
    }

    #[inline]
    pub fn note_flags(&mut self, op: Op, flags: Flags) {
        let (late, version) = late_flags(op);
        if flags.has_any(late) {
            self.saw_dialect(version);
        }
    }

    fn expression(&mut self, ty: Type) -> Result<Constant> {
        let (cx, unknown) = (self.cx, self.lexer.clone());
        let keyword = self.next();
        match keyword.text {
            "c" => return Ok(cx.const_bytes(self.string()?.into())),
            "dso_local_equivalent" | "no_cfi" => return Err(Error::unsupported(keyword.text).at(keyword.start)),
            "splat" if ty.is_vector() => {
                self.saw_dialect(19);
                let lane = self.parenthesized(Self::typed_constant)?;
                return Ok(if lane.ty == ty.scalar() { cx.const_splat(lane, ty.lanes()) } else { lane });
            }
            "blockaddress" => return self.parenthesized(Self::block_address),
            _ => {}
        }
        let (flags, mut in_range, mut result) = (self.flags(), None, ty);
        let mut op = match (CastOp::from_keyword(keyword.text), BinOp::from_keyword(keyword.text), keyword.text) {
            (Some(cast), ..) => Op::Cast(cast),
            (_, Some(binary), _) if !binary.is_division() && !binary.is_float() => Op::Binary(binary),
            (.., "icmp") => Op::ICmp(self.expect_with("a predicate", IntPred::from_keyword)?),
            (.., "select") => Op::Select,
            (.., "getelementptr") => Op::Gep(Type::I8),
            _ => {
                self.lexer = unknown;
                return Err(self.expected(format_args!("a value of type {}", cx.type_name(ty))));
            }
        };
        if self.eat_word("inrange") {
            self.saw_dialect(19);
            in_range = Some(self.parenthesized(|p| Ok((p.signed()?, p.expect(b',').and_then(|()| p.signed())?)))?);
        }
        self.expect(b'(')?;
        if let Op::Gep(element) = &mut op {
            *element = self.value_type()?;
            self.expect(b',')?;
        }
        let mut operands = Vec::new();
        self.list(b')', |parser| {
            parser.eat_word("inrange");
            operands.push(parser.typed_constant()?);
            if matches!(op, Op::Cast(_)) {
                result = parser.expect_word("to").and_then(|()| parser.value_type())?;
            }
            Ok(())
        })?;
        let types: Vec<Type> = operands.iter().map(|operand| operand.ty).collect();
        let int = |index: usize| if let ConstKind::Int(value) = operands[index].kind { Some(value) } else { None };
        check_types(cx, op, result, &types, int).map_err(|message| Error::new(message).at(keyword.start))?;
        if !Flags::allowed_on(op, result).has(flags) {
            return Err(Error::new("a flag does not apply to this expression").at(keyword.start));
        }
        self.note_flags(op, flags);
        if op == Op::Cast(CastOp::BitCast) && types[0] == result {
            return Ok(operands[0]);
        }
        Ok(cx.const_expr(result, ConstExpr { op, flags, operands: operands.into(), in_range }))
    }

    fn signed(&mut self) -> Result<i64> {
        let value = self.lexer.token.text.parse().ok().filter(|_| self.kind() == Kind::Int);
        value.ok_or_else(|| self.expected("an integer")).inspect(|_| self.lexer.advance())
    }

    fn block_address(&mut self) -> Result<Constant> {
        let function = self.global_name()?;
        self.expect(b',')?;
        let label = self.expect_kind(Kind::Local, "a label")?;
        let index =
            self.symbols.taken_blocks.get(&(function, label.name())).ok_or_else(|| undefined("label", label))?;
        Ok(self.cx.const_block_address(function, Block::new(*index)))
    }
}

/// A decimal integer in two's complement, wrapped to whole words that cover `bits`.
pub(super) fn decimal_words(text: &str, bits: u32) -> smallvec::SmallVec<[u64; 2]> {
    let mut words = smallvec::smallvec![0u64; bits.div_ceil(64) as usize];
    let mut multiply_add = |factor: u64, addend: u64, invert: bool| {
        words.iter_mut().fold(u128::from(addend), |carry, word: &mut u64| {
            let sum = u128::from(if invert { !*word } else { *word }) * u128::from(factor) + carry;
            *word = sum as u64;
            sum >> 64
        });
    };
    for digits in text.trim_start_matches('-').as_bytes().chunks(18) {
        let value = digits.iter().fold(0, |value, digit| value * 10 + u64::from(digit - b'0'));
        multiply_add(10u64.pow(digits.len() as u32), value, false);
    }
    if text.starts_with('-') {
        multiply_add(1, 1, true);
    }
    words
}

/// `None` if the text is malformed, or the type cannot hold its value exactly.
fn float_bits(text: &str, ty: Type) -> Option<u128> {
    let double = match text.strip_prefix("0x") {
        None if text.contains('.') => text.parse::<f64>().ok()?.to_bits(),
        None => return None,
        Some(hex) => {
            let digits = |count: usize| (hex.len() == count + 1).then(|| u128::from_str_radix(&hex[1..], 16).ok())?;
            match (hex.bytes().next()?, ty) {
                (b'H', Type::HALF) | (b'R', Type::BFLOAT) => return digits(4),
                (b'K', Type::X86_FP80) => return digits(20),
                // These two are spelled with the low word first.
                (b'L', Type::FP128) | (b'M', Type::PPC_FP128) => return digits(32).map(|bits| bits.rotate_left(64)),
                _ => u64::from_str_radix(hex, 16).ok()?,
            }
        }
    };
    match ty {
        Type::DOUBLE => Some(double.into()),
        Type::FLOAT => narrowed::<Single>(double),
        Type::HALF => narrowed::<Half>(double),
        Type::BFLOAT => narrowed::<BFloat>(double),
        _ => None,
    }
}

fn narrowed<F: Float>(double: u64) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    if f64::from_bits(double).is_nan() {
        // A conversion would quiet a signalling NaN.
        let dropped = Double::PRECISION - F::PRECISION;
        let payload = u128::from(double & ((1 << 52) - 1)) >> dropped;
        let sign = u128::from(double >> 63) << (F::BITS - 1);
        return (double.trailing_zeros() as usize >= dropped).then(|| sign | F::INFINITY.to_bits() | payload);
    }
    let mut inexact = false;
    let narrow: F = Double::from_bits(double.into()).convert(&mut inexact).value;
    (!inexact).then(|| narrow.to_bits())
}

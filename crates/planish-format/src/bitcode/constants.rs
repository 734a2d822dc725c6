//! Reads a block of constants, the module's or a body's. A constant may refer to later ones.

use super::stream::{Fields, Unopened, damaged, item};
use super::{Records, Tables, operations};
use crate::MAX_NESTING;
use planish_ir::{
    AsmId, Block, CastOp, ConstExpr, ConstKind, Constant, Context, EntityRef, Error, Flags, GlobalId, InlineAsm, Op,
    Result, Type, check_types,
};

const SET_TYPE: u64 = 1;
const ZERO: u64 = 2;
const UNDEF: u64 = 3;
const INTEGER: u64 = 4;
const WIDE_INTEGER: u64 = 5;
const FLOAT: u64 = 6;
const AGGREGATE: u64 = 7;
const STRING: u64 = 8;
const TERMINATED_STRING: u64 = 9;
const BINARY: u64 = 10;
const CAST: u64 = 11;
const PLAIN_GEP: u64 = 12;
const SELECT: u64 = 13;
const COMPARISON: u64 = 17;
const INBOUNDS_GEP: u64 = 20;
const BLOCK_ADDRESS: u64 = 21;
const DATA: u64 = 22;
const GEP_WITH_INRANGE_INDEX: u64 = 24;
const POISON: u64 = 26;
const DSO_LOCAL_EQUIVALENT: u64 = 27;
const NO_CFI: u64 = 29;
const ASSEMBLY: u64 = 30;
const GEP_WITH_RANGE: u64 = 31;
const GEP: u64 = 32;

/// Bitcode shares the parts of a constant, and passes visit a part each time that it occurs.
const MAX_PARTS: u32 = 1 << 26;

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Constant(Constant),
    /// A constant with parts: how deeply they nest, and how many there are.
    Nested(Constant, u16, u32),
    Assembly(AsmId),
}

impl Operand {
    #[inline]
    pub fn constant(&self) -> Result<Constant> {
        match *self {
            Self::Constant(constant) | Self::Nested(constant, ..) => Ok(constant),
            Self::Assembly(_) => Err(damaged("inline assembly stands for a constant")),
        }
    }
}

type TakenBlocks = Vec<(GlobalId, Block)>;

/// Gives the constants, whose numbers start at `first`, and the blocks that they hold the address of.
pub(super) fn read_from(
    cx: &Context,
    tables: &Tables,
    block: Unopened,
    first: usize,
) -> Result<(Vec<Operand>, TakenBlocks)> {
    let (mut records, mut types, mut done, mut ty) = (Records::default(), Vec::new(), Vec::new(), Type::I32);
    let mut block = block.open(&tables.info);
    block.byte_codes = [Some(STRING), Some(TERMINATED_STRING)];
    block.each_record(|record| {
        let string = match record.code {
            SET_TYPE => return tables.value_type(record.fields().next()?).map(|new| ty = new),
            STRING | TERMINATED_STRING => {
                let mut bytes = record.take_bytes();
                bytes.extend((record.code == TERMINATED_STRING).then_some(0));
                record.numbers.clear();
                Some(Operand::Constant(cx.const_bytes(bytes)))
            }
            _ => None,
        };
        records.push(record);
        types.push(ty);
        done.push(string);
        Ok(())
    })?;
    let mut reader = Reader { cx, tables, records: &records, types, done, first, taken: Vec::new(), size: (0, 0) };
    let constants = (0..records.len()).map(|index| reader.resolve(index, 0)).collect::<Result<_>>()?;
    Ok((constants, reader.taken))
}

/// The module's constants.
pub(super) fn read(cx: &Context, tables: &Tables, block: Unopened) -> Result<(Vec<Operand>, TakenBlocks)> {
    read_from(cx, tables, block, tables.values.len())
}

struct Reader<'r> {
    cx: &'r Context,
    tables: &'r Tables,
    records: &'r Records,
    types: Vec<Type>,
    done: Vec<Option<Operand>>,
    first: usize,
    taken: TakenBlocks,
    /// The depth and the number of the parts that the constant being read has so far.
    size: (u16, u32),
}

fn too_deep() -> Error {
    Error::new(format!("a constant nests more than {MAX_NESTING} deep, or holds itself"))
}

impl Reader<'_> {
    fn resolve(&mut self, index: usize, depth: u32) -> Result<Operand> {
        if let Some(done) = self.done[index] {
            return Ok(done);
        }
        let ((code, fields), ty, outer) = (self.records.get(index), self.types[index], std::mem::take(&mut self.size));
        let operand = match code {
            _ if depth > MAX_NESTING => return Err(too_deep()),
            ASSEMBLY => Operand::Assembly(self.cx.intern_asm(assembly(fields)?)),
            _ => match (self.constant(code, ty, fields, depth)?, self.size) {
                (constant, _) if constant.ty != ty => return Err(damaged("a constant has the wrong type")),
                (constant, (0, _)) => Operand::Constant(constant),
                (_, (nesting, _)) if u32::from(nesting) > MAX_NESTING => return Err(too_deep()),
                (_, (_, MAX_PARTS..)) => return Err(Error::new(format!("a constant has more than {MAX_PARTS} parts"))),
                (constant, (nesting, parts)) => Operand::Nested(constant, nesting, parts),
            },
        };
        (self.size, self.done[index]) = (outer, Some(operand));
        Ok(operand)
    }

    fn part(&mut self, number: u64, depth: u32) -> Result<Constant> {
        let operand = match (number as usize).checked_sub(self.first).filter(|&index| index < self.done.len()) {
            Some(index) => self.resolve(index, depth + 1)?,
            None => *item(&self.tables.values, number, "constant")?,
        };
        let (nesting, parts) = if let Operand::Nested(_, nesting, parts) = operand { (nesting, parts) } else { (0, 0) };
        self.size = (self.size.0.max(nesting + 1), self.size.1.saturating_add(parts + 1));
        operand.constant()
    }

    fn constant(&mut self, code: u64, ty: Type, mut fields: Fields, depth: u32) -> Result<Constant> {
        let cx = self.cx;
        let members: Vec<Constant> = match code {
            ZERO if cx.is_sized(ty) || ty == Type::TOKEN => return Ok(Constant::zero(ty)),
            UNDEF if ty != Type::METADATA => return Ok(Constant::undef(ty)),
            POISON if ty != Type::METADATA => return Ok(Constant::poison(ty)),
            INTEGER if ty.has_ints() => return Ok(cx.const_int(ty, fields.signed()?)),
            WIDE_INTEGER if ty.has_ints() => return Ok(cx.const_words(ty, &fields.words())),
            // The sign and the exponent come first.
            FLOAT if ty.scalar() == Type::X86_FP80 => {
                return Ok(cx.const_bits(ty, u128::from(fields.next()?) << 16 | u128::from(fields.next()? & 0xffff)));
            }
            FLOAT if ty.has_floats() => return Ok(cx.const_words(ty, fields.0)),
            AGGREGATE => fields.0.iter().map(|&number| self.part(number, depth)).collect::<Result<_>>()?,
            DATA => {
                let member = cx.as_array(ty).map_or(ty.scalar(), |array| array.0);
                if !member.is_int() && !member.is_float() {
                    return Err(damaged("plain data has another type"));
                }
                fields.0.iter().map(|&bits| cx.const_words(member, &[bits])).collect()
            }
            BLOCK_ADDRESS => {
                let [_, function, block] = fields.optionals();
                let (function, block) = (self.tables.global(function)?, Block::new(block.min(1 << 31) as usize));
                self.taken.push((function, block));
                return Ok(cx.const_block_address(function, block));
            }
            ZERO | UNDEF | POISON | INTEGER | WIDE_INTEGER | FLOAT => {
                return Err(damaged(format_args!("a constant cannot have type {}", cx.type_name(ty))));
            }
            _ => return self.expression(code, ty, fields, depth),
        };
        let fits = (ty.is_aggregate() || ty.is_vector())
            && cx.is_sized(ty)
            && members.len() as u64 == cx.member_count(ty)
            && (0..).zip(&members).all(|(index, member)| cx.member(ty, index).0 == member.ty);
        if !fits {
            return Err(damaged(format_args!("the members of a constant do not make a {}", cx.type_name(ty))));
        }
        Ok(cx.const_aggregate(ty, members))
    }

    fn expression(&mut self, code: u64, ty: Type, mut fields: Fields, depth: u32) -> Result<Constant> {
        let (cx, mut in_range, mut flags) = (self.cx, None, 0);
        let (op, numbers) = match code {
            BINARY => {
                let (op, operands) = (operations::binary(fields.next()?, ty)?, fields.take(2)?.0.to_vec());
                if matches!(op, Op::Binary(op) if op.is_division() || op.is_float()) {
                    return Err(Error::unsupported(format_args!("a constant `{}`", op.keyword())));
                }
                flags = fields.optional();
                (op, operands)
            }
            CAST => (operations::cast(fields.next()?)?, fields.take(2)?.0[1..].to_vec()),
            SELECT => (Op::Select, fields.take(3)?.0.to_vec()),
            COMPARISON => {
                let operands = fields.take(3)?.0[1..].to_vec();
                (operations::comparison(fields.next()?)?, operands)
            }
            PLAIN_GEP | INBOUNDS_GEP | GEP_WITH_INRANGE_INDEX | GEP | GEP_WITH_RANGE => {
                let element = self.tables.value_type(fields.next()?)?;
                flags = match code {
                    PLAIN_GEP | INBOUNDS_GEP => (code == INBOUNDS_GEP).into(),
                    GEP_WITH_INRANGE_INDEX => fields.next()? & 1,
                    _ => fields.next()?,
                };
                if code == GEP_WITH_RANGE {
                    let [low, high] = fields.next().and_then(|width| fields.range(width))?;
                    in_range = Some((low as i64, high as i64));
                }
                // Each operand comes after its type.
                (Op::Gep(element), fields.0.iter().skip(1).step_by(2).copied().collect())
            }
            DSO_LOCAL_EQUIVALENT => return Err(Error::unsupported("dso_local_equivalent")),
            NO_CFI => return Err(Error::unsupported("no_cfi")),
            _ => return Err(Error::unsupported(format_args!("a constant with bitcode number {code}"))),
        };
        let operands: Box<[Constant]> =
            numbers.into_iter().map(|number| self.part(number, depth)).collect::<Result<_>>()?;
        let (types, flags): (Vec<Type>, _) =
            (operands.iter().map(|part| part.ty).collect(), operations::flags(op, flags));
        let int = |index: usize| if let ConstKind::Int(value) = operands[index].kind { Some(value) } else { None };
        check_types(cx, op, ty, &types, int).map_err(Error::new)?;
        match op {
            Op::FCmp(_) => Err(Error::unsupported("a constant `fcmp`")),
            _ if !Flags::allowed_on(op, ty).has(flags) => Err(damaged("a flag does not apply to its expression")),
            Op::Cast(CastOp::BitCast) if types[0] == ty => Ok(operands[0]),
            _ => Ok(cx.const_expr(ty, ConstExpr { op, flags, operands, in_range })),
        }
    }
}

fn assembly(mut fields: Fields) -> Result<InlineAsm> {
    let [_, flags] = fields.optionals();
    let [side_effect, align_stack, intel_dialect, unwind] = [1, 2, 4, 8].map(|bit| flags & bit != 0);
    let mut string = || fields.next().and_then(|length| fields.take(length)).map(|text| text.bytes().into());
    Ok(InlineAsm { text: string()?, constraints: string()?, side_effect, align_stack, intel_dialect, unwind })
}

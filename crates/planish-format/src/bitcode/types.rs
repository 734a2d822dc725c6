//! Reads the table of types. A typed pointer becomes an opaque one.

use super::Tables;
use super::stream::{BlockInfo, Fields, Unopened, damaged, item};
use crate::limits;
use planish_ir::{Context, Error, MAX_ADDRESS_SPACE, Result, StructType, Type, TypeKind};

const COUNT: u64 = 1;
const OPAQUE_STRUCT: u64 = 6;
const INTEGER: u64 = 7;
const TYPED_POINTER: u64 = 8;
const ARRAY: u64 = 11;
const VECTOR: u64 = 12;
const UNNAMED_STRUCT: u64 = 18;
const STRUCT_NAME: u64 = 19;
const NAMED_STRUCT: u64 = 20;
const FUNCTION: u64 = 21;
const POINTER: u64 = 25;

const SIMPLE: &[(u64, Type)] = &[
    (2, Type::VOID),
    (3, Type::FLOAT),
    (4, Type::DOUBLE),
    (5, Type::LABEL),
    (10, Type::HALF),
    (13, Type::X86_FP80),
    (14, Type::FP128),
    (15, Type::PPC_FP128),
    (16, Type::METADATA),
    (22, Type::TOKEN),
    (23, Type::BFLOAT),
];

pub(super) fn read(cx: &Context, info: &BlockInfo, block: Unopened) -> Result<Vec<Type>> {
    let (mut types, mut name, mut numbered) = (Vec::new(), None, 0..u32::MAX);
    block.each_record(info, |record| {
        match record.code {
            COUNT => {}
            STRUCT_NAME => name = Some(record.take_bytes()),
            code => {
                let take_name = || name.take().unwrap_or_else(|| numbered.next().unwrap_or(0).to_string().into());
                let ty = read_type(cx, &types, code, record.fields(), take_name)?;
                types.push(limits::check_type(cx, ty)?);
            }
        }
        Ok(())
    })?;
    Ok(types)
}

fn read_type(
    cx: &Context,
    types: &[Type],
    code: u64,
    mut fields: Fields,
    name: impl FnOnce() -> Vec<u8>,
) -> Result<Type> {
    let value = |&index: &u64| as_value_type(*item(types, index, "type")?);
    let member = |index: &u64| value(index).and_then(limits::check_member);
    Ok(match code {
        INTEGER => limits::int_type(fields.next()?)?,
        TYPED_POINTER => pointer_type(fields.optionals::<2>()[1])?,
        POINTER => pointer_type(fields.next()?)?,
        ARRAY | VECTOR => {
            let (count, element) = (fields.next()?, member(&fields.next()?)?);
            match code {
                ARRAY => cx.array_type(element, count),
                _ if fields.optional() != 0 => return Err(Error::unsupported("a scalable vector")),
                _ => limits::vector_type(element, count)?,
            }
        }
        OPAQUE_STRUCT => {
            cx.struct_type_from(StructType { name: Some(name().into()), opaque: true, ..Default::default() })
        }
        UNNAMED_STRUCT | NAMED_STRUCT => cx.struct_type_from(StructType {
            name: (code == NAMED_STRUCT).then(|| name().into()),
            packed: fields.next()? != 0,
            fields: fields.0.iter().map(member).collect::<Result<_>>()?,
            opaque: false,
        }),
        FUNCTION => {
            let (variadic, result) =
                (fields.next()? != 0, limits::check_result(*item(types, fields.next()?, "type")?)?);
            cx.function_type(result, &fields.0.iter().map(value).collect::<Result<Vec<_>>>()?, variadic)
        }
        _ => {
            let simple = SIMPLE.iter().find(|row| row.0 == code);
            simple.ok_or_else(|| Error::unsupported(format_args!("a type with bitcode number {code}")))?.1
        }
    })
}

pub(super) fn pointer_type(space: u64) -> Result<Type> {
    let fits = space <= MAX_ADDRESS_SPACE.into();
    fits.then(|| Type::ptr(space as u32)).ok_or_else(|| Error::unsupported(format_args!("address space {space}")))
}

#[inline]
fn as_value_type(ty: Type) -> Result<Type> {
    match ty.kind() {
        TypeKind::Void | TypeKind::Function | TypeKind::Label => Err(damaged(format_args!("a value is {ty:?}"))),
        _ => Ok(ty),
    }
}

impl Tables {
    #[inline]
    pub fn any_type(&self, index: u64) -> Result<Type> {
        item(&self.types, index, "type").copied()
    }

    /// Any type but `void`, `label` and function types.
    #[inline]
    pub fn value_type(&self, index: u64) -> Result<Type> {
        as_value_type(self.any_type(index)?)
    }

    #[inline]
    pub fn function_type(&self, index: u64) -> Result<Type> {
        let ty = self.any_type(index)?;
        if ty.kind() == TypeKind::Function { Ok(ty) } else { Err(damaged("a function has another kind of type")) }
    }
}

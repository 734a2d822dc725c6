//! C's types, and how System V x86-64 and AAPCS64 pass them.

use crate::handles::{Checked, require};
use crate::module::{arch_of, within_limits};
use crate::{Error, Module};
use planish_format::MAX_NESTING;
use planish_ir::{Attr, Context, Type};
use planish_target::Arch;

/// A type of C, for [`Signature::c`](crate::Signature::c).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CType {
    /// `void`, as a result.
    Void,
    /// `bool`
    Bool,
    /// `int8_t`
    I8,
    /// `uint8_t`
    U8,
    /// `int16_t`
    I16,
    /// `uint16_t`
    U16,
    /// `int` or `unsigned`
    I32,
    /// `long`, `unsigned long` or `size_t`
    I64,
    /// `float`
    F32,
    /// `double`
    F64,
    /// Any pointer.
    Pointer,
    /// A struct with these fields, of which there is at least one.
    Struct(Vec<CType>),
    /// An array of at least one element, as a field.
    Array(Box<CType>, u64),
}

impl CType {
    pub(crate) fn lower(&self, cx: &Context) -> Checked<Type> {
        self.lower_within(cx, MAX_NESTING)
    }

    fn lower_within(&self, cx: &Context, depth: u32) -> Checked<Type> {
        require!(depth > 0, "types nest at most {MAX_NESTING} deep");
        Ok(match self {
            Self::Void => return Err("only a result can be `void`".into()),
            Self::Bool => Type::I1,
            Self::I8 | Self::U8 => Type::I8,
            Self::I16 | Self::U16 => Type::I16,
            Self::I32 => Type::I32,
            Self::I64 => Type::I64,
            Self::F32 => Type::FLOAT,
            Self::F64 => Type::DOUBLE,
            Self::Pointer => Type::PTR,
            Self::Struct(fields) => {
                require!(!fields.is_empty(), "a C struct needs a field");
                let fields = fields.iter().map(|field| field.lower_within(cx, depth - 1));
                within_limits(cx, cx.struct_type(&fields.collect::<Checked<Vec<_>>>()?))?
            }
            Self::Array(element, count) => {
                require!(*count > 0, "a C array needs an element");
                within_limits(cx, cx.array_type(element.lower_within(cx, depth - 1)?, *count))?
            }
        })
    }

    /// The type in which a variadic function gets this one.
    pub(crate) fn promoted(&self) -> Self {
        match self {
            Self::Bool | Self::I8 | Self::U8 | Self::I16 | Self::U16 => Self::I32,
            Self::F32 => Self::F64,
            _ => self.clone(),
        }
    }

    pub(crate) fn is_signed(&self) -> bool {
        matches!(self, Self::I8 | Self::I16)
    }
}

impl Module {
    /// The type of the values that stand for a C type.
    pub fn c_type(&self, ty: &CType) -> Result<crate::Type, Error> {
        self.checked(|cx| Ok(crate::Type::new(self.facts.stamp, ty.lower(cx)?)))
    }
}

/// How an argument or a result travels.
#[derive(Clone, Debug)]
pub(crate) enum Passing {
    /// As it is, perhaps extended.
    Direct(Option<Attr>),
    /// As its bytes, read as these types. Piece `n` starts at byte `8 * n`.
    Pieces(Vec<Type>),
    /// Copied into the argument area.
    OnStack,
    /// As the address of a copy, or for a result the address of the room for it.
    ByAddress,
}

/// Classifies one call: first its result, and then its arguments in order.
pub(crate) struct Classifier<'a> {
    cx: &'a Context,
    arch: Arch,
    /// The integer and the vector registers that x86-64 has left.
    free: [usize; 2],
}

impl<'a> Classifier<'a> {
    pub fn new(cx: &'a Context) -> Checked<Self> {
        let arch = arch_of(cx);
        let is_linux = cx.triple.is_empty() || (cx.triple.contains("linux") && cx.layout.pointer_bits(0) == 64);
        require!(arch != Arch::Other && is_linux, "C signatures for `{:.80}` are not supported", cx.triple);
        Ok(Self { cx, arch, free: [6, 8] })
    }

    pub fn result(&mut self, ty: &CType) -> Checked<(Type, Passing)> {
        if *ty == CType::Void {
            return Ok((Type::VOID, Passing::Direct(None)));
        }
        let (lowered, passing) = self.classify(ty)?;
        let size = self.cx.size_of(lowered);
        let passing = match passing {
            Passing::OnStack => {
                self.free[0] -= 1;
                Passing::ByAddress
            }
            Passing::Pieces(pieces) if pieces == [Type::I64] => Passing::Pieces(vec![Type::int(8 * size as u32)]),
            other => other,
        };
        Ok((lowered, passing))
    }

    pub fn argument(&mut self, ty: &CType) -> Checked<(Type, Passing)> {
        let (lowered, passing) = self.classify(ty)?;
        let pieces = match &passing {
            Passing::Direct(_) => std::slice::from_ref(&lowered),
            Passing::Pieces(pieces) if self.arch == Arch::X86_64 => pieces,
            _ => return Ok((lowered, passing)),
        };
        let floats = pieces.iter().filter(|piece| piece.has_floats()).count();
        match [self.free[0].checked_sub(pieces.len() - floats), self.free[1].checked_sub(floats)] {
            [Some(integers), Some(vectors)] => self.free = [integers, vectors],
            // A struct is never split between registers and the stack.
            _ if lowered.is_aggregate() => return Ok((lowered, Passing::OnStack)),
            _ => {}
        }
        Ok((lowered, passing))
    }

    /// How the type travels while there are registers left.
    pub fn classify(&self, ty: &CType) -> Checked<(Type, Passing)> {
        require!(!matches!(ty, CType::Array(..)), "C passes an array only inside a struct, or as a pointer");
        let lowered = ty.lower(self.cx)?;
        if !lowered.is_aggregate() {
            // AAPCS64 leaves the upper bits of a small integer unspecified.
            let extends = self.arch == Arch::X86_64 && lowered.is_int() && lowered.scalar_bits() < 32;
            let extension = if ty.is_signed() { Attr::SignExt } else { Attr::ZeroExt };
            return Ok((lowered, Passing::Direct(extends.then_some(extension))));
        }
        const LARGEST_IN_REGISTERS: u64 = 32;
        let (size, mut scalars) = (self.cx.size_of(lowered), Vec::new());
        if size <= LARGEST_IN_REGISTERS {
            self.flatten(lowered, 0, &mut scalars);
        }
        Ok((lowered, if self.arch == Arch::X86_64 { system_v(size, &scalars) } else { self.aapcs(size, &scalars) }))
    }

    fn flatten(&self, ty: Type, offset: u64, scalars: &mut Vec<(Type, u64)>) {
        scalars.extend((!ty.is_aggregate()).then_some((ty, offset)));
        for index in 0..self.cx.member_count(ty) {
            let (member, start) = self.cx.member(ty, index);
            self.flatten(member, offset + start, scalars);
        }
    }

    fn aapcs(&self, size: u64, scalars: &[(Type, u64)]) -> Passing {
        let piece = match *scalars {
            [(first, _), ..] if first.is_float() && scalars.len() <= 4 && scalars.iter().all(|s| s.0 == first) => {
                self.cx.array_type(first, scalars.len() as u64)
            }
            _ if size > 16 => return Passing::ByAddress,
            _ if size > 8 => self.cx.array_type(Type::I64, 2),
            _ => Type::I64,
        };
        Passing::Pieces(vec![piece])
    }
}

/// Each eight bytes go in a vector register if they hold only floats, and else in an integer one.
fn system_v(size: u64, scalars: &[(Type, u64)]) -> Passing {
    let piece = |index: u64| {
        let inside: Vec<Type> = scalars.iter().filter(|scalar| scalar.1 / 8 == index).map(|scalar| scalar.0).collect();
        match inside[..] {
            [Type::I1] => Type::I8,
            [only] => only,
            [Type::FLOAT, Type::FLOAT] => Type::FLOAT.with_lanes(2),
            _ => Type::int(8 * (size - 8 * index).min(8) as u32),
        }
    };
    if size > 16 { Passing::OnStack } else { Passing::Pieces((0..size.div_ceil(8)).map(piece).collect()) }
}

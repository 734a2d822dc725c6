//! Types. Scalars and vectors are decoded from the id; arrays, structs and signatures live in the context.

use crate::{Align, Context};
use std::fmt;

pub const MAX_INT_BITS: u32 = 0xffff;
pub const MAX_ADDRESS_SPACE: u32 = 0xffff;
pub const MAX_LANES: u32 = 0xfff;

/// Julia's address spaces.
pub mod address_space {
    /// A reference to the start of a collected object.
    pub const TRACKED: u32 = 10;
    /// A pointer into a collected object.
    pub const DERIVED: u32 = 11;
    /// A reference that the callee keeps alive.
    pub const CALLEE_ROOTED: u32 = 12;
    /// A pointer to data that a collected object owns.
    pub const LOADED: u32 = 13;
}

/// What a type is, or for a vector what its lanes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Void,
    Label,
    Metadata,
    Token,
    Int,
    Half,
    BFloat,
    Float,
    Double,
    X86Fp80,
    Fp128,
    PpcFp128,
    Ptr,
    Array,
    Struct,
    Function,
}

/// Bits 0..4 are the kind. For a scalar or vector, 4..20 are the width or address space and 20..32 the lanes;
/// for the other kinds, 4..32 index the context.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Type(u32);

impl Type {
    pub const VOID: Self = Self::new(TypeKind::Void, 0);
    pub const LABEL: Self = Self::new(TypeKind::Label, 0);
    pub const METADATA: Self = Self::new(TypeKind::Metadata, 0);
    pub const TOKEN: Self = Self::new(TypeKind::Token, 0);
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const I128: Self = Self::int(128);
    pub const HALF: Self = Self::new(TypeKind::Half, 16);
    pub const BFLOAT: Self = Self::new(TypeKind::BFloat, 16);
    pub const FLOAT: Self = Self::new(TypeKind::Float, 32);
    pub const DOUBLE: Self = Self::new(TypeKind::Double, 64);
    pub const X86_FP80: Self = Self::new(TypeKind::X86Fp80, 80);
    pub const FP128: Self = Self::new(TypeKind::Fp128, 128);
    pub const PPC_FP128: Self = Self::new(TypeKind::PpcFp128, 128);
    pub const PTR: Self = Self::ptr(0);
    pub const TRACKED: Self = Self::ptr(address_space::TRACKED);
    pub const DERIVED: Self = Self::ptr(address_space::DERIVED);

    const fn new(kind: TypeKind, payload: u32) -> Self {
        Self(kind as u32 | payload << 4)
    }

    #[inline]
    pub const fn int(bits: u32) -> Self {
        assert!(bits >= 1 && bits <= MAX_INT_BITS);
        Self::new(TypeKind::Int, bits)
    }

    #[inline]
    pub const fn ptr(address_space: u32) -> Self {
        assert!(address_space <= MAX_ADDRESS_SPACE);
        Self::new(TypeKind::Ptr, address_space)
    }

    /// A vector of `lanes` of this type's scalar; with zero lanes, the scalar.
    #[inline]
    pub const fn with_lanes(self, lanes: u32) -> Self {
        assert!(lanes <= MAX_LANES && !self.is_interned());
        Self(self.0 & 0xf_ffff | lanes << 20)
    }

    /// `scalar` in this type's shape: a vector if this is one.
    #[inline]
    pub fn with_scalar(self, scalar: Type) -> Self {
        scalar.with_lanes(self.lanes())
    }

    /// The kind of the type, or of a vector's lanes.
    #[inline]
    pub fn kind(self) -> TypeKind {
        use TypeKind::*;
        match self.0 & 15 {
            0 => Void,
            1 => Label,
            2 => Metadata,
            3 => Token,
            4 => Int,
            5 => Half,
            6 => BFloat,
            7 => Float,
            8 => Double,
            9 => X86Fp80,
            10 => Fp128,
            11 => PpcFp128,
            12 => Ptr,
            13 => Array,
            14 => Struct,
            _ => Function,
        }
    }

    #[inline]
    const fn is_interned(self) -> bool {
        self.0 & 15 >= TypeKind::Array as u32
    }

    /// Zero for anything but a vector.
    #[inline]
    pub fn lanes(self) -> u32 {
        if self.is_interned() { 0 } else { self.0 >> 20 }
    }

    /// A vector's lane type; any other type itself.
    #[inline]
    pub fn scalar(self) -> Self {
        if self.is_interned() { self } else { Self(self.0 & 0xf_ffff) }
    }

    /// The width of an integer or float, or of a vector's lanes. Zero for the rest, pointers included.
    #[inline]
    pub fn scalar_bits(self) -> u32 {
        if self.has_ints() || self.has_floats() { self.0 >> 4 & 0xffff } else { 0 }
    }

    /// The address space of a pointer or of a vector of them.
    #[inline]
    pub fn address_space(self) -> Option<u32> {
        self.has_ptrs().then_some(self.0 >> 4 & 0xffff)
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        self.lanes() != 0
    }

    /// An integer or a vector of integers.
    #[inline]
    pub fn has_ints(self) -> bool {
        self.kind() == TypeKind::Int
    }

    /// A float or a vector of floats.
    #[inline]
    pub fn has_floats(self) -> bool {
        (TypeKind::Half as u32..=TypeKind::PpcFp128 as u32).contains(&(self.0 & 15))
    }

    /// A pointer or a vector of pointers.
    #[inline]
    pub fn has_ptrs(self) -> bool {
        self.kind() == TypeKind::Ptr
    }

    #[inline]
    pub fn is_int(self) -> bool {
        self.has_ints() && !self.is_vector()
    }

    #[inline]
    pub fn is_float(self) -> bool {
        self.has_floats() && !self.is_vector()
    }

    #[inline]
    pub fn is_ptr(self) -> bool {
        self.has_ptrs() && !self.is_vector()
    }

    /// An array or a struct.
    #[inline]
    pub fn is_aggregate(self) -> bool {
        matches!(self.kind(), TypeKind::Array | TypeKind::Struct)
    }

    /// A pointer, or vector of pointers, in one of Julia's address spaces.
    #[inline]
    pub fn is_gc_pointer(self) -> bool {
        matches!(self.address_space(), Some(address_space::TRACKED..=address_space::LOADED))
    }
}

/// Scalars and vectors as LLVM spells them. [`Context::type_name`] spells the others too.
impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.is_vector() {
            return write!(out, "<{} x {:?}>", self.lanes(), self.scalar());
        }
        out.write_str(match self.kind() {
            TypeKind::Int => return write!(out, "i{}", self.scalar_bits()),
            TypeKind::Ptr if *self != Type::PTR => return write!(out, "ptr addrspace({})", self.0 >> 4),
            TypeKind::Ptr => "ptr",
            TypeKind::Void => "void",
            TypeKind::Label => "label",
            TypeKind::Metadata => "metadata",
            TypeKind::Token => "token",
            TypeKind::Half => "half",
            TypeKind::BFloat => "bfloat",
            TypeKind::Float => "float",
            TypeKind::Double => "double",
            TypeKind::X86Fp80 => "x86_fp80",
            TypeKind::Fp128 => "fp128",
            TypeKind::PpcFp128 => "ppc_fp128",
            TypeKind::Array => "an array",
            TypeKind::Struct => "a struct",
            TypeKind::Function => "a function",
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StructType {
    /// Named structs are equal only to themselves.
    pub name: Option<Box<[u8]>>,
    pub fields: Box<[Type]>,
    pub packed: bool,
    pub opaque: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: Type,
    pub params: Box<[Type]>,
    pub variadic: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Shape {
    Array(Type, u64),
    Struct(StructType),
    Function(Signature),
}

pub(crate) struct TypeData {
    shape: Shape,
    facts: TypeFacts,
}

#[derive(Default)]
struct TypeFacts {
    /// Saturates, so that the reader can refuse what is too large.
    size: u64,
    align: Align,
    offsets: Box<[u64]>,
    sized: bool,
    holds_gc_pointer: bool,
    depth: u32,
}

impl Context {
    fn intern_type(&self, kind: TypeKind, shape: Shape) -> Type {
        let make = |shape| TypeData { facts: self.compute_facts(&shape), shape };
        Type::new(kind, self.types.intern_by(shape, |data, shape| data.shape == *shape, make))
    }

    fn compute_facts(&self, shape: &Shape) -> TypeFacts {
        let parts = match shape {
            Shape::Array(element, _) => std::slice::from_ref(element),
            Shape::Struct(data) => &data.fields,
            Shape::Function(_) => return TypeFacts::default(),
        };
        let mut facts = TypeFacts {
            sized: parts.iter().all(|&part| self.is_sized(part)),
            holds_gc_pointer: parts.iter().any(|&part| self.holds_gc_pointer(part)),
            depth: 1 + parts.iter().map(|&part| self.type_depth(part)).max().unwrap_or(0),
            ..TypeFacts::default()
        };
        if let Shape::Array(element, count) = *shape {
            facts.size = self.size_of(element).saturating_mul(count);
            facts.align = self.align_of(element);
        } else if let Shape::Struct(data) = shape {
            facts.sized &= !data.opaque;
            let place = |&field: &Type| {
                let align = if data.packed { Align::ONE } else { self.align_of(field) };
                let offset = align.round_up(facts.size);
                facts.align = facts.align.max(align);
                facts.size = offset.saturating_add(self.size_of(field));
                offset
            };
            facts.offsets = parts.iter().map(place).collect();
            facts.size = facts.align.round_up(facts.size);
        }
        facts
    }

    #[inline]
    fn type_data(&self, ty: Type) -> Option<&TypeData> {
        ty.is_interned().then(|| self.types.get(ty.0 >> 4))
    }

    pub fn array_type(&self, element: Type, count: u64) -> Type {
        self.intern_type(TypeKind::Array, Shape::Array(element, count))
    }

    /// An unnamed, unpacked struct.
    pub fn struct_type(&self, fields: &[Type]) -> Type {
        self.struct_type_from(StructType { fields: fields.into(), ..StructType::default() })
    }

    pub fn struct_type_from(&self, data: StructType) -> Type {
        self.intern_type(TypeKind::Struct, Shape::Struct(data))
    }

    pub fn function_type(&self, result: Type, params: &[Type], variadic: bool) -> Type {
        let matches = |data: &TypeData, _: &_| matches!(&data.shape, Shape::Function(s) if s.result == result && *s.params == *params && s.variadic == variadic);
        let make = |_| TypeData {
            shape: Shape::Function(Signature { result, params: params.into(), variadic }),
            facts: TypeFacts::default(),
        };
        Type::new(TypeKind::Function, self.types.intern_by((result, params, variadic), matches, make))
    }

    /// The element type and length of an array.
    pub fn as_array(&self, ty: Type) -> Option<(Type, u64)> {
        if let Shape::Array(element, count) = self.type_data(ty)?.shape { Some((element, count)) } else { None }
    }

    pub fn as_struct(&self, ty: Type) -> Option<&StructType> {
        if let Shape::Struct(data) = &self.type_data(ty)?.shape { Some(data) } else { None }
    }

    /// Panics unless `ty` is a function type.
    pub fn signature(&self, ty: Type) -> &Signature {
        match self.type_data(ty).map(|data| &data.shape) {
            Some(Shape::Function(signature)) => signature,
            _ => panic!("{ty:?} is not a function type"),
        }
    }

    /// How many members an array, struct or vector has. Zero for other types.
    pub fn member_count(&self, ty: Type) -> u64 {
        match self.type_data(ty).map(|data| &data.shape) {
            Some(Shape::Array(_, count)) => *count,
            Some(Shape::Struct(data)) => data.fields.len() as u64,
            _ => ty.lanes().into(),
        }
    }

    /// The type and byte offset of a member of an array, struct or vector. Only a struct's index is bounded.
    pub fn member(&self, ty: Type, index: u64) -> (Type, u64) {
        let element = match self.type_data(ty) {
            Some(TypeData { shape: Shape::Struct(data), facts }) => {
                return (data.fields[index as usize], facts.offsets[index as usize]);
            }
            Some(TypeData { shape: Shape::Array(element, _), .. }) => *element,
            _ => ty.scalar(),
        };
        (element, self.size_of(element).wrapping_mul(index))
    }

    /// The type and byte offset that an `extractvalue` path leads to.
    pub fn member_at(&self, ty: Type, path: &[u32]) -> (Type, u64) {
        path.iter().fold((ty, 0), |(ty, offset), &index| {
            let (member, within) = self.member(ty, index.into());
            (member, offset + within)
        })
    }

    pub fn is_sized(&self, ty: Type) -> bool {
        self.type_data(ty).map_or(ty.has_ints() || ty.has_floats() || ty.has_ptrs(), |data| data.facts.sized)
    }

    /// Whether a pointer in one of Julia's address spaces is anywhere inside.
    #[inline]
    pub fn holds_gc_pointer(&self, ty: Type) -> bool {
        self.type_data(ty).map_or(ty.is_gc_pointer(), |data| data.facts.holds_gc_pointer)
    }

    /// How deeply aggregates nest in `ty`. The reader bounds it, so recursing on a type is safe.
    pub fn type_depth(&self, ty: Type) -> u32 {
        self.type_data(ty).map_or(0, |data| data.facts.depth)
    }

    /// The width of a whole scalar or vector, pointers included.
    #[inline]
    pub fn bits_of(&self, ty: Type) -> u32 {
        let lane = ty.address_space().map_or(ty.scalar_bits(), |space| self.layout.pointer_bits(space));
        lane * ty.lanes().max(1)
    }

    /// The bytes that a load or store touches.
    #[inline]
    pub fn store_size(&self, ty: Type) -> u64 {
        self.type_data(ty).map_or_else(|| self.bits_of(ty).div_ceil(8).into(), |data| data.facts.size)
    }

    /// The bytes between neighbours in an array.
    #[inline]
    pub fn size_of(&self, ty: Type) -> u64 {
        match ty {
            Type::I8 => 1,
            _ => self.type_data(ty).map_or_else(|| self.align_of(ty).round_up(self.store_size(ty)), |d| d.facts.size),
        }
    }

    /// The ABI alignment.
    #[inline]
    pub fn align_of(&self, ty: Type) -> Align {
        self.type_data(ty).map_or_else(|| self.layout.align_of(ty, self.bits_of(ty)), |data| data.facts.align)
    }

    /// A short spelling of a type, for messages.
    pub fn type_name(&self, ty: Type) -> String {
        const SHOWN: usize = 6;
        let list = |types: &[Type]| {
            let name = |&ty: &Type| if self.type_depth(ty) > 2 { "...".into() } else { self.type_name(ty) };
            let more = (types.len() > SHOWN).then(|| "...".into());
            types.iter().take(SHOWN).map(name).chain(more).collect::<Vec<_>>().join(", ")
        };
        match self.type_data(ty).map(|data| &data.shape) {
            None => format!("{ty:?}"),
            Some(Shape::Array(element, count)) => format!("[{count} x {}]", list(&[*element])),
            Some(Shape::Struct(StructType { name: Some(name), .. })) => format!("%{}", String::from_utf8_lossy(name)),
            Some(Shape::Struct(data)) => format!("{{ {} }}", list(&data.fields)),
            Some(Shape::Function(s)) => format!("{} ({})", list(&[s.result]), list(&s.params)),
        }
    }
}

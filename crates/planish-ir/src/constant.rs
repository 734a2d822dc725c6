//! Constants. Each value has one spelling, so constants are equal exactly when their values are.

use crate::{Block, Context, Flags, GlobalId, Op, Type};
use cranelift_entity::entity_impl;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CompoundId(u32);
entity_impl!(CompoundId, "compound");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub ty: Type,
    pub kind: ConstKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConstKind {
    /// An integer of at most 64 bits, zero-extended. With a vector type, that integer in every lane.
    Int(u64),
    /// The bits of a float of at most 64 bits. With a vector type, that float in every lane.
    Float(u64),
    /// All zero bits of any type that `Int` and `Float` do not cover; also the token `none`.
    Zero,
    Undef,
    Poison,
    Global(GlobalId),
    Compound(CompoundId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Compound {
    /// A nonzero scalar integer or float wider than 64 bits, least significant word first.
    Wide(Box<[u64]>),
    /// An array of `i8`.
    Bytes(Box<[u8]>),
    /// An array, struct or vector.
    Aggregate(Box<[Constant]>),
    Expr(ConstExpr),
    BlockAddress(GlobalId, Block),
}

/// A cast, `getelementptr` or integer operation on constants.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConstExpr {
    pub op: Op,
    pub flags: Flags,
    pub operands: Box<[Constant]>,
    pub in_range: Option<(i64, i64)>,
}

/// Ones in the low `bits` bits, for widths of 1 and up.
#[inline]
pub const fn low_mask(bits: u32) -> u64 {
    if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
}

/// The low `bits` bits of `value` as a signed number, for widths of 1 to 64.
#[inline]
pub const fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

impl Constant {
    pub fn zero(ty: Type) -> Self {
        let kind = match ty.scalar_bits() {
            1..=64 if ty.has_ints() => ConstKind::Int(0),
            1..=64 => ConstKind::Float(0),
            _ => ConstKind::Zero,
        };
        Self { ty, kind }
    }

    pub fn undef(ty: Type) -> Self {
        Self { ty, kind: ConstKind::Undef }
    }

    pub fn poison(ty: Type) -> Self {
        Self { ty, kind: ConstKind::Poison }
    }

    /// Whether every bit is zero.
    pub fn is_zero(self) -> bool {
        matches!(self.kind, ConstKind::Int(0) | ConstKind::Float(0) | ConstKind::Zero)
    }

    pub fn is_undef_or_poison(self) -> bool {
        matches!(self.kind, ConstKind::Undef | ConstKind::Poison)
    }
}

impl Context {
    pub fn compound(&self, id: CompoundId) -> &Compound {
        self.compounds.get(id.0)
    }

    pub fn as_compound(&self, constant: Constant) -> Option<&Compound> {
        if let ConstKind::Compound(id) = constant.kind { Some(self.compound(id)) } else { None }
    }

    fn intern_compound(&self, ty: Type, compound: Compound) -> Constant {
        Constant { ty, kind: ConstKind::Compound(CompoundId(self.compounds.intern(compound))) }
    }

    /// `value`, sign-extended or truncated to the integer type `ty`, in every lane.
    #[inline]
    pub fn const_int(&self, ty: Type, value: i64) -> Constant {
        debug_assert!(ty.has_ints(), "{ty:?} is not an integer type");
        let bits = ty.scalar_bits();
        if bits <= 64 {
            return Constant { ty, kind: ConstKind::Int(value as u64 & low_mask(bits)) };
        }
        let mut words = vec![(value >> 63) as u64; bits.div_ceil(64) as usize];
        words[0] = value as u64;
        self.const_words(ty, &words)
    }

    /// The integer or float with these bits, zero-extended or truncated to `ty`, in every lane.
    pub fn const_bits(&self, ty: Type, bits: u128) -> Constant {
        self.const_words(ty, &[bits as u64, (bits >> 64) as u64])
    }

    /// As `const_bits`, for any width. The least significant word is first.
    pub fn const_words(&self, ty: Type, words: &[u64]) -> Constant {
        let bits = ty.scalar_bits();
        let word = |index: u32| words.get(index as usize).map_or(0, |word| word & low_mask(bits - index * 64));
        if bits <= 64 {
            return Constant {
                ty,
                kind: if ty.has_ints() { ConstKind::Int(word(0)) } else { ConstKind::Float(word(0)) },
            };
        }
        let words: Box<[u64]> = (0..bits.div_ceil(64)).map(word).collect();
        if words.iter().all(|&word| word == 0) {
            return Constant::zero(ty);
        }
        let scalar = self.intern_compound(ty.scalar(), Compound::Wide(words));
        if ty.is_vector() { self.const_splat(scalar, ty.lanes()) } else { scalar }
    }

    /// The bits of an integer or float of at most 128 bits, or of such a vector whose lanes are all equal.
    pub fn bits_of_constant(&self, constant: Constant) -> Option<u128> {
        match constant.kind {
            ConstKind::Int(bits) | ConstKind::Float(bits) => Some(bits.into()),
            _ if !(65..=128).contains(&constant.ty.scalar_bits()) => None,
            ConstKind::Zero => Some(0),
            _ => match self.as_compound(constant)? {
                Compound::Wide(words) => Some(u128::from(words[0]) | u128::from(words[1]) << 64),
                Compound::Aggregate(lanes) if lanes.iter().all(|lane| *lane == lanes[0]) => {
                    self.bits_of_constant(lanes[0])
                }
                _ => None,
            },
        }
    }

    pub fn const_splat(&self, lane: Constant, lanes: u32) -> Constant {
        self.const_aggregate(lane.ty.with_lanes(lanes), vec![lane; lanes as usize])
    }

    pub fn const_bytes(&self, bytes: Vec<u8>) -> Constant {
        let ty = self.array_type(Type::I8, bytes.len() as u64);
        if bytes.iter().all(|&byte| byte == 0) {
            return Constant::zero(ty);
        }
        self.intern_compound(ty, Compound::Bytes(bytes.into()))
    }

    /// An array, struct or vector of type `ty`.
    pub fn const_aggregate(&self, ty: Type, members: Vec<Constant>) -> Constant {
        if members.iter().all(|member| member.is_zero()) {
            return Constant::zero(ty);
        }
        let kind = members[0].kind;
        let splats = ty.is_vector() && matches!(kind, ConstKind::Int(_) | ConstKind::Float(_));
        if (splats || members[0].is_undef_or_poison()) && members.iter().all(|member| member.kind == kind) {
            return Constant { ty, kind };
        }
        if matches!(self.as_array(ty), Some((Type::I8, _))) {
            let byte = |member: &Constant| if let ConstKind::Int(byte) = member.kind { Some(byte as u8) } else { None };
            if let Some(bytes) = members.iter().map(byte).collect() {
                return self.const_bytes(bytes);
            }
        }
        self.intern_compound(ty, Compound::Aggregate(members.into()))
    }

    /// An unfolded constant expression.
    pub fn const_expr(&self, ty: Type, expr: ConstExpr) -> Constant {
        self.intern_compound(ty, Compound::Expr(expr))
    }

    pub fn const_global(&self, id: GlobalId) -> Constant {
        Constant { ty: Type::ptr(self.global(id).address_space), kind: ConstKind::Global(id) }
    }

    pub fn const_block_address(&self, function: GlobalId, block: Block) -> Constant {
        self.intern_compound(Type::ptr(self.layout.program_space), Compound::BlockAddress(function, block))
    }

    /// A member of an array, struct or vector. `None` past the end, and for an expression.
    pub fn const_member(&self, constant: Constant, index: u64) -> Option<Constant> {
        if index >= self.member_count(constant.ty) {
            return None;
        }
        let ty = self.member(constant.ty, index).0;
        match constant.kind {
            ConstKind::Zero => Some(Constant::zero(ty)),
            ConstKind::Compound(id) => match self.compound(id) {
                Compound::Bytes(bytes) => Some(Constant { ty, kind: ConstKind::Int(bytes[index as usize].into()) }),
                Compound::Aggregate(members) => Some(members[index as usize]),
                _ => None,
            },
            kind => Some(Constant { ty, kind }),
        }
    }

    /// Calls `visit` on each global that `constant` names. The reader bounds the depth of constants.
    pub fn visit_globals(&self, constant: Constant, visit: &mut impl FnMut(GlobalId)) {
        match (constant.kind, self.as_compound(constant)) {
            (ConstKind::Global(id), _) | (_, Some(&Compound::BlockAddress(id, _))) => visit(id),
            (_, Some(Compound::Aggregate(parts) | Compound::Expr(ConstExpr { operands: parts, .. }))) => {
                parts.iter().for_each(|&part| self.visit_globals(part, visit));
            }
            _ => {}
        }
    }

    /// `constant` with each global replaced by what `replace` gives for it, which has the same type.
    pub fn replace_globals(&self, constant: Constant, replace: &impl Fn(GlobalId) -> Option<Constant>) -> Constant {
        let map =
            |parts: &[Constant]| parts.iter().map(|&part| self.replace_globals(part, replace)).collect::<Vec<_>>();
        match (constant.kind, self.as_compound(constant)) {
            (ConstKind::Global(id), _) => replace(id).unwrap_or(constant),
            (_, Some(Compound::Aggregate(members))) => self.const_aggregate(constant.ty, map(members)),
            (_, Some(Compound::Expr(expr))) => {
                self.const_expr(constant.ty, ConstExpr { operands: map(&expr.operands).into(), ..*expr })
            }
            _ => constant,
        }
    }
}

//! What a value is: the operation, with everything about it that is not an operand.

use crate::{Align, AttrListId, CompoundId, GlobalId, IndexList, Intrinsic, MdId, Type, keyword_enum};
use cranelift_entity::entity_impl;
use std::ops::{BitAnd, BitOr, Sub};

/// The comments give each operation's operands. Successors belong to the block, not to its terminator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Arg(u32),
    /// The constants, as in [`crate::ConstKind`]. A constant expression has the `Op` of the like instruction, and
    /// constant operands, but is in no block.
    Int(u64),
    Float(u64),
    Zero,
    Undef,
    Poison,
    Global(GlobalId, Option<Intrinsic>),
    Compound(CompoundId),
    /// An argument of an intrinsic.
    Metadata(MdId),
    /// The callee of a call.
    InlineAsm(AsmId),

    /// `[left, right]`
    Binary(BinOp),
    /// `[value]`
    FNeg,
    /// `[value]`
    Cast(CastOp),
    /// `[left, right]`
    ICmp(IntPred),
    /// `[left, right]`
    FCmp(FloatPred),
    /// `[condition, if true, if false]`
    Select,
    /// `[value]`
    Freeze,
    /// One operand for each edge into the block.
    Phi,
    /// `[base, indices...]`, with the source element type.
    Gep(Type),
    /// `[aggregate]`
    ExtractValue(IndexList),
    /// `[aggregate, member]`
    InsertValue(IndexList),
    /// `[vector, index]`
    ExtractElement,
    /// `[vector, lane, index]`
    InsertElement,
    /// `[first, second]`
    Shuffle(IndexList),
    /// `[count]`
    Alloca(Type, Align),
    /// `[address]`
    Load(Access),
    /// `[value, address]`
    Store(Access),
    /// `[address, value]`
    AtomicRmw(RmwOp, Access),
    /// `[address, expected, new]`
    CmpXchg {
        access: Access,
        failure: Ordering,
        weak: bool,
    },
    Fence(Ordering, SyncScope),
    /// `[list]`
    VaArg,
    /// `[callee, arguments..., bundle operands...]`
    Call(CallInfo),
    /// `[clauses...]`: one of array type is a filter, any other a catch.
    LandingPad {
        cleanup: bool,
    },

    /// `[]` or `[value]`
    Ret,
    /// One successor.
    Br,
    /// `[condition]`; successors: if true, if false.
    CondBr,
    /// `[value, cases...]`; successors: the default, then one for each case.
    Switch,
    /// `[address]`
    IndirectBr,
    /// As `Call`; successors: normal, unwind.
    Invoke(CallInfo),
    /// `[exception]`
    Resume,
    Unreachable,
}

impl Op {
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Ret | Br | CondBr | Switch | IndirectBr | Invoke(_) | Resume | Unreachable)
    }

    /// For a call or an invoke.
    #[inline]
    pub fn call_info(self) -> Option<CallInfo> {
        if let Op::Call(info) | Op::Invoke(info) = self { Some(info) } else { None }
    }

    /// For a load, a store or an atomic update.
    #[inline]
    pub fn access(self) -> Option<Access> {
        match self {
            Op::Load(access) | Op::Store(access) | Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. } => {
                Some(access)
            }
            _ => None,
        }
    }

    /// The instruction's name in LLVM's text.
    pub fn keyword(self) -> &'static str {
        match self {
            Op::Binary(op) => op.keyword(),
            Op::Cast(op) => op.keyword(),
            Op::FNeg => "fneg",
            Op::ICmp(_) => "icmp",
            Op::FCmp(_) => "fcmp",
            Op::Select => "select",
            Op::Freeze => "freeze",
            Op::Phi => "phi",
            Op::Gep(_) => "getelementptr",
            Op::ExtractValue(_) => "extractvalue",
            Op::InsertValue(_) => "insertvalue",
            Op::ExtractElement => "extractelement",
            Op::InsertElement => "insertelement",
            Op::Shuffle(_) => "shufflevector",
            Op::Alloca(..) => "alloca",
            Op::Load(_) => "load",
            Op::Store(_) => "store",
            Op::AtomicRmw(..) => "atomicrmw",
            Op::CmpXchg { .. } => "cmpxchg",
            Op::Fence(..) => "fence",
            Op::VaArg => "va_arg",
            Op::Call(_) => "call",
            Op::LandingPad { .. } => "landingpad",
            Op::Ret => "ret",
            Op::Br | Op::CondBr => "br",
            Op::Switch => "switch",
            Op::IndirectBr => "indirectbr",
            Op::Invoke(_) => "invoke",
            Op::Resume => "resume",
            Op::Unreachable => "unreachable",
            Op::Arg(_) => "argument",
            _ => "constant",
        }
    }
}

keyword_enum! {
    BinOp {
        Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem", SRem = "srem",
        Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and", Or = "or", Xor = "xor",
        FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv", FRem = "frem",
    }
}

impl BinOp {
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }

    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::FAdd | Self::FMul)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::LShr | Self::AShr)
    }

    /// An integer division or remainder, which traps on a zero divisor.
    pub fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }
}

keyword_enum! {
    CastOp {
        Trunc = "trunc", ZExt = "zext", SExt = "sext", FpTrunc = "fptrunc", FpExt = "fpext", FpToUi = "fptoui",
        FpToSi = "fptosi", UiToFp = "uitofp", SiToFp = "sitofp", PtrToInt = "ptrtoint", IntToPtr = "inttoptr",
        BitCast = "bitcast", AddrSpaceCast = "addrspacecast",
    }
}

keyword_enum! {
    IntPred {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

impl IntPred {
    /// The predicate that holds exactly when this one does not.
    pub fn inverse(self) -> Self {
        use IntPred::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The predicate for exchanged operands.
    pub fn swapped(self) -> Self {
        use IntPred::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    /// The same ordering with the other signedness.
    pub fn other_signedness(self) -> Self {
        use IntPred::*;
        [Eq, Ne, Sgt, Sge, Slt, Sle, Ugt, Uge, Ult, Ule][self as usize]
    }

    pub fn is_equality(self) -> bool {
        self <= Self::Ne
    }

    pub fn is_signed(self) -> bool {
        self >= Self::Sgt
    }

    pub fn is_unsigned(self) -> bool {
        !self.is_equality() && !self.is_signed()
    }

    /// Whether the predicate holds for operands that compare this way in its signedness.
    pub fn accepts(self, order: std::cmp::Ordering) -> bool {
        use IntPred::*;
        match self {
            Eq => order.is_eq(),
            Ne => order.is_ne(),
            Ugt | Sgt => order.is_gt(),
            Uge | Sge => order.is_ge(),
            Ult | Slt => order.is_lt(),
            Ule | Sle => order.is_le(),
        }
    }
}

keyword_enum! {
    /// As a number, the outcomes that it accepts: 1 for equal, 2 for greater, 4 for less and 8 for unordered.
    FloatPred {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", True = "true",
    }
}

impl FloatPred {
    pub fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 15]
    }

    pub fn swapped(self) -> Self {
        let bits = self as usize;
        Self::ALL[bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1]
    }

    /// Whether the predicate holds for operands that compare this way; `None` is unordered.
    pub fn accepts(self, order: Option<std::cmp::Ordering>) -> bool {
        self as u8 & order.map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]) != 0
    }
}

keyword_enum! {
    RmwOp {
        Xchg = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor", Max = "max",
        Min = "min", UMax = "umax", UMin = "umin", FAdd = "fadd", FSub = "fsub", FMax = "fmax", FMin = "fmin",
        UIncWrap = "uinc_wrap", UDecWrap = "udec_wrap",
    }
}

keyword_enum! {
    /// Ordered by strength, except that `Acquire` and `Release` are not comparable.
    Ordering {
        NotAtomic = "", Unordered = "unordered", Monotonic = "monotonic", Acquire = "acquire", Release = "release",
        AcqRel = "acq_rel", SeqCst = "seq_cst",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SyncScope {
    System,
    SingleThread,
}

/// How memory is accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: Align,
    pub ordering: Ordering,
    pub scope: SyncScope,
    pub volatile: bool,
}

impl Access {
    pub const fn plain(align: Align) -> Self {
        Self { align, ordering: Ordering::NotAtomic, scope: SyncScope::System, volatile: false }
    }

    /// Neither volatile nor atomic.
    pub fn is_simple(self) -> bool {
        !self.volatile && self.ordering == Ordering::NotAtomic
    }

    /// Not volatile, and orders no other access. Julia loads and stores references this way.
    pub fn is_unordered(self) -> bool {
        !self.volatile && self.ordering <= Ordering::Unordered
    }
}

keyword_enum! { TailKind { None = "", Tail = "tail", MustTail = "musttail", NoTail = "notail", } }

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallInfo {
    /// The function type of the call, which need not be the callee's.
    pub ty: Type,
    pub attrs: AttrListId,
    pub tail: TailKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AsmId(u32);
entity_impl!(AsmId, "asm");

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    pub text: Box<[u8]>,
    pub constraints: Box<[u8]>,
    pub side_effect: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub unwind: bool,
}

/// The promises that an instruction makes about its operands, and the fast-math liberties that it grants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u16);

impl Flags {
    pub const NONE: Self = Self(0);
    pub const NUW: Self = Self(1);
    pub const NSW: Self = Self(1 << 1);
    pub const EXACT: Self = Self(1 << 2);
    pub const DISJOINT: Self = Self(1 << 3);
    pub const NNEG: Self = Self(1 << 4);
    pub const SAMESIGN: Self = Self(1 << 5);
    pub const INBOUNDS: Self = Self(1 << 6);
    /// On a `getelementptr` that is not `inbounds`, which implies it.
    pub const NUSW: Self = Self(1 << 7);
    pub const REASSOC: Self = Self(1 << 8);
    pub const NNAN: Self = Self(1 << 9);
    pub const NINF: Self = Self(1 << 10);
    pub const NSZ: Self = Self(1 << 11);
    pub const ARCP: Self = Self(1 << 12);
    pub const CONTRACT: Self = Self(1 << 13);
    pub const AFN: Self = Self(1 << 14);
    pub const FAST: Self = Self(0x7f00);
    /// The flags that can make a result poison.
    pub const POISONING: Self = Self(0xff | Self::NNAN.0 | Self::NINF.0);

    /// Whether all of `other` are set.
    #[inline]
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    #[inline]
    pub fn has_any(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// These flags if `condition` holds, else none.
    #[inline]
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }

    /// The flags that mean something on this operation, given the type of its result.
    pub fn allowed_on(op: Op, ty: Type) -> Self {
        use BinOp::*;
        match op {
            Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => Self::NUW | Self::NSW,
            Op::Binary(UDiv | SDiv | LShr | AShr) => Self::EXACT,
            Op::Binary(Or) => Self::DISJOINT,
            Op::Cast(CastOp::ZExt | CastOp::UiToFp) => Self::NNEG,
            Op::ICmp(_) => Self::SAMESIGN,
            Op::Gep(_) => Self::INBOUNDS | Self::NUSW | Self::NUW,
            Op::FCmp(_) | Op::FNeg | Op::Cast(CastOp::FpTrunc | CastOp::FpExt) => Self::FAST,
            Op::Binary(_) | Op::Select | Op::Phi | Op::Call(_) => Self::FAST.when(ty.has_floats() || ty.is_aggregate()),
            _ => Self::NONE,
        }
    }
}

impl BitOr for Flags {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Flags {
    type Output = Self;
    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Flags {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

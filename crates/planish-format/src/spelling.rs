//! What the reader and the printer must agree on.

use planish_ir::{CallConv, Flags, Intrinsic, MemoryKind, ModRef, Op, Type};

pub(crate) const CONVENTIONS: &[(&str, CallConv)] = &[
    ("ccc", CallConv::C),
    ("fastcc", CallConv::FAST),
    ("coldcc", CallConv::COLD),
    ("ghccc", CallConv(10)),
    ("anyregcc", CallConv(13)),
    ("preserve_mostcc", CallConv::PRESERVE_MOST),
    ("preserve_allcc", CallConv::PRESERVE_ALL),
    ("swiftcc", CallConv::SWIFT),
    ("cxx_fast_tlscc", CallConv(17)),
    ("tailcc", CallConv::TAIL),
    ("swifttailcc", CallConv(20)),
    ("preserve_nonecc", CallConv(21)),
    ("x86_stdcallcc", CallConv(64)),
    ("x86_fastcallcc", CallConv(65)),
    ("x86_thiscallcc", CallConv(70)),
    ("ptx_kernel", CallConv(71)),
    ("ptx_device", CallConv(72)),
    ("spir_func", CallConv(75)),
    ("spir_kernel", CallConv(76)),
    ("x86_64_sysvcc", CallConv::X86_64_SYSV),
    ("win64cc", CallConv(79)),
    ("x86_vectorcallcc", CallConv(80)),
    ("amdgpu_kernel", CallConv(91)),
    ("x86_regcallcc", CallConv(92)),
    ("aarch64_vector_pcs", CallConv(97)),
];

/// In the order that LLVM prints them. `fast` comes before the flags that it covers.
pub(crate) const FLAGS: &[(&str, Flags)] = &[
    ("inbounds", Flags::INBOUNDS),
    ("nusw", Flags::NUSW),
    ("nuw", Flags::NUW),
    ("nsw", Flags::NSW),
    ("exact", Flags::EXACT),
    ("disjoint", Flags::DISJOINT),
    ("nneg", Flags::NNEG),
    ("samesign", Flags::SAMESIGN),
    ("fast", Flags::FAST),
    ("reassoc", Flags::REASSOC),
    ("nnan", Flags::NNAN),
    ("ninf", Flags::NINF),
    ("nsz", Flags::NSZ),
    ("arcp", Flags::ARCP),
    ("contract", Flags::CONTRACT),
    ("afn", Flags::AFN),
];

pub(crate) const ACCESSES: &[(&str, ModRef)] =
    &[("none", ModRef::NONE), ("read", ModRef::READ), ("write", ModRef::WRITE), ("readwrite", ModRef::READ_WRITE)];

pub(crate) const MEMORY_KINDS: &[(&str, MemoryKind)] =
    &[("argmem", MemoryKind::Argument), ("inaccessiblemem", MemoryKind::Inaccessible), ("errnomem", MemoryKind::Errno)];

pub(crate) fn lookup<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|row| row.0 == word).map(|row| row.1)
}

/// The flags of an operation that LLVM took only from some version on, and that version.
pub(crate) fn late_flags(op: Op) -> (Flags, u8) {
    use planish_ir::CastOp::*;
    match op {
        Op::Binary(_) => (Flags::DISJOINT, 18),
        Op::Cast(ZExt) => (Flags::NNEG, 18),
        Op::Cast(UiToFp | Trunc) => (Flags::NNEG | Flags::NUW | Flags::NSW, 19),
        Op::Gep(_) => (Flags::NUW | Flags::NUSW, 19),
        Op::ICmp(_) => (Flags::SAMESIGN, 20),
        Op::Cast(FpTrunc | FpExt) => (Flags::FAST, 20),
        _ => (Flags::NONE, 0),
    }
}

/// The version of LLVM that took an argument away from some intrinsics. The IR keeps it.
pub(crate) const DROPS_ARGUMENTS: u8 = 22;

/// The position and type of that argument, and how many arguments there are with it. An `i32` is an alignment, which
/// moved to an attribute of the argument before it.
pub(crate) fn dropped_argument(intrinsic: Intrinsic) -> Option<(usize, Type, usize)> {
    match intrinsic {
        Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd => Some((0, Type::I64, 2)),
        Intrinsic::MaskedLoad | Intrinsic::MaskedGather => Some((1, Type::I32, 4)),
        Intrinsic::MaskedStore | Intrinsic::MaskedScatter => Some((2, Type::I32, 4)),
        _ => None,
    }
}

/// The position of the alignment that `memcpy` and its like once took, if there are enough arguments for it.
pub(crate) fn retired_argument(intrinsic: Intrinsic, count: usize) -> Option<usize> {
    (count == 5 && matches!(intrinsic, Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet)).then_some(3)
}

/// Whether a byte may stand in a name without quotes.
pub(crate) const fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_')
}

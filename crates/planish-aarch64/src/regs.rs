//! The registers and the condition codes.

use planish_codegen::mir::{Reg, RegClass, RegSet};
use planish_ir::{FloatPred, IntPred};

pub const fn x(encoding: u8) -> Reg {
    Reg::physical(RegClass::Int, encoding)
}

pub const fn v(encoding: u8) -> Reg {
    Reg::physical(RegClass::Vector, encoding)
}

/// Where the address for a result in memory is passed.
pub const RESULT_ADDRESS: Reg = x(8);
/// The encoder may overwrite this in any instruction, to reach a far offset or to make a constant.
pub const SCRATCH: Reg = x(16);
/// Holds the target of a tail call through the epilogue. Atomic loops and the guard's check use it too.
pub const SECOND_SCRATCH: Reg = x(17);
pub const SWIFT_SELF: Reg = x(20);
/// Addresses the slots of a frame of variable size.
pub const BASE_POINTER: Reg = x(28);
pub const FP: Reg = x(29);
pub const LR: Reg = x(30);
pub const SP: Reg = x(31);
/// Has the same encoding as the stack pointer, so it is kept in a class that the target does not otherwise use.
pub const ZR: Reg = Reg::physical(RegClass::Mask, 31);

const fn numbered<const N: usize>(class: RegClass, encodings: [u8; N]) -> [Reg; N] {
    let (mut regs, mut index) = ([SP; N], 0);
    while index < N {
        regs[index] = Reg::physical(class, encodings[index]);
        index += 1;
    }
    regs
}

/// Those that carry no arguments come first. `x18` is left to the platform.
pub const INT_ORDER: [Reg; 26] = numbered(
    RegClass::Int,
    [8, 9, 10, 11, 12, 13, 14, 15, 7, 6, 5, 4, 3, 2, 1, 0, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28],
);

pub const VECTOR_ORDER: [Reg; 32] = numbered(
    RegClass::Vector,
    [
        0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 8, 9, 10, 11, 12, 13,
        14, 15,
    ],
);

/// Calls keep only the low eight bytes of these.
pub const SAVED_VECTORS: RegSet = RegSet::of(VECTOR_ORDER.split_at(24).1);
pub const CALLEE_SAVED: RegSet = RegSet(RegSet::of(INT_ORDER.split_at(16).1).0 | SAVED_VECTORS.0);
pub const CALLER_SAVED: RegSet = RegSet((RegSet::of(&INT_ORDER).0 | RegSet::of(&VECTOR_ORDER).0) & !CALLEE_SAVED.0);

/// The value of `MInst::clobbers` for a call.
pub const CALL_CLOBBERS: u8 = 1;

pub fn is_vector(reg: Reg) -> bool {
    reg.physical_class() == RegClass::Vector
}

pub fn dwarf_number(reg: Reg) -> u16 {
    u16::from(reg.encoding()) + if is_vector(reg) { 64 } else { 0 }
}

pub fn name(reg: Reg) -> String {
    match reg {
        SP => "sp".into(),
        ZR => "zr".into(),
        _ => format!("{}{}", if is_vector(reg) { 'v' } else { 'x' }, reg.encoding()),
    }
}

/// A condition on the flags, by its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cond(pub u8);

impl Cond {
    pub const EQ: Self = Self(0);
    pub const NE: Self = Self(1);
    pub const HS: Self = Self(2);
    pub const LO: Self = Self(3);
    pub const MI: Self = Self(4);
    pub const PL: Self = Self(5);
    pub const VS: Self = Self(6);
    pub const VC: Self = Self(7);
    pub const HI: Self = Self(8);
    pub const LS: Self = Self(9);
    pub const GE: Self = Self(10);
    pub const LT: Self = Self(11);
    pub const GT: Self = Self(12);
    pub const LE: Self = Self(13);

    pub fn of(pred: IntPred) -> Self {
        match pred {
            IntPred::Eq => Self::EQ,
            IntPred::Ne => Self::NE,
            IntPred::Ugt => Self::HI,
            IntPred::Uge => Self::HS,
            IntPred::Ult => Self::LO,
            IntPred::Ule => Self::LS,
            IntPred::Sgt => Self::GT,
            IntPred::Sge => Self::GE,
            IntPred::Slt => Self::LT,
            IntPred::Sle => Self::LE,
        }
    }

    /// `None` for the predicates that no one condition tells after `fcmp`.
    pub fn of_float(pred: FloatPred) -> Option<Self> {
        Some(match pred {
            FloatPred::Oeq => Self::EQ,
            FloatPred::Une => Self::NE,
            FloatPred::Ogt => Self::GT,
            FloatPred::Ule => Self::LE,
            FloatPred::Oge => Self::GE,
            FloatPred::Ult => Self::LT,
            FloatPred::Olt => Self::MI,
            FloatPred::Uge => Self::PL,
            FloatPred::Ole => Self::LS,
            FloatPred::Ugt => Self::HI,
            FloatPred::Ord => Self::VC,
            FloatPred::Uno => Self::VS,
            FloatPred::One | FloatPred::Ueq | FloatPred::True | FloatPred::False => return None,
        })
    }

    pub fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }

    pub fn inverse_if(self, inverts: bool) -> Self {
        Self(self.0 ^ u8::from(inverts))
    }

    /// The variant of a compare that is made only if this holds, and else makes `otherwise` hold.
    pub fn or_set(self, otherwise: Self) -> u8 {
        const FLAGS_FOR: [u8; 14] = [4, 0, 2, 0, 8, 0, 1, 0, 2, 0, 0, 8, 0, 4];
        FLAGS_FOR[usize::from(otherwise.0)] << 4 | self.0
    }

    pub fn name(self) -> &'static str {
        ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"][usize::from(self.0)]
    }
}

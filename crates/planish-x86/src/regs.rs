//! The registers and the condition codes.

use planish_codegen::mir::{Reg, RegClass, RegSet};
use planish_ir::IntPred;

const fn gpr(encoding: u8) -> Reg {
    Reg::physical(RegClass::Int, encoding)
}

pub const fn xmm(encoding: u8) -> Reg {
    Reg::physical(RegClass::Vector, encoding)
}

pub const RAX: Reg = gpr(0);
pub const RCX: Reg = gpr(1);
pub const RDX: Reg = gpr(2);
pub const RBX: Reg = gpr(3);
pub const RSP: Reg = gpr(4);
pub const RBP: Reg = gpr(5);
pub const RSI: Reg = gpr(6);
pub const RDI: Reg = gpr(7);
pub const R8: Reg = gpr(8);
pub const R9: Reg = gpr(9);
pub const R10: Reg = gpr(10);
pub const R11: Reg = gpr(11);
pub const R12: Reg = gpr(12);
pub const R13: Reg = gpr(13);
pub const R14: Reg = gpr(14);
pub const R15: Reg = gpr(15);

/// Addresses the slots of a frame that is both realigned and of variable size.
pub const BASE_POINTER: Reg = R15;

pub const INT_ORDER: [Reg; 15] = [RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11, RBX, R14, R12, R13, BASE_POINTER, RBP];

pub const VECTOR_ORDER: [Reg; 16] = {
    let (mut order, mut index) = ([xmm(0); 16], 0);
    while index < order.len() {
        order[index] = xmm(index as u8);
        index += 1;
    }
    order
};

/// `k0` cannot mask an instruction.
pub const MASK_ORDER: [Reg; 7] = {
    let (mut order, mut index) = ([xmm(0); 7], 0);
    while index < order.len() {
        order[index] = Reg::physical(RegClass::Mask, index as u8 + 1);
        index += 1;
    }
    order
};

pub const CALLEE_SAVED: RegSet = RegSet::of(&[RBX, RBP, R12, R13, R14, R15]);

pub const CALLER_SAVED: RegSet = RegSet(
    RegSet::of(&[RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11]).0
        | RegSet::of(&VECTOR_ORDER).0
        | RegSet::of(&MASK_ORDER).0,
);

/// The value of `MInst::clobbers` for a call.
pub const CALL_CLOBBERS: u8 = 1;

pub fn dwarf_number(reg: Reg) -> u16 {
    [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15][usize::from(reg.encoding())]
}

pub fn name(reg: Reg) -> String {
    const LEGACY: [&str; 8] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];
    let number = reg.encoding();
    match reg.physical_class() {
        RegClass::Int => LEGACY.get(usize::from(number)).map_or_else(|| format!("r{number}"), |&name| name.into()),
        RegClass::Vector => format!("xmm{number}"),
        RegClass::Mask => format!("k{number}"),
    }
}

/// A condition on the flags, by its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cond(pub u8);

impl Cond {
    pub const OVERFLOW: Self = Self(0);
    pub const BELOW: Self = Self(2);
    pub const ABOVE_EQUAL: Self = Self(3);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const BELOW_EQUAL: Self = Self(6);
    pub const ABOVE: Self = Self(7);
    pub const SIGN: Self = Self(8);
    pub const NO_SIGN: Self = Self(9);
    pub const PARITY: Self = Self(10);
    pub const NO_PARITY: Self = Self(11);
    pub const LESS: Self = Self(12);
    pub const GREATER_EQUAL: Self = Self(13);
    pub const LESS_EQUAL: Self = Self(14);
    pub const GREATER: Self = Self(15);
    /// Equality of floats takes two flags, and so two instructions.
    pub const ORDERED_EQUAL: Self = Self(16);
    pub const UNORDERED_OR_UNEQUAL: Self = Self(17);

    pub fn of(pred: IntPred) -> Self {
        match pred {
            IntPred::Eq => Self::EQUAL,
            IntPred::Ne => Self::NOT_EQUAL,
            IntPred::Ugt => Self::ABOVE,
            IntPred::Uge => Self::ABOVE_EQUAL,
            IntPred::Ult => Self::BELOW,
            IntPred::Ule => Self::BELOW_EQUAL,
            IntPred::Sgt => Self::GREATER,
            IntPred::Sge => Self::GREATER_EQUAL,
            IntPred::Slt => Self::LESS,
            IntPred::Sle => Self::LESS_EQUAL,
        }
    }

    pub fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }

    pub fn is_compound(self) -> bool {
        self.0 >= Self::ORDERED_EQUAL.0
    }

    pub fn suffix(self) -> &'static str {
        ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g", "oeq", "une"]
            [usize::from(self.0)]
    }
}

//! Machine instructions.

use super::{Operand, Reg, Role, Slot};
use cranelift_entity::packed_option::PackedOption;
use planish_ir::{GlobalId, MdId};
use smallvec::SmallVec;

/// The opcodes named here mean the same on every target, and every target encodes them. Those that move data keep
/// `size` bytes, and tell the class from their registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opcode(pub u16);

impl Opcode {
    /// `[def, use]`, of one class. The rest of the destination is undefined, and the allocator may drop it.
    pub const COPY: Self = Self(0);
    /// `[use]`, stored to the slot in `address`.
    pub const SPILL: Self = Self(1);
    /// `[def]`, loaded from the slot in `address`.
    pub const RELOAD: Self = Self(2);
    /// `[def, def]`: exchanges two physical registers of one class, to break a cycle of copies.
    pub const SWAP: Self = Self(3);
    /// `[def]`, with any value. Emits nothing.
    pub const UNDEF: Self = Self(4);
    /// Goes to the only successor.
    pub const JUMP: Self = Self(5);
    /// A target numbers its own opcodes from here.
    pub const FIRST_TARGET: u16 = 8;
}

/// What code that knows no target may assume of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Props(u16);

impl Props {
    pub const NONE: Self = Self(0);
    /// Ends its block. It defines no virtual register.
    pub const TERMINATOR: Self = Self(1);
    pub const CALL: Self = Self(1 << 1);
    pub const LOADS: Self = Self(1 << 2);
    pub const STORES: Self = Self(1 << 3);
    /// Must stay, even if its results are unused.
    pub const SIDE_EFFECTS: Self = Self(1 << 4);
    pub const READS_FLAGS: Self = Self(1 << 5);
    pub const WRITES_FLAGS: Self = Self(1 << 6);
    /// Its one operand is a `Def`, and a copy of it anywhere gives the same value and leaves the flags alone.
    pub const REMATERIALIZABLE: Self = Self(1 << 7);
    /// Operands 1 and 2 are uses that may be exchanged.
    pub const COMMUTES: Self = Self(1 << 8);
    /// A terminator that leaves the function in order: a return or a tail call.
    pub const RETURN: Self = Self(1 << 9);
    /// A terminator that jumps through a register or a table.
    pub const INDIRECT: Self = Self(1 << 10);

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    #[inline]
    pub const fn has_any(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// The part of an address that is known only once the frame or the object is laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Anchor {
    #[default]
    None,
    Slot(Slot),
    /// The arguments that the caller put on the stack.
    IncomingArgs,
    Global(GlobalId),
    /// The global's entry in the global offset table.
    Got(GlobalId),
    Literal(u32),
    JumpTable(u32),
}

/// `anchor + base + (index << shift) + offset`. The registers are the operands in those roles, if there are any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Address {
    pub anchor: Anchor,
    pub offset: i32,
    pub shift: u8,
    pub index_width: IndexWidth,
}

/// How much of its register an address takes for the index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum IndexWidth {
    #[default]
    Whole,
    Signed32,
    Unsigned32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MInst {
    pub opcode: Opcode,
    /// The width of the operation, in bytes.
    pub size: u8,
    /// A condition code, or whatever else the target needs.
    pub variant: u8,
    pub props: Props,
    /// Zero, or an index for `Machine::clobber_set`.
    pub clobbers: u8,
    /// Whether `address` is an operand.
    pub has_address: bool,
    pub operands: SmallVec<[Operand; 4]>,
    pub immediate: i64,
    pub address: Address,
    pub loc: PackedOption<MdId>,
}

impl MInst {
    #[inline]
    pub fn new(opcode: Opcode, size: u8, props: Props, operands: &[Operand]) -> Self {
        Self {
            opcode,
            size,
            variant: 0,
            props,
            clobbers: 0,
            has_address: false,
            operands: SmallVec::from_slice(operands),
            immediate: 0,
            address: Address::default(),
            loc: None.into(),
        }
    }

    #[inline]
    pub fn copy(to: Reg, from: Reg, size: u8) -> Self {
        Self::new(Opcode::COPY, size, Props::NONE, &[Operand::new(to, Role::Def), Operand::new(from, Role::Use)])
    }

    pub fn spill(slot: Slot, from: Reg, size: u8) -> Self {
        Self::new(Opcode::SPILL, size, Props::STORES, &[Operand::new(from, Role::Use)]).at_slot(slot)
    }

    pub fn reload(to: Reg, slot: Slot, size: u8) -> Self {
        Self::new(Opcode::RELOAD, size, Props::LOADS, &[Operand::new(to, Role::Def)]).at_slot(slot)
    }

    pub fn jump() -> Self {
        Self::new(Opcode::JUMP, 0, Props::TERMINATOR, &[])
    }

    pub fn at_slot(self, slot: Slot) -> Self {
        Self { has_address: true, address: Address { anchor: Anchor::Slot(slot), ..Address::default() }, ..self }
    }

    #[inline]
    pub fn reg(&self, index: usize) -> Reg {
        self.operands[index].reg()
    }

    /// The first register in this role.
    #[inline]
    pub fn reg_in(&self, role: Role) -> Option<Reg> {
        self.operands.iter().find(|operand| operand.role() == role).map(|operand| operand.reg())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_instruction_fits_one_cache_line() {
        assert!(size_of::<super::MInst>() <= 64);
    }
}

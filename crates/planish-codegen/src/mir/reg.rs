//! Registers, and the roles in which instructions name them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegClass {
    Int,
    /// Floats and vectors.
    Vector,
    Mask,
}

/// Physical registers are numbered 32 to a class, in the order of [`RegClass`]. Higher numbers are virtual.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(u32);

impl Reg {
    pub const PHYSICAL_COUNT: usize = 96;

    pub const fn physical(class: RegClass, encoding: u8) -> Self {
        Self(class as u32 * 32 + encoding as u32)
    }

    #[inline]
    pub const fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline]
    pub const fn from_virtual_index(index: usize) -> Self {
        Self::from_index(index + Self::PHYSICAL_COUNT)
    }

    /// Dense over physical and then virtual registers.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub const fn is_virtual(self) -> bool {
        self.index() >= Self::PHYSICAL_COUNT
    }

    #[inline]
    pub const fn virtual_index(self) -> usize {
        self.index() - Self::PHYSICAL_COUNT
    }

    /// A physical register's number within its class.
    #[inline]
    pub const fn encoding(self) -> u8 {
        self.0 as u8 % 32
    }

    #[inline]
    pub const fn physical_class(self) -> RegClass {
        [RegClass::Int, RegClass::Vector, RegClass::Mask][self.index() / 32]
    }
}

/// Physical registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(pub u128);

impl RegSet {
    pub const EMPTY: Self = Self(0);

    pub const fn of(regs: &[Reg]) -> Self {
        match regs {
            [] => Self::EMPTY,
            [first, rest @ ..] => Self(1 << first.0 | Self::of(rest).0),
        }
    }

    #[inline]
    pub fn contains(self, reg: Reg) -> bool {
        self.0 >> reg.0 & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, reg: Reg) {
        self.0 |= 1 << reg.0;
    }

    pub fn iter(self) -> impl Iterator<Item = Reg> {
        let remaining = std::iter::successors(Some(self.0), |&bits| Some(bits & bits.wrapping_sub(1)));
        remaining.take_while(|&bits| bits != 0).map(|bits| Reg(bits.trailing_zeros()))
    }
}

/// An instruction reads all its uses, then clobbers, then writes its definitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Use,
    /// A use as the base of the instruction's address.
    Base,
    /// A use as the index of the instruction's address.
    Index,
    Def,
    /// Written while uses are still being read, so it shares a register with none of them. Also for temporaries.
    EarlyDef,
    /// Gets the register of the next operand, a `Use`, as x86's two-address instructions need.
    TiedDef,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand(u32);

impl Operand {
    #[inline]
    pub const fn new(reg: Reg, role: Role) -> Self {
        Self(reg.0 << 3 | role as u32)
    }

    #[inline]
    pub const fn reg(self) -> Reg {
        Reg(self.0 >> 3)
    }

    #[inline]
    pub const fn role(self) -> Role {
        match self.0 & 7 {
            0 => Role::Use,
            1 => Role::Base,
            2 => Role::Index,
            3 => Role::Def,
            4 => Role::EarlyDef,
            _ => Role::TiedDef,
        }
    }

    #[inline]
    pub const fn is_def(self) -> bool {
        self.0 & 7 >= Role::Def as u32
    }

    #[inline]
    pub fn set_reg(&mut self, reg: Reg) {
        self.0 = reg.0 << 3 | self.0 & 7;
    }
}

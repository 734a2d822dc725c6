//! Appending the machine instructions that every target has.

use super::{Selection, bytes, uses_int_registers};
use crate::mir::{Address, Anchor, MInst, Operand, Props, Reg, RegClass, Role};
use planish_ir::Type;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mem {
    pub base: Option<Reg>,
    pub index: Option<Reg>,
    pub address: Address,
}

impl Mem {
    pub fn anchored(anchor: Anchor) -> Self {
        Self { address: Address { anchor, ..Address::default() }, ..Self::default() }
    }

    pub fn at(base: Reg, offset: i32) -> Self {
        Self { base: Some(base), ..Self::default() }.plus(offset)
    }

    pub fn indexed(base: Option<Reg>, index: Reg, shift: u8) -> Self {
        Self { base, index: Some(index), address: Address { shift, ..Address::default() } }
    }

    /// Makes this the address of `inst`.
    #[inline]
    pub fn attach_to(self, inst: &mut MInst) {
        if let Some(base) = self.base {
            inst.operands.push(Operand::new(base, Role::Base));
        }
        if let Some(index) = self.index {
            inst.operands.push(Operand::new(index, Role::Index));
        }
        (inst.has_address, inst.address) = (true, self.address);
    }

    pub fn plus(mut self, offset: i32) -> Self {
        self.address.offset += offset;
        self
    }
}

#[inline]
pub fn def(reg: Reg) -> Operand {
    Operand::new(reg, Role::Def)
}

#[inline]
pub fn read(reg: Reg) -> Operand {
    Operand::new(reg, Role::Use)
}

#[inline]
pub fn tied(reg: Reg) -> Operand {
    Operand::new(reg, Role::TiedDef)
}

/// The type that moves `size` bytes, a power of two.
pub fn mover(size: u8) -> Type {
    if size <= 8 { Type::int(u32::from(size) * 8) } else { Type::FLOAT.with_lanes(u32::from(size) / 4) }
}

/// Covers `size` bytes with the fewest moves, each as its offset and size. The last may overlap the one before.
pub fn moves(size: u64, widest: u64) -> impl Iterator<Item = (i32, u8)> {
    let step = 1 << size.clamp(1, widest).ilog2();
    let rest = (!size.is_multiple_of(step)).then(|| (size % step).next_power_of_two());
    let whole = (0..size / step).map(move |index| (index * step, step));
    whole.chain(rest.map(|rest| (size - rest, rest))).map(|(offset, size)| (offset as i32, size as u8))
}

impl Selection<'_> {
    /// Appends an instruction at the current source location.
    #[inline]
    pub fn append(&mut self, inst: MInst) -> &mut MInst {
        self.code.push(MInst { loc: self.loc.into(), ..inst });
        self.last()
    }

    #[inline]
    pub fn last(&mut self) -> &mut MInst {
        self.code.last_mut().expect("an instruction was just emitted")
    }

    #[inline]
    pub fn copy(&mut self, to: Reg, from: Reg) {
        let size = self.out.virtual_reg(if to.is_virtual() { to } else { from }).bytes;
        self.copy_bytes(to, from, size);
    }

    #[inline]
    pub fn copy_bytes(&mut self, to: Reg, from: Reg, size: u8) {
        self.code.push(MInst { loc: self.loc.into(), ..MInst::copy(to, from, size) });
    }

    pub fn pass_in(&mut self, physical: Reg, ty: Type, value: Reg) {
        self.copy_bytes(physical, value, if uses_int_registers(ty) { 8 } else { bytes(ty).max(4) });
    }

    /// A virtual register with what a physical integer register holds now.
    pub fn capture(&mut self, physical: Reg) -> Reg {
        let reg = self.int_reg();
        self.copy(reg, physical);
        reg
    }

    #[inline]
    pub fn int_reg(&mut self) -> Reg {
        self.out.new_reg(RegClass::Int, 8)
    }

    #[inline]
    pub fn vector_reg(&mut self, size: u8) -> Reg {
        self.out.new_reg(RegClass::Vector, size.max(4))
    }

    /// Keeps the last instruction even if its result is unused.
    pub fn keep_last(&mut self) {
        self.keep_from(self.code.len() - 1);
    }

    pub fn keep_from(&mut self, start: usize) {
        self.code[start..].iter_mut().for_each(|inst| inst.props = inst.props.and(Props::SIDE_EFFECTS));
    }
}

//! Addresses, whose offsets and symbols are known only now.

use super::Encoder;
use crate::isa::immediates::steps_for;
use crate::isa::{A, extension, is_pair_offset, is_single_offset, mode};
use crate::regs::{SCRATCH, SP, ZR};
use object::elf;
use planish_codegen::mir::{Address, Anchor, IndexWidth, MInst, Reg, Role};
use planish_object::code::RelocationTarget;

/// `add` and `sub` reach this far in two steps.
const TWO_STEPS: u64 = 1 << 24;

fn symbol(anchor: Anchor) -> Option<RelocationTarget> {
    match anchor {
        Anchor::Global(id) | Anchor::Got(id) => Some(RelocationTarget::Global(id)),
        Anchor::Literal(index) => Some(RelocationTarget::Literal(index)),
        Anchor::JumpTable(index) => Some(RelocationTarget::JumpTable(index)),
        Anchor::None | Anchor::Slot(_) | Anchor::IncomingArgs => None,
    }
}

impl Encoder<'_> {
    pub(super) fn constant(&mut self, to: Reg, value: i64) {
        steps_for(value)
            .iter()
            .for_each(|step| self.put_with(step.op, step.size, &[to, ZR], step.shift, step.immediate));
    }

    /// Either register may be the stack pointer. `from` is not the scratch register.
    pub(super) fn add_constant(&mut self, to: Reg, mut from: Reg, amount: i64) {
        if amount.unsigned_abs() >= TWO_STEPS {
            self.constant(SCRATCH, amount);
            return self.put_with(A::AddExtended, 8, &[to, from, SCRATCH], extension(8, false), 0);
        }
        let (op, high, low) =
            (if amount < 0 { A::SubImm } else { A::AddImm }, amount.abs() & !0xfff, amount.abs() & 0xfff);
        if high != 0 {
            self.put_with(op, 8, &[to, std::mem::replace(&mut from, to)], 0, high);
        }
        if low != 0 || from != to {
            self.put_with(op, 8, &[to, from], 0, low);
        }
    }

    pub(super) fn page(&mut self, to: Reg, address: Address) {
        let kind = match address.anchor {
            Anchor::Got(_) => elf::R_AARCH64_ADR_GOT_PAGE,
            _ => elf::R_AARCH64_ADR_PREL_PG_HI21,
        };
        self.relocate(kind, symbol(address.anchor).expect("only symbols have pages"), address.offset.into());
        self.put(A::Adrp, 8, &[to]);
    }

    pub(super) fn symbol_address(&mut self, to: Reg, target: RelocationTarget, addend: i64) {
        self.relocate(elf::R_AARCH64_ADR_PREL_PG_HI21, target, addend);
        self.put(A::Adrp, 8, &[to]);
        self.relocate(elf::R_AARCH64_ADD_ABS_LO12_NC, target, addend);
        self.put(A::AddImm, 8, &[to, to]);
    }

    /// An access of a symbol whose page is in a register.
    pub(super) fn access_in_page(&mut self, op: A, size: u8, data: Reg, page: Reg, address: Address) {
        let kind = match (address.anchor, size) {
            (Anchor::Got(_), _) => elf::R_AARCH64_LD64_GOT_LO12_NC,
            (_, 1) => elf::R_AARCH64_LDST8_ABS_LO12_NC,
            (_, 2) => elf::R_AARCH64_LDST16_ABS_LO12_NC,
            (_, 4) => elf::R_AARCH64_LDST32_ABS_LO12_NC,
            (_, 8) => elf::R_AARCH64_LDST64_ABS_LO12_NC,
            _ => elf::R_AARCH64_LDST128_ABS_LO12_NC,
        };
        self.relocate(kind, symbol(address.anchor).expect("only symbols have pages"), address.offset.into());
        self.put(op, size, &[data, page]);
    }

    fn in_frame(&self, address: Address) -> Option<(Reg, i64)> {
        let (base, offset) = match address.anchor {
            Anchor::Slot(slot) => self.frame.slot_address(slot),
            Anchor::IncomingArgs if self.in_frame => self.frame.incoming_address(),
            Anchor::IncomingArgs => (SP, 0),
            _ => return None,
        };
        Some((base, offset + i64::from(address.offset)))
    }

    pub(super) fn address_of(&mut self, to: Reg, address: Address) {
        if let Anchor::Got(_) = address.anchor {
            self.page(to, address);
            self.access_in_page(A::Ldr, 8, to, to, address);
        } else if let Some(target) = symbol(address.anchor) {
            self.symbol_address(to, target, address.offset.into());
        } else {
            let (base, offset) = self.in_frame(address).expect("the address has an anchor");
            self.add_constant(to, base, offset);
        }
    }

    pub(super) fn access(&mut self, op: A, inst: &MInst) {
        let data = [inst.reg(0), inst.reg(usize::from(op.is_pair()))];
        self.access_with(op, inst, &data[..1 + usize::from(op.is_pair())]);
    }

    /// Moves `data` to or from the address of `inst`.
    pub(super) fn access_with(&mut self, op: A, inst: &MInst, data: &[Reg]) {
        let (size, address) = (inst.size, inst.address);
        let own = || (inst.reg_in(Role::Base).expect("the address has a base"), address.offset.into());
        let (mut base, mut offset) = self.in_frame(address).unwrap_or_else(own);
        if symbol(address.anchor).is_some() {
            return self.access_in_page(op, size, data[0], base, address);
        } else if let Some(index) = inst.reg_in(Role::Index) {
            let extension = match address.index_width {
                IndexWidth::Whole => extension(8, false),
                width => extension(4, width == IndexWidth::Signed32),
            };
            return self.put_with(op, size, &[data[0], base, index], mode::INDEXED + extension, address.shift.into());
        }
        let fits = |offset| if op.is_pair() { is_pair_offset(offset, size) } else { is_single_offset(offset, size) };
        if !fits(offset) {
            let rest = Some(offset & 0xfff).filter(|&rest| fits(rest)).unwrap_or(0);
            self.add_constant(SCRATCH, base, offset - rest);
            (base, offset) = (SCRATCH, rest);
        }
        self.access_at(op, size, data, base, inst.variant, offset);
    }

    pub(super) fn access_at(&mut self, op: A, size: u8, data: &[Reg], base: Reg, mode: u8, offset: i64) {
        let regs = [data[0], data.get(1).copied().unwrap_or(base), base];
        self.put_with(op, size, &regs, mode, offset);
    }
}

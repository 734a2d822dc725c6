//! What the allocator and the driver ask of the target about one function.

use crate::frame::Frame;
use crate::opcodes::{self, Form, X, variant};
use crate::regs::{self, Cond};
use crate::{encode, peephole};
use planish_codegen::Machine;
use planish_codegen::mir::{Address, Anchor, MFunction, MInst, Props, Reg, RegClass, RegSet, Role, Slot};
use planish_ir::{Context, Result};
use planish_object::code::FunctionCode;
use planish_target::{Feature, Features};
use smallvec::SmallVec;

#[derive(Default)]
pub struct X86Machine {
    pub(crate) features: Features,
    pub(crate) optimize: bool,
    pub(crate) frame: Frame,
    pub(crate) int_order: SmallVec<[Reg; 16]>,
    /// Some register is wider than 128 bits.
    pub(crate) has_wide_vectors: bool,
}

impl X86Machine {
    pub(crate) fn has_avx(&self) -> bool {
        self.features.has(Feature::Avx)
    }
}

impl Machine for X86Machine {
    fn allocation_order(&self, class: RegClass) -> &[Reg] {
        match class {
            RegClass::Int => &self.int_order,
            RegClass::Vector => &regs::VECTOR_ORDER,
            RegClass::Mask => &regs::MASK_ORDER,
        }
    }

    fn callee_saved(&self) -> RegSet {
        regs::CALLEE_SAVED
    }

    fn clobber_set(&self, _: u8) -> RegSet {
        regs::CALLER_SAVED
    }

    fn fold_reload(&self, inst: &mut MInst, index: usize, slot: Slot, bytes: u8) -> bool {
        let Some(row) = X::of(inst).map(X::row) else { return false };
        let Some((count, memory)) = row.form.shape(inst.variant) else { return false };
        let is_tied = inst.operands[0].role() == Role::TiedDef;
        if inst.has_address || row.has(opcodes::NO_FOLD) || inst.size > bytes || (is_tied && index == 1) {
            return false;
        }
        // A tied pair is one operand of a two-address encoding, which SSE's three-operand forms also have.
        let pair_is_one = is_tied && (!row.has(opcodes::SSE) || !matches!(row.form, Form::Rvm | Form::Vm(_)));
        let position = index - usize::from(pair_is_one);
        let commutes = index == 1 && count == 3 && inst.props.has_any(Props::COMMUTES);
        if row.op == X::Cmp && position == 0 && count == 2 {
            inst.variant |= variant::TO_MEMORY;
        } else if position != memory && !commutes {
            return false;
        }
        inst.operands.remove(index);
        inst.has_address = true;
        inst.address = Address { anchor: Anchor::Slot(slot), ..Address::default() };
        inst.props = inst.props.without(Props::COMMUTES).and(Props::LOADS);
        true
    }

    fn lower_frame(&mut self, function: &mut MFunction) -> Result<()> {
        self.frame.lay_out(function)?;
        if self.optimize {
            peephole::after_allocation(function);
            self.frame.shrink_wrap().inspect(|wrap| wrap.prepare(function));
        }
        if self.has_wide_vectors {
            peephole::clear_upper_halves(function);
        }
        Ok(())
    }

    fn encode(&mut self, function: &MFunction, cx: &Context) -> Result<FunctionCode> {
        let widest =
            function.layout.iter().flat_map(|&block| &function.blocks[block].insts).filter(|inst| inst.size == 64);
        if self.has_wide_vectors
            && let Some(op) = widest.filter_map(X::of).find(|op| op.stops_at_256_bits())
        {
            return Err(planish_ir::Error::unsupported(format!("`{}` of 512 bits", op.row().name)));
        }
        if let Some(wrap) = self.frame.shrink_wrap().filter(|_| self.optimize) {
            self.frame.frameless = wrap.frameless_blocks(function);
        }
        Ok(encode::encode(self, function, cx))
    }

    fn mnemonic(&self, inst: &MInst) -> String {
        let Some(row) = X::of(inst).map(X::row) else { return String::new() };
        let is_double = inst.variant & variant::LANE == 8;
        let suffix = if row.has(opcodes::CC) {
            Cond(inst.variant & variant::CONDITION).suffix()
        } else if row.has(opcodes::FLOAT) || row.has(opcodes::PACKED) || row.has(opcodes::FUSED) {
            [["ss", "sd"], ["ps", "pd"]][usize::from(inst.size >= 16)][usize::from(is_double)]
        } else {
            ""
        };
        let is_vex = row.has(opcodes::VEX) && !row.has(opcodes::W_SIZE) && !row.name.starts_with('k');
        let prefix = match () {
            _ if is_vex || row.has(opcodes::EVEX) || (row.has(opcodes::SSE) && self.has_avx()) => "v",
            _ if inst.variant & variant::LOCK != 0 => "lock ",
            _ => "",
        };
        format!("{prefix}{}{suffix}", row.name)
    }

    fn register_name(&self, reg: Reg) -> String {
        regs::name(reg)
    }
}

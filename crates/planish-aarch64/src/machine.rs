//! What the allocator and the driver ask of the target about one function.

use crate::frame::Frame;
use crate::isa::A;
use crate::{encode, regs};
use planish_codegen::Machine;
use planish_codegen::mir::{MFunction, MInst, Reg, RegClass, RegSet, Slot};
use planish_ir::{Context, Result};
use planish_object::code::FunctionCode;
use smallvec::SmallVec;

pub struct AArch64Machine {
    pub(crate) optimize: bool,
    pub(crate) is_in_order: bool,
    pub(crate) frame: Frame,
    pub(crate) int_order: SmallVec<[Reg; regs::INT_ORDER.len()]>,
}

impl Machine for AArch64Machine {
    fn allocation_order(&self, class: RegClass) -> &[Reg] {
        match class {
            RegClass::Int => &self.int_order,
            RegClass::Vector => &regs::VECTOR_ORDER,
            RegClass::Mask => &[],
        }
    }

    fn callee_saved(&self) -> RegSet {
        regs::CALLEE_SAVED
    }

    fn clobber_set(&self, _: u8) -> RegSet {
        regs::CALLER_SAVED
    }

    fn partly_saved(&self) -> (RegSet, u8) {
        (regs::SAVED_VECTORS, 8)
    }

    fn fold_reload(&self, _: &mut MInst, _: usize, _: Slot, _: u8) -> bool {
        false
    }

    fn lower_frame(&mut self, function: &mut MFunction) -> Result<()> {
        self.frame.lay_out(function)?;
        self.frame.shrink_wrap().filter(|_| self.optimize).inspect(|wrap| wrap.prepare(function));
        Ok(())
    }

    fn encode(&mut self, function: &MFunction, cx: &Context) -> Result<FunctionCode> {
        if let Some(wrap) = self.frame.shrink_wrap().filter(|_| self.optimize) {
            self.frame.frameless = wrap.frameless_blocks(function);
        }
        encode::encode(&self.frame, function, cx)
    }

    fn mnemonic(&self, inst: &MInst) -> String {
        A::of(inst).map(|op| op.describe(inst.size, inst.variant)).unwrap_or_default()
    }

    fn register_name(&self, reg: Reg) -> String {
        regs::name(reg)
    }
}

//! What a target supplies. A function goes through `prepare`, `select`, register allocation, `lower_frame`, block
//! placement and `encode`.

use crate::mir::{MFunction, MInst, Reg, RegClass, RegSet, Slot};
use planish_ir::{Context, Function, Result};
use planish_object::code::FunctionCode;
use planish_pass::Analyses;

/// A target's code generator.
pub trait Backend: Sync {
    type Machine: Machine + 'static;

    /// What the target adds to the stages, or replaces in them.
    const PASSES: &'static [crate::MachinePass<Self::Machine>] = &[];

    /// Legalizes the IR and shapes it for selection.
    fn prepare(&self, function: &mut Function, cx: &Context, analyses: &mut Analyses, optimize: bool) -> Result<()>;

    /// Gives machine IR in SSA form, with frequencies and without unreachable blocks.
    fn select(
        &self,
        function: &Function,
        cx: &Context,
        analyses: &mut Analyses,
        optimize: bool,
    ) -> Result<(MFunction, Self::Machine)>;
}

/// A target's state for one function, such as its CPU features and the shape of its frame.
pub trait Machine {
    /// The registers that the allocator may use, best first.
    fn allocation_order(&self, class: RegClass) -> &[Reg];

    /// The registers that cost a save and a restore if the function writes them.
    fn callee_saved(&self) -> RegSet;

    /// The set that a nonzero `MInst::clobbers` stands for.
    fn clobber_set(&self, index: u8) -> RegSet;

    /// The callee-saved registers of which calls keep only the low bytes, and how many.
    fn partly_saved(&self) -> (RegSet, u8) {
        (RegSet::EMPTY, u8::MAX)
    }

    /// Changes `inst` to read operand `index`, a plain `Use`, from `slot`, if the target has such an instruction.
    /// The operand leaves the list, and the others keep their order. `bytes` is the size of the spilled register.
    fn fold_reload(&self, inst: &mut MInst, index: usize, slot: Slot, bytes: u8) -> bool;

    /// After allocation: lays out the slots, and adds the prologue and epilogues.
    fn lower_frame(&mut self, function: &mut MFunction) -> Result<()>;

    /// Emits the blocks of `function.layout`, leaving out jumps to the next block.
    fn encode(&mut self, function: &MFunction, cx: &Context) -> Result<FunctionCode>;

    /// The name of a target's own opcode, for dumps.
    fn mnemonic(&self, inst: &MInst) -> String;

    fn register_name(&self, reg: Reg) -> String;
}

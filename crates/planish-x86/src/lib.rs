//! The x86-64 back end. Internal to planish.

mod abi;
mod costs;
mod encode;
mod frame;
mod legality;
mod machine;
mod opcodes;
mod partial_sums;
mod peephole;
mod regs;
mod select;

pub use costs::X86Costs;
pub use machine::X86Machine;

use legality::X86Legality;
use planish_codegen::mir::MFunction;
use planish_codegen::{Backend, legalize::legalize};
use planish_ir::{Context, Function, Result};
use planish_pass::Analyses;

pub struct X86;

impl Backend for X86 {
    type Machine = X86Machine;

    fn prepare(&self, function: &mut Function, cx: &Context, analyses: &mut Analyses, optimize: bool) -> Result<()> {
        let legality = X86Legality::new(function, cx, analyses.features(function, cx));
        if optimize {
            partial_sums::narrow_terms(function, cx, legality.features);
        }
        legalize(function, cx, &legality, optimize)
    }

    fn select(
        &self,
        function: &Function,
        cx: &Context,
        analyses: &mut Analyses,
        optimize: bool,
    ) -> Result<(MFunction, X86Machine)> {
        select::select(function, cx, analyses, optimize)
    }
}

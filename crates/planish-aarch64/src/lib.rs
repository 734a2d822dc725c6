//! The AArch64 back end. Internal to planish.

mod abi;
mod alignment;
mod costs;
mod encode;
mod frame;
mod isa;
mod legality;
mod machine;
mod pairs;
mod regs;
mod select;
mod timing;
mod writeback;

pub use costs::AArch64Costs;
pub use isa::Instruction;
pub use machine::AArch64Machine;

use legality::AArch64Legality;
use planish_codegen::mir::MFunction;
use planish_codegen::{Backend, Hook, MachinePass, Placement, legalize::legalize};
use planish_ir::{Context, EntityRef, Error, Function, Result, Type, Value};
use planish_pass::Analyses;

pub struct AArch64;

impl Backend for AArch64 {
    type Machine = AArch64Machine;

    const PASSES: &'static [MachinePass<AArch64Machine>] = &[
        MachinePass {
            name: "pair-accesses",
            placement: Placement::At(Hook::PreRegAlloc),
            is_required: false,
            run: pairs::of_accesses,
        },
        MachinePass {
            name: "machine-scheduler",
            placement: Placement::At(Hook::PreRegAlloc),
            is_required: false,
            run: timing::schedule,
        },
        MachinePass {
            name: "fold-steps",
            placement: Placement::At(Hook::PreSched2),
            is_required: false,
            run: writeback::run,
        },
        MachinePass {
            name: "pair-spills",
            placement: Placement::At(Hook::PreEmit),
            is_required: false,
            run: pairs::of_spills,
        },
        MachinePass {
            name: "trim-alignment",
            placement: Placement::At(Hook::PreEmit),
            is_required: false,
            run: alignment::run,
        },
        MachinePass {
            name: "postmisched",
            placement: Placement::At(Hook::PreSched2),
            is_required: false,
            run: timing::schedule,
        },
    ];

    fn prepare(&self, function: &mut Function, cx: &Context, analyses: &mut Analyses, optimize: bool) -> Result<()> {
        legality::check_features(function, cx)?;
        let legality = AArch64Legality { features: analyses.features(function, cx) };
        legalize(function, cx, &legality, optimize)?;
        let is_x87 = |value: Value| function.ty(value) == Type::X86_FP80 && !function.is_erased(value);
        match (0..function.value_count()).map(Value::new).any(is_x87) {
            true => Err(Error::unsupported("the type x86_fp80 on AArch64")),
            false => Ok(()),
        }
    }

    fn select(
        &self,
        function: &Function,
        cx: &Context,
        analyses: &mut Analyses,
        optimize: bool,
    ) -> Result<(MFunction, AArch64Machine)> {
        select::select(function, cx, analyses, optimize)
    }
}

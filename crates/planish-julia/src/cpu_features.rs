//! `CPUFeatures`: answers the program's questions about the CPU.

use crate::calls_of;
use planish_ir::{Context, Function, Intrinsic, Result};
use planish_pass::Analyses;
use planish_target::{Arch, Feature};

pub(crate) fn run(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    for call in calls_of(f, &[Intrinsic::HaveFma]) {
        let name = f.callee(call).map_or(&[][..], |id| &cx.global(id).name);
        let has_fma = analyses.env.target.arch == Arch::AArch64 || analyses.features(f, cx).has(Feature::Fma);
        let answer = f.bool(cx, has_fma && (name.ends_with(b".f32") || name.ends_with(b".f64")));
        planish_rewrite::values::replace_and_erase(f, cx, call, answer);
    }
    Ok(())
}

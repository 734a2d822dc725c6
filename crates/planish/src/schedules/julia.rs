//! `julia<level=N;option;no_option>`
//!
//! `gvn` and `early-cse` simplify and drop dead code as they go, so Julia's `instsimplify` and `dce` beside them are
//! left out. After lowering, `early-cse` does the work of `gvn` and `sccp`.

use super::Schedule;
use crate::ExtensionPoint::*;
use planish_ir::{Error, Result};
use planish_pass::Params;

macro_rules! markers {
    ($($stage:literal)*) => {
        /// They do nothing, and are there for `-print-before` to name.
        pub(crate) const MARKERS: &[&str] = &[$(concat!("Before", $stage), concat!("After", $stage),)*];
    };
}

markers! {
    "Optimization" "EarlySimplification" "EarlyOptimization" "LoopOptimization" "LICM" "LoopSimplification"
    "ScalarOptimization" "Vectorization" "IntrinsicLowering" "Cleanup"
}

/// Never sinks common instructions, which would break the GC lowering of `sret`.
const SIMPLIFY_CFG: &str = "simplifycfg<switch-range-to-icmp;switch-to-lookup;forward-switch-cond>";
const HOISTING_SIMPLIFY_CFG: &str =
    "simplifycfg<switch-range-to-icmp;switch-to-lookup;forward-switch-cond;hoist-common-insts>";

struct Settings {
    level: i64,
    dump_native: bool,
    /// The module need not be a whole image.
    external: bool,
    /// Julia's own passes run.
    own: bool,
}

pub(super) fn schedule(s: &mut Schedule, params: &Params) -> Result<()> {
    let level = params.value("level")?.unwrap_or(2i64).clamp(0, 3);
    let on = |name| params.flag(name, true);
    let (lower_intrinsics, remove_ni) = (on("lower_intrinsics"), on("remove_ni"));
    if lower_intrinsics && !remove_ni {
        return Err(Error::new("`no_remove_ni` needs `no_lower_intrinsics`, since lowering makes pointers integral"));
    }
    let settings = &Settings {
        level,
        external: params.flag("external_use", false),
        dump_native: params.flag("dump_native", false),
        own: !params.flag("llvm_only", false),
    };
    s.stage("Optimization", true, |s| {
        s.stage("EarlySimplification", on("enable_early_simplifications"), |s| early_simplification(s, settings));
        s.add_if(on("always_inline"), "always-inline");
        s.stage("EarlyOptimization", on("enable_early_optimizations"), |s| early_optimization(s, settings));
        s.stage("LoopOptimization", on("enable_loop_optimizations"), |s| loop_optimization(s, settings));
        s.stage("ScalarOptimization", on("enable_scalar_optimizations"), |s| scalar_optimization(s, settings));
        s.stage("Vectorization", on("enable_vector_pipeline") && level >= 2, vectorization);
        s.add_if(params.flag("warn_missed_transformations", false), "transform-warning");
        s.stage("IntrinsicLowering", true, |s| match lower_intrinsics {
            true => intrinsic_lowering(s, settings),
            false => s.add_if(!remove_ni && settings.own, "RemoveNI"),
        });
        s.stage("Cleanup", on("cleanup"), |s| cleanup(s, settings));
    });
    Ok(())
}

impl Schedule<'_> {
    fn stage(&mut self, name: &str, enabled: bool, passes: impl FnOnce(&mut Self)) {
        let shown = &self.options.diagnostics;
        let marked = !shown.print_before.is_empty() || !shown.print_after.is_empty();
        self.add_if(marked, &format!("Before{name}"));
        if enabled {
            passes(self);
        }
        self.add_if(marked, &format!("After{name}"));
    }
}

fn early_simplification(s: &mut Schedule, &Settings { level, own, .. }: &Settings) {
    s.add_if(s.options.diagnostics.verify_each && own, "GCInvariantVerifier<strong>");
    s.add("forceattrs");
    s.extend(PipelineStart);
    s.add("annotation2metadata, constmerge, lower-expect");
    s.add_if(level >= 2 && own, "PropagateJuliaAddrspaces");
    s.add("dce");
    s.add(SIMPLIFY_CFG);
    s.add_if(level >= 1, "sroa<preserve-cfg>");
    s.extend(EarlySimplification);
}

fn early_optimization(s: &mut Schedule, &Settings { level, own, dump_native, external }: &Settings) {
    s.extend(OptimizerEarly);
    s.nest("cgscc", |s| s.extend(CgsccOptimizerLate));
    s.add_if(level >= 2 && own, "AllocOpt");
    s.add_if(level >= 2, "float2int, lower-constant-intrinsics");
    s.add_if(dump_native, "strip-dead-prototypes");
    s.add_if(dump_native && own, if external { "JuliaMultiVersioning<external>" } else { "JuliaMultiVersioning" });
    s.add_if(own, "CPUFeatures");
    s.add_if(
        level >= 2,
        "sroa<preserve-cfg>, instcombine, jump-threading, correlated-propagation, reassociate, early-cse",
    );
    s.add_if(level >= 2 && own, "AllocOpt, SinkAllocations");
    s.add_if(level == 1, "instcombine, early-cse");
    if level >= 1 {
        s.nest("function", |s| s.extend(Peephole));
    }
    s.add("globaldce");
}

fn loop_optimization(s: &mut Schedule, &Settings { level, .. }: &Settings) {
    s.nest("loop", |s| {
        s.add("LowerSIMDLoop");
        s.add_if(level >= 2, "loop-rotate");
        s.extend(LateLoopOptimizations);
    });
    s.stage("LICM", level >= 2, |s| {
        s.add("loop-mssa(licm, JuliaLICM, simple-loop-unswitch<nontrivial>, licm, JuliaLICM)")
    });
    s.add_if(level >= 2, "irce");
    s.stage("LoopSimplification", true, |s| {
        s.nest("loop", |s| {
            s.add_if(level >= 2, "loop-instsimplify, loop-idiom, indvars, loop-deletion, loop-unroll-full");
            s.extend(LoopOptimizerEnd);
        });
    });
}

fn scalar_optimization(s: &mut Schedule, &Settings { level, own, .. }: &Settings) {
    s.add_if(level >= 1 && own, "AllocOpt");
    s.add_if(level == 1, "sroa<modify-cfg>, memcpyopt, sccp, instcombine, adce");
    if level >= 2 {
        s.add("sroa<preserve-cfg>, gvn, memcpyopt, sccp, correlated-propagation, irce");
        s.add("instcombine, jump-threading");
        s.add_if(level >= 3, "gvn");
        s.add("dse");
        s.nest("function", |s| s.extend(Peephole));
        s.add(HOISTING_SIMPLIFY_CFG);
        s.add_if(own, "AllocOpt, SinkAllocations");
        s.add("loop(loop-deletion, loop-instsimplify), loop-distribute");
    }
    s.nest("function", |s| s.extend(ScalarOptimizerLate));
}

fn vectorization(s: &mut Schedule) {
    s.add("inject-tli-mappings, loop-vectorize, loop-load-elim, instcombine");
    s.add(HOISTING_SIMPLIFY_CFG);
    s.add("slp-vectorizer");
    s.nest("function", |s| s.extend(VectorizerStart));
    s.add("vector-combine, adce, loop-unroll");
}

fn intrinsic_lowering(s: &mut Schedule, &Settings { level, own, dump_native, .. }: &Settings) {
    s.add_if(own, "LowerExcHandlers, GCInvariantVerifier<no-strong>, RemoveNI, LateLowerGCFrame");
    s.add_if(level >= 2 && own, "ShrinkWrapGCFrame");
    s.add_if(own, "FinalLowerGC");
    s.add_if(level >= 2, "early-cse<memssa>");
    s.add_if(own, if dump_native { "LowerPTLSPass<imaging>" } else { "LowerPTLSPass" });
    s.add("RemoveJuliaAddrspaces");
    s.add_if(level >= 1, "instcombine");
    s.add_if(level >= 1, HOISTING_SIMPLIFY_CFG);
}

fn cleanup(s: &mut Schedule, &Settings { level, own, .. }: &Settings) {
    s.add_if(level >= 2 && own, "CombineMulAdd");
    s.add_if(level >= 2, "div-rem-pairs");
    s.extend(OptimizerLast);
    s.add("annotation-remarks");
    s.add_if(own, "DemoteFloat16");
    s.add_if(level >= 2, "early-cse<only-with-half>");
}

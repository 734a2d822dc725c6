//! Julia's passes, and the description of the runtime that they lower to. Internal to planish.

mod alloc_opt;
mod cpu_features;
mod escape;
mod final_gc;
mod float16;
mod handlers;
mod late_gc;
mod licm;
mod muladd;
mod roots;
pub mod runtime;
mod safepoints;
mod shrink_wrap;
mod simd;
mod sinking;
mod spaces;
mod tags;
mod task;
mod versions;

use planish_ir::{Context, Function, Module};
use planish_pass::{Analyses, Environment, FunctionPass, ModulePass, PassInfo, Streamable};
use planish_rewrite::loops::LoopPass;
use runtime::for_runtime;

type ForFunctions = PassInfo<dyn FunctionPass>;
type ForModules = PassInfo<dyn ModulePass>;
type ForLoops = PassInfo<dyn LoopPass>;

pub static FUNCTION_PASSES: &[ForFunctions] = &[
    ForFunctions::new("AllocOpt", "removes objects that do not escape, or moves them to the stack", |_| {
        Ok(Box::new(alloc_opt::run))
    }),
    ForFunctions::new("CombineMulAdd", "lets a multiply fuse with the contractible add that uses it", |_| {
        Ok(Box::new(muladd::run))
    }),
    ForFunctions::new("CPUFeatures", "answers `julia.cpu.have_fma`", |_| Ok(Box::new(cpu_features::run))).required(),
    ForFunctions::new(
        "DemoteFloat16",
        "computes `half` and `bfloat` in `float`, rounding after each operation",
        |_| Ok(Box::new(float16::run)),
    )
    .required(),
    ForFunctions::new("FinalLowerGC", "turns frames, allocations and safepoints into the runtime's code", |_| {
        Ok(for_runtime(final_gc::FinalLowerGc))
    })
    .required(),
    ForFunctions::new("GCInvariantVerifier", "checks the rules of Julia's address spaces", |params| {
        let strong = params.flag("strong", false);
        Ok(Box::new(move |f: &mut Function, _: &Context, _: &mut Analyses| spaces::check_invariants(f, strong)))
    })
    .required(),
    ForFunctions::new("LateLowerGCFrame", "finds the roots, gives them frame slots, and expands barriers", |_| {
        Ok(for_runtime(late_gc::LateLowerGcFrame))
    })
    .required(),
    ForFunctions::new("LowerExcHandlers", "turns `julia.except_enter` into a handler and a `setjmp`", |_| {
        Ok(for_runtime(handlers::LowerHandlers))
    })
    .required(),
    ForFunctions::new("LowerPTLSPass", "finds the running task's GC stack", |params| {
        Ok(match params.flag("imaging", false) {
            true => for_runtime(task::LowerTaskAccess::<true>),
            false => for_runtime(task::LowerTaskAccess::<false>),
        })
    })
    .required(),
    ForFunctions::new("PropagateJuliaAddrspaces", "accesses the stack and globals in their own address space", |_| {
        Ok(Box::new(spaces::propagate))
    })
    .required(),
    ForFunctions::new("ShrinkWrapGCFrame", "links the GC frame in only on the paths that need it", |_| {
        Ok(Box::new(shrink_wrap::run))
    }),
    ForFunctions::new("SinkAllocations", "allocates an object only on the paths where it escapes", |_| {
        Ok(for_runtime(sinking::SinkAllocations))
    }),
];

pub static MODULE_PASSES: &[ForModules] = &[
    ForModules::new("JuliaMultiVersioning", "clones an image's functions for several CPUs", |params| {
        Ok(Box::new(versions::MultiVersioning { external: params.flag("external", false) }))
    })
    .required(),
    ForModules::new("RemoveAddrspaces", "maps address spaces, as in `<map=1:0/3:2>`; by default all to 0", |params| {
        Ok(Box::new(params.value("map")?.unwrap_or(spaces::Mapping::All)))
    })
    .required(),
    ForModules::new("RemoveJuliaAddrspaces", "maps Julia's address spaces to 0", |_| {
        Ok(Box::new(spaces::Mapping::Julia))
    })
    .required(),
    ForModules::new("RemoveNI", "makes all pointers integral", |_| {
        let run = |module: &mut Module, _: &Environment| {
            module.cx.layout.remove_non_integral();
            Ok(())
        };
        // It only grants passes more freedom, which those before it must not have.
        Ok(Box::new(Streamable { run, streams: |_, _| true, start: |_| Ok(()) }))
    }),
];

pub static LOOP_PASSES: &[ForLoops] = &[
    ForLoops::new("JuliaLICM", "hoists allocations, barriers and preserve regions", |_| Ok(Box::new(licm::run))),
    ForLoops::new("LowerSIMDLoop", "grants what `@simd` promises", |_| Ok(Box::new(simd::run))),
];

/// The calls of the intrinsics, in layout order.
fn calls_of(f: &Function, intrinsics: &[planish_ir::Intrinsic]) -> Vec<planish_ir::Value> {
    if !intrinsics.iter().any(|&intrinsic| f.may_call(intrinsic)) {
        return Vec::new();
    }
    f.all_insts().filter(|&inst| f.intrinsic(inst).is_some_and(|called| intrinsics.contains(&called))).collect()
}

/// Names a value, if the function has names at all.
fn named(f: &mut Function, value: planish_ir::Value, name: &str) -> planish_ir::Value {
    if f.has_names() {
        f.set_name(value, name.as_bytes());
    }
    value
}

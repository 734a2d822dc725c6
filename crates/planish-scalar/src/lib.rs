//! Scalar transforms. Internal to planish.

mod cfg;
mod combine;
mod dead_code;
mod intrinsics;
mod redundancy;
mod sccp;
mod sroa;

pub use combine::combiner_rules;

use planish_pass::{FunctionPass, ModulePass, PassInfo};
use redundancy::Redundancy;

pub static FUNCTION_PASSES: &[PassInfo<dyn FunctionPass>] = &[
    PassInfo::new("adce", "removes what no effect needs, dead cycles and branches too", |_| {
        Ok(Box::new(dead_code::adce))
    }),
    PassInfo::new(
        "alignment-from-assumptions",
        "raises the alignment of accesses to what `llvm.assume` promises",
        |_| Ok(Box::new(intrinsics::alignment_from_assumptions)),
    ),
    PassInfo::new("dce", "removes unused instructions", |_| Ok(Box::new(dead_code::dce))),
    PassInfo::new("early-cse", "reuses what a dominating instruction computed or loaded", |params| {
        let reach = if params.flag("memssa", false) { 24 } else { 8 };
        Ok(Box::new(Redundancy {
            name: "early-cse",
            reach,
            merge_loads: false,
            insert_loads: false,
            insert_scalars: false,
        }))
    }),
    PassInfo::new("gvn", "removes computations and loads that are redundant on all paths, or all but one", |params| {
        let (insert_scalars, insert_loads) = (params.flag("pre", true), params.flag("load-pre", true));
        Ok(Box::new(Redundancy { name: "gvn", reach: 100, merge_loads: true, insert_loads, insert_scalars }))
    }),
    PassInfo::new(
        "instcombine",
        "rewrites small groups of instructions into fewer, or into canonical form",
        |params| {
            // It always runs to a fixed point, and keeps no loop information.
            let _ = (
                params.value::<u32>("max-iterations")?,
                params.flag("verify-fixpoint", false),
                params.flag("use-loop-info", false),
            );
            Ok(Box::new(combine::instcombine))
        },
    ),
    PassInfo::new("instsimplify", "replaces instructions by constants and values that exist", |_| {
        Ok(Box::new(dead_code::instsimplify))
    }),
    PassInfo::new("lower-constant-intrinsics", "decides `llvm.is.constant` and `llvm.objectsize`", |_| {
        Ok(Box::new(intrinsics::lower_constant_intrinsics))
    }),
    PassInfo::new("lower-expect", "turns `llvm.expect` into branch weights", |_| {
        Ok(Box::new(intrinsics::lower_expect))
    }),
    PassInfo::new("mem2reg", "turns stack slots that are only loaded and stored into values", |_| {
        Ok(Box::new(sroa::mem2reg))
    }),
    PassInfo::new("sccp", "propagates constants along the edges that can be taken", |_| Ok(Box::new(sccp::sccp))),
    PassInfo::new("simplifycfg", "merges blocks, and turns branches into selects, switches and tables", |params| {
        Ok(Box::new(cfg::SimplifyCfg::new(params)?))
    }),
    PassInfo::new("sroa", "splits stack slots into their parts, and turns those into values", |params| {
        // It never needs a new block, so both of LLVM's settings are met.
        let _ = (params.flag("preserve-cfg", true), params.flag("modify-cfg", false));
        Ok(Box::new(sroa::sroa))
    }),
];

pub static MODULE_PASSES: &[PassInfo<dyn ModulePass>] = &[];

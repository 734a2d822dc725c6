//! Scalar transforms. Internal to planish.

mod cfg;
mod combine;
mod correlated;
mod dead_code;
mod demanded_bits;
mod intrinsics;
mod memory;
mod numeric;
mod reassociate;
mod redundancy;
mod sccp;
mod sroa;
mod tail_calls;
mod threading;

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
            only_with_half: params.flag("only-with-half", false),
        }))
    }),
    PassInfo::new("gvn", "removes computations and loads that are redundant on all paths, or all but one", |params| {
        let (insert_scalars, insert_loads) = (params.flag("pre", true), params.flag("load-pre", true));
        Ok(Box::new(Redundancy {
            name: "gvn",
            reach: 100,
            merge_loads: true,
            insert_loads,
            insert_scalars,
            only_with_half: false,
        }))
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
    PassInfo::new("bdce", "removes work on bits that nothing uses", |_| Ok(Box::new(demanded_bits::bdce))),
    PassInfo::new("correlated-propagation", "uses the ranges that branches give to values", |_| {
        Ok(Box::new(correlated::correlated_propagation))
    }),
    PassInfo::new("div-rem-pairs", "computes a remainder from the quotient beside it", |_| {
        Ok(Box::new(numeric::div_rem_pairs))
    }),
    PassInfo::new("dse", "removes writes that nothing reads", |_| Ok(Box::new(memory::dead_store_elimination))),
    PassInfo::new("float2int", "does exact float arithmetic on integers as integers", |_| {
        Ok(Box::new(numeric::float_to_int))
    }),
    PassInfo::new("jump-threading", "skips a branch on the paths that decide it", |_| {
        Ok(Box::new(threading::jump_threading))
    }),
    PassInfo::new("libcalls-shrinkwrap", "calls math functions only when they must set `errno`", |_| {
        Ok(Box::new(numeric::shrink_wrap_library_calls))
    }),
    PassInfo::new("memcpyopt", "shortens chains of copies, and merges stores into `memset`", |_| {
        Ok(Box::new(memory::memcpyopt))
    }),
    PassInfo::new("mldst-motion", "merges the stores that both arms of a branch end with", |_| {
        Ok(Box::new(memory::merge_diamond_stores))
    }),
    PassInfo::new("reassociate", "regroups sums and products", |_| Ok(Box::new(reassociate::reassociate))),
    PassInfo::new("tailcallelim", "marks tail calls, and turns tail recursion into loops", |_| {
        Ok(Box::new(tail_calls::tail_call_elimination))
    }),
    PassInfo::<dyn FunctionPass>::new("print-memoryssa", "shows memory SSA, as `print<memoryssa>`", |_| {
        Ok(Box::new(memory::print_memory_ssa))
    })
    .required(),
];

pub static MODULE_PASSES: &[PassInfo<dyn ModulePass>] = &[];

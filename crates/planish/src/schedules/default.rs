//! `default<O2>`, for front ends like C's.
//!
//! It leaves out LLVM's slots for `called-value-propagation` and `rpo-function-attrs`, whose results no later pass
//! reads, and for the `mem2reg` after `globalopt`, which makes no slots.

use super::Schedule;
use crate::ExtensionPoint::*;
use crate::Level;
use planish_ir::{Error, Result};
use planish_pass::Params;

struct Settings {
    level: Level,
    inline_threshold: i32,
    unroll: bool,
    vectorize_loops: bool,
    interleave: bool,
    slp: bool,
    load_pre: bool,
    merge_functions: bool,
}

pub(super) fn schedule(s: &mut Schedule, params: &Params) -> Result<()> {
    let given: Vec<Level> = Level::ALL.iter().filter(|row| params.flag(row.1, false)).map(|row| row.0).collect();
    let [level] = given[..] else { return Err(Error::new("`default` needs one level, as in `default<O2>`")) };
    let vectorizes = level.speed() >= 2 && level != Level::Oz;
    let tuning = &s.options.tuning;
    let inline_threshold = params.value("inline-threshold")?.or(tuning.inline_threshold).unwrap_or(match level {
        Level::O3 => 275,
        Level::Os => 75,
        Level::Oz => 25,
        _ => 225,
    });
    let settings = &Settings {
        level,
        inline_threshold,
        unroll: params.flag("unroll", tuning.unroll.unwrap_or(true)),
        vectorize_loops: params.flag("vectorize-loops", tuning.vectorize_loops.unwrap_or(vectorizes)),
        interleave: params.flag("interleave", tuning.interleave.unwrap_or(true)),
        slp: params.flag("slp", tuning.slp.unwrap_or(vectorizes)),
        load_pre: params.flag("load-pre", tuning.load_pre.unwrap_or(true)),
        merge_functions: params.flag("merge-functions", tuning.merge_functions.unwrap_or(false)),
    };
    if level == Level::O0 {
        s.add("annotation2metadata, forceattrs, always-inline");
        s.add_if(settings.merge_functions, "mergefunc");
        s.extend(EnabledOnOptLevel0);
        return Ok(());
    }
    s.extend(PipelineStart);
    s.add("lower-expect, simplifycfg, sroa, early-cse");
    s.extend(EarlySimplification);
    s.add("annotation2metadata, forceattrs, inferattrs");
    s.extend(OptimizerEarly);
    s.add_if(level == Level::O3, "callsite-splitting");
    s.add("ipsccp, globalopt, deadargelim, instcombine, simplifycfg, globals-aa");
    s.add("always-inline");
    s.nest("cgscc", |s| {
        s.add(&format!("inline<threshold={}>", settings.inline_threshold));
        s.extend(CgsccOptimizerLate);
        s.nest("function", |s| simplification(s, settings));
        s.add("function-attrs");
    });
    s.add_if(level.speed() >= 2, "elim-avail-extern");
    s.add("globaldce, globalopt, globals-aa, float2int, lower-constant-intrinsics");
    s.add(rotation(level));
    s.add("loop-distribute");
    vectorization(s, settings);
    s.add(if level.speed() >= 2 { "globaldce, constmerge" } else { "strip-dead-prototypes" });
    s.add_if(settings.merge_functions, "mergefunc");
    s.add("loop-sink, instsimplify, div-rem-pairs, simplifycfg");
    s.extend(OptimizerLast);
    Ok(())
}

fn rotation(level: Level) -> &'static str {
    if level == Level::Oz { "loop-rotate<no-header-duplication>" } else { "loop-rotate" }
}

fn simplification(s: &mut Schedule, settings: &Settings) {
    let (level, thorough) = (settings.level, settings.level.speed() >= 2);
    s.add("sroa, early-cse<memssa>");
    s.add_if(thorough, "jump-threading, correlated-propagation");
    s.add("simplifycfg, instcombine");
    s.extend(Peephole);
    s.add_if(!level.is_for_size(), "libcalls-shrinkwrap");
    s.add_if(thorough, "tailcallelim");
    s.add("simplifycfg, reassociate");
    s.nest("loop", |s| {
        s.add("loop-instsimplify, loop-simplifycfg, licm<no-allowspeculation>");
        s.add(rotation(level));
        s.add("licm");
        s.add(if level == Level::O3 { "simple-loop-unswitch<nontrivial>" } else { "simple-loop-unswitch" });
    });
    s.add("simplifycfg, instcombine");
    s.nest("loop", |s| {
        s.add("loop-idiom, indvars");
        s.extend(LateLoopOptimizations);
        s.add("loop-deletion");
        s.add_if(settings.unroll, "loop-unroll-full");
        s.extend(LoopOptimizerEnd);
    });
    s.add("sroa");
    s.add_if(thorough, if settings.load_pre { "mldst-motion, gvn" } else { "mldst-motion, gvn<no-load-pre>" });
    s.add("sccp, bdce, instcombine");
    s.add_if(thorough, "jump-threading, correlated-propagation");
    s.add("adce, memcpyopt");
    s.add_if(thorough, "dse, licm");
    s.extend(ScalarOptimizerLate);
    s.add("simplifycfg<hoist-common-insts;sink-common-insts>, instcombine");
}

fn vectorization(s: &mut Schedule, settings: &Settings) {
    s.nest("function", |s| s.extend(VectorizerStart));
    s.add("inject-tli-mappings");
    let forced = |enabled: bool| if enabled { "no-" } else { "" };
    let (interleave, vectorize) = (forced(settings.interleave), forced(settings.vectorize_loops));
    s.add(&format!("loop-vectorize<{interleave}interleave-forced-only;{vectorize}vectorize-forced-only>"));
    s.add("loop-load-elim, early-cse, instcombine");
    s.add(
        "simplifycfg<switch-range-to-icmp;switch-to-lookup;forward-switch-cond;hoist-common-insts;sink-common-insts>",
    );
    s.add_if(settings.slp, "slp-vectorizer");
    s.add("vector-combine, instcombine");
    s.add_if(settings.unroll, "loop-unroll, sroa");
    s.add("instcombine, licm, transform-warning, alignment-from-assumptions");
}

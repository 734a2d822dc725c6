//! Loop transforms. Internal to planish.

mod deletion;
mod distribute;
mod forms;
mod idiom;
mod indvars;
mod irce;
mod licm;
mod likelihood;
mod reduce;
mod rotate;
mod sink;
mod unroll;
mod unswitch;

use planish_pass::{FunctionPass, ModulePass, PassInfo};
use planish_rewrite::loops::LoopPass;

pub static LOOP_PASSES: &[PassInfo<dyn LoopPass>] = &[
    PassInfo::new("licm", "moves invariant code out of loops, and keeps memory in registers", |params| {
        Ok(Box::new(licm::Licm { speculates: params.flag("allowspeculation", true) }))
    }),
    PassInfo::new("loop-rotate", "moves a loop's test to its end", |params| {
        Ok(Box::new(rotate::Rotate { copies_header: params.flag("header-duplication", true) }))
    }),
    PassInfo::new("simple-loop-unswitch", "decides invariant branches before the loop", |params| {
        let (trivial, nontrivial) = (params.flag("trivial", true), params.flag("nontrivial", false));
        Ok(Box::new(unswitch::Unswitch { trivial, nontrivial }))
    }),
    PassInfo::new("indvars", "merges and widens induction variables, and computes their final values", |_| {
        Ok(Box::new(indvars::run))
    }),
    PassInfo::new("loop-idiom", "turns loops of stores into memset and memcpy", |_| Ok(Box::new(idiom::run))),
    PassInfo::new("loop-deletion", "removes loops that do nothing, and back edges that are never taken", |_| {
        Ok(Box::new(deletion::run))
    }),
    PassInfo::new("loop-instsimplify", "simplifies the instructions of a loop", |_| {
        Ok(Box::new(forms::simplify_insts))
    }),
    PassInfo::new("loop-simplifycfg", "folds the constant branches of a loop and merges its blocks", |_| {
        Ok(Box::new(forms::simplify_blocks))
    }),
    PassInfo::new("loop-unroll-full", "unrolls short loops wholly, and peels first iterations", |_| {
        Ok(Box::new(unroll::fully))
    }),
];

pub static FUNCTION_PASSES: &[PassInfo<dyn FunctionPass>] = &[
    PassInfo::new("loop-simplify", "gives each loop a preheader, one back edge and exits of its own", |_| {
        Ok(Box::new(forms::loop_simplify))
    }),
    PassInfo::new("lcssa", "routes the values that leave a loop through phis", |_| Ok(Box::new(forms::lcssa))),
    PassInfo::new("irce", "tests a loop's range checks once, before it", |_| Ok(Box::new(irce::run))),
    PassInfo::new("loop-unroll", "unrolls loops, also where the count is known only at run time", |params| {
        let (partial, runtime) = (params.flag("partial", true), params.flag("runtime", true));
        Ok(Box::new(unroll::Unroll { partial, runtime }))
    }),
    PassInfo::new("loop-reduce", "rewrites a loop's addresses and test over few induction variables", |_| {
        Ok(Box::new(reduce::run))
    }),
    PassInfo::new("loop-distribute", "cuts a loop in two around a dependence, where its metadata asks", |_| {
        Ok(Box::new(distribute::run))
    }),
    PassInfo::new("loop-sink", "moves code from a preheader to where the loop rarely uses it", |_| {
        Ok(Box::new(sink::run))
    }),
];

pub static MODULE_PASSES: &[PassInfo<dyn ModulePass>] = &[];

//! A transform removes the hint that asked for it, so one that is still there was not done.

use planish_analysis::control::Loops;
use planish_ir::{Context, Function, Result};
use planish_pass::Analyses;
use planish_rewrite::loops::Hints;

const REQUESTS: [(&str, &[&str]); 3] = [
    ("unrolled", &["llvm.loop.unroll.enable", "llvm.loop.unroll.full"]),
    ("vectorized", &["llvm.loop.vectorize.enable"]),
    ("distributed", &["llvm.loop.distribute.enable"]),
];

pub fn run(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    if f.next_block(f.entry()).is_none() {
        return Ok(());
    }
    let loops = analyses.get::<Loops>(f, cx);
    for latch in loops.iter().filter_map(|id| loops.latch(f, id)) {
        let hints = Hints::of(f, cx, latch);
        for (done, _) in REQUESTS.iter().filter(|request| request.1.iter().any(|name| hints.is_set(name))) {
            eprintln!("warning: @{}: a loop was not {done} as its metadata asks", cx.global(f.id()).display_name());
        }
    }
    Ok(())
}

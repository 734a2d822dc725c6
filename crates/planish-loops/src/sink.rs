//! Moves instructions from a preheader into the one block of the loop that uses them, if that runs less often.

use planish_analysis::control::{BlockFrequencies, Loops};
use planish_ir::{Context, Function, Op, Place, Result};
use planish_pass::Analyses;

/// Estimates are rough, and a wrong one costs much more here than it gains.
const MARGIN: f32 = 4.0;

pub fn run(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let loops = analyses.get::<Loops>(f, cx);
    for id in loops.iter().filter(|&id| loops.blocks(id).len() > 1) {
        let mut entries = f.preds(loops.header(id)).iter().filter(|&&pred| !loops.contains(id, pred));
        let (Some(&before), None) = (entries.next(), entries.next()) else { continue };
        let mut next = f.prev(f.terminator(before));
        while let Some(inst) = next.filter(|&inst| !f.is_phi(inst)) {
            next = f.prev(inst);
            let Some(block) = f.users(inst).next().map(|user| f.block(user)).filter(|&block| loops.contains(id, block))
            else {
                continue;
            };
            let is_pure = f.is_speculatable(cx, inst) && f.op(inst) != Op::Freeze;
            if is_pure && f.users(inst).all(|user| f.block(user) == block && !f.is_phi(user)) {
                let frequencies = analyses.get::<BlockFrequencies>(f, cx);
                if MARGIN * frequencies.frequency(block) < frequencies.frequency(before) {
                    f.place(inst, Place::Before(f.insertion_point(block)));
                    analyses.env.count("loop-sink", "instructions sunk", 1);
                }
            }
        }
    }
    Ok(())
}

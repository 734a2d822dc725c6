//! Turns `while` loops into guarded `do` loops: the header is copied into the preheader, and becomes the latch.

use crate::forms::{merge_twin_phis, resolve_next_values, separate_nest, thread_latch};
use planish_analysis::control::SimpleLoop;
use planish_ir::{Block, Context, Function, Op, Place, Result, Value, Word};
use planish_rewrite::loops::{LoopContext, LoopPass, close_values, fold_trivial_phis, inst_size, is_failure};
use planish_rewrite::values::{CloneMap, Effort, fold_terminator, is_removable, simplify};
use smallvec::SmallVec;

const MAX_HEADER: usize = 20;

pub struct Rotate {
    pub copies_header: bool,
}

impl LoopPass for Rotate {
    fn run(&self, f: &mut Function, cx: &Context, at: &mut LoopContext) -> Result<()> {
        let current = at.current;
        resolve_next_values(f, cx, current);
        merge_twin_phis(f, cx, current);
        if thread_latch(f, current).or_else(|| separate_nest(f, cx, current)).is_some() {
            at.revisit = true;
            return Ok(());
        }
        let ends_loop =
            |f: &Function, block| f.succs(block).iter().any(|&succ| !current.contains(succ) && !is_failure(f, succ));
        let is_rotated =
            ends_loop(f, current.latch) || (current.is_exiting(f, current.latch) && !ends_loop(f, current.header));
        if is_rotated || fold_latch(f, cx, current) || !self.copies_header {
            return Ok(());
        }
        let size: usize = f.insts(current.header).map(|inst| inst_size(f, inst)).sum();
        let can_copy = |inst: Value| CloneMap::can_clone(f, cx, inst, |block| block == current.header);
        if current.exit_test(f, current.header).is_some()
            && size <= MAX_HEADER
            && !f.is_address_taken(current.header)
            && f.insts(current.header).all(can_copy)
        {
            // A check at the top is only on the way to the loop's real test.
            let is_test = |&block: &Block| current.runs_each_iteration(block) && ends_loop(f, block);
            let way = current.blocks().iter().position(is_test).map_or(&[][..], |index| &current.blocks()[..=index]);
            let way_size: usize = way.iter().flat_map(|&block| f.insts(block)).map(|inst| inst_size(f, inst)).sum();
            at.revisit = way.len() > 1 && way_size <= MAX_HEADER;
            rotate(f, cx, current);
            at.analyses.env.count("loop-rotate", "loops rotated", 1);
        }
        Ok(())
    }
}

/// Where the latch only steps a counter after the test, steps it before, so that the test is the latch.
fn fold_latch(f: &mut Function, cx: &Context, current: SimpleLoop) -> bool {
    const MAX_STEPS: usize = 3;
    let (latch, end) = (current.latch, f.terminator(current.latch));
    let Some(test) = f.single_pred(latch).filter(|&pred| current.exit_test(f, pred).is_some() && current.owns(pred))
    else {
        return false;
    };
    let steps: SmallVec<[Value; 4]> = f.insts(latch).take_while(|&inst| inst != end).take(MAX_STEPS + 1).collect();
    let is_cheap = |&inst: &Value| {
        let is_step = matches!(f.op(inst), Op::Binary(op) if !op.is_float() && !op.is_division())
            || matches!(f.op(inst), Op::Gep(_) | Op::Cast(_));
        is_step && f.is_speculatable(cx, inst)
    };
    if f.op(end) != Op::Br
        || steps.len() > MAX_STEPS
        || !steps.iter().all(is_cheap)
        || f.is_address_taken(latch)
        || f.succs(test).iter().any(|&succ| succ != latch && is_failure(f, succ))
    {
        return false;
    }
    let branch = f.terminator(test);
    steps.iter().for_each(|&inst| f.place(inst, Place::Before(branch)));
    f.set_attachment(branch, Word::LOOP, f.attachment(end, Word::LOOP));
    let phis: SmallVec<[(Value, Value); 8]> =
        f.phis(current.header).map(|phi| (phi, current.start_and_next(f, phi).1)).collect();
    f.replace_succ(test, latch, current.header);
    phis.into_iter().for_each(|(phi, next)| f.add_incoming(phi, test, next));
    f.erase_block(latch);
    true
}

fn rotate(f: &mut Function, cx: &Context, current: SimpleLoop) {
    let SimpleLoop { preheader, header, latch, .. } = current;
    let (end, succs) = (f.terminator(header), [f.succs(header)[0], f.succs(header)[1]]);
    let body = succs[usize::from(!current.contains(succs[0]))];
    // What is invariant needs no copy, and would only hide behind a phi.
    let mut insts = f.walk(header);
    while let Some(inst) = insts.next(f) {
        if f.is_speculatable(cx, inst)
            && f.op(inst).call_info().is_none()
            && f.operands(inst).iter().all(|&operand| current.is_invariant(f, operand))
        {
            f.place(inst, Place::Before(f.terminator(preheader)));
        }
    }
    let values: SmallVec<[Value; 16]> = f.insts(header).take_while(|&inst| inst != end).collect();
    let exits = current.exit_blocks(f);
    close_values(f, current, &values);
    fold_trivial_phis(f, body);

    let (mut map, place) = (CloneMap::default(), Place::Before(f.terminator(preheader)));
    for &value in &values {
        if f.is_phi(value) {
            map.values.insert(value, current.start_and_next(f, value).0);
            continue;
        }
        let copy = map.clone_inst(f, cx, value, place);
        if let Some(simpler) = simplify(f, cx, copy, Effort::Quick).filter(|_| is_removable(f, cx, copy)) {
            f.erase(copy);
            map.values.insert(value, simpler);
        }
    }
    let guard = f.set_terminator(preheader, Op::CondBr, &[map.value(f.operand(end, 0))], &succs);
    f.set_loc(guard, f.loc(end));
    let exit = succs[usize::from(succs[0] == body)];
    for phi in f.phis(exit).collect::<SmallVec<[Value; 8]>>() {
        let input = f.incoming_from(phi, header).expect("the header leads to the exit");
        f.add_incoming(phi, preheader, map.value(input));
    }
    for &value in &values {
        if f.uses(value).any(|at| f.use_block(at) != header) {
            let phi = f.insert(Place::Start(body), Op::Phi, f.ty(value), &[]);
            f.replace_uses_if(value, phi, |f, at| f.use_block(at) != header);
            f.add_incoming(phi, preheader, map.value(value));
            f.add_incoming(phi, header, value);
        }
    }
    let hints = f.attachment(f.terminator(latch), Word::LOOP);
    f.set_attachment(f.terminator(latch), Word::LOOP, None);
    f.set_attachment(end, Word::LOOP, hints);
    if f.op(f.terminator(latch)) == Op::Br {
        f.merge_into_pred(header);
    } else {
        fold_trivial_phis(f, header);
        f.move_block(header, Some(latch));
    }
    // Leaving the loop in simplified form saves the adaptor a round of analyses.
    if !fold_terminator(f, cx, preheader) {
        f.split_edge(preheader, usize::from(succs[1] == body));
        let inside: SmallVec<[Block; 4]> = f.preds(exit).iter().copied().filter(|&pred| pred != preheader).collect();
        if inside.iter().all(|&pred| f.op(f.terminator(pred)) == Op::CondBr && current.contains(pred)) {
            f.split_preds(exit, &inside);
        }
    }
    exits.into_iter().for_each(|exit| fold_trivial_phis(f, exit));
}

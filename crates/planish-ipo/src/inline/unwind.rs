//! Makes code that was inlined at an invoke unwind to that invoke's landing pad.

use planish_ir::{Block, Builder, CallInfo, Context, Function, Op, TailKind, Value};

/// `home` still ends in the invoke, and `copies` are the inlined blocks.
pub(super) fn forward(f: &mut Function, cx: &Context, home: Block, pad_block: Block, copies: &[Block]) {
    let pad = f.first_non_phi(pad_block);
    let inputs: Vec<(Value, Value)> =
        f.phis(pad_block).filter_map(|phi| Some((phi, f.incoming_from(phi, home)?))).collect();
    let mut resumes = Vec::new();
    for &block in copies {
        let end = f.terminator(block);
        resumes.extend((f.op(end) == Op::Resume).then_some(end));
        let first = f.first_non_phi(block);
        if let (Op::LandingPad { cleanup }, Op::LandingPad { cleanup: outer }) = (f.op(first), f.op(pad)) {
            f.set_op(first, Op::LandingPad { cleanup: cleanup || outer });
            f.set_operands(first, &[f.operands(first), f.operands(pad)].concat());
        }
        let can_unwind = |&inst: &Value| {
            let is_plain_asm = || matches!(f.op(f.operand(inst, 0)), Op::InlineAsm(id) if !cx.asm(id).unwind);
            matches!(f.op(inst), Op::Call(_)) && f.may_throw(cx, inst) && f.intrinsic(inst).is_none() && !is_plain_asm()
        };
        for call in f.insts_rev(block).filter(can_unwind).collect::<Vec<_>>() {
            let Op::Call(info) = f.op(call) else { continue };
            let rest = f.split_block(f.next(call).expect("a call does not end its block"));
            f.erase(f.terminator(block));
            f.set_op(call, Op::Invoke(CallInfo { tail: TailKind::None, ..info }));
            inputs.iter().for_each(|&(phi, input)| f.add_incoming(phi, block, input));
            f.set_succs(block, &[rest, pad_block]);
        }
    }
    if resumes.is_empty() {
        return;
    }
    // A resume joins the outer handler just past its landing pad.
    let handler = f.split_block(f.next(pad).expect("a landing pad does not end its block"));
    for (outer, input) in inputs.iter().map(|&(phi, input)| (phi, Some(input))).chain([(pad, None)]) {
        let ty = f.ty(outer);
        let merged = Builder::before(f, cx, pad).phi(handler, ty, &[]);
        f.replace_uses(outer, merged);
        f.add_incoming(merged, pad_block, outer);
        for &resume in &resumes {
            f.add_incoming(merged, f.block(resume), input.unwrap_or_else(|| f.operand(resume, 0)));
        }
    }
    resumes.into_iter().for_each(|resume| _ = f.set_jump(f.block(resume), handler));
}

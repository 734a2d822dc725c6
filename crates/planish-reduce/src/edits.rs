//! The edits that make a module smaller.

use planish_ir::{Constant, Context, Flags, Function, GlobalKind, Linkage, Module, Op, Type, Value};
use std::collections::HashSet;

/// An edit asks this, at each place where it applies, whether to make it there.
type Pick<'a> = &'a mut dyn FnMut() -> bool;
pub(crate) type Edit = fn(&mut Module, Pick);

pub(crate) static EDITS: &[Edit] = &[
    drop_definitions,
    drop_unused_globals,
    drop_annotations,
    |module, pick| in_bodies(module, |f, _| straighten_branches(f, pick, 0)),
    |module, pick| in_bodies(module, |f, _| straighten_branches(f, pick, 1)),
    |module, pick| in_bodies(module, |f, cx| replace_instructions(f, pick, |f, inst| Some(zero(f, cx, f.ty(inst))))),
    |module, pick| in_bodies(module, |f, _| replace_instructions(f, pick, |f, inst| like_operands(f, inst).next())),
    |module, pick| in_bodies(module, |f, _| replace_instructions(f, pick, |f, inst| like_operands(f, inst).nth(1))),
    |module, pick| {
        in_bodies(module, |f, _| replace_instructions(f, pick, |f, inst| f.args().find(|&arg| f.ty(arg) == f.ty(inst))))
    },
    |module, pick| in_bodies(module, |f, cx| zero_operands(f, cx, pick)),
    |module, pick| in_bodies(module, |f, _| merge_blocks(f, pick)),
];

fn in_bodies(module: &mut Module, mut edit: impl FnMut(&mut Function, &Context)) {
    let (bodies, cx) = module.functions_mut();
    bodies.into_iter().for_each(|body| edit(body, cx));
}

fn zero(f: &mut Function, cx: &Context, ty: Type) -> Value {
    if ty == Type::VOID { f.poison(ty) } else { f.zero(cx, ty) }
}

fn like_operands(f: &Function, inst: Value) -> impl Iterator<Item = Value> {
    f.operands(inst).iter().copied().filter(move |&operand| operand != inst && f.ty(operand) == f.ty(inst))
}

fn drop_definitions(module: &mut Module, pick: Pick) {
    for id in module.cx.global_ids().to_vec() {
        let is_function = module.body(id).is_some();
        let global = module.cx.global_mut(id);
        match &mut global.kind {
            GlobalKind::Variable { init: Some(init), .. } if !init.is_zero() && pick() => {
                *init = Constant::zero(init.ty)
            }
            GlobalKind::Function { personality, .. } if is_function && pick() => {
                (*personality, global.linkage, global.comdat, global.attachments) =
                    (None, Linkage::External, None, Vec::new());
                module.delete_body(id);
            }
            _ => {}
        }
    }
}

fn drop_unused_globals(module: &mut Module, pick: Pick) {
    let cx = &module.cx;
    let mut used: HashSet<_> = module.functions().flat_map(|body| body.referenced_globals(cx)).collect();
    cx.global_ids()
        .iter()
        .filter_map(|&id| cx.global(id).operand())
        .for_each(|operand| cx.visit_globals(operand, &mut |id| _ = used.insert(id)));
    module.retain_globals(|id| used.contains(&id) || !pick());
}

fn drop_annotations(module: &mut Module, pick: Pick) {
    module.cx.named_metadata.retain(|_| !pick());
    for id in module.cx.global_ids().to_vec() {
        module.cx.global_mut(id).attachments.retain(|_| !pick());
    }
    in_bodies(module, |f, _| {
        f.clear_debug_records();
        for inst in f.all_insts().collect::<Vec<_>>() {
            if (f.flags(inst) != Flags::NONE || f.loc(inst).is_some() || !f.attachments(inst).is_empty()) && pick() {
                f.set_flags(inst, Flags::NONE);
                f.set_loc(inst, None);
                f.set_attachments(inst, &[]);
            }
        }
    });
}

/// Makes branches always go to their first successor, or to their last.
fn straighten_branches(f: &mut Function, pick: Pick, side: usize) {
    for block in f.blocks().collect::<Vec<_>>() {
        if let (&[first, .., last], Op::CondBr | Op::Switch) = (f.succs(block), f.op(f.terminator(block)))
            && pick()
        {
            f.set_jump(block, [first, last][side]);
        }
    }
    f.remove_unreachable_blocks();
}

fn replace_instructions(f: &mut Function, pick: Pick, mut by: impl FnMut(&mut Function, Value) -> Option<Value>) {
    for inst in f.all_insts().filter(|&inst| !f.op(inst).is_terminator()).collect::<Vec<_>>() {
        if let Some(other) = by(f, inst)
            && pick()
        {
            f.replace(inst, other);
        }
    }
}

fn zero_operands(f: &mut Function, cx: &Context, pick: Pick) {
    for inst in f.all_insts().collect::<Vec<_>>() {
        for index in 0..f.operands(inst).len() {
            if !f.is_constant(f.operand(inst, index)) && pick() {
                let zero = zero(f, cx, f.ty(f.operand(inst, index)));
                f.set_operand(inst, index, zero);
            }
        }
    }
}

fn merge_blocks(f: &mut Function, pick: Pick) {
    for block in f.blocks().collect::<Vec<_>>() {
        let follows_jump = f.single_pred(block).is_some_and(|pred| pred != block && f.op(f.terminator(pred)) == Op::Br);
        if follows_jump && !f.is_address_taken(block) && pick() {
            f.merge_into_pred(block);
        }
    }
}

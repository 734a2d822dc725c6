//! Finds what is about to be hoisted already computed before the loop. Later loop passes can then tell that a bound
//! and a guard test the same value.

use planish_analysis::control::SimpleLoop;
use planish_analysis::facts::{Aliases, Location, base_and_offset};
use planish_ir::{Block, Context, Function, Op, Value};

const MAX_USERS: usize = 8;
const MAX_LOOKBACK: usize = 48;

pub fn before_loop(
    f: &Function,
    cx: &Context,
    current: SimpleLoop,
    aliases: &mut Aliases,
    inst: Value,
) -> Option<Value> {
    if let Op::Load(_) = f.op(inst) {
        return loaded_before(f, cx, current, aliases, inst);
    }
    // The tree may be stale about other loops.
    let precedes = |block: Block| {
        block == current.preheader
            || (current.tree.dominates(block, current.preheader)
                && current.loops.innermost(block) == current.loops.parent(current.id))
    };
    let is_same =
        |&other: &Value| (f.op(other), f.ty(other), f.operands(other)) == (f.op(inst), f.ty(inst), f.operands(inst));
    let variable =
        f.operands(inst).iter().find(|&&operand| !f.is_constant(operand)).filter(|_| !f.may_read(cx, inst))?;
    f.users(*variable).take(MAX_USERS).filter(is_same).find(|&other| precedes(f.block(other)))
}

fn loaded_before(f: &Function, cx: &Context, current: SimpleLoop, aliases: &mut Aliases, load: Value) -> Option<Value> {
    let location = Location::of_access(f, cx, load)?;
    let blocks = std::iter::successors(Some(current.preheader), |&block| f.single_pred(block));
    for inst in blocks.flat_map(|block| f.insts_rev(block)).take(MAX_LOOKBACK) {
        if f.op(inst) == f.op(load) && f.ty(inst) == f.ty(load) {
            if base_and_offset(f, cx, f.operand(inst, 0)) == (location.base, location.offset) {
                return Some(inst);
            }
        } else if f.may_write(cx, inst) && aliases.may_write_before_load(f, cx, inst, &location) {
            break;
        }
    }
    None
}

//! `mldst-motion`: where both ways into a block end by storing to one place, the block does it once.

use planish_analysis::facts::{Aliases, Location, base_and_offset};
use planish_ir::{Block, Builder, Context, Function, ModRef, Op, Place, Result, Value};
use planish_pass::Analyses;
use planish_rewrite::values::{erase_with_dead_operands, merge_into};

const LOOKBACK: usize = 12;

/// The stores near the end of a block that could be its last act.
fn sinkable<'a>(f: &'a Function, cx: &'a Context, block: Block) -> impl Iterator<Item = Value> + 'a {
    let is_plain_store = |inst: &Value| matches!(f.op(*inst), Op::Store(access) if access.is_simple());
    f.insts_rev(block).skip(1).take(LOOKBACK).take_while(|&inst| f.always_continues(cx, inst)).filter(is_plain_store)
}

pub fn merge_diamond_stores(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let is_join = |&block: &Block| {
        f.preds(block).len() == 2 && f.preds(block).iter().all(|&arm| arm != block && f.op(f.terminator(arm)) == Op::Br)
    };
    let (joins, mut aliases) = (f.blocks().filter(is_join).collect::<Vec<_>>(), Aliases::new(analyses.env));
    for join in joins {
        let arms = [f.preds(join)[0], f.preds(join)[1]];
        while let Some([kept, twin]) = find_pair(f, cx, &mut aliases, arms) {
            let ((value, address), other) = (f.pair(kept), f.operand(twin, 0));
            let (ty, at) = (f.ty(value), f.insertion_point(join));
            if value != other {
                let merged = Builder::before(f, cx, at).phi(join, ty, &[(arms[0], value), (arms[1], other)]);
                f.set_operand(kept, 0, merged);
            }
            if address != f.operand(twin, 1) {
                let copy = f.copy_inst(address, &[f.operand(address, 0), f.operand(address, 1)]);
                merge_into(f, cx, copy, f.operand(twin, 1), true);
                f.place(copy, Place::Before(at));
                f.set_operand(kept, 1, copy);
            }
            f.place(kept, Place::Before(at));
            merge_into(f, cx, kept, twin, true);
            erase_with_dead_operands(f, cx, twin);
            analyses.env.count("mldst-motion", "stores merged", 1);
        }
    }
    Ok(())
}

fn find_pair(f: &Function, cx: &Context, aliases: &mut Aliases, arms: [Block; 2]) -> Option<[Value; 2]> {
    let is_same_address = |left: Value, right: Value| {
        let is_offset =
            matches!(f.op(left), Op::Gep(_)) && f.operands(left).len() == 2 && f.is_inst(left) && f.is_inst(right);
        left == right || (is_offset && f.op(left) == f.op(right) && f.operands(left) == f.operands(right))
    };
    let mut is_last = |store: Value| {
        let place = Location::of_access(f, cx, store).expect("a store has a location");
        std::iter::successors(f.next(store), |&inst| f.next(inst))
            .all(|inst| aliases.effect(f, cx, inst, &place) == ModRef::NONE)
    };
    let mut pairs = sinkable(f, cx, arms[0]).flat_map(|left| sinkable(f, cx, arms[1]).map(move |right| [left, right]));
    pairs.find(|&[left, right]| {
        let is_alike = f.op(left) == f.op(right) && f.ty(f.operand(left, 0)) == f.ty(f.operand(right, 0));
        // An address that the join itself computes would be that of the next iteration.
        let is_fixed = f.block_of(base_and_offset(f, cx, f.operand(left, 1)).0) != Some(f.succs(arms[0])[0]);
        is_alike
            && is_same_address(f.operand(left, 1), f.operand(right, 1))
            && is_fixed
            && is_last(left)
            && is_last(right)
    })
}

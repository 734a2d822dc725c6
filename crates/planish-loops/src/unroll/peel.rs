//! Moves a loop's first iterations in front of it.

use planish_analysis::control::SimpleLoop;
use planish_ir::{Block, Context, Function, Op, Value, Word};
use planish_rewrite::loops::{close_loop, fold_blocks};
use planish_rewrite::values::{CloneMap, erase_if_dead};
use smallvec::SmallVec;

/// Puts a copy of the loop's body on the edge from `entry` to the header, and gives the copy's latch. Gives `None` if
/// the copy never gets to the header. The loop must be closed.
fn peel(f: &mut Function, cx: &Context, current: SimpleLoop, entry: Block) -> Option<Block> {
    let phis: SmallVec<[Value; 8]> = f.phis(current.header).collect();
    let mut map = CloneMap::default();
    map.values.extend(phis.iter().map(|&phi| (phi, current.start_and_next(f, phi).0)));
    map.clone_blocks(f, cx, current.blocks(), entry);
    let (header, latch) = (map.block(current.header), map.block(current.latch));
    let nexts: SmallVec<[Value; 8]> = phis.iter().map(|&phi| map.value(current.start_and_next(f, phi).1)).collect();
    f.replace_succ(entry, current.header, header);
    f.replace_succ(latch, header, current.header);
    phis.iter().zip(nexts).for_each(|(&phi, next)| f.add_incoming(phi, latch, next));
    f.set_attachment(f.terminator(latch), Word::LOOP, None);
    fold_blocks(f, cx, current.blocks().iter().map(|&block| map.block(block)));
    f.succs(latch).contains(&current.header).then_some(latch)
}

pub fn first_iteration(f: &mut Function, cx: &Context, current: SimpleLoop) {
    close_loop(f, current);
    peel(f, cx, current, current.preheader);
}

/// For a loop that runs at most `trips` times. The loop itself becomes the last iteration.
pub fn all_iterations(f: &mut Function, cx: &Context, current: SimpleLoop, trips: u64) {
    close_loop(f, current);
    let mut entry = current.preheader;
    for _ in 1..trips {
        let Some(latch) = peel(f, cx, current, entry) else { return };
        entry = latch;
    }
    let never = f.add_block_after(current.latch);
    f.set_terminator(never, Op::Unreachable, &[], &[]);
    f.set_attachment(f.terminator(current.latch), Word::LOOP, None);
    match *f.succs(current.latch) {
        [first, second] if f.op(f.terminator(current.latch)) == Op::CondBr => {
            let condition = f.operand(f.terminator(current.latch), 0);
            f.set_jump(current.latch, if first == current.header { second } else { first });
            erase_if_dead(f, cx, condition);
        }
        _ => f.replace_succ(current.latch, current.header, never),
    }
    fold_blocks(f, cx, current.blocks().iter().copied());
}

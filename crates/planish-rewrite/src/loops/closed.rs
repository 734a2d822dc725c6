//! Closed form (LCSSA): code after a loop uses the loop's values only through phis in its exit blocks.

use super::SimpleLoop;
use planish_ir::{Block, Function, Op, Place, Type, Use, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Closes every value but tokens, which cannot pass through a phi. The loop's edges must be as the analyses saw them.
pub fn close_loop(f: &mut Function, current: SimpleLoop) {
    let values: Vec<Value> =
        current.insts(f).filter(|&inst| f.uses(inst).any(|at| !current.contains(f.use_block(at)))).collect();
    close_values(f, current, &values);
}

/// As `close_loop`, for some of its values.
pub fn close_values(f: &mut Function, current: SimpleLoop, values: &[Value]) {
    /// With more exits, climbing the tree is the quicker way to the one that leads to a use.
    const FEW_EXITS: usize = 32;
    let (mut exits, mut phis) = (None, FxHashMap::<Block, Value>::default());
    for &value in values {
        let outside = |at: &Use| !current.contains(f.use_block(*at)) && f.ty(value) != Type::TOKEN;
        let mut pending: SmallVec<[Use; 8]> = f.uses(value).filter(outside).collect();
        phis.clear();
        while let Some(at) = pending.pop() {
            let (block, exits) = (f.use_block(at), exits.get_or_insert_with(|| current.exit_blocks(f)));
            let leads_there =
                |exit: &&Block| current.tree.dominates(**exit, block) && is_first_outside(current, **exit);
            let mut dominators = std::iter::successors(Some(block), |&block| current.tree.idom(block));
            let first = exits.iter().take(FEW_EXITS).find(leads_there).copied();
            let merged = match first.or_else(|| dominators.find(|&block| is_first_outside(current, block))) {
                // The use is unreachable.
                None => f.poison(f.ty(value)),
                Some(first) => *phis.entry(first).or_insert_with(|| {
                    let phi = f.insert(Place::Start(first), Op::Phi, f.ty(value), &[]);
                    for index in 0..f.preds(first).len() {
                        let pred = f.preds(first)[index];
                        f.add_incoming(phi, pred, value);
                        pending.extend((!current.contains(pred)).then_some(Use { user: phi, index }));
                    }
                    phi
                }),
            };
            f.set_operand(at.user, at.index, merged);
        }
    }
}

fn is_first_outside(current: SimpleLoop, block: Block) -> bool {
    current.tree.idom(block).is_some_and(|above| current.contains(above))
}

/// Replaces the phis of `block` whose inputs are all one value, or the phi itself.
pub fn fold_trivial_phis(f: &mut Function, block: Block) {
    let mut insts = f.walk(block);
    while let Some(phi) = insts.next(f).filter(|&phi| f.is_phi(phi)) {
        if let Some(&first) = f.operands(phi).iter().find(|&&input| input != phi)
            && f.operands(phi).iter().all(|&other| other == first || other == phi)
            && f.block_of(first) != Some(block)
        {
            f.replace(phi, first);
        }
    }
}

//! `reassociate`: regroups chains of one associative operation, so that constants meet, opposite terms cancel, and
//! what a loop does not change is computed together.

use planish_analysis::control::Loops;
use planish_ir::{BinOp, Builder, Context, DomTree, Flags, Function, Op, Result, Value};
use planish_pass::Analyses;
use planish_rewrite::values::{replace_and_erase, simplify_operation};
use smallvec::SmallVec;

const MAX_TERMS: usize = 16;

/// The operation of the chain that an instruction can be a link of. A subtraction is a link of a sum.
#[inline]
fn chain_of(f: &Function, inst: Value) -> Option<BinOp> {
    match f.op(inst) {
        Op::Binary(BinOp::Sub) => Some(BinOp::Add),
        Op::Binary(op) if op.is_commutative() && (!op.is_float() || f.flags(inst).has(Flags::REASSOC | Flags::NSZ)) => {
            Some(op)
        }
        _ => None,
    }
    .filter(|_| f.ty(inst).scalar_bits() > 1)
}

#[derive(Clone, Copy)]
struct Term {
    value: Value,
    is_negated: bool,
    /// How many loops compute it.
    depth: u32,
}

pub fn reassociate(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let is_link = |f: &Function, value: Value, user: Value| {
        f.has_one_use(value) && chain_of(f, value) == chain_of(f, user) && f.block_of(value) == f.block_of(user)
    };
    let is_root = |&inst: &Value| {
        chain_of(f, inst).is_some()
            && f.operands(inst).iter().any(|&operand| is_link(f, operand, inst))
            && !f.users(inst).next().is_some_and(|user| is_link(f, inst, user))
    };
    let roots: Vec<Value> = f.all_insts().filter(is_root).collect();
    if roots.is_empty() {
        return Ok(());
    }
    let (tree, loops) = (analyses.get::<DomTree>(f, cx), analyses.get::<Loops>(f, cx));
    for root in roots {
        let Some(op) = chain_of(f, root).filter(|_| f.is_inst(root) && tree.is_reachable(f.block(root))) else {
            continue;
        };
        let own_depth = loops.block_depth(f.block(root));
        let (mut terms, mut pending, mut flags) =
            (SmallVec::<[Term; MAX_TERMS]>::new(), SmallVec::<[(Value, bool, Value); 8]>::new(), f.flags(root));
        // Whether some link already joins two terms that the loop does not change.
        let mut hoistable_links = 0;
        pending.push((root, false, root));
        while let Some((value, is_negated, user)) = pending.pop() {
            if value == root || (is_link(f, value, user) && terms.len() + pending.len() + 2 <= MAX_TERMS) {
                let (left, right) = f.pair(value);
                flags = flags & f.flags(value);
                hoistable_links += usize::from(
                    [left, right]
                        .iter()
                        .all(|&side| f.block_of(side).is_none_or(|block| loops.block_depth(block) < own_depth)),
                );
                pending.extend([
                    (right, is_negated != (f.op(value) == Op::Binary(BinOp::Sub)), value),
                    (left, is_negated, value),
                ]);
            } else {
                terms.push(Term {
                    value,
                    is_negated,
                    depth: f.block_of(value).map_or(0, |block| loops.block_depth(block).min(own_depth)),
                });
            }
        }
        let count = terms.len();
        cancel(op, &mut terms);
        let is_constant = |term: &&Term| f.is_constant(term.value) && !f.is_zero(term.value);
        let constants = terms.iter().filter(is_constant).count();
        let invariants = terms.iter().filter(|term| term.depth < own_depth && !f.is_constant(term.value)).count();
        // Loop passes need `nsw` on an index more than they need one addition fewer.
        let gains_hoisting = invariants > hoistable_links + 1 && !flags.has(Flags::NSW);
        if terms.len() < count || constants > 1 || gains_hoisting {
            terms.sort_by_key(|term| (f.is_constant(term.value), term.depth, f.is_phi(term.value), term.is_negated));
            let value = rebuild(&mut Builder::before(f, cx, root), op, flags & Flags::FAST, root, &terms);
            replace_and_erase(f, cx, root, value);
            analyses.env.count("reassociate", "chains regrouped", 1);
        }
    }
    Ok(())
}

/// x - x and x ^ x are nothing; x & x and x | x are x.
fn cancel(op: BinOp, terms: &mut SmallVec<[Term; MAX_TERMS]>) {
    let mut index = 0;
    while let Some(&term) = terms.get(index) {
        let meets =
            |other: &Term| other.value == term.value && (op != BinOp::Add || other.is_negated != term.is_negated);
        match terms[..index]
            .iter()
            .position(meets)
            .filter(|_| matches!(op, BinOp::Add | BinOp::Xor | BinOp::And | BinOp::Or))
        {
            Some(earlier) => {
                terms.remove(index);
                if matches!(op, BinOp::Add | BinOp::Xor) {
                    terms.remove(earlier);
                    index -= 1;
                }
            }
            None => index += 1,
        }
    }
}

fn rebuild(b: &mut Builder, op: BinOp, flags: Flags, root: Value, terms: &[Term]) -> Value {
    let ty = b.f.ty(root);
    let join = |b: &mut Builder, op: BinOp, left: Value, right: Value| {
        simplify_operation(b.f, b.cx, Op::Binary(op), ty, flags, &[left, right])
            .unwrap_or_else(|| b.binary_with(op, flags, left, right))
    };
    // The value of some terms, and whether it is to be subtracted.
    let combine = |b: &mut Builder, left: (Value, bool), right: (Value, bool)| match (left.1, right.1) {
        (true, false) => (join(b, BinOp::Sub, right.0, left.0), false),
        (false, true) => (join(b, BinOp::Sub, left.0, right.0), false),
        _ => (join(b, op, left.0, right.0), left.1),
    };
    let (variables, constants) = terms.split_at(terms.partition_point(|term| !b.f.is_constant(term.value)));
    let groups = [variables, constants].map(|group| {
        group.iter().map(|term| (term.value, term.is_negated)).reduce(|left, right| combine(b, left, right))
    });
    match groups.into_iter().flatten().reduce(|left, right| combine(b, left, right)) {
        Some((value, false)) => value,
        Some((value, true)) => b.neg(value),
        None => b.zero(ty),
    }
}

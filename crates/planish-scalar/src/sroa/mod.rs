//! `sroa` and `mem2reg`: stack slots become SSA values, after being split into the parts that are accessed.

mod error_paths;
mod partition;
mod pointers;
mod slices;
mod split;

pub(crate) use pointers::split_aggregate_access;
pub(crate) use split::set_argument_alignment;

use planish_ir::{Context, DomTree, Function, Holds, Op, Result, Value};
use planish_pass::Analyses;
use planish_rewrite::values::{is_promotable, promote_allocas};
use slices::Slices;
use std::collections::VecDeque;

/// Promoting a slot that holds the address of another frees that one for the next round.
const MAX_ROUNDS: usize = 6;

fn static_slots(f: &Function) -> impl Iterator<Item = Value> {
    f.insts(f.entry()).filter(|&inst| f.is_static_alloca(inst))
}

pub fn mem2reg(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    for _ in (0..MAX_ROUNDS).filter(|_| f.may_hold(Holds::Alloca)).collect::<Vec<_>>() {
        let slots: Vec<Value> = static_slots(f).filter(|&slot| is_promotable(f, cx, slot)).collect();
        if slots.is_empty() {
            break;
        }
        promote(f, cx, analyses, &slots);
    }
    Ok(())
}

fn promote(f: &mut Function, cx: &Context, analyses: &mut Analyses, slots: &[Value]) {
    let tree = analyses.get::<DomTree>(f, cx);
    promote_allocas(f, cx, &tree, slots);
    analyses.env.count("sroa", "slots promoted", slots.len());
}

pub fn sroa(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    if !f.may_hold(Holds::Alloca) {
        return Ok(());
    }
    let (mut pending, mut slices): (VecDeque<Value>, _) = (static_slots(f).collect(), Slices::default());
    for _ in 0..MAX_ROUNDS {
        let (mut ready, mut stored) = (Vec::new(), Vec::new());
        // Slots that are only copied wait, since splitting the other end of a copy shows what their parts are.
        let mut copied_only = VecDeque::new();
        let mut budget = 16 * f.value_count() + 4096;
        while let Some((slot, waited)) =
            pending.pop_front().map(|slot| (slot, false)).or_else(|| Some((copied_only.pop_front()?, true)))
        {
            if f.is_erased(slot) {
                continue;
            }
            if is_promotable(f, cx, slot) {
                ready.push(slot);
                continue;
            }
            // Splitting many slots in a row may name the same other one each time.
            if pending.iter().take(4).any(|&next| next == slot) {
                continue;
            }
            let Some(left) = budget.checked_sub(1 + slices.pointers.len() + slices.list.len()) else { break };
            budget = left;
            match slices.collect(f, cx, slot) {
                Err(blocker) if pointers::remove_blocker(f, cx, blocker, &mut pending) => pending.push_front(slot),
                Err(blocker) if matches!(f.op(blocker), Op::Call(_)) && error_paths::copy_for_errors(f, cx, slot) => {
                    pending.push_front(slot)
                }
                Err(blocker) => stored.extend(matches!(f.op(blocker), Op::Store(_)).then_some(slot)),
                Ok(()) if !slices.obstacles.is_empty() => {
                    let mut remove =
                        |&inst: &Value| f.is_erased(inst) || pointers::remove_blocker(f, cx, inst, &mut pending);
                    if slices.obstacles.iter().all(&mut remove) {
                        pending.push_front(slot);
                    }
                }
                Ok(()) if !waited && slices.is_only_copied() => copied_only.push_back(slot),
                Ok(()) => {
                    let parts = partition::partition(f, cx, slot, &slices.list);
                    split::split(f, cx, slot, &slices, &parts, &mut pending);
                }
            }
        }
        ready.sort_unstable();
        ready.dedup();
        ready.retain(|&slot| !f.is_erased(slot) && is_promotable(f, cx, slot));
        if ready.is_empty() {
            break;
        }
        promote(f, cx, analyses, &ready);
        pending.extend(stored);
    }
    Ok(())
}

//! Lets `alloca`s whose lifetimes never overlap share their memory.

use planish_ir::{Context, EntityRef, Function, Intrinsic, Op, Place, Value, reverse_post_order};
use smallvec::SmallVec;

/// One bit for each candidate.
type Set = u128;
/// With less than this in all, sharing is not worth the search.
const MIN_TOTAL_BYTES: u64 = 96;
const MAX_ROUNDS: usize = 8;

struct Candidate {
    alloca: Value,
    size: u64,
    /// Those that may be alive when this one starts, or the other way round.
    conflicts: Set,
}

/// The object of a lifetime marker, and whether the marker is a start.
fn as_marker(f: &Function, inst: Value) -> Option<(Value, bool)> {
    match f.intrinsic(inst)? {
        marker @ (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
            Some((*f.operands(inst).last()?, marker == Intrinsic::LifetimeStart))
        }
        _ => None,
    }
}

pub(super) fn share_slots(f: &mut Function, cx: &Context) {
    if !f.may_call(Intrinsic::LifetimeEnd) {
        return;
    }
    let candidate = |alloca: Value| match f.op(alloca) {
        Op::Alloca(ty, _) if f.as_unsigned(f.operand(alloca, 0)) == Some(1) => {
            let starts = f.users(alloca).any(|user| as_marker(f, user) == Some((alloca, true)));
            starts.then(|| Candidate { alloca, size: cx.size_of(ty), conflicts: 0 })
        }
        _ => None,
    };
    let mut candidates: Vec<Candidate> = f.insts(f.entry()).filter_map(candidate).collect();
    candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.size));
    candidates.truncate(Set::BITS as usize);
    let spare = candidates.iter().skip(1).fold(0u64, |sum, candidate| sum.saturating_add(candidate.size));
    if spare < MIN_TOTAL_BYTES || find_conflicts(f, &mut candidates).is_none() || f.calls_returns_twice(cx) {
        return;
    }
    // The largest come first, so each slot is as large as its first user.
    let mut slots = Vec::<(Value, Set)>::new();
    for (index, candidate) in candidates.iter().enumerate() {
        let Some((shared, users)) = slots.iter_mut().find(|slot| slot.1 & candidate.conflicts == 0) else {
            slots.push((candidate.alloca, 1 << index));
            continue;
        };
        if let (Op::Alloca(ty, first), Op::Alloca(_, second)) = (f.op(*shared), f.op(candidate.alloca)) {
            f.set_op(*shared, Op::Alloca(ty, first.max(second)));
        }
        if f.comes_before(candidate.alloca, *shared) {
            f.place(*shared, Place::Before(candidate.alloca));
        }
        f.replace(candidate.alloca, *shared);
        *users |= 1 << index;
    }
}

/// `None` if the markers cannot be followed.
fn find_conflicts(f: &Function, candidates: &mut [Candidate]) -> Option<()> {
    let order = reverse_post_order(f);
    let mut markers = vec![SmallVec::<[(u8, bool); 8]>::new(); order.len()];
    for (&block, markers) in order.iter().zip(&mut markers) {
        for (object, starts) in f.insts(block).filter_map(|inst| as_marker(f, inst)) {
            match candidates.iter().position(|candidate| candidate.alloca == object) {
                Some(index) => markers.push((index as u8, starts)),
                // A start through another pointer could be that of any candidate.
                None if starts && f.is_inst(object) && !matches!(f.op(object), Op::Alloca(..)) => return None,
                None => {}
            }
        }
    }
    let mut alive_at_end: Vec<Set> = vec![0; f.block_count()];
    for _ in 0..MAX_ROUNDS {
        let mut changed = false;
        for (&block, markers) in order.iter().zip(&markers) {
            let mut alive = f.preds(block).iter().fold(0, |alive, pred| alive | alive_at_end[pred.index()]);
            for &(index, starts) in markers {
                if starts {
                    candidates[usize::from(index)].conflicts |= alive;
                }
                alive = alive & !(1 << index) | Set::from(starts) << index;
            }
            changed |= std::mem::replace(&mut alive_at_end[block.index()], alive) != alive;
        }
        if !changed {
            for (one, other) in (0..candidates.len()).flat_map(|one| (0..one).map(move |other| (one, other))) {
                candidates[one].conflicts |= (candidates[other].conflicts >> one & 1) << other;
            }
            return Some(());
        }
    }
    None
}

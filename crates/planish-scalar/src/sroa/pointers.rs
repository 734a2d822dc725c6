//! Rewrites the uses that keep a slot from being split, where that can be done.

use planish_analysis::facts::{base_and_offset, can_load_before, constant_gep_offset, underlying_object};
use planish_ir::{Access, Align, Builder, CastOp, Context, Function, Intrinsic, Op, Type, Value, Word};
use planish_rewrite::values::{Effort, drop_position_facts, erase_if_dead, simplify};
use smallvec::SmallVec;
use std::collections::VecDeque;

/// Says whether `blocker` is gone. Other slots that this may have freed go on `pending`.
pub(super) fn remove_blocker(f: &mut Function, cx: &Context, blocker: Value, pending: &mut VecDeque<Value>) -> bool {
    match f.op(blocker) {
        Op::Load(_) | Op::Store(_) => split_aggregate_access(f, cx, blocker),
        Op::ICmp(_) | Op::Phi | Op::Select | Op::Gep(_) => {
            let objects = f.operands(blocker).iter().map(|&operand| underlying_object(f, operand));
            let slots: SmallVec<[Value; 4]> = objects.filter(|&object| f.is_static_alloca(object)).collect();
            let removed = match simplify(f, cx, blocker, Effort::Quick) {
                Some(value) => {
                    f.replace(blocker, value);
                    true
                }
                None => {
                    erase_if_dead(f, cx, blocker)
                        || (matches!(f.op(blocker), Op::Phi | Op::Select) && load_before_choosing(f, cx, blocker))
                }
            };
            pending.extend(slots.into_iter().filter(|_| removed));
            removed
        }
        _ => {
            matches!(f.intrinsic(blocker), Some(Intrinsic::MemCpy | Intrinsic::MemMove))
                && remove_copy_onto_itself(f, cx, blocker)
        }
    }
}

fn remove_copy_onto_itself(f: &mut Function, cx: &Context, copy: Value) -> bool {
    let is_idle = !f.is_volatile(copy)
        && base_and_offset(f, cx, f.operand(copy, 1)) == base_and_offset(f, cx, f.operand(copy, 2));
    if is_idle {
        f.erase(copy);
    }
    is_idle
}

/// A scalar or vector inside an aggregate.
pub(super) struct Leaf {
    pub path: SmallVec<[u32; 4]>,
    pub ty: Type,
    pub offset: u64,
}

/// Appends the leaves of `whole`, unless that makes more than `limit`.
pub(super) fn collect_leaves(cx: &Context, whole: Leaf, limit: usize, leaves: &mut Vec<Leaf>) -> Option<()> {
    if !whole.ty.is_aggregate() {
        leaves.push(whole);
        return (leaves.len() <= limit).then_some(());
    }
    (0..Some(cx.member_count(whole.ty)).filter(|&count| count <= limit as u64)?).try_for_each(|index| {
        let (ty, offset) = cx.member(whole.ty, index);
        let path = whole.path.iter().copied().chain([index as u32]).collect();
        collect_leaves(cx, Leaf { path, ty, offset: whole.offset + offset }, limit, leaves)
    })
}

/// Turns a load or store of an aggregate into one for each leaf.
pub(crate) fn split_aggregate_access(f: &mut Function, cx: &Context, inst: Value) -> bool {
    const MAX_LEAVES: usize = 128;
    let stored = matches!(f.op(inst), Op::Store(_)).then(|| f.operand(inst, 0));
    let (ty, mut leaves) = (f.ty(stored.unwrap_or(inst)), Vec::new());
    let Some((access, address)) = f.op(inst).access().zip(f.address(inst)) else { return false };
    let whole = Leaf { path: SmallVec::new(), ty, offset: 0 };
    if !ty.is_aggregate() || !access.is_simple() || collect_leaves(cx, whole, MAX_LEAVES, &mut leaves).is_none() {
        return false;
    }
    let mut b = Builder::before(f, cx, inst);
    let mut result = b.f.poison(ty);
    for leaf in leaves {
        let (place, align) = (b.offset(address, leaf.offset as i64), access.align.at_offset(leaf.offset));
        let part = match stored {
            Some(whole) => {
                let member = b.extract_value(whole, &leaf.path);
                let known = simplify(b.f, cx, member, Effort::Quick).inspect(|_| b.f.erase(member));
                b.store(known.unwrap_or(member), place, align)
            }
            None => {
                let load = b.load(leaf.ty, place, align);
                result = b.insert_value(result, load, &leaf.path);
                load
            }
        };
        b.f.copy_attachments(inst, part);
    }
    f.replace(inst, result);
    true
}

/// Whether nothing can stop or write between the start of its block and `load`.
fn runs_at_once(f: &Function, cx: &Context, load: Value) -> bool {
    const LOOKBACK: usize = 32;
    let mut earlier = std::iter::successors(f.prev(load), |&inst| f.prev(inst)).take_while(|&inst| !f.is_phi(inst));
    earlier.by_ref().take(LOOKBACK).all(|inst| !f.has_side_effects(cx, inst)) && earlier.next().is_none()
}

/// Turns loads through a phi or select of pointers into phis or selects of loads.
fn load_before_choosing(f: &mut Function, cx: &Context, choice: Value) -> bool {
    const MAX_LOADS: usize = 64;
    let is_phi = f.is_phi(choice);
    let (mut pointers, mut loads, mut next) = (vec![(choice, 0i64)], Vec::new(), 0);
    while let Some(&(pointer, offset)) = pointers.get(next) {
        next += 1;
        for user in f.users(pointer) {
            match f.op(user) {
                Op::Load(access) if access.is_simple() && offset >= 0 => loads.push((user, offset, access.align)),
                Op::Cast(CastOp::AddrSpaceCast) => pointers.push((user, offset)),
                _ if let Some(step) = constant_gep_offset(f, cx, user) => {
                    pointers.push((user, offset.wrapping_add(step)))
                }
                _ => return false,
            }
        }
    }
    let inputs: SmallVec<[Value; 4]> = f.operands(choice)[usize::from(!is_phi)..].into();
    let can_move = |&(load, offset, align): &(Value, i64, Align)| {
        let size = offset as u64 + cx.store_size(f.ty(load));
        let is_safe = |input: Value, at: Value| can_load_before(f, cx, input, size, align.at_offset(offset as u64), at);
        let on_edge = |(pred, input)| {
            let end = f.terminator(pred);
            matches!(f.op(end), Op::Br) || (matches!(f.op(end), Op::CondBr | Op::Switch) && is_safe(input, end))
        };
        match is_phi {
            true => f.block(load) == f.block(choice) && runs_at_once(f, cx, load) && f.incoming(choice).all(on_edge),
            false => inputs.iter().all(|&input| is_safe(input, load)),
        }
    };
    if !f.ty(choice).is_ptr() || loads.len() * inputs.len() > MAX_LOADS || !loads.iter().all(can_move) {
        return false;
    }
    for (load, offset, align) in loads {
        let (ty, mut b) = (f.ty(load), Builder::before(f, cx, load));
        let read = |b: &mut Builder, input: Value| {
            let address = b.offset(input, offset);
            let copy = b.inst(Op::Load(Access::plain(align)), ty, &[address]);
            b.f.copy_attachments(load, copy);
            drop_position_facts(b.f, cx, copy);
            b.f.set_attachment(copy, Word::NOALIAS, None);
            copy
        };
        let merged = if is_phi {
            let mut entries: Vec<_> = b.f.incoming(choice).collect();
            for index in 0..entries.len() {
                let (pred, input) = entries[index];
                b.place = planish_ir::Place::Before(b.f.terminator(pred));
                entries[index].1 = entries[..index]
                    .iter()
                    .find(|entry| entry.0 == pred)
                    .map_or_else(|| read(&mut b, input), |entry| entry.1);
            }
            b.phi(b.f.block(choice), ty, &entries)
        } else {
            let (if_true, if_false) = (read(&mut b, inputs[0]), read(&mut b, inputs[1]));
            b.select(b.f.operand(choice, 0), if_true, if_false)
        };
        f.replace(load, merged);
    }
    pointers.iter().rev().for_each(|&(pointer, _)| f.erase(pointer));
    true
}

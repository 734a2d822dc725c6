//! `vector-combine`: does an operation on one lane, or on whole vectors, whichever needs fewer moves between them.

use super::tree::Machine;
use planish_ir::{Access, Builder, Context, Function, Holds, Op, Result, Type, Value};
use planish_pass::Analyses;
use planish_rewrite::values::{erase_with_dead_operands, replace_and_erase};

const LOOKBACK: usize = 30;

pub(super) fn run(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    if !f.may_hold(Holds::Vector) {
        return Ok(());
    }
    let machine = Machine { costs: analyses.env.costs, features: analyses.features(f, cx) };
    let mut next = Some(f.entry());
    while let Some(block) = next {
        let mut insts = f.walk(block);
        while let Some(inst) = insts.next(f) {
            let value = match f.op(inst) {
                Op::Binary(op) if op.is_division() => None,
                Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) if f.ty(inst).is_vector() => on_splats(f, cx, inst),
                Op::Binary(_) => on_extracts(f, cx, machine, inst),
                Op::ExtractElement => load_one_lane(f, cx, inst),
                Op::Store(access) if store_one_lane(f, cx, inst, access).is_some() => continue,
                _ => None,
            };
            if let Some(value) = value {
                replace_and_erase(f, cx, inst, value);
                analyses.env.count("vector-combine", "operations moved", 1);
            }
        }
        next = f.next_block(block);
    }
    Ok(())
}

/// The scalar in every lane of a vector.
fn splat_source(f: &mut Function, cx: &Context, vector: Value) -> Option<Value> {
    match f.op(vector) {
        Op::Int(_) | Op::Float(_) => Some(f.constant(cx, cx.const_member(f.as_constant(vector)?, 0)?)),
        Op::Shuffle(mask) if cx.indices(mask).iter().all(|&lane| lane == 0) && f.has_one_use(vector) => {
            let insert = f.operand(vector, 0);
            (f.op(insert) == Op::InsertElement && f.is_zero(f.operand(insert, 2))).then(|| f.operand(insert, 1))
        }
        _ => None,
    }
}

/// splat x op splat y = splat (x op y)
fn on_splats(f: &mut Function, cx: &Context, inst: Value) -> Option<Value> {
    let ((left, right), op, ty) = (f.pair(inst), f.op(inst), f.ty(inst));
    let operands = [splat_source(f, cx, left)?, splat_source(f, cx, right)?];
    let mut b = Builder::before(f, cx, inst);
    let scalar = b.inst(op, ty.scalar(), &operands);
    b.f.set_flags(scalar, b.f.flags(inst));
    Some(b.splat(scalar, ty.lanes()))
}

/// v[i] op w[i] = (v op w)[i]
fn on_extracts(f: &mut Function, cx: &Context, machine: Machine, inst: Value) -> Option<Value> {
    let (left, right) = f.pair(inst);
    [left, right].iter().all(|&side| f.op(side) == Op::ExtractElement && f.has_one_use(side)).then_some(())?;
    let ((first, lane), (second, other)) = (f.pair(left), f.pair(right));
    let (op, vector) = (f.op(inst), f.ty(first));
    (lane == other && vector == f.ty(second) && machine.cost(f, inst, vector.lanes()) <= machine.cost(f, inst, 0))
        .then_some(())?;
    let mut b = Builder::before(f, cx, inst);
    let whole = b.inst(op, vector, &[first, second]);
    b.f.set_flags(whole, b.f.flags(inst));
    Some(b.inst(Op::ExtractElement, vector.scalar(), &[whole, lane]))
}

/// The byte offset of a lane, if lanes are whole bytes and the index is a constant in range.
fn lane_offset(f: &Function, cx: &Context, vector: Type, index: Value) -> Option<u64> {
    let (lane, size) =
        (f.as_unsigned(index).filter(|&lane| lane < vector.lanes().into())?, cx.size_of(vector.scalar()));
    (u64::from(cx.bits_of(vector.scalar())) == size * 8).then_some(lane * size)
}

/// A vector that is loaded for one lane is a load of that lane.
fn load_one_lane(f: &mut Function, cx: &Context, extract: Value) -> Option<Value> {
    let (load, index) = f.pair(extract);
    let Op::Load(access) = f.op(load) else { return None };
    let offset = lane_offset(f, cx, f.ty(load), index).filter(|_| access.is_simple() && f.has_one_use(load))?;
    let (address, ty, mut b) = (f.operand(load, 0), f.ty(extract), Builder::before(f, cx, load));
    let address = b.offset(address, offset as i64);
    Some(b.load(ty, address, access.align.at_offset(offset)))
}

/// Loading a vector, changing one lane and storing it back is a store of that lane.
fn store_one_lane(f: &mut Function, cx: &Context, store: Value, access: Access) -> Option<()> {
    let (insert, address) = f.pair(store);
    let (Op::InsertElement, &[load, value, index]) = (f.op(insert), f.operands(insert)) else { return None };
    let is_same = matches!(f.op(load), Op::Load(other) if other.is_simple())
        && f.operand(load, 0) == address
        && access.is_simple();
    let mut earlier = std::iter::successors(f.prev(store), |&inst| f.prev(inst)).take(LOOKBACK);
    let offset = lane_offset(f, cx, f.ty(insert), index)
        .filter(|_| is_same && earlier.find(|&inst| inst == load || f.may_write(cx, inst)) == Some(load))?;
    let mut b = Builder::before(f, cx, store);
    let address = b.offset(address, offset as i64);
    b.store(value, address, access.align.at_offset(offset));
    erase_with_dead_operands(f, cx, store);
    Some(())
}

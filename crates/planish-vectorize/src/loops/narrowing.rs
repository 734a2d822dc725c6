//! Finds the integer arithmetic that gives the same results in narrower lanes.
//!
//! Operations that feed each other get one width. Most need only the low bits of their operands. The others, and any
//! user outside, need the whole value to fit.

use super::plan::Plan;
use planish_analysis::control::Evolution;
use planish_analysis::facts::{Patterns, Range, range_of, range_of_operation};
use planish_ir::{BinOp, CastOp, Context, Function, Intrinsic, Op, Type, Value};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Narrow {
    /// The width of the operation.
    pub bits: u32,
    /// Whether the result, or for a comparison the operands, extend by their sign.
    pub signed: bool,
}

/// An operation on two zero-extended numbers that needs no more bits than they have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Idiom {
    /// `|a - b|`
    Distance,
    /// `(a + b) >> 1`
    Mean,
    /// `(a + b + 1) >> 1`
    MeanUp,
}

pub fn as_idiom(f: &Function, value: Value) -> Option<(Idiom, Value, Value)> {
    let less_one = |sum: Value| f.as_binary_imm(sum, BinOp::Add).filter(|parts| parts.1 == 1).map(|parts| parts.0);
    let (idiom, (left, right)) = if let Some(difference) = f.as_intrinsic(value, Intrinsic::Abs) {
        (Idiom::Distance, f.as_binary(difference, BinOp::Sub)?)
    } else {
        let (sum, _) = f.as_binary_imm(value, BinOp::LShr).filter(|parts| parts.1 == 1)?;
        let (left, right) = f.as_binary(less_one(sum).unwrap_or(sum), BinOp::Add)?;
        match (less_one(sum), less_one(left), less_one(right)) {
            (None, None, None) => (Idiom::Mean, (left, right)),
            (Some(_), None, None) => (Idiom::MeanUp, (left, right)),
            (None, Some(left), None) => (Idiom::MeanUp, (left, right)),
            (None, None, Some(right)) => (Idiom::MeanUp, (left, right)),
            _ => return None,
        }
    };
    let (left, right) = (f.as_cast(left, CastOp::ZExt)?, f.as_cast(right, CastOp::ZExt)?);
    (f.ty(left) == f.ty(right) && f.ty(left) != Type::I1).then_some((idiom, left, right))
}

/// The operands that have the width of the operation, if it is one that can be narrowed.
fn arithmetic_operands(f: &Function, inst: Value) -> Option<&[Value]> {
    use BinOp::*;
    let operands = match f.op(inst) {
        _ if as_idiom(f, inst).is_some() => return None,
        Op::Binary(Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr) | Op::ICmp(_) | Op::Phi => f.operands(inst),
        Op::Select => &f.operands(inst)[1..],
        Op::Call(_) if f.as_min_max(inst).is_some() => f.call_args(inst),
        Op::Call(_) if f.intrinsic(inst) == Some(Intrinsic::Abs) => &f.call_args(inst)[..1],
        _ => return None,
    };
    matches!(f.ty(operands[0]), Type::I16 | Type::I32 | Type::I64).then_some(operands)
}

fn fits(range: Range, bits: u32, signed: bool) -> bool {
    if signed { range.smin >= -(1 << (bits - 1)) && range.smax < 1 << (bits - 1) } else { range.umax < 1 << bits }
}

pub fn choose_widths(f: &Function, cx: &Context, evolution: &mut Evolution, plan: &Plan) -> FxHashMap<Value, Narrow> {
    let (current, mut narrow) = (evolution.current, FxHashMap::default());
    if !plan.order.iter().any(|&inst| f.as_extension(inst).is_some() || matches!(f.op(inst), Op::Cast(CastOp::Trunc))) {
        return narrow;
    }
    let is_member = |inst: &Value| {
        arithmetic_operands(f, *inst).is_some() && plan.reduction_of(*inst).is_none() && !plan.delayed.contains(inst)
    };
    let members: Vec<Value> = plan.order.iter().copied().filter(is_member).collect();
    let index: FxHashMap<Value, usize> = members.iter().copied().zip(0..).collect();
    let mut ranges = FxHashMap::<Value, Range>::default();
    let known = |ranges: &FxHashMap<Value, Range>, value: Value| {
        ranges.get(&value).copied().or_else(|| range_of(f, cx, value)).unwrap_or(Range::full(64))
    };
    let mut leader: Vec<usize> = (0..members.len()).collect();
    let find = |leader: &[usize], at: usize| {
        std::iter::successors(Some(at), |&at| Some(leader[at]).filter(|&up| up != at)).last().unwrap_or(at)
    };
    for (at, &inst) in members.iter().enumerate() {
        let operands = arithmetic_operands(f, inst).unwrap_or_default();
        let range = match f.op(inst) {
            Op::Phi => operands.iter().map(|&operand| known(&ranges, operand)).reduce(Range::union),
            Op::ICmp(_) => None,
            _ => Some(range_of_operation(f, cx, inst, |operand| known(&ranges, operand))),
        };
        ranges.extend(range.map(|range| (inst, range)));
        for &other in operands.iter().filter_map(|operand| index.get(operand)) {
            let top = find(&leader, other);
            leader[top] = at;
        }
    }
    let mut components = vec![Vec::new(); members.len()];
    members.iter().enumerate().for_each(|(at, &inst)| components[find(&leader, at)].push(inst));

    let mut narrowed = |inst: Value, bits: u32| {
        let operands = arithmetic_operands(f, inst)?;
        let is_cheap = |operand: &Value| {
            let source =
                f.as_extension(*operand).map(|extension| extension.0).or(as_idiom(f, *operand).map(|idiom| idiom.1));
            index.contains_key(operand)
                || current.is_invariant(f, *operand)
                || source.is_some_and(|source| f.ty(source).scalar_bits() <= bits)
                || evolution.of(f, *operand).is_some()
        };
        let all_fit = |operands: &[Value], signed: bool| {
            operands.iter().all(|&operand| fits(known(&ranges, operand), bits, signed))
        };
        let is_unsigned_order = f.as_min_max(inst).is_some_and(|order| order.0.is_unsigned());
        let operand_sign = match f.op(inst) {
            _ if !operands.iter().all(is_cheap) => return None,
            Op::Binary(op)
                if op.is_shift() && f.as_unsigned(operands[1]).is_none_or(|amount| amount >= bits.into()) =>
            {
                return None;
            }
            Op::Binary(BinOp::LShr) => Some(all_fit(&operands[..1], false).then_some(false)?),
            Op::Binary(BinOp::AShr) => Some(all_fit(&operands[..1], true).then_some(true)?),
            Op::Call(_) if operands.len() == 1 => Some(all_fit(operands, true).then_some(true)?),
            Op::ICmp(_) => Some([true, false].into_iter().find(|&signed| all_fit(operands, signed))?),
            Op::Call(_) => Some([!is_unsigned_order, false].into_iter().find(|&signed| all_fit(operands, signed))?),
            _ => None,
        };
        if f.as_icmp(inst).is_some() || f.as_min_max(inst).is_some() {
            return Some(Narrow { bits, signed: operand_sign? });
        }
        let takes_low_bits = |user: Value| {
            let truncates = f.op(user) == Op::Cast(CastOp::Trunc) && f.ty(user).scalar_bits() <= bits;
            index.contains_key(&user) || (truncates && current.contains(f.block(user)))
        };
        let signed = [false, true].into_iter().find(|&signed| all_fit(&[inst], signed));
        signed.or_else(|| f.users(inst).all(takes_low_bits).then_some(false)).map(|signed| Narrow { bits, signed })
    };
    for component in components.iter().filter(|component| !component.is_empty()) {
        let whole = arithmetic_operands(f, component[0]).map_or(0, |operands| f.ty(operands[0]).scalar_bits());
        let mut attempt =
            |bits: u32| component.iter().map(|&inst| Some((inst, narrowed(inst, bits)?))).collect::<Option<Vec<_>>>();
        narrow.extend([8, 16, 32].into_iter().filter(|&bits| bits < whole).find_map(&mut attempt).unwrap_or_default());
    }
    narrow
}

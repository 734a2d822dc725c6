//! `bdce`: finds the bits of each integer that anything looks at, and drops work on the others.

use planish_ir::{BinOp, CastOp, Context, DomTree, EntityRef, Flags, Function, Op, Result, Value, low_mask};
use planish_pass::Analyses;
use planish_rewrite::values::replace_and_erase;

fn is_tracked(f: &Function, inst: Value) -> bool {
    let is_transparent = match f.op(inst) {
        Op::Binary(op) => !op.is_division(),
        op => matches!(op, Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt) | Op::Select | Op::Phi),
    };
    is_transparent && f.ty(inst).has_ints() && f.ty(inst).scalar_bits() <= 64
}

/// The bits of an operand that the bits `wanted` of a tracked instruction depend on. Its flags count as looking at
/// all of them, so that no change below it can make it poison.
#[inline]
fn demand_on(f: &Function, inst: Value, index: usize, wanted: u64) -> u64 {
    let (bits, up_to_highest) = (f.ty(inst).scalar_bits(), u64::MAX.checked_shr(wanted.leading_zeros()).unwrap_or(0));
    match f.op(inst) {
        _ if f.flags(inst) != Flags::NONE => u64::MAX,
        Op::Binary(op) => match (op, f.as_unsigned(f.operand(inst, 1)).filter(|_| index == 0)) {
            (BinOp::And, Some(mask)) => wanted & mask,
            (BinOp::Or, Some(mask)) => wanted & !mask,
            (BinOp::And | BinOp::Or | BinOp::Xor, _) => wanted,
            (BinOp::Add | BinOp::Sub | BinOp::Mul, _) => up_to_highest,
            (_, Some(shift)) if shift >= bits.into() => u64::MAX,
            (BinOp::Shl, Some(shift)) => wanted >> shift,
            (BinOp::LShr, Some(shift)) => wanted << shift,
            (BinOp::AShr, Some(shift)) => wanted << shift | u64::from(wanted > low_mask(bits) >> shift) << (bits - 1),
            (BinOp::Shl, None) if index == 0 => up_to_highest,
            _ => u64::MAX,
        },
        Op::Cast(CastOp::SExt) => {
            let source = f.ty(f.operand(inst, 0)).scalar_bits();
            wanted | u64::from(wanted > low_mask(source)) << (source - 1)
        }
        Op::Select if index == 0 => u64::MAX,
        _ => wanted,
    }
}

pub fn bdce(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let tree = analyses.get::<DomTree>(f, cx);
    let (mut demanded, mut is_visited) = (vec![0u64; f.value_count()], vec![false; f.value_count()]);
    let (mut again, mut candidates) = (Vec::new(), Vec::new());
    let mut insts = tree.rpo().iter().rev().flat_map(|&block| f.insts_rev(block));
    while let Some(inst) = again.pop().or_else(|| insts.next()) {
        let (tracked, is_first) = (is_tracked(f, inst), !std::mem::replace(&mut is_visited[inst.index()], true));
        let wanted = demanded[inst.index()] & low_mask(f.ty(inst).scalar_bits());
        candidates.extend((tracked && is_first && wanted != low_mask(f.ty(inst).scalar_bits())).then_some(inst));
        for (index, &operand) in f.operands(inst).iter().enumerate() {
            let (old, more) =
                (demanded[operand.index()], if tracked { demand_on(f, inst, index, wanted) } else { u64::MAX });
            demanded[operand.index()] = old | more;
            again
                .extend((more & !old != 0 && is_visited[operand.index()] && is_tracked(f, operand)).then_some(operand));
        }
    }
    drop(insts);
    for inst in candidates {
        let (wanted, &[x, ref rest @ ..]) =
            (demanded[inst.index()] & low_mask(f.ty(inst).scalar_bits()), f.operands(inst))
        else {
            continue;
        };
        let replacement = match (f.op(inst), rest.first().and_then(|&constant| f.as_unsigned(constant))) {
            _ if wanted == 0 => f.zero(cx, f.ty(inst)),
            (Op::Binary(BinOp::And), Some(mask)) if wanted & !mask == 0 => x,
            (Op::Binary(BinOp::Or | BinOp::Xor), Some(mask)) if wanted & mask == 0 => x,
            (Op::Cast(CastOp::SExt), _) if wanted <= low_mask(f.ty(x).scalar_bits()) => {
                f.set_op(inst, Op::Cast(CastOp::ZExt));
                continue;
            }
            (Op::Binary(BinOp::AShr), Some(shift @ 0..64)) if wanted <= low_mask(f.ty(x).scalar_bits()) >> shift => {
                f.set_op(inst, Op::Binary(BinOp::LShr));
                continue;
            }
            _ => continue,
        };
        replace_and_erase(f, cx, inst, replacement);
        analyses.env.count("bdce", "operations on unused bits removed", 1);
    }
    Ok(())
}

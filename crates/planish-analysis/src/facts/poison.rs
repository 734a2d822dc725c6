//! Where poison and `undef` can come from, and where they go.

use planish_ir::{
    Attr, AttrSlot, BinOp, CastOp, Compound, Context, Flags, Function, IndexList, Intrinsic, Op, Use, Value, Word,
};

/// Whether an instruction can give poison or `undef` from operands that are neither. With `ignore_flags`, as if its
/// flags were dropped.
pub fn can_create_poison(f: &Function, cx: &Context, inst: Value, ignore_flags: bool) -> bool {
    use Intrinsic::*;
    if !ignore_flags && f.flags(inst).has_any(Flags::POISONING) {
        return true;
    }
    let below = |index: usize, limit: u32| f.as_unsigned(f.operand(inst, index)).is_some_and(|n| n < limit.into());
    match f.op(inst) {
        Op::Binary(op) => op.is_shift() && !below(1, f.ty(inst).scalar_bits()),
        Op::Cast(op) => matches!(op, CastOp::FpToSi | CastOp::FpToUi),
        Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Freeze | Op::Phi | Op::Gep(_) => false,
        Op::ExtractValue(_) | Op::InsertValue(_) => false,
        Op::ExtractElement => !below(1, f.ty(f.operand(inst, 0)).lanes()),
        Op::InsertElement => !below(2, f.ty(inst).lanes()),
        Op::Shuffle(mask) => cx.indices(mask).contains(&IndexList::POISON_LANE),
        Op::Call(info) if cx.attrs(info.attrs, AttrSlot::Result).range.is_none() && f.attachments(inst).is_empty() => {
            match f.intrinsic(inst) {
                Some(Abs | Ctlz | Cttz) => !f.is_zero(f.operand(inst, 2)),
                Some(intrinsic) => !is_arithmetic(intrinsic),
                None => true,
            }
        }
        _ => true,
    }
}

/// The intrinsics that give poison exactly when an argument is poison.
fn is_arithmetic(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(intrinsic, SMax | SMin | UMax | UMin | SCmp | UCmp | BitReverse | BSwap | CtPop | FAbs | CopySign | Sqrt)
        || matches!(intrinsic, SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow)
        || matches!(intrinsic, SAddSat | UAddSat | SSubSat | USubSat | FShl | FShr)
}

/// Whether no bit of the value can be poison or `undef`.
pub fn is_well_defined(f: &Function, cx: &Context, value: Value) -> bool {
    is_defined_within(f, cx, value, 4)
}

fn is_defined_within(f: &Function, cx: &Context, value: Value, depth: u32) -> bool {
    match f.op(value) {
        Op::Int(_) | Op::Float(_) | Op::Zero | Op::Global(..) | Op::Alloca(..) | Op::Freeze => true,
        Op::Undef | Op::Poison => false,
        Op::Compound(id) => match cx.compound(id) {
            Compound::Aggregate(parts) => {
                parts.iter().all(|&part| !part.is_undef_or_poison() && cx.as_compound(part).is_none())
            }
            _ => true,
        },
        Op::Arg(index) => {
            let attrs = f.own_attrs(cx, AttrSlot::Param(index as usize));
            attrs.has(Attr::NoUndef) || attrs.dereferenceable > 0
        }
        Op::Load(_) => f.attachment(value, Word::NOUNDEF).is_some(),
        Op::Call(_) | Op::Invoke(_) if f.call_has(cx, value, AttrSlot::Result, Attr::NoUndef) => true,
        _ => {
            let operands = f.operands(value);
            depth > 0
                && operands.len() <= 4
                && !can_create_poison(f, cx, value, false)
                && operands.iter().all(|&operand| operand == value || is_defined_within(f, cx, operand, depth - 1))
        }
    }
}

/// Whether poison in this operand makes its user poison.
pub fn propagates_poison(f: &Function, at: Use) -> bool {
    match f.op(at.user) {
        Op::Binary(_) | Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Gep(_) => true,
        Op::Cast(op) => op != CastOp::BitCast,
        Op::Select => at.index == 0,
        Op::Call(_) => f.intrinsic(at.user).is_some_and(is_arithmetic),
        _ => false,
    }
}

/// Whether running the user with poison in this operand is undefined behaviour.
pub fn undefined_if_poison(f: &Function, cx: &Context, at: Use) -> bool {
    match f.op(at.user) {
        Op::Load(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::CondBr | Op::Switch => at.index == 0,
        Op::Store(_) | Op::Binary(BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem) => at.index == 1,
        Op::Call(_) | Op::Invoke(_) => {
            at.index == 0 || f.call_has(cx, at.user, AttrSlot::Param(at.index - 1), Attr::NoUndef)
        }
        Op::Ret => f.own_attrs(cx, AttrSlot::Result).has(Attr::NoUndef),
        _ => false,
    }
}

/// Whether `effect` is sure to be poison whenever `cause` is.
pub fn poison_implies(f: &Function, cx: &Context, cause: Value, effect: Value) -> bool {
    fn feeds(f: &Function, cause: Value, user: Value, depth: u32) -> bool {
        let through = |(index, &operand): (usize, &Value)| {
            propagates_poison(f, Use { user, index }) && feeds(f, cause, operand, depth - 1)
        };
        cause == user || (depth > 0 && f.operands(user).len() <= 4 && f.operands(user).iter().enumerate().any(through))
    }
    fn search(f: &Function, cx: &Context, cause: Value, effect: Value, depth: u32) -> bool {
        feeds(f, cause, effect, 2)
            || is_defined_within(f, cx, cause, 0)
            || (depth > 0
                && !f.is_phi(cause)
                && !can_create_poison(f, cx, cause, false)
                && f.operands(cause).iter().all(|&operand| search(f, cx, operand, effect, depth - 1)))
    }
    search(f, cx, cause, effect, 3)
}

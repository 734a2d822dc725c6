//! What a callee would add to its caller, on LLVM's scale, where a simple instruction costs 5.

use planish_analysis::facts::{constant_gep_offset, object_size, underlying_object};
use planish_ir::{
    Attr, AttrSlot, CastOp, Constant, Context, EntityRef, Function, Intrinsic, Op, TailKind, Type, Value,
    reverse_post_order,
};
use planish_rewrite::values::fold;
use smallvec::SmallVec;

const INSTRUCTION: i32 = 5;
const CALL: i32 = 25;
/// The body is moved, not copied.
pub(super) const LAST_CALL_BONUS: i32 = 15_000;

/// What is true of a callee at any call.
#[derive(Clone, Copy, Default)]
pub(crate) struct Summary {
    cost: i32,
    pub(super) frame: u64,
    pub(super) has_dynamic_slot: bool,
    pub(super) has_landing_pad: bool,
    pub(super) obstacle: Option<&'static str>,
}

impl Summary {
    /// Whether its only call is all but sure to be inlined.
    pub(super) fn is_movable(&self) -> bool {
        self.cost < LAST_CALL_BONUS && self.obstacle.is_none() && !self.has_dynamic_slot
    }

    pub(crate) fn of(f: &Function, cx: &Context) -> Self {
        let mut summary = Self::default();
        if f.has_attr(cx, Attr::Naked) || f.blocks().any(|block| f.is_address_taken(block)) {
            summary.obstacle = Some("its code has addresses of its own");
        }
        for inst in f.all_insts() {
            summary.cost = summary.cost.saturating_add(cost_of(f, cx, inst));
            match f.op(inst) {
                Op::Alloca(..) if f.is_static_alloca(inst) => {
                    summary.frame = summary.frame.saturating_add(object_size(f, cx, inst).unwrap_or(u64::MAX))
                }
                Op::Alloca(..) => summary.has_dynamic_slot = true,
                Op::LandingPad { .. } | Op::Resume => summary.has_landing_pad = true,
                Op::Call(info) | Op::Invoke(info) => {
                    use Intrinsic::*;
                    let has = |attr: Attr| f.call_has(cx, inst, AttrSlot::Function, attr);
                    let needs_frame =
                        matches!(f.intrinsic(inst), Some(VaStart | FrameAddress | ReturnAddress | ExceptEnter));
                    if f.callee(inst) == Some(f.id()) {
                        summary.obstacle = Some("it is recursive");
                    } else if needs_frame
                        || info.tail == TailKind::MustTail
                        || has(Attr::ReturnsTwice)
                        || has(Attr::NoDuplicate)
                    {
                        summary.obstacle = Some("it needs a frame of its own");
                    }
                }
                _ => {}
            }
        }
        summary
    }
}

fn call_overhead(f: &Function, call: Value) -> i32 {
    CALL + INSTRUCTION * (1 + f.call_args(call).len().min(64) as i32)
}

#[inline]
fn cost_of(f: &Function, cx: &Context, inst: Value) -> i32 {
    use Intrinsic::*;
    match f.op(inst) {
        Op::Phi | Op::Br | Op::Ret | Op::Unreachable | Op::Alloca(..) | Op::Freeze | Op::ExtractValue(_) => 0,
        Op::Cast(CastOp::Trunc | CastOp::BitCast | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::AddrSpaceCast) => 0,
        Op::Cast(CastOp::ZExt | CastOp::SExt) if matches!(f.op(f.operand(inst, 0)), Op::Load(_)) => 0,
        Op::Cast(CastOp::ZExt) if f.ty(f.operand(inst, 0)) == Type::I32 => 0,
        Op::Gep(element)
            if constant_gep_offset(f, cx, inst).is_some() || matches!(cx.size_of(element), 1 | 2 | 4 | 8) =>
        {
            0
        }
        Op::Switch => INSTRUCTION * (2 * f.operands(inst).len() as i32 - 2).min(4 + f.operands(inst).len() as i32),
        Op::Call(_) | Op::Invoke(_) => match f.intrinsic(inst) {
            Some(LifetimeStart | LifetimeEnd | Assume | NoAliasScopeDecl | Expect | IsConstant | ObjectSize) => 0,
            Some(_) => INSTRUCTION,
            None => call_overhead(f, inst),
        },
        _ => INSTRUCTION,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Known {
    Nothing,
    Constant(Constant),
    /// A fixed place in a slot of the caller, which will become a value.
    Slot,
}

/// Whether what remains of `callee`, given the arguments of `call`, costs less than `threshold`.
pub(super) fn is_within(
    f: &Function,
    cx: &Context,
    call: Value,
    callee: &Function,
    summary: &Summary,
    threshold: i32,
) -> bool {
    const MAX_SHRINKAGE: i32 = 12;
    let is_straight = callee.next_block(callee.entry()).is_none();
    let limit = threshold.max(1).saturating_add(call_overhead(f, call)).saturating_add(if is_straight {
        threshold / 2
    } else {
        0
    });
    let of_argument = |&arg: &Value| match f.as_constant(arg) {
        Some(constant) => Known::Constant(constant),
        None if f.ty(arg).is_ptr() && f.is_static_alloca(underlying_object(f, arg)) => Known::Slot,
        None => Known::Nothing,
    };
    let mut known: Vec<Known> = f.call_args(call).iter().take(callee.args().len()).map(of_argument).collect();
    if summary.cost < limit || summary.cost / MAX_SHRINKAGE > limit || known.iter().all(|&arg| arg == Known::Nothing) {
        return summary.cost < limit;
    }
    known.resize(callee.value_count(), Known::Nothing);
    let (mut is_live, mut cost) = (vec![false; callee.block_count()], 0);
    is_live[callee.entry().index()] = true;
    for block in reverse_post_order(callee) {
        if !is_live[block.index()] {
            continue;
        }
        let mut taken = callee.succs(block);
        for inst in callee.insts(block) {
            let of = |value: Value| callee.as_constant(value).map_or(known[value.index()], Known::Constant);
            let constant =
                |&value: &Value| if let Known::Constant(constant) = of(value) { Some(constant) } else { None };
            let (op, operands) = (callee.op(inst), callee.operands(inst));
            let result = match op {
                Op::Load(_) | Op::Store(_)
                    if callee.address(inst).is_some_and(|address| of(address) == Known::Slot) =>
                {
                    Some(Known::Nothing)
                }
                Op::Gep(_)
                    if of(operands[0]) == Known::Slot
                        && operands[1..].iter().all(|index| constant(index).is_some()) =>
                {
                    Some(Known::Slot)
                }
                Op::ICmp(pred)
                    if pred.is_equality() && of(operands[0]) == Known::Slot && callee.is_zero(operands[1]) =>
                {
                    Some(Known::Constant(cx.const_int(Type::I1, (pred == planish_ir::IntPred::Ne).into())))
                }
                Op::CondBr | Op::Switch => constant(&operands[0]).map(|tested| {
                    let case = operands[1..]
                        .iter()
                        .position(|case| constant(case) == Some(tested))
                        .map_or(0, |index| index + 1);
                    taken = std::slice::from_ref(&taken[if op == Op::CondBr { tested.is_zero().into() } else { case }]);
                    Known::Nothing
                }),
                Op::Phi => None,
                _ => operands
                    .iter()
                    .map(constant)
                    .collect::<Option<SmallVec<[_; 4]>>>()
                    .and_then(|constants| fold(cx, op, callee.ty(inst), callee.flags(inst), &constants))
                    .map(Known::Constant),
            };
            match result {
                Some(result) => known[inst.index()] = result,
                None => cost += cost_of(callee, cx, inst),
            }
        }
        if cost >= limit {
            return false;
        }
        taken.iter().for_each(|succ| is_live[succ.index()] = true);
    }
    true
}

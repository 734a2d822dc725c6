//! Whether a copy of a pointer may outlive the uses that we can see.

use planish_ir::{Attr, AttrSet, AttrSlot, CastOp, Context, Function, Intrinsic, Op, Use, Value};
use smallvec::SmallVec;

/// What one use does with a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointerUse {
    /// At most accesses the memory, and keeps no copy.
    Harmless,
    /// The user is another pointer based on it.
    Derives,
    Captures,
}

fn keeps_no_copy(attrs: &AttrSet) -> bool {
    attrs.has(Attr::NoCapture)
        || attrs.has(Attr::ByVal)
        || (attrs.has(Attr::Captures) && attrs.argument(Attr::Captures) == Some("none"))
}

pub fn classify_use(f: &Function, cx: &Context, at: Use) -> PointerUse {
    use Intrinsic::*;
    let harmless_if = |harmless: bool| if harmless { PointerUse::Harmless } else { PointerUse::Captures };
    match f.op(at.user) {
        Op::Load(access) => harmless_if(!access.volatile),
        Op::Store(access) => harmless_if(at.index == 1 && !access.volatile),
        Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. } => harmless_if(at.index == 0 && !access.volatile),
        Op::Gep(_) | Op::Cast(CastOp::AddrSpaceCast | CastOp::BitCast) | Op::Phi | Op::Select
            if f.ty(at.user).is_ptr() =>
        {
            PointerUse::Derives
        }
        // A comparison gives away bits of the address, but no right to access the memory.
        Op::ICmp(_) => harmless_if(f.is_zero(f.operand(at.user, 1 - at.index))),
        Op::Call(_) | Op::Invoke(_) => match f.intrinsic(at.user) {
            Some(MemCpy | MemCpyInline | MemMove | MemSet | MemSetInline) => harmless_if(!f.is_volatile(at.user)),
            Some(LifetimeStart | LifetimeEnd | Assume | ObjectSize | Prefetch | VaStart | VaEnd | VaCopy) => {
                PointerUse::Harmless
            }
            Some(WriteBarrier | GcPreserveBegin | TypeOf) => PointerUse::Harmless,
            Some(PtrMask) => PointerUse::Derives,
            _ if at.index == 0 => PointerUse::Harmless,
            _ if at.index > f.call_args(at.user).len() => {
                harmless_if(f.bundle_shapes(at.user).iter().all(|shape| shape.0 == planish_ir::Word::JL_ROOTS))
            }
            _ => harmless_if(f.call_attrs(cx, at.user, AttrSlot::Param(at.index - 1)).into_iter().any(keeps_no_copy)),
        },
        _ => PointerUse::Captures,
    }
}

/// Whether anything in the function may keep a copy of `pointer`, an instruction or argument. Returning it counts
/// only if `by_return` is set.
pub fn is_captured(f: &Function, cx: &Context, pointer: Value, by_return: bool) -> bool {
    const MAX_USES: usize = 400;
    let (mut pending, mut merges) = (SmallVec::<[Value; 16]>::from_slice(&[pointer]), SmallVec::<[Value; 8]>::new());
    let mut budget = MAX_USES;
    while let Some(pointer) = pending.pop() {
        let Some(left) = budget.checked_sub(f.use_count(pointer)) else { return true };
        budget = left;
        for at in f.uses(pointer) {
            match classify_use(f, cx, at) {
                PointerUse::Harmless => {}
                PointerUse::Captures if !by_return && matches!(f.op(at.user), Op::Ret) => {}
                PointerUse::Captures => return true,
                PointerUse::Derives if merges.contains(&at.user) => {}
                PointerUse::Derives => {
                    merges.extend(matches!(f.op(at.user), Op::Phi | Op::Select).then_some(at.user));
                    pending.push(at.user);
                }
            }
        }
    }
    false
}

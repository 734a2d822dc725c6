//! A slot whose address is needed only to report an error need not be in memory until then.
//!
//! Each block that hands the slot to a call and never returns gets a copy of its own. Splitting the original then
//! moves its stores from the usual path into those blocks.

use planish_analysis::facts::{PointerUse, classify_use, constant_gep_offset, object_size};
use planish_ir::{Attr, AttrSlot, Builder, CastOp, Context, Function, Intrinsic, Op, Use, Value};
use smallvec::SmallVec;

const MAX_BYTES: u64 = 128;
const MAX_COPIES: usize = 8;

fn is_error_path(f: &Function, inst: Value) -> bool {
    f.op(f.terminator(f.block(inst))) == Op::Unreachable
}

/// The arguments of calls on error paths that only read the slot, with their offsets. `None` if it has other uses
/// than those and plain accesses, or if nothing writes it on a usual path.
fn error_arguments(f: &Function, cx: &Context, slot: Value) -> Option<SmallVec<[(Use, i64); 4]>> {
    let (mut pointers, mut arguments, mut is_worthwhile) =
        (SmallVec::<[(Value, i64); 8]>::from_slice(&[(slot, 0)]), SmallVec::new(), false);
    while let Some((pointer, offset)) = pointers.pop() {
        for at in f.uses(pointer) {
            let (user, is_harmless) = (at.user, classify_use(f, cx, at) == PointerUse::Harmless);
            let is_read_only = || at.index > 0 && f.call_has(cx, user, AttrSlot::Param(at.index - 1), Attr::ReadOnly);
            match (f.op(user), f.intrinsic(user)) {
                (Op::Cast(CastOp::AddrSpaceCast), _) => pointers.push((user, offset)),
                (Op::Gep(_), _) => pointers.push((user, offset.checked_add(constant_gep_offset(f, cx, user)?)?)),
                _ if !is_harmless => return None,
                (Op::Store(_), _) if cx.holds_gc_pointer(f.ty(f.operand(user, 0))) => return None,
                (Op::Store(_), _) | (_, Some(Intrinsic::MemCpy)) => {
                    is_worthwhile |= at.index == 1 && !is_error_path(f, user)
                }
                (Op::Load(_) | Op::ICmp(_), _) | (_, Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)) => {}
                (Op::Call(_), None) if is_error_path(f, user) && is_read_only() && arguments.len() < MAX_COPIES => {
                    arguments.push((at, offset))
                }
                _ => return None,
            }
        }
    }
    (is_worthwhile && !arguments.is_empty()).then_some(arguments)
}

/// Says whether it made any copies.
pub(super) fn copy_for_errors(f: &mut Function, cx: &Context, slot: Value) -> bool {
    let (Op::Alloca(ty, align), Some(size @ ..=MAX_BYTES)) = (f.op(slot), object_size(f, cx, slot)) else {
        return false;
    };
    let is_plain = size == cx.size_of(ty) && !cx.holds_gc_pointer(ty);
    let Some(arguments) = is_plain.then(|| error_arguments(f, cx, slot)).flatten() else { return false };
    let copy = Builder::before(f, cx, slot).entry_alloca(ty, align);
    for (at, offset) in arguments {
        let (wanted, mut b) = (f.ty(f.operand(at.user, at.index)), Builder::before(f, cx, at.user));
        let bytes = b.int(planish_ir::Type::I64, size as i64);
        b.fill_memory(Intrinsic::MemCpy, copy, slot, bytes);
        let inside = b.offset(copy, offset);
        let argument = b.cast(CastOp::AddrSpaceCast, inside, wanted);
        f.set_operand(at.user, at.index, argument);
    }
    true
}

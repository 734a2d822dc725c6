//! Neighbouring stores of one repeated byte become a `memset`.

use crate::sroa::set_argument_alignment;
use planish_analysis::facts::base_and_offset;
use planish_ir::{Builder, Context, Function, Intrinsic, Op, Type, Value, low_mask};
use planish_rewrite::values::erase_with_dead_operands;
use smallvec::SmallVec;

const MAX_SPAN: usize = 96;
const MIN_STORES: usize = 4;

fn repeated_byte(f: &Function, cx: &Context, value: Value) -> Option<u8> {
    let bits =
        Some(cx.bits_of(f.ty(value))).filter(|bits| *bits > 0 && bits % 8 == 0 && !f.ty(value).is_gc_pointer())?;
    match f.op(value) {
        Op::Int(number) if !f.ty(value).is_vector() => {
            (number == ((number & 0xff) * 0x0101_0101_0101_0101) & low_mask(bits)).then_some(number as u8)
        }
        _ => f.is_zero(value).then_some(0),
    }
}

/// Merges the plain store `first` with those that follow it and that extend the same run of bytes.
#[inline]
pub(super) fn merge_stores(f: &mut Function, cx: &Context, first: Value) -> Option<()> {
    let byte = repeated_byte(f, cx, f.operand(first, 0))?;
    let (base, start) = base_and_offset(f, cx, f.operand(first, 1));
    let mut stores = SmallVec::<[(i64, i64, Value); 8]>::new();
    for inst in std::iter::successors(Some(first), |&inst| f.next(inst)).take(MAX_SPAN) {
        match f.op(inst) {
            Op::Store(access) if access.is_simple() && repeated_byte(f, cx, f.operand(inst, 0)) == Some(byte) => {
                let (other, offset) = base_and_offset(f, cx, f.operand(inst, 1));
                let Some(end) =
                    offset.checked_add(cx.store_size(f.ty(f.operand(inst, 0))) as i64).filter(|_| other == base)
                else {
                    break;
                };
                stores.push((offset, end, inst));
            }
            _ if f.may_read(cx, inst) || f.has_side_effects(cx, inst) => break,
            _ => {}
        }
    }
    stores.sort_unstable();
    let run =
        stores.chunk_by(|lower, upper| lower.1 == upper.0).find(|run| run.iter().any(|store| store.0 == start))?;
    let (low, high, lowest) = (run[0].0, run[run.len() - 1].1, run[0].2);
    if run.len() < MIN_STORES || !run.iter().any(|store| store.2 == first) {
        return None;
    }
    let last = run.iter().map(|store| store.2).max_by_key(|&store| f.position(store))?;
    let (address, align) = (f.operand(lowest, 1), f.op(lowest).access()?.align);
    let mut b = Builder::before(f, cx, last);
    let (byte, size) = (b.int(Type::I8, byte.into()), b.int(Type::I64, high - low));
    let fill = b.fill_memory(Intrinsic::MemSet, address, byte, size);
    set_argument_alignment(&mut b, fill, 0, align);
    if run.iter().all(|store| f.attachments(store.2) == f.attachments(last)) {
        f.copy_attachments(last, fill);
    }
    run.iter().for_each(|store| erase_with_dead_operands(f, cx, store.2));
    Some(())
}

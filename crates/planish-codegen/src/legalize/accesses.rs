//! Merges narrow accesses of neighbouring bytes into one: the way portable code reads and writes words.

use planish_ir::{Access, Align, BinOp, Builder, CastOp, Context, Function, Intrinsic, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

/// How many instructions the accesses of one word may be spread over.
const MAX_SPREAD: usize = 48;

/// An access of `size` bytes at `offset` from a common base, whose value is bits `shift` and up of the word.
#[derive(Clone, Copy)]
struct Piece {
    inst: Value,
    offset: i64,
    size: i64,
    shift: i64,
}

/// A pointer as a base and a constant offset.
fn split_address(f: &Function, cx: &Context, mut pointer: Value) -> (Value, i64) {
    let mut offset = 0i64;
    for _ in 0..4 {
        let (Op::Gep(ty), &[base, index]) = (f.op(pointer), f.operands(pointer)) else { break };
        let Some(index) = f.as_signed(index).filter(|index| index.unsigned_abs() < 1 << 20 && cx.size_of(ty) < 1 << 20)
        else {
            break;
        };
        (pointer, offset) = (base, offset + index * cx.size_of(ty) as i64);
    }
    (pointer, offset)
}

/// `value` as another shifted by a constant, which may be zero.
fn as_shift(f: &Function, op: BinOp, value: Value) -> (Value, i64) {
    let amount = (f.op(value) == Op::Binary(op)).then(|| f.as_unsigned(f.operand(value, 1))).flatten();
    amount.filter(|&amount| amount < 64).map_or((value, 0), |amount| (f.operand(value, 0), amount as i64))
}

fn is_plain_integer_access(f: &Function, inst: Value, value: Value) -> bool {
    f.op(inst).access().is_some_and(Access::is_simple) && matches!(f.ty(value), Type::I8 | Type::I16 | Type::I32)
}

/// If the pieces make up one word, sorts them by address and gives the word's type, its lowest bit and whether its
/// bytes are in big-endian order.
fn as_word(pieces: &mut [Piece]) -> Option<(Type, i64, bool)> {
    pieces.sort_unstable_by_key(|piece| piece.offset);
    let size: i64 = pieces.iter().map(|piece| piece.size).sum();
    let neighbours = || pieces.windows(2).map(|pair| (pair[0], pair[1]));
    let is_little = neighbours().all(|(low, high)| high.shift == low.shift + 8 * low.size);
    let is_big = neighbours().all(|(low, high)| (low.size, high.size, low.shift) == (1, 1, high.shift + 8));
    let is_word = pieces.len() > 1
        && matches!(size, 2 | 4 | 8)
        && neighbours().all(|(low, high)| high.offset == low.offset + low.size);
    let lowest = pieces.iter().map(|piece| piece.shift).min()?;
    (is_word && (is_little || is_big)).then(|| (Type::int(size as u32 * 8), lowest, !is_little))
}

/// Replaces an `or` or a sum of shifted loads by one load. Gives the new value.
pub(super) fn merge_loads(f: &mut Function, cx: &Context, root: Value) -> Option<Value> {
    let (mut pending, mut pieces, mut base): (SmallVec<[Value; 8]>, SmallVec<[Piece; 8]>, _) =
        (smallvec![root], smallvec![], None);
    while let Some(value) = pending.pop() {
        if (value != root && !f.has_one_use(value)) || pending.len() + pieces.len() > 8 {
            return None;
        } else if matches!(f.op(value), Op::Binary(BinOp::Or | BinOp::Add)) {
            pending.extend_from_slice(f.operands(value));
            continue;
        }
        let (extended, shift) = as_shift(f, BinOp::Shl, value);
        let load =
            (f.op(extended) == Op::Cast(CastOp::ZExt) && f.has_one_use(extended)).then(|| f.operand(extended, 0))?;
        if !matches!(f.op(load), Op::Load(_)) || !is_plain_integer_access(f, load, load) || !f.has_one_use(load) {
            return None;
        }
        let (own_base, offset) = split_address(f, cx, f.operand(load, 0));
        if *base.get_or_insert(own_base) != own_base {
            return None;
        }
        pieces.push(Piece { inst: load, offset, size: i64::from(f.ty(load).scalar_bits() / 8), shift });
    }
    let (word, lowest, is_big) =
        as_word(&mut pieces).filter(|word| word.0.scalar_bits() <= f.ty(root).scalar_bits())?;
    let earlier = std::iter::successors(f.prev(root), |&inst| f.prev(inst)).take(MAX_SPREAD);
    let found = earlier
        .take_while(|&inst| !f.may_write(cx, inst))
        .filter(|&inst| pieces.iter().any(|piece| piece.inst == inst));
    if found.take(pieces.len()).count() != pieces.len() {
        return None;
    }
    let (address, ty) = (f.operand(pieces[0].inst, 0), f.ty(root));
    let mut b = Builder::before(f, cx, root);
    let loaded = b.load(word, address, Align::ONE);
    let ordered = if is_big { b.intrinsic(Intrinsic::BSwap, word, &[loaded]) } else { loaded };
    let extended = b.resize(ordered, ty, false);
    let result = if lowest == 0 { extended } else { b.binary_imm(BinOp::Shl, extended, lowest) };
    f.replace(root, result);
    Some(loaded)
}

/// What a store writes: bits of another value from some position up, or with `None` a constant.
fn stored_bits(f: &Function, store: Value) -> Option<(Option<Value>, i64)> {
    let value = f.operand(store, 0);
    match f.op(value) {
        _ if !is_plain_integer_access(f, store, value) => None,
        Op::Int(_) => Some((None, 0)),
        Op::Cast(CastOp::Trunc) => {
            let (whole, shift) = as_shift(f, BinOp::LShr, f.operand(value, 0));
            (shift + i64::from(f.ty(value).scalar_bits()) <= f.ty(whole).scalar_bits().into())
                .then_some((Some(whole), shift))
        }
        _ => None,
    }
}

/// Replaces `last` and the stores just before it by one, if they write one word. Gives the new store.
pub(super) fn merge_stores(f: &mut Function, cx: &Context, last: Value) -> Option<Value> {
    let (source, base) = (stored_bits(f, last)?.0, split_address(f, cx, f.operand(last, 1)).0);
    let earlier = std::iter::successors(Some(last), |&inst| f.prev(inst)).take(MAX_SPREAD);
    let as_piece = |inst: Value| {
        let (whole, shift) = matches!(f.op(inst), Op::Store(_)).then(|| stored_bits(f, inst))??;
        let ((own_base, offset), size) =
            (split_address(f, cx, f.operand(inst, 1)), f.ty(f.operand(inst, 0)).scalar_bits() / 8);
        let shift = if whole.is_some() { shift } else { 8 * offset };
        ((whole, own_base) == (source, base)).then_some(Piece { inst, offset, size: size.into(), shift })
    };
    let run: SmallVec<[Piece; 8]> =
        earlier.filter(|&inst| !f.is_speculatable(cx, inst)).map_while(as_piece).take(8).collect();
    let longest_first = (2..=run.len()).rev().map(|count| SmallVec::<[Piece; 8]>::from_slice(&run[..count]));
    let (pieces, (word, lowest, is_big)) =
        longest_first.filter_map(|mut pieces| as_word(&mut pieces).map(|word| (pieces, word))).next()?;
    let known = |piece: &Piece| f.as_unsigned(f.operand(piece.inst, 0)).map(|bits| bits << (piece.shift - lowest));
    let (address, constant) = (f.operand(pieces[0].inst, 1), pieces.iter().filter_map(known).sum::<u64>());
    let mut b = Builder::before(f, cx, last);
    let value = match source {
        None => b.int(word, constant as i64),
        Some(whole) => {
            let lowered = if lowest == 0 { whole } else { b.binary_imm(BinOp::LShr, whole, lowest) };
            let bits = b.resize(lowered, word, false);
            if is_big { b.intrinsic(Intrinsic::BSwap, word, &[bits]) } else { bits }
        }
    };
    let store = b.store(value, address, Align::ONE);
    pieces.iter().for_each(|piece| f.erase(piece.inst));
    Some(store)
}

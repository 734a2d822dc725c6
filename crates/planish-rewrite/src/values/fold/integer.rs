//! Integer arithmetic at widths up to 128 bits. Operands are zero-extended, and results may have extra high bits.

use planish_ir::{BinOp, Flags, IntPred, Intrinsic};

pub(super) fn mask(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

pub(super) fn signed(value: u128, bits: u32) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

pub(super) fn compare(pred: IntPred, bits: u32, left: u128, right: u128) -> bool {
    pred.accepts(if pred.is_signed() { signed(left, bits).cmp(&signed(right, bits)) } else { left.cmp(&right) })
}

/// The wrapped result of an add, subtract or multiply, and whether it differs from the true one.
fn wrapping(op: BinOp, is_signed: bool, bits: u32, left: u128, right: u128) -> (u128, bool) {
    let (a, b) = (signed(left, bits), signed(right, bits));
    let ((result, carried), exact) = match op {
        BinOp::Add => (left.overflowing_add(right), a.checked_add(b)),
        BinOp::Sub => (left.overflowing_sub(right), a.checked_sub(b)),
        _ => (left.overflowing_mul(right), a.checked_mul(b)),
    };
    (result, if is_signed { exact != Some(signed(result, bits)) } else { carried || result > mask(bits) })
}

/// `None` is poison, which also stands in for a division that would trap.
pub(super) fn binary(op: BinOp, flags: Flags, bits: u32, left: u128, right: u128) -> Option<u128> {
    let (a, b) = (signed(left, bits), signed(right, bits));
    let checked = |result: u128, flag: Flags, broken: bool| (!(flags.has(flag) && broken)).then_some(result);
    match op {
        BinOp::Add | BinOp::Sub | BinOp::Mul => {
            let (result, carried) = wrapping(op, false, bits, left, right);
            checked(checked(result, Flags::NUW, carried)?, Flags::NSW, wrapping(op, true, bits, left, right).1)
        }
        BinOp::And => Some(left & right),
        BinOp::Or => checked(left | right, Flags::DISJOINT, left & right != 0),
        BinOp::Xor => Some(left ^ right),
        _ if op.is_shift() && right >= bits.into() => None,
        BinOp::Shl => {
            let result = left << right & mask(bits);
            checked(
                checked(result, Flags::NUW, result >> right != left)?,
                Flags::NSW,
                signed(result, bits) >> right != a,
            )
        }
        BinOp::LShr => checked(left >> right, Flags::EXACT, left >> right << right != left),
        BinOp::AShr => checked((a >> right) as u128, Flags::EXACT, left >> right << right != left),
        BinOp::UDiv => checked(left.checked_div(right)?, Flags::EXACT, !left.is_multiple_of(right)),
        BinOp::URem => left.checked_rem(right),
        _ if b == 0 || (b == -1 && left == 1 << (bits - 1)) => None,
        BinOp::SDiv => checked((a / b) as u128, Flags::EXACT, a % b != 0),
        _ => Some((a % b) as u128),
    }
}

pub(super) fn with_overflow(intrinsic: Intrinsic, bits: u32, left: u128, right: u128) -> Option<(u128, bool)> {
    let (op, is_signed) = match intrinsic {
        Intrinsic::SAddOverflow => (BinOp::Add, true),
        Intrinsic::UAddOverflow => (BinOp::Add, false),
        Intrinsic::SSubOverflow => (BinOp::Sub, true),
        Intrinsic::USubOverflow => (BinOp::Sub, false),
        Intrinsic::SMulOverflow => (BinOp::Mul, true),
        Intrinsic::UMulOverflow => (BinOp::Mul, false),
        _ => return None,
    };
    Some(wrapping(op, is_signed, bits, left, right))
}

/// The inner `None` is poison.
pub(super) fn intrinsic(intrinsic: Intrinsic, bits: u32, args: &[u128]) -> Option<Option<u128>> {
    use Intrinsic::*;
    let (x, y) = (args[0], args.get(1).copied().unwrap_or(0));
    let (a, b, lowest) = (signed(x, bits), signed(y, bits), 1u128 << (bits - 1));
    let saturated = |op: BinOp, is_signed: bool, limit: u128| match wrapping(op, is_signed, bits, x, y) {
        (result, false) => result,
        _ => limit,
    };
    Some(Some(match intrinsic {
        Abs if x == lowest && y != 0 => return Some(None),
        Ctlz | Cttz if x == 0 && y != 0 => return Some(None),
        Abs => a.unsigned_abs(),
        SMax => a.max(b) as u128,
        SMin => a.min(b) as u128,
        UMax => x.max(y),
        UMin => x.min(y),
        SCmp => a.cmp(&b) as i128 as u128,
        UCmp => x.cmp(&y) as i128 as u128,
        BitReverse => x.reverse_bits() >> (128 - bits),
        BSwap => x.swap_bytes() >> (128 - bits),
        CtPop => x.count_ones().into(),
        Ctlz => (x.leading_zeros() + bits - 128).into(),
        Cttz => x.trailing_zeros().min(bits).into(),
        FShl | FShr => match (args[2] % u128::from(bits)) as u32 {
            0 if intrinsic == FShl => x,
            0 => y,
            shift if intrinsic == FShl => x << shift | y >> (bits - shift),
            shift => x << (bits - shift) | y >> shift,
        },
        UAddSat => saturated(BinOp::Add, false, u128::MAX),
        USubSat => saturated(BinOp::Sub, false, 0),
        SAddSat => saturated(BinOp::Add, true, lowest - u128::from(a >= 0)),
        SSubSat => saturated(BinOp::Sub, true, lowest - u128::from(a >= 0)),
        _ => return None,
    }))
}

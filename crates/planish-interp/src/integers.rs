//! Integer arithmetic. `None` is poison.

use crate::value::{MAX_BITS, Run, mask, signed, undefined};
use ethnum::{I256, U256};
use planish_ir::{BinOp, Flags, IntPred, Intrinsic};

/// Whether an add, subtract or multiply wraps as unsigned numbers, and as signed ones.
fn overflows(op: BinOp, bits: u32, a: U256, b: U256) -> [bool; 2] {
    let (x, y) = (signed(a, bits), signed(b, bits));
    let exact = match op {
        BinOp::Add => (a.checked_add(b), x.checked_add(y)),
        BinOp::Sub => (a.checked_sub(b), x.checked_sub(y)),
        _ => (a.checked_mul(b), x.checked_mul(y)),
    };
    [exact.0.is_none_or(|r| r > mask(bits)), exact.1.is_none_or(|r| signed(r.as_u256(), bits) != r)]
}

pub(crate) fn binary(op: BinOp, flags: Flags, bits: u32, a: Option<U256>, b: Option<U256>) -> Run<Option<U256>> {
    let is_signed = matches!(op, BinOp::SDiv | BinOp::SRem);
    let may_overflow = is_signed && b == Some(mask(bits)) && a.is_none_or(|a| a == U256::ONE << (bits - 1));
    if op.is_division() && (b.is_none_or(|b| b == 0) || may_overflow) {
        return undefined("a division by zero, or one that overflows");
    }
    Ok(a.zip(b).and_then(|(a, b)| defined_binary(op, flags, bits, a, b)))
}

fn defined_binary(op: BinOp, flags: Flags, bits: u32, a: U256, b: U256) -> Option<U256> {
    if op.is_shift() && b >= U256::from(bits) {
        return None;
    }
    let (x, y, amount) = (signed(a, bits), signed(b, bits), b.as_u32());
    let result = mask(bits)
        & match op {
            BinOp::Add => a.wrapping_add(b),
            BinOp::Sub => a.wrapping_sub(b),
            BinOp::Mul => a.wrapping_mul(b),
            BinOp::UDiv => a / b,
            BinOp::URem => a % b,
            BinOp::SDiv => (x / y).as_u256(),
            BinOp::SRem => (x % y).as_u256(),
            BinOp::Shl => a << amount,
            BinOp::LShr => a >> amount,
            BinOp::AShr => (x >> amount).as_u256(),
            BinOp::And => a & b,
            BinOp::Or => a | b,
            _ => a ^ b,
        };
    let wraps = |[unsigned, signed]: [bool; 2]| flags.has_any(Flags::NUW.when(unsigned) | Flags::NSW.when(signed));
    let broken = flags != Flags::NONE
        && match op {
            BinOp::Add | BinOp::Sub | BinOp::Mul => wraps(overflows(op, bits, a, b)),
            BinOp::Shl => wraps([result >> amount != a, signed(result, bits) >> amount != x]),
            BinOp::UDiv => a % b != 0,
            BinOp::SDiv => x % y != 0,
            BinOp::LShr | BinOp::AShr => a.trailing_zeros() < amount,
            _ => a & b != 0,
        };
    (!broken).then_some(result)
}

pub(crate) fn compare(pred: IntPred, bits: u32, a: U256, b: U256) -> bool {
    pred.accepts(if pred.is_signed() { signed(a, bits).cmp(&signed(b, bits)) } else { a.cmp(&b) })
}

/// The wrapped result of an intrinsic that reports overflow, and the report.
pub(crate) fn with_overflow(intrinsic: Intrinsic, bits: u32, a: U256, b: U256) -> Option<(U256, bool)> {
    use Intrinsic::*;
    let (op, is_signed) = match intrinsic {
        SAddOverflow | UAddOverflow | SAddSat | UAddSat => (BinOp::Add, matches!(intrinsic, SAddOverflow | SAddSat)),
        SSubOverflow | USubOverflow | SSubSat | USubSat => (BinOp::Sub, matches!(intrinsic, SSubOverflow | SSubSat)),
        SMulOverflow | UMulOverflow => (BinOp::Mul, intrinsic == SMulOverflow),
        _ => return None,
    };
    Some((defined_binary(op, Flags::NONE, bits, a, b)?, overflows(op, bits, a, b)[usize::from(is_signed)]))
}

/// The outer `None` is for an intrinsic that is not one on integers. The result is not yet truncated.
pub(crate) fn intrinsic(intrinsic: Intrinsic, bits: u32, [a, b, c]: [U256; 3]) -> Option<Option<U256>> {
    use Intrinsic::*;
    let (x, y, least) = (signed(a, bits), signed(b, bits), U256::ONE << (bits - 1));
    let amount = (c % U256::from(bits)).as_u32();
    let funnel = |left: u32| a.checked_shl(left).unwrap_or_default() | b.checked_shr(bits - left).unwrap_or_default();
    Some(Some(match intrinsic {
        Abs if a == least && b != 0 => return Some(None),
        Ctlz | Cttz if a == 0 && b != 0 => return Some(None),
        Abs => x.unsigned_abs(),
        SMax => x.max(y).as_u256(),
        SMin => x.min(y).as_u256(),
        UMax => a.max(b),
        UMin => a.min(b),
        SCmp => I256::from(x.cmp(&y) as i8).as_u256(),
        UCmp => I256::from(a.cmp(&b) as i8).as_u256(),
        BitReverse => a.reverse_bits() >> (MAX_BITS - bits),
        BSwap => a.swap_bytes() >> (MAX_BITS - bits),
        CtPop => a.count_ones().into(),
        Ctlz => (a.leading_zeros() - (MAX_BITS - bits)).into(),
        Cttz => a.trailing_zeros().min(bits).into(),
        FShl => funnel(amount),
        FShr => funnel(bits - amount),
        Expect | ExpectWithProbability => a,
        SAddSat | SSubSat | UAddSat | USubSat => match (with_overflow(intrinsic, bits, a, b)?, intrinsic) {
            ((exact, false), _) => exact,
            (_, UAddSat) => U256::MAX,
            (_, USubSat) => U256::ZERO,
            _ => least - U256::from(x >= 0),
        },
        _ => return None,
    }))
}

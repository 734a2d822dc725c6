//! Floats, casts, addresses, aggregates, vectors, intrinsics and phis.

use super::Simplifier;
use planish_analysis::facts::{Patterns, is_non_negative, is_well_defined, range_of};
use planish_ir::{BinOp, BinOp::*, CastOp, CastOp::*, Flags, IndexList, Intrinsic, Op, Type, Value};

/// How far a chain of insertions is searched.
const MAX_CHAIN: usize = 128;

crate::rules!(
    fn float_binary(s: Simplifier, op: BinOp, x: Value, y: Value) {
        /// x * 1 = x / 1 = x
        #[example = "(fmul f 1.0)"]
        fn float_times_one() {
            (matches!(op, FMul | FDiv) && s.float(y)? == 1.0).then_some(x)
        }
        /// x + -0 = x - 0 = x, and with the other zero under nsz
        #[example = "(fadd f -0.0)"]
        fn float_plus_zero() {
            let zero = s.float(y).filter(|&value| value == 0.0 && matches!(op, FAdd | FSub))?;
            let keeps_sign = zero.is_sign_negative() == (op == FAdd) || is_never_negative_zero(s, x, 3);
            (keeps_sign || s.flags.has(Flags::NSZ)).then_some(x)
        }
        /// x * 0 = 0 under nnan and nsz
        #[example = "(fmul.nnan.nsz f 0.0)"]
        fn float_times_zero() {
            (op == FMul && s.flags.has(Flags::NNAN | Flags::NSZ) && s.is_zero(y)).then_some(y)
        }
        /// x - x = 0 under nnan
        #[example = "(fsub.nnan f f)"]
        fn float_minus_self() {
            (op == FSub && x == y && s.flags.has(Flags::NNAN)).then(|| s.f.zero(s.cx, s.ty))
        }
    }

    fn unary(s: Simplifier, op: Op, x: Value) {
        /// -(-x) = x
        #[example = "(fneg (fneg f))"]
        fn negate_twice() {
            (matches!(op, Op::FNeg) && matches!(s.op(x), Op::FNeg)).then(|| s.operand(x, 0))
        }
        /// freeze x = x if x is well defined
        #[example = "(freeze (freeze x))"]
        fn freeze_defined() {
            (matches!(op, Op::Freeze) && is_well_defined(s, s.cx, x)).then_some(x)
        }
    }

    fn cast(s: Simplifier, op: CastOp, x: Value) {
        /// A cast to the same type does nothing
        #[example = "(bitcast:i4 x)"]
        fn cast_to_same_type() {
            (s.ty(x) == s.ty).then_some(x)
        }
        /// trunc (ext x) = x, and other casts that undo one that lost nothing
        #[example = "(trunc:i4 (sext:i8 x))"]
        fn cast_round_trip() {
            let Op::Cast(inner) = s.op(x) else { return None };
            let source = Some(s.operand(x, 0)).filter(|&source| s.ty(source) == s.ty)?;
            let undone = match (inner, op) {
                (ZExt | SExt, Trunc) | (FpExt, FpTrunc) | (BitCast, BitCast) => true,
                // A round trip may make a reference that the collector tracks, or hide one from it.
                (AddrSpaceCast, AddrSpaceCast) => !s.ty.is_gc_pointer() || s.ty(x).is_gc_pointer(),
                (IntToPtr, PtrToInt) | (PtrToInt, IntToPtr) => {
                    s.cx.bits_of(s.ty) == s.cx.bits_of(s.ty(x)) && !s.ty.is_gc_pointer() && !s.ty(x).is_gc_pointer()
                }
                (Trunc, ZExt) => s.flags(x).has(Flags::NUW),
                (Trunc, SExt) => s.flags(x).has(Flags::NSW),
                _ => false,
            };
            undone.then_some(source)
        }
    }

    fn gep(s: Simplifier, element: Type, base: Value, indices: &[Value]) {
        /// p + 0 = p
        #[example = "(gep p 0)"]
        fn offset_zero() {
            let stays =
                indices.iter().all(|&index| s.is_zero(index)) || (indices.len() == 1 && s.cx.size_of(element) == 0);
            (stays && s.ty(base) == s.ty).then_some(base)
        }
        /// An offset from poison or undef is the same
        #[example = "(gep poison x)"]
        fn offset_of_undefined() {
            (s.is_undef_or_poison(base) && s.ty(base) == s.ty).then_some(base)
        }
    }

    fn extract_value(s: Simplifier, whole: Value, path: &[u32]) {
        /// The member that was inserted there
        #[example = "(extractvalue.0 (insertvalue.1 (insertvalue.0 pair x) y))"]
        fn extract_inserted_member() {
            let (mut whole, mut path) = (whole, path);
            for _ in 0..MAX_CHAIN {
                let Op::InsertValue(inserted) = s.op(whole) else {
                    let member = path
                        .iter()
                        .try_fold(s.as_constant(whole)?, |part, &index| s.cx.const_member(part, index.into()));
                    return Some(s.f.constant(s.cx, member?));
                };
                let inserted = s.cx.indices(inserted);
                match path.strip_prefix(inserted) {
                    Some([]) => return Some(s.operand(whole, 1)),
                    Some(rest) => (whole, path) = (s.operand(whole, 1), rest),
                    None if inserted.starts_with(path) => return None,
                    None => whole = s.operand(whole, 0),
                }
            }
            None
        }
    }

    fn insert_value(s: Simplifier, op: Op, whole: Value, member: Value) {
        /// Inserting poison, or the member that is there, changes nothing
        #[example = "(extractvalue.1 (insertvalue.0 (insertvalue.1 pair x) poison:i4))"]
        fn insert_same_member() {
            let is_same_path =
                matches!((op, s.op(member)), (Op::InsertValue(to), Op::ExtractValue(from)) if to == from);
            let is_there = is_same_path && s.operand(member, 0) == whole;
            (is_there || matches!(s.op(member), Op::Poison)).then_some(whole)
        }
    }

    fn extract_lane(s: Simplifier, vector: Value, index: Value) {
        /// The lane that was inserted or shuffled there
        #[example = "(extractelement (shuffle.1.0 (insertelement v x 1) v) 0)"]
        fn extract_inserted_lane() {
            let (mut vector, mut lane) = (vector, s.as_unsigned(index)?);
            for _ in 0..MAX_CHAIN {
                match s.op(vector) {
                    _ if lane >= s.ty(vector).lanes().into() => return s.poison_if(true),
                    Op::InsertElement if s.as_unsigned(s.operand(vector, 2))? == lane => {
                        return Some(s.operand(vector, 1));
                    }
                    Op::InsertElement => vector = s.operand(vector, 0),
                    Op::Shuffle(mask) => {
                        let (picked, lanes) = (s.cx.indices(mask)[lane as usize], s.ty(s.operand(vector, 0)).lanes());
                        let side = u32::from(picked >= lanes);
                        (vector, lane) = (s.operand(vector, side as usize), (picked - side * lanes).into());
                    }
                    _ => return Some(s.f.constant(s.cx, s.cx.const_member(s.as_constant(vector)?, lane)?)),
                }
            }
            None
        }
    }

    fn insert_lane(s: Simplifier, vector: Value, value: Value, index: Value) {
        /// Inserting poison, or the lane that is there, changes nothing
        #[example = "(insertelement v (extractelement v 1) 1)"]
        fn insert_same_lane() {
            let is_there = matches!(s.op(value), Op::ExtractElement) && s.pair(value) == (vector, index);
            (is_there || matches!(s.op(value), Op::Poison)).then_some(vector)
        }
    }

    fn shuffle(s: Simplifier, x: Value, y: Value, mask: &[u32]) {
        /// A shuffle that keeps one input's lanes in place is that input
        #[example = "(shuffle.0.1 v v)"]
        fn shuffle_identity() {
            let keeps = |first: u32| {
                (first..).zip(mask).all(|(lane, &picked)| picked == lane || picked == IndexList::POISON_LANE)
            };
            (s.ty(x) == s.ty).then(|| if keeps(0) { Some(x) } else { keeps(s.ty.lanes()).then_some(y) })?
        }
    }

    fn call(s: Simplifier, intrinsic: Intrinsic, x: Value, y: Value, rest: &[Value]) {
        /// min(x, y) = x if x is y, or cannot be larger; min(min(x, y), y) = min(x, y)
        #[example = "(umin (and x 3) 5)"]
        fn min_max_decided() {
            let pred = match intrinsic {
                Intrinsic::SMin => planish_ir::IntPred::Slt,
                Intrinsic::SMax => planish_ir::IntPred::Sgt,
                Intrinsic::UMin => planish_ir::IntPred::Ult,
                Intrinsic::UMax => planish_ir::IntPred::Ugt,
                _ => return None,
            };
            [(x, y), (y, x)].into_iter().find_map(|(kept, other)| {
                let covers =
                    s.as_min_max(kept).is_some_and(|inner| inner.0 == pred && (inner.1 == other || inner.2 == other));
                let wins =
                    || s.thorough().and_then(|()| range_of(s, s.cx, other)?.compare(pred, range_of(s, s.cx, kept)?));
                (kept == other || covers || wins() == Some(false)).then_some(kept)
            })
        }
        /// abs x = x if x >= 0
        #[example = "(abs (lshr x 1) 0)"]
        fn abs_of_non_negative() {
            (intrinsic == Intrinsic::Abs && is_non_negative(s, s.cx, x)).then_some(x)
        }
        /// Rounding in any way, or taking the magnitude, changes nothing the second time
        #[example = "(fabs (fabs f))"]
        fn idempotent_call() {
            use Intrinsic::*;
            let rounds = |called: Intrinsic| matches!(called, Floor | Ceil | Trunc | Rint | Round | RoundEven);
            let inner = s.intrinsic(x)?;
            ((inner == intrinsic && matches!(inner, Abs | FAbs)) || (rounds(inner) && rounds(intrinsic))).then_some(x)
        }
        /// Reversing bits or bytes twice changes nothing
        #[example = "(bitreverse (bitreverse x))"]
        fn reverse_twice() {
            s.as_intrinsic(x, intrinsic).filter(|_| matches!(intrinsic, Intrinsic::BSwap | Intrinsic::BitReverse))
        }
        /// A funnel shift by a multiple of the width gives one input
        #[example = "(fshl x y 4)"]
        fn funnel_shift_by_zero() {
            let shift =
                s.as_unsigned(*rest.get(1).filter(|_| matches!(intrinsic, Intrinsic::FShl | Intrinsic::FShr))?)?;
            shift.is_multiple_of(s.ty.scalar_bits().into()).then_some(if intrinsic == Intrinsic::FShl { x } else { y })
        }
    }

    fn phi(s: Simplifier, phi: Value) {
        /// A phi of one value, itself and undefined values is that value, if it is defined everywhere
        #[example = "(phi a x poison)"]
        fn phi_of_one_value() {
            let (mut only, mut undefined) = (None, None);
            for &input in s.operands(phi).iter().filter(|&&input| input != phi) {
                if s.is_undef_or_poison(input) {
                    undefined = undefined.filter(|&kept| matches!(s.op(kept), Op::Undef)).or(Some(input));
                } else if *only.get_or_insert(input) != input {
                    return None;
                }
            }
            let is_everywhere =
                |value: Value| s.block_of(value).is_none_or(|block| block == s.entry() && !s.op(value).is_terminator());
            match (only, undefined) {
                (Some(value), Some(gap)) => (is_everywhere(value)
                    && (matches!(s.op(gap), Op::Poison) || is_well_defined(s, s.cx, value)))
                .then_some(value),
                // In a loop that cannot be reached, the one value may come later in the phi's own block.
                (Some(value), None) => (s.block_of(value) != s.block_of(phi)).then_some(value),
                (None, _) => undefined,
            }
        }
    }
);

/// A sum is -0 only if both its terms are.
fn is_never_negative_zero(s: &Simplifier, value: Value, depth: u32) -> bool {
    match s.op(value) {
        Op::Cast(SiToFp | UiToFp) => true,
        Op::Binary(FAdd) if depth > 0 && !s.f.flags(value).has(Flags::NSZ) => {
            s.operands(value).iter().rev().any(|&term| is_never_negative_zero(s, term, depth - 1))
        }
        _ => s.float(value).is_some_and(|number| number != 0.0 || number.is_sign_positive()),
    }
}

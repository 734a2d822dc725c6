//! Conversions.

use super::Combiner;
use super::build::need;
use planish_analysis::facts::{Patterns, Range, deep_range_of, sign_bits};
use planish_ir::{BinOp::*, CastOp, CastOp::*, Flags, IntPred, Op, Type, Value, low_mask};

pub(super) fn visit(c: &mut Combiner, op: CastOp, x: Value) -> Option<Value> {
    any_cast(c, op, x).or_else(|| match op {
        Trunc => truncate(c, x),
        ZExt | SExt => extend(c, op == SExt, x),
        _ => convert(c, op, x),
    })
}

planish_rewrite::rules!(
    fn any_cast(c: Combiner, op: CastOp, x: Value) {
        /// Two casts that one can do
        #[example = "(sext:i16 (zext:i8 x))"]
        fn merge_casts() {
            let Op::Cast(inner) = c.op(x) else { return None };
            let z = c.operand(x, 0);
            let merged = match (inner, op) {
                (ZExt | SExt, Trunc) => return Some(c.resize(z, c.ty, inner == SExt)),
                (ZExt, ZExt | SExt) => ZExt,
                (SExt, SExt)
                | (Trunc, Trunc)
                | (FpExt, FpExt)
                | (BitCast, BitCast)
                | (SExt, SiToFp)
                | (FpExt, FpToSi | FpToUi) => op,
                (ZExt, SiToFp | UiToFp) if c.ty(z).scalar_bits() < 8 => UiToFp,
                (FpExt, FpTrunc) if c.bits() != c.ty(z).scalar_bits() => {
                    if c.bits() > c.ty(z).scalar_bits() {
                        FpExt
                    } else {
                        FpTrunc
                    }
                }
                (AddrSpaceCast, AddrSpaceCast) if !c.ty(z).is_gc_pointer() || c.ty.scalar() == Type::DERIVED => op,
                _ => return None,
            };
            Some(c.cast(merged, z, c.ty))
        }
    }

    fn truncate(c: Combiner, x: Value) {
        /// trunc looks only at the low bits
        #[example = "(trunc:i4 (and u 15))"]
        fn truncate_ignores_bits() {
            let plainer = super::logic::ignoring_other_bits(c, x, c.mask()).filter(|_| c.ty(x).scalar_bits() <= 64)?;
            Some(c.cast(Trunc, plainer, c.ty))
        }
        /// trunc (ext z op ext w) = z op w, through a tree of such operations
        #[example = "(trunc:i4 (add (zext:i8 x) (mul (sext:i8 y) 3)))"]
        fn truncate_tree() {
            need(matches!(c.op(x), Op::Binary(_) | Op::Select) && c.may_resize(c.ty(x), c.ty))?;
            need(truncations_needed(c, x)? <= 1)?;
            Some(truncated(c, x))
        }
    }

    fn extend(c: Combiner, signed: bool, x: Value) {
        /// ext (trunc z) = z, if the bits that were cut are what ext puts back
        #[example = "(sext:i8 (trunc:i4 (ashr u 4)))"]
        fn extend_lossless() {
            let z = c.as_cast(x, Trunc)?;
            let cut = c.ty(z).scalar_bits() - c.ty(x).scalar_bits();
            let kept = c.ty(x).scalar_bits() - 1;
            let fits = |range: Range| range.smin >> kept >= -1 && range.smax >> kept <= 0;
            need(if signed {
                sign_bits(c, c.cx, z) > cut || deep_range_of(c, c.cx, z).is_some_and(fits)
            } else {
                c.known(z).leading_zeros() >= cut
            })?;
            Some(c.resize(z, c.ty, signed))
        }
        /// zext (trunc z) = z & mask
        #[example = "(zext:i8 (trunc:i4 u))"]
        fn extend_truncated() {
            let z = c.as_cast(x, Trunc).filter(|&z| !signed && c.ty(z) == c.ty && c.bits() <= 64)?;
            Some(c.bin(And, z, low_mask(c.ty(x).scalar_bits())))
        }
        /// zext (trunc z & c) = z & c
        #[example = "(zext:i8 (and (trunc:i4 u) 5))"]
        fn extend_masked() {
            let (narrow, mask) = c.as_binary_imm(c.sole(x)?, And).filter(|_| !signed)?;
            Some(c.bin(And, c.as_cast(narrow, Trunc).filter(|&z| c.ty(z) == c.ty)?, mask))
        }
        /// sext x = zext nneg x, if x >= 0
        #[example = "(sext:i8 (lshr x 1))"]
        fn extend_non_negative() {
            (signed && c.non_negative(x)).then(|| c.make(Op::Cast(ZExt), c.ty, Flags::NNEG, &[x]))
        }
        /// ext (z < 0) = z >> (width - 1)
        #[example = "(zext:i4 (icmp.slt x 0))"]
        fn extend_sign_test() {
            let (_, z, _) = c
                .as_icmp_imm(c.sole(x)?)
                .filter(|&(pred, z, limit)| pred == IntPred::Slt && limit == 0 && c.ty(z) == c.ty)?;
            Some(c.bin(if signed { AShr } else { LShr }, z, u64::from(c.bits()) - 1))
        }
        /// zext (z != 0) is z's only possible bit, moved down
        #[example = "(zext:i4 (icmp.ne (and x 4) 0))"]
        fn extend_bit_test() {
            let (_, z, _) =
                c.as_icmp_imm(c.sole(x)?).filter(|&(pred, _, limit)| !signed && pred == IntPred::Ne && limit == 0)?;
            let bit = Some(c.known(z).possible()).filter(|bit| bit.is_power_of_two())?;
            let lowered = c.bin(LShr, z, u64::from(bit.ilog2()));
            Some(c.resize(lowered, c.ty, false))
        }
    }

    fn convert(c: Combiner, op: CastOp, x: Value) {
        /// fptosi (sitofp z) = z, if the float holds every value of z
        #[example = "(fptosi:i8 (sitofp:float x))"]
        fn convert_back() {
            let (Op::Cast(inner @ (SiToFp | UiToFp)), FpToSi | FpToUi) = (c.op(x), op) else { return None };
            let z = Some(c.operand(x, 0)).filter(|&z| c.ty(z).scalar_bits() <= precision(c.ty(x)))?;
            Some(c.resize(z, c.ty, inner == SiToFp))
        }
        /// uitofp x = sitofp x, if x >= 0, which machines do faster
        #[example = "(uitofp:float (lshr x 1))"]
        fn convert_non_negative() {
            (op == UiToFp && c.non_negative(x)).then(|| c.cast(SiToFp, x, c.ty))
        }
        /// fptrunc (fpext z op fpext w) = z op w, if the wide type has over twice the precision
        #[example = "(fptrunc:float (fadd (fpext:double f) (fpext:double g)))"]
        fn convert_narrow_operation() {
            let (Op::Binary(inner @ (FAdd | FSub | FMul | FDiv)), FpTrunc) = (c.op(c.sole(x)?), op) else {
                return None;
            };
            // `half` is computed in `float` on purpose.
            need(c.ty.scalar() == Type::FLOAT && c.ty(x).scalar() == Type::DOUBLE)?;
            let (z, w) = c.pair(x);
            let (z, w) = (super::floats::narrowed(c, z, c.ty)?, super::floats::narrowed(c, w, c.ty)?);
            Some(c.make(Op::Binary(inner), c.ty, c.flags(x) - Flags::NINF, &[z, w]))
        }
        /// Pointers convert to and from integers of their own width
        #[example = "(ptrtoint:i8 p)"]
        fn convert_at_pointer_width() {
            let (pointer, integer) = match op {
                PtrToInt => (c.ty(x), c.ty),
                IntToPtr => (c.ty, c.ty(x)),
                _ => return None,
            };
            let width = Some(integer.with_scalar(Type::int(c.cx.bits_of(pointer.scalar()))))
                .filter(|&width| width != integer)?;
            let middle = if op == PtrToInt { c.cast(op, x, width) } else { c.resize(x, width, false) };
            Some(if op == PtrToInt { c.resize(middle, c.ty, false) } else { c.cast(op, middle, c.ty) })
        }
    }
);

fn precision(ty: Type) -> u32 {
    match ty.scalar() {
        Type::BFLOAT => 8,
        Type::HALF => 11,
        Type::FLOAT => 24,
        _ => 53,
    }
}

/// The value of type `ty` that extends to `value`, if there is one at hand.
pub(super) fn narrowed(c: &mut Combiner, value: Value, ty: Type, signed: bool) -> Option<Value> {
    if let Some((source, kind)) = c.as_extension(value) {
        let agrees = kind == signed || c.flags(value).has(Flags::NNEG);
        return (agrees && c.ty(source) == ty).then_some(source);
    }
    let (wide, narrow) = (c.as_unsigned(value)?, c.as_unsigned(value)? & low_mask(ty.scalar_bits()));
    let fits =
        if signed { c.as_signed(value)? == planish_ir::sign_extend(narrow, ty.scalar_bits()) } else { wide == narrow };
    fits.then(|| c.number(ty, narrow))
}

fn is_leaf(c: &Combiner, value: Value) -> bool {
    let fits = |index: usize| c.known(c.operand(value, index)).leading_zeros() >= c.ty(value).scalar_bits() - c.bits();
    let shifts_little = || c.as_unsigned(c.operand(value, 1)).is_some_and(|shift| shift < c.bits().into());
    !c.has_one_use(value)
        || !match c.op(value) {
            Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Select => true,
            Op::Binary(Shl) => shifts_little(),
            Op::Binary(LShr) => shifts_little() && fits(0),
            Op::Binary(AShr) => {
                shifts_little() && sign_bits(c, c.cx, c.operand(value, 0)) > c.ty(value).scalar_bits() - c.bits()
            }
            Op::Binary(UDiv | URem) => fits(0) && fits(1),
            _ => false,
        }
}

/// How many new `trunc`s it takes to compute `value` in the narrow type. `None` for a tree that gains nothing,
/// since it has no extension to drop.
fn truncations_needed(c: &Combiner, value: Value) -> Option<u32> {
    const MAX_DEPTH: u32 = 8;
    fn count(c: &Combiner, value: Value, depth: u32, extensions: &mut u32) -> Option<u32> {
        if c.as_extension(value).is_some() {
            *extensions += 1;
            return Some(0);
        }
        if c.is_constant(value) || is_leaf(c, value) {
            return Some((!c.is_constant(value)).into());
        }
        need(depth < MAX_DEPTH)?;
        let operands = c.operands(value);
        operands[operands.len() - 2..].iter().map(|&operand| count(c, operand, depth + 1, extensions)).sum()
    }
    let mut extensions = 0;
    count(c, value, 0, &mut extensions).filter(|_| extensions > 0)
}

fn truncated(c: &mut Combiner, value: Value) -> Value {
    if let Some((source, signed)) = c.as_extension(value) {
        return c.resize(source, c.ty, signed);
    }
    if c.is_constant(value) || is_leaf(c, value) {
        return c.cast(Trunc, value, c.ty);
    }
    let mut operands = smallvec::SmallVec::<[Value; 3]>::from_slice(c.operands(value));
    let count = operands.len();
    operands[count - 2..].iter_mut().for_each(|operand| *operand = truncated(c, *operand));
    c.make(c.op(value), c.ty, Flags::NONE, &operands)
}

//! Floating-point arithmetic and comparisons.

use super::Combiner;
use super::build::need;
use planish_analysis::facts::Patterns;
use planish_ir::{BinOp, BinOp::*, CastOp, Flags, FloatPred, Op, Type, Value};
use planish_rewrite::values::{float_constant, fold_operands};

fn as_negation(c: &Combiner, value: Value) -> Option<Value> {
    matches!(c.op(value), Op::FNeg).then(|| c.operand(value, 0))
}

fn negated(c: &mut Combiner, value: Value) -> Value {
    c.make(Op::FNeg, c.ty(value), Flags::NONE, &[value])
}

/// The value of type `ty` that extends to `value`, if there is one at hand.
pub(super) fn narrowed(c: &mut Combiner, value: Value, ty: Type) -> Option<Value> {
    let constant = c.float(value).and_then(|number| float_constant(c.cx, ty, number));
    c.as_cast(value, CastOp::FpExt).filter(|&source| c.ty(source) == ty).or_else(|| Some(c.f.constant(c.cx, constant?)))
}

planish_rewrite::rules!(
    fn binary(c: Combiner, op: BinOp, x: Value, y: Value) {
        /// -0 - y = x * -1 = -y
        #[example = "(fsub -0.0 f)"]
        fn float_to_negation() {
            let negates = op == FSub
                && c.float(x).is_some_and(|zero| zero == 0.0 && (zero.is_sign_negative() || c.flags.has(Flags::NSZ)));
            let operand = if negates { y } else { (matches!(op, FMul | FDiv) && c.float(y)? == -1.0).then_some(x)? };
            Some(c.make(Op::FNeg, c.ty, c.flags, &[operand]))
        }
        /// x - c = x + -c; x - -z = x + z; x + -z = x - z
        #[example = "(fsub f (fneg g))"]
        fn float_sum_with_negation() {
            need((op == FSub && c.float(y).is_some()) || (matches!(op, FAdd | FSub) && as_negation(c, y).is_some()))?;
            let z = negated(c, y);
            Some(c.bin_with(if op == FAdd { FSub } else { FAdd }, c.flags, x, z))
        }
        /// -z + y = y - z
        #[example = "(fadd (fneg f) g)"]
        fn float_negation_plus() {
            Some(c.bin_with(FSub, c.flags, y, as_negation(c, x).filter(|_| op == FAdd)?))
        }
        /// -z * -w = z * w; -z * c = z * -c
        #[example = "(fmul (fneg f) (fneg g))"]
        fn float_product_of_negations() {
            let z = as_negation(c, x)
                .filter(|_| matches!(op, FMul | FDiv) && (as_negation(c, y).is_some() || c.float(y).is_some()))?;
            let w = negated(c, y);
            Some(c.bin_with(op, c.flags, z, w))
        }
        /// x / c = x * (1 / c), if that is exact or arcp allows it
        #[example = "(fdiv f 4.0)"]
        fn divide_by_reciprocal() {
            let divisor = c.float(y).filter(|_| op == FDiv)?;
            let one = c.f.constant(c.cx, float_constant(c.cx, c.ty, 1.0)?);
            let reciprocal = fold_operands(c.f, c.cx, Op::Binary(FDiv), c.ty, Flags::NONE, &[one, y])?;
            let is_exact = divisor.to_bits() << 12 == 0 && c.float(reciprocal)? * divisor == 1.0;
            need(
                (is_exact || c.flags.has(Flags::ARCP))
                    && c.float(reciprocal)?.is_normal()
                    && (1e-30..1e30).contains(&divisor.abs()),
            )?;
            Some(c.bin_with(FMul, c.flags, x, reciprocal))
        }
        /// (z op c) op d = z op (c op d), under reassoc and nsz
        #[example = "(fmul.reassoc.nsz (fmul.reassoc.nsz f 2.0) 4.0)"]
        fn gather_float_constants() {
            let (z, inner) = c
                .as_binary(x, op)
                .filter(|_| matches!(op, FAdd | FMul) && (c.flags & c.flags(x)).has(Flags::REASSOC | Flags::NSZ))?;
            let merged = fold_operands(c.f, c.cx, Op::Binary(op), c.ty, Flags::NONE, &[inner, y])?;
            c.float(merged)?.is_normal().then(|| c.bin_with(op, c.flags & c.flags(x), z, merged))
        }
    }

    fn negate(c: Combiner, x: Value) {
        /// -(z * c) = z * -c
        #[example = "(fneg (fmul f 3.0))"]
        fn negate_product() {
            let Op::Binary(op @ (FMul | FDiv)) = c.op(c.sole(x)?) else { return None };
            let (z, constant) = Some(c.pair(x)).filter(|parts| c.float(parts.1).is_some())?;
            let constant = negated(c, constant);
            Some(c.bin_with(op, c.flags(x), z, constant))
        }
    }

    fn compare(c: Combiner, pred: FloatPred, x: Value, y: Value) {
        /// c < x is x > c
        #[example = "(fcmp.olt 1.0 f)"]
        fn float_constant_to_right() {
            need(c.is_constant(x) && !c.is_constant(y))?;
            c.update(Op::FCmp(pred.swapped()), &[y, x])
        }
        /// x == x is "x is a number"
        #[example = "(fcmp.une f f)"]
        fn float_compare_self() {
            let zero = (x == y).then(|| c.f.zero(c.cx, c.ty(x)))?;
            c.update(Op::FCmp(if pred.accepts(None) { FloatPred::Uno } else { FloatPred::Ord }), &[x, zero])
        }
        /// -z < -w is z > w; -z < c is z > -c
        #[example = "(fcmp.olt (fneg f) 1.0)"]
        fn float_compare_negations() {
            let z = as_negation(c, x).filter(|_| as_negation(c, y).is_some() || c.float(y).is_some())?;
            let w = negated(c, y);
            c.update(Op::FCmp(pred.swapped()), &[z, w])
        }
        /// fpext z < fpext w is z < w
        #[example = "(fcmp.olt (fpext:double f) 0.5)"]
        fn float_compare_extensions() {
            let z = c.as_cast(x, CastOp::FpExt).filter(|&z| c.ty(z).scalar_bits() >= 32)?;
            let w = narrowed(c, y, c.ty(z))?;
            c.update(Op::FCmp(pred), &[z, w])
        }
    }
);

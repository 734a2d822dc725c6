//! Intrinsics, and the aggregates that some of them give.

use super::Combiner;
use super::build::need;
use super::memory::copy_access;
use planish_analysis::facts::{
    Location, Patterns, is_non_zero, is_removable_allocation, known_alignment, library_call,
};
use planish_ir::{Access, Attr, AttrSlot, BinOp, BinOp::*, Flags, Intrinsic, Intrinsic::*, Op, TailKind, Type, Value};
use planish_rewrite::values::repeat_byte;

pub(super) fn visit(c: &mut Combiner) -> Option<Value> {
    let arg = |index: usize| c.operands(c.inst).get(index + 1).copied().unwrap_or(c.inst);
    let (x, y, z) = (arg(0), arg(1), arg(2));
    match c.intrinsic(c.inst) {
        _ if c.op(c.inst).call_info()?.tail == TailKind::MustTail => None,
        Some(intrinsic @ (MemCpy | MemMove | MemSet)) if !c.is_volatile(c.inst) => {
            transfer(c, intrinsic, x, y, c.as_unsigned(z))
        }
        Some(intrinsic @ (SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow)) => {
            let (op, no_wrap) = checked_operation(intrinsic)?;
            overflow(c, op, no_wrap, x, y)
        }
        Some(intrinsic) if intrinsic.memory().is_some() => other_intrinsic(c, intrinsic, x, y, z),
        Some(_) => None,
        None if c.ty == Type::PTR && is_removable_allocation(c, c.cx, c.inst) => super::memory::allocation(c),
        None => match library_call(c, c.cx, c.inst) {
            Some(function) => super::library::library(c, function, x, y, z),
            None => plain_call(c),
        },
    }
}

fn checked_operation(intrinsic: Intrinsic) -> Option<(BinOp, Flags)> {
    Some(match intrinsic {
        SAddOverflow => (Add, Flags::NSW),
        UAddOverflow => (Add, Flags::NUW),
        SSubOverflow => (Sub, Flags::NSW),
        USubOverflow => (Sub, Flags::NUW),
        SMulOverflow => (Mul, Flags::NSW),
        UMulOverflow => (Mul, Flags::NUW),
        _ => return None,
    })
}

/// Replaces a checked operation that cannot overflow by the plain one, if `ranges` show that.
pub(crate) fn without_overflow_check(
    b: &mut planish_ir::Builder,
    call: Value,
    ranges: impl Fn(&planish_ir::Function, Value) -> Option<planish_analysis::facts::Range>,
) -> Option<Value> {
    let (op, no_wrap) = checked_operation(b.f.intrinsic(call)?)?;
    let (x, y) = (b.f.operand(call, 1), b.f.operand(call, 2));
    need(ranges(b.f, x)?.no_wrap_flags(op, ranges(b.f, y)?).has(no_wrap))?;
    let (result, empty) = (b.binary_with(op, no_wrap, x, y), b.zero(b.f.ty(call)));
    Some(b.insert_value(empty, result, &[0]))
}

fn argument_access(c: &Combiner, index: usize) -> Access {
    let declared = c.call_attrs(c.cx, c.inst, AttrSlot::Param(index))[0].align.unwrap_or_default();
    Access::plain(declared.max(known_alignment(c, c.cx, c.operand(c.inst, index + 1))))
}

planish_rewrite::rules!(
    fn transfer(c: Combiner, intrinsic: Intrinsic, target: Value, source: Value, size: Option<u64>) {
        /// Moving no bytes, or bytes onto themselves, does nothing
        #[example = "(seq (memmove p q 0:i64 0:i1) x)"]
        fn transfer_nothing() {
            need(size == Some(0) || target == source || c.is_undef_or_poison(source))?;
            c.erase()
        }
        /// Moving or setting 1, 2, 4 or 8 bytes is a store
        #[example = "(seq (memmove p q 2:i64 0:i1) (load:i16 p))"]
        fn transfer_word() {
            let ty = Type::int(size.filter(|size| matches!(size, 1 | 2 | 4 | 8))? as u32 * 8);
            let value = match intrinsic {
                MemSet => repeat_byte(&mut c.builder(), source, ty)?,
                _ => copy_access(c, Op::Load(argument_access(c, 1)), ty, &[source]),
            };
            copy_access(c, Op::Store(argument_access(c, 0)), Type::VOID, &[value, target]);
            c.erase()
        }
        /// A move from constant memory cannot overlap
        #[example = "@move_from_constant"]
        fn move_from_constant() {
            need(
                intrinsic == MemMove && Location::new(c, c.cx, source, size, Default::default()).is_constant(c, c.cx),
            )?;
            let callee = c.cx.declare_intrinsic(MemCpy, c.op(c.inst).call_info()?.ty);
            let callee = c.f.global(c.cx, callee);
            c.update_operand(0, callee)
        }
    }

    fn overflow(c: Combiner, op: BinOp, no_wrap: Flags, x: Value, y: Value) {
        /// c checked+ x is x checked+ c
        #[example = "(extractvalue.1 (sadd.with.overflow 1 x))"]
        fn checked_constant_to_right() {
            need(op != Sub && c.is_constant(x) && !c.is_constant(y))?;
            c.update(c.op(c.inst), &[c.operand(c.inst, 0), y, x])
        }
        /// A checked operation whose operands are too small to overflow is the plain one
        #[example = "(extractvalue.1 (uadd.with.overflow (lshr x 1) 3))"]
        fn checked_within_range() {
            let (call, cx) = (c.inst, c.cx);
            without_overflow_check(&mut c.builder(), call, |f, value| planish_analysis::facts::range_of(f, cx, value))
        }
        /// A checked operation whose flag is not used is the plain one
        #[example = "(extractvalue.0 (smul.with.overflow x y))"]
        fn checked_flag_unused() {
            need(
                no_wrap != Flags::NONE
                    && c.users(c.inst)
                        .all(|user| matches!(c.op(user), Op::ExtractValue(path) if c.cx.indices(path) == [0])),
            )?;
            let (result, empty) = (c.bin(op, x, y), c.f.zero(c.cx, c.ty));
            Some(c.builder().insert_value(empty, result, &[0]))
        }
    }

    fn other_intrinsic(c: Combiner, intrinsic: Intrinsic, x: Value, y: Value, z: Value) {
        /// min(c, x) = min(x, c)
        #[example = "(smin 1 x)"]
        fn call_constant_to_right() {
            need(
                matches!(intrinsic, SMin | SMax | UMin | UMax | UAddSat | SAddSat | Fma | FMulAdd)
                    && c.is_constant(x)
                    && !c.is_constant(y),
            )?;
            c.f.set_operand(c.inst, 1, y);
            c.update_operand(2, x)
        }
        /// min(min(w, c), d) = min(w, min(c, d))
        #[example = "(umin (umin x 9) 5)"]
        fn min_max_constants() {
            let ((kind, w, inner), (outer, ..)) = (c.as_min_max(x)?, c.as_min_max(c.inst)?);
            need(kind == outer && c.as_unsigned(y).is_some() && c.as_unsigned(inner).is_some())?;
            let bound = if c.range(inner)?.compare(kind, c.range(y)?)? { inner } else { y };
            Some(c.min_max(kind, w, bound))
        }
        /// min(ext w, ext v) = ext min(w, v)
        #[example = "(smin (sext:i8 x) (sext:i8 y))"]
        fn min_max_extensions() {
            let ((kind, ..), (w, signed)) = (c.as_min_max(c.inst)?, c.as_extension(c.sole(x)?)?);
            let v = super::casts::narrowed(c, y, c.ty(w), signed).filter(|_| c.may_resize(c.ty, c.ty(w)))?;
            let narrow = c.min_max(if kind.is_signed() && !signed { kind.other_signedness() } else { kind }, w, v);
            Some(c.resize(narrow, c.ty, signed))
        }
        /// abs (-w) = abs w
        #[example = "(fabs (fneg f))"]
        fn magnitude_of_negation() {
            let w = match intrinsic {
                Abs => c.as_neg(x)?,
                FAbs if matches!(c.op(x), Op::FNeg) => c.operand(x, 0),
                _ => return None,
            };
            c.update_operand(1, w)
        }
        /// Counting the zeros of a value that is not zero needs no case for zero
        #[example = "(cttz (or x 8) 0)"]
        fn count_zeros_of_non_zero() {
            need(matches!(intrinsic, Ctlz | Cttz) && c.is_zero(y) && is_non_zero(c, c.cx, x))?;
            let is_poison = c.f.bool(c.cx, true);
            c.update_operand(2, is_poison)
        }
        /// A funnel shift takes its amount modulo the width, and by a constant goes left
        #[example = "(fshr x y 1)"]
        fn funnel_amount() {
            let width = need(matches!(intrinsic, FShl | FShr)).map(|()| u64::from(c.bits()))?;
            if let Some((amount, _)) =
                c.as_binary_imm(z, And).filter(|parts| width.is_power_of_two() && !parts.1 & (width - 1) == 0)
            {
                return c.update_operand(3, amount);
            }
            let amount = c.as_unsigned(z).filter(|&amount| intrinsic == FShr || amount >= width)? % width;
            let amount = c.number(c.ty, if intrinsic == FShr { width - amount } else { amount });
            Some(c.call(FShl, &[x, y, amount]))
        }
        /// pow(x, 2) = x * x
        #[example = "@square"]
        fn square() {
            need((intrinsic == Pow && c.float(y)? == 2.0) || (intrinsic == PowI && c.as_signed(y)? == 2))?;
            Some(c.bin_with(FMul, c.flags, x, x))
        }
        /// A lifetime that ends as it starts is none
        #[example = "@empty_lifetime"]
        fn empty_lifetime() {
            let start = c
                .prev(c.inst)
                .filter(|&start| intrinsic == LifetimeEnd && c.intrinsic(start) == Some(LifetimeStart))?;
            need(c.call_args(start) == c.call_args(c.inst))?;
            c.f.erase(start);
            c.erase()
        }
    }

    fn plain_call(c: Combiner) {
        /// A call that gives back one of its arguments has that argument as its result
        #[example = "@returned_argument"]
        fn returned_argument() {
            let is_returned = |index: &usize| c.call_has(c.cx, c.inst, AttrSlot::Param(*index), Attr::Returned);
            let argument = c.operand(
                c.inst,
                1 + (0..c.call_args(c.inst).len().min(2)).filter(|_| c.is_used(c.inst)).find(is_returned)?,
            );
            need(c.ty(argument) == c.ty && argument != c.inst)?;
            c.f.replace_uses(c.inst, argument);
            Some(c.inst)
        }
    }

    fn extract_value(c: Combiner, whole: Value, path: &[u32]) {
        /// Insertions elsewhere do not matter to a member
        #[example = "(extractvalue.0 (insertvalue.1 (freeze (load:pair p)) x))"]
        fn extract_past_insertion() {
            let Op::InsertValue(inserted) = c.op(whole) else { return None };
            let inserted = c.cx.indices(inserted);
            if let Some(rest) = path.strip_prefix(inserted) {
                return c.update(Op::ExtractValue(c.cx.index_list(rest)), &[c.operand(whole, 1)]);
            }
            need(!inserted.starts_with(path))?;
            c.update_operand(0, c.operand(whole, 0))
        }
        /// A member of a member is taken in one step
        #[example = "@extract_twice"]
        fn extract_twice() {
            let Op::ExtractValue(outer) = c.op(whole) else { return None };
            c.update(Op::ExtractValue(c.cx.index_list(&[c.cx.indices(outer), path].concat())), &[c.operand(whole, 0)])
        }
    }

    fn insert_value(c: Combiner) {
        /// An aggregate that is rebuilt from all its own members is itself
        #[example = "@rebuild_aggregate"]
        fn rebuild_aggregate() {
            let (mut whole, mut source) = (c.inst, None);
            for index in (0..Some(c.cx.member_count(c.ty)).filter(|&count| count <= 8)? as u32).rev() {
                let (Op::InsertValue(to), member) = (c.op(whole), *c.operands(whole).get(1)?) else { return None };
                need(c.cx.indices(to) == [index] && c.op(member) == Op::ExtractValue(to))?;
                need(*source.get_or_insert(c.operand(member, 0)) == c.operand(member, 0))?;
                whole = c.operand(whole, 0);
            }
            source.filter(|&source| c.ty(source) == c.ty)
        }
    }
);

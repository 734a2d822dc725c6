//! The types that each operation takes and gives.

use super::{Verdict, calls, require};
use crate::{
    Access, CastOp, ConstKind, Context, Flags, Function, IndexList, Metadata, Op, Ordering, RmwOp, Type, TypeKind,
    Value, Word,
};
use smallvec::SmallVec;

pub(super) fn check_inst(f: &Function, cx: &Context, inst: Value) -> Verdict {
    let (op, ty, operands) = (f.op(inst), f.ty(inst), f.operands(inst));
    require!(Flags::allowed_on(op, ty).has(f.flags(inst)), "a flag does not apply to this `{}`", op.keyword());
    if !f.attachments(inst).is_empty() {
        check_attachments(f, cx, inst)?;
    }
    match op {
        Op::Call(info) | Op::Invoke(info) => calls::check_call(f, cx, inst, info),
        Op::Ret => {
            let given = operands.first().map_or(Type::VOID, |&value| f.ty(value));
            let wanted = cx.signature(cx.global(f.id()).ty).result;
            require!(given == wanted, "returns {} from a function of {}", cx.type_name(given), cx.type_name(wanted));
            Ok(())
        }
        Op::Switch => {
            let on = f.ty(operands[0]);
            require!(on.is_int(), "a switch needs an integer");
            let is_case =
                |&case: &Value| f.ty(case) == on && matches!(f.op(case), Op::Int(_) | Op::Zero | Op::Compound(_));
            require!(operands[1..].iter().all(is_case), "a case must be a constant of the switch's type");
            let mut cases = operands[1..].to_vec();
            cases.sort_unstable();
            require!(cases.windows(2).all(|pair| pair[0] != pair[1]), "a switch has a duplicate case");
            Ok(())
        }
        Op::LandingPad { cleanup } => {
            require!(cleanup || !operands.is_empty(), "a landing pad needs a clause or `cleanup`");
            let is_clause = |&clause: &Value| {
                f.is_constant(clause) && (f.ty(clause).is_ptr() || cx.as_array(f.ty(clause)).is_some())
            };
            require!(operands.iter().all(is_clause), "a clause must be a constant pointer or array");
            Ok(())
        }
        _ => {
            let types: SmallVec<[Type; 4]> = operands.iter().map(|&operand| f.ty(operand)).collect();
            check_types(cx, op, ty, &types, |index| f.as_unsigned(operands[index]))
        }
    }
}

/// Checks an instruction or constant expression. `constant` gives the value of an operand that is an integer constant.
#[inline]
pub fn check_types(
    cx: &Context,
    op: Op,
    ty: Type,
    operands: &[Type],
    constant: impl Fn(usize) -> Option<u64>,
) -> Verdict {
    let is_value =
        |ty: Type| !matches!(ty.kind(), TypeKind::Void | TypeKind::Label | TypeKind::Metadata | TypeKind::Function);
    let condition_of = |ty: Type| ty.with_scalar(Type::I1);
    let fits = match (op, operands) {
        (Op::Binary(op), &[a, b]) => a == ty && b == ty && if op.is_float() { ty.has_floats() } else { ty.has_ints() },
        (Op::FNeg, &[a]) => a == ty && ty.has_floats(),
        (Op::Cast(cast), &[from]) => cast_fits(cx, cast, from, ty),
        (Op::ICmp(_), &[a, b]) => a == b && (a.has_ints() || a.has_ptrs()) && ty == condition_of(a),
        (Op::FCmp(_), &[a, b]) => a == b && a.has_floats() && ty == condition_of(a),
        (Op::Select, &[c, a, b]) => {
            a == ty && b == ty && is_value(ty) && ty != Type::TOKEN && (c == Type::I1 || c == condition_of(ty))
        }
        (Op::Freeze, &[a]) => a == ty && is_value(ty),
        (Op::Phi, _) => is_value(ty) && ty != Type::TOKEN && operands.iter().all(|&entry| entry == ty),
        (Op::Gep(element), [base, indices @ ..]) => {
            let lanes = operands.iter().map(|operand| operand.lanes()).max().unwrap_or(0);
            let mut inner = Some(element).filter(|&element| cx.is_sized(element));
            for (position, &index) in indices.iter().enumerate().skip(1) {
                inner = inner.and_then(|outer| match outer.kind() {
                    TypeKind::Struct => {
                        let field = constant(position + 1).filter(|_| index.scalar() == Type::I32)?;
                        cx.as_struct(outer)?.fields.get(field as usize).copied()
                    }
                    _ => (outer.is_aggregate() || outer.is_vector()).then(|| cx.member(outer, 0).0),
                });
            }
            inner.is_some()
                && base.has_ptrs()
                && ty == base.with_lanes(lanes)
                && indices.iter().all(|index| index.has_ints())
                && operands.iter().all(|operand| !operand.is_vector() || operand.lanes() == lanes)
        }
        (Op::ExtractValue(path), &[whole]) => cx.checked_member(whole, path) == Some(ty),
        (Op::InsertValue(path), &[whole, member]) => whole == ty && cx.checked_member(whole, path) == Some(member),
        (Op::ExtractElement, &[vector, index]) => vector.is_vector() && index.is_int() && ty == vector.scalar(),
        (Op::InsertElement, &[vector, lane, index]) => {
            vector.is_vector() && vector == ty && lane == ty.scalar() && index.is_int()
        }
        (Op::Shuffle(mask), &[a, b]) => {
            let mask = cx.indices(mask);
            a.is_vector()
                && a == b
                && ty == a.with_lanes(mask.len() as u32)
                && mask.iter().all(|&lane| lane == IndexList::POISON_LANE || lane < 2 * a.lanes())
        }
        (Op::Alloca(held, _), &[count]) => cx.is_sized(held) && count.is_int() && ty.is_ptr(),
        (Op::Load(access), &[address]) => {
            check_atomic(cx, access, ty, &[Ordering::Release, Ordering::AcqRel])?;
            address.is_ptr() && cx.is_sized(ty)
        }
        (Op::Store(access), &[value, address]) => {
            check_atomic(cx, access, value, &[Ordering::Acquire, Ordering::AcqRel])?;
            address.is_ptr() && cx.is_sized(value)
        }
        (Op::AtomicRmw(update, access), &[address, value]) => {
            check_atomic(cx, access, value, &[Ordering::NotAtomic, Ordering::Unordered])?;
            let is_float = matches!(update, RmwOp::FAdd | RmwOp::FSub | RmwOp::FMax | RmwOp::FMin);
            address.is_ptr()
                && value == ty
                && (update == RmwOp::Xchg || if is_float { ty.is_float() } else { ty.is_int() })
        }
        (Op::CmpXchg { access, failure, .. }, &[address, expected, new]) => {
            check_atomic(cx, access, new, &[Ordering::NotAtomic, Ordering::Unordered])?;
            let fails_as_load = matches!(failure, Ordering::Monotonic | Ordering::Acquire | Ordering::SeqCst);
            require!(fails_as_load, "invalid ordering for a failed `cmpxchg`");
            address.is_ptr() && expected == new && !new.is_float() && ty == cx.struct_type(&[new, Type::I1])
        }
        (Op::Fence(ordering, _), []) => ordering >= Ordering::Acquire,
        (Op::VaArg, &[list]) => list.is_ptr() && cx.is_sized(ty),
        (Op::CondBr, &[condition]) => condition == Type::I1,
        (Op::IndirectBr, &[address]) => address.is_ptr(),
        (Op::Resume, &[exception]) => is_value(exception),
        (Op::Br | Op::Unreachable, []) => true,
        _ => false,
    };
    if fits { Ok(()) } else { Err(mismatch(cx, op, ty, operands)) }
}

#[cold]
fn mismatch(cx: &Context, op: Op, ty: Type, operands: &[Type]) -> String {
    let operands: Vec<String> = operands.iter().take(6).map(|&operand| cx.type_name(operand)).collect();
    format!("invalid `{}` of ({}) giving {}", op.keyword(), operands.join(", "), cx.type_name(ty))
}

impl Context {
    /// The type that an `extractvalue` path leads to, if the path is valid.
    pub fn checked_member(&self, whole: Type, path: IndexList) -> Option<Type> {
        let step = |outer: Type, &index: &u32| {
            (outer.is_aggregate() && u64::from(index) < self.member_count(outer))
                .then(|| self.member(outer, index.into()).0)
        };
        self.indices(path).iter().try_fold(whole, step).filter(|_| !self.indices(path).is_empty())
    }
}

#[inline]
fn cast_fits(cx: &Context, cast: CastOp, from: Type, to: Type) -> bool {
    let (ints, floats) = (from.has_ints() && to.has_ints(), from.has_floats() && to.has_floats());
    let (pointers, growth) = (from.has_ptrs() && to.has_ptrs(), to.scalar_bits().cmp(&from.scalar_bits()));
    let same_lanes = from.lanes() == to.lanes();
    match cast {
        CastOp::BitCast if pointers => from.scalar() == to.scalar() && from.lanes().max(1) == to.lanes().max(1),
        CastOp::BitCast => from.scalar_bits() != 0 && to.scalar_bits() != 0 && cx.bits_of(from) == cx.bits_of(to),
        CastOp::Trunc => same_lanes && ints && growth.is_lt(),
        CastOp::ZExt | CastOp::SExt => same_lanes && ints && growth.is_gt(),
        CastOp::FpTrunc => same_lanes && floats && growth.is_lt(),
        CastOp::FpExt => same_lanes && floats && growth.is_gt(),
        CastOp::FpToUi | CastOp::FpToSi => same_lanes && from.has_floats() && to.has_ints(),
        CastOp::UiToFp | CastOp::SiToFp => same_lanes && from.has_ints() && to.has_floats(),
        CastOp::PtrToInt => same_lanes && from.has_ptrs() && to.has_ints(),
        CastOp::IntToPtr => same_lanes && from.has_ints() && to.has_ptrs(),
        CastOp::AddrSpaceCast => same_lanes && pointers && from != to,
    }
}

#[inline]
fn check_atomic(cx: &Context, access: Access, ty: Type, forbidden: &[Ordering]) -> Verdict {
    require!(!forbidden.contains(&access.ordering), "invalid atomic ordering for this access");
    if access.ordering != Ordering::NotAtomic {
        let bits = cx.bits_of(ty);
        let fits = !ty.is_vector() && bits >= 8 && bits.is_power_of_two();
        require!(fits, "an atomic access needs a scalar whose size is a power of two bytes");
    }
    Ok(())
}

/// Checks the metadata that passes draw conclusions from.
fn check_attachments(f: &Function, cx: &Context, inst: Value) -> Verdict {
    let (op, ty) = (f.op(inst), f.ty(inst));
    let constant = |item: &Option<_>| match item.map(|id| cx.md(id)) {
        Some(Metadata::Value(constant)) => Some(*constant),
        _ => None,
    };
    for &(kind, node) in f.attachments(inst) {
        let fits = match kind {
            Word::RANGE => {
                let items = cx.md_items(node);
                let is_bound = |item| constant(item).is_some_and(|c| c.ty == ty.scalar() && !c.is_undef_or_poison());
                (matches!(op, Op::Load(_)) || op.call_info().is_some())
                    && ty.has_ints()
                    && !items.is_empty()
                    && items.iter().all(is_bound)
                    && items.chunks(2).all(|pair| pair.len() == 2 && constant(&pair[0]) != constant(&pair[1]))
            }
            Word::NONNULL => matches!(op, Op::Load(_)) && ty.is_ptr() && cx.md_items(node).is_empty(),
            Word::ALIGN | Word::DEREFERENCEABLE | Word::DEREFERENCEABLE_OR_NULL => {
                let bytes = match cx.md_items(node) {
                    [item] => constant(item).filter(|constant| constant.ty == Type::I64).map(|constant| constant.kind),
                    _ => None,
                };
                matches!(op, Op::Load(_) | Op::Cast(CastOp::IntToPtr))
                    && ty.is_ptr()
                    && matches!(bytes, Some(ConstKind::Int(bytes)) if kind != Word::ALIGN || bytes.is_power_of_two())
            }
            Word::TBAA => op.access().is_some() || op.call_info().is_some() || op == Op::VaArg,
            _ => true,
        };
        require!(fits, "invalid `!{}` on this `{}`", cx.word_text(kind), op.keyword());
    }
    Ok(())
}

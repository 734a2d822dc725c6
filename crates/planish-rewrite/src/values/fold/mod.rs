//! Evaluates operations on constants. Integers wider than 128 bits are left alone.

mod float;
mod integer;
mod memory;

pub use float::{float_constant, float_value};
pub use memory::{constant_address, fold_load, read_constant};

use planish_ir::{
    BinOp, CastOp, Compound, ConstExpr, ConstKind, Constant, Context, Flags, Function, GlobalKind, IndexList, IntPred,
    Intrinsic, Linkage, Op, Type, TypeKind, Value,
};
use smallvec::SmallVec;

/// The most members that a constant is spelled out to.
const MAX_MEMBERS: u64 = 256;

/// As `fold`, for a function's values. `None` unless all are constants.
#[inline]
pub fn fold_operands(
    f: &mut Function,
    cx: &Context,
    op: Op,
    ty: Type,
    flags: Flags,
    operands: &[Value],
) -> Option<Value> {
    if !operands.iter().all(|&operand| f.is_constant(operand)) {
        return None;
    }
    let constants: SmallVec<[Constant; 4]> =
        operands.iter().map(|&value| f.as_constant(value)).collect::<Option<_>>()?;
    Some(f.constant(cx, fold(cx, op, ty, flags, &constants)?))
}

/// What an instruction with these operands gives, if it has no other effect. For a call the callee comes first.
pub fn fold(cx: &Context, op: Op, ty: Type, flags: Flags, operands: &[Constant]) -> Option<Constant> {
    let index = |at: usize| if let ConstKind::Int(index) = operands[at].kind { Some(index) } else { None };
    match op {
        Op::Cast(CastOp::BitCast) => memory::read_constant(cx, operands[0], 0, ty),
        Op::Select if !operands[0].ty.is_vector() => fold_scalar(cx, op, ty, flags, operands),
        Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Freeze => {
            by_lanes(cx, ty, operands, |lanes| fold_scalar(cx, op, ty.scalar(), flags, lanes))
        }
        Op::Gep(element) => memory::fold_gep(cx, element, ty, flags, operands),
        Op::Load(access) if access.is_unordered() => fold_load(cx, operands[0], ty),
        Op::Call(_) => match operands[0].kind {
            ConstKind::Global(id) => fold_intrinsic(cx, cx.global(id).intrinsic?, ty, &operands[1..]),
            _ => None,
        },
        Op::ExtractValue(path) => {
            cx.indices(path).iter().try_fold(operands[0], |whole, &index| cx.const_member(whole, index.into()))
        }
        Op::InsertValue(path) => with_member(cx, operands[0], cx.indices(path), operands[1]),
        Op::ExtractElement if index(1)? >= operands[0].ty.lanes().into() => Some(Constant::poison(ty)),
        Op::ExtractElement => cx.const_member(operands[0], index(1)?),
        Op::InsertElement if index(2)? >= ty.lanes().into() => Some(Constant::poison(ty)),
        Op::InsertElement => with_member(cx, operands[0], &[index(2)? as u32], operands[1]),
        Op::Shuffle(mask) => {
            let lanes = operands[0].ty.lanes();
            let pick = |&lane: &u32| match lane {
                IndexList::POISON_LANE => Some(Constant::poison(ty.scalar())),
                _ => cx.const_member(operands[(lane / lanes) as usize], (lane % lanes).into()),
            };
            Some(cx.const_aggregate(ty, cx.indices(mask).iter().map(pick).collect::<Option<_>>()?))
        }
        _ => None,
    }
}

fn members(cx: &Context, whole: Constant) -> Option<Vec<Constant>> {
    let count = Some(cx.member_count(whole.ty)).filter(|&count| count <= MAX_MEMBERS)?;
    (0..count).map(|index| cx.const_member(whole, index)).collect()
}

fn with_member(cx: &Context, whole: Constant, path: &[u32], member: Constant) -> Option<Constant> {
    let Some((&index, rest)) = path.split_first() else { return Some(member) };
    let mut members = members(cx, whole)?;
    members[index as usize] = with_member(cx, members[index as usize], rest, member)?;
    Some(cx.const_aggregate(whole.ty, members))
}

#[inline]
fn by_lanes(
    cx: &Context,
    ty: Type,
    operands: &[Constant],
    scalar: impl Fn(&[Constant]) -> Option<Constant>,
) -> Option<Constant> {
    if !ty.is_vector() {
        return scalar(operands);
    }
    let lane = |lane: u32| {
        let part =
            |&whole: &Constant| if whole.ty.is_vector() { cx.const_member(whole, lane.into()) } else { Some(whole) };
        scalar(&operands.iter().map(part).collect::<Option<SmallVec<[_; 4]>>>()?)
    };
    Some(cx.const_aggregate(ty, (0..ty.lanes()).map(lane).collect::<Option<_>>()?))
}

/// `undef` is read as zero, which is one of the values that it may take.
fn bits_of(cx: &Context, constant: Constant) -> Option<u128> {
    match constant.kind {
        ConstKind::Undef => (1..=128).contains(&constant.ty.scalar_bits()).then_some(0),
        _ => cx.bits_of_constant(constant),
    }
}

fn fold_scalar(cx: &Context, op: Op, ty: Type, flags: Flags, operands: &[Constant]) -> Option<Constant> {
    let (first, source) = (operands[0], operands[0].ty);
    let number = |at: usize| bits_of(cx, operands[at]);
    let made = |bits: Option<u128>| Some(bits.map_or(Constant::poison(ty), |bits| cx.const_bits(ty, bits)));
    match op {
        Op::Freeze if first.is_undef_or_poison() => Some(Constant::zero(ty)),
        Op::Freeze => {
            (number(0).is_some() || matches!(first.kind, ConstKind::Zero | ConstKind::Global(_))).then_some(first)
        }
        Op::Select if first.kind != ConstKind::Poison => Some(operands[if number(0)? != 0 { 1 } else { 2 }]),
        _ if operands.iter().any(|operand| operand.kind == ConstKind::Poison) => Some(Constant::poison(ty)),
        _ if ty.scalar_bits() > 128 => None,
        Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Xor)
            if operands.iter().any(|part| part.kind == ConstKind::Undef) =>
        {
            Some(Constant::undef(ty))
        }
        Op::Binary(op) if op.is_float() => made(Some(float::binary(op, ty, number(0)?, number(1)?)?)),
        Op::Binary(op) => made(integer::binary(op, flags, ty.scalar_bits(), number(0)?, number(1)?)),
        Op::FNeg if ty != Type::PPC_FP128 => made(Some(number(0)? ^ 1 << (ty.scalar_bits() - 1))),
        Op::ICmp(pred) if source.is_ptr() => made(Some(compare_addresses(cx, pred, first, operands[1])?.into())),
        Op::ICmp(pred) => made(Some(integer::compare(pred, source.scalar_bits(), number(0)?, number(1)?).into())),
        Op::FCmp(pred) => made(Some(pred.accepts(float::compare(source, number(0)?, number(1)?)?).into())),
        Op::Cast(CastOp::Trunc | CastOp::AddrSpaceCast | CastOp::IntToPtr) if first.kind == ConstKind::Undef => {
            Some(Constant::undef(ty))
        }
        Op::Cast(CastOp::Trunc | CastOp::ZExt) => made(Some(number(0)?)),
        Op::Cast(CastOp::SExt) => made(Some(integer::signed(number(0)?, source.scalar_bits()) as u128)),
        Op::Cast(CastOp::AddrSpaceCast) => {
            let shares_null = |ty: Type| ty == Type::PTR || ty.is_gc_pointer();
            (first.is_zero() && shares_null(ty) && shares_null(source)).then(|| Constant::zero(ty))
        }
        Op::Cast(CastOp::IntToPtr) if ty == Type::PTR => Some(memory::absolute_address(cx, number(0)? as i64)),
        Op::Cast(CastOp::PtrToInt) if source == Type::PTR => {
            let (base, offset) = constant_address(cx, first);
            made(Some(base.is_zero().then_some(offset as u64 & planish_ir::low_mask(cx.bits_of(source)))?.into()))
        }
        Op::Cast(
            op @ (CastOp::FpTrunc | CastOp::FpExt | CastOp::FpToSi | CastOp::FpToUi | CastOp::SiToFp | CastOp::UiToFp),
        ) => made(float::convert(op, source, ty, number(0)?)?),
        _ => None,
    }
}

fn compare_addresses(cx: &Context, pred: IntPred, left: Constant, right: Constant) -> Option<bool> {
    let ((left_base, left), (right_base, right)) = (constant_address(cx, left), constant_address(cx, right));
    // An address strictly inside something that exists, and that is merged with nothing else.
    let inside = |base: Constant, offset: i64, distinct: bool| {
        let ConstKind::Global(id) = base.kind else { return false };
        let global = cx.global(id);
        let size = match global.kind {
            GlobalKind::Variable { .. } => cx.size_of(global.ty).max((!distinct).into()),
            GlobalKind::Function { .. } => 1,
            _ => 0,
        };
        let may_merge =
            global.unnamed_addr == Some(planish_ir::UnnamedAddr::Global) || global.linkage.is_interposable();
        (offset as u64) < size
            && global.linkage != Linkage::ExternWeak
            && global.address_space == 0
            && !(distinct && may_merge)
    };
    if left_base == right_base && !left_base.is_undef_or_poison() {
        let ordered = !pred.is_signed() && inside(left_base, left, false) && inside(left_base, right, false);
        return (pred.is_equality() || ordered).then(|| pred.accepts(left.cmp(&right)));
    }
    let differ = match (left_base.is_zero(), right_base.is_zero()) {
        (true, _) => left == 0 && inside(right_base, right, false),
        (_, true) => right == 0 && inside(left_base, left, false),
        _ => inside(left_base, left, true) && inside(right_base, right, true),
    };
    (differ && pred.is_equality()).then_some(pred == IntPred::Ne)
}

pub fn fold_intrinsic(cx: &Context, intrinsic: Intrinsic, ty: Type, args: &[Constant]) -> Option<Constant> {
    use Intrinsic::*;
    let first = *args.first().filter(|_| intrinsic.is_pure())?;
    let reduce = |step: &dyn Fn(&[Constant]) -> Option<Constant>| {
        let lanes = members(cx, first)?;
        lanes[1..].iter().try_fold(lanes[0], |total, &lane| step(&[total, lane]))
    };
    let by_op = |op: BinOp| reduce(&|pair| fold(cx, Op::Binary(op), ty, Flags::NONE, pair));
    let by_call = |step: Intrinsic| reduce(&|pair| fold_intrinsic(cx, step, ty, pair));
    match intrinsic {
        IsConstant => matches!(first.kind, ConstKind::Int(_) | ConstKind::Float(_)).then(|| cx.const_int(ty, 1)),
        Expect | ExpectWithProbability => Some(first),
        ReduceAdd => by_op(BinOp::Add),
        ReduceMul => by_op(BinOp::Mul),
        ReduceAnd => by_op(BinOp::And),
        ReduceOr => by_op(BinOp::Or),
        ReduceXor => by_op(BinOp::Xor),
        ReduceSMax => by_call(SMax),
        ReduceSMin => by_call(SMin),
        ReduceUMax => by_call(UMax),
        ReduceUMin => by_call(UMin),
        _ if first.ty.lanes() != ty.lanes() || args.iter().any(|arg| arg.ty.is_vector() && !ty.is_vector()) => None,
        _ if ty.kind() == TypeKind::Struct => {
            let (left, right) = (bits_of(cx, first)?, bits_of(cx, *args.get(1)?)?);
            let (result, overflows) = integer::with_overflow(intrinsic, first.ty.scalar_bits(), left, right)?;
            Some(
                cx.const_aggregate(ty, vec![cx.const_bits(first.ty, result), cx.const_int(Type::I1, overflows.into())]),
            )
        }
        _ if !(1..=128).contains(&ty.scalar_bits()) => None,
        _ => by_lanes(cx, ty, args, |lanes| {
            let (ty, source) = (ty.scalar(), lanes[0].ty);
            if lanes.iter().any(|lane| lane.kind == ConstKind::Poison) {
                return Some(Constant::poison(ty));
            }
            let numbers: SmallVec<[u128; 4]> = lanes.iter().map(|&lane| bits_of(cx, lane)).collect::<Option<_>>()?;
            let result = if source.has_ints() {
                integer::intrinsic(intrinsic, source.scalar_bits(), &numbers)?
            } else {
                Some(float::intrinsic(intrinsic, source, ty, &numbers)?)
            };
            Some(result.map_or(Constant::poison(ty), |bits| cx.const_bits(ty, bits)))
        }),
    }
}

fn as_expression(cx: &Context, constant: Constant) -> Option<&ConstExpr> {
    if let Compound::Expr(expression) = cx.as_compound(constant)? { Some(expression) } else { None }
}

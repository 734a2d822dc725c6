//! Addresses, loads, stores, and memory that nothing reads.

use super::Combiner;
use super::build::need;
use planish_analysis::facts::{
    Patterns, base_and_offset, constant_gep_offset, is_deallocation, is_dereferenceable, known_alignment, object_size,
};
use planish_ir::{Access, BinOp, CastOp, Flags, GlobalKind, IntPred, Intrinsic, Op, Type, TypeKind, Value, Word};
use planish_rewrite::values::can_reinterpret;
use smallvec::SmallVec;

fn index_type(c: &Combiner) -> Type {
    Type::int(c.cx.bits_of(c.ty.scalar()))
}

fn offset_by(c: &mut Combiner, base: Value, flags: Flags, offset: i64) -> Value {
    let offset = c.f.int(c.cx, index_type(c), offset);
    c.make(Op::Gep(Type::I8), c.ty, flags, &[base, offset])
}

planish_rewrite::rules!(
    fn gep(c: Combiner, element: Type, base: Value, index: Value) {
        /// A constant offset is counted in bytes, and two in a row are one
        #[example = "(gep.inbounds (gep.inbounds p 1) 2)"]
        fn constant_offset() {
            let own = constant_gep_offset(c, c.cx, c.inst)?;
            let earlier = constant_gep_offset(c, c.cx, base).filter(|_| base != c.inst);
            need(earlier.is_some() || element != Type::I8 || c.ty(index) != index_type(c))?;
            let (source, flags) = if earlier.is_some() {
                (c.operand(base, 0), c.flags & c.flags(base) & Flags::INBOUNDS)
            } else {
                (base, c.flags)
            };
            let offset = c.f.int(c.cx, index_type(c), own.wrapping_add(earlier.unwrap_or(0)));
            c.f.set_flags(c.inst, flags);
            c.update(Op::Gep(Type::I8), &[source, offset])
        }
        /// Each variable index gets an instruction of its own, and the width of a pointer
        #[example = "(gep p x)"]
        fn one_index_each() {
            need(
                c.ty.is_ptr()
                    && (c.operands(c.inst).len() > 2 || c.ty(index) != index_type(c))
                    && c.operands(c.inst).len() > 1,
            )?;
            let (mut pointer, mut ty, mut offset) = (base, element, 0i64);
            for position in 1..c.operands(c.inst).len() {
                let index = c.operand(c.inst, position);
                if position > 1 {
                    let is_field = ty.kind() == TypeKind::Struct;
                    let (member, within) =
                        c.cx.member(ty, if is_field { c.as_unsigned(index).unwrap_or(0) } else { 0 });
                    (ty, offset) = (member, offset.wrapping_add(within as i64));
                    if is_field {
                        continue;
                    }
                }
                if let Some(count) = c.as_signed(index) {
                    offset = offset.wrapping_add(count.wrapping_mul(c.cx.size_of(ty) as i64));
                } else {
                    let operands = [
                        offset_by(c, pointer, c.flags, std::mem::take(&mut offset)),
                        c.resize(index, index_type(c), true),
                    ];
                    pointer = c.make(Op::Gep(ty), c.ty, c.flags, &operands);
                }
            }
            Some(offset_by(c, pointer, c.flags, offset))
        }
        /// p + (i + c) = (p + i) + c, so that neighbouring elements share their base
        #[example = "(gep p (add (zext:i64 x) 3))"]
        fn offset_of_sum() {
            need(c.ty.is_ptr() && c.operands(c.inst).len() == 2 && c.ty(index) == Type::I64 && c.has_one_use(index))?;
            let extended =
                c.as_cast(index, CastOp::SExt).filter(|&sum| c.flags(sum).has(Flags::NSW) && c.has_one_use(sum));
            let (i, step) = c.as_binary(extended.unwrap_or(index), BinOp::Add)?;
            let step = c.as_signed(step).filter(|&step| i32::try_from(step).is_ok())?;
            let stays_inside = c.flags(extended.unwrap_or(index)).has(Flags::NSW) && step >= 0 && c.non_negative(i);
            let i = c.resize(i, Type::I64, true);
            let flags = c.flags & Flags::INBOUNDS.when(stays_inside);
            let pointer = c.make(Op::Gep(element), c.ty, flags, &[base, i]);
            Some(offset_by(c, pointer, flags, step.wrapping_mul(c.cx.size_of(element) as i64)))
        }
    }

    fn load(c: Combiner, access: Access, address: Value) {
        /// A load that is only reinterpreted loads the other type
        #[example = "(bitcast:float (load:i32 p))"]
        fn load_as_used() {
            let cast =
                c.users(c.sole(c.inst)?).next().filter(|&user| matches!(c.op(user), Op::Cast(CastOp::BitCast)))?;
            need(access.is_simple() && can_reinterpret(c.cx, c.ty, c.ty(cast)))?;
            let load = copy_access(c, Op::Load(access), c.ty(cast), &[address]);
            c.f.replace(cast, load);
            c.erase()
        }
        /// A small aggregate that is only taken apart is loaded member by member
        #[example = "(extractvalue.1 (load:pair p))"]
        fn load_members() {
            need(
                c.ty.is_aggregate()
                    && c.cx.size_of(c.ty) <= 256
                    && c.users(c.inst).all(|user| matches!(c.op(user), Op::ExtractValue(_))),
            )?;
            crate::sroa::split_aggregate_access(c.f, c.cx, c.inst).then_some(c.inst)
        }
    }

    fn store(c: Combiner, access: Access, value: Value, address: Value) {
        /// Storing an undefined value may leave what is there
        #[example = "(seq (store poison:i8 p) x)"]
        fn store_undefined() {
            need(c.is_undef_or_poison(value) && access.is_unordered())?;
            c.erase()
        }
        /// A value that is reinterpreted only to be stored is stored as it is
        #[example = "(seq (store (bitcast:i32 f) p) (load:i32 p))"]
        fn store_source() {
            let source = c
                .as_cast(value, CastOp::BitCast)
                .filter(|&source| access.is_simple() && can_reinterpret(c.cx, c.ty(source), c.ty(value)))?;
            c.update_operand(0, source)
        }
        /// An aggregate that was put together to be stored is stored member by member
        #[example = "(seq (store (insertvalue.1 (insertvalue.0 pair x) y) p) (load:i4 p))"]
        fn store_members() {
            need(matches!(c.op(value), Op::InsertValue(_)) && c.cx.size_of(c.ty(value)) <= 256 && address != value)?;
            crate::sroa::split_aggregate_access(c.f, c.cx, c.inst).then_some(c.inst)
        }
    }

    fn allocation(c: Combiner) {
        /// Memory that is only written, compared with null and freed need not exist
        #[example = "(seq (store x (alloca)) x)"]
        fn unread_allocation() {
            let users = unread_users(c)?;
            for &user in users.iter().rev() {
                match c.as_icmp(user) {
                    _ if c.is_erased(user) => {}
                    Some((pred, ..)) => {
                        let outcome = c.f.bool(c.cx, pred == IntPred::Ne);
                        c.f.replace(user, outcome);
                    }
                    None => c.f.erase(user),
                }
            }
            c.erase()
        }
        /// A slot that is only filled from a constant and read is that constant
        #[example = "@copy_of_constant"]
        fn copy_of_constant() {
            let (Op::Alloca(_, align), mut copy) = (c.op(c.inst), None) else { return None };
            let (mut pointers, mut markers) =
                (SmallVec::<[Value; 8]>::from_slice(&[c.inst]), SmallVec::<[Value; 4]>::new());
            need(
                c.use_count(c.inst) <= 32
                    && c.users(c.inst)
                        .any(|user| c.intrinsic(user) == Some(Intrinsic::MemCpy) && c.is_constant(c.operand(user, 2))),
            )?;
            while let Some(pointer) = pointers.pop() {
                for at in c.uses(pointer) {
                    match (c.op(at.user), c.intrinsic(at.user)) {
                        (Op::Load(access), _) if access.is_simple() => {}
                        (Op::Gep(_), _) => pointers.push(at.user),
                        (_, Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)) => markers.push(at.user),
                        (_, Some(Intrinsic::MemCpy)) if !c.is_volatile(at.user) => {
                            need(at.index == 2 || (pointer == c.inst && copy.replace(at.user).is_none()))?
                        }
                        _ => return None,
                    }
                }
            }
            let (copy, source) = (copy?, c.operand(copy?, 2));
            let Op::Global(id, _) = c.op(base_and_offset(c, c.cx, source).0) else { return None };
            need(
                matches!(c.cx.global(id).kind, GlobalKind::Variable { constant: true, .. })
                    && c.is_constant(source)
                    && c.ty(source) == c.ty,
            )?;
            need(is_dereferenceable(c, c.cx, source, object_size(c, c.cx, c.inst)?, align))?;
            markers.into_iter().chain([copy]).for_each(|inst| c.f.erase(inst));
            Some(source)
        }
    }
);

/// A load or store that takes the place of the current one, with the metadata that does not depend on the type.
pub(super) fn copy_access(c: &mut Combiner, op: Op, ty: Type, operands: &[Value]) -> Value {
    let access = c.builder().inst(op, ty, operands);
    c.f.copy_attachments(c.inst, access);
    c.f.retain_attachments(access, |(kind, _)| {
        matches!(
            kind,
            Word::TBAA
                | Word::ALIAS_SCOPE
                | Word::NOALIAS
                | Word::ACCESS_GROUP
                | Word::INVARIANT_LOAD
                | Word::NONTEMPORAL
        )
    });
    access
}

fn unread_users(c: &Combiner) -> Option<SmallVec<[Value; 16]>> {
    const MAX_USERS: usize = 256;
    let (mut pointers, mut users) = (SmallVec::<[Value; 8]>::from_slice(&[c.inst]), SmallVec::new());
    while let Some(pointer) = pointers.pop() {
        for at in c.uses(pointer) {
            let user = at.user;
            match c.op(user) {
                Op::Gep(_) | Op::Cast(CastOp::AddrSpaceCast) => pointers.push(user),
                Op::Store(access) => need(at.index == 1 && !access.volatile)?,
                Op::ICmp(pred) => need(
                    pred.is_equality()
                        && pointer == c.inst
                        && c.is_zero(c.operand(user, 1))
                        && c.ty(pointer) == Type::PTR,
                )?,
                Op::Call(_) => need(match c.intrinsic(user) {
                    Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => true,
                    Some(Intrinsic::MemSet | Intrinsic::MemCpy | Intrinsic::MemMove) => {
                        at.index == 1 && !c.is_volatile(user)
                    }
                    _ => at.index == 1 && is_deallocation(c, c.cx, user),
                })?,
                _ => return None,
            }
            need(users.len() < MAX_USERS)?;
            users.push(user);
        }
    }
    Some(users)
}

/// One load for bytes that come, in either order, from loads of neighbouring bytes.
pub(super) fn merge_loads(c: &mut Combiner, bytes: &super::logic::Bytes) -> Option<Value> {
    const MAX_SPAN: usize = 64;
    let count = bytes.iter().take_while(|byte| byte.is_some()).count();
    need(matches!(count, 2 | 4 | 8) && bytes[count..].iter().all(Option::is_none) && !c.cx.layout.big_endian)?;
    let loads: SmallVec<[Value; 8]> = bytes.iter().flatten().map(|byte| byte.0).collect();
    let is_plain = |&load: &Value| {
        matches!(c.op(load), Op::Load(access) if access.is_simple()) && c.ty(load) == Type::I8 && c.has_one_use(load)
    };
    need(loads.iter().all(|load| is_plain(load) && c.block(*load) == c.block(loads[0])))?;
    let distance = |index: usize| {
        planish_analysis::facts::pointer_distance(c, c.cx, c.operand(loads[0], 0), c.operand(loads[index], 0))
    };
    let step = distance(1).filter(|step| step.unsigned_abs() == 1)?;
    need((2..count).all(|index| distance(index) == Some(step * index as i64)))?;
    let (first, last) =
        (*loads.iter().min_by_key(|&&load| c.position(load))?, *loads.iter().max_by_key(|&&load| c.position(load))?);
    let mut between = std::iter::successors(Some(first), |&inst| c.next(inst)).take(MAX_SPAN);
    need(between.find(|&inst| inst == last || c.may_write(c.cx, inst)) == Some(last))?;
    let address = c.operand(loads[if step > 0 { 0 } else { count - 1 }], 0);
    let align = known_alignment(c, c.cx, address);
    let wide = planish_ir::Builder::before(c.f, c.cx, last).load(Type::int(count as u32 * 8), address, align);
    let ordered = if step > 0 { wide } else { c.call(Intrinsic::BSwap, &[wide]) };
    Some(c.resize(ordered, c.ty, false))
}

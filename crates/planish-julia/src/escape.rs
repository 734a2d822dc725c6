//! What a function does with an object that it allocates.

use crate::roots::leaves;
use planish_analysis::facts::constant_gep_offset;
use planish_ir::{CastOp, Context, Function, Intrinsic, Op, Type, Use, Value, Word};
use smallvec::{SmallVec, smallvec};

/// A read or write of the object.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    /// The instruction, and its operand that is the address.
    pub at: Use,
    pub offset: Option<u64>,
    pub size: Option<u64>,
    /// The type that is read or written, unless it is a run of bytes.
    pub ty: Option<Type>,
    pub reads: bool,
    pub writes: bool,
}

#[derive(Default)]
pub(crate) struct Usage {
    /// The casts and offsets of the object, each after the pointer that it is made from.
    pub derived: SmallVec<[Value; 8]>,
    pub accesses: SmallVec<[Access; 8]>,
    /// The uses that only keep it alive: in preserve regions, in `jl_roots`, and as the owner of loaded data.
    pub keeps: SmallVec<[Use; 2]>,
    /// The barriers that name it as the parent.
    pub barriers: SmallVec<[Value; 2]>,
    pub type_queries: SmallVec<[Value; 2]>,
    /// The calls that take its raw address.
    pub addresses: SmallVec<[Value; 2]>,
}

/// The constant size of an allocation.
pub(crate) fn allocated_size(f: &Function, inst: Value) -> Option<u64> {
    let is_allocation = f.intrinsic(inst) == Some(Intrinsic::GcAllocObj) && !f.op(inst).is_terminator();
    is_allocation.then(|| f.as_unsigned(f.operand(inst, 2)))?.filter(|_| f.ty(inst) == Type::TRACKED)
}

impl Usage {
    /// `None` if the object escapes. Users that `matters` rejects are passed over.
    pub fn of(f: &Function, cx: &Context, object: Value, matters: impl Fn(Value) -> bool) -> Option<Self> {
        let mut usage = Self::default();
        let mut pending: SmallVec<[(Value, Option<u64>); 8]> = smallvec![(object, Some(0))];
        while let Some((pointer, offset)) = pending.pop() {
            for at in f.uses(pointer).filter(|at| matters(at.user)) {
                let user = at.user;
                let mut access = |ty: Type, reads: bool, writes: bool| {
                    usage.accesses.push(Access {
                        at,
                        offset,
                        size: Some(cx.store_size(ty)),
                        ty: Some(ty),
                        reads,
                        writes,
                    });
                };
                match (f.op(user), at.index) {
                    (Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) | Op::Gep(_), 0)
                        if f.ty(user).is_ptr() && f.ty(user).is_gc_pointer() =>
                    {
                        let step = if let Op::Gep(_) = f.op(user) { constant_gep_offset(f, cx, user) } else { Some(0) };
                        usage.derived.push(user);
                        pending.push((user, offset.zip(step).map(|(offset, step)| offset.wrapping_add(step as u64))));
                    }
                    (Op::Load(_), _) => access(f.ty(user), true, false),
                    (Op::Store(_), 1) => access(f.ty(f.operand(user, 0)), false, true),
                    (Op::AtomicRmw(..) | Op::CmpXchg { .. }, 0) => access(f.ty(f.operand(user, 1)), true, true),
                    (Op::Call(_), 1..) => usage.add_call(f, at, offset)?,
                    _ => return None,
                }
            }
        }
        Some(usage)
    }

    fn add_call(&mut self, f: &Function, at: Use, offset: Option<u64>) -> Option<()> {
        use Intrinsic::*;
        match (f.intrinsic(at.user), at.index) {
            _ if at.index > f.call_args(at.user).len() => {
                let is_root = |(tag, values): (Word, &[Value])| {
                    tag == Word::JL_ROOTS || !values.contains(&f.operand(at.user, at.index))
                };
                f.bundles(at.user).all(is_root).then(|| self.keeps.push(at))?;
            }
            (Some(GcPreserveBegin), _) | (Some(GcLoaded), 1) => self.keeps.push(at),
            (Some(WriteBarrier), 1) => self.barriers.push(at.user),
            (Some(TypeOf), _) if offset == Some(0) && f.ty(at.user) == Type::TRACKED => self.type_queries.push(at.user),
            (Some(PointerFromObjref), _) if f.ty(at.user) == Type::PTR => self.addresses.push(at.user),
            (Some(MemCpy | MemMove | MemSet), index) => {
                let size = f.as_unsigned(f.operand(at.user, 3));
                self.accesses.push(Access { at, offset, size, ty: None, reads: index == 2, writes: index == 1 });
            }
            _ => return None,
        }
        Some(())
    }

    /// Whether a reference may be in the object.
    pub fn holds_references(&self, cx: &Context) -> bool {
        !self.barriers.is_empty()
            || self.accesses.iter().any(|access| access.ty.is_some_and(|ty| leaves::count(cx, ty) > 0))
    }
}

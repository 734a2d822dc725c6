//! Finds every access to a slot, with the bytes that it touches.

use planish_analysis::facts::{constant_gep_offset, object_size};
use planish_ir::{CastOp, Context, Function, Intrinsic, Op, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A load or store of this type.
    Typed(Type),
    Fill,
    CopyInto,
    CopyFrom,
    Lifetime,
}

#[derive(Clone, Copy)]
pub(super) struct Slice {
    pub start: u64,
    pub end: u64,
    pub inst: Value,
    pub kind: Kind,
}

impl Slice {
    /// Whether the access may be cut at any byte.
    pub fn is_divisible(&self) -> bool {
        match self.kind {
            Kind::Typed(ty) => ty.is_int() && ty.scalar_bits().is_multiple_of(8),
            _ => true,
        }
    }
}

#[derive(Default)]
pub(super) struct Slices {
    pub list: Vec<Slice>,
    /// The slot, and the pointers made from it with their offsets, each after its source.
    pub pointers: Vec<(Value, i64)>,
    /// Uses that stand in the way, but that may be rewritten.
    pub obstacles: Vec<Value>,
}

impl Slices {
    pub fn is_only_copied(&self) -> bool {
        !self.list.iter().any(|slice| matches!(slice.kind, Kind::Typed(_)))
    }

    /// Fails with the first use that keeps the slot from being split.
    pub fn collect(&mut self, f: &Function, cx: &Context, slot: Value) -> Result<(), Value> {
        let size = object_size(f, cx, slot).filter(|&size| size > 0).ok_or(slot)?;
        self.list.clear();
        self.pointers.clear();
        self.pointers.push((slot, 0));
        self.obstacles.clear();
        let mut next = 0;
        while let Some(&(pointer, offset)) = self.pointers.get(next) {
            next += 1;
            for at in f.uses(pointer) {
                let inst = at.user;
                let typed = |ty: Type| (Kind::Typed(ty), Some(cx.store_size(ty)));
                let (kind, length) = match f.op(inst) {
                    Op::Load(access) if !access.volatile => typed(f.ty(inst)),
                    Op::Store(access) if !access.volatile && at.index == 1 => typed(f.ty(f.operand(inst, 0))),
                    Op::Gep(_) | Op::Cast(CastOp::AddrSpaceCast | CastOp::BitCast) if f.ty(inst).is_ptr() => {
                        let step = if f.operands(inst).len() == 1 { Some(0) } else { constant_gep_offset(f, cx, inst) };
                        self.pointers.push((inst, offset.wrapping_add(step.ok_or(inst)?)));
                        continue;
                    }
                    Op::ICmp(_) | Op::Phi | Op::Select => {
                        self.obstacles.push(inst);
                        continue;
                    }
                    _ => match f.intrinsic(inst).filter(|_| !f.is_volatile(inst)).ok_or(inst)? {
                        Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd if offset == 0 => {
                            self.list.push(Slice { start: 0, end: size, inst, kind: Kind::Lifetime });
                            continue;
                        }
                        Intrinsic::MemSet => (Kind::Fill, f.as_unsigned(f.operand(inst, 3))),
                        Intrinsic::MemCpy | Intrinsic::MemMove => (
                            if at.index == 1 { Kind::CopyInto } else { Kind::CopyFrom },
                            f.as_unsigned(f.operand(inst, 3)),
                        ),
                        _ => return Err(inst),
                    },
                };
                let start = offset as u64;
                let end = length.and_then(|length| start.checked_add(length)).filter(|&end| end <= size).ok_or(slot)?;
                if matches!(kind, Kind::Typed(ty) if ty.is_aggregate()) {
                    self.obstacles.push(inst);
                }
                self.list.push(Slice { start, end, inst, kind });
            }
        }
        let is_own = |pointer: Value| planish_analysis::facts::underlying_object(f, pointer) == slot;
        let within = self.list.iter().filter(|slice| slice.kind == Kind::CopyInto && is_own(f.operand(slice.inst, 2)));
        self.obstacles.extend(within.map(|slice| slice.inst));
        Ok(())
    }
}

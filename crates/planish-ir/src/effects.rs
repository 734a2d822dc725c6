//! What an instruction may do, judged from the instruction and its attributes alone.

use crate::{
    Attr, AttrListId, AttrSet, AttrSlot, BinOp, CallConv, Context, Function, Intrinsic, MemoryEffects, ModRef, Op,
    Type, TypeKind, Value, Word,
};

impl Context {
    /// Address spaces do not count: a body may have lost Julia's while its callees still have them.
    #[inline]
    fn is_callable_as(&self, own: Type, called: Type) -> bool {
        own == called || (own.kind() == TypeKind::Function && self.differ_only_in_spaces(own, called))
    }

    fn differ_only_in_spaces(&self, a: Type, b: Type) -> bool {
        let all = |a: &[Type], b: &[Type]| {
            a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| a == b || self.differ_only_in_spaces(a, b))
        };
        match (a.kind(), b.kind()) {
            (TypeKind::Ptr, TypeKind::Ptr) => a.lanes() == b.lanes(),
            (TypeKind::Function, TypeKind::Function) => {
                let (a, b) = (self.signature(a), self.signature(b));
                a.variadic == b.variadic && all(&[a.result], &[b.result]) && all(&a.params, &b.params)
            }
            _ => match (self.as_struct(a).zip(self.as_struct(b)), self.as_array(a).zip(self.as_array(b))) {
                (Some((a, b)), _) => a.packed == b.packed && all(&a.fields, &b.fields),
                (_, Some((a, b))) => a.1 == b.1 && all(&[a.0], &[b.0]),
                _ => false,
            },
        }
    }
}

impl Function {
    /// The attributes of this function itself, of its result or of a parameter.
    #[inline]
    pub fn own_attrs<'c>(&self, cx: &'c Context, slot: AttrSlot) -> &'c AttrSet {
        cx.attrs(cx.global(self.id()).attrs, slot)
    }

    pub fn has_attr(&self, cx: &Context, attr: Attr) -> bool {
        self.own_attrs(cx, AttrSlot::Function).has(attr)
    }

    /// The attributes at a call site, and those of the function that it calls by name and with the right type.
    #[inline]
    pub fn call_attrs<'c>(&self, cx: &'c Context, call: Value, slot: AttrSlot) -> [&'c AttrSet; 2] {
        let info = self.op(call).call_info().expect("the value is a call");
        let callee = self.callee(call).map(|id| cx.global(id)).filter(|callee| cx.is_callable_as(callee.ty, info.ty));
        [cx.attrs(info.attrs, slot), cx.attrs(callee.map_or(AttrListId::EMPTY, |callee| callee.attrs), slot)]
    }

    #[inline]
    pub fn call_has(&self, cx: &Context, call: Value, slot: AttrSlot, attr: Attr) -> bool {
        self.call_attrs(cx, call, slot).iter().any(|set| set.has(attr))
    }

    pub fn call_conv(&self, cx: &Context, call: Value) -> CallConv {
        cx.attr_list(self.op(call).call_info().expect("the value is a call").attrs).conv
    }

    pub fn call_memory(&self, cx: &Context, call: Value) -> MemoryEffects {
        if let Some(memory) = self.intrinsic(call).and_then(Intrinsic::memory) {
            return if self.is_volatile(call) { MemoryEffects::UNKNOWN } else { memory };
        }
        let [site, callee] = self.call_attrs(cx, call, AttrSlot::Function);
        // `jl_roots` only keeps its operands alive. Any other bundle may stand for any effect.
        let plain = self.bundle_shapes(call).iter().all(|shape| shape.0 == Word::JL_ROOTS);
        if plain { site.memory & callee.memory } else { site.memory }
    }

    /// A volatile access, or a volatile `memcpy`, `memmove` or `memset`.
    pub fn is_volatile(&self, inst: Value) -> bool {
        use Intrinsic::*;
        match self.intrinsic(inst) {
            Some(MemCpy | MemCpyInline | MemMove | MemSet | MemSetInline) => !self.is_zero(self.operand(inst, 4)),
            _ => self.op(inst).access().is_some_and(|access| access.volatile),
        }
    }

    /// Volatile and ordered accesses count as both reading and writing.
    #[inline]
    pub fn memory_access(&self, cx: &Context, inst: Value) -> ModRef {
        match self.op(inst) {
            Op::Load(access) if access.is_unordered() => ModRef::READ,
            Op::Store(access) if access.is_unordered() => ModRef::WRITE,
            Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Fence(..) | Op::VaArg => {
                ModRef::READ_WRITE
            }
            Op::Call(_) | Op::Invoke(_) => self.call_memory(cx, inst).any(),
            _ => ModRef::NONE,
        }
    }

    #[inline]
    pub fn may_read(&self, cx: &Context, inst: Value) -> bool {
        self.memory_access(cx, inst).reads()
    }

    #[inline]
    pub fn may_write(&self, cx: &Context, inst: Value) -> bool {
        self.memory_access(cx, inst).writes()
    }

    fn call_promises(&self, cx: &Context, call: Value, attr: Attr) -> bool {
        self.intrinsic(call).is_some_and(|intrinsic| intrinsic.memory().is_some())
            || self.call_has(cx, call, AttrSlot::Function, attr)
    }

    /// Whether the instruction may unwind.
    #[inline]
    pub fn may_throw(&self, cx: &Context, inst: Value) -> bool {
        match self.op(inst) {
            Op::Call(_) | Op::Invoke(_) => !self.call_promises(cx, inst, Attr::NoUnwind),
            op => matches!(op, Op::Resume),
        }
    }

    /// Whether control is sure to reach what follows: the instruction does not unwind, exit or run forever.
    #[inline]
    pub fn always_continues(&self, cx: &Context, inst: Value) -> bool {
        match self.op(inst) {
            Op::Call(_) | Op::Invoke(_) => !self.may_throw(cx, inst) && self.call_promises(cx, inst, Attr::WillReturn),
            Op::Store(access) => !access.volatile,
            op => !matches!(op, Op::Resume | Op::Ret | Op::Unreachable),
        }
    }

    #[inline]
    pub fn has_side_effects(&self, cx: &Context, inst: Value) -> bool {
        match self.op(inst) {
            Op::Call(_) => {
                let asm = matches!(self.op(self.operand(inst, 0)), Op::InlineAsm(id) if cx.asm(id).side_effect);
                asm || self.may_write(cx, inst) || !self.always_continues(cx, inst)
            }
            Op::LandingPad { .. } => true,
            op => op.is_terminator() || self.may_write(cx, inst),
        }
    }

    /// An instruction that nothing uses and that has no effect.
    #[inline]
    pub fn is_trivially_dead(&self, cx: &Context, value: Value) -> bool {
        !self.is_used(value) && self.is_inst(value) && !self.has_side_effects(cx, value)
    }

    /// Whether the instruction may run where the program would not have run it, whatever its variable operands are.
    /// Loads never qualify here: that takes knowing the address.
    pub fn is_speculatable(&self, cx: &Context, inst: Value) -> bool {
        match self.op(inst) {
            Op::Binary(op) if op.is_division() => {
                let signed = matches!(op, BinOp::SDiv | BinOp::SRem);
                self.as_signed(self.operand(inst, 1)).is_some_and(|divisor| divisor != 0 && !(signed && divisor == -1))
            }
            Op::Call(_) => {
                self.intrinsic(inst).is_some_and(Intrinsic::is_pure)
                    || self.call_attrs(cx, inst, AttrSlot::Function)[1].has(Attr::Speculatable)
            }
            Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Freeze => true,
            Op::Gep(_) | Op::ExtractValue(_) | Op::InsertValue(_) => true,
            op => matches!(op, Op::ExtractElement | Op::InsertElement | Op::Shuffle(_)),
        }
    }

    /// Whether the function calls `setjmp` or its like.
    pub fn calls_returns_twice(&self, cx: &Context) -> bool {
        let is_call = |inst: &Value| self.op(*inst).call_info().is_some();
        self.all_insts().filter(is_call).any(|call| self.call_has(cx, call, AttrSlot::Function, Attr::ReturnsTwice))
    }
}

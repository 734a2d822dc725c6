//! Replaces the operations that a target lacks by others, which are then looked at in their turn.

mod atomics;
mod bits;
mod by_name;
mod comparisons;
mod conversions;
mod division;
mod floats;
mod integers;
mod intrinsics;
mod vectors;

use super::parts::{abi_parts, check_size, is_legal_scalar};
use super::{Legality, switches};
use planish_ir::{
    Attr, AttrSlot, BinOp, Block, Builder, CallInfo, CastOp, Context, EntityRef, Error, Function, Holds, Intrinsic, Op,
    Place, Result, TailKind, Type, Value,
};
use smallvec::SmallVec;
use std::ops::{Deref, DerefMut};

/// An aggregate of this many bytes that is only moved is moved by `memcpy`, and not through registers.
const LARGE_AGGREGATE: u64 = 129;

struct Expander<'a> {
    b: Builder<'a>,
    target: &'a dyn Legality,
    optimize: bool,
    /// Where the function stores a result that does not fit the return registers.
    result_address: Option<Value>,
}

impl<'a> Deref for Expander<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Self::Target {
        &self.b
    }
}

impl DerefMut for Expander<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.b
    }
}

pub(super) fn expand_operations(f: &mut Function, cx: &Context, target: &dyn Legality, optimize: bool) -> Result<()> {
    let mut this = Expander { b: Builder::at_end(f, cx, f.entry()), target, optimize, result_address: None };
    this.check_values()?;
    // From the last instruction to the first, so that dead code falls in one sweep and splitting a block is cheap.
    let mut pending = Vec::with_capacity(this.f.value_count());
    this.f.blocks().for_each(|block| this.f.insts(block).for_each(|inst| pending.push(inst)));
    while let Some(inst) = pending.pop() {
        if !this.f.is_inst(inst) {
            continue;
        }
        if !this.f.is_used(inst) && this.f.ty(inst) != Type::VOID && this.f.is_trivially_dead(cx, inst) {
            this.f.erase(inst);
            continue;
        }
        let first_new = this.f.value_count();
        (this.place, this.loc) = (Place::Before(inst), this.f.loc(inst));
        if let Some(replacement) = this.expand(inst)? {
            // In unreachable code an instruction can be its own operand.
            this.f.replace_uses(inst, replacement);
            this.f.erase(inst);
        }
        let is_table = |value: &Value| this.f.op(*value) == Op::Switch;
        if first_new != this.f.value_count() {
            pending.extend((first_new..this.f.value_count()).map(Value::new).filter(|value| !is_table(value)));
        }
    }
    Ok(())
}

impl Expander<'_> {
    /// Refuses types that cannot be compiled, and turns hard constant expressions into instructions.
    fn check_values(&mut self) -> Result<()> {
        check_size(self.cx, self.cx.signature(self.cx.global(self.f.id()).ty).result)?;
        let (mut has_hard_constant, mut checked) = (false, Type::VOID);
        for value in (0..self.f.value_count()).map(Value::new) {
            let ty = self.f.ty(value);
            if ty.scalar() == Type::PPC_FP128 {
                return Err(Error::unsupported("the type ppc_fp128"));
            } else if ty.is_aggregate() && ty != checked && !self.f.is_erased(value) && !self.is_only_moved(value) {
                check_size(self.cx, ty)?;
                checked = ty;
            }
            has_hard_constant |= self.f.is_constant(value) && self.is_hard_constant(value);
        }
        if has_hard_constant {
            for inst in self.f.all_insts().collect::<Vec<_>>() {
                self.unfold_operands(inst);
            }
        }
        Ok(())
    }

    /// Selection handles expressions that only do address arithmetic.
    #[inline]
    fn is_hard_constant(&self, value: Value) -> bool {
        let f = &*self.f;
        if !f.is_constant(value) || f.operands(value).is_empty() {
            return false;
        }
        let is_word = |&value: &Value| f.ty(value).is_ptr() || matches!(f.ty(value), Type::I32 | Type::I64);
        !is_word(&value)
            || matches!(f.op(value), Op::Binary(op) if op.is_division())
            || f.operands(value).iter().any(|operand| !is_word(operand) || self.is_hard_constant(*operand))
    }

    fn unfold_operands(&mut self, inst: Value) {
        for index in 0..self.f.operands(inst).len() {
            let constant = self.f.operand(inst, index);
            if self.is_hard_constant(constant) {
                let from = self.f.is_phi(inst).then(|| self.f.incoming_block(inst, index));
                self.place = Place::Before(from.map_or(inst, |from| self.f.terminator(from)));
                let (op, ty, operands) = (self.f.op(constant), self.f.ty(constant), self.operands_of(constant));
                let unfolded = self.inst(op, ty, &operands);
                self.unfold_operands(unfolded);
                match from {
                    Some(from) => self.f.set_incoming_from(inst, from, unfolded),
                    None => self.f.set_operand(inst, index, unfolded),
                }
            }
        }
    }

    fn operands_of(&self, inst: Value) -> SmallVec<[Value; 4]> {
        SmallVec::from_slice(self.f.operands(inst))
    }

    fn selects(&self, inst: Value) -> bool {
        self.target.selects(self.f, self.cx, inst)
    }

    /// Gives what replaces the instruction, or `None` if it stays or was dealt with.
    #[inline]
    fn expand(&mut self, inst: Value) -> Result<Option<Value>> {
        let (op, ty) = (self.f.op(inst), self.f.ty(inst));
        let source = match op {
            Op::Phi | Op::Br | Op::CondBr | Op::Freeze | Op::ExtractValue(_) | Op::InsertValue(_) => return Ok(None),
            _ => self.f.operands(inst).first().map_or(Type::VOID, |&first| self.f.ty(first)),
        };
        Ok(match op {
            Op::Call(info) | Op::Invoke(info) => return self.call_site(inst, info),
            Op::VaArg => {
                let list = self.f.operand(inst, 0);
                Some(self.target.next_variadic_argument(&mut self.b, list, ty)?)
            }
            Op::Ret if !is_legal_scalar(source) => self.return_in_memory(inst),
            Op::Load(access) | Op::Store(access) if access.ordering != planish_ir::Ordering::NotAtomic => {
                self.atomic_access(inst, access)
            }
            Op::Store(access) if source.is_aggregate() => {
                self.move_aggregate(inst).or_else(|| self.access_by_member(inst, access))
            }
            Op::Load(access) if ty.is_aggregate() => self.access_by_member(inst, access),
            _ if ty.is_vector() || source.is_vector() => self.vector_operation(inst),
            Op::Binary(op) if op.is_float() => self.float_arithmetic(inst, op),
            Op::Binary(op) => self.integer_arithmetic(inst, op),
            Op::ICmp(pred) if source == Type::I1 && pred.is_signed() => {
                self.f.set_op(inst, Op::ICmp(pred.other_signedness().swapped()));
                None
            }
            Op::ICmp(pred) if pred.is_equality() && self.optimize => self.test_divisibility(inst, pred),
            Op::FNeg if !matches!(ty, Type::FLOAT | Type::DOUBLE) => Some(self.flip_sign(self.f.operand(inst, 0))),
            Op::FCmp(pred) => self.float_compare(inst, pred),
            Op::Cast(op) => self.conversion(inst, op),
            Op::Gep(_) | Op::Alloca(..) if self.f.may_hold(Holds::OddInt) => {
                for (index, operand) in self.operands_of(inst).into_iter().enumerate() {
                    if !is_legal_scalar(self.f.ty(operand)) {
                        let word = self.resize(operand, Type::I64, matches!(op, Op::Gep(_)));
                        self.f.set_operand(inst, index, word);
                    }
                }
                None
            }
            Op::AtomicRmw(op, access) => self.atomic_update(inst, op, access),
            Op::CmpXchg { access, .. } => self.compare_exchange(inst, access),
            Op::Switch => {
                let cx = self.cx;
                switches::lower_switch(self.f, cx, inst);
                None
            }
            Op::Resume => {
                let pair = self.f.operand(inst, 0);
                let exception = if source.is_aggregate() { self.extract_value(pair, &[0]) } else { pair };
                self.call_named("_Unwind_Resume", Type::VOID, &[exception]);
                self.terminate(Op::Unreachable, &[], &[]);
                None
            }
            _ => None,
        })
    }

    fn call_site(&mut self, inst: Value, info: CallInfo) -> Result<Option<Value>> {
        let (ty, is_invoke) = (self.f.ty(inst), matches!(self.f.op(inst), Op::Invoke(_)));
        if let Some(intrinsic) = self.f.intrinsic(inst) {
            if !is_invoke {
                return self.intrinsic_call(inst, intrinsic);
            }
            let (operands, block) = (self.operands_of(inst), self.f.block(inst));
            let call = self.inst(Op::Call(info), ty, &operands);
            self.f.replace_uses(inst, call);
            let normal = self.f.succs(block)[0];
            self.jump(normal);
        } else if ty == Type::I32 && self.optimize && !is_invoke && info.tail != TailKind::MustTail {
            return Ok(self.compare_memory(inst));
        } else if !is_legal_scalar(ty) && self.is_returned_in_memory(ty, info.attrs) {
            self.call_through_memory(inst, info);
        }
        Ok(None)
    }

    fn is_returned_in_memory(&self, ty: Type, attrs: planish_ir::AttrListId) -> bool {
        let parts = abi_parts(self.cx, ty, self.target);
        !self.target.returns_in_registers(self.cx.attr_list(attrs).conv, &parts)
    }

    fn result_address(&mut self) -> Value {
        let (op, start) = (Op::Arg(self.f.args().len() as u32), Place::Start(self.f.entry()));
        *self.result_address.get_or_insert_with(|| self.b.f.insert(start, op, Type::PTR, &[]))
    }

    fn return_in_memory(&mut self, ret: Value) -> Option<Value> {
        let value = self.f.operand(ret, 0);
        let ty = self.f.ty(value);
        if self.is_returned_in_memory(ty, self.cx.global(self.f.id()).attrs) {
            // A `musttail` call is handed the address, and stores its result itself.
            if self
                .f
                .prev(ret)
                .and_then(|call| self.f.op(call).call_info())
                .is_none_or(|c| c.tail != TailKind::MustTail)
            {
                let (address, align) = (self.result_address(), self.cx.align_of(ty).min(planish_ir::Align::of(8)));
                self.store(value, address, align);
            }
            self.f.set_operands(ret, &[]);
        }
        None
    }

    /// Makes a call pass the address for its result as a first `sret` argument.
    fn call_through_memory(&mut self, call: Value, info: CallInfo) {
        let (cx, ty, must_tail) = (self.cx, self.f.ty(call), info.tail == TailKind::MustTail);
        let address = if must_tail { self.result_address() } else { self.entry_alloca(ty, cx.align_of(ty)) };
        let mut list = cx.attr_list(info.attrs).clone();
        list.params.insert(0, Default::default());
        let attrs = cx.edit_attrs(cx.intern_attr_list(list), AttrSlot::Param(0), |set| set.add(Attr::StructRet));
        let signature = cx.signature(info.ty);
        let params = [&[Type::PTR], &signature.params[..]].concat();
        let tail = if must_tail { info.tail } else { TailKind::None };
        let info = CallInfo { ty: cx.function_type(Type::VOID, &params, signature.variadic), attrs, tail };
        if !must_tail {
            let next = self.f.next(call).unwrap_or_else(|| {
                let normal = self.b.f.split_edge(self.b.f.block(call), 0);
                self.f.terminator(normal)
            });
            self.place = Place::Before(next);
            let result = self.load(ty, address, cx.align_of(ty));
            self.f.replace_uses(call, result);
        }
        let (mut operands, is_call) = (self.operands_of(call), matches!(self.f.op(call), Op::Call(_)));
        operands.insert(1, address);
        self.f.set_op(call, if is_call { Op::Call(info) } else { Op::Invoke(info) });
        self.f.set_operands(call, &operands);
        self.f.set_type(call, Type::VOID);
    }

    /// A large zero, or a large load whose only user is the store after it.
    fn is_only_moved(&self, value: Value) -> bool {
        let f = &*self.f;
        let is_plain = |inst: Value| f.op(inst).access().is_some_and(|access| access.is_simple());
        let stores_it =
            |next: Value| matches!(f.op(next), Op::Store(_)) && is_plain(next) && f.operand(next, 0) == value;
        self.cx.size_of(f.ty(value)) >= LARGE_AGGREGATE
            && match f.op(value) {
                Op::Load(_) => is_plain(value) && f.has_one_use(value) && f.next(value).is_some_and(stores_it),
                _ => f.is_constant(value),
            }
    }

    fn move_aggregate(&mut self, store: Value) -> Option<Value> {
        let (value, address) = self.f.pair(store);
        let (intrinsic, source) = match self.f.op(value) {
            _ if !self.is_only_moved(value) || self.f.is_volatile(store) => return None,
            Op::Load(_) => (Intrinsic::MemMove, self.f.operand(value, 0)),
            Op::Zero | Op::Undef | Op::Poison => (Intrinsic::MemSet, self.zero(Type::I8)),
            _ => return None,
        };
        let size = self.cx.size_of(self.f.ty(value)) as i64;
        let size = self.int(Type::I64, size);
        Some(self.fill_memory(intrinsic, address, source, size))
    }

    fn bits_of(&self, value: Value) -> u32 {
        self.f.ty(value).scalar_bits()
    }

    /// `value` with its lanes, or itself, truncated or extended to `bits`.
    fn resize_to(&mut self, value: Value, bits: u32, signed: bool) -> Value {
        let ty = self.f.ty(value).with_scalar(Type::int(bits));
        if let (Some(unsigned), Some(extended), ..=64) = (self.f.as_unsigned(value), self.f.as_signed(value), bits) {
            return self.int(ty, if signed { extended } else { unsigned as i64 });
        }
        self.resize(value, ty, signed)
    }

    fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        self.cast(CastOp::BitCast, value, ty)
    }

    /// The bits of a float, or of a vector of them.
    fn float_bits(&mut self, value: Value) -> Value {
        let ty = self.f.ty(value);
        self.bitcast(value, ty.with_scalar(Type::int(ty.scalar_bits())))
    }

    /// The constant of type `ty` whose bits `low..high` are set.
    fn bit_range(&mut self, ty: Type, low: u32, high: u32) -> Value {
        let below = |end: u32, word: u32| planish_ir::low_mask(end.saturating_sub(word * 64));
        let words: SmallVec<[u64; 2]> = (0..high.div_ceil(64)).map(|n| below(high, n) & !below(low, n)).collect();
        let constant = self.cx.const_words(ty, &words);
        self.constant(constant)
    }

    fn sign_bit(&mut self, ty: Type) -> Value {
        self.bit_range(ty, ty.scalar_bits() - 1, ty.scalar_bits())
    }

    fn shift(&mut self, op: BinOp, value: Value, amount: u32) -> Value {
        if amount == 0 { value } else { self.binary_imm(op, value, amount.into()) }
    }

    /// A call to an intrinsic whose result has the type of its first argument.
    fn apply(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        let ty = self.f.ty(args[0]);
        self.intrinsic(intrinsic, ty, args)
    }

    fn pair_of(&mut self, first: Value, second: Value) -> Value {
        let ty = self.cx.struct_type(&[self.f.ty(first), self.f.ty(second)]);
        let empty = self.f.poison(ty);
        let half = self.insert_value(empty, first, &[0]);
        self.insert_value(half, second, &[1])
    }

    /// Puts a loop of one block before `inst`. Gives the block before it, its body, where the builder then stands,
    /// and the block after it.
    fn open_loop(&mut self, inst: Value) -> [Block; 3] {
        let (before, after) = (self.f.block(inst), self.f.split_block(inst));
        let body = self.f.add_block_after(before);
        self.f.set_succ(before, 0, body);
        self.place = Place::End(body);
        [before, body, after]
    }
}

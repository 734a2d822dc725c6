//! Addressing modes, and loads that fold into their users.

use super::Selector;
use super::emit::Source;
use crate::opcodes::X;
use crate::regs::R13;
use planish_codegen::mir::{Anchor, Reg, RegClass};
use planish_codegen::select::{MAX_DEPTH, Mem, Select, SelectCalls, Sum, bytes, class};
use planish_ir::{Align, BinOp, CastOp, Op, Type, Value};
use planish_target::Feature;

/// Offsets stay this small, so that adding a frame offset or the size of a value cannot overflow.
const MAX_OFFSET: i64 = 1 << 29;

fn is_small(offset: i64) -> bool {
    (-MAX_OFFSET..MAX_OFFSET).contains(&offset)
}

impl Selector<'_> {
    /// Moves constants that are added to or multiply an index into the offset and the scale.
    fn simplify_term(&self, (mut index, mut scale): (Value, i64), offset: &mut i64) -> (Value, i64) {
        let f = self.f;
        for _ in 0..MAX_DEPTH {
            let (Op::Binary(op), Type::I64) = (f.op(index), f.ty(index)) else { break };
            let (inner, Some(known)) = (f.operand(index, 0), f.as_signed(f.operand(index, 1))) else { break };
            let factor = match op {
                _ if !self.is_near(index) => break,
                BinOp::Shl if (0..4).contains(&known) => 1 << known,
                BinOp::Mul => known,
                _ if self.is_addition(index) && !self.is_step_of(index, inner) => {
                    let moved = offset.wrapping_add(known.wrapping_mul(scale));
                    if !is_small(moved) {
                        break;
                    }
                    *offset = moved;
                    1
                }
                _ => break,
            };
            if factor != 1 && !matches!(scale.wrapping_mul(factor), 1 | 2 | 4 | 8) {
                break;
            }
            (index, scale) = (inner, scale.wrapping_mul(factor));
        }
        (index, scale)
    }

    /// Selects a `getelementptr`.
    pub(super) fn address_value(&mut self, gep: Value) -> Reg {
        let mut sum = self.as_sum(gep).expect("struct fields have constant indices");
        let far = if is_small(sum.offset) { 0 } else { std::mem::take(&mut sum.offset) };
        let mem = self.extend_address(sum);
        let (anchor, offset) = (mem.address.anchor, mem.address.offset);
        let near = match (mem.base, mem.index) {
            (Some(R13), _) => self.lea(8, mem),
            (Some(base), None) if offset == 0 => base,
            // A tied add leads the allocator to keep a stepping pointer in one register.
            (Some(base), None) if self.f.is_inst(gep) => self.alu(X::Add, 8, base, Source::Imm(offset)),
            (Some(base), Some(index)) if (anchor, offset, mem.address.shift) == (Anchor::None, 0, 0) => {
                self.alu(X::Add, 8, base, index)
            }
            _ => self.lea(8, mem),
        };
        if far == 0 {
            return near;
        }
        let far = self.int(far);
        self.alu(X::Add, 8, near, far)
    }

    pub(super) fn extend_address(&mut self, mut sum: Sum) -> Mem {
        let f = self.f;
        for _ in 0..MAX_DEPTH {
            sum.base = self.peel(sum.base);
            let Some(inner) = self.as_sum(sum.base) else { break };
            let offset = sum.offset.wrapping_add(inner.offset);
            let pays = match inner.terms[..] {
                [] => !self.is_step_of(sum.base, inner.base),
                _ if !self.is_near(sum.base) || (self.is_wanted(sum.base) && !self.is_just_before(sum.base)) => false,
                [(_, 1 | 2 | 4 | 8)] if sum.terms.is_empty() => true,
                _ => f.has_one_use(sum.base) && self.is_only_for_current(sum.base),
            };
            if !pays || !is_small(offset) {
                break;
            }
            (sum.base, sum.offset) = (inner.base, offset);
            inner.terms.into_iter().for_each(|term| sum.terms.push(term));
        }
        let base = self.root(sum.base);
        let mut mem = match f.op(base) {
            _ if f.is_static_alloca(base) => Mem::anchored(Anchor::Slot(self.slot(base))),
            Op::Global(id, _) if sum.terms.is_empty() && self.is_addressed_directly(id) => {
                Mem::anchored(Anchor::Global(id))
            }
            Op::Zero if !sum.terms.is_empty() => Mem::default(),
            _ if self.entry.pinned == Some(base) => Mem::at(R13, 0),
            _ => Mem::at(self.reg(base), 0),
        };
        for &term in sum.terms.iter().rev() {
            let (index, scale) = self.simplify_term(term, &mut sum.offset);
            if mem.index.is_some() {
                mem = Mem::at(self.lea(8, mem), 0);
            }
            // A larger power of two takes a shift anyway, which can as well do all of it.
            let shift = Some(scale.trailing_zeros()).filter(|&twos| twos <= 3).unwrap_or(0);
            let may_be_field = (16..1 << 30).contains(&scale) && scale.count_ones() == 1;
            let scaled = may_be_field.then(|| self.field_at(index, scale.ilog2())).flatten().unwrap_or_else(|| {
                let index = self.extend(index, 8, true);
                self.times(8, index, scale >> shift)
            });
            (mem.index, mem.address.shift) = (Some(scaled), shift as u8);
        }
        mem.plus(sum.offset as i32)
    }

    /// Whether `value` is computed so recently that its operands are as good as alive, and reading them saves a cycle.
    fn is_just_before(&self, value: Value) -> bool {
        std::iter::successors(self.f.prev(self.current), |&inst| self.f.prev(inst)).take(3).any(|inst| inst == value)
    }

    /// The load that `value` is, if only the current instruction needs it and can read `size` bytes in its place.
    pub(super) fn foldable_load(&mut self, mut value: Value, size: u8) -> Option<Value> {
        let f = self.f;
        while f.has_one_use(value) && matches!(f.op(value), Op::Cast(op) if op != CastOp::ZExt) {
            value = self.alias_of(value)?;
        }
        let Op::Load(access) = f.op(value) else { return None };
        // SSE's packed operands must be aligned.
        let fits = if size >= 16 && !self.has(Feature::Avx) { access.align >= Align::of(16) } else { true };
        let is_whole = bytes(f.ty(value)) == size || (bytes(f.ty(value)) > size && access.is_simple());
        (f.has_one_use(value)
            && access.is_unordered()
            && fits
            && is_whole
            && f.ty(value) != Type::X86_FP80
            && self.can_sink(value))
        .then_some(value)
    }

    /// The memory of a load that can be folded.
    pub(super) fn memory(&mut self, value: Value, size: u8) -> Option<Mem> {
        let load = self.foldable_load(value, size)?;
        Some(self.address(self.f.operand(load, 0)))
    }

    /// A register, or memory from which `size` bytes may be read.
    pub(super) fn source(&mut self, value: Value, size: u8) -> Source {
        let ty = self.f.ty(value);
        if class(ty) == RegClass::Vector && bytes(ty) >= size && self.is_best_in_memory(value) {
            return self.constant_memory(value).into();
        }
        self.memory(value, size).map_or_else(|| self.reg(value).into(), Source::Mem)
    }

    pub(super) fn source_or_immediate(&mut self, value: Value, size: u8) -> Source {
        self.immediate(value).map_or_else(|| self.source(value, size), Source::Imm)
    }

    pub(super) fn reg_or_immediate(&mut self, value: Value) -> Source {
        self.immediate(value).map_or_else(|| self.reg(value).into(), Source::Imm)
    }

    /// The operands of a commutative operation, with the one that need not be in a register second.
    pub(super) fn best_order(&mut self, (left, right): (Value, Value), size: u8) -> (Value, Value) {
        let mut rank = |value| match self.f.is_constant(value) {
            true => 2,
            false => u8::from(self.foldable_load(value, size).is_some()),
        };
        if rank(left) > rank(right) { (right, left) } else { (left, right) }
    }
}

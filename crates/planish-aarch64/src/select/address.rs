//! Addressing modes: a base with an offset, or with an index that may be extended, and scaled by the access's size.

use super::Selector;
use super::emit::{Form, Second};
use crate::isa::immediates::is_addend;
use crate::isa::{A, extension, shift};
use crate::regs::SWIFT_SELF;
use planish_codegen::mir::{Address, Anchor, IndexWidth, Reg};
use planish_codegen::select::{MAX_DEPTH, Mem, Select, SelectCalls, Sum, bytes, def};
use planish_ir::{BinOp, CastOp, GlobalId, Op, Type, Value};
use smallvec::SmallVec;

/// Offsets stay this small, so that adding a frame offset or the size of a value cannot overflow.
const MAX_OFFSET: i64 = 1 << 29;
/// An extended register can be shifted this far.
pub const MAX_EXTENDED_SHIFT: u8 = 4;

fn is_small(offset: i64) -> bool {
    (-MAX_OFFSET..MAX_OFFSET).contains(&offset)
}

/// Whether an access of `size` bytes, if there is one, can scale an index so.
fn scales(size: Option<u8>, scale: i64) -> bool {
    size.is_some_and(|size| scale == 1 || scale == size.into())
}

impl Selector<'_> {
    /// Moves constants that are added to or multiply an index into the offset and the scale.
    fn simplify_term(&self, (mut index, mut scale): (Value, i64), offset: &mut i64) -> (Value, i64) {
        let f = self.f;
        for _ in 0..MAX_DEPTH {
            let (Op::Binary(op), Type::I64) = (f.op(index), f.ty(index)) else { break };
            let (inner, Some(known)) = (f.operand(index, 0), f.as_signed(f.operand(index, 1))) else { break };
            let moved = offset.wrapping_add(known.wrapping_mul(scale));
            match op {
                _ if !self.is_near(index) || self.is_wanted(index) => break,
                BinOp::Shl if (0..32).contains(&known) => scale = scale.wrapping_shl(known as u32),
                BinOp::Mul if f.has_one_use(index) => scale = scale.wrapping_mul(known),
                _ if self.is_addition(index) && f.has_one_use(index) && is_addend(moved) => *offset = moved,
                _ => break,
            }
            index = inner;
        }
        (index, scale)
    }

    /// The register of an index, which is signed.
    fn index(&mut self, index: Value) -> (Reg, IndexWidth) {
        let f = self.f;
        let narrow = |op| {
            let is_cast = f.op(index) == Op::Cast(op) && f.ty(index) == Type::I64 && self.is_worth_folding(index);
            is_cast.then(|| f.operand(index, 0)).filter(|&source| f.ty(source) == Type::I32)
        };
        match (narrow(CastOp::SExt), narrow(CastOp::ZExt)) {
            _ if f.ty(index) == Type::I32 => (self.reg(index), IndexWidth::Signed32),
            (Some(source), _) => (self.reg(source), IndexWidth::Signed32),
            (_, Some(source)) => (self.reg(source), IndexWidth::Unsigned32),
            _ => (self.extend(index, 8, true), IndexWidth::Whole),
        }
    }

    fn add_scaled(&mut self, base: Reg, (mut index, width): (Reg, IndexWidth), scale: i64) -> Reg {
        let (signed, magnitude) = (width == IndexWidth::Signed32, scale.unsigned_abs());
        let (op, amount) = (if scale < 0 { A::Sub } else { A::Add }, magnitude.trailing_zeros() as u8);
        if width != IndexWidth::Whole {
            if magnitude.is_power_of_two() && amount <= MAX_EXTENDED_SHIFT {
                return self.alu(op, 8, base, Second::Extended(index, extension(4, signed), amount));
            } else if !magnitude.is_power_of_two() && (0..1 << 31).contains(&scale) {
                let scale = self.int(scale);
                return self.int_from(if signed { A::Smaddl } else { A::Umaddl }.sized(8), &[index, scale, base]);
            }
            index = self.field_of(index, 8, 0, 32, signed);
        }
        if magnitude.is_power_of_two() {
            return self.alu(op, 8, base, Second::Shifted(index, shift::LEFT, amount));
        }
        let scale = self.int(scale);
        self.int_from(A::Madd.sized(8), &[index, scale, base])
    }

    pub(super) fn add_constant(&mut self, base: Reg, amount: i64) -> Reg {
        let amount = if is_addend(amount) { Second::Immediate(amount) } else { self.int(amount).into() };
        self.alu(A::Add, 8, base, amount)
    }

    /// Selects a `getelementptr`.
    pub(super) fn address_value(&mut self, gep: Value) -> Reg {
        let mut sum = self.as_sum(gep).expect("struct fields have constant indices");
        let far = if is_small(sum.offset) { 0 } else { std::mem::take(&mut sum.offset) };
        let near = match self.extend_address(sum, None) {
            Mem { base: Some(base), address: Address { offset: 0, .. }, .. } if base.is_virtual() => base,
            mem => self.address_of(mem),
        };
        if far == 0 { near } else { self.add_constant(near, far) }
    }

    /// With a size, the address may have an index, and then suits only an access of that size.
    pub(super) fn address_for(&mut self, pointer: Value, size: Option<u8>) -> Mem {
        self.extend_address(Sum { base: pointer, offset: 0, terms: SmallVec::new() }, size)
    }

    /// Takes into `sum` what its base is computed from, while that saves instructions.
    fn gather_terms(&self, sum: &mut Sum, size: Option<u8>) {
        for _ in 0..MAX_DEPTH {
            sum.base = self.peel(sum.base);
            let Some(inner) = self.as_sum(sum.base) else { break };
            let (offset, is_shared) = (sum.offset.wrapping_add(inner.offset), !self.f.has_one_use(sum.base));
            let pays = match inner.terms[..] {
                [] if sum.terms.is_empty() => {
                    let is_anchored = self.is_made_anywhere(self.root(inner.base));
                    !self.is_step_of(sum.base, inner.base)
                        && ((-256..4096).contains(&offset) || is_anchored || !is_shared)
                }
                // The offset would cost the access its index.
                [] => self.f.is_static_alloca(self.root(inner.base)),
                _ if !self.is_near(sum.base) || self.is_wanted(sum.base) || !sum.terms.is_empty() => false,
                [(_, scale)] if offset == 0 && scales(size, scale) => true,
                _ => !is_shared && self.is_only_for_current(sum.base),
            };
            if !pays || !is_small(offset) {
                break;
            }
            (sum.base, sum.offset) = (inner.base, offset);
            sum.terms.extend(inner.terms);
        }
    }

    fn extend_address(&mut self, mut sum: Sum, size: Option<u8>) -> Mem {
        self.gather_terms(&mut sum, size);
        let terms: SmallVec<[_; 2]> = sum.terms.iter().map(|&term| self.simplify_term(term, &mut sum.offset)).collect();
        let (base, mut offset) = (self.root(sum.base), sum.offset as i32);
        let mut base = match self.f.op(base) {
            _ if self.f.is_static_alloca(base) => {
                let mem = Mem::anchored(Anchor::Slot(self.slot(base))).plus(std::mem::take(&mut offset));
                if terms.is_empty() {
                    return mem;
                }
                self.address_of(mem)
            }
            Op::Global(id, _)
                if terms.is_empty() && self.is_addressed_directly(id) && self.hoisting_target().is_none() =>
            {
                return Mem::anchored(Anchor::Global(id)).plus(offset);
            }
            _ if self.entry.pinned == Some(base) => SWIFT_SELF,
            _ => self.reg(base),
        };
        for (position, &(index, scale)) in terms.iter().enumerate() {
            let index = self.index(index);
            if position + 1 == terms.len() && offset == 0 && scales(size, scale) {
                let address = Address { shift: scale.ilog2() as u8, index_width: index.1, ..Address::default() };
                return Mem { base: Some(base), index: Some(index.0), address };
            }
            base = self.add_scaled(base, index, scale);
        }
        Mem::at(base, offset)
    }

    /// Whether a relocation can put the low bits of a global's address in an access of `size` bytes.
    pub(super) fn is_aligned_for(&self, id: GlobalId, size: u8) -> bool {
        self.cx.global(id).align.unwrap_or_default().bytes() >= size.into()
    }

    /// A value that the encoder makes from an anchor.
    pub(super) fn anchored(&mut self, result: Reg, form: Form, mem: Mem) -> Reg {
        mem.attach_to(self.emit(form, &[def(result)]));
        result
    }

    /// Gives a global's address the base register that an access needs.
    pub(super) fn reachable(&mut self, mem: Mem, size: u8) -> Mem {
        let (Anchor::Global(id), offset) = (mem.address.anchor, mem.address.offset) else { return mem };
        if offset != 0 || !self.is_aligned_for(id, size) {
            return Mem::at(self.address_of(mem.plus(-offset)), offset);
        }
        let page = self.int_reg();
        Mem { base: Some(self.anchored(page, A::Adrp.sized(8), mem)), ..mem }
    }

    /// The load that `value` is, if only the current instruction needs it and can do it in its place.
    pub(super) fn foldable_load(&mut self, value: Value) -> Option<Value> {
        let is_plain = matches!(self.f.op(value), Op::Load(access) if access.is_simple());
        (is_plain && self.f.has_one_use(value) && self.can_sink(value)).then_some(value)
    }

    /// The memory of a load that can be folded.
    pub(super) fn memory(&mut self, value: Value) -> Option<Mem> {
        let load = self.foldable_load(value)?;
        Some(self.address_for(self.f.operand(load, 0), Some(bytes(self.f.ty(load)))))
    }
}

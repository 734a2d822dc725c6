//! Loads, stores, inline copies and `alloca`.

use super::Selector;
use super::emit::Second;
use crate::isa::A;
use crate::legality::VECTOR_BYTES;
use crate::regs::{SP, ZR};
use planish_codegen::frame::STACK_ALIGN;
use planish_codegen::mir::{Anchor, Reg, RegClass};
use planish_codegen::select::{Mem, Select, SelectCalls, bytes, class, def, mover, moves, repeated};
use planish_ir::{Access, Align, AttrSlot, CastOp, Op, Ordering, Type, Value};

fn is_ordered(access: Access) -> bool {
    !matches!(access.ordering, Ordering::NotAtomic | Ordering::Unordered | Ordering::Monotonic)
}

impl Selector<'_> {
    pub(super) fn load_with(&mut self, op: A, size: u8, result: Reg, mem: Mem) -> Reg {
        let mem = self.reachable(mem, size);
        self.anchored(result, op.sized(size), mem)
    }

    pub(super) fn store_with(&mut self, op: A, size: u8, value: Reg, mem: Mem) {
        let mem = self.reachable(mem, size);
        mem.attach_to(self.effect(op.sized(size), &[value]));
    }

    pub(super) fn load(&mut self, inst: Value, access: Access) -> Reg {
        let (ty, pointer) = (self.f.ty(inst), self.f.operand(inst, 0));
        let size = bytes(ty);
        if is_ordered(access) {
            let address = self.reg(pointer);
            let bits = self.int_from(A::Ldar.sized(size), &[address]);
            return if class(ty) == RegClass::Int {
                bits
            } else {
                self.float_from(A::FmovFromInt.sized(size.max(4)), &[bits])
            };
        }
        let mem = self.address_for(pointer, Some(size));
        if let (Anchor::Global(id), 0) = (mem.address.anchor, mem.address.offset)
            && access.is_unordered()
            && self.never_changes(inst, id)
            && self.is_aligned_for(id, size)
        {
            let result = self.new_reg(ty);
            return self.anchored(result, A::LoadConstant.sized(size), mem);
        }
        let result = self.load_from(ty, mem);
        if !access.is_unordered() {
            self.keep_last();
        }
        result
    }

    pub(super) fn store(&mut self, inst: Value, access: Access) -> Option<Reg> {
        let (f, (mut value, pointer)) = (self.f, self.f.pair(inst));
        let size = bytes(f.ty(value));
        if f.op(value) == Op::Cast(CastOp::BitCast) && bytes(f.ty(f.operand(value, 0))) == size && self.is_near(value) {
            value = f.operand(value, 0);
        }
        let (op, data) = match f.op(value) {
            Op::Zero | Op::Int(0) | Op::Float(0) if size <= 8 => (A::Str, ZR),
            Op::Float(bits) if size <= 8 => (A::Str, self.int(bits as i64)),
            Op::ExtractElement if self.is_worth_folding(value) => (A::StrFloat, self.lane_as_scalar(value)),
            _ => (if class(f.ty(value)) == RegClass::Int { A::Str } else { A::StrFloat }, self.reg(value)),
        };
        if is_ordered(access) {
            let data = if op == A::Str { data } else { self.int_from(A::FmovToInt.sized(size.max(4)), &[data]) };
            let address = self.reg(pointer);
            self.effect(A::Stlr.sized(size), &[data, address]);
            return None;
        }
        let mem = self.address_for(pointer, Some(size));
        self.store_with(op, size, data, mem);
        if !access.is_unordered() {
            self.keep_last();
        }
        None
    }

    pub(super) fn fill_memory(&mut self, to: Mem, byte: Value, size: u64) {
        const SPREAD: u64 = 0x0101_0101_0101_0101;
        let (known, widest) =
            (self.known_int(byte).map(|byte| u64::from(byte as u8) * SPREAD), u64::from(VECTOR_BYTES));
        if size < 2 * widest
            && let Some(known) = known
        {
            let word = if known == 0 { ZR } else { self.int(known as i64) };
            return moves(size, 8).for_each(|(offset, size)| self.store_to(mover(size), to.plus(offset), word));
        }
        let vector = match known {
            Some(known) => self.vector_constant(repeated(known, 8, VECTOR_BYTES)),
            None => {
                let byte = self.reg(byte);
                self.vector_from(A::DupInt.in_lanes(1), &[byte])
            }
        };
        moves(size, widest).for_each(|(offset, size)| self.store_with(A::StrFloat, size, vector, to.plus(offset)));
    }

    pub(super) fn dynamic_alloca(&mut self, inst: Value, element: Type, align: Align) -> Reg {
        self.frame.is_dynamic = true;
        let (unit, align) = (STACK_ALIGN.bytes() as i64, align.max(STACK_ALIGN).bytes() as i64);
        let count = self.extend(self.f.operand(inst, 0), 8, false);
        let size = self.times(8, count, self.cx.size_of(element) as i64);
        let padded = self.add_constant(size, align - 1);
        let (rounded, top) = (self.alu(A::And, 8, padded, Second::Immediate(-unit)), self.stack_pointer());
        let bottom = self.alu(A::Sub, 8, top, rounded);
        if self.f.own_attrs(self.cx, AttrSlot::Function).string("probe-stack").is_some() {
            self.effect(A::Probe.sized(8), &[bottom]);
        } else {
            self.set_stack_pointer(bottom);
        }
        let start = self.int_from(A::StackTop.sized(8), &[]);
        if align == unit {
            return start;
        }
        let raised = self.add_constant(start, align - unit);
        self.alu(A::And, 8, raised, Second::Immediate(-align))
    }

    pub(super) fn stack_pointer(&mut self) -> Reg {
        self.frame.is_dynamic = true;
        let result = self.address_of(Mem::at(SP, 0));
        self.keep_last();
        result
    }

    pub(super) fn set_stack_pointer(&mut self, value: Reg) {
        self.frame.is_dynamic = true;
        self.effect(A::AddImm.sized(8), &[value]).operands.insert(0, def(SP));
        self.keep_last();
    }
}

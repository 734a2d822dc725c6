//! Calls, returns and variadic arguments, and what the shared parts of selection need for them.

use super::Selector;
use super::emit::Second;
use crate::abi::{Arguments, REGISTERS, SAVED_INTS_END, SAVED_VECTORS_END, STACK_GUARD, list};
use crate::isa::A;
use crate::legality::{MAX_INLINE_BYTES, VECTOR_BYTES};
use crate::regs::{CALL_CLOBBERS, SECOND_SCRATCH, SP, ZR, x};
use planish_codegen::legalize::Legality;
use planish_codegen::mir::{Anchor, MInst, Reg, RegClass};
use planish_codegen::select::{Location, Mem, Select, SelectCalls, Taken, bytes, class, def, read};
use planish_ir::{Align, AttrSet, Op, Type, Value};
use smallvec::SmallVec;

/// A relocation may add this much to a symbol. More could leave the range that the linker reaches.
const MAX_ADDEND: i32 = 1 << 20;

impl<'a> SelectCalls<'a> for Selector<'a> {
    type Convention = Arguments;

    fn legality(&self) -> &dyn Legality {
        &self.target
    }

    fn int(&mut self, value: i64) -> Reg {
        self.int_from(A::Constant.sized(8).immediate(value), &[])
    }

    fn extend(&mut self, value: Value, size: u8, signed: bool) -> Reg {
        let (ty, from) = (self.f.ty(value), bytes(self.f.ty(value)));
        if from >= size || (!signed && self.is_zero_extended(value, true)) {
            return self.reg(value);
        } else if let Some(known) = self.f.as_signed(value).filter(|_| signed) {
            return self.int(if size == 8 { known } else { i64::from(known as u32) });
        } else if let Some(mem) = (signed && ty != Type::I1).then(|| self.memory(value)).flatten() {
            let result = self.int_reg();
            return self.load_with(if size == 8 { A::LdrSignedX } else { A::LdrSignedW }, from, result, mem);
        }
        let value = self.reg(value);
        self.field_of(value, if signed { size.max(4) } else { 4 }, 0, ty.scalar_bits() as u8, signed)
    }

    fn low_bit(&mut self, byte: Reg) -> Reg {
        self.alu(A::And, 4, byte, Second::Immediate(1))
    }

    fn consume(&mut self, reg: Reg) {
        self.effect(A::Barrier.sized(0), &[reg]);
    }

    fn address(&mut self, pointer: Value) -> Mem {
        self.address_for(pointer, None)
    }

    fn address_of(&mut self, mem: Mem) -> Reg {
        let offset = mem.address.offset;
        let base = match (mem.base, mem.address.anchor) {
            (Some(base), _) => base,
            (_, Anchor::Global(_)) if !(0..MAX_ADDEND).contains(&offset) => self.address_of(mem.plus(-offset)),
            _ => {
                let result = self.int_reg();
                return self.anchored(result, A::AddressOf.sized(8), mem);
            }
        };
        if base != SP { self.add_constant(base, offset.into()) } else { self.offset_from_stack_pointer(offset) }
    }

    fn load_from(&mut self, ty: Type, mem: Mem) -> Reg {
        let result = self.new_reg(ty);
        self.load_with(if class(ty) == RegClass::Int { A::Ldr } else { A::LdrFloat }, bytes(ty), result, mem)
    }

    fn store_to(&mut self, ty: Type, mem: Mem, value: Reg) {
        self.store_with(if class(ty) == RegClass::Int { A::Str } else { A::StrFloat }, bytes(ty), value, mem);
    }

    fn store_argument(&mut self, value: Value, ty: Type, mem: Mem, attrs: &[&AttrSet]) {
        let value = if self.known_int(value) == Some(0) { ZR } else { self.passed_reg(value, attrs) };
        self.store_to(if ty.is_int() { Type::I64 } else { ty }, mem, value);
    }

    fn copy_any_size(&mut self, to: Mem, from: Mem, size: u64) {
        if size <= MAX_INLINE_BYTES {
            return self.copy_in_moves(to, from, size, VECTOR_BYTES.into(), false);
        }
        let args = [self.address_of(to), self.address_of(from), self.int(size as i64)];
        let callee = self.cx.declare_function("memcpy", self.cx.function_type(Type::VOID, &[], true));
        (0..).zip(args).for_each(|(index, value)| self.copy(x(index), value));
        self.frame.has_calls = true;
        let inst = self.effect(A::Call.sized(0), &[0, 1, 2].map(x));
        (inst.address.anchor, inst.clobbers) = (Anchor::Global(callee), CALL_CLOBBERS);
    }

    fn load_guard_secret(&mut self) -> Reg {
        let secret = self.cx.declare_function(STACK_GUARD, self.cx.function_type(Type::VOID, &[], true));
        let address = self.address_of(Mem::anchored(Anchor::Got(secret)));
        self.load_from(Type::I64, Mem::at(address, 0))
    }
}

impl Selector<'_> {
    /// Only the instructions with an immediate can name the stack pointer.
    fn offset_from_stack_pointer(&mut self, offset: i32) -> Reg {
        let top = self.alu(A::Add, 8, SP, Second::Immediate(0));
        if offset == 0 { top } else { self.add_constant(top, offset.into()) }
    }

    pub(super) fn call(&mut self, call: Value) -> Option<Reg> {
        match self.f.op(self.f.operand(call, 0)) {
            Op::Global(_, Some(intrinsic)) => return self.intrinsic(call, intrinsic),
            Op::InlineAsm(asm) => return self.inline_assembly(call, self.cx.asm(asm)),
            _ if self.tail_call == Some(call) => {}
            _ => {
                self.emit_call(call, A::Call);
                self.receive_results(call);
            }
        }
        None
    }

    /// `op` is `Call`, `Invoke` or `TailCall`.
    pub(super) fn emit_call(&mut self, call: Value, op: A) -> &mut MInst {
        let (is_tail, callee) = (op == A::TailCall, self.peel(self.f.operand(call, 0)));
        let (moves, _) = self.pass_arguments(call, is_tail, SP);
        let (anchor, mut target) = match self.f.op(callee) {
            Op::Global(id, _) if self.cx.global(id).tls.is_none() => (Anchor::Global(id), None),
            _ => (Anchor::None, Some(self.reg(callee))),
        };
        if let Some(target) = target.as_mut().filter(|_| is_tail) {
            self.copy(SECOND_SCRATCH, std::mem::replace(target, SECOND_SCRATCH));
        }
        moves.iter().for_each(|&(physical, ty, value)| self.pass_in(physical, ty, value));
        let results = if is_tail { SmallVec::new() } else { self.result_locations(call) };
        let inst = self.effect(op.sized(0), target.as_slice());
        inst.operands.extend(moves.iter().map(|entry| read(entry.0)));
        inst.operands.extend(results.iter().map(|entry| def(register(entry.1))));
        (inst.address.anchor, inst.clobbers) = (anchor, if is_tail { 0 } else { CALL_CLOBBERS });
        inst
    }

    pub(super) fn return_values(&mut self, ret: Value) {
        let moves = self.returned_parts(ret);
        moves.iter().for_each(|&(location, ty, value)| self.pass_in(register(location), ty, value));
        self.emit(A::Ret.sized(0), &[]).operands.extend(moves.iter().map(|entry| read(register(entry.0))));
    }

    pub(super) fn start_variadic_list(&mut self, list: Value) {
        let area = self.entry.save_area.unwrap_or_else(|| self.new_slot(SAVED_VECTORS_END as u64, Align::of(16)));
        let (list, Taken { ints, vectors, stack, .. }) = (self.address(list), self.entry.named);
        self.entry.save_area = Some(area);
        for (field, anchor, offset) in [
            (list::STACK, Anchor::IncomingArgs, stack as i32),
            (list::INT_TOP, Anchor::Slot(area), SAVED_INTS_END),
            (list::VECTOR_TOP, Anchor::Slot(area), SAVED_VECTORS_END),
        ] {
            let address = self.address_of(Mem::anchored(anchor).plus(offset));
            self.store_to(Type::PTR, list.plus(field), address);
        }
        for (field, taken, size) in [(list::INT_OFFSET, ints, 8), (list::VECTOR_OFFSET, vectors, 16)] {
            let offset = self.int(-size * i64::from(REGISTERS - taken));
            self.store_to(Type::I32, list.plus(field), offset);
        }
    }
}

fn register(result: Location) -> Reg {
    let Location::Reg(reg) = result else { unreachable!("results are in registers") };
    reg
}

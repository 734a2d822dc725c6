//! What the shared parts of selection need of this target.

use super::Selector;
use super::emit::{Shape, Source};
use crate::abi::{Arguments, STACK_GUARD};
use crate::opcodes::X;
use crate::regs::{RDI, RDX, RSI};
use planish_codegen::legalize::Legality;
use planish_codegen::mir::{Props, Reg, RegClass};
use planish_codegen::select::{Mem, Select, SelectCalls, Sum, bytes, class, def, read};
use planish_ir::{AttrSet, Type, Value};
use smallvec::SmallVec;

impl<'a> SelectCalls<'a> for Selector<'a> {
    type Convention = Arguments;

    fn legality(&self) -> &dyn Legality {
        &self.target
    }

    fn int(&mut self, value: i64) -> Reg {
        let result = self.int_reg();
        let inst = self.emit(X::MovImm, 8, &[def(result)]);
        (inst.immediate, inst.props) = (value, Props::REMATERIALIZABLE);
        result
    }
    fn extend(&mut self, value: Value, size: u8, signed: bool) -> Reg {
        let (ty, from) = (self.f.ty(value), bytes(self.f.ty(value)));
        if from >= size || (!signed && self.is_zero_extended(value, true)) {
            return self.reg(value);
        } else if let Some(known) = self.f.as_signed(value) {
            return self.int(if size == 8 { known } else { i64::from(known as u32) });
        } else if ty == Type::I1 && signed {
            let bit = self.extend(value, 4, false);
            return self.in_place(X::Neg, size.max(4), bit);
        }
        let op = [[X::Movzx8, X::Movsx8], [X::Movzx16, X::Movsx16], [X::Mov, X::Movsx32]][from.ilog2() as usize];
        let source = self.source(value, from);
        self.unary(op[usize::from(signed)], if signed { size.max(4) } else { 4 }, source)
    }
    fn address(&mut self, pointer: Value) -> Mem {
        self.extend_address(Sum { base: pointer, offset: 0, terms: SmallVec::new() })
    }
    fn load_from(&mut self, ty: Type, mem: Mem) -> Reg {
        match (class(ty), bytes(ty)) {
            (RegClass::Int, 1) => self.unary(X::Movzx8, 4, mem),
            (RegClass::Int, 2) => self.unary(X::Movzx16, 4, mem),
            (RegClass::Int, size) => self.unary(X::Mov, size, mem),
            (_, 2) => {
                let bits = self.load_from(Type::I16, mem);
                self.vector_unary(X::MovToVector, 4, bits)
            }
            _ if ty == Type::X86_FP80 => {
                let low = self.load_from(Type::DOUBLE, mem);
                self.vector_imm(X::Pinsrw, 16, low, mem.plus(8), 4)
            }
            (_, size) => self.float_unary(X::FLoad, Shape { size, lane: if size == 8 { 8 } else { 4 } }, mem),
        }
    }

    fn store_to(&mut self, ty: Type, mem: Mem, value: Reg) {
        match (class(ty), bytes(ty)) {
            (RegClass::Int, size) => _ = self.emit_to_memory(X::Store, size, mem, value.into()),
            (_, 2) => {
                let bits = self.unary(X::MovFromVector, 4, value);
                self.store_to(Type::I16, mem, bits);
            }
            _ if ty == Type::X86_FP80 => {
                self.store_to(Type::DOUBLE, mem, value);
                let top = self.unary(X::Pextrw, 16, value);
                self.with_immediate(top, 4);
                self.store_to(Type::I16, mem.plus(8), top);
            }
            (_, size) => {
                self.emit_to_memory(X::FStore, size, mem, value.into()).variant = if size == 8 { 8 } else { 4 }
            }
        }
    }

    fn low_bit(&mut self, byte: Reg) -> Reg {
        self.alu(X::And, 4, byte, Source::Imm(1))
    }

    fn consume(&mut self, reg: Reg) {
        self.emit(X::Barrier, 0, &[read(reg)]);
    }

    fn address_of(&mut self, mem: Mem) -> Reg {
        self.lea(8, mem)
    }

    fn store_argument(&mut self, value: Value, ty: Type, mem: Mem, attrs: &[&AttrSet]) {
        if let Some(known) = self.immediate(value).filter(|_| bytes(ty) >= 4) {
            return self.store_immediate(8, mem, known);
        }
        let value = self.passed_reg(value, attrs);
        self.store_to(if ty.is_int() { Type::I64 } else { ty }, mem, value);
    }

    fn copy_any_size(&mut self, to: Mem, from: Mem, size: u64) {
        if self.target.copies_inline(size) {
            return self.copy_memory(to, from, size, false);
        }
        let args = [(RDI, self.lea(8, to)), (RSI, self.lea(8, from)), (RDX, self.int(size as i64))];
        self.call_library("memcpy", &args);
    }

    fn load_guard_secret(&mut self) -> Reg {
        self.load_from_thread_block(STACK_GUARD.into())
    }

    fn pop_float(&mut self, ty: Type) -> Reg {
        self.x87_pop(ty)
    }
}

//! `x86_fp80`. Its values live in vector registers, and visit the x87 stack, by way of memory, for each operation.

use super::Selector;
use crate::opcodes::X;
use planish_codegen::mir::{Anchor, Reg};
use planish_codegen::select::{Mem, Select, SelectCalls, bytes};
use planish_ir::{Align, BinOp, Intrinsic, Type, Value};

const ADD_POP: u16 = 0xdec1;
const MULTIPLY_POP: u16 = 0xdec9;
const SUBTRACT_POP: u16 = 0xdee9;
const DIVIDE_POP: u16 = 0xdef9;
const ABSOLUTE: u16 = 0xd9e1;
const SQUARE_ROOT: u16 = 0xd9fa;
const COMPARE_POP: u16 = 0xdfe9;
const POP: u16 = 0xddd8;
const LOAD_CONTROL: u16 = 0xd905;
const STORE_CONTROL: u16 = 0xd907;
/// The control word that masks all exceptions, keeps full precision and rounds toward zero.
const TRUNCATING: i32 = 0x0f7f;

/// The instructions that push a value from memory, and that pop one to it.
fn transfers(ty: Type) -> (u16, u16) {
    match ty {
        Type::FLOAT => (0xd900, 0xd903),
        Type::DOUBLE => (0xdd00, 0xdd03),
        Type::X86_FP80 => (0xdb05, 0xdb07),
        Type::I32 => (0xdb00, 0xdb03),
        _ => (0xdf05, 0xdf07),
    }
}

impl Selector<'_> {
    fn x87(&mut self, code: u16) {
        self.emit(X::X87, 0, &[]).immediate = code.into();
    }

    fn x87_memory(&mut self, code: u16, mem: Mem) {
        self.emit_with(X::X87, 0, &[], mem).immediate = code.into();
    }

    fn x87_scratch(&mut self) -> Mem {
        let slot = self.x87_scratch.unwrap_or_else(|| self.new_slot(16, Align::of(16)));
        self.x87_scratch = Some(slot);
        Mem::anchored(Anchor::Slot(slot))
    }

    pub(super) fn x87_push(&mut self, ty: Type, value: Reg) {
        let scratch = self.x87_scratch();
        // The slot has room for the whole register.
        self.store_to(if ty == Type::X86_FP80 { Type::FP128 } else { ty }, scratch, value);
        self.x87_memory(transfers(ty).0, scratch);
    }

    pub(super) fn x87_pop(&mut self, ty: Type) -> Reg {
        let scratch = self.x87_scratch();
        self.x87_memory(transfers(ty).1, scratch);
        self.load_from(ty, scratch)
    }

    fn x87_push_values(&mut self, values: &[Value]) {
        let regs: smallvec::SmallVec<[Reg; 2]> = values.iter().map(|&value| self.reg(value)).collect();
        values.iter().zip(regs).for_each(|(&value, reg)| self.x87_push(self.f.ty(value), reg));
    }

    pub(super) fn x87_binary(&mut self, op: BinOp, (left, right): (Value, Value)) -> Reg {
        self.x87_push_values(&[left, right]);
        self.x87(match op {
            BinOp::FAdd => ADD_POP,
            BinOp::FSub => SUBTRACT_POP,
            BinOp::FMul => MULTIPLY_POP,
            _ => DIVIDE_POP,
        });
        self.x87_pop(Type::X86_FP80)
    }

    pub(super) fn x87_unary(&mut self, intrinsic: Intrinsic, value: Value) -> Reg {
        self.x87_push_values(&[value]);
        self.x87(if intrinsic == Intrinsic::Sqrt { SQUARE_ROOT } else { ABSOLUTE });
        self.x87_pop(Type::X86_FP80)
    }

    pub(super) fn x87_compare(&mut self, left: Value, right: Value) {
        self.x87_push_values(&[right, left]);
        self.x87(COMPARE_POP);
        self.x87(POP);
    }

    pub(super) fn x87_convert(&mut self, value: Value, ty: Type) -> Reg {
        self.x87_push_values(&[value]);
        if ty.has_floats() {
            return self.x87_pop(ty);
        }
        let scratch = self.x87_scratch();
        let (saved, truncating) = (scratch.plus(bytes(ty).into()), scratch.plus(12));
        self.x87_memory(STORE_CONTROL, saved);
        self.emit_with(X::StoreImm, 2, &[], truncating).immediate = TRUNCATING.into();
        self.x87_memory(LOAD_CONTROL, truncating);
        self.x87_memory(transfers(ty).1, scratch);
        self.x87_memory(LOAD_CONTROL, saved);
        self.load_from(ty, scratch)
    }
}

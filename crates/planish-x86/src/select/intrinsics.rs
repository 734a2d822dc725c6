//! The intrinsics that legalization leaves, and inline assembly.

use super::Selector;
use super::emit::Source;
use super::multiply::overflow_condition;
use crate::abi::VA_LIST_BYTES;
use crate::opcodes::X;
use crate::regs::{Cond, RAX, RBP, RDX};
use planish_codegen::mir::{Anchor, Reg};
use planish_codegen::select::assembly_statements;
use planish_codegen::select::{Mem, Select, SelectCalls, bytes, def};
use planish_ir::{InlineAsm, Intrinsic, Type, Value};

impl Selector<'_> {
    pub(super) fn intrinsic(&mut self, call: Value, intrinsic: Intrinsic) -> Option<Reg> {
        use Intrinsic::*;
        let (f, args, ty) = (self.f, self.f.call_args(call), self.f.ty(call));
        let known = |index: usize| f.as_unsigned(args[index]).expect("the argument is a constant");
        if let Some(condition) = overflow_condition(intrinsic) {
            self.overflow_check(call, intrinsic, condition);
            return None;
        }
        match intrinsic {
            MemCpy | MemCpyInline | MemMove | VaCopy => {
                let (to, from, start) = (self.address(args[0]), self.address(args[1]), self.code.len());
                self.copy_memory(
                    to,
                    from,
                    if intrinsic == VaCopy { VA_LIST_BYTES } else { known(2) },
                    intrinsic == MemMove,
                );
                self.keep_from(start);
            }
            MemSet | MemSetInline => {
                let to = self.address(args[0]);
                self.fill_memory(to, args[1], known(2));
            }
            Trap | UbsanTrap => _ = self.emit(X::Ud2, 0, &[]),
            DebugTrap => _ = self.emit(X::Int3, 0, &[]),
            Prefetch => {
                let mem = self.address(args[0]);
                self.emit_with(
                    [X::Prefetchnta, X::Prefetcht2, X::Prefetcht1, X::Prefetcht0][known(2) as usize % 4],
                    0,
                    &[],
                    mem,
                );
            }
            StackRestore => {
                let saved = self.reg(args[0]);
                self.set_stack_pointer(saved);
            }
            VaStart => self.start_variadic_list(args[0]),
            Unknown => return self.builtin(call, super::builtin(f, self.cx, self.target.features, call)?),
            MaskedStore => self.masked_store(args),
            _ if ty.has_floats() && !matches!(intrinsic, MaskedLoad | MaskedGather) => {
                return Some(self.float_intrinsic(intrinsic, args));
            }
            _ if ty.is_vector() => return Some(self.vector_intrinsic(call, intrinsic, args)),
            _ => return Some(self.integer_intrinsic(intrinsic, args, bytes(ty))),
        }
        None
    }

    fn integer_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value], size: u8) -> Reg {
        use Intrinsic::*;
        match intrinsic {
            Ctlz | Cttz => self.count_zeros(intrinsic == Ctlz, args[0], !self.f.is_zero(args[1])),
            FShl | FShr => self.funnel_shift(intrinsic == FShl, args[0], args[1], args[2]),
            CtPop => {
                let source = self.source(args[0], size);
                self.unary(X::Popcnt, size, source)
            }
            BSwap => {
                let value = self.reg(args[0]);
                if size == 2 {
                    self.alu(X::Rol, 2, value, Source::Imm(8))
                } else {
                    self.in_place(X::Bswap, size, value)
                }
            }
            Abs => {
                let value = self.reg(args[0]);
                let negated = self.in_place(X::Neg, size, value);
                self.cmov(Cond::SIGN, size, negated, value)
            }
            StackSave => {
                self.frame.is_dynamic = true;
                self.stack_pointer()
            }
            ReturnAddress if self.f.is_zero(args[0]) => {
                self.load_from(Type::PTR, Mem::anchored(Anchor::IncomingArgs).plus(-8))
            }
            FrameAddress | ReturnAddress => self.walk_frames(RBP, args[0], intrinsic == ReturnAddress),
            ThreadPointer => self.load_from_thread_block(0),
            ReadCycleCounter => {
                self.emit(X::Rdtsc, 0, &[def(RAX), def(RDX)]);
                let (low, high) = (self.capture(RAX), self.capture(RDX));
                let high = self.alu(X::Shl, 8, high, Source::Imm(32));
                self.alu(X::Or, 8, high, low)
            }
            _ => self.common_intrinsic(intrinsic, args),
        }
    }

    pub(super) fn inline_assembly(&mut self, call: Value, asm: &InlineAsm) -> Option<Reg> {
        let text = String::from_utf8_lossy(&asm.text);
        match assembly_statements(&text, "#")[..] {
            [] => _ = self.emit(X::Barrier, 0, &[]),
            ["pause" | "pause;" | "rep; nop" | "rep nop"] => _ = self.emit(X::Pause, 0, &[]),
            _ => self.refuse_assembly(&text),
        }
        self.pin_operands(call, &String::from_utf8_lossy(&asm.constraints))
    }
}

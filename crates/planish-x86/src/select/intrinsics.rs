//! The intrinsics that legalization leaves, and inline assembly.

use super::emit::{Mem, Source, def};
use super::multiply::overflow_condition;
use super::{Selector, bytes};
use crate::abi::VA_LIST_BYTES;
use crate::opcodes::X;
use crate::regs::{Cond, RAX, RBP, RDX};
use planish_codegen::legalize::{is_legal_scalar, joined_parts};
use planish_codegen::mir::{Anchor, Reg};
use planish_ir::{InlineAsm, Intrinsic, Type, Value};

/// How many frames up `llvm.frameaddress` may look.
const MAX_FRAME_DEPTH: u64 = 256;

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
                self.machine.frame.is_dynamic = true;
                self.stack_pointer()
            }
            ReturnAddress if self.f.is_zero(args[0]) => {
                self.load_from(Type::PTR, Mem::anchored(Anchor::IncomingArgs).plus(-8))
            }
            FrameAddress | ReturnAddress => {
                let depth = self.f.as_unsigned(args[0]).unwrap_or(0);
                if depth > MAX_FRAME_DEPTH {
                    self.refuse(format!("looking more than {MAX_FRAME_DEPTH} frames up"));
                }
                self.machine.frame.has_frame_pointer = true;
                let own = self.lea(8, Mem::at(RBP, 0));
                let frame =
                    (0..depth.min(MAX_FRAME_DEPTH)).fold(own, |frame, _| self.load_from(Type::PTR, Mem::at(frame, 0)));
                if intrinsic == FrameAddress { frame } else { self.load_from(Type::PTR, Mem::at(frame, 8)) }
            }
            ReadCycleCounter => {
                self.emit(X::Rdtsc, 0, &[def(RAX), def(RDX)]);
                let (low, high) = (self.capture(RAX), self.capture(RDX));
                let high = self.alu(X::Shl, 8, high, Source::Imm(32));
                self.alu(X::Or, 8, high, low)
            }
            EhTypeIdFor => {
                let index = self.type_info_index(self.f.as_constant(self.peel(args[0])));
                self.int(i64::from(index) + 1)
            }
            _ => {
                self.refuse(format!("this use of @{}", intrinsic.name()));
                self.int(0)
            }
        }
    }

    /// Assembly without instructions only pins its operands: an output is the input that is tied to it, if any.
    pub(super) fn inline_assembly(&mut self, call: Value, asm: &InlineAsm) -> Option<Reg> {
        let (text, constraints) = (String::from_utf8_lossy(&asm.text), String::from_utf8_lossy(&asm.constraints));
        let is_comment = |line: &str| line.starts_with('#') || (line.starts_with("/*") && line.ends_with("*/"));
        let statements: Vec<&str> =
            text.lines().map(str::trim).filter(|line| !line.is_empty() && !is_comment(line)).collect();
        match statements[..] {
            [] => _ = self.emit(X::Barrier, 0, &[]),
            ["pause" | "pause;" | "rep; nop" | "rep nop"] => _ = self.emit(X::Pause, 0, &[]),
            _ => self.refuse(format!("the inline assembly {:?}", text.chars().take(60).collect::<String>())),
        }
        let takes_argument = |code: &&str| !code.starts_with('~') && (!code.starts_with('=') || code.starts_with("=*"));
        let mut outputs = [None; 10];
        for (code, arg) in constraints.split(',').filter(takes_argument).zip(self.f.call_args(call)) {
            for &part in joined_parts(self.f, arg) {
                let reg = self.reg(part);
                self.consume(reg);
                if let Some(output) = code.parse().ok().and_then(|index: usize| outputs.get_mut(index)) {
                    *output = Some(reg);
                }
            }
        }
        let (ty, fields) = (self.f.ty(call), self.cx.as_struct(self.f.ty(call)).map(|data| &data.fields));
        let mut output = |this: &mut Self, index: usize, ty: Type| match outputs.get_mut(index).and_then(Option::take) {
            Some(reg) => reg,
            None if ty.has_floats() || ty.is_vector() => this.undefined(bytes(ty)),
            None => this.int(0),
        };
        match fields {
            Some(fields) if fields.iter().all(|&field| is_legal_scalar(field)) => {
                self.define_parts(call, |this, index| output(this, index, fields[index]));
            }
            None if self.wanted_parts(call).is_empty() => return self.is_wanted(call).then(|| output(self, 0, ty)),
            _ => self.refuse(format!("inline assembly with a result of type {}", self.cx.type_name(ty))),
        }
        None
    }
}

//! The intrinsics that legalization leaves, and inline assembly.

use super::Selector;
use super::atomics::INNER_SHAREABLE;
use super::emit::{Second, word};
use super::multiply::overflow_condition;
use crate::abi::list;
use crate::encode::TRAP;
use crate::isa::A;
use crate::legality::VECTOR_BYTES;
use crate::regs::{Cond, FP};
use planish_codegen::mir::{Props, Reg};
use planish_codegen::select::{Select, SelectCalls, assembly_statements};
use planish_ir::{Context, Function, InlineAsm, Intrinsic, Type, Value};

/// The immediates of `brk` that debuggers and the kernel know.
const DEBUG_TRAP: i64 = 0xf000;
const SANITIZER_TRAP: i64 = 0x5500;
/// The operand of a barrier for the whole system.
const FULL_SYSTEM: u8 = 15;
/// The operands of `hint`, in order.
const HINTS: [&str; 6] = ["nop", "yield", "wfe", "wfi", "sev", "sevl"];

/// The barrier or hint that an `llvm.aarch64` intrinsic is, with its operand.
pub fn system_intrinsic(f: &Function, cx: &Context, call: Value) -> Option<(A, u8)> {
    let (&[operand], Type::VOID) = (f.call_args(call), f.ty(call)) else { return None };
    let (op, limit) = match cx.global(f.callee(call)?).name.strip_prefix(b"llvm.aarch64.")? {
        b"hint" => (A::Hint, HINTS.len() as u64),
        b"dmb" => (A::Dmb, 16),
        b"dsb" => (A::Dsb, 16),
        b"isb" => (A::Isb, 16),
        _ => return None,
    };
    Some((op, f.as_unsigned(operand).filter(|&operand| operand < limit)? as u8))
}

fn system_instruction(statement: &str) -> Option<(A, u8)> {
    Some(match statement.trim_end_matches(';').split_whitespace().collect::<Vec<_>>()[..] {
        ["isb"] | ["isb", "sy"] => (A::Isb, FULL_SYSTEM),
        [name @ ("dmb" | "dsb"), scope @ ("ish" | "sy")] => {
            (if name == "dmb" { A::Dmb } else { A::Dsb }, if scope == "sy" { FULL_SYSTEM } else { INNER_SHAREABLE })
        }
        [name] => (A::Hint, HINTS.iter().position(|&hint| hint == name)? as u8),
        _ => return None,
    })
}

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
            MemCpy | MemCpyInline | MemMove | VaCopy | MemSet | MemSetInline => self.move_memory(call, intrinsic),
            Trap => _ = self.effect(A::Brk.sized(0).immediate(TRAP), &[]),
            DebugTrap => _ = self.effect(A::Brk.sized(0).immediate(DEBUG_TRAP), &[]),
            UbsanTrap => _ = self.effect(A::Brk.sized(0).immediate(SANITIZER_TRAP | known(0) as i64), &[]),
            Prefetch => {
                // A locality of zero streams through the first cache. Higher ones keep the data in nearer caches.
                let (address, policy) = (self.reg(args[0]), [1, 4, 2, 0][known(2) as usize % 4]);
                let kind = if known(3) == 0 { 8 } else { 16 * (known(1) % 2) as u8 };
                self.effect(A::Prfm.sized(0).immediate(kind | policy), &[address]);
            }
            StackRestore => {
                let saved = self.reg(args[0]);
                self.set_stack_pointer(saved);
            }
            VaStart => self.start_variadic_list(args[0]),
            Unknown => {
                let (op, operand) = system_intrinsic(f, self.cx, call)?;
                self.effect(op.sized(0).immediate(operand), &[]);
            }
            _ if ty.has_floats() => return Some(self.float_intrinsic(intrinsic, args)),
            _ if args.first().is_some_and(|&first| f.ty(first).is_vector()) => {
                return Some(self.vector_intrinsic(intrinsic, args));
            }
            _ => return Some(self.integer_intrinsic(intrinsic, args, ty)),
        }
        None
    }

    fn move_memory(&mut self, call: Value, intrinsic: Intrinsic) {
        let (args, start) = (self.f.call_args(call), self.code.len());
        let (to, size) =
            (self.address(args[0]), args.get(2).and_then(|&size| self.f.as_unsigned(size)).unwrap_or(list::BYTES));
        if matches!(intrinsic, Intrinsic::MemSet | Intrinsic::MemSetInline) {
            self.fill_memory(to, args[1], size);
        } else {
            let from = self.address(args[1]);
            self.copy_in_moves(to, from, size, VECTOR_BYTES.into(), intrinsic == Intrinsic::MemMove);
        }
        if args.get(3).is_some_and(|&volatile| !self.f.is_zero(volatile)) {
            let accesses =
                self.code[start..].iter_mut().filter(|inst| inst.props.has_any(Props::LOADS.and(Props::STORES)));
            accesses.for_each(|inst| inst.props = inst.props.and(Props::SIDE_EFFECTS));
        }
    }

    fn integer_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value], ty: Type) -> Reg {
        use Intrinsic::*;
        match intrinsic {
            Ctlz | Cttz | CtPop | BSwap | BitReverse => self.bit_intrinsic(intrinsic, args[0]),
            FShl | FShr => self.funnel_shift(intrinsic == FShl, args[0], args[1], args[2]),
            Abs => {
                let value = self.reg(args[0]);
                self.set_flags(A::Cmp, word(ty), value, Second::Immediate(0));
                self.int_from(A::Csneg.sized(word(ty)).variant(Cond::PL.0), &[value, value])
            }
            FpToSiSat => self.float_to_integer(A::Fcvtzs, args[0], ty),
            FpToUiSat => self.float_to_integer(A::Fcvtzu, args[0], ty),
            LRound | LLRound => self.float_to_integer(A::Fcvtas, args[0], ty),
            StackSave => self.stack_pointer(),
            FrameAddress | ReturnAddress => self.walk_frames(FP, args[0], intrinsic == ReturnAddress),
            ThreadPointer => self.int_from(A::ThreadPointer.sized(8), &[]),
            ReadCycleCounter => self.int_from(A::Counter.sized(8), &[]),
            _ => self.common_intrinsic(intrinsic, args),
        }
    }

    pub(super) fn inline_assembly(&mut self, call: Value, asm: &InlineAsm) -> Option<Reg> {
        let text = String::from_utf8_lossy(&asm.text);
        self.effect(A::Barrier.sized(0), &[]);
        for statement in assembly_statements(&text, "//").into_iter().filter(|line| !line.starts_with('#')) {
            match system_instruction(statement) {
                Some((op, operand)) => _ = self.effect(op.sized(0).immediate(operand), &[]),
                None => self.refuse_assembly(&text),
            }
        }
        self.pin_operands(call, &String::from_utf8_lossy(&asm.constraints))
    }
}

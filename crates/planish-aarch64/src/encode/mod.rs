//! Turns allocated machine IR into bytes.

mod atomics;
mod memory;
mod prologue;
mod pseudos;

pub use pseudos::TRAP;

use crate::frame::Frame;
use crate::isa::{A, Parts};
use crate::regs::{Cond, SCRATCH, is_vector};
use planish_codegen::listing::{Branch, Listing};
use planish_codegen::mir::{MBlock, MFunction, MInst, Opcode, Reg, Role};
use planish_ir::{Align, Context, Error, Result};
use planish_object::code::{FunctionCode, Relocation, RelocationTarget};

const WORD: u32 = 4;
/// How far `b` reaches.
const MAX_FUNCTION_BYTES: usize = 1 << 27;

/// A branch instruction that lacks only its distance.
#[derive(Clone, Copy)]
struct Jump(A, Parts);

impl Jump {
    fn always() -> Self {
        Self(A::B, Parts::default())
    }

    fn inverse(self) -> Self {
        let op = match self.0 {
            A::Cbz => A::Cbnz,
            A::Cbnz => A::Cbz,
            A::Tbz => A::Tbnz,
            A::Tbnz => A::Tbz,
            _ => return Self(self.0, Parts { variant: Cond(self.1.variant).inverse().0, ..self.1 }),
        };
        Self(op, self.1)
    }

    /// `distance` counts from the instruction's end.
    fn put(self, code: &mut Vec<u8>, distance: i32) {
        code.extend(self.0.encode(&Parts { immediate: i64::from(distance) + i64::from(WORD), ..self.1 }).to_le_bytes());
    }
}

/// The long form skips over a `b`.
impl Branch for Jump {
    const SHORT: u32 = WORD;

    fn long_size(self) -> u32 {
        if self.0 == A::B { WORD } else { 2 * WORD }
    }

    fn reaches(self, distance: i32) -> bool {
        let range = if matches!(self.0, A::Tbz | A::Tbnz) { 1 << 15 } else { 1 << 20 };
        (-range..range).contains(&(distance + WORD as i32))
    }

    fn write(self, code: &mut Vec<u8>, size: u32, distance: i32) {
        if size == WORD {
            return self.put(code, distance);
        }
        self.inverse().put(code, WORD as i32);
        Self::always().put(code, distance);
    }

    fn pad(code: &mut Vec<u8>, size: usize) {
        code.extend(A::Nop.row().bits.to_le_bytes().into_iter().cycle().take(size));
    }
}

struct Encoder<'a> {
    frame: &'a Frame,
    function: &'a MFunction,
    cx: &'a Context,
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
    listing: Listing<'a, Jump>,
    /// Whether the code being encoded runs after the prologue.
    in_frame: bool,
}

fn parts(size: u8, regs: impl IntoIterator<Item = Reg>, variant: u8, immediate: i64) -> Parts {
    let mut parts = Parts { size, variant, immediate, regs: [0; 4] };
    parts.regs.iter_mut().zip(regs).for_each(|(number, reg)| *number = reg.encoding());
    parts
}

impl Encoder<'_> {
    #[inline]
    fn put_with(&mut self, op: A, size: u8, regs: &[Reg], variant: u8, immediate: i64) {
        self.bytes.extend(op.encode(&parts(size, regs.iter().copied(), variant, immediate)).to_le_bytes());
    }

    fn put(&mut self, op: A, size: u8, regs: &[Reg]) {
        self.put_with(op, size, regs, 0, 0);
    }

    /// A branch within the expansion of one instruction, by a number of instructions.
    fn skip_if(&mut self, condition: Cond, words: i64) {
        self.put_with(A::BranchIf, 0, &[], condition.0, words * i64::from(WORD));
    }

    /// Applies to the next instruction.
    fn relocate(&mut self, kind: u32, target: RelocationTarget, addend: i64) {
        self.relocations.push(Relocation { offset: self.bytes.len() as u32, kind, target, addend });
    }

    fn copy(&mut self, to: Reg, from: Reg, size: u8) {
        match (is_vector(to), size) {
            _ if to == from => {}
            (false, _) => self.put(A::Mov, 8, &[to, from]),
            (true, ..=8) => self.put(A::Fmov, 8, &[to, from]),
            (true, _) => self.put(A::VOrr, 16, &[to, from, from]),
        }
    }

    fn swap(&mut self, first: Reg, second: Reg) {
        if is_vector(first) {
            [first, second, first].into_iter().for_each(|to| self.put(A::VEor, 16, &[to, first, second]));
        } else {
            [(SCRATCH, first), (first, second), (second, SCRATCH)]
                .into_iter()
                .for_each(|(to, from)| self.copy(to, from, 8));
        }
    }

    fn jump(&mut self, target: MBlock) {
        if Some(target) != self.listing.next {
            self.listing.branch(self.bytes.len(), Jump::always(), target);
        }
    }

    fn instruction(&mut self, inst: &MInst) {
        let Some(op) = A::of(inst) else {
            return match inst.opcode {
                Opcode::COPY => self.copy(inst.reg(0), inst.reg(1), inst.size),
                Opcode::SPILL => self.access([A::Str, A::StrFloat][usize::from(is_vector(inst.reg(0)))], inst),
                Opcode::RELOAD => self.access([A::Ldr, A::LdrFloat][usize::from(is_vector(inst.reg(0)))], inst),
                Opcode::SWAP => self.swap(inst.reg(0), inst.reg(1)),
                Opcode::JUMP => self.jump(self.listing.successor(0)),
                _ => {}
            };
        };
        // A tied result and its input are one operand of the instruction.
        let regs = inst.operands.iter().filter(|operand| operand.role() != Role::TiedDef).map(|operand| operand.reg());
        let parts = parts(inst.size, regs, inst.variant, inst.immediate);
        match op {
            A::BranchIf | A::Cbz | A::Cbnz | A::Tbz | A::Tbnz => {
                let ((inverts, taken, other), jump) = (self.listing.plan_branch(), Jump(op, parts));
                self.listing.branch(self.bytes.len(), if inverts { jump.inverse() } else { jump }, taken);
                self.jump(other);
            }
            A::Ret => self.leave_with(|this| this.put(A::Ret, 0, &[])),
            A::Adrp => self.page(inst.reg(0), inst.address),
            _ if op.is_pseudo() => self.expand(op, inst),
            _ if inst.has_address => self.access(op, inst),
            _ => self.bytes.extend(op.encode(&parts).to_le_bytes()),
        }
    }
}

pub fn encode(frame: &Frame, function: &MFunction, cx: &Context) -> Result<FunctionCode> {
    let inst_count: usize = function.layout.iter().map(|&block| function.blocks[block].insts.len()).sum();
    let align = Align::of(WORD.into()).max(cx.global(function.id).align.unwrap_or_default());
    let mut encoder = Encoder {
        frame,
        function,
        cx,
        bytes: Vec::with_capacity(inst_count * 5 + 64),
        relocations: Vec::new(),
        listing: Listing::new(function, align),
        in_frame: false,
    };
    for position in 0..function.layout.len() {
        let insts = encoder.listing.start_block(encoder.bytes.len(), position);
        encoder.enter_block();
        for inst in insts {
            encoder.listing.start_instruction(encoder.bytes.len(), inst);
            encoder.instruction(inst);
        }
    }
    let code = encoder.listing.finish(&encoder.bytes, encoder.relocations);
    if code.bytes.len() < MAX_FUNCTION_BYTES { Ok(code) } else { Err(Error::unsupported("128 MiB of code or more")) }
}

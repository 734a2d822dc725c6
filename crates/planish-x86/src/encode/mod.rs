//! Turns allocated machine IR into bytes.

mod assembler;
mod instructions;
mod prologue;
#[cfg(test)]
mod tests;

use crate::machine::X86Machine;
use crate::regs::Cond;
use assembler::Assembler;
use planish_codegen::listing::{Branch, Listing};
use planish_codegen::mir::{MBlock, MFunction};
use planish_ir::{Align, Context};
use planish_object::code::FunctionCode;

const FUNCTION_ALIGN: Align = Align::of(16);

/// A jump, if its condition holds.
#[derive(Clone, Copy)]
struct Jump(Option<Cond>);

impl Branch for Jump {
    const SHORT: u32 = 2;

    fn long_size(self) -> u32 {
        if self.0.is_some() { 6 } else { 5 }
    }

    fn reaches(self, distance: i32) -> bool {
        i8::try_from(distance).is_ok()
    }

    fn write(self, code: &mut Vec<u8>, size: u32, distance: i32) {
        match (self.0, size) {
            (None, Self::SHORT) => code.extend([0xeb, distance as u8]),
            (Some(condition), Self::SHORT) => code.extend([0x70 + condition.0, distance as u8]),
            (None, _) => code.push(0xe9),
            (Some(condition), _) => code.extend([0x0f, 0x80 + condition.0]),
        }
        if size != Self::SHORT {
            code.extend(distance.to_le_bytes());
        }
    }

    fn pad(code: &mut Vec<u8>, size: usize) {
        assembler::pad(code, size);
    }
}

struct Encoder<'a> {
    machine: &'a X86Machine,
    function: &'a MFunction,
    cx: &'a Context,
    asm: Assembler,
    listing: Listing<'a, Jump>,
    /// Whether the code being encoded runs after the prologue.
    in_frame: bool,
}

impl Encoder<'_> {
    fn jump(&mut self, target: MBlock) {
        if Some(target) != self.listing.next {
            self.listing.branch(self.asm.bytes.len(), Jump(None), target);
        }
    }

    fn branch(&mut self, condition: Cond) {
        let (inverts, taken, other) = self.listing.plan_branch();
        let condition = if inverts { condition.inverse() } else { condition };
        let jumps: &[(Cond, MBlock)] = match condition {
            Cond::ORDERED_EQUAL => &[(Cond::NOT_EQUAL, other), (Cond::NO_PARITY, taken)],
            Cond::UNORDERED_OR_UNEQUAL => &[(Cond::NOT_EQUAL, taken), (Cond::PARITY, taken)],
            _ => &[(condition, taken)],
        };
        for &(condition, target) in jumps {
            self.listing.branch(self.asm.bytes.len(), Jump(Some(condition)), target);
        }
        self.jump(other);
    }
}

pub fn encode(machine: &X86Machine, function: &MFunction, cx: &Context) -> FunctionCode {
    let inst_count: usize = function.layout.iter().map(|&block| function.blocks[block].insts.len()).sum();
    let mut encoder = Encoder {
        machine,
        function,
        cx,
        asm: Assembler {
            bytes: Vec::with_capacity(inst_count * 5 + 32),
            relocations: Vec::new(),
            avx: machine.has_avx(),
        },
        listing: Listing::new(function, FUNCTION_ALIGN.max(cx.global(function.id).align.unwrap_or_default())),
        in_frame: false,
    };
    for position in 0..function.layout.len() {
        let insts = encoder.listing.start_block(encoder.asm.bytes.len(), position);
        encoder.enter_block();
        for (index, inst) in insts.iter().enumerate() {
            encoder.listing.start_instruction(encoder.asm.bytes.len(), inst);
            encoder.instruction(inst, &insts[index + 1..]);
        }
    }
    encoder.listing.finish(&encoder.asm.bytes, encoder.asm.relocations)
}

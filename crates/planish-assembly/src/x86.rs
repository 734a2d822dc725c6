//! x86-64 instructions, in AT&T syntax.

use crate::{Reference, Speller};
use iced_x86::{
    Code, Decoder, Formatter, GasFormatter, Instruction, Mnemonic, OpKind, Register, SymbolResolver, SymbolResult,
};
use object::elf;

pub(crate) struct X86;

/// Gives this text for the operands of one kind.
struct Replacement(fn(OpKind) -> bool, String);

impl SymbolResolver for Replacement {
    fn symbol(
        &mut self,
        inst: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        self.0(inst.op_kind(operand?)).then(|| SymbolResult::with_str(address, &self.1))
    }
}

fn is_branch(inst: &Instruction) -> bool {
    inst.op0_kind() == OpKind::NearBranch64
}

fn suffix(relocation: u32) -> Option<&'static str> {
    Some(match relocation {
        elf::R_X86_64_PC32 => "",
        elf::R_X86_64_PLT32 => "@PLT",
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => "@GOTPCREL",
        elf::R_X86_64_TLSGD => "@TLSGD",
        elf::R_X86_64_GOTTPOFF => "@GOTTPOFF",
        elf::R_X86_64_TPOFF32 => "@TPOFF",
        _ => return None,
    })
}

impl Speller for X86 {
    fn measure(&self, code: &[u8]) -> Option<(usize, Option<i64>)> {
        let inst = Decoder::new(64, code, 0).decode();
        (!inst.is_invalid()).then(|| (inst.len(), is_branch(&inst).then(|| inst.near_branch64() as i64)))
    }

    fn spell(&self, code: &[u8], start: u64, reference: Option<&Reference>, label: Option<String>) -> Option<String> {
        let mut decoder = Decoder::new(64, code, 0);
        let inst = decoder.decode();
        if inst.mnemonic() == Mnemonic::Nop {
            return Some(format!(".nops\t{0},{0}", code.len()));
        }
        let mut replacement = label.map(|label| Replacement(|kind| kind == OpKind::NearBranch64, label));
        if let Some(reference) = reference {
            let place = (reference.offset - start) as usize;
            let is_in_address = decoder.get_constant_offsets(&inst).displacement_offset() == place;
            // The assembler counts from the end of the instruction itself.
            let is_relative = is_branch(&inst) || (is_in_address && inst.memory_base() == Register::RIP);
            let text =
                reference.sum(suffix(reference.kind)?, if is_relative { (code.len() - place) as i64 } else { 0 });
            let is_address: fn(OpKind) -> bool = |kind| kind == OpKind::Memory;
            replacement =
                Some(Replacement(if is_in_address { is_address } else { |kind| kind != OpKind::Memory }, text));
        }
        let moves = [
            Mnemonic::Vmovaps,
            Mnemonic::Vmovups,
            Mnemonic::Vmovdqa,
            Mnemonic::Vmovdqu,
            Mnemonic::Vmovq,
            Mnemonic::Vmovss,
            Mnemonic::Vmovsd,
        ];
        let is_move = moves.contains(&inst.mnemonic());
        // The prefixes that pad a thread-local's lookup mean nothing to the instructions.
        let (prefix, inst) = match code {
            [0x66, 0x66, 0x48, 0xe8, ..] => (".byte\t102,102,72\n\t", Decoder::new(64, &code[3..], 0).decode()),
            [0x66, 0x48, 0x8d, ..] => (".byte\t102\n\t", Decoder::new(64, &code[1..], 0).decode()),
            [0xe9, ..] | [0x0f, 0x80..=0x8f, ..] => ("{disp32} ", inst),
            [0x62, ..] if inst.memory_displ_size() > 1 => ("{evex} {disp32} ", inst),
            [0x62, ..] => ("{evex} ", inst),
            // Moves have other opcodes, which the assembler would use to save a byte.
            [0xc4, ..] if is_move => ("{vex3} ", inst),
            _ if matches!(inst.code(), Code::Movq_xmm_rm64 | Code::Movq_rm64_xmm) => ("{rex} ", inst),
            _ => ("", inst),
        };
        let mut formatter = GasFormatter::with_options(replacement.map(|it| Box::new(it) as _), None);
        let options = formatter.options_mut();
        options.set_rip_relative_addresses(true);
        options.set_uppercase_hex(false);
        options.set_signed_immediate_operands(true);
        options.set_first_operand_char_index(8);
        let mut text = String::from(prefix);
        formatter.format(&inst, &mut text);
        Some(text)
    }
}

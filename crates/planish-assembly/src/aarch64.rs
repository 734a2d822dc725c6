//! AArch64 instructions. The back end's table spells them, and this adds the relocations.

use crate::{Reference, Speller};
use object::elf;
use planish_aarch64::Instruction;

pub(crate) struct AArch64;

fn first_instruction(code: &[u8]) -> Option<Instruction> {
    Instruction::decode(u32::from_le_bytes(*code.first_chunk()?))
}

fn operator(relocation: u32) -> Option<&'static str> {
    Some(match relocation {
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 | elf::R_AARCH64_ADR_PREL_PG_HI21 => "",
        elf::R_AARCH64_ADD_ABS_LO12_NC
        | elf::R_AARCH64_LDST8_ABS_LO12_NC
        | elf::R_AARCH64_LDST16_ABS_LO12_NC
        | elf::R_AARCH64_LDST32_ABS_LO12_NC
        | elf::R_AARCH64_LDST64_ABS_LO12_NC
        | elf::R_AARCH64_LDST128_ABS_LO12_NC => ":lo12:",
        elf::R_AARCH64_ADR_GOT_PAGE => ":got:",
        elf::R_AARCH64_LD64_GOT_LO12_NC => ":got_lo12:",
        elf::R_AARCH64_TLSLE_ADD_TPREL_HI12 => ":tprel_hi12:",
        elf::R_AARCH64_TLSLE_ADD_TPREL_LO12_NC => ":tprel_lo12_nc:",
        elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 => ":gottprel:",
        elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC => ":gottprel_lo12:",
        elf::R_AARCH64_TLSDESC_ADR_PAGE21 => ":tlsdesc:",
        elf::R_AARCH64_TLSDESC_LD64_LO12 | elf::R_AARCH64_TLSDESC_ADD_LO12 => ":tlsdesc_lo12:",
        _ => return None,
    })
}

impl Speller for AArch64 {
    fn preamble(&self) -> &'static str {
        "\t.arch_extension\tlse\n"
    }

    fn measure(&self, code: &[u8]) -> Option<(usize, Option<i64>)> {
        Some((size_of::<u32>(), first_instruction(code)?.branch_distance()))
    }

    fn spell(&self, code: &[u8], _: u64, reference: Option<&Reference>, label: Option<String>) -> Option<String> {
        let inst = first_instruction(code)?;
        Some(match reference {
            None => inst.text(label.as_deref()),
            Some(call) if call.kind == elf::R_AARCH64_TLSDESC_CALL => {
                format!(".tlsdesccall\t{}\n\t{}", call.symbol, inst.text(None))
            }
            Some(reference) => inst.text(Some(&format!("{}{}", operator(reference.kind)?, reference.sum("", 0)))),
        })
    }
}

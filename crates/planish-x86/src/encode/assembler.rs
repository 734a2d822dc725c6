//! The bytes of one instruction: prefixes, opcode, ModRM, SIB, displacement and immediate.

use crate::opcodes::{self as is, Form, Row, X, variant};
use planish_object::code::{Relocation, RelocationTarget};

pub mod relocation {
    pub const PC32: u32 = 2;
    pub const PLT32: u32 = 4;
    pub const GOTPCREL: u32 = 9;
    pub const TLSGD: u32 = 19;
    pub const GOTTPOFF: u32 = 22;
    pub const TPOFF32: u32 = 23;
    pub const GOTPCRELX: u32 = 41;
    pub const REX_GOTPCRELX: u32 = 42;
}

/// A register-or-memory operand. Registers are given by their encodings.
#[derive(Clone, Copy, Debug)]
pub enum Rm {
    Reg(u8),
    Memory { base: Option<u8>, index: Option<u8>, shift: u8, offset: i32 },
    Relative { target: RelocationTarget, kind: u32, offset: i32 },
}

impl Rm {
    pub fn at(base: u8, offset: i32) -> Self {
        Self::Memory { base: Some(base), index: None, shift: 0, offset }
    }

    /// The X and B bits of a prefix.
    #[inline]
    fn extension_bits(self) -> u8 {
        match self {
            Rm::Reg(reg) => reg >> 3,
            Rm::Memory { base, index, .. } => (index.unwrap_or(0) >> 3) << 1 | base.unwrap_or(0) >> 3,
            Rm::Relative { .. } => 0,
        }
    }
}

/// An instruction's fields, but for its opcode.
#[derive(Clone, Copy, Debug)]
pub struct Fields {
    pub size: u8,
    pub variant: u8,
    pub reg: u8,
    pub extra: u8,
    pub rm: Rm,
    pub mask: u8,
    pub immediate: i64,
}

impl Fields {
    #[inline]
    pub fn new(size: u8, reg: u8, rm: Rm) -> Self {
        Self { size, variant: 0, reg, extra: 0, rm, mask: 0, immediate: 0 }
    }

    pub fn with_immediate(size: u8, rm: Rm, immediate: i64) -> Self {
        Self { variant: variant::IMMEDIATE, immediate, ..Self::new(size, 0, rm) }
    }
}

#[derive(Default)]
pub struct Assembler {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub avx: bool,
}

impl Assembler {
    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// A 32-bit field that the linker fills.
    pub fn relocate(&mut self, kind: u32, target: RelocationTarget, addend: i64) {
        self.relocations.push(Relocation { offset: self.bytes.len() as u32, kind, target, addend });
        self.put(&[0; 4]);
    }

    /// An opcode whose low bits name a register.
    pub fn with_register(&mut self, wide: bool, escape: bool, opcode: u8, reg: u8) {
        if wide || reg >= 8 {
            self.byte(0x40 | u8::from(wide) << 3 | reg >> 3);
        }
        if escape {
            self.byte(0x0f);
        }
        self.byte(opcode | reg & 7);
    }

    /// Encodes an instruction of any form but `Special`.
    pub fn emit(&mut self, op: X, fields: Fields) {
        let (row, mut fields) = (op.row(), fields);
        let (mut opcode, size) = (row.code[2], fields.size);
        let has_immediate = fields.variant & variant::IMMEDIATE != 0;
        let mut immediate_bytes = if row.has(is::IZ) { size.min(4) } else { u8::from(row.has(is::IB)) };
        // Whether the register field names a register, and not part of the opcode.
        let mut names_register = true;
        match row.form {
            Form::M(digit) | Form::Vm(digit) => (fields.reg, names_register) = (digit, false),
            Form::Alu(digit) if has_immediate => {
                let is_short = size != 1 && i8::try_from(fields.immediate).is_ok();
                (opcode, immediate_bytes) = if is_short { (0x83, 1) } else { (0x81, size.min(4)) };
                (fields.reg, names_register) = (digit, false);
            }
            Form::Alu(_) if fields.variant & variant::TO_MEMORY == 0 => opcode += 2,
            Form::Shift(digit) => {
                if has_immediate {
                    (opcode, immediate_bytes) = if fields.immediate == 1 { (0xd1, 0) } else { (0xc1, 1) };
                }
                (fields.reg, names_register) = (digit, false);
            }
            Form::Rvmr => immediate_bytes = 1,
            _ => {}
        }
        // With a full-size immediate, the accumulator has opcodes of its own, without ModRM.
        let on_accumulator = matches!(fields.rm, Rm::Reg(0))
            && (op == X::TestImm || (opcode == 0x81 && matches!(row.form, Form::Alu(_))));
        if on_accumulator {
            opcode = if op == X::TestImm { 0xa9 } else { fields.reg << 3 | 5 };
        }
        if let (X::Xchg, 4 | 8, (0, Rm::Reg(other @ 1..)) | (other @ 1.., Rm::Reg(0))) =
            (op, size, (fields.reg, fields.rm))
        {
            return self.with_register(size == 8, false, 0x90, other);
        }
        let mut scale = 1;
        if row.flags & (is::SSE | is::VEX | is::EVEX) != 0 {
            scale = self.vector_opcode(row, &fields);
        } else {
            let on_bytes = size == 1 && row.has(is::BYTES);
            opcode -= u8::from(on_bytes);
            if row.has(is::CC) {
                opcode += fields.variant & variant::CONDITION;
            }
            if fields.variant & variant::LOCK != 0 {
                self.byte(0xf0);
            }
            if size == 2 && row.has(is::SIZED) {
                self.byte(0x66);
            }
            // Without a REX prefix, byte registers 4 to 7 are `ah` to `bh`.
            let needs_rex = (on_bytes && names_register && fields.reg >= 4)
                || ((on_bytes || row.has(is::M8)) && matches!(fields.rm, Rm::Reg(4..)));
            let wide = (size == 8 && row.has(is::SIZED)) || row.has(is::W1);
            self.legacy_opcode([row.code[0], row.code[1], opcode], wide, needs_rex, &fields);
        }
        if row.form != Form::Bare && !on_accumulator {
            self.address(fields.reg, fields.rm, immediate_bytes, scale);
        }
        match immediate_bytes {
            0 => {}
            1 => self.byte(fields.immediate as u8),
            2 => self.put(&(fields.immediate as u16).to_le_bytes()),
            _ => self.put(&(fields.immediate as u32).to_le_bytes()),
        }
    }

    #[inline]
    pub fn legacy_opcode(&mut self, [prefix, map, opcode]: [u8; 3], wide: bool, needs_rex: bool, fields: &Fields) {
        if prefix != 0 {
            self.byte(prefix);
        }
        let rex = u8::from(wide) << 3 | (fields.reg >> 3) << 2 | fields.rm.extension_bits();
        if rex != 0 || needs_rex {
            self.byte(0x40 | rex);
        }
        match map {
            0 => self.byte(opcode),
            1 => self.put(&[0x0f, opcode]),
            _ => self.put(&[0x0f, if map == 2 { 0x38 } else { 0x3a }, opcode]),
        }
    }

    /// Writes all that comes before ModRM. Gives the unit of one-byte displacements, or zero if they must not be used.
    fn vector_opcode(&mut self, row: &Row, fields: &Fields) -> i32 {
        let [mut prefix, map, mut opcode] = row.code;
        let (is_scalar, is_double) = (fields.size < 16, fields.variant & variant::LANE == 8);
        if row.has(is::FLOAT) && is_scalar {
            prefix = if is_double { 0xf2 } else { 0xf3 };
        } else if row.flags & (is::FLOAT | is::PACKED) != 0 && is_double {
            prefix = 0x66;
        } else if row.has(is::FUSED) {
            opcode += u8::from(is_scalar);
        }
        let mut wide =
            row.has(is::W1) || (row.has(is::W_SIZE) && fields.size == 8) || (row.has(is::W_LANE) && is_double);
        if row.has(is::SSE) && !self.avx {
            self.legacy_opcode([prefix, map, opcode], wide, false, fields);
            return 1;
        }
        let packed_prefix = match prefix {
            0 => 0,
            0x66 => 1,
            0xf3 => 2,
            _ => 3,
        };
        let extension = (fields.reg >> 3) << 2 | fields.rm.extension_bits();
        let (inverted, extra) = (!extension << 5, (!fields.extra & 15) << 3);
        if row.has(is::EVEX) || fields.size == 64 {
            wide |= row.has(is::EVEX_W1) || (row.flags & (is::FLOAT | is::PACKED) != 0 && is_double);
            let zeroing = u8::from(fields.variant & variant::ZEROING != 0) << 7;
            let second = u8::from(wide) << 7 | extra | 4 | packed_prefix;
            self.put(&[
                0x62,
                inverted | 0x10 | map,
                second,
                zeroing | (fields.size / 32) << 5 | 8 | fields.mask,
                opcode,
            ]);
            // The unit depends on how much memory the instruction reads, which is known here for plain moves.
            return if matches!(row.op, X::FLoad | X::FStore) { fields.size.into() } else { 0 };
        }
        let last = extra | u8::from(fields.size == 32) << 2 | packed_prefix;
        if map == 1 && !wide && extension & 3 == 0 {
            self.put(&[0xc5, inverted & 0x80 | last, opcode]);
        } else {
            self.put(&[0xc4, inverted | map, u8::from(wide) << 7 | last, opcode]);
        }
        1
    }

    /// ModRM, SIB and the displacement. `trailing` bytes of immediate follow.
    #[inline]
    pub fn address(&mut self, reg: u8, rm: Rm, trailing: u8, unit: i32) {
        let reg = (reg & 7) << 3;
        match rm {
            Rm::Reg(other) => self.byte(0xc0 | reg | other & 7),
            Rm::Relative { target, kind, offset } => {
                self.byte(reg | 5);
                self.relocate(kind, target, i64::from(offset) - 4 - i64::from(trailing));
            }
            Rm::Memory { base, index, shift, offset } => {
                let scaled_index = index.map_or(4 << 3, |index| shift << 6 | (index & 7) << 3);
                let Some(base) = base.map(|base| base & 7) else {
                    self.put(&[reg | 4, scaled_index | 5]);
                    return self.put(&offset.to_le_bytes());
                };
                let short = match unit {
                    1 => i8::try_from(offset).ok(),
                    _ => offset.checked_div(unit).filter(|n| n * unit == offset).and_then(|n| i8::try_from(n).ok()),
                };
                let mode = match short {
                    _ if offset == 0 && base != 5 => 0,
                    Some(_) => 0x40,
                    None => 0x80,
                };
                if index.is_some() || base == 4 {
                    self.put(&[mode | reg | 4, scaled_index | base]);
                } else {
                    self.byte(mode | reg | base);
                }
                match (mode, short) {
                    (0, _) => {}
                    (_, Some(short)) => self.byte(short as u8),
                    _ => self.put(&offset.to_le_bytes()),
                }
            }
        }
    }
}

/// Appends `count` bytes that do nothing, in few instructions.
pub fn pad(bytes: &mut Vec<u8>, mut count: usize) {
    const NOPS: [&[u8]; 10] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while count != 0 {
        let nop = NOPS[count.min(NOPS.len()) - 1];
        bytes.extend_from_slice(nop);
        count -= nop.len();
    }
}

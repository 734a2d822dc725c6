//! Every row of the instruction table, in each of its encodings, against an independent decoder.

use super::Jump;
use super::assembler::{Assembler, Fields, Rm, pad};
use crate::opcodes::{self as is, Form, Row, TABLE, X, variant};
use crate::regs::Cond;
use cranelift_entity::EntityRef;
use iced_x86::{Decoder, DecoderOptions, EncodingKind, Instruction, Mnemonic, OpKind, Register};
use planish_codegen::listing::Listing;
use planish_codegen::mir::MFunction;
use planish_ir::{Align, Block, GlobalId};
use planish_object::code::FunctionCode;

fn decode(op: X, fields: Fields, avx: bool) -> Instruction {
    let mut asm = Assembler { avx, ..Assembler::default() };
    asm.emit(op, fields);
    let decoded = Decoder::new(64, &asm.bytes, DecoderOptions::NONE).decode();
    assert!(!decoded.is_invalid() && decoded.len() == asm.bytes.len(), "{op:?} {fields:?} gave {:02x?}", asm.bytes);
    decoded
}

/// The sizes at which selection uses an instruction, each with whether the CPU has AVX.
fn sizes(row: &Row) -> Vec<(u8, bool)> {
    use X::*;
    let sizes: &[u8] = match row.op {
        Movsx32 | Cmpxchg16b | KLoad | KStore | KToInt => &[8],
        Movzx8 | Movzx16 | Movsx8 | Movsx16 | Ucomi => &[4, 8],
        Roundss | Roundsd | Movss | Movsd | Movhps | Insertps | Pinsrb | Pinsrw | Pextrb | Pextrw | Vzeroupper => &[16],
        Perm2f128 | Insert128 | Extract128 | KXor => &[32],
        Insert256 | Extract256 | InsertQuarter => &[64],
        Permpd | Permps | Permq | Broadcastsd => &[32, 64],
        Roundps | Roundpd | Rcpps | Rsqrtps => &[16, 32],
        op if op.stops_at_256_bits() => &[16, 32],
        _ if row.has(is::W_SIZE) => &[4, 8],
        _ if row.has(is::BYTES) => &[1, 2, 4, 8],
        _ if row.has(is::SIZED) => &[2, 4, 8],
        _ if row.has(is::FLOAT) || row.has(is::FUSED) => &[4, 16, 32, 64],
        _ if row.flags & (is::SSE | is::VEX | is::EVEX) != 0 => &[16, 32, 64],
        _ => &[1],
    };
    let legacy = sizes.iter().filter(|&&size| row.has(is::SSE) && size <= 16).map(|&size| (size, false));
    sizes.iter().map(|&size| (size, true)).chain(legacy).collect()
}

fn expected_name(row: &Row, size: u8, lane: u8, avx: bool) -> String {
    let (float, word) = (if lane == 8 { 'd' } else { 's' }, if lane == 8 { 'q' } else { 'd' });
    let (shape, name) = (if size < 16 { 's' } else { 'p' }, row.name);
    let name = match row.op {
        X::SignOfRax => ["cwd", "cdq", "cqo"][size.ilog2() as usize - 1].into(),
        X::Cmov | X::Set => format!("{name}a"),
        X::FConvert => format!("cvt{shape}{float}2{shape}{}", if lane == 8 { 's' } else { 'd' }),
        X::ToInt | X::RoundToInt => format!("{name}s{float}2si"),
        X::MovToVector | X::MovFromVector | X::Pinsrd | X::Pextrd if size == 8 => {
            format!("{}q", &name[..name.len() - 1])
        }
        X::FLoad | X::FStore if size < 16 => format!("movs{float}"),
        X::MaskedLoad | X::MaskedStore | X::Gather | X::GatherShort => format!("{name}{word}"),
        X::Pand | X::Pandn | X::Por | X::Pxor if size == 64 => format!("{name}d"),
        _ if row.has(is::FLOAT) || row.has(is::PACKED) || row.has(is::FUSED) => format!("{name}{shape}{float}"),
        _ => name.into(),
    };
    let is_vector = row.has(is::EVEX) || (row.has(is::SSE) && avx) || (row.has(is::VEX) && !row.has(is::W_SIZE));
    if is_vector && !name.starts_with('k') { format!("v{name}") } else { name }
}

fn check(row: &Row, size: u8, lane: u8, avx: bool, rm: Rm) {
    let uses_masks = format!("{:?}", row.op).starts_with('K');
    let (reg, extra) = if uses_masks { (6, 5) } else { (14, 9) };
    let has_extra = matches!(row.form, Form::Rvm | Form::Rmv | Form::Mvr | Form::Vm(_) | Form::Rvmr);
    let variant = if row.has(is::CC) { Cond::ABOVE.0 } else { lane };
    let extra = if has_extra { extra } else { 0 };
    let decoded = decode(row.op, Fields { variant, extra, immediate: 0x30, ..Fields::new(size, reg, rm) }, avx);
    let what = format!("{:?} of {size} bytes with {rm:?} is `{decoded}`", row.op);
    assert_eq!(format!("{:?}", decoded.mnemonic()).to_lowercase(), expected_name(row, size, lane, avx), "{what}");
    assert_eq!(decoded.encoding() == EncodingKind::EVEX, row.has(is::EVEX) || size == 64, "{what}");

    // Byte registers are numbered with `ah` to `bh` among them.
    let number = |register: Register| if register.is_gpr() { register.full_register().number() } else { register.number() } as u8;
    let operand = |index| (decoded.op_kind(index) == OpKind::Register).then(|| number(decoded.op_register(index)));
    let (r, v, m) = (Some(reg), Some(extra), if let Rm::Reg(m) = rm { Some(m) } else { None });
    let is_legacy = decoded.encoding() == EncodingKind::Legacy;
    let expected = match row.form {
        Form::Bare | Form::Special => return,
        Form::M(_) | Form::Shift(_) => vec![m],
        Form::Vm(_) if is_legacy => vec![m],
        Form::Merge if size < 16 && !is_legacy => vec![r, Some(0), m],
        Form::Merge if matches!(row.op, X::Roundss | X::Roundsd) && !is_legacy => vec![r, Some(0), m],
        Form::Rvm if is_legacy => vec![r, m],
        Form::Rm | Form::Merge | Form::Alu(_) if row.op != X::Xchg && row.op != X::Xadd => vec![r, m],
        Form::Rm | Form::Merge | Form::Alu(_) | Form::Mr => vec![m, r],
        Form::Vm(_) => vec![v, m],
        Form::Rvm => vec![r, v, m],
        Form::Rmv => vec![r, m, v],
        Form::Mvr => vec![m, v, r],
        Form::Rvmr => vec![r, v, m, Some(3)],
    };
    assert_eq!((0..expected.len() as u32).map(operand).collect::<Vec<_>>(), expected, "{what}");
    if let Rm::Memory { offset, .. } = rm {
        assert_eq!((decoded.memory_base(), decoded.memory_displacement64()), (Register::R13, offset as u64), "{what}");
    }
    if row.has(is::SIZED) && row.op != X::Crc32 && row.form != Form::Bare && decoded.op0_kind() == OpKind::Register {
        assert_eq!(decoded.op0_register().size(), usize::from(size), "{what}");
    }
}

#[test]
fn every_instruction_decodes_as_itself() {
    use X::*;
    for row in TABLE.iter().filter(|row| row.form != Form::Special) {
        let has_lanes = row.flags & (is::FLOAT | is::PACKED | is::W_LANE) != 0;
        let only_memory = matches!(row.op, Lea | Cmpxchg16b | MaskedLoad | MaskedStore | Gather | GatherShort | KStore)
            || matches!(row.op, Movhps | FLoad | FStore | Stmxcsr)
            || row.name.starts_with("prefetch");
        let only_registers = matches!(row.form, Form::Vm(_))
            || matches!(row.op, FSigns | Pmovmskb | Pextrw | Movss | Movsd | KXor | KToInt)
            || row.name.contains("2m")
            || row.name.contains("movm2");
        for (size, avx) in sizes(row) {
            for &lane in if has_lanes { &[4, 8][..] } else { &[0] } {
                let size = if size == 4 && has_lanes && !row.has(is::W_SIZE) { lane } else { size };
                if !only_registers {
                    check(row, size, lane, avx, Rm::Memory { base: Some(13), index: Some(10), shift: 2, offset: 64 });
                }
                if !only_memory && (row.op != Ucomi || size == lane) {
                    check(row, size, lane, avx, Rm::Reg(7));
                }
            }
        }
    }
}

#[test]
fn every_addressing_mode_decodes_as_itself() {
    let registers = || (0..16).map(Some).chain([None]);
    let as_register =
        |encoding: Option<u8>| encoding.map_or(Register::None, |encoding| Register::RAX + u32::from(encoding));
    for (base, index) in registers().flat_map(|base| registers().map(move |index| (base, index))) {
        for (offset, shift) in [(0, 0), (-128, 1), (127, 2), (128, 3), (-8192, 0), (i32::MIN, 1)] {
            for (op, size) in
                [(X::Mov, 8), (X::FLoad, 32), (X::FLoad, 64), (X::Paddd, 64)].into_iter().filter(|_| index != Some(4))
            {
                let decoded = decode(op, Fields::new(size, 1, Rm::Memory { base, index, shift, offset }), true);
                assert_eq!((decoded.memory_base(), decoded.memory_index()), (as_register(base), as_register(index)));
                assert_eq!(decoded.memory_index_scale(), if index.is_some() { 1 << shift } else { 1 });
                assert_eq!(decoded.memory_displacement64() as i32, offset);
            }
        }
    }
}

#[test]
fn immediates_keep_their_value_in_short_and_long_form() {
    for (size, value) in [(1, -100), (2, 127), (2, -129), (4, -128), (4, 128), (8, -1), (8, i32::MIN.into())] {
        for op in [X::Add, X::Cmp, X::TestImm, X::StoreImm] {
            let fields = Fields::with_immediate(size, Rm::at(3, 0), value);
            let spare = 64 - 8 * u32::from(size);
            assert_eq!((decode(op, fields, false).immediate(1) as i64) << spare >> spare, value, "{op:?}");
        }
    }
    let locked = Fields { variant: variant::LOCK | variant::TO_MEMORY, ..Fields::new(2, 9, Rm::at(0, 0)) };
    assert_eq!(decode(X::Sub, locked, false).to_string(), "lock sub [rax],r9w");
}

#[test]
fn padding_is_all_nops() {
    for count in 0..40 {
        let mut bytes = Vec::new();
        pad(&mut bytes, count);
        assert_eq!(bytes.len(), count);
        assert!(Decoder::new(64, &bytes, DecoderOptions::NONE).iter().all(|inst| inst.mnemonic() == Mnemonic::Nop));
    }
}

#[test]
fn branches_reach_their_targets_at_every_distance() {
    for length in 110..140 {
        // Two blocks of `length` bytes, the second aligned, with branches across each of them both ways.
        let mut function = MFunction::new(GlobalId::new(0));
        let [first, last] = [(); 2].map(|()| function.new_block(1.0));
        (function.layout, function.blocks[last].align) = (vec![first, last], Align::of(16));
        function.blocks[last].address_of = Some(Block::new(1));
        let mut listing = Listing::new(&function, Align::ONE);
        listing.start_block(0, 0);
        listing.branch(0, Jump(Some(Cond::EQUAL)), last);
        listing.branch(length, Jump(Some(Cond::LESS)), first);
        listing.start_block(length, 1);
        listing.branch(2 * length, Jump(None), last);
        let FunctionCode { bytes: code, block_addresses, .. } = listing.finish(&vec![0x90; 2 * length], Vec::new());
        let branches =
            Decoder::new(64, &code, DecoderOptions::NONE).into_iter().filter(|inst| inst.mnemonic() != Mnemonic::Nop);
        let second = u64::from(block_addresses[0].1);
        assert_eq!(branches.map(|inst| inst.near_branch64()).collect::<Vec<_>>(), [second, 0, second]);
        assert_eq!(second % 16, 0);
    }
}

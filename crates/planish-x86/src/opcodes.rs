//! The instruction table. One row serves an instruction's SSE, VEX and EVEX encodings, and all its widths.
//!
//! An instruction lists its explicit registers first, in Intel's order, then the registers of its address, then
//! those that it uses implicitly. A `TiedDef` is not encoded, since the next operand has its register.

use planish_codegen::mir::{MInst, Opcode, Props};

/// Where the explicit operands go. `M` is the register-or-memory field, `R` the register field and `V` the extra
/// register of VEX. A number extends the opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// No explicit operands.
    Bare,
    M(u8),
    Rm,
    Mr,
    /// Without VEX, the first two are tied.
    Rvm,
    Rmv,
    Mvr,
    /// Without VEX, the two are tied.
    Vm(u8),
    /// The fourth register is in the immediate.
    Rvmr,
    /// As `Rm`, for scalar operations that keep the rest of their destination, which nothing here reads.
    Merge,
    /// `add` and its seven relatives. The variant picks the operands.
    Alu(u8),
    Shift(u8),
    /// Has its own code in the encoder.
    Special,
}

/// Bits of `MInst::variant`. Its low bits are a condition code, or the bytes of a float lane.
pub mod variant {
    pub const CONDITION: u8 = 0x1f;
    pub const LANE: u8 = 0x0f;
    /// For `Alu` and `Shift`: the second operand is the immediate.
    pub const IMMEDIATE: u8 = 0x20;
    /// For `Alu`: memory is the first operand.
    pub const TO_MEMORY: u8 = 0x40;
    pub const LOCK: u8 = 0x80;
    /// For EVEX: the last operand is a mask register, and with `ZEROING` the other lanes become zero.
    pub const MASKED: u8 = 0x20;
    pub const ZEROING: u8 = 0x40;
    /// For calls: the callee is the address's anchor.
    pub const DIRECT: u8 = 0x20;
    /// For calls and returns: registers wider than 128 bits carry values.
    pub const WIDE_VECTORS: u8 = 0x40;
}

/// The operand size is `MInst::size`.
pub const SIZED: u32 = 1;
/// As `SIZED`, and the opcode before this one works on bytes.
pub const BYTES: u32 = 1 << 1 | SIZED;
/// A register in the `M` field is a byte register.
pub const M8: u32 = 1 << 2;
/// Takes an 8-bit immediate.
pub const IB: u32 = 1 << 3;
/// Takes an immediate of the operand size, but at most 32 bits.
pub const IZ: u32 = 1 << 4;
/// The condition code is added to the opcode.
pub const CC: u32 = 1 << 5;
/// Has an SSE, a VEX and an EVEX encoding.
pub const SSE: u32 = 1 << 6;
/// Has no SSE encoding.
pub const VEX: u32 = 1 << 7;
/// Has only an EVEX encoding.
pub const EVEX: u32 = 1 << 8;
/// The prefix picks `ss`, `sd`, `ps` or `pd`.
pub const FLOAT: u32 = 1 << 9;
/// The prefix picks `ps` or `pd`.
pub const PACKED: u32 = 1 << 10;
pub const W1: u32 = 1 << 11;
/// W is set under EVEX.
pub const EVEX_W1: u32 = 1 << 12;
/// W is set for a size of 8.
pub const W_SIZE: u32 = 1 << 13;
/// W is set for lanes of 8 bytes.
pub const W_LANE: u32 = 1 << 14;
/// The next opcode is the scalar form.
pub const FUSED: u32 = 1 << 15 | W_LANE | VEX;
/// The memory form is missing or means something else.
pub const NO_FOLD: u32 = 1 << 16;
/// Only writes its memory operand.
pub const STORE: u32 = 1 << 17;
/// Reads and writes its memory operand.
pub const UPDATE: u32 = 1 << 18;
/// Does not touch its memory operand.
pub const NO_ACCESS: u32 = 1 << 19;
const WF: u32 = 1 << 20;
const RF: u32 = 1 << 21;
const COMM: u32 = 1 << 22;
const EFFECT: u32 = 1 << 23;
const END: u32 = 1 << 24;
const CALL: u32 = 1 << 25 | EFFECT | WF;
const LEAVE: u32 = 1 << 26 | END;
const INDIRECT: u32 = 1 << 27 | END;

pub struct Row {
    pub op: X,
    pub name: &'static str,
    pub form: Form,
    /// The mandatory prefix, the opcode map (1 for `0f`, 2 for `0f38`, 3 for `0f3a`) and the opcode.
    pub code: [u8; 3],
    pub flags: u32,
    pub props: Props,
}

impl Row {
    #[inline]
    pub const fn has(&self, flags: u32) -> bool {
        self.flags & flags == flags
    }
}

const fn props_of(flags: u32) -> Props {
    const PAIRS: [(u32, Props); 8] = [
        (WF, Props::WRITES_FLAGS),
        (RF, Props::READS_FLAGS),
        (COMM, Props::COMMUTES),
        (EFFECT, Props::SIDE_EFFECTS),
        (END, Props::TERMINATOR),
        (CALL, Props::CALL),
        (LEAVE, Props::RETURN),
        (INDIRECT, Props::INDIRECT),
    ];
    let (mut props, mut index) = (Props::NONE, 0);
    while index < PAIRS.len() {
        if flags & PAIRS[index].0 == PAIRS[index].0 {
            props = props.and(PAIRS[index].1);
        }
        index += 1;
    }
    props
}

macro_rules! table {
    ($($(#[$doc:meta])* $op:ident $name:literal $form:expr, $code:expr, $flags:expr;)*) => {
        /// An x86 instruction.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum X { $($(#[$doc])* $op,)* }

        pub static TABLE: &[Row] = {
            use Form::*;
            &[$(Row { op: X::$op, name: $name, form: $form, code: $code, flags: $flags, props: props_of($flags) },)*]
        };
    };
}

table! {
    Add "add" Alu(0), [0, 0, 0x01], BYTES | WF | COMM;
    Or "or" Alu(1), [0, 0, 0x09], BYTES | WF | COMM;
    Adc "adc" Alu(2), [0, 0, 0x11], BYTES | WF | RF | COMM;
    Sbb "sbb" Alu(3), [0, 0, 0x19], BYTES | WF | RF;
    And "and" Alu(4), [0, 0, 0x21], BYTES | WF | COMM;
    Sub "sub" Alu(5), [0, 0, 0x29], BYTES | WF;
    Xor "xor" Alu(6), [0, 0, 0x31], BYTES | WF | COMM;
    Cmp "cmp" Alu(7), [0, 0, 0x39], BYTES | WF;
    Rol "rol" Shift(0), [0, 0, 0xd3], BYTES | WF;
    Ror "ror" Shift(1), [0, 0, 0xd3], BYTES | WF;
    Shl "shl" Shift(4), [0, 0, 0xd3], BYTES | WF;
    Shr "shr" Shift(5), [0, 0, 0xd3], BYTES | WF;
    Sar "sar" Shift(7), [0, 0, 0xd3], BYTES | WF;
    Test "test" Mr, [0, 0, 0x85], BYTES | WF;
    TestImm "test" M(0), [0, 0, 0xf7], BYTES | IZ | WF;
    Inc "inc" M(0), [0, 0, 0xff], BYTES | UPDATE | WF;
    Dec "dec" M(1), [0, 0, 0xff], BYTES | UPDATE | WF;
    Not "not" M(2), [0, 0, 0xf7], BYTES | UPDATE;
    Neg "neg" M(3), [0, 0, 0xf7], BYTES | UPDATE | WF;
    MulWide "mul" M(4), [0, 0, 0xf7], BYTES | WF;
    ImulWide "imul" M(5), [0, 0, 0xf7], BYTES | WF;
    Div "div" M(6), [0, 0, 0xf7], BYTES | WF;
    Idiv "idiv" M(7), [0, 0, 0xf7], BYTES | WF;
    Imul "imul" Rm, [0, 1, 0xaf], SIZED | WF | COMM;
    ImulImm "imul" Rm, [0, 0, 0x69], SIZED | IZ | WF;
    ImulImm8 "imul" Rm, [0, 0, 0x6b], SIZED | IB | WF;
    SignOfRax "cdq" Bare, [0, 0, 0x99], SIZED;
    Mov "mov" Rm, [0, 0, 0x8b], BYTES;
    Store "mov" Mr, [0, 0, 0x89], BYTES | STORE | NO_FOLD;
    StoreImm "mov" M(0), [0, 0, 0xc7], BYTES | IZ | STORE | NO_FOLD;
    Movzx8 "movzx" Rm, [0, 1, 0xb6], SIZED | M8;
    Movzx16 "movzx" Rm, [0, 1, 0xb7], SIZED;
    Movsx8 "movsx" Rm, [0, 1, 0xbe], SIZED | M8;
    Movsx16 "movsx" Rm, [0, 1, 0xbf], SIZED;
    Movsx32 "movsxd" Rm, [0, 0, 0x63], SIZED;
    Lea "lea" Rm, [0, 0, 0x8d], SIZED | NO_ACCESS | NO_FOLD;
    Cmov "cmov" Rm, [0, 1, 0x40], SIZED | CC | RF;
    Set "set" M(0), [0, 1, 0x90], M8 | CC | RF | NO_FOLD;
    Bt "bt" Mr, [0, 1, 0xa3], SIZED | WF | NO_FOLD;
    BtImm "bt" M(4), [0, 1, 0xba], SIZED | IB | WF;
    Bsf "bsf" Rm, [0, 1, 0xbc], SIZED | WF;
    Bsr "bsr" Rm, [0, 1, 0xbd], SIZED | WF;
    Tzcnt "tzcnt" Rm, [0xf3, 1, 0xbc], SIZED | WF;
    Lzcnt "lzcnt" Rm, [0xf3, 1, 0xbd], SIZED | WF;
    Popcnt "popcnt" Rm, [0xf3, 1, 0xb8], SIZED | WF;
    Crc32 "crc32" Rm, [0xf2, 2, 0xf1], BYTES | NO_FOLD;
    Shld "shld" Mr, [0, 1, 0xa5], SIZED | WF | NO_FOLD;
    ShldImm "shld" Mr, [0, 1, 0xa4], SIZED | IB | WF | NO_FOLD;
    Shrd "shrd" Mr, [0, 1, 0xad], SIZED | WF | NO_FOLD;
    Xchg "xchg" Rm, [0, 0, 0x87], BYTES | UPDATE | NO_FOLD;
    Xadd "xadd" Rm, [0, 1, 0xc1], BYTES | UPDATE | WF | NO_FOLD;
    Cmpxchg "cmpxchg" Mr, [0, 1, 0xb1], BYTES | UPDATE | WF | NO_FOLD;
    Cmpxchg16b "cmpxchg16b" M(1), [0, 1, 0xc7], W1 | UPDATE | WF | NO_FOLD;
    Prefetchnta "prefetchnta" M(0), [0, 1, 0x18], EFFECT | NO_FOLD;
    Prefetcht2 "prefetcht2" M(3), [0, 1, 0x18], EFFECT | NO_FOLD;
    Prefetcht1 "prefetcht1" M(2), [0, 1, 0x18], EFFECT | NO_FOLD;
    Prefetcht0 "prefetcht0" M(1), [0, 1, 0x18], EFFECT | NO_FOLD;
    Stmxcsr "stmxcsr" M(3), [0, 1, 0xae], EFFECT | STORE | NO_FOLD;
    Pause "pause" Bare, [0xf3, 0, 0x90], EFFECT;
    Ud2 "ud2" Bare, [0, 1, 0x0b], EFFECT;
    Int3 "int3" Bare, [0, 0, 0xcc], EFFECT;
    Rdtsc "rdtsc" Bare, [0, 1, 0x31], EFFECT;
    Andn "andn" Rvm, [0, 2, 0xf2], VEX | W_SIZE | WF;
    Blsr "blsr" Vm(1), [0, 2, 0xf3], VEX | W_SIZE | WF;
    Blsi "blsi" Vm(3), [0, 2, 0xf3], VEX | W_SIZE | WF;
    Bzhi "bzhi" Rmv, [0, 2, 0xf5], VEX | W_SIZE | WF;
    Pdep "pdep" Rvm, [0xf2, 2, 0xf5], VEX | W_SIZE;
    Pext "pext" Rvm, [0xf3, 2, 0xf5], VEX | W_SIZE;
    Shlx "shlx" Rmv, [0x66, 2, 0xf7], VEX | W_SIZE;
    Shrx "shrx" Rmv, [0xf2, 2, 0xf7], VEX | W_SIZE;
    Sarx "sarx" Rmv, [0xf3, 2, 0xf7], VEX | W_SIZE;
    Rorx "rorx" Rm, [0xf2, 3, 0xf0], VEX | W_SIZE | IB;
    Mulx "mulx" Rvm, [0xf2, 2, 0xf6], VEX | W_SIZE;

    FMove "mova" Rm, [0, 1, 0x28], SSE | PACKED;
    FLoad "movu" Rm, [0, 1, 0x10], SSE | FLOAT;
    FStore "movu" Mr, [0, 1, 0x11], SSE | FLOAT | STORE | NO_FOLD;
    FAdd "add" Rvm, [0, 1, 0x58], SSE | FLOAT | COMM;
    FMul "mul" Rvm, [0, 1, 0x59], SSE | FLOAT | COMM;
    FSub "sub" Rvm, [0, 1, 0x5c], SSE | FLOAT;
    FDiv "div" Rvm, [0, 1, 0x5e], SSE | FLOAT;
    FMin "min" Rvm, [0, 1, 0x5d], SSE | FLOAT;
    FMax "max" Rvm, [0, 1, 0x5f], SSE | FLOAT;
    FCmp "cmp" Rvm, [0, 1, 0xc2], SSE | FLOAT | IB;
    FSqrt "sqrt" Merge, [0, 1, 0x51], SSE | FLOAT;
    FAnd "and" Rvm, [0, 1, 0x54], SSE | PACKED | COMM;
    FAndn "andn" Rvm, [0, 1, 0x55], SSE | PACKED;
    FOr "or" Rvm, [0, 1, 0x56], SSE | PACKED | COMM;
    FXor "xor" Rvm, [0, 1, 0x57], SSE | PACKED | COMM;
    FUnpackLow "unpckl" Rvm, [0, 1, 0x14], SSE | PACKED;
    FUnpackHigh "unpckh" Rvm, [0, 1, 0x15], SSE | PACKED;
    FShuffle "shuf" Rvm, [0, 1, 0xc6], SSE | PACKED | IB;
    FSigns "movmsk" Rm, [0, 1, 0x50], SSE | PACKED | NO_FOLD;
    Ucomi "ucomi" Rm, [0, 1, 0x2e], SSE | PACKED | WF;
    /// Between `float` and `double`. The lane is the source's.
    FConvert "cvt" Merge, [0, 1, 0x5a], SSE | FLOAT;
    FromInt "cvtsi2" Merge, [0, 1, 0x2a], SSE | FLOAT | W_SIZE;
    ToInt "cvtt" Rm, [0, 1, 0x2c], SSE | FLOAT | W_SIZE;
    Fmadd213 "fmadd213" Rvm, [0x66, 2, 0xa8], FUSED | COMM;
    Fmsub213 "fmsub213" Rvm, [0x66, 2, 0xaa], FUSED | COMM;
    Fnmadd213 "fnmadd213" Rvm, [0x66, 2, 0xac], FUSED | COMM;
    Fnmsub213 "fnmsub213" Rvm, [0x66, 2, 0xae], FUSED | COMM;
    Fmadd231 "fmadd231" Rvm, [0x66, 2, 0xb8], FUSED;
    Fmsub231 "fmsub231" Rvm, [0x66, 2, 0xba], FUSED;
    Fnmadd231 "fnmadd231" Rvm, [0x66, 2, 0xbc], FUSED;
    Fnmsub231 "fnmsub231" Rvm, [0x66, 2, 0xbe], FUSED;
    Roundps "roundps" Rm, [0x66, 3, 0x08], SSE | IB;
    Roundpd "roundpd" Rm, [0x66, 3, 0x09], SSE | IB | EVEX_W1;
    Roundss "roundss" Merge, [0x66, 3, 0x0a], SSE | IB;
    Roundsd "roundsd" Merge, [0x66, 3, 0x0b], SSE | IB;
    Haddps "haddps" Rvm, [0xf2, 1, 0x7c], SSE;
    Haddpd "haddpd" Rvm, [0x66, 1, 0x7c], SSE;
    Addsubps "addsubps" Rvm, [0xf2, 1, 0xd0], SSE;
    Addsubpd "addsubpd" Rvm, [0x66, 1, 0xd0], SSE;
    RoundToInt "cvt" Rm, [0, 1, 0x2d], SSE | FLOAT | W_SIZE;
    Rcpps "rcpps" Rm, [0, 1, 0x53], SSE;
    Rsqrtps "rsqrtps" Rm, [0, 1, 0x52], SSE;
    Cvtps2dq "cvtps2dq" Rm, [0x66, 1, 0x5b], SSE;
    Cvtdq2ps "cvtdq2ps" Rm, [0, 1, 0x5b], SSE;
    Cvtdq2pd "cvtdq2pd" Rm, [0xf3, 1, 0xe6], SSE;
    Cvttps2dq "cvttps2dq" Rm, [0xf3, 1, 0x5b], SSE;
    Cvttpd2dq "cvttpd2dq" Rm, [0x66, 1, 0xe6], SSE | EVEX_W1;
    Cvtph2ps "cvtph2ps" Rm, [0x66, 2, 0x13], VEX;
    Cvtps2ph "cvtps2ph" Mr, [0x66, 3, 0x1d], VEX | IB | NO_FOLD;
    Cvtqq2pd "cvtqq2pd" Rm, [0xf3, 1, 0xe6], EVEX | W1;
    Cvtuqq2pd "cvtuqq2pd" Rm, [0xf3, 1, 0x7a], EVEX | W1;
    Cvttpd2qq "cvttpd2qq" Rm, [0x66, 1, 0x7a], EVEX | W1;
    Cvttpd2uqq "cvttpd2uqq" Rm, [0x66, 1, 0x78], EVEX | W1;
    MovToVector "movd" Rm, [0x66, 1, 0x6e], SSE | W_SIZE;
    MovFromVector "movd" Mr, [0x66, 1, 0x7e], SSE | W_SIZE | STORE | NO_FOLD;
    Movss "movss" Rvm, [0xf3, 1, 0x10], SSE | NO_FOLD;
    Movsd "movsd" Rvm, [0xf2, 1, 0x10], SSE | NO_FOLD;
    Movhps "movhps" Rvm, [0, 1, 0x16], SSE | NO_FOLD;
    Movddup "movddup" Rm, [0xf2, 1, 0x12], SSE | EVEX_W1;
    Insertps "insertps" Rvm, [0x66, 3, 0x21], SSE | IB | NO_FOLD;
    Blendps "blendps" Rvm, [0x66, 3, 0x0c], SSE | IB;
    Blendpd "blendpd" Rvm, [0x66, 3, 0x0d], SSE | IB;
    Pblendw "pblendw" Rvm, [0x66, 3, 0x0e], SSE | IB;
    Pblendd "pblendd" Rvm, [0x66, 3, 0x02], VEX | IB;
    Blendvps "blendvps" Rvmr, [0x66, 3, 0x4a], VEX;
    Blendvpd "blendvpd" Rvmr, [0x66, 3, 0x4b], VEX;
    Pblendvb "pblendvb" Rvmr, [0x66, 3, 0x4c], VEX;
    Permilps "permilps" Rm, [0x66, 3, 0x04], VEX | IB;
    Permilpd "permilpd" Rm, [0x66, 3, 0x05], VEX | IB | EVEX_W1;
    Permpd "permpd" Rm, [0x66, 3, 0x01], VEX | IB | W1;
    Permps "permps" Rvm, [0x66, 2, 0x16], VEX;
    Permq "permq" Rvm, [0x66, 2, 0x36], EVEX | W1;
    Permt2w "permt2w" Rvm, [0x66, 2, 0x7d], EVEX | W1;
    Permt2d "permt2d" Rvm, [0x66, 2, 0x7e], EVEX;
    Permt2q "permt2q" Rvm, [0x66, 2, 0x7e], EVEX | W1;
    Perm2f128 "perm2f128" Rvm, [0x66, 3, 0x06], VEX | IB;
    Insert128 "insertf128" Rvm, [0x66, 3, 0x18], VEX | IB;
    Extract128 "extractf128" Mr, [0x66, 3, 0x19], VEX | IB | STORE | NO_FOLD;
    InsertQuarter "insertf32x4" Rvm, [0x66, 3, 0x18], EVEX | IB;
    Insert256 "insertf64x4" Rvm, [0x66, 3, 0x1a], EVEX | IB | W1;
    Extract256 "extractf64x4" Mr, [0x66, 3, 0x1b], EVEX | IB | W1 | STORE | NO_FOLD;
    Broadcastss "broadcastss" Rm, [0x66, 2, 0x18], VEX;
    Broadcastsd "broadcastsd" Rm, [0x66, 2, 0x19], VEX | EVEX_W1;
    Pbroadcastb "pbroadcastb" Rm, [0x66, 2, 0x78], VEX;
    Pbroadcastw "pbroadcastw" Rm, [0x66, 2, 0x79], VEX;
    Paddb "paddb" Rvm, [0x66, 1, 0xfc], SSE | COMM;
    Paddw "paddw" Rvm, [0x66, 1, 0xfd], SSE | COMM;
    Paddd "paddd" Rvm, [0x66, 1, 0xfe], SSE | COMM;
    Paddq "paddq" Rvm, [0x66, 1, 0xd4], SSE | COMM | EVEX_W1;
    Psubb "psubb" Rvm, [0x66, 1, 0xf8], SSE;
    Psubw "psubw" Rvm, [0x66, 1, 0xf9], SSE;
    Psubd "psubd" Rvm, [0x66, 1, 0xfa], SSE;
    Psubq "psubq" Rvm, [0x66, 1, 0xfb], SSE | EVEX_W1;
    Paddsb "paddsb" Rvm, [0x66, 1, 0xec], SSE | COMM;
    Paddsw "paddsw" Rvm, [0x66, 1, 0xed], SSE | COMM;
    Paddusb "paddusb" Rvm, [0x66, 1, 0xdc], SSE | COMM;
    Paddusw "paddusw" Rvm, [0x66, 1, 0xdd], SSE | COMM;
    Psubsb "psubsb" Rvm, [0x66, 1, 0xe8], SSE;
    Psubsw "psubsw" Rvm, [0x66, 1, 0xe9], SSE;
    Psubusb "psubusb" Rvm, [0x66, 1, 0xd8], SSE;
    Psubusw "psubusw" Rvm, [0x66, 1, 0xd9], SSE;
    Pmullw "pmullw" Rvm, [0x66, 1, 0xd5], SSE | COMM;
    Pmulhw "pmulhw" Rvm, [0x66, 1, 0xe5], SSE | COMM;
    Pmulhuw "pmulhuw" Rvm, [0x66, 1, 0xe4], SSE | COMM;
    Pmaddwd "pmaddwd" Rvm, [0x66, 1, 0xf5], SSE | COMM;
    Phaddw "phaddw" Rvm, [0x66, 2, 0x01], SSE;
    Phaddd "phaddd" Rvm, [0x66, 2, 0x02], SSE;
    Pmulhrsw "pmulhrsw" Rvm, [0x66, 2, 0x0b], SSE | COMM;
    Ptest "ptest" Rm, [0x66, 2, 0x17], SSE | WF;
    Pclmulqdq "pclmulqdq" Rvm, [0x66, 3, 0x44], SSE | IB;
    Aesenc "aesenc" Rvm, [0x66, 2, 0xdc], SSE;
    Aesenclast "aesenclast" Rvm, [0x66, 2, 0xdd], SSE;
    Aesdec "aesdec" Rvm, [0x66, 2, 0xde], SSE;
    Aesdeclast "aesdeclast" Rvm, [0x66, 2, 0xdf], SSE;
    Pmaddubsw "pmaddubsw" Rvm, [0x66, 2, 0x04], SSE;
    Pavgb "pavgb" Rvm, [0x66, 1, 0xe0], SSE | COMM;
    Pavgw "pavgw" Rvm, [0x66, 1, 0xe3], SSE | COMM;
    Pmulld "pmulld" Rvm, [0x66, 2, 0x40], SSE | COMM;
    Pmullq "pmullq" Rvm, [0x66, 2, 0x40], EVEX | COMM | W1;
    Pmuludq "pmuludq" Rvm, [0x66, 1, 0xf4], SSE | COMM | EVEX_W1;
    Pmuldq "pmuldq" Rvm, [0x66, 2, 0x28], SSE | COMM | EVEX_W1;
    Pand "pand" Rvm, [0x66, 1, 0xdb], SSE | COMM;
    Pandn "pandn" Rvm, [0x66, 1, 0xdf], SSE;
    Por "por" Rvm, [0x66, 1, 0xeb], SSE | COMM;
    Pxor "pxor" Rvm, [0x66, 1, 0xef], SSE | COMM;
    Pcmpeqb "pcmpeqb" Rvm, [0x66, 1, 0x74], SSE | COMM;
    Pcmpeqw "pcmpeqw" Rvm, [0x66, 1, 0x75], SSE | COMM;
    Pcmpeqd "pcmpeqd" Rvm, [0x66, 1, 0x76], SSE | COMM;
    Pcmpeqq "pcmpeqq" Rvm, [0x66, 2, 0x29], SSE | COMM | EVEX_W1;
    Pcmpgtb "pcmpgtb" Rvm, [0x66, 1, 0x64], SSE;
    Pcmpgtw "pcmpgtw" Rvm, [0x66, 1, 0x65], SSE;
    Pcmpgtd "pcmpgtd" Rvm, [0x66, 1, 0x66], SSE;
    Pcmpgtq "pcmpgtq" Rvm, [0x66, 2, 0x37], SSE | EVEX_W1;
    Pminsb "pminsb" Rvm, [0x66, 2, 0x38], SSE | COMM;
    Pminsw "pminsw" Rvm, [0x66, 1, 0xea], SSE | COMM;
    Pminsd "pminsd" Rvm, [0x66, 2, 0x39], SSE | COMM;
    Pminsq "pminsq" Rvm, [0x66, 2, 0x39], EVEX | COMM | W1;
    Pmaxsb "pmaxsb" Rvm, [0x66, 2, 0x3c], SSE | COMM;
    Pmaxsw "pmaxsw" Rvm, [0x66, 1, 0xee], SSE | COMM;
    Pmaxsd "pmaxsd" Rvm, [0x66, 2, 0x3d], SSE | COMM;
    Pmaxsq "pmaxsq" Rvm, [0x66, 2, 0x3d], EVEX | COMM | W1;
    Pminub "pminub" Rvm, [0x66, 1, 0xda], SSE | COMM;
    Pminuw "pminuw" Rvm, [0x66, 2, 0x3a], SSE | COMM;
    Pminud "pminud" Rvm, [0x66, 2, 0x3b], SSE | COMM;
    Pminuq "pminuq" Rvm, [0x66, 2, 0x3b], EVEX | COMM | W1;
    Pmaxub "pmaxub" Rvm, [0x66, 1, 0xde], SSE | COMM;
    Pmaxuw "pmaxuw" Rvm, [0x66, 2, 0x3e], SSE | COMM;
    Pmaxud "pmaxud" Rvm, [0x66, 2, 0x3f], SSE | COMM;
    Pmaxuq "pmaxuq" Rvm, [0x66, 2, 0x3f], EVEX | COMM | W1;
    Pabsb "pabsb" Rm, [0x66, 2, 0x1c], SSE;
    Pabsw "pabsw" Rm, [0x66, 2, 0x1d], SSE;
    Pabsd "pabsd" Rm, [0x66, 2, 0x1e], SSE;
    Pabsq "pabsq" Rm, [0x66, 2, 0x1f], EVEX | W1;
    Psadbw "psadbw" Rvm, [0x66, 1, 0xf6], SSE;
    PsllwImm "psllw" Vm(6), [0x66, 1, 0x71], SSE | IB | NO_FOLD;
    PslldImm "pslld" Vm(6), [0x66, 1, 0x72], SSE | IB | NO_FOLD;
    PsllqImm "psllq" Vm(6), [0x66, 1, 0x73], SSE | IB | NO_FOLD | EVEX_W1;
    PsrlwImm "psrlw" Vm(2), [0x66, 1, 0x71], SSE | IB | NO_FOLD;
    PsrldImm "psrld" Vm(2), [0x66, 1, 0x72], SSE | IB | NO_FOLD;
    PsrlqImm "psrlq" Vm(2), [0x66, 1, 0x73], SSE | IB | NO_FOLD | EVEX_W1;
    PsrawImm "psraw" Vm(4), [0x66, 1, 0x71], SSE | IB | NO_FOLD;
    PsradImm "psrad" Vm(4), [0x66, 1, 0x72], SSE | IB | NO_FOLD;
    PsraqImm "psraq" Vm(4), [0x66, 1, 0x72], EVEX | IB | NO_FOLD | W1;
    ProldImm "prold" Vm(1), [0x66, 1, 0x72], EVEX | IB | NO_FOLD;
    ProlqImm "prolq" Vm(1), [0x66, 1, 0x72], EVEX | IB | NO_FOLD | W1;
    Psrldq "psrldq" Vm(3), [0x66, 1, 0x73], SSE | IB | NO_FOLD;
    Pslldq "pslldq" Vm(7), [0x66, 1, 0x73], SSE | IB | NO_FOLD;
    Psllw "psllw" Rvm, [0x66, 1, 0xf1], SSE | NO_FOLD;
    Pslld "pslld" Rvm, [0x66, 1, 0xf2], SSE | NO_FOLD;
    Psllq "psllq" Rvm, [0x66, 1, 0xf3], SSE | NO_FOLD | EVEX_W1;
    Psrlw "psrlw" Rvm, [0x66, 1, 0xd1], SSE | NO_FOLD;
    Psrld "psrld" Rvm, [0x66, 1, 0xd2], SSE | NO_FOLD;
    Psrlq "psrlq" Rvm, [0x66, 1, 0xd3], SSE | NO_FOLD | EVEX_W1;
    Psraw "psraw" Rvm, [0x66, 1, 0xe1], SSE | NO_FOLD;
    Psrad "psrad" Rvm, [0x66, 1, 0xe2], SSE | NO_FOLD;
    Psllvd "psllvd" Rvm, [0x66, 2, 0x47], VEX;
    Psllvq "psllvq" Rvm, [0x66, 2, 0x47], VEX | W1;
    Psrlvd "psrlvd" Rvm, [0x66, 2, 0x45], VEX;
    Psrlvq "psrlvq" Rvm, [0x66, 2, 0x45], VEX | W1;
    Psravd "psravd" Rvm, [0x66, 2, 0x46], VEX;
    Psravq "psravq" Rvm, [0x66, 2, 0x46], EVEX | W1;
    Pshufd "pshufd" Rm, [0x66, 1, 0x70], SSE | IB;
    Pshuflw "pshuflw" Rm, [0xf2, 1, 0x70], SSE | IB;
    Pshufhw "pshufhw" Rm, [0xf3, 1, 0x70], SSE | IB;
    Pshufb "pshufb" Rvm, [0x66, 2, 0x00], SSE;
    Palignr "palignr" Rvm, [0x66, 3, 0x0f], SSE | IB;
    Punpcklbw "punpcklbw" Rvm, [0x66, 1, 0x60], SSE;
    Punpcklwd "punpcklwd" Rvm, [0x66, 1, 0x61], SSE;
    Punpckldq "punpckldq" Rvm, [0x66, 1, 0x62], SSE;
    Punpcklqdq "punpcklqdq" Rvm, [0x66, 1, 0x6c], SSE | EVEX_W1;
    Punpckhbw "punpckhbw" Rvm, [0x66, 1, 0x68], SSE;
    Punpckhwd "punpckhwd" Rvm, [0x66, 1, 0x69], SSE;
    Punpckhdq "punpckhdq" Rvm, [0x66, 1, 0x6a], SSE;
    Punpckhqdq "punpckhqdq" Rvm, [0x66, 1, 0x6d], SSE | EVEX_W1;
    Packsswb "packsswb" Rvm, [0x66, 1, 0x63], SSE;
    Packssdw "packssdw" Rvm, [0x66, 1, 0x6b], SSE;
    Packuswb "packuswb" Rvm, [0x66, 1, 0x67], SSE;
    Packusdw "packusdw" Rvm, [0x66, 2, 0x2b], SSE;
    Pmovsxbw "pmovsxbw" Rm, [0x66, 2, 0x20], SSE;
    Pmovsxbd "pmovsxbd" Rm, [0x66, 2, 0x21], SSE;
    Pmovsxbq "pmovsxbq" Rm, [0x66, 2, 0x22], SSE;
    Pmovsxwd "pmovsxwd" Rm, [0x66, 2, 0x23], SSE;
    Pmovsxwq "pmovsxwq" Rm, [0x66, 2, 0x24], SSE;
    Pmovsxdq "pmovsxdq" Rm, [0x66, 2, 0x25], SSE;
    Pmovzxbw "pmovzxbw" Rm, [0x66, 2, 0x30], SSE;
    Pmovzxbd "pmovzxbd" Rm, [0x66, 2, 0x31], SSE;
    Pmovzxbq "pmovzxbq" Rm, [0x66, 2, 0x32], SSE;
    Pmovzxwd "pmovzxwd" Rm, [0x66, 2, 0x33], SSE;
    Pmovzxwq "pmovzxwq" Rm, [0x66, 2, 0x34], SSE;
    Pmovzxdq "pmovzxdq" Rm, [0x66, 2, 0x35], SSE;
    Pmovmskb "pmovmskb" Rm, [0x66, 1, 0xd7], SSE | NO_FOLD;
    Pinsrb "pinsrb" Rvm, [0x66, 3, 0x20], SSE | IB;
    Pinsrw "pinsrw" Rvm, [0x66, 1, 0xc4], SSE | IB;
    Pinsrd "pinsrd" Rvm, [0x66, 3, 0x22], SSE | IB | W_SIZE;
    Pextrb "pextrb" Mr, [0x66, 3, 0x14], SSE | IB | STORE | NO_FOLD;
    Pextrw "pextrw" Rm, [0x66, 1, 0xc5], SSE | IB | NO_FOLD;
    Pextrd "pextrd" Mr, [0x66, 3, 0x16], SSE | IB | W_SIZE | STORE | NO_FOLD;
    MaskedLoad "pmaskmov" Rvm, [0x66, 2, 0x8c], VEX | W_LANE | NO_FOLD;
    MaskedStore "pmaskmov" Mvr, [0x66, 2, 0x8e], VEX | W_LANE | STORE | NO_FOLD;
    /// `[result, scratch, mask, default]`: the last two are first copied to the first two. The address's index is a
    /// vector of 64-bit lanes.
    Gather "pgatherq" Rmv, [0x66, 2, 0x91], VEX | W_LANE | NO_FOLD;
    /// The address's index is a vector of 32-bit lanes.
    GatherShort "pgatherd" Rmv, [0x66, 2, 0x90], VEX | W_LANE | NO_FOLD;
    Vzeroupper "zeroupper" Bare, [0, 1, 0x77], VEX | EFFECT;

    KLoad "kmovq" Rm, [0, 1, 0x90], VEX | W1;
    KStore "kmovq" Mr, [0, 1, 0x91], VEX | W1 | STORE | NO_FOLD;
    KToInt "kmovq" Rm, [0xf2, 1, 0x93], VEX | W1 | NO_FOLD;
    KXor "kxorq" Rvm, [0, 1, 0x47], VEX | W1 | NO_FOLD;
    KFCmp "cmp" Rvm, [0, 1, 0xc2], EVEX | FLOAT | IB;
    KCmpb "pcmpb" Rvm, [0x66, 3, 0x3f], EVEX | IB;
    KCmpw "pcmpw" Rvm, [0x66, 3, 0x3f], EVEX | IB | W1;
    KCmpd "pcmpd" Rvm, [0x66, 3, 0x1f], EVEX | IB;
    KCmpq "pcmpq" Rvm, [0x66, 3, 0x1f], EVEX | IB | W1;
    KCmpub "pcmpub" Rvm, [0x66, 3, 0x3e], EVEX | IB;
    KCmpuw "pcmpuw" Rvm, [0x66, 3, 0x3e], EVEX | IB | W1;
    KCmpud "pcmpud" Rvm, [0x66, 3, 0x1e], EVEX | IB;
    KCmpuq "pcmpuq" Rvm, [0x66, 3, 0x1e], EVEX | IB | W1;
    KFromSignsb "pmovb2m" Rm, [0xf3, 2, 0x29], EVEX | NO_FOLD;
    KFromSignsw "pmovw2m" Rm, [0xf3, 2, 0x29], EVEX | NO_FOLD | W1;
    KFromSignsd "pmovd2m" Rm, [0xf3, 2, 0x39], EVEX | NO_FOLD;
    KFromSignsq "pmovq2m" Rm, [0xf3, 2, 0x39], EVEX | NO_FOLD | W1;
    KToLanesb "pmovm2b" Rm, [0xf3, 2, 0x28], EVEX | NO_FOLD;
    KToLanesw "pmovm2w" Rm, [0xf3, 2, 0x28], EVEX | NO_FOLD | W1;
    KToLanesd "pmovm2d" Rm, [0xf3, 2, 0x38], EVEX | NO_FOLD;
    KToLanesq "pmovm2q" Rm, [0xf3, 2, 0x38], EVEX | NO_FOLD | W1;
    KBlendb "pblendmb" Rvm, [0x66, 2, 0x66], EVEX | NO_FOLD;
    KBlendw "pblendmw" Rvm, [0x66, 2, 0x66], EVEX | NO_FOLD | W1;
    KBlendd "pblendmd" Rvm, [0x66, 2, 0x64], EVEX | NO_FOLD;
    KBlendq "pblendmq" Rvm, [0x66, 2, 0x64], EVEX | NO_FOLD | W1;
    KLoadb "movdqu8" Rm, [0xf2, 1, 0x6f], EVEX | NO_FOLD;
    KLoadw "movdqu16" Rm, [0xf2, 1, 0x6f], EVEX | NO_FOLD | W1;
    KLoadd "movdqu32" Rm, [0xf3, 1, 0x6f], EVEX | NO_FOLD;
    KLoadq "movdqu64" Rm, [0xf3, 1, 0x6f], EVEX | NO_FOLD | W1;
    KStoreb "movdqu8" Mr, [0xf2, 1, 0x7f], EVEX | STORE | NO_FOLD;
    KStorew "movdqu16" Mr, [0xf2, 1, 0x7f], EVEX | STORE | NO_FOLD | W1;
    KStored "movdqu32" Mr, [0xf3, 1, 0x7f], EVEX | STORE | NO_FOLD;
    KStoreq "movdqu64" Mr, [0xf3, 1, 0x7f], EVEX | STORE | NO_FOLD | W1;

    /// An x87 instruction with its opcode in the immediate's second byte. The low byte is the extension of one that
    /// has an address, or else the second opcode byte.
    X87 "x87" Special, [0; 3], EFFECT | UPDATE | WF;
    /// A fence has its ModRM byte in place of its opcode.
    Lfence "lfence" Special, [0, 0, 0xe8], EFFECT;
    Mfence "mfence" Special, [0, 0, 0xf0], EFFECT;
    Sfence "sfence" Special, [0, 0, 0xf8], EFFECT;
    MovImm "mov" Special, [0; 3], 0;
    Bswap "bswap" Special, [0; 3], 0;
    ZeroVector "zero" Special, [0; 3], 0;
    OnesVector "ones" Special, [0; 3], 0;
    /// `[tied, use, use]`: a conditional move of a vector register, by a short branch.
    CmovVector "cmov" Special, [0; 3], CC | RF;
    /// `[def]`: the address of the block whose number in the IR is the immediate, in the anchor's function.
    BlockAddress "blockaddress" Special, [0; 3], 0;
    /// `[def]`: loads from the immediate offset in the thread's control block.
    LoadFs "load fs" Special, [0; 3], 0;
    /// `[def]`: the distance from the thread pointer to the anchor. The immediate is 1 to read it from the GOT.
    TlsOffset "tlsoffset" Special, [0; 3], 0;
    /// `[def rax]`: asks `__tls_get_addr` for the anchor's address.
    TlsCall "tlscall" Special, [0; 3], CALL;
    /// `[def]`: copies the register that holds the `swiftself` argument.
    Context "context" Special, [0; 3], 0;
    /// `[scratch]`: calls `__stack_chk_fail` unless its address still holds the stack guard.
    CheckGuard "checkguard" Special, [0; 3], EFFECT | WF;
    /// `[def]`: the first address above the outgoing arguments.
    StackTop "stacktop" Special, [0; 3], EFFECT;
    /// `[use]`: moves the stack pointer down to the operand, touching each page on the way.
    Probe "probe" Special, [0; 3], EFFECT | WF;
    /// Keeps memory accesses on their side. Emits nothing.
    Barrier "barrier" Special, [0; 3], EFFECT;
    Call "call" Special, [0; 3], CALL;
    /// The immediate is the index of the call's `Handler`.
    Invoke "invoke" Special, [0; 3], CALL | END;
    TailCall "tailcall" Special, [0; 3], LEAVE;
    Ret "ret" Special, [0; 3], LEAVE;
    Branch "j" Special, [0; 3], CC | RF | END;
    JumpIndirect "jmp" Special, [0; 3], INDIRECT;
    Unreachable "unreachable" Special, [0; 3], END;
}

impl X {
    #[inline]
    pub const fn opcode(self) -> Opcode {
        Opcode(Opcode::FIRST_TARGET + self as u16)
    }

    #[inline]
    pub fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    /// Whether AVX-512 dropped the instruction, or gave its opcode another meaning.
    pub fn stops_at_256_bits(self) -> bool {
        use X::*;
        matches!(
            self,
            FSigns | Pmovmskb | Blendps | Blendpd | Pblendw | Pblendd | Blendvps | Blendvpd | Pblendvb | FCmp
        ) || matches!(
            self,
            MaskedLoad | MaskedStore | Gather | GatherShort | Haddps | Haddpd | Addsubps | Addsubpd | Ptest
        ) || matches!(
            self,
            Pcmpeqb | Pcmpeqw | Pcmpeqd | Pcmpeqq | Pcmpgtb | Pcmpgtw | Pcmpgtd | Pcmpgtq | Phaddw | Phaddd
        )
    }

    /// `None` for the opcodes that all targets share.
    #[inline]
    pub fn of(inst: &MInst) -> Option<Self> {
        Some(TABLE.get(usize::from(inst.opcode.0.wrapping_sub(Opcode::FIRST_TARGET)))?.op)
    }
}

impl Form {
    /// How many explicit operands there are, and which of them may be memory.
    pub fn shape(self, variant: u8) -> Option<(usize, usize)> {
        Some(match self {
            Form::Bare | Form::Special => return None,
            Form::M(_) | Form::Shift(_) => (1, 0),
            Form::Alu(_) if variant & variant::IMMEDIATE != 0 => (1, 0),
            Form::Alu(_) if variant & variant::TO_MEMORY != 0 => (2, 0),
            Form::Mr => (2, 0),
            Form::Rm | Form::Merge | Form::Vm(_) | Form::Alu(_) => (2, 1),
            Form::Rvm => (3, 2),
            Form::Rmv => (3, 1),
            Form::Mvr => (3, 0),
            Form::Rvmr => (4, 2),
        })
    }
}

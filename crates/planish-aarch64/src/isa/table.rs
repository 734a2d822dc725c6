//! Every instruction that the back end uses. An alias, such as `cmp`, comes before the instruction that it is a case
//! of, since decoding takes the first row that fits.

use super::fields::Field::{self, *};
use super::fields::Style::*;
use super::shapes::Shape::{self, *};
use planish_codegen::mir::{MInst, Opcode, Props};

pub struct Row {
    pub op: A,
    pub name: &'static str,
    pub bits: u32,
    pub shape: Shape,
    pub fields: &'static [Field],
    pub props: Props,
}

macro_rules! table {
    ($($(#[$doc:meta])* $op:ident $name:literal $bits:literal $shape:expr, $fields:expr, $props:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum A { $($(#[$doc])* $op,)* }

        pub static ROWS: &[Row] =
            &[$(Row { op: A::$op, name: $name, bits: $bits, shape: $shape, fields: &$fields, props: $props },)*];
    };
}

impl A {
    #[inline]
    pub fn opcode(self) -> Opcode {
        Opcode(Opcode::FIRST_TARGET + self as u16)
    }

    #[inline]
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// `None` for the opcodes that all targets have.
    #[inline]
    pub fn of(inst: &MInst) -> Option<Self> {
        Some(Self::numbered(inst.opcode.0.checked_sub(Opcode::FIRST_TARGET)?.into()))
    }

    #[inline]
    pub fn numbered(number: usize) -> Self {
        ROWS[number].op
    }

    #[inline]
    pub fn is_pseudo(self) -> bool {
        self.row().shape == Pseudo
    }

    pub fn is_pair(self) -> bool {
        matches!(self, A::Ldp | A::Stp | A::LdpFloat | A::StpFloat)
    }

    /// Whether the result's register also holds the first input.
    #[inline]
    pub fn is_tied(self) -> bool {
        use A::*;
        matches!(
            self,
            Bfi | Cas | Mla | Mls | Smlal | Umlal | Uadalp | Ssra | Usra | Fmla | Fmls | Tbx | InsInt | InsLane
        )
    }
}

const PURE: Props = Props::NONE;
const SETS: Props = Props::WRITES_FLAGS;
const TESTS: Props = Props::READS_FLAGS;
const CHAINS: Props = SETS.and(TESTS);
const LOADS: Props = Props::LOADS;
const STORES: Props = Props::STORES;
const STAYS: Props = Props::SIDE_EFFECTS;
const ORDERS: Props = LOADS.and(STORES).and(STAYS);
const ENDS: Props = Props::TERMINATOR;
const LEAVES: Props = ENDS.and(Props::RETURN);
const CALLS: Props = Props::CALL.and(ORDERS).and(SETS);
const CONSTANT: Props = Props::REMATERIALIZABLE;

/// Sets of sizes in bytes, each of which is one bit.
const ANY: u8 = 1 | 2 | 4 | 8;
const NARROW: u8 = 1 | 2 | 4;

// The register fields, by their names in Arm's manual.
const D: u8 = 0;
const N: u8 = 5;
const T2: u8 = 10;
const M: u8 = 16;

const RD: Field = Reg(Int, D);
const RN: Field = Reg(Int, N);
const RM: Field = Reg(Int, M);
const RD_SP: Field = Reg(IntOrSp, D);
const RN_SP: Field = Reg(IntOrSp, N);
const FD: Field = Reg(Float, D);
const FN: Field = Reg(Float, N);
const FM: Field = Reg(Float, M);
const VD: Field = Reg(Vector, D);
const VN: Field = Reg(Vector, N);
const VM: Field = Reg(Vector, M);
const WIDE_D: Field = Reg(Widened, D);
const AT_N: Field = Reg(Pointer, N);
const THREE: [Field; 3] = [RD, RN, RM];
const ARITHMETIC: [Field; 4] = [RD, RN, RM, Shift(2)];
const LOGICAL: [Field; 4] = [RD, RN, RM, Shift(3)];
const CHOICE: [Field; 4] = [RD, RN, RM, Condition];
const LONG_PRODUCT: [Field; 3] = [Reg(X, D), Reg(W, N), Reg(W, M)];
const LONG_SUM: [Field; 4] = [Reg(X, D), Reg(W, N), Reg(W, M), Reg(X, T2)];
const HIGH_PRODUCT: [Field; 3] = [Reg(X, D), Reg(X, N), Reg(X, M)];
const UPDATE: [Field; 3] = [RM, RD, AT_N];
const F2: [Field; 2] = [FD, FN];
const F3: [Field; 3] = [FD, FN, FM];
const F4: [Field; 4] = [FD, FN, FM, Reg(Float, T2)];
const TO_INT: [Field; 2] = [RD, Reg(Scalar, N)];
const FROM_INT: [Field; 2] = [Reg(Scalar, D), RN];
const V2: [Field; 2] = [VD, VN];
const V3: [Field; 3] = [VD, VN, VM];
const WITH_ZERO: [Field; 3] = [VD, VN, Text("#0")];
const LONG: [Field; 3] = [WIDE_D, VN, VM];
const WIDE: [Field; 3] = [WIDE_D, Reg(Widened, N), VM];
const ACROSS: [Field; 2] = [Reg(Scalar, D), VN];
const NONE: [Field; 0] = [];

table! {
    Mov "mov" 0x2a0003e0 Word, [RD, RM], PURE;
    Mvn "mvn" 0x2a2003e0 Word, [RD, RM, Shift(3)], PURE;
    Neg "neg" 0x4b0003e0 Word, [RD, RM, Shift(2)], PURE;
    Cmp "cmp" 0x6b00001f Word, [RN, RM, Shift(2)], SETS;
    Tst "tst" 0x6a00001f Word, [RN, RM, Shift(3)], SETS;
    Add "add" 0x0b000000 Word, ARITHMETIC, PURE;
    Adds "adds" 0x2b000000 Word, ARITHMETIC, SETS;
    Sub "sub" 0x4b000000 Word, ARITHMETIC, PURE;
    Subs "subs" 0x6b000000 Word, ARITHMETIC, SETS;
    And "and" 0x0a000000 Word, LOGICAL, PURE;
    Bic "bic" 0x0a200000 Word, LOGICAL, PURE;
    Orr "orr" 0x2a000000 Word, LOGICAL, PURE;
    Orn "orn" 0x2a200000 Word, LOGICAL, PURE;
    Eor "eor" 0x4a000000 Word, LOGICAL, PURE;
    Eon "eon" 0x4a200000 Word, LOGICAL, PURE;
    CmpExtended "cmp" 0x6b20001f Word, [RN_SP, Extended], SETS;
    AddExtended "add" 0x0b200000 Word, [RD_SP, RN_SP, Extended], PURE;
    SubExtended "sub" 0x4b200000 Word, [RD_SP, RN_SP, Extended], PURE;
    CmpImm "cmp" 0x7100001f Word, [RN_SP, Addend], SETS;
    CmnImm "cmn" 0x3100001f Word, [RN_SP, Addend], SETS;
    AddImm "add" 0x11000000 Word, [RD_SP, RN_SP, Addend], PURE;
    SubImm "sub" 0x51000000 Word, [RD_SP, RN_SP, Addend], PURE;
    AddsImm "adds" 0x31000000 Word, [RD, RN_SP, Addend], SETS;
    SubsImm "subs" 0x71000000 Word, [RD, RN_SP, Addend], SETS;
    TstImm "tst" 0x7200001f Word, [RN, BitMask], SETS;
    AndImm "and" 0x12000000 Word, [RD_SP, RN, BitMask], PURE;
    OrrImm "orr" 0x32000000 Word, [RD_SP, RN, BitMask], PURE;
    EorImm "eor" 0x52000000 Word, [RD_SP, RN, BitMask], PURE;
    Movn "movn" 0x12800000 Word, [RD, Halfword], PURE;
    Movz "movz" 0x52800000 Word, [RD, Halfword], PURE;
    Movk "movk" 0x72800000 Word, [RD, Halfword], PURE;
    Adcs "adcs" 0x3a000000 Word, THREE, CHAINS;
    Sbcs "sbcs" 0x7a000000 Word, THREE, CHAINS;

    LsrImm "lsr" 0x53000000 WordTwice, [RD, RN, RightShift], PURE;
    LslImm "lsl" 0x53000000 WordTwice, [RD, RN, LeftShift], PURE;
    AsrImm "asr" 0x13000000 WordTwice, [RD, RN, RightShift], PURE;
    Ubfx "ubfx" 0x53000000 WordTwice, [RD, RN, TakenBits], PURE;
    Sbfx "sbfx" 0x13000000 WordTwice, [RD, RN, TakenBits], PURE;
    /// What `bfi` is when its field starts at bit zero.
    Bfxil "bfxil" 0x33000000 WordTwice, [RD, RN, TakenBits], PURE;
    Ubfiz "ubfiz" 0x53000000 WordTwice, [RD, RN, PlacedBits], PURE;
    Sbfiz "sbfiz" 0x13000000 WordTwice, [RD, RN, PlacedBits], PURE;
    Bfi "bfi" 0x33000000 WordTwice, [RD, RN, PlacedBits], PURE;
    Extr "extr" 0x13800000 WordTwice, [RD, RN, RM, BitPosition], PURE;
    Lsl "lsl" 0x1ac02000 Word, THREE, PURE;
    Lsr "lsr" 0x1ac02400 Word, THREE, PURE;
    Asr "asr" 0x1ac02800 Word, THREE, PURE;
    Ror "ror" 0x1ac02c00 Word, THREE, PURE;
    Rbit "rbit" 0x5ac00000 Word, [RD, RN], PURE;
    Rev16 "rev16" 0x5ac00400 Word, [RD, RN], PURE;
    RevW "rev" 0x5ac00800 Fixed, [Reg(W, D), Reg(W, N)], PURE;
    RevX "rev" 0xdac00c00 Fixed, [Reg(X, D), Reg(X, N)], PURE;
    Clz "clz" 0x5ac01000 Word, [RD, RN], PURE;

    Udiv "udiv" 0x1ac00800 Word, THREE, PURE;
    Sdiv "sdiv" 0x1ac00c00 Word, THREE, PURE;
    Mul "mul" 0x1b007c00 Word, THREE, PURE;
    Madd "madd" 0x1b000000 Word, [RD, RN, RM, Reg(Int, T2)], PURE;
    Msub "msub" 0x1b008000 Word, [RD, RN, RM, Reg(Int, T2)], PURE;
    Smull "smull" 0x9b207c00 Fixed, LONG_PRODUCT, PURE;
    Umull "umull" 0x9ba07c00 Fixed, LONG_PRODUCT, PURE;
    Smaddl "smaddl" 0x9b200000 Fixed, LONG_SUM, PURE;
    Umaddl "umaddl" 0x9ba00000 Fixed, LONG_SUM, PURE;
    Smsubl "smsubl" 0x9b208000 Fixed, LONG_SUM, PURE;
    Umsubl "umsubl" 0x9ba08000 Fixed, LONG_SUM, PURE;
    Smulh "smulh" 0x9b407c00 Fixed, HIGH_PRODUCT, PURE;
    Umulh "umulh" 0x9bc07c00 Fixed, HIGH_PRODUCT, PURE;

    Cset "cset" 0x1a9f07e0 Word, [RD, InverseCondition], TESTS;
    Csetm "csetm" 0x5a9f03e0 Word, [RD, InverseCondition], TESTS;
    Csel "csel" 0x1a800000 Word, CHOICE, TESTS;
    Csinc "csinc" 0x1a800400 Word, CHOICE, TESTS;
    Csinv "csinv" 0x5a800000 Word, CHOICE, TESTS;
    Csneg "csneg" 0x5a800400 Word, CHOICE, TESTS;
    Ccmp "ccmp" 0x7a400000 Word, [RN, RM, Flags, Condition], CHAINS;
    CcmpImm "ccmp" 0x7a400800 Word, [RN, Number(M, 5), Flags, Condition], CHAINS;
    CcmnImm "ccmn" 0x3a400800 Word, [RN, Number(M, 5), Flags, Condition], CHAINS;

    B "b" 0x14000000 Fixed, [Target(0, 26)], ENDS;
    Bl "bl" 0x94000000 Fixed, [Target(0, 26)], CALLS;
    BranchIf "b" 0x54000000 Conditional, [Target(5, 19)], ENDS.and(TESTS);
    Cbz "cbz" 0x34000000 Word, [RD, Target(5, 19)], ENDS;
    Cbnz "cbnz" 0x35000000 Word, [RD, Target(5, 19)], ENDS;
    Tbz "tbz" 0x36000000 Fixed, [TestedBit, Target(5, 14)], ENDS;
    Tbnz "tbnz" 0x37000000 Fixed, [TestedBit, Target(5, 14)], ENDS;
    Br "br" 0xd61f0000 Fixed, [Reg(X, N)], ENDS.and(Props::INDIRECT);
    Blr "blr" 0xd63f0000 Fixed, [Reg(X, N)], CALLS;
    Ret "ret" 0xd65f03c0 Fixed, NONE, LEAVES;
    Brk "brk" 0xd4200000 Fixed, [Number(5, 16)], STAYS;
    Udf "udf" 0x00000000 Fixed, [Number(0, 16)], STAYS;
    Nop "nop" 0xd503201f Fixed, NONE, STAYS;
    Hint "hint" 0xd503201f Fixed, [Number(5, 3)], ORDERS;
    Dmb "dmb" 0xd50330bf Fixed, [Number(8, 4)], ORDERS;
    Dsb "dsb" 0xd503309f Fixed, [Number(8, 4)], ORDERS;
    Isb "isb" 0xd50330df Fixed, [Number(8, 4)], ORDERS;
    ThreadPointer "mrs" 0xd53bd040 Fixed, [Reg(X, D), Text("tpidr_el0")], LOADS;
    Counter "mrs" 0xd53be040 Fixed, [Reg(X, D), Text("cntvct_el0")], STAYS;
    Adrp "adrp" 0x90000000 Fixed, [Reg(X, D), Page], CONSTANT;

    Ldr "ldr" 0x38400000 Access(ANY), [RD, Address], LOADS;
    Str "str" 0x38000000 Access(ANY), [RD, Address], STORES;
    LdrSignedW "ldrs" 0x38c00000 Access(1 | 2), [Reg(W, D), Address], LOADS;
    LdrSignedX "ldrs" 0x38800000 Access(NARROW), [Reg(X, D), Address], LOADS;
    LdrFloat "ldr" 0x3c400000 FloatAccess, [FD, Address], LOADS;
    StrFloat "str" 0x3c000000 FloatAccess, [FD, Address], STORES;
    Ldp "ldp" 0x28400000 Word, [RD, Reg(Int, T2), PairAddress], LOADS;
    Stp "stp" 0x28000000 Word, [RD, Reg(Int, T2), PairAddress], STORES;
    LdpFloat "ldp" 0x2c400000 FloatPair, [FD, Reg(Float, T2), PairAddress], LOADS;
    StpFloat "stp" 0x2c000000 FloatPair, [FD, Reg(Float, T2), PairAddress], STORES;
    Ld1r "ld1r" 0x4d40c000 LoadedLanes, [Reg(List, D), AT_N], LOADS;
    Prfm "prfm" 0xf9800000 Fixed, [Number(0, 5), AT_N], STAYS;

    Ldar "ldar" 0x08dffc00 Access(ANY), [RD, AT_N], ORDERS;
    Stlr "stlr" 0x089ffc00 Access(ANY), [RD, AT_N], ORDERS;
    Ldxr "ldxr" 0x085f7c00 Access(ANY), [RD, AT_N], ORDERS;
    Ldaxr "ldaxr" 0x085ffc00 Access(ANY), [RD, AT_N], ORDERS;
    Stxr "stxr" 0x08007c00 Access(ANY), [Reg(W, M), RD, AT_N], ORDERS;
    Stlxr "stlxr" 0x0800fc00 Access(ANY), [Reg(W, M), RD, AT_N], ORDERS;
    Ldaxp "ldaxp" 0xc87f8000 Fixed, [Reg(X, D), Reg(X, T2), AT_N], ORDERS;
    Stlxp "stlxp" 0xc8208000 Fixed, [Reg(W, M), Reg(X, D), Reg(X, T2), AT_N], ORDERS;
    Ldadd "ldadd" 0x38200000 Ordered(23, 22), UPDATE, ORDERS;
    Ldclr "ldclr" 0x38201000 Ordered(23, 22), UPDATE, ORDERS;
    Ldeor "ldeor" 0x38202000 Ordered(23, 22), UPDATE, ORDERS;
    Ldset "ldset" 0x38203000 Ordered(23, 22), UPDATE, ORDERS;
    Ldsmax "ldsmax" 0x38204000 Ordered(23, 22), UPDATE, ORDERS;
    Ldsmin "ldsmin" 0x38205000 Ordered(23, 22), UPDATE, ORDERS;
    Ldumax "ldumax" 0x38206000 Ordered(23, 22), UPDATE, ORDERS;
    Ldumin "ldumin" 0x38207000 Ordered(23, 22), UPDATE, ORDERS;
    Swp "swp" 0x38208000 Ordered(23, 22), UPDATE, ORDERS;
    Cas "cas" 0x08a07c00 Ordered(22, 15), UPDATE, ORDERS;
    Caspal "caspal" 0x4860fc02 Fixed, [Text("x0, x1, x2, x3"), AT_N], ORDERS;

    Fmov "fmov" 0x1e204000 Precision, F2, PURE;
    Fabs "fabs" 0x1e20c000 Precision, F2, PURE;
    Fneg "fneg" 0x1e214000 Precision, F2, PURE;
    Fsqrt "fsqrt" 0x1e21c000 Precision, F2, PURE;
    Frintn "frintn" 0x1e244000 Precision, F2, PURE;
    Frintp "frintp" 0x1e24c000 Precision, F2, PURE;
    Frintm "frintm" 0x1e254000 Precision, F2, PURE;
    Frintz "frintz" 0x1e25c000 Precision, F2, PURE;
    Frinta "frinta" 0x1e264000 Precision, F2, PURE;
    Frintx "frintx" 0x1e274000 Precision, F2, PURE;
    Frinti "frinti" 0x1e27c000 Precision, F2, PURE;
    Fmul "fmul" 0x1e200800 Precision, F3, PURE;
    Fdiv "fdiv" 0x1e201800 Precision, F3, PURE;
    Fadd "fadd" 0x1e202800 Precision, F3, PURE;
    Fsub "fsub" 0x1e203800 Precision, F3, PURE;
    Fmax "fmax" 0x1e204800 Precision, F3, PURE;
    Fmin "fmin" 0x1e205800 Precision, F3, PURE;
    Fmaxnm "fmaxnm" 0x1e206800 Precision, F3, PURE;
    Fminnm "fminnm" 0x1e207800 Precision, F3, PURE;
    Fnmul "fnmul" 0x1e208800 Precision, F3, PURE;
    Fmadd "fmadd" 0x1f000000 Precision, F4, PURE;
    Fmsub "fmsub" 0x1f008000 Precision, F4, PURE;
    Fnmadd "fnmadd" 0x1f200000 Precision, F4, PURE;
    Fnmsub "fnmsub" 0x1f208000 Precision, F4, PURE;
    Fcmp "fcmp" 0x1e202000 Precision, [FN, FM], SETS;
    FcmpZero "fcmp" 0x1e202008 Precision, [FN, Text("#0.0")], SETS;
    Fccmp "fccmp" 0x1e200400 Precision, [FN, FM, Flags, Condition], CHAINS;
    Fcsel "fcsel" 0x1e200c00 Precision, [FD, FN, FM, Condition], TESTS;
    FmovImm "fmov" 0x1e201000 Precision, [FD, SmallFloat], CONSTANT;
    FmovToInt "fmov" 0x1e260000 WordTwice, [RD, FN], PURE;
    FmovFromInt "fmov" 0x1e270000 WordTwice, [FD, RN], PURE;
    Fcvt "fcvt" 0x1e224000 TwoPrecisions, [FD, Reg(Scalar, N)], PURE;
    Scvtf "scvtf" 0x1e220000 WordAndPrecision, FROM_INT, PURE;
    Ucvtf "ucvtf" 0x1e230000 WordAndPrecision, FROM_INT, PURE;
    Fcvtzs "fcvtzs" 0x1e380000 WordAndPrecision, TO_INT, PURE;
    Fcvtzu "fcvtzu" 0x1e390000 WordAndPrecision, TO_INT, PURE;
    Fcvtas "fcvtas" 0x1e240000 WordAndPrecision, TO_INT, PURE;
    Fcvtms "fcvtms" 0x1e300000 WordAndPrecision, TO_INT, PURE;
    Fcvtps "fcvtps" 0x1e280000 WordAndPrecision, TO_INT, PURE;

    VAnd "and" 0x0e201c00 Bytes, V3, PURE;
    VBic "bic" 0x0e601c00 Bytes, V3, PURE;
    VOrr "orr" 0x0ea01c00 Bytes, V3, PURE;
    VOrn "orn" 0x0ee01c00 Bytes, V3, PURE;
    VEor "eor" 0x2e201c00 Bytes, V3, PURE;
    Bsl "bsl" 0x2e601c00 Bytes, V3, PURE;
    Bit "bit" 0x2ea01c00 Bytes, V3, PURE;
    Bif "bif" 0x2ee01c00 Bytes, V3, PURE;
    VMvn "mvn" 0x2e205800 Bytes, V2, PURE;
    Cnt "cnt" 0x0e205800 Bytes, V2, PURE;
    VRbit "rbit" 0x2e605800 Bytes, V2, PURE;

    VAdd "add" 0x0e208400 Lanes(ANY), V3, PURE;
    VSub "sub" 0x2e208400 Lanes(ANY), V3, PURE;
    VMul "mul" 0x0e209c00 Lanes(NARROW), V3, PURE;
    Mla "mla" 0x0e209400 Lanes(NARROW), V3, PURE;
    Mls "mls" 0x2e209400 Lanes(NARROW), V3, PURE;
    Smax "smax" 0x0e206400 Lanes(NARROW), V3, PURE;
    Smin "smin" 0x0e206c00 Lanes(NARROW), V3, PURE;
    Umax "umax" 0x2e206400 Lanes(NARROW), V3, PURE;
    Umin "umin" 0x2e206c00 Lanes(NARROW), V3, PURE;
    Sabd "sabd" 0x0e207400 Lanes(NARROW), V3, PURE;
    Uabd "uabd" 0x2e207400 Lanes(NARROW), V3, PURE;
    Sqadd "sqadd" 0x0e200c00 Lanes(ANY), V3, PURE;
    Uqadd "uqadd" 0x2e200c00 Lanes(ANY), V3, PURE;
    Sqsub "sqsub" 0x0e202c00 Lanes(ANY), V3, PURE;
    Uqsub "uqsub" 0x2e202c00 Lanes(ANY), V3, PURE;
    Sshl "sshl" 0x0e204400 Lanes(ANY), V3, PURE;
    Ushl "ushl" 0x2e204400 Lanes(ANY), V3, PURE;
    VNeg "neg" 0x2e20b800 Lanes(ANY), V2, PURE;
    VAbs "abs" 0x0e20b800 Lanes(ANY), V2, PURE;
    VClz "clz" 0x2e204800 Lanes(NARROW), V2, PURE;
    Cmeq "cmeq" 0x2e208c00 Lanes(ANY), V3, PURE;
    Cmgt "cmgt" 0x0e203400 Lanes(ANY), V3, PURE;
    Cmge "cmge" 0x0e203c00 Lanes(ANY), V3, PURE;
    Cmhi "cmhi" 0x2e203400 Lanes(ANY), V3, PURE;
    Cmhs "cmhs" 0x2e203c00 Lanes(ANY), V3, PURE;
    Cmtst "cmtst" 0x0e208c00 Lanes(ANY), V3, PURE;
    CmeqZero "cmeq" 0x0e209800 Lanes(ANY), WITH_ZERO, PURE;
    CmgtZero "cmgt" 0x0e208800 Lanes(ANY), WITH_ZERO, PURE;
    CmgeZero "cmge" 0x2e208800 Lanes(ANY), WITH_ZERO, PURE;
    CmleZero "cmle" 0x2e209800 Lanes(ANY), WITH_ZERO, PURE;
    CmltZero "cmlt" 0x0e20a800 Lanes(ANY), WITH_ZERO, PURE;
    Shl "shl" 0x0f005400 ShiftedLanes, [VD, VN, LanesLeft], PURE;
    Sshr "sshr" 0x0f000400 ShiftedLanes, [VD, VN, LanesRight], PURE;
    Ushr "ushr" 0x2f000400 ShiftedLanes, [VD, VN, LanesRight], PURE;
    Ssra "ssra" 0x0f001400 ShiftedLanes, [VD, VN, LanesRight], PURE;
    Usra "usra" 0x2f001400 ShiftedLanes, [VD, VN, LanesRight], PURE;
    Addv "addv" 0x0e31b800 Across, ACROSS, PURE;
    Smaxv "smaxv" 0x0e30a800 Across, ACROSS, PURE;
    Sminv "sminv" 0x0e31a800 Across, ACROSS, PURE;
    Umaxv "umaxv" 0x2e30a800 Across, ACROSS, PURE;
    Uminv "uminv" 0x2e31a800 Across, ACROSS, PURE;
    Uadalp "uadalp" 0x6e206800 Whole(NARROW), [WIDE_D, VN], PURE;
    Uaddlp "uaddlp" 0x6e202800 Whole(NARROW), [WIDE_D, VN], PURE;

    Sshll "sshll" 0x0f00a400 ShiftedHalf, [WIDE_D, VN, LanesLeft], PURE;
    Ushll "ushll" 0x2f00a400 ShiftedHalf, [WIDE_D, VN, LanesLeft], PURE;
    Saddl "saddl" 0x0e200000 Half, LONG, PURE;
    Uaddl "uaddl" 0x2e200000 Half, LONG, PURE;
    Ssubl "ssubl" 0x0e202000 Half, LONG, PURE;
    Usubl "usubl" 0x2e202000 Half, LONG, PURE;
    Saddw "saddw" 0x0e201000 Half, WIDE, PURE;
    Uaddw "uaddw" 0x2e201000 Half, WIDE, PURE;
    Ssubw "ssubw" 0x0e203000 Half, WIDE, PURE;
    Usubw "usubw" 0x2e203000 Half, WIDE, PURE;
    VSmull "smull" 0x0e20c000 Half, LONG, PURE;
    VUmull "umull" 0x2e20c000 Half, LONG, PURE;
    Smlal "smlal" 0x0e208000 Half, LONG, PURE;
    Umlal "umlal" 0x2e208000 Half, LONG, PURE;

    VFadd "fadd" 0x0e20d400 FloatLanes, V3, PURE;
    VFsub "fsub" 0x0ea0d400 FloatLanes, V3, PURE;
    VFmul "fmul" 0x2e20dc00 FloatLanes, V3, PURE;
    VFdiv "fdiv" 0x2e20fc00 FloatLanes, V3, PURE;
    Fmla "fmla" 0x0e20cc00 FloatLanes, V3, PURE;
    Fmls "fmls" 0x0ea0cc00 FloatLanes, V3, PURE;
    VFmax "fmax" 0x0e20f400 FloatLanes, V3, PURE;
    VFmin "fmin" 0x0ea0f400 FloatLanes, V3, PURE;
    VFmaxnm "fmaxnm" 0x0e20c400 FloatLanes, V3, PURE;
    VFminnm "fminnm" 0x0ea0c400 FloatLanes, V3, PURE;
    Fcmeq "fcmeq" 0x0e20e400 FloatLanes, V3, PURE;
    Fcmge "fcmge" 0x2e20e400 FloatLanes, V3, PURE;
    Fcmgt "fcmgt" 0x2ea0e400 FloatLanes, V3, PURE;
    VFabs "fabs" 0x0ea0f800 FloatLanes, V2, PURE;
    VFneg "fneg" 0x2ea0f800 FloatLanes, V2, PURE;
    VFsqrt "fsqrt" 0x2ea1f800 FloatLanes, V2, PURE;
    VFrintn "frintn" 0x0e218800 FloatLanes, V2, PURE;
    VFrintm "frintm" 0x0e219800 FloatLanes, V2, PURE;
    VFrintp "frintp" 0x0ea18800 FloatLanes, V2, PURE;
    VFrintz "frintz" 0x0ea19800 FloatLanes, V2, PURE;
    VFrinta "frinta" 0x2e218800 FloatLanes, V2, PURE;
    VFrintx "frintx" 0x2e219800 FloatLanes, V2, PURE;
    VFrinti "frinti" 0x2ea19800 FloatLanes, V2, PURE;
    VScvtf "scvtf" 0x0e21d800 FloatLanes, V2, PURE;
    VUcvtf "ucvtf" 0x2e21d800 FloatLanes, V2, PURE;
    VFcvtzs "fcvtzs" 0x0ea1b800 FloatLanes, V2, PURE;
    VFcvtzu "fcvtzu" 0x2ea1b800 FloatLanes, V2, PURE;
    Fcvtl "fcvtl" 0x0e217800 FloatHalf, [WIDE_D, VN], PURE;
    Fcvtn "fcvtn" 0x0e216800 FloatHalf, [VD, Reg(Widened, N)], PURE;

    Uzp1 "uzp1" 0x0e001800 Lanes(ANY), V3, PURE;
    Uzp2 "uzp2" 0x0e005800 Lanes(ANY), V3, PURE;
    Trn1 "trn1" 0x0e002800 Lanes(ANY), V3, PURE;
    Trn2 "trn2" 0x0e006800 Lanes(ANY), V3, PURE;
    Zip1 "zip1" 0x0e003800 Lanes(ANY), V3, PURE;
    Zip2 "zip2" 0x0e007800 Lanes(ANY), V3, PURE;
    VRev16 "rev16" 0x0e201800 Lanes(1), V2, PURE;
    VRev32 "rev32" 0x2e200800 Lanes(1 | 2), V2, PURE;
    VRev64 "rev64" 0x0e200800 Lanes(NARROW), V2, PURE;
    Ext "ext" 0x6e000000 Whole(1), [VD, VN, VM, Number(11, 4)], PURE;
    Tbl "tbl" 0x4e000000 Whole(1), [VD, Reg(List, N), VM], PURE;
    Tbx "tbx" 0x4e001000 Whole(1), [VD, Reg(List, N), VM], PURE;
    DupLane "dup" 0x4e000400 Element(ANY), [VD, Lane(N)], PURE;
    DupInt "dup" 0x4e000c00 Element(ANY), [VD, Reg(LaneInt, N)], PURE;
    DupScalar "mov" 0x5e000400 Element(ANY), [Reg(Scalar, D), Lane(N)], PURE;
    InsInt "mov" 0x4e001c00 Element(ANY), [Lane(D), Reg(LaneInt, N)], PURE;
    InsLane "mov" 0x6e000400 Element(ANY), [Lane(D), SourceLane], PURE;
    UmovW "umov" 0x0e003c00 Element(NARROW), [Reg(W, D), Lane(N)], PURE;
    UmovX "umov" 0x4e003c00 Element(8), [Reg(X, D), Lane(N)], PURE;
    MoviBytes "movi" 0x4f00e400 Always(1), [VD, ShiftedByte], CONSTANT;
    MoviHalves "movi" 0x4f008400 Always(2), [VD, ShiftedByte], CONSTANT;
    MvniHalves "mvni" 0x6f008400 Always(2), [VD, ShiftedByte], CONSTANT;
    MoviWords "movi" 0x4f000400 Always(4), [VD, ShiftedByte], CONSTANT;
    MvniWords "mvni" 0x6f000400 Always(4), [VD, ShiftedByte], CONSTANT;
    MoviMask "movi" 0x6f00e400 Always(8), [VD, ByteMask], CONSTANT;
    FmovFloats "fmov" 0x4f00f400 Always(4), [VD, SmallFloats], CONSTANT;
    FmovDoubles "fmov" 0x6f00f400 Always(8), [VD, SmallFloats], CONSTANT;

    /// `[def]`: any integer.
    Constant "constant" 0 Pseudo, NONE, CONSTANT;
    /// `[def]`: a float with the bits of the immediate.
    FloatConstant "constant" 0 Pseudo, NONE, CONSTANT;
    /// `[def]`: the address of an anchor, or what its entry in the global offset table holds.
    AddressOf "address" 0 Pseudo, NONE, CONSTANT;
    /// `[def]`: the address of the block in the immediate, of the anchor's function.
    BlockAddress "blockaddress" 0 Pseudo, NONE, CONSTANT;
    /// `[def]`: loads a literal, or a global that never changes.
    LoadConstant "ldr" 0 Pseudo, NONE, CONSTANT;
    /// `[def]`: the `swiftself` argument, where nothing changes its register.
    Context "context" 0 Pseudo, NONE, CONSTANT;
    /// `[def]`: the address of a thread-local at an offset that the linker knows.
    LocalExec "localexec" 0 Pseudo, NONE, LOADS;
    /// `[def]`: as `LocalExec`, at an offset that the loader knows.
    InitialExec "initialexec" 0 Pseudo, NONE, LOADS;
    /// `[def x0, def x1, def x30]`: the address of any thread-local, by its descriptor.
    Descriptor "tlsdesc" 0 Pseudo, NONE, LOADS.and(SETS);
    /// `[def, mask, if set, if clear]`
    Blend "blend" 0 Pseudo, NONE, PURE;
    /// `[early def, address, value]`: a loop of exclusive accesses around the instruction in the immediate.
    AtomicUpdate "atomicrmw" 0 Pseudo, NONE, ORDERS;
    /// `[early defs, address, expected, new]`, with one or two words each. The flags say "equal" if it stored.
    CompareExchange "cmpxchg" 0 Pseudo, NONE, ORDERS.and(SETS);
    /// To the anchor, or else to the first operand.
    Call "call" 0 Pseudo, NONE, CALLS;
    Invoke "invoke" 0 Pseudo, NONE, CALLS.and(ENDS);
    TailCall "tailcall" 0 Pseudo, NONE, LEAVES;
    /// Traps, unless the immediate says that nothing can get here.
    Unreachable "unreachable" 0 Pseudo, NONE, ENDS;
    /// Compares the stack protector's slot with the secret.
    CheckGuard "checkguard" 0 Pseudo, NONE, ORDERS.and(SETS);
    /// `[def]`: the lowest address above the outgoing arguments.
    StackTop "stacktop" 0 Pseudo, NONE, STAYS;
    /// `[use]`: lowers the stack pointer to there, touching each page.
    Probe "probe" 0 Pseudo, NONE, STAYS.and(SETS);
    /// Emits nothing, and keeps memory accesses on their sides of it.
    Barrier "barrier" 0 Pseudo, NONE, ORDERS;
}

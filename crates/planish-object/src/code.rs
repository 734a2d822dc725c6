//! What a back end makes of one function. Offsets count from the start of `bytes`.

use planish_ir::{Align, Block, Constant, GlobalId, MdId};

pub struct FunctionCode {
    pub id: GlobalId,
    pub align: Align,
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// Read-only data that the code refers to. The writer shares equal entries between functions.
    pub literals: Vec<Literal>,
    /// The code offset of each target of each jump table. A table is written as 32-bit distances from its own start.
    pub jump_tables: Vec<Vec<u32>>,
    /// Where each block that a `blockaddress` names begins.
    pub block_addresses: Vec<(Block, u32)>,
    /// In order of offset. A rule holds from its offset on.
    pub unwind: Vec<(u32, UnwindRule)>,
    pub exceptions: ExceptionTable,
    /// In order of offset, each place where the `DILocation` changes.
    pub lines: Vec<(u32, MdId)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Literal {
    pub bytes: Vec<u8>,
    pub align: Align,
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u32,
    /// The target's ELF relocation type, such as `R_X86_64_PLT32`.
    pub kind: u32,
    pub target: RelocationTarget,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationTarget {
    /// Library functions are declared with `Context::declare_function`.
    Global(GlobalId),
    Literal(u32),
    JumpTable(u32),
    /// A block of any function of the module.
    BlockAddress(GlobalId, Block),
}

/// Registers have their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnwindRule {
    /// The canonical frame address is this register plus this offset.
    Frame(u16, i32),
    /// The register is saved at this offset from the canonical frame address.
    Saved(u16, i32),
    /// The register holds its caller's value again.
    Restored(u16),
    RememberState,
    RestoreState,
}

#[derive(Default)]
pub struct ExceptionTable {
    /// The invokes, in order of offset. The writer lets exceptions pass through all other code.
    pub call_sites: Vec<CallSite>,
    /// The type-info constants, null for a catch-all. The selector of entry `i` is `i + 1`.
    pub type_infos: Vec<Constant>,
}

pub struct CallSite {
    pub start: u32,
    pub end: u32,
    pub landing_pad: u32,
    pub clauses: Vec<Clause>,
    pub cleanup: bool,
}

/// Holds indices into `type_infos`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Clause {
    Catch(u32),
    Filter(Vec<u32>),
}

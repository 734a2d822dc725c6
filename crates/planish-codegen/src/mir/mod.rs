//! The machine IR: one form for every target, from selection to encoding.
//!
//! Until allocation it is in SSA form: each virtual register has one definition, which dominates its uses.
//!
//! Fixed registers are named directly, and reached by `COPY`. A physical register is live from its definition to its
//! last use in the same block. It may be read without a definition only by the copies that open a block with at most
//! one predecessor: the entry, a landing pad, or the normal successor of an invoke. Registers outside the
//! allocation order, such as the stack pointer, may be named anywhere.
//!
//! Condition flags are not modelled as registers, and never live across blocks. So what the allocator inserts
//! (`COPY`, `SWAP`, `SPILL`, `RELOAD` and rematerialized instructions) leaves the flags alone.

mod inst;
mod reg;

pub use inst::{Address, Anchor, IndexWidth, MInst, Opcode, Props};
pub use reg::{Operand, Reg, RegClass, RegSet, Role};

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use planish_ir::{Align, Block, Constant, GlobalId};
use planish_object::code::{Clause, Literal};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MBlock(u32);
entity_impl!(MBlock, "bb");

/// A piece of the stack frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

#[derive(Clone, Copy, Debug)]
pub struct SlotData {
    pub size: u64,
    pub align: Align,
    /// Made by the allocator, so its address never escapes.
    pub is_spill: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VirtualReg {
    pub class: RegClass,
    /// How much of the register a copy or spill must keep.
    pub bytes: u8,
}

#[derive(Clone, Debug)]
pub struct Phi {
    pub result: Reg,
    /// One virtual register for each distinct predecessor.
    pub inputs: SmallVec<[(MBlock, Reg); 2]>,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub target: MBlock,
    /// The share of the block's runs that leave this way.
    pub probability: f32,
}

#[derive(Clone, Debug, Default)]
pub struct MBlockData {
    pub phis: Vec<Phi>,
    /// The last one, and only it, is a `Props::TERMINATOR`. It names its targets by their index in `succs`.
    pub insts: Vec<MInst>,
    /// The targets are distinct until allocation. An invoke has its normal and then its unwind successor.
    pub succs: SmallVec<[Edge; 2]>,
    pub preds: SmallVec<[MBlock; 4]>,
    /// Runs for each run of the function.
    pub frequency: f32,
    pub loop_depth: u16,
    /// An error path or the like, which goes out of line.
    pub cold: bool,
    /// Block placement asks for the block to start at this alignment.
    pub align: Align,
    /// The IR block whose `blockaddress` is this block's. Such a block has one predecessor, and is never removed.
    pub address_of: Option<Block>,
}

/// What a landing pad catches.
pub struct Handler {
    pub clauses: Vec<Clause>,
    pub cleanup: bool,
}

pub struct MFunction {
    pub id: GlobalId,
    pub blocks: PrimaryMap<MBlock, MBlockData>,
    /// The live blocks, entry first: in reverse post-order after selection, in emission order after placement.
    pub layout: Vec<MBlock>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub literals: Vec<Literal>,
    /// For each case of a table, an index into the `succs` of the block that jumps through it.
    pub jump_tables: Vec<Vec<u32>>,
    pub handlers: Vec<Handler>,
    /// What the clauses of the handlers index.
    pub type_infos: Vec<Constant>,
    /// The blocks whose address is taken, but that no `indirectbr` can reach.
    pub unreached_blocks: Vec<Block>,
    /// Calls `setjmp` or the like, so a spill slot must keep its value for a second return.
    pub returns_twice: bool,
    /// Set by the allocator: every physical register that an operand writes.
    pub written: RegSet,
    virtuals: Vec<VirtualReg>,
}

impl MFunction {
    pub fn new(id: GlobalId) -> Self {
        Self {
            id,
            blocks: PrimaryMap::new(),
            layout: Vec::new(),
            slots: PrimaryMap::new(),
            literals: Vec::new(),
            jump_tables: Vec::new(),
            handlers: Vec::new(),
            type_infos: Vec::new(),
            unreached_blocks: Vec::new(),
            returns_twice: false,
            written: RegSet::EMPTY,
            virtuals: Vec::new(),
        }
    }

    #[inline]
    pub fn new_reg(&mut self, class: RegClass, bytes: u8) -> Reg {
        self.virtuals.push(VirtualReg { class, bytes });
        Reg::from_virtual_index(self.virtuals.len() - 1)
    }

    /// Takes back a register that nothing names, if it is the newest.
    #[inline]
    pub fn discard_reg(&mut self, reg: Reg) {
        if reg.virtual_index() + 1 == self.virtuals.len() {
            self.virtuals.pop();
        }
    }

    #[inline]
    pub fn virtual_count(&self) -> usize {
        self.virtuals.len()
    }

    #[inline]
    pub fn virtual_reg(&self, reg: Reg) -> VirtualReg {
        self.virtuals[reg.virtual_index()]
    }

    pub fn virtual_regs(&self) -> impl Iterator<Item = VirtualReg> {
        self.virtuals.iter().copied()
    }

    /// A block that is not in the layout yet.
    pub fn new_block(&mut self, frequency: f32) -> MBlock {
        self.blocks.push(MBlockData { frequency, ..MBlockData::default() })
    }

    pub fn add_edge(&mut self, from: MBlock, target: MBlock, probability: f32) {
        self.blocks[from].succs.push(Edge { target, probability });
        self.blocks[target].preds.push(from);
    }

    pub fn entry(&self) -> MBlock {
        MBlock::new(0)
    }
}

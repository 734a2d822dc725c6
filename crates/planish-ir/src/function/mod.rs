//! A function body: flat tables of values and blocks.
//!
//! Arguments, constants and instructions are all rows of one table, so an instruction is its own result. Ids are
//! never reused, and an erased value keeps its row.

mod annotations;
mod cfg;
mod copy;
mod edit;
mod read;

pub use annotations::{DebugArg, DebugRecord};
pub use edit::Place;
pub use read::{Cursor, Use};

use crate::{Attachment, Constant, Context, Flags, GlobalId, Intrinsic, MdId, Op, Type, TypeKind, Word};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// What a function may hold. A bit is set when the first such value is made, and never cleared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    Alloca,
    Store,
    Switch,
    Invoke,
    /// A `half` or `bfloat`, or a vector of them.
    Half,
    Vector,
    Aggregate,
    /// An integer whose width is not 1, 8, 16, 32 or 64.
    OddInt,
    /// A pointer outside address space 0.
    AddressSpace,
}

/// The end of a use list.
const NO_USE: u32 = u32::MAX;

/// The bits of `Row::state`.
mod state {
    pub const CONSTANT: u8 = 1;
    /// A constant expression, whose compound id is in `order`.
    pub const EXPRESSION: u8 = 2;
    pub const ERASED: u8 = 4;
    /// The operands have room up to the next power of two.
    pub const GROWN: u8 = 8;
    pub const TOUCHED: u8 = 16;
    pub const HAS_BUNDLES: u8 = 32;
    /// Debug records stand before it, or name it.
    pub const DEBUG: u8 = 64;
}

#[derive(Clone)]
struct Row {
    op: Op,
    ty: Type,
    flags: Flags,
    state: u8,
    attachment_count: u8,
    first_attachment: u32,
    first_operand: u32,
    operand_count: u32,
    /// Constants have no use lists.
    first_use: u32,
    use_count: u32,
    block: PackedOption<Block>,
    prev: PackedOption<Value>,
    /// Kept when the instruction is erased, so that a cursor standing on it can go on.
    next: PackedOption<Value>,
    /// Increases along a block, with gaps.
    order: u32,
    loc: PackedOption<MdId>,
}

/// The use-list entry of the operand at the same index.
#[derive(Clone, Copy)]
struct Link {
    user: Value,
    prev: u32,
    next: u32,
    /// For a phi, the block that the operand comes from.
    from: Block,
}

#[derive(Clone, Default)]
struct BlockData {
    first: PackedOption<Value>,
    last: PackedOption<Value>,
    prev: PackedOption<Block>,
    next: PackedOption<Block>,
    /// One entry for each edge.
    succs: SmallVec<[Block; 4]>,
    preds: SmallVec<[Block; 4]>,
    erased: bool,
    address_taken: bool,
}

#[derive(Clone)]
pub struct Function {
    id: GlobalId,
    arg_count: u32,
    rows: Vec<Row>,
    operands: Vec<Value>,
    links: Vec<Link>,
    constants: FxHashMap<Constant, Value>,
    blocks: Vec<BlockData>,
    first_block: PackedOption<Block>,
    last_block: PackedOption<Block>,
    /// Runs are never changed in place, so instructions can share them.
    attachments: Vec<Attachment>,
    /// The tag and operand count of each bundle of a call.
    bundles: FxHashMap<Value, SmallVec<[(Word, u32); 1]>>,
    value_names: FxHashMap<Value, Box<[u8]>>,
    block_names: FxHashMap<Block, Box<[u8]>>,
    debug_records: FxHashMap<Value, Vec<DebugRecord>>,
    /// What replaced a value that a debug record names.
    debug_replacements: FxHashMap<Value, Value>,
    /// `None` until someone asks for it.
    touched: Option<Vec<Value>>,
    version: u64,
    cfg_version: u64,
    holds: u16,
    intrinsics: [u64; Intrinsic::COUNT.div_ceil(64)],
}

impl Function {
    /// A body with the arguments of function `id`, and no blocks.
    pub fn new(cx: &Context, id: GlobalId) -> Self {
        let params = &cx.signature(cx.global(id).ty).params;
        let mut function = Self {
            id,
            arg_count: params.len() as u32,
            rows: Vec::new(),
            operands: Vec::new(),
            links: Vec::new(),
            constants: FxHashMap::default(),
            blocks: Vec::new(),
            first_block: None.into(),
            last_block: None.into(),
            attachments: Vec::new(),
            bundles: FxHashMap::default(),
            value_names: FxHashMap::default(),
            block_names: FxHashMap::default(),
            debug_records: FxHashMap::default(),
            debug_replacements: FxHashMap::default(),
            touched: None,
            version: 0,
            cfg_version: 0,
            holds: 0,
            intrinsics: Default::default(),
        };
        for (index, &ty) in params.iter().enumerate() {
            function.create(Op::Arg(index as u32), ty, &[]);
        }
        function
    }

    /// Makes room for about this many more instructions.
    pub fn reserve(&mut self, instructions: usize) {
        self.rows.reserve(instructions + instructions / 2);
        self.operands.reserve(instructions * 2);
        self.links.reserve(instructions * 2);
        self.constants.reserve(instructions.min(256) / 2);
    }

    pub fn id(&self) -> GlobalId {
        self.id
    }

    pub(crate) fn set_id(&mut self, id: GlobalId) {
        self.id = id;
    }

    /// Whether some constant that the function has ever used names a global that `accept` picks.
    pub fn may_name(&self, cx: &Context, accept: impl Fn(GlobalId) -> bool) -> bool {
        let mut found = false;
        self.constants.keys().for_each(|&constant| cx.visit_globals(constant, &mut |id| found |= accept(id)));
        found
    }

    /// Changes with every edit.
    #[inline]
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Changes with every edit of the blocks or edges.
    #[inline]
    pub fn cfg_version(&self) -> u64 {
        self.cfg_version
    }

    pub fn may_hold(&self, what: Holds) -> bool {
        self.holds >> what as u16 & 1 != 0
    }

    pub fn may_call(&self, intrinsic: Intrinsic) -> bool {
        self.intrinsics[intrinsic as usize / 64] >> (intrinsic as usize % 64) & 1 != 0
    }

    #[inline]
    fn note_contents(&mut self, op: Op, ty: Type) {
        let bit = |what: Holds| 1 << what as u16;
        self.holds |= match op {
            Op::Alloca(..) => bit(Holds::Alloca),
            Op::Store(_) => bit(Holds::Store),
            Op::Switch => bit(Holds::Switch),
            Op::Invoke(_) => bit(Holds::Invoke),
            Op::Global(_, Some(intrinsic)) => {
                self.intrinsics[intrinsic as usize / 64] |= 1 << (intrinsic as usize % 64);
                0
            }
            _ => 0,
        };
        self.holds |= match ty.kind() {
            TypeKind::Int if !matches!(ty.scalar_bits(), 1 | 8 | 16 | 32 | 64) => bit(Holds::OddInt),
            TypeKind::Half | TypeKind::BFloat => bit(Holds::Half),
            TypeKind::Ptr if ty.scalar() != Type::PTR => bit(Holds::AddressSpace),
            TypeKind::Array | TypeKind::Struct => bit(Holds::Aggregate),
            _ => 0,
        };
        self.holds |= u16::from(ty.is_vector()) << Holds::Vector as u16;
    }

    #[inline]
    fn row(&self, value: Value) -> &Row {
        &self.rows[value.index()]
    }

    #[inline]
    fn row_mut(&mut self, value: Value) -> &mut Row {
        &mut self.rows[value.index()]
    }

    #[inline]
    fn data(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }

    #[inline]
    fn data_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_fills_one_cache_line() {
        assert_eq!(size_of::<super::Row>(), 64);
    }
}

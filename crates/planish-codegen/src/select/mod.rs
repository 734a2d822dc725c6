//! What instruction selection does alike on every target. It works straight from legalized SSA.
//!
//! Blocks and their instructions are visited last to first. An instruction is selected only if it has an effect or if
//! a user asked for its register, so whatever its users fold into themselves vanishes without more ado.
//!
//! A target's selector wraps a [`Selection`], and implements [`Select`] and [`SelectCalls`].

mod blocks;
mod calls;
mod constants;
mod control;
mod convention;
mod emit;
mod guard;
mod patterns;
mod walk;

pub use calls::{Moves, SelectCalls};
pub use constants::{Bytes, repeated};
pub use convention::{Convention, Entry, Location, Taken, uses_int_registers};
pub use emit::{Mem, def, mover, moves, read, tied};
pub use patterns::{Fused, Sum, assembly_statements, splat_source};
pub use walk::{Select, select_function};

use crate::frame::FrameNeeds;
use crate::legalize::part_index;
use crate::mir::{MBlock, MFunction, MInst, Reg, RegClass, Slot};
use planish_analysis::control::{BlockFrequencies, Loops};
use planish_ir::{Block, Context, DomTree, EntityRef, Error, Function, Intrinsic, MdId, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many casts, offsets and the like a pattern looks through.
pub const MAX_DEPTH: usize = 6;

pub struct Selection<'a> {
    pub f: &'a Function,
    pub cx: &'a Context,
    pub loops: &'a Loops,
    pub frequencies: &'a BlockFrequencies,
    tree: &'a DomTree,
    pub optimize: bool,
    pub out: MFunction,
    pub frame: FrameNeeds,
    pub entry: Entry,
    /// The register of each value that some user has asked for.
    regs: Vec<Option<Reg>>,
    blocks: Vec<MBlock>,
    /// For each block, the constants to make just before its terminator.
    closing_constants: Vec<Vec<(Value, Reg)>>,
    /// The blocks that stand on edges, to make the constants of phis there.
    detours: FxHashMap<(Block, Block), MBlock>,
    hoisted: FxHashMap<(Block, Value), Reg>,
    slots: FxHashMap<Value, Slot>,
    literals: FxHashMap<Bytes, u32>,
    /// The current block's code: a run for each instruction, with the runs in reverse order.
    pub code: Vec<MInst>,
    run_starts: Vec<usize>,
    /// Registers from this one on were made for the current run.
    first_fresh: usize,
    pub block: Block,
    /// The position of the last instruction before the current one that a load must not move past, if known.
    barrier: Option<u32>,
    pub current: Value,
    pub loc: Option<MdId>,
    /// A call that the block's return has made into a jump.
    pub tail_call: Option<Value>,
    fault: Option<Error>,
}

/// The bytes of a value of a legal type that matter.
#[inline]
pub fn bytes(ty: Type) -> u8 {
    match ty.scalar_bits() {
        0 => 8,
        1 => 1,
        80 => 16,
        bits => (bits / 8 * ty.lanes().max(1)) as u8,
    }
}

#[inline]
pub fn class(ty: Type) -> RegClass {
    if ty.is_vector() || ty.has_floats() { RegClass::Vector } else { RegClass::Int }
}

impl<'a> Selection<'a> {
    pub fn new(
        f: &'a Function,
        cx: &'a Context,
        (tree, loops, frequencies): (&'a DomTree, &'a Loops, &'a BlockFrequencies),
        optimize: bool,
    ) -> Self {
        Self {
            f,
            cx,
            loops,
            frequencies,
            tree,
            optimize,
            out: MFunction::new(f.id()),
            frame: FrameNeeds::default(),
            entry: Entry::default(),
            regs: vec![None; f.value_count()],
            blocks: vec![MBlock::new(0); f.block_count()],
            closing_constants: vec![Vec::new(); f.block_count()],
            detours: FxHashMap::default(),
            hoisted: FxHashMap::default(),
            slots: FxHashMap::default(),
            literals: FxHashMap::default(),
            code: Vec::with_capacity(32),
            run_starts: Vec::with_capacity(32),
            first_fresh: 0,
            block: f.entry(),
            barrier: None,
            current: f.terminator(f.entry()),
            loc: None,
            tail_call: None,
            fault: None,
        }
    }

    /// Notes that the function cannot be compiled. Selection goes on to the end of the block.
    #[cold]
    pub fn refuse(&mut self, construct: impl std::fmt::Display) {
        self.fault.get_or_insert_with(|| Error::unsupported(construct));
    }

    #[cold]
    pub fn refuse_instruction(&mut self, inst: Value) {
        self.refuse(format!("`{}` of type {}", self.f.op(inst).keyword(), self.cx.type_name(self.f.ty(inst))));
    }

    #[cold]
    pub fn refuse_assembly(&mut self, text: &str) {
        self.refuse(format!("the inline assembly {:?}", text.chars().take(60).collect::<String>()));
    }

    #[inline]
    pub fn has_effect(&self, inst: Value, op: Op) -> bool {
        match op {
            Op::Load(access) => !access.is_unordered(),
            Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Fence(..) | Op::LandingPad { .. } => true,
            Op::Call(_) => match self.f.intrinsic(inst) {
                Some(Intrinsic::Unknown) => self.f.call_args(inst).is_empty() || self.f.ty(inst) == Type::VOID,
                intrinsic => !intrinsic.is_some_and(Intrinsic::is_pure),
            },
            _ => false,
        }
    }

    #[inline]
    pub fn is_wanted(&self, value: Value) -> bool {
        self.regs[value.index()].is_some()
    }

    /// Has an instruction selected for what it leaves in the flags, even if none of its parts is wanted.
    pub fn want(&mut self, whole: Value) {
        self.regs[whole.index()].get_or_insert(Reg::from_index(0));
    }

    #[inline]
    pub fn new_reg(&mut self, ty: Type) -> Reg {
        match class(ty) {
            RegClass::Int => self.out.new_reg(RegClass::Int, 8),
            class => self.out.new_reg(class, bytes(ty).max(4)),
        }
    }

    #[inline]
    pub fn own_reg(&mut self, value: Value) -> Reg {
        if let Some(reg) = self.regs[value.index()] {
            return reg;
        }
        let reg = self.new_reg(self.f.ty(value));
        self.regs[value.index()] = Some(reg);
        self.first_fresh = self.out.virtual_count();
        if let Op::ExtractValue(_) = self.f.op(value) {
            // The instruction that makes the parts has no register, but must know that it is wanted.
            self.regs[self.f.operand(value, 0).index()] = Some(reg);
        }
        reg
    }

    #[inline]
    pub fn is_made_anywhere(&self, value: Value) -> bool {
        self.f.is_constant(value) || self.f.is_static_alloca(value) || self.entry.pinned == Some(value)
    }

    #[inline]
    pub fn define(&mut self, value: Value, result: Reg) {
        if let Some(reg) = self.regs[value.index()] {
            self.move_result(result, reg);
        }
    }

    /// Makes `reg` hold `result`: by renaming, if that is what the current run's last instruction defines.
    #[inline]
    fn move_result(&mut self, result: Reg, reg: Reg) {
        let is_fresh = result.is_virtual() && result.virtual_index() >= self.first_fresh;
        match self.code.last_mut().and_then(|last| last.operands.first_mut()) {
            Some(first) if is_fresh && first.is_def() && first.reg() == result => {
                first.set_reg(reg);
                self.out.discard_reg(result);
            }
            _ => self.copy(reg, result),
        }
    }

    #[inline]
    fn begin_run(&mut self) {
        self.run_starts.push(self.code.len());
        self.first_fresh = self.out.virtual_count();
    }

    /// The wanted parts of an instruction that has several results, each with its index.
    pub fn wanted_parts(&self, whole: Value) -> SmallVec<[(usize, Value); 4]> {
        let wanted = self.f.users(whole).filter(|&user| self.is_wanted(user));
        let mut parts: SmallVec<[_; 4]> =
            wanted.filter_map(|user| Some((part_index(self.f, self.cx, user)?, user))).collect();
        parts.sort_unstable();
        parts
    }
}

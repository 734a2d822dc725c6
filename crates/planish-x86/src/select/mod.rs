//! Instruction selection, straight from legalized SSA.
//!
//! Blocks and their instructions are visited last to first. An instruction is selected only if it has an effect or if
//! a user asked for its register, so whatever its users fold into themselves vanishes without more ado.

mod address;
mod arguments;
mod atomics;
mod blocks;
mod builtins;
mod calls;
mod conditions;
mod constants;
mod control;
mod emit;
mod floats;
mod guard;
mod integers;
mod intrinsics;
mod lanes;
mod masks;
mod memory;
mod multiply;
mod shuffles;
mod vectors;
mod x87;

pub use builtins::builtin;

use crate::legality::X86Legality;
use crate::machine::X86Machine;
use crate::peephole;
use crate::regs::{BASE_POINTER, INT_ORDER, R13, RBP};
use planish_analysis::control::{BlockFrequencies, Loops};
use planish_codegen::legalize::part_index;
use planish_codegen::mir::{MBlock, MFunction, MInst, Opcode, Props, Reg, RegClass, Slot};
use planish_ir::{
    Attr, AttrSlot, BinOp, Block, CastOp, Context, DomTree, EntityRef, Error, Function, Intrinsic, MdId, Op, Result,
    Type, Value,
};
use planish_pass::Analyses;
use planish_target::Feature;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many casts, offsets and the like a pattern looks through.
const MAX_DEPTH: usize = 6;

struct Selector<'a> {
    f: &'a Function,
    cx: &'a Context,
    target: X86Legality,
    tree: &'a DomTree,
    loops: &'a Loops,
    frequencies: &'a BlockFrequencies,
    out: MFunction,
    machine: X86Machine,
    /// The register of each value that some user has asked for.
    regs: Vec<Option<Reg>>,
    blocks: Vec<MBlock>,
    /// For each block, the constants to make just before its terminator.
    closing_constants: Vec<Vec<(Value, Reg)>>,
    /// The blocks that stand on edges, to make the constants of phis there.
    detours: FxHashMap<(Block, Block), MBlock>,
    hoisted: FxHashMap<(Block, Value), Reg>,
    slots: FxHashMap<Value, Slot>,
    literals: FxHashMap<SmallVec<[u8; 32]>, u32>,
    x87_scratch: Option<Slot>,
    entry: arguments::Entry,
    /// The current block's code: a run for each instruction, with the runs in reverse order.
    code: Vec<MInst>,
    run_starts: Vec<usize>,
    /// Registers from this one on were made for the current run.
    first_fresh: usize,
    block: Block,
    /// The position of the last instruction before the current one that a load must not move past, if known.
    barrier: Option<u32>,
    current: Value,
    loc: Option<MdId>,
    /// A call that the block's return has made into a jump.
    tail_call: Option<Value>,
    fault: Option<Error>,
}

pub fn select(f: &Function, cx: &Context, analyses: &mut Analyses, optimize: bool) -> Result<(MFunction, X86Machine)> {
    let (tree, loops) = (analyses.get::<DomTree>(f, cx), analyses.get::<Loops>(f, cx));
    let (frequencies, features) = (analyses.get::<BlockFrequencies>(f, cx), analyses.features(f, cx));
    let mut this = Selector {
        f,
        cx,
        target: X86Legality::new(f, cx, features),
        tree: &tree,
        loops: &loops,
        frequencies: &frequencies,
        out: MFunction::new(f.id()),
        machine: X86Machine { features, optimize, ..X86Machine::default() },
        regs: vec![None; f.value_count()],
        blocks: vec![MBlock::new(0); f.block_count()],
        closing_constants: vec![Vec::new(); f.block_count()],
        detours: FxHashMap::default(),
        hoisted: FxHashMap::default(),
        slots: FxHashMap::default(),
        literals: FxHashMap::default(),
        x87_scratch: None,
        entry: arguments::Entry::default(),
        code: Vec::with_capacity(32),
        run_starts: Vec::with_capacity(32),
        first_fresh: 0,
        block: f.entry(),
        barrier: None,
        current: f.terminator(f.entry()),
        loc: None,
        tail_call: None,
        fault: None,
    };
    this.assign_parameters()?;
    this.pin_context();
    this.plan_guard();
    this.make_blocks();
    for &block in loops.order().iter().rev() {
        this.select_block(block);
        if let Some(fault) = this.fault {
            return Err(fault);
        }
    }
    this.settle_frame()?;
    Ok((this.out, this.machine))
}

/// The bytes of a value of a legal type that matter.
#[inline]
fn bytes(ty: Type) -> u8 {
    match ty.scalar_bits() {
        0 => 8,
        1 => 1,
        80 => 16,
        bits => (bits / 8 * ty.lanes().max(1)) as u8,
    }
}

#[inline]
fn class(ty: Type) -> RegClass {
    if ty.is_vector() || ty.has_floats() { RegClass::Vector } else { RegClass::Int }
}

impl<'a> Selector<'a> {
    fn has(&self, feature: Feature) -> bool {
        self.target.features.has(feature)
    }

    /// Notes that the function cannot be compiled. Selection goes on to the end of the block.
    #[cold]
    fn refuse(&mut self, construct: impl std::fmt::Display) {
        self.fault.get_or_insert_with(|| Error::unsupported(construct));
    }

    fn settle_frame(&mut self) -> Result<()> {
        let (attrs, frame) = (self.f.own_attrs(self.cx, AttrSlot::Function), &mut self.machine.frame);
        if attrs.has(Attr::Naked) {
            return Err(Error::unsupported("a `naked` function"));
        }
        let asked =
            attrs.string("frame-pointer").is_some_and(|kind| kind != "none" && (kind != "non-leaf" || frame.has_calls));
        frame.has_frame_pointer |= asked || frame.is_dynamic || frame.is_realigned();
        frame.may_use_red_zone = !attrs.has(Attr::NoRedZone);
        frame.probes = attrs.string("probe-stack").is_some();
        let reserved = [
            (RBP, frame.has_frame_pointer),
            (BASE_POINTER, frame.has_base_pointer()),
            (R13, self.entry.pinned.is_some()),
        ];
        self.machine.int_order = INT_ORDER.into_iter().filter(|&reg| !reserved.contains(&(reg, true))).collect();
        let reached: rustc_hash::FxHashSet<Block> =
            self.out.blocks.values().filter_map(|data| data.address_of).collect();
        let is_unreached = |block: &Block| self.f.is_address_taken(*block) && !reached.contains(block);
        self.machine.unreached_blocks = self.f.blocks().filter(is_unreached).collect();
        Ok(())
    }

    #[inline]
    fn begin_run(&mut self) {
        self.run_starts.push(self.code.len());
        self.first_fresh = self.out.virtual_count();
    }

    fn select_block(&mut self, block: Block) {
        let f = self.f;
        let terminator = f.terminator(block);
        (self.block, self.barrier, self.current, self.loc) = (block, None, terminator, f.loc(terminator));
        self.begin_run();
        self.terminator(terminator);
        for (constant, reg) in std::mem::take(&mut self.closing_constants[block.index()]) {
            self.begin_run();
            if f.is_undef_or_poison(constant) && f.ty(constant) != Type::I1 {
                self.code.push(MInst::new(Opcode::UNDEF, 0, Props::NONE, &[emit::def(reg)]));
            } else {
                let made = self.materialize(constant);
                self.move_result(made, reg);
            }
        }
        for inst in f.insts_rev(block).skip(1) {
            let op = f.op(inst);
            if (self.is_wanted(inst) || self.has_effect(inst, op)) && !matches!(op, Op::Phi | Op::Arg(_)) {
                if self.barrier.is_some_and(|barrier| f.position(inst) <= barrier) {
                    self.barrier = None;
                }
                (self.current, self.loc) = (inst, f.loc(inst));
                self.begin_run();
                if let Some(result) = self.instruction(inst, op) {
                    self.define(inst, result);
                }
            }
        }
        self.begin_run();
        self.open_block(block);
        let mut insts = Vec::with_capacity(self.code.len());
        while let Some(start) = self.run_starts.pop() {
            match self.code.len() - start {
                0 => {}
                1 => insts.push(self.code.pop().expect("the run has an instruction")),
                _ => insts.extend(self.code.drain(start..)),
            }
        }
        if self.machine.optimize {
            peephole::drop_repeated_compares(&mut insts);
        }
        self.out.blocks[self.blocks[block.index()]].insts = insts;
    }

    #[inline]
    fn has_effect(&self, inst: Value, op: Op) -> bool {
        match op {
            Op::Load(access) => !access.is_unordered(),
            Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Fence(..) | Op::LandingPad { .. } => true,
            Op::Call(_) => match self.f.intrinsic(inst) {
                Some(Intrinsic::Unknown) => self.f.call_args(inst).is_empty(),
                intrinsic => !intrinsic.is_some_and(Intrinsic::is_pure),
            },
            _ => false,
        }
    }

    #[inline]
    fn is_wanted(&self, value: Value) -> bool {
        self.regs[value.index()].is_some()
    }

    /// What a cast gives, if that is the same register as its operand.
    #[inline]
    fn alias_of(&self, value: Value) -> Option<Value> {
        let f = self.f;
        let Op::Cast(op) = f.op(value) else { return None };
        let (source, ty) = (f.operand(value, 0), f.ty(value));
        let is_same = match op {
            CastOp::PtrToInt | CastOp::IntToPtr | CastOp::AddrSpaceCast => true,
            CastOp::BitCast => class(ty) == class(f.ty(source)) && bytes(ty) == bytes(f.ty(source)),
            CastOp::Trunc => ty != Type::I1 && !ty.is_vector(),
            CastOp::ZExt => !ty.is_vector() && self.is_zero_extended(source, true),
            _ => false,
        };
        is_same.then_some(source)
    }

    /// Whether the whole register of an integer holds its zero extension.
    fn is_zero_extended(&self, value: Value, through_phi: bool) -> bool {
        let (f, ty) = (self.f, self.f.ty(value));
        match f.op(value) {
            Op::Int(_) | Op::Load(_) => true,
            Op::Cast(CastOp::ZExt) => f.ty(f.operand(value, 0)) != Type::I32,
            Op::Binary(BinOp::LShr) => true,
            Op::Binary(BinOp::And)
                if f.as_unsigned(f.operand(value, 1)).is_some() && !f.is_constant(f.operand(value, 0)) =>
            {
                true
            }
            Op::Binary(_) | Op::Cast(CastOp::SExt) | Op::Select => ty == Type::I32,
            Op::Call(_) if ty == Type::I32 => match f.intrinsic(value) {
                Some(Intrinsic::FShl | Intrinsic::FShr) => {
                    f.as_unsigned(f.operand(value, 3)).is_some_and(|amount| amount % 32 != 0)
                }
                intrinsic => matches!(intrinsic, Some(Intrinsic::CtPop | Intrinsic::BSwap | Intrinsic::Abs)),
            },
            Op::Phi if through_phi && f.operands(value).len() <= 4 => {
                f.operands(value).iter().all(|&input| self.is_zero_extended(input, false))
            }
            _ => false,
        }
    }

    /// The value whose register `value` shares.
    #[inline]
    fn root(&self, mut value: Value) -> Value {
        for _ in 0..MAX_DEPTH {
            let Some(source) = self.alias_of(value) else { break };
            value = source;
        }
        value
    }

    /// As `root`, through casts that keep every bit and its meaning.
    #[inline]
    fn peel(&self, mut value: Value) -> Value {
        for _ in 0..MAX_DEPTH {
            match self.f.op(value) {
                Op::Cast(CastOp::Trunc | CastOp::ZExt) => break,
                Op::Cast(CastOp::PtrToInt) if self.f.ty(value) != Type::I64 => break,
                _ => {}
            }
            let Some(source) = self.alias_of(value) else { break };
            value = source;
        }
        value
    }

    #[inline]
    fn new_reg(&mut self, ty: Type) -> Reg {
        match class(ty) {
            RegClass::Int => self.out.new_reg(RegClass::Int, 8),
            class => self.out.new_reg(class, bytes(ty).max(4)),
        }
    }

    #[inline]
    fn own_reg(&mut self, value: Value) -> Reg {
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
    fn is_made_anywhere(&self, value: Value) -> bool {
        self.f.is_constant(value) || self.f.is_static_alloca(value) || self.entry.pinned == Some(value)
    }

    /// A register that holds `value`. For a constant this emits code, which may change the flags.
    #[inline]
    fn reg(&mut self, value: Value) -> Reg {
        let value = self.root(value);
        if self.is_made_anywhere(value) { self.constant(value) } else { self.own_reg(value) }
    }

    fn reg_at_end(&mut self, block: Block, value: Value) -> Reg {
        let value = self.root(value);
        if !self.is_made_anywhere(value) {
            return self.own_reg(value);
        }
        let reg = self.new_reg(self.f.ty(value));
        self.first_fresh = self.out.virtual_count();
        self.closing_constants[block.index()].push((value, reg));
        reg
    }

    #[inline]
    fn define(&mut self, value: Value, result: Reg) {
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

    /// The wanted parts of an instruction that has several results, each with its index.
    fn wanted_parts(&self, whole: Value) -> SmallVec<[(usize, Value); 4]> {
        let wanted = self.f.users(whole).filter(|&user| self.is_wanted(user));
        let mut parts: SmallVec<[_; 4]> =
            wanted.filter_map(|user| Some((part_index(self.f, self.cx, user)?, user))).collect();
        parts.sort_unstable();
        parts
    }

    /// Gives the wanted parts of `whole` what `make` returns for their indices.
    fn define_parts(&mut self, whole: Value, mut make: impl FnMut(&mut Self, usize) -> Reg) {
        for (index, part) in self.wanted_parts(whole) {
            let (result, reg) = (make(self, index), self.own_reg(part));
            self.copy(reg, result);
        }
    }

    /// Selects an instruction, or a constant expression. Gives its result, unless it has none or has defined its own.
    fn instruction(&mut self, inst: Value, op: Op) -> Option<Reg> {
        let (f, ty) = (self.f, self.f.ty(inst));
        Some(match op {
            Op::Load(access) => self.load(inst, access),
            Op::Store(access) => return self.store(inst, access),
            Op::Call(_) => return self.call(inst),
            Op::Gep(_) => self.address_value(inst),
            Op::ExtractValue(_) => return None,
            Op::Cast(_) if self.alias_of(inst).is_some() => self.reg(f.operand(inst, 0)),
            Op::Freeze => self.reg(f.operand(inst, 0)),
            Op::Binary(op) if op.is_float() => self.float_binary(inst, op),
            Op::FNeg => self.float_negate(f.operand(inst, 0)),
            Op::Select if !f.ty(f.operand(inst, 0)).is_vector() => self.select(inst),
            Op::Cast(CastOp::BitCast) => self.move_between_classes(f.operand(inst, 0), ty),
            Op::ExtractElement => self.extract_element(inst),
            Op::InsertElement => self.insert_element(inst),
            Op::Shuffle(mask) => self.shuffle_instruction(inst, self.cx.indices(mask)),
            Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select if ty.is_vector() => {
                self.vector_operation(inst)
            }
            Op::Binary(op) => return self.integer_binary(inst, op),
            Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)) => self.integer_cast(inst, op),
            Op::Cast(op) => self.float_cast(inst, op),
            Op::ICmp(_) | Op::FCmp(_) => {
                let condition = self.compare(inst, true);
                self.set(condition)
            }
            Op::Alloca(element, align) => self.dynamic_alloca(inst, element, align),
            Op::AtomicRmw(op, _) => return self.atomic_update(inst, op),
            Op::CmpXchg { .. } => return self.compare_exchange(inst),
            Op::Fence(ordering, scope) => return self.fence(ordering, scope),
            Op::LandingPad { .. } => return self.landing_pad(inst),
            _ => {
                self.refuse(format!("`{}` of type {}", op.keyword(), self.cx.type_name(ty)));
                return None;
            }
        })
    }
}

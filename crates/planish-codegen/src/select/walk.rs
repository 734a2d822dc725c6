//! The walk over a function, and how a value comes by its register.

use super::{MAX_DEPTH, SelectCalls, Selection, blocks, bytes, class, def};
use crate::mir::{MInst, Opcode, Props, Reg};
use planish_ir::{Attr, AttrSlot, Block, CastOp, EntityRef, Error, Op, Result, Type, Value};
use rustc_hash::FxHashSet;
use std::ops::DerefMut;

pub trait Select<'a>: DerefMut<Target = Selection<'a>> + Sized {
    /// Selects an instruction, or a constant expression. Gives its result, unless it has none or has defined its own.
    fn instruction(&mut self, inst: Value, op: Op) -> Option<Reg>;

    fn terminator(&mut self, inst: Value);

    /// Emits the code for a value that can be made anywhere.
    fn materialize(&mut self, value: Value) -> Reg;

    /// Whether a constant is better made where it is used than kept in a register around the current loop.
    fn is_cheap_here(&self, constant: Value) -> bool;

    /// Whether the whole register of an integer holds its zero extension.
    fn is_zero_extended(&self, value: Value, through_phi: bool) -> bool;

    /// Improves the finished code of a block, when optimizing.
    fn polish(&mut self, insts: &mut Vec<MInst>);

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
        let ty = self.f.ty(value);
        let reg = self.new_reg(ty);
        self.first_fresh = self.out.virtual_count();
        self.closing_constants[block.index()].push((value, reg));
        reg
    }

    /// Gives the wanted parts of `whole` what `make` returns for their indices.
    fn define_parts(&mut self, whole: Value, mut make: impl FnMut(&mut Self, usize) -> Reg) {
        for (index, part) in self.wanted_parts(whole) {
            let (result, reg) = (make(self, index), self.own_reg(part));
            self.copy(reg, result);
        }
    }

    /// A register with a value that can be made anywhere.
    fn constant(&mut self, value: Value) -> Reg {
        // Calls clobber most registers, and their arguments must be moved into place anyway.
        let is_for_call = self.f.op(self.current).call_info().is_some() && self.f.intrinsic(self.current).is_none();
        let is_trivial = self.f.is_undef_or_poison(value) || !self.f.is_constant(value) || self.is_cheap_here(value);
        let Some(block) = self.hoisting_target().filter(|_| !is_for_call && !is_trivial) else {
            return self.materialize(value);
        };
        if let Some(&reg) = self.hoisted.get(&(block, value)) {
            return reg;
        }
        let reg = self.reg_at_end(block, value);
        self.hoisted.insert((block, value), reg);
        reg
    }
}

/// Fills in the selector's machine function and the needs of its frame.
pub fn select_function<'a>(this: &mut impl SelectCalls<'a>) -> Result<()> {
    let (f, attrs) = (this.f, this.f.own_attrs(this.cx, AttrSlot::Function));
    this.assign_parameters()?;
    this.plan_guard();
    blocks::make_blocks(this);
    for &block in this.loops.order().iter().rev() {
        select_block(this, block);
        this.fault.take().map_or(Ok(()), Err)?;
    }
    if attrs.has(Attr::Naked) {
        return Err(Error::unsupported("a `naked` function"));
    }
    this.frame.heed(attrs);
    let reached: FxHashSet<Block> = this.out.blocks.values().filter_map(|data| data.address_of).collect();
    this.out.unreached_blocks =
        f.blocks().filter(|block| f.is_address_taken(*block) && !reached.contains(block)).collect();
    Ok(())
}

fn select_block<'a>(this: &mut impl SelectCalls<'a>, block: Block) {
    let f = this.f;
    let terminator = f.terminator(block);
    (this.block, this.barrier, this.current, this.loc) = (block, None, terminator, f.loc(terminator));
    this.begin_run();
    this.terminator(terminator);
    for (constant, reg) in std::mem::take(&mut this.closing_constants[block.index()]) {
        this.begin_run();
        if f.is_undef_or_poison(constant) && f.ty(constant) != Type::I1 {
            this.code.push(MInst::new(Opcode::UNDEF, 0, Props::NONE, &[def(reg)]));
        } else {
            let made = this.materialize(constant);
            this.move_result(made, reg);
        }
    }
    for inst in f.insts_rev(block).skip(1) {
        let op = f.op(inst);
        if (this.is_wanted(inst) || this.has_effect(inst, op)) && !matches!(op, Op::Phi | Op::Arg(_)) {
            if this.barrier.is_some_and(|barrier| f.position(inst) <= barrier) {
                this.barrier = None;
            }
            (this.current, this.loc) = (inst, f.loc(inst));
            this.begin_run();
            if let Some(result) = this.instruction(inst, op) {
                this.define(inst, result);
            }
        }
    }
    // The entry, and the normal successor of an invoke, start by taking values from their registers.
    this.begin_run();
    if block == f.entry() {
        this.loc = None;
        this.receive_parameters();
    } else if let Some(pred) = f.single_pred(block)
        && matches!(f.op(f.terminator(pred)), Op::Invoke(_))
        && f.succs(pred)[0] == block
    {
        this.receive_results(f.terminator(pred));
    }
    let (mut insts, own) = (this.take_runs(), this.blocks[block.index()]);
    if this.optimize {
        this.polish(&mut insts);
    }
    this.out.blocks[own].insts = insts;
}

impl Selection<'_> {
    fn take_runs(&mut self) -> Vec<MInst> {
        let mut insts = Vec::with_capacity(self.code.len());
        while let Some(start) = self.run_starts.pop() {
            match self.code.len() - start {
                0 => {}
                1 => insts.push(self.code.pop().expect("the run has an instruction")),
                _ => insts.extend(self.code.drain(start..)),
            }
        }
        insts
    }
}

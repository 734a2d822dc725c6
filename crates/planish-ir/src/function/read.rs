//! Questions about a function's values and blocks.

use super::{Block, Function, NO_USE, Value, state};
use crate::{CompoundId, ConstKind, Constant, Context, Flags, GlobalId, Intrinsic, Op, Type, low_mask, sign_extend};
use cranelift_entity::EntityRef;
use std::iter::successors;

/// Operand `index` of instruction `user`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub user: Value,
    pub index: usize,
}

/// Walks a block without borrowing the function. Any instruction may be erased on the way, and the one last returned
/// may be moved. Instructions inserted right after the one last returned are not visited.
pub struct Cursor(Option<Value>);

impl Cursor {
    #[inline]
    pub fn next(&mut self, function: &Function) -> Option<Value> {
        loop {
            let value = self.0?;
            self.0 = function.next(value);
            if !function.is_erased(value) {
                return Some(value);
            }
        }
    }
}

impl Function {
    /// One more than the largest value id so far.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.rows.len()
    }

    /// One more than the largest block id so far.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn args(&self) -> impl ExactSizeIterator<Item = Value> + use<> {
        (0..self.arg_count).map(Value)
    }

    pub fn arg(&self, index: usize) -> Value {
        assert!(index < self.arg_count as usize);
        Value::new(index)
    }

    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.row(value).op
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.row(value).ty
    }

    #[inline]
    pub fn flags(&self, value: Value) -> Flags {
        self.row(value).flags
    }

    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        let row = self.row(value);
        &self.operands[row.first_operand as usize..][..row.operand_count as usize]
    }

    #[inline]
    pub fn operand(&self, value: Value, index: usize) -> Value {
        debug_assert!(index < self.operands(value).len());
        self.operands[self.row(value).first_operand as usize + index]
    }

    /// The first two operands.
    #[inline]
    pub fn pair(&self, value: Value) -> (Value, Value) {
        (self.operand(value, 0), self.operand(value, 1))
    }

    /// Constant expressions, globals, metadata and inline assembly included.
    #[inline]
    pub fn is_constant(&self, value: Value) -> bool {
        self.row(value).state & state::CONSTANT != 0
    }

    /// Whether the value is an instruction that is in a block.
    #[inline]
    pub fn is_inst(&self, value: Value) -> bool {
        self.row(value).block.is_some()
    }

    #[inline]
    pub fn is_erased(&self, value: Value) -> bool {
        self.row(value).state & state::ERASED != 0
    }

    #[inline]
    pub fn is_phi(&self, value: Value) -> bool {
        matches!(self.op(value), Op::Phi)
    }

    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        let row = self.row(value);
        let kind = match row.op {
            _ if row.state & state::CONSTANT == 0 => return None,
            _ if row.state & state::EXPRESSION != 0 => ConstKind::Compound(CompoundId::from_u32(row.order)),
            Op::Int(bits) => ConstKind::Int(bits),
            Op::Float(bits) => ConstKind::Float(bits),
            Op::Zero => ConstKind::Zero,
            Op::Undef => ConstKind::Undef,
            Op::Poison => ConstKind::Poison,
            Op::Global(id, _) => ConstKind::Global(id),
            Op::Compound(id) => ConstKind::Compound(id),
            _ => return None,
        };
        Some(Constant { ty: row.ty, kind })
    }

    /// An integer constant of at most 64 bits, or a vector with it in every lane, zero-extended.
    #[inline]
    pub fn as_unsigned(&self, value: Value) -> Option<u64> {
        if let Op::Int(bits) = self.op(value) { Some(bits) } else { None }
    }

    /// As `as_unsigned`, sign-extended.
    #[inline]
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        self.as_unsigned(value).map(|bits| sign_extend(bits, self.ty(value).scalar_bits()))
    }

    /// A constant whose bits are all zero, of any type.
    #[inline]
    pub fn is_zero(&self, value: Value) -> bool {
        matches!(self.op(value), Op::Int(0) | Op::Float(0) | Op::Zero)
    }

    /// An integer constant of at most 64 bits a lane, whose bits are all one.
    #[inline]
    pub fn is_all_ones(&self, value: Value) -> bool {
        self.as_unsigned(value).is_some_and(|bits| bits == low_mask(self.ty(value).scalar_bits()))
    }

    #[inline]
    pub fn is_undef_or_poison(&self, value: Value) -> bool {
        matches!(self.op(value), Op::Undef | Op::Poison)
    }

    /// Zero for a constant: constants have no use lists.
    #[inline]
    pub fn use_count(&self, value: Value) -> usize {
        self.row(value).use_count as usize
    }

    #[inline]
    pub fn has_one_use(&self, value: Value) -> bool {
        self.row(value).use_count == 1
    }

    #[inline]
    pub fn is_used(&self, value: Value) -> bool {
        self.row(value).use_count != 0
    }

    #[inline]
    fn use_slots(&self, value: Value) -> impl Iterator<Item = usize> {
        let present = |slot: u32| (slot != NO_USE).then_some(slot as usize);
        successors(present(self.row(value).first_use), move |&slot| present(self.links[slot].next))
    }

    /// The newest use is first.
    #[inline]
    pub fn uses(&self, value: Value) -> impl Iterator<Item = Use> {
        self.use_slots(value).map(|slot| {
            let user = self.links[slot].user;
            Use { user, index: slot - self.row(user).first_operand as usize }
        })
    }

    /// Once for each use.
    #[inline]
    pub fn users(&self, value: Value) -> impl Iterator<Item = Value> {
        self.use_slots(value).map(|slot| self.links[slot].user)
    }

    /// The block where an operand is read: for a phi, the block that the operand comes from.
    #[inline]
    pub fn use_block(&self, at: Use) -> Block {
        if self.is_phi(at.user) { self.incoming_block(at.user, at.index) } else { self.block(at.user) }
    }

    /// The block of an instruction. Panics for any other value.
    #[inline]
    pub fn block(&self, inst: Value) -> Block {
        self.row(inst).block.expect("the value is an instruction in a block")
    }

    /// `None` for arguments, constants and instructions outside any block.
    #[inline]
    pub fn block_of(&self, value: Value) -> Option<Block> {
        self.row(value).block.expand()
    }

    #[inline]
    pub fn next(&self, inst: Value) -> Option<Value> {
        self.row(inst).next.expand()
    }

    #[inline]
    pub fn prev(&self, inst: Value) -> Option<Value> {
        self.row(inst).prev.expand()
    }

    /// For two instructions of one block, in constant time.
    #[inline]
    pub fn comes_before(&self, first: Value, second: Value) -> bool {
        debug_assert_eq!(self.block(first), self.block(second));
        self.row(first).order < self.row(second).order
    }

    /// Increases along a block. An insertion may change it.
    #[inline]
    pub fn position(&self, inst: Value) -> u32 {
        self.row(inst).order
    }

    #[inline]
    pub fn entry(&self) -> Block {
        self.first_block.expect("a function has a block")
    }

    /// In layout order.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        successors(self.first_block.expand(), |&block| self.next_block(block))
    }

    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.data(block).next.expand()
    }

    pub fn is_block_erased(&self, block: Block) -> bool {
        self.data(block).erased
    }

    /// Whether a `blockaddress` names the block.
    pub fn is_address_taken(&self, block: Block) -> bool {
        self.data(block).address_taken
    }

    pub fn is_landing_pad(&self, block: Block) -> bool {
        matches!(self.op(self.first_non_phi(block)), Op::LandingPad { .. })
    }

    /// One entry for each edge, in the order that the terminator gives them.
    #[inline]
    pub fn succs(&self, block: Block) -> &[Block] {
        &self.data(block).succs
    }

    /// One entry for each edge.
    #[inline]
    pub fn preds(&self, block: Block) -> &[Block] {
        &self.data(block).preds
    }

    /// The source of the only edge into the block.
    #[inline]
    pub fn single_pred(&self, block: Block) -> Option<Block> {
        if let [pred] = *self.preds(block) { Some(pred) } else { None }
    }

    #[inline]
    pub fn first_inst(&self, block: Block) -> Option<Value> {
        self.data(block).first.expand()
    }

    #[inline]
    pub fn last_inst(&self, block: Block) -> Option<Value> {
        self.data(block).last.expand()
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        self.data(block).last.expect("the block has a terminator")
    }

    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Value> {
        successors(self.first_inst(block), |&inst| self.next(inst))
    }

    #[inline]
    pub fn insts_rev(&self, block: Block) -> impl Iterator<Item = Value> {
        successors(self.last_inst(block), |&inst| self.prev(inst))
    }

    /// Every instruction, in layout order.
    pub fn all_insts(&self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(|block| self.insts(block))
    }

    #[inline]
    pub fn walk(&self, block: Block) -> Cursor {
        Cursor(self.first_inst(block))
    }

    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> {
        self.insts(block).take_while(|&inst| self.is_phi(inst))
    }

    #[inline]
    pub fn has_phis(&self, block: Block) -> bool {
        self.first_inst(block).is_some_and(|inst| self.is_phi(inst))
    }

    pub fn first_non_phi(&self, block: Block) -> Value {
        self.insts(block).find(|&inst| !self.is_phi(inst)).expect("the block has a terminator")
    }

    /// The first instruction that others may be put before: past the phis and any landing pad.
    pub fn insertion_point(&self, block: Block) -> Value {
        let fixed = |inst: &Value| matches!(self.op(*inst), Op::Phi | Op::LandingPad { .. });
        self.insts(block).find(|inst| !fixed(inst)).expect("the block has a terminator")
    }

    #[inline]
    pub fn incoming_block(&self, phi: Value, index: usize) -> Block {
        self.links[self.row(phi).first_operand as usize + index].from
    }

    /// One entry for each edge, in no particular order.
    #[inline]
    pub fn incoming(&self, phi: Value) -> impl DoubleEndedIterator<Item = (Block, Value)> + ExactSizeIterator {
        let links = &self.links[self.row(phi).first_operand as usize..];
        links.iter().zip(self.operands(phi)).map(|(link, &value)| (link.from, value))
    }

    #[inline]
    pub fn incoming_from(&self, phi: Value, pred: Block) -> Option<Value> {
        self.incoming(phi).find(|entry| entry.0 == pred).map(|entry| entry.1)
    }

    /// The arguments of a call or invoke, without the callee and the bundle operands.
    #[inline]
    pub fn call_args(&self, call: Value) -> &[Value] {
        let operands = &self.operands(call)[1..];
        let bundled: u32 = self.bundle_shapes(call).iter().map(|shape| shape.1).sum();
        &operands[..operands.len() - bundled as usize]
    }

    /// The global that `value` calls by name, if it is such a call or invoke.
    #[inline]
    pub fn callee(&self, value: Value) -> Option<GlobalId> {
        self.op(value).call_info()?;
        if let Op::Global(id, _) = self.op(self.operand(value, 0)) { Some(id) } else { None }
    }

    /// The intrinsic that `value` calls, if it is such a call or invoke.
    #[inline]
    pub fn intrinsic(&self, value: Value) -> Option<Intrinsic> {
        self.op(value).call_info()?;
        if let Op::Global(_, intrinsic) = self.op(self.operand(value, 0)) { intrinsic } else { None }
    }

    /// The address that a load, a store or an atomic update accesses.
    #[inline]
    pub fn address(&self, value: Value) -> Option<Value> {
        match self.op(value) {
            Op::Load(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } => Some(self.operand(value, 0)),
            Op::Store(_) => Some(self.operand(value, 1)),
            _ => None,
        }
    }

    /// Whether an `alloca` has a constant size and runs once, on entry.
    pub fn is_static_alloca(&self, value: Value) -> bool {
        matches!(self.op(value), Op::Alloca(..))
            && self.block(value) == self.entry()
            && self.as_unsigned(self.operand(value, 0)).is_some()
    }

    /// The globals that instructions name, each once, in order of first mention.
    pub fn referenced_globals(&self, cx: &Context) -> Vec<GlobalId> {
        let (mut globals, mut found) = (Vec::new(), rustc_hash::FxHashSet::default());
        let mut seen = vec![false; self.value_count()];
        for &operand in self.all_insts().flat_map(|inst| self.operands(inst)) {
            if !std::mem::replace(&mut seen[operand.index()], true)
                && let Some(constant) = self.as_constant(operand)
            {
                cx.visit_globals(constant, &mut |id| globals.extend(found.insert(id).then_some(id)));
            }
        }
        globals
    }
}

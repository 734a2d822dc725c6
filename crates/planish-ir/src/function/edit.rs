//! Making, placing, changing and erasing values. Every edit here keeps the use lists right.

use super::{Block, Function, Link, NO_USE, Row, Use, Value, state};
use crate::{Compound, ConstKind, Constant, Context, Flags, GlobalId, Op, Type};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

/// Where an instruction goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Before(Value),
    /// Before everything in the block, as a new phi goes.
    Start(Block),
    /// After everything in the block, which is still being built.
    End(Block),
}

/// The distance between the positions of appended instructions. Blocks of 2^24 instructions fit.
const GAP: u32 = 256;

impl Function {
    /// An instruction that is in no block yet.
    #[inline]
    pub fn create(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let value = self.push_row(op, ty, 0);
        self.push_operands(value, operands);
        value
    }

    /// A new instruction at `place`. Terminators are made with [`Function::set_terminator`].
    #[inline]
    pub fn insert(&mut self, place: Place, op: Op, ty: Type, operands: &[Value]) -> Value {
        let value = self.create(op, ty, operands);
        match place {
            Place::End(block) => self.append(value, block),
            _ => self.place(value, place),
        }
        value
    }

    /// As `place`, for the readers' common case of an instruction that was just made.
    #[inline]
    fn append(&mut self, inst: Value, block: Block) {
        let Some(prev) = self.last_inst(block) else { return self.place(inst, Place::End(block)) };
        let Some(order) = self.row(prev).order.checked_add(GAP) else { return self.place(inst, Place::End(block)) };
        (self.row_mut(prev).next, self.data_mut(block).last) = (inst.into(), inst.into());
        let row = self.row_mut(inst);
        (row.block, row.prev, row.order) = (block.into(), prev.into(), order);
        self.touch(inst);
    }

    #[inline]
    fn push_row(&mut self, op: Op, ty: Type, state: u8) -> Value {
        self.note_contents(op, ty);
        self.rows.push(Row {
            op,
            ty,
            flags: Flags::NONE,
            state,
            attachment_count: 0,
            first_attachment: 0,
            first_operand: 0,
            operand_count: 0,
            first_use: NO_USE,
            use_count: 0,
            block: None.into(),
            prev: None.into(),
            next: None.into(),
            order: 0,
            loc: None.into(),
        });
        Value::new(self.rows.len() - 1)
    }

    /// Gives `user` a fresh run of operands at the end of the pool.
    #[inline]
    fn push_operands(&mut self, user: Value, operands: &[Value]) {
        let first = self.operands.len();
        let row = self.row_mut(user);
        (row.first_operand, row.operand_count) = (first as u32, operands.len() as u32);
        row.state &= !state::GROWN;
        for (slot, &operand) in (first..).zip(operands) {
            self.operands.push(operand);
            self.links.push(Link { user, prev: NO_USE, next: NO_USE, from: Block(0) });
            self.link_use(slot);
        }
    }

    #[inline]
    fn link_use(&mut self, slot: usize) {
        let row = &mut self.rows[self.operands[slot].index()];
        if row.state & state::CONSTANT != 0 {
            return;
        }
        let next = std::mem::replace(&mut row.first_use, slot as u32);
        row.use_count += 1;
        (self.links[slot].prev, self.links[slot].next) = (NO_USE, next);
        if next != NO_USE {
            self.links[next as usize].prev = slot as u32;
        }
    }

    #[inline]
    fn unlink_use(&mut self, slot: usize) {
        let value = self.operands[slot];
        let row = &mut self.rows[value.index()];
        if row.state & state::CONSTANT != 0 {
            return;
        }
        let Link { prev, next, .. } = self.links[slot];
        row.use_count -= 1;
        match prev {
            NO_USE => row.first_use = next,
            _ => self.links[prev as usize].next = next,
        }
        if next != NO_USE {
            self.links[next as usize].prev = prev;
        }
        self.touch(value);
    }

    fn slots(&self, user: Value) -> std::ops::Range<usize> {
        let row = self.row(user);
        row.first_operand as usize..(row.first_operand + row.operand_count) as usize
    }

    /// Records that the value, its operands or its uses changed.
    #[inline]
    pub fn touch(&mut self, value: Value) {
        self.version += 1;
        if let Some(touched) = &mut self.touched {
            let row = &mut self.rows[value.index()];
            if row.state & state::TOUCHED == 0 {
                row.state |= state::TOUCHED;
                touched.push(value);
            }
        }
    }

    /// The values that were placed, changed or lost a use since the last call; some may be erased by now. The first
    /// call gives `None`, which stands for all of them. The log has one reader, `instcombine`.
    pub fn take_touched(&mut self) -> Option<Vec<Value>> {
        let touched = self.touched.replace(Vec::new())?;
        touched.iter().for_each(|&value| self.row_mut(value).state &= !state::TOUCHED);
        Some(touched)
    }

    /// The value that stands for `constant` in this function. Equal constants are one value.
    #[inline]
    pub fn constant(&mut self, cx: &Context, constant: Constant) -> Value {
        match self.constants.get(&constant) {
            Some(&value) => value,
            None => self.add_constant(cx, constant),
        }
    }

    fn add_constant(&mut self, cx: &Context, constant: Constant) -> Value {
        let op = match constant.kind {
            ConstKind::Int(bits) => Op::Int(bits),
            ConstKind::Float(bits) => Op::Float(bits),
            ConstKind::Zero => Op::Zero,
            ConstKind::Undef => Op::Undef,
            ConstKind::Poison => Op::Poison,
            ConstKind::Global(id) => Op::Global(id, cx.global(id).intrinsic),
            ConstKind::Compound(id) => Op::Compound(id),
        };
        let value = self.push_row(op, constant.ty, state::CONSTANT);
        if let (Op::Compound(id), Some(Compound::Expr(expr))) = (op, cx.as_compound(constant)) {
            let operands: SmallVec<[Value; 4]> = expr.operands.iter().map(|&part| self.constant(cx, part)).collect();
            self.push_operands(value, &operands);
            let row = self.row_mut(value);
            (row.op, row.flags, row.order) = (expr.op, expr.flags, id.as_u32());
            row.state |= state::EXPRESSION;
        }
        self.constants.insert(constant, value);
        value
    }

    /// `value`, sign-extended or truncated to the integer type `ty`, in every lane.
    #[inline]
    pub fn int(&mut self, cx: &Context, ty: Type, value: i64) -> Value {
        self.constant(cx, cx.const_int(ty, value))
    }

    pub fn bool(&mut self, cx: &Context, value: bool) -> Value {
        self.int(cx, Type::I1, value.into())
    }

    pub fn zero(&mut self, cx: &Context, ty: Type) -> Value {
        self.constant(cx, Constant::zero(ty))
    }

    pub fn global(&mut self, cx: &Context, id: GlobalId) -> Value {
        self.constant(cx, cx.const_global(id))
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.leaf_constant(Constant::undef(ty), Op::Undef)
    }

    pub fn poison(&mut self, ty: Type) -> Value {
        self.leaf_constant(Constant::poison(ty), Op::Poison)
    }

    fn leaf_constant(&mut self, constant: Constant, op: Op) -> Value {
        self.constants.get(&constant).copied().unwrap_or_else(|| {
            let value = self.push_row(op, constant.ty, state::CONSTANT);
            self.constants.insert(constant, value);
            value
        })
    }

    /// An operand that is `Op::Metadata` or `Op::InlineAsm`. These are not uniqued.
    pub fn special_operand(&mut self, op: Op) -> Value {
        self.push_row(op, if matches!(op, Op::Metadata(_)) { Type::METADATA } else { Type::PTR }, state::CONSTANT)
    }

    /// Puts an instruction at `place`, taking it from where it was.
    #[inline]
    pub fn place(&mut self, inst: Value, place: Place) {
        debug_assert!(!self.is_constant(inst) && !self.is_erased(inst) && place != Place::Before(inst));
        if self.is_inst(inst) {
            self.detach(inst);
        }
        let (block, prev, next) = match place {
            Place::Before(next) => (self.block(next), self.prev(next), Some(next)),
            Place::Start(block) => (block, None, self.first_inst(block)),
            Place::End(block) => (block, self.last_inst(block), None),
        };
        let row = self.row_mut(inst);
        (row.block, row.prev, row.next) = (block.into(), prev.into(), next.into());
        match prev {
            Some(prev) => self.row_mut(prev).next = inst.into(),
            None => self.data_mut(block).first = inst.into(),
        }
        match next {
            Some(next) => self.row_mut(next).prev = inst.into(),
            None => self.data_mut(block).last = inst.into(),
        }
        self.assign_position(inst);
        self.touch(inst);
    }

    /// Takes a free position between the neighbours, or else spreads out the shortest run that makes room.
    #[inline]
    fn assign_position(&mut self, inst: Value) {
        let low = self.prev(inst).map_or(0, |prev| self.row(prev).order);
        let (mut count, mut last) = (1u32, inst);
        let step = loop {
            let Some(next) = self.next(last) else { break GAP };
            let step = (self.row(next).order - low) / (count + 1);
            // Asking more room of a longer run keeps repeated insertion at one place cheap.
            if step >= count.min(GAP / 4) {
                break step.min(GAP / 4);
            }
            (count, last) = (count + 1, next);
        };
        if u64::from(low) + u64::from(step) * u64::from(count) > u64::from(u32::MAX) {
            return self.renumber(self.block(inst));
        }
        let mut at = inst;
        for index in 1..=count {
            self.row_mut(at).order = low + step * index;
            at = self.next(at).unwrap_or(at);
        }
    }

    #[cold]
    fn renumber(&mut self, block: Block) {
        let insts: Vec<Value> = self.insts(block).collect();
        let step = (u32::MAX / 2 / insts.len() as u32).clamp(1, GAP);
        (1..).zip(insts).for_each(|(index, inst)| self.row_mut(inst).order = index * step);
    }

    /// Takes an instruction out of its block. It keeps its operands and uses.
    pub fn detach(&mut self, inst: Value) {
        let (block, prev, next) = (self.block(inst), self.row(inst).prev, self.row(inst).next);
        match prev.expand() {
            Some(prev) => self.row_mut(prev).next = next,
            None => self.data_mut(block).first = next,
        }
        match next.expand() {
            Some(next) => self.row_mut(next).prev = prev,
            None => self.data_mut(block).last = prev,
        }
        self.row_mut(inst).block = None.into();
        self.version += 1;
        if self.row(inst).state & state::DEBUG != 0
            && let Some(next) = next.expand()
        {
            self.move_debug_records(inst, next);
        }
    }

    /// Erases an instruction. Any uses that remain become poison. A terminator's edges stay with the block.
    pub fn erase(&mut self, inst: Value) {
        debug_assert!(!self.is_constant(inst) && !self.is_erased(inst));
        self.slots(inst).for_each(|slot| self.unlink_use(slot));
        self.row_mut(inst).operand_count = 0;
        if self.is_used(inst) {
            let poison = self.poison(self.ty(inst));
            self.replace_uses(inst, poison);
        }
        if self.is_inst(inst) {
            self.detach(inst);
        }
        self.row_mut(inst).state |= state::ERASED;
    }

    pub fn replace_uses(&mut self, old: Value, new: Value) {
        debug_assert!(!self.is_constant(old), "constants have no use lists");
        if old == new {
            return;
        }
        while self.row(old).first_use != NO_USE {
            self.set_slot(self.row(old).first_use as usize, new);
        }
        if self.row(old).state & state::DEBUG != 0 {
            self.note_debug_replacement(old, new);
        }
    }

    /// Replaces the uses that `accept` picks, and says whether there were any.
    pub fn replace_uses_if(&mut self, old: Value, new: Value, mut accept: impl FnMut(&Self, Use) -> bool) -> bool {
        let uses: SmallVec<[Use; 8]> = self.uses(old).filter(|&at| accept(self, at)).collect();
        uses.iter().for_each(|at| self.set_operand(at.user, at.index, new));
        !uses.is_empty()
    }

    /// Replaces the uses of `old`, and erases it.
    pub fn replace(&mut self, old: Value, new: Value) {
        debug_assert!(old != new);
        self.replace_uses(old, new);
        self.erase(old);
    }

    #[inline]
    fn set_slot(&mut self, slot: usize, value: Value) {
        self.unlink_use(slot);
        self.operands[slot] = value;
        self.link_use(slot);
        self.touch(self.links[slot].user);
    }

    #[inline]
    pub fn set_operand(&mut self, user: Value, index: usize, value: Value) {
        debug_assert!(!self.is_constant(user));
        if self.operand(user, index) != value {
            self.set_slot(self.row(user).first_operand as usize + index, value);
        }
    }

    /// Replaces all the operands of anything but a phi.
    pub fn set_operands(&mut self, user: Value, operands: &[Value]) {
        if operands.len() == self.operands(user).len() {
            return operands.iter().enumerate().for_each(|(index, &value)| self.set_operand(user, index, value));
        }
        self.slots(user).for_each(|slot| self.unlink_use(slot));
        self.push_operands(user, operands);
        self.touch(user);
    }

    /// Changes the operation in place. Flags and metadata stay.
    pub fn set_op(&mut self, inst: Value, op: Op) {
        debug_assert!(!self.is_constant(inst));
        if self.op(inst) != op {
            self.note_contents(op, self.ty(inst));
            self.row_mut(inst).op = op;
            self.touch(inst);
        }
    }

    /// Turns an instruction into another of the same type in place, without flags, metadata or bundles.
    pub fn rewrite(&mut self, inst: Value, op: Op, operands: &[Value]) {
        self.set_op(inst, op);
        self.set_operands(inst, operands);
        self.set_flags(inst, Flags::NONE);
        self.retain_attachments(inst, |_| false);
        self.row_mut(inst).state &= !state::HAS_BUNDLES;
    }

    /// Changes the type of an instruction or argument. The caller makes its users agree.
    pub fn set_type(&mut self, value: Value, ty: Type) {
        debug_assert!(!self.is_constant(value));
        if self.ty(value) != ty {
            self.note_contents(self.op(value), ty);
            self.row_mut(value).ty = ty;
            self.touch(value);
        }
    }

    #[inline]
    pub fn set_flags(&mut self, inst: Value, flags: Flags) {
        if self.flags(inst) != flags {
            debug_assert!(!self.is_constant(inst));
            self.row_mut(inst).flags = flags;
            self.touch(inst);
        }
    }

    pub fn add_incoming(&mut self, phi: Value, from: Block, value: Value) {
        let old = self.slots(phi);
        if self.row(phi).state & state::GROWN == 0 || old.is_empty() || old.len().is_power_of_two() {
            let first = self.operands.len();
            let end = first + (old.len() + 1).next_power_of_two().max(2);
            self.operands.resize(end, value);
            self.links.resize(end, Link { user: phi, prev: NO_USE, next: NO_USE, from });
            old.zip(first..).for_each(|(source, target)| self.move_slot(source, target));
            self.row_mut(phi).first_operand = first as u32;
            self.row_mut(phi).state |= state::GROWN;
        }
        let slot = self.slots(phi).end;
        self.row_mut(phi).operand_count += 1;
        (self.operands[slot], self.links[slot].from) = (value, from);
        self.link_use(slot);
        self.touch(phi);
    }

    /// Moves a use to a free slot of the same user, keeping its place in the use list.
    fn move_slot(&mut self, source: usize, target: usize) {
        let (value, link) = (self.operands[source], self.links[source]);
        (self.operands[target], self.links[target]) = (value, link);
        if self.is_constant(value) {
            return;
        }
        match link.prev {
            NO_USE => self.row_mut(value).first_use = target as u32,
            prev => self.links[prev as usize].next = target as u32,
        }
        if link.next != NO_USE {
            self.links[link.next as usize].prev = target as u32;
        }
    }

    /// Removes one entry of a phi, and gives its value. The last entry takes its index.
    pub fn remove_incoming(&mut self, phi: Value, index: usize) -> Value {
        let (slots, value) = (self.slots(phi), self.operand(phi, index));
        self.unlink_use(slots.start + index);
        if index + 1 != slots.len() {
            self.move_slot(slots.end - 1, slots.start + index);
        }
        self.row_mut(phi).operand_count -= 1;
        self.touch(phi);
        value
    }

    pub fn set_incoming_block(&mut self, phi: Value, index: usize, from: Block) {
        let slot = self.row(phi).first_operand as usize + index;
        self.links[slot].from = from;
        self.touch(phi);
    }

    /// Sets the value of every entry for `from`.
    pub fn set_incoming_from(&mut self, phi: Value, from: Block, value: Value) {
        for index in 0..self.operands(phi).len() {
            if self.incoming_block(phi, index) == from {
                self.set_operand(phi, index, value);
            }
        }
    }
}

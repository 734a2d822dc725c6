//! Copies a callee's body in place of a call, folding constants and leaving out the blocks that they make dead.

use super::scopes::Scopes;
use planish_analysis::facts::object_size;
use planish_ir::{
    Attr, AttrSlot, Block, Builder, CallInfo, Context, EntityRef, Function, Intrinsic, Location, MdId, Metadata, Op,
    Place, TailKind, Type, Value, Word, reverse_post_order,
};
use planish_rewrite::values::simplify_operation;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

struct Splice<'a> {
    f: &'a mut Function,
    cx: &'a Context,
    callee: &'a Function,
    call: Value,
    /// By the callee's values and blocks.
    values: Vec<Option<Value>>,
    blocks: Vec<Option<Block>>,
    locations: FxHashMap<MdId, MdId>,
    scopes: Scopes,
    /// Slots that live exactly as long as the call did.
    slots: SmallVec<[Value; 4]>,
    /// Whether a `tail` call of the callee may stay one.
    keeps_tails: bool,
    exposed: &'a mut Vec<Value>,
}

/// Calls that became direct, or gained constant arguments, go on `exposed`. This may leave unreachable blocks.
pub(super) fn inline_call(f: &mut Function, cx: &Context, call: Value, callee: &Function, exposed: &mut Vec<Value>) {
    let (home, is_invoke) = (f.block(call), matches!(f.op(call), Op::Invoke(_)));
    let keeps_tails = f.op(call).call_info().is_some_and(|info| info.tail == TailKind::Tail);
    let (values, blocks) = (vec![None; callee.value_count()], vec![None; callee.block_count()]);
    let scopes = Scopes::new(f, cx, call, callee);
    let mut splice = Splice {
        f,
        cx,
        callee,
        call,
        values,
        blocks,
        locations: FxHashMap::default(),
        scopes,
        slots: SmallVec::new(),
        keeps_tails,
        exposed,
    };
    splice.pass_arguments();
    let has_dynamic_slot = callee.may_hold(planish_ir::Holds::Alloca)
        && callee.all_insts().any(|inst| matches!(callee.op(inst), Op::Alloca(..)) && !callee.is_static_alloca(inst));
    let stack = has_dynamic_slot.then(|| {
        Builder::before(splice.f, cx, call).intrinsic(Intrinsic::StackSave, Type::ptr(cx.layout.alloca_space), &[])
    });
    let end = callee.terminator(callee.entry());
    let (result, after) = if callee.op(end) == Op::Ret && !is_invoke {
        callee
            .insts(callee.entry())
            .filter(|&inst| inst != end)
            .for_each(|inst| splice.copy(inst, Place::Before(call)));
        (callee.operands(end).first().map(|&result| splice.value(result)), call)
    } else {
        let rest = if is_invoke { splice.f.split_edge(home, 0) } else { splice.f.split_block(call) };
        let result = splice.copy_blocks(home, rest);
        (result, splice.f.insertion_point(rest))
    };
    let (slots, start) = (splice.slots, splice.blocks[callee.entry().index()]);
    let mut b = Builder::before(f, cx, after);
    slots.iter().for_each(|&slot| mark_lifetime(&mut b, Intrinsic::LifetimeEnd, slot));
    stack.into_iter().for_each(|stack| _ = b.intrinsic(Intrinsic::StackRestore, Type::VOID, &[stack]));
    result.filter(|&result| result != call).into_iter().for_each(|result| f.replace_uses(call, result));
    if let Some(start) = start {
        let unwinds_to = is_invoke.then(|| f.succs(home)[1]);
        let copies: Vec<Block> = splice_blocks(f, start, after);
        unwinds_to.into_iter().for_each(|pad| super::unwind::forward(f, cx, home, pad, &copies));
        f.set_jump(home, start);
    }
    if !f.is_erased(call) {
        f.erase(call);
    }
}

/// The copied blocks, which are laid out from `start` up to the block of `after`.
fn splice_blocks(f: &Function, start: Block, after: Value) -> Vec<Block> {
    std::iter::successors(Some(start), |&block| f.next_block(block))
        .take_while(|&block| block != f.block(after))
        .collect()
}

fn mark_lifetime(b: &mut Builder, marker: Intrinsic, slot: Value) {
    let size = b.int(Type::I64, object_size(b.f, b.cx, slot).map_or(-1, |size| size as i64));
    b.intrinsic(marker, Type::VOID, &[size, slot]);
}

impl Splice<'_> {
    fn pass_arguments(&mut self) {
        for (index, arg) in self.callee.args().enumerate() {
            let (attrs, mut value) =
                (self.callee.own_attrs(self.cx, AttrSlot::Param(index)), self.f.operand(self.call, index + 1));
            if let Some(ty) = attrs.pointee.filter(|_| attrs.has(Attr::ByVal)) {
                let mut b = Builder::before(self.f, self.cx, self.call);
                let (copy, size) = (
                    b.entry_alloca(ty, attrs.align.unwrap_or_default().max(self.cx.align_of(ty))),
                    b.int(Type::I64, self.cx.store_size(ty) as i64),
                );
                b.fill_memory(Intrinsic::MemCpy, copy, value, size);
                (value, self.keeps_tails) = (copy, false);
            }
            self.values[arg.index()] = Some(value);
        }
    }

    #[inline]
    fn value(&mut self, value: Value) -> Value {
        *self.values[value.index()].get_or_insert_with(|| match self.callee.op(value) {
            Op::Metadata(list) => self.f.special_operand(Op::Metadata(self.scopes.renewed(self.cx, list))),
            _ if self.callee.is_constant(value) => self.f.import_constant(self.cx, self.callee, value),
            _ => self.f.poison(self.callee.ty(value)),
        })
    }

    /// The callee's location, as inlined at the call's.
    fn location(&mut self, loc: Option<MdId>) -> Option<MdId> {
        let (cx, site) = (self.cx, self.f.loc(self.call)?);
        let mut chain = SmallVec::<[(MdId, Location); 8]>::new();
        let mut inlined = site;
        let mut next = loc;
        while let Some(id) = next.filter(|_| chain.len() < 1024) {
            if let Some(&known) = self.locations.get(&id) {
                inlined = known;
                break;
            }
            chain.push((id, *cx.md_as_location(id)?));
            next = chain[chain.len() - 1].1.inlined_at;
        }
        for (id, location) in chain.into_iter().rev() {
            inlined = cx.intern_md(Metadata::Location {
                distinct: false,
                location: Location { inlined_at: Some(inlined), ..location },
            });
            self.locations.insert(id, inlined);
        }
        Some(inlined)
    }

    fn copy(&mut self, inst: Value, place: Place) {
        let (callee, cx, op) = (self.callee, self.cx, self.callee.op(inst));
        let operands: SmallVec<[Value; 8]> = if op == Op::Phi {
            SmallVec::new()
        } else {
            callee.operands(inst).iter().map(|&operand| self.value(operand)).collect()
        };
        let is_new_constant = |(&old, &new): (&Value, &Value)| self.f.is_constant(new) && !callee.is_constant(old);
        let gains_constant = callee.operands(inst).iter().zip(&operands).any(is_new_constant);
        if gains_constant
            && !op.is_terminator()
            && let Some(value) = simplify_operation(self.f, cx, op, callee.ty(inst), callee.flags(inst), &operands)
        {
            self.values[inst.index()] = Some(value);
            return;
        }
        let (copy, loc) = (self.f.import_inst(callee, inst, &operands), self.location(callee.loc(inst)));
        self.values[inst.index()] = Some(copy);
        if callee.is_static_alloca(inst) {
            self.f.place(copy, Place::Start(self.f.entry()));
            let is_marked = callee.users(inst).any(|user| callee.intrinsic(user) == Some(Intrinsic::LifetimeStart));
            if !is_marked && !cx.layout.has_julia_address_spaces() {
                mark_lifetime(&mut Builder { f: self.f, cx, place, loc }, Intrinsic::LifetimeStart, copy);
                self.slots.push(copy);
            }
            return self.f.set_loc(copy, None);
        }
        self.f.place(copy, place);
        self.f.set_loc(copy, loc);
        self.scopes.annotate(self.f, cx, copy, callee, inst);
        if let Some(hints) = self.f.attachment(copy, Word::LOOP) {
            let kept =
                cx.md_items(hints).iter().skip(1).flatten().copied().filter(|&item| cx.md_as_location(item).is_none());
            self.f.set_attachment(copy, Word::LOOP, Some(cx.md_self_tuple(kept)));
        }
        match op {
            Op::Call(info) if info.tail == TailKind::Tail && !self.keeps_tails => {
                self.f.set_op(copy, Op::Call(CallInfo { tail: TailKind::None, ..info }))
            }
            _ => {}
        }
        self.exposed.extend((gains_constant && self.f.callee(copy).is_some()).then_some(copy));
    }

    fn block(&mut self, block: Block) -> Block {
        *self.blocks[block.index()].get_or_insert_with(|| self.f.add_block())
    }

    /// Lays the copies out between `home` and `rest`, and gives what the callee returns.
    fn copy_blocks(&mut self, home: Block, rest: Block) -> Option<Value> {
        let (callee, mut returns, mut order) = (self.callee, Vec::new(), reverse_post_order(self.callee));
        self.block(callee.entry());
        // A block that only a later one enters, in an irreducible loop, waits for another round.
        loop {
            let waiting = order.len();
            order.retain(|&block| {
                let Some(copy) = self.blocks[block.index()] else { return true };
                callee.insts(block).for_each(|inst| self.copy(inst, Place::End(copy)));
                let end = self.f.terminator(copy);
                if self.f.op(end) == Op::Ret {
                    returns.extend(self.f.operands(end).first().map(|&result| (copy, result)));
                    self.f.set_jump(copy, rest);
                } else {
                    self.copy_edges(block, copy);
                }
                false
            });
            if order.len() == waiting || order.is_empty() {
                break;
            }
        }
        let mut last = home;
        for block in callee.blocks() {
            let Some(copy) = self.blocks[block.index()] else { continue };
            self.f.move_block(copy, Some(std::mem::replace(&mut last, copy)));
            for phi in callee.phis(block) {
                let merged = self.value(phi);
                for (pred, input) in callee.incoming(phi) {
                    let Some(pred) = self.blocks[pred.index()].filter(|pred| self.takes_edge(*pred, copy, merged))
                    else {
                        continue;
                    };
                    let input = self.value(input);
                    self.f.add_incoming(merged, pred, input);
                }
            }
        }
        match returns[..] {
            [] => None,
            [(_, only)] => Some(only),
            [(_, first), ..] => {
                let ty = self.f.ty(first);
                Some(Builder::before(self.f, self.cx, self.call).phi(rest, ty, &returns))
            }
        }
    }

    /// Whether an edge from `pred` to `block` still lacks its entry in `phi`. A folded branch has only one edge.
    fn takes_edge(&self, pred: Block, block: Block, phi: Value) -> bool {
        match *self.f.succs(pred) {
            [only] => only == block && self.f.incoming_from(phi, pred).is_none(),
            _ => true,
        }
    }

    fn copy_edges(&mut self, block: Block, copy: Block) {
        let (end, mut succs) = (self.f.terminator(copy), self.callee.succs(block));
        if let (Op::CondBr | Op::Switch, Some(&tested)) = (self.f.op(end), self.f.operands(end).first())
            && self.f.as_unsigned(tested).is_some()
        {
            let case = self.f.operands(end)[1..].iter().position(|&case| case == tested).map_or(0, |index| index + 1);
            succs = std::slice::from_ref(
                &succs[if self.f.op(end) == Op::CondBr { self.f.is_zero(tested).into() } else { case }],
            );
            self.f.set_terminator(copy, Op::Br, &[], &[]);
        }
        let succs: SmallVec<[Block; 4]> = succs.iter().map(|&succ| self.block(succ)).collect();
        self.f.set_succs(copy, &succs);
    }
}

//! Copying blocks within a function.

use planish_ir::{Block, Context, Function, Intrinsic, MdId, Op, Place, Value, Word};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// What stands for each value and block in a copy. Anything else stands for itself.
#[derive(Default, Clone)]
pub struct CloneMap {
    pub values: FxHashMap<Value, Value>,
    pub blocks: FxHashMap<Block, Block>,
    /// A scope that is declared inside the copied code holds for one run of it, so the copy gets its own.
    scopes: FxHashMap<MdId, MdId>,
}

impl CloneMap {
    #[inline]
    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    #[inline]
    pub fn block(&self, block: Block) -> Block {
        self.blocks.get(&block).copied().unwrap_or(block)
    }

    /// Whether a copy of the instruction may exist beside it. Tokens cannot pass through phis, so one that is made
    /// here must have all its uses in blocks that `is_copied` accepts.
    pub fn can_clone(f: &Function, cx: &Context, inst: Value, is_copied: impl Fn(Block) -> bool) -> bool {
        use planish_ir::{Attr, AttrSlot, Type};
        let is_unique = |set: &planish_ir::AttrSet| {
            [Attr::NoDuplicate, Attr::Convergent, Attr::ReturnsTwice].iter().any(|&attr| set.has(attr))
        };
        match f.op(inst) {
            Op::Call(_) | Op::Invoke(_) => {
                !f.call_attrs(cx, inst, AttrSlot::Function).into_iter().any(is_unique)
                    && f.intrinsic(inst) != Some(Intrinsic::ExceptEnter)
                    && (f.ty(inst) != Type::TOKEN || f.users(inst).all(|user| is_copied(f.block(user))))
            }
            op => !matches!(op, Op::IndirectBr),
        }
    }

    /// Copies an instruction that is neither a phi nor a terminator, with mapped operands, and maps it to the copy.
    pub fn clone_inst(&mut self, f: &mut Function, cx: &Context, inst: Value, place: Place) -> Value {
        let operands: SmallVec<[Value; 8]> = f.operands(inst).iter().map(|&operand| self.value(operand)).collect();
        let copy = f.copy_inst(inst, &operands);
        f.place(copy, place);
        self.values.insert(inst, copy);
        self.renew_scopes(f, cx, copy);
        copy
    }

    fn renew_scopes(&mut self, f: &mut Function, cx: &Context, copy: Value) {
        if f.intrinsic(copy) == Some(Intrinsic::NoAliasScopeDecl)
            && let Op::Metadata(list) = f.op(f.operand(copy, 1))
        {
            for &scope in cx.md_items(list).iter().flatten() {
                self.scopes.insert(scope, cx.md_self_tuple(cx.md_items(scope).iter().skip(1).flatten().copied()));
            }
            let list = f.special_operand(Op::Metadata(self.scope_list(cx, list)));
            f.set_operand(copy, 1, list);
        }
        for kind in [Word::ALIAS_SCOPE, Word::NOALIAS].into_iter().filter(|_| !self.scopes.is_empty()) {
            f.set_attachment(copy, kind, f.attachment(copy, kind).map(|list| self.scope_list(cx, list)));
        }
    }

    fn scope_list(&self, cx: &Context, list: MdId) -> MdId {
        let scopes = || cx.md_items(list).iter().flatten();
        let renewed = scopes().map(|scope| *self.scopes.get(scope).unwrap_or(scope));
        if scopes().any(|scope| self.scopes.contains_key(scope)) { cx.md_tuple(renewed) } else { list }
    }

    /// Copies `blocks`, given with each after its dominators, and lays the copies out behind `after`.
    ///
    /// Edges between the blocks lead to the copies. An edge that leaves them keeps its target, whose phis gain an
    /// entry. A copied phi has entries only for the copied edges: the caller adds those for the edges that it makes.
    /// A phi or other instruction that is already in `values` is not copied, and a block that is already in `blocks`
    /// must not be among these. Uses outside are left to the caller and `SsaUpdater`.
    pub fn clone_blocks(&mut self, f: &mut Function, cx: &Context, blocks: &[Block], mut after: Block) {
        for &block in blocks {
            after = f.add_block_after(after);
            self.blocks.insert(block, after);
            if let Some(name) = f.block_name(block).map(<[u8]>::to_vec) {
                f.set_block_name(after, &name);
            }
        }
        let mut phis = Vec::new();
        for &block in blocks {
            let (end, mut insts) = (Place::End(self.block(block)), f.walk(block));
            while let Some(inst) = insts.next(f) {
                if self.values.contains_key(&inst) {
                    continue;
                }
                if f.is_phi(inst) {
                    let copy = f.copy_inst(inst, &[]);
                    f.place(copy, end);
                    self.values.insert(inst, copy);
                    phis.push(copy);
                } else {
                    self.clone_inst(f, cx, inst, end);
                }
            }
        }
        phis.sort_unstable();
        let first_copy = blocks.first().map(|&first| self.block(first));
        for &block in blocks {
            let (copy, succs) = (self.block(block), SmallVec::<[Block; 4]>::from_slice(f.succs(block)));
            for &succ in &succs {
                let (is_copied, mut insts) = (Some(self.block(succ)) >= first_copy, f.walk(succ));
                while let Some(phi) = insts.next(f).filter(|&phi| f.is_phi(phi)) {
                    let target = if is_copied { self.value(phi) } else { phi };
                    if let Some(input) =
                        f.incoming_from(phi, block).filter(|_| !is_copied || phis.binary_search(&target).is_ok())
                    {
                        f.add_incoming(target, copy, self.value(input));
                    }
                }
            }
            let succs: SmallVec<[Block; 4]> = succs
                .iter()
                .map(|&succ| if Some(self.block(succ)) >= first_copy { self.block(succ) } else { succ })
                .collect();
            f.set_succs(copy, &succs);
        }
    }
}

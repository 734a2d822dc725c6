//! Reading a function.

use crate::handles::Stamp;
use crate::{Block, Symbol, Type, Value};
use planish_ir as ir;
use std::borrow::Cow;

/// A function, to be read. Asked about a handle of another function, or an erased one, it gives `None` or nothing.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub(super) f: &'a ir::Function,
    pub(super) cx: &'a ir::Context,
    pub(super) stamp: Stamp,
    pub(super) module: Stamp,
}

impl<'a> View<'a> {
    pub(super) fn open(&self, value: Value) -> Option<ir::Value> {
        value.open(self.stamp).ok().filter(|&value| !self.f.is_erased(value))
    }

    fn open_block(&self, block: Block) -> Option<ir::Block> {
        block.open(self.stamp).ok().filter(|&block| !self.f.is_block_erased(block))
    }

    fn values(&self, values: impl IntoIterator<Item = ir::Value>) -> Vec<Value> {
        values.into_iter().map(|value| Value::new(self.stamp, value)).collect()
    }

    /// The function's name.
    pub fn name(&self) -> Cow<'a, str> {
        self.cx.global(self.f.id()).display_name()
    }

    /// The parameters, as the IR spells them.
    pub fn params(&self) -> Vec<Value> {
        self.values(self.f.args())
    }

    /// The blocks, the entry first.
    pub fn blocks(&self) -> Vec<Block> {
        self.f.blocks().map(|block| Block::new(self.stamp, block)).collect()
    }

    /// The blocks that a block can go on to.
    pub fn successors(&self, block: Block) -> Vec<Block> {
        let next = self.open_block(block).map_or(&[][..], |block| self.f.succs(block));
        next.iter().map(|&block| Block::new(self.stamp, block)).collect()
    }

    /// Every instruction, block by block.
    pub fn instructions(&self) -> Vec<Value> {
        self.values(self.f.all_insts())
    }

    /// The instructions of a block. The last one ends it.
    pub fn instructions_of(&self, block: Block) -> Vec<Value> {
        self.values(self.open_block(block).into_iter().flat_map(|block| self.f.insts(block)))
    }

    /// The block that holds an instruction.
    pub fn block_of(&self, instruction: Value) -> Option<Block> {
        Some(Block::new(self.stamp, self.f.block_of(self.open(instruction)?)?))
    }

    /// An instruction's name in LLVM's text, such as `add`, `load` or `call`.
    pub fn opcode(&self, instruction: Value) -> Option<&'static str> {
        self.open(instruction).filter(|&value| self.f.is_inst(value)).map(|inst| self.f.op(inst).keyword())
    }

    /// An instruction's operands, in the order of LLVM's text. Those of a call start with the callee.
    pub fn operands(&self, instruction: Value) -> Vec<Value> {
        self.values(self.open(instruction).into_iter().flat_map(|inst| self.f.operands(inst).iter().copied()))
    }

    /// The instructions that use a parameter or an instruction, once for each use.
    pub fn users(&self, value: Value) -> Vec<Value> {
        self.values(self.open(value).into_iter().flat_map(|value| self.f.users(value)))
    }

    /// The type of a value.
    pub fn type_of(&self, value: Value) -> Option<Type> {
        Some(Type::new(self.module, self.f.ty(self.open(value)?)))
    }

    /// The value of an integer constant of at most 64 bits, sign-extended.
    pub fn as_int(&self, value: Value) -> Option<i64> {
        self.open(value).filter(|&value| self.f.ty(value).is_int()).and_then(|value| self.f.as_signed(value))
    }

    /// The symbol whose address the value is.
    pub fn as_symbol(&self, value: Value) -> Option<Symbol> {
        if let ir::Op::Global(id, _) = self.f.op(self.open(value)?) { Some(Symbol::new(self.module, id)) } else { None }
    }

    /// The name of the function that a direct call calls.
    pub fn callee(&self, call: Value) -> Option<Cow<'a, str>> {
        Some(self.cx.global(self.f.callee(self.open(call)?)?).display_name())
    }
}

/// The function in LLVM's text.
impl std::fmt::Display for View<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&planish_format::print_function(self.f, self.cx))
    }
}

impl std::fmt::Debug for View<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("View").field("name", &self.name()).finish_non_exhaustive()
    }
}

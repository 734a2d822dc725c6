//! The flow graph of a method, before its types are known.

use crate::diagnostic::Position;
use crate::program::GlobalId;
use crate::syntax::{Literal, Name};
use crate::types::Type;

/// A statement, and so its value. It dominates its uses.
pub type Temp = usize;
/// A local variable.
pub type Slot = usize;
pub type BlockId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Bits(Type, u64),
    /// A string or a symbol.
    Text(Type, Name),
    /// The one value of the type.
    Singleton(Type),
}

impl Constant {
    pub const NOTHING: Self = Self::Singleton(Type::NOTHING);

    pub fn bool(value: bool) -> Self {
        Self::Bits(Type::BOOL, value.into())
    }

    pub fn int(value: i64) -> Self {
        Self::Bits(Type::INT, value as u64)
    }

    pub fn string(text: &str) -> Self {
        Self::Text(Type::STRING, text.into())
    }

    pub fn symbol(name: &str) -> Self {
        Self::Text(Type::SYMBOL, name.into())
    }

    pub fn ty(&self) -> Type {
        let (Self::Bits(ty, _) | Self::Text(ty, _) | Self::Singleton(ty)) = self;
        *ty
    }
}

impl From<&Literal> for Constant {
    fn from(literal: &Literal) -> Self {
        match *literal {
            Literal::Int(value) => Self::int(value),
            Literal::Unsigned(bits, value) => {
                Self::Bits([Type::UINT8, Type::UINT16, Type::UINT32, Type::UINT64][bits.ilog2() as usize - 3], value)
            }
            Literal::Float(value) => Self::Bits(Type::FLOAT, value.to_bits()),
            Literal::Bool(value) => Self::bool(value),
            Literal::Char(value) => Self::Bits(Type::CHAR, value.into()),
            Literal::String(ref text) => Self::string(text),
            Literal::Symbol(ref name) => Self::symbol(name),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Operand {
    Temp(Temp),
    Constant(Constant),
}

impl From<Constant> for Operand {
    fn from(constant: Constant) -> Self {
        Self::Constant(constant)
    }
}

#[derive(Clone, Debug)]
pub enum Op {
    Nothing,
    Load(Slot),
    Store(Slot, Operand),
    /// Makes the slot undefined.
    Unset(Slot),
    /// Whether the call passed this parameter.
    WasPassed(Slot),
    /// A test has shown that the slot's value is, or is not, of this type.
    Narrow {
        slot: Slot,
        ty: Operand,
        holds: bool,
    },
    LoadGlobal(GlobalId),
    StoreGlobal(GlobalId, Operand),
    /// `args` holds the function, its arguments, and the values of the keywords. `splats` are positions in it.
    Call {
        args: Vec<Operand>,
        splats: Vec<usize>,
        keywords: Vec<Name>,
    },
    LeaveTry,
}

impl Op {
    pub fn call(args: Vec<Operand>) -> Self {
        Self::Call { args, splats: Vec::new(), keywords: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub op: Op,
    pub at: Position,
    pub inbounds: bool,
}

#[derive(Clone, Debug)]
pub enum Exit {
    Jump(BlockId),
    /// Back to the head of an `@simd` loop.
    JumpSimd(BlockId),
    /// On a `Bool`.
    Branch(Operand, BlockId, BlockId),
    EnterTry {
        body: BlockId,
        handler: BlockId,
    },
    Return(Operand),
    Unreachable,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub statements: Vec<Temp>,
    pub exit: Exit,
    /// Where a throw goes, if that is in this method.
    pub handler: Option<BlockId>,
}

/// It starts in block 0.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub statements: Vec<Statement>,
    pub blocks: Vec<Block>,
    pub slots: Vec<Name>,
    pub has_loop: bool,
    pub has_try: bool,
}

impl Body {
    /// The blocks that can be reached, each after all that lead to it other than by going round a loop.
    pub fn order(&self) -> Vec<BlockId> {
        let (mut order, mut seen, mut pending) = (Vec::new(), vec![false; self.blocks.len()], vec![(0, false)]);
        while let Some((block, is_finished)) = pending.pop() {
            if is_finished {
                order.push(block);
            } else if !std::mem::replace(&mut seen[block], true) {
                pending.push((block, true));
                match self.blocks[block].exit {
                    Exit::Jump(next) | Exit::JumpSimd(next) => pending.push((next, false)),
                    Exit::Branch(_, first, second) | Exit::EnterTry { body: first, handler: second } => {
                        pending.extend([(first, false), (second, false)])
                    }
                    Exit::Return(_) | Exit::Unreachable => {}
                }
            }
        }
        order.reverse();
        order
    }
}

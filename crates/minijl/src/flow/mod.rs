//! Turns syntax into flow graphs, in which nearly everything is a call.

mod assignments;
mod control;
mod expressions;
mod functions;
mod graph;
mod macros;
mod scopes;
mod unparse;

pub use functions::{Definition, lower_method, lower_statement};
pub use graph::*;
pub use scopes::assigned_names;

use crate::diagnostic::Position;
use crate::program::{Method, Program};
use crate::syntax::Expr;
use crate::types::Type;
use scopes::{Scope, Variable, VariableId};

/// Lowers one top-level definition, with the closures in it.
struct Lowering<'a> {
    program: &'a mut Program,
    variables: Vec<Variable>,
    /// The innermost last.
    open: Vec<Draft>,
    /// Which variables need a box is known only at the end.
    finished: Vec<(Draft, Method)>,
    /// What `new` makes.
    constructs: Option<Type>,
}

/// A function that is being lowered.
#[derive(Default)]
struct Draft {
    body: Body,
    current: BlockId,
    handler: Option<BlockId>,
    inbounds: bool,
    scopes: Vec<Scope>,
    enclosing: Vec<control::Enclosing>,
    /// The slot of each variable that it uses.
    slots: Vec<(VariableId, Slot)>,
    /// The variables of outer functions, in the order of the closure's fields.
    captures: Vec<VariableId>,
    /// The statements that change if a variable is boxed.
    accesses: Vec<(Temp, VariableId)>,
    /// For `end`: the collection, and its dimension if it has several indices.
    indexing: Vec<(Operand, Option<i64>)>,
    /// For `rethrow()`.
    caught: Vec<Operand>,
    result_type: Option<Expr>,
    is_top_level: bool,
}

impl Lowering<'_> {
    fn draft(&mut self) -> &mut Draft {
        self.open.last_mut().expect("a function is open")
    }

    fn emit(&mut self, op: Op, at: Position) -> Operand {
        Operand::Temp(self.draft().push(op, at))
    }

    fn call(&mut self, args: Vec<Operand>, at: Position) -> Operand {
        self.emit(Op::call(args), at)
    }

    fn library(&self, name: &str) -> Operand {
        Operand::Constant(Constant::Singleton(self.program.library_value(name)))
    }

    fn call_library<const N: usize>(&mut self, name: &str, args: [Operand; N], at: Position) -> Operand {
        self.call([self.library(name)].into_iter().chain(args).collect(), at)
    }

    fn type_value(&mut self, ty: Type) -> Operand {
        Operand::Constant(Constant::Singleton(self.program.types.type_of_type(ty)))
    }

    fn block(&mut self) -> BlockId {
        let draft = self.draft();
        draft.body.blocks.push(Block { statements: Vec::new(), exit: Exit::Unreachable, handler: draft.handler });
        draft.body.blocks.len() - 1
    }

    /// Ends the current block, and goes on in `next`.
    fn end(&mut self, exit: Exit, next: BlockId) {
        let draft = self.draft();
        draft.body.blocks[draft.current].exit = exit;
        draft.current = next;
    }

    /// Ends the current block. Nothing leads to what follows.
    fn leave(&mut self, exit: Exit) {
        let next = self.block();
        self.end(exit, next);
    }

    fn fall_into(&mut self, next: BlockId) {
        self.end(Exit::Jump(next), next);
    }
}

impl Draft {
    fn add(&mut self, op: Op, at: Position) -> Temp {
        self.body.statements.push(Statement { op, at, inbounds: self.inbounds });
        self.body.statements.len() - 1
    }

    fn push(&mut self, op: Op, at: Position) -> Temp {
        let temp = self.add(op, at);
        self.body.blocks[self.current].statements.push(temp);
        temp
    }

    fn slot(&mut self, name: &str) -> Slot {
        self.body.slots.push(name.into());
        self.body.slots.len() - 1
    }
}

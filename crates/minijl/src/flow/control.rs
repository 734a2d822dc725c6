//! Branches, loops and exceptions.

use super::{BlockId, Constant, Exit, Lowering, Op, Operand, Slot};
use crate::diagnostic::{Position, Result};
use crate::program::Binding;
use crate::syntax::{Expr, Iteration, Kind, Try};
use crate::types::Type;

/// What `break`, `continue` and `return` may have to leave.
#[derive(Clone)]
pub(super) enum Enclosing {
    Loop { next: BlockId, done: BlockId },
    Try { outer_handler: Option<BlockId>, finally: Option<Expr>, scopes: usize },
}

/// Where the value of a construct with branches goes, if it is wanted.
pub(super) type Destination = Option<Slot>;

impl Lowering<'_> {
    pub(super) fn lower_into(&mut self, expr: Option<&Expr>, destination: Destination, at: Position) -> Result<()> {
        match (expr, destination) {
            (Some(expr), None) => self.effect(expr),
            (Some(expr), Some(_)) => self.value(expr).map(|value| self.deliver(value, destination, at)),
            (None, _) => {
                self.deliver(Constant::NOTHING.into(), destination, at);
                Ok(())
            }
        }
    }

    fn deliver(&mut self, value: Operand, destination: Destination, at: Position) {
        destination.map(|slot| self.emit(Op::Store(slot, value), at));
    }

    pub(super) fn branch_on(&mut self, value: Operand, [then, otherwise]: [BlockId; 2], at: Position) {
        let condition = self.call_library("_condition", [value], at);
        self.leave(Exit::Branch(condition, then, otherwise));
    }

    /// The arguments, if `expr` calls the library's function of this name.
    fn library_operands<'e>(&self, expr: &'e Expr, name: &str) -> Option<&'e [Expr]> {
        let args = expr.operands_of(name).filter(|_| self.find(name).is_none())?;
        matches!(self.program.lookup(name, expr.at), Some(Binding::Constant(known)) if known.ty() == self.program.library_value(name)).then_some(args)
    }

    /// Goes to the first target if `test` holds, and else to the second.
    pub(super) fn condition(&mut self, test: &Expr, [then, otherwise]: [BlockId; 2]) -> Result<()> {
        match &test.kind {
            Kind::And(first, second) | Kind::Or(first, second) => {
                let undecided = self.block();
                self.condition(
                    first,
                    if matches!(test.kind, Kind::And(..)) { [undecided, otherwise] } else { [then, undecided] },
                )?;
                self.draft().current = undecided;
                self.condition(second, [then, otherwise])
            }
            _ if let Some([inner]) = self.library_operands(test, "!") => self.condition(inner, [otherwise, then]),
            _ => {
                let (value, arms) = (self.value(test)?, [self.block(), self.block()]);
                let learned = self.type_tested_by(test)?;
                self.branch_on(value, arms, test.at);
                for (arm, target, passed) in [(arms[0], then, true), (arms[1], otherwise, false)] {
                    self.draft().current = arm;
                    if let Some((id, ty, holds)) = learned.clone() {
                        self.access(id, |slot| Op::Narrow { slot, ty, holds: holds == passed }, test.at);
                    }
                    self.leave(Exit::Jump(target));
                }
                Ok(())
            }
        }
    }

    /// If `test` says whether a local variable has a type: the variable, the type, and whether true means that it has.
    fn type_tested_by(&mut self, test: &Expr) -> Result<Option<(usize, Operand, bool)>> {
        let is_nothing =
            |expr: &Expr| expr.as_name().is_some_and(|name| &**name == "nothing" && self.find(name).is_none());
        let (subject, ty, holds) = match ["isa", "===", "!==", "isnothing"]
            .map(|name| self.library_operands(test, name))
        {
            [Some([subject, ty @ Expr { kind: Kind::Name(_) | Kind::Apply(..), .. }]), ..] if self.is_static(ty) => {
                (subject, Some(ty), true)
            }
            [_, Some([subject, other]), ..] if is_nothing(other) => (subject, None, true),
            [_, _, Some([subject, other]), _] if is_nothing(other) => (subject, None, false),
            [.., Some([subject])] => (subject, None, true),
            _ => return Ok(None),
        };
        let Some(Some(id)) = subject.as_name().and_then(|name| self.find(name)) else { return Ok(None) };
        let ty = ty.map_or(Ok(Type::NOTHING), |ty| self.program.type_expression(ty, &[]));
        Ok(ty.ok().map(|ty| (id, self.type_value(ty), holds)))
    }

    pub(super) fn choice(&mut self, test: &Expr, arms: [Option<&Expr>; 2], destination: Destination) -> Result<()> {
        let (blocks, done) = ([self.block(), self.block()], self.block());
        self.condition(test, blocks)?;
        for (block, arm) in blocks.into_iter().zip(arms) {
            self.draft().current = block;
            self.lower_into(arm, destination, test.at)?;
            self.fall_into(done);
        }
        Ok(())
    }

    pub(super) fn chain(&mut self, first: &Expr, links: &[(Expr, Expr)], destination: Destination) -> Result<()> {
        let (mut left, done) = (self.value(first)?, self.block());
        for (index, (operator, operand)) in links.iter().enumerate() {
            let (function, right) = (self.value(operator)?, self.value(operand)?);
            let holds = self.call(vec![function, std::mem::replace(&mut left, right.clone()), right], operator.at);
            self.deliver(holds.clone(), destination, operator.at);
            if index + 1 < links.len() {
                let next = self.block();
                self.branch_on(holds, [next, done], operator.at);
                self.draft().current = next;
            }
        }
        self.fall_into(done);
        Ok(())
    }

    /// Lowers one iteration in a scope of its own, and goes on where `continue` does.
    fn iteration(&mut self, done: BlockId, lower: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let next = self.block();
        self.draft().body.has_loop = true;
        self.draft().enclosing.push(Enclosing::Loop { next, done });
        self.in_scope(lower)?;
        self.draft().enclosing.pop();
        self.fall_into(next);
        Ok(())
    }

    pub(super) fn while_loop(&mut self, test: &Expr, body: &Expr) -> Result<()> {
        let [head, start, done] = [(); 3].map(|()| self.block());
        self.fall_into(head);
        // The test is inside the loop, as far as variables that it assigns go.
        self.draft().enclosing.push(Enclosing::Loop { next: head, done });
        self.condition(test, [start, done])?;
        self.draft().enclosing.pop();
        self.draft().current = start;
        self.iteration(done, |this| {
            this.declare_locals(body);
            this.effect(body)
        })?;
        self.end(Exit::Jump(head), done);
        Ok(())
    }

    pub(super) fn for_loop(&mut self, iterations: &[Iteration], body: &Expr, is_simd: bool) -> Result<()> {
        let done = self.block();
        if is_simd { self.simd_loop(iterations, body, done) } else { self.nested_loop(iterations, body, done) }?;
        self.fall_into(done);
        Ok(())
    }

    fn loop_body(&mut self, iterations: &[Iteration], element: Operand, body: &Expr, done: BlockId) -> Result<()> {
        self.iteration(done, |this| {
            this.declare_targets(&iterations[0].target);
            this.assign(&iterations[0].target, element)?;
            if iterations.len() > 1 {
                return this.nested_loop(&iterations[1..], body, done);
            }
            this.declare_locals(body);
            this.effect(body)
        })
    }

    /// The library makes `_start` and the rest from `iterate`, but has shorter ways through ranges and vectors.
    /// `break` leaves all the loops of one `for`.
    fn nested_loop(&mut self, iterations: &[Iteration], body: &Expr, done: BlockId) -> Result<()> {
        let (at, source) = (iterations[0].source.at, self.value(&iterations[0].source)?);
        let (cursor, start, exhausted) = (self.draft().slot("cursor"), self.block(), self.block());
        let enter_unless = |this: &mut Self, test: &str, state: Operand| {
            let (is_over, goes_on) = (this.call_library(test, [source.clone(), state.clone()], at), this.block());
            this.end(Exit::Branch(is_over, exhausted, goes_on), goes_on);
            let state = this.call_library("_unless_nothing", [state], at);
            this.emit(Op::Store(cursor, state), at);
            this.fall_into(start);
        };
        let first = self.call_library("_start", [source.clone()], at);
        enter_unless(self, "_is_empty", first);
        let state = self.emit(Op::Load(cursor), at);
        let element = self.call_library("_element", [source.clone(), state.clone()], at);
        self.loop_body(iterations, element, body, done)?;
        let next = self.call_library("_advance", [source.clone(), state], at);
        enter_unless(self, "_is_done", next);
        self.draft().current = exhausted;
        Ok(())
    }

    /// A loop that counts, as Julia's `@simd` makes it.
    fn simd_loop(&mut self, iterations: &[Iteration], body: &Expr, done: BlockId) -> Result<()> {
        let [Iteration { source, .. }] = iterations else {
            return Err(body.at.error("`@simd` takes a loop over one range"));
        };
        let (at, source, counter) = (source.at, self.value(source)?, self.draft().slot("index"));
        let (count, head, start) = (self.call_library("length", [source.clone()], at), self.block(), self.block());
        self.emit(Op::Store(counter, Constant::int(0).into()), at);
        self.fall_into(head);
        let index = self.emit(Op::Load(counter), at);
        let goes_on = self.call_library("<", [index.clone(), count], at);
        self.branch_on(goes_on, [start, done], at);
        self.draft().current = start;
        let element = self.call_library("_simd_element", [source, index.clone()], at);
        self.loop_body(iterations, element, body, done)?;
        let next = self.call_library("+", [index, Constant::int(1).into()], at);
        self.emit(Op::Store(counter, next), at);
        self.leave(Exit::JumpSimd(head));
        Ok(())
    }

    /// Leaves the `try`s inside the first `kept` enclosing constructs, and ends the block.
    fn exit_through(&mut self, kept: usize, exit: Exit, at: Position) -> Result<()> {
        let draft = self.draft();
        let saved = (draft.enclosing.clone(), draft.scopes.clone(), draft.handler);
        while self.draft().enclosing.len() > kept {
            self.leave_construct(at)?;
        }
        let draft = self.draft();
        (draft.enclosing, draft.scopes, draft.handler) = saved;
        self.leave(exit);
        Ok(())
    }

    fn leave_construct(&mut self, at: Position) -> Result<()> {
        let Some(Enclosing::Try { outer_handler, finally, scopes }) = self.draft().enclosing.pop() else {
            return Ok(());
        };
        self.emit(Op::LeaveTry, at);
        self.draft().handler = outer_handler;
        self.draft().scopes.truncate(scopes);
        let outside = self.block();
        self.fall_into(outside);
        finally.map_or(Ok(()), |finally| self.scoped(&finally, None))
    }

    pub(super) fn jump_in_loop(&mut self, breaks: bool, at: Position) -> Result<()> {
        let innermost = self.draft().enclosing.iter().enumerate().rev().find_map(|(index, around)| match *around {
            Enclosing::Loop { next, done } => Some((index, if breaks { done } else { next })),
            Enclosing::Try { .. } => None,
        });
        let (index, target) = innermost.ok_or_else(|| at.error("`break` and `continue` need a loop around them"))?;
        self.exit_through(index + 1, Exit::Jump(target), at)
    }

    pub(super) fn return_value(&mut self, value: Option<&Expr>, at: Position) -> Result<()> {
        let value = value.map_or(Ok(Constant::NOTHING.into()), |value| self.value(value))?;
        let value = if self.draft().is_top_level { Constant::NOTHING.into() } else { self.as_result(value, at)? };
        self.exit_through(0, Exit::Return(value), at)
    }

    pub(super) fn scoped(&mut self, body: &Expr, destination: Destination) -> Result<()> {
        self.in_scope(|this| {
            this.declare_locals(body);
            this.lower_into(Some(body), destination, body.at)
        })
    }

    /// Lowers `body` in a `try`, and leaves it. Gives the block that a throw goes to.
    fn guarded(
        &mut self,
        finally: Option<&Expr>,
        at: Position,
        lower: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<BlockId> {
        let (handler, draft) = (self.block(), self.draft());
        let outer_handler = draft.handler.replace(handler);
        draft.enclosing.push(Enclosing::Try { outer_handler, finally: finally.cloned(), scopes: draft.scopes.len() });
        draft.body.has_try = true;
        let body = self.block();
        self.end(Exit::EnterTry { body, handler }, body);
        lower(self)?;
        self.leave_construct(at).map(|()| handler)
    }

    pub(super) fn attempt(&mut self, parts: &Try, destination: Destination, at: Position) -> Result<()> {
        let Some(finally) = &parts.finally else { return self.catching(parts, destination, at) };
        let (handler, done) =
            (self.guarded(Some(finally), at, |this| this.catching(parts, destination, at))?, self.block());
        self.end(Exit::Jump(done), handler);
        let exception = self.call_library("_caught", [], at);
        self.scoped(finally, None)?;
        self.call_library("_rethrow", [exception], at);
        self.end(Exit::Unreachable, done);
        Ok(())
    }

    fn catching(&mut self, parts: &Try, destination: Destination, at: Position) -> Result<()> {
        let Some(recovery) = &parts.handler else { return self.scoped(&parts.body, destination) };
        let (handler, done) = (self.guarded(None, at, |this| this.scoped(&parts.body, destination))?, self.block());
        parts.otherwise.iter().try_for_each(|otherwise| self.scoped(otherwise, destination))?;
        self.end(Exit::Jump(done), handler);
        let exception = self.call_library("_caught", [], at);
        self.draft().caught.push(exception.clone());
        self.in_scope(|this| {
            if let Some(name) = &parts.variable {
                this.declare_targets(&Expr::name(name, at));
                this.assign(&Expr::name(name, at), exception)?;
            }
            this.scoped(recovery, destination)
        })?;
        self.draft().caught.pop();
        self.fall_into(done);
        Ok(())
    }
}

//! Changing a function.

use super::View;
use crate::handles::{Checked, Stamp, require};
use crate::{Block, Builder, Error, Module, Symbol, Value};
use planish_ir as ir;
use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

/// Facts about a function that passes share. [`Editor::analysis`] computes them again only after it has changed.
pub trait Analysis: Any {
    /// Works out the facts.
    fn compute(function: &View) -> Self;
}

/// The loop that a loop pass is given.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loop {
    /// The one block outside the loop that leads into it.
    pub preheader: Block,
    /// The block where each iteration starts.
    pub header: Block,
    /// The one block that goes back to the header.
    pub latch: Block,
    /// All its blocks, those of inner loops too.
    pub blocks: Vec<Block>,
}

/// What lasts from one pass on a function to the next.
pub(super) struct Session {
    pub stamp: Stamp,
    /// The version of the function, and the analyses of that version.
    results: RefCell<(u64, Vec<Rc<dyn Any>>)>,
}

impl Session {
    fn new() -> Self {
        Self { stamp: Stamp::fresh(), results: RefCell::default() }
    }
}

impl planish_pass::Analysis for Session {
    const DEPENDS_ON: planish_pass::DependsOn = planish_pass::DependsOn::Nothing;

    fn compute(_: &ir::Function, _: &ir::Context, _: &mut planish_pass::Analyses) -> Self {
        Self::new()
    }
}

/// A function that a pass may change. It adds, replaces and erases instructions; the blocks and edges stay, and
/// `simplifycfg` removes those that a constant condition makes dead.
pub struct Editor<'a> {
    f: &'a mut ir::Function,
    cx: &'a ir::Context,
    session: &'a Session,
    module: Stamp,
}

impl Editor<'_> {
    /// Runs `work`, and verifies what it changed.
    pub(super) fn run<R>(
        f: &mut ir::Function,
        cx: &ir::Context,
        session: &Session,
        module: Stamp,
        work: impl FnOnce(&mut Editor) -> Result<R, Error>,
    ) -> ir::Result<R> {
        let version = f.version();
        let result = work(&mut Editor { f, cx, session, module }).map_err(Error::into_cause)?;
        if f.version() != version {
            ir::verify_function(f, cx)?;
        }
        Ok(result)
    }

    /// The function as it is now.
    pub fn view(&self) -> View<'_> {
        View { f: self.f, cx: self.cx, stamp: self.session.stamp, module: self.module }
    }

    /// An analysis of the function as it is now.
    pub fn analysis<A: Analysis>(&self) -> Rc<A> {
        let (version, results) = &mut *self.session.results.borrow_mut();
        if std::mem::replace(version, self.f.version()) != *version {
            results.clear();
        }
        results.iter().find_map(|result| result.clone().downcast().ok()).unwrap_or_else(|| {
            let result = Rc::new(A::compute(&self.view()));
            results.push(result.clone());
            result
        })
    }

    fn instruction(&self, value: Value) -> Checked<ir::Value> {
        let inst = self.view().open(value).filter(|&value| self.f.is_inst(value));
        inst.ok_or_else(|| "expected an instruction of this function".into())
    }

    fn substitute(&self, old: ir::Value, new: Value) -> Checked<ir::Value> {
        let new = self.view().open(new).ok_or("expected a value of this function")?;
        let [wanted, found] = [old, new].map(|value| self.f.ty(value));
        require!(wanted == found, "expected {}, and found {}", self.cx.type_name(wanted), self.cx.type_name(found));
        Ok(new)
    }

    /// Lets `build` add instructions just before another, which is not a phi.
    pub fn insert_before<R>(&mut self, instruction: Value, build: impl FnOnce(&Builder) -> R) -> Result<R, Error> {
        let inst = self.instruction(instruction).map_err(Error::new)?;
        Builder::within_pass(self.f, self.cx, [self.session.stamp, self.module], inst, build).map_err(Error::new)
    }

    /// Makes the users of an instruction use `new`, and erases the instruction.
    pub fn replace(&mut self, instruction: Value, new: Value) -> Result<(), Error> {
        let old = self.instruction(instruction).map_err(Error::new)?;
        let new = self.substitute(old, new).map_err(Error::new)?;
        self.f.replace_uses(old, new);
        if old == new { Ok(()) } else { self.erase(instruction) }
    }

    /// Changes one operand, as [`View::operands`] counts them, to another of the same type.
    pub fn set_operand(&mut self, instruction: Value, index: usize, new: Value) -> Result<(), Error> {
        let inst = self.instruction(instruction).map_err(Error::new)?;
        let old = self.f.operands(inst).get(index).ok_or_else(|| Error::new(format!("there is no operand {index}")))?;
        let new = self.substitute(*old, new).map_err(Error::new)?;
        self.f.set_operand(inst, index, new);
        Ok(())
    }

    /// Erases an instruction that nothing uses, and that does not end its block.
    pub fn erase(&mut self, instruction: Value) -> Result<(), Error> {
        let inst = self.instruction(instruction).map_err(Error::new)?;
        if self.f.is_used(inst) || self.f.op(inst).is_terminator() {
            return Err(Error::new(format!(
                "a `{}` that is used, or ends a block, cannot be erased",
                self.f.op(inst).keyword()
            )));
        }
        self.f.erase(inst);
        Ok(())
    }
}

impl std::fmt::Debug for Editor<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_tuple("Editor").field(&self.view()).finish()
    }
}

impl Module {
    /// Reads or changes a defined function. After an error the function is as it was. The module cannot be used
    /// meanwhile, which is why this takes `&mut self`.
    pub fn edit<R>(
        &mut self,
        function: Symbol,
        work: impl FnOnce(&mut Editor) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let (stamp, id) = (self.facts.stamp, self.checked(|cx| function.resolve(self.facts.stamp, cx))?);
        let (body, cx) =
            self.ir.get_mut().body_mut(id).ok_or_else(|| Error::new("only a defined function can be edited"))?;
        let mut copy = body.clone();
        let result = Editor::run(&mut copy, cx, &Session::new(), stamp, work);
        let result = result.map_err(|error| Error::in_input(error.in_function(&cx.global(id).name)))?;
        *body = copy;
        Ok(result)
    }
}

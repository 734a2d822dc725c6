//! Builds a function, checking each step.

mod arithmetic;
mod calls;
mod collector;
mod control;
mod memory;
mod variables;
mod variadic;

pub use arithmetic::{Comparison, Conversion, Operator};

use crate::handles::{Checked, Placeholder, Stamp, require};
use crate::module::{Facts, debug_info};
use crate::signature::Lowered;
use crate::{Error, Module, Type, Value};
use planish_ir as ir;
use planish_ir::{Op, Place};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

/// Builds one function, from [`Module::define`]. It starts in the function's first block.
///
/// No use of it can panic or leave the module invalid. Its methods give plain handles, so that calls can nest. After
/// the first mistake it builds nothing more, and [`Builder::finish`] gives that mistake with the line of your code that
/// made it.
///
/// The operations mean what LLVM's instructions mean. What is undefined there, such as dividing by zero, is undefined
/// in the compiled code.
#[must_use = "the function is defined only by `finish`"]
pub struct Builder<'a> {
    home: Home<'a>,
    state: RefCell<(ir::Function, Notes)>,
}

#[derive(Clone, Copy)]
enum Home<'a> {
    Module(&'a Module),
    /// A pass adds instructions to a finished function.
    Pass(&'a ir::Context),
}

/// What is known of the function beyond its IR.
struct Notes {
    stamp: Stamp,
    module: Stamp,
    place: Place,
    location: Option<ir::MdId>,
    /// The file of the last location, and the scope for it.
    scope: Option<(String, ir::MdId)>,
    subprogram: Option<ir::MdId>,
    mistake: Option<String>,
    /// `None` in a pass.
    signature: Option<Lowered>,
    params: Vec<ir::Value>,
    variadic_list: Option<ir::Value>,
    /// The pointer to the task's list of frames, once something needs it.
    frames: Option<ir::Value>,
    variables: Vec<ir::Value>,
    /// The first block of each `try`, and of its handler.
    tries: Vec<[ir::Block; 2]>,
    /// Where a block goes on, after the builder had to branch in the middle of it.
    continuations: HashMap<ir::Block, ir::Block>,
}

impl Notes {
    fn new(stamp: Stamp, module: Stamp, place: Place) -> Self {
        Self {
            stamp,
            module,
            place,
            location: None,
            scope: None,
            subprogram: None,
            mistake: None,
            signature: None,
            params: Vec::new(),
            variadic_list: None,
            frames: None,
            variables: Vec::new(),
            tries: Vec::new(),
            continuations: HashMap::new(),
        }
    }
}

/// One call of the builder, at work.
struct Step<'a> {
    b: ir::Builder<'a>,
    notes: &'a mut Notes,
    /// `None` in a pass.
    facts: Option<&'a Facts>,
}

impl<'a> Builder<'a> {
    pub(crate) fn for_definition(module: &'a Module, id: ir::GlobalId) -> Checked<Self> {
        let (cx, facts) = (&module.ir.borrow().cx, &module.facts);
        let mut f = ir::Function::new(cx, id);
        let entry = f.add_block();
        let mut notes = Notes::new(Stamp::fresh(), facts.stamp, Place::End(entry));
        let mut step = Step { b: ir::Builder::at_end(&mut f, cx, entry), notes: &mut notes, facts: Some(facts) };
        let signature = step.signature_of(id, &[])?;
        step.receive_params(signature);
        Ok(Self { home: Home::Module(module), state: RefCell::new((f, notes)) })
    }

    /// Lends `f` to `work`, which adds instructions before `inst`.
    pub(crate) fn within_pass<R>(
        f: &mut ir::Function,
        cx: &'a ir::Context,
        [stamp, module]: [Stamp; 2],
        inst: ir::Value,
        work: impl FnOnce(&Builder) -> R,
    ) -> Checked<R> {
        let mut notes = Notes::new(stamp, module, Place::Before(inst));
        (notes.location, notes.params) = (f.loc(inst), f.args().collect());
        let lent = std::mem::replace(f, ir::Function::new(cx, f.id()));
        let builder = Self { home: Home::Pass(cx), state: RefCell::new((lent, notes)) };
        let result = work(&builder);
        (*f, notes) = builder.state.into_inner();
        notes.mistake.map_or(Ok(result), Err)
    }

    /// Does `work` unless a mistake was made, and notes the one that it finds.
    #[track_caller]
    fn inspect<R: Placeholder>(&self, work: impl FnOnce(&mut Step) -> Checked<R>) -> R {
        let (f, notes) = &mut *self.state.borrow_mut();
        if notes.mistake.is_some() {
            return R::placeholder();
        }
        let (place, loc, module);
        (place, loc) = (notes.place, notes.location);
        let (cx, facts) = match self.home {
            Home::Module(home) => {
                module = home.ir.borrow();
                (&module.cx, Some(&home.facts))
            }
            Home::Pass(cx) => (cx, None),
        };
        let mut step = Step { b: ir::Builder { f, cx, place, loc }, notes, facts };
        let result = work(&mut step);
        (step.notes.place, step.notes.location) = (step.b.place, step.b.loc);
        let caller = std::panic::Location::caller();
        result.unwrap_or_else(|message| {
            notes.mistake = Some(format!("{message} (built at {}:{})", caller.file(), caller.line()));
            R::placeholder()
        })
    }

    /// As `inspect`, for work that adds instructions.
    #[track_caller]
    fn build<R: Placeholder>(&self, work: impl FnOnce(&mut Step) -> Checked<R>) -> R {
        self.inspect(|step| {
            require!(step.facts.is_none() || !step.has_ended(step.b.block()), "the block has already ended");
            work(step)
        })
    }

    /// As `build`, for work that gives a value.
    #[track_caller]
    fn compute(&self, work: impl FnOnce(&mut Step) -> Checked<ir::Value>) -> Value {
        self.build(|step| work(step).map(|value| Value::new(step.notes.stamp, value)))
    }

    /// A parameter, counting from 0.
    #[track_caller]
    pub fn param(&self, index: usize) -> Value {
        self.inspect(|step| {
            let param = step.notes.params.get(index).ok_or_else(|| format!("there is no parameter {index}"))?;
            Ok(Value::new(step.notes.stamp, *param))
        })
    }

    /// The type of a value.
    #[track_caller]
    pub fn type_of(&self, value: Value) -> Type {
        self.inspect(|step| Ok(Type::new(step.notes.module, step.b.f.ty(value.open(step.notes.stamp)?))))
    }

    /// Gives the instructions that follow a place in the source, for debuggers and profilers. Lines and columns count
    /// from 1. The first place that is set is also the function's own.
    #[track_caller]
    pub fn set_location(&self, file: &str, line: u32, column: u32) {
        self.inspect(|step| {
            let (cx, facts, notes) = (step.b.cx, step.definition()?, &mut *step.notes);
            let scope = match &notes.scope {
                Some((known, scope)) if known == file => *scope,
                _ => {
                    let (id, node) = (step.b.f.id(), debug_info::file(cx, file));
                    let unit = *facts.compile_unit.get_or_init(|| debug_info::compile_unit(cx, node));
                    let own = *notes.subprogram.get_or_insert_with(|| debug_info::subprogram(cx, id, unit, node, line));
                    notes.scope.insert((file.into(), debug_info::scope_in(cx, own, node))).1
                }
            };
            // LLVM's text has 16 bits for a column, and 0 stands for an unknown one.
            let column = u16::try_from(column).unwrap_or(0).into();
            let location = ir::Location { line, column, scope, inlined_at: None, implicit: false };
            step.b.loc = Some(cx.intern_md(ir::Metadata::Location { distinct: false, location }));
            Ok(())
        })
    }

    /// Verifies the function, turns its variables into SSA values, and adds it to the module. Blocks that nothing
    /// leads to are dropped, and all others must have ended.
    pub fn finish(self) -> Result<(), Error> {
        let Home::Module(module) = self.home else { unreachable!("a pass only borrows its builder") };
        let (mut f, notes) = self.state.into_inner();
        let id = f.id();
        module.checked(|cx| {
            let complete = notes.mistake.clone().map_or_else(|| complete(&mut f, cx, &notes), Err);
            complete.map_err(|message| format!("in function @{}: {message}", cx.global(id).display_name()))
        })?;
        module.adopt(f)?;
        notes.subprogram.inspect(|&subprogram| debug_info::attach(&mut module.ir.borrow_mut().cx, id, subprogram));
        Ok(())
    }
}

fn complete(f: &mut ir::Function, cx: &ir::Context, notes: &Notes) -> Checked<()> {
    let reached: HashSet<ir::Block> = ir::reverse_post_order(f).into_iter().collect();
    for (number, block) in f.blocks().enumerate().collect::<Vec<_>>() {
        if !f.last_inst(block).is_some_and(|last| f.op(last).is_terminator()) {
            require!(!reached.contains(&block), "block {number} does not end in a jump, a branch or a return");
            f.set_terminator(block, Op::Unreachable, &[], &[]);
        }
    }
    ir::check_function(f, cx).map_err(|fault| match fault.inst {
        Some(inst) => format!("{} (at a `{}`)", fault.message, f.op(inst).keyword()),
        None => fault.message,
    })?;
    let uses_references = || f.args().chain(f.all_insts()).any(|value| cx.holds_gc_pointer(f.ty(value)));
    require!(cx.layout.has_julia_address_spaces() || !uses_references(), "references need `Module::with_runtime`");
    f.remove_unreachable_blocks();
    variables::promote(f, cx, notes);
    Ok(())
}

impl<'a> Step<'a> {
    fn has_ended(&self, block: ir::Block) -> bool {
        self.b.f.last_inst(block).is_some_and(|last| self.b.f.op(last).is_terminator())
    }

    /// For what only the builder of a whole function may do.
    fn definition(&self) -> Checked<&'a Facts> {
        self.facts.ok_or_else(|| "a pass adds only instructions that neither branch nor need a runtime".into())
    }

    fn value(&self, value: Value) -> Checked<ir::Value> {
        let value = value.open(self.notes.stamp)?;
        require!(!self.b.f.is_erased(value), "a value was erased");
        require!(self.b.cx.is_sized(self.b.f.ty(value)), "an instruction that gives no value is used as one");
        Ok(value)
    }

    fn value_of_type(&self, value: Value, wanted: ir::Type) -> Checked<ir::Value> {
        let (value, cx) = (self.value(value)?, self.b.cx);
        let found = self.b.f.ty(value);
        require!(found == wanted, "expected {}, and found {}", cx.type_name(wanted), cx.type_name(found));
        Ok(value)
    }

    fn ty(&self, ty: Type) -> Checked<ir::Type> {
        ty.open_sized(self.notes.module, self.b.cx)
    }

    /// An instruction, if its types fit.
    fn inst(&mut self, op: Op, ty: ir::Type, operands: &[ir::Value]) -> Checked<ir::Value> {
        let types: Vec<ir::Type> = operands.iter().map(|&operand| self.b.f.ty(operand)).collect();
        ir::check_types(self.b.cx, op, ty, &types, |index| self.b.f.as_unsigned(operands[index]))?;
        Ok(self.b.inst(op, ty, operands))
    }
}

impl std::fmt::Debug for Builder<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Builder").finish_non_exhaustive()
    }
}

//! Finds the types of the whole program, and specializes each method on those of its arguments.
//!
//! What is known of a value is the set of concrete types that it may have. A field, an array element or a global whose
//! declaration leaves its type open has one such set for the whole program. So a call whose arguments have several
//! types is a choice among known specializations, which compiled code makes from the tags of the values.

mod analysis;
mod builtins;
mod dispatch;
mod plan;
mod records;
mod reflection;

pub use analysis::Analysis;
pub use builtins::Builtin;
pub use plan::{Action, Fault, Plan};

use crate::diagnostic::{Diagnostic, Position, Result};
use crate::flow::Constant;
use crate::program::{GlobalId, MethodId, Program, World};
use crate::syntax::Name;
use crate::types::{Type, TypeSet};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::rc::Rc;

const MAX_INSTANCES: usize = 100_000;

/// What is known of a value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fact {
    pub types: TypeSet,
    /// Its bits or its text.
    pub constant: Option<Constant>,
}

impl Fact {
    /// Says whether this changed.
    fn absorb(&mut self, other: &Self) -> bool {
        if self.types.is_empty() {
            self.constant.clone_from(&other.constant);
        }
        let forgets = !other.types.is_empty()
            && self.constant.take_if(|known| Some(&*known) != other.constant.as_ref()).is_some();
        self.types.absorb(&other.types) | forgets
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Some(Constant::Bits(Type::BOOL, bits)) = self.constant { Some(bits != 0) } else { None }
    }

    fn as_int(&self) -> Option<i64> {
        if let Some(Constant::Bits(Type::INT, bits)) = self.constant { Some(bits as i64) } else { None }
    }

    fn as_text(&self) -> Option<&Name> {
        if let Some(Constant::Text(_, text)) = &self.constant { Some(text) } else { None }
    }
}

impl<T: Into<TypeSet>> From<T> for Fact {
    fn from(types: T) -> Self {
        Self { types: types.into(), constant: None }
    }
}

impl Constant {
    pub fn fact(&self) -> Fact {
        Fact { types: self.ty().into(), constant: (!matches!(self, Self::Singleton(_))).then(|| self.clone()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstanceId(pub usize);

/// The types in a call: of the function, its arguments, and then its keywords.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CallTypes {
    pub args: Vec<TypeSet>,
    pub keywords: Vec<Name>,
    world: World,
}

impl CallTypes {
    pub fn positional(&self) -> &[TypeSet] {
        &self.args[..self.args.len() - self.keywords.len()]
    }
}

/// A method, specialized.
pub struct Instance {
    pub method: MethodId,
    pub call: CallTypes,
    /// The values of the type variables.
    pub statics: Vec<Option<Constant>>,
    pub result: Fact,
    pub analysis: Rc<Analysis>,
    is_started: bool,
    callers: FxHashSet<InstanceId>,
}

/// Memory whose contents have no one declared type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cell {
    Field(Type, usize),
    /// Of a memory with this type.
    Element(Type),
    Global(GlobalId),
    Thrown,
}

pub struct Inference {
    pub program: Program,
    pub instances: Vec<Instance>,
    pub statements: Vec<InstanceId>,
    /// Throws a `Fault`.
    pub raise: InstanceId,
    /// Prints the exception that nothing caught.
    pub report: InstanceId,
    known: FxHashMap<(MethodId, CallTypes), InstanceId>,
    plans: FxHashMap<CallTypes, Rc<Plan>>,
    /// The types in each, and the instances that read it.
    cells: FxHashMap<Cell, (TypeSet, FxHashSet<InstanceId>)>,
    /// Those to analyze again, since something that they used has grown.
    stale: BTreeSet<InstanceId>,
    /// The instance that is being analyzed.
    current: Option<InstanceId>,
    /// The innermost statement of the user's that is being analyzed.
    site: Position,
}

pub fn infer(program: Program) -> Result<Inference> {
    let (instances, statements, known, plans, cells, stale, current, site) = Default::default();
    let (raise, report) = (InstanceId(0), InstanceId(0));
    let mut inference =
        Inference { program, instances, statements, raise, report, known, plans, cells, stale, current, site };
    let mut last_world = 0;
    for method in inference.program.statements.clone() {
        last_world = inference.program.method(method).world;
        let id = inference.instance(
            method,
            CallTypes { args: Vec::new(), keywords: Vec::new(), world: last_world },
            Vec::new(),
        );
        inference.statements.push(id);
    }
    inference.raise = inference.library_instance("_raise", &[Type::INT, Type::STRING], 0);
    inference.report = inference.library_instance("_report", &[], last_world);
    for root in inference.roots() {
        inference.result_of(root)?;
    }
    while let Some(id) = inference.stale.pop_last() {
        inference.update(id)?;
    }
    inference.check_support().map(|()| inference)
}

impl Inference {
    pub fn roots(&self) -> Vec<InstanceId> {
        self.statements.iter().copied().chain([self.raise, self.report]).collect()
    }

    fn library_instance(&mut self, name: &str, args: &[Type], world: World) -> InstanceId {
        let args = [self.program.library_value(name)].iter().chain(args).map(|&ty| ty.into()).collect();
        match *self.dispatch(CallTypes { args, keywords: Vec::new(), world }) {
            Plan::Do(Action::Invoke(id)) => id,
            _ => unreachable!("the library defines `{name}`"),
        }
    }

    fn instance(&mut self, method: MethodId, call: CallTypes, statics: Vec<Option<Constant>>) -> InstanceId {
        *self.known.entry((method, call.clone())).or_insert_with(|| {
            let (result, analysis, is_started, callers) = Default::default();
            self.instances.push(Instance { method, call, statics, result, analysis, is_started, callers });
            InstanceId(self.instances.len() - 1)
        })
    }

    /// What the instance returns, as far as is known yet.
    fn result_of(&mut self, id: InstanceId) -> Result<Fact> {
        if !std::mem::replace(&mut self.instances[id.0].is_started, true) {
            self.update(id)?;
        }
        self.instances[id.0].callers.extend(self.current);
        Ok(self[id].result.clone())
    }

    fn update(&mut self, id: InstanceId) -> Result<()> {
        if self.instances.len() > MAX_INSTANCES {
            return Err(self.too_many_types());
        }
        let outer = self.current.replace(id);
        let (analysis, result) = self.analyze(id)?;
        self.current = outer;
        let instance = &mut self.instances[id.0];
        instance.analysis = analysis.into();
        if instance.result.absorb(&result) {
            self.stale.extend(&instance.callers);
        }
        Ok(())
    }

    fn too_many_types(&self) -> Diagnostic {
        self.site.unsupported("code that makes new types without end, or this many")
    }

    pub fn contents(&mut self, cell: Cell) -> TypeSet {
        let (types, readers) = self.cells.entry(cell).or_default();
        readers.extend(self.current);
        types.clone()
    }

    fn store(&mut self, cell: Cell, stored: &TypeSet) {
        let (types, readers) = self.cells.entry(cell).or_default();
        if types.absorb(stored) {
            self.stale.extend(&*readers);
        }
    }

    /// The types in a cell that is declared with this one.
    pub fn declared_contents(&mut self, cell: Cell, declared: Type) -> TypeSet {
        if self.program.types.is_concrete(declared) { declared.into() } else { self.contents(cell) }
    }

    /// Refuses the calls that would surely be refused if they ran. One behind a choice of types may never run.
    fn check_support(&mut self) -> Result<()> {
        let (mut pending, mut seen): (Vec<_>, _) =
            (self.statements.iter().rev().copied().collect(), FxHashSet::default());
        while let Some(id) = pending.pop() {
            let (method, analysis) = (self.program.method(self[id].method), self[id].analysis.clone());
            for (statement, plan) in method.body.statements.iter().zip(&analysis.plans) {
                match plan.as_deref() {
                    Some(Plan::Do(Action::Invoke(callee))) if seen.insert(*callee) => pending.push(*callee),
                    Some(Plan::Do(Action::Refuse(what))) if !statement.at.is_in_library() => {
                        return Err(statement.at.unsupported(what));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

impl std::ops::Index<InstanceId> for Inference {
    type Output = Instance;

    fn index(&self, id: InstanceId) -> &Instance {
        &self.instances[id.0]
    }
}

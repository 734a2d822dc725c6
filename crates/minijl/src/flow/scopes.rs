//! Julia's scope rules, and the variables that closures capture.

use super::{Constant, Draft, Lowering, Op, Operand, Slot, control::Enclosing};
use crate::diagnostic::{Position, Result};
use crate::program::Binding;
use crate::syntax::{Expr, Kind, Name};
use crate::types::{Declaration, Nature, Type};
use rustc_hash::FxHashMap;

pub(super) type VariableId = usize;

/// `None` stands for a name that is declared `global`.
pub(super) type Scope = FxHashMap<Name, Option<VariableId>>;

pub(super) struct Variable {
    name: Name,
    /// Its function, as an index into the open ones, and how many loops of that are around its scope.
    owner: (usize, usize),
    pub declared_type: Option<Expr>,
    pub is_function: bool,
    is_assigned: bool,
    is_captured: bool,
    /// A copy of it would go stale.
    may_change: bool,
    /// The type of the box that closures share it in, once that is made.
    boxed: Option<Type>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mention {
    Assigned,
    Local,
    Global,
}

fn add_targets(target: &Expr, how: Mention, found: &mut Vec<(Name, Position, Mention)>) {
    match &target.kind {
        Kind::Name(name) if &**name != "_" => found.push((name.clone(), target.at, how)),
        Kind::Splat(inner) | Kind::Typed(Some(inner), _) | Kind::Assign(inner, _) | Kind::Update(_, inner, _) => {
            add_targets(inner, how, found)
        }
        Kind::Tuple(items) => items.iter().for_each(|item| add_targets(item, how, found)),
        _ => {}
    }
}

fn add_mentions(expr: &Expr, found: &mut Vec<(Name, Position, Mention)>) {
    match &expr.kind {
        Kind::Assign(target, _) | Kind::Update(_, target, _) => add_targets(target, Mention::Assigned, found),
        Kind::Function(signature, _) if let Some(call) = signature.as_signature() => {
            add_targets(&call.callee, Mention::Assigned, found)
        }
        Kind::Local(inner) => add_targets(inner, Mention::Local, found),
        Kind::Global(inner) => add_targets(inner, Mention::Global, found),
        _ => {}
    }
    expr.children_in_scope().into_iter().for_each(|child| add_mentions(child, found));
}

/// The names that `expr` assigns in its own scope.
pub fn assigned_names(expr: &Expr) -> Vec<(Name, Position)> {
    let mut found = Vec::new();
    add_mentions(expr, &mut found);
    found.into_iter().map(|(name, at, _)| (name, at)).collect()
}

impl Lowering<'_> {
    pub(super) fn find(&self, name: &str) -> Option<Option<VariableId>> {
        self.open.iter().rev().flat_map(|draft| draft.scopes.iter().rev()).find_map(|scope| scope.get(name).copied())
    }

    fn place(&mut self) -> (usize, usize) {
        let loops = self.draft().enclosing.iter().filter(|around| matches!(around, Enclosing::Loop { .. })).count();
        (self.open.len() - 1, loops)
    }

    fn add_variable(&mut self, name: &Name, slot: Slot, is_assigned: bool) -> VariableId {
        let (id, owner) = (self.variables.len(), self.place());
        let (declared_type, is_function, is_captured, may_change, boxed) = Default::default();
        self.variables.push(Variable {
            name: name.clone(),
            owner,
            declared_type,
            is_function,
            is_assigned,
            is_captured,
            may_change,
            boxed,
        });
        self.draft().slots.push((id, slot));
        self.draft().scopes.last_mut().expect("a scope is open").insert(name.clone(), Some(id));
        id
    }

    /// Makes a variable of a slot that the call fills.
    pub(super) fn declare_parameter(&mut self, name: &Name, slot: Slot, at: Position) {
        let id = self.add_variable(name, slot, true);
        self.access(id, |_| Op::Nothing, at);
    }

    fn declare(&mut self, name: &Name, at: Position) {
        let slot = self.draft().slot(name);
        let id = self.add_variable(name, slot, false);
        self.access(id, Op::Unset, at);
    }

    /// Gives the innermost scope a new variable for each name in the target of an assignment.
    pub(super) fn declare_targets(&mut self, target: &Expr) {
        let mut found = Vec::new();
        add_targets(target, Mention::Local, &mut found);
        found.into_iter().for_each(|(name, at, _)| self.declare(&name, at));
    }

    /// Gives the innermost scope the variables that `body` brings.
    pub(super) fn declare_locals(&mut self, body: &Expr) {
        let mut found = Vec::new();
        add_mentions(body, &mut found);
        found.sort_by_key(|mention| mention.2 == Mention::Assigned);
        for (name, at, how) in found {
            let scope = self.draft().scopes.last_mut().expect("a scope is open");
            match how {
                _ if scope.contains_key(&name) => {}
                Mention::Global => _ = scope.insert(name, None),
                Mention::Assigned if self.find(&name).is_some() => {}
                _ => self.declare(&name, at),
            }
        }
    }

    pub(super) fn in_scope<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.draft().scopes.push(Scope::default());
        let result = lower(self);
        self.draft().scopes.pop();
        result
    }

    /// The variable's slot in the innermost function, which captures it if it is another's.
    pub(super) fn slot_of(&mut self, id: VariableId) -> Slot {
        if let Some(known) = self.draft().slots.iter().rfind(|entry| entry.0 == id) {
            return known.1;
        }
        self.variables[id].is_captured = true;
        let name = self.variables[id].name.clone();
        let draft = self.draft();
        let slot = draft.slot(&name);
        draft.slots.push((id, slot));
        draft.captures.push(id);
        slot
    }

    pub(super) fn access(&mut self, id: VariableId, op: impl FnOnce(Slot) -> Op, at: Position) -> Operand {
        let op = op(self.slot_of(id));
        let temp = self.draft().push(op, at);
        self.draft().accesses.push((temp, id));
        Operand::Temp(temp)
    }

    pub(super) fn read(&mut self, name: &Name, at: Position) -> Result<Operand> {
        if let Some(Some(id)) = self.find(name) {
            return Ok(self.access(id, Op::Load, at));
        }
        let binding = match self.program.lookup(name, at) {
            Some(binding) => binding.clone(),
            None => Binding::Variable(self.program.variable(name, at)?),
        };
        Ok(self.read_binding(binding, at))
    }

    pub(super) fn read_binding(&mut self, binding: Binding, at: Position) -> Operand {
        match binding {
            Binding::Constant(constant) => constant.into(),
            Binding::Variable(id) => self.emit(Op::LoadGlobal(id), at),
        }
    }

    pub(super) fn write(&mut self, name: &Name, mut value: Operand, at: Position) -> Result<()> {
        if let Some(Some(id)) = self.find(name) {
            if let Some(annotation) = self.variables[id].declared_type.clone() {
                let ty = self.value(&annotation)?;
                value = self.convert(ty, value, at);
            }
            let place = self.place();
            let variable = &mut self.variables[id];
            variable.may_change |=
                std::mem::replace(&mut variable.is_assigned, true) || variable.is_captured || variable.owner != place;
            self.access(id, |slot| Op::Store(slot, value), at);
            return Ok(());
        }
        let id = self.program.variable(name, at)?;
        let global = &mut self.program.globals[id.0];
        if std::mem::replace(&mut global.is_assigned, true) && global.is_constant {
            return Err(at.error(format!("`{name}` is a constant, and cannot be assigned again")));
        }
        if let Some(declared) = global.declared {
            let ty = self.type_value(declared);
            value = self.convert(ty, value, at);
        }
        self.emit(Op::StoreGlobal(id, value), at);
        Ok(())
    }

    pub(super) fn convert(&mut self, ty: Operand, value: Operand, at: Position) -> Operand {
        let converted = self.call_library("convert", [ty.clone(), value], at);
        self.call_library("typeassert", [converted, ty], at)
    }

    /// Each boxed variable has a type of box to itself, so that inference keeps their contents apart.
    fn box_of(&mut self, id: VariableId) -> Option<Type> {
        let variable = &mut self.variables[id];
        let fields = vec![(variable.name.clone(), Type::ANY)];
        let declaration =
            Declaration { fields, first_optional_field: 0, ..Declaration::new("Box", Nature::Mutable, Type::ANY) };
        (variable.is_captured && variable.may_change)
            .then(|| *variable.boxed.get_or_insert_with(|| self.program.types.declare(declaration)))
    }

    /// Sends the accesses of variables that closures share through their boxes.
    pub(super) fn box_shared_variables(&mut self, draft: &mut Draft) {
        let mut before: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for (temp, id) in std::mem::take(&mut draft.accesses) {
            let Some(ty) = self.box_of(id) else { continue };
            let (at, field) = (draft.body.statements[temp].at, Operand::from(Constant::int(1)));
            let slot = draft.slots.iter().find(|entry| entry.0 == id).expect("it was accessed").1;
            let (new_box, op) =
                (vec![self.library("_new"), self.type_value(ty)], draft.body.statements[temp].op.clone());
            let mut first = |op| {
                let added = draft.add(op, at);
                before.entry(temp).or_default().push(added);
                Operand::Temp(added)
            };
            let replacement = match op {
                Op::Load(_) => Op::call(vec![self.library("getfield"), first(Op::Load(slot)), field]),
                Op::Store(_, value) => Op::call(vec![self.library("setfield!"), first(Op::Load(slot)), field, value]),
                Op::Unset(_) => Op::Store(slot, first(Op::call(new_box))),
                Op::Nothing => {
                    let argument = first(Op::Load(slot));
                    Op::Store(slot, first(Op::call([new_box, vec![argument]].concat())))
                }
                _ => Op::Nothing,
            };
            draft.body.statements[temp].op = replacement;
        }
        for block in draft.body.blocks.iter_mut().filter(|_| !before.is_empty()) {
            block.statements = block
                .statements
                .iter()
                .flat_map(|temp| before.get(temp).into_iter().flatten().chain([temp]))
                .copied()
                .collect();
        }
    }
}

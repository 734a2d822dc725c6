//! Mutable variables. Each is a stack slot until the function is finished.

use super::{Builder, Notes};
use crate::{Type, Value, Variable};
use planish_ir as ir;
use planish_ir::{Access, Op, Place};
use std::collections::{HashMap, HashSet};

impl Builder<'_> {
    /// A variable, which holds zero until it is set.
    #[track_caller]
    pub fn variable(&self, ty: Type) -> Variable {
        self.inspect(|step| {
            step.definition()?;
            let (ty, entry) = (step.ty(ty)?, step.b.f.entry());
            let (align, zero) = (step.b.cx.align_of(ty), step.b.zero(ty));
            let slot = step.b.entry_alloca(ty, align);
            let next = step.b.f.next(slot).map_or(Place::End(entry), Place::Before);
            step.b.f.insert(next, Op::Store(Access::plain(align)), ir::Type::VOID, &[zero, slot]);
            step.notes.variables.push(slot);
            Ok(Variable::new(step.notes.stamp, slot))
        })
    }

    /// What the variable holds here.
    #[track_caller]
    pub fn get(&self, variable: Variable) -> Value {
        self.compute(|step| {
            let slot = variable.open(step.notes.stamp)?;
            step.load(held_type(step.b.f, slot), slot, None)
        })
    }

    /// Changes what the variable holds. The handler of a `try` sees the last value that was set before the throw.
    #[track_caller]
    pub fn set(&self, variable: Variable, value: Value) {
        self.build(|step| {
            let slot = variable.open(step.notes.stamp)?;
            step.store(step.value_of_type(value, held_type(step.b.f, slot))?, slot, None)
        })
    }
}

fn held_type(f: &ir::Function, slot: ir::Value) -> ir::Type {
    let Op::Alloca(ty, _) = f.op(slot) else { unreachable!("a variable is a stack slot") };
    ty
}

/// Turns the variables into SSA values. A throw restores the registers as they were at the `try`, so a variable that
/// is set after one and read by a handler stays in memory.
pub(super) fn promote(f: &mut ir::Function, cx: &ir::Context, notes: &Notes) {
    let tries = || notes.tries.iter().filter(|blocks| !f.is_block_erased(blocks[0]));
    let (mut pending, mut after_try): (Vec<_>, _) = (tries().map(|blocks| blocks[0]).collect(), HashSet::new());
    while let Some(block) = pending.pop() {
        if after_try.insert(block) {
            pending.extend_from_slice(f.succs(block));
        }
    }
    let handlers: HashSet<ir::Block> = tries().map(|blocks| blocks[1]).collect();
    let (in_memory, in_registers): (Vec<_>, Vec<_>) = notes.variables.iter().partition(|&&slot| {
        f.users(slot).any(|user| is_store(f, user) && after_try.contains(&f.block(user)))
            && is_live_into(f, slot, &handlers)
    });
    for user in in_memory.into_iter().flat_map(|slot| f.users(slot)).collect::<Vec<_>>() {
        let access = Access { volatile: true, ..f.op(user).access().expect("a variable is only loaded and stored") };
        f.set_op(user, if is_store(f, user) { Op::Store(access) } else { Op::Load(access) });
    }
    planish_rewrite::values::promote_allocas(f, cx, &ir::DomTree::new(f), &in_registers);
}

fn is_store(f: &ir::Function, inst: ir::Value) -> bool {
    matches!(f.op(inst), Op::Store(_))
}

/// Whether a path from the start of one of `blocks` reads the variable before it sets it.
fn is_live_into(f: &ir::Function, slot: ir::Value, blocks: &HashSet<ir::Block>) -> bool {
    let mut first_access: HashMap<ir::Block, ir::Value> = HashMap::new();
    for user in f.users(slot) {
        let first = first_access.entry(f.block(user)).or_insert(user);
        *first = if *first != user && f.comes_before(user, *first) { user } else { *first };
    }
    let mut pending: Vec<_> =
        first_access.iter().filter(|entry| !is_store(f, *entry.1)).map(|entry| *entry.0).collect();
    let mut seen: HashSet<ir::Block> = first_access.into_keys().collect();
    while let Some(block) = pending.pop() {
        if blocks.contains(&block) {
            return true;
        }
        pending.extend(f.preds(block).iter().filter(|&&pred| seen.insert(pred)));
    }
    false
}

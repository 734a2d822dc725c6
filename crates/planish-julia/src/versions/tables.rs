//! The tables that Julia's loader reads. They know a function by its index in `jl_fvars`.
//!
//! | table | holds |
//! |---|---|
//! | `jl_fvar_count`, `jl_fvar_ptrs` | the originals |
//! | `jl_clone_slots` | a count, and then for each slot its function and its distance from this table |
//! | `jl_clone_idxs` | for a head, a tagged count and the functions that have slots; for another target, a count, its head, and the functions that are cloned or (tagged) have slots |
//! | `jl_clone_ptrs` | for a head but the first, every function; for another target, those that it lists |

use super::Target;
use super::clones::{Versions, named_global};
use planish_ir::{
    BinOp, CastOp, Compound, ConstExpr, Constant, Context, Error, Flags, Global, GlobalId, GlobalKind, Module, Op,
    Result, Type, Visibility,
};
use rustc_hash::FxHashMap;

const TAG: u32 = 1 << 31;

pub(super) fn function_list(cx: &Context) -> Option<(GlobalId, Constant)> {
    let id = cx.find_global("jl_fvars")?;
    let GlobalKind::Variable { init, .. } = cx.global(id).kind else { return None };
    Some((id, init.filter(|list| cx.as_array(list.ty).is_some())?))
}

pub(super) struct Listed {
    functions: Vec<GlobalId>,
    indices: FxHashMap<GlobalId, u32>,
    /// The function's index, the variable, and the offset in it.
    slots: Vec<(u32, GlobalId, u64)>,
}

impl Listed {
    /// Removes `jl_fvars` from the module. If `is_lenient`, entries that are not definitions are passed over.
    pub fn take(module: &mut Module, is_lenient: bool) -> Result<Self> {
        let cx = &module.cx;
        let (id, list) = function_list(cx).ok_or_else(|| Error::new("multiversioning needs the array `jl_fvars`"))?;
        let entries = if let Some(Compound::Aggregate(entries)) = cx.as_compound(list) { &entries[..] } else { &[] };
        let is_defined = |&id: &GlobalId| cx.global(id).is_function() && !cx.global(id).is_declaration();
        let functions: Vec<_> =
            entries.iter().filter_map(|&entry| named_global(cx, entry).filter(is_defined)).collect();
        if !is_lenient && functions.len() as u64 != cx.member_count(list.ty) {
            return Err(Error::new("`jl_fvars` must list only functions that the module defines"));
        }
        module.retain_globals(|other| other != id);
        Ok(Self { indices: functions.iter().copied().zip(0..).collect(), functions, slots: Vec::new() })
    }

    /// `None` if the function is not listed.
    pub fn add_slot(&mut self, function: GlobalId, variable: GlobalId, offset: u64) -> Option<()> {
        self.slots.push((*self.indices.get(&function)?, variable, offset));
        Some(())
    }

    /// Makes a slot of each pointer to a cloned function in a variable's initializer.
    pub fn clear_pointers_in(&mut self, cx: &mut Context, id: GlobalId, versions: &Versions) {
        let (global, count) = (cx.global(id), self.slots.len());
        let GlobalKind::Variable { init: Some(init), .. } = global.kind else { return };
        if versions.is_empty() || global.name.starts_with(b"llvm.") || global.tls.is_some() {
            return;
        }
        let init = Some(self.cleared(cx, init, (id, 0), versions));
        if self.slots.len() != count {
            // The loader writes it, so nothing may be concluded from the initializer.
            let externally_initialized = cx.global(id).linkage.is_local();
            cx.global_mut(id).kind = GlobalKind::Variable { init, constant: false, externally_initialized };
        }
    }

    fn cleared(&mut self, cx: &Context, constant: Constant, at: (GlobalId, u64), versions: &Versions) -> Constant {
        if let Some(Compound::Aggregate(members)) = cx.as_compound(constant) {
            let clear =
                |(index, &member)| self.cleared(cx, member, (at.0, at.1 + cx.member(constant.ty, index).1), versions);
            return cx.const_aggregate(constant.ty, (0..).zip(members).map(clear).collect());
        }
        let function = named_global(cx, constant).filter(|function| versions.contains_key(function));
        function
            .and_then(|function| self.add_slot(function, at.0, at.1))
            .map_or(constant, |()| Constant::zero(constant.ty))
    }

    pub fn write(mut self, cx: &mut Context, targets: &[Target], versions: &Versions) {
        let suffix =
            cx.module_flag("julia.mv.suffix").and_then(|text| cx.md_as_string(text)).unwrap_or_default().to_vec();
        let name = |table: &str| [table.as_bytes(), &suffix].concat();
        cx.find_global("jl_fvar_idxs").into_iter().for_each(|id| cx.rename_global(id, &name("jl_fvar_idxs")));
        self.slots.sort_by_key(|slot| slot.0);
        let (indices, clones) = self.clone_tables(targets, versions);
        let numbers =
            |cx: &Context, list: &[u32]| array(cx, Type::I32, list.iter().map(|&n| cx.const_int(Type::I32, n.into())));
        let pointers =
            |cx: &Context, list: &[GlobalId]| array(cx, Type::PTR, list.iter().map(|&id| cx.const_global(id)));
        add_table(cx, name("jl_fvar_count"), cx.const_int(Type::I64, self.functions.len() as i64), true);
        add_table(cx, name("jl_fvar_ptrs"), pointers(cx, &self.functions), false);
        let slots = Constant::zero(cx.array_type(Type::I32, 1 + 2 * self.slots.len() as u64));
        let table = add_table(cx, name("jl_clone_slots"), slots, true);
        let entry = |&(index, variable, offset): &(u32, GlobalId, u64)| {
            [cx.const_int(Type::I32, index.into()), distance(cx, table, variable, offset)]
        };
        let count = cx.const_int(Type::I32, self.slots.len() as i64);
        let slots = array(cx, Type::I32, std::iter::once(count).chain(self.slots.iter().flat_map(entry)));
        cx.global_mut(table).operand_mut().into_iter().for_each(|init| *init = slots);
        add_table(cx, name("jl_clone_idxs"), numbers(cx, &indices), true);
        add_table(cx, name("jl_clone_ptrs"), pointers(cx, &clones), true);
    }

    /// The contents of `jl_clone_idxs` and `jl_clone_ptrs`.
    fn clone_tables(&self, targets: &[Target], versions: &Versions) -> (Vec<u32>, Vec<GlobalId>) {
        let mut with_slots: Vec<u32> = self.slots.iter().map(|slot| slot.0).collect();
        with_slots.dedup();
        let (mut indices, mut clones) = (Vec::new(), Vec::new());
        for (target, &Target { head, .. }) in targets.iter().enumerate() {
            let version = |id: &GlobalId| versions.get(id).map_or(*id, |family| family.on(targets, target));
            if head == target {
                indices.push(with_slots.len() as u32 | TAG);
                indices.extend(&with_slots);
                clones.extend(self.functions.iter().filter(|_| target != 0).map(version));
                continue;
            }
            let start = indices.len();
            indices.extend([0, head as u32]);
            for (index, id) in (0..).zip(&self.functions) {
                let has_slot = with_slots.binary_search(&index).is_ok();
                if has_slot || versions.get(id).is_some_and(|family| family.members[target].is_some()) {
                    indices.push(if has_slot { index | TAG } else { index });
                    clones.push(version(id));
                    indices[start] += 1;
                }
            }
        }
        (indices, clones)
    }
}

fn array(cx: &Context, element: Type, members: impl Iterator<Item = Constant>) -> Constant {
    let members: Vec<Constant> = members.collect();
    cx.const_aggregate(cx.array_type(element, members.len() as u64), members)
}

fn add_table(cx: &mut Context, name: Vec<u8>, init: Constant, constant: bool) -> GlobalId {
    let kind = GlobalKind::Variable { init: Some(init), constant, externally_initialized: false };
    cx.add_global(Global { visibility: Visibility::Hidden, ..Global::new(name, init.ty, kind) })
}

/// From the start of `from` to `offset` bytes into `to`, in 32 bits.
fn distance(cx: &Context, from: GlobalId, to: GlobalId, offset: u64) -> Constant {
    let apply = |op, ty, operands: &[Constant]| {
        cx.const_expr(ty, ConstExpr { op, flags: Flags::NONE, operands: operands.into(), in_range: None })
    };
    let [from, mut to] = [from, to].map(|id| apply(Op::Cast(CastOp::PtrToInt), Type::I64, &[cx.const_global(id)]));
    if offset != 0 {
        to = apply(Op::Binary(BinOp::Add), Type::I64, &[to, cx.const_int(Type::I64, offset as i64)]);
    }
    apply(Op::Cast(CastOp::Trunc), Type::I32, &[apply(Op::Binary(BinOp::Sub), Type::I64, &[to, from])])
}

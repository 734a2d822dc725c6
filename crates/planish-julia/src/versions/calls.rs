//! Points each body at the versions of other functions that suit its own target.

use super::Target;
use super::clones::Versions;
use planish_ir::{Align, Builder, Context, Error, Function, GlobalId, Op, Result, Type, Value};
use planish_pass::{Analyses, FunctionPass};
use rustc_hash::FxHashMap;

pub(super) struct Redirect {
    targets: Vec<Target>,
    versions: Versions,
    /// The target of each clone.
    clones: FxHashMap<GlobalId, usize>,
}

pub(super) fn load_slot(b: &mut Builder, slot: GlobalId) -> Value {
    let address = b.f.global(b.cx, slot);
    let function = b.load(Type::PTR, address, Align::of(8));
    crate::task::mark_constant(b, function);
    function
}

impl Redirect {
    pub fn new(targets: Vec<Target>, versions: Versions) -> Self {
        let members = versions.values().flat_map(|family| family.members.iter().enumerate().skip(1));
        let clones = members.filter_map(|(target, &clone)| Some((clone?, target))).collect();
        Self { targets, versions, clones }
    }

    /// The slot that code for `target` must go through: a head's code also runs on the rest of its group.
    fn slot_for(&self, function: GlobalId, target: usize) -> Option<GlobalId> {
        let family = self.versions.get(&function)?;
        let is_better = |other: usize| self.targets[other].head == target && family.members[other].is_some();
        family.slot.filter(|_| (target + 1..self.targets.len()).any(is_better))
    }
}

impl FunctionPass for Redirect {
    fn run(&self, f: &mut Function, cx: &Context, _: &mut Analyses) -> Result<()> {
        let target = self.clones.get(&f.id()).copied().unwrap_or(0);
        if target != 0 && f.blocks().any(|block| f.is_address_taken(block)) {
            return Err(Error::unsupported("cloning a function whose blocks have addresses"));
        }
        for user in f.all_insts().collect::<Vec<_>>() {
            for index in 0..f.operands(user).len() {
                let Op::Global(function, None) = f.op(f.operand(user, index)) else { continue };
                // A call of itself is in the right version already.
                let is_own = self.versions.get(&function).is_some_and(|family| family.members[target] == Some(f.id()));
                let is_recursion = is_own && index == 0 && f.callee(user).is_some();
                let Some(slot) = self.slot_for(function, target).filter(|_| !is_recursion) else { continue };
                if f.is_phi(user) {
                    let from = f.incoming_block(user, index);
                    let loaded = load_slot(&mut Builder::before(f, cx, f.terminator(from)), slot);
                    f.set_incoming_from(user, from, loaded);
                } else if !matches!(f.op(user), Op::LandingPad { .. }) {
                    let loaded = load_slot(&mut Builder::before(f, cx, user), slot);
                    f.set_operand(user, index, loaded);
                }
            }
        }
        if target != 0 {
            let version = |id| Some(cx.const_global(self.versions.get(&id)?.on(&self.targets, target)));
            f.map_constants(cx, |constant| cx.replace_globals(constant, &version));
        }
        Ok(())
    }
}

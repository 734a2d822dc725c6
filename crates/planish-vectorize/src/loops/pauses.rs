//! Loads that either advance or stay on their first element, as a condition that is fixed before the loop says.
//!
//! Julia's broadcasts load so from every argument, since a dimension of size one is repeated. The vector loop always
//! loads a vector, and then chooses between that and the first element. A paused load takes its unused vector from
//! the memory of another access, which is known to be there.

use super::accesses::{Access, Pattern};
use super::emit::{Emitter, Parts};
use planish_analysis::control::{Evolution, Recurrence, SimpleLoop};
use planish_ir::{Align, Builder, Flags, Function, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

const MAX_STEPS: usize = 12;

#[derive(Clone, Copy)]
pub struct Pause {
    condition: Value,
    /// The outcome for which the load advances.
    advances: bool,
    /// The index of an access that covers as many bytes in each iteration.
    stand_in: usize,
}

impl Pause {
    pub fn choose(self, builder: &mut Builder, advancing: Value, paused: Value) -> Value {
        let (if_true, if_false) = if self.advances { (advancing, paused) } else { (paused, advancing) };
        builder.select(self.condition, if_true, if_false)
    }
}

/// Makes consecutive accesses of the gathers that may pause. Each must run in the loop's first iteration.
pub fn find(f: &Function, evolution: &mut Evolution, accesses: &mut [Access]) {
    let pointer = |access: &Access| f.address(access.inst).expect("it is a load or a store");
    let current = evolution.current;
    let always_runs = |access: &Access| current.runs_each_iteration(f.block(access.inst));
    for index in 0..accesses.len() {
        let own = &accesses[index];
        let can_stand_in = |other: &Access| {
            other.pattern == Pattern::Forward
                && other.pause.is_none()
                && always_runs(other)
                && other.size >= own.size
                && f.ty(pointer(other)) == f.ty(pointer(own))
        };
        if own.pattern == Pattern::Gather
            && always_runs(own)
            && let Some(condition) = fixed_condition(f, current, pointer(own))
            && let Some(stand_in) = accesses.iter().position(can_stand_in)
            && let Some(if_true) = evolution.of_supposing(f, pointer(own), (condition, true))
            && let Some(if_false) = evolution.of_supposing(f, pointer(own), (condition, false))
        {
            let advances = if_false.is_invariant();
            let (moving, still) = if advances { (if_true, if_false) } else { (if_false, if_true) };
            if moving.step.as_constant() == Some(own.size) && still.is_invariant() && moving.first() == still.first() {
                let own = &mut accesses[index];
                (own.pattern, own.address) = (Pattern::Forward, Some(moving));
                own.pause = Some(Pause { condition, advances, stand_in });
            }
        }
    }
}

/// The invariant condition of a select that `pointer` is computed from.
fn fixed_condition(f: &Function, current: SimpleLoop, pointer: Value) -> Option<Value> {
    let mut pending: SmallVec<[Value; 4]> = smallvec![pointer];
    for _ in 0..MAX_STEPS {
        let value = pending.pop()?;
        match f.op(value) {
            Op::Select => return Some(f.operand(value, 0)).filter(|&condition| current.is_invariant(f, condition)),
            Op::Gep(_) | Op::Binary(_) | Op::Cast(_) => {
                pending.extend(f.operands(value).iter().filter(|&&operand| !current.is_invariant(f, operand)).copied())
            }
            _ => {}
        }
    }
    None
}

impl Emitter<'_, '_> {
    pub fn load_or_pause(&mut self, access: &Access, pause: Pause) -> Parts {
        let (lanes, ty) = (self.shape.lanes, access.ty.with_lanes(self.shape.lanes));
        let [own, other] = [access, &self.plan.accesses[pause.stand_in]].map(|access| {
            let Recurrence { base, start, .. } = access.address.as_ref().expect("the access has a fixed step");
            self.expand(*base, &start.clone().offset(access.offset))
        });
        let origin = self.invariant(self.f.ty(own), |builder| pause.choose(builder, own, other));
        let first = self.invariant(ty, |builder| {
            let element = builder.load(access.ty, own, Align::ONE);
            builder.splat(element, lanes)
        });
        let condition = self.splat(pause.condition, Type::I1);
        let counter = self.site.as_ref().map(|site| site.counter);
        self.each(|this, part| {
            let address = this.priced(0, this.f.ty(origin), |builder| {
                let round = builder.gep(access.ty, Flags::NONE, origin, &[counter.expect("there is a site")]);
                let skipped = builder.int(Type::I64, part as i64 * i64::from(lanes));
                builder.gep(access.ty, Flags::NONE, round, &[skipped])
            });
            let loaded = this.inst(Op::Load(planish_ir::Access::plain(Align::ONE)), ty, Flags::NONE, &[address]);
            let loaded = this.in_memory_order(access, loaded);
            if pause.advances { this.select(condition, loaded, first) } else { this.select(condition, first, loaded) }
        })
    }
}

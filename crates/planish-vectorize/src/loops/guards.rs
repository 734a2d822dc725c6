//! Checks that depend on what a loop loads, such as that a number fits its type.
//!
//! A round of the vector loop makes them for all its iterations before it stores anything. If one fails, the original
//! loop goes on from the start of that round, and so fails where it would have. What comes before the checks then ran
//! for iterations that never happen, and must be harmless there.

use super::Outcome;
use super::accesses::{Access, Pattern};
use super::emit::Emitter;
use planish_analysis::control::SimpleLoop;
use planish_analysis::facts::{Patterns, is_safe_to_speculate, underlying_object};
use planish_ir::{BinOp, Block, CastOp, Context, Flags, Function, IntPred, Intrinsic, Op, Type, Value, Word};
use planish_rewrite::loops::Check;
use smallvec::SmallVec;

#[derive(Default)]
pub struct Guards {
    /// In the order of the loop's blocks.
    pub all: SmallVec<[Check; 2]>,
    /// How many of the plan's instructions come before the checks.
    pub position: usize,
    /// The loads among those that must be shown to stay inside their buffers, by their index among the accesses.
    pub early_loads: SmallVec<[(usize, Buffer); 4]>,
}

/// The elements of one of Julia's arrays.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Buffer {
    /// A `GenericMemory`, which begins with its length and the address of its first element.
    pub memory: Value,
    /// What the load's offsets count from.
    pub data: Value,
}

impl Buffer {
    fn of(f: &Function, cx: &Context, load: &Access) -> Option<Self> {
        let (loaded, tag) = (load.address.as_ref()?.base?, f.attachment(load.inst, Word::TBAA)?);
        let is_element = cx.md_as_string(cx.md_item(cx.md_item(tag, 1)?, 0)?)? == b"jtbaa_arraybuf";
        let &[memory, data] =
            f.intrinsic(loaded).filter(|&called| called == Intrinsic::GcLoaded).map(|_| f.call_args(loaded))?
        else {
            return None;
        };
        // A merge may be undefined on a path that never indexes it.
        let is_object = matches!(f.op(underlying_object(f, memory)), Op::Load(_) | Op::Arg(_) | Op::Call(_));
        (is_element
            && is_object
            && f.ty(memory) == Type::TRACKED
            && f.ty(data) == Type::PTR
            && cx.bits_of(Type::PTR) == 64)
            .then_some(Self { memory, data })
    }
}

impl Guards {
    /// Puts the stores of `order` behind the checks, and makes sure of what stays before them.
    pub fn arrange(
        &mut self,
        f: &Function,
        cx: &Context,
        current: SimpleLoop,
        accesses: &[Access],
        order: &mut [Value],
    ) -> Outcome<()> {
        let Some(last) = self.all.last() else { return Ok(()) };
        let rank = |block: Block| current.loops.index_in(current.id, block);
        let count = order.iter().take_while(|&&inst| rank(f.block(inst)) <= rank(last.block)).count();
        let is_store = |inst: &Value| matches!(f.op(*inst), Op::Store(_));
        let early = &mut order[..count];
        if early.iter().skip_while(|inst| !is_store(inst)).any(|&inst| matches!(f.op(inst), Op::Load(_))) {
            return Err("a check in it depends on a load that follows a store");
        }
        early.sort_by_key(is_store);
        self.position = early.iter().take_while(|inst| !is_store(inst)).count();
        for &inst in
            early[..self.position].iter().filter(|&&inst| !f.is_phi(inst) && !is_safe_to_speculate(f, cx, inst))
        {
            let is_plain = |load: &Access| {
                !load.is_masked && matches!(load.pattern, Pattern::Forward | Pattern::Backward | Pattern::Uniform)
            };
            let index = accesses.iter().position(|access| access.inst == inst && is_plain(access));
            let found = index.and_then(|index| Some((index, Buffer::of(f, cx, &accesses[index])?)));
            self.early_loads.push(found.ok_or("a check in it depends on what may not be computed ahead")?);
        }
        Ok(())
    }
}

/// `x`, and the width of the narrower type that `condition` tests it for, if it is `x == sext (trunc x)` or the opposite.
pub fn as_fit_test(f: &Function, condition: Value) -> Option<(IntPred, Value, u32)> {
    let (pred, left, right) = f.as_icmp(condition).filter(|parts| parts.0.is_equality())?;
    let narrowed = |(whole, again): (Value, Value)| {
        let narrow = f.as_cast(again, CastOp::SExt)?;
        (f.as_cast(narrow, CastOp::Trunc)? == whole).then(|| (pred, whole, f.ty(narrow).scalar_bits()))
    };
    narrowed((left, right)).or_else(|| narrowed((right, left))).filter(|found| found.2 < 64)
}

impl Emitter<'_, '_> {
    /// Whether any iteration of the round fails a check.
    pub fn any_check_fails(&mut self) -> Value {
        let mut failures = SmallVec::<[Value; 8]>::new();
        for guard in &self.plan.guards.all {
            let (mask, failed) = (self.block_mask(guard.block), self.failures(guard));
            let never = self.f.zero(self.setting.cx, self.f.ty(failed[0]));
            for (part, &failed) in failed.iter().enumerate() {
                let failed = mask.as_ref().map_or(failed, |mask| self.select(mask[part], failed, never));
                // It may be poison in an iteration that has failed already, or that follows one.
                failures.push(self.priced(0, self.f.ty(failed), |builder| builder.freeze(failed)));
            }
        }
        let any = failures[1..].iter().fold(failures[0], |any, &next| self.binary(BinOp::Or, any, next));
        self.intrinsic(Intrinsic::ReduceOr, Type::I1, self.f.ty(any), Flags::NONE, &[any])
    }

    fn failures(&mut self, guard: &Check) -> super::emit::Parts {
        if let Some((pred, whole, bits)) = as_fit_test(self.f, guard.condition) {
            // Cutting lanes and extending them again would take shuffles.
            let (values, fails) = (self.vector(whole), if guard.stays { pred.inverse() } else { pred });
            return self.each(|this, part| {
                let centred = this.binary_imm(BinOp::Add, values[part], 1 << (bits - 1));
                let excess = this.binary_imm(BinOp::LShr, centred, bits.into());
                let (zero, ty) =
                    (this.f.zero(this.setting.cx, this.f.ty(excess)), this.f.ty(excess).with_scalar(Type::I1));
                this.inst(Op::ICmp(fails), ty, Flags::NONE, &[excess, zero])
            });
        }
        let outcomes = self.vector(guard.condition);
        self.each(
            |this, part| if guard.stays { this.binary_imm(BinOp::Xor, outcomes[part], -1) } else { outcomes[part] },
        )
    }
}

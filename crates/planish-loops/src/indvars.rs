//! Simplifies induction variables: decides comparisons of them, computes their final values without the loop, merges
//! those that move together, and widens those that are extended.

use planish_analysis::control::{Evolution, Recurrence, SimpleLoop};
use planish_analysis::facts::Patterns;
use planish_ir::{BinOp, Builder, CastOp, Context, Flags, Function, IntPred, Op, Result, Type, Value};
use planish_rewrite::loops::{Expander, LoopContext};
use planish_rewrite::values::{erase_if_dead, fold_terminator};
use smallvec::SmallVec;

const MAX_PHIS: usize = 16;

struct Inductions<'a> {
    cx: &'a Context,
    current: SimpleLoop<'a>,
    evolution: Evolution<'a>,
    expander: Expander<'a>,
    /// Erased at the end, since the evolution may still name what they use.
    replaced: Vec<Value>,
}

pub fn run(f: &mut Function, cx: &Context, at: &mut LoopContext) -> Result<()> {
    let current = at.current;
    let mut evolution = Evolution::new(cx, current);
    let phis: SmallVec<[(Value, Recurrence); 4]> =
        f.phis(current.header).filter_map(|phi| Some((phi, evolution.varying(f, phi)?))).take(MAX_PHIS).collect();
    if phis.is_empty() {
        return Ok(());
    }
    let expander = Expander::before(cx, f.terminator(current.preheader));
    let mut this = Inductions { cx, current, evolution, expander, replaced: Vec::new() };
    let own: Vec<Value> = current.insts(f).filter(|&inst| current.owns(f.block(inst))).collect();
    this.decide_comparisons(f, &own);
    this.compute_final_values(f, &own);
    let kept = this.merge(f, &phis);
    kept.into_iter().for_each(|phi| _ = this.widen(f, phi));
    at.analyses.env.count("indvars", "values replaced", this.replaced.len());
    if !this.replaced.is_empty() {
        this.replaced.iter().for_each(|&value| _ = erase_if_dead(f, cx, value));
        phis.iter().for_each(|(phi, _)| erase_dead_cycle(f, cx, *phi));
        for &block in current.blocks().iter().filter(|&&block| current.owns(block)) {
            fold_terminator(f, cx, block);
        }
    }
    Ok(())
}

/// Erases a phi that only serves to compute its own next value.
fn erase_dead_cycle(f: &mut Function, cx: &Context, phi: Value) {
    const MAX_LENGTH: usize = 16;
    let only_user =
        |&value: &Value| f.users(value).next().filter(|_| f.has_one_use(value) && !f.has_side_effects(cx, value));
    if f.is_inst(phi)
        && (!f.is_used(phi)
            || std::iter::successors(only_user(&phi), only_user).take(MAX_LENGTH).any(|user| user == phi))
    {
        planish_rewrite::values::erase_with_dead_operands(f, cx, phi);
    }
}

impl Inductions<'_> {
    fn replace(&mut self, f: &mut Function, old: Value, new: Value) {
        f.replace_uses(old, new);
        self.replaced.push(old);
    }

    /// A comparison is decided if it keeps its first outcome for longer than the latch lets the loop run.
    fn decide_comparisons(&mut self, f: &mut Function, own: &[Value]) {
        const MAX_COMPARISONS: usize = 32;
        let Some(limit) = self.evolution.exit_count(f, self.current.latch).filter(|count| count.exact) else { return };
        let end = f.terminator(self.current.latch);
        let is_test =
            |f: &Function, inst: Value| f.as_icmp(inst).is_some() && f.is_used(inst) && f.operand(end, 0) != inst;
        for &inst in own.iter().filter(|&&inst| is_test(f, inst)).take(MAX_COMPARISONS).collect::<SmallVec<[_; 8]>>() {
            let lasts = |truth: &bool| {
                let Some(count) = self.evolution.holds_for(f, inst, *truth) else { return false };
                // The greatest count would stand for a loop that visits every number.
                let is_one_more = count.passes.distance_from(&limit.passes) == Some(1)
                    && self.evolution.range(f, &count.passes).umin > 0;
                is_one_more || self.evolution.proves(f, IntPred::Ult, &limit.passes, &count.passes)
            };
            if let Some(truth) = [true, false].into_iter().find(lasts) {
                let constant = f.bool(self.cx, truth);
                self.replace(f, inst, constant);
            }
        }
    }

    /// Only where that may leave the loop with nothing to do, or the value is a constant.
    fn compute_final_values(&mut self, f: &mut Function, own: &[Value]) {
        let current = self.current;
        let escapes = |f: &Function, inst: Value| f.users(inst).any(|user| !current.contains(f.block(user)));
        let escaping: SmallVec<[Value; 8]> = own.iter().copied().filter(|&inst| escapes(f, inst)).collect();
        let Some(back_edges) = (if escaping.is_empty() { None } else { self.evolution.back_edges(f) }) else { return };
        let is_silent = current.insts(f).all(|inst| f.op(inst).is_terminator() || !f.has_side_effects(self.cx, inst));
        let may_go = is_silent && escaping.iter().all(|&value| self.evolution.of(f, value).is_some());
        for value in escaping {
            let Some(recurrence) = self.evolution.of(f, value) else { continue };
            let last = self.evolution.at_iteration(&recurrence, &back_edges);
            let is_plain = last.terms.iter().all(|term| matches!(term.0, planish_analysis::control::Atom::Value(_)));
            if may_go || (is_plain && last.terms.len() <= 1) {
                let last = self.expander.value(f, &self.evolution, recurrence.base, &last);
                f.replace_uses_if(value, last, |f, at| !current.contains(f.block(at.user)));
                self.replaced.push(value);
            }
        }
    }

    /// Rewrites each phi that keeps a constant distance from an earlier one, and gives the others.
    fn merge(&mut self, f: &mut Function, phis: &[(Value, Recurrence)]) -> SmallVec<[Value; 4]> {
        let mut kept = SmallVec::<[&(Value, Recurrence); 4]>::new();
        // Those that step themselves come first, so that none is rewritten over one that trails it.
        let steps_itself = |phi: Value| f.operands(self.current.start_and_next(f, phi).1).contains(&phi);
        let mut order: SmallVec<[&(Value, Recurrence); 4]> = phis.iter().collect();
        order.sort_by_key(|entry| !steps_itself(entry.0));
        for entry @ (phi, recurrence) in order {
            let twin = kept
                .iter()
                .filter(|other| f.ty(other.0) == f.ty(*phi))
                .find_map(|other| Some((other.0, recurrence.distance_from(&other.1)?)));
            let Some((twin, distance)) = twin.filter(|twin| f.ty(*phi).is_int() || twin.1 == 0) else {
                kept.push(entry);
                continue;
            };
            let (next, twin_next) = (self.current.start_and_next(f, *phi).1, self.current.start_and_next(f, twin).1);
            // The twin is now seen where its poison was not, unless the loop's test would have met that first.
            let is_tested = self
                .current
                .exit_test(f, self.current.latch)
                .is_some_and(|test| f.as_icmp(test.0).is_some() && f.operands(test.0).contains(&twin_next));
            if next != twin_next && f.is_inst(twin_next) && !is_tested {
                f.set_flags(twin_next, (f.flags(twin_next) & f.flags(next)).when(distance == 0));
            }
            let same = if distance == 0 {
                twin
            } else {
                Builder::after(f, self.cx, twin).binary_imm(BinOp::Add, twin, distance)
            };
            self.replace(f, *phi, same);
        }
        kept.iter().map(|entry| entry.0).collect()
    }

    /// Gives a narrow phi a 64-bit twin, which serves its extensions and comparisons.
    fn widen(&mut self, f: &mut Function, phi: Value) -> Option<()> {
        const MAX_FAMILY: usize = 48;
        let (current, cx, ty) = (self.current, self.cx, f.ty(phi));
        if !ty.is_int() || ty == Type::I64 {
            return None;
        }
        let (mut family, mut extensions, mut visited) = (vec![phi], SmallVec::<[(Value, Recurrence); 8]>::new(), 0);
        while let Some(&member) = family.get(visited).filter(|_| family.len() + extensions.len() < MAX_FAMILY) {
            visited += 1;
            for user in f.users(member).filter(|&user| current.contains(f.block(user))).take(MAX_FAMILY) {
                match f.op(user) {
                    Op::Binary(_) if !family.contains(&user) && self.evolution.of(f, user).is_some() => {
                        family.push(user)
                    }
                    Op::Cast(CastOp::SExt | CastOp::ZExt) if f.ty(user) == Type::I64 => {
                        extensions.extend(self.evolution.varying(f, user).map(|wide| (user, wide)));
                    }
                    _ => {}
                }
            }
        }
        let first = extensions.first()?.0;
        let prefers_signed = f.op(first) == Op::Cast(CastOp::SExt) || f.flags(first).has(Flags::NNEG);
        let next = current.start_and_next(f, phi).1;
        let mut extended = |signed: bool| {
            Some((signed, self.evolution.extended(f, phi, signed)?, self.evolution.extended(f, next, signed)?))
        };
        let (signed, wide, after) = extended(prefers_signed).or_else(|| extended(!prefers_signed))?;
        let step =
            wide.step.as_constant().filter(|&step| after.distance_from(&wide) == Some(step) && !f.is_phi(next))?;

        let start = self.expander.integer(f, &self.evolution, &wide.start);
        let mut builder = Builder::before(f, cx, next);
        let wide_phi = builder.phi(current.header, Type::I64, &[(current.preheader, start)]);
        let wide_next = builder.binary_imm(BinOp::Add, wide_phi, step);
        let counts_up = step > 0 && self.evolution.range(f, &wide.start).is_non_negative();
        f.set_flags(wide_next, Flags::NSW | Flags::NUW.when(counts_up));
        f.add_incoming(wide_phi, current.latch, wide_next);
        for (extension, wanted) in extensions {
            let Some(ratio) =
                wanted.step.as_constant().filter(|own| own.checked_rem(step) == Some(0)).map(|own| own / step)
            else {
                continue;
            };
            let rest = wanted.start.plus_times(&wide.start, ratio.wrapping_neg());
            let offset = self.expander.integer(f, &self.evolution, &rest);
            let is_next = f.operand(extension, 0) == next && ratio == 1 && rest.as_constant() == Some(step);
            let mut builder = Builder::before(f, cx, extension);
            let scaled = if ratio == 1 { wide_phi } else { builder.binary_imm(BinOp::Mul, wide_phi, ratio) };
            let value = match () {
                _ if is_next => wide_next,
                _ if rest.is_zero() => scaled,
                _ => builder.binary(BinOp::Add, scaled, offset),
            };
            self.replace(f, extension, value);
        }
        for (narrow, wide) in [(next, wide_next), (phi, wide_phi)] {
            self.widen_comparisons(f, narrow, wide, signed, counts_up && signed);
            let mut builder = Builder::after(f, cx, wide);
            let truncated = builder.cast(CastOp::Trunc, wide, ty);
            f.set_flags(truncated, Flags::NSW.when(signed) | Flags::NUW.when(!signed || counts_up));
            self.replace(f, narrow, truncated);
            self.replaced.push(truncated);
        }
        Some(())
    }

    fn widen_comparisons(&mut self, f: &mut Function, narrow: Value, wide: Value, signed: bool, either: bool) {
        for user in
            f.users(narrow).filter(|&user| self.current.contains(f.block(user))).collect::<SmallVec<[Value; 8]>>()
        {
            let Some((pred, left, right)) = f.as_icmp(user) else { continue };
            let (other, index) = if left == narrow { (right, 1) } else { (left, 0) };
            let signed = if either && !pred.is_equality() { pred.is_signed() } else { signed };
            // Extending both sides by their signs keeps the unsigned order too.
            if self.current.is_invariant(f, other) && (signed || !pred.is_signed()) {
                let other = match f.as_constant(other).and(self.evolution.extended(f, other, signed)) {
                    Some(constant) => self.expander.integer(f, &self.evolution, &constant.start),
                    None => self.expander.builder(f).resize(other, Type::I64, signed),
                };
                f.set_operand(user, index, other);
                f.set_operand(user, 1 - index, wide);
                f.set_flags(user, Flags::NONE);
            }
        }
    }
}

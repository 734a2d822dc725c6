//! Strength reduction, for a target that addresses memory as `base + index × scale + offset`.
//!
//! Addresses that differ by constants form a group. Groups share one index where a scale fits, and each other group
//! gets a pointer that steps. The loop's test then moves to one of these if that makes its counter needless.

use planish_analysis::control::{Evolution, Linear, Recurrence, SimpleLoop};
use planish_analysis::facts::{Patterns, visit_gep_terms};
use planish_ir::{BinOp, Builder, Context, Flags, Function, IntPred, Intrinsic, Op, Place, Result, Type, Use, Value};
use planish_pass::Analyses;
use planish_rewrite::loops::{Expander, Hints, for_each_innermost_loop};
use smallvec::SmallVec;

/// More than there are registers for.
const MAX_GROUPS: usize = 14;
const MAX_OFFSET: u64 = 1 << 30;
const SCALES: [(i64, Type); 4] = [(1, Type::I8), (2, Type::I16), (4, Type::I32), (8, Type::I64)];

struct Group {
    /// Without its constant.
    address: Recurrence,
    /// Each with its constant.
    uses: SmallVec<[(Use, i64); 4]>,
}

/// A phi that steps by a fixed amount.
#[derive(Clone)]
struct Induction {
    phi: Value,
    recurrence: Recurrence,
}

struct Reducer<'a> {
    cx: &'a Context,
    current: SimpleLoop<'a>,
    evolution: Evolution<'a>,
    expander: Expander<'a>,
    inductions: SmallVec<[Induction; 4]>,
    replaced: Vec<Value>,
}

pub fn run(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    for_each_innermost_loop(f, cx, analyses, |f, current, _| {
        let mut evolution = Evolution::new(cx, current);
        let induction = |phi| Some(Induction { phi, recurrence: evolution.varying(f, phi)? });
        let inductions: SmallVec<[Induction; 4]> =
            f.phis(current.header).filter_map(induction).take(MAX_GROUPS).collect();
        if !inductions.is_empty() && !Hints::of(f, cx, current.latch).is_set(Hints::ONLY_FORCED) {
            let expander = Expander::before(cx, f.terminator(current.preheader));
            Reducer { cx, current, evolution, expander, inductions, replaced: Vec::new() }.run(f);
        }
    });
    Ok(())
}

/// The operand of `inst` that is the address of an access.
fn address_use(f: &Function, user: Value) -> Option<Use> {
    let index = match (f.op(user), f.intrinsic(user)) {
        (Op::Load(_), _) => 0,
        (Op::Store(_), _) | (_, Some(Intrinsic::MaskedLoad | Intrinsic::Prefetch)) => 1,
        (_, Some(Intrinsic::MaskedStore)) => 2,
        _ => return None,
    };
    Some(Use { user, index })
}

fn scale_between(index_step: i64, step: i64) -> Option<(i64, Type)> {
    SCALES.into_iter().find(|scale| index_step.checked_mul(scale.0) == Some(step))
}

impl Reducer<'_> {
    fn run(mut self, f: &mut Function) {
        let back_edges =
            self.evolution.exit_count(f, self.current.latch).filter(|count| count.exact).map(|count| count.passes);
        let groups = self.find_groups(f);
        let is_costly =
            |group: &Group| group.uses.iter().any(|(at, _)| !self.is_one_mode(f, f.operand(at.user, at.index)));
        let pointers = self.inductions.iter().filter(|induction| induction.recurrence.base.is_some()).count();
        let steps_needlessly = self.inductions.len() > 2 && pointers > 0 && back_edges.is_some();
        if groups.len() <= MAX_GROUPS && (groups.iter().any(is_costly) || steps_needlessly) {
            self.rewrite_addresses(f, &groups);
        }
        self.sweep(f);
        if let Some(back_edges) = back_edges {
            self.move_test(f, &back_edges);
            self.sweep(f);
        }
        self.inductions.clone().iter().for_each(|induction| _ = self.step_last(f, induction));
    }

    fn sweep(&mut self, f: &mut Function) {
        // Only what is in the loop goes, since the evolution names what is outside.
        while let Some(value) = self.replaced.pop() {
            if !self.current.is_invariant(f, value) && !f.is_used(value) && !f.has_side_effects(self.cx, value) {
                self.replaced.extend_from_slice(f.operands(value));
                f.erase(value);
            }
        }
        for induction in &self.inductions {
            if f.is_inst(induction.phi) && self.other_uses(f, induction.phi, None) == 0 {
                let (phi, poison) = (induction.phi, f.poison(f.ty(induction.phi)));
                let next = self.current.start_and_next(f, phi).1;
                f.replace(phi, poison);
                self.replaced.push(next);
            }
        }
        self.inductions.retain(|induction| f.is_inst(induction.phi));
        if !self.replaced.is_empty() {
            self.sweep(f);
        }
    }

    /// How many uses a phi and its next value have, besides each other and `test`.
    fn other_uses(&self, f: &Function, phi: Value, test: Option<Value>) -> usize {
        let next = self.current.start_and_next(f, phi).1;
        let users = f.users(phi).chain(f.users(next)).take(8);
        users.filter(|&user| user != phi && user != next && Some(user) != test).count()
    }

    fn find_groups(&mut self, f: &Function) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        for at in self.current.insts(f).filter_map(|inst| address_use(f, inst)) {
            let Some(mut address) = self.evolution.varying(f, f.operand(at.user, at.index)) else { continue };
            let offset = Some(address.start.constant).filter(|offset| offset.unsigned_abs() < MAX_OFFSET).unwrap_or(0);
            address.start = address.start.offset(-offset);
            match groups.iter().position(|group| group.address == address) {
                Some(index) => groups[index].uses.push((at, offset)),
                None if groups.len() <= MAX_GROUPS => {
                    groups.push(Group { address, uses: smallvec::smallvec![(at, offset)] })
                }
                None => break,
            }
        }
        groups
    }

    /// Whether an address takes no instruction of its own: at most two registers, of which only phis change.
    fn is_one_mode(&self, f: &Function, mut pointer: Value) -> bool {
        let (mut indices, mut fits) = (0, true);
        while matches!(f.op(pointer), Op::Gep(_)) && !self.current.is_invariant(f, pointer) && fits {
            visit_gep_terms(f, self.cx, pointer, |index, stride| {
                let (index, shift) = f.as_binary_imm(index, BinOp::Shl).unwrap_or((index, 0));
                indices += 1;
                fits &= (f.is_phi(index) || self.current.is_invariant(f, index))
                    && f.ty(index) == Type::I64
                    && indices == 1
                    && shift < 4
                    && scale_between(1, stride << shift).is_some();
            });
            pointer = f.operand(pointer, 0);
        }
        fits && (f.is_phi(pointer) || self.current.is_invariant(f, pointer))
    }

    /// Whether something other than addresses and the test needs the phi, so that it stays in any case.
    fn is_needed(&self, f: &Function, phi: Value) -> bool {
        let test = self.current.exit_test(f, self.current.latch).map(|test| test.0);
        let (mut family, mut visited) = (SmallVec::<[Value; 16]>::from_slice(&[phi]), 0);
        while let Some(&member) = family.get(visited) {
            visited += 1;
            for at in f.uses(member).filter(|&at| Some(at.user) != test && address_use(f, at.user) != Some(at)) {
                let is_arithmetic = matches!(
                    f.op(at.user),
                    Op::Gep(_)
                        | Op::Cast(_)
                        | Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Shl | BinOp::Mul | BinOp::Or)
                );
                if family.len() > 128
                    || (at.user != phi && (!is_arithmetic || !self.current.contains(f.block(at.user))))
                {
                    return true;
                }
                family.extend((!family.contains(&at.user)).then_some(at.user));
            }
        }
        false
    }

    fn add_induction(&mut self, f: &mut Function, recurrence: Recurrence) -> Induction {
        let start = self.expander.value(f, &self.evolution, recurrence.base, &recurrence.start);
        let step = self.expander.integer(f, &self.evolution, &recurrence.step);
        let mut builder = Builder::before(f, self.cx, f.terminator(self.current.latch));
        let phi = builder.phi(self.current.header, builder.f.ty(start), &[(self.current.preheader, start)]);
        let next = if recurrence.base.is_some() {
            builder.gep(Type::I8, Flags::NONE, phi, &[step])
        } else {
            builder.binary(BinOp::Add, phi, step)
        };
        f.add_incoming(phi, self.current.latch, next);
        self.inductions.push(Induction { phi, recurrence });
        self.inductions[self.inductions.len() - 1].clone()
    }

    /// The index that serves the most groups, if that beats giving each a pointer.
    fn choose_index(&mut self, f: &mut Function, groups: &[Group], needed: &[Value]) -> Option<Induction> {
        let has_pointer = |group: &&Group| {
            self.inductions
                .iter()
                .any(|known| needed.contains(&known.phi) && group.address.distance_from(&known.recurrence).is_some())
        };
        let steps: SmallVec<[i64; 8]> = groups
            .iter()
            .filter(|group| !has_pointer(group))
            .filter_map(|group| group.address.step.as_constant())
            .collect();
        let served = |index_step: i64| steps.iter().filter(|&&step| scale_between(index_step, step).is_some()).count();
        let worth = |known: &Induction| {
            let step = known.recurrence.step.as_constant().filter(|_| f.ty(known.phi) == Type::I64);
            step.map_or(0, served)
                + usize::from(step.is_some_and(|step| served(step) > 0) && needed.contains(&known.phi))
        };
        let existing = self.inductions.iter().max_by_key(|known| worth(known)).filter(|known| worth(known) > 0);
        let fresh = steps.iter().copied().max_by_key(|&step| served(step))?;
        match existing {
            Some(known) if worth(known) >= served(fresh) => Some(known.clone()),
            _ if served(fresh) < 2 => None,
            _ => Some(self.add_induction(
                f,
                Recurrence { base: None, start: Linear::constant(64, 0), step: Linear::constant(64, fresh) },
            )),
        }
    }

    fn rewrite_addresses(&mut self, f: &mut Function, groups: &[Group]) {
        let needed: SmallVec<[Value; 4]> =
            self.inductions.iter().map(|known| known.phi).filter(|&phi| self.is_needed(f, phi)).collect();
        let index = self.choose_index(f, groups, &needed);
        for group in groups {
            let pointer = self.inductions.iter().find_map(|known| {
                let distance = group
                    .address
                    .distance_from(&known.recurrence)
                    .filter(|distance| distance.unsigned_abs() < MAX_OFFSET)?;
                Some((known.phi, distance))
            });
            let scaled = index.as_ref().and_then(|index| {
                Some((index, scale_between(index.recurrence.step.as_constant()?, group.address.step.as_constant()?)?))
            });
            let (base, scaled, distance) = match (pointer, scaled) {
                (Some((phi, distance)), _) if scaled.is_none() || needed.contains(&phi) => (phi, None, distance),
                (_, Some((index, (scale, element)))) => {
                    let rest = group.address.start.clone().plus_times(&index.recurrence.start, -scale);
                    let distance =
                        Some(rest.constant).filter(|distance| distance.unsigned_abs() < MAX_OFFSET).unwrap_or(0);
                    (
                        self.expander.value(f, &self.evolution, group.address.base, &rest.offset(-distance)),
                        Some((index.phi, element)),
                        distance,
                    )
                }
                _ => match self.pointer_with_step(f, group) {
                    Ok((leader, gap)) => (leader, Some((gap, Type::I8)), 0),
                    Err(own) => (own, None, 0),
                },
            };
            for &(at, offset) in &group.uses {
                let mut builder = Builder::before(f, self.cx, at.user);
                let mut address =
                    scaled.map_or(base, |(index, element)| builder.gep(element, Flags::NONE, base, &[index]));
                if offset + distance != 0 {
                    let offset = builder.int(Type::I64, offset + distance);
                    address = builder.gep(Type::I8, Flags::NONE, address, &[offset]);
                }
                self.replaced.push(f.operand(at.user, at.index));
                f.set_operand(at.user, at.index, address);
            }
        }
    }

    /// A stepping pointer into the same object and the group's distance from it, or else a pointer of the group's own.
    fn pointer_with_step(&mut self, f: &mut Function, group: &Group) -> Result<(Value, Value), Value> {
        let is_alike = |known: &&Induction| {
            known.recurrence.base == group.address.base && known.recurrence.step == group.address.step
        };
        match self.inductions.iter().find(is_alike) {
            Some(leader) => Ok((
                leader.phi,
                self.expander.integer(f, &self.evolution, &group.address.start.clone().minus(&leader.recurrence.start)),
            )),
            None => Err(self.add_induction(f, group.address.clone()).phi),
        }
    }

    /// Makes the test compare the next value of a phi that the loop needs anyway.
    fn move_test(&mut self, f: &mut Function, back_edges: &Linear) -> Option<()> {
        let current = self.current;
        let (test, stays) = current.exit_test(f, current.latch).filter(|test| f.has_one_use(test.0))?;
        let (_, left, right) = f.as_icmp(test)?;
        let most = self.evolution.range(f, back_edges).umax;
        let moving = if current.is_invariant(f, right) { left } else { right };
        let next_of = |known: &Induction| current.start_and_next(f, known.phi).1;
        let own = self.inductions.iter().find(|known| known.phi == moving || next_of(known) == moving);
        let is_needed = |known: &&Induction| self.other_uses(f, known.phi, Some(test)) > 0;
        if own.is_some_and(|own| next_of(own) == moving && (is_needed(&own) || self.inductions.len() == 1)) {
            return None;
        }
        // A larger step could come round to the final value early, unless it walks memory or the count is small.
        let is_distinct = |known: &&Induction| {
            let Some(step) = known.recurrence.step.as_constant() else { return false };
            let bits = known.recurrence.start.bits;
            let is_address = |at: Use| matches!(f.op(at.user), Op::Gep(_)) || address_use(f, at.user) == Some(at);
            let always_walks =
                f.uses(known.phi).take(8).any(|at| is_address(at) && current.runs_each_iteration(f.block(at.user)));
            let period = 1u128 << (bits - step.trailing_zeros());
            u128::from(most) < period || (bits == 64 && always_walks && step.unsigned_abs() < 1 << 16)
        };
        let chosen = own
            .filter(is_needed)
            .into_iter()
            .chain(self.inductions.iter().filter(is_needed))
            .chain(own)
            .find(is_distinct)?
            .clone();
        let next = next_of(&chosen);
        let last = self.evolution.at_iteration(&chosen.recurrence, &back_edges.clone().offset(1));
        let last = self.expander.value(f, &self.evolution, chosen.recurrence.base, &last);
        // The last step may now be looked at, where before it could be poison.
        if !f.operands(next).contains(&chosen.phi) || f.is_phi(next) {
            return None;
        }
        f.set_flags(next, Flags::NONE);
        let end = f.terminator(current.latch);
        let moved = Builder::before(f, self.cx, end).icmp(if stays { IntPred::Ne } else { IntPred::Eq }, next, last);
        f.set_operand(end, 0, moved);
        self.replaced.push(test);
        Some(())
    }

    /// Steps a phi after its last use, so that it and its next value can share a register.
    fn step_last(&mut self, f: &mut Function, induction: &Induction) -> Option<()> {
        let (current, phi) = (self.current, induction.phi);
        let (next, end) = (current.start_and_next(f, phi).1, f.terminator(current.latch));
        let test = current
            .exit_test(f, current.latch)
            .map(|test| test.0)
            .filter(|&test| f.has_one_use(test) && f.as_icmp(test).is_some() && !current.is_invariant(f, test));
        if !matches!(f.op(next), Op::Binary(_) | Op::Gep(_)) || !f.operands(next).contains(&phi) {
            return None;
        }
        let is_late = |at: Use| {
            Some(at.user) == test || at.user == phi || (f.is_phi(at.user) && f.use_block(at) == current.latch)
        };
        if f.uses(next).all(is_late) {
            let test = test.filter(|&test| f.operands(test).contains(&next));
            if let Some(test) = test.filter(|&test| f.next(test) != Some(end)) {
                f.place(test, Place::Before(end));
            }
            let first = current.exit_test(f, current.latch).map(|test| test.0).filter(|&test| {
                f.next(test) == Some(end) && f.as_icmp(test).is_some() && !f.operands(test).contains(&phi)
            });
            let before = test.or(first).unwrap_or(end);
            if f.next(next) != Some(before) {
                f.place(next, Place::Before(before));
            }
        }
        Some(())
    }
}

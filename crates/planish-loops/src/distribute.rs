//! Cuts a loop in two where its metadata asks, so that the stores that depend on earlier iterations no longer keep
//! the others from being vectorized. Each half repeats the loads and arithmetic that it needs.

use planish_analysis::control::{Evolution, SimpleLoop};
use planish_analysis::facts::{Aliases, Tags, underlying_object};
use planish_ir::{Context, Function, Op, Result, Value};
use planish_pass::{Analyses, Remark};
use planish_rewrite::loops::{Hints, copyable_size, for_each_innermost_loop};
use planish_rewrite::values::{CloneMap, erase_with_dead_operands};
use rustc_hash::FxHashSet;

const NAME: &str = "loop-distribute";
const MAX_SIZE: usize = 200;
const MAX_STORES: usize = 12;

pub fn run(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let is_asked = |f: &Function, latch| Hints::of(f, cx, latch).is_set("llvm.loop.distribute.enable");
    if !f.blocks().any(|block| is_asked(f, block)) {
        return Ok(());
    }
    let env = analyses.env;
    for_each_innermost_loop(f, cx, analyses, |f, current, _| {
        if !is_asked(f, current.latch) {
            return;
        }
        let mut dependences = Dependences { cx, evolution: Evolution::new(cx, current), aliases: Aliases::new(env) };
        match dependences.find_cut(f) {
            Some((stores, cut)) => {
                distribute(f, cx, current, &stores, cut);
                env.remark(Remark::Applied, NAME, f, cx, || "cut a loop in two".into());
            }
            None => env.remark(Remark::Missed, NAME, f, cx, || "no cut of a loop sets a dependence apart".into()),
        }
    });
    Ok(())
}

struct Dependences<'a> {
    cx: &'a Context,
    evolution: Evolution<'a>,
    aliases: Aliases,
}

impl Dependences<'_> {
    /// The loop's stores, and how many of them go to the first half.
    fn find_cut(&mut self, f: &Function) -> Option<(Vec<Value>, usize)> {
        let (current, cx) = (self.evolution.current, self.cx);
        let is_plain = |inst: Value| {
            f.op(inst)
                .access()
                .map_or(f.is_phi(inst) || f.op(inst).is_terminator() || f.is_speculatable(cx, inst), |access| {
                    access.is_simple()
                })
        };
        let stores: Vec<Value> = current.insts(f).filter(|&inst| matches!(f.op(inst), Op::Store(_))).collect();
        if current.blocks().len() > 1 || stores.len() > MAX_STORES || !current.insts(f).all(is_plain) {
            return None;
        }
        copyable_size(f, cx, current, MAX_SIZE).and(self.evolution.back_edges(f))?;
        let results = current.insts(f).filter(|&inst| f.users(inst).any(|user| !current.contains(f.block(user))));
        let results: Vec<Value> = results.collect();
        let cut = (1..stores.len()).find(|&cut| {
            let first = accesses_for(f, current, stores[..cut].to_vec());
            let second = accesses_for(f, current, [&stores[cut..], &results].concat());
            let is_legal = !first.iter().any(|&early| second.iter().any(|&late| self.must_precede(f, late, early)));
            is_legal && self.is_cyclic(f, &first) != self.is_cyclic(f, &second)
        })?;
        Some((stores, cut))
    }

    /// Whether an access must wait for one that comes later in an earlier iteration.
    fn is_cyclic(&mut self, f: &Function, accesses: &[Value]) -> bool {
        accesses
            .iter()
            .any(|&early| accesses.iter().any(|&late| f.comes_before(early, late) && self.must_precede(f, late, early)))
    }

    /// Whether some run of `second` may touch what an earlier run of `first` did, with a store among the two.
    fn must_precede(&mut self, f: &Function, first: Value, second: Value) -> bool {
        let cx = self.cx;
        let describe = |access: Value| match f.op(access) {
            Op::Store(_) => (true, f.operand(access, 1), cx.store_size(f.ty(f.operand(access, 0)))),
            _ => (false, f.operand(access, 0), cx.store_size(f.ty(access))),
        };
        let [(writes, pointer, size), (other_writes, other, other_size)] = [first, second].map(describe);
        let [tags, other_tags] = [first, second].map(|access| Tags::of(f, access));
        if !(writes || other_writes)
            || self.aliases.tags_are_disjoint(cx, &tags, &other_tags)
            || self.aliases.objects_are_disjoint(f, cx, underlying_object(f, pointer), underlying_object(f, other))
        {
            return false;
        }
        let lead = self.evolution.of(f, pointer).zip(self.evolution.of(f, other)).and_then(|(own, other)| {
            let step = own.step.as_constant().filter(|step| size == other_size && step.unsigned_abs() >= size)?;
            own.distance_from(&other)?.checked_mul(step.signum())
        });
        lead.is_none_or(|lead| lead > 0 || (lead > -(size as i64) && f.comes_before(first, second)))
    }
}

/// The loads and stores among `pending` and all that they are computed from.
fn accesses_for(f: &Function, current: SimpleLoop, mut pending: Vec<Value>) -> Vec<Value> {
    let (mut seen, mut accesses) = (FxHashSet::default(), Vec::new());
    pending.push(f.terminator(current.latch));
    while let Some(value) = pending.pop() {
        if !current.is_invariant(f, value) && seen.insert(value) {
            accesses.extend(f.address(value).map(|_| value));
            pending.extend_from_slice(f.operands(value));
        }
    }
    accesses
}

/// A copy runs the first half, and leads to the loop itself.
fn distribute(f: &mut Function, cx: &Context, current: SimpleLoop, stores: &[Value], cut: usize) {
    let (hints, mut map) = (Hints::of(f, cx, current.latch), CloneMap::default());
    let exit = current.exit_blocks(f)[0];
    let between = f.split_edge(current.preheader, 0);
    map.clone_blocks(f, cx, current.blocks(), current.preheader);
    let copy = map.block(current.header);
    f.replace_succ(copy, exit, between);
    f.set_jump(current.preheader, copy);
    for phi in f.phis(current.header).collect::<Vec<_>>() {
        f.add_incoming(map.value(phi), current.preheader, current.start_and_next(f, phi).0);
    }
    for latch in [copy, current.latch] {
        hints.apply(f, latch, &["llvm.loop.distribute."], &[]);
    }
    for (index, &store) in stores.iter().enumerate() {
        erase_with_dead_operands(f, cx, if index < cut { store } else { map.value(store) });
    }
}

//! Where a loop loads what its last iteration stored, a phi carries the value instead.

use planish_analysis::control::{Evolution, Recurrence, SimpleLoop};
use planish_analysis::facts::{Aliases, Location, Tags};
use planish_ir::{Builder, Context, Function, Op, Result, Value};
use planish_pass::Analyses;
use planish_rewrite::loops::{Expander, Hints, for_each_innermost_loop};
use planish_rewrite::values::replace_and_erase;
use smallvec::SmallVec;

const MAX_ACCESSES: usize = 24;

pub fn run(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    for_each_innermost_loop(f, cx, analyses, |f, current, analyses| {
        let hints = Hints::of(f, cx, current.latch);
        if !hints.is_set(Hints::ONLY_FORCED) && !hints.is_set(Hints::VECTORIZED) {
            let count = forward(f, cx, current, &mut Aliases::new(analyses.env));
            analyses.env.count("loop-load-elim", "loads removed", count);
        }
    });
    Ok(())
}

/// The loads that run whenever the loop is entered, before it writes anything.
fn leading_loads(f: &Function, cx: &Context, current: SimpleLoop) -> SmallVec<[Value; 8]> {
    let next = |&block: &_| {
        if let [next] = *f.succs(block) { Some(next).filter(|&next| next != current.header) } else { None }
    };
    let insts = std::iter::successors(Some(current.header), next).flat_map(|block| f.insts(block));
    let leading = insts.take_while(|&inst| f.always_continues(cx, inst) && !f.may_write(cx, inst));
    leading.filter(|&inst| matches!(f.op(inst), Op::Load(access) if access.is_simple())).take(MAX_ACCESSES).collect()
}

fn forward(f: &mut Function, cx: &Context, current: SimpleLoop, aliases: &mut Aliases) -> usize {
    let loads = leading_loads(f, cx, current);
    let writers: SmallVec<[Value; 8]> =
        current.insts(f).filter(|&inst| !loads.is_empty() && f.may_write(cx, inst)).take(MAX_ACCESSES).collect();
    if writers.len() == MAX_ACCESSES {
        return 0;
    }
    let (mut evolution, mut carried) =
        (Evolution::new(cx, current), SmallVec::<[(Value, Value, Recurrence); 2]>::new());
    for &load in loads.iter().filter(|&&load| !cx.holds_gc_pointer(f.ty(load))) {
        let is_plain_store = |store: &&Value| {
            matches!(f.op(**store), Op::Store(access) if access.is_simple())
                && current.runs_each_iteration(f.block(**store))
        };
        let mut stores =
            writers.iter().filter(is_plain_store).filter(|&&store| f.ty(f.operand(store, 0)) == f.ty(load)).peekable();
        let Some(address) = stores.peek().and_then(|_| evolution.varying(f, f.operand(load, 0))) else { continue };
        let step = address.step.as_constant();
        let leads_by_one = |store: &&Value| {
            step.is_some() && evolution.of(f, f.operand(**store, 1)).and_then(|own| own.distance_from(&address)) == step
        };
        let Some(&store) = stores.find(leads_by_one) else { continue };
        let tags = Tags { scopes: None, noalias: None, ..Tags::of(f, load) };
        let whole = Location::new(f, cx, f.operand(load, 0), None, tags);
        // Only what comes after the store can get between it and the next load.
        let mut later = writers.iter().skip_while(|&&writer| writer != store).skip(1);
        if !later.any(|&writer| aliases.may_write(f, cx, writer, &whole)) {
            carried.push((load, store, address));
        }
    }
    let mut phis = SmallVec::<[(Value, Value); 2]>::new();
    for (load, store, address) in &carried {
        let mut expander = Expander::before(cx, f.terminator(current.preheader));
        let pointer = expander.value(f, &evolution, address.base, &address.start);
        let (op, ty, stored) = (f.op(*load), f.ty(*load), f.operand(*store, 0));
        let mut builder = Builder::before(f, cx, f.terminator(current.preheader));
        let first = builder.inst(op, ty, &[pointer]);
        phis.push((*load, builder.phi(current.header, ty, &[(current.preheader, first), (current.latch, stored)])));
    }
    phis.into_iter().for_each(|(load, phi)| replace_and_erase(f, cx, load, phi));
    carried.len()
}

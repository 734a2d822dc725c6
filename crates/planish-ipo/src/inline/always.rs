//! `always-inline`: inlines the calls that ask for it.

use super::{Summary, direct_calls, have_same_features, is_forced, obstacle, splice};
use crate::call_graph::CallGraph;
use crate::cgscc::{drop_unused_personality, lend_personality};
use planish_ir::{Attr, AttrListId, AttrSlot, Context, EntityRef, Function, Global, GlobalId, Module, Result, Value};
use planish_pass::{Analyses, Environment, Stream, Streamable};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) const ALWAYS_INLINE: Streamable = Streamable { run, streams, start };

fn has_mark(cx: &Context, attrs: AttrListId) -> bool {
    cx.attrs(attrs, AttrSlot::Function).has(Attr::AlwaysInline)
}

fn is_marked(cx: &Context, global: &Global) -> bool {
    global.is_function() && has_mark(cx, global.attrs)
}

/// `find` gives a callee's body, if that is at hand.
fn inline_marked_calls<'f>(
    f: &mut Function,
    cx: &Context,
    env: &Environment,
    same_features: impl Fn([GlobalId; 2]) -> bool,
    mut find: impl FnMut(GlobalId) -> Option<(&'f Function, Summary)>,
) {
    let version = f.version();
    for call in direct_calls(f).into_iter().rev() {
        if let Some((callee, summary)) = f.callee(call).filter(|_| is_forced(f, cx, call)).and_then(&mut find)
            && obstacle(f, cx, call, callee, &summary, same_features([f.id(), callee.id()])).is_none()
        {
            splice::inline_call(f, cx, call, callee, &mut Vec::new());
            env.count("always-inline", "calls inlined", 1);
        }
    }
    if f.version() != version {
        f.remove_unreachable_blocks();
    }
}

fn run(module: &mut Module, env: &Environment) -> Result<()> {
    let cx = &module.cx;
    if !cx.attr_list_ids().any(|attrs| has_mark(cx, attrs)) {
        return Ok(());
    }
    let has_marked_call = |f: &Function| {
        let is_marked = |inst: Value| f.op(inst).call_info().is_some_and(|info| has_mark(cx, info.attrs));
        !f.has_attr(cx, Attr::OptNone) && f.all_insts().any(is_marked)
    };
    if !module.functions().any(|f| f.has_attr(cx, Attr::AlwaysInline)) && !module.functions().any(has_marked_call) {
        return Ok(());
    }
    let (CallGraph { callees, waves }, mut summaries) = (CallGraph::new(module), vec![None; module.cx.global_count()]);
    for id in waves.into_iter().flatten().flat_map(|component| component.functions) {
        let lent = lend_personality(module, id, &callees[id.index()]);
        let mut f = module.take_body(id).expect("the call graph holds definitions");
        let same_features = |pair| have_same_features(&module.cx, env, pair);
        inline_marked_calls(&mut f, &module.cx, env, same_features, |callee| {
            let body = module.body(callee)?;
            Some((body, *summaries[callee.index()].get_or_insert_with(|| Summary::of(body, &module.cx))))
        });
        summaries[id.index()] = None;
        module.set_body(f);
        if lent {
            drop_unused_personality(module, id);
        }
    }
    crate::dead_globals::remove_unused(module, is_marked);
    Ok(())
}

/// Not if a caller may need a personality, nor if a list of attributes shows that a call is marked on its own.
fn streams(module: &Module, _: &Environment) -> bool {
    let cx = &module.cx;
    let marked = || cx.global_ids().iter().map(|&id| cx.global(id)).filter(|global| is_marked(cx, global));
    let own: FxHashSet<_> = marked().map(|global| cx.attr_list(global.attrs).function).collect();
    let is_foreign = |attrs: AttrListId| has_mark(cx, attrs) && !own.contains(&cx.attr_list(attrs).function);
    marked().all(|global| global.operand().is_none()) && !cx.attr_list_ids().any(is_foreign)
}

fn start(stream: &mut Stream) -> Result<()> {
    let cx = &stream.module.cx;
    let ids: Vec<GlobalId> = cx.global_ids().iter().copied().filter(|&id| is_marked(cx, cx.global(id))).collect();
    let callees = finish_callees_first(stream.preview(&ids)?, cx, stream.env);
    if !callees.is_empty() {
        // Multiversioning starts later, and changes the features. Its clones, which are not listed, take any callee.
        let features = cx.global_ids().iter().filter(|&&id| cx.global(id).is_function());
        let features: FxHashMap<_, _> = features.map(|&id| (id, stream.env.target.features_of(cx, id))).collect();
        stream.each_body(move |f: &mut Function, cx: &Context, analyses: &mut Analyses| {
            let own = f.id();
            let find = |id| callees.get(&id).filter(|_| id != own).map(|(body, summary)| (body, *summary));
            if f.may_name(cx, |id| find(id).is_some()) {
                let same = |[own, other]: [GlobalId; 2]| features.get(&own).is_none_or(|own| *own == features[&other]);
                inline_marked_calls(f, cx, analyses.env, same, find);
            }
            Ok(())
        });
        stream.drop_unused(is_marked);
    }
    Ok(())
}

/// Inlines the marked functions into each other.
fn finish_callees_first(
    bodies: Vec<Function>,
    cx: &Context,
    env: &Environment,
) -> FxHashMap<GlobalId, (Function, Summary)> {
    let order: Vec<GlobalId> = bodies.iter().map(|body| body.id()).collect();
    let mut unseen: FxHashMap<_, _> = order.iter().copied().zip(bodies).collect();
    let (mut done, mut path) = (FxHashMap::<GlobalId, (Function, Summary)>::default(), Vec::new());
    let with_callees = |body: Function| (body.referenced_globals(cx), body);
    for root in order {
        path.extend(unseen.remove(&root).map(with_callees));
        while let Some((mut callees, mut body)) = path.pop() {
            if let Some(callee) = callees.pop() {
                path.push((callees, body));
                path.extend(unseen.remove(&callee).map(with_callees));
                continue;
            }
            let find = |id| done.get(&id).map(|(body, summary)| (body, *summary));
            inline_marked_calls(&mut body, cx, env, |pair| have_same_features(cx, env, pair), find);
            let summary = Summary::of(&body, cx);
            done.insert(body.id(), (body, summary));
        }
    }
    done
}

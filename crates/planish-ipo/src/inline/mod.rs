//! `inline`: which calls are replaced by the callee's body.

mod always;
mod cost;
mod scopes;
mod splice;
mod unwind;

pub(crate) use always::ALWAYS_INLINE;
pub(crate) use cost::Summary;

use crate::cgscc::{Member, Scc, SccPass};
use planish_analysis::control::branch_weights;
use planish_ir::{
    Attr, AttrSlot, Block, Context, EntityRef, Function, GlobalId, GlobalKind, Op, Result, TailKind, Value,
};
use planish_pass::{Environment, Remark};
use std::sync::atomic::Ordering::Relaxed;

/// Why the call cannot be replaced by the body of `callee`, whatever it would gain.
fn obstacle(
    f: &Function,
    cx: &Context,
    call: Value,
    callee: &Function,
    summary: &Summary,
    same_features: bool,
) -> Option<&'static str> {
    let (own, other, info) = (cx.global(f.id()), cx.global(callee.id()), f.op(call).call_info()?);
    let runtime = |kind: &GlobalKind| if let GlobalKind::Function { gc, .. } = kind { gc.clone() } else { None };
    let differs = |attr: Attr| f.has_attr(cx, attr) != callee.has_attr(cx, attr);
    let reasons = [
        (other.linkage.is_interposable(), "the linker may replace it"),
        (info.ty != other.ty || f.call_conv(cx, call) != cx.attr_list(other.attrs).conv, "the call does not match it"),
        (info.tail == TailKind::MustTail || !f.bundle_shapes(call).is_empty(), "the call must stay a call"),
        (summary.has_landing_pad && own.operand() != other.operand(), "its personality differs"),
        (runtime(&own.kind) != runtime(&other.kind) || differs(Attr::StrictFp), "its environment differs"),
        (
            callee.has_attr(cx, Attr::NullPointerIsValid) && differs(Attr::NullPointerIsValid),
            "it may use null as an address",
        ),
        (!same_features, "its CPU features differ"),
    ];
    summary.obstacle.or_else(|| reasons.into_iter().find(|reason| reason.0).map(|reason| reason.1))
}

fn have_same_features(cx: &Context, env: &Environment, functions: [GlobalId; 2]) -> bool {
    let [own, other] = functions.map(|id| cx.attr_list(cx.global(id).attrs).function);
    own == other || env.target.features_of(cx, functions[0]) == env.target.features_of(cx, functions[1])
}

fn is_forced(f: &Function, cx: &Context, call: Value) -> bool {
    let [site, callee] = f.call_attrs(cx, call, AttrSlot::Function);
    site.has(Attr::AlwaysInline) || (callee.has(Attr::AlwaysInline) && !site.has(Attr::NoInline))
}

/// Whether the block handles an exception, or one of the last few branches before it hardly ever comes this way.
fn is_unlikely(f: &Function, cx: &Context, block: Block) -> bool {
    std::iter::successors(Some(block), |&block| f.single_pred(block)).take(4).any(|block| {
        let is_rare = |pred: Block| {
            let weights = branch_weights(f, cx, f.terminator(pred), 2).filter(|_| f.succs(pred).len() == 2)?;
            let side = usize::from(f.succs(pred)[1] == block);
            Some(weights[side] * 50 < weights[1 - side])
        };
        f.is_landing_pad(block) || f.single_pred(block).and_then(is_rare) == Some(true)
    })
}

fn direct_calls(f: &Function) -> Vec<Value> {
    f.all_insts().filter(|&inst| f.callee(inst).is_some() && f.intrinsic(inst).is_none()).collect()
}

pub struct Inliner {
    pub threshold: i32,
}

/// Calls that inlining exposes are inlined in turn, to this depth.
const MAX_DEPTH: u32 = 4;
/// A caller with more values than this takes only callees that shrink it.
const MAX_CALLER_SIZE: usize = 150_000;
const MAX_RECURSIVE_FRAME: u64 = 1024;

impl Inliner {
    fn threshold_for(&self, f: &Function, cx: &Context, call: Value, is_cold: bool) -> i32 {
        let callee_has = |attr: Attr| f.call_has(cx, call, AttrSlot::Function, attr);
        match () {
            _ if f.value_count() > MAX_CALLER_SIZE || f.op(f.terminator(f.block(call))) == Op::Unreachable => 0,
            _ if f.has_attr(cx, Attr::MinSize) => self.threshold.min(5),
            _ if is_cold || callee_has(Attr::Cold) => self.threshold.min(45),
            _ if f.has_attr(cx, Attr::OptSize) => self.threshold.min(50),
            _ if callee_has(Attr::InlineHint) => self.threshold.max(325),
            _ => self.threshold,
        }
    }
}

impl SccPass for Inliner {
    fn will_move(&self, f: &Function, scc: &Scc) -> bool {
        let cx = &scc.module.cx;
        scc.called_once[f.id().index()]
            && !scc.is_recursive
            && !f.has_attr(cx, Attr::NoInline)
            && Summary::of(f, cx).is_movable()
    }

    fn run(&self, Member { body: f, .. }: Member, scc: &Scc) -> Result<()> {
        let (cx, env, version) = (&scc.module.cx, scc.env, f.version());
        let mut calls = direct_calls(f);
        calls.retain(|&call| f.callee(call).and_then(|callee| scc.body(callee)).is_some());
        if calls.is_empty() {
            return Ok(());
        }
        // Last first, so that splitting a block moves each instruction once.
        let mut pending: Vec<(Value, u32, bool)> =
            calls.into_iter().map(|call| (call, 0, is_unlikely(f, cx, f.block(call)))).collect();
        let (mut exposed, mut peer_summaries) = (Vec::new(), rustc_hash::FxHashMap::default());
        while let Some((call, depth, is_cold)) = pending.pop() {
            let Some(callee) = f.callee(call).and_then(|callee| scc.body(callee)) else { continue };
            let finished = scc.summaries.get(callee.id().index()).copied().flatten();
            let summary = finished
                .unwrap_or_else(|| *peer_summaries.entry(callee.id()).or_insert_with(|| Summary::of(callee, cx)));
            let is_last = depth == 0 && scc.called_once[callee.id().index()] && f.value_count() < MAX_CALLER_SIZE;
            let threshold = self.threshold_for(f, cx, call, is_cold) + if is_last { cost::LAST_CALL_BONUS } else { 0 };
            let same_features = have_same_features(cx, env, [f.id(), callee.id()]);
            let declined = obstacle(f, cx, call, callee, &summary, same_features).or_else(|| match () {
                _ if is_forced(f, cx, call) => None,
                _ if f.call_has(cx, call, AttrSlot::Function, Attr::NoInline) => Some("it is `noinline`"),
                _ if summary.has_dynamic_slot || (scc.is_recursive && summary.frame > MAX_RECURSIVE_FRAME) => {
                    Some("it would grow the stack")
                }
                _ => match env.hooks.should_inline.as_ref().and_then(|decide| decide(f, callee, cx)) {
                    Some(wanted) => (!wanted).then_some("the front end declined"),
                    None => (!cost::is_within(f, cx, call, callee, &summary, threshold)).then_some("it is too large"),
                },
            });
            let name = || cx.global(callee.id()).display_name();
            if let Some(reason) = declined {
                env.remark(Remark::Missed, "inline", f, cx, || format!("did not inline @{}: {reason}", name()));
                continue;
            }
            env.remark(Remark::Applied, "inline", f, cx, || format!("inlined @{}", name()));
            env.count("inline", "calls inlined", 1);
            splice::inline_call(f, cx, call, callee, &mut exposed);
            scc.was_moved[callee.id().index()].fetch_or(is_last, Relaxed);
            pending.extend(exposed.drain(..).filter(|_| depth < MAX_DEPTH).map(|call| (call, depth + 1, is_cold)));
        }
        if f.version() != version {
            f.remove_unreachable_blocks();
        }
        Ok(())
    }
}

//! Which orders of a loop's accesses must be kept.
//!
//! Vectors run an access for several iterations before the next access for any of them. That is wrong only where an
//! access touches, in a later iteration, what one after it touched in an earlier, and one of the two is a store.

use super::accesses::{Access, Pattern};
use super::{Outcome, Setting};
use planish_analysis::facts::{Aliases, Tags, underlying_object};
use planish_ir::{Context, Function, Intrinsic, Value, Word};
use planish_rewrite::loops::Hints;

const MAX_CHECKS: usize = 16;
/// Further apart than any vector loop runs iterations at once.
const FAR: u32 = 512;
/// A load that spans two stores stalls until they reach the cache, which takes about this many iterations.
const STORE_BUFFER: u32 = 64;

/// Some accesses of a group: from `low` up to `high` bytes past its address.
#[derive(Clone, Copy)]
pub struct Span {
    pub group: usize,
    pub low: i64,
    pub high: i64,
}

/// To be tested before the vector loop.
pub struct Check {
    pub earlier: Span,
    pub later: Span,
    /// The two move together, so only their distance matters. Otherwise all that they cover must be disjoint.
    pub by_distance: bool,
}

#[derive(Default)]
pub struct Safety {
    /// How many iterations may run at once.
    pub max_lanes: u32,
    pub checks: Vec<Check>,
}

/// Whether the front end promised that no iteration depends on another through this access.
fn is_parallel(f: &Function, cx: &Context, inst: Value, hints: Hints) -> bool {
    let names = |list, wanted| list == wanted || cx.md_items(list).contains(&Some(wanted));
    let groups = hints.operands("llvm.loop.parallel_accesses").unwrap_or_default();
    f.attachment(inst, Word::ACCESS_GROUP).is_some_and(|own| groups.iter().flatten().any(|&group| names(own, group)))
        || hints.identity().is_some_and(|id| {
            let is_marker = |&&(kind, _): &&(Word, _)| cx.word_text(kind) == "llvm.mem.parallel_loop_access";
            f.attachments(inst).iter().find(is_marker).is_some_and(|marker| names(marker.1, id))
        })
}

/// The fewest iterations after which `ahead` touches what `behind` touched, for two accesses of one group.
fn iterations_apart(ahead: &Access, behind: &Access, step: i64) -> Option<u32> {
    let gap = i128::from(ahead.offset - behind.offset);
    let nearest = if step == 0 { 1 } else { (-gap / i128::from(step)).clamp(1, FAR.into()) as u32 };
    let overlaps = |&count: &u32| {
        (-i128::from(ahead.size) + 1..i128::from(behind.size)).contains(&(gap + i128::from(count) * i128::from(step)))
    };
    (nearest.saturating_sub(16).max(1)..=nearest + 1).find(overlaps)
}

pub fn analyze(f: &Function, setting: Setting, accesses: &[Access], hints: Hints) -> Outcome<Safety> {
    let Setting { cx, current, env, .. } = setting;
    let (mut safety, mut aliases) = (Safety { max_lanes: FAR, checks: Vec::new() }, Aliases::new(env));
    let is_parallel = accesses.iter().all(|access| is_parallel(f, cx, access.inst, hints));
    let declares_scopes = current.insts(f).any(|inst| f.intrinsic(inst) == Some(Intrinsic::NoAliasScopeDecl));
    let pointer = |access: &Access| f.address(access.inst).expect("it is a load or a store");
    let describe = |access: &Access| {
        let tags = Tags::of(f, access.inst);
        let object =
            underlying_object(f, access.address.as_ref().and_then(|address| address.base).unwrap_or(pointer(access)));
        (if declares_scopes { Tags { scopes: None, noalias: None, ..tags } } else { tags }, object)
    };
    let facts: Vec<(Tags, Value)> = accesses.iter().map(describe).collect();
    for (second, later) in accesses.iter().enumerate() {
        if later.is_store && later.step().is_some_and(|step| step.unsigned_abs() < later.size as u64) {
            return Err("a store in it overlaps itself");
        }
        for (first, earlier) in accesses[..second].iter().enumerate().filter(|entry| entry.1.is_store || later.is_store)
        {
            if earlier.group == later.group
                && let Some(step) = later.step()
            {
                safety.max_lanes = safety.max_lanes.min(iterations_apart(earlier, later, step).unwrap_or(FAR));
                let (load, store) = if later.is_store { (earlier, later) } else { (later, earlier) };
                if let Some(apart) =
                    iterations_apart(load, store, step).filter(|&apart| !load.is_store && apart < STORE_BUFFER)
                {
                    safety.max_lanes = safety.max_lanes.min(1 << apart.trailing_zeros());
                }
                continue;
            }
            // Interleaved accesses change places within an iteration too, which the promise does not cover.
            let keep_order =
                [earlier, later].iter().all(|access| !matches!(access.pattern, Pattern::Interleaved { .. }));
            if (is_parallel && keep_order)
                || aliases.tags_are_disjoint(cx, &facts[first].0, &facts[second].0)
                || aliases.objects_are_disjoint(f, cx, facts[first].1, facts[second].1)
                || [(first, earlier), (second, later)]
                    .iter()
                    .any(|(index, access)| !access.is_store && facts[*index].0.is_constant(cx))
            {
                continue;
            }
            if earlier.step().is_none() || later.step().is_none() || f.ty(pointer(earlier)) != f.ty(pointer(later)) {
                return Err("two accesses in it may overlap, and no test before it can tell");
            }
            add_check(&mut safety.checks, earlier, later)?;
        }
    }
    if safety.max_lanes < 2 { Err("an iteration depends on what a recent one stored or loaded") } else { Ok(safety) }
}

fn add_check(checks: &mut Vec<Check>, earlier: &Access, later: &Access) -> Outcome<()> {
    let by_distance = matches!(earlier.pattern, Pattern::Forward | Pattern::Backward)
        && earlier.pattern == later.pattern
        && earlier.size == later.size;
    let mut spans = [earlier, later].map(|access| Span {
        group: access.group,
        low: access.offset,
        high: access.offset + access.size,
    });
    if !by_distance {
        spans.sort_by_key(|span| span.group);
    }
    let is_alike = |check: &&mut Check| {
        (check.earlier.group, check.later.group, check.by_distance) == (spans[0].group, spans[1].group, by_distance)
    };
    match checks.iter_mut().find(is_alike) {
        Some(check) => {
            for (known, span) in [&mut check.earlier, &mut check.later].into_iter().zip(spans) {
                (known.low, known.high) = (known.low.min(span.low), known.high.max(span.high));
            }
        }
        None => checks.push(Check { earlier: spans[0], later: spans[1], by_distance }),
    }
    if checks.len() > MAX_CHECKS { Err("it would need too many tests for overlap") } else { Ok(()) }
}

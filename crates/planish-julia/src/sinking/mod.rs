//! `SinkAllocations`: an object that escapes on only some paths lives in registers, and is allocated where those paths
//! begin.

mod contents;
mod paths;
mod region;

use crate::calls_of;
use crate::escape::allocated_size;
use crate::runtime::Runtime;
use contents::Contents;
use planish_analysis::control::{BlockFrequencies, Loops};
use planish_analysis::facts::constant_gep_offset;
use planish_ir::{Builder, CastOp, Context, DomTree, Function, Intrinsic, Op, Result, Use, Value};
use planish_pass::{Analyses, FunctionPass, Remark};
use planish_rewrite::values::{SsaUpdater, promote_allocas};
use region::Region;
use smallvec::{SmallVec, smallvec};

const NAME: &str = "SinkAllocations";
const MAX_USES: usize = 128;
/// Each change may cost the function's analyses.
const MAX_CHANGES: usize = 48;
const MAX_STEPS: usize = 6;
/// The most of its allocations that an object may keep, for sinking to be worth the code.
const MAX_SHARE: f32 = 0.8;

pub(crate) struct SinkAllocations(pub &'static Runtime);

impl FunctionPass for SinkAllocations {
    fn run(&self, f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
        let (mut changes, mut returns_twice) = (0, None);
        // From the last, since sinking an object can free those that were stored in it.
        for object in calls_of(f, &[Intrinsic::GcAllocObj]).into_iter().rev() {
            for _ in 0..MAX_STEPS {
                let Some(pointers) = Pointers::to(f, cx, object) else { break };
                // After a `longjmp`, registers have their old values, where the heap has its new ones.
                if changes == MAX_CHANGES || *returns_twice.get_or_insert_with(|| f.calls_returns_twice(cx)) {
                    return Ok(());
                }
                let Some(is_sunk) = self.step(f, cx, analyses, object, &pointers) else { break };
                changes += 1;
                if is_sunk {
                    analyses.env.remark(Remark::Applied, NAME, f, cx, || "allocated an object where it escapes".into());
                    analyses.env.count(NAME, "objects sunk", 1);
                    break;
                }
            }
        }
        Ok(())
    }
}

impl SinkAllocations {
    /// Sinks the object and says so, or else makes one change that brings that closer. `None` if it can do neither.
    fn step(
        &self,
        f: &mut Function,
        cx: &Context,
        analyses: &mut Analyses,
        object: Value,
        pointers: &Pointers,
    ) -> Option<bool> {
        let escapes_at_once = |at: &&PointerUse| at.escapes && f.use_block(at.at) == f.block(object);
        if let Some(choice) =
            pointers.uses.iter().filter(escapes_at_once).min_by_key(|at| (f.is_phi(at.at.user), f.position(at.at.user)))
        {
            Contents::of(f, cx, object, pointers.uses.iter().filter(|at| !at.escapes))?;
            paths::isolate_choice(f, cx, choice.at);
            return Some(false);
        }
        let region = Region::of(f, object, &pointers.uses)?;
        let contents = Contents::of(f, cx, object, pointers.uses.iter().filter(|at| !region.has(f, at.at)))?;
        if region.share(f, &analyses.get::<BlockFrequencies>(f, cx), object) > MAX_SHARE {
            let (join, preds) = region.only_join(f, cx, &analyses.get::<Loops>(f, cx), &pointers.uses)?;
            paths::copy_for(f, cx, join, &preds);
            return Some(false);
        }
        region.may_begin_with_safepoint(f, cx, self.0, object).then(|| {
            sink(f, cx, analyses, object, pointers, &region, contents);
            true
        })
    }
}

/// A use of a pointer that is `offset` bytes into the object.
#[derive(Clone, Copy)]
struct PointerUse {
    at: Use,
    offset: i64,
    /// Whether it needs the object to be on the heap.
    escapes: bool,
}

struct Pointers {
    /// The object, and then its casts and constant offsets, each after the pointer that it is made from.
    all: SmallVec<[Value; 8]>,
    uses: SmallVec<[PointerUse; 16]>,
}

impl Pointers {
    /// `None` if the object is sure to escape in its own block, or has too many uses.
    fn to(f: &Function, cx: &Context, object: Value) -> Option<Self> {
        allocated_size(f, object)?;
        let mut found = Self { all: smallvec![object], uses: SmallVec::new() };
        let mut pending: SmallVec<[(Value, i64); 8]> = smallvec![(object, 0)];
        while let Some((pointer, offset)) = pending.pop() {
            for at in f.uses(pointer) {
                let step = match f.op(at.user) {
                    Op::Cast(CastOp::AddrSpaceCast) => Some(0),
                    _ => constant_gep_offset(f, cx, at.user),
                };
                if let Some(step) = step.filter(|_| f.ty(at.user).is_gc_pointer()) {
                    found.all.push(at.user);
                    pending.push((at.user, offset.checked_add(step)?));
                } else {
                    let escapes = !contents::is_local_use(f, cx, object, at, offset);
                    if escapes && f.use_block(at) == f.block(object) && !paths::is_choice(f, at) {
                        return None;
                    }
                    found.uses.push(PointerUse { at, offset, escapes });
                }
                if found.all.len() + found.uses.len() > MAX_USES {
                    return None;
                }
            }
        }
        Some(found)
    }
}

fn sink(
    f: &mut Function,
    cx: &Context,
    analyses: &mut Analyses,
    object: Value,
    pointers: &Pointers,
    region: &Region,
    mut contents: Contents,
) {
    let escaped: SmallVec<[PointerUse; 16]> = pointers.uses.iter().copied().filter(|at| region.has(f, at.at)).collect();
    // Splitting edges reorders the operands of phis, so each use gets a stand-in first.
    let stand_ins: SmallVec<[Value; 16]> = escaped.iter().map(|&at| stand_in(f, cx, object, at)).collect();
    let entrances = region.separate_entrances(f);
    let slots = contents.make_slots(f, cx, object);
    let mut updater = SsaUpdater::default();
    updater.start(f, f.ty(object));
    for block in entrances {
        let copy = contents.allocate(&mut Builder::before(f, cx, f.insertion_point(block)), object);
        updater.define(block, copy);
    }
    for stand_in in stand_ins {
        let copy = updater.value_at_end(f, f.block(stand_in));
        f.replace(stand_in, copy);
    }
    contents.retire(f, cx, object);
    pointers.all.iter().rev().for_each(|&pointer| f.erase(pointer));
    promote_allocas(f, cx, &analyses.get::<DomTree>(f, cx), &slots);
}

/// Makes the use's pointer afresh, beside the use, from an instruction that stands for the object.
fn stand_in(f: &mut Function, cx: &Context, object: Value, PointerUse { at, offset, .. }: PointerUse) -> Value {
    let ty = f.ty(f.operand(at.user, at.index));
    let before = if f.is_phi(at.user) { f.terminator(f.use_block(at)) } else { at.user };
    let mut b = Builder::before(f, cx, before);
    let stand_in = b.inst(Op::Freeze, b.f.ty(object), &[object]);
    let cast = b.cast(CastOp::AddrSpaceCast, stand_in, ty);
    let pointer = b.offset(cast, offset);
    f.set_operand(at.user, at.index, pointer);
    stand_in
}

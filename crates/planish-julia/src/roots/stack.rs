//! References that the function keeps in stack memory.

use super::leaves;
use planish_analysis::facts::{is_captured, underlying_objects};
use planish_ir::{Attr, AttrSlot, Context, Error, Function, Holds, Intrinsic, Op, Result, Type, Value};

#[derive(Default)]
pub(super) struct StackRoots {
    /// Allocas of references alone, which move into the frame, and their sizes in words.
    pub arrays: Vec<(Value, u32)>,
    /// Stores of references into other allocas. Each gets frame slots for a second copy.
    pub shadowed: Vec<Value>,
    /// Lifetime markers, which the arrays must lose.
    pub markers: Vec<Value>,
}

const MAX_ARRAY_WORDS: u64 = 1 << 24;

impl StackRoots {
    pub fn find(f: &Function, cx: &Context) -> Result<Self> {
        let mut found = Self::default();
        if !f.may_hold(Holds::Alloca) {
            return Ok(found);
        }
        let (mut arrays, mut stores) = (Vec::new(), Vec::new());
        let is_alloca = |value: &Value| matches!(f.op(*value), Op::Alloca(..));
        for inst in f.all_insts() {
            match f.op(inst) {
                Op::Alloca(held, _) if cx.holds_gc_pointer(held) && leaves::is_all_tracked(cx, held) => {
                    arrays.push(inst)
                }
                Op::Store(_) => {
                    let (value, address) = f.pair(inst);
                    stores.extend(
                        (cx.holds_gc_pointer(f.ty(value)) && !f.is_constant(value) && !f.ty(address).is_gc_pointer())
                            .then_some(inst),
                    );
                }
                Op::Call(_) if matches!(f.intrinsic(inst), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)) => {
                    found.markers.push(inst)
                }
                Op::Call(_) | Op::Invoke(_) if f.call_args(inst).first().is_some_and(|&first| f.ty(first).is_ptr()) => {
                    let result =
                        f.call_attrs(cx, inst, AttrSlot::Param(0)).into_iter().find(|set| set.has(Attr::StructRet));
                    if result.and_then(|set| set.pointee).is_some_and(|ty| leaves::is_all_tracked(cx, ty)) {
                        arrays
                            .extend(underlying_objects(f, f.operand(inst, 1)).into_iter().flatten().filter(is_alloca));
                    }
                }
                _ => {}
            }
        }
        arrays.retain(|&array| f.is_used(array));
        arrays.sort_unstable();
        arrays.dedup();
        let is_array = |object: &Value| arrays.binary_search(object).is_ok();
        let targets = |inst: Value, operand: usize| underlying_objects(f, f.operand(inst, operand));
        let escapes_scan = |object: &Value| is_alloca(object) && !is_array(object);
        found.shadowed = stores
            .into_iter()
            .filter(|&store| targets(store, 1).is_none_or(|all| all.iter().any(escapes_scan)))
            .collect();
        found.markers.retain(|&marker| targets(marker, 2).is_none_or(|all| all.iter().any(is_array)));
        found.arrays = arrays.iter().map(|&array| Ok((array, words_of(f, cx, array)?))).collect::<Result<_>>()?;
        Ok(found)
    }

    /// Whether what is stored may have to stay rooted after the last instruction that reads or writes it.
    pub fn outlasts_uses(&self, f: &Function, cx: &Context) -> bool {
        let keeps_stack_memory = |inst: Value| {
            let kept = if f.intrinsic(inst) == Some(Intrinsic::GcPreserveBegin) { f.call_args(inst) } else { &[] };
            let may_be_array = |&value: &Value| {
                f.ty(value).is_ptr()
                    && f.ty(value) != Type::TRACKED
                    && underlying_objects(f, value)
                        .is_none_or(|all| all.iter().any(|&object| matches!(f.op(object), Op::Alloca(..))))
            };
            kept.iter().chain(f.bundles(inst).flat_map(|bundle| bundle.1)).any(may_be_array)
        };
        !self.shadowed.is_empty()
            || self.arrays.iter().any(|array| is_captured(f, cx, array.0, true))
            || (!self.arrays.is_empty()
                && f.all_insts().filter(|&inst| f.op(inst).call_info().is_some()).any(keeps_stack_memory))
    }
}

fn words_of(f: &Function, cx: &Context, array: Value) -> Result<u32> {
    let (Op::Alloca(held, align), Some(count)) = (f.op(array), f.as_unsigned(f.operand(array, 0))) else {
        return Err(Error::unsupported("an `alloca` of a variable number of references"));
    };
    let words = cx.size_of(held).saturating_mul(count).div_ceil(cx.size_of(Type::TRACKED));
    if words > MAX_ARRAY_WORDS || align > super::FRAME_ALIGN {
        return Err(Error::unsupported("an `alloca` of references that is this large or this aligned"));
    }
    Ok(words as u32)
}

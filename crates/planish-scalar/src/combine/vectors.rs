//! Lanes and shuffles.

use super::Combiner;
use super::build::need;
use planish_ir::{Flags, IndexList, Op, Value};
use smallvec::SmallVec;

const POISON: u32 = IndexList::POISON_LANE;

/// The vector and lane that lane `lane` of a shuffle copies. `None` if it is poison.
fn picked(c: &Combiner, inputs: (Value, Value), lane: u32) -> Option<(Value, u32)> {
    let lanes = c.ty(inputs.0).lanes();
    let source = if lane < lanes { inputs.0 } else { inputs.1 };
    (lane != POISON && !matches!(c.op(source), Op::Poison)).then_some((source, lane % lanes))
}

/// One shuffle that gives these lanes, if they come from at most two vectors of one type.
fn gather(c: &mut Combiner, lanes: &[Option<(Value, u32)>]) -> Option<Value> {
    let first = lanes.iter().flatten().next()?.0;
    let second = lanes.iter().flatten().map(|lane| lane.0).find(|&source| source != first);
    need(
        lanes.iter().flatten().all(|lane| lane.0 == first || Some(lane.0) == second)
            && second.is_none_or(|second| c.ty(second) == c.ty(first)),
    )?;
    let position = |(source, lane): (Value, u32)| if source == first { lane } else { lane + c.ty(first).lanes() };
    let mask: SmallVec<[u32; 16]> = lanes.iter().map(|lane| lane.map_or(POISON, position)).collect();
    let second = second.unwrap_or_else(|| c.f.poison(c.f.ty(first)));
    Some(c.make(Op::Shuffle(c.cx.index_list(&mask)), c.ty, Flags::NONE, &[first, second]))
}

planish_rewrite::rules!(
    fn extract(c: Combiner, vector: Value, index: Value) {
        /// A lane is taken from where it came from
        #[example = "(extractelement (shuffle.1.0 v w) 0)"]
        fn extract_from_source() {
            let wanted = c.as_unsigned(index)?;
            let (source, lane) = match c.op(vector) {
                Op::Shuffle(mask) => picked(c, c.pair(vector), *c.cx.indices(mask).get(wanted as usize)?)?,
                Op::InsertElement if c.as_unsigned(c.operand(vector, 2))? != wanted => {
                    (c.operand(vector, 0), wanted as u32)
                }
                _ => return None,
            };
            let lane = c.number(planish_ir::Type::I64, lane.into());
            c.update(Op::ExtractElement, &[source, lane])
        }
        /// One lane of an operation with a constant is that operation on the lane
        #[example = "(extractelement (add v 1) 1)"]
        fn extract_from_operation() {
            let op = c.op(c.sole(vector)?);
            let (x, y) = matches!(op, Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_))
                .then(|| c.pair(vector))
                .filter(|pair| c.is_constant(pair.1) && c.as_unsigned(index).is_some())?;
            let operands = [x, y]
                .map(|operand| c.make(Op::ExtractElement, c.ty(operand).scalar(), Flags::NONE, &[operand, index]));
            Some(c.make(op, c.ty, c.flags(vector), &operands))
        }
    }

    fn insert(c: Combiner, vector: Value, value: Value) {
        /// Lanes that are extracted and inserted one by one are a shuffle
        #[example = "(insertelement (insertelement v (extractelement w 1) 0) (extractelement w 0) 1)"]
        fn inserts_to_shuffle() {
            need(matches!(c.op(value), Op::ExtractElement) && c.ty.lanes() <= 64 && vector != c.inst)?;
            need(!c.has_one_use(c.inst) || !c.users(c.inst).all(|user| matches!(c.op(user), Op::InsertElement)))?;
            let (mut lanes, mut base) = (vec![None; c.ty.lanes() as usize], c.inst);
            for _ in 0..c.ty.lanes() {
                let (Op::InsertElement, &[rest, value, index]) = (c.op(base), c.operands(base)) else { break };
                let (Op::ExtractElement, &[source, lane]) = (c.op(value), c.operands(value)) else { break };
                let lane = c.as_unsigned(lane).filter(|&lane| lane < c.ty(source).lanes().into())?;
                lanes.get_mut(c.as_unsigned(index)? as usize)?.get_or_insert((source, lane as u32));
                base = rest;
            }
            let kept = |lane: usize| (!matches!(c.op(base), Op::Poison)).then_some((base, lane as u32));
            let lanes: Vec<_> =
                lanes.into_iter().enumerate().map(|(lane, found)| found.or_else(|| kept(lane))).collect();
            gather(c, &lanes)
        }
    }

    fn shuffle(c: Combiner, x: Value, y: Value, mask: &[u32]) {
        /// A shuffle of a shuffle that repeats one lane, or puts lanes back in order, is one shuffle
        #[example = "(shuffle.1.0 (shuffle.1.0 v w) w)"]
        fn shuffle_twice() {
            let Op::Shuffle(inner) = c.op(x) else { return None };
            let through = |&lane: &u32| match picked(c, (x, y), lane)? {
                (source, lane) if source == x => picked(c, c.pair(x), c.cx.indices(inner)[lane as usize]),
                other => Some(other),
            };
            let lanes: SmallVec<[_; 16]> = mask.iter().map(through).collect();
            // Any other mask may cost the machine more than the two that it replaces.
            let first = *lanes.iter().flatten().next()?;
            let in_order = |(index, lane): (u32, &Option<(Value, u32)>)| {
                lane.is_none_or(|lane| lane == (first.0, first.1 + index))
            };
            need(lanes.iter().flatten().all(|&lane| lane == first) || (0..).zip(&lanes).all(in_order))?;
            gather(c, &lanes)
        }
    }
);

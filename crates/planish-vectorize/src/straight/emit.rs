//! Writes the vector instructions of a tree.

use super::tree::{Fate, Kind, Tree, blend, lane_operands, opposite};
use planish_ir::{Builder, Constant, Context, Function, Op, Place, Type, Value, Word};
use planish_rewrite::values::merge_into;
use smallvec::SmallVec;

impl Tree {
    /// Gives the root's vector, or its store. The caller erases the root's scalars, which takes the others along.
    pub fn emit(&mut self, f: &mut Function, cx: &Context, at: Value) -> Value {
        let mut vectors = vec![None; self.nodes.len()];
        self.extracts.clear();
        let root = self.vector(f, cx, 0, at, &mut vectors);
        for (node, vector) in self.nodes.iter().zip(vectors) {
            for (lane, &scalar) in (0..)
                .zip(&node.scalars)
                .filter(|entry| self.lanes.get(entry.1).is_some_and(|entry| entry.1 == Fate::Extracted))
            {
                let Some(vector) = vector else { continue };
                let extract = Builder::after(f, cx, vector).extract_lane(vector, lane);
                f.replace_uses_if(scalar, extract, |_, at| {
                    !self.lanes.contains_key(&at.user) || self.lanes[&at.user].1 == Fate::Kept
                });
                self.extracts.insert(scalar, extract);
            }
        }
        root
    }

    /// What stands for a scalar after `emit`.
    pub fn survivor(&self, scalar: Value) -> Value {
        self.extracts.get(&scalar).copied().unwrap_or(scalar)
    }

    /// A node that replaces nothing is built before `at`.
    fn vector(&self, f: &mut Function, cx: &Context, index: usize, at: Value, vectors: &mut [Option<Value>]) -> Value {
        if let Some(known) = vectors[index] {
            return known;
        }
        let node = &self.nodes[index];
        let (first, lanes, at) = (node.scalars[0], node.scalars.len() as u32, node.last.unwrap_or(at));
        let ty = if f.ty(first) == Type::VOID { Type::VOID } else { f.ty(first).with_lanes(lanes) };
        let vector = match &node.kind {
            Kind::Gather => return gather(&mut Builder::before(f, cx, at), &node.scalars),
            Kind::Lanes(source, mask) => return permute(&mut Builder::before(f, cx, at), *source, mask),
            Kind::Load(lowest, mask) => {
                let load = widen(f, cx, *lowest, &node.scalars, ty, &[f.operand(*lowest, 0)], at);
                permute(&mut Builder::before(f, cx, at), load, mask)
            }
            Kind::Operation(children) => {
                let mut operands = SmallVec::<[Value; 4]>::from_slice(f.operands(first));
                for (operand, &child) in lane_operands(f, first).into_iter().flatten().zip(children) {
                    operands[operand] = self.vector(f, cx, child, at, vectors);
                }
                let wide = widen(f, cx, first, &node.scalars, ty, &operands, at);
                match blend(f, &node.scalars).zip(opposite(f.op(first))) {
                    Some((mask, op)) => {
                        let mut b = Builder::before(f, cx, at);
                        let other = b.inst(op, ty, &operands);
                        b.f.set_flags(other, b.f.flags(wide));
                        b.shuffle(wide, other, &mask)
                    }
                    None => wide,
                }
            }
        };
        *vectors[index].insert(vector)
    }
}

/// An instruction like `model` on other operands, with the flags and metadata that all of `scalars` share.
fn widen(
    f: &mut Function,
    cx: &Context,
    model: Value,
    scalars: &[Value],
    ty: Type,
    operands: &[Value],
    at: Value,
) -> Value {
    let wide = match f.intrinsic(model) {
        Some(intrinsic) => Builder::before(f, cx, at).intrinsic(intrinsic, ty, &operands[1..]),
        None => f.insert(Place::Before(at), f.op(model), ty, operands),
    };
    f.set_flags(wide, f.flags(model));
    f.set_loc(wide, f.loc(model));
    if matches!(f.op(model), Op::Load(_) | Op::Store(_)) {
        f.copy_attachments(model, wide);
        f.retain_attachments(wide, |(kind, _)| {
            matches!(kind, Word::TBAA | Word::ALIAS_SCOPE | Word::NOALIAS | Word::INVARIANT_LOAD)
        });
    }
    scalars.iter().for_each(|&scalar| merge_into(f, cx, wide, scalar, true));
    wide
}

fn permute(b: &mut Builder, source: Value, mask: &[u32]) -> Value {
    if mask.iter().copied().eq(0..b.f.ty(source).lanes()) {
        return source;
    }
    let poison = b.f.poison(b.f.ty(source));
    b.shuffle(source, poison, mask)
}

fn gather(b: &mut Builder, scalars: &[Value]) -> Value {
    let (lane, lanes) = (b.f.ty(scalars[0]), scalars.len() as u32);
    if scalars.iter().all(|&scalar| scalar == scalars[0]) {
        return b.splat(scalars[0], lanes);
    }
    let is_number = |f: &Function, scalar: Value| matches!(f.op(scalar), Op::Int(_) | Op::Float(_) | Op::Zero);
    let numbers = scalars
        .iter()
        .map(|&scalar| b.f.as_constant(scalar).filter(|_| is_number(b.f, scalar)).unwrap_or(Constant::poison(lane)));
    let start = b.constant(b.cx.const_aggregate(lane.with_lanes(lanes), numbers.collect()));
    (0..).zip(scalars).fold(
        start,
        |vector, (lane, &scalar)| if is_number(b.f, scalar) { vector } else { b.insert_lane(vector, scalar, lane) },
    )
}

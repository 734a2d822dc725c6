//! Writes the vector instructions of a tree.

use super::operands::lane_operands;
use super::tree::{Fate, Kind, Tree, blend, opposite};
use planish_ir::{Builder, Constant, Context, Function, Op, Place, Type, Use, Value, Word};
use planish_rewrite::values::{erase_if_dead, erase_with_dead_operands, merge_into};
use smallvec::SmallVec;

impl Tree<'_> {
    /// Gives the first root's vector, or its store. `erase_scalars` must follow.
    pub fn emit(&mut self, f: &mut Function, cx: &Context) -> Value {
        let mut vectors = vec![None; self.nodes.len()];
        let phis: SmallVec<[usize; 4]> = (0..self.nodes.len())
            .filter(|&index| self.nodes[index].is_replaced() && f.is_phi(self.nodes[index].at))
            .collect();
        for &index in &phis {
            let node = &self.nodes[index];
            vectors[index] = Some(f.insert(
                Place::Before(node.at),
                Op::Phi,
                f.ty(node.at).with_lanes(node.scalars.len() as u32),
                &[],
            ));
        }
        self.roots.iter().for_each(|&root| _ = self.vector(f, cx, root, &mut vectors));
        for index in phis {
            let (Kind::Operation(children), Some(phi)) = (&self.nodes[index].kind, vectors[index]) else { continue };
            for (position, &child) in children.iter().enumerate() {
                let input = self.vector(f, cx, child, &mut vectors);
                f.add_incoming(phi, f.incoming_block(self.nodes[index].scalars[0], position), input);
            }
        }
        for (node, &vector) in self.nodes.iter().zip(&vectors).filter(|pair| pair.0.is_replaced()) {
            for (lane, &scalar) in (0..).zip(&node.scalars).filter(|entry| self.lanes[entry.1].1 == Fate::Extracted) {
                let vector = vector.expect("a root leads to every node");
                let extract = Builder::after(f, cx, vector).extract_lane(vector, lane);
                f.replace_uses(scalar, extract);
                self.extracts.push(extract);
            }
        }
        vectors[self.roots[0]].expect("the root was made")
    }

    /// By now they are used only by each other, and by instructions that are about to go.
    pub fn erase_scalars(&self, f: &mut Function, cx: &Context) {
        let replaced = self.nodes.iter().filter(|node| node.is_replaced()).flat_map(|node| &node.scalars);
        let gone = replaced.copied().filter(|scalar| self.lanes[scalar].1 != Fate::Kept);
        for scalar in gone {
            if f.is_inst(scalar) && f.is_used(scalar) {
                let poison = f.poison(f.ty(scalar));
                f.replace_uses(scalar, poison);
            }
            if f.is_inst(scalar) {
                erase_with_dead_operands(f, cx, scalar);
            }
        }
    }

    /// Moves extracts that only code after their loop needs to there. This may split edges, so it comes last.
    pub fn sink_extracts(self, f: &mut Function, cx: &Context) {
        for &extract in &self.extracts {
            let Some(inner) = f.block_of(extract).and_then(|block| self.loops.innermost(block)) else { continue };
            if f.users(extract).any(|user| self.loops.block_depth(f.block(user)) >= self.loops.depth(inner)) {
                continue;
            }
            for at in f.uses(extract).collect::<SmallVec<[Use; 4]>>() {
                let mut block = f.use_block(at);
                if self.loops.contains(inner, block) {
                    let (Op::CondBr, &[first, _]) = (f.op(f.terminator(block)), f.succs(block)) else { continue };
                    block = f.split_edge(block, usize::from(first != f.block(at.user)));
                }
                let before = if f.is_phi(at.user) { f.terminator(block) } else { at.user };
                let (vector, lane) = f.pair(extract);
                let copy = f.copy_inst(extract, &[vector, lane]);
                f.place(copy, Place::Before(before));
                match f.is_phi(at.user) {
                    true => f.set_incoming_from(at.user, block, copy),
                    false => f.set_operand(at.user, at.index, copy),
                }
            }
            erase_if_dead(f, cx, extract);
        }
    }

    fn vector(&self, f: &mut Function, cx: &Context, index: usize, vectors: &mut [Option<Value>]) -> Value {
        if let Some(known) = vectors[index] {
            return known;
        }
        let node = &self.nodes[index];
        let (first, lanes, at) = (node.scalars[0], node.scalars.len() as u32, node.at);
        let ty = if f.ty(first) == Type::VOID { Type::VOID } else { f.ty(first).with_lanes(lanes) };
        let twin = self.nodes.iter().zip(&*vectors).find_map(|(other, &made)| {
            made.filter(|_| other.scalars == node.scalars && self.dominators.is_available(f, made.unwrap_or(at), at))
        });
        let vector = match &node.kind {
            Kind::Gather | Kind::Lanes(..) | Kind::Permuted(..) if let Some(twin) = twin => twin,
            Kind::Gather => gather(&mut Builder::before(f, cx, at), &node.scalars),
            Kind::Lanes(source, mask) => permute(&mut Builder::before(f, cx, at), *source, mask),
            Kind::Permuted(source, mask) => {
                let source = self.vector(f, cx, *source, vectors);
                permute(&mut Builder::before(f, cx, at), source, mask)
            }
            Kind::Load(lowest, mask) => {
                let load = widen(f, cx, *lowest, &node.scalars, ty, &[f.operand(*lowest, 0)], at);
                permute(&mut Builder::before(f, cx, at), load, mask)
            }
            Kind::Operation(children) => {
                let mut operands = SmallVec::<[Value; 4]>::from_slice(f.operands(first));
                for (operand, &child) in lane_operands(f, first).into_iter().flatten().zip(children) {
                    operands[operand] = self.vector(f, cx, child, vectors);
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

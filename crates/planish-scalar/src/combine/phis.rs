//! Phis, branches, and operations that move through a phi or select, or into the block that needs them.

use super::Combiner;
use super::build::need;
use planish_analysis::facts::Patterns;
use planish_ir::{BinOp, Block, CastOp, Intrinsic, Op, Place, Type, Value, low_mask};
use planish_rewrite::values::{drop_position_facts, simplify_operation};
use smallvec::SmallVec;

const MAX_INPUTS: usize = 16;

/// What the instruction simplifies to with `input` in place of `old`.
fn with_input(c: &mut Combiner, op: Op, old: Value, input: Value) -> Option<Value> {
    let operands: SmallVec<[Value; 4]> =
        c.operands(c.inst).iter().map(|&operand| if operand == old { input } else { operand }).collect();
    simplify_operation(c.f, c.cx, op, c.ty, c.flags, &operands)
}

/// The one operand that is not a constant, if it is a `wanted` and the instruction is cheap and cannot trap.
#[inline]
fn only_variable(c: &Combiner, op: Op, first: Value, wanted: Op) -> Option<Value> {
    let variable = if c.is_constant(first) { *c.operands(c.inst).get(1)? } else { first };
    need(
        std::mem::discriminant(&c.op(variable)) == std::mem::discriminant(&wanted)
            && !matches!(op, Op::Gep(_) | Op::Select),
    )?;
    let is_only = c.operands(c.inst).iter().all(|&operand| operand == variable || c.is_constant(operand));
    (is_only && c.is_speculatable(c.cx, c.inst) && !c.ty.is_gc_pointer()
        || (is_only && matches!(op, Op::ExtractValue(_))))
    .then_some(variable)
}

planish_rewrite::rules!(
    fn any_operation(c: Combiner, op: Op, first: Value) {
        /// op (a ? c : z) = a ? op c : op z, if an arm simplifies
        #[example = "(add (select a 1 x) 2)"]
        fn through_select() {
            let select = only_variable(c, op, first, Op::Select)?;
            let (a, x, y) =
                c.as_select(select).filter(|parts| !c.ty(parts.0).is_vector() && c.ty(select).scalar() != Type::I1)?;
            let arms = [with_input(c, op, select, x), with_input(c, op, select, y)];
            let is_constant = |arm: Option<Value>| arm.is_some_and(|arm| c.is_constant(arm));
            let is_worthwhile = match arms {
                [Some(_), Some(_)] => {
                    c.has_one_use(select) || c.ty == Type::I1 || (is_constant(arms[0]) && is_constant(arms[1]))
                }
                _ => {
                    c.has_one_use(select)
                        && (is_constant(arms[0]) || is_constant(arms[1]))
                        && matches!(op, Op::Binary(_) | Op::ICmp(_))
                }
            };
            need(is_worthwhile)?;
            let [x, y] = [(arms[0], x), (arms[1], y)]
                .map(|(known, input)| known.unwrap_or_else(|| copy_with(c, select, input, c.inst)));
            Some(c.choose(a, x, y))
        }
        /// op (phi c, z) = phi (op c, op z), if all inputs but one simplify
        #[example = "(icmp.eq (phi a 1 x) 0)"]
        fn through_phi() {
            let phi = only_variable(c, op, first, Op::Phi).filter(|&phi| c.operands(phi).len() <= MAX_INPUTS)?;
            let is_sole = c.has_one_use(phi);
            need(
                (is_sole && (!c.ty.is_int() || c.may_resize(c.ty(phi), c.ty)))
                    || c.ty == Type::I1
                    || matches!(op, Op::ExtractValue(_)),
            )?;
            let (mut inputs, mut stubborn) = (c.incoming(phi).collect::<SmallVec<[(Block, Value); 4]>>(), None);
            for (index, (pred, input)) in inputs.iter_mut().enumerate() {
                match with_input(c, op, phi, *input).filter(|&value| value != c.inst) {
                    Some(value) => *input = value,
                    None => {
                        // An input that is computed from the phi, around a loop, would be rewritten for ever.
                        let is_cyclic = c.block_of(*input).is_some() && can_reach(c, c.block(phi), *pred);
                        let is_safe = matches!(c.op(c.terminator(*pred)), Op::Br) && c.block(phi) == c.block(c.inst);
                        need(is_sole && is_safe && !is_cyclic && stubborn.replace(index).is_none())?;
                    }
                }
            }
            if let Some((pred, input)) = stubborn.map(|index| &mut inputs[index]) {
                *input = copy_with(c, phi, *input, c.terminator(*pred));
            }
            let (block, ty) = (c.block(phi), c.ty);
            Some(c.builder().phi(block, ty, &inputs))
        }
        /// (phi true, false) ? x : y = phi x, y
        #[example = "@select_by_path"]
        fn select_by_path() {
            let (block, (condition, x, y)) = (c.block(c.inst), c.as_select(c.inst).filter(|_| op == Op::Select)?);
            need(
                c.is_phi(first)
                    && c.block(condition) == block
                    && c.operands(condition).len() <= MAX_INPUTS
                    && !c.ty(condition).is_vector(),
            )?;
            let chosen = |(pred, truth): (Block, Value)| {
                let arm = if c.as_unsigned(truth)? != 0 { x } else { y };
                match c.block_of(arm) == Some(block) {
                    true => c.is_phi(arm).then(|| c.incoming_from(arm, pred))?,
                    false => Some(arm),
                }
                .map(|input| (pred, input))
            };
            let (inputs, ty) = (c.incoming(condition).map(chosen).collect::<Option<SmallVec<[_; 4]>>>()?, c.ty);
            Some(c.builder().phi(block, ty, &inputs))
        }
        /// What only one successor needs is computed there
        #[example = "(phi a (mul x y) z)"]
        fn sink_to_use() {
            let (inst, home) = (c.inst, c.block(c.inst));
            need((1..=4).contains(&c.use_count(inst)) && c.succs(home).len() > 1)?;
            let mut blocks = c.uses(inst).map(|at| c.use_block(at));
            let target = blocks.next().filter(|&target| target != home && blocks.all(|other| other == target))?;
            drop(blocks);
            need(
                c.single_pred(target) == Some(home)
                    || (c.op(c.terminator(target)) == Op::Unreachable && !matches!(op, Op::Load(_))),
            )?;
            let is_last_access = || {
                std::iter::successors(c.next(inst), |&later| c.next(later))
                    .take(9)
                    .enumerate()
                    .all(|(count, later)| count < 8 && !c.may_write(c.cx, later))
            };
            need(match op {
                Op::Load(access) => access.is_unordered() && is_last_access(),
                Op::Call(_) => {
                    c.intrinsic(inst).is_some_and(|intrinsic| intrinsic.is_pure() || intrinsic == Intrinsic::GcLoaded)
                }
                _ => true,
            })?;
            c.f.place(inst, Place::Before(c.f.insertion_point(target)));
            for index in 0..c.operands(inst).len() {
                c.f.touch(c.f.operand(inst, index));
            }
            Some(inst)
        }
    }

    fn phi(c: Combiner) {
        /// A phi that only feeds itself, through other phis and arithmetic, is dead
        #[example = "@dead_cycle"]
        fn dead_cycle() {
            let mut user = c.inst;
            for _ in 0..4 {
                user = c.users(c.sole(user)?).next()?;
                if user == c.inst {
                    return Some(c.f.poison(c.ty));
                }
                need(
                    c.is_phi(user)
                        || matches!(
                            c.op(user),
                            Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Or) | Op::Gep(_) | Op::Select
                        ),
                )?;
            }
            None
        }
        /// Phis that only pass one outside value among themselves are that value
        #[example = "@phi_web"]
        fn phi_web() {
            let (mut web, mut only, mut next) = (SmallVec::<[Value; 8]>::from_slice(&[c.inst]), None, 0);
            while let Some(&phi) = web.get(next) {
                next += 1;
                for &input in c.operands(phi) {
                    if !c.is_phi(input) {
                        need(*only.get_or_insert(input) == input)?;
                    } else if !web.contains(&input) {
                        need(web.len() < web.inline_size())?;
                        web.push(input);
                    }
                }
            }
            only.filter(|&only| c.block_of(only) != Some(c.block(c.inst)))
        }
        /// phi (op z, op w) = op (phi z, w), for casts and operations with one constant
        #[example = "(phi a (zext:i8 x) (zext:i8 y))"]
        fn phi_of_operations() {
            let (phi, inputs) = (c.inst, c.operands(c.inst));
            let model = *inputs.iter().find(|&&input| c.is_inst(input)).filter(|_| inputs.len() <= MAX_INPUTS)?;
            let (op, source) = (c.op(model), c.ty(*c.operands(model).first()?));
            let is_extension = c.as_extension(model).map(|parts| parts.1);
            need(match op {
                Op::Cast(CastOp::ZExt | CastOp::SExt) => c.may_resize(c.ty, source),
                Op::Cast(cast) => cast != CastOp::Trunc && !c.ty.is_gc_pointer() && !source.is_gc_pointer(),
                Op::Binary(_) | Op::ICmp(_) => c.is_constant(c.operand(model, 1)),
                _ => false,
            })?;
            let is_alike = |input: Value| {
                c.op(input) == op
                    && c.has_one_use(input)
                    && c.ty(c.operand(input, 0)) == source
                    && c.operands(input)[1..] == c.operands(model)[1..]
            };
            let variables = inputs.iter().filter(|&&input| !c.is_constant(input)).count();
            // One extension among constants is where `through_phi` leaves things.
            need(
                inputs
                    .iter()
                    .all(|&input| is_alike(input) || (is_extension.is_some() && variables > 1 && c.is_constant(input))),
            )?;
            need(!inputs.iter().any(|&input| c.is_inst(input) && c.operand(input, 0) == phi))?;
            let flags = inputs.iter().fold(c.flags(model), |flags, &input| flags & c.flags(input));
            let mut sources: SmallVec<[(Block, Value); 4]> = c.incoming(phi).collect();
            for (_, input) in &mut sources {
                *input = if c.is_constant(*input) {
                    super::casts::narrowed(c, *input, source, is_extension?)?
                } else {
                    c.operand(*input, 0)
                };
            }
            let mut operands: SmallVec<[Value; 2]> = c.operands(model).into();
            let block = c.block(phi);
            operands[0] = c.builder().phi(block, source, &sources);
            let moved = c.f.copy_inst(model, &operands);
            c.f.set_flags(moved, flags);
            c.f.place(moved, Place::Before(c.f.insertion_point(block)));
            Some(moved)
        }
    }

    fn branch(c: Combiner, tested: Value) {
        /// A branch on !a is a branch on a, with its targets exchanged
        #[example = "(phi (xor a 1) x y)"]
        fn branch_on_negation() {
            (c.op(c.inst) == Op::CondBr && crate::cfg::strip_negation(c.f, c.cx, c.inst)).then_some(c.inst)
        }
        /// A switch on z + c, or on an extension of z, is a switch on z
        #[example = "@switch_on_source"]
        fn switch_on_source() {
            need(c.op(c.inst) == Op::Switch && c.ty(tested).scalar_bits() <= 64)?;
            let (z, step) =
                c.as_binary_imm(tested, BinOp::Add).or_else(|| Some((c.as_cast(tested, CastOp::ZExt)?, 0)))?;
            let cases: Vec<u64> = c.operands(c.inst)[1..].iter().filter_map(|&case| c.as_unsigned(case)).collect();
            need(
                cases.iter().all(|&case| case <= low_mask(c.ty(z).scalar_bits()))
                    && c.may_resize(c.ty(tested), c.ty(z)),
            )?;
            for (index, case) in cases.into_iter().enumerate() {
                let case = c.number(c.ty(z), case.wrapping_sub(step));
                c.f.set_operand(c.inst, index + 1, case);
            }
            c.update_operand(0, z)
        }
    }
);

/// A copy of the instruction before `at`, with `input` in place of `old`.
fn copy_with(c: &mut Combiner, old: Value, input: Value, at: Value) -> Value {
    let operands: SmallVec<[Value; 4]> =
        c.operands(c.inst).iter().map(|&operand| if operand == old { input } else { operand }).collect();
    let copy = c.f.copy_inst(c.inst, &operands);
    c.f.place(copy, Place::Before(at));
    drop_position_facts(c.f, c.cx, copy);
    copy
}

/// Whether a path may lead from `from` to `to`. Past a short search the answer is yes.
fn can_reach(c: &Combiner, from: Block, to: Block) -> bool {
    let (mut seen, mut next) = (SmallVec::<[Block; 16]>::from_slice(&[to]), 0);
    let source_of_join =
        c.preds(from).iter().find(|&&pred| pred != to).map(|&pred| c.single_pred(pred).unwrap_or(pred));
    while let Some(&block) = seen.get(next) {
        next += 1;
        if block == from || seen.len() + c.preds(block).len() > seen.inline_size() {
            return true;
        }
        // Where the other way into the join starts, the search has left the diamond by its top.
        if Some(block) != source_of_join {
            c.preds(block).iter().for_each(|&pred| seen.extend((!seen.contains(&pred)).then_some(pred)));
        }
    }
    false
}

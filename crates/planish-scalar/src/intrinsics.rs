//! `lower-expect`, `lower-constant-intrinsics` and `alignment-from-assumptions`: hints become what they hint at.

use planish_analysis::facts::{Patterns, base_and_offset, object_size};
use planish_ir::{Access, Align, Context, DomTree, Function, IntPred, Intrinsic, MdId, Op, Result, Type, Value, Word};
use planish_pass::Analyses;
use planish_rewrite::values::{float_value, propagate_constants};

fn calls_of(f: &Function, wanted: &[Intrinsic]) -> Vec<Value> {
    if !wanted.iter().any(|&intrinsic| f.may_call(intrinsic)) {
        return Vec::new();
    }
    let is_wanted = |&inst: &Value| {
        matches!(f.op(inst), Op::Call(_)) && f.intrinsic(inst).is_some_and(|found| wanted.contains(&found))
    };
    f.all_insts().filter(is_wanted).collect()
}

pub(crate) fn weights_node(cx: &Context, weights: impl IntoIterator<Item = u32>) -> MdId {
    let weights = weights.into_iter().map(|weight| cx.md_value(cx.const_int(Type::I32, weight.into())));
    cx.md_tuple(std::iter::once(cx.md_string("branch_weights")).chain(weights))
}

pub fn lower_expect(f: &mut Function, cx: &Context, _: &mut Analyses) -> Result<()> {
    for call in calls_of(f, &[Intrinsic::Expect, Intrinsic::ExpectWithProbability]) {
        let probability = f.operands(call).get(3).and_then(|&given| float_value(cx, f.as_constant(given)?));
        let weights =
            probability.map_or([2000, 1], |likely| [likely, 1.0 - likely].map(|share| (share * 1e6) as u32 + 1));
        let mut pending = vec![(call, f.operand(call, 2))];
        while let Some((value, expected)) = pending.pop() {
            for user in f.users(value).collect::<Vec<_>>() {
                let Some(number) = f.as_unsigned(expected).filter(|_| f.operand(user, 0) == value) else { continue };
                let (count, likely) = match f.op(user) {
                    Op::CondBr | Op::Select => (2, usize::from(number == 0)),
                    Op::Switch => (
                        f.operands(user).len(),
                        f.operands(user).iter().position(|&case| case == expected).unwrap_or(0),
                    ),
                    _ => {
                        let test = f.as_icmp_imm(user).filter(|test| test.0.is_equality());
                        let outcome = test.map(|(pred, _, limit)| (limit == number) == (pred == IntPred::Eq));
                        pending.extend(
                            outcome.or(f.as_not(user).map(|_| number == 0)).map(|outcome| (user, f.bool(cx, outcome))),
                        );
                        continue;
                    }
                };
                let node = weights_node(cx, (0..count).map(|index| weights[usize::from(index != likely)]));
                f.set_attachment(user, Word::PROF, Some(node));
            }
        }
        f.replace(call, f.operand(call, 1));
    }
    Ok(())
}

pub fn lower_constant_intrinsics(f: &mut Function, cx: &Context, _: &mut Analyses) -> Result<()> {
    let mut decided = Vec::new();
    for call in calls_of(f, &[Intrinsic::IsConstant, Intrinsic::ObjectSize]) {
        let argument = f.operand(call, 1);
        let answer = if f.intrinsic(call) == Some(Intrinsic::IsConstant) {
            matches!(f.op(argument), Op::Int(_) | Op::Float(_) | Op::Zero).into()
        } else {
            let (base, offset) = base_and_offset(f, cx, argument);
            let unknown = if f.is_zero(f.operand(call, 2)) { -1 } else { 0 };
            object_size(f, cx, base).map_or(unknown, |size| size.saturating_sub(offset as u64) as i64)
        };
        decided.push((call, f.int(cx, f.ty(call), answer)));
    }
    propagate_constants(f, cx, decided);
    Ok(())
}

pub fn alignment_from_assumptions(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    for assume in calls_of(f, &[Intrinsic::Assume]) {
        let promise = |(tag, operands): (Word, &[Value])| match *operands {
            [pointer, align, ref offset @ ..]
                if tag == Word::ALIGN && offset.iter().all(|&offset| f.is_zero(offset)) =>
            {
                Some((pointer, Align::of(f.as_unsigned(align).filter(|align| align.is_power_of_two())?)))
            }
            _ => None,
        };
        let mut pending: Vec<(Value, Align)> = f.bundles(assume).filter_map(promise).collect();
        while let Some((pointer, align)) = pending.pop() {
            let tree = analyses.get::<DomTree>(f, cx);
            for user in f.users(pointer).filter(|&user| tree.is_reachable(f.block(user))).collect::<Vec<_>>() {
                let raised = |access: Access| Access { align: access.align.max(align), ..access };
                match f.op(user) {
                    Op::Gep(_) if f.ty(user).is_ptr() => {
                        let mut strides = 0;
                        let offset =
                            planish_analysis::facts::visit_gep_terms(f, cx, user, |_, stride| strides |= stride);
                        pending.push((user, align.at_offset((offset | strides) as u64)));
                    }
                    _ if f.address(user) != Some(pointer) || !tree.is_available(f, assume, user) => {}
                    Op::Load(access) => f.set_op(user, Op::Load(raised(access))),
                    Op::Store(access) => f.set_op(user, Op::Store(raised(access))),
                    _ => {}
                }
            }
        }
    }
    Ok(())
}

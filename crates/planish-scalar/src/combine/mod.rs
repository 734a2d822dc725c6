//! `instcombine`: rewrites small groups of instructions into fewer, or into their canonical form.
//!
//! In canonical form a constant is on the right, `x - c` is an add, a multiply by a power of two is a shift, a compare
//! with a constant is strict, minima, magnitudes and rotations are intrinsics, and a `getelementptr` has one index.
//! Each rule either reaches that form, leaves fewer or narrower instructions, or moves a constant outwards. A budget
//! ends the run should two rules ever undo each other.
//!
//! After its first run on a function, the pass looks only at what has changed since.

mod arithmetic;
mod build;
mod calls;
mod casts;
mod compares;
mod floats;
mod library;
mod logic;
mod memory;
mod phis;
mod selects;
mod vectors;

pub(crate) use calls::without_overflow_check;

use planish_ir::{BinOp, Context, EntityRef, Flags, Function, Op, Result, Type, Value};
use planish_pass::Analyses;
use planish_rewrite::values::{Effort, Rule, Simplifier, erase_if_dead, replace_and_erase};

pub fn combiner_rules() -> impl Iterator<Item = &'static Rule> {
    let topics = [
        arithmetic::RULES,
        calls::RULES,
        casts::RULES,
        compares::RULES,
        floats::RULES,
        library::RULES,
        logic::RULES,
        memory::RULES,
        phis::RULES,
        selects::RULES,
        vectors::RULES,
    ];
    topics.into_iter().flatten()
}

/// A rule gives what replaces `inst`, or `inst` itself if it changed or erased that in place. Integer constants in
/// rules are zero-extended, as `Function::as_unsigned` gives them, and may have extra high bits when handed back.
struct Combiner<'a> {
    f: &'a mut Function,
    cx: &'a Context,
    rule: &'static str,
    inst: Value,
    ty: Type,
    flags: Flags,
}

impl std::ops::Deref for Combiner<'_> {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        self.f
    }
}

struct Worklist {
    stack: Vec<Value>,
    /// By value.
    queued: Vec<bool>,
}

impl Worklist {
    #[inline]
    fn push(&mut self, value: Value) {
        if !std::mem::replace(&mut self.queued[value.index()], true) {
            self.stack.push(value);
        }
    }

    /// Queues what was edited, and the users that may now match a rule because of it.
    fn add_touched(&mut self, f: &Function, touched: &[Value]) {
        const MAX_USERS: usize = 2;
        self.queued.resize(f.value_count(), false);
        for &value in touched.iter().rev().filter(|&&value| f.is_inst(value)) {
            if f.use_count(value) <= MAX_USERS {
                f.users(value).for_each(|user| self.push(user));
            }
            self.push(value);
        }
    }
}

pub fn instcombine(f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
    let mut work = Worklist { stack: Vec::new(), queued: vec![false; f.value_count()] };
    match f.take_touched() {
        Some(touched) => work.add_touched(f, &touched),
        None => {
            f.all_insts().for_each(|inst| work.push(inst));
            work.stack.reverse();
        }
    }
    let mut budget = 8 * f.value_count() + 256;
    while let Some(inst) = work.stack.pop().filter(|_| budget > 0) {
        work.queued[inst.index()] = false;
        if !f.is_inst(inst) {
            continue;
        }
        if !erase_if_dead(f, cx, inst) {
            let mut combiner = Combiner { ty: f.ty(inst), flags: f.flags(inst), f, cx, rule: "", inst };
            let Some(result) = combiner.visit() else { continue };
            analyses.env.count("instcombine", combiner.rule, 1);
            budget -= 1;
            if result != inst {
                f.take_name(inst, result);
                replace_and_erase(f, cx, inst, result);
            } else {
                const MAX_USERS: usize = 16;
                work.queued.resize(f.value_count(), false);
                f.users(inst).take(MAX_USERS).for_each(|user| work.push(user));
            }
        }
        let touched = f.take_touched().unwrap_or_default();
        work.add_touched(f, &touched);
    }
    Ok(())
}

impl Combiner<'_> {
    fn visit(&mut self) -> Option<Value> {
        let (inst, op) = (self.inst, self.op(self.inst));
        let mut simplifier = Simplifier::new(self.f, self.cx, Effort::Thorough);
        if let Some(value) = simplifier.inst(inst) {
            self.rule = simplifier.rule;
            return Some(value);
        }
        let operands = self.operands(inst);
        let x = operands.first().copied().unwrap_or(inst);
        let y = operands.get(1).copied().unwrap_or(x);
        let result = match op {
            Op::Binary(op) => self.binary(op, x, y),
            Op::FNeg => floats::negate(self, x),
            Op::Cast(op) => casts::visit(self, op, x),
            Op::ICmp(pred) => compares::visit(self, pred, x, y),
            Op::FCmp(pred) => floats::compare(self, pred, x, y),
            Op::Select => selects::select(self, x, y, self.operand(inst, 2)),
            Op::Freeze => selects::freeze(self, x),
            Op::Phi => return phis::phi(self),
            Op::Gep(element) => memory::gep(self, element, x, y),
            Op::Alloca(..) => return memory::allocation(self),
            Op::Load(access) => memory::load(self, access, x),
            Op::Store(access) => return memory::store(self, access, x, y),
            Op::ExtractValue(path) => calls::extract_value(self, x, self.cx.indices(path)),
            Op::InsertValue(_) => calls::insert_value(self),
            Op::ExtractElement => vectors::extract(self, x, y),
            Op::InsertElement => vectors::insert(self, x, y),
            Op::Shuffle(mask) => vectors::shuffle(self, x, y, self.cx.indices(mask)),
            Op::Call(_) => calls::visit(self),
            Op::CondBr | Op::Switch => return phis::branch(self, x),
            _ => return None,
        };
        result.or_else(|| phis::any_operation(self, op, x))
    }

    fn binary(&mut self, op: BinOp, x: Value, y: Value) -> Option<Value> {
        arithmetic::any_binary(self, op, x, y).or_else(|| match op {
            BinOp::Add => arithmetic::add(self, x, y),
            BinOp::Sub => arithmetic::sub(self, x, y),
            BinOp::Mul => arithmetic::mul(self, x, y),
            BinOp::And | BinOp::Or | BinOp::Xor => logic::visit(self, op, x, y),
            _ if op.is_shift() => arithmetic::shift(self, op, x, y),
            _ if op.is_division() => arithmetic::divide(self, op, x, y),
            _ => floats::binary(self, op, x, y),
        })
    }
}

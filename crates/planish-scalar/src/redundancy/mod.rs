//! `early-cse` and `gvn`: one walk of the dominator tree that replaces what was already computed or loaded.
//!
//! `gvn` looks harder for loads, uses what branches reveal, and then takes on what only some paths have computed.

mod expressions;
mod loads;
mod partial;

use expressions::Expressions;
use loads::Memory;
use planish_analysis::facts::{Patterns, edge_condition, visit_implied};
use planish_ir::{Block, Context, DomTree, Function, IntPred, Intrinsic, Op, Result, Value};
use planish_pass::{Analyses, FunctionPass};
use planish_rewrite::values::{Effort, erase_if_dead, erase_with_dead_operands, fold_terminator, merge_into, simplify};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub struct Redundancy {
    pub name: &'static str,
    /// How many writes a search for a load's value may pass.
    pub reach: u32,
    /// Merge loads that all the paths into a block have made.
    pub merge_loads: bool,
    /// Also add a load, or another instruction, to the one path that lacks it.
    pub insert_loads: bool,
    pub insert_scalars: bool,
    /// Leave alone a function without `half`, for cleaning up after `DemoteFloat16`.
    pub only_with_half: bool,
}

struct Walk<'a> {
    f: &'a mut Function,
    cx: &'a Context,
    tree: &'a DomTree,
    options: Redundancy,
    expressions: Expressions,
    memory: Memory,
    /// What is left for the second phase: loads, and operations on phis.
    leftovers: Vec<Value>,
    removed: usize,
}

impl FunctionPass for Redundancy {
    fn run(&self, f: &mut Function, cx: &Context, analyses: &mut Analyses) -> Result<()> {
        if self.only_with_half && !f.may_hold(planish_ir::Holds::Half) {
            return Ok(());
        }
        let tree = analyses.get::<DomTree>(f, cx);
        let (expressions, memory) = (Expressions::new(f), Memory::new(f, cx, &tree, analyses.env));
        let mut walk =
            Walk { f, cx, tree: &tree, options: *self, expressions, memory, leftovers: Vec::new(), removed: 0 };
        let mut decided = Vec::new();
        for &block in tree.preorder() {
            walk.use_entry_condition(block);
            let mut insts = walk.f.walk(block);
            while let Some(inst) = insts.next(walk.f) {
                walk.visit(inst, block);
            }
            decided.extend(
                walk.f
                    .operands(walk.f.terminator(block))
                    .first()
                    .filter(|&&tested| walk.f.is_constant(tested))
                    .map(|_| block),
            );
        }
        let first_phase = walk.removed;
        if self.merge_loads {
            walk.remove_partial_redundancies();
        }
        analyses.env.count(self.name, "fully redundant", first_phase);
        analyses.env.count(self.name, "redundant on some paths", walk.removed - first_phase);
        if self.merge_loads && decided.into_iter().filter(|&block| fold_terminator(f, cx, block)).count() > 0 {
            f.remove_unreachable_blocks();
        }
        Ok(())
    }
}

impl Walk<'_> {
    #[inline]
    fn visit(&mut self, inst: Value, block: Block) {
        let op = self.f.op(inst);
        if !self.f.is_used(inst) && erase_if_dead(self.f, self.cx, inst) {
            return;
        }
        if let Some(value) = simplify(self.f, self.cx, inst, Effort::Quick) {
            return self.replace(inst, value);
        }
        match op {
            Op::Load(access) if access.is_unordered() => self.visit_load(inst),
            Op::Store(access) if access.is_unordered() => self.visit_store(inst),
            Op::Call(_) => self.visit_call(inst, block),
            Op::Phi | Op::Select if let Some(value) = self.only_defined_input(inst, block) => {
                // Where the input was undefined, the value may be poison.
                let place = if op == Op::Phi { self.f.insertion_point(block) } else { inst };
                let frozen = planish_ir::Builder::before(self.f, self.cx, place).freeze(value);
                self.replace(inst, frozen);
            }
            Op::Phi => self.visit_pure(inst, block),
            _ if Expressions::is_pure(op) => self.visit_pure(inst, block),
            _ => {}
        }
    }

    /// What a merge of one value with `undef` can stand for, as the payloads of Julia's unions are. It waits for `gvn`, since
    /// jump threading does better with the merge.
    fn only_defined_input(&self, merge: Value, block: Block) -> Option<Value> {
        let (f, is_phi) = (&*self.f, self.f.is_phi(merge));
        let inputs = &f.operands(merge)[usize::from(!is_phi)..];
        let is_number = f.ty(merge).has_ints() || f.ty(merge).has_floats();
        let mut defined = inputs.iter().copied().filter(|&input| !f.is_undef_or_poison(input));
        let value = defined
            .next()
            .filter(|&first| self.options.merge_loads && is_number && defined.all(|other| other == first))?;
        let is_available =
            f.block_of(value).is_none_or(|home| !is_phi || (home != block && self.tree.dominates(home, block)));
        (is_available && !f.op(value).is_terminator() && inputs.iter().any(|&input| input != value)).then_some(value)
    }

    fn replace(&mut self, inst: Value, value: Value) {
        self.f.replace_uses(inst, value);
        erase_with_dead_operands(self.f, self.cx, inst);
        self.removed += 1;
    }

    #[inline]
    fn visit_pure(&mut self, inst: Value, block: Block) {
        match self.expressions.find_or_add(self.f, self.tree, inst, block) {
            Some(leader) => {
                merge_into(self.f, self.cx, leader, inst, false);
                self.f.replace(inst, leader);
                self.removed += 1;
                self.use_known_outcome(leader, block);
            }
            None if self.options.insert_scalars && self.f.preds(block).len() == 2 && !self.f.is_phi(inst) => {
                self.leftovers.push(inst)
            }
            None => {}
        }
    }

    /// A condition that gained uses in `block` may have been decided on the way there.
    fn use_known_outcome(&mut self, condition: Value, block: Block) {
        const MAX_USES: usize = 16;
        let (f, tree) = (&*self.f, self.tree);
        if f.ty(condition) != planish_ir::Type::I1 || f.use_count(condition) > MAX_USES {
            return;
        }
        let branches = f.users(condition).filter(|&user| matches!(f.op(user), Op::CondBr));
        let mut arms = branches.flat_map(|branch| f.succs(f.block(branch)).iter().copied().zip([true, false]));
        if let Some((arm, truth)) = arms.find(|&(arm, _)| f.preds(arm).len() == 1 && tree.dominates(arm, block)) {
            drop(arms);
            let truth = self.f.bool(self.cx, truth);
            self.f.replace_uses_if(condition, truth, |f, at| tree.dominates(arm, f.use_block(at)));
        }
    }

    fn visit_call(&mut self, call: Value, block: Block) {
        let (f, cx) = (&*self.f, self.cx);
        match f.intrinsic(call) {
            Some(Intrinsic::MemSet | Intrinsic::MemCpy | Intrinsic::MemMove) if !f.is_volatile(call) => {
                self.memory.record_fill(f, cx, call)
            }
            Some(Intrinsic::TypeOf) => self.visit_pure(call, block),
            _ if f.ty(call) == planish_ir::Type::VOID || f.ty(call) == planish_ir::Type::TOKEN => {}
            _ if !Expressions::is_repeatable(f, cx, call) => {}
            _ if !f.may_read(cx, call) => self.visit_pure(call, block),
            _ => {
                let earlier = self.expressions.find_or_add(f, self.tree, call, block);
                match earlier {
                    Some(earlier) if self.memory.is_unchanged_between(earlier, call) => {
                        merge_into(self.f, cx, earlier, call, false);
                        self.f.replace(call, earlier);
                    }
                    Some(earlier) => self.expressions.supersede(f, earlier, call),
                    None => {}
                }
            }
        }
    }

    /// In `block` and below, an earlier select on a condition that is now `known` is one of its arms.
    fn use_chosen_arms(&mut self, condition: Value, known: Value, block: Block) {
        const MAX_USES: usize = 16;
        let (f, tree) = (&*self.f, self.tree);
        let chooses = |at: &planish_ir::Use| {
            at.index == 0 && matches!(f.op(at.user), Op::Select) && f.use_count(at.user) < MAX_USES
        };
        for select in f.uses(condition).filter(chooses).map(|at| at.user).collect::<SmallVec<[Value; 4]>>() {
            let arm = self.f.operand(select, if self.f.is_zero(known) { 2 } else { 1 });
            self.f.replace_uses_if(select, arm, |f, at| tree.dominates(block, f.use_block(at)));
            erase_if_dead(self.f, self.cx, select);
        }
    }

    /// In the blocks that only one edge leads to, replaces what that edge's condition decides.
    fn use_entry_condition(&mut self, block: Block) {
        let (f, mut known) = (&*self.f, SmallVec::<[(Value, Option<Value>, bool); 4]>::new());
        let Some(pred) = f.single_pred(block) else { return };
        if let Some((condition, truth)) = edge_condition(f, pred, block) {
            visit_implied(f, condition, truth, &mut |part, truth| {
                known.push((part, None, truth));
                let wanted = if truth { IntPred::Eq } else { IntPred::Ne };
                let equal = f
                    .as_icmp(part)
                    .filter(|&(pred, _, right)| pred == wanted && (f.as_unsigned(right).is_some() || f.is_zero(right)));
                known.extend(equal.map(|(_, left, right)| (left, Some(right), truth)));
            });
        } else if matches!(f.op(f.terminator(pred)), Op::Switch)
            && f.succs(pred).len() <= 64
            && f.succs(pred)[0] != block
        {
            let (switch, index) = (f.terminator(pred), f.succs(pred).iter().position(|&succ| succ == block));
            known.extend(index.map(|index| (f.operand(switch, 0), Some(f.operand(switch, index)), true)));
        }
        const MAX_USES: usize = 64;
        for (value, constant, truth) in known {
            if (2..MAX_USES).contains(&self.f.use_count(value)) && (constant.is_none() || self.options.merge_loads) {
                // A phi that takes the value itself needs no move, where one that takes a constant does.
                let is_inside = |f: &Function, at: planish_ir::Use| {
                    self.tree.dominates(block, f.use_block(at)) && (constant.is_none() || !f.is_phi(at.user))
                };
                let constant = constant.unwrap_or_else(|| self.f.bool(self.cx, truth));
                self.f.replace_uses_if(value, constant, is_inside);
                self.use_chosen_arms(value, constant, block);
            }
        }
    }
}

/// Whether an instruction that was visited, and may be gone by now, dominates `block`.
#[inline]
fn reaches(f: &Function, tree: &DomTree, value: Value, block: Block) -> bool {
    f.block_of(value).is_some_and(|home| tree.dominates(home, block))
}

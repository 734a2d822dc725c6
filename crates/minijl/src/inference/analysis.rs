//! Follows types through the flow graph of one instance.

use super::plan::Site;
use super::{Cell, Fact, Inference, InstanceId, Plan};
use crate::diagnostic::Result;
use crate::flow::{BlockId, Body, Constant, Exit, Op, Operand, Temp};
use crate::types::{Type, TypeSet};
use std::rc::Rc;

const MAX_TYPES_OF_A_VALUE: usize = 500;

#[derive(Default)]
pub struct Analysis {
    /// By statement. One without types is not reached, or does not finish.
    pub facts: Vec<Fact>,
    pub plans: Vec<Option<Rc<Plan>>>,
    pub slots: Vec<SlotFacts>,
    /// The type of the tuple of further arguments.
    pub rest: Option<Type>,
}

#[derive(Clone, Default)]
pub struct SlotFacts {
    pub types: TypeSet,
    pub may_be_read_undefined: bool,
}

impl Analysis {
    pub fn fact(&self, operand: &Operand) -> Fact {
        match operand {
            Operand::Temp(temp) => self.facts[*temp].clone(),
            Operand::Constant(constant) => constant.fact(),
        }
    }
}

#[derive(Clone)]
struct SlotState {
    fact: Fact,
    may_be_undefined: bool,
}

const fn undefined(fact: Fact) -> SlotState {
    SlotState { fact, may_be_undefined: true }
}

type State = Vec<SlotState>;

struct Walk<'a> {
    body: &'a Body,
    world: crate::program::World,
    analysis: Analysis,
    result: Fact,
    /// On entry to each block.
    states: Vec<Option<State>>,
    /// The blocks that this round has passed.
    is_passed: Vec<bool>,
    needs_another_round: bool,
}

impl Walk<'_> {
    fn flow_into(&mut self, block: BlockId, state: &State) {
        let changed = match &mut self.states[block] {
            Some(known) => known.iter_mut().zip(state).fold(false, |changed, (known, new)| {
                let becomes_undefined = new.may_be_undefined && !std::mem::replace(&mut known.may_be_undefined, true);
                known.fact.absorb(&new.fact) | becomes_undefined | changed
            }),
            unreached => unreached.replace(state.clone()).is_none(),
        };
        self.needs_another_round |= changed && self.is_passed[block];
    }

    fn leave(&mut self, exit: &Exit, state: &State) {
        match *exit {
            Exit::Jump(next) | Exit::JumpSimd(next) | Exit::EnterTry { body: next, .. } => self.flow_into(next, state),
            Exit::Branch(ref condition, then, otherwise) => {
                let known = self.analysis.fact(condition).as_bool();
                for (next, _) in [(then, true), (otherwise, false)].into_iter().filter(|arm| known != Some(!arm.1)) {
                    self.flow_into(next, state);
                }
            }
            Exit::Return(ref value) => _ = self.result.absorb(&self.analysis.fact(value)),
            Exit::Unreachable => {}
        }
    }
}

impl Inference {
    pub(super) fn analyze(&mut self, id: InstanceId) -> Result<(Analysis, Fact)> {
        let method = self.program.method(self[id].method);
        let (body, (entry, rest)) = (&method.body, self.entry_state(id));
        let slots = entry
            .iter()
            .map(|state| SlotFacts { types: state.fact.types.clone(), may_be_read_undefined: false })
            .collect();
        let analysis = Analysis {
            facts: vec![Fact::default(); body.statements.len()],
            plans: vec![None; body.statements.len()],
            slots,
            rest,
        };
        let (states, world) = (vec![None; body.blocks.len()], self[id].call.world);
        let mut walk = Walk {
            body,
            world,
            analysis,
            result: Fact::default(),
            states,
            is_passed: Vec::new(),
            needs_another_round: true,
        };
        walk.states[0] = Some(entry);
        let order = body.order();
        while std::mem::take(&mut walk.needs_another_round) {
            walk.is_passed = vec![false; body.blocks.len()];
            order.iter().try_for_each(|&block| self.walk_block(&mut walk, block))?;
        }
        Ok((walk.analysis, walk.result))
    }

    fn entry_state(&mut self, id: InstanceId) -> (State, Option<Type>) {
        let (method, call, statics) =
            (self.program.method(self[id].method), self[id].call.clone(), self[id].statics.clone());
        let signature = &method.signature;
        let (fixed, further) = call.positional().split_at(signature.patterns.len().min(call.positional().len()));
        let rest = signature.rest.map(|_| self.pack(further));
        let keywords = signature.keywords.iter().map(|name| {
            call.keywords
                .iter()
                .position(|given| given == name)
                .map(|index| call.args[call.positional().len() + index].clone().into())
        });
        let given = (0..signature.patterns.len()).map(|position| fixed.get(position).cloned().map(Fact::from));
        let given = given
            .chain(rest.map(|tuple| Some(tuple.into())))
            .chain(keywords)
            .chain(statics.iter().map(|value| value.as_ref().map(Constant::fact)));
        let mut state: State = given
            .map(|fact| fact.map_or(undefined(Fact::default()), |fact| SlotState { fact, may_be_undefined: false }))
            .collect();
        state.resize(method.body.slots.len(), undefined(Fact::default()));
        (state, rest)
    }

    fn walk_block(&mut self, walk: &mut Walk, id: BlockId) -> Result<()> {
        walk.is_passed[id] = true;
        let (block, Some(mut state)) = (&walk.body.blocks[id], walk.states[id].clone()) else { return Ok(()) };
        block.handler.inspect(|&handler| walk.flow_into(handler, &state));
        for &temp in &block.statements {
            let fact = self.walk_statement(walk, temp, &mut state)?;
            walk.analysis.facts[temp].absorb(&fact);
            match walk.analysis.facts[temp].types.len() {
                0 => return Ok(()),
                count if count > MAX_TYPES_OF_A_VALUE => return Err(self.too_many_types()),
                _ => {}
            }
            if let (Some(handler), Op::Store(..) | Op::Unset(_)) = (block.handler, &walk.body.statements[temp].op) {
                walk.flow_into(handler, &state);
            }
        }
        walk.leave(&block.exit, &state);
        Ok(())
    }

    fn walk_statement(&mut self, walk: &mut Walk, temp: Temp, state: &mut State) -> Result<Fact> {
        let (statement, analysis) = (&walk.body.statements[temp], &mut walk.analysis);
        match statement.op {
            Op::Nothing | Op::LeaveTry => {}
            Op::Load(slot) => {
                analysis.slots[slot].may_be_read_undefined |= std::mem::take(&mut state[slot].may_be_undefined);
                return Ok(state[slot].fact.clone());
            }
            Op::Store(slot, ref value) => {
                state[slot] = SlotState { fact: analysis.fact(value), may_be_undefined: false };
                analysis.slots[slot].types.absorb(&state[slot].fact.types);
            }
            Op::Unset(slot) => state[slot] = undefined(Fact::default()),
            Op::WasPassed(slot) => return Ok(Constant::bool(!state[slot].may_be_undefined).fact()),
            Op::Narrow { slot, ref ty, holds } => {
                let types = &mut self.program.types;
                let tested = analysis
                    .fact(ty)
                    .types
                    .single()
                    .and_then(|ty| types.as_type_value(ty))
                    .expect("it is a constant type");
                state[slot].fact.types = state[slot].fact.types.filter(|ty| types.is_subtype(ty, tested) == holds);
            }
            Op::LoadGlobal(global) => return Ok(self.contents(Cell::Global(global)).into()),
            Op::StoreGlobal(global, ref value) => self.store(Cell::Global(global), &analysis.fact(value).types),
            Op::Call { ref args, ref splats, ref keywords } => {
                self.site = if statement.at.is_in_library() { self.site } else { statement.at };
                let site =
                    Site { args: args.iter().map(|arg| analysis.fact(arg)).collect(), keywords, world: walk.world };
                let plan = analysis.plans[temp].insert(self.plan(&site, splats));
                return self.outcome(plan, &site);
            }
        }
        Ok(Type::NOTHING.into())
    }
}

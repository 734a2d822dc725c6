//! Builds the body of one instance, as a function's own or inside its caller.

use super::Emitter;
use super::values::{Held, Merge, Storage};
use crate::diagnostic::{Position, Source};
use crate::flow::{BlockId, Exit, Op, Operand, Slot, Temp};
use crate::inference::{Analysis, Cell, Fault, InstanceId};
use crate::program::{GlobalId, LIBRARY, Method};
use crate::runtime::layout::WORD;
use planish::{Block, Type as Ir, Value, Variable};

/// For each file, its name and where its lines start.
pub(super) struct Lines<'a>(Vec<(&'a str, Vec<u32>)>);

impl<'a> Lines<'a> {
    pub fn of(source: &Source<'a>) -> Self {
        let starts =
            |text: &str| [0].into_iter().chain(text.match_indices('\n').map(|found| found.0 as u32 + 1)).collect();
        Self([source].into_iter().chain(LIBRARY).map(|file| (file.name, starts(file.text))).collect())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub lines: &'a Lines<'a>,
    /// What is inlined here checks no bounds.
    pub is_inbounds: bool,
    /// The body was inlined where that held.
    pub is_inside_inbounds: bool,
}

enum Local {
    /// It is assigned in one place, which comes before every read.
    Once(Option<Held>),
    Variable {
        storage: Storage,
        is_defined: Option<Variable>,
    },
}

struct Frame<'a> {
    method: &'a Method,
    analysis: &'a Analysis,
    around: Surroundings<'a>,
    temps: Vec<Option<Held>>,
    locals: Vec<Local>,
    /// Only those that something has jumped to.
    blocks: Vec<Option<Block>>,
}

impl Emitter<'_, '_> {
    /// Code of the library's that is inlined counts as the user's call.
    pub(super) fn locate(&mut self, lines: &Lines, at: Position) {
        let (name, starts) = &lines.0[usize::from(at.file)];
        let line = starts.partition_point(|&start| start <= at.offset);
        self.b.set_location(name, line as u32, at.offset - starts[line - 1] + 1);
        self.site = self.int(at.offset as usize);
    }

    pub(super) fn run_body(&mut self, id: InstanceId, args: &[Held], around: Surroundings) -> Option<Held> {
        let instance = &self.unit.inference[id];
        let (method, analysis, results) = (
            self.unit.inference.program.method(instance.method),
            instance.analysis.clone(),
            instance.result.types.clone(),
        );
        let (body, given) = (&method.body, self.parameters(id, args));
        let (temps, blocks) = (vec![None; body.statements.len()], vec![None; body.blocks.len()]);
        let mut frame = Frame { method: &method, analysis: &analysis, around, temps, locals: Vec::new(), blocks };
        self.make_locals(&mut frame, given);
        let order = body.order();
        if order.len() == 1
            && let Exit::Return(value) = &body.blocks[0].exit
        {
            return self.run_block(&mut frame, 0).map(|()| self.operand(&frame, value));
        }
        let mut merge = self.merge(&results);
        for block in order {
            match frame.blocks[block] {
                Some(built) => self.b.switch_to(built),
                None if block != 0 => continue,
                None => {}
            }
            self.run_block(&mut frame, block)
                .inspect(|()| self.run_exit(&mut frame, &body.blocks[block].exit, &mut merge));
        }
        self.merged(merge)
    }

    /// What the call puts in the first slots.
    fn parameters(&mut self, id: InstanceId, args: &[Held]) -> Vec<Option<Held>> {
        let instance = &self.unit.inference[id];
        let (method, names) = (self.unit.inference.program.method(instance.method), instance.call.keywords.clone());
        let (signature, statics, rest) = (&method.signature, instance.statics.clone(), instance.analysis.rest);
        let (positional, keywords) = args.split_at(args.len() - names.len());
        let mut given: Vec<Option<Held>> =
            (0..signature.patterns.len()).map(|position| positional.get(position).cloned()).collect();
        given.extend(
            rest.map(|tuple| {
                Some(self.construct(tuple, positional.get(signature.patterns.len()..).unwrap_or_default()))
            }),
        );
        given.extend(
            signature
                .keywords
                .iter()
                .map(|name| names.iter().position(|passed| passed == name).map(|index| keywords[index].clone())),
        );
        given.extend(statics.iter().map(|value| value.as_ref().map(|value| self.constant(value))));
        given
    }

    fn make_locals(&mut self, frame: &mut Frame, mut given: Vec<Option<Held>>) {
        given.resize(frame.method.body.slots.len(), None);
        let mut writes: Vec<usize> = given.iter().map(|value| value.is_some().into()).collect();
        for (statement, fact) in frame.method.body.statements.iter().zip(&frame.analysis.facts) {
            if let Op::Store(slot, _) = statement.op {
                writes[slot] += usize::from(!fact.types.is_empty());
            }
        }
        for (slot, (value, facts)) in given.into_iter().zip(&frame.analysis.slots).enumerate() {
            frame.locals.push(match writes[slot] <= 1 && !facts.may_be_read_undefined {
                true => Local::Once(None),
                false => Local::Variable {
                    storage: self.storage(&facts.types),
                    is_defined: facts.may_be_read_undefined.then(|| self.b.variable(Ir::BOOL)),
                },
            });
            self.write(frame, slot, value);
        }
    }

    /// `None` makes the variable undefined.
    fn write(&mut self, frame: &mut Frame, slot: Slot, value: Option<Held>) {
        match &mut frame.locals[slot] {
            Local::Once(known) => *known = value.or(known.take()),
            Local::Variable { storage, is_defined } => {
                is_defined.inspect(|&flag| self.b.set(flag, self.b.int(Ir::BOOL, value.is_some().into())));
                value.inspect(|value| self.set(storage, value));
            }
        }
    }

    fn read(&mut self, frame: &Frame, slot: Slot, temp: Temp) -> Option<Held> {
        let (types, complaint) = (&frame.analysis.facts[temp].types, || {
            format!("`{}` not defined in local scope", frame.method.body.slots[slot])
        });
        let value = match &frame.locals[slot] {
            Local::Once(Some(value)) => value.clone(),
            Local::Variable { storage, is_defined } if !types.is_empty() => {
                is_defined.inspect(|&flag| self.require(self.b.get(flag), Fault::UndefinedVariable, &complaint()));
                self.get(storage)
            }
            _ => return self.raise(Fault::UndefinedVariable, &complaint()),
        };
        self.narrowed(&value, types)
    }

    fn operand(&mut self, frame: &Frame, operand: &Operand) -> Held {
        match operand {
            Operand::Temp(temp) => frame.temps[*temp].clone().expect("a statement comes before its uses"),
            Operand::Constant(constant) => self.constant(constant),
        }
    }

    fn run_block(&mut self, frame: &mut Frame, block: BlockId) -> Option<()> {
        frame.method.body.blocks[block].statements.iter().try_for_each(|&temp| {
            frame.temps[temp] = Some(self.run_statement(frame, temp)?);
            Some(())
        })
    }

    fn run_statement(&mut self, frame: &mut Frame, temp: Temp) -> Option<Held> {
        let (statement, fact) = (&frame.method.body.statements[temp], &frame.analysis.facts[temp]);
        if !statement.at.is_in_library() {
            self.locate(frame.around.lines, statement.at);
        }
        match statement.op {
            Op::Nothing | Op::Narrow { .. } => {}
            Op::Load(slot) => return self.read(frame, slot, temp),
            Op::Store(slot, ref value) => {
                let value = self.operand(frame, value);
                self.write(frame, slot, Some(value));
            }
            Op::Unset(slot) => self.write(frame, slot, None),
            Op::WasPassed(_) => return fact.constant.as_ref().map(|constant| self.constant(constant)),
            Op::LoadGlobal(global) => return self.load_global(global),
            Op::StoreGlobal(global, ref value) => {
                let value = self.operand(frame, value);
                self.store_global(global, &value);
            }
            Op::LeaveTry => self.b.leave_try(1),
            Op::Call { ref args, .. } => {
                let (args, plan) =
                    (args.iter().map(|arg| self.operand(frame, arg)).collect(), frame.analysis.plans[temp].as_ref());
                let is_inbounds =
                    statement.inbounds || (frame.around.is_inside_inbounds && statement.at.is_in_library());
                let value = self.follow(
                    plan.expect("inference reached it"),
                    args,
                    &fact.types,
                    Surroundings { is_inbounds, ..frame.around },
                )?;
                return self.narrowed(&value, &fact.types);
            }
        }
        Some(Held::nothing())
    }

    fn run_exit(&mut self, frame: &mut Frame, exit: &Exit, merge: &mut Merge) {
        let b = self.b;
        let target = |frame: &mut Frame, block: BlockId| *frame.blocks[block].get_or_insert_with(|| b.block());
        match *exit {
            Exit::Jump(next) => b.jump(target(frame, next)),
            Exit::JumpSimd(head) => b.jump_simd(target(frame, head)),
            Exit::Branch(ref condition, then, otherwise) => match frame.analysis.fact(condition).as_bool() {
                Some(holds) => b.jump(target(frame, if holds { then } else { otherwise })),
                None => {
                    let condition = self.operand(frame, condition);
                    b.branch(self.only_part(&condition), target(frame, then), target(frame, otherwise));
                }
            },
            Exit::EnterTry { body, handler } => b.enter_try(target(frame, body), target(frame, handler)),
            Exit::Return(ref value) => {
                let value = self.operand(frame, value);
                self.bring(merge, Some(value));
            }
            Exit::Unreachable => b.unreachable(),
        }
    }

    fn global_word(&mut self, id: GlobalId, word: usize) -> (Value, Option<planish::AliasClass>) {
        let address = self.b.element(Ir::I8, self.b.address_of(self.unit.global(id)), self.int(word * WORD));
        (address, Some(self.unit.module.alias_class("global")))
    }

    fn load_global(&mut self, id: GlobalId) -> Option<Held> {
        let complaint = format!("`{}` not defined in `Main`", self.unit.inference.program.globals[id.0].name);
        let types = self.unit.inference.contents(Cell::Global(id));
        if types.is_empty() {
            return self.raise(Fault::UndefinedVariable, &complaint);
        }
        let (flag, class) = self.global_word(id, 0);
        self.require(self.b.load(Ir::BOOL, flag, class), Fault::UndefinedVariable, &complaint);
        let scalars = (1..).zip(self.unit.scalars(&types));
        let parts = scalars.map(|(word, scalar)| self.b.load(scalar, self.global_word(id, word).0, class)).collect();
        Some(self.held(&types, parts))
    }

    fn store_global(&mut self, id: GlobalId, value: &Held) {
        let types = self.unit.inference.contents(Cell::Global(id));
        for (word, part) in [self.b.int(Ir::BOOL, 1)].into_iter().chain(self.parts_for(value, &types)).enumerate() {
            let (address, class) = self.global_word(id, word);
            self.b.store(part, address, class);
        }
    }
}

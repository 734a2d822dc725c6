//! Terminators, and what opens the blocks that calls and exceptions enter.

use super::Selector;
use super::emit::{Mem, read};
use crate::machine::Handler;
use crate::opcodes::X;
use crate::regs::{RAX, RDX};
use planish_codegen::mir::{Anchor, MInst, Reg};
use planish_ir::{Block, Constant, EntityRef, Intrinsic, Op, Type, Value};
use planish_object::code::Clause;
use rustc_hash::FxHashMap;

impl Selector<'_> {
    fn add_edges(&mut self) {
        for (index, succ) in self.f.succs(self.block).iter().enumerate() {
            let probability = self.frequencies.probability(self.block, index);
            self.out.add_edge(self.blocks[self.block.index()], self.edge_target(self.block, *succ), probability);
        }
    }

    pub(super) fn terminator(&mut self, inst: Value) {
        let (f, succs, own) = (self.f, self.f.succs(self.block), self.blocks[self.block.index()]);
        if f.op(inst) == Op::Ret {
            self.check_guard();
        }
        match f.op(inst) {
            Op::Br | Op::CondBr | Op::Switch if succs.iter().all(|&succ| succ == succs[0]) => {
                self.code.push(MInst { loc: self.loc.into(), ..MInst::jump() });
                return self.out.add_edge(own, self.blocks[succs[0].index()], 1.0);
            }
            Op::Switch => return self.jump_through_table(f.operand(inst, 0)),
            Op::CondBr => {
                let condition = self.condition(f.operand(inst, 0));
                self.emit(X::Branch, 0, &[]).variant = condition.0;
            }
            Op::IndirectBr => {
                let target = self.source(f.operand(inst, 0), 8);
                self.emit_with(X::JumpIndirect, 8, &[], target);
                succs
                    .iter()
                    .for_each(|&via| self.out.blocks[self.blocks[via.index()]].address_of = Some(f.succs(via)[0]));
            }
            Op::Invoke(_) if matches!(f.op(f.operand(inst, 0)), Op::InlineAsm(_)) => {
                self.refuse("an `invoke` of inline assembly")
            }
            Op::Invoke(_) => {
                let handler = self.handler(f.first_non_phi(succs[1]));
                self.emit_call(inst, X::Invoke).immediate = handler as i64;
            }
            Op::Ret => match self.tail_call_before(inst) {
                Some(call) => {
                    (self.tail_call, self.current, self.loc) = (Some(call), call, f.loc(call));
                    self.emit_call(call, X::TailCall);
                }
                None => self.return_values(inst),
            },
            _ => {
                let has_trapped = f.prev(inst).is_some_and(|last| f.intrinsic(last) == Some(Intrinsic::Trap));
                self.emit(X::Unreachable, 0, &[]).immediate = has_trapped.into();
            }
        }
        self.add_edges();
    }

    fn jump_through_table(&mut self, index: Value) {
        let (own, mut positions) = (self.blocks[self.block.index()], FxHashMap::default());
        let mut cases = Vec::with_capacity(self.f.succs(self.block).len());
        for (case, &target) in self.f.succs(self.block).iter().enumerate() {
            let position = *positions.entry(target).or_insert_with(|| {
                self.out.add_edge(own, self.blocks[target.index()], 0.0);
                self.out.blocks[own].succs.len() - 1
            });
            self.out.blocks[own].succs[position].probability += self.frequencies.probability(self.block, case);
            cases.push(position as u32);
        }
        let anchor = Anchor::JumpTable(self.out.jump_tables.len() as u32);
        self.out.jump_tables.push(cases);
        let (index, table) = (self.reg(index), self.lea(8, Mem::anchored(anchor)));
        let distance = self.unary(X::Movsx32, 8, Mem::indexed(Some(table), index, 2));
        let target = self.alu(X::Add, 8, distance, table);
        self.emit(X::JumpIndirect, 8, &[read(target)]).address.anchor = anchor;
    }

    /// The entry, and the normal successor of an invoke, start by taking values from their registers.
    pub(super) fn open_block(&mut self, block: Block) {
        let f = self.f;
        if block == f.entry() {
            self.loc = None;
            self.receive_parameters();
            self.set_guard();
        } else if let Some(pred) = f.single_pred(block)
            && matches!(f.op(f.terminator(pred)), Op::Invoke(_))
            && f.succs(pred)[0] == block
        {
            self.receive_results(f.terminator(pred));
        }
    }

    pub(super) fn landing_pad(&mut self, pad: Value) -> Option<Reg> {
        if self.wanted_parts(pad).iter().any(|part| part.0 > 1 || !crate::abi::uses_int_registers(self.f.ty(part.1))) {
            self.refuse(format!("a landing pad of type {}", self.cx.type_name(self.f.ty(pad))));
        } else if self.f.ty(pad).is_aggregate() {
            self.define_parts(pad, |_, index| [RAX, RDX][index]);
            return None;
        }
        Some(RAX)
    }

    pub(super) fn type_info_index(&mut self, type_info: Option<Constant>) -> u32 {
        let (known, type_info) = (&mut self.machine.type_infos, type_info.unwrap_or(Constant::zero(Type::PTR)));
        known.iter().position(|&other| other == type_info).unwrap_or_else(|| {
            known.push(type_info);
            known.len() - 1
        }) as u32
    }

    fn handler(&mut self, pad: Value) -> usize {
        let (f, cx) = (self.f, self.cx);
        let clause = |&clause: &Value| match (f.as_constant(clause), cx.as_array(f.ty(clause))) {
            (Some(filter), Some((_, count))) => {
                Clause::Filter((0..count).map(|index| self.type_info_index(cx.const_member(filter, index))).collect())
            }
            _ => Clause::Catch(self.type_info_index(f.as_constant(self.peel(clause)))),
        };
        let clauses = f.operands(pad).iter().map(clause).collect();
        self.machine.handlers.push(Handler { clauses, cleanup: f.op(pad) == Op::LandingPad { cleanup: true } });
        self.machine.handlers.len() - 1
    }
}

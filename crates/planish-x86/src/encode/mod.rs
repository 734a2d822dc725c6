//! Turns allocated machine IR into bytes.

mod assembler;
mod instructions;
mod prologue;
mod relax;
#[cfg(test)]
mod tests;

use crate::machine::X86Machine;
use crate::regs::Cond;
use assembler::Assembler;
use cranelift_entity::EntityRef;
use planish_codegen::mir::{Anchor, MBlock, MFunction};
use planish_ir::{Align, Context, MdId};
use planish_object::code::{CallSite, ExceptionTable, FunctionCode, UnwindRule};
use relax::{Filling, Gap, Mark, Shifts};

const FUNCTION_ALIGN: Align = Align::of(16);

struct Invoke {
    start: Mark,
    end: Mark,
    pad: MBlock,
    handler: usize,
}

struct Encoder<'a> {
    machine: &'a X86Machine,
    function: &'a MFunction,
    cx: &'a Context,
    asm: Assembler,
    gaps: Vec<Gap>,
    unwind: Vec<(Mark, UnwindRule)>,
    invokes: Vec<Invoke>,
    /// The block being encoded, and the one after it.
    block: MBlock,
    next: Option<MBlock>,
    /// Whether the code being encoded runs after the prologue.
    in_frame: bool,
}

impl Encoder<'_> {
    fn mark(&self) -> Mark {
        Mark { offset: self.asm.bytes.len() as u32, gaps: self.gaps.len() as u32 }
    }

    fn gap(&mut self, filling: Filling) {
        self.gaps.push(Gap { offset: self.asm.bytes.len() as u32, filling });
    }

    fn successor(&self, index: usize) -> MBlock {
        self.function.blocks[self.block].succs[index].target
    }

    fn jump(&mut self, target: MBlock) {
        if Some(target) != self.next {
            self.gap(Filling::Jump(None, target));
        }
    }

    fn branch(&mut self, condition: Cond) {
        let (mut condition, mut taken, mut other) = (condition, self.successor(0), self.successor(1));
        let edges = &self.function.blocks[self.block].succs;
        // When neither successor is next, the likelier one should need only one jump.
        if Some(taken) == self.next || (Some(other) != self.next && edges[1].probability > edges[0].probability) {
            (condition, taken, other) = (condition.inverse(), other, taken);
        }
        let jumps: &[(Cond, MBlock)] = match condition {
            Cond::ORDERED_EQUAL => &[(Cond::NOT_EQUAL, other), (Cond::NO_PARITY, taken)],
            Cond::UNORDERED_OR_UNEQUAL => &[(Cond::NOT_EQUAL, taken), (Cond::PARITY, taken)],
            _ => &[(condition, taken)],
        };
        jumps.iter().for_each(|&(condition, target)| self.gap(Filling::Jump(Some(condition), target)));
        self.jump(other);
    }
}

pub fn encode(machine: &X86Machine, function: &MFunction, cx: &Context) -> FunctionCode {
    let inst_count: usize = function.layout.iter().map(|&block| function.blocks[block].insts.len()).sum();
    let mut encoder = Encoder {
        machine,
        function,
        cx,
        asm: Assembler {
            bytes: Vec::with_capacity(inst_count * 5 + 32),
            relocations: Vec::new(),
            avx: machine.has_avx(),
        },
        gaps: Vec::with_capacity(function.layout.len() * 2),
        unwind: Vec::with_capacity(16),
        invokes: Vec::new(),
        block: function.entry(),
        next: None,
        in_frame: false,
    };
    let mut starts = vec![Mark::default(); function.blocks.len()];
    let mut lines: Vec<(Mark, MdId)> = Vec::new();
    let mut align = FUNCTION_ALIGN.max(cx.global(function.id).align.unwrap_or_default());
    for (position, &block) in function.layout.iter().enumerate() {
        let data = &function.blocks[block];
        (encoder.block, encoder.next) = (block, function.layout.get(position + 1).copied());
        if data.align > Align::ONE {
            align = align.max(data.align);
            encoder.gap(Filling::Align(data.align.bytes() as u32));
        }
        starts[block.index()] = encoder.mark();
        encoder.enter_block();
        for (index, inst) in data.insts.iter().enumerate() {
            if let Some(loc) = inst.loc.expand()
                && lines.last().is_none_or(|last| last.1 != loc)
            {
                lines.push((encoder.mark(), loc));
            }
            encoder.instruction(inst, &data.insts[index + 1..]);
        }
    }

    let Encoder { mut asm, gaps, unwind, invokes, .. } = encoder;
    let shifts = Shifts::new(&gaps, &starts);
    let start_of = |block: MBlock| shifts.resolve(starts[block.index()]);
    let mut passed = 0;
    for relocation in &mut asm.relocations {
        passed += gaps[passed..].iter().take_while(|gap| gap.offset <= relocation.offset).count();
        relocation.offset = shifts.resolve(Mark { offset: relocation.offset, gaps: passed as u32 });
    }
    let (mut jump_tables, mut block_addresses) = (vec![Vec::new(); function.jump_tables.len()], Vec::new());
    for &block in &function.layout {
        let data = &function.blocks[block];
        block_addresses.extend(data.address_of.map(|named| (named, start_of(block))));
        if let Some(Anchor::JumpTable(table)) = data.insts.last().map(|last| last.address.anchor) {
            let cases = function.jump_tables[table as usize].iter();
            jump_tables[table as usize] = cases.map(|&case| start_of(data.succs[case as usize].target)).collect();
        }
    }
    // No jump can reach these, so any address in the function will do.
    block_addresses.extend(machine.unreached_blocks.iter().map(|&block| (block, 0)));
    let call_site = |invoke: &Invoke| CallSite {
        start: shifts.resolve(invoke.start),
        end: shifts.resolve(invoke.end),
        landing_pad: start_of(invoke.pad),
        clauses: machine.handlers[invoke.handler].clauses.clone(),
        cleanup: machine.handlers[invoke.handler].cleanup,
    };
    let mut lines: Vec<(u32, MdId)> = lines.into_iter().map(|(mark, loc)| (shifts.resolve(mark), loc)).collect();
    // Of several locations at one offset, only the last has any code.
    lines.dedup_by(|later, earlier| {
        later.0 == earlier.0 && {
            std::mem::swap(later, earlier);
            true
        }
    });
    FunctionCode {
        id: function.id,
        align,
        bytes: shifts.fill(&asm.bytes, &gaps, &starts),
        relocations: asm.relocations,
        literals: function.literals.clone(),
        jump_tables,
        block_addresses,
        unwind: unwind.into_iter().map(|(mark, rule)| (shifts.resolve(mark), rule)).collect(),
        exceptions: ExceptionTable {
            call_sites: invokes.iter().map(call_site).collect(),
            type_infos: machine.type_infos.clone(),
        },
        lines,
    }
}

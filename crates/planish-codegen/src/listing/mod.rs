//! Keeps track of places in a function's code while it is encoded, and gives them their offsets in the end.

mod relax;

use crate::mir::{Anchor, MBlock, MFunction, MInst};
use cranelift_entity::EntityRef;
use planish_ir::{Align, MdId};
use planish_object::code::{CallSite, ExceptionTable, FunctionCode, Relocation, UnwindRule};
use relax::{Filling, Gap, Mark, Shifts};
use std::ops::Range;

/// A kind of jump to a block, which has a short and a long form. Distances count from its end.
pub trait Branch: Copy {
    const SHORT: u32;

    fn long_size(self) -> u32;

    /// Whether the short form will do.
    fn reaches(self, distance: i32) -> bool;

    fn write(self, code: &mut Vec<u8>, size: u32, distance: i32);

    /// Appends `size` bytes of instructions that do nothing.
    fn pad(code: &mut Vec<u8>, size: usize);
}

struct Invoke {
    start: Mark,
    end: Mark,
    pad: MBlock,
    handler: usize,
}

/// The offsets that it is given are those in the code without branches and padding.
pub struct Listing<'a, B> {
    function: &'a MFunction,
    align: Align,
    gaps: Vec<Gap<B>>,
    starts: Vec<Mark>,
    lines: Vec<(Mark, MdId)>,
    unwind: Vec<(Mark, UnwindRule)>,
    invokes: Vec<Invoke>,
    /// The block being encoded, and the one after it.
    pub block: MBlock,
    pub next: Option<MBlock>,
}

impl<'a, B: Branch> Listing<'a, B> {
    pub fn new(function: &'a MFunction, align: Align) -> Self {
        Self {
            function,
            align,
            gaps: Vec::with_capacity(function.layout.len() * 2),
            starts: vec![Mark::default(); function.blocks.len()],
            lines: Vec::new(),
            unwind: Vec::with_capacity(16),
            invokes: Vec::new(),
            block: function.entry(),
            next: None,
        }
    }

    fn mark(&self, offset: usize) -> Mark {
        Mark { offset: offset as u32, gaps: self.gaps.len() as u32 }
    }

    /// Starts the block at `position` in the layout, and gives its instructions.
    pub fn start_block(&mut self, offset: usize, position: usize) -> &'a [MInst] {
        (self.block, self.next) = (self.function.layout[position], self.function.layout.get(position + 1).copied());
        let data = &self.function.blocks[self.block];
        if data.align > Align::ONE {
            self.align = self.align.max(data.align);
            self.gaps.push(Gap { offset: offset as u32, filling: Filling::Align(data.align.bytes() as u32) });
        }
        self.starts[self.block.index()] = self.mark(offset);
        &data.insts
    }

    #[inline]
    pub fn start_instruction(&mut self, offset: usize, inst: &MInst) {
        if let Some(loc) = inst.loc.expand()
            && self.lines.last().is_none_or(|last| last.1 != loc)
        {
            self.lines.push((self.mark(offset), loc));
        }
    }

    pub fn successor(&self, index: usize) -> MBlock {
        self.function.blocks[self.block].succs[index].target
    }

    /// For a block with two successors: whether to invert its condition, where to branch, and where to go otherwise.
    pub fn plan_branch(&self) -> (bool, MBlock, MBlock) {
        let (edges, taken, other) = (&self.function.blocks[self.block].succs, self.successor(0), self.successor(1));
        // When neither successor is next, the likelier one should need only one jump.
        if Some(taken) == self.next || (Some(other) != self.next && edges[1].probability > edges[0].probability) {
            (true, other, taken)
        } else {
            (false, taken, other)
        }
    }

    pub fn branch(&mut self, offset: usize, branch: B, target: MBlock) {
        self.gaps.push(Gap { offset: offset as u32, filling: Filling::Jump(branch, target) });
    }

    pub fn rule(&mut self, offset: usize, rule: UnwindRule) {
        self.unwind.push((self.mark(offset), rule));
    }

    /// Notes the call that ends the current block, with the index of its handler.
    pub fn invoke(&mut self, call: Range<usize>, handler: usize) {
        self.invokes.push(Invoke {
            start: self.mark(call.start),
            end: self.mark(call.end),
            pad: self.successor(1),
            handler,
        });
    }

    pub fn finish(self, bytes: &[u8], mut relocations: Vec<Relocation>) -> FunctionCode {
        let Self { function, align, gaps, starts, lines, unwind, invokes, .. } = self;
        let shifts = Shifts::new(&gaps, &starts);
        let start_of = |block: MBlock| shifts.resolve(starts[block.index()]);
        let mut passed = 0;
        for relocation in &mut relocations {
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
        block_addresses.extend(function.unreached_blocks.iter().map(|&block| (block, 0)));
        let call_site = |invoke: &Invoke| CallSite {
            start: shifts.resolve(invoke.start),
            end: shifts.resolve(invoke.end),
            landing_pad: start_of(invoke.pad),
            clauses: function.handlers[invoke.handler].clauses.clone(),
            cleanup: function.handlers[invoke.handler].cleanup,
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
            bytes: shifts.fill(bytes, &gaps, &starts),
            relocations,
            literals: function.literals.clone(),
            jump_tables,
            block_addresses,
            unwind: unwind.into_iter().map(|(mark, rule)| (shifts.resolve(mark), rule)).collect(),
            exceptions: ExceptionTable {
                call_sites: invokes.iter().map(call_site).collect(),
                type_infos: function.type_infos.clone(),
            },
            lines,
        }
    }
}

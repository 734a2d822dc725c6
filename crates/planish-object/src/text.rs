//! Functions, with their literals and jump tables.

use crate::code::{FunctionCode, RelocationTarget};
use crate::sections::Contents;
use crate::writer::{DataRelocation, Location, Referent, Writer};
use planish_ir::Result;
use planish_target::Arch;
use smallvec::SmallVec;

impl<'a> Writer<'a> {
    pub fn place_function(&mut self, code: &FunctionCode) -> Result<()> {
        let global = self.cx.global(code.id);
        let (section, _) = self.own_section(global, Contents::Code);
        let align = code.align.max(global.align.unwrap_or_default()).bytes();
        self.reserve_data(align, global)?;
        // Zeros between x86 functions would put a disassembler out of step.
        let end = self.object.section(section).data().len() as u64;
        if self.arch == Arch::X86_64 {
            const TRAP: u8 = 0xcc;
            self.append(section, &vec![TRAP; (end.next_multiple_of(align) - end) as usize], 1);
        }
        let at = self.append(section, &code.bytes, align);
        self.define(code.id, at, code.bytes.len() as u64);
        self.blocks
            .extend(code.block_addresses.iter().map(|&(block, offset)| ((code.id, block), at.plus(offset.into()))));
        Ok(())
    }

    pub fn start_of(&self, code: &FunctionCode) -> Location {
        self.locations[code.id].expect("every function is placed first")
    }

    pub fn link_function(&mut self, code: &'a FunctionCode) -> Result<()> {
        let (start, mut tables) = (self.start_of(code), SmallVec::<[Location; 2]>::new());
        for targets in &code.jump_tables {
            let section = self.section_beside(self.cx.global(code.id), Contents::ReadOnly);
            let table = self.append(section, &vec![0; targets.len() * 4], 4);
            for (entry, &target) in (0..).step_by(4).zip(targets) {
                let target = Referent::Local(start.plus(target.into()));
                self.relocate_data(table.plus(entry), DataRelocation::Relative32, target, entry as i64)?;
            }
            tables.push(table);
        }
        for relocation in &code.relocations {
            let referent = match relocation.target {
                RelocationTarget::Global(id) => Referent::Global(id),
                RelocationTarget::JumpTable(index) => Referent::Local(tables[index as usize]),
                RelocationTarget::BlockAddress(function, block) => {
                    Referent::Local(self.block_location(function, block)?)
                }
                RelocationTarget::Literal(index) => {
                    let literal = &code.literals[index as usize];
                    if !self.literals.contains_key(literal) {
                        let section = self.shared_section(Contents::ReadOnly);
                        let at = self.append(section, &literal.bytes, literal.align.bytes());
                        self.literals.insert(literal, at);
                    }
                    Referent::Local(self.literals[literal])
                }
            };
            self.relocate(start.plus(relocation.offset.into()), relocation.kind, referent, relocation.addend)?;
        }
        Ok(())
    }
}

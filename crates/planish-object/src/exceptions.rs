//! `.gcc_except_table`: for each function, where an exception lands and what is caught there.

use crate::code::{CallSite, Clause, FunctionCode};
use crate::sections::Contents;
use crate::writer::{DataRelocation, Location, Referent, Writer};
use gimli::constants::{DW_EH_PE_indirect, DW_EH_PE_omit, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DW_EH_PE_uleb128, DwEhPe};
use planish_ir::{Constant, Error, Result};
use rustc_hash::FxHashMap;

/// A 32-bit distance to a pointer to the thing.
pub(crate) const INDIRECT: DwEhPe = DwEhPe(DW_EH_PE_indirect.0 | DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);

fn push_unsigned(bytes: &mut Vec<u8>, value: usize) {
    gimli::leb128::write::unsigned(bytes, value as u64).expect("a vector takes any write");
}

fn push_signed(bytes: &mut Vec<u8>, value: i64) {
    gimli::leb128::write::signed(bytes, value).expect("a vector takes any write");
}

#[derive(Default)]
struct Actions<'a> {
    records: Vec<u8>,
    filters: Vec<u8>,
    known: FxHashMap<(&'a [Clause], bool), usize>,
}

impl<'a> Actions<'a> {
    /// One more than the offset of the site's chain of records, or zero for a site that only cleans up.
    fn of(&mut self, site: &'a CallSite) -> usize {
        if site.clauses.is_empty() {
            return 0;
        }
        *self.known.entry((&site.clauses, site.cleanup)).or_insert_with(|| {
            let first = self.records.len() + 1;
            let selectors = site.clauses.iter().map(|clause| match clause {
                Clause::Catch(index) => i64::from(*index) + 1,
                Clause::Filter(allowed) => {
                    let selector = -1 - self.filters.len() as i64;
                    allowed.iter().for_each(|&index| push_unsigned(&mut self.filters, index as usize + 1));
                    self.filters.push(0);
                    selector
                }
            });
            for selector in selectors.chain(site.cleanup.then_some(0)) {
                push_signed(&mut self.records, selector);
                // The distance from this byte to the next record.
                self.records.push(1);
            }
            *self.records.last_mut().expect("there is a clause") = 0;
            first
        })
    }
}

impl Writer<'_> {
    /// A pointer to a personality or type-info, for a table that the loader does not relocate.
    pub fn indirection(&mut self, constant: Constant) -> Result<Location> {
        let target =
            self.evaluate(constant).filter(|sum| sum.minus.is_none() && sum.addend == 0).and_then(|sum| sum.plus);
        let Some(Referent::Global(id)) = target else {
            return Err(Error::unsupported("a personality or clause that is not a global"));
        };
        if !self.indirections.contains_key(&id) {
            let section = self.shared_section(Contents::Relocated);
            let at = self.append(section, &[0; 8], 8);
            self.relocate_data(at, DataRelocation::Absolute64, Referent::Global(id), 0)?;
            self.indirections.insert(id, at);
        }
        Ok(self.indirections[&id])
    }

    pub fn write_exception_table(&mut self, code: &FunctionCode) -> Result<Location> {
        let (mut sites, mut actions, mut covered) = (Vec::new(), Actions::default(), 0);
        let mut add = |start: u32, end: u32, pad: u32, action: usize| {
            if start < end {
                [start as usize, (end - start) as usize, pad as usize, action]
                    .into_iter()
                    .for_each(|n| push_unsigned(&mut sites, n));
            }
        };
        // An exception in code that the table leaves out ends the program, so the gaps get entries too.
        for site in &code.exceptions.call_sites {
            add(covered, site.start, 0, 0);
            add(site.start, site.end, site.landing_pad, actions.of(site));
            covered = site.end;
        }
        add(covered, code.bytes.len() as u32, 0, 0);

        let mut tables = vec![DW_EH_PE_uleb128.0];
        push_unsigned(&mut tables, sites.len());
        tables.extend(sites.iter().chain(&actions.records));
        tables.resize(tables.len() + 4 * code.exceptions.type_infos.len(), 0);
        let mut bytes = vec![DW_EH_PE_omit.0, INDIRECT.0];
        push_unsigned(&mut bytes, tables.len());
        // Type-infos are counted backwards from here, and filters forwards.
        let base = (bytes.len() + tables.len()) as u64;
        bytes.extend(tables.iter().chain(&actions.filters));
        let section = self.section_beside(self.cx.global(code.id), Contents::ExceptionTables);
        let at = self.append(section, &bytes, 4);
        for (selector, &info) in (1..).zip(&code.exceptions.type_infos).filter(|(_, info)| !info.is_zero()) {
            let pointer = Referent::Local(self.indirection(info)?);
            self.relocate_data(at.plus(base - 4 * selector), DataRelocation::Relative32, pointer, 0)?;
        }
        Ok(at)
    }
}

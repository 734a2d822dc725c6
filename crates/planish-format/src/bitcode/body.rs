//! Reads a function's body: its values and blocks, and what rides along with them.

use super::constants::{self, Operand};
use super::metadata::{self, Scope};
use super::stream::{Entry, Fields, Record, Unopened, damaged, item};
use super::{Tables, block};
use crate::{ReadOptions, upgrade};
use planish_ir::{
    Attachment, AttrListId, Block, Context, DebugRecord, EntityRef, Error, Function, GlobalId, Location, MdId,
    Metadata, Op, Result, Type, Value, Word, verify_function,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Relaxed;

const DECLARE_BLOCKS: u64 = 1;
const SAME_LOCATION: u64 = 33;
const LOCATION: u64 = 35;
const BUNDLE: u64 = 55;
const BLOCK_ADDRESS_USERS: u64 = 60;
const DEBUG_RECORDS: std::ops::RangeInclusive<u64> = 61..=66;

pub(super) fn read(
    cx: &Context,
    tables: &Tables,
    id: GlobalId,
    block: Unopened,
    options: ReadOptions,
) -> Result<(Box<Function>, Vec<Attachment>)> {
    const BYTES_PER_INSTRUCTION: usize = 16;
    let (mut f, expected) = (Box::new(Function::new(cx, id)), block.bytes.len() / BYTES_PER_INSTRUCTION);
    f.reserve(expected);
    let mut values = Vec::with_capacity(expected + f.args().len());
    values.extend(f.args().map(Some));
    let mut reader = BodyReader {
        cx,
        tables,
        options,
        f,
        values,
        block: Block::new(0),
        constants: Vec::new(),
        forward: Vec::new(),
        max_values: block.bytes.len() * 4,
        metadata: metadata::Table::default(),
        locations: FxHashMap::default(),
        last_location: None,
        insts: Vec::with_capacity(expected),
        records: Vec::new(),
        bundle_shapes: SmallVec::new(),
        bundle_operands: Vec::new(),
        call_attributes: FxHashMap::default(),
        attachments: Vec::new(),
    };
    reader.read(block).map_err(|error| error.in_function(&cx.global(id).name))?;
    tables.instructions.fetch_add(reader.insts.iter().flatten().count(), Relaxed);
    Ok((reader.f, reader.attachments))
}

pub(super) struct BodyReader<'t> {
    pub cx: &'t Context,
    pub tables: &'t Tables,
    pub options: ReadOptions,
    pub f: Box<Function>,
    /// Where the next instruction goes.
    pub block: Block,
    /// The arguments, the constants and the results so far, which are numbered after the module's values. A constant
    /// is `None` until it is used.
    values: Vec<Option<Value>>,
    constants: Vec<Operand>,
    /// Stand-ins for the values that are used before their definition, indexed as `values` is.
    forward: Vec<Option<Value>>,
    /// No block of this length defines more.
    max_values: usize,
    metadata: metadata::Table,
    locations: FxHashMap<Location, MdId>,
    last_location: Option<MdId>,
    /// `None` for a call that stands for a debug record.
    pub insts: Vec<Option<Value>>,
    /// They belong before the next instruction.
    pub records: Vec<DebugRecord>,
    /// The bundles of the next call.
    pub bundle_shapes: SmallVec<[(Word, u32); 2]>,
    pub bundle_operands: Vec<Value>,
    /// By the list's number and the calling convention. Spares the context's lock.
    pub call_attributes: FxHashMap<(u64, u64), AttrListId>,
    /// The function's own.
    attachments: Vec<Attachment>,
}

impl BodyReader<'_> {
    fn read(&mut self, body: Unopened) -> Result<()> {
        let (mut body, mut record) = (body.open(&self.tables.info), Record::default());
        loop {
            match body.next(&mut record)? {
                Entry::Record => self.record(record.code, record.fields())?,
                Entry::Block(inner) => self.inner_block(inner)?,
                Entry::End => break,
            }
        }
        if self.forward.iter().any(Option::is_some) {
            return Err(damaged("a value is used and never defined"));
        }
        for &taken in self.tables.taken_blocks.get(&self.f.id()).into_iter().flatten() {
            self.take_address(taken)?;
        }
        verify_function(&self.f, self.cx)
    }

    fn take_address(&mut self, block: Block) -> Result<()> {
        if !(1..self.f.block_count()).contains(&block.index()) {
            return Err(damaged("a `blockaddress` names the entry, or no block"));
        }
        self.f.mark_address_taken(block);
        Ok(())
    }

    #[inline]
    fn record(&mut self, code: u64, mut fields: Fields) -> Result<()> {
        match code {
            SAME_LOCATION => self.locate_last(),
            LOCATION => {
                let (cx, location) = (self.cx, self.scope().location(fields, 1)?);
                let shared = || self.tables.locations.get(&location).copied();
                let new = || {
                    let id = cx.reserve_md(1);
                    cx.define_md(id, Metadata::Location { distinct: false, location });
                    id
                };
                self.last_location =
                    Some(*self.locations.entry(location).or_insert_with(|| shared().unwrap_or_else(new)));
                self.locate_last()
            }
            DECLARE_BLOCKS => {
                let count = fields.next()?;
                if self.f.block_count() != 0 || count > self.max_values as u64 {
                    return Err(damaged("the number of blocks is wrong"));
                }
                (0..count).for_each(|_| _ = self.f.add_block());
                Ok(())
            }
            BUNDLE => self.bundle(fields),
            BLOCK_ADDRESS_USERS => Ok(()),
            _ if DEBUG_RECORDS.contains(&code) => self.debug_record(code - DEBUG_RECORDS.start(), fields),
            _ if self.block.index() >= self.f.block_count() => Err(damaged("an instruction is in no block")),
            _ => {
                let inst = self.instruction(code, fields)?;
                self.insts.push(inst);
                inst.map_or(Ok(()), |inst| self.define(inst))
            }
        }
    }

    #[inline]
    fn locate_last(&mut self) -> Result<()> {
        match (*self.insts.last().ok_or_else(|| damaged("a location follows no instruction"))?, self.records.last_mut())
        {
            (Some(inst), _) => self.f.set_loc(inst, self.last_location),
            (None, Some(record)) => record.loc = self.last_location,
            (None, None) => {}
        }
        Ok(())
    }

    #[inline]
    fn define(&mut self, inst: Value) -> Result<()> {
        if !self.records.is_empty() {
            self.records.drain(..).for_each(|record| self.f.add_debug_record(inst, record));
        }
        if self.f.op(inst).is_terminator() {
            self.block = Block::new(self.block.index() + 1);
        }
        if self.f.ty(inst) == Type::VOID {
            return Ok(());
        }
        if let Some(stand_in) = self.forward.get_mut(self.values.len()).and_then(Option::take) {
            self.check_type(inst, self.f.ty(stand_in))?;
            self.f.replace(stand_in, inst);
        }
        self.values.push(Some(inst));
        Ok(())
    }

    fn inner_block(&mut self, inner: Unopened) -> Result<()> {
        let (cx, tables) = (self.cx, self.tables);
        match inner.kind {
            block::CONSTANTS if self.values.len() == self.f.args().len() => {
                let (constants, taken) = constants::read_from(cx, tables, inner, self.next_number() as usize)?;
                self.values.resize(self.values.len() + constants.len(), None);
                self.constants = constants;
                taken.into_iter().try_for_each(|(function, block)| match function == self.f.id() {
                    true => self.take_address(block),
                    false => Err(Error::unsupported("in bitcode, the address of another function's block")),
                })
            }
            block::METADATA if self.insts.is_empty() => {
                let contents = metadata::read(cx, tables, inner, |number| self.constant(number)?.constant().ok())?;
                (self.metadata, self.locations) = (contents.table, contents.locations);
                Ok(())
            }
            block::CONSTANTS | block::METADATA => Err(damaged("constants or metadata come too late")),
            block::ATTACHMENTS => inner.each_record(&tables.info, |record| self.attach(record.fields())),
            block::NAMES if self.options.keep_names => {
                inner.each_record(&tables.info, |record| self.name(record.code, record.fields()))
            }
            _ => Ok(()),
        }
    }

    /// Pairs of a kind and a node, after the number of their instruction unless they are the function's.
    #[inline]
    fn attach(&mut self, mut fields: Fields) -> Result<()> {
        let number = (fields.0.len() % 2 == 1).then(|| fields.optional());
        let mut all = SmallVec::<[Attachment; 8]>::new();
        while !fields.is_empty() {
            let (kind, node) = self.scope().attachment(&mut fields)?;
            all.push((kind, if kind == Word::TBAA { upgrade::access_tag(self.cx, node) } else { node }));
        }
        let Some(number) = number else {
            self.attachments = all.into_vec();
            return Ok(());
        };
        let is_misplaced = |(index, entry): (usize, &Attachment)| {
            entry.0 == Word::DBG || all[..index].iter().any(|earlier| earlier.0 == entry.0)
        };
        if all.len() > Function::MAX_ATTACHMENTS || all.iter().enumerate().any(is_misplaced) {
            return Err(damaged("an instruction's metadata is repeated"));
        }
        item(&self.insts, number, "instruction")?.iter().for_each(|&inst| self.f.set_attachments(inst, &all));
        Ok(())
    }

    fn name(&mut self, code: u64, mut fields: Fields) -> Result<()> {
        const OF_BLOCK: u64 = 2;
        let (number, name) = (fields.next()?, fields.bytes());
        if code == OF_BLOCK {
            self.f.set_block_name(self.block_numbered(number)?, &name);
        } else if let Some(value) = *item(&self.values, number.wrapping_sub(self.tables.values.len() as u64), "value")?
        {
            self.f.set_name(value, &name);
        }
        Ok(())
    }

    #[inline]
    pub fn scope(&self) -> Scope<'_> {
        Scope { cx: self.cx, tables: self.tables, own: &self.metadata }
    }

    #[inline]
    pub fn block_numbered(&self, number: u64) -> Result<Block> {
        let exists = number < self.f.block_count() as u64;
        exists.then(|| Block::new(number as usize)).ok_or_else(|| damaged(format_args!("there is no block {number}")))
    }

    /// The number that the next result will have.
    #[inline]
    pub fn next_number(&self) -> u64 {
        (self.tables.values.len() + self.values.len()) as u64
    }

    /// Most operands are given as their distance from the next result, modulo 2^32.
    #[inline]
    pub fn absolute(&self, distance: u64) -> u64 {
        (self.next_number().wrapping_sub(distance) as u32).into()
    }

    #[inline]
    pub fn constant(&self, number: u64) -> Option<&Operand> {
        match (number as usize).checked_sub(self.tables.values.len()) {
            Some(index) => self.constants.get(index.wrapping_sub(self.f.args().len())),
            None => self.tables.values.get(number as usize),
        }
    }

    /// A value whose number is below the next result's.
    #[inline]
    pub fn defined_value(&mut self, number: u64) -> Result<Value> {
        let index = (number as usize).wrapping_sub(self.tables.values.len());
        if let Some(&Some(value)) = self.values.get(index) {
            return Ok(value);
        }
        let value = match *self.constant(number).ok_or_else(|| damaged(format_args!("there is no value {number}")))? {
            Operand::Constant(constant) | Operand::Nested(constant, ..) => self.f.constant(self.cx, constant),
            Operand::Assembly(id) => return Ok(self.f.special_operand(Op::InlineAsm(id))),
        };
        self.values.get_mut(index).into_iter().for_each(|slot| *slot = Some(value));
        Ok(value)
    }

    #[inline]
    fn check_type(&self, value: Value, wanted: Type) -> Result<Value> {
        let name = |ty| self.cx.type_name(ty);
        match self.f.ty(value) {
            found if found == wanted => Ok(value),
            found => Err(damaged(format_args!("a value has type {}, not {}", name(found), name(wanted)))),
        }
    }

    /// A value whose type is known, and which may be defined later.
    #[inline]
    pub fn numbered_value(&mut self, number: u64, ty: Type) -> Result<Value> {
        if number < self.next_number() {
            return self.defined_value(number).and_then(|value| self.check_type(value, ty));
        }
        let index = number as usize - self.tables.values.len();
        if index - self.values.len() > self.max_values {
            return Err(damaged(format_args!("there is no value {number}")));
        }
        self.forward.resize(self.forward.len().max(index + 1), None);
        let stand_in = *self.forward[index].get_or_insert_with(|| self.f.create(Op::Freeze, ty, &[]));
        self.check_type(stand_in, ty)
    }

    #[inline]
    pub fn value(&mut self, fields: &mut Fields, ty: Type) -> Result<Value> {
        self.numbered_value(self.absolute(fields.next()?), ty)
    }

    /// A value, followed by its type if it is defined later.
    #[inline]
    pub fn typed_value(&mut self, fields: &mut Fields) -> Result<Value> {
        match self.absolute(fields.next()?) {
            number if number < self.next_number() => self.defined_value(number),
            number => self.numbered_value(number, self.tables.value_type(fields.next()?)?),
        }
    }
}

//! Reads a block of metadata, the module's or a body's. A node may refer to later ones.

use super::constants::Operand;
use super::debug_info::DebugReader;
use super::stream::{Bits, Fields, Record, Unopened, damaged};
use super::{Records, Tables};
use planish_ir::{Attachment, Constant, Context, EntityRef, Location, MdId, Metadata, Result};
use rustc_hash::FxHashMap;

const VALUE: u64 = 2;
const TUPLE: u64 = 3;
const NAME: u64 = 4;
const DISTINCT_TUPLE: u64 = 5;
const LOCATION: u64 = 7;
const NAMED_NODES: u64 = 10;
const STRINGS: u64 = 35;
const GLOBAL_ATTACHMENTS: u64 = 36;
const INDEX_OFFSET: u64 = 38;
const INDEX: u64 = 39;
const ARGUMENT_LIST: u64 = 46;

#[derive(Clone, Copy)]
enum Slot {
    Node(MdId),
    /// Where it starts and ends in `Table::text`. Most strings are fields, and need no id.
    String(u32, u32),
    /// A value of the body, which only debug records name: an index of `Table::locals`.
    Local(u32),
    /// An index of `Table::lists`.
    List(u32),
}

/// What the numbers of metadata stand for.
#[derive(Default)]
pub(super) struct Table {
    slots: Vec<Slot>,
    text: Vec<u8>,
    /// The number of each one's type, and its own.
    locals: Vec<[u64; 2]>,
    lists: Vec<Vec<u64>>,
}

pub(super) enum Item<'t> {
    Node(MdId),
    String(&'t [u8]),
    Local { ty: u64, number: u64 },
    List(&'t [u64]),
}

/// A body's metadata is numbered after the module's.
#[derive(Clone, Copy)]
pub(super) struct Scope<'t> {
    pub cx: &'t Context,
    pub tables: &'t Tables,
    pub own: &'t Table,
}

impl<'t> Scope<'t> {
    #[inline]
    pub fn item(self, number: u64) -> Result<Item<'t>> {
        let shared = &self.tables.metadata;
        let (table, index) = match (number as usize).checked_sub(shared.slots.len()) {
            Some(index) => (self.own, index),
            None => (shared, number as usize),
        };
        Ok(match *table.slots.get(index).ok_or_else(|| damaged(format_args!("there is no metadata {number}")))? {
            Slot::Node(id) => Item::Node(id),
            Slot::String(start, end) => Item::String(&table.text[start as usize..end as usize]),
            Slot::Local(index) => {
                Item::Local { ty: table.locals[index as usize][0], number: table.locals[index as usize][1] }
            }
            Slot::List(index) => Item::List(&table.lists[index as usize]),
        })
    }

    /// A node, a string or a constant.
    #[inline]
    pub fn operand(self, number: u64) -> Result<MdId> {
        match self.item(number)? {
            Item::Node(id) => Ok(id),
            Item::String(text) => Ok(self.cx.intern_md(Metadata::String(text.into()))),
            _ => Err(damaged("metadata names a function's own value")),
        }
    }

    /// The number is one more than the operand's, or zero for none.
    #[inline]
    pub fn optional(self, number: u64) -> Result<Option<MdId>> {
        number.checked_sub(1).map(|number| self.operand(number)).transpose()
    }

    /// A kind, and a node that has been read.
    #[inline]
    pub fn attachment(self, fields: &mut Fields) -> Result<Attachment> {
        let kind = self.tables.metadata_kinds.get(&fields.next()?);
        Ok((*kind.ok_or_else(|| damaged("a kind of metadata is undefined"))?, self.node(fields.next()?)?))
    }

    #[inline]
    fn node(self, number: u64) -> Result<MdId> {
        match self.item(number)? {
            Item::Node(id) if !matches!(self.cx.md(id), Metadata::Value(_)) => Ok(id),
            _ => Err(damaged("other metadata stands for a node")),
        }
    }

    /// Line, column, scope, the place of inlining, and whether the code is implicit.
    #[inline]
    pub fn location(self, mut fields: Fields, scope_bias: u64) -> Result<Location> {
        let [line, column, scope, inlined_at, implicit] = fields.optionals();
        let (scope, inlined_at) = (self.operand(scope.wrapping_sub(scope_bias))?, self.optional(inlined_at)?);
        Ok(Location { line: line as u32, column: column as u32, scope, inlined_at, implicit: implicit != 0 })
    }
}

impl Table {
    /// The blob holds the lengths as bits, and then the text.
    fn add_strings(&mut self, record: &Record) -> Result<()> {
        let ([count, offset], cut) = (record.fields().optionals(), || damaged("the strings of metadata are cut short"));
        let (lengths, text) = record.blob.split_at_checked(offset as usize).ok_or_else(cut)?;
        let (mut start, end) = (self.text.len() as u64, (self.text.len() + text.len()) as u64);
        if count > offset * 8 / 6 || end > u32::MAX.into() {
            return Err(cut());
        }
        self.text.extend_from_slice(text);
        let mut lengths = Bits::new(lengths);
        for _ in 0..count {
            let next = start.checked_add(lengths.variable(6)).filter(|&next| next <= end).ok_or_else(cut)?;
            self.slots.push(Slot::String(start as u32, next as u32));
            start = next;
        }
        Ok(())
    }
}

/// What one block holds.
pub(super) struct Contents {
    pub table: Table,
    /// The locations that are not distinct.
    pub locations: FxHashMap<Location, MdId>,
    ids: std::ops::Range<usize>,
    /// Named metadata, and the attachments of globals.
    others: Records,
}

/// `constant` gives the constant with a value's number, if that is one.
pub(super) fn read(
    cx: &Context,
    tables: &Tables,
    block: Unopened,
    constant: impl Fn(u64) -> Option<Constant>,
) -> Result<Contents> {
    let (mut table, mut nodes, mut others, mut positions) =
        (Table::default(), Records::default(), Records::default(), Vec::new());
    nodes.numbers.reserve(block.bytes.len() / 2);
    block.each_record(&tables.info, |record| {
        match record.code {
            STRINGS => table.add_strings(record)?,
            INDEX | INDEX_OFFSET => {}
            NAME | NAMED_NODES | GLOBAL_ATTACHMENTS => others.push(record),
            VALUE => {
                let [ty, number] = record.fields().optionals();
                table.slots.push(constant(number).map_or_else(
                    || Slot::Local((table.locals.len() as u32, table.locals.push([ty, number])).0),
                    |constant| Slot::Node(cx.md_value(constant)),
                ));
            }
            ARGUMENT_LIST => {
                table.slots.push(Slot::List(table.lists.len() as u32));
                table.lists.push(record.numbers.clone());
            }
            _ => {
                positions.push(table.slots.len());
                table.slots.push(Slot::String(0, 0));
                nodes.push(record);
            }
        }
        Ok(())
    })?;
    let first = cx.reserve_md(nodes.len() as u32).index();
    let ids = first..first + nodes.len();
    ids.clone().zip(positions).for_each(|(id, position)| table.slots[position] = Slot::Node(MdId::new(id)));
    let (scope, mut locations) = (Scope { cx, tables, own: &table }, FxHashMap::default());
    let mut debug = DebugReader::new(scope);
    locations.reserve(nodes.len());
    for (id, (code, mut fields)) in ids.clone().map(MdId::new).zip(nodes.iter()) {
        let node = match code {
            TUPLE | DISTINCT_TUPLE => {
                let items = fields.0.iter().map(|&number| scope.optional(number)).collect::<Result<_>>()?;
                Metadata::Tuple { distinct: code == DISTINCT_TUPLE, items }
            }
            LOCATION => {
                let (distinct, location) = (fields.next()? != 0, scope.location(fields, 0)?);
                locations.extend((!distinct).then_some((location, id)));
                Metadata::Location { distinct, location }
            }
            _ => debug.node(code, fields, &ids)?,
        };
        cx.define_md(id, node);
    }
    Ok(Contents { table, locations, ids, others })
}

pub(super) fn read_for_module(cx: &mut Context, tables: &mut Tables, block: Unopened) -> Result<()> {
    if !tables.metadata.slots.is_empty() {
        return Err(damaged("the module has two blocks of metadata"));
    }
    let contents = read(cx, tables, block, |number| tables.values.get(number as usize).map(Operand::constant)?.ok())?;
    contents.ids.for_each(|id| cx.share_md(MdId::new(id)));
    (tables.metadata, tables.locations) = (contents.table, contents.locations);
    let (mut name, own) = (Vec::new(), Table::default());
    for (code, mut fields) in contents.others.iter() {
        let scope = Scope { cx, tables, own: &own };
        match code {
            NAME => name = fields.bytes(),
            NAMED_NODES => {
                let nodes = fields.0.iter().map(|&number| scope.node(number)).collect::<Result<_>>()?;
                cx.named_metadata.push((std::mem::take(&mut name).into(), nodes));
            }
            _ => {
                let global = tables.global(fields.next()?)?;
                let attachments =
                    (0..fields.0.len() / 2).map(|_| scope.attachment(&mut fields)).collect::<Result<_>>()?;
                cx.global_mut(global).attachments = attachments;
            }
        }
    }
    Ok(())
}

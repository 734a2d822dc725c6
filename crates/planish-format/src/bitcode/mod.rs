//! Reads and verifies LLVM's bitcode, to the IR that the module's text would give.
//!
//! Each block states its length, so the module's own tables are read first, and each body whenever it is wanted.

mod attributes;
mod body;
mod calls;
mod constants;
mod debug_info;
mod globals;
mod instructions;
mod metadata;
mod operations;
mod stream;
mod types;

use crate::{ReadOptions, SourceMap, upgrade};
use constants::Operand;
use globals::Globals;
use planish_ir::{
    AttrListId, Block, Context, DataLayout, Dialect, Error, GlobalId, Location, MdId, Module, Result, Type, Word,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use stream::{BlockInfo, Entry, Fields, Record, Unopened, damaged};

const SIGNATURE: &[u8] = b"BC\xc0\xde";
const WRAPPER_SIGNATURE: &[u8] = b"\xde\xc0\x17\x0b";
const NEWEST_LLVM: u8 = 22;

/// The kinds of blocks.
mod block {
    pub const INFO: u64 = 0;
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const BODY: u64 = 12;
    pub const PRODUCER: u64 = 13;
    pub const NAMES: u64 = 14;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const BUNDLE_TAGS: u64 = 21;
    pub const METADATA_KINDS: u64 = 22;
    pub const STRINGS: u64 = 23;
}

/// Whether a file starts as bitcode does.
pub fn is_bitcode(source: &[u8]) -> bool {
    source.starts_with(SIGNATURE) || source.starts_with(WRAPPER_SIGNATURE)
}

/// What the numbers in a body's records stand for, apart from the body's own values and metadata.
#[derive(Default)]
struct Tables {
    info: BlockInfo,
    types: Vec<Type>,
    attribute_lists: Vec<AttrListId>,
    bundle_tags: Vec<Word>,
    metadata_kinds: FxHashMap<u64, Word>,
    /// The globals, and then the module's constants.
    values: Vec<Operand>,
    metadata: metadata::Table,
    locations: FxHashMap<Location, MdId>,
    debug_words: debug_info::Words,
    /// The blocks that the module's constants hold the address of.
    taken_blocks: FxHashMap<GlobalId, Vec<Block>>,
    instructions: Arc<AtomicUsize>,
}

pub(crate) fn read_module(source: &[u8], options: ReadOptions) -> Result<(Module, SourceMap)> {
    let blocks = Unopened::all_in(contents(source)?)?;
    let version = producer_version(&blocks)?;
    let read = read_blocks(&blocks, version, options);
    read.map_err(|error| match version {
        Some(newer) if newer > NEWEST_LLVM => {
            Error::new(format!("{error}; it is from LLVM {newer}, and planish reads up to LLVM {NEWEST_LLVM}"))
        }
        _ => error,
    })
}

/// What follows the signature.
fn contents(mut source: &[u8]) -> Result<&[u8]> {
    if let Some(([_, offset, size], _)) =
        source.strip_prefix(WRAPPER_SIGNATURE).and_then(|header| header.as_chunks().0.split_first_chunk())
    {
        let (offset, size) = (u32::from_le_bytes(*offset) as usize, u32::from_le_bytes(*size) as usize);
        source = source.get(offset..offset + size).unwrap_or_default();
    }
    source.strip_prefix(SIGNATURE).ok_or_else(|| damaged("its wrapper holds none"))
}

/// The major version in a name such as `LLVM18.1.7jl`.
fn producer_version(blocks: &[Unopened]) -> Result<Option<u8>> {
    const NAME: u64 = 1;
    let mut version = None;
    for block in blocks.iter().filter(|block| block.kind == block::PRODUCER) {
        block.each_record(&BlockInfo::default(), |record| {
            if record.code == NAME {
                let name = record.fields().text()?;
                version = name.strip_prefix("LLVM").and_then(|rest| rest.split('.').next()?.parse().ok());
            }
            Ok(())
        })?;
    }
    Ok(version)
}

fn read_blocks(blocks: &[Unopened], version: Option<u8>, options: ReadOptions) -> Result<(Module, SourceMap)> {
    let only = |kind: u64, what: &str| {
        let mut found = blocks.iter().filter(|block| block.kind == kind);
        match (found.next(), found.next()) {
            (Some(&block), None) => Ok(block),
            (None, _) => Err(damaged(format_args!("it has no {what}"))),
            _ => Err(Error::unsupported(format_args!("bitcode with more than one {what}"))),
        }
    };
    let (mut tables, mut names) = (Tables::default(), &[][..]);
    let outline = Outline::read(only(block::MODULE, "module")?, &mut tables)?;
    only(block::STRINGS, "string table")?.each_record(&tables.info, |record| {
        names = record.blob;
        Ok(())
    })?;
    let mut module = outline.empty_module()?;
    let cx = &mut module.cx;
    cx.dialect = cx.dialect.max(Dialect(version.unwrap_or(0).min(NEWEST_LLVM)));
    tables.read_types_and_words(cx, &outline)?;
    let globals = Globals::declare(cx, &mut tables, &outline, names)?;
    for block in outline.blocks_of(block::CONSTANTS) {
        let (constants, taken) = constants::read(cx, &tables, block)?;
        tables.values.extend(constants);
        taken.into_iter().for_each(|(function, block)| tables.taken_blocks.entry(function).or_default().push(block));
    }
    let defined = globals.finish(cx, &tables)?;
    outline.blocks_of(block::METADATA).try_for_each(|block| metadata::read_for_module(cx, &mut tables, block))?;
    upgrade::remangle_intrinsics(cx);
    for &id in cx.global_ids() {
        let name = || cx.global(id).display_name();
        planish_ir::check_global(cx, id).map_err(|message| Error::new(format!("@{}: {message}", name())))?;
    }
    let bodies: Vec<Unopened> = outline.blocks_of(block::BODY).collect();
    if bodies.len() != defined.len() {
        return Err(damaged(format_args!("it has {} bodies for {} definitions", bodies.len(), defined.len())));
    }
    let map = SourceMap::of_bitcode(tables.instructions.clone());
    read_bodies(&mut module, tables, defined.into_iter().zip(bodies).collect(), options)?;
    Ok((module, map))
}

fn read_bodies(
    module: &mut Module,
    tables: Tables,
    bodies: Vec<(GlobalId, Unopened)>,
    options: ReadOptions,
) -> Result<()> {
    if !options.defer_bodies {
        let read = |(id, block)| body::read(&module.cx, &tables, id, block, options);
        for body in bodies.into_par_iter().map(read).collect::<Vec<_>>() {
            let (function, attachments) = body?;
            module.cx.global_mut(function.id()).attachments = attachments;
            module.set_body(function);
        }
        return Ok(());
    }
    let tables = Arc::new(tables);
    for (id, Unopened { kind, id_width, bytes }) in bodies {
        let (tables, bytes) = (tables.clone(), bytes.to_vec());
        let read = move |cx: &Context| body::read(cx, &tables, id, Unopened { kind, id_width, bytes: &bytes }, options);
        module.defer_body(id, Arc::new(read));
    }
    Ok(())
}

/// The module's own records, and the blocks inside it.
#[derive(Default)]
struct Outline<'a> {
    records: Records,
    blocks: Vec<Unopened<'a>>,
}

impl<'a> Outline<'a> {
    fn read(module: Unopened<'a>, tables: &mut Tables) -> Result<Self> {
        let (mut outline, mut record, none) = (Self::default(), Record::default(), BlockInfo::default());
        let mut module = module.open(&none);
        loop {
            match module.next(&mut record)? {
                Entry::Record => outline.records.push(&record),
                Entry::Block(info) if info.kind == block::INFO => tables.info = BlockInfo::read(info)?,
                Entry::Block(inner) => outline.blocks.push(inner),
                Entry::End => return Ok(outline),
            }
        }
    }

    fn blocks_of(&self, kind: u64) -> impl Iterator<Item = Unopened<'a>> {
        self.blocks.iter().copied().filter(move |block| block.kind == kind)
    }

    fn records_of(&self, code: u64) -> impl Iterator<Item = Fields<'_>> {
        self.records.iter().filter(move |record| record.0 == code).map(|record| record.1)
    }

    fn empty_module(&self) -> Result<Module> {
        const VERSION: u64 = 1;
        const TRIPLE: u64 = 2;
        const DATA_LAYOUT: u64 = 3;
        const ASSEMBLY: u64 = 4;
        const SOURCE_FILENAME: u64 = 16;
        let setting = |code| self.records_of(code).last();
        if setting(VERSION).is_none_or(|mut fields| fields.optional() != 2) {
            return Err(Error::unsupported("this version of bitcode"));
        }
        let layout = setting(DATA_LAYOUT).map(|fields| DataLayout::parse(&fields.text()?)).transpose()?;
        let mut module = Module::new(layout.unwrap_or_default());
        module.cx.triple = setting(TRIPLE).map(Fields::text).transpose()?.unwrap_or_default();
        module.cx.source_filename = setting(SOURCE_FILENAME).map(|fields| fields.bytes().into());
        if let Some(text) = setting(ASSEMBLY).map(Fields::bytes) {
            let lines = text.strip_suffix(b"\n").unwrap_or(&text).split(|&byte| byte == b'\n');
            module.cx.assembly = lines.map(Box::from).collect();
        }
        Ok(module)
    }
}

impl Tables {
    fn read_types_and_words(&mut self, cx: &Context, outline: &Outline) -> Result<()> {
        let mut groups = attributes::Groups::default();
        self.debug_words = debug_info::Words::new(cx);
        for block in outline.blocks_of(block::TYPES) {
            self.types = types::read(cx, &self.info, block)?;
        }
        outline.blocks_of(block::ATTRIBUTE_GROUPS).try_for_each(|block| groups.read(cx, self, block))?;
        for &block in &outline.blocks {
            let mut visit = |record: &mut Record| {
                let mut fields = record.fields();
                match block.kind {
                    block::ATTRIBUTE_LISTS => self.attribute_lists.push(groups.list(cx, fields)?),
                    block::BUNDLE_TAGS => self.bundle_tags.push(cx.word(&fields.text()?)),
                    _ => _ = self.metadata_kinds.insert(fields.next()?, cx.word(&fields.text()?)),
                }
                Ok(())
            };
            if matches!(block.kind, block::ATTRIBUTE_LISTS | block::BUNDLE_TAGS | block::METADATA_KINDS) {
                block.each_record(&self.info, &mut visit)?;
            }
        }
        Ok(())
    }
}

/// Records kept for a second look, since they may refer to later ones.
#[derive(Default)]
struct Records {
    /// The code of each, and where its numbers lie.
    index: Vec<(u64, std::ops::Range<usize>)>,
    numbers: Vec<u64>,
}

impl Records {
    fn push(&mut self, record: &Record) {
        let start = self.numbers.len();
        self.numbers.extend_from_slice(&record.numbers);
        self.index.push((record.code, start..self.numbers.len()));
    }

    fn len(&self) -> usize {
        self.index.len()
    }

    fn get(&self, index: usize) -> (u64, Fields<'_>) {
        let (code, range) = &self.index[index];
        (*code, Fields(&self.numbers[range.clone()]))
    }

    fn iter(&self) -> impl Iterator<Item = (u64, Fields<'_>)> {
        (0..self.len()).map(|index| self.get(index))
    }
}

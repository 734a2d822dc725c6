//! Reads and verifies a module. An outline of the text comes first, so that each definition can be read after those
//! that it needs, and metadata and bodies in parallel.

mod attributes;
mod body;
mod calls;
mod constants;
mod globals;
mod instructions;
mod lexer;
mod metadata;
mod outline;
mod parser;
mod repeats;
mod types;

use body::{BodyParser, Scope};
use globals::Header;
use lexer::{Kind, Lexer};
use outline::{Outline, Span};
use parser::{Memo, Parser, Symbols, redefined, undefined};
use planish_ir::{ComdatKind, Context, DataLayout, Dialect, EntityRef, Error, GlobalId, MdId, Module, Result};
use rayon::prelude::*;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What to keep beyond what the code needs.
#[derive(Clone, Copy)]
pub struct ReadOptions {
    pub keep_names: bool,
    pub keep_debug_records: bool,
    /// Leaves the bodies of bitcode unread, for the pass manager to read when it needs them.
    pub defer_bodies: bool,
}

impl ReadOptions {
    pub const EVERYTHING: Self = Self { keep_names: true, keep_debug_records: true, defer_bodies: false };
    pub const CODE_ONLY: Self = Self { keep_names: false, keep_debug_records: false, defer_bodies: false };
}

/// What is remembered of the text.
#[derive(Default)]
pub struct SourceMap {
    instructions: Arc<AtomicUsize>,
    starts: Vec<usize>,
}

impl SourceMap {
    pub(crate) fn of_bitcode(instructions: Arc<AtomicUsize>) -> Self {
        Self { instructions, starts: Vec::new() }
    }

    /// How many instructions have been read so far.
    pub fn instructions(&self) -> usize {
        self.instructions.load(Relaxed)
    }

    /// Where a global's definition starts.
    pub fn offset_of(&self, id: GlobalId) -> Option<usize> {
        self.starts.get(id.index()).copied()
    }
}

/// Every error has an offset into `source`.
pub fn read_module(source: &str, options: ReadOptions) -> Result<(Module, SourceMap)> {
    let outline = Outline::of(source, source.len() - source.trim_start_matches('\u{feff}').len())?;
    let mut reader = Reader::new(source, &outline)?;
    reader.declare_types_and_metadata(&outline)?;
    reader.read_comdats_and_groups(&outline)?;
    let mut headers = reader.read_headers(&outline)?;
    reader.read_metadata(&outline)?;
    reader.finish_globals(&mut headers)?;
    let starts: Vec<usize> = outline.globals.iter().map(|span| span.start).collect();
    for (&id, &start) in reader.module.cx.global_ids().iter().zip(&starts) {
        planish_ir::check_global(&reader.module.cx, id).map_err(|message| Error::new(message).at(start))?;
    }
    let instructions = reader.read_bodies(&headers, options)?;
    reader.module.cx.adopt_staged();
    crate::upgrade::remangle_intrinsics(&mut reader.module.cx);
    reader.module.cx.dialect = reader.module.cx.dialect.max(Dialect(reader.memo.dialect));
    Ok((reader.module, SourceMap { instructions: Arc::new(instructions.into()), starts }))
}

struct Reader<'a> {
    module: Module,
    symbols: Symbols<'a>,
    memo: Memo<'a>,
}

impl<'a> Reader<'a> {
    fn new(source: &'a str, outline: &Outline<'a>) -> Result<Self> {
        let symbols = Symbols { source, ..Symbols::default() };
        let mut reader = Self { module: Module::new(DataLayout::default()), symbols, memo: Memo::default() };
        let (mut layout, mut triple, mut filename, mut assembly) = (None, String::new(), None, Vec::new());
        for span in &outline.settings {
            let mut parser = reader.parser(span);
            match parser.next().text {
                "module" => assembly.push(parser.expect_word("asm").and_then(|()| parser.string())?),
                "source_filename" => filename = Some(parser.expect(b'=').and_then(|()| parser.string())?),
                _ if parser.eat_word("triple") => triple = parser.expect(b'=').and_then(|()| parser.text())?,
                _ => {
                    parser.expect_word("datalayout")?;
                    parser.expect(b'=')?;
                    layout = Some(DataLayout::parse(&parser.text()?).map_err(|error| error.at(span.start))?);
                }
            }
            parser.expect_end()?;
        }
        reader.module = Module::new(layout.unwrap_or_default());
        let cx = &mut reader.module.cx;
        (cx.triple, cx.source_filename, cx.assembly) = (triple, filename, assembly);
        Ok(reader)
    }

    fn parser(&mut self, span: &Span) -> Parser<'a, '_> {
        Parser::new(&self.module.cx, &self.symbols, &mut self.memo, span)
    }

    fn declare_types_and_metadata(&mut self, outline: &Outline<'a>) -> Result<()> {
        for (name, span) in &outline.types {
            if self.symbols.types.insert(name.name(), (span.clone(), Default::default())).is_some() {
                return Err(redefined(*name));
            }
        }
        for (name, span) in &outline.types {
            self.parser(span).resolve_named_type(*name)?;
        }
        // Nothing has made a node yet, so these ids start from zero.
        self.module.cx.reserve_md(outline.metadata.len() as u32);
        let Symbols { dense_metadata: dense, sparse_metadata: sparse, .. } = &mut self.symbols;
        for (index, (number, span)) in outline.metadata.iter().enumerate() {
            let id = MdId::new(index);
            if *number == dense.len() as u64 && sparse.is_empty() {
                dense.push(id);
            } else if *number < dense.len() as u64 || sparse.insert(*number, id).is_some() {
                return Err(redefined(Lexer::new(self.symbols.source, span.start).token));
            }
        }
        Ok(())
    }

    fn read_comdats_and_groups(&mut self, outline: &Outline<'a>) -> Result<()> {
        for span in &outline.comdats {
            let mut parser = self.parser(span);
            let name = parser.next();
            parser.expect(b'=')?;
            parser.expect_word("comdat")?;
            let kind = parser.expect_with("a kind of comdat", ComdatKind::from_keyword)?;
            parser.expect_end()?;
            if self.symbols.comdats.insert(name.bytes().into(), kind).is_some() {
                return Err(redefined(name));
            }
        }
        for span in &outline.attribute_groups {
            let mut parser = self.parser(span);
            parser.next();
            let number = parser.lexer.token.number.filter(|_| parser.kind() == Kind::Hash);
            let (number, name) = (number.ok_or_else(|| parser.expected("a group such as `#0`"))?, parser.next());
            parser.expect(b'=')?;
            let set = parser.attribute_group()?;
            parser.expect_end()?;
            let id = self.module.cx.intern_attr_set(set.clone());
            if self.symbols.attribute_groups.insert(number, (set, id)).is_some() {
                return Err(redefined(name));
            }
        }
        Ok(())
    }

    /// The headers are in the order of the globals' ids.
    fn read_headers(&mut self, outline: &Outline<'a>) -> Result<Vec<Header<'a>>> {
        let mut headers = Vec::with_capacity(outline.globals.len());
        self.symbols.globals.reserve(outline.globals.len());
        for span in &outline.globals {
            let (global, header) = self.parser(span).global_header()?;
            let Entry::Vacant(entry) = self.symbols.globals.entry(header.name.name()) else {
                return Err(redefined(header.name));
            };
            entry.insert(self.module.cx.add_global(global));
            headers.push(header);
        }
        for (function, label) in &outline.block_addresses {
            let has_body =
                |id: &&GlobalId| self.module.cx.global(**id).is_function() && headers[id.index()].has_definition;
            let id = *self.symbols.globals.get(function).filter(has_body).ok_or_else(|| undefined("label", *label))?;
            let labels = self.symbols.taken_labels.entry(id).or_default();
            self.symbols
                .taken_blocks
                .entry((id, label.name()))
                .or_insert_with(|| (labels.len(), labels.push(*label)).0);
        }
        Ok(headers)
    }

    /// Runs `read` on every item in parallel, and gives the results in order, or the first error.
    fn in_parallel<T: Sync, R: Send>(
        &mut self,
        items: &[T],
        read: impl Fn(&Context, &Symbols<'a>, &mut Memo<'a>, &mut Scope<'a>, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        const BATCHES_PER_THREAD: usize = 8;
        let threads = rayon::current_num_threads();
        let size = items.len().div_ceil(if threads == 1 { 1 } else { threads * BATCHES_PER_THREAD }).max(1);
        let (cx, symbols) = (&self.module.cx, &self.symbols);
        let read_batch = |batch: &[T]| {
            let (mut memo, mut scope) = (Memo::default(), Scope::default());
            let results: Result<Vec<R>> =
                batch.iter().map(|item| read(cx, symbols, &mut memo, &mut scope, item)).collect();
            (results, memo.dialect)
        };
        let mut all = Vec::with_capacity(items.len());
        for (results, dialect) in items.par_chunks(size).map(read_batch).collect::<Vec<_>>() {
            all.extend(results?);
            self.memo.dialect = self.memo.dialect.max(dialect);
        }
        Ok(all)
    }

    fn read_metadata(&mut self, outline: &Outline<'a>) -> Result<()> {
        self.in_parallel(&outline.metadata, |cx, symbols, memo, _, (number, span)| {
            if let Some((id, location)) = symbols.numbered_node(*number).zip(symbols.printed_location(span)) {
                cx.define_md(id, location);
                return Ok(());
            }
            let mut parser = Parser::new(cx, symbols, memo, span);
            let id = parser.node()?;
            parser.expect(b'=')?;
            let distinct = parser.eat_word("distinct");
            cx.define_md(id, parser.node_body(distinct)?);
            parser.expect_end()
        })?;
        (0..outline.metadata.len()).for_each(|index| self.module.cx.share_md(MdId::new(index)));
        for span in &outline.named_metadata {
            let (mut parser, mut nodes) = (self.parser(span), Vec::new());
            let name = parser.next().bytes().into();
            b"=!{".iter().try_for_each(|&mark| parser.expect(mark))?;
            parser.list(b'}', |parser| parser.node().map(|node| nodes.push(node)))?;
            parser.expect_end()?;
            self.module.cx.named_metadata.push((name, nodes));
        }
        Ok(())
    }

    fn finish_globals(&mut self, headers: &mut [Header<'a>]) -> Result<()> {
        for (index, header) in headers.iter_mut().enumerate() {
            if header.rest.is_empty()
                && !header.has_definition
                && self.module.cx.global(GlobalId::new(index)).operand().is_none()
            {
                continue;
            }
            let id = GlobalId::new(index);
            let mut global = self.module.cx.global(id).clone();
            let mut parser = self.parser(&header.rest);
            parser.global_rest(&mut global, header.has_definition)?;
            header.rest.start = parser.start();
            *self.module.cx.global_mut(id) = global;
        }
        Ok(())
    }

    fn read_bodies(&mut self, headers: &[Header<'a>], options: ReadOptions) -> Result<usize> {
        let cx = &self.module.cx;
        let has_body = |id: &GlobalId| cx.global(*id).is_function() && headers[id.index()].has_definition;
        let ids: Vec<GlobalId> = cx.global_ids().iter().copied().filter(has_body).collect();
        let bodies = self.in_parallel(&ids, |cx, symbols, memo, scope, &id| {
            let header = &headers[id.index()];
            let body = BodyParser::new(Parser::new(cx, symbols, memo, &header.rest), scope, id, options);
            body.read(&header.params).map_err(|error| error.in_function(&cx.global(id).name))
        })?;
        let instructions = bodies.iter().map(|body| body.1).sum();
        bodies.into_iter().for_each(|(body, _)| self.module.set_body(body));
        Ok(instructions)
    }
}

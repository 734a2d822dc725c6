//! Reads a function's body: its blocks and local names.

use super::ReadOptions;
use super::lexer::{Kind, Name, Token, split_number};
use super::parser::{Parser, redefined, undefined};
use planish_ir::{
    Attachment, Block, DebugRecord, EntityRef, Error, Function, GlobalId, MdId, Metadata, Op, Result, Type, Value,
    Word, check_function,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::{Deref, DerefMut};

#[derive(Clone, Copy, Default)]
enum Local {
    #[default]
    Unknown,
    Value(Value),
    Block(Block),
    /// Used, and not yet defined. The number indexes `Scope::forward`.
    ForwardValue(Value, u32),
    ForwardBlock(Block, u32),
}

/// A function's local names. Kept between functions for its memory.
#[derive(Default)]
pub(super) struct Scope<'a> {
    numbered: Vec<Local>,
    named: FxHashMap<Name<'a>, Local>,
    /// The first use of each name that came before its definition, until that is seen.
    forward: Vec<Option<Token<'a>>>,
    next_number: u64,
    /// Numbers below this index `numbered`.
    dense_limit: u64,
    offsets: Vec<(Value, usize)>,
}

impl<'a> Scope<'a> {
    #[inline]
    fn slot(&mut self, name: Name<'a>) -> &mut Local {
        match name {
            Name::Number(number) if number < self.dense_limit => {
                if self.numbered.len() <= number as usize {
                    self.numbered.resize(number as usize + 64, Local::Unknown);
                }
                &mut self.numbered[number as usize]
            }
            name => self.named.entry(name).or_default(),
        }
    }

    /// The name that a definition gets: its own, or the next number.
    #[inline]
    fn name_for(&mut self, token: Option<Token<'a>>) -> Result<Name<'a>> {
        let name = token.map_or(Name::Number(self.next_number), |token| token.name());
        if let Name::Number(number) = name {
            if let Some(token) = token.filter(|_| number < self.next_number) {
                return Err(
                    Error::new(format!("numbers must increase, to at least {}", self.next_number)).at(token.start)
                );
            }
            self.next_number = number + 1;
        }
        Ok(name)
    }

    fn note_forward(&mut self, token: Token<'a>) -> u32 {
        self.forward.push(Some(token));
        self.forward.len() as u32 - 1
    }
}

pub(super) struct BodyParser<'a, 'c> {
    parser: Parser<'a, 'c>,
    scope: &'c mut Scope<'a>,
    pub options: ReadOptions,
    pub f: Box<Function>,
    pub block: Block,
    /// They belong before the next instruction.
    pub records: Vec<DebugRecord>,
}

impl<'a, 'c> Deref for BodyParser<'a, 'c> {
    type Target = Parser<'a, 'c>;

    fn deref(&self) -> &Self::Target {
        &self.parser
    }
}

impl DerefMut for BodyParser<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.parser
    }
}

impl<'a, 'c> BodyParser<'a, 'c> {
    pub fn new(parser: Parser<'a, 'c>, scope: &'c mut Scope<'a>, id: GlobalId, options: ReadOptions) -> Self {
        let (mut f, bytes) = (Box::new(Function::new(parser.cx, id)), parser.lexer.source.len() - parser.start());
        const BYTES_PER_INSTRUCTION: usize = 64;
        f.reserve(bytes / BYTES_PER_INSTRUCTION);
        scope.numbered.clear();
        scope.forward.clear();
        scope.offsets.clear();
        if !scope.named.is_empty() {
            scope.named = FxHashMap::default();
        }
        (scope.next_number, scope.dense_limit) = (0, bytes as u64);
        Self { parser, scope, options, f, block: Block::new(0), records: Vec::new() }
    }

    /// Reads and verifies the body. Also gives how many instructions it has.
    pub fn read(mut self, params: &[Option<Token<'a>>]) -> Result<(Box<Function>, usize)> {
        let start = self.start();
        for (arg, &name) in self.f.args().zip(params) {
            self.define_value(name, arg)?;
        }
        for &label in self.symbols.taken_labels.get(&self.f.id()).into_iter().flatten() {
            let block = self.block_named(label)?;
            self.f.mark_address_taken(block);
        }
        self.expect(b'{')?;
        let mut previous = None;
        while previous.is_none() || !self.eat(b'}') {
            self.start_block(previous)?;
            previous = Some(self.block);
            while !self.statement()? {}
        }
        self.expect_end()?;
        if let Some(&token) = self.scope.forward.iter().flatten().next() {
            return Err(undefined("value or label", token));
        }
        if self.f.is_address_taken(self.f.entry()) {
            return Err(Error::new("the entry block has no address").at(start));
        }
        check_function(&self.f, self.cx).map_err(|fault| {
            let offset = self.scope.offsets.iter().find(|entry| Some(entry.0) == fault.inst);
            Error::new(fault.message).at(offset.map_or(start, |entry| entry.1))
        })?;
        Ok((self.f, self.scope.offsets.len()))
    }

    fn start_block(&mut self, previous: Option<Block>) -> Result<()> {
        let label = (self.kind() == Kind::Label).then(|| self.next());
        let (here, name) = (label.unwrap_or(self.lexer.token), self.scope.name_for(label)?);
        self.block = match *self.scope.slot(name.clone()) {
            Local::Unknown => self.f.add_block(),
            Local::ForwardBlock(block, index) => (self.scope.forward[index as usize] = None, block).1,
            Local::ForwardValue(..) => return Err(Error::new("this label was used as a value").at(here.start)),
            _ => return Err(redefined(here)),
        };
        self.f.move_block(self.block, previous);
        if let (Name::Text(text), true) = (&name, self.options.keep_names) {
            self.f.set_block_name(self.block, text);
        }
        *self.scope.slot(name) = Local::Block(self.block);
        Ok(())
    }

    /// Reads an instruction or a debug record, and says whether it ends the block.
    #[inline]
    fn statement(&mut self) -> Result<bool> {
        let start = self.start();
        if self.kind() == Kind::Hash {
            return self.debug_record().map(|()| false);
        }
        let name = (self.kind() == Kind::Local).then(|| self.next());
        if name.is_some() {
            self.expect(b'=')?;
        }
        let Some((inst, has_more)) = self.instruction()? else { return Ok(false) };
        self.scope.offsets.push((inst, start));
        if has_more {
            self.attachments(inst)?;
        }
        for record in self.records.drain(..) {
            self.f.add_debug_record(inst, record);
        }
        if self.f.ty(inst) != Type::VOID {
            self.define_value(name, inst)?;
        } else if name.is_some() {
            return Err(Error::new("this instruction has no result to name").at(start));
        }
        Ok(self.f.op(inst).is_terminator())
    }

    /// What follows the comma after an instruction's operands.
    #[inline]
    fn attachments(&mut self, inst: Value) -> Result<()> {
        let is_location = |node: &MdId| matches!(self.cx.md(*node), Metadata::Location { .. });
        if let Some((number, rest)) = self.lexer.rest().strip_prefix(b"!dbg !").and_then(split_number)
            && let Some(loc) = self.symbols.numbered_node(number).filter(is_location)
        {
            self.f.set_loc(inst, Some(loc));
            self.lexer.resume(rest);
            if !self.eat(b',') {
                return Ok(());
            }
        }
        // The rest of the line is mostly one of a few texts.
        const MAX_REMEMBERED: usize = 256;
        let (start, rest) = (self.start(), self.lexer.rest());
        let line = memchr::memchr(b'\n', &rest[..rest.len().min(MAX_REMEMBERED)])
            .map(|length| &self.symbols.source[start..start + length]);
        if let Some((line, all)) = line.and_then(|line| self.parser.memo.attachments.get_key_value(line)) {
            let (length, mut ahead) = (line.len(), self.parser.lexer.clone());
            ahead.resume(&rest[length..]);
            if ahead.token.kind != Kind::Mark(b',') {
                self.f.set_attachments(inst, all);
                self.lexer = ahead;
                return Ok(());
            }
        }
        let end = self.each_attachment(inst)?;
        let is_whole = |line: &&str| {
            end < start + line.len()
                && self.symbols.source[start + line.len()..self.start().max(start + line.len())].trim().is_empty()
                && self.start() > start + line.len()
        };
        if let Some(line) = line.filter(is_whole).filter(|line| !line.contains("!dbg")) {
            let all = self.f.attachments(inst).into();
            self.memo.attachments.insert(line, all);
        }
        Ok(())
    }

    /// Gives where the last one starts.
    fn each_attachment(&mut self, inst: Value) -> Result<usize> {
        let mut all = SmallVec::<[Attachment; 8]>::new();
        loop {
            let (start, (kind, node)) = (self.start(), self.attachment()?);
            if kind != Word::DBG {
                all.retain(|known| known.0 != kind);
                all.push((kind, if kind == Word::TBAA { crate::upgrade::access_tag(self.cx, node) } else { node }));
            } else if matches!(self.cx.md(node), Metadata::Location { .. }) {
                self.f.set_loc(inst, Some(node));
            } else {
                return Err(Error::new("`!dbg` needs a `DILocation`").at(start));
            }
            if all.len() > Function::MAX_ATTACHMENTS {
                return Err(self.error(format!("an instruction has at most {} attachments", Function::MAX_ATTACHMENTS)));
            }
            if !self.eat(b',') {
                self.f.set_attachments(inst, &all);
                return Ok(start);
            }
        }
    }

    #[inline]
    fn define_value(&mut self, token: Option<Token<'a>>, value: Value) -> Result<()> {
        let (here, name) = (token.unwrap_or(self.lexer.token), self.scope.name_for(token)?);
        if let (Name::Text(text), true) = (&name, self.options.keep_names) {
            self.f.set_name(value, text);
        }
        match std::mem::replace(self.scope.slot(name), Local::Value(value)) {
            Local::Unknown => Ok(()),
            Local::ForwardValue(placeholder, index) => {
                let first_use = self.scope.forward[index as usize].take().unwrap_or(here);
                self.check_type(first_use, value, self.f.ty(placeholder))?;
                self.f.replace(placeholder, value);
                Ok(())
            }
            Local::ForwardBlock(..) => Err(Error::new("this value was used as a label").at(here.start)),
            _ => Err(redefined(here)),
        }
    }

    #[inline]
    fn check_type(&self, token: Token, value: Value, wanted: Type) -> Result<Value> {
        if self.f.ty(value) == wanted {
            return Ok(value);
        }
        let (found, wanted) = (self.cx.type_name(self.f.ty(value)), self.cx.type_name(wanted));
        Err(Error::new(format!("`%{:.80}` has type {found}, not {wanted}", token.text)).at(token.start))
    }

    #[inline]
    pub fn value(&mut self, ty: Type) -> Result<Value> {
        if self.kind() != Kind::Local {
            let constant = self.constant(ty)?;
            return Ok(self.f.constant(self.parser.cx, constant));
        }
        let token = self.next();
        match *self.scope.slot(token.name()) {
            Local::Value(value) | Local::ForwardValue(value, _) => self.check_type(token, value, ty),
            Local::Unknown => {
                let placeholder = self.f.create(Op::Freeze, ty, &[]);
                *self.scope.slot(token.name()) = Local::ForwardValue(placeholder, self.scope.note_forward(token));
                Ok(placeholder)
            }
            _ => Err(Error::new("expected a value, found a label").at(token.start)),
        }
    }

    #[inline]
    pub fn typed_value(&mut self) -> Result<Value> {
        let ty = self.value_type()?;
        self.value(ty)
    }

    /// `, type value`
    #[inline]
    pub fn next_typed_value(&mut self) -> Result<Value> {
        self.expect(b',')?;
        self.typed_value()
    }

    /// `%name`
    pub fn label(&mut self) -> Result<Block> {
        let token = self.expect_kind(Kind::Local, "a label")?;
        self.block_named(token)
    }

    /// `label %name`
    pub fn target(&mut self) -> Result<Block> {
        self.expect_word("label")?;
        self.label()
    }

    fn block_named(&mut self, token: Token<'a>) -> Result<Block> {
        match *self.scope.slot(token.name()) {
            Local::Block(block) | Local::ForwardBlock(block, _) => Ok(block),
            Local::Unknown => {
                let block = self.f.add_block();
                *self.scope.slot(token.name()) = Local::ForwardBlock(block, self.scope.note_forward(token));
                Ok(block)
            }
            _ => Err(Error::new("expected a label, found a value").at(token.start)),
        }
    }

    /// As `Parser::list`, for items that hold local names.
    #[inline]
    pub fn each_until(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut more = !self.at(close);
        while more {
            item(self)?;
            more = self.eat(b',');
        }
        self.expect(close)
    }
}

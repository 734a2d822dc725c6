//! Reads a function's body: its blocks and local names.

use super::ReadOptions;
use super::lexer::{Kind, Name, Token};
use super::parser::{Parser, redefined, undefined};
use super::repeats::{Line, Step};
use planish_ir::{
    Attachment, Block, Constant, DebugRecord, EntityRef, Error, Function, GlobalId, Metadata, Op, Result, Type, Value,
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
    pub line: Line<'a>,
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
    pub parser: Parser<'a, 'c>,
    pub scope: &'c mut Scope<'a>,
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
        let name = (self.kind() == Kind::Local).then_some(self.lexer.token);
        let inst = match self.repeat(name.as_ref())? {
            Some(inst) => inst,
            None => {
                let Some(inst) = self.new_statement(name.is_some())? else { return Ok(false) };
                inst
            }
        };
        self.scope.offsets.push((inst, start));
        if !self.records.is_empty() {
            self.records.drain(..).for_each(|record| self.f.add_debug_record(inst, record));
        }
        if self.f.ty(inst) != Type::VOID {
            self.define_value(name, inst)?;
        } else if name.is_some() {
            return Err(Error::new("this instruction has no result to name").at(start));
        }
        Ok(self.f.op(inst).is_terminator())
    }

    /// `None` for a call that stands for a debug record.
    #[inline(never)]
    fn new_statement(&mut self, is_named: bool) -> Result<Option<Value>> {
        if is_named {
            self.next();
            self.expect(b'=')?;
        }
        let Some((inst, has_more)) = self.instruction()? else { return Ok(None) };
        if has_more {
            self.attachments(inst)?;
        }
        self.learn(inst);
        Ok(Some(inst))
    }

    /// What follows the comma after an instruction's operands.
    fn attachments(&mut self, inst: Value) -> Result<()> {
        let mut all = SmallVec::<[Attachment; 8]>::new();
        loop {
            let (start, (kind, node)) = (self.start(), self.attachment()?);
            if kind != Word::DBG {
                all.retain(|known| known.0 != kind);
                all.push((kind, if kind == Word::TBAA { crate::upgrade::access_tag(self.cx, node) } else { node }));
            } else if matches!(self.cx.md(node), Metadata::Location { .. }) {
                self.f.set_loc(inst, Some(node));
                self.scope.line.location_starts.push(start);
            } else {
                return Err(Error::new("`!dbg` needs a `DILocation`").at(start));
            }
            if all.len() > Function::MAX_ATTACHMENTS {
                return Err(self.error(format!("an instruction has at most {} attachments", Function::MAX_ATTACHMENTS)));
            }
            if !self.eat(b',') {
                self.f.set_attachments(inst, &all);
                return Ok(());
            }
        }
    }

    #[inline]
    fn define_value(&mut self, token: Option<Token<'a>>, value: Value) -> Result<()> {
        let number = self.scope.next_number;
        if token.is_none_or(|token| token.number == Some(number))
            && let Some(slot @ Local::Unknown) =
                self.scope.numbered.get_mut(number as usize).filter(|_| number < self.scope.dense_limit)
        {
            (*slot, self.scope.next_number) = (Local::Value(value), number + 1);
            return Ok(());
        }
        self.define_any_value(token, value)
    }

    fn define_any_value(&mut self, token: Option<Token<'a>>, value: Value) -> Result<()> {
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
            return self.constant(ty).map(|constant| self.constant_operand(constant));
        }
        let token = self.next();
        let value = self.value_named(token, ty)?;
        self.scope.line.note(Step::Local(ty), token.start, Some(value));
        Ok(value)
    }

    pub fn constant_operand(&mut self, constant: Constant) -> Value {
        let value = self.f.constant(self.parser.cx, constant);
        self.scope.line.note(Step::Constant(constant), 0, Some(value));
        value
    }

    #[inline]
    pub fn value_named(&mut self, token: Token<'a>, ty: Type) -> Result<Value> {
        if let Some(&Local::Value(value)) = token.number.and_then(|number| self.scope.numbered.get(number as usize))
            && self.f.ty(value) == ty
        {
            return Ok(value);
        }
        self.any_value_named(token, ty)
    }

    fn any_value_named(&mut self, token: Token<'a>, ty: Type) -> Result<Value> {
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
        self.scope.line.note(Step::Label, token.start, None);
        self.block_named(token)
    }

    /// `label %name`
    pub fn target(&mut self) -> Result<Block> {
        self.expect_word("label")?;
        self.label()
    }

    pub fn block_named(&mut self, token: Token<'a>) -> Result<Block> {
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

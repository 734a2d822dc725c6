//! Reads attributes and calling conventions.

use super::constants::decimal_words;
use super::lexer::Kind;
use super::parser::{Parser, undefined};
use crate::spelling::{ACCESSES, CONVENTIONS, MEMORY_KINDS, lookup};
use planish_ir::{Attr, AttrList, AttrListId, AttrSet, AttrSetId, CallConv, Error, MemoryEffects, MemoryKind, Result};

/// Where attributes stand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    Value,
    Function,
}

impl Parser<'_, '_> {
    pub fn calling_convention(&mut self) -> Result<CallConv> {
        if self.eat_word("cc") {
            return Ok(CallConv(self.number()?));
        }
        let numbered = |word: &str| word.strip_prefix("cc")?.parse().ok().map(CallConv);
        let may_be_named = |word: &str| word.ends_with("cc") || word.contains('_');
        let recognize = |word| if may_be_named(word) { lookup(CONVENTIONS, word) } else { numbered(word) };
        Ok(self.eat_with(recognize).unwrap_or_default())
    }

    /// The attributes of a parameter or a result.
    #[inline]
    pub fn value_attributes(&mut self) -> Result<AttrSetId> {
        if !matches!(self.kind(), Kind::Word | Kind::String) {
            return Ok(AttrSetId::EMPTY);
        }
        let (start, mut set) = (self.start(), AttrSet::default());
        while self.attribute(&mut set, Position::Value)? {}
        if self.start() == start {
            return Ok(AttrSetId::EMPTY);
        }
        let text = &self.symbols.source[start..self.start()];
        Ok(*self.memo.attr_sets.entry(text).or_insert_with(|| self.cx.intern_attr_set(set)))
    }

    /// The attributes of a function or a call, and the groups that it names.
    pub fn function_attributes(&mut self) -> Result<AttrSetId> {
        let (start, mut set, mut only_group) = (self.start(), AttrSet::default(), None);
        let mut groups = smallvec::SmallVec::<[_; 2]>::new();
        loop {
            if let (Kind::Hash, Some(number)) = (self.kind(), self.lexer.token.number) {
                let token = self.next();
                // As in LLVM, a group that is not defined is empty.
                let Some((members, id)) = self.symbols.attribute_groups.get(&number) else { continue };
                only_group = (token.start == start).then_some(*id);
                groups.push(members);
            } else if self.attribute(&mut set, Position::Function)? {
                only_group = None;
            } else {
                break;
            }
        }
        if self.start() == start {
            return Ok(AttrSetId::EMPTY);
        }
        Ok(only_group.unwrap_or_else(|| {
            groups.iter().for_each(|group| set.merge(group));
            self.cx.intern_attr_set(set)
        }))
    }

    /// What stands between the braces of `attributes #N`.
    pub fn attribute_group(&mut self) -> Result<AttrSet> {
        let mut set = AttrSet::default();
        self.expect(b'{')?;
        while self.attribute(&mut set, Position::Function)? {}
        self.expect(b'}').map(|()| set)
    }

    pub fn intern_attributes(&mut self, list: AttrList) -> AttrListId {
        *self.memo.attr_lists.entry(list).or_insert_with_key(|list| self.cx.intern_attr_list(list.clone()))
    }

    /// Adds one attribute to `set`, and says whether there was one.
    fn attribute(&mut self, set: &mut AttrSet, position: Position) -> Result<bool> {
        if self.kind() == Kind::String {
            let key = self.text()?;
            let value = if self.eat(b'=') { self.text()? } else { String::new() };
            set.set_string(&key, &value);
            return Ok(true);
        }
        if position == Position::Function
            && let Some(effects) = self.eat_with(crate::upgrade::legacy_memory)
        {
            set.memory = set.memory & effects;
            return Ok(true);
        }
        if let Some(attr) = self.eat_with(Attr::from_keyword) {
            return self.keyword_attribute(set, attr).map(|()| true);
        }
        match self.word() {
            "align" if position == Position::Value => {
                self.next();
                set.align = Some(if self.at(b'(') { self.parenthesized(Self::alignment)? } else { self.alignment()? });
            }
            word @ ("dereferenceable" | "dereferenceable_or_null") => {
                self.next();
                let field =
                    if word == "dereferenceable" { &mut set.dereferenceable } else { &mut set.dereferenceable_or_null };
                *field = self.parenthesized(Self::number)?;
            }
            "memory" => {
                self.next();
                set.memory = self.memory_effects()?;
            }
            "range" => {
                self.next();
                self.saw_dialect(19);
                self.parenthesized(|parser| parser.range(set))?;
            }
            word @ ("inalloca" | "preallocated") => return Err(Error::unsupported(word).at(self.start())),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn keyword_attribute(&mut self, set: &mut AttrSet, attr: Attr) -> Result<()> {
        use Attr::*;
        match attr {
            ByVal | ByRef | StructRet | ElementType => {
                set.pointee = Some(self.parenthesized(Self::any_type)?);
                set.add(attr);
            }
            AlignStack if self.eat(b'=') => set.add_with_argument(attr, &self.alignment()?.bytes().to_string()),
            UwTable if !self.at(b'(') => set.add(attr),
            AlignStack | AllocKind | AllocSize | Captures | Initializes | NoFpClass | UwTable | VscaleRange => {
                match (attr, self.raw_argument()?) {
                    (Captures, "none") => set.add(NoCapture),
                    (_, text) => set.add_with_argument(attr, text),
                }
            }
            _ => set.add(attr),
        }
        self.saw_dialect(match attr {
            DeadOnUnwind | Writable => 18,
            Initializes => 19,
            Captures | DeadOnReturn => 21,
            _ => 0,
        });
        Ok(())
    }

    /// The text between parentheses, which may hold more of them.
    fn raw_argument(&mut self) -> Result<&str> {
        self.expect(b'(')?;
        let (start, mut depth) = (self.start(), 0u64);
        while depth > 0 || !self.at(b')') {
            match self.kind() {
                Kind::Mark(b'(') => depth += 1,
                Kind::Mark(b')') => depth -= 1,
                Kind::End | Kind::Invalid => return Err(self.expected("`)`")),
                _ => {}
            }
            self.next();
        }
        Ok(self.symbols.source[start..self.next().start].trim_end())
    }

    fn range(&mut self, set: &mut AttrSet) -> Result<()> {
        let ty = self.value_type()?;
        let mut bounds = [0; 2];
        for (index, bound) in bounds.iter_mut().enumerate() {
            if index == 1 {
                self.expect(b',')?;
            }
            let words = decimal_words(self.expect_kind(Kind::Int, "an integer")?.text, 128);
            *bound = (u128::from(words[1]) << 64 | u128::from(words[0]))
                & u128::MAX >> 128u32.saturating_sub(ty.scalar_bits().max(1));
        }
        if !ty.is_int() {
            return Err(self.error("a range needs an integer type"));
        }
        // It is only a promise, so one about a wider integer can go.
        set.range = (ty.scalar_bits() <= 128).then_some((ty, bounds[0], bounds[1]));
        Ok(())
    }

    fn memory_effects(&mut self) -> Result<MemoryEffects> {
        let mut effects = MemoryEffects::NONE;
        self.expect(b'(')?;
        self.list(b')', |parser| {
            let place = (parser.kind() == Kind::Label).then(|| parser.next());
            let access = parser.expect_with("an access such as `read`", |word| lookup(ACCESSES, word))?;
            effects = match place.map(|place| (place, lookup(MEMORY_KINDS, place.text))) {
                None => MemoryEffects::everywhere(access),
                Some((_, Some(kind))) => {
                    parser.saw_dialect(if kind == MemoryKind::Errno { 21 } else { 0 });
                    effects.with(kind, access)
                }
                Some((place, None)) if place.text.starts_with("target_mem") => {
                    effects | MemoryEffects::only(MemoryKind::Inaccessible, access)
                }
                Some((place, None)) => return Err(undefined("kind of memory", place)),
            };
            Ok(())
        })?;
        Ok(effects)
    }
}

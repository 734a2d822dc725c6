//! Metadata nodes, and the kinds under which they attach to instructions and globals.

use crate::{ConstKind, Constant, Context};
use cranelift_entity::entity_impl;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MdId(u32);
entity_impl!(MdId, "!");

/// An interned word: an attachment kind, a bundle tag, or the name of a debug-info node or field.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Word(u32);
entity_impl!(Word, "word");

macro_rules! known_words {
    ($($name:ident = $text:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum KnownWord { $($name,)* }
        impl Word {
            $(pub const $name: Self = Self(KnownWord::$name as u32);)*
            pub(crate) const KNOWN: &[&str] = &[$($text,)*];
        }
    };
}

known_words! {
    DBG = "dbg", TBAA = "tbaa", PROF = "prof", FPMATH = "fpmath", RANGE = "range", TBAA_STRUCT = "tbaa.struct",
    INVARIANT_LOAD = "invariant.load", ALIAS_SCOPE = "alias.scope", NOALIAS = "noalias", NONTEMPORAL = "nontemporal",
    NONNULL = "nonnull", DEREFERENCEABLE = "dereferenceable", DEREFERENCEABLE_OR_NULL = "dereferenceable_or_null",
    UNPREDICTABLE = "unpredictable", INVARIANT_GROUP = "invariant.group", ALIGN = "align", LOOP = "llvm.loop",
    CALLEES = "callees", ACCESS_GROUP = "llvm.access.group", NOUNDEF = "noundef", ANNOTATION = "annotation",
    JL_ROOTS = "jl_roots",
}

pub type Attachment = (Word, MdId);

/// A `DILocation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub line: u32,
    pub column: u32,
    pub scope: MdId,
    pub inlined_at: Option<MdId>,
    pub implicit: bool,
}

/// The value of a field of a debug-info node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Node(MdId),
    String(Box<[u8]>),
    Unsigned(u64),
    /// Anything else, as it is spelled: `null`, `true`, `-1`, `DW_TAG_member`, `DIFlagA | DIFlagB`.
    Text(Word),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Metadata {
    String(Box<[u8]>),
    Value(Constant),
    Tuple {
        distinct: bool,
        items: Box<[Option<MdId>]>,
    },
    Location {
        distinct: bool,
        location: Location,
    },
    /// Any other debug-info node. The operands of a `DIExpression` have no field names.
    Debug {
        distinct: bool,
        name: Word,
        fields: Box<[(Option<Word>, Field)]>,
    },
}

impl Context {
    pub fn word(&self, text: &str) -> Word {
        Word(self.words.intern_borrowed(text))
    }

    pub fn word_text(&self, word: Word) -> &str {
        self.words.get(word.0)
    }

    #[inline]
    pub fn md(&self, id: MdId) -> &Metadata {
        self.metadata.get(id.0)
    }

    /// A node that is shared with equal nodes made this way. Distinct nodes come from `reserve_md`.
    pub fn intern_md(&self, node: Metadata) -> MdId {
        MdId(self.metadata.intern(node))
    }

    /// The first of `count` consecutive fresh ids. Each must be given to `define_md` before it is read.
    pub fn reserve_md(&self, count: u32) -> MdId {
        MdId(self.metadata.items.reserve(count))
    }

    pub fn define_md(&self, id: MdId, node: Metadata) {
        self.metadata.items.define(id.0, node);
    }

    /// Makes a tuple from `define_md` the one that equal tuples made later are shared with.
    pub fn share_md(&mut self, id: MdId) {
        if matches!(self.md(id), Metadata::Tuple { distinct: false, .. }) {
            self.metadata.adopt(id.0);
        }
    }

    /// One more than the largest id so far.
    pub fn md_count(&self) -> usize {
        self.metadata.items.len() as usize
    }

    pub fn md_tuple(&self, items: impl IntoIterator<Item = MdId>) -> MdId {
        self.intern_md(Metadata::Tuple { distinct: false, items: items.into_iter().map(Some).collect() })
    }

    /// A fresh distinct tuple whose first item is itself, as loop ids and alias scopes are.
    pub fn md_self_tuple(&self, rest: impl IntoIterator<Item = MdId>) -> MdId {
        let id = self.reserve_md(1);
        let items = std::iter::once(id).chain(rest).map(Some).collect();
        self.define_md(id, Metadata::Tuple { distinct: true, items });
        id
    }

    pub fn md_string(&self, text: &str) -> MdId {
        self.intern_md(Metadata::String(text.as_bytes().into()))
    }

    pub fn md_value(&self, constant: Constant) -> MdId {
        self.intern_md(Metadata::Value(constant))
    }

    /// The items of a tuple. Empty for any other node.
    #[inline]
    pub fn md_items(&self, id: MdId) -> &[Option<MdId>] {
        if let Metadata::Tuple { items, .. } = self.md(id) { items } else { &[] }
    }

    #[inline]
    pub fn md_item(&self, id: MdId, index: usize) -> Option<MdId> {
        *self.md_items(id).get(index)?
    }

    pub fn md_as_string(&self, id: MdId) -> Option<&[u8]> {
        if let Metadata::String(text) = self.md(id) { Some(text) } else { None }
    }

    /// An integer of at most 64 bits, zero-extended.
    pub fn md_as_int(&self, id: MdId) -> Option<u64> {
        if let Metadata::Value(Constant { kind: ConstKind::Int(value), .. }) = self.md(id) {
            Some(*value)
        } else {
            None
        }
    }

    pub fn md_as_location(&self, id: MdId) -> Option<&Location> {
        if let Metadata::Location { location, .. } = self.md(id) { Some(location) } else { None }
    }

    /// The name of a debug-info node, such as `DISubprogram`.
    pub fn md_debug_name(&self, id: MdId) -> Option<&str> {
        if let Metadata::Debug { name, .. } = self.md(id) { Some(self.word_text(*name)) } else { None }
    }

    pub fn md_field(&self, id: MdId, field: &str) -> Option<&Field> {
        let Metadata::Debug { fields, .. } = self.md(id) else { return None };
        fields.iter().find(|entry| entry.0.is_some_and(|name| self.word_text(name) == field)).map(|entry| &entry.1)
    }

    /// The value of an entry in `!llvm.module.flags`.
    pub fn module_flag(&self, key: &str) -> Option<MdId> {
        let (_, flags) = self.named_metadata.iter().find(|entry| &*entry.0 == b"llvm.module.flags")?;
        let key_of = |flag: MdId| self.md_as_string(self.md_item(flag, 1)?);
        self.md_item(*flags.iter().find(|&&flag| key_of(flag) == Some(key.as_bytes()))?, 2)
    }
}

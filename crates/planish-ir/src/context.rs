//! Everything in a module but the function bodies.

use crate::append_only::{AppendOnly, Interner};
use crate::types::TypeData;
use crate::{
    AsmId, AttrList, AttrSet, Compound, DataLayout, Global, GlobalId, InlineAsm, Intrinsic, MdId, Metadata, Type, Word,
};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// The oldest major version of LLVM that reads the module's text. The printer keeps to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dialect(pub u8);

/// An `extractvalue` path or a shuffle mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IndexList(u32);

impl IndexList {
    /// In a shuffle mask, a lane that is poison.
    pub const POISON_LANE: u32 = u32::MAX;
}

/// Lists of one small index are the usual case, and need no interning.
static SMALL_INDICES: [u32; 256] = {
    let (mut table, mut index) = ([0; 256], 0);
    while index < table.len() {
        table[index] = index as u32;
        index += 1;
    }
    table
};

/// Everything in a module but the function bodies.
pub struct Context {
    pub layout: DataLayout,
    pub triple: String,
    pub dialect: Dialect,
    pub source_filename: Option<Box<[u8]>>,
    /// The lines of `module asm`.
    pub assembly: Vec<Box<[u8]>>,
    pub named_metadata: Vec<(Box<[u8]>, Vec<MdId>)>,
    pub(crate) types: Interner<TypeData>,
    pub(crate) compounds: Interner<Compound>,
    pub(crate) attr_sets: Interner<AttrSet>,
    pub(crate) attr_lists: Interner<AttrList>,
    pub(crate) metadata: Interner<Metadata>,
    pub(crate) words: Interner<Box<str>>,
    index_lists: Interner<Box<[u32]>>,
    inline_asms: Interner<InlineAsm>,
    pub(crate) globals: AppendOnly<Global>,
    pub(crate) global_order: Vec<GlobalId>,
    pub(crate) global_names: FxHashMap<Box<[u8]>, GlobalId>,
    /// Declared through a shared reference, and not yet in `global_order`.
    pub(crate) staged: Mutex<BTreeMap<Box<[u8]>, GlobalId>>,
    /// Saves mangling a name each time that a pass builds a call.
    pub(crate) declared_intrinsics: Mutex<FxHashMap<(Intrinsic, Type), GlobalId>>,
}

impl Context {
    /// Types are laid out when they are made, so the layout's sizes and alignments cannot change afterwards.
    pub fn new(layout: DataLayout) -> Self {
        let cx = Self {
            layout,
            triple: String::new(),
            dialect: Dialect(17),
            source_filename: None,
            assembly: Vec::new(),
            named_metadata: Vec::new(),
            types: Interner::default(),
            compounds: Interner::default(),
            attr_sets: Interner::default(),
            attr_lists: Interner::default(),
            metadata: Interner::default(),
            words: Interner::default(),
            index_lists: Interner::default(),
            inline_asms: Interner::default(),
            globals: AppendOnly::default(),
            global_order: Vec::new(),
            global_names: FxHashMap::default(),
            staged: Mutex::default(),
            declared_intrinsics: Mutex::default(),
        };
        cx.intern_attr_set(AttrSet::default());
        cx.intern_attr_list(AttrList::default());
        for word in Word::KNOWN {
            cx.word(word);
        }
        cx
    }

    #[inline]
    pub fn index_list(&self, indices: &[u32]) -> IndexList {
        match *indices {
            [index] if (index as usize) < SMALL_INDICES.len() => IndexList(index),
            _ => IndexList(self.index_lists.intern_borrowed(indices) + SMALL_INDICES.len() as u32),
        }
    }

    #[inline]
    pub fn indices(&self, list: IndexList) -> &[u32] {
        match SMALL_INDICES.get(list.0 as usize) {
            Some(index) => std::slice::from_ref(index),
            None => self.index_lists.get(list.0 - SMALL_INDICES.len() as u32),
        }
    }

    pub fn intern_asm(&self, asm: InlineAsm) -> AsmId {
        AsmId::new(self.inline_asms.intern(asm) as usize)
    }

    pub fn asm(&self, id: AsmId) -> &InlineAsm {
        self.inline_asms.get(id.as_u32())
    }
}

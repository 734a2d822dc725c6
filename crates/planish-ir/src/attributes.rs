//! Attributes of functions, results and parameters, and the calling convention that travels with them.

use crate::{Align, Context, Type, keyword_enum};
use cranelift_entity::entity_impl;
use smallvec::SmallVec;
use std::ops::{BitAnd, BitOr};

keyword_enum! {
    /// An attribute that is present or not. `ByVal`, `ByRef`, `StructRet` and `ElementType` come with
    /// [`AttrSet::pointee`], and some others with [`AttrSet::argument`].
    Attr {
        AlignStack = "alignstack", AllocAlign = "allocalign", AllocKind = "allockind", AllocPtr = "allocptr",
        AllocSize = "allocsize", AlwaysInline = "alwaysinline", Builtin = "builtin", ByRef = "byref", ByVal = "byval",
        Captures = "captures", Cold = "cold", Convergent = "convergent", DeadOnReturn = "dead_on_return",
        DeadOnUnwind = "dead_on_unwind", DisableSanitizer = "disable_sanitizer_instrumentation",
        ElementType = "elementtype", Hot = "hot", ImmArg = "immarg", InReg = "inreg", Initializes = "initializes",
        InlineHint = "inlinehint", JumpTable = "jumptable", MinSize = "minsize", MustProgress = "mustprogress",
        Naked = "naked", Nest = "nest", NoAlias = "noalias", NoBuiltin = "nobuiltin", NoCallback = "nocallback",
        NoCapture = "nocapture", NoCfCheck = "nocf_check", NoCreateUndefOrPoison = "nocreateundeforpoison",
        NoDivergenceSource = "nodivergencesource", NoDuplicate = "noduplicate", NoExt = "noext",
        NoFpClass = "nofpclass", NoFree = "nofree", NoImplicitFloat = "noimplicitfloat", NoInline = "noinline",
        NoMerge = "nomerge", NoProfile = "noprofile", NoRecurse = "norecurse", NoRedZone = "noredzone",
        NoReturn = "noreturn", NoSanitizeBounds = "nosanitize_bounds", NoSanitizeCoverage = "nosanitize_coverage",
        NoSync = "nosync", NoUndef = "noundef", NoUnwind = "nounwind", NonLazyBind = "nonlazybind",
        NonNull = "nonnull", NullPointerIsValid = "null_pointer_is_valid", OptDebug = "optdebug",
        OptForFuzzing = "optforfuzzing", OptNone = "optnone", OptSize = "optsize", ReadNone = "readnone",
        ReadOnly = "readonly", Returned = "returned", ReturnsTwice = "returns_twice", SafeStack = "safestack",
        SanitizeAddress = "sanitize_address", SanitizeHwAddress = "sanitize_hwaddress",
        SanitizeMemory = "sanitize_memory", SanitizeThread = "sanitize_thread", ShadowCallStack = "shadowcallstack",
        SignExt = "signext", SkipProfile = "skipprofile", Speculatable = "speculatable",
        SpeculativeLoadHardening = "speculative_load_hardening", Ssp = "ssp", SspReq = "sspreq",
        SspStrong = "sspstrong", StrictFp = "strictfp", StructRet = "sret", SwiftAsync = "swiftasync",
        SwiftError = "swifterror", SwiftSelf = "swiftself", UwTable = "uwtable", VscaleRange = "vscale_range",
        WillReturn = "willreturn", Writable = "writable", WriteOnly = "writeonly", ZeroExt = "zeroext",
    }
}

/// A calling convention, by LLVM's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallConv(pub u16);

impl CallConv {
    pub const C: Self = Self(0);
    pub const FAST: Self = Self(8);
    pub const COLD: Self = Self(9);
    pub const PRESERVE_MOST: Self = Self(14);
    pub const PRESERVE_ALL: Self = Self(15);
    pub const SWIFT: Self = Self(16);
    pub const TAIL: Self = Self(18);
    pub const X86_64_SYSV: Self = Self(78);
}

/// Whether memory may be read, written, both or neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModRef(u8);

impl ModRef {
    pub const NONE: Self = Self(0);
    pub const READ: Self = Self(1);
    pub const WRITE: Self = Self(2);
    pub const READ_WRITE: Self = Self(3);

    pub fn reads(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn writes(self) -> bool {
        self.0 & 2 != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// Reached through pointer arguments.
    Argument,
    /// Out of the module's reach.
    Inaccessible,
    Errno,
    Other,
}

/// The `memory(...)` attribute: a [`ModRef`] for each [`MemoryKind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryEffects(u8);

impl MemoryEffects {
    pub const NONE: Self = Self(0);
    pub const UNKNOWN: Self = Self(0xff);

    pub const fn everywhere(access: ModRef) -> Self {
        Self(access.0 * 0b0101_0101)
    }

    pub const fn only(kind: MemoryKind, access: ModRef) -> Self {
        Self::NONE.with(kind, access)
    }

    pub const fn with(self, kind: MemoryKind, access: ModRef) -> Self {
        let shift = kind as u8 * 2;
        Self(self.0 & !(3 << shift) | access.0 << shift)
    }

    pub fn on(self, kind: MemoryKind) -> ModRef {
        ModRef(self.0 >> (kind as u8 * 2) & 3)
    }

    /// The effect on memory of any kind.
    pub fn any(self) -> ModRef {
        ModRef(u8::from(self.0 & 0x55 != 0) | u8::from(self.0 & 0xaa != 0) << 1)
    }
}

impl Default for MemoryEffects {
    fn default() -> Self {
        Self::UNKNOWN
    }
}

macro_rules! set_operators {
    ($($name:ident),*) => {$(
        impl BitOr for $name {
            type Output = Self;
            fn bitor(self, other: Self) -> Self { Self(self.0 | other.0) }
        }
        impl BitAnd for $name {
            type Output = Self;
            fn bitand(self, other: Self) -> Self { Self(self.0 & other.0) }
        }
    )*};
}
set_operators!(ModRef, MemoryEffects);

/// The attributes of one function, result or parameter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrSet {
    flags: u128,
    pub align: Option<Align>,
    pub dereferenceable: u64,
    pub dereferenceable_or_null: u64,
    pub pointee: Option<Type>,
    pub memory: MemoryEffects,
    /// The integer type, and the half-open, wrapping range.
    pub range: Option<(Type, u128, u128)>,
    /// The text between the parentheses of attributes that planish only carries along. Sorted.
    arguments: Vec<(Attr, Box<str>)>,
    /// Sorted by key.
    strings: Vec<(Box<str>, Box<str>)>,
}

impl AttrSet {
    pub fn of(attrs: &[Attr]) -> Self {
        Self { flags: attrs.iter().fold(0, |flags, &attr| flags | 1 << attr as u32), ..Self::default() }
    }

    #[inline]
    pub fn has(&self, attr: Attr) -> bool {
        self.flags >> attr as u32 & 1 != 0
    }

    pub(crate) fn shares_flag(&self, other: &AttrSet) -> bool {
        self.flags & other.flags != 0
    }

    pub(crate) fn flags_within(&self, other: &AttrSet) -> bool {
        self.flags & !other.flags == 0
    }

    pub fn add(&mut self, attr: Attr) {
        self.flags |= 1 << attr as u32;
    }

    pub fn remove(&mut self, attr: Attr) {
        self.flags &= !(1 << attr as u32);
        self.arguments.retain(|entry| entry.0 != attr);
    }

    pub fn flags(&self) -> impl Iterator<Item = Attr> {
        Attr::ALL.iter().copied().filter(|&attr| self.has(attr))
    }

    pub fn argument(&self, attr: Attr) -> Option<&str> {
        self.arguments.iter().find(|entry| entry.0 == attr).map(|entry| &*entry.1)
    }

    pub fn add_with_argument(&mut self, attr: Attr, text: &str) {
        self.remove(attr);
        self.add(attr);
        self.arguments.push((attr, text.into()));
        self.arguments.sort();
    }

    /// The value of a `"key"="value"` attribute; empty if it has only a key.
    pub fn string(&self, key: &str) -> Option<&str> {
        self.strings.iter().find(|entry| &*entry.0 == key).map(|entry| &*entry.1)
    }

    pub fn strings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.strings.iter().map(|(key, value)| (&**key, &**value))
    }

    pub fn set_string(&mut self, key: &str, value: &str) {
        match self.strings.binary_search_by(|entry| (*entry.0).cmp(key)) {
            Ok(index) => self.strings[index].1 = value.into(),
            Err(index) => self.strings.insert(index, (key.into(), value.into())),
        }
    }

    pub fn remove_string(&mut self, key: &str) {
        self.strings.retain(|entry| &*entry.0 != key);
    }

    /// Adds every attribute of `other`.
    pub fn merge(&mut self, other: &AttrSet) {
        self.flags |= other.flags;
        self.align = self.align.max(other.align);
        self.dereferenceable = self.dereferenceable.max(other.dereferenceable);
        self.dereferenceable_or_null = self.dereferenceable_or_null.max(other.dereferenceable_or_null);
        self.pointee = other.pointee.or(self.pointee);
        self.memory = self.memory & other.memory;
        self.range = other.range.or(self.range);
        other.arguments.iter().for_each(|(attr, text)| self.add_with_argument(*attr, text));
        other.strings().for_each(|(key, value)| self.set_string(key, value));
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct AttrSetId(u32);
entity_impl!(AttrSetId, "attrs");

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct AttrListId(u32);
entity_impl!(AttrListId, "attrlist");

impl AttrSetId {
    pub const EMPTY: Self = Self(0);
}

impl AttrListId {
    /// No attributes, and the C calling convention.
    pub const EMPTY: Self = Self(0);
}

/// The calling convention and all the attributes of a function or a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrList {
    pub conv: CallConv,
    pub function: AttrSetId,
    pub result: AttrSetId,
    /// May be shorter than the parameters: the rest have no attributes.
    pub params: SmallVec<[AttrSetId; 4]>,
}

/// What an attribute set belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttrSlot {
    Function,
    Result,
    Param(usize),
}

impl Context {
    pub fn intern_attr_set(&self, set: AttrSet) -> AttrSetId {
        AttrSetId(self.attr_sets.intern(set))
    }

    pub fn intern_attr_list(&self, mut list: AttrList) -> AttrListId {
        while list.params.last() == Some(&AttrSetId::EMPTY) {
            list.params.pop();
        }
        AttrListId(self.attr_lists.intern(list))
    }

    /// Every list that was ever made, in no fixed order.
    pub fn attr_list_ids(&self) -> impl Iterator<Item = AttrListId> + use<> {
        (0..self.attr_lists.items.len()).map(AttrListId)
    }

    #[inline]
    pub fn attr_set(&self, id: AttrSetId) -> &AttrSet {
        self.attr_sets.get(id.0)
    }

    #[inline]
    pub fn attr_list(&self, id: AttrListId) -> &AttrList {
        self.attr_lists.get(id.0)
    }

    #[inline]
    pub fn attrs(&self, list: AttrListId, slot: AttrSlot) -> &AttrSet {
        let list = self.attr_list(list);
        self.attr_set(match slot {
            AttrSlot::Function => list.function,
            AttrSlot::Result => list.result,
            AttrSlot::Param(index) => list.params.get(index).copied().unwrap_or_default(),
        })
    }

    /// `list` with one of its sets changed by `edit`.
    pub fn edit_attrs(&self, list: AttrListId, slot: AttrSlot, edit: impl FnOnce(&mut AttrSet)) -> AttrListId {
        let mut set = self.attrs(list, slot).clone();
        edit(&mut set);
        let (set, mut list) = (self.intern_attr_set(set), self.attr_list(list).clone());
        match slot {
            AttrSlot::Function => list.function = set,
            AttrSlot::Result => list.result = set,
            AttrSlot::Param(index) => {
                list.params.resize(list.params.len().max(index + 1), AttrSetId::EMPTY);
                list.params[index] = set;
            }
        }
        self.intern_attr_list(list)
    }
}

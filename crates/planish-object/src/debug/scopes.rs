//! Reads debug-info metadata. Nothing has verified it, so any field may be missing or of the wrong kind.

use gimli::DwLang;
use planish_ir::{Context, Field, GlobalId, MdId, Metadata, Word};

/// Longer chains of scopes or of inlined calls are cut, which also ends cycles.
pub(super) const MAX_CHAIN: usize = 2000;

pub(super) struct Nodes<'a> {
    pub cx: &'a Context,
    subprogram: Word,
    file: Word,
    scope: Word,
    name: Word,
    linkage_name: Word,
    line: Word,
    scope_line: Word,
    unit: Word,
}

/// What the entry of a subprogram says.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Subprogram<'a> {
    pub name: &'a [u8],
    pub linkage_name: &'a [u8],
    pub file: Option<MdId>,
    pub line: u32,
}

impl<'a> Nodes<'a> {
    pub fn new(cx: &'a Context) -> Self {
        let [subprogram, file, scope, name, linkage_name, line, scope_line, unit] =
            ["DISubprogram", "file", "scope", "name", "linkageName", "line", "scopeLine", "unit"]
                .map(|text| cx.word(text));
        Self { cx, subprogram, file, scope, name, linkage_name, line, scope_line, unit }
    }

    fn field(&self, id: MdId, name: Word) -> Option<&'a Field> {
        let Metadata::Debug { fields, .. } = self.cx.md(id) else { return None };
        fields.iter().find(|entry| entry.0 == Some(name)).map(|entry| &entry.1)
    }

    fn node(&self, id: MdId, name: Word) -> Option<MdId> {
        if let Field::Node(node) = self.field(id, name)? { Some(*node) } else { None }
    }

    fn number(&self, id: MdId, name: Word) -> Option<u32> {
        if let Field::Unsigned(number) = self.field(id, name)? { (*number).try_into().ok() } else { None }
    }

    fn spelled(&self, id: MdId, name: &str) -> Option<&'a str> {
        if let Field::Text(word) = self.cx.md_field(id, name)? { Some(self.cx.word_text(*word)) } else { None }
    }

    /// Up to the first zero byte, where DWARF's strings end.
    fn text_of(field: Option<&Field>) -> &[u8] {
        let Some(Field::String(text)) = field else { return b"" };
        text.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    pub fn text(&self, id: Option<MdId>, name: &str) -> &'a [u8] {
        Self::text_of(id.and_then(|id| self.cx.md_field(id, name)))
    }

    pub fn file_of(&self, scope: MdId) -> Option<MdId> {
        self.node(scope, self.file)
    }

    /// The subprogram and compile unit of a function that asks for debug info.
    pub fn description_of(&self, function: GlobalId) -> Option<(MdId, MdId)> {
        let (_, subprogram) = *self.cx.global(function).attachments.iter().find(|entry| entry.0 == Word::DBG)?;
        let unit = self.node(subprogram, self.unit)?;
        self.spelled(unit, "emissionKind").is_some_and(|kind| kind != "NoDebug").then_some((subprogram, unit))
    }

    /// Julia makes an equal compile unit for each function.
    pub fn is_same_source(&self, first: MdId, second: MdId) -> bool {
        first == second
            || (self.file_of(first) == self.file_of(second)
                && self.spelled(first, "language") == self.spelled(second, "language"))
    }

    pub fn language(&self, unit: MdId) -> u16 {
        const STANDARD: std::ops::Range<u16> = 1..0x50;
        let name = self.spelled(unit, "language");
        let named = STANDARD.into_iter().find(|&code| name.is_some() && DwLang(code).static_string() == name);
        named.unwrap_or(gimli::DW_LANG_C99.0)
    }

    fn outwards(&self, scope: MdId) -> impl Iterator<Item = MdId> {
        std::iter::successors(Some(scope), |&scope| self.node(scope, self.scope)).take(MAX_CHAIN)
    }

    /// The subprogram that a lexical block is in.
    pub fn subprogram_around(&self, scope: MdId) -> MdId {
        let is_subprogram =
            |&id: &MdId| matches!(self.cx.md(id), Metadata::Debug { name, .. } if *name == self.subprogram);
        self.outwards(scope).find(is_subprogram).unwrap_or(scope)
    }

    pub fn subprogram(&self, id: MdId) -> Subprogram<'a> {
        let [name, linkage_name] = [self.name, self.linkage_name].map(|field| Self::text_of(self.field(id, field)));
        let name = [name, linkage_name].into_iter().find(|name| !name.is_empty()).unwrap_or(b"?");
        Subprogram { name, linkage_name, file: self.file_of(id), line: self.number(id, self.line).unwrap_or(0) }
    }

    /// The line that the prologue belongs to.
    pub fn opening_line(&self, subprogram: MdId) -> u32 {
        self.number(subprogram, self.scope_line).or(self.number(subprogram, self.line)).unwrap_or(0)
    }

    /// The names of the namespaces and types around a subprogram, innermost first.
    pub fn qualifiers(&self, subprogram: MdId) -> Vec<&'a [u8]> {
        let qualifies = |&id: &MdId| matches!(self.cx.md_debug_name(id), Some("DINamespace" | "DICompositeType"));
        let names =
            self.outwards(subprogram).skip(1).take_while(qualifies).map(|id| Self::text_of(self.field(id, self.name)));
        names.filter(|name| !name.is_empty()).collect()
    }
}

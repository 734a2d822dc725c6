//! Which section each thing goes in.

use crate::writer::Writer;
use object::write::SectionId;
use object::{SectionFlags, SectionKind, elf};
use planish_ir::{ComdatKind, Global};
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Contents {
    Code,
    ReadOnly,
    /// Constant once the loader has relocated it.
    Relocated,
    Writable,
    Zeroed,
    ThreadLocal,
    ThreadLocalZeroed,
    ExceptionTables,
    Constructors,
    Destructors,
}

impl Contents {
    fn describe(self) -> (&'static str, SectionKind, u32) {
        const WRITE: u32 = elf::SHF_WRITE;
        match self {
            Self::Code => (".text", SectionKind::Text, elf::SHF_EXECINSTR),
            Self::ReadOnly => (".rodata", SectionKind::ReadOnlyData, 0),
            Self::Relocated => (".data.rel.ro", SectionKind::Data, WRITE),
            Self::Writable => (".data", SectionKind::Data, WRITE),
            Self::Zeroed => (".bss", SectionKind::UninitializedData, WRITE),
            Self::ThreadLocal => (".tdata", SectionKind::Tls, WRITE | elf::SHF_TLS),
            Self::ThreadLocalZeroed => (".tbss", SectionKind::UninitializedTls, WRITE | elf::SHF_TLS),
            Self::ExceptionTables => (".gcc_except_table", SectionKind::ReadOnlyData, 0),
            Self::Constructors => (".init_array", SectionKind::Elf(elf::SHT_INIT_ARRAY), WRITE),
            Self::Destructors => (".fini_array", SectionKind::Elf(elf::SHT_FINI_ARRAY), WRITE),
        }
    }

    pub fn takes_no_room(self) -> bool {
        matches!(self, Self::Zeroed | Self::ThreadLocalZeroed)
    }

    /// Linkers and loaders know some sections by name, whatever is put in them.
    fn of_named_section(self, name: &[u8]) -> Self {
        let is_named = |contents: &Self| {
            let rest = name.strip_prefix(contents.describe().0.as_bytes());
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(b"."))
        };
        match self {
            Self::Zeroed | Self::ThreadLocalZeroed if is_named(&self) => self,
            Self::Code => self,
            Self::ThreadLocal | Self::ThreadLocalZeroed => Self::ThreadLocal,
            // One section may hold constants and variables side by side.
            _ => {
                let fixed = [Self::Constructors, Self::Destructors].into_iter().find(is_named);
                fixed.unwrap_or(if self == Self::ReadOnly && is_named(&self) { self } else { Self::Writable })
            }
        }
    }
}

/// Its name, contents and group.
pub(crate) type SectionKey<'a> = (Cow<'a, [u8]>, Contents, Option<&'a [u8]>);

/// The comdat whose copies the linker picks one of.
fn group_of(global: &Global) -> Option<&[u8]> {
    global.comdat.as_ref().filter(|comdat| comdat.kind != ComdatKind::NoDeduplicate).map(|comdat| &*comdat.name)
}

impl<'a> Writer<'a> {
    pub fn shared_section(&mut self, contents: Contents) -> SectionId {
        self.section((contents.describe().0.as_bytes().into(), contents, None))
    }

    /// The section of a global itself, and what it turns out to hold.
    pub fn own_section(&mut self, global: &'a Global, contents: Contents) -> (SectionId, Contents) {
        match global.section.as_deref().filter(|name| !name.is_empty() && !name.contains(&0)) {
            Some(name) => {
                let contents = contents.of_named_section(name);
                (self.section((name.into(), contents, group_of(global))), contents)
            }
            None => (self.section_beside(global, contents), contents),
        }
    }

    /// A section that the linker keeps or drops together with `global`.
    pub fn section_beside(&mut self, global: &'a Global, contents: Contents) -> SectionId {
        let apart = if global.is_function() { self.options.function_sections } else { self.options.data_sections };
        if !apart && group_of(global).is_none() {
            return self.shared_section(contents);
        }
        let name = [contents.describe().0.as_bytes(), b".", &global.name].concat();
        self.section((name.into(), contents, group_of(global)))
    }

    /// The section of constructors or destructors with this priority that go with `owner`.
    pub fn priority_section(&mut self, contents: Contents, priority: u64, owner: Option<&'a Global>) -> SectionId {
        const DEFAULT_PRIORITY: u64 = 65535;
        let base = contents.describe().0;
        let name = if priority >= DEFAULT_PRIORITY { base.into() } else { format!("{base}.{priority:05}") };
        self.section((name.into_bytes().into(), contents, owner.and_then(group_of)))
    }

    fn section(&mut self, key: SectionKey<'a>) -> SectionId {
        *self.sections.entry(key).or_insert_with_key(|(name, contents, group)| {
            let (_, kind, flags) = contents.describe();
            let id = self.object.add_section(Vec::new(), name.to_vec(), kind);
            let sh_flags = u64::from(elf::SHF_ALLOC | flags | if group.is_some() { elf::SHF_GROUP } else { 0 });
            self.object.section_mut(id).flags = SectionFlags::Elf { sh_flags };
            if let Some(group) = group {
                self.groups.entry(group).or_default().push(id);
            }
            id
        })
    }
}

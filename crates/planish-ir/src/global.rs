//! Functions, variables and aliases, as the rest of the module sees them.

use crate::{Align, Attachment, AttrListId, Constant, Context, Intrinsic, Type, keyword_enum};
use cranelift_entity::entity_impl;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

keyword_enum! {
    Linkage {
        External = "external", Private = "private", Internal = "internal",
        AvailableExternally = "available_externally", LinkOnce = "linkonce", LinkOnceOdr = "linkonce_odr",
        Weak = "weak", WeakOdr = "weak_odr", Common = "common", Appending = "appending", ExternWeak = "extern_weak",
    }
}

keyword_enum! { Visibility { Default = "default", Hidden = "hidden", Protected = "protected", } }
keyword_enum! { UnnamedAddr { Local = "local_unnamed_addr", Global = "unnamed_addr", } }
keyword_enum! { DllStorage { Import = "dllimport", Export = "dllexport", } }

keyword_enum! {
    TlsModel {
        GeneralDynamic = "generaldynamic", LocalDynamic = "localdynamic", InitialExec = "initialexec",
        LocalExec = "localexec",
    }
}

keyword_enum! {
    ComdatKind {
        Any = "any", ExactMatch = "exactmatch", Largest = "largest", NoDeduplicate = "nodeduplicate",
        SameSize = "samesize",
    }
}

impl Linkage {
    /// Invisible outside the module.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }

    /// The linker may pick another definition that behaves differently.
    pub fn is_interposable(self) -> bool {
        matches!(self, Self::LinkOnce | Self::Weak | Self::Common | Self::ExternWeak)
    }

    /// This very definition is the one that runs, so facts inferred from its body hold.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::External | Self::Private | Self::Internal)
    }

    /// May be dropped when nothing in the module uses it.
    pub fn is_discardable(self) -> bool {
        self.is_local() || matches!(self, Self::LinkOnce | Self::LinkOnceOdr | Self::AvailableExternally)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Comdat {
    pub name: Box<[u8]>,
    pub kind: ComdatKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GlobalKind {
    /// `defined` says whether the module has, or had until it was emitted, a body for it.
    Function {
        defined: bool,
        personality: Option<Constant>,
        gc: Option<Box<str>>,
    },
    Variable {
        init: Option<Constant>,
        constant: bool,
        externally_initialized: bool,
    },
    Alias(Constant),
    /// An indirect function, with its resolver.
    IFunc(Constant),
}

#[derive(Clone, Debug)]
pub struct Global {
    /// Unique in the module; change it with [`Context::rename_global`].
    pub name: Box<[u8]>,
    /// The text gave it a number, not a name, so `name` is made up.
    pub unnamed: bool,
    pub kind: GlobalKind,
    /// The function type, or the type of what the variable holds.
    pub ty: Type,
    /// A function's attributes and calling convention.
    pub attrs: AttrListId,
    pub intrinsic: Option<Intrinsic>,
    pub address_space: u32,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll_storage: Option<DllStorage>,
    pub dso_local: bool,
    pub unnamed_addr: Option<UnnamedAddr>,
    pub tls: Option<TlsModel>,
    pub align: Option<Align>,
    pub section: Option<Box<[u8]>>,
    pub code_model: Option<Box<str>>,
    pub comdat: Option<Comdat>,
    pub attachments: Vec<Attachment>,
}

impl Global {
    /// An external global with nothing else set.
    pub fn new(name: impl AsRef<[u8]>, ty: Type, kind: GlobalKind) -> Self {
        let name = name.as_ref();
        let is_declared_function = matches!(kind, GlobalKind::Function { defined: false, .. });
        Self {
            intrinsic: is_declared_function.then(|| Intrinsic::from_name(name)).flatten(),
            name: name.into(),
            unnamed: false,
            kind,
            ty,
            attrs: AttrListId::EMPTY,
            address_space: 0,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dll_storage: None,
            dso_local: false,
            unnamed_addr: None,
            tls: None,
            align: None,
            section: None,
            code_model: None,
            comdat: None,
            attachments: Vec::new(),
        }
    }

    /// The declaration of an external function.
    pub fn function(name: impl AsRef<[u8]>, ty: Type, attrs: AttrListId) -> Self {
        Self { attrs, ..Self::new(name, ty, GlobalKind::Function { defined: false, personality: None, gc: None }) }
    }

    /// A private constant whose address does not matter, such as a lookup table.
    pub fn private_constant(name: impl AsRef<[u8]>, init: Constant) -> Self {
        let kind = GlobalKind::Variable { init: Some(init), constant: true, externally_initialized: false };
        Self { linkage: Linkage::Private, unnamed_addr: Some(UnnamedAddr::Global), ..Self::new(name, init.ty, kind) }
    }

    pub fn display_name(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.name)
    }

    pub fn is_function(&self) -> bool {
        matches!(self.kind, GlobalKind::Function { .. })
    }

    pub fn is_declaration(&self) -> bool {
        matches!(self.kind, GlobalKind::Function { defined: false, .. } | GlobalKind::Variable { init: None, .. })
    }

    /// Whether references are sure to resolve inside the linked object that holds this module.
    pub fn binds_locally(&self) -> bool {
        let hidden = self.visibility != Visibility::Default;
        self.linkage != Linkage::ExternWeak && (self.dso_local || hidden || self.linkage.is_local())
    }

    /// The value that a constant variable is sure to hold.
    pub fn constant_value(&self) -> Option<Constant> {
        match self.kind {
            GlobalKind::Variable { init, constant: true, externally_initialized: false } => {
                init.filter(|_| !self.linkage.is_interposable())
            }
            _ => None,
        }
    }

    /// The constant that the global refers to: its initializer, aliasee, resolver or personality.
    pub fn operand(&self) -> Option<Constant> {
        match self.kind {
            GlobalKind::Function { personality: operand, .. } | GlobalKind::Variable { init: operand, .. } => operand,
            GlobalKind::Alias(operand) | GlobalKind::IFunc(operand) => Some(operand),
        }
    }

    pub fn operand_mut(&mut self) -> Option<&mut Constant> {
        match &mut self.kind {
            GlobalKind::Function { personality: operand, .. } | GlobalKind::Variable { init: operand, .. } => {
                operand.as_mut()
            }
            GlobalKind::Alias(operand) | GlobalKind::IFunc(operand) => Some(operand),
        }
    }
}

impl Context {
    #[inline]
    pub fn global(&self, id: GlobalId) -> &Global {
        self.globals.get(id.0)
    }

    pub fn global_mut(&mut self, id: GlobalId) -> &mut Global {
        self.globals.get_mut(id.0)
    }

    /// The globals in module order, without those that are only staged.
    pub fn global_ids(&self) -> &[GlobalId] {
        &self.global_order
    }

    /// One more than the largest id so far.
    pub fn global_count(&self) -> usize {
        self.globals.len() as usize
    }

    /// Staged globals are not found: whether another thread has staged one yet must not matter.
    pub fn find_global(&self, name: impl AsRef<[u8]>) -> Option<GlobalId> {
        self.global_names.get(name.as_ref()).copied()
    }

    /// Adds a global at the end of the module, with a suffix on its name if that is taken.
    pub fn add_global(&mut self, mut global: Global) -> GlobalId {
        self.adopt_staged();
        global.name = self.unused_name(&global.name);
        let name = global.name.clone();
        let id = GlobalId(self.globals.push(global));
        self.global_names.insert(name, id);
        self.global_order.push(id);
        id
    }

    pub fn move_global_to_end(&mut self, id: GlobalId) {
        self.global_order.retain(|&other| other != id);
        self.global_order.push(id);
    }

    fn unused_name(&self, wanted: &[u8]) -> Box<[u8]> {
        let suffixed = (1u32..).map(|n| [wanted, format!(".{n}").as_bytes()].concat());
        let mut names = std::iter::once(wanted.to_vec()).chain(suffixed);
        names.find(|name| self.find_global(name).is_none()).expect("some suffix is unused").into()
    }

    /// Renames a global, with a suffix if the name is taken.
    pub fn rename_global(&mut self, id: GlobalId, name: &[u8]) {
        self.adopt_staged();
        let old = std::mem::take(&mut self.global_mut(id).name);
        self.global_names.remove(&old);
        let name = self.unused_name(name);
        self.global_names.insert(name.clone(), id);
        self.global_mut(id).name = name;
        self.global_mut(id).unnamed = false;
    }

    /// The global called `name`, staged from `make` if there is none. This is how function passes declare things,
    /// so all callers that use one name must make the same global.
    pub fn declare(&self, name: impl AsRef<[u8]>, make: impl FnOnce() -> Global) -> GlobalId {
        let name = name.as_ref();
        self.find_global(name).unwrap_or_else(|| {
            let mut staged = self.staged.lock().expect("no thread panicked");
            if let Some(&id) = staged.get(name) {
                return id;
            }
            let id = GlobalId(self.globals.push(make()));
            staged.insert(name.into(), id);
            id
        })
    }

    /// The function called `name`, declared with this type and no attributes if there is none.
    pub fn declare_function(&self, name: &str, ty: Type) -> GlobalId {
        self.declare(name, || Global::function(name, ty, AttrListId::EMPTY))
    }

    /// Appends the staged globals to the module in order of name, which no thread timing affects.
    pub fn adopt_staged(&mut self) {
        for (name, id) in std::mem::take(self.staged.get_mut().expect("no thread panicked")) {
            self.global_names.insert(name, id);
            self.global_order.push(id);
        }
    }

    pub(crate) fn retain_globals(&mut self, mut keep: impl FnMut(GlobalId) -> bool) {
        self.adopt_staged();
        self.declared_intrinsics = Default::default();
        self.global_order.retain(|&id| keep(id) || self.global_names.remove(&self.globals.get(id.0).name).is_none());
    }
}

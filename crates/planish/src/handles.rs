//! The names that callers hold for parts of a module. Each carries its owner's stamp, so a stray one is noticed.

use planish_ir as ir;
use planish_ir::EntityRef;
use std::sync::atomic::{AtomicU64, Ordering};

/// The message of the rule that a caller broke.
pub(crate) type Checked<T> = Result<T, String>;

/// Tells apart the modules, and the function bodies, of one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stamp(u64);

impl Stamp {
    /// Of scalar types, which serve any module, and of what a failed builder gives.
    pub const NONE: Self = Self(0);

    pub fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// What a builder gives once it has failed.
pub(crate) trait Placeholder {
    fn placeholder() -> Self;
}

impl Placeholder for () {
    fn placeholder() {}
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident($inner:ty) $stray:literal)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(Stamp, $inner);

        impl $name {
            pub(crate) fn new(owner: Stamp, inner: $inner) -> Self {
                Self(owner, inner)
            }

            pub(crate) fn open(self, owner: Stamp) -> Checked<$inner> {
                if self.0 == owner { Ok(self.1) } else { Err($stray.into()) }
            }
        }

        impl Placeholder for $name {
            fn placeholder() -> Self {
                Self(Stamp::NONE, <$inner>::new(0))
            }
        }
    )*};
}

handles! {
    /// A parameter, a constant or an instruction of one function.
    Value(ir::Value) "a value belongs to another function"
    /// A basic block of one function.
    Block(ir::Block) "a block belongs to another function"
    /// A mutable local variable. [`Builder::finish`](crate::Builder::finish) turns it into SSA values.
    Variable(ir::Value) "a variable belongs to another function"
    /// An open region that keeps objects alive, from [`Builder::preserve`](crate::Builder::preserve).
    Preserved(ir::Value) "a preserve region belongs to another function"
    /// A function or a piece of data of one module.
    Symbol(ir::GlobalId) "a symbol belongs to another module"
    /// A kind of memory, from [`Module::alias_class`](crate::Module::alias_class).
    AliasClass(ir::MdId) "an alias class belongs to another module"
}

impl Symbol {
    pub(crate) fn resolve(self, module: Stamp, cx: &ir::Context) -> Checked<ir::GlobalId> {
        let id = self.open(module)?;
        let is_live = cx.find_global(&cx.global(id).name) == Some(id);
        if is_live { Ok(id) } else { Err("a symbol was removed by a pass".into()) }
    }
}

/// The type of a value. The constants serve any module; [`Module::struct_type`](crate::Module::struct_type) and
/// [`Module::array_type`](crate::Module::array_type) make the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(Stamp, ir::Type);

impl Type {
    /// The result of a function that gives nothing.
    pub const VOID: Self = Self(Stamp::NONE, ir::Type::VOID);
    /// One bit, which takes a byte in memory.
    pub const BOOL: Self = Self(Stamp::NONE, ir::Type::I1);
    /// An 8-bit integer. Integers have no sign: operations do.
    pub const I8: Self = Self(Stamp::NONE, ir::Type::I8);
    /// A 16-bit integer.
    pub const I16: Self = Self(Stamp::NONE, ir::Type::I16);
    /// A 32-bit integer.
    pub const I32: Self = Self(Stamp::NONE, ir::Type::I32);
    /// A 64-bit integer.
    pub const I64: Self = Self(Stamp::NONE, ir::Type::I64);
    /// A 128-bit integer.
    pub const I128: Self = Self(Stamp::NONE, ir::Type::I128);
    /// IEEE single precision.
    pub const F32: Self = Self(Stamp::NONE, ir::Type::FLOAT);
    /// IEEE double precision.
    pub const F64: Self = Self(Stamp::NONE, ir::Type::DOUBLE);
    /// An address that the collector does not follow.
    pub const PTR: Self = Self(Stamp::NONE, ir::Type::PTR);
    /// A reference to a collected object, which planish roots wherever it is live. It needs a
    /// [`Runtime`](crate::Runtime).
    pub const REF: Self = Self(Stamp::NONE, ir::Type::TRACKED);

    pub(crate) fn new(module: Stamp, ty: ir::Type) -> Self {
        Self(if ty.is_aggregate() { module } else { Stamp::NONE }, ty)
    }

    pub(crate) fn open(self, module: Stamp) -> Checked<ir::Type> {
        if [module, Stamp::NONE].contains(&self.0) {
            Ok(self.1)
        } else {
            Err("a type belongs to another module".into())
        }
    }

    /// For a type that a value can have.
    pub(crate) fn open_sized(self, module: Stamp, cx: &ir::Context) -> Checked<ir::Type> {
        let ty = self.open(module)?;
        if cx.is_sized(ty) { Ok(ty) } else { Err(format!("no value has type {}", cx.type_name(ty))) }
    }
}

impl Placeholder for Type {
    fn placeholder() -> Self {
        Self::VOID
    }
}

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}
pub(crate) use require;

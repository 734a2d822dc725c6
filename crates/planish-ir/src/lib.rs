//! The SSA IR of planish, with LLVM's semantics. Internal to planish.
//!
//! A [`Module`] is a [`Context`] (types, constants, attributes, metadata and globals) and the [`Function`] bodies.
//! The context only grows through a shared reference, so functions can be transformed in parallel. Ids that come
//! from the context depend on thread timing: compare them for equality, but never let them decide an order.

mod append_only;
mod attributes;
mod builder;
mod constant;
mod context;
mod dominators;
mod effects;
mod error;
mod function;
mod global;
mod intrinsic;
mod layout;
mod metadata;
mod module;
mod op;
mod reach;
mod types;
mod verify;

pub use attributes::*;
pub use builder::Builder;
pub use constant::*;
pub use context::{Context, Dialect, IndexList};
pub use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
pub use dominators::{DomTree, reverse_post_order};
pub use error::{Error, Result};
pub use function::*;
pub use global::*;
pub use intrinsic::Intrinsic;
pub use layout::{Align, DataLayout};
pub use metadata::*;
pub use module::{BodyReader, Module, PendingBody};
pub use op::*;
pub use reach::Reach;
pub use types::*;
pub use verify::{Fault, Verdict, check_function, check_global, check_types, verify_function, verify_module};

/// Declares a fieldless enum together with the keyword that spells each variant in LLVM's text.
macro_rules! keyword_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $keyword:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name { $($variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn keyword(self) -> &'static str {
                match self { $(Self::$variant => $keyword,)* }
            }

            pub fn from_keyword(word: &str) -> Option<Self> {
                match word { $($keyword => Some(Self::$variant),)* _ => None }
            }
        }
    };
}
pub(crate) use keyword_enum;

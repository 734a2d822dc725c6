//! An optimizer, back end and JIT for LLVM IR, in pure Rust.
//!
//! This crate is planish's only public one. The other `planish-*` crates are internal, and change without notice.
//!
//! ```
//! use planish::{Jit, Module, Operator, Options, Signature, Type};
//!
//! let module = Module::new("example")?;
//! let square = module.declare_function("square", &Signature::new(&[Type::I64], Type::I64))?;
//! let b = module.define(square)?;
//! b.ret(Some(b.binary(Operator::Mul, b.param(0), b.param(0))));
//! b.finish()?;
//!
//! let mut jit = Jit::new()?;
//! jit.add(module, &Options::default())?;
//! // SAFETY: the type is the function's, and `jit` outlives the call.
//! let square: extern "C" fn(i64) -> i64 = unsafe { jit.function("square")? };
//! assert_eq!(square(12), 144);
//! # Ok::<(), planish::Error>(())
//! ```
//!
//! | to | use |
//! |---|---|
//! | build code | [`Module`], [`Builder`], [`Signature`], [`Data`] |
//! | call C, or be called by it | [`Signature::c`], [`CType`] |
//! | have a collector and exceptions | [`Runtime`], [`Builder::allocate`], [`Builder::enter_try`] |
//! | read LLVM's IR | [`optimize`], [`compile`], [`Module::parse`] |
//! | choose the pipeline | [`Options`], [`Level`], [`Tuning`] |
//! | add passes and analyses | [`Plugins`], [`ExtensionPoint`], [`Editor`] |
//! | run code | [`Jit`] |
#![warn(missing_docs)]

mod builder;
mod c_abi;
mod driver;
mod emission;
mod error;
mod handles;
mod history;
mod jit;
mod module;
mod options;
mod passes;
mod pipeline;
mod plugins;
mod runtime;
mod schedules;
mod signature;
mod targets;

pub use builder::{Builder, Comparison, Conversion, Operator};
pub use c_abi::CType;
pub use driver::{Output, compile, optimize, optimize_at_level};
pub use emission::{CodeOptions, FileType, Progress, RegisterAllocator, RelocationModel, StageBoundary};
pub use error::Error;
pub use handles::{AliasClass, Block, Preserved, Symbol, Type, Value, Variable};
pub use jit::Jit;
pub use module::{Attribute, Data, Module};
pub use options::{Diagnostics, ExtensionPoint, Level, Library, Options, Tuning};
pub use passes::describe_passes;
pub use plugins::{Analysis, Editor, Loop, Plugins, View};
pub use runtime::Runtime;
pub use signature::Signature;

#[cfg(doctest)]
#[doc = include_str!("../tutorial.md")]
struct Tutorial;

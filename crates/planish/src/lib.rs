//! An optimizer and back end for LLVM IR, in pure Rust.
//!
//! This crate is planish's only public one. The other `planish-*` crates are internal, and change without notice.
//!
//! ```
//! let source = "define i32 @same(i32 %x) {\n  ret i32 %x\n}\n";
//! let optimized = planish::optimize(source, &planish::Options::default())?;
//! assert!(optimized.product().contains("ret i32 %x"));
//! # Ok::<(), planish::Error>(())
//! ```
#![warn(missing_docs)]

mod driver;
mod emission;
mod error;
mod history;
mod options;
mod passes;
mod pipeline;
mod schedules;
mod targets;

pub use driver::{Output, compile, optimize, optimize_at_level};
pub use emission::*;
pub use error::Error;
pub use options::{Diagnostics, ExtensionPoint, Level, Options};
pub use passes::describe_passes;

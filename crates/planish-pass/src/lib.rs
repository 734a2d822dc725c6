//! Runs passes: caches analyses, skips what need not run, and lets users watch. Internal to planish.
//!
//! A pass does not say what it changed or preserved. Every edit advances the function's version, and an analysis is
//! valid for the version it was computed at, so no pass can leave a stale one behind by forgetting.

mod analyses;
mod environment;
mod instrument;
mod manager;
mod registry;
mod stream;
mod syntax;

pub use analyses::{Analyses, Analysis, DependsOn};
pub use environment::{AliasHook, Environment, Hooks, InlineHook, Remark};
pub use instrument::{Instrumentation, PassFilter, Printer};
pub use manager::{FunctionPass, FunctionPipeline, ModulePass, ModulePipeline};
pub use registry::{Params, PassInfo, Scheduled};
pub use stream::{Stream, Streamable};
pub use syntax::{Element, parse_pipeline};

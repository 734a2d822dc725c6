//! What loop transforms share: the adaptor that runs them, the forms that they rely on, and ways to copy loops.

mod adaptor;
mod checks;
mod closed;
mod copies;
mod expand;
mod hints;
mod simplified;

pub use adaptor::{LoopAdaptor, LoopContext, LoopPass};
pub use checks::{Check, is_failure};
pub use closed::{close_loop, close_values, fold_trivial_phis};
pub use copies::{copyable_size, fold_blocks, inst_size, version_loop};
pub use expand::Expander;
pub use hints::{Hints, set_odds};
pub use planish_analysis::control::SimpleLoop;
pub use simplified::{for_each_innermost_loop, simplify_loops};

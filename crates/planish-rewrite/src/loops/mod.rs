//! What loop transforms share: the adaptor that runs them, and the forms that they rely on.

mod adaptor;
mod simplified;

pub use adaptor::{LoopAdaptor, LoopContext, LoopPass};
pub use simplified::{SimpleLoop, simplify_loops};

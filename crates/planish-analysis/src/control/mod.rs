//! The shape of control flow: loops, frequencies and post-dominators.

mod frequencies;
mod loops;
mod post_dominators;

pub use frequencies::{BlockFrequencies, branch_weights};
pub use loops::{Loop, Loops};
pub use post_dominators::PostDominators;

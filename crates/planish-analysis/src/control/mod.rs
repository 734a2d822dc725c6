//! The shape of control flow: loops, how values evolve in them, frequencies and post-dominators.

mod evolution;
mod frequencies;
mod loops;
mod post_dominators;
mod simple_loop;

pub use evolution::{Atom, Compound, Evolution, ExitCount, Linear, Recurrence};
pub use frequencies::{BlockFrequencies, branch_weights};
pub use loops::{Loop, Loops};
pub use post_dominators::PostDominators;
pub use simple_loop::SimpleLoop;

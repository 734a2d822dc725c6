//! Removes what selection and allocation leave in excess.

mod moves;
mod repeats;
mod ssa;

pub use moves::drop_redundant_moves;
pub use repeats::share_repeats;
pub use ssa::run;

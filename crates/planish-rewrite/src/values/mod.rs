//! Folding, cloning and SSA repair.

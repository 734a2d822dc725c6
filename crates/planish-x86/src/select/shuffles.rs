//! Shuffles.

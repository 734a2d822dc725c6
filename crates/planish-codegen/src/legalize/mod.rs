//! Rewrites the IR until a target can select all of it.

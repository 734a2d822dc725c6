//! The planish command.

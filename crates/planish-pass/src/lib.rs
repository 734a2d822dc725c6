//! The pass manager. Internal to planish.

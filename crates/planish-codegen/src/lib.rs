//! The target-independent back end. Internal to planish.

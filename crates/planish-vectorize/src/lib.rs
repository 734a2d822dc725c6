//! The vectorizers. Internal to planish.

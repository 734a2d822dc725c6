//! Julia's passes. Internal to planish.

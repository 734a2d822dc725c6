//! Interprocedural transforms. Internal to planish.

//! Scalar transforms. Internal to planish.

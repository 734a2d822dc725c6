//! Loop transforms. Internal to planish.

//! Analyses of functions and modules. Internal to planish.

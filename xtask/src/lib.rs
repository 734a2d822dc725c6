//! Automation for developing planish.

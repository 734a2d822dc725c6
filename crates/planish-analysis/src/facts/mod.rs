//! What is true of values, memory and calls.

//! Reads and writes LLVM IR. Internal to planish.

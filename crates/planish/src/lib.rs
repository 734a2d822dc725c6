//! A fast optimizer and back end for LLVM IR.

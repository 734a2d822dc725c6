//! Rewrites a function so that a target can select it one instruction at a time.
//!
//! First operations that the target lacks are expanded into others, at any type. Then values of other than the legal
//! types are split into *parts*. The legal types are `i1`, `i8` to `i64`, pointers, the scalar floats, and vectors of
//! `i8` to `i64`, `float` or `double` that fill a register.
//!
//! The result is in *legalized form*, which the verifier does not accept, because it adds these to the IR:
//!
//! - Arguments, calls, returns, landing pads, `cmpxchg`, the overflow intrinsics, and wide `add`, `sub` and `icmp` keep
//!   their types. They take a [`joined_parts`] where they took a split value, and their users are all [`part_index`].
//! - A `mul` from two `i64` to `i128` is the full product, signed if it has `nsw`.
//! - A mask is a vector of integers that are zero or all ones. Vector compares give one, and `select` and the masked
//!   intrinsics take one. A `bitcast` of a mask to `i64` gathers a bit from each lane.
//! - A vector cast reads or writes only the low lanes of its longer side. A vector `trunc` halves the lanes of its two
//!   operands, which with `nsw` fit already. `half` lanes are spelled `i16`, and pointer lanes `i64`.
//! - A float of more than 64 bits can be cast to and from `<2 x i64>`.
//! - A `switch` has one `i64` operand, which indexes its successors.
//! - A result that does not fit the return registers is stored through an `Op::Arg` after the last parameter.

mod accesses;
mod branches;
mod chains;
mod edges;
mod expand;
mod parts;
mod schedule;
mod shape;
mod slots;
mod split;
mod switches;

pub use parts::{AbiPart, abi_parts, is_legal_scalar, joined_parts, part_index};

use planish_ir::{Builder, CallConv, Context, Function, Holds, Intrinsic, Result, Type, Value};

/// What a target can select, given the CPU features of one function.
pub trait Legality {
    /// The widest vector to compute with, in bytes. The narrowest is 16.
    fn vector_bytes(&self) -> u32;

    fn vector_registers(&self) -> usize;

    /// The widest vector that calls pass in one register.
    fn argument_vector_bytes(&self) -> u32;

    /// The longest vector of `i1` that calls pass in vector registers.
    fn argument_mask_lanes(&self) -> u32 {
        self.argument_vector_bytes()
    }

    /// Asked of intrinsics, atomic updates, conversions of `half`, and operations on vectors of any length. The
    /// integers involved have legal widths, but for atomics.
    fn selects(&self, f: &Function, cx: &Context, inst: Value) -> bool;

    /// The widest `cmpxchg`.
    fn atomic_bytes(&self) -> u64;

    fn returns_in_registers(&self, conv: CallConv, parts: &[AbiPart]) -> bool;

    /// Builds what `va_arg` does.
    fn next_variadic_argument(&self, b: &mut Builder, list: Value, ty: Type) -> Result<Value>;

    /// The parts in which calls pass a vector, and how many. A part is a register with some or all of the lanes, which
    /// may be widened, or it is a scalar with one lane.
    fn vector_argument(&self, ty: Type) -> (AbiPart, usize) {
        parts::widened_or_by_lane(ty, self.argument_vector_bytes(), self.argument_mask_lanes())
    }

    /// Whether unsigned `i32` and `i64` convert to and from `float` and `double` as signed ones do.
    fn converts_unsigned(&self) -> bool {
        false
    }

    /// Whether a sequentially consistent store is one instruction, and not an exchange.
    fn has_ordered_stores(&self) -> bool {
        false
    }

    /// Whether a vector cast that widens had best read its lanes from memory.
    fn widens_from_memory(&self) -> bool {
        true
    }

    /// Whether a reduction of a vector of this type is selected whole.
    fn reduces(&self, _: Intrinsic, _: Type) -> bool {
        false
    }

    /// Whether code that was just written can run without a call to `__clear_cache`.
    fn has_coherent_caches(&self) -> bool {
        true
    }
}

pub fn legalize(f: &mut Function, cx: &Context, target: &dyn Legality, optimize: bool) -> Result<()> {
    if optimize {
        slots::share_slots(f, cx);
    }
    edges::isolate_special_edges(f, cx);
    expand::expand_operations(f, cx, target, optimize)?;
    if [Holds::Aggregate, Holds::OddInt, Holds::Vector].iter().any(|&what| f.may_hold(what)) {
        split::split_values(f, cx, target)?;
    }
    if optimize {
        shape::shape(f, cx, target);
    }
    Ok(())
}

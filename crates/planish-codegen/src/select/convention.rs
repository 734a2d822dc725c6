//! The terms in which a target describes its calling conventions.

use crate::legalize::AbiPart;
use crate::mir::{Reg, RegSet, Slot};
use planish_ir::{Align, Attr, AttrSet, CallConv, Context, Result, Type, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Reg(Reg),
    /// An offset among the stack arguments.
    Stack(u64),
    /// A stack of registers, as the x87 has. Only results go there.
    FloatStack,
}

pub fn uses_int_registers(ty: Type) -> bool {
    ty.is_int() || ty.is_ptr()
}

/// What arguments have taken so far.
#[derive(Clone, Copy, Default)]
pub struct Taken {
    pub ints: u8,
    pub vectors: u8,
    pub stack: u64,
    pub stack_align: Align,
}

impl Taken {
    pub fn on_stack(&mut self, size: u64, align: Align) -> u64 {
        let (word, offset) = (Align::of(8), align.max(Align::of(8)).round_up(self.stack));
        (self.stack, self.stack_align) = (offset.saturating_add(word.round_up(size)), self.stack_align.max(align));
        offset
    }

    /// The offset and size of the copy that a `byval` argument is.
    pub fn by_value(&mut self, cx: &Context, attrs: &AttrSet) -> Option<(u64, u64)> {
        let ty = attrs.pointee.filter(|_| attrs.has(Attr::ByVal))?;
        let size = cx.size_of(ty);
        Some((self.on_stack(size.max(1), attrs.align.unwrap_or_else(|| cx.align_of(ty))), size))
    }
}

/// Hands out the places of a call's arguments, in order.
pub trait Convention {
    const CALLEE_SAVED: RegSet;
    /// The register of `swiftself`.
    const CONTEXT: Reg;
    /// What a variadic `musttail` call passes on besides the argument registers.
    const FORWARDED: Reg;
    /// Where a landing pad finds the exception and its selector.
    const EXCEPTION: [Reg; 2];
    /// Whether a function that is given the address for its result returns that.
    const RETURNS_ADDRESS: bool;
    /// Whether an `i1` result with `zeroext` is as the target keeps its own.
    const TRUSTS_EXTENDED_BITS: bool = true;

    fn new(cx: &Context, conv: CallConv) -> Self;

    fn check(conv: CallConv, all_callers_are_ours: bool) -> Result<()>;

    /// `None` if the result does not fit the registers.
    fn result_locations(conv: CallConv, parts: &[AbiPart]) -> Option<SmallVec<[Location; 4]>>;

    /// The argument registers that are not taken, each with its type and its offset in a variadic save area.
    fn unnamed_registers(named: Taken) -> impl Iterator<Item = (Reg, Type, i32)>;

    fn taken(&mut self) -> &mut Taken;

    fn result_address(&mut self) -> Location;

    fn next(&mut self, part: AbiPart, attrs: &AttrSet) -> Location;
}

pub(super) struct Parameter {
    pub arg: Value,
    pub part: usize,
    pub location: Location,
    /// What to load if it is on the stack, or `None` if the argument is the address of its location.
    pub loaded: Option<Type>,
}

#[derive(Default)]
pub struct Entry {
    pub conv: CallConv,
    pub(super) parameters: SmallVec<[Parameter; 6]>,
    /// Where the address for a result in memory arrives, and the register that keeps it to be returned.
    pub result_address: Option<(Reg, Reg)>,
    /// What the named parameters use.
    pub named: Taken,
    /// A tail call puts its arguments on the stack.
    pub overwrites_arguments: bool,
    pub save_area: Option<Slot>,
    /// The `swiftself` argument, if it stays in its register throughout.
    pub pinned: Option<Value>,
    /// The registers that a variadic `musttail` call passes on, each with the one that keeps it meanwhile.
    pub forwarded: Vec<(Reg, Reg)>,
}

impl Entry {
    pub fn returns_address(&self) -> bool {
        self.result_address.is_some() && self.conv != CallConv::SWIFT
    }

    /// The argument that arrives in a register.
    pub fn argument_in(&self, reg: Reg) -> Option<Value> {
        self.parameters.iter().find(|parameter| parameter.location == Location::Reg(reg)).map(|parameter| parameter.arg)
    }
}

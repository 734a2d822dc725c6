//! What the stack frames of all targets have in common.

mod shrink_wrap;

pub use shrink_wrap::ShrinkWrap;

use crate::mir::Slot;
use planish_ir::{Align, Attr, AttrSet, Error, Result};

pub const STACK_ALIGN: Align = Align::of(16);
pub const PAGE: u32 = 4096;
/// Leaves room in a 32-bit displacement for an offset into a slot.
pub(crate) const MAX_FRAME: u64 = 1 << 30;

pub fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_FRAME { Err(Error::unsupported("a stack frame of more than 1 GiB")) } else { Ok(()) }
}

/// What selection finds that a function needs of its frame.
#[derive(Clone, Copy, Default)]
pub struct FrameNeeds {
    pub has_frame_pointer: bool,
    /// The stack pointer moves after the prologue.
    pub is_dynamic: bool,
    pub has_calls: bool,
    pub may_use_red_zone: bool,
    pub probes: bool,
    /// The largest alignment that an `alloca` or an outgoing argument asks for.
    pub align: Align,
    pub outgoing: u32,
    /// The slot that must lie above all others: the stack protector's.
    pub guard: Option<Slot>,
}

impl FrameNeeds {
    pub fn is_realigned(&self) -> bool {
        self.align > STACK_ALIGN
    }

    pub fn has_base_pointer(&self) -> bool {
        self.is_realigned() && self.is_dynamic
    }

    /// Adds what the function's attributes ask for.
    pub(crate) fn heed(&mut self, attrs: &AttrSet) {
        let asked =
            attrs.string("frame-pointer").is_some_and(|kind| kind != "none" && (kind != "non-leaf" || self.has_calls));
        self.has_frame_pointer |= asked || self.is_dynamic || self.is_realigned();
        self.may_use_red_zone = !attrs.has(Attr::NoRedZone);
        self.probes = attrs.string("probe-stack").is_some();
    }
}

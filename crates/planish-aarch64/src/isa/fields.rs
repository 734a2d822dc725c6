//! How operands go into an instruction's word, and come out again.

use super::Parts;
use super::immediates::{bit_mask, expand_bit_mask};

/// The variants of an address.
pub mod mode {
    pub const OFFSET: u8 = 0;
    /// The offset is added to the base register, and then that is the address.
    pub const PRE_INDEXED: u8 = 1;
    /// The base register is the address, and then the offset is added to it.
    pub const POST_INDEXED: u8 = 2;
    /// Plus an `extension` of the index, which is shifted left by the immediate.
    pub const INDEXED: u8 = 8;
}

/// The variants of a shifted register.
pub mod shift {
    pub const LEFT: u8 = 0;
    pub const RIGHT: u8 = 1;
    pub const ARITHMETIC: u8 = 2;
    pub const ROTATE: u8 = 3;
}

/// The variant of a register of which `bytes` are extended.
pub const fn extension(bytes: u8, signed: bool) -> u8 {
    bytes.trailing_zeros() as u8 + if signed { 4 } else { 0 }
}

/// How a register is spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Of the instruction's size. Number 31 is zero.
    Int,
    IntOrSp,
    W,
    X,
    /// Wide enough for a lane.
    LaneInt,
    Pointer,
    /// Of the instruction's size.
    Float,
    /// Of the size in the variant.
    Scalar,
    Vector,
    /// All 16 bytes, in lanes of twice the variant.
    Widened,
    List,
}

/// A `u8` is a position in the word, and a second one a width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Reg(Style, u8),
    Text(&'static str),
    Number(u8, u8),
    /// The immediate is the amount, and the variant the kind, up to this one.
    Shift(u8),
    /// A register, with its `extension` in the variant, shifted left by the immediate.
    Extended,
    /// Twelve bits, which are shifted left by twelve if they must be, or if the variant is not zero.
    Addend,
    BitMask,
    /// Sixteen bits, shifted left by the variant.
    Halfword,
    LeftShift,
    RightShift,
    BitPosition,
    /// The immediate is the field's lowest bit, and the variant its width.
    TakenBits,
    PlacedBits,
    /// The low half of the variant.
    Condition,
    InverseCondition,
    /// The high half of the variant.
    Flags,
    /// The immediate is the distance in bytes.
    Target(u8, u8),
    /// A register, and the bit of it that the variant names.
    TestedBit,
    /// Left for a relocation to fill.
    Page,
    /// A base register and maybe an index. The variant is the `mode`.
    Address,
    PairAddress,
    /// The immediate is a float in eight bits.
    SmallFloat,
    SmallFloats,
    ShiftedByte,
    /// Each byte of the immediate is zero or all ones.
    ByteMask,
    LanesLeft,
    LanesRight,
    /// A register, and the lane of it in the immediate's lowest four bits.
    Lane(u8),
    /// As `Lane`, with the next four bits.
    SourceLane,
}

/// NEON has an immediate byte in two pieces.
fn scatter(byte: u32) -> u32 {
    (byte >> 5) << 16 | (byte & 31) << 5
}

/// Whether an offset fits the twelve bits that count in units of the access.
fn is_scaled_offset(offset: i64, size: u8) -> bool {
    offset % i64::from(size) == 0 && (0..4096).contains(&(offset / i64::from(size)))
}

/// Whether an offset fits the nine bits that count in bytes.
pub fn is_unscaled_offset(offset: i64) -> bool {
    (-256..256).contains(&offset)
}

pub fn is_single_offset(offset: i64, size: u8) -> bool {
    is_unscaled_offset(offset) || is_scaled_offset(offset, size)
}

pub fn is_pair_offset(offset: i64, size: u8) -> bool {
    offset % i64::from(size) == 0 && (-64..64).contains(&(offset / i64::from(size)))
}

impl Field {
    /// `next` gives the registers in order.
    #[inline]
    pub(super) fn encode(self, parts: &Parts, mut next: impl FnMut() -> u32) -> u32 {
        let (size, variant, number) = (u32::from(parts.size), u32::from(parts.variant), parts.immediate as u32);
        let (top, lowered) = ((8 * size).wrapping_sub(1), || number.wrapping_neg() % (8 * size));
        match self {
            Self::Reg(_, at) => next() << at,
            Self::Text(_) | Self::Page => 0,
            Self::Number(at, _) => number << at,
            Self::Shift(_) => variant << 22 | number << 10,
            Self::Extended => next() << 16 | variant << 13 | number << 10,
            Self::Addend if number > 0xfff || variant != 0 => 1 << 22 | (number >> 12) << 10,
            Self::Addend | Self::BitPosition => number << 10,
            Self::BitMask => bit_mask(parts.immediate, parts.size).expect("selection checks the mask") << 10,
            Self::Halfword => (variant / 16) << 21 | number << 5,
            Self::LeftShift => lowered() << 16 | (top - number) << 10,
            Self::RightShift => number << 16 | top << 10,
            Self::TakenBits => number << 16 | (number + variant - 1) << 10,
            Self::PlacedBits => lowered() << 16 | (variant - 1) << 10,
            Self::Condition => (variant & 15) << 12,
            Self::InverseCondition => (variant ^ 1) << 12,
            Self::Flags => variant >> 4,
            Self::Target(at, width) => (number >> 2 & ((1 << width) - 1)) << at,
            Self::TestedBit => next() | (variant / 32) << 31 | (variant % 32) << 19,
            Self::Address => {
                let (base, unscaled) = (next() << 5, (number & 0x1ff) << 12);
                base | match parts.variant {
                    mode::OFFSET if is_scaled_offset(parts.immediate, parts.size) => 1 << 24 | (number / size) << 10,
                    mode::OFFSET => unscaled,
                    mode::PRE_INDEXED => unscaled | 3 << 10,
                    mode::POST_INDEXED => unscaled | 1 << 10,
                    _ => 1 << 21 | next() << 16 | (variant & 7) << 13 | u32::from(number != 0) << 12 | 2 << 10,
                }
            }
            Self::PairAddress => {
                [2, 3, 1][variant as usize] << 23 | (number >> size.ilog2() & 0x7f) << 15 | next() << 5
            }
            Self::SmallFloat => number << 13,
            Self::SmallFloats => scatter(number),
            Self::ShiftedByte => {
                let bytes = number.trailing_zeros() % 32 / 8;
                bytes << 13 | scatter(number >> (8 * bytes))
            }
            Self::ByteMask => scatter((0..8).map(|byte| ((parts.immediate >> (8 * byte)) as u32 & 1) << byte).sum()),
            Self::LanesLeft => (8 * variant + number) << 16,
            Self::LanesRight => (16 * variant - number) << 16,
            Self::Lane(at) => next() << at | ((number & 15) * variant) << 17,
            Self::SourceLane => next() << 5 | ((number >> 4) * variant) << 11,
        }
    }

    /// Adds to `parts`, which has the size and the variant of the shape. `None` if the bits mean nothing.
    pub(super) fn decode(self, word: u32, parts: &mut Parts, regs: &mut Vec<u8>) -> Option<()> {
        let bits = |at: u8, width: u8| i64::from(word >> at & ((1 << width) - 1));
        let signed = |at: u8, width: u8| bits(at, width) << (64 - width) >> (64 - width);
        let (width, lane) = (8 * i64::from(parts.size), i64::from(parts.variant));
        let below = |value: i64, limit: i64| (0..limit).contains(&value).then_some(value);
        let (rotation, last, byte) = (bits(16, 6), bits(10, 6), bits(16, 3) << 5 | bits(5, 5));
        let mut take = |at: u8| regs.push(bits(at, 5) as u8);
        let (mut variant, mut immediate) = (lane, parts.immediate);
        match self {
            Self::Reg(_, at) => take(at),
            Self::Text(_) | Self::Page => {}
            Self::Number(at, width) => immediate = bits(at, width),
            Self::Shift(most) => (variant, immediate) = (below(bits(22, 2), i64::from(most) + 1)?, below(last, width)?),
            Self::Extended => {
                take(16);
                (variant, immediate) = (bits(13, 3), below(bits(10, 3), 5)?);
            }
            Self::Addend => (variant, immediate) = (bits(22, 1), bits(10, 12) << (12 * bits(22, 1))),
            Self::BitMask => immediate = expand_bit_mask(bits(10, 13) as u32, parts.size)?,
            Self::Halfword => (variant, immediate) = (below(16 * bits(21, 2), width)?, bits(5, 16)),
            Self::LeftShift => immediate = below(width - 1 - last, width)?,
            Self::RightShift => immediate = below(rotation, width)?,
            Self::BitPosition => immediate = below(last, width)?,
            Self::TakenBits => (variant, immediate) = (below(below(last, width)? - rotation, width)? + 1, rotation),
            Self::PlacedBits => (variant, immediate) = (below(last, rotation)? + 1, width - below(rotation, width)?),
            Self::Condition => variant |= below(bits(12, 4), 14)?,
            Self::InverseCondition => variant = below(bits(12, 4), 14)? ^ 1,
            Self::Flags => variant = bits(0, 4) << 4,
            Self::Target(at, width) => immediate = 4 * signed(at, width),
            Self::TestedBit => {
                take(0);
                variant = bits(31, 1) << 5 | bits(19, 5);
            }
            Self::Address => {
                take(5);
                (variant, immediate) = match (bits(24, 1), bits(10, 2)) {
                    (1, _) => (mode::OFFSET.into(), bits(10, 12) * width / 8),
                    (_, 0) => (mode::OFFSET.into(), signed(12, 9)),
                    (_, 1) => (mode::POST_INDEXED.into(), signed(12, 9)),
                    (_, 3) => (mode::PRE_INDEXED.into(), signed(12, 9)),
                    _ => {
                        take(16);
                        let extension = Some(bits(13, 3)).filter(|extension| matches!(extension, 2 | 3 | 6))?;
                        (i64::from(mode::INDEXED) + extension, bits(12, 1) * i64::from(parts.size.ilog2()))
                    }
                };
            }
            Self::PairAddress => {
                take(5);
                let modes = [None, Some(mode::POST_INDEXED), Some(mode::OFFSET), Some(mode::PRE_INDEXED)];
                (variant, immediate) = (modes[bits(23, 2) as usize]?.into(), signed(15, 7) * width / 8);
            }
            Self::SmallFloat => immediate = bits(13, 8),
            Self::SmallFloats => immediate = byte,
            Self::ShiftedByte => immediate = byte << (8 * (bits(13, 2) % lane)),
            Self::ByteMask => immediate = (0..8).fold(0, |mask, bit| mask | ((byte >> bit & 1) * 0xff) << (8 * bit)),
            Self::LanesLeft => immediate = bits(16, 7) - 8 * lane,
            Self::LanesRight => immediate = 16 * lane - bits(16, 7),
            Self::Lane(at) => {
                take(at);
                immediate = bits(17, 4) / lane;
            }
            Self::SourceLane => {
                take(5);
                immediate |= (bits(11, 4) / lane) << 4;
            }
        }
        (parts.variant, parts.immediate) = (variant as u8, immediate);
        Some(())
    }
}

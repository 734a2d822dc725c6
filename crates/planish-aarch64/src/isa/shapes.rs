//! How an instruction's size and variant go into its word.

use super::Parts;

/// The bits of an atomic instruction's variant.
pub const ACQUIRES: u8 = 1;
pub const RELEASES: u8 = 2;

/// For vectors, the size is 8 or 16 bytes and the variant is the size of a lane. A `u8` is the set of sizes allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Not an instruction of the machine: the encoder expands it.
    Pseudo,
    Fixed,
    /// Of 4 or 8 bytes.
    Word,
    /// As `Word`, with the size in a second bit too.
    WordTwice,
    /// The variant is a condition, which is part of the name.
    Conditional,
    Access(u8),
    /// An `Access` with these bits for acquiring and releasing.
    Ordered(u8, u8),
    FloatAccess,
    FloatPair,
    Precision,
    /// The variant is the size of the source.
    TwoPrecisions,
    /// The size is the integer's, and the variant the float's.
    WordAndPrecision,
    /// Lanes make no difference.
    Bytes,
    Lanes(u8),
    Across,
    FloatLanes,
    ShiftedLanes,
    /// The next three work between one half of a register, the upper if the size is 16, and lanes twice as wide.
    Half,
    FloatHalf,
    ShiftedHalf,
    /// The rest are always of 16 bytes.
    Whole(u8),
    Element(u8),
    LoadedLanes,
    Always(u8),
}

fn log(size: u8) -> u32 {
    size.trailing_zeros()
}

fn precision(size: u8) -> u32 {
    if size == 2 { 3 } else { u32::from(size == 8) }
}

impl Shape {
    #[inline]
    pub(super) fn encode(self, &Parts { size, variant, .. }: &Parts) -> u32 {
        let (is_long, whole) = (u32::from(size == 8), u32::from(size == 16) << 30);
        match self {
            Self::Pseudo | Self::Fixed | Self::Always(_) => 0,
            Self::Word => is_long << 31,
            Self::WordTwice => is_long << 31 | is_long << 22,
            Self::Conditional => variant.into(),
            Self::Access(_) => log(size) << 30,
            Self::Ordered(acquires, releases) => {
                log(size) << 30
                    | u32::from(variant & ACQUIRES != 0) << acquires
                    | u32::from(variant & RELEASES != 0) << releases
            }
            Self::FloatAccess => (log(size) % 4) << 30 | (log(size) / 4) << 23,
            Self::FloatPair => (log(size) - 2) << 30,
            Self::Precision => is_long << 22,
            Self::TwoPrecisions => precision(variant) << 22 | precision(size) << 15,
            Self::WordAndPrecision => is_long << 31 | precision(variant) << 22,
            Self::Bytes | Self::ShiftedLanes | Self::ShiftedHalf => whole,
            Self::Lanes(_) | Self::Across | Self::Half => whole | log(variant) << 22,
            Self::FloatLanes => whole | u32::from(variant == 8) << 22,
            Self::FloatHalf => whole | u32::from(variant == 4) << 22,
            Self::Whole(_) => log(variant) << 22,
            Self::Element(_) => u32::from(variant) << 16,
            Self::LoadedLanes => log(variant) << 10,
        }
    }

    /// The size and the variant, if they are allowed.
    pub(super) fn decode(self, word: u32) -> Option<(u8, u8)> {
        let (bit, power) = (|at: u8| (word >> at & 1) as u8, |at: u8| 1u8 << (word >> at & 3));
        let among = |allowed: u8, size: u8| (allowed & size != 0).then_some(size);
        let precision = |at: u8| [Some(4), Some(8), None, Some(2)][word as usize >> at & 3];
        let (int, float, vector) = (4 << bit(31), 4 << bit(22), 8 << bit(30));
        let several = |lane: u8| (lane < vector).then_some((vector, lane));
        let shifted = || (word >> 19 & 15).checked_ilog2().map(|log| 1u8 << log);
        Some(match self {
            Self::Pseudo => return None,
            Self::Fixed => (8, 0),
            Self::Word | Self::WordTwice => (int, 0),
            Self::Conditional => (0, Some(word as u8 & 15).filter(|&condition| condition < 14)?),
            Self::Access(allowed) => (among(allowed, power(30))?, 0),
            Self::Ordered(acquires, releases) => (power(30), bit(acquires) * ACQUIRES + bit(releases) * RELEASES),
            Self::FloatAccess => (if bit(23) == 1 { 16 } else { power(30) }, 0),
            Self::FloatPair => (among(1 | 2 | 4, power(30))? * 4, 0),
            Self::Precision => (float, 0),
            Self::TwoPrecisions => Some((precision(15)?, precision(22)?)).filter(|sizes| sizes.0 != sizes.1)?,
            Self::WordAndPrecision => (int, float),
            Self::Bytes => (vector, 1),
            Self::Lanes(allowed) => several(among(allowed, power(22))?)?,
            Self::Across => (4 * power(22) <= vector).then_some((vector, power(22)))?,
            Self::FloatLanes => several(float)?,
            Self::ShiftedLanes => several(shifted()?)?,
            Self::Half => (vector, among(1 | 2 | 4, power(22))?),
            Self::FloatHalf => (vector, float / 2),
            Self::ShiftedHalf => (vector, among(1 | 2 | 4, shifted()?)?),
            Self::Whole(allowed) => (16, among(allowed, power(22))?),
            Self::Element(allowed) => (16, among(allowed, 1 << (word >> 16 | 16).trailing_zeros())?),
            Self::LoadedLanes => (16, power(10)),
            Self::Always(lane) => (16, lane),
        })
    }
}

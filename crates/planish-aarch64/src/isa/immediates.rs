//! Which constants fit an instruction, and how the others are made.

use super::A;
use smallvec::SmallVec;

/// Whether `add` or `sub` can add it.
#[inline]
pub fn is_addend(value: i64) -> bool {
    let magnitude = value.unsigned_abs();
    magnitude & !0xfff == 0 || magnitude & !0xfff000 == 0
}

/// The encoding of the low `size` bytes, if they repeat one rotated run of ones.
pub fn bit_mask(value: i64, size: u8) -> Option<u32> {
    let value = if size == 8 { value as u64 } else { u64::from(value as u32) * 0x1_0000_0001 };
    let starts = value & !value.rotate_left(1);
    let runs = Some(starts.count_ones()).filter(|runs| runs.is_power_of_two())?;
    let period = 64 / runs;
    let (rotation, ones) = (starts.trailing_zeros().wrapping_neg() % period, value.count_ones() / runs);
    (value.rotate_left(period) == value)
        .then(|| (period / 64) << 12 | rotation << 6 | ((2 * period).wrapping_neg() % 64) | (ones - 1))
}

pub(super) fn expand_bit_mask(encoding: u32, size: u8) -> Option<i64> {
    let period = 1 << ((encoding >> 12) << 6 | (!encoding % 64)).checked_ilog2()?;
    let run = u64::MAX >> (63 - encoding % period);
    let value =
        (0..64 / period).fold(0, |value, index| value | run << (index * period)).rotate_right(encoding >> 6 & 63);
    let value = if size == 8 { value as i64 } else { i64::from(value as u32) };
    bit_mask(value, size).map(|_| value)
}

/// The eight bits that stand for a float of `size` bytes, if any do.
pub fn small_float(bits: u64, size: u8) -> Option<i64> {
    let (value, kept) = match size {
        4 => (f32::from_bits(bits as u32).into(), bits >> 19),
        _ => (f64::from_bits(bits), bits >> 48),
    };
    let byte = i64::from(value < 0.0) << 7 | (kept & 0x7f) as i64;
    (expand_small_float(byte) == value).then_some(byte)
}

pub(super) fn expand_small_float(byte: i64) -> f64 {
    let magnitude = ((16 + byte % 16) << ((byte >> 4 & 7) ^ 4)) as f64 / 128.0;
    if byte < 0x80 { magnitude } else { -magnitude }
}

/// One of the instructions that make an integer.
pub struct Step {
    pub op: A,
    pub size: u8,
    pub shift: u8,
    pub immediate: i64,
}

pub fn steps_for(value: i64) -> SmallVec<[Step; 4]> {
    let size = if u32::try_from(value).is_ok() { 4 } else { 8 };
    let halfwords = || (0..8 * size).step_by(16).map(move |shift| (shift, value >> shift & 0xffff));
    let others_than = |filler: i64| halfwords().filter(move |halfword| halfword.1 != filler);
    let (first, filler) =
        if others_than(0xffff).count() < others_than(0).count() { (A::Movn, 0xffff) } else { (A::Movz, 0) };
    let mut pieces = others_than(filler);
    let (shift, immediate) = pieces.next().unwrap_or((0, filler));
    let mut steps = SmallVec::new();
    steps.push(Step { op: first, size, shift, immediate: immediate ^ filler });
    steps.extend(pieces.map(|(shift, immediate)| Step { op: A::Movk, size, shift, immediate }));
    if steps.len() > 1 && bit_mask(value, size).is_some() {
        steps.clear();
        steps.push(Step { op: A::OrrImm, size, shift: 0, immediate: value });
    }
    steps
}

/// The instruction that fills both halves of a vector with `word`, with its lane size and immediate.
pub fn vector_fill(word: u64) -> Option<(A, u8, i64)> {
    if word.to_le_bytes().iter().all(|&byte| byte == 0 || byte == 0xff) {
        return Some((A::MoviMask, 8, word as i64));
    }
    let repeated = |lane: u8, word: u64| {
        (word.rotate_left(8 * u32::from(lane)) == word).then_some(word & u64::MAX >> (64 - 8 * lane))
    };
    let one_byte = |(op, lane, word): (A, u8, u64)| {
        let value = repeated(lane, word).filter(|value| value >> (value.trailing_zeros() & 56) <= 0xff)?;
        Some((op, lane, value as i64))
    };
    let float = |(op, lane): (A, u8)| Some((op, lane, small_float(repeated(lane, word)?, lane)?));
    let shifted = [
        (A::MoviBytes, 1, word),
        (A::MoviHalves, 2, word),
        (A::MvniHalves, 2, !word),
        (A::MoviWords, 4, word),
        (A::MvniWords, 4, !word),
    ];
    shifted
        .into_iter()
        .find_map(one_byte)
        .or_else(|| [(A::FmovFloats, 4), (A::FmovDoubles, 8)].into_iter().find_map(float))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_are_as_many_bit_masks_as_runs_and_rotations() {
        let count = |size: u8| {
            (0..1 << 13)
                .filter(|&code| expand_bit_mask(code, size).and_then(|mask| bit_mask(mask, size)) == Some(code))
                .count()
        };
        assert_eq!((count(4), count(8)), (1302, 5334));
        assert_eq!([0, -1, 5, 0x0f0f_0f0f].map(|value| bit_mask(value, 8)), [None; 4]);
    }

    #[test]
    fn the_steps_make_their_integer() {
        let halfwords = [0, 1, 0x00ff, 0x8000, 0xffff];
        for index in 0..625 {
            let value = (0..4).fold(0i64, |value, place| value << 16 | halfwords[index / 5usize.pow(place) % 5]);
            let made = steps_for(value).iter().fold(0, |made, step| {
                let result = match step.op {
                    A::Movn => !(step.immediate << step.shift),
                    A::Movk => made & !(0xffff << step.shift) | step.immediate << step.shift,
                    _ => step.immediate << step.shift,
                };
                if step.size == 4 { i64::from(result as u32) } else { result }
            });
            assert_eq!(made, value);
        }
    }

    #[test]
    fn small_floats_run_from_an_eighth_to_31() {
        let fits = |value: f64| small_float(value.to_bits(), 8);
        assert_eq!([0.125, 1.0, -2.0, 31.0].map(fits), [0x40, 0x70, 0x80, 0x3f].map(Some));
        assert_eq!([0.0, 0.1, 32.0, f64::NAN].map(fits), [None; 4]);
        assert_eq!(small_float(1.5f32.to_bits().into(), 4), Some(0x78));
    }
}

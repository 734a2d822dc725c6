//! Shuffles, as patterns of bytes. Each step looks for one instruction, or else splits the pattern into easier ones.

use super::Selector;
use super::emit::{Shape, Source};
use super::vectors::{UNPACK_LOW, by_lane};
use crate::opcodes::X;
use planish_codegen::legalize::Legality;
use planish_codegen::mir::Reg;
use planish_codegen::select::{Select, bytes, read, splat_source, tied};
use planish_ir::{BinOp, IndexList, Op, Value};
use planish_target::Feature;
use smallvec::{SmallVec, smallvec};

/// For each byte of the result, where it comes from: a byte of the first register, or of the second from `SECOND` on.
type Pattern = SmallVec<[Option<u8>; 32]>;
const SECOND: u8 = 64;
const CHUNK: u8 = 16;

const UNPACK_HIGH: [X; 4] = [X::Punpckhbw, X::Punpckhwd, X::Punpckhdq, X::Punpckhqdq];

fn entries(pattern: &[Option<u8>]) -> impl Iterator<Item = (u8, u8)> + Clone {
    (0..).zip(pattern).filter_map(|(at, from)| Some((at, (*from)?)))
}

fn fits(pattern: &[Option<u8>], expected: impl Fn(u8) -> u8) -> bool {
    entries(pattern).all(|(at, from)| from == expected(at))
}

fn mapped(pattern: &[Option<u8>], map: impl Fn(u8, u8) -> Option<u8>) -> Pattern {
    (0..).zip(pattern).map(|(at, from)| map(at, (*from)?)).collect()
}

/// The pattern of whole groups of `width` bytes, each given by its first byte, if the pattern moves only such.
fn grouped(pattern: &[Option<u8>], width: u8) -> Option<Pattern> {
    let group = |bytes: &[Option<u8>]| match entries(bytes).next() {
        Some((at, from)) => (from % width == at && fits(bytes, |other| from - at + other)).then(|| Some(from - at)),
        None => Some(None),
    };
    pattern.chunks(width.into()).map(group).collect()
}

/// The pattern that every chunk follows, for one that keeps bytes in their chunks.
fn repeated(pattern: &[Option<u8>]) -> Option<Pattern> {
    let mut common: Pattern = smallvec![None; CHUNK.into()];
    let agrees = |(at, from): (u8, u8)| {
        let within = from - at / CHUNK * CHUNK;
        *common[usize::from(at % CHUNK)].get_or_insert(within) == within
    };
    entries(pattern).all(agrees).then_some(common)
}

/// Packs a field of `bits` for each group.
fn immediate(groups: &[Option<u8>], bits: u8, field: impl Fn(u8) -> u8) -> u8 {
    (0..)
        .zip(groups)
        .fold(0, |packed, (at, from)| packed | (from.map_or(at, &field) & ((1 << bits) - 1)) << (at * bits))
}

/// The first bytes of the groups of `width` that a pattern reads, in order of first use.
fn sources(pattern: &[Option<u8>], width: u8) -> SmallVec<[u8; 8]> {
    let mut found = SmallVec::new();
    for (_, from) in entries(pattern) {
        if !found.contains(&(from / width * width)) {
            found.push(from / width * width);
        }
    }
    found
}

fn position(among: &[u8], wanted: u8) -> u8 {
    among.iter().position(|&other| other == wanted).expect("the source was listed") as u8
}

/// The two inputs of a shuffle.
#[derive(Clone, Copy)]
struct Inputs {
    regs: [Reg; 2],
    /// Float instructions avoid a delay when their neighbours are float instructions too.
    are_floats: bool,
}

impl Inputs {
    fn with(self, first: Reg, second: Reg) -> Self {
        Self { regs: [first, second], ..self }
    }

    fn only(self, reg: Reg) -> Self {
        self.with(reg, reg)
    }

    fn holding(self, byte: u8) -> Reg {
        self.regs[usize::from(byte / SECOND)]
    }
}

impl Selector<'_> {
    pub(super) fn shuffle_instruction(&mut self, inst: Value, mask: &[u32]) -> Reg {
        let (f, (first, second), Shape { size, lane }) = (self.f, self.f.pair(inst), Shape::of(self.f.ty(inst)));
        let (given, are_floats) = (f.ty(first).lanes(), f.ty(inst).has_floats());
        if let Some(scalar) = splat_source(f, self.cx, inst).filter(|_| self.has(Feature::Avx2)) {
            let in_memory = f.has_one_use(first).then(|| self.memory(scalar, lane)).flatten();
            let source = in_memory.map_or_else(|| self.scalar_in_vector(scalar).into(), Source::Mem);
            return self.broadcast(size, lane, source);
        }
        if let Some((left, right)) =
            self.as_add_and_subtract(inst, mask).filter(|_| size <= 32 && self.has(Feature::Sse3))
        {
            let (left, right) = (self.reg(left), self.source(right, size));
            return self.vector(if lane == 8 { X::Addsubpd } else { X::Addsubps }, size, left, right);
        }
        let byte = |index: u32, within: u8| match index {
            IndexList::POISON_LANE => None,
            _ if index < given || first == second => Some((index % given) as u8 * lane + within),
            _ => Some(SECOND + (index - given) as u8 * lane + within),
        };
        let pattern: Pattern =
            mask.iter().flat_map(|&index| (0..lane).map(move |within| byte(index, within))).collect();
        let (first, uses_second) = (self.reg(first), entries(&pattern).any(|entry| entry.1 >= SECOND));
        let second = if uses_second { self.reg(second) } else { first };
        debug_assert_eq!(pattern.len(), usize::from(bytes(f.ty(inst))));
        self.shuffle(Inputs { regs: [first, second], are_floats }, &pattern)
    }

    /// `a` and `b`, if the shuffle has `a - b` in its even lanes and `a + b` in its odd ones.
    fn as_add_and_subtract(&self, inst: Value, mask: &[u32]) -> Option<(Value, Value)> {
        let (f, lanes) = (self.f, mask.len() as u32);
        let [difference, sum] = [0, 1].map(|lane| f.operand(inst, usize::from(mask[lane] >= lanes)));
        let is_own = |value: Value, op| {
            f.op(value) == Op::Binary(op)
                && f.has_one_use(value)
                && f.block_of(value) == Some(self.block)
                && f.ty(value) == f.ty(inst)
        };
        let alternates = || {
            (0..).zip(mask).all(|(lane, &from)| {
                from == IndexList::POISON_LANE || from == mask[lane as usize % 2] / lanes * lanes + lane
            })
        };
        (is_own(difference, BinOp::FSub)
            && is_own(sum, BinOp::FAdd)
            && mask[..2].iter().all(|&from| from < 2 * lanes)
            && alternates())
        .then_some(())?;
        let (left, right) = f.pair(difference);
        [(left, right), (right, left)].contains(&f.pair(sum)).then_some((left, right))
    }

    fn broadcast(&mut self, size: u8, lane: u8, source: Source) -> Reg {
        let widest = if size == 16 { X::Movddup } else { X::Broadcastsd };
        self.vector_unary(by_lane(lane, [X::Pbroadcastb, X::Pbroadcastw, X::Broadcastss, widest]), size, source)
    }

    fn shuffle(&mut self, inputs: Inputs, pattern: &[Option<u8>]) -> Reg {
        let size = pattern.len() as u8;
        let registers = sources(pattern, SECOND);
        match registers[..] {
            [] => return self.undefined(size),
            [SECOND] => {
                return self.shuffle(inputs.only(inputs.regs[1]), &mapped(pattern, |_, from| Some(from - SECOND)));
            }
            _ if fits(pattern, |at| at) => return inputs.regs[0],
            _ => {}
        }
        let (lower, upper) = pattern.split_at(pattern.len() / 2);
        if size > CHUNK && upper.iter().all(Option::is_none) {
            return self.shuffle(inputs, lower);
        } else if let Some(lane) = [1, 2, 4, 8].into_iter().rev().find(|&lane| fits(pattern, |at| at % lane))
            && self.has(Feature::Avx2)
        {
            return self.broadcast(size, lane, inputs.regs[0].into());
        }
        if size == 64 {
            return self.shuffle_widest(inputs, pattern);
        } else if entries(pattern).any(|entry| entry.1 % SECOND >= 32) {
            return self.in_pairs(inputs, pattern, 32);
        }
        let crosses = entries(pattern).any(|(at, from)| from % SECOND / CHUNK != at / CHUNK);
        match (size, crosses) {
            (32, _) if let Some(chunks) = grouped(pattern, CHUNK) => self.move_chunks(inputs, [chunks[0], chunks[1]]),
            (_, false) if registers.len() == 1 => self.permute_within_chunks(inputs, pattern),
            (_, false) => self.merge_within_chunks(inputs, pattern),
            (CHUNK, _)
                if registers.len() == 2 || sources(pattern, CHUNK).len() == 1 || grouped(pattern, 4).is_none() =>
            {
                self.in_pairs(inputs, pattern, CHUNK)
            }
            _ if registers.len() == 1 => self.permute_across_chunks(inputs, pattern),
            _ => self.merge_across_chunks(inputs, pattern),
        }
    }

    fn shuffle_widest(&mut self, inputs: Inputs, pattern: &[Option<u8>]) -> Reg {
        let (size, (lower, upper)) = (pattern.len() as u8, pattern.split_at(pattern.len() / 2));
        // Joining two halves needs no table, and is all that a CPU with only part of AVX-512 is asked for.
        let by_table = [8, 4, 2].into_iter().find_map(|lane| Some((lane, grouped(pattern, lane)?)));
        let Some((lane, lanes)) =
            by_table.filter(|_| grouped(pattern, 32).is_none() && self.target.vector_bytes() == 64)
        else {
            let (low, high) = (self.shuffle(inputs, lower), self.shuffle(inputs, upper));
            return self.vector_imm(X::Insert256, size, low, high, 1);
        };
        let index = |from: &Option<u8>| u64::from(from.unwrap_or(0) / lane).to_le_bytes().into_iter().take(lane.into());
        let (indices, result) = (self.vector_constant(lanes.iter().flat_map(index).collect()), self.vector_reg(size));
        let op = by_lane(lane / 2, [X::Permt2w, X::Permt2d, X::Permt2q]);
        self.emit(op, size, &[tied(result), read(inputs.regs[0]), read(indices), read(inputs.regs[1])]);
        result
    }

    /// Takes the pieces of `width` bytes that the pattern reads out of wider registers, and shuffles them two by two.
    fn in_pairs(&mut self, inputs: Inputs, pattern: &[Option<u8>], width: u8) -> Reg {
        let (pieces, mut results) = (sources(pattern, width), SmallVec::<[Reg; 2]>::new());
        for pair in pieces.chunks(2) {
            let regs: SmallVec<[Reg; 2]> =
                pair.iter().map(|&start| self.chunk(inputs.holding(start), start % SECOND / CHUNK)).collect();
            let place = |_, from: u8| {
                Some(pair.iter().position(|&start| start == from / width * width)? as u8 * SECOND + from % width)
            };
            results.push(self.shuffle(inputs.with(regs[0], regs[regs.len() - 1]), &mapped(pattern, place)));
        }
        let [first, second] = results[..] else { return results[0] };
        let choice = mapped(pattern, |at, from| Some(at + position(&pieces, from / width * width) / 2 * SECOND));
        self.shuffle(inputs.with(first, second), &choice)
    }

    fn move_chunks(&mut self, inputs: Inputs, [low, high]: [Option<u8>; 2]) -> Reg {
        let high = high.or(low).unwrap_or(0);
        let low = low.unwrap_or(high / SECOND * SECOND);
        let (first, second) = (inputs.holding(low), inputs.holding(high));
        match (low % SECOND / CHUNK, high % SECOND / CHUNK) {
            (0, 0) => self.vector_imm(X::Insert128, 32, first, second, 1),
            (0, _) => self.vector_imm(X::Blendps, 32, first, second, 0xf0),
            (_, upper) => self.vector_imm(X::Perm2f128, 32, first, second, 0x21 | upper << 4),
        }
    }

    fn permute_across_chunks(&mut self, inputs: Inputs, pattern: &[Option<u8>]) -> Reg {
        let (value, mut pattern) = (inputs.regs[0], Pattern::from_slice(pattern));
        pattern.resize(32, None);
        if let Some(quarters) = grouped(&pattern, 8) {
            return self.vector_unary_imm(X::Permpd, 32, value, immediate(&quarters, 2, |from| from / 8));
        } else if let Some(lanes) = grouped(&pattern, 4) {
            let indices =
                self.vector_constant(lanes.iter().flat_map(|from| [from.unwrap_or(0) / 4, 0, 0, 0]).collect());
            return self.vector(X::Permps, 32, indices, value);
        }
        let needed = [sources(&pattern[..16], 8), sources(&pattern[16..], 8)];
        if needed.iter().all(|quarters| quarters.len() <= 2) {
            let order: Pattern =
                needed.iter().flat_map(|quarters| [quarters.first().copied(), quarters.last().copied()]).collect();
            let gathered = self.vector_unary_imm(X::Permpd, 32, value, immediate(&order, 2, |from| from / 8));
            let place = |at: u8, from: u8| {
                Some(at / CHUNK * CHUNK + position(&needed[usize::from(at / CHUNK)], from / 8 * 8) * 8 + from % 8)
            };
            return self.shuffle(inputs.only(gathered), &mapped(&pattern, place));
        }
        let swapped = self.vector_unary_imm(X::Permpd, 32, value, 0x4e);
        let place = |at: u8, from: u8| Some(if from / CHUNK == at / CHUNK { from } else { SECOND + (from ^ CHUNK) });
        self.shuffle(inputs.with(value, swapped), &mapped(&pattern, place))
    }

    fn merge_across_chunks(&mut self, inputs: Inputs, pattern: &[Option<u8>]) -> Reg {
        // Picking from both registers within chunks leaves the two middle quarters exchanged.
        let exchanged: Pattern =
            [0, 2, 1, 3].into_iter().flat_map(|quarter| pattern[quarter * 8..][..8].iter().copied()).collect();
        if entries(&exchanged).all(|(at, from)| from % SECOND / CHUNK == at / CHUNK) {
            let merged = self.shuffle(inputs, &exchanged);
            return self.vector_unary_imm(X::Permpd, 32, merged, 0xd8);
        }
        let needed = [sources(&pattern[..16], CHUNK), sources(&pattern[16..], CHUNK)];
        if needed.iter().all(|chunks| chunks.len() <= 2) {
            let place = |at: u8, from: u8| {
                Some(
                    position(&needed[usize::from(at / CHUNK)], from / CHUNK * CHUNK) * SECOND
                        + at / CHUNK * CHUNK
                        + from % CHUNK,
                )
            };
            let within = mapped(pattern, place);
            if repeated(&within).is_some() || grouped(pattern, 4).is_none() {
                let [first, second] = [0, 1].map(|side| {
                    let chunk = |at: u8| Some(*needed[usize::from(at / CHUNK)].get(side)? + at % CHUNK);
                    self.shuffle(inputs, &(0..32).map(chunk).collect::<Pattern>())
                });
                return self.shuffle(inputs.with(first, second), &within);
            }
        }
        self.permute_and_blend(inputs, pattern)
    }

    fn permute_and_blend(&mut self, inputs: Inputs, pattern: &[Option<u8>]) -> Reg {
        let [first, second] = [0, 1]
            .map(|side| self.shuffle(inputs, &mapped(pattern, |_, from| (from / SECOND == side).then_some(from))));
        self.shuffle(inputs.with(first, second), &mapped(pattern, |at, from| Some(at + from / SECOND * SECOND)))
    }

    /// An interleaving of the low or the high halves of each chunk. `second` is where the second input starts.
    fn unpack(&mut self, inputs: Inputs, size: u8, common: &[Option<u8>], second: u8) -> Option<Reg> {
        let shapes = [8, 4, 2, 1].into_iter().flat_map(|lane| [(lane, 0), (lane, 8)]);
        let mut matching = shapes.filter(|&(lane, half)| {
            fits(common, |at| at / lane % 2 * second + half + at / lane / 2 * lane + at % lane)
        });
        let ((lane, half), [left, right]) = (matching.next()?, inputs.regs);
        Some(match (inputs.are_floats && lane >= 4, half) {
            (true, _) => {
                self.float(if half == 0 { X::FUnpackLow } else { X::FUnpackHigh }, Shape { size, lane }, left, right)
            }
            (false, _) => {
                self.vector(by_lane(lane, if half == 0 { UNPACK_LOW } else { UNPACK_HIGH }), size, left, right)
            }
        })
    }

    fn shuffle_bytes(&mut self, value: Reg, pattern: &[Option<u8>]) -> Reg {
        const ZERO: u8 = 0x80;
        let control = self.literal(pattern.iter().map(|from| from.map_or(ZERO, |from| from % CHUNK)).collect());
        self.vector(X::Pshufb, pattern.len() as u8, value, control)
    }

    fn permute_within_chunks(&mut self, inputs: Inputs, pattern: &[Option<u8>]) -> Reg {
        let (value, size) = (inputs.regs[0], pattern.len() as u8);
        let Some(common) = repeated(pattern) else {
            return match grouped(pattern, 8) {
                Some(lanes) => self.vector_unary_imm(X::Permilpd, size, value, immediate(&lanes, 1, |from| from / 8)),
                None => self.shuffle_bytes(value, pattern),
            };
        };
        if let Some(lanes) = grouped(&common, 4) {
            let op = if inputs.are_floats && self.has(Feature::Avx) { X::Permilps } else { X::Pshufd };
            return self.vector_unary_imm(op, size, value, immediate(&lanes, 2, |from| from / 4));
        } else if let Some(distance) = (1..CHUNK).find(|&distance| fits(&common, |at| at + distance)) {
            return self.vector_shift(X::Psrldq, size, value, distance);
        } else if let Some(unpacked) = self.unpack(inputs.only(value), size, &common, 0) {
            return unpacked;
        } else if self.has(Feature::Ssse3) {
            return self.shuffle_bytes(value, pattern);
        }
        match grouped(pattern, 2) {
            Some(words) => self.permute_words(inputs, &words),
            None if fits(pattern, |_| 0) => {
                let doubled = self.vector(X::Punpcklbw, size, value, value);
                self.permute_words(inputs.only(doubled), &[Some(0); 8])
            }
            None => {
                // With each byte alone in a word, the even and the odd bytes of the result are shuffles of words.
                let spread = inputs.with(
                    self.with_splat(X::Pand, size, value, 0xff, 2),
                    self.vector_shift(X::PsrlwImm, size, value, 8),
                );
                let [even, odd] = [0, 1].map(|parity| {
                    let word = |at: u8| {
                        pattern[usize::from(at / 2 * 2 + parity)]
                            .or(Some(at / 2 * 2))
                            .map(|from| from % 2 * SECOND + from / 2 * 2 + at % 2)
                    };
                    self.shuffle(spread, &(0..CHUNK).map(word).collect::<Pattern>())
                });
                let odd = self.vector_shift(X::PsllwImm, size, odd, 8);
                self.vector(X::Por, size, even, odd)
            }
        }
    }

    /// For SSE2, which can only move words within each half of a register, or one at a time.
    fn permute_words(&mut self, inputs: Inputs, words: &[Option<u8>]) -> Reg {
        let (value, halves) = (inputs.regs[0], [sources(&words[..4], 8), sources(&words[4..], 8)]);
        if halves.iter().all(|half| half.len() <= 1) {
            let [low, high] = [0, 1].map(|half| halves[half].first().map_or(half as u8, |from| from / 8));
            let placed = self.shuffle(
                inputs.only(value),
                &(0..CHUNK).map(|at| Some([low, high][usize::from(at / 8)] * 8 + at % 8)).collect::<Pattern>(),
            );
            return [(X::Pshuflw, &words[..4]), (X::Pshufhw, &words[4..])].into_iter().fold(
                placed,
                |value, (op, words)| {
                    let order = immediate(words, 2, |from| from / 2);
                    if order == 0xe4 { value } else { self.vector_unary_imm(op, 16, value, order) }
                },
            );
        }
        entries(words).filter(|&(at, from)| from != at * 2).fold(value, |result, (at, from)| {
            let word = self.unary(X::Pextrw, 16, value);
            self.with_immediate(word, from / 2);
            self.vector_imm(X::Pinsrw, 16, result, word, at)
        })
    }

    fn merge_within_chunks(&mut self, inputs: Inputs, pattern: &[Option<u8>]) -> Reg {
        let (size, [first, second]) = (pattern.len() as u8, inputs.regs);
        let is_blend = entries(pattern).all(|(at, from)| from % SECOND == at);
        if let Some(lanes) = grouped(pattern, 4).filter(|_| is_blend && self.has(Feature::Sse41)) {
            return self.vector_imm(X::Blendps, size, first, second, immediate(&lanes, 1, |from| from / SECOND));
        }
        let flipped = mapped(pattern, |_, from| Some(from ^ SECOND));
        for (inputs, pattern) in [(inputs, pattern), (inputs.with(second, first), &flipped)] {
            if let Some(result) = self.merge_in_one_step(inputs, pattern) {
                return result;
            }
        }
        if is_blend {
            if let Some(words) =
                repeated(pattern).and_then(|common| grouped(&common, 2)).filter(|_| self.has(Feature::Sse41))
            {
                return self.vector_imm(X::Pblendw, size, first, second, immediate(&words, 1, |from| from / SECOND));
            }
            let mask =
                self.vector_constant(pattern.iter().map(|from| if *from >= Some(SECOND) { 0xff } else { 0 }).collect());
            self.blend_registers(Shape { size, lane: 1 }, mask, second, first)
        } else if self.has(Feature::Ssse3) && grouped(pattern, 4).is_none() {
            let [first, second] = [0, 1].map(|side| {
                self.shuffle_bytes(
                    inputs.holding(side * SECOND),
                    &mapped(pattern, |_, from| (from / SECOND == side).then_some(from)),
                )
            });
            self.vector(X::Por, size, first, second)
        } else {
            self.permute_and_blend(inputs, pattern)
        }
    }

    fn merge_in_one_step(&mut self, inputs: Inputs, pattern: &[Option<u8>]) -> Option<Reg> {
        let (size, [first, second], common) = (pattern.len() as u8, inputs.regs, repeated(pattern));
        if let Some(unpacked) = common.as_ref().and_then(|common| self.unpack(inputs, size, common, SECOND)) {
            return Some(unpacked);
        }
        if entries(pattern).all(|(at, from)| from / SECOND == at % CHUNK / 8) {
            let doubles = grouped(pattern, 8).map(|lanes| (8, immediate(&lanes, 1, |from| from / 8)));
            let singles = || Some((4, immediate(&grouped(common.as_ref()?, 4)?, 2, |from| from / 4)));
            if let Some((lane, order)) = doubles.or_else(singles) {
                let result = self.float(X::FShuffle, Shape { size, lane }, first, second);
                return Some(self.with_immediate(result, order));
            }
        }
        let common = common.filter(|_| self.has(Feature::Ssse3))?;
        let distance = (1..CHUNK)
            .find(|&distance| fits(&common, |at| (at + distance) / CHUNK * SECOND + (at + distance) % CHUNK))?;
        Some(self.vector_imm(X::Palignr, size, second, first, distance))
    }
}

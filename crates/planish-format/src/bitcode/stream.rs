//! The container of bitcode: nested blocks of records, each a code and numbers, packed into bits.

use planish_ir::{Error, Result};
use std::sync::Arc;

#[cold]
pub(super) fn damaged(what: impl std::fmt::Display) -> Error {
    Error::new(format!("damaged bitcode: {what}"))
}

/// Reading past the end gives zeros, so it is enough to check for that once for each record.
#[derive(Clone)]
pub(super) struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// At least the next 57 bits.
    #[inline]
    fn peek(&self) -> u64 {
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8) {
            Some(word) => u64::from_le_bytes(word.try_into().expect("it is eight bytes")),
            None => self.bytes.iter().skip(start).rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        word >> (self.position % 8)
    }

    /// `width` is at most 32.
    #[inline]
    fn fixed(&mut self, width: u8) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.position += usize::from(width);
        value
    }

    /// A number in chunks of `width` bits, each of whose top bit says that another follows.
    #[inline]
    pub fn variable(&mut self, width: u8) -> u64 {
        let (more, mut value, mut shift) = (1u64 << (width - 1), 0, 0u32);
        loop {
            let chunk = self.fixed(width);
            value |= (chunk & (more - 1)) << shift;
            shift += u32::from(width) - 1;
            if chunk & more == 0 || shift >= 64 {
                return value;
            }
        }
    }

    fn remaining(&self) -> usize {
        (self.bytes.len() * 8).saturating_sub(self.position)
    }

    /// The number of items that follow, each of which takes at least `width` bits.
    #[inline]
    fn count(&mut self, width: u8) -> Result<usize> {
        let count = self.variable(6);
        let fits = count.saturating_mul(width.into()) <= self.remaining() as u64;
        if fits { Ok(count as usize) } else { Err(damaged("a record is longer than its block")) }
    }

    /// Whole bytes, padded on both sides to 32 bits.
    fn aligned_bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        let start = self.position.next_multiple_of(32) / 8;
        self.position = (start + count).next_multiple_of(4) * 8;
        self.bytes.get(start..start + count).ok_or_else(|| damaged("it is cut short"))
    }

    fn unaligned_bytes(&mut self, count: usize) -> Vec<u8> {
        let (bytes, shift) = (&self.bytes[self.position / 8..], self.position % 8);
        self.position += count * 8;
        if shift == 0 {
            return bytes[..count].to_vec();
        }
        bytes[..count].iter().zip(&bytes[1..]).map(|(low, high)| low >> shift | high << (8 - shift)).collect()
    }

    #[inline]
    fn scalar(&mut self, encoding: Encoding) -> u64 {
        const SIX_BIT_CHARACTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match encoding {
            Encoding::Literal(value) => value,
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Variable(width) => self.variable(width),
            Encoding::Character => SIX_BIT_CHARACTERS[self.fixed(6) as usize].into(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Literal(u64),
    Fixed(u8),
    Variable(u8),
    Character,
}

/// A layout of records that the file defines. The first scalar is the code.
#[derive(Default)]
struct Abbreviation {
    scalars: Vec<Encoding>,
    array: Option<Encoding>,
    has_blob: bool,
}

impl Abbreviation {
    fn read(bits: &mut Bits) -> Result<Self> {
        const MAX_PARTS: u64 = 256;
        let (mut layout, count, mut in_array) = (Self::default(), bits.variable(5), false);
        let invalid = || damaged("an abbreviation is invalid");
        for left in (0..count.min(MAX_PARTS)).rev() {
            let encoding = match if bits.fixed(1) == 1 { None } else { Some(bits.fixed(3)) } {
                None => Encoding::Literal(bits.variable(8)),
                Some(kind @ (1 | 2)) => match (kind, bits.variable(5)) {
                    (_, 0) => Encoding::Literal(0),
                    (1, width @ ..=32) => Encoding::Fixed(width as u8),
                    (2, width @ 2..=32) => Encoding::Variable(width as u8),
                    _ => return Err(invalid()),
                },
                Some(4) => Encoding::Character,
                Some(3) if left == 1 => {
                    in_array = true;
                    continue;
                }
                Some(5) if left == 0 && !in_array => {
                    layout.has_blob = true;
                    continue;
                }
                _ => return Err(invalid()),
            };
            if in_array { layout.array = Some(encoding) } else { layout.scalars.push(encoding) }
        }
        let is_valid = count <= MAX_PARTS && !layout.scalars.is_empty();
        is_valid.then_some(layout).ok_or_else(invalid)
    }
}

/// The abbreviations that every block of a kind starts with.
#[derive(Default)]
pub(super) struct BlockInfo(Vec<(u64, Arc<Abbreviation>)>);

impl BlockInfo {
    pub fn read(block: Unopened) -> Result<Self> {
        const SET_BLOCK_KIND: u64 = 1;
        const MAX_ABBREVIATIONS: usize = 1024;
        let (mut info, mut kind, mut record, none) = (Self::default(), 0, Record::default(), Self::default());
        let mut block = block.open(&none);
        loop {
            let entry = block.next(&mut record)?;
            info.0.extend(block.own.drain(..).take(MAX_ABBREVIATIONS - info.0.len()).map(|own| (kind, Arc::new(own))));
            match entry {
                Entry::End => return Ok(info),
                Entry::Record if record.code == SET_BLOCK_KIND => kind = record.fields().next()?,
                _ => {}
            }
        }
    }
}

/// A block that has been stepped over.
#[derive(Clone, Copy)]
pub(super) struct Unopened<'a> {
    pub kind: u64,
    pub id_width: u8,
    pub bytes: &'a [u8],
}

impl<'a> Unopened<'a> {
    /// The outermost blocks of a file, after its signature.
    pub fn all_in(bytes: &'a [u8]) -> Result<Vec<Self>> {
        let (none, mut blocks) = (BlockInfo::default(), Vec::new());
        let mut file = Unopened { kind: 0, id_width: 2, bytes }.open(&none);
        // Archives and wrappers may pad the file.
        while file.bits.remaining() >= 64 && file.bits.fixed(2) == ENTER_BLOCK {
            blocks.push(step_over(&mut file.bits)?);
        }
        Ok(blocks)
    }

    pub fn open<'i>(self, info: &'i BlockInfo) -> Block<'a, 'i> {
        let inherited = info.0.iter().filter(|entry| entry.0 == self.kind).map(|entry| &*entry.1).collect();
        Block {
            bits: Bits::new(self.bytes),
            id_width: self.id_width,
            inherited,
            own: Vec::new(),
            byte_codes: [None; 2],
        }
    }

    /// Visits the records, and steps over inner blocks.
    #[inline]
    pub fn each_record(self, info: &BlockInfo, visit: impl FnMut(&mut Record<'a>) -> Result<()>) -> Result<()> {
        self.open(info).each_record(visit)
    }
}

fn step_over<'a>(bits: &mut Bits<'a>) -> Result<Unopened<'a>> {
    let (kind, id_width) = (bits.variable(8), bits.variable(4));
    if !(2..=32).contains(&id_width) {
        return Err(damaged("a block has an invalid header"));
    }
    let words = Bits::new(bits.aligned_bytes(4)?).fixed(32);
    Ok(Unopened { kind, id_width: id_width as u8, bytes: bits.aligned_bytes(words as usize * 4)? })
}

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;

pub(super) struct Block<'a, 'i> {
    bits: Bits<'a>,
    id_width: u8,
    inherited: smallvec::SmallVec<[&'i Abbreviation; 16]>,
    own: Vec<Abbreviation>,
    /// Records with these codes may come as `Record::bytes`, which spares a large one eight times its size.
    pub byte_codes: [Option<u64>; 2],
}

pub(super) enum Entry<'a> {
    Record,
    Block(Unopened<'a>),
    End,
}

impl<'a> Block<'a, '_> {
    #[inline]
    pub fn next(&mut self, record: &mut Record<'a>) -> Result<Entry<'a>> {
        let (bits, numbers) = (&mut self.bits, &mut record.numbers);
        numbers.clear();
        let mut id = bits.fixed(self.id_width);
        while id == DEFINE_ABBREVIATION {
            self.own.push(Abbreviation::read(bits)?);
            id = bits.fixed(self.id_width);
        }
        match id {
            END_BLOCK if bits.position <= bits.bytes.len() * 8 => return Ok(Entry::End),
            END_BLOCK => return Err(damaged("a block does not end")),
            ENTER_BLOCK => return step_over(bits).map(Entry::Block),
            UNABBREVIATED => {
                record.code = bits.variable(6);
                let count = bits.count(6)?;
                numbers.extend((0..count).map(|_| bits.variable(6)));
            }
            _ => {
                let index = (id - UNABBREVIATED - 1) as usize;
                let layout = self.inherited.get(index).copied().or_else(|| self.own.get(index - self.inherited.len()));
                let layout = layout.ok_or_else(|| damaged("a record has an undefined abbreviation"))?;
                record.code = bits.scalar(layout.scalars[0]);
                numbers.extend(layout.scalars[1..].iter().map(|&encoding| bits.scalar(encoding)));
                match layout.array {
                    Some(Encoding::Fixed(8)) if self.byte_codes.contains(&Some(record.code)) => {
                        record.bytes = bits.count(8).map(|count| bits.unaligned_bytes(count))?;
                    }
                    Some(encoding) => {
                        let count = bits.count(1)?;
                        numbers.extend((0..count).map(|_| bits.scalar(encoding)));
                    }
                    None if layout.has_blob => record.blob = bits.count(8).and_then(|n| bits.aligned_bytes(n))?,
                    None => {}
                }
            }
        }
        Ok(Entry::Record)
    }

    #[inline]
    pub fn each_record(mut self, mut visit: impl FnMut(&mut Record<'a>) -> Result<()>) -> Result<()> {
        let mut record = Record::default();
        loop {
            match self.next(&mut record)? {
                Entry::Record => visit(&mut record)?,
                Entry::Block(_) => {}
                Entry::End => return Ok(()),
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Record<'a> {
    pub code: u64,
    pub numbers: Vec<u64>,
    pub blob: &'a [u8],
    bytes: Vec<u8>,
}

impl Record<'_> {
    #[inline]
    pub fn fields(&self) -> Fields<'_> {
        Fields(&self.numbers)
    }

    /// The record as a string.
    pub fn take_bytes(&mut self) -> Vec<u8> {
        if self.bytes.is_empty() { self.fields().bytes() } else { std::mem::take(&mut self.bytes) }
    }
}

/// The numbers of a record that are not read yet.
#[derive(Clone, Copy)]
pub(super) struct Fields<'r>(pub &'r [u64]);

impl<'r> Fields<'r> {
    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.0.split_off_first().copied().ok_or_else(|| damaged("a record is too short"))
    }

    /// Zero if the record ends here: LLVM leaves defaults out, and newer versions add fields at the end.
    #[inline]
    pub fn optional(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub fn optionals<const COUNT: usize>(&mut self) -> [u64; COUNT] {
        std::array::from_fn(|_| self.optional())
    }

    /// The sign is in the lowest bit.
    #[inline]
    pub fn signed(&mut self) -> Result<i64> {
        self.next().map(|number| match number {
            1 => i64::MIN,
            _ if number & 1 == 1 => -((number >> 1) as i64),
            _ => (number >> 1) as i64,
        })
    }

    /// An integer of any width, least significant word first.
    pub fn words(mut self) -> Vec<u64> {
        (0..self.0.len()).filter_map(|_| self.signed().ok()).map(|word| word as u64).collect()
    }

    pub fn take(&mut self, count: u64) -> Result<Fields<'r>> {
        self.0.split_off(..count as usize).map(Fields).ok_or_else(|| damaged("a record is too short"))
    }

    /// The bounds of a range of integers of `width` bits. Only the low 128 bits of each are kept.
    pub fn range(&mut self, width: u64) -> Result<[u128; 2]> {
        if width <= 64 {
            return Ok([self.signed()? as u128, self.signed()? as u128]);
        }
        let lengths = self.next()?;
        let mut bound = |length| {
            let words = self.take(length)?.words();
            Ok(words.iter().take(2).rev().fold(0, |bound, &word| bound << 64 | u128::from(word)))
        };
        Ok([bound(lengths & u64::from(u32::MAX))?, bound(lengths >> 32)?])
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes(self) -> Vec<u8> {
        self.0.iter().map(|&number| number as u8).collect()
    }

    pub fn text(self) -> Result<String> {
        String::from_utf8(self.bytes()).map_err(|_| damaged("a string that must be UTF-8 is not"))
    }
}

/// The item that a record names by its index.
#[inline]
pub(super) fn item<'t, T>(table: &'t [T], index: u64, what: &str) -> Result<&'t T> {
    table.get(index as usize).ok_or_else(|| damaged(format_args!("there is no {what} {index}")))
}

/// The item that a record names by its index plus one.
#[inline]
pub(super) fn optional_item<'t, T>(table: &'t [T], number: u64, what: &str) -> Result<Option<&'t T>> {
    number.checked_sub(1).map(|index| item(table, index, what)).transpose()
}

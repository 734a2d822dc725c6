//! Memory: objects of bytes, each of which may be poison.
//!
//! The upper half of an address numbers its object, so a pointer that strays from its object finds no other.

use crate::value::{Run, Val, mask, undefined, unsupported};
use ethnum::U256;
use planish_ir::{Align, Context, GlobalId, Type};

const MAX_OBJECT_BYTES: u64 = 1 << 24;
/// Where an object starts in its range of addresses.
const START: u64 = 1 << 31;
/// What `undef`, and memory that was never written, hold.
pub(crate) const ARBITRARY: u8 = 0xa5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Stack,
    Variable { constant: bool },
    Function(GlobalId),
    Collector,
}

pub(crate) struct Object {
    pub owner: Owner,
    pub live: bool,
    /// `None` is poison.
    pub bytes: Vec<Option<u8>>,
}

#[derive(Default)]
pub(crate) struct Memory(Vec<Object>);

/// The address of the first byte of the object that `address` is in.
pub(crate) fn start_of(address: u64) -> u64 {
    address >> 32 << 32 | START
}

impl Memory {
    pub fn allocate(&mut self, size: u64, owner: Owner, fill: Option<u8>) -> Run<u64> {
        if size > MAX_OBJECT_BYTES {
            return unsupported("an object this large");
        }
        self.0.push(Object { owner, live: true, bytes: vec![fill; size as usize] });
        Ok((self.0.len() as u64) << 32 | START)
    }

    pub fn object(&self, address: u64) -> Option<&Object> {
        self.0.get((address >> 32).checked_sub(1)? as usize)
    }

    pub fn object_mut(&mut self, address: u64) -> Option<&mut Object> {
        self.0.get_mut((address >> 32).checked_sub(1)? as usize)
    }

    pub fn free(&mut self, address: u64) {
        if let Some(object) = self.object_mut(address) {
            object.live = false;
        }
    }

    /// Whether the address is in its object, or just past it.
    pub fn is_in_bounds(&self, address: u64) -> bool {
        self.object(address).is_some_and(|object| address.wrapping_sub(start_of(address)) <= object.bytes.len() as u64)
    }

    fn span(&self, address: u64, size: u64) -> Run<std::ops::Range<usize>> {
        let offset = address.wrapping_sub(start_of(address));
        match self.object(address) {
            _ if size == 0 => Ok(0..0),
            Some(Object { live: false, owner: Owner::Collector, .. }) => {
                undefined("an access of an object that was collected")
            }
            Some(Object { live: false, .. }) => undefined("an access of a stack slot outside its lifetime"),
            Some(object) if offset.saturating_add(size) <= object.bytes.len() as u64 => {
                Ok(offset as usize..(offset + size) as usize)
            }
            _ => undefined("an access outside any object"),
        }
    }

    pub fn read(&self, address: u64, size: u64) -> Run<&[Option<u8>]> {
        let span = self.span(address, size)?;
        Ok(self.object(address).map_or(&[], |object| &object.bytes[span]))
    }

    pub fn write(&mut self, address: u64, bytes: &[Option<u8>]) -> Run<()> {
        let span = self.span(address, bytes.len() as u64)?;
        match self.object_mut(address).filter(|_| !bytes.is_empty()) {
            Some(Object { owner: Owner::Variable { constant: true }, .. }) => {
                return undefined("a write to a constant");
            }
            Some(object) => object.bytes[span].copy_from_slice(bytes),
            None => {}
        }
        Ok(())
    }

    pub fn load(&self, cx: &Context, ty: Type, address: u64, align: Align) -> Run<Val> {
        Ok(decode(cx, ty, self.read(aligned(address, align)?, cx.store_size(ty))?))
    }

    pub fn store(&mut self, cx: &Context, ty: Type, value: &Val, address: u64, align: Align) -> Run<()> {
        self.write(aligned(address, align)?, &encode(cx, ty, value))
    }

    pub fn load_word(&self, cx: &Context, address: u64) -> Run<u64> {
        self.load(cx, Type::I64, address, Align::ONE)?.word()
    }

    pub fn store_word(&mut self, address: u64, word: u64) -> Run<()> {
        self.write(address, &word.to_le_bytes().map(Some))
    }
}

fn aligned(address: u64, align: Align) -> Run<u64> {
    if address.is_multiple_of(align.bytes()) {
        Ok(address)
    } else {
        undefined("an access that is less aligned than it says")
    }
}

/// The scalar of `bits` bits that starts at bit `first`. It is poison if any byte that it touches is.
fn read_bits(bytes: &[Option<u8>], first: u64, bits: u32) -> Val {
    if first.is_multiple_of(8) {
        let mut own = bytes[first as usize / 8..][..bits.div_ceil(8) as usize].iter().rev();
        return own
            .try_fold(U256::ZERO, |value, byte| Some(value << 8u32 | U256::from((*byte)?)))
            .map(|value| value & mask(bits))
            .into();
    }
    let bit = |at: u64| Some(U256::from(bytes[at as usize / 8]? >> (at % 8) & 1));
    (first..first + u64::from(bits)).rev().try_fold(U256::ZERO, |value, at| Some(value << 1u32 | bit(at)?)).into()
}

fn write_bits(bytes: &mut [Option<u8>], first: u64, bits: u32, value: &Val) {
    let step = if first.is_multiple_of(8) { 8 } else { 1 };
    for from in (0..bits).step_by(step) {
        let (at, piece) =
            (first + u64::from(from), value.bits().map(|value| (value >> from & mask(step as u32)).as_u8()));
        bytes[at as usize / 8] = bytes[at as usize / 8].zip(piece).map(|(byte, piece)| byte | piece << (at % 8));
    }
}

pub(crate) fn decode(cx: &Context, ty: Type, bytes: &[Option<u8>]) -> Val {
    let members = 0..cx.member_count(ty);
    if ty.is_aggregate() {
        return members
            .map(|index| cx.member(ty, index))
            .map(|(member, offset)| decode(cx, member, &bytes[offset as usize..]))
            .collect();
    }
    let bits = cx.bits_of(ty.scalar());
    if ty.is_vector() {
        members.map(|lane| read_bits(bytes, lane * u64::from(bits), bits)).collect()
    } else {
        read_bits(bytes, 0, bits)
    }
}

pub(crate) fn encode(cx: &Context, ty: Type, value: &Val) -> Vec<Option<u8>> {
    let mut bytes = vec![Some(if ty.is_aggregate() { ARBITRARY } else { 0 }); cx.store_size(ty) as usize];
    for (index, part) in (0..).zip(value.parts()) {
        if ty.is_aggregate() {
            let (member, offset) = cx.member(ty, index);
            let own = encode(cx, member, part);
            bytes[offset as usize..][..own.len()].copy_from_slice(&own);
        } else {
            let bits = cx.bits_of(ty.scalar());
            write_bits(&mut bytes, index * u64::from(bits), bits, part);
        }
    }
    bytes
}

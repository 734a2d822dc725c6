//! Alignments and the `target datalayout` string.

use crate::{Error, Result, Type};

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Align(u8);

impl Align {
    pub const ONE: Self = Self(0);
    pub const MAX: Self = Self(32);

    pub const fn from_log2(log2: u8) -> Self {
        Self(if log2 > Self::MAX.0 { Self::MAX.0 } else { log2 })
    }

    /// The largest alignment that divides `bytes`.
    pub const fn of(bytes: u64) -> Self {
        Self::from_log2(bytes.trailing_zeros() as u8)
    }

    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    pub const fn log2(self) -> u8 {
        self.0
    }

    /// The alignment of an address `offset` bytes from one with this alignment.
    pub fn at_offset(self, offset: u64) -> Self {
        self.min(Self::of(offset))
    }

    pub fn round_up(self, size: u64) -> u64 {
        size.saturating_add(self.bytes() - 1) & !(self.bytes() - 1)
    }
}

#[derive(Clone, Debug)]
pub struct DataLayout {
    /// As the module spelled it.
    pub text: String,
    pub big_endian: bool,
    pub alloca_space: u32,
    pub global_space: u32,
    pub program_space: u32,
    pub non_integral: Vec<u32>,
    /// Address space, width and alignment. Space 0 is first, and stands for those that are not listed.
    pointers: Vec<(u32, u32, Align)>,
    /// Sorted by width.
    ints: Vec<(u32, Align)>,
    floats: Vec<(u32, Align)>,
    vectors: Vec<(u32, Align)>,
}

/// Without a layout string, types are laid out as on the 64-bit Linux targets.
impl Default for DataLayout {
    fn default() -> Self {
        Self {
            text: String::new(),
            big_endian: false,
            alloca_space: 0,
            global_space: 0,
            program_space: 0,
            non_integral: Vec::new(),
            pointers: vec![(0, 64, Align::of(8))],
            ints: [8, 16, 32, 64, 128].map(|bits| (bits, Align::of(u64::from(bits) / 8))).into(),
            floats: Vec::new(),
            vectors: Vec::new(),
        }
    }
}

fn set_entry(table: &mut Vec<(u32, Align)>, bits: u32, align: Align) {
    table.retain(|entry| entry.0 != bits);
    table.push((bits, align));
    table.sort_unstable();
}

impl DataLayout {
    pub fn parse(text: &str) -> Result<Self> {
        let mut layout = Self { text: text.into(), ..Self::default() };
        if text.is_empty() {
            return Ok(layout);
        }
        // A layout string starts from LLVM's defaults, where 64-bit and wider integers align to four bytes.
        layout.ints.truncate(3);
        layout.ints.push((64, Align::of(4)));
        for part in text.split('-') {
            layout.apply(part).ok_or_else(|| Error::new(format!("invalid data layout entry `{part}`")))?;
        }
        Ok(layout)
    }

    fn apply(&mut self, part: &str) -> Option<()> {
        let number = |text: &str| text.parse::<u16>().ok().map(u32::from);
        let align = |bits: u32| (bits >= 8 && bits.is_power_of_two()).then(|| Align::of(u64::from(bits) / 8));
        if let Some(spaces) = part.strip_prefix("ni:") {
            self.non_integral = spaces.split(':').map(|s| number(s).filter(|&n| n != 0)).collect::<Option<_>>()?;
            return Some(());
        }
        let (letter, rest) = part.split_at_checked(1)?;
        let mut fields = rest.split(':');
        let first = fields.next()?;
        if letter == "m" {
            return matches!(rest, ":e" | ":l" | ":o" | ":m" | ":x" | ":w" | ":a").then_some(());
        }
        let numbers: Vec<u32> = fields.map(number).collect::<Option<_>>()?;
        match letter {
            "e" | "E" if rest.is_empty() => self.big_endian = letter == "E",
            "A" => self.alloca_space = number(rest)?,
            "G" => self.global_space = number(rest)?,
            "P" => self.program_space = number(rest)?,
            "p" => {
                let space = if first.is_empty() { 0 } else { number(first)? };
                let bits = *numbers.first().filter(|bits| (1..=128).contains(*bits))?;
                self.pointers.retain(|entry| entry.0 != space);
                self.pointers.push((space, bits, align(*numbers.get(1)?)?));
                self.pointers.sort_unstable();
            }
            "i" | "f" | "v" => {
                let (bits, abi) = (number(first).filter(|&bits| bits != 0)?, align(*numbers.first()?)?);
                if numbers.get(1).is_some_and(|&preferred| align(preferred) < Some(abi))
                    || (letter == "i" && bits == 8 && abi != Align::ONE)
                {
                    return None;
                }
                match letter {
                    "i" => set_entry(&mut self.ints, bits, abi),
                    "f" => set_entry(&mut self.floats, bits, abi),
                    _ => set_entry(&mut self.vectors, bits, abi),
                }
            }
            "S" if number(rest).is_some_and(|bits| bits == 0 || align(bits).is_some()) => {}
            "n" if number(first).is_some_and(|bits| bits != 0) => {}
            "a" | "F" => {}
            _ => return None,
        }
        Some(())
    }

    #[inline]
    fn pointer(&self, space: u32) -> (u32, u32, Align) {
        *self.pointers.iter().find(|entry| entry.0 == space).unwrap_or(&self.pointers[0])
    }

    #[inline]
    pub fn pointer_bits(&self, space: u32) -> u32 {
        self.pointer(space).1
    }

    /// The integer type as wide as a pointer in address space 0.
    pub fn size_type(&self) -> Type {
        Type::int(self.pointers[0].1)
    }

    /// Whether `ty` is a pointer, or vector of them, that has no stable integer value.
    pub fn is_non_integral(&self, ty: Type) -> bool {
        ty.address_space().is_some_and(|space| self.non_integral.contains(&space))
    }

    /// Whether this is the layout of a Julia module that is not lowered yet.
    pub fn has_julia_address_spaces(&self) -> bool {
        (10..=13).all(|space| self.non_integral.contains(&space))
    }

    pub fn remove_non_integral(&mut self) {
        self.non_integral.clear();
        self.text = self.text.split('-').filter(|part| !part.starts_with("ni:")).collect::<Vec<_>>().join("-");
    }

    pub(crate) fn align_of(&self, ty: Type, bits: u32) -> Align {
        let listed_or_natural = |table: &[(u32, Align)]| match table.iter().find(|entry| entry.0 == bits) {
            Some(entry) => entry.1,
            None => Align::of(u64::from(bits.div_ceil(8)).next_power_of_two()),
        };
        if ty.is_vector() {
            listed_or_natural(&self.vectors)
        } else if let Some(space) = ty.address_space() {
            self.pointer(space).2
        } else if ty.has_ints() {
            self.ints.iter().find(|entry| entry.0 >= bits).or(self.ints.last()).map_or(Align::ONE, |entry| entry.1)
        } else {
            listed_or_natural(&self.floats)
        }
    }
}

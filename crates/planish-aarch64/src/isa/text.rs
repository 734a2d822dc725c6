//! Instructions as GNU `as` and `llvm-mc` read them.

use super::fields::{Field, Style, extension, mode};
use super::immediates::expand_small_float;
use super::shapes::{ACQUIRES, RELEASES, Shape};
use super::{A, Instruction, Parts};
use crate::regs::Cond;

const EXTENSIONS: [&str; 8] = ["uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"];
const SHIFTS: [&str; 4] = ["lsl", "lsr", "asr", "ror"];

fn letter(size: u8) -> char {
    ['b', 'h', 's', 'd', 'q'][size.ilog2() as usize]
}

fn integer(number: u8, is_long: bool) -> String {
    let prefix = if is_long { 'x' } else { 'w' };
    if number == 31 { format!("{prefix}zr") } else { format!("{prefix}{number}") }
}

fn integer_or_sp(number: u8, is_long: bool) -> String {
    if number != 31 { integer(number, is_long) } else { ["wsp", "sp"][usize::from(is_long)].into() }
}

fn register(style: Style, number: u8, &Parts { size, variant, .. }: &Parts) -> String {
    let vector = |size: u8, lane: u8| format!("v{number}.{}{}", size / lane, letter(lane));
    match style {
        Style::Int => integer(number, size == 8),
        Style::IntOrSp => integer_or_sp(number, size == 8),
        Style::W => integer(number, false),
        Style::X => integer(number, true),
        Style::LaneInt => integer(number, variant == 8),
        Style::Pointer => format!("[{}]", integer_or_sp(number, true)),
        Style::Float => format!("{}{number}", letter(size)),
        Style::Scalar => format!("{}{number}", letter(variant)),
        Style::Vector => vector(size, variant),
        Style::Widened => vector(16, 2 * variant),
        Style::List => format!("{{{}}}", vector(size, variant)),
    }
}

fn address(&Parts { variant, immediate, .. }: &Parts, mut next: impl FnMut() -> u8, symbol: Option<&str>) -> String {
    let base = integer_or_sp(next(), true);
    match (variant, symbol) {
        (_, Some(symbol)) => format!("[{base}, {symbol}]"),
        (mode::OFFSET, _) if immediate == 0 => format!("[{base}]"),
        (mode::OFFSET, _) => format!("[{base}, #{immediate}]"),
        (mode::PRE_INDEXED, _) => format!("[{base}, #{immediate}]!"),
        (mode::POST_INDEXED, _) => format!("[{base}], #{immediate}"),
        _ => {
            let is_whole = variant - mode::INDEXED == extension(8, false);
            let (index, name) = (integer(next(), is_whole), EXTENSIONS[usize::from(variant - mode::INDEXED)]);
            match (is_whole, immediate) {
                (true, 0) => format!("[{base}, {index}]"),
                (true, _) => format!("[{base}, {index}, lsl #{immediate}]"),
                (false, 0) => format!("[{base}, {index}, {name}]"),
                (false, _) => format!("[{base}, {index}, {name} #{immediate}]"),
            }
        }
    }
}

/// `None` for a shift by nothing.
fn operand(field: Field, parts: &Parts, mut next: impl FnMut() -> u8, symbol: Option<&str>) -> Option<String> {
    let &Parts { size, variant, immediate, .. } = parts;
    let shifted = |text: String, by: u32| if by == 0 { text } else { format!("{text}, lsl #{by}") };
    let symbol_or = |text: String| symbol.map_or(text, String::from);
    Some(match field {
        Field::Reg(style, _) => register(style, next(), parts),
        Field::Text(text) => text.into(),
        Field::Number(..)
        | Field::LeftShift
        | Field::RightShift
        | Field::BitPosition
        | Field::LanesLeft
        | Field::LanesRight => format!("#{immediate}"),
        Field::Shift(_) if (variant, immediate) == (0, 0) => return None,
        Field::Shift(_) => format!("{} #{immediate}", SHIFTS[usize::from(variant)]),
        Field::Extended => {
            let source = integer(next(), size == 8 && variant % 4 == 3);
            format!("{source}, {} #{immediate}", EXTENSIONS[usize::from(variant)])
        }
        Field::Addend => shifted(symbol_or(format!("#{}", immediate >> (12 * variant))), 12 * u32::from(variant)),
        Field::BitMask | Field::ByteMask => format!("#{immediate:#x}"),
        Field::Halfword => shifted(format!("#{immediate}"), variant.into()),
        Field::TakenBits | Field::PlacedBits => format!("#{immediate}, #{variant}"),
        Field::Condition | Field::InverseCondition => Cond(variant & 15).name().into(),
        Field::Flags => format!("#{}", variant >> 4),
        Field::Target(..) | Field::Page => symbol_or(format!(".{immediate:+}")),
        Field::TestedBit => format!("{}, #{variant}", integer(next(), variant >= 32)),
        Field::Address | Field::PairAddress => address(parts, next, symbol),
        Field::SmallFloat | Field::SmallFloats => format!("#{:?}", expand_small_float(immediate)),
        Field::ShiftedByte => {
            let by = immediate.trailing_zeros() & 24;
            shifted(format!("#{}", immediate >> by), by)
        }
        Field::Lane(_) => format!("v{}.{}[{}]", next(), letter(variant), immediate & 15),
        Field::SourceLane => format!("v{}.{}[{}]", next(), letter(variant), immediate >> 4),
    })
}

impl A {
    pub fn mnemonic(self, size: u8, variant: u8) -> String {
        let (row, narrow) = (self.row(), ["", "b", "h"].get(usize::from(size)).copied().unwrap_or_default());
        let suffix = match row.shape {
            Shape::Conditional => format!(".{}", Cond(variant).name()),
            Shape::Access(_) if self == A::LdrSignedX && size == 4 => "w".into(),
            Shape::Access(_) => narrow.into(),
            Shape::Ordered(..) => {
                let letter = |bit: u8, letter| if variant & bit != 0 { letter } else { "" };
                [letter(ACQUIRES, "a"), letter(RELEASES, "l"), narrow].concat()
            }
            Shape::Half | Shape::FloatHalf | Shape::ShiftedHalf if size == 16 => "2".into(),
            _ => String::new(),
        };
        format!("{}{suffix}", row.name)
    }

    /// The mnemonic, with what else the variant holds, for machine IR.
    pub fn describe(self, size: u8, variant: u8) -> String {
        let detail = |field: &Field| match *field {
            Field::Condition | Field::InverseCondition => Some(Cond(variant & 15).name().into()),
            Field::Shift(_) if variant != 0 => Some(SHIFTS[usize::from(variant)].into()),
            Field::Extended => Some(EXTENSIONS[usize::from(variant)].into()),
            Field::TakenBits | Field::PlacedBits => Some(format!("width{variant}")),
            Field::TestedBit => Some(format!("bit{variant}")),
            Field::Address | Field::PairAddress if variant != 0 => {
                Some(["pre", "post"][usize::from(variant) - 1].into())
            }
            Field::Reg(Style::Vector | Style::Scalar, _) | Field::Lane(_) => Some(letter(variant).into()),
            _ => None,
        };
        let name = self.mnemonic(size, variant);
        self.row().fields.iter().find_map(detail).map_or(name.clone(), |detail: String| format!("{name}.{detail}"))
    }
}

impl Instruction {
    /// `symbol` stands for the branch target, or for the bits that a relocation fills.
    pub fn text(&self, symbol: Option<&str>) -> String {
        let mut regs = self.parts.regs.into_iter();
        let mut next = || regs.next().unwrap_or_default();
        let operands: Vec<String> =
            self.op.row().fields.iter().filter_map(|&field| operand(field, &self.parts, &mut next, symbol)).collect();
        format!("{}\t{}", self.op.mnemonic(self.parts.size, self.parts.variant), operands.join(", ")).trim_end().into()
    }
}
